//! Takes a shape: gstat counts the pages, and one scan of each table gives the rest.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};

use super::model::{Column, LengthClass, Literal, Shape, Table};
use super::privacy::OwnWords;
use super::structure::read_structure;
use crate::firebird::charset::Charset;
use crate::firebird::connection::{Connection, Opening};
use crate::firebird::gstat_output;
use crate::firebird::gstat_output::TableStatistics;
use crate::firebird::job::Job;
use crate::firebird::root::Root;
use crate::firebird::session::{ColumnProfile, Depth, Reply, Request, Session, Trial, TrialEnding};
use crate::firebird::sql::quoted_name;
use crate::firebird::statement::Statement;
use crate::support::progress::Progress;

/// A column is sorted if its values fall less often than once for this many distinct ones.
const VALUES_PER_DESCENT: u64 = 4;
/// An average of fewer values than this would describe single values.
const MIN_VALUES_IN_AN_AVERAGE: u64 = 10;
/// The length of so few texts is rounded up to a multiple of this.
const TEXT_LENGTH_STEP: f64 = 16.0;

/// The structure, with all that gstat knows. It reads no row, and so collects no garbage.
pub fn survey_pages(root: &Root, database: &Path, progress: &mut Progress) -> Result<Shape> {
    let job = Job::whole_statistics(database);
    let counted = gstat_output::parse(&root.perform(&job, &mut |bytes| progress.reached(bytes))?);
    let mut shape = read_structure(root, database)?;
    for table in &mut shape.tables {
        let own = counted.get(&table.id);
        let own = own.with_context(|| {
            format!(
                "gstat's output is too long, and lacks {}",
                table.full_name()
            )
        })?;
        add_pages(table, own);
    }
    Ok(shape)
}

/// `database` is a copy, which loses its garbage. The shape has the site's names, and those
/// literals of `words` that are compared with a column.
pub fn take_shape(
    root: &Root,
    database: &Path,
    words: &OwnWords,
    progress: &mut Progress,
) -> Result<Shape> {
    let mut shape = survey_pages(root, database, progress)?;
    let scanner = Scanner { root, database };
    let profiles = scanner.profiles(&shape, progress)?;
    for (table, profiles) in shape.tables.iter_mut().zip(profiles) {
        add_profiles(table, &profiles);
    }
    shape.tables.iter_mut().for_each(hide_single_records);
    for (table, column, value) in words.compared_values(&shape) {
        let table = &mut shape.tables[table];
        let own = &table.columns[column];
        let mut known = own.literals.iter();
        if known.any(|literal| own.is_same_value(&literal.value, &value)) {
            continue;
        }
        if let Some(rows) = scanner.rows_with(table, column, &value)? {
            let column = &mut table.columns[column];
            let present = table.rows as f64 * (1.0 - column.null_share);
            let share = (rows as f64 / present.max(1.0)).min(1.0);
            column.literals.push(Literal { value, share });
        }
    }
    Ok(shape)
}

fn add_pages(table: &mut Table, statistics: &TableStatistics) {
    let figures = &statistics.figures;
    table.rows = figures.count("total records");
    table.data_pages = figures.count("data pages");
    table.blob_pages = figures.count("blob pages");
    table.record_bytes = figures.get("average record length");
    table.unpacked_bytes = figures.get("average unpacked length");
    table.old_versions = figures.count("total versions");
    for index in &mut table.indices {
        let Some(figures) = statistics.indices.get(&index.id) else {
            continue;
        };
        index.distinct = figures
            .count("nodes")
            .saturating_sub(figures.count("total dup"));
        index.depth = figures.count("depth");
        index.leaf_pages = figures.count("leaf buckets");
        index.key_bytes = figures.get("average data length");
        index.clustering_factor = figures.count("clustering factor");
    }
}

/// Four digits are enough for any share or average, and easier to read.
fn part(count: u64, whole: u64) -> f64 {
    let exact = count as f64 / whole.max(1) as f64;
    format!("{exact:.3e}").parse().unwrap_or(exact)
}

fn add_profiles(table: &mut Table, profiles: &[ColumnProfile]) {
    for (column, profile) in table.columns.iter_mut().zip(profiles) {
        let present: u64 = profile.lengths.values().map(|class| class.rows).sum();
        // gstat also counts deleted rows that are not collected yet.
        table.rows = present + profile.nulls;
        add_profile(column, profile, present);
    }
    for index in &mut table.indices {
        let first = table
            .columns
            .iter_mut()
            .find(|one| one.name == index.columns[0]);
        let Some(column) = first else { continue };
        let present = (table.rows as f64 * (1.0 - column.null_share)).round() as u64;
        let keys = index
            .distinct
            .saturating_sub((column.null_share > 0.0).into());
        if index.columns.len() == 1 {
            column.distinct = keys.min(present);
        }
        if let Some(reference) = &mut index.references {
            reference.fan_out = part(present, keys);
        }
    }
}

