//! This section gives each finding with its evidence, and says what to try.

use crate::analysis::{Comparison, FindingName};
use crate::report::formats::blocks::Block;
use crate::report::phrases::grouped_by;
use crate::support::text::listed;

/// The cases in which two engines show the same finding on one database share one subheading.
#[derive(PartialEq)]
struct FindingTopic<'a> {
    name: FindingName,
    advice: &'a str,
    database: &'a str,
    engine: &'a str,
    baseline: &'a str,
}

/// This is what one case shows of a finding.
struct CaseEvidence<'a> {
    case: String,
    evidence: &'a str,
}

pub fn findings(comparisons: &[Comparison]) -> Vec<Block> {
    let mut found = Vec::new();
    for comparison in comparisons {
        for finding in &comparison.findings {
            let topic = FindingTopic {
                name: finding.name,
                advice: finding.advice,
                database: &comparison.case.database,
                engine: &comparison.engine,
                baseline: &comparison.baseline,
            };
            let evidence = CaseEvidence {
                case: comparison.case.phrase(),
                evidence: &finding.evidence,
            };
            found.push((topic, evidence));
        }
    }
    if found.is_empty() {
        return Vec::new();
    }
    let mut blocks = vec![Block::Heading("Findings".into())];
    for (topic, cases) in grouped_by(found) {
        blocks.push(subheading(&topic));
        blocks.push(evidence_and_advice(cases, topic.advice));
    }
    blocks
}

fn subheading(topic: &FindingTopic) -> Block {
    let FindingTopic {
        name,
        database,
        engine,
        baseline,
        ..
    } = topic;
    Block::Subheading(format!(
        "{name}: {engine} against {baseline}, on {database}"
    ))
}

fn evidence_and_advice(cases: Vec<CaseEvidence>, advice: &str) -> Block {
    let by_evidence = grouped_by(cases.into_iter().map(|one| (one.evidence, one.case)));
    let mut items = Vec::new();
    for (evidence, cases) in by_evidence {
        items.push(format!("In {}: {evidence}", listed(&cases)));
    }
    items.push(format!("What to try: {advice}"));
    Block::List(items)
}
