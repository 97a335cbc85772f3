//! A connection to one database, with its transactions, its blobs and its counters.

use std::collections::BTreeMap;
use std::ffi::CString;
use std::path::Path;
use std::ptr::null;

use anyhow::Result;

use super::library::{Client, ENDS_WITH_ZERO, Handle, first_item};
use crate::firebird::connection::{Connection, IsolationLevel, NewDatabase, TransactionMode};
use crate::firebird::constants::{
    fb_cancel_disable, fb_cancel_enable, fb_cancel_raise, isc_dpb_force_write, isc_dpb_lc_ctype,
    isc_dpb_no_db_triggers, isc_dpb_page_size, isc_dpb_set_db_charset, isc_dpb_sql_dialect,
    isc_dpb_sql_role_name, isc_dpb_user_name, isc_dpb_utf8_filename, isc_info_delete_count,
    isc_info_fetches, isc_info_insert_count, isc_info_next_transaction, isc_info_read_idx_count,
    isc_info_read_seq_count, isc_info_update_count, isc_segment, isc_segstr_eof,
    isc_tpb_concurrency, isc_tpb_consistency, isc_tpb_no_rec_version, isc_tpb_nowait, isc_tpb_read,
    isc_tpb_read_committed, isc_tpb_rec_version, isc_tpb_version3, isc_tpb_wait, isc_tpb_write,
};
use crate::firebird::job::text_of;
use crate::firebird::parameters::ConnectionBlock;

/// One connection. Its transactions must end before it does.
pub struct Attachment<'a> {
    pub(super) client: &'a Client,
    pub(super) handle: Handle,
}

/// What a connection has read so far. The tables go by their number.
pub struct ReadCounters {
    pub fetches: u64,
    pub natural: BTreeMap<u16, u64>,
    pub indexed: BTreeMap<u16, u64>,
}

/// The rows that a connection has changed so far, also where that was undone.
pub struct WriteCounters {
    /// Inserted or updated.
    pub written: BTreeMap<u16, u64>,
    pub deleted: BTreeMap<u16, u64>,
    pub last_transaction: u64,
}

/// Lets another thread stop what a connection is doing.
#[derive(Clone, Copy)]
pub struct Canceller<'a> {
    client: &'a Client,
    handle: Handle,
}

impl<'a> Attachment<'a> {
    pub fn open(client: &'a Client, path: &Path, connection: &Connection) -> Result<Self> {
        let path = CString::new(text_of(path))?;
        let mut block = parameters_of(connection);
        if connection.asks_for_no_triggers() {
            block = block.byte(isc_dpb_no_db_triggers, 1);
        }
        let block = block.bytes();
        let mut handle = 0;
        // SAFETY: the path ends with a zero, and the block is passed with its length.
        client.call(|status| unsafe {
            (client.isc_attach_database)(
                status,
                ENDS_WITH_ZERO as i16,
                path.as_ptr().cast(),
                &mut handle,
                block.len() as i16,
                block.as_ptr(),
            )
        })?;
        Ok(Self { client, handle })
    }

    /// Forced writes are off in the new database.
    pub fn create(
        client: &'a Client,
        path: &Path,
        connection: &Connection,
        database: &NewDatabase,
    ) -> Result<Self> {
        const UNUSED_DATABASE_TYPE: u16 = 0;
        let path = CString::new(text_of(path))?;
        let mut block = parameters_of(connection)
            .byte(isc_dpb_sql_dialect, database.dialect as u8)
            .byte(isc_dpb_force_write, 0)
            .number(isc_dpb_page_size, database.page_size);
        if let Some(charset) = &database.charset {
            block = block.text(isc_dpb_set_db_charset, charset.name());
        }
        let block = block.bytes();
        let mut handle = 0;
        // SAFETY: the path ends with a zero, and the block is passed with its length.
        client.call(|status| unsafe {
            (client.isc_create_database)(
                status,
                ENDS_WITH_ZERO,
                path.as_ptr().cast(),
                &mut handle,
                block.len() as u16,
                block.as_ptr(),
                UNUSED_DATABASE_TYPE,
            )
        })?;
        Ok(Self { client, handle })
    }

