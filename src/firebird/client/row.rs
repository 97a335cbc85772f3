//! The description of a statement's columns or parameters, and their values.

use std::ffi::c_void;
use std::ptr::null;

use anyhow::{Context, Result, ensure};
use bigdecimal::BigDecimal;
use jiff::SignedDuration;
use jiff::civil::{Date, Time, date};

use crate::firebird::constants::{
    CS_BINARY, CS_NONE, CS_UTF8, CS_dynamic, SQL_BLOB, SQL_BOOLEAN, SQL_DEC16, SQL_DEC34,
    SQL_DOUBLE, SQL_FLOAT, SQL_INT64, SQL_INT128, SQL_LONG, SQL_NULL, SQL_SHORT, SQL_TEXT,
    SQL_TIME_TZ, SQL_TIMESTAMP, SQL_TIMESTAMP_TZ, SQL_TYPE_DATE, SQL_TYPE_TIME, SQL_VARYING,
    SQLDA_VERSION1, isc_blob_text,
};
use crate::firebird::statement::WireType;

/// A replay holds thousands of rows, so each starts with room for few columns.
const FEW_COLUMNS: usize = 32;
const MAX_COLUMNS: usize = 2048;
/// This bit of a column's type says that it has a null indicator.
const NULLABLE: i16 = 1;
const IS_NULL: i16 = -1;
/// Only the engine can read these types, so it is asked for their text.
const FETCHED_AS_TEXT: [i16; 4] = [SQL_DEC16, SQL_DEC34, SQL_TIME_TZ, SQL_TIMESTAMP_TZ];
const BYTES_FOR_TEXT: u16 = 100;

/// `XSQLVAR`
#[repr(C)]
#[derive(Clone, Copy)]
struct ColumnDescriptor {
    kind: i16,
    scale: i16,
    subtype: i16,
    length: u16,
    data: *mut u128,
    null: *mut i16,
    field: ColumnName,
    table: ColumnName,
    owner: ColumnName,
    alias: ColumnName,
}

#[repr(C)]
#[derive(Clone, Copy)]
struct ColumnName {
    length: u16,
    bytes: [u8; 32],
}

/// `XSQLDA`
#[repr(C)]
struct RowDescriptor<Columns: ?Sized = [ColumnDescriptor]> {
    version: u16,
    id: [u8; 8],
    size: i32,
    capacity: i16,
    count: i16,
    columns: Columns,
}

impl RowDescriptor {
    fn with_room_for<const COLUMNS: usize>() -> Box<Self> {
        let zeroed = Box::<RowDescriptor<[ColumnDescriptor; COLUMNS]>>::new_zeroed();
        // SAFETY: a descriptor holds only numbers and raw pointers, for which zero is valid.
        let mut descriptor = unsafe { zeroed.assume_init() };
        descriptor.version = SQLDA_VERSION1;
        descriptor.capacity = COLUMNS as i16;
        descriptor
    }
}

struct ColumnValue {
    /// The type that the engine described.
    described: WireType,
    /// Words of 128 bits give every type its alignment.
    data: Vec<u128>,
    null: i16,
}

/// The output, or the parameters, of one statement at a time.
pub struct Row {
    descriptor: Box<RowDescriptor>,
    values: Vec<ColumnValue>,
}

impl Row {
    pub(super) fn new() -> Self {
        Self {
            descriptor: RowDescriptor::with_room_for::<FEW_COLUMNS>(),
            values: Vec::new(),
        }
    }

    /// For the library to describe the columns in. Call `allocate` afterwards.
    pub(super) fn descriptor_to_describe(&mut self) -> *mut c_void {
        self.values.clear();
        (&raw mut *self.descriptor).cast()
    }

    /// Returns whether the row had too little room for its description, which must then be repeated.
    pub(super) fn grow_if_too_small(&mut self) -> bool {
        let is_too_small = self.descriptor.count > self.descriptor.capacity;
        if is_too_small {
            self.descriptor = RowDescriptor::with_room_for::<MAX_COLUMNS>();
        }
        is_too_small
    }

