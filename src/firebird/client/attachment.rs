//! A connection to one database, for SQL without parameters.

use std::ffi::{CString, c_void};
use std::path::Path;
use std::ptr::{null, null_mut};

use anyhow::{Context, Result, ensure};

use super::{Client, Handle, first_item};
use crate::firebird::job::{USER, text_of};

const MOST_COLUMNS: usize = 2048;
const DESCRIPTOR_VERSION: u16 = 1;
const VARCHAR: i16 = 448;

/// `XSQLVAR`.
#[repr(C)]
#[derive(Clone, Copy)]
struct Column {
    kind: i16,
    scale: i16,
    subtype: i16,
    length: u16,
    data: *mut u128,
    null: *mut i16,
    names: [u8; 136],
}

/// `XSQLDA`.
#[repr(C)]
struct Row {
    version: u16,
    id: [u8; 8],
    size: i32,
    capacity: i16,
    count: i16,
    columns: [Column; MOST_COLUMNS],
}

/// `ISC_TEB`.
#[repr(C)]
struct TransactionBlock {
    database: *mut Handle,
    length: i32,
    parameters: *const u8,
}

pub struct Attachment<'a> {
    client: &'a Client,
    database: Handle,
    transaction: Handle,
    statement: Handle,
    dialect: u16,
    row: Box<Row>,
}

impl<'a> Attachment<'a> {
    pub fn open(client: &'a Client, path: &Path, dialect: u16) -> Result<Self> {
        let (path, block) = (CString::new(text_of(path))?, [parameters(), vec![72, 1, 1]].concat());
        let mut database = 0;
        // SAFETY: the path ends with a zero, as its length of 0 promises, and the block is passed with its length.
        client.call(|status| unsafe {
            (client.isc_attach_database)(
                status,
                0,
                path.as_ptr().cast(),
                &mut database,
                block.len() as i16,
                block.as_ptr(),
            )
        })?;
        Self::with(client, database, dialect)
    }

    /// Forced writes are off in the new database.
    pub fn create(client: &'a Client, path: &Path, page_size: u32) -> Result<Self> {
        let path = CString::new(text_of(path))?;
        let block = [&parameters()[..], &[63, 1, 3, 24, 1, 0, 4, 4], &page_size.to_le_bytes()].concat();
        let mut database = 0;
        // SAFETY: as in `open`.
        client.call(|status| unsafe {
            (client.isc_create_database)(
                status,
                0,
                path.as_ptr().cast(),
                &mut database,
                block.len() as u16,
                block.as_ptr(),
                0,
            )
        })?;
        Self::with(client, database, 3)
    }

    fn with(client: &'a Client, database: Handle, dialect: u16) -> Result<Self> {
        // SAFETY: a row holds only numbers and raw pointers, for which zero is valid.
        let mut row = unsafe { Box::<Row>::new_zeroed().assume_init() };
        (row.version, row.capacity) = (DESCRIPTOR_VERSION, MOST_COLUMNS as i16);
        let mut this = Self { client, database, transaction: 0, statement: 0, dialect, row };
        // SAFETY: the database is attached and the statement handle is zero.
        client.call(|status| unsafe {
            (client.isc_dsql_allocate_statement)(status, &mut this.database, &mut this.statement)
        })?;
        Ok(this)
    }

    /// Runs a statement, fetches to the end, and returns the number of rows. `text` gets each row's first column,
    /// which must be a VARCHAR. DDL is committed at once, with the work before it.
    pub fn execute(&mut self, sql: &str, mut text: Option<&mut dyn FnMut(&str)>) -> Result<u64> {
        const SELECT: u8 = 1;
        const DDL: u8 = 5;
        const SET_TRANSACTION: u8 = 9;
        const SELECT_FOR_UPDATE: u8 = 12;
        let client = self.client;
        self.prepare(sql)?;
        let kind = self.about(21)?.first().copied().context("the engine did not say what kind of statement this is")?;
        if kind == DDL || kind == SET_TRANSACTION {
            self.commit()?;
        }
        if kind == DDL {
            self.begin()?;
        }

        let columns = &mut self.row.columns[..self.row.count as usize];
        ensure!(
            text.is_none() || columns.first().is_some_and(|column| column.kind & !1 == VARCHAR),
            "the first column is not text"
        );
        // 128-bit words give every type its alignment. A VARCHAR has two bytes of length in front.
        let mut buffers: Vec<(Vec<u128>, i16)> =
            columns.iter().map(|column| (vec![0; usize::from(column.length) / 16 + 2], 0)).collect();
        for (column, (data, null)) in columns.iter_mut().zip(&mut buffers) {
            (column.kind, column.data, column.null) = (column.kind | 1, data.as_mut_ptr(), null);
        }
        let has_cursor = kind == SELECT || kind == SELECT_FOR_UPDATE;
        let row: *const c_void = if buffers.is_empty() { null() } else { (&raw const *self.row).cast() };
        // SAFETY: the statement is prepared, and the row points into `buffers`, which outlive every use of it.
        client.call(|status| unsafe {
            let single = if has_cursor { null() } else { row };
            (client.isc_dsql_execute2)(
                status,
                &mut self.transaction,
                &mut self.statement,
                DESCRIPTOR_VERSION,
                null(),
                single,
            )
        })?;

        let mut rows = u64::from(!has_cursor && !row.is_null());
        if has_cursor {
            // SAFETY: the cursor is open, and the row is as above.
            while client.call(|status| unsafe {
                (client.isc_dsql_fetch)(status, &mut self.statement, DESCRIPTOR_VERSION, row)
            })? == 0
            {
                rows += 1;
                if let Some(text) = &mut text {
                    let bytes: Vec<u8> = buffers[0].0.iter().flat_map(|word| word.to_ne_bytes()).collect();
                    let length = usize::from(u16::from_ne_bytes([bytes[0], bytes[1]]));
                    text(&String::from_utf8_lossy(&bytes[2..2 + length]));
                }
            }
            const CLOSE: u16 = 1;
            // SAFETY: the cursor is open.
            client.call(|status| unsafe { (client.isc_dsql_free_statement)(status, &mut self.statement, CLOSE) })?;
        }
        if kind == DDL {
            self.commit()?;
        }
        Ok(rows)
    }

