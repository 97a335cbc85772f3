//! Statements that differ only in their values.

use std::collections::HashMap;

use anyhow::Result;
use xxhash_rust::xxh3::xxh3_128;

use crate::firebird::sql::fingerprint;
use crate::support::error::refuse;
use crate::support::units::{Bytes, MB, grouped};

pub const MAX_GROUPS: usize = 20_000;
const MAX_TEXT_BYTES: Bytes = Bytes(32 * MB);

/// The statements with one fingerprint.
pub struct Group {
    pub fingerprint: String,
    /// Whether a finish has shown that it changes no page. It is `None` before the first finish.
    pub only_reads: Option<bool>,
}

/// All groups of a trace, in the order in which they came up.
#[derive(Default)]
pub struct Groups {
    pub all: Vec<Group>,
    by_hash: HashMap<u128, usize>,
    text_bytes: u64,
}

/// What a statement does to its transaction, if it is one of those that only control it.
pub enum Control {
    Begin,
    End { commits: bool, retains: bool },
}

impl Groups {
    /// Returns the index of the statement's group.
    pub fn find_or_add(&mut self, sql: &str) -> Result<usize> {
        let fingerprint = fingerprint(sql);
        let hash = xxh3_128(fingerprint.as_bytes());
        if let Some(&index) = self.by_hash.get(&hash) {
            return Ok(index);
        }
        self.text_bytes += fingerprint.len() as u64;
        if self.all.len() == MAX_GROUPS || Bytes(self.text_bytes) > MAX_TEXT_BYTES {
            return Err(refuse(
                format!(
                    "it has over {} distinct statements, or over {MAX_TEXT_BYTES} of them, which \
                     is the limit",
                    grouped(MAX_GROUPS as u64)
                ),
                "Trace a shorter time, or leave generated statements out with `exclude_filter`.",
            ));
        }
        self.by_hash.insert(hash, self.all.len());
        self.all.push(Group {
            fingerprint,
            only_reads: None,
        });
        Ok(self.all.len() - 1)
    }
}

impl Group {
    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.fingerprint.split(' ')
    }

    fn has(&self, word: &str) -> bool {
        self.words().any(|own| own == word)
    }

    pub fn control(&self) -> Option<Control> {
        let mut words = self.words();
        let commits = match (words.next()?, words.next()) {
            ("SET", Some("TRANSACTION")) => return Some(Control::Begin),
            ("COMMIT", _) => true,
            ("ROLLBACK", _) if !self.has("TO") => false,
            _ => return None,
        };
        let retains = self.has("RETAIN");
        Some(Control::End { commits, retains })
    }

    pub fn is_query(&self) -> bool {
        matches!(self.words().next(), Some("SELECT" | "WITH"))
    }

    /// Whether the client can do other things between its start and its finish.
    pub fn may_be_a_cursor(&self) -> bool {
        let is_block = self.fingerprint.starts_with("EXECUTE BLOCK ");
        self.is_query() || self.has(if is_block { "SUSPEND" } else { "RETURNING" })
    }

    /// Whether its own text shows nothing that later statements could depend on.
    pub fn is_plain_query(&self) -> bool {
        const EFFECTS: [&str; 5] = ["GEN_ID", "NEXT", "LOCK", "UPDATE", "RDB$SET_CONTEXT"];
        self.is_query() && !self.words().any(|word| EFFECTS.contains(&word))
    }

    pub fn ends_other_connections(&self) -> bool {
        self.fingerprint.starts_with("DELETE FROM MON$")
    }
}
