//! How far a check holds: what it could not check, and how much it did.

use std::collections::BTreeMap;

use super::causes::first_of;
use crate::report::formats::blocks::{Block, Point};
use crate::results::{CheckPart, CheckRecord, Coverage, Unchecked};
use crate::support::text::capitalised;
use crate::support::units::grouped;

const NOT_COVERED: [&str; 5] = [
    "Passwords, the security database and the plugins for authentication. Users must be made \
     again on the new server.",
    "The network: wire encryption, and whether the application's driver and client library can \
     connect.",
    "Several users at once: locks, conflicts and the new rules of READ COMMITTED.",
    "What stored code writes to other tables, the order of its rows, and what it does once it has \
     been compiled again. It ran as the restore left it, and only what it returns was compared.",
    "Paths through stored code that the tried values did not take, and SQL that was not given with \
     --sql.",
];

/// The things of a part, and what was done to those that count as checked.
fn words(part: CheckPart) -> (&'static str, &'static str) {
    match part {
        CheckPart::Baseline => ("baseline", "that of production"),
        CheckPart::Restores => ("restores", "tried on both engines"),
        CheckPart::Tables => ("tables", "compared by their rows and values"),
        CheckPart::Sequences => ("sequences", "compared"),
        CheckPart::Sources => ("stored sources", "recompiled on both engines"),
        CheckPart::DynamicStatements => ("texts of EXECUTE STATEMENT", "prepared on both engines"),
        CheckPart::Views => ("views", "read on both engines"),
        CheckPart::ComputedColumns => ("computed columns", "read on both engines"),
        CheckPart::Routines => ("routines", "ran on both engines"),
        CheckPart::Triggers => ("triggers", "fired on both engines"),
        CheckPart::Defaults => ("tables with defaults", "given a new row on both engines"),
        CheckPart::Rights => ("rights to stored code", "tried as the application's user"),
        CheckPart::Logins => ("logins", "tried on both engines"),
        CheckPart::Statements => ("statements of the application", "prepared on both engines"),
        CheckPart::ConfigKeys => ("configuration keys", "reviewed"),
    }
}

fn things(part: &CheckPart) -> String {
    words(*part).0.to_owned()
}

/// Gives "412 of 430 routines ran on both engines."
pub fn coverage_sentences(record: &CheckRecord) -> Vec<String> {
    let mut sentences = Vec::new();
    for (part, Coverage { checked, of }) in record.checked.iter().filter(|(_, count)| count.of > 0)
    {
        let done = words(*part).1;
        let [checked, of] = [checked, of].map(|&count| grouped(count as u64));
        sentences.push(format!("{checked} of {of} {} {done}.", things(part)));
    }
    sentences
}

pub fn coverage_blocks(record: &CheckRecord) -> Vec<Block> {
    vec![
        Block::Heading("Coverage".to_owned()),
        Block::List(coverage_sentences(record)),
        Block::Heading("What a check does not cover".to_owned()),
        Block::List(NOT_COVERED.map(str::to_owned).to_vec()),
    ]
}

/// One point for each reason, with up to `most` of its objects.
pub fn unchecked_blocks(record: &CheckRecord, most: usize, has_details: bool) -> Vec<Block> {
    let mut groups: BTreeMap<_, Vec<String>> = BTreeMap::new();
    for one in &record.unchecked {
        let key = (&one.database, &one.engine, &one.part, &one.reason);
        groups
            .entry(key)
            .or_default()
            .push(name_of(one, has_details));
    }
    let points = groups
        .into_iter()
        .map(|((database, engine, part, reason), names)| Point {
            label: Some(capitalised(&things(part))),
            ..Point::plain(format!(
                "{}, in {database} on {engine}: {}.",
                capitalised(reason),
                first_of(names, most)
            ))
        });
    Block::section("Not checked", points.collect())
}

fn name_of(unchecked: &Unchecked, has_details: bool) -> String {
    match &unchecked.detail {
        Some(detail) if has_details => format!("{} ({detail})", unchecked.object),
        _ => unchecked.object.clone(),
    }
}