    /// Makes room for each described column.
    pub(super) fn allocate(&mut self) -> Result<()> {
        let count = self.descriptor.count as usize;
        ensure!(
            count <= MAX_COLUMNS,
            "fblab takes at most {MAX_COLUMNS} columns or parameters"
        );
        for column in &self.descriptor.columns[..count] {
            let described = WireType {
                code: column.kind & !NULLABLE,
                scale: column.scale,
                subtype: column.subtype,
                bytes: column.length,
            };
            self.values.push(ColumnValue {
                described,
                data: Vec::new(),
                null: IS_NULL,
            });
        }
        for index in 0..count {
            self.lay_out(index, self.values[index].described);
        }
        Ok(())
    }

    /// Gives a column the type in which it is passed, and memory for that.
    fn lay_out(&mut self, index: usize, passed: WireType) {
        let value = &mut self.values[index];
        let bytes = usize::from(passed.bytes) + LENGTH_BYTES;
        value.data = vec![0; bytes.div_ceil(size_of::<u128>())];
        let column = &mut self.descriptor.columns[index];
        column.kind = passed.code | NULLABLE;
        column.scale = passed.scale;
        column.subtype = passed.subtype;
        column.length = passed.bytes;
        column.data = value.data.as_mut_ptr();
        column.null = &raw mut value.null;
    }

    /// For the library to read or write a row through. It is null if there are no columns.
    pub(super) fn descriptor(&self) -> *const c_void {
        if self.values.is_empty() {
            return null();
        }
        (&raw const *self.descriptor).cast()
    }

    pub fn column_count(&self) -> usize {
        self.values.len()
    }

    pub fn type_of(&self, index: usize) -> WireType {
        self.values[index].described
    }

    /// Whether the column is a `RDB$DB_KEY`, under any alias.
    pub fn is_a_row_address(&self, index: usize) -> bool {
        let field = &self.descriptor.columns[index].field;
        field.bytes.get(..field.length.into()) == Some(b"DB_KEY") && self.type_of(index).is_octets()
    }

    /// A column's alias, in the connection's character set.
    pub fn name_of(&self, index: usize) -> &[u8] {
        let alias = &self.descriptor.columns[index].alias;
        &alias.bytes[..alias.bytes.len().min(alias.length.into())]
    }

    /// Call it before the statement is executed, if `value` is to be used.
    pub fn make_readable(&mut self) {
        for index in 0..self.values.len() {
            if FETCHED_AS_TEXT.contains(&self.type_of(index).code) {
                self.lay_out(index, varchar(0, BYTES_FOR_TEXT));
            }
        }
    }

    /// A column of the last row.
    pub fn value(&self, index: usize) -> Value<'_> {
        let value = &self.values[index];
        if value.null != 0 {
            return Value::Null;
        }
        // SAFETY: the words are initialised, and any of their bytes is a valid `u8`.
        let (_, bytes, _) = unsafe { value.data.align_to::<u8>() };
        Value::read(value.described, bytes)
    }

    /// Passes a parameter as text, which the engine converts to the type that it needs.
    pub fn set(&mut self, index: usize, text: Option<&[u8]>) -> Result<()> {
        let described = self.type_of(index);
        let charset = match described.code {
            SQL_TEXT | SQL_VARYING => described.subtype,
            _ => CS_dynamic.into(),
        };
        self.set_in(charset, index, text)
    }

    /// The engine also converts it to the parameter's character set, if that has letters.
    pub fn set_utf8(&mut self, index: usize, text: &str) -> Result<()> {
        let described = self.type_of(index);
        let [charset, _collation] = described.subtype.to_le_bytes();
        let is_text = [SQL_TEXT, SQL_VARYING].contains(&described.code);
        if is_text && ![CS_NONE, CS_BINARY].contains(&charset) {
            return self.set_in(CS_UTF8.into(), index, Some(text.as_bytes()));
        }
        self.set(index, Some(text.as_bytes()))
    }

    fn set_in(&mut self, charset: i16, index: usize, text: Option<&[u8]>) -> Result<()> {
        self.values[index].null = if text.is_some() { 0 } else { IS_NULL };
        let Some(text) = text.filter(|_| self.type_of(index).code != SQL_NULL) else {
            return Ok(());
        };
        let length = i16::try_from(text.len()).context("a parameter is longer than 32 KB")? as u16;
        self.lay_out(index, varchar(charset, length));
        // SAFETY: the words are initialised, and any bytes make a valid `u128`.
        let (_, bytes, _) = unsafe { self.values[index].data.align_to_mut::<u8>() };
        bytes[..LENGTH_BYTES].copy_from_slice(&length.to_ne_bytes());
        bytes[LENGTH_BYTES..][..text.len()].copy_from_slice(text);
        Ok(())
    }
}

