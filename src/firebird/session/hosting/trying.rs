//! Carries out one trial.

use std::time::Instant;

use anyhow::Result;

use super::connected::Connected;
use super::content::ContentReader;
use super::tables::reads_since;
use super::watchdog::Watchdog;
use crate::firebird::session::trial::{
    Content, Depth, RowsWanted, Stage, Trial, TrialEnding, TrialKind, TrialResult,
};
use crate::firebird::sql::mentions_a_password;
use crate::firebird::statement::{Description, ResultColumn, Statement, StatementKind};
use crate::firebird::status::RequestFailure;

pub fn try_statement<'a>(
    connected: &mut Connected<'a>,
    trial: &Trial,
    watchdog: &Watchdog<'a>,
) -> TrialResult {
    let mut result = TrialResult::bare(trial.entry, TrialEnding::Done);
    watchdog.start(Some(connected.attachment.canceller()), trial.timeout);
    let mut stage = Stage::Preparing;
    let tried = prepare(&mut result, connected, trial).and_then(|()| {
        stage = Stage::Executing;
        watchdog.allow_undoing();
        execute(&mut result, connected, trial)
    });
    let exceeded = watchdog.stop();
    if let Err(error) = tried {
        result.ending = match exceeded {
            Some(limit) => TrialEnding::Stopped(limit),
            None if trial.known_failure == Some(stage) => TrialEnding::NotRun,
            None => TrialEnding::Failed(failure_to_show(&error, &trial.statement.sql)),
        };
    }
    result
}

fn failure_to_show(error: &anyhow::Error, sql: &str) -> RequestFailure {
    let failure = RequestFailure::of(error);
    if mentions_a_password(sql) || mentions_a_password(&failure.message) {
        return failure.without_values();
    }
    failure
}

fn prepare(result: &mut TrialResult, connected: &mut Connected, trial: &Trial) -> Result<()> {
    connected.begin(&trial.statement)?;
    timed(&mut result.seconds, || connected.prepare(&trial.statement))?;
    if trial.depth != Depth::Time && trial.kind != TrialKind::EndOfTransaction {
        result.description = Some(describe(connected, trial.depth)?);
    }
    Ok(())
}

/// After a failure, `result` keeps what was known by then.
fn execute(result: &mut TrialResult, connected: &mut Connected, trial: &Trial) -> Result<()> {
    let statement = &trial.statement;
    if trial.kind == TrialKind::EndOfTransaction {
        result.ending = TrialEnding::NotRun;
        return connected.execute(statement, &mut |_| Ok(())).map(drop);
    }
    let is_only_prepared = trial.depth == Depth::Prepare
        || trial.kind == TrialKind::OnlyPrepared
        || trial.known_failure == Some(Stage::Preparing);
    if is_only_prepared || !connected.has_values_for(statement) {
        result.ending = TrialEnding::NotRun;
        return Ok(());
    }
    if trial.is_undone {
        return try_and_undo(connected, statement);
    }
    let fetched = match trial.depth {
        Depth::Inspect(wanted) => inspect(result, connected, statement, wanted)?,
        _ => timed(&mut result.seconds, || {
            connected.execute(statement, &mut |_| Ok(()))
        })?,
    };
    result.rows = fetched.max(connected.prepared.rows_changed()?);
    Ok(())
}

fn timed<T>(seconds: &mut f64, work: impl FnOnce() -> T) -> T {
    let started = Instant::now();
    let result = work();
    *seconds += started.elapsed().as_secs_f64();
    result
}

fn describe(connected: &mut Connected, depth: Depth) -> Result<Description> {
    let charset = &connected.connection.charset;
    let prepared = &mut connected.prepared;
    let plan = charset.decode(prepared.plan()?);
    let words: Vec<&str> = plan.split_whitespace().collect();
    let columns = (0..prepared.output.column_count()).map(|index| ResultColumn {
        name: charset.decode(prepared.output.name_of(index)),
        sql_type: prepared.output.type_of(index).in_sql(),
    });
    // Executing a statement gives its parameters the types of their values.
    let parameters = (0..prepared.parameters.column_count()).filter(|_| depth == Depth::Prepare);
    let parameters = parameters.map(|index| prepared.parameters.type_of(index).in_sql());
    Ok(Description {
        parameters: parameters.collect(),
        kind: prepared.kind,
        columns: columns.collect(),
        plan: (!words.is_empty()).then(|| words.join(" ")),
    })
}

/// Returns the number of rows that it fetched.
fn inspect(
    result: &mut TrialResult,
    connected: &mut Connected,
    statement: &Statement,
    wanted: RowsWanted,
) -> Result<u64> {
    let columns = result.description.iter().flat_map(|one| &one.columns);
    let names: Vec<&str> = columns.map(|column| column.name.as_str()).collect();
    let mut reader = ContentReader::new(&statement.sql, &names, wanted);
    connected.prepared.output.make_readable();
    let before = connected.attachment.read_counters()?;
    let fetched = timed(&mut result.seconds, || {
        connected.execute(statement, &mut |connected| {
            result.rows += 1;
            reader.take_row(connected)
        })
    })?;
    result.content = Some(Content {
        reads: reads_since(&before, connected)?,
        ..reader.finish()
    });
    Ok(fetched)
}

/// Finds out whether the statement works, and leaves none of its changes.
fn try_and_undo(connected: &mut Connected, statement: &Statement) -> Result<()> {
    match connected.prepared.kind {
        kind if kind.controls_a_transaction() => Ok(()),
        StatementKind::Ddl => connected.try_ddl_and_undo(),
        _ => {
            connected.ask("savepoint fblab_trial")?;
            connected.execute(statement, &mut |_| Ok(()))?;
            connected.ask("rollback to fblab_trial").map(drop)
        }
    }
}
