//! Pairs the starts in the user's logs with their ends. Only the totals of each night are kept, so
//! the memory is bounded.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use encoding_rs::Encoding;
use jiff::SignedDuration;
use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;

use super::entry::{LineCounts, LogEvent, PassMark, read_events};
use super::passes::{Durations, LoggedJob, LoggedNight, Passes, SkippedPasses, SplitTimes};
use crate::support::error::refuse;
use crate::support::files;
use crate::support::progress::Progress;

/// A night lasts from noon to noon.
const MIDNIGHT_TO_NOON: SignedDuration = SignedDuration::from_hours(12);

/// A pairing takes the events of any number of logs, and adds up the passes of each job.
pub struct Pairing {
    timing: PassTiming,
    jobs: BTreeMap<LoggedJob, JobTally>,
    /// The spelling that came first, by a server's name in lower case.
    server_spellings: BTreeMap<String, String>,
    skipped: SkippedPasses,
}

/// The rules for how long a pass took, and under which period it counts.
struct PassTiming {
    /// With a split, passes count as before or after it. Without one, they count by night.
    split: Option<DateTime>,
    /// The servers' zone corrects a pass over a change to or from summer time.
    zone: TimeZone,
}

/// The totals of one job, and its passes that are not counted yet.
#[derive(Default)]
struct JobTally {
    /// The start that has no end yet.
    open_start: Option<DateTime>,
    /// The number of earlier starts that were still open when a later one came.
    displaced_starts: u64,
    /// The last pass counts only once the next start shows that no other end belongs with it.
    last_pass: Option<EndedPass>,
    nights: BTreeMap<Date, Durations>,
    before_split: Option<Durations>,
    after_split: Option<Durations>,
}

struct EndedPass {
    start: DateTime,
    end: DateTime,
}

impl Pairing {
    pub fn new(split: Option<DateTime>, zone: TimeZone) -> Self {
        Self {
            timing: PassTiming { split, zone },
            jobs: BTreeMap::new(),
            server_spellings: BTreeMap::new(),
            skipped: SkippedPasses::default(),
        }
    }

    pub fn add(&mut self, event: LogEvent) {
        let job = self.with_one_spelling(event.job);
        let tally = self.jobs.entry(job).or_default();
        let open_start = tally.open_start.take();
        match (event.mark, open_start) {
            (PassMark::Start, _) => {
                tally.count_last_pass(&self.timing, &mut self.skipped);
                if open_start.is_some() {
                    tally.displaced_starts += 1;
                }
                tally.open_start = Some(event.at);
            }
            (PassMark::End, Some(start)) => {
                tally.last_pass = Some(EndedPass {
                    start,
                    end: event.at,
                });
            }
            (PassMark::Abort, Some(_)) => self.skipped.aborted += 1,
            (PassMark::End | PassMark::Abort, None) => tally.skip_extra_end(&mut self.skipped),
        }
    }

    fn with_one_spelling(&mut self, mut job: LoggedJob) -> LoggedJob {
        // Windows does not mind the case of a path, and versions log it differently.
        let is_windows_path = job.database.get(1..3) == Some(":\\");
        if is_windows_path {
            job.database = job.database.to_uppercase();
        }
        // A host's name has no case either.
        let spelling = self.server_spellings.entry(job.server.to_lowercase());
        job.server = spelling.or_insert(job.server).clone();
        job
    }

    /// Files may be given in any order, so no pass continues from one into the next.
    pub fn end_file(&mut self, counts: LineCounts) {
        self.skipped.stray_lines += counts.stray_lines;
        for tally in self.jobs.values_mut() {
            tally.count_last_pass(&self.timing, &mut self.skipped);
            tally.skip_displaced_starts(&mut self.skipped);
            if tally.open_start.is_some() {
                self.skipped.unfinished += 1;
                tally.open_start = None;
            }
        }
    }

    pub fn passes(&self) -> Passes<'_> {
        let mut changes = Vec::new();
        let mut nights = Vec::new();
        for (job, tally) in &self.jobs {
            changes.extend(tally.split_times(job));
            for (&night, &durations) in &tally.nights {
                nights.push(LoggedNight {
                    job,
                    night,
                    durations,
                });
            }
        }
        Passes {
            split: self.timing.split,
            changes,
            nights,
            skipped: &self.skipped,
        }
    }
}

