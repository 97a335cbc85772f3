//! A connection to one database, for SQL without parameters.

use std::ffi::CString;
use std::path::Path;
use std::ptr::null;

use anyhow::{Context, Result, ensure};

use super::library::{Client, Handle, first_item};
use super::row::OutputRow;
use crate::firebird::constants::{
    DSQL_close, SQL_DIALECT_V6, SQLDA_VERSION1, isc_dpb_force_write, isc_dpb_lc_ctype,
    isc_dpb_no_db_triggers, isc_dpb_page_size, isc_dpb_sql_dialect, isc_dpb_user_name,
    isc_dpb_utf8_filename, isc_info_req_delete_count, isc_info_req_insert_count,
    isc_info_req_update_count, isc_info_sql_get_plan, isc_info_sql_records, isc_info_sql_stmt_ddl,
    isc_info_sql_stmt_select, isc_info_sql_stmt_select_for_upd, isc_info_sql_stmt_start_trans,
    isc_info_sql_stmt_type,
};
use crate::firebird::job::text_of;
use crate::firebird::parameters::{ConnectionBlock, USER};

/// As the length of a text, it says that the text ends with a zero.
const ENDS_WITH_ZERO: u16 = 0;

/// `ISC_TEB`.
#[repr(C)]
struct TransactionBlock {
    database: *mut Handle,
    length: i32,
    parameters: *const u8,
}

/// One connection, with one transaction and one statement at a time.
pub struct Attachment<'a> {
    client: &'a Client,
    database: Handle,
    transaction: Handle,
    statement: Handle,
    dialect: u16,
    row: OutputRow,
}

impl<'a> Attachment<'a> {
    pub fn open(client: &'a Client, path: &Path, dialect: u16) -> Result<Self> {
        let path = CString::new(text_of(path))?;
        let block = common_parameters().byte(isc_dpb_no_db_triggers, 1);
        let block = block.bytes();
        let mut database = 0;
        // SAFETY: the path ends with a zero, and the block is passed with its length.
        client.call(|status| unsafe {
            (client.isc_attach_database)(
                status,
                ENDS_WITH_ZERO as i16,
                path.as_ptr().cast(),
                &mut database,
                block.len() as i16,
                block.as_ptr(),
            )
        })?;
        Self::attached(client, database, dialect)
    }

    /// Forced writes are off in the new database.
    pub fn create(client: &'a Client, path: &Path, page_size: u32) -> Result<Self> {
        const UNUSED_DATABASE_TYPE: u16 = 0;
        let path = CString::new(text_of(path))?;
        let block = common_parameters()
            .byte(isc_dpb_sql_dialect, SQL_DIALECT_V6 as u8)
            .byte(isc_dpb_force_write, 0)
            .number(isc_dpb_page_size, page_size);
        let block = block.bytes();
        let mut database = 0;
        // SAFETY: the path ends with a zero, and the block is passed with its length.
        client.call(|status| unsafe {
            (client.isc_create_database)(
                status,
                ENDS_WITH_ZERO,
                path.as_ptr().cast(),
                &mut database,
                block.len() as u16,
                block.as_ptr(),
                UNUSED_DATABASE_TYPE,
            )
        })?;
        Self::attached(client, database, SQL_DIALECT_V6)
    }

    fn attached(client: &'a Client, database: Handle, dialect: u16) -> Result<Self> {
        let mut this = Self {
            client,
            database,
            transaction: 0,
            statement: 0,
            dialect,
            row: OutputRow::new(),
        };
        // SAFETY: the database is attached and the statement handle is zero.
        client.call(|status| unsafe {
            (client.isc_dsql_allocate_statement)(status, &mut this.database, &mut this.statement)
        })?;
        Ok(this)
    }

    /// Runs a statement, fetches to the end, and returns the number of rows. DDL is committed at
    /// once, with the work before it.
    pub fn execute(&mut self, sql: &str) -> Result<u64> {
        self.prepare(sql)?;
        let kind = self.information(isc_info_sql_stmt_type)?.first().copied();
        let kind = kind.context("the engine did not say what kind of statement this is")?;
        if kind == isc_info_sql_stmt_select || kind == isc_info_sql_stmt_select_for_upd {
            return self.fetch_all(|_| ());
        }
        if kind == isc_info_sql_stmt_ddl {
            self.commit()?;
            self.begin()?;
            self.execute_prepared(Cursor::No)?;
            self.commit()?;
            return Ok(0);
        }
        if kind == isc_info_sql_stmt_start_trans {
            self.commit()?;
        }
        self.execute_prepared(Cursor::No)?;
        let has_returned_a_row = !self.row.descriptor_to_fill().is_null();
        Ok(u64::from(has_returned_a_row))
    }

    /// The first column of each row, which must be a VARCHAR.
    pub fn select_text(&mut self, query: &str) -> Result<Vec<String>> {
        self.prepare(query)?;
        ensure!(self.row.starts_with_text(), "the first column is not text");
        let mut texts = Vec::new();
        self.fetch_all(|row| texts.push(row.text()))?;
        Ok(texts)
    }

