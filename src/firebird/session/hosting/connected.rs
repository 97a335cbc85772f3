//! A connection that handles transactions as isql does.
//!
//! The script's work has one transaction. With `AUTODDL`, each DDL statement has another, which is
//! committed at once and leaves the work as it is.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use anyhow::{Result, bail, ensure};

use super::hashing::FetchedRow;
use crate::firebird::client::{Attachment, Client, Isolation, Prepared, Transaction, Value};
use crate::firebird::connection::{Connection, Opening, TransactionMode};
use crate::firebird::constants::{SQL_DIALECT_V6, isc_deadlock, isc_lock_conflict, isc_obj_in_use};
use crate::firebird::header::DatabaseHeader;
use crate::firebird::statement::{Statement, StatementKind};
use crate::firebird::status::StatusVector;
use crate::firebird::versions::SystemTables;

/// With one of these, DDL says that the script's own open transaction is in its way.
const BLOCKED: [i64; 3] = [isc_obj_in_use, isc_lock_conflict, isc_deadlock];

/// Gets each row of a statement. The row is in `Connected::prepared`.
pub type RowListener<'a, 'b> = &'b mut dyn FnMut(&mut Connected<'a>) -> Result<()>;

/// One connection, with the statement that it prepared last.
pub struct Connected<'a> {
    pub prepared: Prepared<'a>,
    /// A second handle for fblab's own statements, which must leave `prepared` as it is.
    aside: Prepared<'a>,
    /// The statements that stay prepared, by their number.
    kept: HashMap<u64, Prepared<'a>>,
    /// The handles that `kept` has had.
    spare: Vec<Prepared<'a>>,
    pub work: Transaction<'a>,
    /// This transaction is open once DDL was committed that the work's snapshot cannot see.
    metadata: Transaction<'a>,
    /// The last `SET TRANSACTION`, with `SET KEEP_TRAN_PARAMS`.
    kept_start: Option<Vec<u8>>,
    pub connection: Connection,
    /// The names that have been looked up, by each table's number.
    pub table_names: BTreeMap<u16, String>,
    system_tables: Option<SystemTables>,
    /// The database's own.
    dialect: u16,
    /// The attachment stands last, so that the transactions end first.
    pub attachment: Attachment<'a>,
}

impl<'a> Connected<'a> {
    pub fn new(
        client: &'a Client,
        database: &Path,
        opening: &Opening,
        connection: Connection,
    ) -> Result<Self> {
        let dialect = match opening {
            Opening::Existing => DatabaseHeader::read(database)?.dialect,
            Opening::Create(new) => new.dialect,
        };
        let attachment = match opening {
            Opening::Existing => Attachment::open(client, database, &connection)?,
            Opening::Create(new) => Attachment::create(client, database, &connection, new)?,
        };
        Self::through(attachment, connection, dialect)
    }

    /// `dialect` is the database's own.
    pub fn through(
        mut attachment: Attachment<'a>,
        connection: Connection,
        dialect: u16,
    ) -> Result<Self> {
        Ok(Self {
            prepared: Prepared::allocate(&mut attachment)?,
            aside: Prepared::allocate(&mut attachment)?,
            kept: HashMap::new(),
            spare: Vec::new(),
            work: Transaction::not_started(&attachment),
            metadata: Transaction::not_started(&attachment),
            kept_start: None,
            connection,
            table_names: BTreeMap::new(),
            system_tables: None,
            dialect,
            attachment,
        })
    }

    /// The work's transaction must be open.
    pub fn system_tables(&mut self) -> Result<SystemTables> {
        if self.system_tables.is_none() {
            self.system_tables = Some(SystemTables::of_rows(&self.ask(SystemTables::QUERY)?));
        }
        Ok(self.system_tables.unwrap_or_default())
    }

    pub fn confirm_role(&mut self) -> Result<()> {
        let roles = self.ask("select current_role from rdb$database")?;
        self.work.roll_back()?;
        if let Some(role) = &self.connection.role
            && !role.eq_ignore_ascii_case("NONE")
            && roles == ["NONE"]
        {
            let user = self.connection.user();
            bail!("the role {role} does not exist, or is not granted to {user}");
        }
        Ok(())
    }

    pub fn run(&mut self, statement: &Statement) -> Result<()> {
        self.prepare(statement)?;
        self.execute(statement, &mut |_| Ok(()))?;
        Ok(())
    }

