//! The embedded Services API.

use std::ptr::{null, null_mut};

use anyhow::{Context, Result};

use super::{Client, Handle, first_item};
use crate::firebird::job::USER;
use crate::host;

const ISC_INFO_TRUNCATED: u8 = 2;
const ISC_INFO_DATA_NOT_READY: u8 = 4;
const ISC_INFO_SVC_SERVER_VERSION: u8 = 55;
const ISC_INFO_SVC_LINE: u8 = 62;
const ISC_INFO_SVC_TIMEOUT: u8 = 64;
const MALFORMED: &str = "the service's answer is malformed";

/// The answer to a request for a line.
#[derive(Debug, PartialEq, Eq)]
enum Reply<'a> {
    Line(&'a [u8]),
    /// The job goes on. To detach now would cut it short.
    NotYet,
    End,
}

impl<'a> Reply<'a> {
    fn of(answer: &'a [u8]) -> Option<Self> {
        /// The tag and the length of an item.
        const ITEM_HEAD: usize = 3;
        let line = first_item(answer, ISC_INFO_SVC_LINE)?;
        Some(match answer.get(ITEM_HEAD) {
            _ if !line.is_empty() => Self::Line(line),
            Some(&(ISC_INFO_DATA_NOT_READY | ISC_INFO_SVC_TIMEOUT | ISC_INFO_TRUNCATED)) => Self::NotYet,
            _ => Self::End,
        })
    }
}

pub struct Service<'a> {
    client: &'a Client,
    handle: Handle,
}

impl<'a> Service<'a> {
    pub fn attach(client: &'a Client) -> Result<Self> {
        const NAME: &[u8] = b"service_mgr";
        // Version 2, paths in UTF-8, the user.
        let block = [&[2, 2, 118, 0, 28, USER.len() as u8], USER.as_bytes()].concat();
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
            match Reply::of(&self.query(ISC_INFO_SVC_LINE)?).context(MALFORMED)? {
                Reply::Line(line) => return Ok(Some(host::engine_text(line))),
                Reply::End => return Ok(None),
                Reply::NotYet => {}
            }
        }
    }

    pub fn version(&mut self) -> Result<String> {
        let answer = self.query(ISC_INFO_SVC_SERVER_VERSION)?;
        first_item(&answer, ISC_INFO_SVC_SERVER_VERSION).map(host::engine_text).context(MALFORMED)
    }

    fn query(&mut self, item: u8) -> Result<Vec<u8>> {
        let mut answer = vec![0_u8; 16384];
        // SAFETY: the handle is attached, one item is passed as one, and the answer's size is passed.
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
        let _ = self.client.call(|status| unsafe { (self.client.isc_service_detach)(status, &mut self.handle) });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_empty_line_ends_the_job_only_if_the_service_has_nothing_pending() {
        const ISC_INFO_END: u8 = 1;
        assert_eq!(Reply::of(&[ISC_INFO_SVC_LINE, 1, 0, b' ', ISC_INFO_END]), Some(Reply::Line(b" ")));
        assert_eq!(Reply::of(&[ISC_INFO_SVC_LINE, 0, 0, ISC_INFO_DATA_NOT_READY, ISC_INFO_END]), Some(Reply::NotYet));
        assert_eq!(Reply::of(&[ISC_INFO_SVC_LINE, 0, 0, ISC_INFO_SVC_TIMEOUT, ISC_INFO_END]), Some(Reply::NotYet));
        assert_eq!(Reply::of(&[ISC_INFO_SVC_LINE, 0, 0, ISC_INFO_END]), Some(Reply::End));
    }
}
