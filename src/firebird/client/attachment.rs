//! A connection to one database, and its counters.

use std::collections::BTreeMap;
use std::ffi::CString;
use std::path::Path;

use anyhow::Result;

use super::library::{Client, ENDS_WITH_ZERO, Handle, first_item};
use crate::firebird::connection::{Connection, NewDatabase};
use crate::firebird::constants::{
    fb_cancel_disable, fb_cancel_enable, fb_cancel_raise, isc_dpb_force_write, isc_dpb_lc_ctype,
    isc_dpb_no_db_triggers, isc_dpb_page_size, isc_dpb_set_db_charset, isc_dpb_sql_dialect,
    isc_dpb_sql_role_name, isc_dpb_user_name, isc_dpb_utf8_filename, isc_info_fetches,
    isc_info_read_idx_count, isc_info_read_seq_count,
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
        let mut fetches = [0; size_of::<u64>()];
        for (byte, answered) in fetches.iter_mut().zip(self.information(isc_info_fetches)?) {
            *byte = answered;
        }
        Ok(ReadCounters {
            fetches: u64::from_le_bytes(fetches),
            natural: self.count_by_table(isc_info_read_seq_count)?,
            indexed: self.count_by_table(isc_info_read_idx_count)?,
        })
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

    /// It fails only if there is nothing to cancel.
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