    /// The first column of each row, which must be text.
    pub fn select_text(&mut self, statement: &Statement) -> Result<Vec<String>> {
        self.prepare(statement)?;
        let mut texts = Vec::new();
        self.execute(statement, &mut |this| {
            texts.push(first_text(&this.prepared, &this.connection));
            Ok(())
        })?;
        Ok(texts)
    }

    pub fn select_table(&mut self, statement: &Statement) -> Result<Vec<Vec<Option<String>>>> {
        self.prepare(statement)?;
        let mut rows = Vec::new();
        self.execute(statement, &mut |this| {
            let columns = 0..this.prepared.output.column_count();
            rows.push(
                columns
                    .map(|column| this.text_at(column))
                    .collect::<Result<_>>()?,
            );
            Ok(())
        })?;
        Ok(rows)
    }

    fn text_at(&mut self, column: usize) -> Result<Option<String>> {
        let bytes = match self.prepared.output.value(column) {
            Value::Null | Value::Unread => return Ok(None),
            Value::Plain(text) => return Ok(Some(text)),
            Value::Text(bytes) | Value::Binary(bytes) => bytes.to_vec(),
            Value::Blob { id, .. } => {
                let mut bytes = Vec::new();
                self.read_blob(id, &mut |piece| bytes.extend(piece))?;
                bytes
            }
        };
        Ok(Some(self.connection.charset.decode(&bytes)))
    }

    /// Runs a statement of fblab's own beside the prepared one, and gives its first column.
    pub fn ask(&mut self, sql: &str) -> Result<Vec<String>> {
        self.work.start(&mut self.attachment, Isolation::Snapshot)?;
        self.aside
            .prepare(&mut self.work, sql.as_bytes(), SQL_DIALECT_V6)?;
        self.aside.execute(&mut self.work)?;
        let mut texts = Vec::new();
        while self.aside.kind == StatementKind::Select && self.aside.fetch()? {
            texts.push(first_text(&self.aside, &self.connection));
        }
        self.aside.release()?;
        Ok(texts)
    }

    /// Starts the work's transaction, if it is not open.
    pub fn begin(&mut self, statement: &Statement) -> Result<()> {
        if self.work.is_open() {
            return Ok(());
        }
        self.metadata.commit()?;
        self.work.start(&mut self.attachment, Isolation::Snapshot)?;
        if !statement.mode.keeps_transaction {
            self.kept_start = None;
        }
        if let Some(start) = &self.kept_start {
            self.aside.prepare(&mut self.work, start, self.dialect)?;
            self.work.commit()?;
            self.aside.execute(&mut self.work)?;
        }
        Ok(())
    }

    pub fn begin_as(&mut self, mode: TransactionMode) -> Result<()> {
        self.work
            .start(&mut self.attachment, Isolation::Replayed(mode))
    }

    pub fn prepare(&mut self, statement: &Statement) -> Result<()> {
        self.begin(statement)?;
        let transaction = if statement.mode.is_auto_ddl && self.metadata.is_open() {
            &mut self.metadata
        } else {
            &mut self.work
        };
        let dialect = statement.mode.dialect.unwrap_or(self.dialect);
        self.prepared
            .prepare(transaction, statement.bytes(), dialect)
    }

    /// Sets the prepared statement aside, for `resume`.
    pub fn keep(&mut self, number: u64) -> Result<()> {
        let next = match self.spare.pop() {
            Some(spare) => spare,
            None => Prepared::allocate(&mut self.attachment)?,
        };
        let prepared = std::mem::replace(&mut self.prepared, next);
        self.kept.insert(number, prepared);
        Ok(())
    }

    /// Makes a kept statement the prepared one. Returns whether there was one with that number.
    pub fn resume(&mut self, number: u64) -> bool {
        let Some(kept) = self.kept.remove(&number) else {
            return false;
        };
        let mut earlier = std::mem::replace(&mut self.prepared, kept);
        // It fails only if nothing is prepared.
        let _ = earlier.release();
        self.spare.push(earlier);
        true
    }

