//! One fetched value, in a form that does not depend on the type that carried it.

use bigdecimal::BigDecimal;
use jiff::SignedDuration;
use jiff::civil::{Date, Time, date};

use crate::firebird::constants::{
    CS_BINARY, SQL_BLOB, SQL_BOOLEAN, SQL_DEC16, SQL_DEC34, SQL_DOUBLE, SQL_FLOAT, SQL_INT64,
    SQL_INT128, SQL_LONG, SQL_SHORT, SQL_TEXT, SQL_TIME_TZ, SQL_TIMESTAMP, SQL_TIMESTAMP_TZ,
    SQL_TYPE_DATE, SQL_TYPE_TIME, SQL_VARYING, isc_blob_text,
};
use crate::firebird::statement::WireType;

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
    /// It is in the connection's character set, and without the padding of a CHAR.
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

fn scaled(integer: i128, scale: i16) -> String {
    match scale {
        0 => integer.to_string(),
        _ => decimal(format!("{integer}e{scale}")),
    }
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
    fn a_timestamp_reads_as_the_engine_writes_it() {
        let bytes = [58_850_i32.to_ne_bytes(), 110_450_120_u32.to_ne_bytes()].concat();
        let expected = Value::Plain("2020-01-02 03:04:05.0120".into());
        assert_eq!(read(SQL_TIMESTAMP, 0, &bytes), expected);
    }
}
