//! Builders for the API's two forms of parameter block. The tags are in `constants`.

use serde::{Deserialize, Serialize};

use super::constants::{
    isc_dpb_version1, isc_spb_current_version, isc_spb_options, isc_spb_version,
};

/// The user of every connection. An embedded engine asks for no password.
pub const USER: &str = "SYSDBA";

/// The parameters of a connection. Each item is a tag, a length of one byte, and a value.
pub struct ConnectionBlock(Vec<u8>);

impl ConnectionBlock {
    pub fn for_database() -> Self {
        Self(vec![isc_dpb_version1])
    }

    pub fn for_service() -> Self {
        Self(vec![isc_spb_version, isc_spb_current_version])
    }

    pub fn flag(self, tag: u8) -> Self {
        self.item(tag, &[])
    }

    pub fn byte(self, tag: u8, value: u8) -> Self {
        self.item(tag, &[value])
    }

    pub fn number(self, tag: u8, value: u32) -> Self {
        self.item(tag, &value.to_le_bytes())
    }

    pub fn text(self, tag: u8, value: &str) -> Self {
        self.item(tag, value.as_bytes())
    }

    fn item(mut self, tag: u8, value: &[u8]) -> Self {
        self.0.push(tag);
        self.0.push(value.len() as u8);
        self.0.extend(value);
        self
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }
}

/// The parameters of a service's job. Only a text has a length, which takes two bytes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ServiceBlock(Vec<u8>);

impl ServiceBlock {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn flag(mut self, tag: u8) -> Self {
        self.0.push(tag);
        self
    }

    pub fn byte(mut self, tag: u8, value: u8) -> Self {
        self.0.extend([tag, value]);
        self
    }

    pub fn number(mut self, tag: u8, value: u32) -> Self {
        self.0.push(tag);
        self.0.extend(value.to_le_bytes());
        self
    }

    /// Adds nothing for `None`.
    pub fn optional_number(self, tag: u8, value: Option<u32>) -> Self {
        match value {
            Some(value) => self.number(tag, value),
            None => self,
        }
    }

    /// The job's switches, as bits.
    pub fn options(self, bits: u32) -> Self {
        self.number(isc_spb_options, bits)
    }

    pub fn text(mut self, tag: u8, value: &str) -> Self {
        self.0.push(tag);
        self.0.extend((value.len() as u16).to_le_bytes());
        self.0.extend(value.as_bytes());
        self
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }
}
