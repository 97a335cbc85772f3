//! What an engine's error means to fblab.
//!
//! Messages quote names, values and exception texts, and those may say anything. So status codes
//! decide where there are any. A tool's output and the log have only text. There a message counts
//! only as a whole line in the engine's own form, and only up to the first message that quotes
//! data, as that may go on for many lines.

use std::sync::LazyLock;
use std::{fmt, io};

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::constants;
use super::sql::Name;
use super::status::{StatusCode, StatusMessage, StatusVector};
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
    /// The engine does not take a file for a database.
    OtherFileFormat,
    UnknownToken,
    NotLoaded(LoadFault),
    /// A text is longer than its column or variable.
    Truncation,
    /// The engine cannot compile stored BLR. The next messages say why.
    InvalidBlr,
    /// The engine cannot parse the BLR of a procedure or function, which is the message's object.
    InvalidRoutine,
    InvalidTrigger,
    /// A `PLAN` clause names an index that does not fit.
    UnusablePlan,
    /// gbak did not restore an index, because some of its columns are missing.
    OmittedIndex,
}

/// A message of Firebird's that shows a condition.
struct KnownMessage {
    condition: Condition,
    code: Option<i64>,
    /// The whole text, as a regular expression. Each group is an argument, and the group `object`
    /// names the routine, trigger or index at fault.
    pattern: &'static str,
}

const fn known(condition: Condition, code: i64, pattern: &'static str) -> KnownMessage {
    KnownMessage {
        condition,
        code: Some(code),
        pattern,
    }
}

/// A message that reaches fblab only as a warning of gbak, which has no status code.
const fn printed(condition: Condition, pattern: &'static str) -> KnownMessage {
    KnownMessage {
        condition,
        code: None,
        pattern,
    }
}

const MESSAGES: [KnownMessage; 36] = [
    known(
        Condition::OtherFileFormat,
        constants::isc_bad_db_format,
        "file (.*) is not a valid database",
    ),
    known(
        Condition::UnknownToken,
        constants::isc_dsql_token_unk_err,
        r"Token unknown - line (\d+), column (\d+)",
    ),
    known(
        Condition::Corruption,
        constants::isc_bug_check,
        r"internal Firebird consistency check \((.*)\)",
    ),
    known(
        Condition::Corruption,
        constants::isc_db_corrupt,
        r"database file appears corrupt \((.*)\)",
    ),
    known(
        Condition::Corruption,
        constants::isc_badpagtyp,
        r"page (\d+) is of wrong type \(expected (.*), found (.*)\)",
    ),
    known(
        Condition::Corruption,
        constants::isc_corrupt,
        "database corrupted",
    ),
    known(
        Condition::Corruption,
        constants::isc_badpage,
        r"checksum error on database page (\d+)",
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
        "Use of (.*) is not allowed by server configuration",
    ),
    known(
        Condition::MissingLibrary,
        constants::isc_modnotfound,
        "module name or entrypoint could not be found",
    ),
    known(
        Condition::MissingCollation,
        constants::isc_charset_not_installed,
        "CHARACTER SET (.*) is not installed",
    ),
    known(
        Condition::MissingCollation,
        constants::isc_collation_not_installed,
        "COLLATION (.*) is not installed",
    ),
    known(
        Condition::MissingCollation,
        constants::isc_icu_entrypoint,
        "Missing entrypoint (.*) in ICU library",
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
        "validation error for column (.*)",
    ),
    known(
        Condition::BrokenConstraint,
        constants::isc_no_dup,
        r"attempt to store duplicate value \(.*",
    ),
    known(
        Condition::BrokenConstraint,
        constants::isc_foreign_key,
        "violation of FOREIGN KEY constraint (.*)",
    ),
    known(
        Condition::BrokenConstraint,
        constants::isc_unique_key_violation,
        "violation of PRIMARY or UNIQUE KEY constraint (.*)",
    ),
    known(
        Condition::NewerFeature,
        constants::isc_syntaxerr,
        "BLR syntax error: expected (.*)",
    ),
    known(
        Condition::NewerFeature,
        constants::isc_funnotdef,
        "function (?<object>.*) is not defined",
    ),
    known(
        Condition::NewerFeature,
        constants::isc_gbak_inv_bkup_ver2,
        r"Expected backup version ([\d.]+) +Found (\d+)",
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
        r"do not recognize record type (\d+)",
    ),
    known(
        Condition::DamagedBackup,
        constants::isc_gbak_unexp_eof,
        "unexpected end of file on backup file",
    ),
    known(
        Condition::Truncation,
        constants::isc_string_truncation,
        "string right truncation",
    ),
    known(
        Condition::InvalidBlr,
        constants::isc_invalid_blr,
        r"invalid request BLR at offset (\d+)",
    ),
    known(
        Condition::InvalidRoutine,
        constants::isc_bad_proc_BLR,
        "Error while parsing procedure (?<object>.+)'s BLR",
    ),
    known(
        Condition::InvalidRoutine,
        constants::isc_bad_fun_BLR,
        "Error while parsing function (?<object>.+)'s BLR",
    ),
    printed(
        Condition::InvalidTrigger,
        "trigger (?<object>.+) is invalid",
    ),
    printed(
        Condition::UnusablePlan,
        "index (?<object>.+) cannot be used in the specified plan",
    ),
    printed(
        Condition::OmittedIndex,
        r"index (?<object>.+) omitted because (\d+) of the expected (\d+) keys were found",
    ),
];

