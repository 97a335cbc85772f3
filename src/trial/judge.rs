//! Decides whether two results are the same, differ or vary, and finds the first differing row.
//!
//! Nothing here starts an engine. A caller executes the statement again with what
//! `Judgement::wanted` asks for, and gives the results to `Judgement::step`. So that a result which
//! follows the clock shows as varying, each side must run both before and after the other.

use std::collections::HashMap;

use itertools::Itertools;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::pair::Pair;
use crate::firebird::session::{RowsWanted, TrialResult};
use crate::firebird::sql::{HIDDEN, mentions_a_password};
use crate::firebird::statement::Description;
use crate::results::{ResultCheck, RowDifference, TypeChange};

/// How often a result that differs is repeated. A result with few possible values may repeat by
/// chance, but seldom so often.
pub const REPETITIONS: usize = 5;

/// Two results are the same if their digests are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ResultDigest {
    pub rows: u64,
    values: u64,
    order: u64,
    has_unread_values: bool,
}

/// What one side gave in one execution of a statement.
#[derive(Clone, Debug, Default)]
pub struct Observation {
    /// A statement that did not run to its end has no digest.
    pub digest: Option<ResultDigest>,
    row_hashes: Vec<u64>,
    row: Option<Vec<String>>,
}

/// What the executions so far say about one statement's results.
#[derive(Clone, Debug, PartialEq)]
pub struct Judgement {
    pub result: ResultCheck,
    last: Pair<Option<ResultDigest>>,
    search: RowSearch,
}

/// How far the search for the first differing row has got. Each stage takes one repetition.
#[derive(Clone, Debug, PartialEq)]
enum RowSearch {
    NeedsHashes,
    /// Each side has the hash of its first row that the other lacks, if there is one.
    NeedsRows(Pair<Option<u64>>),
    Ended(Pair<Option<Vec<String>>>),
}

impl Observation {
    /// Adds one execution. A statement of a trace has many, and their order counts.
    pub fn add(&mut self, result: &TrialResult) {
        let Some(content) = &result.content else {
            return;
        };
        let followed_by = |earlier, next: u64| xxh3_64_with_seed(&next.to_le_bytes(), earlier);
        let digest = self.digest.get_or_insert_default();
        digest.rows += result.rows;
        digest.values = followed_by(digest.values, content.values);
        digest.order = followed_by(digest.order, content.order);
        digest.has_unread_values |= content.has_unread_values;
        self.row_hashes.extend(&content.row_hashes);
        if self.row.is_none() {
            self.row.clone_from(&content.row);
        }
    }

    pub fn of(result: &TrialResult) -> Self {
        let mut observation = Self::default();
        observation.add(result);
        observation
    }

    pub fn rows(&self) -> Option<u64> {
        Some(self.digest?.rows)
    }
}

/// Compares one execution of each side, which cannot show that a result varies.
pub fn compare_digests(digests: Pair<Option<ResultDigest>>) -> ResultCheck {
    let Some(Pair { baseline, engine }) = digests.transpose() else {
        return ResultCheck::NotInspected;
    };
    if baseline.rows != engine.rows || baseline.values != engine.values {
        ResultCheck::OtherValues
    } else if baseline.order != engine.order {
        ResultCheck::OtherOrder
    } else if engine.has_unread_values {
        ResultCheck::PartlyRead
    } else {
        ResultCheck::Same
    }
}

impl Judgement {
    /// `result` is what the first execution of each side showed.
    pub fn new(result: ResultCheck, first: Pair<&Observation>) -> Self {
        Self {
            result,
            last: first.map(|side| side.digest),
            search: RowSearch::NeedsHashes,
        }
    }

    /// The rows of the longer result.
    pub fn most_rows(&self) -> u64 {
        let rows = row_counts(self.last);
        rows.baseline.max(rows.engine).unwrap_or(0)
    }

    /// What the next repetition is to show of single rows. A side gives the hashes of about
    /// `max_hashes` rows, which are a sample of a longer result.
    pub fn wanted(&self, max_hashes: u64) -> Pair<RowsWanted> {
        match self.search {
            RowSearch::NeedsHashes if max_hashes > 0 => {
                let one_in = self.most_rows().div_ceil(max_hashes).max(1);
                Pair::new(one_in, one_in).map(|one_in| RowsWanted::Hashes { one_in })
            }
            RowSearch::NeedsRows(hashes) => {
                hashes.map(|hash| hash.map_or(RowsWanted::Nothing, |hash| RowsWanted::Row { hash }))
            }
            _ => Pair::default(),
        }
    }

