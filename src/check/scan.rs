//! Runs many queries of fblab's own in one engine process, where each may fail by itself.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use super::prober::{TRIALS_PER_CONNECTION, refuse_a_full_disk};
use crate::firebird::charset::Charset;
use crate::firebird::conditions::Condition;
use crate::firebird::connection::{Connection, Opening};
use crate::firebird::outcome::failure_of_sql;
use crate::firebird::root::Root;
use crate::firebird::session::{Depth, Request, Session, Trial, TrialEnding, TrialResult};
use crate::firebird::statement::Statement;

/// A table may be of any size, so this is as good as no timeout.
const TIMEOUT: Duration = Duration::from_secs(365 * 24 * 60 * 60);

/// A query's result, or the engine's message.
pub type Answer = Result<TrialResult, String>;

/// The rows of a query of the catalogue. NULL is an empty text.
pub fn read_rows<const N: usize>(
    root: &Root,
    database: &Path,
    query: &str,
) -> Result<Vec<[String; N]>> {
    let tables = root.read_tables(database, &[query.to_owned()])?;
    let rows = tables
        .into_iter()
        .flatten()
        .map(|mut row| std::array::from_fn(|column| row[column].take().unwrap_or_default()));
    Ok(rows.collect())
}

/// Gives one answer for each query. `progress` hears the bytes that the engine has read.
pub fn scan(
    root: &Root,
    database: &Path,
    queries: &[String],
    depth: Depth,
    progress: &mut dyn FnMut(u64),
) -> Result<Vec<Answer>> {
    let mut answers = Vec::new();
    while answers.len() < queries.len() {
        let mut trials = Vec::new();
        let requests = queries[answers.len()..]
            .chunks(TRIALS_PER_CONNECTION)
            .flat_map(|queries| one_connection(database, queries, depth));
        let session = Session::of_trials(requests, |trial| trials.push(trial));
        let result = root.session_call(session)?.run_untimed(progress)?;
        root.take_log()?;
        for trial in trials {
            answers.push(answer_of(trial)?);
        }
        let Some(failure) = failure_of_sql(&result) else {
            break;
        };
        if failure.conditions.has(Condition::DiskFull) {
            return Err(failure.into_error());
        }
        root.reset()?;
        // A crash costs only the query that was under way.
        let mut settled = queries.len();
        if failure.is_a_crash() {
            settled = settled.min(answers.len() + 1);
        }
        answers.resize(settled, Err(failure.to_string()));
    }
    Ok(answers)
}

/// With the character set NONE, text comes as it is stored.
fn one_connection(database: &Path, queries: &[String], depth: Depth) -> Vec<Request> {
    let mut requests = vec![Request::Attach {
        database: database.to_owned(),
        opening: Opening::Existing,
        connection: Connection {
            charset: Charset::named("NONE"),
            ..Connection::default()
        },
    }];
    for (entry, query) in queries.iter().enumerate() {
        let statement = Statement::new(query).in_dialect_3();
        requests.push(Request::Try(Trial::new(entry, statement, depth, TIMEOUT)));
    }
    requests.extend([Request::Commit, Request::Detach]);
    requests
}

fn answer_of(trial: TrialResult) -> Result<Answer> {
    refuse_a_full_disk(&trial)?;
    Ok(match &trial.ending {
        TrialEnding::Done | TrialEnding::NotRun => Ok(trial),
        TrialEnding::Stopped(limit) => Err(format!("it exceeded {limit}")),
        TrialEnding::Failed(failure) => Err(failure.message.clone()),
    })
}