/// The pattern of each of `MESSAGES`, for a whole line.
static PATTERNS: LazyLock<[Regex; MESSAGES.len()]> = LazyLock::new(|| {
    MESSAGES.map(|message| Regex::new(&format!("^{}$", message.pattern)).expect("constant"))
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

/// One message of an error or a warning, parsed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Message {
    pub text: String,
    /// The `isc_` number. A printed message has one only if fblab knows the message.
    pub code: Option<i64>,
    pub condition: Option<Condition>,
    /// The values in the text of a message that fblab knows, in their order.
    pub arguments: Vec<String>,
    /// The routine, trigger or index that the message blames.
    pub object: Option<Name>,
}

impl Message {
    fn unknown(text: &str) -> Self {
        Self {
            text: text.to_owned(),
            ..Self::default()
        }
    }

    /// `index` is the message's place in `MESSAGES`.
    fn known(index: usize, text: &str) -> Self {
        let mut message = Self {
            code: MESSAGES[index].code,
            condition: Some(MESSAGES[index].condition),
            ..Self::unknown(text)
        };
        if let Some(found) = PATTERNS[index].captures(text) {
            let groups = found.iter().skip(1).flatten();
            message.arguments = groups.map(|group| group.as_str().to_owned()).collect();
            message.object = found
                .name("object")
                .map(|name| Name::of_message(name.as_str()));
        }
        message
    }

    fn of_line(line: &str) -> Self {
        match PATTERNS.iter().position(|pattern| pattern.is_match(line)) {
            Some(index) => Self::known(index, line),
            None => Self {
                condition: is_the_systems_disk_full(line).then_some(Condition::DiskFull),
                ..Self::unknown(line)
            },
        }
    }

    fn of_status(status: &StatusMessage) -> Self {
        let unknown = Self::unknown(&status.text);
        match status.code {
            StatusCode::Firebird(code) => {
                let code = Some(code);
                match MESSAGES.iter().position(|known| known.code == code) {
                    Some(index) => Self::known(index, &status.text),
                    None => Self { code, ..unknown },
                }
            }
            StatusCode::System(code) => Self {
                condition: condition_of_system_error(code),
                ..unknown
            },
            StatusCode::None => unknown,
        }
    }
}

/// The messages of one error or warning, the most general first. They are stored as their texts.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Vec<String>", into = "Vec<String>")]
pub struct Messages(pub Vec<Message>);

impl Messages {
    pub fn of_status(status: &StatusVector) -> Self {
        Self(status.0.iter().map(Message::of_status).collect())
    }

    /// `lines` are messages, without what a tool puts in front of them.
    pub fn of_lines<'a>(lines: impl IntoIterator<Item = &'a str>) -> Self {
        let mut lines = lines.into_iter();
        let mut messages = Vec::new();
        for line in lines.by_ref() {
            messages.push(Message::of_line(line));
            if QUOTES_DATA.is_match(line) {
                break;
            }
        }
        messages.extend(lines.map(Message::unknown));
        Self(messages)
    }

    /// The first message that shows `condition`.
    pub fn find(&self, condition: Condition) -> Option<&Message> {
        self.0
            .iter()
            .find(|message| message.condition == Some(condition))
    }

    pub fn has(&self, condition: Condition) -> bool {
        self.find(condition).is_some()
    }

    /// The procedure or function that the engine could not parse.
    pub fn blamed_routine(&self) -> Option<&Name> {
        self.find(Condition::InvalidRoutine)?.object.as_ref()
    }

    /// The UDF whose library could not be loaded.
    pub fn missing_function(&self) -> Option<&Name> {
        let code = Some(constants::isc_funnotdef);
        let missing = self.0.iter().find(|message| message.code == code)?;
        missing.object.as_ref()
    }

    /// The blamed routine, or else the first object that a message names.
    pub fn object(&self) -> Option<&Name> {
        let mut named = self.0.iter().filter_map(|message| message.object.as_ref());
        self.blamed_routine().or(named.next())
    }

    pub fn conditions(&self) -> Conditions {
        let mut found = Conditions::default();
        for message in &self.0 {
            if let Some(condition) = message.condition {
                found.add(condition, &message.text);
            }
        }
        found
    }
}

