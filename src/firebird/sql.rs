//! SQL for an engine in another process, and the queries that fblab itself asks.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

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

    pub fn run(&self, statements: Vec<Statement>, progress: &mut dyn FnMut(u64)) -> Result<Vec<String>> {
        self.root.sql(self.path, None, Box::new(statements.into_iter()), progress)
    }

    pub fn select(&self, value: &str, from: &str) -> Result<Vec<String>> {
        self.run(vec![Statement::select(value, from)], &mut |_| ())
    }

    fn quoted(&self, name: &str) -> String {
        if self.dialect == 1 { name.to_owned() } else { format!("\"{}\"", name.replace('"', "\"\"")) }
    }

    /// The user's tables that keep rows in the file, as SQL names them.
    fn tables(&self) -> Result<Vec<String>> {
        self.qualified("rdb$relation_name", TABLES)
    }

    /// The SQL names of the objects in `from`. From Firebird 6 those include a schema.
    fn qualified(&self, column: &str, from: &str) -> Result<Vec<String>> {
        if self.root.version().major() < 6 {
            return Ok(self.select(column, from)?.iter().map(|name| self.quoted(name)).collect());
        }
        let names = self.select(&format!("trim(rdb$schema_name) || '|' || {column}"), from)?;
        Ok(names
            .iter()
            .map(|name| name.splitn(2, '|').map(|part| self.quoted(part)).collect::<Vec<_>>().join("."))
            .collect())
    }

    /// Rows per table, by the table's bare name.
    pub fn count_records(&self, progress: &mut dyn FnMut(u64)) -> Result<BTreeMap<String, u64>> {
        let tables = self.tables()?;
        let counts = self.run(tables.iter().map(|table| Statement::select("count(*)", table)).collect(), progress)?;
        anyhow::ensure!(counts.len() == tables.len(), "the engine counted {} of {} tables", counts.len(), tables.len());
        let bare = |table: &String| table.trim_start_matches("\"PUBLIC\".").trim_matches('"').to_owned();
        // Dialect 1 counts in floating point.
        let count = |text: &String| {
            text.parse::<f64>().map(|count| count as u64).with_context(|| format!("`{text}` is not a count"))
        };
        tables.iter().zip(&counts).map(|(table, text)| Ok((bare(table), count(text)?))).collect()
    }

    /// Leaves an old version behind every tenth row. Locking fires no trigger and changes no value.
    pub fn age(&self, progress: &mut dyn FnMut(u64)) -> Result<()> {
        self.run(self.tables()?.iter().map(|table| Statement::new(ageing_block(table))).collect(), progress).map(drop)
    }

    /// Online validation has no switch against database triggers, so they are made inactive. Returns their number.
    pub fn disable_triggers(&self) -> Result<usize> {
        let from =
            "rdb$triggers where rdb$trigger_type between 8192 and 8196 and coalesce(rdb$trigger_inactive, 0) = 0";
        let triggers = self.qualified("rdb$trigger_name", from)?;
        if !triggers.is_empty() {
            self.run(
                triggers.iter().map(|name| Statement::new(format!("alter trigger {name} inactive"))).collect(),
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
        let answer =
            self.run(values.iter().map(|value| Statement::select(value, "mon$database")).collect(), &mut |_| ())?;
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