    /// Takes one more execution of each side. A difference stays only if both sides repeat
    /// themselves, or if they give their unlike numbers of rows again.
    pub fn step(&mut self, again: Pair<&Observation>) {
        let digests = again.map(|side| side.digest);
        let before = std::mem::replace(&mut self.last, digests);
        if before != digests {
            let counts = row_counts(before);
            if counts.baseline == counts.engine || counts != row_counts(digests) {
                self.result = ResultCheck::Varies;
            }
            self.search = RowSearch::Ended(Pair::default());
            return;
        }
        self.search = match self.search {
            RowSearch::NeedsHashes => RowSearch::NeedsRows(self.first_unlike_rows(again)),
            RowSearch::NeedsRows(_) => RowSearch::Ended(again.map(|side| side.row.clone())),
            RowSearch::Ended(_) => return,
        };
    }

    fn first_unlike_rows(&self, sides: Pair<&Observation>) -> Pair<Option<u64>> {
        let first_unlike = match self.result {
            ResultCheck::OtherOrder => first_out_of_place,
            _ => first_missing,
        };
        let Pair { baseline, engine } = sides.map(|side| &side.row_hashes);
        Pair::new(
            first_unlike(baseline, engine),
            first_unlike(engine, baseline),
        )
    }

    /// Whether further repetitions may still find the differing row.
    pub fn is_searching(&self) -> bool {
        !matches!(self.search, RowSearch::Ended(_))
    }

    /// The first differing row of each side, under the names of its columns. Any value of code that
    /// `reads_a_password` may be made from that password, and is hidden.
    pub fn difference(
        &self,
        description: &Description,
        reads_a_password: bool,
    ) -> Option<RowDifference> {
        let RowSearch::Ended(rows) = &self.search else {
            return None;
        };
        if *rows == Pair::default() {
            return None;
        }
        let without_passwords = |row: &Vec<String>| {
            let values = description.columns.iter().zip(row);
            let shown = values.map(|(column, value)| {
                let is_secret = reads_a_password || mentions_a_password(&column.name);
                if is_secret { HIDDEN } else { value }.to_owned()
            });
            shown.collect()
        };
        let columns = (0..description.columns.len()).map(|index| column_name(description, index));
        Some(RowDifference {
            columns: columns.collect(),
            baseline: rows.baseline.as_ref().map(without_passwords),
            engine: rows.engine.as_ref().map(without_passwords),
        })
    }
}

fn row_counts(digests: Pair<Option<ResultDigest>>) -> Pair<Option<u64>> {
    digests.map(|digest| Some(digest?.rows))
}

/// The hash of the first row of `own` that `other` lacks, or has less often.
fn first_missing(own: &[u64], other: &[u64]) -> Option<u64> {
    let mut unused: HashMap<&u64, usize> = other.iter().counts();
    for hash in own {
        match unused.get_mut(hash) {
            None | Some(0) => return Some(*hash),
            Some(count) => *count -= 1,
        }
    }
    None
}

fn first_out_of_place(own: &[u64], other: &[u64]) -> Option<u64> {
    let (&hash, _) = own.iter().zip(other).find(|(own, other)| own != other)?;
    Some(hash)
}

/// How the type of the statement and those of its result columns differ.
pub fn changes_of_type(descriptions: Pair<&Description>) -> Vec<TypeChange> {
    let Pair { baseline, engine } = descriptions;
    let mut changes = Vec::new();
    if baseline.kind != engine.kind {
        changes.push(TypeChange {
            column: None,
            baseline: baseline.kind.to_string(),
            engine: engine.kind.to_string(),
        });
    }
    for index in 0..baseline.columns.len().max(engine.columns.len()) {
        let types = descriptions.map(|side| {
            let column = side.columns.get(index);
            column.map_or(TypeChange::ABSENT, |column| &column.sql_type)
        });
        if types.baseline == types.engine {
            continue;
        }
        let has_column = index < engine.columns.len();
        let owner = if has_column { engine } else { baseline };
        changes.push(TypeChange {
            column: Some(column_name(owner, index)),
            baseline: types.baseline.to_owned(),
            engine: types.engine.to_owned(),
        });
    }
    changes
}

