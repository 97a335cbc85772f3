//! The queries that fblab itself asks of a database.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::failure::Failure;
use super::header::DatabaseHeader;
use super::root::Root;
use super::session::Opening;
use super::statement::Statement;

/// The user's tables that keep rows in the file.
const TABLES: &str = "rdb$relations where coalesce(rdb$system_flag, 0) = 0 \
    and coalesce(rdb$relation_type, 0) = 0 and rdb$view_blr is null \
    and rdb$external_file is null order by 1";

/// The active triggers on connect, disconnect, and a transaction's start, commit and rollback.
const DATABASE_TRIGGERS: &str = "rdb$triggers where rdb$trigger_type between 8192 and 8196 and \
     coalesce(rdb$trigger_inactive, 0) = 0";

/// A database as one engine sees it. No connection made here fires a database trigger.
pub struct Catalog<'a> {
    root: &'a Root,
    path: &'a Path,
    dialect: u16,
}

/// The settings that a connection really gets.
#[derive(Clone, Copy, Debug)]
pub struct InEffect {
    pub page_size: u32,
    pub page_buffers: u32,
    pub forced_writes: bool,
    pub workers: u32,
}

/// The name of a table or a trigger.
struct ObjectName {
    /// Quoted for use in a statement.
    sql: String,
    shown: String,
}

impl<'a> Catalog<'a> {
    pub fn open(root: &'a Root, path: &'a Path) -> Result<Self> {
        let dialect = DatabaseHeader::read(path)?.dialect;
        Ok(Self {
            root,
            path,
            dialect,
        })
    }

    /// Runs statements and commits. Returns the rows that they want.
    pub fn run(
        &self,
        statements: impl IntoIterator<Item = Statement, IntoIter: Send>,
        progress: &mut dyn FnMut(u64),
    ) -> Result<Vec<String>> {
        self.root.run_sql(
            self.path,
            Opening::Existing,
            statements.into_iter(),
            progress,
        )
    }

    fn select(&self, value: &str, from: &str) -> Result<Vec<String>> {
        self.run([Statement::select(value, from)], &mut |_| ())
    }

    fn quoted(&self, name: &str) -> String {
        if self.dialect == 1 {
            return name.to_owned();
        }
        format!("\"{}\"", name.replace('"', "\"\""))
    }

    fn tables(&self) -> Result<Vec<ObjectName>> {
        self.names("rdb$relation_name", TABLES)
    }

    /// The objects in `from`. From Firebird 6 their names include a schema.
    fn names(&self, column: &str, from: &str) -> Result<Vec<ObjectName>> {
        let has_schemas = self.root.version().major() >= 6;
        let schema = if has_schemas {
            as_json_string("rdb$schema_name")
        } else {
            "'null'".to_owned()
        };
        let name = as_json_string(column);
        let rows = self.select(&format!("'[' || {schema} || ',' || {name} || ']'"), from)?;
        rows.iter().map(|row| self.name_in(row)).collect()
    }

    /// `row` is `[SCHEMA,NAME]` in JSON, but for its control characters.
    fn name_in(&self, row: &str) -> Result<ObjectName> {
        let json: String = row.chars().map(escaped_if_control).collect();
        let (schema, name): (Option<String>, String) =
            serde_json::from_str(&json).with_context(|| format!("`{row}` is not a name"))?;
        let parts: Vec<String> = schema
            .iter()
            .chain([&name])
            .map(|part| self.quoted(part))
            .collect();
        let shown = match schema {
            Some(schema) if schema != "PUBLIC" => format!("{schema}.{name}"),
            _ => name,
        };
        Ok(ObjectName {
            sql: parts.join("."),
            shown,
        })
    }

    /// The number of rows in each table, by the table's name.
    pub fn count_records(&self, progress: &mut dyn FnMut(u64)) -> Result<BTreeMap<String, u64>> {
        let tables = self.tables()?;
        let queries = tables
            .iter()
            .map(|table| Statement::select("count(*)", &table.sql));
        let counts = self
            .run(queries, progress)
            .map_err(|error| name_the_unread_table(error, &tables))?;
        ensure!(
            counts.len() == tables.len(),
            "the engine counted {} of {} tables",
            counts.len(),
            tables.len()
        );
        let mut records = BTreeMap::new();
        for (table, text) in tables.into_iter().zip(counts) {
            // Dialect 1 counts in floating point.
            let count: f64 = text
                .parse()
                .with_context(|| format!("`{text}` is not a count"))?;
            records.insert(table.shown, count as u64);
        }
        Ok(records)
    }

