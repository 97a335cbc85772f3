//! What a reader should know before trusting a lab's figures, and the words for that.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::method::FIRST_LOOK;
use super::setup::TwinCloseness;
use crate::support::text::capitalised;
use crate::support::units::{counted, duration};
use crate::support::words::words;

/// One remark on a lab as a whole. It reads as one or more sentences.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Note {
    KitNotOfficial {
        kit: String,
        release: String,
    },
    KitMayBeStale {
        kit: String,
        downloaded: String,
        error: String,
    },
    MixedBitness,
    NewerThanKnown {
        version: String,
        newest_known: String,
    },

    KeyWithoutEffect {
        key: String,
    },
    KeyNotInRelease {
        key: String,
        release: String,
    },
    UnknownSiteKey {
        key: String,
    },
    /// The key stands in a block of `databases.conf`.
    KeyNotPerDatabase {
        key: String,
        release: String,
    },
    NotInDatabasesConf {
        database: String,
    },
    /// `read_as` is what Firebird makes of the value.
    SiteValueMisread {
        key: String,
        value: String,
        read_as: String,
    },
    /// `actual` is `None` if the build has no such key.
    SiteSettingNotInEffect {
        key: String,
        value: String,
        actual: Option<String>,
    },
    WorkersOverride {
        workers: String,
        key: String,
        value: String,
    },
    ConfigUnconfirmed {
        engine: String,
    },
    /// A command's `-parallel` asks for more than `MaxParallelWorkers` allows.
    WorkersLimited {
        engine: String,
        asked: u32,
        allowed: u32,
    },
    /// One of the operator's own commands names a database, a backup or a log.
    CommandPathsReplaced,

    SourceStateCleared {
        database: String,
        state: SourceState,
    },
    PagesRoundedUp {
        database: String,
        from: u32,
        to: u32,
    },
    BackedUpByOlderRelease {
        database: String,
        release: String,
    },
    FilesCopiedAsFound {
        database: String,
    },
    TriggersDisabled {
        database: String,
        count: usize,
    },
    FileCacheBypassedByAll {
        database: String,
    },
    Twin {
        database: String,
        closeness: TwinCloseness,
    },

    NoDiskCounters {
        remedy: String,
    },
    /// A warning of one of the doctor's checks. `shareable` is `found` with no private name in it.
    HostWarning {
        check: String,
        found: String,
        shareable: String,
        remedy: String,
    },
    PowerChanged {
        power: String,
    },
    BudgetTooShort {
        budget_seconds: u64,
        needed_seconds: u64,
    },
    RunMadeAgain {
        run: String,
    },
    /// The same for any job. Only stored labs have `RunMadeAgain`.
    JobMadeAgain {
        run: String,
    },

    ConnectPassedOver {
        script: String,
        line: usize,
    },
    CreateDatabasePassedOver {
        script: String,
        line: usize,
    },
    LateNamesPassedOver {
        script: String,
        line: usize,
    },
    /// The script says `SET NAMES own`, and is connected in `used`.
    OtherCharsetUsed {
        script: String,
        own: String,
        used: String,
    },
    ScriptLooksLikeUtf8 {
        script: String,
        charset: String,
    },
    ScriptRunsInNone {
        script: String,
    },
    SiteKeyRepeated {
        key: String,
    },
    /// This note stands for `TriggersDisabled` where some operation fires the triggers.
    TriggersOnlyWhereAsked {
        database: String,
        count: usize,
    },
    /// A replay does not fire this database trigger, because it can reach that native routine.
    TriggerLeftOff {
        database: String,
        trigger: String,
        routine: String,
    },
    /// The engines that have a baseline get this database with a fix.
    Fixed {
        database: String,
    },
}

