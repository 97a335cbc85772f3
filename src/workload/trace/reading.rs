//! Goes through the files of a trace once, picks one of its databases, and refuses a trace that
//! cannot be replayed.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use memchr::memmem;

use super::ordering::{Recorder, Recording};
use crate::firebird::trace::{Action, Event, Record, RecordEnd, RecordReader};
use crate::matrix::TraceSpec;
use crate::results::Obstacle;
use crate::support::error::refuse;
use crate::support::progress::Progress;
use crate::support::text::listed;
use crate::support::units::counted;
use crate::support::{files, interrupt, ui};

const MAX_PROGRAMS: usize = 200;
const RECORDS_PER_REPORT: usize = 4096;
/// These come from the limits of a trace's configuration.
const AVOIDABLE: [Obstacle; 3] = [
    Obstacle::CutText,
    Obstacle::CutParameter,
    Obstacle::SkippedParameters,
];

pub fn read_trace(spec: &TraceSpec) -> Result<Recording> {
    let paths = in_order_of_time(&spec.files)?;
    let name = paths[0].display();
    let mut choice = DatabaseChoice::new(spec.database.as_deref());
    let mut recorder = Recorder::new(spec.fires_triggers)?;
    for path in &paths {
        let is_last = Some(path) == paths.last();
        read_file(path, is_last, &mut choice, &mut recorder)
            .with_context(|| format!("cannot replay the trace {}", path.display()))?;
    }
    choice
        .finish()
        .with_context(|| format!("cannot replay the trace {name}"))?;
    let recording = recorder.finish()?;
    if recording.seen.executions == 0 {
        return Err(refuse(
            format!("the trace {name} holds no statement of a client"),
            "It needs log_statement_start and log_statement_finish, and time_threshold = 0. \
             `fblab trace-config` prints such a configuration.",
        ));
    }
    warn_of_limits(&recording, &paths[0]);
    Ok(recording)
}

/// The names of rotated files do not always sort by their age.
fn in_order_of_time(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut dated = Vec::new();
    for path in paths {
        let mut first = Record::default();
        if RecordReader::new(fs_err::File::open(path)?).read(&mut first)? {
            dated.push((first.heading, path.clone()));
        } else if files::size(path)? > 0 || paths.len() == 1 {
            return Err(not_a_trace(path));
        }
    }
    dated.sort();
    if dated.is_empty() {
        return Err(not_a_trace(&paths[0]));
    }
    Ok(dated.into_iter().map(|(_, path)| path).collect())
}

fn not_a_trace(path: &Path) -> anyhow::Error {
    refuse(
        format!(
            "{} is not a Firebird trace: it has no line like `2026-01-02T03:04:05.0000 (7:0x1f) \
             TRACE_INIT`",
            path.display()
        ),
        "Unpack it first if it is compressed. `fblab trace-config` says how to make one.",
    )
}

fn read_file(
    path: &Path,
    is_last: bool,
    choice: &mut DatabaseChoice,
    recorder: &mut Recorder,
) -> Result<()> {
    let label = format!("Reading {}", path.display());
    let mut progress = Progress::begin(label, files::size(path).ok());
    let mut reader = RecordReader::new(fs_err::File::open(path)?);
    let mut record = Record::default();
    recorder.begin_file(files::name_of(path));
    for count in 1_usize.. {
        if !reader.read(&mut record)? {
            break;
        }
        if count.is_multiple_of(RECORDS_PER_REPORT) {
            interrupt::check()?;
            progress.reached(reader.bytes_read);
        }
        match record.end {
            RecordEnd::Gap | RecordEnd::TooLong => recorder.seen.has_gaps = true,
            // A server rotates its log between two records.
            RecordEnd::EndOfFile if !is_last => record.end = RecordEnd::NextRecord,
            RecordEnd::EndOfFile | RecordEnd::NextRecord => {}
        }
        if let Some(event) = Event::of(&record)
            && choice.admits(&event)
            && !(event.has_failed && matches!(event.action, Action::EndTransaction { .. }))
        {
            let programs = &mut recorder.seen.programs;
            if let (Action::Start(_), Some(program)) = (&event.action, event.program)
                && programs.len() < MAX_PROGRAMS
                && !programs.contains(program)
            {
                programs.insert(program.to_vec());
            }
            recorder.add(&event, record.line)?;
        }
    }
    Ok(())
}

/// The user learns of them before the long work, in time to trace again.
fn warn_of_limits(recording: &Recording, path: &Path) {
    let name = files::name_of(path);
    for obstacle in AVOIDABLE {
        if let Some(&count) = recording.seen.obstacles.get(&obstacle) {
            let statements = counted(count, "statement");
            ui::warn(format!(
                "{name} has {statements} with {}",
                obstacle.phrase()
            ));
        }
    }
    for limit in recording.seen.limits() {
        ui::warn(format!("{name}: {}", limit.sentence()));
    }
}

