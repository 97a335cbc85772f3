//! The embedded Services API.

use std::ptr::{null, null_mut};

use anyhow::{Context, Result};

use super::library::{Client, Handle, first_item};
use crate::firebird::constants::{
    isc_info_data_not_ready, isc_info_svc_line, isc_info_svc_server_version, isc_info_svc_timeout,
    isc_info_truncated, isc_spb_user_name, isc_spb_utf8_filename,
};
use crate::firebird::parameters::{ConnectionBlock, USER};
use crate::host;

const MAX_ANSWER_BYTES: usize = 16384;
/// After an empty line, each of these says that more will come.
const PENDING: [u8; 3] = [
    isc_info_data_not_ready,
    isc_info_svc_timeout,
    isc_info_truncated,
];
const MALFORMED: &str = "the service's answer is malformed";

/// The answer to a request for a line.
#[derive(Debug, PartialEq, Eq)]
enum LineAnswer<'a> {
    Line(&'a [u8]),
    /// The job goes on. To detach now would cut it short.
    NotYet,
    End,
}

impl<'a> LineAnswer<'a> {
    fn of(answer: &'a [u8]) -> Option<Self> {
        /// The tag and the length of an item.
        const ITEM_HEAD: usize = 3;
        let line = first_item(answer, isc_info_svc_line)?;
        if !line.is_empty() {
            return Some(Self::Line(line));
        }
        let is_pending = answer
            .get(ITEM_HEAD)
            .is_some_and(|mark| PENDING.contains(mark));
        Some(if is_pending { Self::NotYet } else { Self::End })
    }
}

/// A connection to the engine's service manager.
pub struct Service<'a> {
    client: &'a Client,
    handle: Handle,
}

impl<'a> Service<'a> {
    pub fn attach(client: &'a Client) -> Result<Self> {
        const NAME: &[u8] = b"service_mgr";
        let block = ConnectionBlock::for_service()
            .flag(isc_spb_utf8_filename)
            .text(isc_spb_user_name, USER);
        let block = block.bytes();
        let mut handle = 0;
        // SAFETY: each buffer is passed with its length and outlives the call.
        client.call(|status| unsafe {
            (client.isc_service_attach)(
                status,
                NAME.len() as u16,
                NAME.as_ptr(),
                &mut handle,
                block.len() as u16,
                block.as_ptr(),
            )
        })?;
        Ok(Self { client, handle })
    }

    pub fn start(&mut self, request: &[u8]) -> Result<()> {
        // SAFETY: the handle is attached, and the request is passed with its length.
        self.client.call(|status| unsafe {
            (self.client.isc_service_start)(
                status,
                &mut self.handle,
                null_mut(),
                request.len() as u16,
                request.as_ptr(),
            )
        })?;
        Ok(())
    }

    /// Waits for the job's next line of output. `None` once the job has ended.
    pub fn next_line(&mut self) -> Result<Option<String>> {
        loop {
            match LineAnswer::of(&self.query(isc_info_svc_line)?).context(MALFORMED)? {
                LineAnswer::Line(line) => return Ok(Some(host::engine_text(line))),
                LineAnswer::End => return Ok(None),
                LineAnswer::NotYet => {}
            }
        }
    }

    pub fn version(&mut self) -> Result<String> {
        let answer = self.query(isc_info_svc_server_version)?;
        first_item(&answer, isc_info_svc_server_version)
            .map(host::engine_text)
            .context(MALFORMED)
    }

    fn query(&mut self, item: u8) -> Result<Vec<u8>> {
        let mut answer = vec![0_u8; MAX_ANSWER_BYTES];
        // SAFETY: the handle is attached, one item is passed as one, and the answer's size is
        // passed.
        self.client.call(|status| unsafe {
            let size = answer.len() as u16;
            (self.client.isc_service_query)(
                status,
                &mut self.handle,
                null_mut(),
                0,
                null(),
                1,
                &item,
                size,
                answer.as_mut_ptr(),
            )
        })?;
        Ok(answer)
    }
}

impl Drop for Service<'_> {
    fn drop(&mut self) {
        // SAFETY: the handle is attached and not used again.
        let _ = self
            .client
            .call(|status| unsafe { (self.client.isc_service_detach)(status, &mut self.handle) });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::firebird::constants::isc_info_end;

    #[test]
    fn an_empty_line_ends_the_job_only_if_the_service_has_nothing_pending() {
        assert_eq!(
            LineAnswer::of(&[isc_info_svc_line, 1, 0, b' ', isc_info_end]),
            Some(LineAnswer::Line(b" "))
        );
        assert_eq!(
            LineAnswer::of(&[
                isc_info_svc_line,
                0,
                0,
                isc_info_data_not_ready,
                isc_info_end
            ]),
            Some(LineAnswer::NotYet)
        );
        assert_eq!(
            LineAnswer::of(&[isc_info_svc_line, 0, 0, isc_info_svc_timeout, isc_info_end]),
            Some(LineAnswer::NotYet)
        );
        assert_eq!(
            LineAnswer::of(&[isc_info_svc_line, 0, 0, isc_info_end]),
            Some(LineAnswer::End)
        );
    }
}