    pub fn canceller(&self) -> Canceller<'a> {
        Canceller {
            client: self.client,
            handle: self.handle,
        }
    }

    pub fn read_counters(&mut self) -> Result<ReadCounters> {
        Ok(ReadCounters {
            fetches: self.number(isc_info_fetches)?,
            natural: self.count_by_table(isc_info_read_seq_count)?,
            indexed: self.count_by_table(isc_info_read_idx_count)?,
        })
    }

    pub fn write_counters(&mut self) -> Result<WriteCounters> {
        let mut written = self.count_by_table(isc_info_insert_count)?;
        for (table, count) in self.count_by_table(isc_info_update_count)? {
            *written.entry(table).or_default() += count;
        }
        Ok(WriteCounters {
            written,
            deleted: self.count_by_table(isc_info_delete_count)?,
            last_transaction: self.last_transaction()?,
        })
    }

    /// The number of the transaction that was started last, by any connection.
    pub fn last_transaction(&mut self) -> Result<u64> {
        self.number(isc_info_next_transaction)
    }

    fn number(&mut self, item: u8) -> Result<u64> {
        let mut bytes = [0; size_of::<u64>()];
        for (byte, answered) in bytes.iter_mut().zip(self.information(item)?) {
            *byte = answered;
        }
        Ok(u64::from_le_bytes(bytes))
    }

    fn count_by_table(&mut self, item: u8) -> Result<BTreeMap<u16, u64>> {
        Ok(counts_by_table(&self.information(item)?))
    }

    fn information(&mut self, item: u8) -> Result<Vec<u8>> {
        let mut answer = vec![0_u8; i16::MAX as usize];
        // SAFETY: the handle is attached, one item is passed as one, and the answer's size is
        // passed.
        self.client.call(|status| unsafe {
            (self.client.isc_database_info)(
                status,
                &mut self.handle,
                1,
                &item,
                i16::MAX,
                answer.as_mut_ptr(),
            )
        })?;
        Ok(first_item(&answer, item).unwrap_or_default().to_vec())
    }
}

impl Drop for Attachment<'_> {
    fn drop(&mut self) {
        // SAFETY: the library checks its handles, and this one is not used again.
        let _ = self
            .client
            .call(|status| unsafe { (self.client.isc_detach_database)(status, &mut self.handle) });
    }
}

impl Canceller<'_> {
    /// The call that is under way fails, or else the next one does.
    pub fn cancel(self) {
        self.send(fb_cancel_raise);
    }

    /// Takes back a `cancel` that no call has met.
    pub fn withdraw(self) {
        self.send(fb_cancel_disable);
        self.send(fb_cancel_enable);
    }

    /// Cancelling fails only if there is nothing to cancel.
    fn send(mut self, option: u16) {
        // SAFETY: this function is made for other threads, and the library checks the handle.
        let _ = self.client.call(|status| unsafe {
            (self.client.fb_cancel_operation)(status, &mut self.handle, option)
        });
    }
}

fn parameters_of(connection: &Connection) -> ConnectionBlock {
    let block = ConnectionBlock::for_database()
        .flag(isc_dpb_utf8_filename)
        .text(isc_dpb_lc_ctype, connection.charset.name())
        .text(isc_dpb_user_name, connection.user());
    match &connection.role {
        Some(role) => block.text(isc_dpb_sql_role_name, role),
        None => block,
    }
}

/// Each entry is a table's number of two bytes and a count, and the numbers rise. A count takes four
/// bytes, or eight from 2^31. Nothing says which, but the upper half of a long count is too small to
/// be the next table's number.
fn counts_by_table(mut answer: &[u8]) -> BTreeMap<u16, u64> {
    let mut counts = BTreeMap::new();
    while let Some((table, rest)) = answer.split_first_chunk()
        && let Some((lower, rest)) = rest.split_first_chunk()
    {
        let table = u16::from_le_bytes(*table);
        let mut count = u64::from(u32::from_le_bytes(*lower));
        answer = rest;
        if let Some((upper, rest)) = rest.split_first_chunk()
            && let upper = u32::from_le_bytes(*upper)
            && upper <= table.into()
        {
            count += u64::from(upper) << u32::BITS;
            answer = rest;
        }
        counts.insert(table, count);
    }
    counts
}

/// `ISC_TEB`.
#[repr(C)]
struct TransactionBlock {
    database: *mut Handle,
    length: i32,
    parameters: *const u8,
}

/// The kinds of transaction that fblab starts. Its own may all write.
#[derive(Clone, Copy)]
pub enum Isolation {
    /// isql's default, which waits for locks.
    Snapshot,
    ReadCommitted,
    ReadCommittedNoWait,
    Replayed(TransactionMode),
}

/// A place for one transaction at a time. One that is dropped is rolled back.
pub struct Transaction<'a> {
    client: &'a Client,
    /// The handle is zero while there is none. A statement such as `COMMIT` changes it.
    pub(super) handle: Handle,
}

impl<'a> Transaction<'a> {
    pub fn not_started(attachment: &Attachment<'a>) -> Self {
        Self {
            client: attachment.client,
            handle: 0,
        }
    }

    pub fn is_open(&self) -> bool {
        self.handle != 0
    }

