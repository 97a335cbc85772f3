//! A transaction, which may not have started yet.

use anyhow::Result;

use super::attachment::Attachment;
use super::library::{Client, Handle};
use crate::firebird::connection::{IsolationLevel, TransactionMode};
use crate::firebird::constants::{
    isc_tpb_concurrency, isc_tpb_consistency, isc_tpb_no_rec_version, isc_tpb_nowait, isc_tpb_read,
    isc_tpb_read_committed, isc_tpb_rec_version, isc_tpb_version3, isc_tpb_wait, isc_tpb_write,
};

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
    /// It is zero while there is none. A statement such as `COMMIT` changes it.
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

    /// It does nothing if the transaction is open.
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
            Self::Replayed(mode) => parameters_of(mode),
        }
    }
}

fn parameters_of(mode: TransactionMode) -> Vec<u8> {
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
