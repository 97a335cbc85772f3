//! This section gives each finding with its evidence, and says what to try.

use crate::analysis::{Comparison, FindingName};
use crate::report::formats::blocks::Block;
use crate::report::phrases::grouped_by;
use crate::results::CaseKey;
use crate::support::text::listed;

/// The cases in which two engines show the same finding share one subheading.
#[derive(PartialEq)]
struct FindingTopic<'a> {
    name: FindingName,
    advice: &'a str,
    engine: &'a str,
    baseline: &'a str,
}

/// This is what one case shows of a finding.
struct CaseEvidence<'a> {
    case: &'a CaseKey,
    evidence: &'a str,
}

pub fn findings(comparisons: &[Comparison]) -> Vec<Block> {
    let mut found = Vec::new();
    for comparison in comparisons {
        for finding in comparison.distinct_findings() {
            let topic = FindingTopic {
                name: finding.name,
                advice: &finding.advice,
                engine: &comparison.engine,
                baseline: &comparison.baseline,
            };
            let evidence = CaseEvidence {
                case: &comparison.case,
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
        engine,
        baseline,
        ..
    } = topic;
    Block::Subheading(format!("{name}: {engine} against {baseline}"))
}

fn evidence_and_advice(cases: Vec<CaseEvidence>, advice: &str) -> Block {
    let by_evidence = grouped_by(cases.into_iter().map(|one| (one.evidence, one.case)));
    let mut items = Vec::new();
    for (evidence, cases) in by_evidence {
        let by_database = grouped_by(cases.iter().map(|case| (&case.database, case.phrase())));
        let cases: Vec<String> = by_database
            .iter()
            .map(|(database, phrases)| format!("{} of {database}", listed(phrases)))
            .collect();
        items.push(format!("In {}: {evidence}", cases.join("; ")));
    }
    items.push(format!("What to try: {advice}"));
    Block::List(items)
}
