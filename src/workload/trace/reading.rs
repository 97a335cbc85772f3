//! Goes through the files of a trace once, and refuses one that cannot be replayed.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::choice::DatabaseChoice;
use super::ordering::{Recorder, Recording};
use crate::firebird::trace::{Action, Event, Record, RecordEnd, RecordReader};
use crate::matrix::TraceSpec;
use crate::results::Obstacle;
use crate::support::error::refuse;
use crate::support::progress::Progress;
use crate::support::units::counted;
use crate::support::{files, interrupt, ui};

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
            recorder.add(&event, record.line)?;
        }
    }
    Ok(())
}

/// The user hears of them before the long work, in time to trace again.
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
