//! Whether the data arrived: the rows and values of every table, and the sequences.

use std::collections::BTreeMap;

use anyhow::Result;
use itertools::Itertools;

use super::fixed::FixedSchema;
use super::problem::{Fault, Findings, LongValues};
use crate::changes::Upgrade;
use crate::changes::unicode_fss_length::{self, length_of, query_of_long_values};
use crate::dataset::AnswerFile;
use crate::firebird::schema::{Column, Name, ObjectKind, Schema, Table, TableKind};
use crate::firebird::session::{Depth, RowsWanted, TrialEnding, TrialResult};
use crate::firebird::sql::quoted_name;
use crate::firebird::statement::Statement;
use crate::results::CheckPart;
use crate::support::files;
use crate::support::progress::Progress;
use crate::trial::{Observation, Pair, Tester};

const PART: CheckPart = CheckPart::Tables;
/// An engine refuses a query with some thousand expressions.
const VALUES_PER_QUERY: usize = 500;
/// 2^27 + 1. Multiplying by it and subtracting splits a double into two halves, with no rounding.
const SPLITTER: &str = "134217729e0";
/// The product would overflow for a larger value.
const MAX_SPLIT_VALUE: &str = "1e299";

/// The value of each sequence.
type SequenceValues = BTreeMap<Name, String>;

/// All that one side has.
struct Contents {
    /// The results of each table's queries, in the order of the tables.
    tables: Vec<Vec<TrialResult>>,
    sequences: SequenceValues,
}

/// `is_incomplete` tells the tables whose restore failed. Also gives the baseline's numbers of rows.
pub fn compare_data(
    database: &str,
    testers: Pair<Tester>,
    stored_answers: Pair<AnswerFile>,
    schemas: Pair<&Schema>,
    fixed: &FixedSchema,
    upgrade: Upgrade,
    is_incomplete: impl Fn(&Table) -> bool,
) -> Result<(Findings, BTreeMap<Name, u64>)> {
    let mut findings = Findings::default();
    let mut row_counts = BTreeMap::new();
    let stored = tables_to_compare(schemas.baseline, fixed);
    let (incomplete, tables): (Vec<&Table>, _) = stored.partition(|table| is_incomplete(table));
    for table in incomplete {
        findings.unchecked(PART, table.id(), "its restore failed", None);
    }
    let queries = tables.iter().map(|table| queries_to_compare(table, fixed));
    let queries: Vec<Vec<String>> = queries.collect();
    let sides = testers.zip(schemas).zip(stored_answers);
    let contents = sides.in_parallel(|((tester, schema), answers)| {
        let results = read_tables(database, tester, answers, &queries.concat())?;
        let mut results = results.into_iter();
        let tables = queries.iter();
        let tables = tables.map(|own| results.by_ref().take(own.len()).collect());
        Ok(Contents {
            tables: tables.collect(),
            sequences: read_sequences(tester, schema)?,
        })
    })?;

    let mut with_other_values = Vec::new();
    for (index, table) in tables.into_iter().enumerate() {
        let results = contents.as_ref().map(|side| &side.tables[index]);
        row_counts.insert(table.name.clone(), results.baseline[0].rows);
        let errors = results.map(|all| all.iter().find_map(TrialResult::failure));
        let errors = errors.map(|error| error.map(|error| error.message.clone()));
        let is_missing = !schemas.engine.tables.contains_key(&table.name);
        if errors.baseline.is_some() && !is_missing {
            findings.unchecked(PART, table.id(), "it cannot be read", errors.baseline);
            continue;
        }
        findings.checked(PART, 1);
        if is_missing {
            findings.add(table.id(), Fault::MissingTable);
            continue;
        }
        if let Some(message) = errors.engine {
            findings.add(table.id(), Fault::UnreadableTable(message));
            continue;
        }
        let rows = results.map(|all| all[0].rows);
        let digests = results.map(|all| all.iter().map(|one| Observation::of(one).digest));
        if rows.baseline != rows.engine {
            findings.add(table.id(), Fault::OtherRowCount(rows));
        } else if digests.baseline.ne(digests.engine) {
            with_other_values.push(table);
        }
        let arrays = table
            .stored_columns()
            .filter(|column| column.field.is_array);
        let arrays: Vec<&str> = arrays.map(|column| column.name.as_str()).collect();
        if !arrays.is_empty() {
            findings.partly_checked(PART, table.id(), ARRAYS, Some(arrays.join(", ")));
        }
    }
    for table in with_other_values {
        let mut long_values = Vec::new();
        if upgrade.brings(&unicode_fss_length::CHANGE) {
            long_values = long_values_in(&testers.baseline, table)?;
            long_values.retain(|values| fixed.has_no_room_for(table, values));
        }
        findings.add(table.id(), Fault::OtherStoredValues(long_values));
    }

    let mut sequences = contents.baseline.sequences;
    sequences.retain(|name, _| fixed.schema.sequences.iter().any(|kept| kept.name == *name));
    findings.checked(CheckPart::Sequences, sequences.len());
    for (name, baseline) in sequences {
        let engine = contents.engine.sequences.get(&name).cloned();
        if engine.as_ref() != Some(&baseline) {
            let fault = Fault::OtherSequenceValue { baseline, engine };
            findings.add(ObjectKind::Sequence.named(&name), fault);
        }
    }
    Ok((findings, row_counts))
}

