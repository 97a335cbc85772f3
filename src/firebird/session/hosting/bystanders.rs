//! Threads that connect and query while a job runs, as a server's clients would. The times of their
//! requests come from a seed, and are the same for every engine.

use std::path::Path;
use std::sync::{Once, OnceLock};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::connected::Connected;
use crate::firebird::client::{Attachment, Client};
use crate::firebird::connection::{Connection, Opening};
use crate::firebird::header::DatabaseHeader;
use crate::firebird::session::protocol::{JobWithBystanders, Reply};
use crate::firebird::statement::Statement;
use crate::results::BystanderWaits;
use crate::support::parallel;

/// SuperServer freezes only once a second connection waits for the job's database. One alone would
/// wrongly clear it.
const VISITORS: u64 = 3;
const OTHER_ATTACH_SEED: u64 = 100;
const OTHER_QUERY_SEED: u64 = 101;
const VALIDATION_STARTED: &[u8] = b"\tValidation started";

struct Scene<'a> {
    client: &'a Client,
    asked: &'a JobWithBystanders,
    job_end: OnceLock<Instant>,
    first_error: Once,
}

pub fn run_with_bystanders(
    client: &Client,
    asked: &JobWithBystanders,
    job: impl FnOnce() -> Result<()>,
) -> Result<Reply> {
    let scene = &Scene {
        client,
        asked,
        job_end: OnceLock::new(),
        first_error: Once::new(),
    };
    let visited = match &asked.database {
        Some(database) => Some((database, DatabaseHeader::read(database)?.dialect)),
        None => None,
    };
    // A server keeps its databases open, so that a connection need not start one.
    let _regular = Attachment::open(client, &asked.second_database, &Connection::default())?;
    let shared = asked
        .database
        .as_ref()
        .filter(|_| asked.validation_log.is_none());
    let _resident = shared
        .map(|database| Attachment::open(client, database, &Connection::default()))
        .transpose()?;
    std::thread::scope(|scope| {
        let mut threads = vec![
            scope.spawn(|| scene.attach_to_the_second()),
            scope.spawn(|| scene.query_the_second()),
        ];
        if let Some((database, dialect)) = visited {
            for seed in 0..VISITORS {
                threads.push(scope.spawn(move || scene.visit(database, dialect, seed)));
            }
        }
        let started = Instant::now();
        let done = job();
        let job_time = *scene.job_end.get_or_init(Instant::now) - started;
        let of_each = threads.into_iter().map(parallel::join);
        let waits = of_each.fold(BystanderWaits::default(), BystanderWaits::and);
        done.map(|()| Reply::Waits { waits, job_time })
    })
}

