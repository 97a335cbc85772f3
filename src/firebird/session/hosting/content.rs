//! Hashes a statement's rows as they are fetched.

use anyhow::Result;
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64, xxh3_64_with_seed};

use super::connected::Connected;
use crate::firebird::charset::Charset;
use crate::firebird::client::Value;
use crate::firebird::session::trial::{Content, RowsWanted};
use crate::firebird::sql::{ResultOrder, result_order};

/// So much of a value is shown.
const MAX_SHOWN_BYTES: usize = 120;
const HASH_OF_NULL: u64 = 0;
const HASH_OF_UNREAD: u64 = 1;

/// The content of one result, while it grows.
pub struct ContentReader {
    content: Content,
    order: ResultOrder,
    wanted: RowsWanted,
}

impl ContentReader {
    pub fn new(sql: &str, columns: &[&str], wanted: RowsWanted) -> Self {
        Self {
            content: Content {
                has_only_nulls: true,
                ..Content::default()
            },
            order: result_order(sql, columns),
            wanted,
        }
    }

    pub fn take_row(&mut self, connected: &mut Connected) -> Result<()> {
        let mut hashes = Vec::new();
        for column in 0..connected.prepared.output.column_count() {
            hashes.push(self.hash_of(column, connected)?);
        }
        let row_hash = hashes.iter().copied().fold(0, followed_by);
        let content = &mut self.content;
        content.has_only_nulls &= hashes.iter().all(|&hash| hash == HASH_OF_NULL);
        content.values = content.values.wrapping_add(row_hash);
        content.order = match &self.order {
            ResultOrder::Any => 0,
            ResultOrder::WholeRows => followed_by(content.order, row_hash),
            ResultOrder::Columns(keys) => {
                let keys = keys.iter().map(|&column| hashes[column]);
                keys.fold(content.order, followed_by)
            }
        };
        match self.wanted {
            RowsWanted::Hashes { one_in } if row_hash.is_multiple_of(one_in) => {
                content.row_hashes.push(row_hash);
            }
            RowsWanted::Row { hash } if hash == row_hash && content.row.is_none() => {
                let values = (0..hashes.len()).map(|column| literal(column, connected));
                content.row = Some(values.collect::<Result<_>>()?);
            }
            _ => {}
        }
        Ok(())
    }

    pub fn finish(self) -> Content {
        self.content
    }

    fn hash_of(&mut self, column: usize, connected: &mut Connected) -> Result<u64> {
        Ok(match connected.prepared.output.value(column) {
            Value::Null => HASH_OF_NULL,
            // It is the row's place in fblab's own copy.
            _ if connected.prepared.output.is_a_row_address(column) => HASH_OF_UNREAD,
            Value::Plain(text) => xxh3_64(text.as_bytes()),
            Value::Text(bytes) | Value::Binary(bytes) => xxh3_64(bytes),
            Value::Blob { id, .. } => {
                let mut hasher = Xxh3Default::new();
                connected.read_blob(id, &mut |piece| hasher.update(piece))?;
                hasher.digest()
            }
            Value::Unread => {
                self.content.has_unread_values = true;
                HASH_OF_UNREAD
            }
        })
    }
}

fn followed_by(earlier: u64, next: u64) -> u64 {
    xxh3_64_with_seed(&next.to_le_bytes(), earlier)
}

/// A column of the fetched row, as SQL would write it.
fn literal(column: usize, connected: &mut Connected) -> Result<String> {
    let charset = connected.connection.charset.clone();
    Ok(match connected.prepared.output.value(column) {
        Value::Null => "NULL".to_owned(),
        Value::Plain(text) => text,
        Value::Text(bytes) => quoted(bytes, bytes.len(), Some(&charset)),
        Value::Binary(bytes) => quoted(bytes, bytes.len(), None),
        Value::Blob { id, is_text } => {
            let mut start = Vec::new();
            let mut length = 0;
            connected.read_blob(id, &mut |piece| {
                length += piece.len();
                if start.len() < MAX_SHOWN_BYTES {
                    start.extend(piece);
                }
            })?;
            quoted(&start, length, is_text.then_some(&charset))
        }
        Value::Unread => "(not read)".to_owned(),
    })
}

/// `start` is the start of a value of `length` bytes. With no character set, it is binary.
fn quoted(start: &[u8], length: usize, charset: Option<&Charset>) -> String {
    let shown = &start[..start.len().min(MAX_SHOWN_BYTES)];
    let literal = match charset {
        Some(charset) => {
            let text: String = charset.decode(shown).chars().map(visible).collect();
            format!("'{}'", text.replace('\'', "''"))
        }
        None => format!("x'{}'", hex::encode_upper(shown)),
    };
    if shown.len() == length {
        return literal;
    }
    format!("{literal}… ({length} bytes)")
}

/// Unicode has a picture for each control character, such as ␊.
fn visible(character: char) -> char {
    const FIRST_PICTURE: u32 = 0x2400;
    if character >= ' ' {
        return character;
    }
    char::from_u32(FIRST_PICTURE + u32::from(character)).unwrap_or(character)
}
