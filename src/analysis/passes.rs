//! Pairs a log's starts with their ends. It keeps totals per night and never the passes, so its size is bounded.

use std::collections::BTreeMap;

use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;

use crate::results::passes::{Change, Durations, Event, Job, Mark, Night, Passes, Skipped};

pub struct Pairing {
    split: Option<DateTime>,
    /// The servers' own. It corrects passes over a change to or from summer time.
    zone: TimeZone,
    jobs: BTreeMap<Job, Track>,
    /// By their names in lower case.
    servers: BTreeMap<String, String>,
    pub skipped: Skipped,
}

#[derive(Default)]
struct Track {
    started: Option<DateTime>,
    /// Earlier starts that `started` found still open.
    displaced: u64,
    /// The last pass. It counts once the next start shows that no other end belongs with it.
    ended: Option<(DateTime, DateTime)>,
    nights: BTreeMap<Date, Durations>,
    sides: [Option<Durations>; 2],
}

fn with(durations: Option<Durations>, seconds: i64) -> Durations {
    let so_far =
        durations.unwrap_or(Durations { passes: 0, mean_seconds: 0.0, least_seconds: seconds, most_seconds: seconds });
    let passes = so_far.passes + 1;
    Durations {
        passes,
        mean_seconds: so_far.mean_seconds + (seconds as f64 - so_far.mean_seconds) / passes as f64,
        least_seconds: so_far.least_seconds.min(seconds),
        most_seconds: so_far.most_seconds.max(seconds),
    }
}

impl Track {
    fn count_last(&mut self, split: Option<DateTime>, zone: &TimeZone, skipped: &mut Skipped) {
        let Some((start, end)) = self.ended.take() else { return };
        skipped.unfinished += std::mem::take(&mut self.displaced);
        let instant = |time| zone.to_timestamp(time).ok().map(jiff::Timestamp::as_second);
        match (instant(end).zip(instant(start)).map(|(end, start)| end - start), split) {
            (Some(seconds @ 0..), Some(split)) => {
                self.sides[usize::from(start >= split)] = Some(with(self.sides[usize::from(start >= split)], seconds))
            }
            (Some(seconds @ 0..), None) => {
                let night = start.saturating_sub(jiff::SignedDuration::from_hours(12)).date();
                self.nights.insert(night, with(self.nights.get(&night).copied(), seconds));
            }
            _ => skipped.clock_set_back += 1,
        }
    }
}

impl Pairing {
    pub fn new(split: Option<DateTime>, zone: TimeZone) -> Self {
        Self { split, zone, jobs: BTreeMap::new(), servers: BTreeMap::new(), skipped: Skipped::default() }
    }

    pub fn see(&mut self, event: Event) {
        // Windows does not mind the case of a path, and versions log it differently.
        let is_windows_path = event.database.get(1..3) == Some(":\\");
        let database = if is_windows_path { event.database.to_uppercase() } else { event.database };
        // A host's name has no case either. It is shown as it first came.
        let server = self.servers.entry(event.server.to_lowercase()).or_insert(event.server).clone();
        let track = self.jobs.entry(Job { server, database, job: event.kind }).or_default();
        match (event.mark, track.started.take()) {
            (Mark::Start, open) => {
                track.count_last(self.split, &self.zone, &mut self.skipped);
                track.displaced += u64::from(open.is_some());
                track.started = Some(event.at);
            }
            (Mark::End, Some(start)) => track.ended = Some((start, event.at)),
            (Mark::Abort, Some(_)) => self.skipped.aborted += 1,
            // The start that seemed unfinished was still running, so the last end may have been its own.
            (_, None) if track.displaced > 0 => {
                track.displaced -= 1;
                self.skipped.overlapping += 1 + u64::from(track.ended.take().is_some());
            }
            (_, None) => self.skipped.ends_without_start += 1,
        }
    }

    /// Files may be given in any order, so no pass continues from one into the next.
    pub fn end_of_file(&mut self) {
        for track in self.jobs.values_mut() {
            track.count_last(self.split, &self.zone, &mut self.skipped);
            self.skipped.unfinished += std::mem::take(&mut track.displaced) + u64::from(track.started.take().is_some());
        }
    }

    pub fn passes(&self) -> Passes<'_> {
        let change = |(job, track): (_, &Track)| {
            let [before, after] = track.sides;
            let ratio = after
                .zip(before)
                .filter(|(_, before)| before.mean_seconds > 0.0)
                .map(|(after, before)| after.mean_seconds / before.mean_seconds);
            before.or(after).map(|_| Change { job, before, after, ratio })
        };
        let nights = self.jobs.iter().flat_map(|(job, track)| {
            track.nights.iter().map(move |(&night, &durations)| Night { job, night, durations })
        });
        Passes {
            split: self.split,
            changes: self.jobs.iter().filter_map(change).collect(),
            nights: nights.collect(),
            skipped: &self.skipped,
        }
    }
}
