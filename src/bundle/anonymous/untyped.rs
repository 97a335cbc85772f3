//! The notes and reasons of labs that released versions of fblab wrote, which are only words.
//!
//! This file is for those labs alone. Their words cannot change, so nothing is ever added here: a
//! new `Note` or `Reason` is decided in `notes.rs` or `reasons.rs`.

use std::sync::LazyLock;

use super::aliases::Aliases;
use super::power::POWER_SETTING;
use super::templates::Templates;
use crate::results::{Flag, RunStatus};

/// fblab's own notes, and the warnings of the doctor's quick checks.
static NOTES: LazyLock<Templates> = LazyLock::new(|| {
    Templates::new(&[
        r"In the copies of (?<database>.*), \d+ database triggers? (was|were) made inactive\.",
        r"The files of (?<database>.*) were copied as found\. fblab did not check [a-z ,]*\.",
        concat!(
            r"The kit (?<file>.*) is not the official archive of [\d.]+: ",
            r"its SHA-256 differs from the published one\.",
        ),
        r"The config of (?<engine>.*) was checked, but a Firebird 3 [a-z ]*\.",
        r"On (?<database>.*), the settings make every engine bypass the OS file cache[a-z ,.-]*",
        concat!(
            r"The source of (?<database>.*) has pages of \d+ bytes\. ",
            r"They were rounded up to \d+, as gbak does\.",
        ),
        concat!(
            r"The source of (?<database>.*) is (shut down|read-only|a replica), ",
            r"and its copies are not\.",
        ),
        concat!(
            r"No engine of this lab opens the source of (?<database>.*), ",
            r"so Firebird [\d.]+ backs it up\.",
        ),
        r"`workers: \d+` overrides (Max)?ParallelWorkers = \d+\.",
        r"R\d+ was made again, because the engine crashed [a-z ]*\.",
        r"Size against RAM: (?<database>.*) takes [\d.,]+ [KMGT]?B to .*",
        concat!(
            r"[A-Za-z]+ is left out",
            r"(: it has no effect on an embedded engine| for [\d.]+, which has no such key)\.",
        ),
        &format!(r"The power setting changed to {POWER_SETTING} during the lab, [a-z ]*\."),
        r"(32-bit and 64-bit kits are mixed|This volume gives no disk counters)[^\\]*",
        concat!(
            r"(Power|Battery|Virtual machine|Disk load|CPU load|Other Firebird|Virus scanner",
            r#"|File system|Read-ahead): [^"\\]*"#,
        ),
    ])
});

static FAILURES: LazyLock<Templates> = LazyLock::new(|| {
    Templates::new(&[
        r"it exceeded the timeout",
        r"the engine ended with exit code \d+",
        r"the sweep had \d+ workers instead of \d+",
        r"firebird\.log does not say that the (validation|sweep) finished",
        r"Validation finished: \d+ errors, \d+ warnings, \d+ fixed",
        concat!(
            r"the engine crashed ",
            r"\((signal: \d+ \(\w+\)( \(core dumped\))?|exit code: 0x[\da-f]+)\)\.",
            r"( (?<hidden>.*))?",
        ),
    ])
});

/// `None` if the note must be left out.
pub fn anonymise_untyped_note(note: &str, aliases: &mut Aliases) -> Option<String> {
    NOTES.anonymise(note, aliases)
}

/// `mark` is the flag or the status that the reason explains. `None` if it must be left out.
pub fn anonymise_untyped_reason(mark: &str, reason: &str, aliases: &mut Aliases) -> Option<String> {
    if is_explained_by_fblab(mark) {
        return Some(reason.to_owned());
    }
    FAILURES.anonymise(reason, aliases)
}

/// Whether the reasons for this mark hold only fblab's words and counters, and never an engine's.
fn is_explained_by_fblab(mark: &str) -> bool {
    match mark.parse::<Flag>() {
        Ok(flag) => flag != Flag::Corruption,
        Err(_) => mark == RunStatus::Skipped.word(),
    }
}
