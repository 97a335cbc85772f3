//! What fblab does to a copy by the names in its system tables: counting rows, ageing, and turning
//! triggers off. Each query gives one column, so that it also works through a 32-bit kit's isql.

use std::collections::BTreeMap;
use std::iter::once;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use serde::{Deserialize, Serialize};

use super::names::Name;
use crate::firebird::conditions::Condition;
use crate::firebird::connection::Opening;
use crate::firebird::failure::Failure;
use crate::firebird::header::DatabaseHeader;
use crate::firebird::root::Root;
use crate::firebird::statement::Statement;
use crate::firebird::versions::Feature;
use crate::support::error::refuse;

/// The user's tables that keep rows in the file.
const TABLES: &str = "rdb$relations where coalesce(rdb$system_flag, 0) = 0 \
    and coalesce(rdb$relation_type, 0) = 0 and rdb$view_blr is null \
    and rdb$external_file is null order by 1";

const INDICES: &str = "rdb$indices where coalesce(rdb$system_flag, 0) = 0 \
    and coalesce(rdb$index_inactive, 0) = 0 and {package} is null";
/// The active triggers on connect, disconnect, and a transaction's start, commit and rollback.
const DATABASE_TRIGGERS: &str = "rdb$triggers where rdb$trigger_type between 8192 and 8196 and \
     coalesce(rdb$trigger_inactive, 0) = 0";

/// A database as one engine sees it. No connection made here fires a database trigger.
pub struct Catalog<'a> {
    root: &'a Root,
    path: &'a Path,
}

/// What a database has, and a restore of its backup does not keep.
#[derive(Serialize, Deserialize)]
pub struct OriginalFacts {
    pub owner: String,
    /// The number of each exception, which a client sees in its error.
    pub exceptions: BTreeMap<String, u32>,
}

/// The settings that a connection really gets.
#[derive(Clone, Copy, Debug)]
pub struct InEffect {
    pub page_size: u32,
    pub page_buffers: u32,
    pub forced_writes: bool,
    pub workers: u32,
}

impl<'a> Catalog<'a> {
    pub fn of(root: &'a Root, path: &'a Path) -> Self {
        Self { root, path }
    }

    /// Runs statements that are no DDL, and commits. Returns the rows that they want.
    fn run(
        &self,
        statements: impl IntoIterator<Item = Statement, IntoIter: Send>,
        progress: &mut dyn FnMut(u64),
    ) -> Result<Vec<String>> {
        self.root.run_sql(
            self.path,
            Opening::Existing,
            statements.into_iter().map(Statement::in_dialect_3),
            progress,
        )
    }

    /// DDL must be in the database's own dialect.
    fn run_ddl(&self, ddl: impl Iterator<Item = String> + Send) -> Result<()> {
        let statements = ddl.map(Statement::new);
        self.root
            .run_sql(self.path, Opening::Existing, statements, &mut drop)?;
        Ok(())
    }

    fn select(&self, value: &str, from: &str) -> Result<Vec<String>> {
        self.run([Statement::select(value, from)], &mut |_| ())
    }

    fn tables(&self) -> Result<Vec<Name>> {
        self.names("rdb$relation_name", TABLES)
    }

    /// The names of the objects in `from`, as DDL writes them.
    fn names_for_ddl(&self, column: &str, from: &str) -> Result<Vec<String>> {
        let dialect = DatabaseHeader::read(self.path)?.dialect;
        let names = self.names(column, from)?;
        Ok(names.iter().map(|name| name.in_dialect(dialect)).collect())
    }

    fn names(&self, column: &str, from: &str) -> Result<Vec<Name>> {
        let from = self.root.system_tables()?.adapt(from);
        let rows = self.select(&self.as_json_name(column)?, &from)?;
        rows.iter().map(|row| Self::name_in(row)).collect()
    }

    /// An SQL expression for what `name_in` reads.
    fn as_json_name(&self, column: &str) -> Result<String> {
        let schema = match self.root.system_tables()?.has_schemas {
            true => as_json_string("rdb$schema_name"),
            false => "'null'".to_owned(),
        };
        let name = as_json_string(column);
        Ok(format!("'[' || {schema} || ',' || {name} || ']'"))
    }

    /// `row` is `[SCHEMA,NAME]` in JSON, but for its control characters.
    fn name_in(row: &str) -> Result<Name> {
        let json: String = row.chars().map(escaped_if_control).collect();
        let (schema, own): (_, String) =
            serde_json::from_str(&json).with_context(|| format!("`{row}` is not a name"))?;
        Ok(Name::new(schema, own))
    }

