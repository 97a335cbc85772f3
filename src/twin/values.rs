//! From the number of a distinct value to the value. Two numbers never give the same value.

use std::ops::RangeInclusive;

use bigdecimal::BigDecimal;
use jiff::civil::{DateTime, Time, date};
use jiff::{SignedDuration, ToSpan};

use super::draw::mix;
use super::shape::{Column, Kind, Table};
use crate::firebird::session::BYTES_OF_A_RUN;

/// Characters that differ in every collation, in the order of their codes.
const LETTERS: &[u8; 36] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
const RADIX: u64 = LETTERS.len() as u64;
/// A short code with many values gets these characters instead.
const PRINTABLE: RangeInclusive<u8> = b'!'..=b'~';
const START: DateTime = date(2000, 1, 1).at(0, 0, 0, 0);
const SECONDS_PER_DAY: u64 = 24 * 60 * 60;
/// Timestamps are spread over this many days, and all dates stay within the second number.
const USUAL_DAYS: u64 = 10_000;
const MAX_DAYS: u64 = 2_900_000;
/// With fewer distinct values, each gets the average length.
const MIN_VALUES_FOR_VARIED_LENGTHS: u64 = 200;
/// An index whose keys add less than this to the one before has numbers in a row.
const MAX_DENSE_KEY_BYTES: f64 = 1.6;

/// How many distinct values a column can get.
pub fn capacity(column: &Column) -> u64 {
    let column_type = &column.column_type;
    match column_type.kind {
        Kind::Smallint => i16::MAX as u64,
        Kind::Integer => i32::MAX as u64,
        Kind::Bigint | Kind::Int128 | Kind::TextBlob | Kind::BinaryBlob => i64::MAX as u64,
        Kind::Float => 1_000_000,
        Kind::Double | Kind::Decfloat16 | Kind::Decfloat34 => 1_000_000_000_000,
        Kind::Date => MAX_DAYS,
        Kind::Time | Kind::TimeWithZone => SECONDS_PER_DAY,
        Kind::Timestamp | Kind::TimestampWithZone => MAX_DAYS * SECONDS_PER_DAY,
        Kind::Boolean => 2,
        Kind::Char | Kind::Varchar => {
            radix_of(column).saturating_pow(column_type.length.unwrap_or(1))
        }
    }
}

/// Whether a foreign key's column takes every value that is made up for its parent's.
pub fn can_hold(child: &Column, parent: &Column, parent_rows: u64) -> bool {
    let averages = parent.lengths.iter().map(|class| class.average);
    let longest = averages.fold(0.0, f64::max).ceil() as u32;
    let values = parent_rows.saturating_add(parent.literals.len() as u64);
    let (Some(length), Some(parents_length)) =
        (child.column_type.length, parent.column_type.length)
    else {
        let digits = longest.saturating_add(parent.column_type.scale.unwrap_or(0));
        let largest = 10_u64.saturating_pow(digits).max(values);
        return capacity(child) >= capacity(parent).min(largest);
    };
    let width = values.checked_ilog(RADIX).unwrap_or(0) + 1;
    let literals = parent
        .literals
        .iter()
        .map(|one| one.value.chars().count() as u32);
    length >= parents_length.min(literals.fold(longest.max(width), u32::max))
}

/// A collation may take two of the printable characters for the same.
fn radix_of(column: &Column) -> u64 {
    let with_letters = RADIX.saturating_pow(column.column_type.length.unwrap_or(1));
    if column.distinct > with_letters && column.column_type.collation.is_none() {
        return PRINTABLE.count() as u64;
    }
    RADIX
}

/// Makes the values of one column.
pub struct ValueMaker<'a> {
    column: &'a Column,
    seed: u64,
    count: u64,
    average_length: f64,
    /// What a distinct key adds to the one before it, if the column has an index to itself.
    key_bytes: Option<f64>,
}

impl<'a> ValueMaker<'a> {
    pub fn new(table: &Table, column: &'a Column, seed: u64, count: u64) -> Self {
        let mut indices = table.indices.iter();
        let index = indices.find(|index| index.columns == [column.name.as_str()]);
        Self {
            column,
            seed,
            count: count.max(1),
            average_length: column.average_length(),
            key_bytes: index
                .map(|index| index.key_bytes * table.rows as f64 / index.distinct.max(1) as f64),
        }
    }