fn add_profile(column: &mut Column, profile: &ColumnProfile, present: u64) {
    column.null_share = part(profile.nulls, present + profile.nulls);
    column.distinct = profile.distinct;
    column.top_share = part(profile.top_rows, present);
    column.sorted = profile.descents * VALUES_PER_DESCENT < profile.distinct;
    column.repeated_bytes = part(profile.repeated_bytes, present);
    column.has_fractions = profile.fractions * 2 > present;
    let classes = profile.lengths.values().map(|class| LengthClass {
        share: part(class.rows, present),
        average: part(class.sum, class.rows),
    });
    column.lengths = classes.collect();
    if (1..MIN_VALUES_IN_AN_AVERAGE).contains(&present) {
        hide_single_values(column);
    }
}

fn hide_single_values(column: &mut Column) {
    let kind = column.column_type.kind;
    let length = column.average_length();
    let average = if kind.is_string() || kind.is_blob() {
        let rounded = (length / TEXT_LENGTH_STEP).ceil().max(1.0) * TEXT_LENGTH_STEP;
        column
            .column_type
            .length
            .map_or(rounded, |declared| rounded.min(declared.into()))
    } else {
        length.min(1.0)
    };
    column.lengths = vec![LengthClass {
        share: 1.0,
        average,
    }];
    column.repeated_bytes = 0.0;
    column.has_fractions = false;
}

/// A zero is stored in fewer bytes than other numbers, in a record and in a key.
fn hide_single_records(table: &mut Table) {
    if table.rows < MIN_VALUES_IN_AN_AVERAGE {
        table.record_bytes = table.unpacked_bytes;
        table
            .indices
            .iter_mut()
            .for_each(|index| index.key_bytes = 0.0);
    }
}

struct Scanner<'a> {
    root: &'a Root,
    database: &'a Path,
}

impl Scanner<'_> {
    fn attach(&self, connection: Connection) -> Request {
        Request::Attach {
            database: self.database.to_owned(),
            opening: Opening::Existing,
            connection,
        }
    }

    /// With no character set, a text comes as it is stored.
    fn profiles(&self, shape: &Shape, progress: &mut Progress) -> Result<Vec<Vec<ColumnProfile>>> {
        let connection = Connection {
            charset: Charset::named("NONE"),
            ..Connection::default()
        };
        let scans: Vec<Request> = shape.tables.iter().map(|table| self.scan(table)).collect();
        let session = Session::new(self.attach(connection), scans);
        let replies = self
            .root
            .converse(session, &mut |bytes| progress.reached(bytes))?;
        let profiles = replies.into_iter().filter_map(|reply| match reply {
            Reply::Profiles(profiles) => Some(profiles),
            _ => None,
        });
        Ok(profiles.collect())
    }

    fn scan(&self, table: &Table) -> Request {
        let mut values = Vec::new();
        let mut lengths_only = Vec::new();
        for column in &table.columns {
            let name = quoted_name(&column.name);
            let is_blob = column.column_type.kind.is_blob();
            values.push(if is_blob {
                format!("octet_length({name})")
            } else {
                name
            });
            lengths_only.push(is_blob);
        }
        let sql = format!(
            "select {} from {}",
            values.join(", "),
            table.full_name().quoted()
        );
        Request::Profile {
            query: Statement::new(sql).in_dialect_3(),
            lengths_only,
        }
    }

    /// Gives `None` if the value does not suit the column, which then only has the same name as
    /// another.
    fn rows_with(&self, table: &Table, column: usize, value: &str) -> Result<Option<u64>> {
        let column = quoted_name(&table.columns[column].name);
        let query = Statement {
            parameters: vec![Some(value.into())],
            ..Statement::new(format!(
                "select 1 from {} where {column} = ?",
                table.full_name().quoted()
            ))
        };
        let trial = Trial::new(0, query.in_dialect_3(), Depth::Time, Duration::MAX);
        let requests = [self.attach(Connection::default()), Request::Try(trial)];
        let mut rows = None;
        let session = Session::of_trials(requests.into_iter(), |result| {
            rows = (result.ending == TrialEnding::Done).then_some(result.rows);
        });
        self.root.converse(session, &mut drop)?;
        Ok(rows)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::firebird::session::Profiler;

    fn column_of(values: &[&str]) -> Column {
        let mut profiler = Profiler::default();
        values.iter().for_each(|value| profiler.add_plain(value));
        let mut column = Column::default();
        column.column_type.kind = super::super::model::Kind::Integer;
        add_profile(&mut column, &profiler.finish(), values.len() as u64);
        column
    }

    #[test]
    fn neither_a_flag_nor_a_single_value_can_be_read() {
        assert_eq!(column_of(&["0"; 100]), column_of(&["1"; 100]));
        assert_eq!(column_of(&["0"]), column_of(&["12345.5"]));
    }
}
