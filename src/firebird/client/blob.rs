//! Reads a blob piece by piece, so that its size does not matter.

use std::ptr::null;

use anyhow::Result;

use super::attachment::Attachment;
use super::library::Handle;
use super::transaction::Transaction;
use crate::firebird::constants::{isc_segment, isc_segstr_eof};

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
