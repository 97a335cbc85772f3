//! What an engine's error means to fblab.
//!
//! Messages quote names, values and exception texts, and those may say anything. So status codes decide where there
//! are any. A tool's output and the log have only text. There a message counts only as a whole line in the engine's own
//! form, and only up to the first message that quotes data, as that may go on for many lines.

use std::sync::LazyLock;
use std::{fmt, io};

use regex::{Regex, RegexSet};

use super::status::{Code, Status};
use crate::error::{DISK_FULL_REMEDY, refuse};
use crate::host::{self, LoadFault};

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
    NotLoaded(LoadFault),
}

/// The first code of the engine's messages, and of gbak's.
const JRD: i64 = 335_544_320;
const GBAK: i64 = 336_330_752;

/// A message's meaning, its code, and its text as a pattern. The comments give the names in `iberror.h`.
const MESSAGES: [(Condition, i64, &str); 27] = {
    use Condition::*;
    [
        (Corruption, JRD + 13, r"internal Firebird consistency check \(.*\)"), // isc_bug_check
        (Corruption, JRD + 15, r"database file appears corrupt \(.*\)"),       // isc_db_corrupt
        (Corruption, JRD + 83, r"page \d+ is of wrong type \(expected .*, found .*\)"), // isc_badpagtyp
        (Corruption, JRD + 84, "database corrupted"),                          // isc_corrupt
        (Corruption, JRD + 85, r"checksum error on database page \d+"),        // isc_badpage
        (DiskFull, JRD + 665, "No free space found in temporary directories"), // isc_out_of_temp_space
        (DiskFull, GBAK + 270, "free disk space exhausted"),                   // isc_gbak_disk_space_ex
        (AccessDenied, JRD + 511, "Use of .* is not allowed by server configuration"), // isc_conf_access_denied
        (MissingLibrary, JRD + 612, "module name or entrypoint could not be found"), // isc_modnotfound
        (MissingCollation, JRD + 534, "CHARACTER SET .* is not installed"),    // isc_charset_not_installed
        (MissingCollation, JRD + 535, "COLLATION .* is not installed"),        // isc_collation_not_installed
        (MissingCollation, JRD + 846, "Missing entrypoint .* in ICU library"), // isc_icu_entrypoint
        (MissingCollation, JRD + 847, "Could not find acceptable ICU library"), // isc_icu_library
        (MalformedText, JRD + 245, "Cannot transliterate character between character sets"), // isc_transliteration_failed
        (MalformedText, JRD + 529, "Malformed string"),                                      // isc_malformed_string
        (BrokenConstraint, JRD + 27, "validation error for column .*"),                      // isc_not_valid
        (BrokenConstraint, JRD + 29, r"attempt to store duplicate value \(.*"),              // isc_no_dup
        (BrokenConstraint, JRD + 146, "violation of FOREIGN KEY constraint .*"),             // isc_foreign_key
        (BrokenConstraint, JRD + 345, "violation of PRIMARY or UNIQUE KEY constraint .*"),   // isc_unique_key_violation
        (NewerFeature, JRD + 70, "BLR syntax error: expected .*"),                           // isc_syntaxerr
        (NewerFeature, JRD + 118, "function .* is not defined"),                             // isc_funnotdef
        (NewerFeature, GBAK + 344, r"Expected backup version [\d.]+ +Found \d+"),            // isc_gbak_inv_bkup_ver2
        (DamagedBackup, GBAK + 32, "Expected database description record"),                  // isc_gbak_no_db_desc
        (DamagedBackup, GBAK + 39, "expected record length"),                                // isc_gbak_rec_len_exp
        (DamagedBackup, GBAK + 41, "expected data attribute"),                               // isc_gbak_exp_data_type
        (DamagedBackup, GBAK + 43, r"do not recognize record type \d+"),                     // isc_gbak_unk_rec_type
        (DamagedBackup, GBAK + 50, "unexpected end of file on backup file"),                 // isc_gbak_unexp_eof
    ]
};

/// The conditions that one error shows, each with its message.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Conditions(Vec<(Condition, String)>);

impl Conditions {
    pub fn of_status(status: &Status) -> Self {
        let mut found = Self::default();
        for message in &status.0 {
            let condition = match message.code {
                Code::Firebird(code) => {
                    MESSAGES.iter().find(|(_, own, _)| *own == code).map(|(condition, ..)| *condition)
                }
                Code::System(code) if host::DISK_FULL_ERRORS.contains(&code) => Some(Condition::DiskFull),
                Code::System(code) => host::load_fault(code).map(Condition::NotLoaded),
                Code::None => None,
            };
            if let Some(condition) = condition {
                found.add(condition, &message.text);
            }
        }
        found
    }

