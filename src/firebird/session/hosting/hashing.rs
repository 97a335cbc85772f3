//! Hashes rows as they are fetched: whole, and column by column.

use std::collections::HashSet;
use std::sync::LazyLock;

use anyhow::Result;
use jiff::civil::{Date, DateTime, Time};
use regex::bytes::Regex;
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64, xxh3_64_with_seed};

use crate::firebird::charset::Charset;
use crate::firebird::client::{Attachment, Row, Transaction, Value};
use crate::firebird::observing::FIRST_USER_TABLE;
use crate::firebird::session::content::{
    ColumnDigest, Content, Focus, Part, PartName, Property, RowsWanted,
};
use crate::firebird::sql::ResultOrder;

/// Maximum bytes of a value shown in a report.
const MAX_SHOWN_BYTES: usize = 120;
/// A blob's pattern is that of its start.
const MAX_PATTERN_BYTES: usize = 4000;
/// A column with more different values than this has no hash of them.
const MAX_DISTINCT: usize = 1000;
/// A number with fewer digits may be a counter or a duration, whose length means nothing.
const DIGITS_OF_A_CODE: usize = 7;
const HASH_OF_NULL: u64 = 0;
const HASH_OF_UNREAD: u64 = 1;
/// The pattern and the length of every number and time.
const HASH_OF_PLAIN: u64 = 2;
const SECONDS_PER_DAY: i64 = 24 * 60 * 60;

/// A row that has just been fetched, with what its blobs are read through.
pub struct FetchedRow<'r, 'a> {
    pub row: &'r Row,
    pub attachment: &'r mut Attachment<'a>,
    pub transaction: &'r mut Transaction<'a>,
    pub charset: &'r Charset,
}

/// The content of one statement, while it grows.
pub struct ContentReader {
    pub content: Content,
    wanted: RowsWanted,
    /// Whether a value that has the form of a row's address is taken for one. Stored code may pass one
    /// on in a CHAR(8).
    pub expects_row_addresses: bool,
    /// In the host's time zone, as the engine's clock is.
    started: DateTime,
}

/// One part, while it grows.
pub struct PartReader {
    part: Part,
    order: ResultOrder,
    /// The hash of the last row's sort keys.
    last_key: Option<u64>,
    /// Empty if only whole rows are hashed.
    columns: Vec<ColumnReader>,
}

/// The hashes of one row.
pub struct HashedRow {
    pub hash: u64,
    values: Vec<HashedValue>,
}

#[derive(Clone, Copy)]
struct HashedValue {
    value: u64,
    pattern: u64,
    length: u64,
    /// The seconds from the statement's start, if the value is a time or has one in its text.
    clock: Option<i64>,
}

#[derive(Default)]
struct ColumnReader {
    name: String,
    values: u64,
    order: u64,
    distinct: HashSet<u64>,
    patterns: HashSet<u64>,
    lengths: HashSet<u64>,
    clock: Option<[i64; 2]>,
}

impl ContentReader {
    pub fn new(wanted: RowsWanted) -> Self {
        Self {
            content: Content::default(),
            wanted,
            expects_row_addresses: false,
            started: jiff::ZonedDateTime::now().datetime(),
        }
    }

    pub fn begin_part(&self, name: PartName, columns: &[&str], order: ResultOrder) -> PartReader {
        let columns = columns.iter().filter(|_| self.wants_columns());
        let columns = columns.map(|&name| ColumnReader {
            name: name.to_owned(),
            ..ColumnReader::default()
        });
        PartReader {
            part: Part {
                name,
                rows: 0,
                values: 0,
                columns: Vec::new(),
            },
            order,
            last_key: None,
            columns: columns.collect(),
        }
    }

    fn wants_columns(&self) -> bool {
        self.wanted != RowsWanted::Nothing
    }

    pub fn hash_row(&mut self, row: &mut FetchedRow) -> Result<HashedRow> {
        let columns = 0..row.row.column_count();
        let values = columns.map(|column| self.hash_value(row, column));
        Ok(HashedRow::of(values.collect::<Result<_>>()?))
    }