/// The reason for counting a table or a call as checked only in part.
pub const ARRAYS: &str = "the values of arrays are not compared";

fn tables_to_compare<'a>(
    schema: &'a Schema,
    fixed: &FixedSchema,
) -> impl Iterator<Item = &'a Table> {
    let stored = schema.tables_of_kind(TableKind::Stored);
    stored.filter(|table| !fixed.drops(&table.id()))
}

fn queries_to_compare(table: &Table, fixed: &FixedSchema) -> Vec<String> {
    let columns = table.stored_columns().filter(|one| fixed.keeps(table, one));
    queries_of(table, columns)
}

/// Reads one side's tables, so that `compare_data` finds their results stored.
pub fn read_ahead(
    database: &str,
    tester: &Tester,
    answers: &AnswerFile,
    schema: &Schema,
    fixed: &FixedSchema,
) -> Result<()> {
    if answers.is_stored() {
        let tables = tables_to_compare(schema, fixed);
        let queries = tables.flat_map(|table| queries_to_compare(table, fixed));
        read_tables(database, tester, answers, &queries.collect_vec())?;
    }
    Ok(())
}

/// Gives one result for each query, and runs only those that have none stored.
fn read_tables(
    database: &str,
    tester: &Tester,
    answers: &AnswerFile,
    queries: &[String],
) -> Result<Vec<TrialResult>> {
    let mut known: BTreeMap<String, TrialResult> = answers.read();
    let missing = queries
        .iter()
        .filter(|sql| !known.contains_key(&answers.key_of(sql)));
    let missing = missing.cloned().collect_vec();
    if !missing.is_empty() {
        let label = format!("Reading the data of {database} on {}", tester.name);
        let mut progress = Progress::begin(&label, Some(files::size(tester.database)?));
        let depth = Depth::Inspect(RowsWanted::Nothing);
        let results = tester.scan(&missing, depth, &mut |bytes| progress.reached(bytes))?;
        let new = missing.iter().map(|sql| answers.key_of(sql)).zip(results);
        known.extend(new.clone());
        answers.add(new.filter(|(_, result)| result.ending == TrialEnding::Done))?;
    }
    let results = queries
        .iter()
        .map(|sql| known[&answers.key_of(sql)].clone());
    Ok(results.collect())
}

/// Reads each sequence's value, and leaves it as it is.
fn read_sequences(tester: &Tester, schema: &Schema) -> Result<SequenceValues> {
    let names = schema.sequences.iter().map(|sequence| &sequence.name);
    let queries = names.clone().map(|name| {
        let value = format!("gen_id({}, 0)", name.quoted());
        Statement::select(&value, "rdb$database").in_dialect_3()
    });
    let values = tester.commit(queries.collect())?;
    Ok(names.cloned().zip(values).collect())
}

/// The queries that read all values of these columns but the arrays. Their results do not show the
/// names of the columns.
pub fn queries_of<'a>(table: &Table, columns: impl Iterator<Item = &'a Column>) -> Vec<String> {
    let mut values = Vec::new();
    for column in columns.filter(|one| !one.field.is_array) {
        let name = quoted_name(&column.name);
        let rest = column.field.is_double().then(|| lower_half(&name));
        values.push(name);
        values.extend(rest);
    }
    if values.is_empty() {
        values.push("1".to_owned());
    }
    let name = table.name.quoted();
    let parts = values.chunks(VALUES_PER_QUERY);
    let query = |values: &[String]| {
        let mut list = values
            .iter()
            .zip(1..)
            .map(|(value, at)| format!("{value} v{at}"));
        format!("select {} from {name}", list.join(", "))
    };
    parts.map(query).collect()
}

/// The engine's host hashes a double to 15 digits. This value has the bits beyond them.
fn lower_half(column: &str) -> String {
    let product = format!("{column} * {SPLITTER}");
    let upper_half = format!("{product} - ({product} - {column})");
    format!("case when abs({column}) < {MAX_SPLIT_VALUE} then {column} - ({upper_half}) end")
}

/// The columns of a table whose UNICODE_FSS values are too long for a newer engine.
pub fn long_values_in(baseline: &Tester, table: &Table) -> Result<Vec<LongValues>> {
    let columns = table.columns.iter();
    let queries = columns.filter_map(|column| Some((column, query_of_long_values(table, column)?)));
    let (columns, queries): (Vec<_>, Vec<String>) = queries.unzip();
    if queries.is_empty() {
        return Ok(Vec::new());
    }
    let mut progress = Progress::begin("Looking for values that are too long", None);
    let results = baseline.scan(&queries, Depth::Time, &mut |bytes| progress.reached(bytes))?;
    let found = columns.into_iter().zip(results);
    let found = found.filter(|(_, result)| result.rows > 0);
    let mut long_values = Vec::new();
    for (column, result) in found {
        let longest = format!("max({})", length_of(&quoted_name(&column.name)));
        let query = Statement::select(&longest, &table.name.quoted()).in_dialect_3();
        long_values.push(LongValues {
            column: column.name.clone(),
            length: column.field.length,
            longest: baseline.commit(vec![query])?.concat().trim().parse()?,
            count: result.rows,
        });
    }
    Ok(long_values)
}
