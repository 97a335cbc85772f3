//! The report of a replay, beside the bundle's own lab.

use super::diff::differences;
use super::document::Kind::{Text, Word};
use super::document::{Block, Table, or_na};
use super::words::{capitalised, command_name, job_name, listed, times};
use crate::analysis::Comparison;
use crate::analysis::reproduction::{Outcome, Replayed, Reproduction};

pub fn blocks(reproduction: &Reproduction) -> Vec<Block> {
    let all = &reproduction.comparisons;
    let counts = Outcome::ALL.iter().map(|&outcome| (outcome, all.iter().filter(|one| one.outcome == outcome).count()));
    let counts: Vec<String> =
        counts.filter(|(_, count)| *count > 0).map(|(outcome, count)| format!("{count} {outcome}")).collect();
    let title =
        if all.is_empty() { "The bundle compares nothing".to_owned() } else { format!("Replay: {}", listed(&counts)) };
    let result = |one: &Comparison| format!("{} {}", times(one.ratio), one.verdict);
    let row = |Replayed { original, replay, outcome, .. }: &Replayed| {
        let Comparison { database, engine, baseline, cache, .. } = original;
        vec![
            format!("{database}: {}, {cache}", command_name(&original.operation)),
            format!("{engine} / {baseline}"),
            result(original),
            or_na(replay.as_ref(), result),
            outcome.to_string(),
        ]
    };
    let columns =
        [("operation", Text), ("engine / baseline", Text), ("bundle", Text), ("here", Text), ("outcome", Word)];
    let mut blocks = vec![Block::Title(title), Table::block(&columns, all.iter().map(row))];
    let sentences: Vec<String> = all.iter().filter_map(sentence).collect();
    blocks.extend((!sentences.is_empty()).then_some(Block::List(sentences)));
    blocks.extend([Block::Heading("What differed".into()), differences(&reproduction.differences, ["bundle", "here"])]);
    if !reproduction.gaps.is_empty() {
        blocks.extend([Block::Heading("What the bundle says it lacks".into()), Block::List(reproduction.gaps.clone())]);
    }
    blocks
}

fn sentence(one: &Replayed) -> Option<String> {
    let (original, replay) = (&one.original, one.replay.as_ref()?);
    let parts =
        [("Confirmed", &one.confirmed), ("Contradicted", &one.contradicted), ("Undecided here", &one.undecided)];
    let parts = parts
        .iter()
        .filter(|(_, claims)| !claims.is_empty())
        .map(|(what, claims)| format!(" {what}: {}.", claims.join(", ")));
    let evidence = replay.findings.iter().map(|finding| {
        let novelty = if original.has(finding.name) { String::new() } else { format!(" Only here, {}:", finding.name) };
        format!("{novelty} {}", finding.evidence)
    });
    let text: String = parts.chain(evidence).collect();
    let job = capitalised(&job_name(&original.cache, &original.operation));
    (!text.is_empty()).then(|| format!("{job} of {} on {}.{text}", original.database, original.engine))
}
