//! What an engine's error means to fblab.
//!
//! Messages quote names, values and exception texts, and those may say anything. So status codes
//! decide where there are any. A tool's output and the log have only text. There a message counts
//! only as a whole line in the engine's own form, and only up to the first message that quotes
//! data, as that may go on for many lines.

use std::io;
use std::sync::LazyLock;

use regex::{Regex, RegexSet};

use super::constants;
use super::status::{StatusCode, StatusVector};
use crate::host::{self, LoadFault};

/// Something in an error that changes what fblab does or advises.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    Corruption,
    DiskFull,
    /// The engine's configuration keeps it away from a file.
    AccessDenied,
    MissingLibrary,
    MissingCollation,
    MalformedText,
    BrokenConstraint,
    /// Stored code or a backup that this engine does not understand.
    NewerFeature,
    DamagedBackup,
    UnknownToken,
    NotLoaded(LoadFault),
}

/// A message of Firebird's that shows a condition.
struct KnownMessage {
    condition: Condition,
    code: i64,
    /// Its whole text, as a regular expression.
    pattern: &'static str,
}

const fn known(condition: Condition, code: i64, pattern: &'static str) -> KnownMessage {
    KnownMessage {
        condition,
        code,
        pattern,
    }
}

const MESSAGES: [KnownMessage; 28] = [
    known(
        Condition::UnknownToken,
        constants::isc_dsql_token_unk_err,
        r"Token unknown - line \d+, column \d+",
    ),
    known(
        Condition::Corruption,
        constants::isc_bug_check,
        r"internal Firebird consistency check \(.*\)",
    ),
    known(
        Condition::Corruption,
        constants::isc_db_corrupt,
        r"database file appears corrupt \(.*\)",
    ),
    known(
        Condition::Corruption,
        constants::isc_badpagtyp,
        r"page \d+ is of wrong type \(expected .*, found .*\)",
    ),
    known(
        Condition::Corruption,
        constants::isc_corrupt,
        "database corrupted",
    ),
    known(
        Condition::Corruption,
        constants::isc_badpage,
        r"checksum error on database page \d+",
    ),
    known(
        Condition::DiskFull,
        constants::isc_out_of_temp_space,
        "No free space found in temporary directories",
    ),
    known(
        Condition::DiskFull,
        constants::isc_gbak_disk_space_ex,
        "free disk space exhausted",
    ),
    known(
        Condition::AccessDenied,
        constants::isc_conf_access_denied,
        "Use of .* is not allowed by server configuration",
    ),
    known(
        Condition::MissingLibrary,
        constants::isc_modnotfound,
        "module name or entrypoint could not be found",
    ),
    known(
        Condition::MissingCollation,
        constants::isc_charset_not_installed,
        "CHARACTER SET .* is not installed",
    ),
    known(
        Condition::MissingCollation,
        constants::isc_collation_not_installed,
        "COLLATION .* is not installed",
    ),
    known(
        Condition::MissingCollation,
        constants::isc_icu_entrypoint,
        "Missing entrypoint .* in ICU library",
    ),
    known(
        Condition::MissingCollation,
        constants::isc_icu_library,
        "Could not find acceptable ICU library",
    ),
    known(
        Condition::MalformedText,
        constants::isc_transliteration_failed,
        "Cannot transliterate character between character sets",
    ),
    known(
        Condition::MalformedText,
        constants::isc_malformed_string,
        "Malformed string",
    ),
    known(
        Condition::BrokenConstraint,
        constants::isc_not_valid,
        "validation error for column .*",
    ),
    known(
        Condition::BrokenConstraint,
        constants::isc_no_dup,
        r"attempt to store duplicate value \(.*",
    ),
    known(
        Condition::BrokenConstraint,
        constants::isc_foreign_key,
        "violation of FOREIGN KEY constraint .*",
    ),
    known(
        Condition::BrokenConstraint,
        constants::isc_unique_key_violation,
        "violation of PRIMARY or UNIQUE KEY constraint .*",
    ),
    known(
        Condition::NewerFeature,
        constants::isc_syntaxerr,
        "BLR syntax error: expected .*",
    ),
    known(
        Condition::NewerFeature,
        constants::isc_funnotdef,
        "function .* is not defined",
    ),
    known(
        Condition::NewerFeature,
        constants::isc_gbak_inv_bkup_ver2,
        r"Expected backup version [\d.]+ +Found \d+",
    ),
    known(
        Condition::DamagedBackup,
        constants::isc_gbak_no_db_desc,
        "Expected database description record",
    ),
    known(
        Condition::DamagedBackup,
        constants::isc_gbak_rec_len_exp,
        "expected record length",
    ),
    known(
        Condition::DamagedBackup,
        constants::isc_gbak_exp_data_type,
        "expected data attribute",
    ),
    known(
        Condition::DamagedBackup,
        constants::isc_gbak_unk_rec_type,
        r"do not recognize record type \d+",
    ),
    known(
        Condition::DamagedBackup,
        constants::isc_gbak_unexp_eof,
        "unexpected end of file on backup file",
    ),
];

static PATTERNS: LazyLock<RegexSet> = LazyLock::new(|| {
    let whole_lines = MESSAGES.map(|message| format!("^{}$", message.pattern));
    RegexSet::new(whole_lines).expect("the patterns are constant")
});