/// An engine reads these tables for a login.
const LOGIN_TABLES: [&str; 4] = [
    "PLG$SRP",
    "PLG$USERS",
    "RDB$AUTH_MAPPING",
    "RDB$DB_CREATORS",
];
const NAME_ONE: &str = "Name one with `database:` beside `trace:`, or with --trace-database. If \
    clients know it by several names, give them all, with commas between them.";
const MAX_NAMES: usize = 50;
/// An engine runs its own queries in it, as when it commits DDL.
const SYSTEM_TRANSACTION: u64 = 0;

/// Which database is replayed.
pub struct DatabaseChoice<'a> {
    /// What the user wrote: a path, a file's name with or without its ending, or an alias. Commas
    /// part several names of one database.
    asked: Option<&'a str>,
    /// The databases in which a client ran a statement.
    names: BTreeSet<String>,
    /// The last event's database, and whether it may be the one.
    last: (Vec<u8>, bool),
}

impl<'a> DatabaseChoice<'a> {
    pub fn new(asked: Option<&'a str>) -> Self {
        Self {
            asked,
            names: BTreeSet::new(),
            last: (Vec::new(), false),
        }
    }

    /// With no name given, the first statement settles it. `finish` refuses any second database.
    pub fn admits(&mut self, event: &Event) -> bool {
        let database = event.connection.database;
        let statement = match &event.action {
            Action::Start(statement) | Action::Finish(statement) => Some(statement.sql),
            _ => None,
        };
        if event.connection.is_internal && statement.is_some_and(is_for_a_login) {
            return false;
        }
        if event
            .transaction
            .is_some_and(|own| own.id == SYSTEM_TRANSACTION)
        {
            return false;
        }
        if self.last.0 == database {
            return self.last.1;
        }
        let name = String::from_utf8_lossy(database).into_owned();
        if self.asked.is_none() && is_security_database(&name) {
            return false;
        }
        let is_admitted = match self.asked {
            Some(asked) => is_asked_for(&name, asked),
            None => self.names.iter().all(|known| is_same(known, &name)),
        };
        if statement.is_some() {
            if self.names.len() < MAX_NAMES || is_admitted {
                self.names.insert(name);
            }
            self.last = (database.to_vec(), is_admitted);
        }
        is_admitted
    }

    pub fn finish(self) -> Result<()> {
        let all: Vec<String> = self.names.into_iter().collect();
        let Some(asked) = self.asked else {
            return refuse_several(&all);
        };
        let is_one_name = all.iter().any(|name| is_named(name, asked));
        let mut parts: Vec<&str> = asked.split(',').map(str::trim).collect();
        if is_one_name {
            parts = vec![asked];
        }
        for part in parts {
            let mut chosen = all.clone();
            chosen.retain(|name| is_named(name, part));
            refuse_several(&chosen)?;
            if chosen.is_empty() && !all.is_empty() {
                let cause = format!("it has no database `{part}`, but {}", listed(&all));
                return Err(refuse(cause, NAME_ONE));
            }
        }
        let (replayed, others): (Vec<String>, Vec<String>) =
            all.into_iter().partition(|name| is_asked_for(name, asked));
        if !others.is_empty() {
            ui::say(format!(
                "The replay has the statements on {}, and not those on {}.",
                listed(&replayed),
                listed(&others)
            ));
        }
        Ok(())
    }
}

/// A path also stands for an alias of its file's name. It may itself have a comma, so the whole text
/// counts too.
fn is_asked_for(name: &str, asked: &str) -> bool {
    let mut parts = asked.split(',').map(str::trim).chain([asked]);
    parts.any(|part| is_named(name, part) || (file_of(part) != part && is_named(part, name)))
}

fn refuse_several(names: &[String]) -> Result<()> {
    let has_another = |name: &String| names.iter().any(|other| !is_same(name, other));
    if names.iter().any(has_another) {
        let cause = format!("it has several databases: {}", listed(names));
        return Err(refuse(cause, NAME_ONE));
    }
    Ok(())
}

fn is_for_a_login(sql: &[u8]) -> bool {
    memchr::memchr(b'$', sql).is_some()
        && LOGIN_TABLES
            .iter()
            .any(|table| memmem::find(sql, table.as_bytes()).is_some())
}

fn file_of(name: &str) -> &str {
    name.rsplit(['/', '\\']).next().unwrap_or(name)
}

fn stem_of(name: &str) -> &str {
    let file = file_of(name);
    file.rsplit_once('.').map_or(file, |(stem, _)| stem)
}

/// Windows prints a path in upper case.
fn is_named(name: &str, asked: &str) -> bool {
    let plain = |text: &str| text.to_uppercase().replace('\\', "/");
    [name, file_of(name), stem_of(name)]
        .map(plain)
        .contains(&plain(asked))
}

/// Some clients may use a file's path, and others an alias of the same name.
fn is_same(first: &str, second: &str) -> bool {
    is_named(first, second) || is_named(second, first)
}

fn is_security_database(name: &str) -> bool {
    let stem = stem_of(name).to_lowercase();
    stem.trim_end_matches(|last: char| last.is_ascii_digit()) == "security"
}
