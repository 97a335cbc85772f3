//! What a bundle says of each `Note` and each `Reason`, also of those that a stored lab has only as
//! words.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use super::aliases::{Aliases, HIDDEN, NameKind, Templates};
use super::text::{POWER_SETTING, anonymise_power};
use crate::firebird::charset::Charset;
use crate::firebird::command::is_a_switch;
use crate::firebird::config::is_firebirds_key;
use crate::results::{
    Disturbance, Flag, LabRecord, Note, PartnerLoad, Reason, RunRecord, RunStatus,
};
use crate::support::units::counted;

/// The doctor's checks whose warnings may be shared. That of any other check is left out.
const SHARED_CHECKS: [&str; 10] = [
    "power",
    "battery",
    "virtual machine",
    "disk load",
    "CPU load",
    "other Firebird",
    "virus scanner",
    "file system",
    "read-ahead",
    "size against RAM",
];

/// The lab's notes in words. A last one counts those that are left out.
pub fn anonymise_notes(lab: &LabRecord, aliases: &mut Aliases) -> Vec<String> {
    let mut notes = Vec::new();
    for (index, words) in lab.notes.iter().enumerate() {
        let public = match lab.typed_notes.get(&index) {
            Some(note) => public_note(note.clone(), lab, aliases).map(|note| note.to_string()),
            None => anonymise_untyped_note(words, aliases),
        };
        notes.extend(public);
    }
    let left_out = lab.notes.len() - notes.len();
    if left_out > 0 {
        let left_out = counted(left_out, "note");
        notes.push(format!(
            "Left out, because of the names in them: {left_out}."
        ));
    }
    notes
}

/// `None` if the note must be left out. Each text in it gets an alias, or must look as fblab
/// writes it. No arm uses `..`, so that a new field needs a decision.
fn public_note(mut note: Note, lab: &LabRecord, aliases: &mut Aliases) -> Option<Note> {
    match &mut note {
        Note::NewerThanKnown {
            version,
            newest_known,
        } => require(is_dotted_number(version) && is_dotted_number(newest_known))?,
        Note::KitNotOfficial { kit, release } => {
            require(is_dotted_number(release))?;
            *kit = aliases.of(NameKind::File, kit);
        }
        Note::MixedBitness | Note::CommandPathsReplaced => {}
        Note::Twin {
            database: _,
            closeness: _,
        } => return None,
        Note::KeyWithoutEffect { key } | Note::SiteKeyRepeated { key } => {
            require(is_firebirds_key(key))?;
        }
        Note::KeyNotInRelease { key, release } | Note::KeyNotPerDatabase { key, release } => {
            require(is_firebirds_key(key) && is_dotted_number(release))?;
        }
        Note::WorkersOverride {
            workers,
            key,
            value,
        } => {
            require(is_number(workers) && is_firebirds_key(key) && is_number(value))?;
        }
        Note::ConfigUnconfirmed { engine }
        | Note::WorkersLimited {
            engine,
            asked: _,
            allowed: _,
        } => *engine = aliases.of(NameKind::Engine, engine),
        Note::SourceStateCleared { database, state: _ }
        | Note::NotInDatabasesConf { database }
        | Note::PagesRoundedUp {
            database,
            from: _,
            to: _,
        }
        | Note::FilesCopiedAsFound { database }
        | Note::TriggersDisabled { database, count: _ }
        | Note::TriggersOnlyWhereAsked { database, count: _ }
        | Note::FileCacheBypassedByAll { database } => {
            *database = aliases.of(NameKind::Database, database);
        }
        Note::Fixed { database } => *database = aliases.of(NameKind::Database, database),
        Note::TriggerLeftOff {
            database,
            trigger,
            routine,
        } => {
            *database = aliases.of(NameKind::Database, database);
            *trigger = aliases.of(NameKind::Function, trigger);
            *routine = aliases.of(NameKind::Function, routine);
        }
        Note::BackedUpByOlderRelease { database, release } => {
            require(is_dotted_number(release))?;
            *database = aliases.of(NameKind::Database, database);
        }
        Note::ScriptRunsInNone { script } => *script = aliases.of(NameKind::File, script),
        Note::NoDiskCounters { remedy } => require(quotes_nothing(remedy))?,
        Note::HostWarning {
            check,
            found,
            shareable,
            remedy,
        } => {
            require(SHARED_CHECKS.contains(&check.as_str()))?;
            require(quotes_nothing(shareable) && quotes_nothing(remedy))?;
            *found = public_finding(found, shareable, lab, aliases)?;
        }
        Note::PowerChanged { power } => *power = anonymise_power(power, aliases)?,
        Note::BudgetTooShort {
            budget_seconds: _,
            needed_seconds: _,
        } => {}
        Note::RunMadeAgain { run } | Note::JobMadeAgain { run } => require(is_run_id(run))?,
        Note::ConnectPassedOver { script, line: _ }
        | Note::CreateDatabasePassedOver { script, line: _ }
        | Note::LateNamesPassedOver { script, line: _ } => {
            *script = aliases.of(NameKind::File, script);
        }
        Note::OtherCharsetUsed { script, own, used } => {
            require(own.parse::<Charset>().is_ok() && used.parse::<Charset>().is_ok())?;
            *script = aliases.of(NameKind::File, script);
        }
        Note::ScriptLooksLikeUtf8 { script, charset } => {
            require(charset.parse::<Charset>().is_ok())?;
            *script = aliases.of(NameKind::File, script);
        }
        // These quote a download's error, or whatever a site wrote into its firebird.conf.
        Note::KitMayBeStale {
            kit: _,
            downloaded: _,
            error: _,
        }
        | Note::UnknownSiteKey { key: _ }
        | Note::SiteValueMisread {
            key: _,
            value: _,
            read_as: _,
        }
        | Note::SiteSettingNotInEffect {
            key: _,
            value: _,
            actual: _,
        } => return None,
    }
    Some(note)
}

