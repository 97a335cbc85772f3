//! Checks a shape, which may come from a stranger. Its names reach SQL only in quotes, its values
//! only as parameters, and the names of its character sets only if they are plain words.

use std::collections::HashSet;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;

use super::model::{Column, ColumnType, Index, Kind, Role, Shape, Table};

pub const MAX_LITERALS: usize = 256;
pub const MAX_LITERAL_BYTES: usize = 1000;
const MAX_TABLES: usize = 10_000;
const MAX_COLUMNS: usize = 2000;
const MAX_INDICES: usize = 256;
const MAX_SEGMENTS: usize = 16;
const MAX_ROWS: u64 = 100_000_000_000;
const MAX_NAME_CHARACTERS: usize = 63;
const MAX_STRING_LENGTH: u32 = 32_767;
const MAX_BLOB_BYTES: f64 = i32::MAX as f64;
const MAX_LENGTH_CLASSES: usize = 64;
/// Shares are rounded, so they may add up to a little more than 1.
const MAX_SUM_OF_SHARES: f64 = 1.05;
const PAGE_SIZES: [u32; 4] = [4096, 8192, 16_384, 32_768];

impl Shape {
    pub fn check(&self) -> Result<()> {
        ensure!(
            PAGE_SIZES.contains(&self.page_size),
            "its page size is not one of Firebird's"
        );
        ensure!(
            self.tables.len() <= MAX_TABLES,
            "it has more than {MAX_TABLES} tables"
        );
        let is_release = |letter: char| letter.is_ascii_digit() || letter == '.';
        ensure!(
            self.engine.chars().all(is_release),
            "its engine is no release"
        );
        check_names(self.schemas().into_iter())?;
        let mut tables = self.tables.iter();
        ensure!(
            tables.all(|table| table.schema == table.full_name().schema),
            "a table names the schema PUBLIC or SYSTEM"
        );
        let by_schema = self.tables.iter().into_group_map_by(|table| &table.schema);
        for tables in by_schema.values() {
            check_names(tables.iter().map(|table| &table.name))?;
            let indices = tables.iter().flat_map(|table| &table.indices);
            check_names(indices.map(|index| &index.name))?;
        }
        for table in &self.tables {
            self.check_table(table)
                .with_context(|| format!("in the table {}", table.full_name()))?;
        }
        Ok(())
    }

    fn check_table(&self, table: &Table) -> Result<()> {
        ensure!(table.rows <= MAX_ROWS, "it has more than {MAX_ROWS} rows");
        let has_columns = (1..=MAX_COLUMNS).contains(&table.columns.len());
        ensure!(has_columns, "it needs from 1 to {MAX_COLUMNS} columns");
        ensure!(
            table.indices.len() <= MAX_INDICES,
            "it has more than {MAX_INDICES} indices"
        );
        check_names(table.columns.iter().map(|column| &column.name))?;
        for column in &table.columns {
            check_column(column).with_context(|| format!("in the column {}", column.name))?;
        }
        for index in &table.indices {
            self.check_index(table, index)
                .with_context(|| format!("in the index {}", index.name))?;
        }
        Ok(())
    }

    fn check_index(&self, table: &Table, index: &Index) -> Result<()> {
        let has_segments = (1..=MAX_SEGMENTS).contains(&index.columns.len());
        ensure!(has_segments, "it needs from 1 to {MAX_SEGMENTS} columns");
        check_names(index.columns.iter())?;
        let positions = table
            .column_positions(&index.columns)
            .context("its table lacks a column")?;
        let is_blob = |&position: &usize| table.columns[position].column_type.kind.is_blob();
        ensure!(
            !positions.iter().any(is_blob),
            "a blob cannot be in an index"
        );
        ensure!(
            (0.0..=f64::from(MAX_STRING_LENGTH)).contains(&index.key_bytes),
            "its keys are too long"
        );
        let is_foreign = index.role == Role::ForeignKey;
        ensure!(
            is_foreign == index.references.is_some(),
            "only a foreign key has `references`"
        );
        if let Some(reference) = &index.references {
            let parent = self
                .table_position(reference)
                .context("its parent table is missing")?;
            let parent = &self.tables[parent];
            let key = parent
                .column_positions(&reference.columns)
                .unwrap_or_default();
            let mut kinds = key.iter().map(|&at| parent.columns[at].column_type.kind);
            ensure!(
                key.len() == positions.len() && !kinds.any(Kind::is_blob),
                "its parent has no such key"
            );
        }
        Ok(())
    }
}

/// The error does not quote a name, which could steer a terminal.
fn check_names<'a>(names: impl Iterator<Item = &'a String>) -> Result<()> {
    let mut seen = HashSet::new();
    for name in names {
        let has_length = (1..=MAX_NAME_CHARACTERS).contains(&name.trim_end().chars().count());
        ensure!(
            has_length,
            "a name needs from 1 to {MAX_NAME_CHARACTERS} characters"
        );
        ensure!(
            !name.contains(char::is_control),
            "a name has a control character"
        );
        ensure!(
            seen.insert(name.trim_end()),
            "the name {name} is there twice"
        );
    }
    Ok(())
}

fn check_column(column: &Column) -> Result<()> {
    check_type(&column.column_type)?;
    let mut shares = vec![column.null_share, column.top_share];
    shares.extend(column.lengths.iter().map(|class| class.share));
    shares.extend(column.literals.iter().map(|literal| literal.share));
    ensure!(
        shares.iter().all(|share| (0.0..=1.0).contains(share)),
        "a share is not from 0 to 1"
    );
    let sum: f64 = column.lengths.iter().map(|class| class.share).sum();
    let has_few_classes = column.lengths.len() <= MAX_LENGTH_CLASSES;
    ensure!(
        has_few_classes && sum <= MAX_SUM_OF_SHARES,
        "its lengths are of more than all its rows"
    );
    let mut lengths = column
        .lengths
        .iter()
        .map(|class| class.average)
        .chain([column.repeated_bytes]);
    ensure!(
        lengths.all(|length| (0.0..=MAX_BLOB_BYTES).contains(&length)),
        "a length is out of range"
    );
    ensure!(
        column.literals.len() <= MAX_LITERALS,
        "it has more than {MAX_LITERALS} literals"
    );
    let is_short = column
        .literals
        .iter()
        .all(|one| one.value.len() <= MAX_LITERAL_BYTES);
    ensure!(
        is_short,
        "a literal has more than {MAX_LITERAL_BYTES} bytes"
    );
    ensure!(
        column.literals.is_empty() || !column.column_type.kind.is_blob(),
        "a blob has no literals"
    );
    Ok(())
}

fn check_type(column_type: &ColumnType) -> Result<()> {
    let kind = column_type.kind;
    let has_length = column_type
        .length
        .is_some_and(|length| (1..=MAX_STRING_LENGTH).contains(&length));
    ensure!(
        has_length || !kind.is_string(),
        "it needs a length from 1 to {MAX_STRING_LENGTH}"
    );
    ensure!(
        column_type.scale <= kind.precision(),
        "its scale does not suit its type"
    );
    for word in column_type.charset.iter().chain(&column_type.collation) {
        let is_plain = word
            .chars()
            .all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
        let is_word = is_plain && (1..=MAX_NAME_CHARACTERS).contains(&word.len());
        ensure!(
            is_word,
            "the name of its character set or collation is no plain word"
        );
        ensure!(
            kind.is_string() || kind == Kind::TextBlob,
            "only a text has a character set"
        );
    }
    Ok(())
}