    pub fn has_values_for(&self, statement: &Statement) -> bool {
        let wanted = &self.prepared.parameters;
        let mut values = statement.parameters.iter().enumerate();
        wanted.column_count() == statement.parameters.len()
            && !(statement.may_have_cut_octets
                && values.any(|(index, value)| {
                    let described = wanted.type_of(index);
                    let is_short = |bytes: &Vec<u8>| bytes.len() < described.bytes.into();
                    described.is_octets() && value.as_ref().is_some_and(is_short)
                }))
    }

    /// Executes the prepared statement, and returns the number of rows that it gave.
    pub fn execute(&mut self, statement: &Statement, on_row: RowListener<'a, '_>) -> Result<u64> {
        ensure!(
            self.has_values_for(statement),
            "it has parameters, and no values for them"
        );
        for (index, value) in statement.parameters.iter().enumerate() {
            let parameters = &mut self.prepared.parameters;
            match value.as_deref().map(str::from_utf8) {
                Some(Ok(text)) if statement.may_have_utf8_values => {
                    parameters.set_utf8(index, text)?
                }
                _ => parameters.set(index, value.as_deref())?,
            }
        }
        match self.prepared.kind {
            StatementKind::Select => {
                let rows = self.fetch(statement.max_rows.unwrap_or(u64::MAX), on_row);
                let closed = self.prepared.close_cursor();
                return rows.and_then(|rows| closed.map(|()| rows));
            }
            StatementKind::Ddl if statement.mode.is_auto_ddl => self.execute_ddl(statement)?,
            StatementKind::SetTransaction => self.set_transaction(statement)?,
            _ => self.prepared.execute(&mut self.work)?,
        }
        if self.prepared.output.column_count() == 0 {
            return Ok(0);
        }
        on_row(self)?;
        Ok(1)
    }

    fn fetch(&mut self, max_rows: u64, on_row: RowListener<'a, '_>) -> Result<u64> {
        self.prepared.execute(&mut self.work)?;
        let mut rows = 0;
        while rows < max_rows && self.prepared.fetch()? {
            rows += 1;
            on_row(self)?;
        }
        Ok(rows)
    }

    /// Where the work's own locks are in the way, isql fails or waits for ever. fblab commits the
    /// work instead.
    fn execute_ddl(&mut self, statement: &Statement) -> Result<()> {
        match self.commit_ddl(Isolation::ReadCommittedNoWait) {
            Err(error) if StatusVector::is_in(&error, &BLOCKED) => {
                self.commit()?;
                self.prepare(statement)?;
                self.commit_ddl(Isolation::ReadCommitted)?;
            }
            other => other?,
        }
        self.metadata
            .start(&mut self.attachment, Isolation::ReadCommitted)
    }

    fn commit_ddl(&mut self, isolation: Isolation) -> Result<()> {
        let mut own = Transaction::not_started(&self.attachment);
        own.start(&mut self.attachment, isolation)?;
        self.prepared.execute(&mut own)?;
        own.commit()
    }

    /// Executes the prepared DDL, and rolls it back.
    pub fn try_ddl_and_undo(&mut self) -> Result<()> {
        let mut own = Transaction::not_started(&self.attachment);
        own.start(&mut self.attachment, Isolation::ReadCommittedNoWait)?;
        self.prepared.execute(&mut own)
    }

    /// In a script, isql rolls the open transaction back.
    fn set_transaction(&mut self, statement: &Statement) -> Result<()> {
        self.work.roll_back()?;
        self.metadata.commit()?;
        self.prepared.execute(&mut self.work)?;
        if statement.mode.keeps_transaction {
            self.kept_start = Some(statement.bytes().to_vec());
        }
        Ok(())
    }

    /// The row that `prepared` fetched last.
    pub fn fetched_row(&mut self) -> FetchedRow<'_, 'a> {
        FetchedRow {
            row: &self.prepared.output,
            attachment: &mut self.attachment,
            transaction: &mut self.work,
            charset: &self.connection.charset,
        }
    }

    fn read_blob(&mut self, id: u64, on_piece: &mut dyn FnMut(&[u8])) -> Result<()> {
        self.attachment.read_blob(&mut self.work, id, on_piece)
    }

    pub fn commit(&mut self) -> Result<()> {
        self.work.commit()?;
        self.metadata.commit()
    }
}

fn first_text(prepared: &Prepared, connection: &Connection) -> String {
    match prepared.output.value(0) {
        Value::Text(bytes) => connection.charset.decode(bytes),
        _ => String::new(),
    }
}