/// What a check found, if its shareable form accounts for all of it but a leading database name.
fn public_finding(
    found: &str,
    shareable: &str,
    lab: &LabRecord,
    aliases: &mut Aliases,
) -> Option<String> {
    if found == shareable {
        return Some(found.to_owned());
    }
    // One database's name may be the start of another's.
    let names = lab.databases.iter().map(|database| database.name.as_str());
    let name = names
        .filter(|name| found.starts_with(name))
        .max_by_key(|name| name.len())?;
    let rest = &found[name.len()..];
    require(shareable.ends_with(rest))?;
    Some(aliases.of(NameKind::Database, name) + rest)
}

fn require(condition: bool) -> Option<()> {
    condition.then_some(())
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|digit| digit.is_ascii_digit())
}

fn is_dotted_number(text: &str) -> bool {
    text.split('.').all(is_number)
}

/// For fblab's own sentences, which contain neither a name in quotes nor a Windows path.
fn quotes_nothing(text: &str) -> bool {
    !text.contains(['"', '\\'])
}

/// Like every reason, it follows "because".
const LEFT_OUT: &str = "of a message that is left out here, as it may quote data";
/// The jobs whose end fblab looks for in `firebird.log`.
const LOGGED_JOBS: [&str; 2] = ["validation", "sweep"];

/// The run's reasons in words, by the flag or the status that each explains.
pub fn anonymise_reasons(run: &RunRecord, aliases: &mut Aliases) -> BTreeMap<String, String> {
    let mut reasons = BTreeMap::new();
    for (mark, words) in &run.reasons {
        let public = match run.typed_reasons.get(mark) {
            Some(reason) => public_reason(reason).map(|reason| reason.to_string()),
            None => anonymise_untyped_reason(mark, words, aliases),
        };
        reasons.insert(mark.clone(), public.unwrap_or_else(|| LEFT_OUT.to_owned()));
    }
    reasons
}

