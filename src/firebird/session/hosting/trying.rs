//! Carries out one trial: times it, has its rows and its changes hashed, and counts its reads.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;
use std::time::Instant;

use anyhow::Result;

use super::connected::Connected;
use super::hashing::ContentReader;
use super::observer::Observer;
use super::watchdog::Watchdog;
use crate::firebird::client::ReadCounters;
use crate::firebird::observing::FIRST_USER_TABLE;
use crate::firebird::session::content::{PageReads, PartName, RowsWanted, TableCounts};
use crate::firebird::session::trial::{
    Depth, Effects, Stage, Trial, TrialEnding, TrialKind, TrialResult,
};
use crate::firebird::sql::Name;
use crate::firebird::sql::{ResultOrder, mentions_a_password, result_order};
use crate::firebird::statement::{Description, ResultColumn, Statement, StatementKind};
use crate::firebird::status::RequestFailure;

static FIRST_TRIAL: LazyLock<Instant> = LazyLock::new(Instant::now);

/// `observer` is the connection's, and is made when a trial first needs it.
pub fn try_statement<'a>(
    connected: &mut Connected<'a>,
    observer: &mut Option<Observer<'a>>,
    trial: &Trial,
    watchdog: &Watchdog<'a>,
) -> Result<TrialResult> {
    LazyLock::force(&FIRST_TRIAL);
    let mut result = TrialResult::bare(trial.entry, TrialEnding::Done);
    result.kind = trial.kind;
    result.is_meant_to_fail = trial.is_meant_to_fail;
    if observer.is_none() && trial.effects != Effects::Ignored {
        *observer = Some(Observer::new(connected)?);
    }
    let mut own = observer
        .as_mut()
        .filter(|_| trial.effects != Effects::Ignored);
    watchdog.start(Some(connected.attachment.canceller()), trial.timeout);
    let tried = prepare(&mut result, connected, trial).and_then(|()| {
        result.stage = Stage::Executing;
        watchdog.allow_undoing();
        execute(&mut result, connected, trial, own.as_deref_mut())
    });
    let exceeded = watchdog.stop();
    if let Err(error) = tried {
        result.ending = match exceeded {
            Some(limit) => TrialEnding::Stopped(limit),
            None if trial.kind == TrialKind::EndOfTransaction => {
                let error = error.context("the end of its transaction fails");
                TrialEnding::Failed(failure_to_show(&error, ""))
            }
            None => TrialEnding::Failed(failure_to_show(&error, &trial.statement.sql)),
        };
    }
    if let Some(observer) = own {
        observer.end_trial(connected, trial.effects);
    }
    if let Some(question) = &trial.question {
        watchdog.start(Some(connected.attachment.canceller()), trial.timeout);
        result.answer = connected.ask(question).unwrap_or_default();
        watchdog.stop();
    }
    if connected.prepared.kind == StatementKind::Ddl
        && let Some(observer) = observer
    {
        observer.forget_the_schema();
    }
    if let Some(reuse) = trial.reuse
        && !reuse.is_last
        && result.stage == Stage::Executing
    {
        connected.keep(reuse.number)?;
    }
    Ok(result)
}

pub fn failure_to_show(error: &anyhow::Error, sql: &str) -> RequestFailure {
    let failure = RequestFailure::of(error);
    if mentions_a_password(sql) || mentions_a_password(&failure.message) {
        return failure.without_values();
    }
    failure
}

fn prepare(result: &mut TrialResult, connected: &mut Connected, trial: &Trial) -> Result<()> {
    result.stage = Stage::Connecting;
    if let Some(mode) = trial.mode {
        connected.begin_as(mode)?;
    }
    connected.begin(&trial.statement)?;
    result.stage = Stage::Preparing;
    let is_prepared = trial
        .reuse
        .is_some_and(|reuse| connected.resume(reuse.number));
    if !is_prepared {
        timed(&mut result.seconds, || connected.prepare(&trial.statement))?;
    }
    if trial.depth != Depth::Time && trial.kind != TrialKind::EndOfTransaction {
        result.description = Some(describe(connected, &trial.depth)?);
    }
    Ok(())
}

/// After a failure, `result` keeps what was known by then.
fn execute<'a>(
    result: &mut TrialResult,
    connected: &mut Connected<'a>,
    trial: &Trial,
    mut observer: Option<&mut Observer<'a>>,
) -> Result<()> {
    let statement = &trial.statement;
    if trial.kind == TrialKind::EndOfTransaction {
        result.ending = TrialEnding::NotRun;
        return connected.execute(statement, &mut |_| Ok(())).map(drop);
    }
    let is_only_prepared = trial.depth == Depth::Prepare || trial.kind == TrialKind::OnlyPrepared;
    if is_only_prepared || !connected.has_values_for(statement) {
        result.ending = TrialEnding::NotRun;
        return Ok(());
    }
    if trial.is_undone {
        return try_and_undo(connected, statement);
    }
    if let Some(observer) = &mut observer {
        observer.begin_trial(connected, trial);
    }
    let fetched = match &trial.depth {
        Depth::Inspect(wanted) => inspect(result, connected, trial, wanted, observer)?,
        _ => timed(&mut result.seconds, || {
            connected.execute(statement, &mut |_| Ok(()))
        })?,
    };
    result.is_cut = statement.max_rows == Some(fetched);
    result.rows = fetched.max(connected.prepared.rows_changed()?);
    Ok(())
}