    /// The last statement's plan, on one line.
    pub fn plan(&mut self) -> Result<Option<String>> {
        let plan = String::from_utf8_lossy(&self.about(22)?).split_whitespace().collect::<Vec<_>>().join(" ");
        Ok(Some(plan).filter(|plan| !plan.is_empty()))
    }

    /// The rows that the last statement inserted, updated or deleted.
    pub fn rows_changed(&mut self) -> Result<u64> {
        let counts = self.about(23)?;
        // Four items of seven bytes. Tag 13 counts the rows that were only read.
        let changed = counts.chunks_exact(7).filter(|item| (14..=16).contains(&item[0]));
        Ok(changed.map(|item| u64::from(u32::from_le_bytes([item[3], item[4], item[5], item[6]]))).sum())
    }

    fn prepare(&mut self, sql: &str) -> Result<()> {
        self.begin()?;
        let sql = CString::new(sql)?;
        // SAFETY: the handles are live, the text ends with a zero, and the row states its capacity.
        self.client.call(|status| unsafe {
            let row = (&raw mut *self.row).cast();
            (self.client.isc_dsql_prepare)(
                status,
                &mut self.transaction,
                &mut self.statement,
                0,
                sql.as_ptr().cast(),
                self.dialect,
                row,
            )
        })?;
        ensure!(self.row.count <= self.row.capacity, "a statement may return at most {MOST_COLUMNS} columns");
        Ok(())
    }

    /// One item of information on the prepared statement.
    fn about(&mut self, item: u8) -> Result<Vec<u8>> {
        let mut answer = vec![0_u8; i16::MAX as usize];
        // SAFETY: the statement is prepared, one item is passed as one, and the answer's size is passed.
        self.client.call(|status| unsafe {
            (self.client.isc_dsql_sql_info)(status, &mut self.statement, 1, &item, i16::MAX, answer.as_mut_ptr())
        })?;
        Ok(first_item(&answer, item).unwrap_or_default().to_vec())
    }

    fn begin(&mut self) -> Result<()> {
        if self.transaction == 0 {
            // No parameters give isql's default: snapshot, read-write, wait.
            let block = TransactionBlock { database: &mut self.database, length: 0, parameters: null_mut() };
            // SAFETY: one block is passed as one, and it points to a live handle.
            self.client.call(|status| unsafe {
                (self.client.isc_start_multiple)(status, &mut self.transaction, 1, (&raw const block).cast())
            })?;
        }
        Ok(())
    }

    pub fn commit(&mut self) -> Result<()> {
        if self.transaction != 0 {
            let client = self.client;
            // SAFETY: the transaction is live.
            client.call(|status| unsafe { (client.isc_commit_transaction)(status, &mut self.transaction) })?;
        }
        Ok(())
    }
}

impl Drop for Attachment<'_> {
    fn drop(&mut self) {
        // SAFETY: the library checks its handles, and neither is used again.
        let _ = self.client.call(|status| unsafe {
            (self.client.isc_rollback_transaction)(status, &mut self.transaction);
            (self.client.isc_detach_database)(status, &mut self.database)
        });
    }
}

/// Version 1, paths in UTF-8, the character set, the user.
fn parameters() -> Vec<u8> {
    [&[1, 77, 0, 48, 4], &b"UTF8"[..], &[28, USER.len() as u8], USER.as_bytes()].concat()
}
