//! The report of a replay, beside the bundle's own lab.

use super::reproduction::{Claims, ReplayOutcome, ReplayedComparison, Reproduction};
use crate::analysis::Comparison;
use crate::report::differences::differences_table;
use crate::report::formats::blocks::{Block, ColumnKind, Table, or_na};
use crate::report::phrases::times;
use crate::support::text::{capitalised, listed};

pub fn replay_blocks(reproduction: &Reproduction) -> Vec<Block> {
    let mut blocks = vec![
        Block::Title(title(reproduction)),
        table(&reproduction.comparisons),
    ];
    let details: Vec<String> = reproduction
        .comparisons
        .iter()
        .filter_map(details)
        .collect();
    if !details.is_empty() {
        blocks.push(Block::List(details));
    }
    blocks.push(Block::Heading("What differed".into()));
    blocks.push(differences_table(
        &reproduction.differences,
        ["bundle", "here"],
    ));
    if !reproduction.gaps.is_empty() {
        blocks.push(Block::Heading("What the bundle says it lacks".into()));
        blocks.push(Block::List(reproduction.gaps.clone()));
    }
    blocks
}

fn title(reproduction: &Reproduction) -> String {
    if reproduction.comparisons.is_empty() {
        return "The bundle compares nothing".to_owned();
    }
    let mut counts = Vec::new();
    for &outcome in ReplayOutcome::ALL {
        let count = reproduction.count(outcome);
        if count > 0 {
            counts.push(format!("{count} {outcome}"));
        }
    }
    format!("Replay: {}", listed(&counts))
}

fn table(comparisons: &[ReplayedComparison]) -> Block {
    let columns = [
        ("operation", ColumnKind::Text),
        ("engine / baseline", ColumnKind::Text),
        ("bundle", ColumnKind::Text),
        ("here", ColumnKind::Text),
        ("outcome", ColumnKind::Word),
    ];
    Table::block(&columns, comparisons.iter().map(row))
}

fn row(replayed: &ReplayedComparison) -> Vec<String> {
    let original = &replayed.original;
    vec![
        format!(
            "{}: {}",
            original.case.database,
            original.case.command_and_cache()
        ),
        format!("{} / {}", original.engine, original.baseline),
        ratio_and_verdict(original),
        or_na(replayed.replay.as_ref(), ratio_and_verdict),
        replayed.outcome.to_string(),
    ]
}

fn ratio_and_verdict(comparison: &Comparison) -> String {
    format!("{} {}", times(comparison.ratio), comparison.verdict)
}

/// What became of each claim, and the replay's own evidence. `None` if there is neither.
fn details(replayed: &ReplayedComparison) -> Option<String> {
    let original = &replayed.original;
    let replay = replayed.replay.as_ref()?;
    let mut sentences = claim_sentences(&replayed.claims);
    for finding in replay.distinct_findings() {
        if !original.has(finding.name) {
            sentences.push(format!("Only here, {}:", finding.name));
        }
        sentences.push(finding.evidence.clone());
    }
    if sentences.is_empty() {
        return None;
    }
    Some(format!(
        "{} of {} on {}. {}",
        capitalised(&original.case.phrase()),
        original.case.database,
        original.engine,
        sentences.join(" ")
    ))
}

fn claim_sentences(claims: &Claims) -> Vec<String> {
    let groups = [
        ("Confirmed", &claims.confirmed),
        ("Contradicted", &claims.contradicted),
        ("Undecided here", &claims.undecided),
    ];
    let mut sentences = Vec::new();
    for (label, words) in groups {
        if !words.is_empty() {
            sentences.push(format!("{label}: {}.", words.join(", ")));
        }
    }
    sentences
}