impl Scene<'_> {
    fn arrivals(&self, seed: u64, per_second: f64) -> Arrivals<'_> {
        Arrivals::new(seed, per_second, &self.job_end)
    }

    fn attach_to_the_second(&self) -> BystanderWaits {
        let database = &self.asked.second_database;
        let mut waits = BystanderWaits::default();
        for due in self.arrivals(OTHER_ATTACH_SEED, self.asked.rate) {
            let attached = Attachment::open(self.client, database, &Connection::default());
            waits = waits.and(BystanderWaits {
                other_attach_seconds: self.waited_since(due),
                ..self.one_request(&attached)
            });
        }
        waits
    }

    fn query_the_second(&self) -> BystanderWaits {
        let database = &self.asked.second_database;
        let attached = Connected::new(
            self.client,
            database,
            &Opening::Existing,
            Connection::default(),
        );
        let Ok(mut connected) = attached else {
            return self.one_request(&attached);
        };
        let statement = Statement::trivial();
        let mut waits = BystanderWaits::default();
        for due in self.arrivals(OTHER_QUERY_SEED, self.asked.rate) {
            let answered = query(&mut connected, &statement);
            waits = waits.and(BystanderWaits {
                other_query_seconds: self.waited_since(due),
                ..self.one_request(&answered)
            });
        }
        waits
    }

    /// Each visit connects, queries and disconnects.
    fn visit(&self, database: &Path, dialect: u16, seed: u64) -> BystanderWaits {
        self.wait_for_the_validation();
        let JobWithBystanders {
            connection,
            statements,
            rate,
            ..
        } = self.asked;
        let mut random = fastrand::Rng::with_seed(seed);
        let mut waits = BystanderWaits::default();
        for due in self.arrivals(seed, rate / VISITORS as f64) {
            let attached = Attachment::open(self.client, database, connection)
                .and_then(|attachment| Connected::through(attachment, connection.clone(), dialect));
            waits = waits.and(BystanderWaits {
                attach_seconds: self.waited_since(due),
                ..self.one_request(&attached)
            });
            let Ok(mut connected) = attached else {
                continue;
            };
            // A query that starts after the job says nothing about the job.
            if self.job_end.get().is_some() {
                continue;
            }
            let started = Instant::now();
            let answered = query(
                &mut connected,
                &statements[random.usize(..statements.len())],
            );
            waits = waits.and(BystanderWaits {
                query_seconds: self.waited_since(started),
                ..self.one_request(&answered)
            });
        }
        waits
    }

    /// What comes after the job's end is not the job's doing.
    fn waited_since(&self, due: Instant) -> Option<f64> {
        let end = self.job_end.get().copied().unwrap_or_else(Instant::now);
        Some(end.saturating_duration_since(due).as_secs_f64())
    }

    fn one_request<T>(&self, outcome: &Result<T>) -> BystanderWaits {
        if let Err(error) = outcome {
            self.first_error
                .call_once(|| println!("A bystander's request failed: {error:#}"));
        }
        BystanderWaits {
            requests: 1,
            failed: outcome.is_err().into(),
            ..BystanderWaits::default()
        }
    }

    /// A connection that came first would make the validation fail.
    fn wait_for_the_validation(&self) {
        let Some(log) = &self.asked.validation_log else {
            return;
        };
        while self.job_end.get().is_none() {
            let entries = std::fs::read(log).unwrap_or_default();
            if memchr::memmem::find(&entries, VALIDATION_STARTED).is_some() {
                return;
            }
            std::thread::sleep(NAP);
        }
    }
}

/// Nothing that a bystander does is kept.
fn query(connected: &mut Connected, statement: &Statement) -> Result<()> {
    let answered = connected.run(statement);
    answered.and(connected.work.roll_back())
}

/// A sleeping bystander notices the end of the job after this long.
pub const NAP: Duration = Duration::from_millis(2);

/// Random arrivals at a steady rate. The first is due at once.
pub struct Arrivals<'a> {
    random: fastrand::Rng,
    per_second: f64,
    due: Instant,
    has_begun: bool,
    job_end: &'a OnceLock<Instant>,
}

impl<'a> Arrivals<'a> {
    pub fn new(seed: u64, per_second: f64, job_end: &'a OnceLock<Instant>) -> Self {
        Self {
            random: fastrand::Rng::with_seed(seed),
            per_second,
            due: Instant::now(),
            has_begun: false,
            job_end,
        }
    }

    fn draw(&mut self) -> Instant {
        let gap = -(1.0 - self.random.f64()).ln() / self.per_second;
        let next = self.due + Duration::from_secs_f64(gap);
        std::mem::replace(&mut self.due, next)
    }
}

/// The iterator waits until each request is due, and gives that moment. It ends with the job.
impl Iterator for Arrivals<'_> {
    type Item = Instant;

    fn next(&mut self) -> Option<Instant> {
        let mut due = self.draw();
        // The request that was under way has shown a stall. A backlog of this one thread would pass
        // for another where the machine is merely slow.
        while self.has_begun && due < Instant::now() {
            due = self.draw();
        }
        self.has_begun = true;
        while self.job_end.get().is_none() {
            match due.checked_duration_since(Instant::now()) {
                Some(left) => std::thread::sleep(left.min(NAP)),
                None => return Some(due),
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slow_thread_builds_up_no_backlog_and_stops_with_the_job() {
        let job_end = OnceLock::new();
        let mut arrivals = Arrivals::new(1, 1000.0, &job_end);
        arrivals.next().unwrap();
        std::thread::sleep(Duration::from_millis(50));
        let free_again = Instant::now();
        assert!(arrivals.next().unwrap() >= free_again);
        job_end.set(Instant::now()).unwrap();
        assert_eq!(arrivals.next(), None);
    }
}
