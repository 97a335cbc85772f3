//! Query plans without the names of the user's tables and indices.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::aliases::{Aliases, NameKind};

const PLAN_KEYWORDS: [&str; 9] = [
    "Local_Table",
    "PLAN",
    "JOIN",
    "NATURAL",
    "INDEX",
    "ORDER",
    "SORT",
    "HASH",
    "MERGE",
];

/// Equal plans stay equal, and different ones different.
///
/// Only some versions put names in quotes, so each word of a name gets an alias of its own.
pub fn anonymise_plan(plan: &str, aliases: &mut Aliases) -> String {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        let harmless = r#"-- line \d+, column \d+|"?PUBLIC"?\."#;
        let word = r#"(?<word>[^\s(),."]+)"#;
        Regex::new(&format!("{harmless}|{word}")).expect("constant")
    });
    let anonymous = TOKEN.replace_all(plan, |token: &Captures| {
        match token.name("word").map(|word| word.as_str()) {
            Some(word) if !PLAN_KEYWORDS.contains(&word) => aliases.of(NameKind::InQueryPlan, word),
            _ => token[0].to_owned(),
        }
    });
    anonymous.into_owned()
}

/// The alias that the table has in a plan.
pub fn table_alias(table: &str, aliases: &mut Aliases) -> String {
    anonymise_plan(table, aliases)
}