    /// Does nothing if the transaction is open.
    pub fn start(&mut self, attachment: &mut Attachment, isolation: Isolation) -> Result<()> {
        if self.is_open() {
            return Ok(());
        }
        let parameters = isolation.parameters();
        let block = TransactionBlock {
            database: &mut attachment.handle,
            length: parameters.len() as i32,
            parameters: parameters.as_ptr(),
        };
        // SAFETY: one block is passed as one, and it points to a live handle.
        self.client.call(|status| unsafe {
            (self.client.isc_start_multiple)(status, &mut self.handle, 1, (&raw const block).cast())
        })?;
        Ok(())
    }

    pub fn commit(&mut self) -> Result<()> {
        if self.is_open() {
            // SAFETY: the transaction is live.
            self.client.call(|status| unsafe {
                (self.client.isc_commit_transaction)(status, &mut self.handle)
            })?;
        }
        Ok(())
    }

    pub fn roll_back(&mut self) -> Result<()> {
        if self.is_open() {
            // SAFETY: the transaction is live.
            self.client.call_despite_cancel(|status| unsafe {
                (self.client.isc_rollback_transaction)(status, &mut self.handle)
            })?;
        }
        Ok(())
    }
}

impl Drop for Transaction<'_> {
    fn drop(&mut self) {
        let _ = self.roll_back();
    }
}

impl Isolation {
    fn parameters(self) -> Vec<u8> {
        let read_committed = [
            isc_tpb_version3,
            isc_tpb_write,
            isc_tpb_read_committed,
            isc_tpb_rec_version,
        ];
        match self {
            Self::Snapshot => vec![isc_tpb_version3],
            Self::ReadCommitted => [&read_committed[..], &[isc_tpb_wait]].concat(),
            Self::ReadCommittedNoWait => [&read_committed[..], &[isc_tpb_nowait]].concat(),
            Self::Replayed(mode) => transaction_parameters(mode),
        }
    }
}

fn transaction_parameters(mode: TransactionMode) -> Vec<u8> {
    let access = if mode.is_read_only {
        isc_tpb_read
    } else {
        isc_tpb_write
    };
    let isolation: &[u8] = match mode.isolation {
        IsolationLevel::Snapshot => &[isc_tpb_concurrency],
        IsolationLevel::TableStability => &[isc_tpb_consistency],
        IsolationLevel::ReadCommitted => &[isc_tpb_read_committed, isc_tpb_rec_version],
        IsolationLevel::ReadCommittedNoRecordVersion => {
            &[isc_tpb_read_committed, isc_tpb_no_rec_version]
        }
    };
    [&[isc_tpb_version3, isc_tpb_nowait, access], isolation].concat()
}

const PIECE_BYTES: u16 = 32_000;

impl Attachment<'_> {
    pub fn read_blob(
        &mut self,
        transaction: &mut Transaction,
        id: u64,
        on_piece: &mut dyn FnMut(&[u8]),
    ) -> Result<()> {
        let client = self.client;
        let mut blob: Handle = 0;
        // SAFETY: the handles are live, the id has its eight bytes, and there are no parameters.
        client.call(|status| unsafe {
            (client.isc_open_blob2)(
                status,
                &mut self.handle,
                &mut transaction.handle,
                &mut blob,
                &id,
                0,
                null(),
            )
        })?;
        let read = self.read_pieces(blob, on_piece);
        // SAFETY: the blob is open, and is not used again.
        let closed = client.call(|status| unsafe { (client.isc_close_blob)(status, &mut blob) });
        read.and(closed.map(drop))
    }

    fn read_pieces(&self, mut blob: Handle, on_piece: &mut dyn FnMut(&[u8])) -> Result<()> {
        let client = self.client;
        let mut piece = vec![0; PIECE_BYTES.into()];
        loop {
            let mut length = 0;
            // SAFETY: the blob is open, and the buffer is passed with its size.
            let code = client.call_expecting(&[isc_segment, isc_segstr_eof], |status| unsafe {
                let buffer = piece.as_mut_ptr();
                (client.isc_get_segment)(status, &mut blob, &mut length, PIECE_BYTES, buffer)
            })?;
            if code as i64 == isc_segstr_eof {
                return Ok(());
            }
            on_piece(&piece[..length.into()]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_count_does_not_shift_the_later_tables() {
        let counts = [
            (0, 1),
            (128, 1 << 31),
            (129, 65_536),
            (130, (5 << 32) + 7),
            (131, 9),
            (132, 1 << 33),
        ];
        let mut answer = Vec::new();
        for (table, count) in counts {
            let length = if count < 1 << 31 { 4 } else { 8 };
            answer.extend(u16::to_le_bytes(table));
            answer.extend(&u64::to_le_bytes(count)[..length]);
        }
        assert_eq!(counts_by_table(&answer), BTreeMap::from(counts));
    }
}