    /// The last statement's plan, on one line.
    pub fn plan(&mut self) -> Result<Option<String>> {
        let answer = self.information(isc_info_sql_get_plan)?;
        let text = String::from_utf8_lossy(&answer);
        let words: Vec<&str> = text.split_whitespace().collect();
        Ok((!words.is_empty()).then(|| words.join(" ")))
    }

    /// The rows that the last statement inserted, updated or deleted.
    pub fn rows_changed(&mut self) -> Result<u64> {
        /// A tag, a length of two bytes, and a count of four.
        const ITEM_BYTES: usize = 7;
        const CHANGES: [u8; 3] = [
            isc_info_req_insert_count,
            isc_info_req_update_count,
            isc_info_req_delete_count,
        ];
        let answer = self.information(isc_info_sql_records)?;
        let (items, _) = answer.as_chunks::<ITEM_BYTES>();
        let mut changed = 0;
        for &[tag, _, _, ref count @ ..] in items {
            if CHANGES.contains(&tag) {
                changed += u64::from(u32::from_le_bytes(*count));
            }
        }
        Ok(changed)
    }

    fn prepare(&mut self, sql: &str) -> Result<()> {
        self.begin()?;
        let sql = CString::new(sql)?;
        let client = self.client;
        // SAFETY: the handles are live, the text ends with a zero, and the row states its capacity.
        client.call(|status| unsafe {
            (client.isc_dsql_prepare)(
                status,
                &mut self.transaction,
                &mut self.statement,
                ENDS_WITH_ZERO,
                sql.as_ptr().cast(),
                self.dialect,
                self.row.descriptor_to_describe(),
            )
        })?;
        self.row.allocate()
    }

    fn execute_prepared(&mut self, cursor: Cursor) -> Result<()> {
        let client = self.client;
        let single_row = match cursor {
            Cursor::Yes => null(),
            Cursor::No => self.row.descriptor_to_fill(),
        };
        // SAFETY: the statement is prepared, and the row has room for its columns.
        client.call(|status| unsafe {
            (client.isc_dsql_execute2)(
                status,
                &mut self.transaction,
                &mut self.statement,
                SQLDA_VERSION1,
                null(),
                single_row,
            )
        })?;
        Ok(())
    }

    /// Runs the prepared query, and returns the number of its rows.
    fn fetch_all(&mut self, mut on_row: impl FnMut(&OutputRow)) -> Result<u64> {
        self.execute_prepared(Cursor::Yes)?;
        let mut rows = 0;
        while self.fetch()? {
            rows += 1;
            on_row(&self.row);
        }
        let client = self.client;
        // SAFETY: the cursor is open.
        client.call(|status| unsafe {
            (client.isc_dsql_free_statement)(status, &mut self.statement, DSQL_close)
        })?;
        Ok(rows)
    }

    /// Returns whether there was another row.
    fn fetch(&mut self) -> Result<bool> {
        let client = self.client;
        // SAFETY: the cursor is open, and the row has room for its columns.
        let result = client.call(|status| unsafe {
            (client.isc_dsql_fetch)(
                status,
                &mut self.statement,
                SQLDA_VERSION1,
                self.row.descriptor_to_fill(),
            )
        })?;
        Ok(result == 0)
    }

    /// One item of information on the prepared statement.
    fn information(&mut self, item: u8) -> Result<Vec<u8>> {
        let mut answer = vec![0_u8; i16::MAX as usize];
        // SAFETY: the statement is prepared, one item is passed as one, and the answer's size is
        // passed.
        self.client.call(|status| unsafe {
            (self.client.isc_dsql_sql_info)(
                status,
                &mut self.statement,
                1,
                &item,
                i16::MAX,
                answer.as_mut_ptr(),
            )
        })?;
        Ok(first_item(&answer, item).unwrap_or_default().to_vec())
    }

    fn begin(&mut self) -> Result<()> {
        if self.transaction == 0 {
            // No parameters give isql's default: snapshot, read-write, wait.
            let block = TransactionBlock {
                database: &mut self.database,
                length: 0,
                parameters: null(),
            };
            // SAFETY: one block is passed as one, and it points to a live handle.
            self.client.call(|status| unsafe {
                (self.client.isc_start_multiple)(
                    status,
                    &mut self.transaction,
                    1,
                    (&raw const block).cast(),
                )
            })?;
        }
        Ok(())
    }

    pub fn commit(&mut self) -> Result<()> {
        if self.transaction != 0 {
            let client = self.client;
            // SAFETY: the transaction is live.
            client.call(|status| unsafe {
                (client.isc_commit_transaction)(status, &mut self.transaction)
            })?;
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

/// Whether a statement gives its rows through a cursor.
#[derive(Clone, Copy)]
enum Cursor {
    Yes,
    No,
}

fn common_parameters() -> ConnectionBlock {
    ConnectionBlock::for_database()
        .flag(isc_dpb_utf8_filename)
        .text(isc_dpb_lc_ctype, "UTF8")
        .text(isc_dpb_user_name, USER)
}