/// Some expressions have no name, or the same as another.
fn column_name(description: &Description, index: usize) -> String {
    let columns = &description.columns;
    let name = &columns[index].name;
    let namesakes = columns.iter().filter(|column| column.name == *name);
    if name.is_empty() || namesakes.count() > 1 {
        return format!("column {}", index + 1);
    }
    name.clone()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::firebird::statement::{ResultColumn, StatementKind};

    /// Stands in for an engine that returns these rows of one column. A value is its own hash.
    fn execute(rows: &[u64], wanted: RowsWanted) -> Observation {
        let hashes = rows.iter().copied();
        let digest = ResultDigest {
            rows: rows.len() as u64,
            values: hashes.clone().map(|row| row * row).sum(),
            order: hashes.clone().fold(0, |order, row| order * 100 + row),
            has_unread_values: false,
        };
        let mut observation = Observation {
            digest: Some(digest),
            ..Observation::default()
        };
        match wanted {
            RowsWanted::Nothing => {}
            RowsWanted::Hashes { one_in } => {
                observation.row_hashes = hashes.filter(|row| row % one_in == 0).collect();
            }
            RowsWanted::Row { hash } => {
                observation.row = rows.contains(&hash).then(|| vec![hash.to_string()]);
            }
        }
        observation
    }

    /// Each execution has the baseline's rows and the engine's.
    fn judge(executions: &[(&[u64], &[u64])]) -> Judgement {
        let observe = |(baseline, engine), wanted: Pair<RowsWanted>| {
            let sides = Pair::new(baseline, engine).zip(wanted);
            sides.map(|(rows, wanted)| execute(rows, wanted))
        };
        let first = observe(executions[0], Pair::default());
        let result = compare_digests(first.as_ref().map(|side| side.digest));
        let mut judgement = Judgement::new(result, first.as_ref());
        for &execution in &executions[1..] {
            let again = observe(execution, judgement.wanted(100));
            judgement.step(again.as_ref());
        }
        judgement
    }

    fn query_of(column: &str) -> Description {
        Description {
            kind: StatementKind::Select,
            columns: vec![ResultColumn {
                name: column.to_owned(),
                sql_type: "INTEGER".to_owned(),
            }],
            parameters: Vec::new(),
            plan: None,
        }
    }

    fn shown_rows(judgement: &Judgement, column: &str) -> Option<[Option<String>; 2]> {
        let difference = judgement.difference(&query_of(column), false)?;
        Some([difference.baseline, difference.engine].map(|row| row.map(|row| row.concat())))
    }

    #[test]
    fn equal_rows_are_the_same() {
        assert_eq!(judge(&[(&[1, 2], &[1, 2])]).result, ResultCheck::Same);
    }

    #[test]
    fn a_difference_that_repeats_counts_and_shows_the_first_row_of_each_side() {
        let judgement = judge(&[(&[1u64, 2, 5][..], &[1u64, 3, 5][..]); 4]);
        assert_eq!(judgement.result, ResultCheck::OtherValues);
        let rows = [Some("2".to_owned()), Some("3".to_owned())];
        assert_eq!(shown_rows(&judgement, "N"), Some(rows));
    }

    #[test]
    fn a_row_counts_as_often_as_it_comes() {
        let judgement = judge(&[(&[1u64, 2, 2, 3][..], &[3u64, 2, 1][..]); 3]);
        assert_eq!(
            shown_rows(&judgement, "N"),
            Some([Some("2".to_owned()), None])
        );
    }

    #[test]
    fn another_order_shows_the_first_row_in_another_place() {
        let judgement = judge(&[(&[1u64, 3, 2][..], &[1u64, 2, 3][..]); 3]);
        assert_eq!(judgement.result, ResultCheck::OtherOrder);
        let rows = [Some("3".to_owned()), Some("2".to_owned())];
        assert_eq!(shown_rows(&judgement, "N"), Some(rows));
    }

    #[test]
    fn a_result_that_changes_on_one_side_varies_even_in_the_last_repetition() {
        let steady = (&[1u64][..], &[2u64][..]);
        for last in [(&[1u64][..], &[3u64][..]), (&[2], &[2])] {
            let judgement = judge(&[steady, steady, steady, last]);
            assert_eq!(judgement.result, ResultCheck::Varies);
            assert_eq!(shown_rows(&judgement, "N"), None);
        }
    }

    #[test]
    fn varying_values_do_not_excuse_another_number_of_rows_that_repeats() {
        let steady = judge(&[(&[1], &[2, 3]), (&[4], &[5, 6]), (&[7], &[8, 9])]);
        assert_eq!(steady.result, ResultCheck::OtherValues);
        assert_eq!(shown_rows(&steady, "N"), None);
        let unsteady = judge(&[(&[1], &[2, 3]), (&[4], &[5, 6, 7])]);
        assert_eq!(unsteady.result, ResultCheck::Varies);
    }

    #[test]
    fn a_long_result_gives_a_sample_of_its_hashes() {
        let rows: Vec<u64> = (0..9).collect();
        let judgement = judge(&[(&rows, &rows[1..])]);
        assert_eq!(judgement.wanted(3).engine, RowsWanted::Hashes { one_in: 3 });
        assert_eq!(judgement.wanted(0).engine, RowsWanted::Nothing);
    }

    #[test]
    fn a_password_is_hidden_in_the_differing_row() {
        let judgement = judge(&[(&[1u64][..], &[2u64][..]); 3]);
        let hidden = Some(HIDDEN.to_owned());
        assert_eq!(
            shown_rows(&judgement, "PASSWORD"),
            Some([hidden.clone(), hidden])
        );
    }

    #[test]
    fn a_value_that_cannot_be_read_is_not_the_same() {
        let digest = Some(ResultDigest {
            has_unread_values: true,
            ..ResultDigest::default()
        });
        assert_eq!(
            compare_digests(Pair::new(digest, digest)),
            ResultCheck::PartlyRead
        );
    }
}
