//! The section on gbak's warnings. A database that was restored with one opens, but may not work.

use super::formats::blocks::Block;

use crate::analysis::FindingName;
use crate::results::{CopyRecord, LabRecord};
use crate::support::text::listed;

/// A group holds the engines that gave the same warnings on one database.
struct WarningGroup<'a> {
    database: &'a str,
    engines: Vec<String>,
    /// Never empty.
    warnings: Vec<&'a str>,
}

/// Gives the sentences for the summary. Each quotes the first warning.
pub fn sentences(lab: &LabRecord) -> Vec<String> {
    groups(lab).iter().map(sentence).collect()
}

fn sentence(group: &WarningGroup) -> String {
    let name = FindingName::RestoreWarning;
    let warning = match group.warnings.len() {
        1 => format!("this warning ({name})"),
        count => format!("{count} warnings ({name}). The first is"),
    };
    format!(
        "The restore of {} on {} gave {warning}: {}.",
        group.database,
        listed(&group.engines),
        group.warnings[0]
    )
}

pub(super) fn blocks(lab: &LabRecord) -> Vec<Block> {
    let mut blocks = Vec::new();
    for group in groups(lab) {
        let engines = listed(&group.engines);
        let heading = format!("{}: warnings of the restore on {engines}", group.database);
        let warnings = group.warnings.into_iter().map(str::to_owned);
        blocks.push(Block::Heading(heading));
        blocks.push(Block::List(warnings.collect()));
    }
    blocks
}

fn groups(lab: &LabRecord) -> Vec<WarningGroup<'_>> {
    let mut groups: Vec<WarningGroup> = Vec::new();
    for CopyRecord {
        database, engine, ..
    } in &lab.copies
    {
        let warnings = lab.restore_warnings(database, engine).unwrap_or_default();
        if warnings.is_empty() {
            continue;
        }
        let same = groups
            .iter_mut()
            .find(|group| group.database == database && group.warnings == warnings);
        match same {
            Some(group) => group.engines.push(engine.clone()),
            None => groups.push(WarningGroup {
                database,
                engines: vec![engine.clone()],
                warnings,
            }),
        }
    }
    groups
}