    /// `lines` are messages, without what a tool puts in front of them.
    pub fn of_lines<'a>(lines: impl IntoIterator<Item = &'a str>) -> Self {
        static FORMS: LazyLock<RegexSet> =
            LazyLock::new(|| RegexSet::new(MESSAGES.map(|(.., form)| format!("^{form}$"))).expect("constant"));
        static QUOTES_DATA: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"^(exception \d+$|validation error for |Problematic key value |conversion error from string )")
                .expect("constant")
        });
        let mut found = Self::default();
        for line in lines {
            if let Some(index) = FORMS.matches(line).iter().next() {
                found.add(MESSAGES[index].0, line);
            } else if is_the_systems_disk_full(line) {
                found.add(Condition::DiskFull, line);
            }
            if QUOTES_DATA.is_match(line) {
                break;
            }
        }
        found
    }

    /// Each entry of a `firebird.log` starts with a line of host and time, and its messages start with a tab.
    pub fn of_log(log: &str) -> Self {
        static HEAD: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"(?m)^\S.*\t\w{3} \w{3} [ \d]\d \d\d:\d\d:\d\d \d{4}$").expect("constant"));
        let mut found = Self::default();
        for entry in HEAD.split(log) {
            found.extend(Self::of_lines(entry.lines().filter_map(|line| Some(line.strip_prefix('\t')?.trim()))));
        }
        found
    }

    pub fn add(&mut self, condition: Condition, message: &str) {
        self.0.push((condition, message.to_owned()));
    }

    pub fn extend(&mut self, more: Self) {
        self.0.extend(more.0);
    }

    pub fn has(&self, condition: Condition) -> bool {
        self.message_of(condition).is_some()
    }

    pub fn message_of(&self, condition: Condition) -> Option<&str> {
        self.0.iter().find(|(found, _)| *found == condition).map(|(_, message)| message.as_str())
    }
}

/// The engine asks the system for these words, so they are in the system's language.
fn is_the_systems_disk_full(line: &str) -> bool {
    host::DISK_FULL_ERRORS
        .iter()
        .any(|&code| io::Error::from_raw_os_error(code).to_string() == format!("{line} (os error {code})"))
}

/// Why an engine did not do its work.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Failure {
    pub message: String,
    pub conditions: Conditions,
    /// How many rows of fblab's own queries it had answered by then.
    pub answered: usize,
}

impl Failure {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), ..Self::default() }
    }

    pub fn into_error(self) -> anyhow::Error {
        if self.conditions.has(Condition::DiskFull) { refuse(self.message, DISK_FULL_REMEDY) } else { self.into() }
    }

    /// Whether `error` comes from an engine that met `condition`.
    pub fn shows(error: &anyhow::Error, condition: Condition) -> bool {
        error.downcast_ref::<Self>().is_some_and(|failure| failure.conditions.has(condition))
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Failure {}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::firebird::status::Message;

    const CORRUPT: &str = "database file appears corrupt (/db/a.fdb)";

    #[test]
    fn only_the_code_of_a_status_counts() {
        let of = |code: Code, text: &str| Conditions::of_status(&Status(vec![Message { code, text: text.into() }]));
        let isc_random = Code::Firebird(JRD + 62);
        assert_eq!(of(isc_random, CORRUPT), Conditions::default());
        assert!(of(Code::Firebird(JRD + 15), "in any language").has(Condition::Corruption));
        assert!(of(Code::System(host::DISK_FULL_ERRORS[0]), "Kein Platz").has(Condition::DiskFull));
    }

    #[test]
    fn a_line_counts_only_whole_and_before_any_quoted_data() {
        assert!(Conditions::of_lines([CORRUPT, "exception 1"]).has(Condition::Corruption));
        for lines in [
            &["Relation 128 (checksum error on database page 7) is ok"][..],
            &["exception 1", "E", CORRUPT, "No free space found in temporary directories"],
            &["Problematic key value is (\"A\" = 'x", CORRUPT, "')"],
        ] {
            assert_eq!(Conditions::of_lines(lines.iter().copied()), Conditions::default(), "{lines:?}");
        }
    }

    #[test]
    fn a_full_disk_is_known_by_the_systems_own_words() {
        let code = host::DISK_FULL_ERRORS[0];
        let words = io::Error::from_raw_os_error(code).to_string().replace(&format!(" (os error {code})"), "");
        assert!(Conditions::of_lines([words.as_str()]).has(Condition::DiskFull));
    }

    #[test]
    fn quoted_data_in_one_entry_of_the_log_does_not_hide_the_next() {
        let entry =
            |messages: &str| format!("vm\tSat Dec 26 06:35:48 2026\n\tError during sweep of a.fdb:\n{messages}\n\n");
        let raised = entry(&format!("\texception 1\n\t{CORRUPT}"));
        assert_eq!(Conditions::of_log(&raised), Conditions::default());
        assert!(Conditions::of_log(&(raised + &entry(&format!("\t{CORRUPT}")))).has(Condition::Corruption));
    }
}
