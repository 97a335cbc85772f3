//! What a bundle says of each `Note`.

use super::aliases::{Aliases, NameKind};
use super::power::anonymise_power;
use super::reasons::is_run_id;
use super::untyped::anonymise_untyped_note;
use crate::firebird::charset::Charset;
use crate::firebird::config;
use crate::results::{LabRecord, Note};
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

/// A larger count is written with a comma, and the same note is then left out of an untyped lab.
const MAX_TRIGGERS: usize = 999;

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
        Note::KitNotOfficial { kit, release } => {
            require(is_dotted_number(release))?;
            *kit = aliases.of(NameKind::File, kit);
        }
        Note::MixedBitness | Note::CommandPathsReplaced => {}
        Note::Twin {
            database: _,
            closeness: _,
        } => return None,
        Note::KeyWithoutEffect { key } => require(is_public_key(key))?,
        Note::KeyNotInRelease { key, release } | Note::KeyNotPerDatabase { key, release } => {
            require(is_public_key(key) && is_dotted_number(release))?;
        }
        Note::WorkersOverride {
            workers,
            key,
            value,
        } => {
            require(is_number(workers) && is_public_key(key) && is_number(value))?;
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
        | Note::FileCacheBypassedByAll { database } => {
            *database = aliases.of(NameKind::Database, database);
        }
        Note::BackedUpByOlderRelease { database, release } => {
            require(is_dotted_number(release))?;
            *database = aliases.of(NameKind::Database, database);
        }
        Note::ScriptRunsInNone { script } => *script = aliases.of(NameKind::File, script),
        Note::SiteKeyRepeated { key } => require(crate::firebird::config::is_firebirds_key(key))?,
        Note::TriggersDisabled { database, count }
        | Note::TriggersOnlyWhereAsked { database, count } => {
            require(*count <= MAX_TRIGGERS)?;
            *database = aliases.of(NameKind::Database, database);
        }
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
        Note::RunMadeAgain { run } => require(is_run_id(run))?,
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

/// A key with a digit in it is left out of an untyped lab, and so it is here.
fn is_public_key(key: &str) -> bool {
    config::is_firebirds_key(key) && key.chars().all(|letter| letter.is_ascii_alphabetic())
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|digit| digit.is_ascii_digit())
}

fn is_dotted_number(text: &str) -> bool {
    text.split('.').all(is_number)
}

/// For fblab's own sentences, which hold neither a name in quotes nor a Windows path.
fn quotes_nothing(text: &str) -> bool {
    !text.contains(['"', '\\'])
}
