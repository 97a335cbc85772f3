//! The embedded Services API.

use std::ptr::{null, null_mut};

use anyhow::{Context, Result};

use super::{Client, Handle, first_item};
use crate::firebird::job::USER;
use crate::host;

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
        Ok(Some(self.query(62)?).filter(|line| !line.is_empty()))
    }

    pub fn version(&mut self) -> Result<String> {
        self.query(55)
    }

    fn query(&mut self, item: u8) -> Result<String> {
        let mut answer = [0_u8; 16384];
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
        first_item(&answer, item).map(host::engine_text).context("the service's answer is malformed")
    }
}

impl Drop for Service<'_> {
    fn drop(&mut self) {
        // SAFETY: the handle is attached and not used again.
        let _ = self.client.call(|status| unsafe { (self.client.isc_service_detach)(status, &mut self.handle) });
    }
}
