//! What a bundle keeps of an engine's log and output, of query plans and of a host's power setting.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::aliases::{Aliases, NameKind, Templates};
use crate::support::units::counted;

/// Apart from the named groups, these lines contain only numbers and Firebird's own words.
static HARMLESS_LINES: LazyLock<Templates> = LazyLock::new(|| {
    Templates::new(&[
        "",
        r"(?<host>\S+)\t[A-Z][a-z]{2} [A-Z][a-z]{2} [ \d]\d \d\d:\d\d:\d\d \d{4}",
        r"\tDatabase:? (?<path>.*)",
        concat!(
            r"(\t|[\d:.]{11} )?Validation ",
            r"(started|aborted|finished(: \d+ errors, \d+ warnings, \d+ fixed)?)",
        ),
        r"\tSweep is (finished|started by (?<user>.*))",
        r"\tOIT \d+, OAT \d+, OST \d+, Next \d+",
        r"\t\d+ workers, time [\d.]+ sec",
        concat!(
            r"(\t|[\d:.]{11} )(Error|Warning): ",
            r"(Page \d+ (is an orphan|doubly allocated",
            r"|wrong type \(expected [a-z\d ]+ encountered [a-z\d ]+\))",
            r"|Data page \d+ \{sequence \d+\} is confused)",
            r"( in table (?<table>.*) \(\d+\))?",
        ),
        r"[\d:.]{11} +process pointer page +\d+ of +\d+",
        r"[\d:.]{11} Relation \d+ \((?<table>.*)\)( is ok| : \d+ ERRORS found)?",
        r"[\d:.]{11} Index \d+ \((?<index>.*)\)",
        r"gbak:[\d. ]*(activating and creating deferred|restoring) index (?<index>.*)",
        r"gbak:[\d. ]*restoring (data for )?table (?<table>.*)",
        concat!(
            r"gbak:[\d. ]*(records restored|creating indexes|committing metadata",
            r"|finishing, closing, and going home|total statistics|time +delta)",
        ),
    ])
});

/// An engine's messages can quote rows, so a line that is not known is left out, and not merely
/// searched for names.
pub fn anonymise_evidence(text: &str, aliases: &mut Aliases) -> String {
    let mut lines = Vec::new();
    for line in text.lines() {
        lines.push(HARMLESS_LINES.anonymise(line.trim_end(), aliases));
    }
    let stretches = lines.chunk_by(|line, next| line.is_none() && next.is_none());
    stretches
        .map(|stretch| match stretch {
            [Some(line)] => format!("{line}\n"),
            unknown => format!("[{} left out]\n", counted(unknown.len(), "line")),
        })
        .collect()
}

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
        let harmless = r#"-- line \d+, column \d+|"(?:PUBLIC|SYSTEM)"\."#;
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

/// The pattern of a power plan or a CPU governor, as the host describes it.
pub const POWER_SETTING: &str = r#"(custom "(?<plan>.*)")?[\w ,-]*"#;

/// `None` if the setting has a form that is not known.
pub fn anonymise_power(setting: &str, aliases: &mut Aliases) -> Option<String> {
    static KNOWN: LazyLock<Templates> = LazyLock::new(|| Templates::new(&[POWER_SETTING]));
    KNOWN.anonymise(setting, aliases)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_known_lines_pass_and_their_names_are_replaced() {
        let log = "APP45\tThu Sep 10 01:45:07 2026\n\
                   \tDatabase: D:\\PAYROLL.FDB\n\
                   \tError: Page 7 is an orphan\n\
                   gbak: ERROR:    Problematic key value is (\"NAME\" = 'Smith')\n\
                   Smith\n\
                   08:39:47.79 Relation 130 (PAY (NET)) : 2 ERRORS found\n\
                   08:39:47.79 Relation 130 (PAY (NET))";
        assert_eq!(
            anonymise_evidence(log, &mut Aliases::new(false)),
            "host-1\tThu Sep 10 01:45:07 2026\n\
             \tDatabase: (path)\n\
             \tError: Page 7 is an orphan\n\
             [2 lines left out]\n\
             08:39:47.79 Relation 130 (table-1) : 2 ERRORS found\n\
             08:39:47.79 Relation 130 (table-1)\n"
        );
        let with_names = anonymise_evidence(log, &mut Aliases::new(true));
        assert!(with_names.contains("PAY (NET)") && !with_names.contains("Smith"));
    }
}