fn timed<T>(seconds: &mut f64, work: impl FnOnce() -> T) -> T {
    let started = Instant::now();
    let result = work();
    *seconds += started.elapsed().as_secs_f64();
    result
}

fn describe(connected: &mut Connected, depth: &Depth) -> Result<Description> {
    let charset = &connected.connection.charset;
    let prepared = &mut connected.prepared;
    let plan = charset.decode(prepared.plan()?);
    let words: Vec<&str> = plan.split_whitespace().collect();
    let columns = (0..prepared.output.column_count()).map(|index| ResultColumn {
        name: charset.decode(prepared.output.name_of(index)),
        sql_type: prepared.output.type_of(index).in_sql(),
    });
    // Executing a statement gives its parameters the types of their values.
    let parameters = (0..prepared.parameters.column_count()).filter(|_| *depth == Depth::Prepare);
    let parameters = parameters.map(|index| prepared.parameters.type_of(index).in_sql());
    Ok(Description {
        parameters: parameters.collect(),
        kind: prepared.kind,
        columns: columns.collect(),
        plan: (!words.is_empty()).then(|| words.join(" ")),
    })
}

/// Returns the number of rows that it fetched.
fn inspect<'a>(
    result: &mut TrialResult,
    connected: &mut Connected<'a>,
    trial: &Trial,
    wanted: &RowsWanted,
    observer: Option<&mut Observer<'a>>,
) -> Result<u64> {
    let statement = &trial.statement;
    let columns = result.description.iter().flat_map(|one| &one.columns);
    let names: Vec<&str> = columns.map(|column| column.name.as_str()).collect();
    let order = if trial.is_sorted {
        ResultOrder::WholeRows
    } else {
        result_order(&statement.sql, &names)
    };
    let mut reader = ContentReader::new(wanted.clone());
    reader.expects_row_addresses = observer.is_some();
    if trial.effects == Effects::Observed {
        reader.content.seconds_since_the_first = FIRST_TRIAL.elapsed().as_secs() as i64;
    }
    let part = trial.written_table.clone();
    let mut rows = reader.begin_part(
        part.map_or(PartName::Result, PartName::Written),
        &names,
        order,
    );
    connected.prepared.output.make_readable();
    let before = connected.attachment.read_counters()?;
    let fetched = timed(&mut result.seconds, || {
        connected.execute(statement, &mut |connected| {
            result.rows += 1;
            let mut row = connected.fetched_row();
            let hashed = reader.hash_row(&mut row)?;
            reader.add_row(&mut rows, &hashed, &mut row)
        })
    })?;
    reader.end_part(rows);
    reader.content.reads = reads_since(&before, connected)?;
    if let Some(observer) = observer {
        observer.read_changes(connected, &mut reader);
    }
    result.content = Some(reader.content);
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

fn reads_since(before: &ReadCounters, connected: &mut Connected) -> Result<PageReads> {
    let after = connected.attachment.read_counters()?;
    let numbers: BTreeSet<&u16> = after.natural.keys().chain(after.indexed.keys()).collect();
    let mut tables = Vec::new();
    for &number in numbers
        .into_iter()
        .filter(|&&number| number >= FIRST_USER_TABLE)
    {
        let natural = growth(&before.natural, &after.natural, number);
        let indexed = growth(&before.indexed, &after.indexed, number);
        if natural + indexed > 0 {
            tables.push(TableCounts {
                table: name_of(number, connected)?,
                natural,
                indexed,
            });
        }
    }
    Ok(PageReads {
        fetches: after.fetches.saturating_sub(before.fetches),
        tables,
    })
}

fn growth(before: &BTreeMap<u16, u64>, after: &BTreeMap<u16, u64>, table: u16) -> u64 {
    let before = before.get(&table).copied().unwrap_or(0);
    let after = after.get(&table).copied().unwrap_or(before);
    after.saturating_sub(before)
}

fn name_of(table: u16, connected: &mut Connected) -> Result<String> {
    if let Some(name) = connected.table_names.get(&table) {
        return Ok(name.clone());
    }
    // To start a transaction would change what the script's next statement sees.
    let mut name = None;
    if connected.work.is_open() {
        let tables = connected.system_tables()?;
        let mut ask = |column: &str| -> Result<Option<String>> {
            let query =
                format!("select {column} from rdb$relations where rdb$relation_id = {table}");
            Ok(connected.ask(&query)?.pop())
        };
        let schema = tables.has_schemas.then(|| ask("rdb$schema_name"));
        let schema = schema.transpose()?.flatten();
        name = ask("rdb$relation_name")?.map(|own| Name::new(schema, own).to_string());
    }
    let Some(name) = name else {
        return Ok(format!("table {table}"));
    };
    connected.table_names.insert(table, name.clone());
    Ok(name)
}
