//! Carries out one trial: times it, hashes its rows, and counts its reads.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use anyhow::Result;
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64, xxh3_64_with_seed};

use super::connected::Connected;
use super::watchdog::Watchdog;
use crate::firebird::charset::Charset;
use crate::firebird::client::{ReadCounters, Value};
use crate::firebird::session::trial::{
    Content, Depth, PageReads, RowsWanted, Stage, TableCounts, Trial, TrialEnding, TrialKind,
    TrialResult,
};
use crate::firebird::sql::{ResultOrder, mentions_a_password, result_order};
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

/// Maximum bytes of a value shown in a report.
const MAX_SHOWN_BYTES: usize = 120;
const HASH_OF_NULL: u64 = 0;
const HASH_OF_UNREAD: u64 = 1;

/// The content of one result, while it grows.
pub struct ContentReader {
    content: Content,
    order: ResultOrder,
    wanted: RowsWanted,
}

impl ContentReader {
    pub fn new(sql: &str, columns: &[&str], wanted: RowsWanted) -> Self {
        Self {
            content: Content {
                has_only_nulls: true,
                ..Content::default()
            },
            order: result_order(sql, columns),
            wanted,
        }
    }

    pub fn take_row(&mut self, connected: &mut Connected) -> Result<()> {
        let mut hashes = Vec::new();
        for column in 0..connected.prepared.output.column_count() {
            hashes.push(self.hash_of(column, connected)?);
        }
        let row_hash = hashes.iter().copied().fold(0, followed_by);
        let content = &mut self.content;
        content.has_only_nulls &= hashes.iter().all(|&hash| hash == HASH_OF_NULL);
        content.values = content.values.wrapping_add(row_hash);
        content.order = match &self.order {
            ResultOrder::Any => 0,
            ResultOrder::WholeRows => followed_by(content.order, row_hash),
            ResultOrder::Columns(keys) => {
                let keys = keys.iter().map(|&column| hashes[column]);
                keys.fold(content.order, followed_by)
            }
        };
        match self.wanted {
            RowsWanted::Hashes { one_in } if row_hash.is_multiple_of(one_in) => {
                content.row_hashes.push(row_hash);
            }
            RowsWanted::Row { hash } if hash == row_hash && content.row.is_none() => {
                let values = (0..hashes.len()).map(|column| literal(column, connected));
                content.row = Some(values.collect::<Result<_>>()?);
            }
            _ => {}
        }
        Ok(())
    }

    pub fn finish(self) -> Content {
        self.content
    }

    fn hash_of(&mut self, column: usize, connected: &mut Connected) -> Result<u64> {
        Ok(match connected.prepared.output.value(column) {
            Value::Null => HASH_OF_NULL,
            // It is the row's place in fblab's own copy.
            _ if connected.prepared.output.is_a_row_address(column) => HASH_OF_UNREAD,
            Value::Plain(text) => xxh3_64(text.as_bytes()),
            Value::Text(bytes) | Value::Binary(bytes) => xxh3_64(bytes),
            Value::Blob { id, .. } => {
                let mut hasher = Xxh3Default::new();
                connected.read_blob(id, &mut |piece| hasher.update(piece))?;
                hasher.digest()
            }
            Value::Unread => {
                self.content.has_unread_values = true;
                HASH_OF_UNREAD
            }
        })
    }
}

fn followed_by(earlier: u64, next: u64) -> u64 {
    xxh3_64_with_seed(&next.to_le_bytes(), earlier)
}

/// A column of the fetched row, as SQL would write it.
fn literal(column: usize, connected: &mut Connected) -> Result<String> {
    let charset = connected.connection.charset.clone();
    Ok(match connected.prepared.output.value(column) {
        Value::Null => "NULL".to_owned(),
        Value::Plain(text) => text,
        Value::Text(bytes) => quoted(bytes, bytes.len(), Some(&charset)),
        Value::Binary(bytes) => quoted(bytes, bytes.len(), None),
        Value::Blob { id, is_text } => {
            let mut start = Vec::new();
            let mut length = 0;
            connected.read_blob(id, &mut |piece| {
                length += piece.len();
                if start.len() < MAX_SHOWN_BYTES {
                    start.extend(piece);
                }
            })?;
            quoted(&start, length, is_text.then_some(&charset))
        }
        Value::Unread => "(not read)".to_owned(),
    })
}

/// `start` is the start of a value of `length` bytes. With no character set, it is binary.
fn quoted(start: &[u8], length: usize, charset: Option<&Charset>) -> String {
    let shown = &start[..start.len().min(MAX_SHOWN_BYTES)];
    let literal = match charset {
        Some(charset) => {
            let text: String = charset.decode(shown).chars().map(visible).collect();
            format!("'{}'", text.replace('\'', "''"))
        }
        None => format!("x'{}'", hex::encode_upper(shown)),
    };
    if shown.len() == length {
        return literal;
    }
    format!("{literal}… ({length} bytes)")
}

/// Unicode has a picture for each control character, such as ␊.
fn visible(character: char) -> char {
    const FIRST_PICTURE: u32 = 0x2400;
    if character >= ' ' {
        return character;
    }
    char::from_u32(FIRST_PICTURE + u32::from(character)).unwrap_or(character)
}

/// Lower numbers are those of the system's tables.
const FIRST_USER_TABLE: u16 = 128;

pub fn reads_since(before: &ReadCounters, connected: &mut Connected) -> Result<PageReads> {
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
    let mut names = Vec::new();
    if connected.work.is_open() {
        names = connected.ask(&format!(
            "select rdb$relation_name from rdb$relations where rdb$relation_id = {table}"
        ))?;
    }
    let Some(name) = names.pop() else {
        return Ok(format!("table {table}"));
    };
    connected.table_names.insert(table, name.clone());
    Ok(name)
}
