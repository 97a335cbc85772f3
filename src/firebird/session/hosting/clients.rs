//! Runs a script on several connections at once, each in a thread of its own.

use std::sync::Barrier;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use super::connected::Connected;
use super::watchdog::Watchdog;
use crate::firebird::client::Client;
use crate::firebird::connection::Opening;
use crate::firebird::constants::{isc_deadlock, isc_lock_conflict, isc_update_conflict};
use crate::firebird::session::protocol::{Clients, Reply};
use crate::firebird::statement::Statement;
use crate::firebird::status::StatusVector;
use crate::results::ClientsRecord;
use crate::support::parallel;

const CONFLICTS: [i64; 3] = [isc_update_conflict, isc_lock_conflict, isc_deadlock];

/// What one client, or all of them, have done.
#[derive(Default)]
struct Progress {
    latencies: Vec<f64>,
    conflicts: u64,
    seconds: f64,
}

/// All are connected before the clock starts.
pub fn run_clients(client: &Client, asked: &Clients) -> Result<Reply> {
    let together = &Barrier::new(asked.count as usize);
    let outcomes: Vec<Result<Progress>> = std::thread::scope(|scope| {
        let mut threads = Vec::new();
        for seed in 0..asked.count {
            threads.push(scope.spawn(move || {
                let mut connected = connect(client, asked);
                together.wait();
                let done = connected
                    .as_mut()
                    .ok()
                    .map(|own| run_one(own, asked, seed.into()));
                // No disconnect may hold up a client that still works.
                together.wait();
                connected?;
                done.context("the client did not start")?
            }));
        }
        threads.into_iter().map(parallel::join).collect()
    });
    let mut all = Progress::default();
    for outcome in outcomes {
        let progress = outcome?;
        all.latencies.extend(progress.latencies);
        all.conflicts += progress.conflicts;
        all.seconds = all.seconds.max(progress.seconds);
    }
    all.latencies.sort_by(f64::total_cmp);
    let record = ClientsRecord {
        clients: asked.count,
        statements: all.latencies.len() as u64,
        statements_per_second: all.latencies.len() as f64 / all.seconds,
        median_seconds: percentile(&all.latencies, 50),
        p99_seconds: percentile(&all.latencies, 99),
        conflicts: all.conflicts,
    };
    let work_time = Duration::from_secs_f64(all.seconds);
    Ok(Reply::Clients { record, work_time })
}

fn connect<'a>(client: &'a Client, asked: &Clients) -> Result<Connected<'a>> {
    let connection = asked.connection.clone();
    let mut connected = Connected::new(client, &asked.database, &Opening::Existing, connection)?;
    connected.confirm_role()?;
    Ok(connected)
}

fn run_one(connected: &mut Connected, asked: &Clients, seed: u64) -> Result<Progress> {
    let mut order: Vec<&Vec<Statement>> = asked.transactions.iter().collect();
    fastrand::Rng::with_seed(seed).shuffle(&mut order);
    let mut progress = Progress::default();
    Watchdog::beside(|watchdog| {
        let started = Instant::now();
        for transaction in order {
            let ran = transaction.iter().try_for_each(|statement| {
                watchdog.start(
                    Some(connected.attachment.canceller()),
                    asked.statement_timeout,
                );
                watchdog.allow_undoing();
                let latency = timed(connected, statement, watchdog)?;
                progress.latencies.push(latency);
                Ok(())
            });
            let ran = ran.and_then(|()| connected.commit());
            // Others would wait for its rows for ever.
            if ran.is_err() {
                connected.work.roll_back()?;
            }
            match ran {
                Ok(()) => {}
                Err(error) if StatusVector::is_in(&error, &CONFLICTS) => progress.conflicts += 1,
                Err(error) => return Err(error),
            }
        }
        progress.seconds = started.elapsed().as_secs_f64();
        Ok(progress)
    })
}

fn timed(connected: &mut Connected, statement: &Statement, watchdog: &Watchdog) -> Result<f64> {
    let line = statement.line.unwrap_or_default();
    let started = Instant::now();
    let ran = connected.run(statement);
    let seconds = started.elapsed().as_secs_f64();
    if watchdog.stop().is_some() && ran.is_err() {
        bail!("the statement at line {line} exceeded its timeout");
    }
    ran.with_context(|| format!("the statement at line {line} failed"))?;
    Ok(seconds)
}

/// The least of the sorted values that this share of them does not exceed.
fn percentile(sorted: &[f64], percent: usize) -> Option<f64> {
    let rank = (sorted.len() * percent).div_ceil(100);
    sorted.get(rank.checked_sub(1)?).copied()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_percentile_is_one_of_the_values() {
        let values: Vec<f64> = (1..=200).map(f64::from).collect();
        assert_eq!(percentile(&values, 50), Some(100.0));
        assert_eq!(percentile(&values, 99), Some(198.0));
        assert_eq!(percentile(&values[..1], 99), Some(1.0));
        assert_eq!(percentile(&[], 50), None);
    }
}
