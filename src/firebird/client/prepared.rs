//! A statement that an engine has prepared.

use std::ffi::CString;
use std::ptr::null;

use anyhow::{Context, Result};

use super::attachment::{Attachment, Transaction};
use super::library::{Client, ENDS_WITH_ZERO, Handle, first_item};
use super::row::Row;
use crate::firebird::constants::{
    DSQL_close, DSQL_unprepare, SQLDA_VERSION1, isc_info_req_delete_count,
    isc_info_req_insert_count, isc_info_req_update_count, isc_info_sql_get_plan,
    isc_info_sql_records, isc_info_sql_stmt_type,
};
use crate::firebird::statement::StatementKind;

/// A place for one prepared statement at a time. It ends with its connection.
pub struct Prepared<'a> {
    client: &'a Client,
    handle: Handle,
    pub kind: StatementKind,
    /// The buffer with the row that was fetched last.
    pub output: Row,
    pub parameters: Row,
    has_cursor: bool,
    /// The library writes its answers here.
    answer: Vec<u8>,
}

impl<'a> Prepared<'a> {
    pub fn allocate(attachment: &mut Attachment<'a>) -> Result<Self> {
        let client = attachment.client;
        let mut handle = 0;
        // SAFETY: the database is attached and the statement handle is zero.
        client.call(|status| unsafe {
            (client.isc_dsql_allocate_statement)(status, &mut attachment.handle, &mut handle)
        })?;
        Ok(Self {
            client,
            handle,
            kind: StatementKind::Other,
            output: Row::new(),
            parameters: Row::new(),
            has_cursor: false,
            answer: vec![0; i16::MAX as usize],
        })
    }

    pub fn prepare(
        &mut self,
        transaction: &mut Transaction,
        sql: &[u8],
        dialect: u16,
    ) -> Result<()> {
        self.close_cursor()?;
        let sql = CString::new(sql)?;
        let client = self.client;
        // SAFETY: the handles are live, the text ends with a zero, and the row states its capacity.
        client.call(|status| unsafe {
            (client.isc_dsql_prepare)(
                status,
                &mut transaction.handle,
                &mut self.handle,
                ENDS_WITH_ZERO,
                sql.as_ptr().cast(),
                dialect,
                self.output.descriptor_to_describe(),
            )
        })?;
        if self.output.grow_if_too_small() {
            // SAFETY: the statement is prepared, and the row states its capacity.
            client.call(|status| unsafe {
                let descriptor = self.output.descriptor_to_describe();
                (client.isc_dsql_describe)(status, &mut self.handle, SQLDA_VERSION1, descriptor)
            })?;
        }
        self.output.allocate()?;
        self.describe_the_parameters()?;
        if self.parameters.grow_if_too_small() {
            self.describe_the_parameters()?;
        }
        self.parameters.allocate()?;
        let kind = self.information(isc_info_sql_stmt_type)?.first().copied();
        self.kind =
            StatementKind::of(kind.context("the engine did not give the statement's type")?);
        Ok(())
    }

    fn describe_the_parameters(&mut self) -> Result<()> {
        let client = self.client;
        // SAFETY: the statement is prepared, and the row states its capacity.
        client.call(|status| unsafe {
            let descriptor = self.parameters.descriptor_to_describe();
            (client.isc_dsql_describe_bind)(status, &mut self.handle, SQLDA_VERSION1, descriptor)
        })?;
        Ok(())
    }

    /// A query gives its rows through `fetch`. Any other statement has its one row in `output`.
    pub fn execute(&mut self, transaction: &mut Transaction) -> Result<()> {
        let is_query = self.kind == StatementKind::Select;
        let single_row = if is_query {
            null()
        } else {
            self.output.descriptor()
        };
        let client = self.client;
        // SAFETY: the statement is prepared, and both rows have room for their columns.
        client.call(|status| unsafe {
            (client.isc_dsql_execute2)(
                status,
                &mut transaction.handle,
                &mut self.handle,
                SQLDA_VERSION1,
                self.parameters.descriptor(),
                single_row,
            )
        })?;
        self.has_cursor = is_query;
        Ok(())
    }

    /// Returns whether there was another row.
    pub fn fetch(&mut self) -> Result<bool> {
        let client = self.client;
        // SAFETY: the library checks the cursor, and the row has room for its columns.
        let result = client.call(|status| unsafe {
            (client.isc_dsql_fetch)(
                status,
                &mut self.handle,
                SQLDA_VERSION1,
                self.output.descriptor(),
            )
        })?;
        Ok(result == 0)
    }

    pub fn close_cursor(&mut self) -> Result<()> {
        if std::mem::take(&mut self.has_cursor) {
            self.free(DSQL_close)?;
        }
        Ok(())
    }

    /// Lets go of the tables and routines that the statement uses.
    pub fn release(&mut self) -> Result<()> {
        self.close_cursor()?;
        self.free(DSQL_unprepare)
    }

    fn free(&mut self, option: u16) -> Result<()> {
        let client = self.client;
        // SAFETY: the statement's handle is live.
        client.call_despite_cancel(|status| unsafe {
            (client.isc_dsql_free_statement)(status, &mut self.handle, option)
        })?;
        Ok(())
    }

    /// The query plan, in the connection's character set.
    pub fn plan(&mut self) -> Result<&[u8]> {
        self.information(isc_info_sql_get_plan)
    }

    /// The rows that the statement inserted, updated or deleted.
    pub fn rows_changed(&mut self) -> Result<u64> {
        /// A tag, a length of two bytes, and a count of four.
        const ITEM_BYTES: usize = 7;
        const CHANGES: [u8; 3] = [
            isc_info_req_insert_count,
            isc_info_req_update_count,
            isc_info_req_delete_count,
        ];
        let (items, _) = self
            .information(isc_info_sql_records)?
            .as_chunks::<ITEM_BYTES>();
        let mut changed = 0;
        for &[tag, _, _, ref count @ ..] in items {
            if CHANGES.contains(&tag) {
                changed += u64::from(u32::from_le_bytes(*count));
            }
        }
        Ok(changed)
    }

    fn information(&mut self, item: u8) -> Result<&[u8]> {
        // SAFETY: the statement is prepared, one item is passed as one, and the answer's size is
        // passed.
        self.client.call(|status| unsafe {
            (self.client.isc_dsql_sql_info)(
                status,
                &mut self.handle,
                1,
                &item,
                i16::MAX,
                self.answer.as_mut_ptr(),
            )
        })?;
        Ok(first_item(&self.answer, item).unwrap_or_default())
    }
}
