//! What a scan shows of one column, with none of its values. It takes the same memory for any number
//! of rows.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

/// The smallest hashes that are kept. Up to this many distinct values are counted exactly, and more
/// to within about 2%.
const KEPT_HASHES: usize = 4096;
/// A frequent value's rows are counted too low by at most one in this many.
const COUNTED_VALUES: usize = 256;
/// Firebird stores a run of equal bytes in about this many.
pub const BYTES_OF_A_RUN: usize = 3;

/// The totals of one column.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ColumnProfile {
    pub nulls: u64,
    pub distinct: u64,
    /// The rows of its most frequent value.
    pub top_rows: u64,
    /// How often a value is less than the one before it.
    pub descents: u64,
    /// The values by the bit length of their own length.
    pub lengths: BTreeMap<u32, LengthTotals>,
    /// What Firebird's compression saves in a text.
    pub repeated_bytes: u64,
    /// The numbers that are not whole.
    pub fractions: u64,
}

/// The values of about one length.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LengthTotals {
    pub rows: u64,
    pub sum: u64,
}

/// Takes in one column's values, in the order of the file.
#[derive(Default)]
pub struct Profiler {
    totals: ColumnProfile,
    smallest_hashes: BTreeSet<u64>,
    frequent: BTreeMap<u64, u64>,
    last_text: Vec<u8>,
    last_number: Option<f64>,
}

impl Profiler {
    pub fn add_null(&mut self) {
        self.totals.nulls += 1;
    }

    pub fn add_text(&mut self, text: &[u8]) {
        self.add_length(text.len() as u64);
        let runs = text.chunk_by(|a, b| a == b);
        let saved = runs.map(|run| run.len().saturating_sub(BYTES_OF_A_RUN));
        self.totals.repeated_bytes += saved.sum::<usize>() as u64;
        self.count_in_order(text);
    }

    fn count_in_order(&mut self, text: &[u8]) {
        self.count(text);
        self.totals.descents += u64::from(*text < *self.last_text);
        text.clone_into(&mut self.last_text);
    }

    /// A number's length is that of its whole part, in digits, and 0 has one digit as 1 has. A date or
    /// a truth value has no length, as that of `true` would show the value.
    pub fn add_plain(&mut self, text: &str) {
        let Ok(number) = text.parse::<f64>() else {
            self.add_length(0);
            return self.count_in_order(text.as_bytes());
        };
        let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
        self.add_length(whole.trim_start_matches(['-', '0']).len().max(1) as u64);
        self.count(text.as_bytes());
        self.totals.fractions += u64::from(!fraction.is_empty());
        let last = self.last_number.replace(number);
        self.totals.descents += u64::from(last.is_some_and(|last| number < last));
    }

    pub fn add_length(&mut self, length: u64) {
        let class = u64::BITS - length.leading_zeros();
        let totals = self.totals.lengths.entry(class).or_default();
        totals.rows += 1;
        totals.sum += length;
    }

    /// These are the methods known as k minimum values, and as that of Misra and Gries.
    fn count(&mut self, value: &[u8]) {
        let hash = xxh3_64(value);
        let is_full = self.smallest_hashes.len() == KEPT_HASHES;
        if !is_full || self.smallest_hashes.last() > Some(&hash) {
            self.smallest_hashes.insert(hash);
        }
        if self.smallest_hashes.len() > KEPT_HASHES {
            self.smallest_hashes.pop_last();
        }
        *self.frequent.entry(hash).or_default() += 1;
        if self.frequent.len() > COUNTED_VALUES {
            self.frequent.retain(|_, rows| {
                *rows -= 1;
                *rows > 0
            });
        }
    }

    pub fn finish(self) -> ColumnProfile {
        let values: u64 = self.totals.lengths.values().map(|class| class.rows).sum();
        let kept = self.smallest_hashes.len();
        let distinct = match self.smallest_hashes.last() {
            Some(&largest) if kept == KEPT_HASHES => {
                ((kept - 1) as f64 * (u64::MAX as f64 / largest as f64)) as u64
            }
            _ => kept as u64,
        };
        ColumnProfile {
            distinct: distinct.min(values),
            top_rows: self.frequent.into_values().max().unwrap_or(0),
            ..self.totals
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_values_are_counted_closely_and_a_frequent_one_is_found() {
        let mut profiler = Profiler::default();
        for row in 0..100_000 {
            profiler.add_plain(&if row % 4 == 0 { 7 } else { row }.to_string());
        }
        assert!(profiler.frequent.len() <= COUNTED_VALUES);
        let profile = profiler.finish();
        assert!(profile.distinct.abs_diff(75_000) < 3000, "{profile:?}");
        assert!(profile.top_rows.abs_diff(25_000) < 400, "{profile:?}");
    }

    #[test]
    fn true_and_false_have_the_same_profile() {
        let [yes, no] = ["true", "false"].map(|value| {
            let mut profiler = Profiler::default();
            profiler.add_plain(value);
            profiler.finish()
        });
        assert_eq!(yes, no);
    }

    #[test]
    fn a_text_gives_its_length_its_runs_and_its_order() {
        let mut profiler = Profiler::default();
        profiler.add_text(b"b00000000c");
        profiler.add_null();
        profiler.add_text(b"a");
        let profile = profiler.finish();
        let counts = [
            profile.nulls,
            profile.distinct,
            profile.repeated_bytes,
            profile.descents,
        ];
        assert_eq!(counts, [1, 2, 5, 1]);
        assert_eq!(profile.lengths[&4].sum, 10);
    }
}