    pub fn add_row(
        &mut self,
        part: &mut PartReader,
        hashed: &HashedRow,
        row: &mut FetchedRow,
    ) -> Result<()> {
        if self.add(part, hashed) {
            let literals = (0..hashed.values.len()).map(|column| row.literal(column));
            self.content.row = Some(literals.collect::<Result<_>>()?);
        }
        Ok(())
    }

    /// Adds a part that is one number.
    pub fn add_number(&mut self, name: PartName, column: &str, number: i64) {
        let mut part = self.begin_part(name, &[column], ResultOrder::Any);
        let text = number.to_string();
        let hashed = HashedRow::of(vec![self.hash_plain(&text)]);
        if self.add(&mut part, &hashed) {
            self.content.row = Some(vec![text]);
        }
        self.end_part(part);
    }

    /// Returns whether the row's values are wanted.
    fn add(&mut self, reader: &mut PartReader, row: &HashedRow) -> bool {
        let content = &mut self.content;
        reader.part.rows += 1;
        reader.part.values = reader.part.values.wrapping_add(row.hash);
        content.order = match &reader.order {
            ResultOrder::Any => content.order,
            ResultOrder::WholeRows => followed_by(content.order, row.hash),
            ResultOrder::Columns(keys) => {
                let keys = keys.iter().map(|&column| row.values[column].value);
                let key = keys.fold(0, followed_by);
                content.has_ties |= reader.last_key.replace(key) == Some(key);
                followed_by(content.order, key)
            }
        };
        for (index, (column, value)) in reader.columns.iter_mut().zip(&row.values).enumerate() {
            column.add(value, reader.order.has(index));
        }
        let hash_in = |focus: &Focus| {
            row.hash_in(focus)
                .filter(|_| focus.part == reader.part.name)
        };
        match &self.wanted {
            RowsWanted::Hashes { focus, one_in } => {
                let sampled = hash_in(focus).filter(|hash| hash.is_multiple_of(*one_in));
                content.row_hashes.extend(sampled);
                false
            }
            RowsWanted::Row { focus, hash } => {
                content.row.is_none() && hash_in(focus) == Some(*hash)
            }
            RowsWanted::Nothing | RowsWanted::Columns => false,
        }
    }

    pub fn end_part(&mut self, reader: PartReader) {
        let PartReader { part, columns, .. } = reader;
        if part.rows > 0 || part.name == PartName::Result {
            let columns = columns.into_iter().map(ColumnReader::finish).collect();
            self.content.parts.push(Part { columns, ..part });
        }
    }

    fn hash_value(&mut self, row: &mut FetchedRow, column: usize) -> Result<HashedValue> {
        Ok(match row.row.value(column) {
            Value::Null => HashedValue::constant(HASH_OF_NULL),
            // It is the row's place in fblab's own copy.
            _ if row.row.is_a_row_address(column) => HashedValue::constant(HASH_OF_UNREAD),
            Value::Text(bytes) | Value::Binary(bytes)
                if self.expects_row_addresses && is_like_a_row_address(bytes) =>
            {
                HashedValue::constant(HASH_OF_UNREAD)
            }
            Value::Plain(text) => self.hash_plain(&text),
            Value::Text(bytes) => self.hash_bytes(xxh3_64(bytes), bytes, bytes.len(), true),
            Value::Binary(bytes) => self.hash_bytes(xxh3_64(bytes), bytes, bytes.len(), false),
            Value::Blob { id, is_text } => {
                let (hash, start, length) = row.read_blob(id, MAX_PATTERN_BYTES)?;
                self.hash_bytes(hash, &start, length, is_text)
            }
            Value::Unread => {
                self.content.has_unread_values = true;
                HashedValue::constant(HASH_OF_UNREAD)
            }
        })
    }

    fn hash_plain(&self, text: &str) -> HashedValue {
        HashedValue {
            value: xxh3_64(text.as_bytes()),
            clock: self.seconds_from_the_start(text.as_bytes()),
            ..HashedValue::constant(HASH_OF_PLAIN)
        }
    }