    /// The number of rows in each table, by the table's name.
    pub fn count_records(&self, progress: &mut dyn FnMut(u64)) -> Result<BTreeMap<String, u64>> {
        let tables = self.tables()?;
        let queries = tables
            .iter()
            .map(|table| Statement::select("count(*)", &table.quoted()));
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
            let count: u64 = text
                .parse()
                .with_context(|| format!("`{text}` is not a count"))?;
            records.insert(table.to_string(), count);
        }
        Ok(records)
    }

    pub fn original_facts(&self) -> Result<OriginalFacts> {
        let owner = Statement::select(
            "trim(rdb$owner_name)",
            "rdb$relations where rdb$relation_name = 'RDB$DATABASE'",
        );
        let name = self.as_json_name("rdb$exception_name")?;
        let exceptions = Statement::select(
            &format!("rdb$exception_number || ' ' || {name}"),
            "rdb$exceptions",
        );
        let mut rows = self.run([owner, exceptions], &mut drop)?.into_iter();
        Ok(OriginalFacts {
            owner: rows.next().unwrap_or_default(),
            exceptions: rows
                .filter_map(|row| {
                    let (number, name) = row.split_once(' ')?;
                    Some((Self::name_in(name).ok()?.to_string(), number.parse().ok()?))
                })
                .collect(),
        })
    }

    /// Leaves an old version behind every tenth row. Locking fires no trigger and changes no value.
    pub fn age(&self, progress: &mut dyn FnMut(u64)) -> Result<()> {
        let tables = self.tables()?;
        let blocks = tables
            .iter()
            .map(|table| Statement::new(ageing_block(&table.quoted())));
        self.run(blocks, progress)?;
        Ok(())
    }

    /// Online validation has no switch against database triggers, so they are made inactive.
    /// Returns their names, as DDL writes them.
    pub fn disable_triggers(&self) -> Result<Vec<String>> {
        let names = self.names_for_ddl("rdb$trigger_name", DATABASE_TRIGGERS)?;
        self.alter_triggers(&names, "inactive")?;
        Ok(names)
    }

    /// The same, but passes over a trigger that calls a UDF which the engine cannot load. The
    /// engine can neither alter nor run such a trigger.
    pub fn disable_loadable_triggers(&self) -> Result<Vec<String>> {
        match self.disable_triggers() {
            Err(error) if Failure::shows(&error, Condition::MissingLibrary) => {}
            other => return other,
        }
        let mut disabled = Vec::new();
        for trigger in self.names_for_ddl("rdb$trigger_name", DATABASE_TRIGGERS)? {
            match self.alter_triggers(std::slice::from_ref(&trigger), "inactive") {
                Ok(()) => disabled.push(trigger),
                Err(error) if Failure::shows(&error, Condition::MissingLibrary) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(disabled)
    }

    /// Undoes `disable_triggers`.
    pub fn enable_triggers(&self, names: &[String]) -> Result<()> {
        self.alter_triggers(names, "active")
    }

    fn alter_triggers(&self, names: &[String], state: &str) -> Result<()> {
        if names.is_empty() {
            return Ok(());
        }
        let changes = names
            .iter()
            .map(|name| format!("alter trigger {name} {state}"));
        match self.run_ddl(changes) {
            Err(error) if Failure::shows(&error, Condition::UnknownToken) => Err(refuse(
                format!("a database trigger is named with a reserved word: {error}"),
                "Dialect 1 cannot quote it, so fblab cannot switch it off. Give it another name.",
            )),
            other => other,
        }
    }

    /// Computes the selectivity of every index of the user's anew.
    pub fn refresh_statistics(&self) -> Result<()> {
        let indices = self.names_for_ddl("rdb$index_name", INDICES)?;
        let changes = indices
            .iter()
            .map(|name| format!("set statistics index {name}"));
        self.run_ddl(changes)
    }

    /// The shadows and secondary files that the database names.
    ///
    /// A copy also names its original's difference file, which `BEGIN BACKUP` would overwrite even in
    /// a confined engine. That name is dropped.
    pub fn other_files_after_dropping_the_delta(&self) -> Result<Vec<String>> {
        const DELTA: &str = "?delta";
        // A UDF may hide BIN_AND, so shifts test the flag 32.
        let is_delta = "bin_shr(rdb$file_flags, 5) <> bin_shl(bin_shr(rdb$file_flags, 6), 1)";
        let name = format!("iif({is_delta}, '{DELTA}', rdb$file_name)");
        let mut files = self.select(&name, "rdb$files")?;
        if files.iter().any(|file| file == DELTA) {
            self.run_ddl(once("alter database drop difference file".to_owned()))?;
        }
        files.retain(|file| file != DELTA);
        Ok(files)
    }

    pub fn users_with_grants(&self) -> Result<Vec<String>> {
        let users = "(select distinct rdb$user from rdb$user_privileges where rdb$user_type = 8 \
            and rdb$user <> 'PUBLIC') order by 1";
        let name = format!("'[null,' || {} || ']'", as_json_string("rdb$user"));
        let rows = self.select(&name, users)?;
        rows.iter().map(|row| Ok(Self::name_in(row)?.own)).collect()
    }

    pub fn udfs(&self) -> Result<Vec<Name>> {
        let udfs = "rdb$functions where rdb$module_name is not null";
        self.names("rdb$function_name", udfs)
    }

    /// The indices that a restore wanted to build and could not.
    pub fn unbuilt_indices(&self) -> Result<Vec<Name>> {
        self.names("rdb$index_name", "rdb$indices where rdb$index_inactive = 3")
    }

    /// Whether the table has a committed row.
    pub fn has_rows(&self, table: &Name) -> Result<bool> {
        let from = format!("{} rows 1", table.quoted());
        Ok(!self.select("1", &from)?.is_empty())
    }

    pub fn in_effect(&self) -> Result<InEffect> {
        let workers = if self.root.version().has(Feature::ParallelWorkers) {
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
fn name_the_unread_table(error: anyhow::Error, tables: &[Name]) -> anyhow::Error {
    let failure = error.downcast_ref::<Failure>();
    match failure.and_then(|failure| tables.get(failure.answered)) {
        Some(table) => error.context(format!("cannot read the table {table}")),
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

/// `Catalog::age` as a script for the isql of any version.
pub fn ageing_script() -> String {
    let block = ageing_block("' || :name || '");
    format!(
        r#"-- Leaves an old version behind every tenth row, so that a sweep has work.
set term ^;
execute block as declare name varchar(600); begin
  for execute statement 'select '
      || iif(exists(select 1 from rdb$relations where rdb$relation_name = 'RDB$SCHEMAS'),
        q'{{'"' || replace(trim(rdb$schema_name), '"', '""') || '".' || }}', '')
      || q'{{'"' || replace(trim(rdb$relation_name), '"', '""') || '"' from {TABLES}}}' into :name do
    execute statement '{block}';
end^
commit^
"#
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
