//! What gbak warned of when it restored the copies. Such a database opens, and a part of it may not work.

use super::document::Block;
use super::words::{grouped_by, listed};
use crate::analysis::FindingName;
use crate::results::Lab;

/// The same warnings, on one database, from one or more engines.
struct Group<'a> {
    database: &'a str,
    engines: String,
    warnings: Vec<&'a str>,
}

fn groups(lab: &Lab) -> Vec<Group<'_>> {
    let warned = lab.copies.iter().filter_map(|copy| {
        let warnings = lab.restore_warnings(&copy.database, &copy.engine).filter(|all| !all.is_empty())?;
        Some(((copy.database.as_str(), warnings), copy.engine.clone()))
    });
    let groups = grouped_by(warned).into_iter();
    groups.map(|((database, warnings), engines)| Group { database, engines: listed(&engines), warnings }).collect()
}

/// For the summary. Each quotes the first warning.
pub fn sentences(lab: &Lab) -> Vec<String> {
    let sentence = |Group { database, engines, warnings }: Group| {
        let more = if warnings.len() > 1 { format!(", and {} more", warnings.len() - 1) } else { String::new() };
        format!(
            "The restore of {database} on {engines} gave a warning ({}): {}{more}.",
            FindingName::RestoreWarning,
            warnings[0]
        )
    };
    groups(lab).into_iter().map(sentence).collect()
}

pub fn blocks(lab: &Lab) -> Vec<Block> {
    let mut blocks = Vec::new();
    for Group { database, engines, warnings } in groups(lab) {
        blocks.push(Block::Heading(format!("{database}: warnings of the restore on {engines}")));
        blocks.push(Block::List(warnings.into_iter().map(str::to_owned).collect()));
    }
    blocks
}