    /// `start` is the start of a value of `length` bytes, whose hash is `value`.
    fn hash_bytes(&self, value: u64, start: &[u8], length: usize, is_text: bool) -> HashedValue {
        let start = if is_text && self.wants_columns() {
            start
        } else {
            &[]
        };
        let (pattern, digits_of_counters) = pattern_of(start);
        HashedValue {
            value,
            pattern: xxh3_64(&pattern),
            length: followed_by(HASH_OF_PLAIN, (length - digits_of_counters) as u64),
            clock: self.seconds_from_the_start(start),
        }
    }

    fn seconds_from_the_start(&self, text: &[u8]) -> Option<i64> {
        static MOMENT: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?-u)(?:(\d{4}-\d\d-\d\d) )?(\d\d:\d\d:\d\d)").expect("constant")
        });
        if !self.wants_columns() || !text.contains(&b':') {
            return None;
        }
        let found = MOMENT.captures(text)?;
        let group = |index| str::from_utf8(found.get(index)?.as_bytes()).ok();
        let time: Time = group(2)?.parse().ok()?;
        let Some(date) = group(1).and_then(|date| date.parse::<Date>().ok()) else {
            let seconds = time.duration_since(self.started.time()).as_secs();
            // The nearer way round the clock.
            let half_a_day = SECONDS_PER_DAY / 2;
            return Some((seconds + half_a_day).rem_euclid(SECONDS_PER_DAY) - half_a_day);
        };
        Some(
            date.to_datetime(time)
                .duration_since(self.started)
                .as_secs(),
        )
    }
}

/// An address has its table's number in two bytes, two zeros in all but huge tables, and the
/// row's number.
fn is_like_a_row_address(bytes: &[u8]) -> bool {
    matches!(*bytes, [low, high, 0, 0, _, _, _, _] if u16::from_le_bytes([low, high]) >= FIRST_USER_TABLE)
}

/// The text with `x` for each word and number, and the count of the digits in its short numbers.
fn pattern_of(text: &[u8]) -> (Vec<u8>, usize) {
    let is_in_a_word = |byte: &u8| byte.is_ascii_alphanumeric() || !byte.is_ascii();
    let mut pattern = Vec::new();
    let mut digits_of_counters = 0;
    for run in text.chunk_by(|a, b| is_in_a_word(a) && is_in_a_word(b)) {
        let is_number = run.iter().all(u8::is_ascii_digit);
        let is_padded = run.len() > 1 && run[0] == b'0';
        if is_number && !is_padded && run.len() < DIGITS_OF_A_CODE {
            digits_of_counters += run.len();
        }
        pattern.push(if is_in_a_word(&run[0]) { b'x' } else { run[0] });
    }
    (pattern, digits_of_counters)
}

impl HashedRow {
    fn of(values: Vec<HashedValue>) -> Self {
        let hash = values.iter().map(|one| one.value).fold(0, followed_by);
        Self { hash, values }
    }

    fn hash_in(&self, focus: &Focus) -> Option<u64> {
        let Some((column, property)) = focus.column else {
            return Some(self.hash);
        };
        let hashed = self.values.get(column)?;
        Some(match property {
            Property::Values | Property::DistinctValues | Property::Order => hashed.value,
            Property::Pattern => hashed.pattern,
            Property::Length => hashed.length,
        })
    }
}

impl HashedValue {
    fn constant(hash: u64) -> Self {
        Self {
            value: hash,
            pattern: hash,
            length: hash,
            clock: None,
        }
    }
}