fn varchar(charset: i16, bytes: u16) -> WireType {
    WireType {
        code: SQL_VARYING,
        scale: 0,
        subtype: charset,
        bytes,
    }
}

/// A VARCHAR starts with its length.
pub(super) const LENGTH_BYTES: usize = 2;
/// A date counts the days since this one.
const FIRST_DAY: Date = date(1858, 11, 17);
/// A time counts ticks since midnight.
const MICROSECONDS_PER_TICK: i64 = 100;

/// A value. 10.50 as a NUMERIC, a DECFLOAT or a DOUBLE PRECISION is always `10.5`.
#[derive(Debug, PartialEq, Eq)]
pub enum Value<'a> {
    Null,
    /// A number, a date, a time or a truth value.
    Plain(String),
    /// Text in the connection's character set, and without the padding of a CHAR.
    Text(&'a [u8]),
    Binary(&'a [u8]),
    Blob {
        id: u64,
        is_text: bool,
    },
    /// An array, or a type that is newer than fblab.
    Unread,
}

impl<'a> Value<'a> {
    pub(super) fn read(wire: WireType, bytes: &'a [u8]) -> Self {
        let is_binary = wire.charset_id() == CS_BINARY;
        match wire.code {
            SQL_TEXT if is_binary => Self::Binary(&bytes[..wire.bytes.into()]),
            SQL_TEXT => Self::Text(without_padding(&bytes[..wire.bytes.into()])),
            SQL_VARYING if is_binary => Self::Binary(varying(bytes)),
            SQL_VARYING => Self::Text(varying(bytes)),
            SQL_BLOB => Self::Blob {
                id: u64::from_ne_bytes(start(bytes)),
                is_text: wire.subtype == isc_blob_text,
            },
            _ => plain(wire, bytes).map_or(Self::Unread, Self::Plain),
        }
    }
}

fn plain(wire: WireType, bytes: &[u8]) -> Option<String> {
    Some(match wire.code {
        SQL_SHORT => scaled(i16::from_ne_bytes(start(bytes)).into(), wire.scale),
        SQL_LONG => scaled(i32::from_ne_bytes(start(bytes)).into(), wire.scale),
        SQL_INT64 => scaled(i64::from_ne_bytes(start(bytes)).into(), wire.scale),
        SQL_INT128 => scaled(i128::from_ne_bytes(start(bytes)), wire.scale),
        SQL_FLOAT => decimal(f32::from_ne_bytes(start(bytes)).to_string()),
        // Beyond 15 digits, a sum depends on the order in which it was added up.
        SQL_DOUBLE => decimal(format!("{:.14e}", f64::from_ne_bytes(start(bytes)))),
        SQL_DEC16 | SQL_DEC34 => decimal(String::from_utf8_lossy(varying(bytes)).into_owned()),
        SQL_TIME_TZ | SQL_TIMESTAMP_TZ => String::from_utf8_lossy(varying(bytes)).into_owned(),
        SQL_TYPE_DATE => day(bytes),
        SQL_TYPE_TIME => time_of_day(bytes),
        SQL_TIMESTAMP => format!("{} {}", day(bytes), time_of_day(&bytes[size_of::<i32>()..])),
        SQL_BOOLEAN => (bytes[0] != 0).to_string(),
        _ => return None,
    })
}

fn start<const N: usize>(bytes: &[u8]) -> [u8; N] {
    *bytes.first_chunk().expect("a column has room for its type")
}

fn varying(bytes: &[u8]) -> &[u8] {
    let length = u16::from_ne_bytes(start(bytes));
    &bytes[LENGTH_BYTES..][..length.into()]
}

fn without_padding(bytes: &[u8]) -> &[u8] {
    let last = bytes.iter().rposition(|&byte| byte != b' ');
    &bytes[..last.map_or(0, |last| last + 1)]
}

/// Gives what `decimal` would, many times faster.
fn scaled(integer: i128, scale: i16) -> String {
    let unit = u32::try_from(-scale).ok();
    let Some(unit) = unit.and_then(|places| 10_u128.checked_pow(places)) else {
        return decimal(format!("{integer}e{scale}"));
    };
    let (whole, fraction) = (integer.unsigned_abs() / unit, integer.unsigned_abs() % unit);
    let sign = if integer < 0 { "-" } else { "" };
    if fraction == 0 {
        return format!("{sign}{whole}");
    }
    let places = usize::from(scale.unsigned_abs());
    let mut text = format!("{sign}{whole}.{fraction:0places$}");
    text.truncate(text.trim_end_matches('0').len());
    text
}

/// Infinity and NaN stay as they are written.
fn decimal(text: String) -> String {
    match text.parse::<BigDecimal>() {
        Ok(number) => number.normalized().to_plain_string(),
        Err(_) => text,
    }
}

fn day(bytes: &[u8]) -> String {
    let days = i32::from_ne_bytes(start(bytes));
    let since = SignedDuration::from_hours(i64::from(days) * 24);
    match FIRST_DAY.checked_add(since) {
        Ok(day) => day.to_string(),
        Err(_) => format!("day {days}"),
    }
}

fn time_of_day(bytes: &[u8]) -> String {
    let ticks = u32::from_ne_bytes(start(bytes));
    let since = SignedDuration::from_micros(i64::from(ticks) * MICROSECONDS_PER_TICK);
    format!("{:.4}", Time::midnight().wrapping_add(since))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(code: i16, scale: i16, bytes: &[u8]) -> Value<'_> {
        let wire = WireType {
            code,
            scale,
            subtype: 0,
            bytes: bytes.len() as u16,
        };
        Value::read(wire, bytes)
    }

    #[test]
    fn the_same_value_reads_the_same_in_every_type() {
        let expected = Value::Plain("-10.5".into());
        assert_eq!(read(SQL_INT64, -2, &(-1050_i64).to_ne_bytes()), expected);
        assert_eq!(
            read(SQL_INT128, -4, &(-105_000_i128).to_ne_bytes()),
            expected
        );
        assert_eq!(read(SQL_DOUBLE, 0, &(-10.5_f64).to_ne_bytes()), expected);
        assert_eq!(read(SQL_DEC34, 0, b"\x09\x00-1.050E+1"), expected);
        assert_eq!(
            read(SQL_DOUBLE, 0, &100_f64.to_ne_bytes()),
            read(SQL_SHORT, 0, &100_i16.to_ne_bytes())
        );
        assert_eq!(
            read(SQL_TEXT, 0, b"ab  "),
            read(SQL_VARYING, 0, b"\x02\x00ab")
        );
    }

    #[test]
    fn a_scaled_integer_reads_as_its_decimal() {
        for integer in [0, 1, -1, 10, -1050, 100_000, i128::MAX, i128::MIN] {
            for scale in [0, -1, -2, -5, -38, -39, 3] {
                assert_eq!(
                    scaled(integer, scale),
                    decimal(format!("{integer}e{scale}"))
                );
            }
        }
    }

    #[test]
    fn a_timestamp_reads_as_the_engine_writes_it() {
        let bytes = [58_850_i32.to_ne_bytes(), 110_450_120_u32.to_ne_bytes()].concat();
        let expected = Value::Plain("2020-01-02 03:04:05.0120".into());
        assert_eq!(read(SQL_TIMESTAMP, 0, &bytes), expected);
    }
}