    /// Leaves an old version behind every tenth row. Locking fires no trigger and changes no value.
    pub fn age(&self, progress: &mut dyn FnMut(u64)) -> Result<()> {
        let tables = self.tables()?;
        let blocks = tables
            .iter()
            .map(|table| Statement::new(ageing_block(&table.sql)));
        self.run(blocks, progress)?;
        Ok(())
    }

    /// Online validation has no switch against database triggers, so they are made inactive.
    /// Returns their number.
    pub fn disable_triggers(&self) -> Result<usize> {
        let triggers = self.names("rdb$trigger_name", DATABASE_TRIGGERS)?;
        if !triggers.is_empty() {
            let changes = triggers
                .iter()
                .map(|name| Statement::new(format!("alter trigger {} inactive", name.sql)));
            self.run(changes, &mut |_| ())?;
        }
        Ok(triggers.len())
    }

    /// The shadows and secondary files that the database names.
    pub fn other_files(&self) -> Result<Vec<String>> {
        self.select(
            "rdb$file_name",
            "rdb$files where rdb$shadow_number > 0 or rdb$file_start > 0",
        )
    }

    /// The indices that a restore wanted to build and could not.
    pub fn unbuilt_indices(&self) -> Result<Vec<String>> {
        self.select("rdb$index_name", "rdb$indices where rdb$index_inactive = 3")
    }

    pub fn in_effect(&self) -> Result<InEffect> {
        let workers = if self.root.version().has_workers() {
            "rdb$get_context('SYSTEM', 'PARALLEL_WORKERS')"
        } else {
            "1"
        };
        let values = [
            "mon$page_size",
            "mon$page_buffers",
            "mon$forced_writes",
            workers,
        ];
        let queries = values.map(|value| Statement::select(value, "mon$database"));
        let rows = self.run(queries, &mut |_| ())?;
        let numbers = rows
            .iter()
            .map(|row| row.parse())
            .collect::<Result<Vec<u32>, _>>()?;
        let [page_size, page_buffers, forced_writes, workers] = numbers[..] else {
            bail!("the engine did not describe its settings: {rows:?}");
        };
        Ok(InEffect {
            page_size,
            page_buffers,
            forced_writes: forced_writes != 0,
            workers,
        })
    }
}

/// Each table gives one row, so the rows before a failure tell which table it was.
fn name_the_unread_table(error: anyhow::Error, tables: &[ObjectName]) -> anyhow::Error {
    let failure = error.downcast_ref::<Failure>();
    match failure.and_then(|failure| tables.get(failure.answered)) {
        Some(table) => error.context(format!("cannot read the table {}", table.shown)),
        None => error.context("cannot count its rows"),
    }
}

fn ageing_block(table: &str) -> String {
    format!(
        "execute block as declare k char(8) character set octets; declare n integer = 0; declare \
         x integer; begin for select rdb$db_key from {table} into :k do begin n = n + 1; if (n = \
         10) then begin n = 0; select 1 from {table} where rdb$db_key = :k with lock into :x; end \
         end end"
    )
}

/// `Catalog::age` as a script for isql.
pub fn ageing_script() -> String {
    let block = ageing_block(r#""' || :name || '""#);
    format!(
        "-- Leaves an old version behind every tenth row, so that a sweep has work.\nset term \
         ^;\nexecute block as declare name varchar(255); begin\n  for select \
         trim(rdb$relation_name) from {TABLES} into :name do\n    execute statement '{block}';\n\
         end^\ncommit^\n"
    )
}

/// An SQL expression for the name in `column` as a JSON string. isql gives a row as one trimmed
/// line, and a name may hold spaces and line breaks anywhere.
fn as_json_string(column: &str) -> String {
    let escapes = [
        (r"'\'", r"\\"),
        (r#"'"'"#, r#"\""#),
        ("ascii_char(10)", r"\n"),
        ("ascii_char(13)", r"\r"),
    ];
    let mut value =
        format!("cast(trim(trailing from {column}) as varchar(200) character set utf8)");
    for (character, escape) in escapes {
        value = format!("replace({value}, {character}, '{escape}')");
    }
    format!(r#"'"' || {value} || '"'"#)
}

fn escaped_if_control(character: char) -> String {
    if character.is_ascii_control() {
        return format!("\\u{:04x}", u32::from(character));
    }
    character.to_string()
}