impl PassTiming {
    /// Gives `None` if the pass ended before it started, or at a time that the zone cannot have.
    fn seconds_of(&self, pass: &EndedPass) -> Option<i64> {
        let start = self.zone.to_timestamp(pass.start).ok()?;
        let end = self.zone.to_timestamp(pass.end).ok()?;
        let seconds = end.as_second() - start.as_second();
        (seconds >= 0).then_some(seconds)
    }
}

impl JobTally {
    fn count_last_pass(&mut self, timing: &PassTiming, skipped: &mut SkippedPasses) {
        let Some(pass) = self.last_pass.take() else {
            return;
        };
        self.skip_displaced_starts(skipped);
        let Some(seconds) = timing.seconds_of(&pass) else {
            skipped.clock_set_back += 1;
            return;
        };
        match timing.split {
            Some(split) if pass.start < split => add_to_side(&mut self.before_split, seconds),
            Some(_) => add_to_side(&mut self.after_split, seconds),
            None => self.add_to_night(pass.start, seconds),
        }
    }

    fn add_to_night(&mut self, start: DateTime, seconds: i64) {
        let night = start.saturating_sub(MIDNIGHT_TO_NOON).date();
        self.nights
            .entry(night)
            .and_modify(|durations| durations.add(seconds))
            .or_insert(Durations::of_one(seconds));
    }

    fn skip_displaced_starts(&mut self, skipped: &mut SkippedPasses) {
        skipped.unfinished += self.displaced_starts;
        self.displaced_starts = 0;
    }

    /// Deals with an end or an abort that finds no open start.
    fn skip_extra_end(&mut self, skipped: &mut SkippedPasses) {
        if self.displaced_starts == 0 {
            skipped.ends_without_start += 1;
            return;
        }
        // A start that seemed unfinished was still running, so the last end may have been its own.
        self.displaced_starts -= 1;
        skipped.overlapping += 1;
        if self.last_pass.is_some() {
            skipped.overlapping += 1;
            self.last_pass = None;
        }
    }

    fn split_times<'a>(&self, job: &'a LoggedJob) -> Option<SplitTimes<'a>> {
        let ratio = match (self.before_split, self.after_split) {
            (None, None) => return None,
            (Some(before), Some(after)) if before.mean_seconds > 0.0 => {
                Some(after.mean_seconds / before.mean_seconds)
            }
            _ => None,
        };
        Some(SplitTimes {
            job,
            before: self.before_split,
            after: self.after_split,
            ratio,
        })
    }
}

fn add_to_side(side: &mut Option<Durations>, seconds: i64) {
    match side {
        Some(durations) => durations.add(seconds),
        None => *side = Some(Durations::of_one(seconds)),
    }
}

/// Adds the events of each file to `pairing`. A file that is named twice counts once.
pub fn read_logs(
    paths: &[PathBuf],
    code_page: &'static Encoding,
    pairing: &mut Pairing,
) -> Result<()> {
    let mut real_paths = BTreeSet::new();
    for path in paths {
        let file = fs_err::File::open(path)?;
        let real_path = files::real_path(path).unwrap_or_else(|_| path.clone());
        let is_new = real_paths.insert(real_path);
        if is_new {
            read_log(file, path, code_page, pairing)?;
        }
    }
    Ok(())
}

fn read_log(
    file: impl Read,
    path: &Path,
    code_page: &'static Encoding,
    pairing: &mut Pairing,
) -> Result<()> {
    let name = path.display();
    let mut progress = Progress::begin(format!("Reading {name}"), files::size(path).ok());
    let counts = read_events(
        file,
        code_page,
        |event| pairing.add(event),
        |bytes| progress.reached(bytes),
    )
    .with_context(|| format!("cannot read {name}"))?;
    if counts.entries == 0 && counts.stray_lines > 0 {
        return Err(refuse(
            format!(
                "{name} is not a firebird.log: it has no entry that starts with a host and a date"
            ),
            "Unpack it first if it is compressed.",
        ));
    }
    pairing.end_file(counts);
    Ok(())
}