static QUOTES_DATA: LazyLock<Regex> = LazyLock::new(|| {
    let starts = [
        r"exception \d+$",
        "validation error for ",
        "Problematic key value ",
        "conversion error from string ",
    ];
    Regex::new(&format!("^({})", starts.join("|"))).expect("the pattern is constant")
});

/// Each entry of a `firebird.log` starts with a line of host and time.
static LOG_ENTRY_START: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?m)^\S.*\t\w{3} \w{3} [ \d]\d \d\d:\d\d:\d\d \d{4}$";
    Regex::new(pattern).expect("the pattern is constant")
});

/// The conditions that one error shows, each with its message.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Conditions(Vec<ShownCondition>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct ShownCondition {
    condition: Condition,
    message: String,
}

impl Conditions {
    pub fn of_status(status: &StatusVector) -> Self {
        let mut found = Self::default();
        for message in &status.0 {
            if let Some(condition) = condition_of(message.code) {
                found.add(condition, &message.text);
            }
        }
        found
    }

    /// `lines` are messages, without what a tool puts in front of them.
    pub fn of_lines<'a>(lines: impl IntoIterator<Item = &'a str>) -> Self {
        let mut found = Self::default();
        for line in lines {
            if let Some(index) = PATTERNS.matches(line).iter().next() {
                found.add(MESSAGES[index].condition, line);
            } else if is_the_systems_disk_full(line) {
                found.add(Condition::DiskFull, line);
            }
            if QUOTES_DATA.is_match(line) {
                break;
            }
        }
        found
    }

    pub fn of_log(log: &str) -> Self {
        let mut found = Self::default();
        for entry in LOG_ENTRY_START.split(log) {
            let messages = entry.lines().filter_map(|line| line.strip_prefix('\t'));
            found.extend(Self::of_lines(messages.map(str::trim)));
        }
        found
    }

    pub fn add(&mut self, condition: Condition, message: &str) {
        self.0.push(ShownCondition {
            condition,
            message: message.to_owned(),
        });
    }

    pub fn extend(&mut self, more: Self) {
        self.0.extend(more.0);
    }

    pub fn has(&self, condition: Condition) -> bool {
        self.message_of(condition).is_some()
    }

    pub fn message_of(&self, condition: Condition) -> Option<&str> {
        let shown = self.0.iter().find(|shown| shown.condition == condition)?;
        Some(&shown.message)
    }
}

fn condition_of(code: StatusCode) -> Option<Condition> {
    match code {
        StatusCode::Firebird(code) => {
            let message = MESSAGES.iter().find(|message| message.code == code)?;
            Some(message.condition)
        }
        StatusCode::System(code) if host::DISK_FULL_ERRORS.contains(&code) => {
            Some(Condition::DiskFull)
        }
        StatusCode::System(code) => host::load_fault(code).map(Condition::NotLoaded),
        StatusCode::None => None,
    }
}

/// The engine asks the system for these words, so they are in the system's language.
fn is_the_systems_disk_full(line: &str) -> bool {
    host::DISK_FULL_ERRORS.iter().any(|&code| {
        io::Error::from_raw_os_error(code).to_string() == format!("{line} (os error {code})")
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::firebird::status::StatusMessage;

    const CORRUPT: &str = "database file appears corrupt (/db/a.fdb)";

    fn of(code: StatusCode, text: &str) -> Conditions {
        Conditions::of_status(&StatusVector(vec![StatusMessage {
            code,
            text: text.into(),
        }]))
    }

    fn entry(messages: &str) -> String {
        format!("vm\tSat Dec 26 06:35:48 2026\n\tError during sweep of a.fdb:\n{messages}\n\n")
    }

    #[test]
    fn only_the_code_of_a_status_counts() {
        let isc_random = StatusCode::Firebird(335_544_382);
        assert_eq!(of(isc_random, CORRUPT), Conditions::default());
        assert!(
            of(
                StatusCode::Firebird(constants::isc_db_corrupt),
                "in any language"
            )
            .has(Condition::Corruption)
        );
        assert!(
            of(StatusCode::System(host::DISK_FULL_ERRORS[0]), "Kein Platz")
                .has(Condition::DiskFull)
        );
    }

    #[test]
    fn a_line_counts_only_whole_and_before_any_quoted_data() {
        assert!(Conditions::of_lines([CORRUPT, "exception 1"]).has(Condition::Corruption));
        for lines in [
            &["Relation 128 (checksum error on database page 7) is ok"][..],
            &[
                "exception 1",
                "E",
                CORRUPT,
                "No free space found in temporary directories",
            ],
            &["Problematic key value is (\"A\" = 'x", CORRUPT, "')"],
        ] {
            assert_eq!(
                Conditions::of_lines(lines.iter().copied()),
                Conditions::default(),
                "{lines:?}"
            );
        }
    }

    #[test]
    fn a_full_disk_is_known_by_the_systems_own_words() {
        let code = host::DISK_FULL_ERRORS[0];
        let words = io::Error::from_raw_os_error(code)
            .to_string()
            .replace(&format!(" (os error {code})"), "");
        assert!(Conditions::of_lines([words.as_str()]).has(Condition::DiskFull));
    }

    #[test]
    fn quoted_data_in_one_entry_of_the_log_does_not_hide_the_next() {
        let raised = entry(&format!("\texception 1\n\t{CORRUPT}"));
        assert_eq!(Conditions::of_log(&raised), Conditions::default());
        assert!(
            Conditions::of_log(&(raised + &entry(&format!("\t{CORRUPT}"))))
                .has(Condition::Corruption)
        );
    }
}
