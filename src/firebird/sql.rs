//! SQL for an engine in another process, and the queries that fblab itself asks.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::conditions::Failure;
use super::header::Header;
use super::root::Root;

/// Starts each line of an answer, and names the column of a query that is `Wanted::Text`.
pub const MARK: &str = "FBLAB";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Statement {
    pub sql: String,
    pub wanted: Wanted,
    /// In the user's script.
    pub line: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Wanted {
    Nothing,
    /// Each row's one column.
    Text,
    /// Its time, rows and plan, as a `StatementResult` in JSON.
    Profile,
}

impl Statement {
    pub fn new(sql: impl Into<String>) -> Self {
        Self { sql: sql.into(), wanted: Wanted::Nothing, line: None }
    }

    pub fn select(value: &str, from: &str) -> Self {
        Self {
            wanted: Wanted::Text,
            ..Self::new(format!("select cast({value} as varchar(1000)) as {MARK} from {from}"))
        }
    }
}

const TABLES: &str = "rdb$relations where coalesce(rdb$system_flag, 0) = 0 and coalesce(rdb$relation_type, 0) = 0 \
                      and rdb$view_blr is null and rdb$external_file is null order by 1";

fn ageing_block(table: &str) -> String {
    format!(
        "execute block as declare k char(8) character set octets; declare n integer = 0; declare x integer; begin \
         for select rdb$db_key from {table} into :k do begin n = n + 1; if (n = 10) then begin n = 0; \
         select 1 from {table} where rdb$db_key = :k with lock into :x; end end end"
    )
}

/// `Database::age` as a script for isql.
pub fn ageing_script() -> String {
    let block = ageing_block(r#""' || :name || '""#);
    format!(
        "-- Leaves an old version behind every tenth row, so that a sweep has work.\nset term ^;\n\
         execute block as declare name varchar(255); begin\n  for select trim(rdb$relation_name) from {TABLES} into :name do\n    \
         execute statement '{block}';\nend^\ncommit^\n"
    )
}

/// The name of a table or a trigger.
struct Name {
    sql: String,
    shown: String,
}

/// An SQL expression for the name in `column` as a JSON string. An answer is one trimmed line, and a name may hold
/// spaces and line breaks anywhere.
fn as_json_string(column: &str) -> String {
    let escapes = [(r"'\'", r"\\"), (r#"'"'"#, r#"\""#), ("ascii_char(10)", r"\n"), ("ascii_char(13)", r"\r")];
    let mut value = format!("cast(trim(trailing from {column}) as varchar(200) character set utf8)");
    for (character, escape) in escapes {
        value = format!("replace({value}, {character}, '{escape}')");
    }
    format!(r#"'"' || {value} || '"'"#)
}

/// A schema and a name, from `[SCHEMA,NAME]`.
fn parse_name(row: &str) -> serde_json::Result<(Option<String>, String)> {
    let escaped = |c: char| if c.is_ascii_control() { format!("\\u{:04x}", u32::from(c)) } else { c.to_string() };
    serde_json::from_str(&row.chars().map(escaped).collect::<String>())
}

/// A database as one engine sees it. No connection made here fires a database trigger.
pub struct Database<'a> {
    root: &'a Root,
    path: &'a Path,
    dialect: u16,
}

impl<'a> Database<'a> {
    pub fn open(root: &'a Root, path: &'a Path) -> Result<Self> {
        Ok(Self { root, path, dialect: Header::read(path)?.dialect })
    }

    pub fn run(
        &self,
        statements: impl IntoIterator<Item = Statement, IntoIter: Send>,
        progress: &mut dyn FnMut(u64),
    ) -> Result<Vec<String>> {
        self.root.sql(self.path, None, Box::new(statements.into_iter()), progress)
    }

    pub fn select(&self, value: &str, from: &str) -> Result<Vec<String>> {
        self.run([Statement::select(value, from)], &mut |_| ())
    }

    fn quoted(&self, name: &str) -> String {
        if self.dialect == 1 { name.to_owned() } else { format!("\"{}\"", name.replace('"', "\"\"")) }
    }

    /// The user's tables that keep rows in the file.
    fn tables(&self) -> Result<Vec<Name>> {
        self.names("rdb$relation_name", TABLES)
    }

    /// The objects in `from`. From Firebird 6 their names include a schema.
    fn names(&self, column: &str, from: &str) -> Result<Vec<Name>> {
        let has_schemas = self.root.version().major() >= 6;
        let schema = if has_schemas { as_json_string("rdb$schema_name") } else { "'null'".to_owned() };
        let rows = self.select(&format!("'[' || {schema} || ',' || {} || ']'", as_json_string(column)), from)?;
        let mut names = Vec::new();
        for row in rows {
            let (schema, name) = parse_name(&row).with_context(|| format!("`{row}` is not a name"))?;
            let sql = schema.iter().chain([&name]).map(|part| self.quoted(part)).collect::<Vec<_>>().join(".");
            let shown = match schema {
                Some(schema) if schema != "PUBLIC" => format!("{schema}.{name}"),
                _ => name,
            };
            names.push(Name { sql, shown });
        }
        Ok(names)
    }

    /// Rows per table, by the table's name.
    pub fn count_records(&self, progress: &mut dyn FnMut(u64)) -> Result<BTreeMap<String, u64>> {
        let tables = self.tables()?;
        let counted = self.run(tables.iter().map(|table| Statement::select("count(*)", &table.sql)), progress);
        let counts = counted.map_err(|error| {
            let table = error.downcast_ref::<Failure>().and_then(|failure| tables.get(failure.answered));
            let context = table
                .map_or("cannot count its rows".to_owned(), |table| format!("cannot read the table {}", table.shown));
            error.context(context)
        })?;
        anyhow::ensure!(counts.len() == tables.len(), "the engine counted {} of {} tables", counts.len(), tables.len());
        let mut records = BTreeMap::new();
        for (table, text) in tables.into_iter().zip(counts) {
            // Dialect 1 counts in floating point.
            let count: f64 = text.parse().with_context(|| format!("`{text}` is not a count"))?;
            records.insert(table.shown, count as u64);
        }
        Ok(records)
    }

    /// Leaves an old version behind every tenth row. Locking fires no trigger and changes no value.
    pub fn age(&self, progress: &mut dyn FnMut(u64)) -> Result<()> {
        self.run(self.tables()?.iter().map(|table| Statement::new(ageing_block(&table.sql))), progress).map(drop)
    }

    /// Online validation has no switch against database triggers, so they are made inactive. Returns their number.
    pub fn disable_triggers(&self) -> Result<usize> {
        let from =
            "rdb$triggers where rdb$trigger_type between 8192 and 8196 and coalesce(rdb$trigger_inactive, 0) = 0";
        let triggers = self.names("rdb$trigger_name", from)?;
        if !triggers.is_empty() {
            self.run(
                triggers.iter().map(|name| Statement::new(format!("alter trigger {} inactive", name.sql))),
                &mut |_| (),
            )?;
        }
        Ok(triggers.len())
    }

    /// The shadows and secondary files that the database names.
    pub fn other_files(&self) -> Result<Vec<String>> {
        self.select("rdb$file_name", "rdb$files where rdb$shadow_number > 0 or rdb$file_start > 0")
    }

    /// The indices that a restore wanted to build and could not.
    pub fn unbuilt_indices(&self) -> Result<Vec<String>> {
        self.select("rdb$index_name", "rdb$indices where rdb$index_inactive = 3")
    }

    /// What a connection really gets.
    pub fn in_effect(&self) -> Result<InEffect> {
        let workers =
            if self.root.version().has_workers() { "rdb$get_context('SYSTEM', 'PARALLEL_WORKERS')" } else { "1" };
        let values = ["mon$page_size", "mon$page_buffers", "mon$forced_writes", workers];
        let answer = self.run(values.iter().map(|value| Statement::select(value, "mon$database")), &mut |_| ())?;
        match answer.iter().map(|text| text.parse()).collect::<Result<Vec<u32>, _>>()?[..] {
            [page_size, page_buffers, forced, workers] => {
                Ok(InEffect { page_size, page_buffers, forced_writes: forced != 0, workers })
            }
            _ => anyhow::bail!("the engine did not describe its settings: {answer:?}"),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct InEffect {
    pub page_size: u32,
    pub page_buffers: u32,
    pub forced_writes: bool,
    pub workers: u32,
}