impl fmt::Display for Messages {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let texts: Vec<&str> = self.0.iter().map(|message| message.text.as_str()).collect();
        f.write_str(&texts.join("; "))
    }
}

impl From<Vec<String>> for Messages {
    fn from(texts: Vec<String>) -> Self {
        Self::of_lines(texts.iter().map(String::as_str))
    }
}

impl From<Messages> for Vec<String> {
    fn from(messages: Messages) -> Self {
        messages.0.into_iter().map(|message| message.text).collect()
    }
}

/// The conditions that a failure shows or implies, each with its message.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Conditions(Vec<ShownCondition>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct ShownCondition {
    condition: Condition,
    message: String,
}

impl Conditions {
    pub fn of_status(status: &StatusVector) -> Self {
        Messages::of_status(status).conditions()
    }

    pub fn of_lines<'a>(lines: impl IntoIterator<Item = &'a str>) -> Self {
        Messages::of_lines(lines).conditions()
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

fn condition_of_system_error(code: i32) -> Option<Condition> {
    if host::DISK_FULL_ERRORS.contains(&code) {
        return Some(Condition::DiskFull);
    }
    host::load_fault(code).map(Condition::NotLoaded)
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

    #[test]
    fn a_printed_message_gets_its_code_its_arguments_and_its_object() {
        let messages = Messages::of_lines([
            "invalid request BLR at offset 12",
            "function HALF is not defined",
            "Error while parsing procedure \"PUBLIC\".\"A; B\"'s BLR",
        ]);
        let invalid = messages.find(Condition::InvalidBlr).unwrap();
        assert_eq!(invalid.code, Some(constants::isc_invalid_blr));
        assert_eq!(invalid.arguments, ["12"]);
        assert_eq!(messages.0[1].object, Some(Name::plain("HALF")));
        assert_eq!(messages.object(), Some(&Name::plain("A; B")));
        let stored = serde_json::to_string(&messages).unwrap();
        assert_eq!(serde_json::from_str::<Messages>(&stored).unwrap(), messages);
    }
}