    /// The value as text that Firebird converts. For a blob, the length.
    pub fn value(&self, ordinal: u64) -> String {
        let spread =
            |span: u64| SignedDuration::from_secs((ordinal * (span / self.count).max(1)) as i64);
        match self.column.column_type.kind {
            Kind::Char | Kind::Varchar => self.text(ordinal),
            Kind::TextBlob | Kind::BinaryBlob => self.length(ordinal).to_string(),
            Kind::Boolean => (ordinal % 2 == 1).to_string(),
            Kind::Date => START
                .date()
                .saturating_add((ordinal as i64).days())
                .to_string(),
            Kind::Time | Kind::TimeWithZone => Time::midnight()
                .wrapping_add(spread(SECONDS_PER_DAY))
                .to_string(),
            Kind::Timestamp | Kind::TimestampWithZone => {
                let moment = START.saturating_add(spread(USUAL_DAYS * SECONDS_PER_DAY));
                moment.strftime("%F %T").to_string()
            }
            _ => self.number(ordinal),
        }
    }

    /// From 0 up to 1.
    fn chance(&self, purpose: u64, ordinal: u64) -> f64 {
        const STEPS: u64 = 1 << 40;
        (mix(self.seed.wrapping_add(purpose), ordinal) % STEPS) as f64 / STEPS as f64
    }

    fn length(&self, ordinal: u64) -> usize {
        if self.count < MIN_VALUES_FOR_VARIED_LENGTHS {
            return self.average_length.round() as usize;
        }
        let mut chance = self.chance(1, ordinal);
        let class = self.column.lengths.iter().find(|class| {
            chance -= class.share;
            chance < 0.0
        });
        let average = class.map_or(self.average_length, |class| class.average);
        (average + self.chance(2, ordinal)) as usize
    }

    /// A text is a start that all share, the ordinal, and random letters. A run of one letter takes
    /// the place of as much of the first and the last part as the original could compress.
    fn text(&self, ordinal: u64) -> String {
        let declared = self.column.column_type.length.unwrap_or(1) as usize;
        let radix = radix_of(self.column);
        let width = (self.count - 1)
            .checked_ilog(radix)
            .map_or(0, |power| power as usize + 1);
        let length = self.length(ordinal).min(declared).max(width);
        let shared = self.key_bytes.map_or(0.0, |added| {
            self.average_length - added + 1.0 - width as f64
        });
        let shared = (shared.round() as usize).min(declared.saturating_sub(width));
        let tail = length.saturating_sub(shared + width);
        let saved = self.column.repeated_bytes * length as f64 / self.average_length.max(1.0);
        let run = match saved.round() as usize {
            0 => 0,
            saved => saved + BYTES_OF_A_RUN,
        };
        let tail_run = run.saturating_sub(shared).min(tail);

        let letter = |number: u64| char::from(LETTERS[(number % RADIX) as usize]);
        let digit = |number: u64| match radix {
            RADIX => letter(number),
            _ => char::from(PRINTABLE.start() + number as u8),
        };
        let mut text = String::with_capacity(length);
        let shared_run = self.column.repeated_bytes.round() as usize + BYTES_OF_A_RUN;
        text.extend((0..shared).map(|place| {
            if place < shared_run {
                'Z'
            } else {
                letter(place as u64)
            }
        }));
        text.extend(
            (0..width as u32)
                .rev()
                .map(|place| digit(ordinal / radix.pow(place) % radix)),
        );
        let own_seed = mix(self.seed, ordinal);
        text.extend((0..tail - tail_run).map(|place| letter(mix(own_seed, place as u64))));
        text.extend(std::iter::repeat_n('Z', tail_run));
        text
    }

    /// Numbers count up from 1, unless the original's had far more digits than that would take.
    fn number(&self, ordinal: u64) -> String {
        let scale = self.column.column_type.scale.unwrap_or(0);
        let digits = (self.average_length.round() as u32).saturating_add(scale);
        let limit = 10_u64.saturating_pow(digits).min(capacity(self.column));
        let start = limit / 10;
        let room = (limit - start) / self.count;
        let units = if digits == 0 {
            ordinal
        } else if self.column.distinct >= start || room < 2 {
            ordinal + 1
        } else if self
            .key_bytes
            .is_some_and(|added| added < MAX_DENSE_KEY_BYTES)
        {
            start + ordinal
        } else {
            start + ordinal * room + mix(self.seed, ordinal) % room
        };
        if scale > 0 {
            return BigDecimal::new(units.into(), scale.into()).to_plain_string();
        }
        if self.column.has_fractions && self.column.column_type.kind.precision().is_none() {
            return format!("{units}.{}3", mix(self.seed, ordinal) % 10);
        }
        units.to_string()
    }
}