impl ColumnReader {
    fn add(&mut self, hashed: &HashedValue, is_sorted: bool) {
        self.values = self.values.wrapping_add(hashed.value);
        if is_sorted {
            self.order = followed_by(self.order, hashed.value);
        }
        for (set, hash) in [
            (&mut self.distinct, hashed.value),
            (&mut self.patterns, hashed.pattern),
            (&mut self.lengths, hashed.length),
        ] {
            if set.len() <= MAX_DISTINCT {
                set.insert(hash);
            }
        }
        if let Some(seconds) = hashed.clock {
            let [least, greatest] = self.clock.unwrap_or([seconds; 2]);
            self.clock = Some([least.min(seconds), greatest.max(seconds)]);
        }
    }

    fn finish(self) -> ColumnDigest {
        let hash_of = |set: &HashSet<u64>| {
            let whole = set.iter().filter(|_| set.len() <= MAX_DISTINCT);
            whole.fold(0, |sum: u64, &hash| sum.wrapping_add(followed_by(1, hash)))
        };
        let hashes = Property::ALL.map(|property| match property {
            Property::Values => self.values,
            Property::DistinctValues => hash_of(&self.distinct),
            Property::Order => self.order,
            Property::Pattern => hash_of(&self.patterns),
            Property::Length => hash_of(&self.lengths),
        });
        ColumnDigest {
            name: self.name,
            hashes,
            clock: self.clock,
        }
    }
}

fn followed_by(earlier: u64, next: u64) -> u64 {
    xxh3_64_with_seed(&next.to_le_bytes(), earlier)
}

impl FetchedRow<'_, '_> {
    /// Gives the blob's hash, its first bytes and its length.
    fn read_blob(&mut self, id: u64, max_bytes: usize) -> Result<(u64, Vec<u8>, usize)> {
        let mut hasher = Xxh3Default::new();
        let mut start = Vec::new();
        let mut length = 0;
        let mut take = |piece: &[u8]| {
            hasher.update(piece);
            start.extend(piece.iter().take(max_bytes - start.len()));
            length += piece.len();
        };
        self.attachment.read_blob(self.transaction, id, &mut take)?;
        Ok((hasher.digest(), start, length))
    }

    /// A column, as SQL would write it.
    fn literal(&mut self, column: usize) -> Result<String> {
        let charset = self.charset;
        Ok(match self.row.value(column) {
            Value::Null => "NULL".to_owned(),
            Value::Plain(text) => text,
            Value::Text(bytes) => quoted(bytes, bytes.len(), Some(charset)),
            Value::Binary(bytes) => quoted(bytes, bytes.len(), None),
            Value::Blob { id, is_text } => {
                let (_, start, length) = self.read_blob(id, MAX_SHOWN_BYTES)?;
                quoted(&start, length, is_text.then_some(charset))
            }
            Value::Unread => "(not read)".to_owned(),
        })
    }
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

#[cfg(test)]
mod tests {
    use super::*;

    fn hashed(text: &str) -> HashedValue {
        let mut reader = ContentReader::new(RowsWanted::Columns);
        reader.started = "2020-01-02 23:50:00".parse().unwrap();
        reader.hash_bytes(0, text.as_bytes(), text.len(), true)
    }

    #[test]
    fn a_zone_changes_the_pattern_of_a_time_and_its_digits_do_not() {
        let texts = [
            "at 2020-01-02 03:04:05.1230",
            "at 2021-11-12 13:14:15.0000",
            "at 2020-01-02 03:04:05.1230 UTC",
        ];
        let [first, second, with_zone] = texts.map(|text| hashed(text).pattern);
        assert_eq!(first, second);
        assert_ne!(first, with_zone);
    }

    #[test]
    fn a_counter_has_no_length_and_a_code_has_one() {
        assert_eq!(hashed("ms=8").length, hashed("ms=1200").length);
        assert_ne!(hashed("0008").length, hashed("00008").length);
        assert_ne!(hashed("3FA9").length, hashed("3FA9C").length);
    }

    #[test]
    fn a_time_has_its_distance_from_the_start_also_over_midnight() {
        assert_eq!(hashed("due 2020-01-03 23:50:05").clock, Some(86_405));
        assert_eq!(hashed("00:10:00.0000").clock, Some(1200));
        assert_eq!(hashed("2020-01-03").clock, None);
    }
}