/// `None` if the reason must be left out. No arm uses `..`, so that a new field needs a decision.
fn public_reason(reason: &Reason) -> Option<Reason> {
    match reason {
        Reason::Message { text: _ } => None,
        Reason::Crashed { how, message } => {
            let message = if message.trim().is_empty() {
                ""
            } else {
                HIDDEN
            };
            is_signal_or_exception(how).then(|| Reason::Crashed {
                how: how.clone(),
                message: message.to_owned(),
            })
        }
        Reason::StatementsFailed {
            count,
            line,
            message: _,
        } => Some(Reason::StatementsFailed {
            count: *count,
            line: *line,
            message: HIDDEN.to_owned(),
        }),
        Reason::NotInLog { job } => LOGGED_JOBS.contains(&job.as_str()).then(|| reason.clone()),
        Reason::LacksSwitch {
            switch,
            since: _,
            is_of_the_tools: _,
        } => is_a_switch(switch).then(|| reason.clone()),
        Reason::OthersLoad(Disturbance {
            rate: _,
            totals: _,
            partner,
        }) => match partner {
            Some(PartnerLoad { run, rate: _ }) => is_run_id(run).then(|| reason.clone()),
            None => Some(reason.clone()),
        },
        Reason::TimedOut
        | Reason::ExitCode { code: _ }
        | Reason::StatementsTimedOut { count: _, line: _ }
        | Reason::ValidationErrors {
            errors: _,
            warnings: _,
            fixed: _,
        }
        | Reason::WrongWorkers { had: _, wanted: _ }
        | Reason::NoBackupToRestore
        | Reason::EarlierRunsFailed
        | Reason::StayedCached { share: _ }
        | Reason::TooLittleFromDisk {
            delivered_bytes: _,
            needed_bytes: _,
        }
        | Reason::NoDiskCounters
        | Reason::EngineReadsUnknown
        | Reason::PagesMayRepeat
        | Reason::ReadFromDisk { bytes: _ }
        | Reason::PausedInRun { seconds: _ }
        | Reason::PausedInRound { seconds: _ }
        | Reason::RoundInterrupted
        | Reason::AlreadySwept
        | Reason::TooFewRowsToAge
        | Reason::NotAged => Some(reason.clone()),
    }
}

/// Whether this is how the standard library describes a crash, on Linux or on Windows.
fn is_signal_or_exception(how: &str) -> bool {
    static CRASH: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(signal: \d+ \(\w+\)( \(core dumped\))?|exit code: 0x[\da-f]+)$")
            .expect("constant")
    });
    CRASH.is_match(how)
}

fn is_run_id(text: &str) -> bool {
    text.strip_prefix('R')
        .is_some_and(|number| number.parse::<usize>().is_ok())
}

/// fblab's own notes, and the warnings of the doctor's quick checks.
static NOTES: LazyLock<Templates> = LazyLock::new(|| {
    Templates::new(&[
        r"In the copies of (?<database>.*), [\d,]+ database triggers? (was|were) made inactive\.",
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
            r"[A-Za-z][A-Za-z\d]* is left out",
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
        r"the engine ended with exit code -?\d+",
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

/// For a note that a stored lab has only as words. Those words cannot change, so a new `Note` needs
/// no template. `None` if the note must be left out.
fn anonymise_untyped_note(note: &str, aliases: &mut Aliases) -> Option<String> {
    NOTES.anonymise(note, aliases)
}

/// `mark` is the flag or the status that the reason explains. `None` if it must be left out.
fn anonymise_untyped_reason(mark: &str, reason: &str, aliases: &mut Aliases) -> Option<String> {
    if is_explained_by_fblab(mark) {
        return Some(reason.to_owned());
    }
    FAILURES.anonymise(reason, aliases)
}

/// Whether the reasons for this mark contain only fblab's words and counters, and never an
/// engine's.
fn is_explained_by_fblab(mark: &str) -> bool {
    match mark.parse::<Flag>() {
        Ok(flag) => flag != Flag::Corruption,
        Err(_) => mark == RunStatus::Skipped.word(),
    }
}