words! {
    /// A state in a source's header that fblab clears in its copies.
    pub enum SourceState {
        ShutDown = "shut down",
        ReadOnly = "read-only",
        Replica = "a replica",
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::KitNotOfficial { kit, release } => write!(
                f,
                "The kit {kit} is not the official archive of {release}: its SHA-256 differs \
                 from the published one."
            ),
            Self::KitMayBeStale {
                kit,
                downloaded,
                error,
            } => write!(
                f,
                "The kit {kit} may be out of date: it was downloaded on {downloaded}, and could \
                 not be renewed ({error})."
            ),
            Self::NewerThanKnown {
                version,
                newest_known,
            } => write!(
                f,
                "Firebird {version} is newer than {newest_known}, the newest build that fblab \
                 knows. It is measured and compared like any other. A difference may lack its \
                 cause and remedy, and a removed setting or a new kind of object may be missed."
            ),
            Self::MixedBitness => f.write_str(
                "32-bit and 64-bit kits are mixed, so a difference may come from the bitness and \
                 not from the version.",
            ),
            Self::KeyWithoutEffect { key } => write!(
                f,
                "{key} is left out: it has no effect on an embedded engine."
            ),
            Self::KeyNotInRelease { key, release } => {
                write!(f, "{key} is left out for {release}, which has no such key.")
            }
            Self::UnknownSiteKey { key } => write!(
                f,
                "`{key}` in the site's firebird.conf is left out: Firebird has no such key."
            ),
            Self::SiteValueMisread {
                key,
                value,
                read_as,
            } => write!(
                f,
                "Firebird reads `{key} = {value}` as {read_as}, in the lab as with the site's \
                 own file."
            ),
            Self::SiteSettingNotInEffect { key, value, actual } => write!(
                f,
                "The site's {}.",
                not_in_effect(key, value, actual.as_deref())
            ),
            Self::WorkersOverride {
                workers,
                key,
                value,
            } => write!(f, "`workers: {workers}` overrides {key} = {value}."),
            Self::KeyNotPerDatabase { key, release } => write!(
                f,
                "Firebird {release} ignores {key} in databases.conf, and so does this lab."
            ),
            Self::NotInDatabasesConf { database } => write!(
                f,
                "databases.conf has no alias and no file named {database}, so it gets no block. \
                 Give it an `alias:` if it has one."
            ),
            Self::Twin {
                database,
                closeness,
            } => {
                write!(
                    f,
                    "{database} is a twin, with made-up values and no stored code. {closeness}"
                )
            }
            Self::WorkersLimited {
                engine,
                asked,
                allowed,
            } => write!(
                f,
                "A command asks for {asked} workers, and MaxParallelWorkers on {engine} allows \
                 {allowed}. It runs with {allowed}, as it would on a server with this \
                 configuration. Raise that key in `config:` to measure more."
            ),
            Self::CommandPathsReplaced => f.write_str(
                "The paths in your commands are replaced by fblab's own. The files that they \
                 name are not read or written.",
            ),
            Self::ConfigUnconfirmed { engine } => write!(
                f,
                "The config of {engine} was checked, but a Firebird 3 that runs only through its \
                 tools cannot confirm it."
            ),
            Self::SourceStateCleared { database, state } => write!(
                f,
                "The source of {database} is {state}, and its copies are not."
            ),
            Self::PagesRoundedUp { database, from, to } => write!(
                f,
                "The source of {database} has pages of {from} bytes. They were rounded up to \
                 {to}, as gbak does."
            ),
            Self::BackedUpByOlderRelease { database, release } => write!(
                f,
                "No engine of this lab opens the source of {database}, so Firebird {release} \
                 backs it up."
            ),
            Self::FilesCopiedAsFound { database } => write!(
                f,
                "The files of {database} were copied as found. fblab did not check that they \
                 hold the same data, or are equally fragmented."
            ),
            Self::TriggersDisabled { database, count } => {
                let triggers = counted(*count, "database trigger");
                let were = if *count == 1 { "was" } else { "were" };
                write!(
                    f,
                    "In the copies of {database}, {triggers} {were} made inactive."
                )
            }
            Self::FileCacheBypassedByAll { database } => write!(
                f,
                "On {database}, the settings make every engine bypass the OS file cache, so none \
                 gets read-ahead."
            ),
            Self::NoDiskCounters { remedy } => write!(
                f,
                "This volume gives no disk counters, so cold runs cannot be confirmed. {remedy}"
            ),
            Self::HostWarning {
                check,
                found,
                remedy,
                ..
            } => write!(f, "{}: {found}. {remedy}", capitalised(check)),
            Self::PowerChanged { power } => write!(
                f,
                "The power setting changed to {power} during the lab, so runs before and after \
                 may differ for that reason."
            ),
            Self::BudgetTooShort {
                budget_seconds,
                needed_seconds,
            } => write!(
                f,
                "The budget of {} cannot give every case the {FIRST_LOOK} rounds that a verdict \
                 needs. Those would take about {}.",
                duration(*budget_seconds as f64),
                duration(*needed_seconds as f64)
            ),
            Self::RunMadeAgain { run } => write!(
                f,
                "{run} was made again, because the engine crashed on its way out after the \
                 validation had finished."
            ),
            Self::JobMadeAgain { run } => write!(
                f,
                "{run} was made again, because fbsvcmgr crashed. It sometimes does so on its way out."
            ),
            Self::ConnectPassedOver { script, line } => write!(
                f,
                "CONNECT at line {line} of {script} is passed over, with its user and role. The \
                 script runs on fblab's copy."
            ),
            Self::CreateDatabasePassedOver { script, line } => write!(
                f,
                "The path and the login of CREATE DATABASE at line {line} of {script} are passed \
                 over. The script runs on fblab's copy."
            ),
            Self::LateNamesPassedOver { script, line } => write!(
                f,
                "SET NAMES at line {line} of {script} is passed over. As in isql, it has no \
                 effect after the first statement."
            ),
            Self::OtherCharsetUsed { script, own, used } => write!(
                f,
                "{script} says SET NAMES {own}, and is connected in {used}, because of `charset` \
                 or because the file is saved as Unicode."
            ),
            Self::ScriptLooksLikeUtf8 { script, charset } => write!(
                f,
                "{script} seems to be saved as UTF-8. As in isql, its bytes are taken for \
                 {charset}, so letters beyond ASCII may be wrong."
            ),
            Self::ScriptRunsInNone { script } => write!(
                f,
                "{script} is not UTF-8 and has no SET NAMES. As in isql, its bytes go to the engine \
                 unchanged, in the character set NONE. To name its character set, give --charset, \
                 or `charset:` in a matrix."
            ),
            Self::SiteKeyRepeated { key } => write!(
                f,
                "The site's configuration sets `{key}` more than once. Firebird takes the first \
                 value, and so does the lab."
            ),
            Self::TriggersOnlyWhereAsked { database, count } => write!(
                f,
                "The copies of {database} have {}, active only for traces and for scripts with `triggers: true`.",
                counted(*count, "database trigger")
            ),
            Self::Fixed { database } => write!(
                f,
                "The new engines have {database} with its fix, and only the UDF libraries that \
                 their configuration allows. The baseline has it as production does."
            ),
            Self::TriggerLeftOff {
                database,
                trigger,
                routine,
            } => write!(
                f,
                "The database trigger {trigger} of {database} does not fire in a replay, because \
                 it can reach {routine}, which is native code. To let it fire, add `--allow \
                 {trigger}`, or `allow:` in a matrix."
            ),
        }
    }
}

/// Says that an engine does not follow a setting. `actual` is `None` if it has no such key.
pub fn not_in_effect(key: &str, value: &str, actual: Option<&str>) -> String {
    match actual {
        Some(actual) => format!("`{key} = {value}` is not in effect: the engine uses {actual}"),
        None => format!("`{key}` is not in effect: this build has no such key"),
    }
}
