//! Decides whether two results are the same, differ or vary, and finds the first differing row.
//!
//! Nothing here starts an engine. A caller executes the statement again with what
//! `Judgement::wanted` asks for, and gives the results to `Judgement::step`. So that a result which
//! follows the clock shows as varying, each side must run both before and after the other.

use std::collections::HashMap;

use itertools::Itertools;

use super::difference::{Difference, DifferenceKind, Executions, ResultDigest};
use super::pair::Pair;
use crate::firebird::session::{Focus, PartName, RowsWanted, TrialResult};
use crate::firebird::sql::{HIDDEN, mentions_a_password};
use crate::firebird::statement::Description;
use crate::results::{ResultCheck, RowDifference, TypeChange};

/// How often a quick statement that differs is repeated. A random value with two possible results
/// then passes for a difference once in eight million times.
pub const REPETITIONS: usize = 12;
/// A slow statement is repeated at least so often.
pub const MIN_REPETITIONS: usize = 4;

/// Before some repetitions, this runs in a connection of its own. A result with
/// `CURRENT_TRANSACTION` or `CURRENT_CONNECTION` in it then shows that it varies.
pub const USES_UP_NUMBERS: &str = "select current_connection from rdb$database";

/// What one side gave in one execution of a statement.
#[derive(Clone, Debug, Default)]
pub struct Observation {
    /// A statement that did not run to its end has no digest.
    pub digest: Option<ResultDigest>,
    row_hashes: Vec<u64>,
    row: Option<Vec<String>>,
}

/// What the executions so far say about one statement's results and writes.
#[derive(Clone, Debug, Default)]
pub struct Judgement {
    digests: Pair<Vec<ResultDigest>>,
    /// Whether an execution did not run to its end.
    has_failed: bool,
    /// The clearest one. The search is for its rows.
    difference: Option<Difference>,
    search: RowSearch,
}

/// How far the search for the first differing row has got. Each stage takes one repetition.
#[derive(Clone, Debug, Default, PartialEq)]
enum RowSearch {
    #[default]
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
        self.digest.get_or_insert_default().add(content);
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

    /// The rows that it returned.
    pub fn rows(&self) -> Option<u64> {
        Some(self.digest.as_ref()?.rows_of(&PartName::Result))
    }

    /// Whether both have the same rows in the same order, or neither ran to its end.
    pub fn is_like(&self, other: &Self) -> bool {
        match (&self.digest, &other.digest) {
            (Some(own), Some(other)) => own.is_like(other),
            (own, other) => own.is_none() && other.is_none(),
        }
    }
}

/// Compares one execution of each side, which cannot show that a result varies.
pub fn compare_digests(digests: Pair<Option<&ResultDigest>>) -> ResultCheck {
    let Some(Pair { baseline, engine }) = digests.transpose() else {
        return ResultCheck::NotInspected;
    };
    if !baseline.has_the_rows_of(engine) {
        ResultCheck::OtherValues
    } else if baseline.order != engine.order {
        ResultCheck::OtherOrder
    } else if baseline.is_partly_read() || engine.is_partly_read() {
        ResultCheck::PartlyRead
    } else {
        ResultCheck::Same
    }
}

/// Where one execution of each side differs, other than by the clock. It needs their columns.
pub fn first_differences(results: &Pair<TrialResult>) -> Vec<Difference> {
    let digests = results.as_ref().map(|side| Observation::of(side).digest);
    let digests = digests.as_ref().map(Option::as_slice);
    Executions(digests).first_differences()
}

impl Judgement {
    fn executions(&self) -> Executions<'_> {
        Executions(self.digests.as_ref().map(Vec::as_slice))
    }

    /// What the executions so far show. Values that vary only in the written rows are the same if
    /// all else is.
    pub fn result(&self) -> ResultCheck {
        let executions = self.executions();
        let mut all = self.digests.as_ref().both().into_iter().flatten();
        match self.difference.as_ref().map(|found| found.kind) {
            _ if self.has_failed => ResultCheck::Varies,
            Some(DifferenceKind::Order) => ResultCheck::OtherOrder,
            Some(_) => ResultCheck::OtherValues,
            None if executions.varies_in(&PartName::Result) => ResultCheck::Varies,
            None if executions.varies_in_a_count() => ResultCheck::Varies,
            None if !all.clone().map(|one| one.order).all_equal() => ResultCheck::Varies,
            None if all.any(ResultDigest::is_partly_read) => ResultCheck::PartlyRead,
            None => ResultCheck::Same,
        }
    }

    /// Whether the work itself is left to chance, and not only some values.
    pub fn varies_in_a_count(&self) -> bool {
        self.has_failed || self.executions().varies_in_a_count()
    }

    /// What each side gave last.
    pub fn last(&self) -> Pair<Option<&ResultDigest>> {
        self.digests.as_ref().map(|all| all.last())
    }

    /// Whether two other executions have the difference too. One that did not end differs in all.
    pub fn shows_between(&self, digests: Pair<Option<&ResultDigest>>) -> bool {
        let both = digests.transpose().zip(self.difference.as_ref());
        both.is_none_or(|(digests, difference)| difference.shows_between(digests))
    }

    pub fn has_begun(&self) -> bool {
        !self.digests.baseline.is_empty()
    }

    /// Whether any value was compared, although the result varies.
    pub fn has_a_compared_value(&self) -> bool {
        !self.has_failed && self.executions().has_a_compared_value()
    }

    /// The number of rows of each side, in the part that differs.
    pub fn rows(&self) -> Pair<u64> {
        let part = self.difference.as_ref().map(|found| &found.part);
        self.last()
            .map(|one| one.map_or(0, |one| one.rows_of(part.unwrap_or(&PartName::Result))))
    }

    pub fn most_rows(&self) -> u64 {
        let rows = self.rows();
        rows.baseline.max(rows.engine)
    }

    /// What the next repetition is to show of single rows. A side gives the hashes of about
    /// `max_hashes` rows, which are a sample of a longer result.
    pub fn wanted(&self, max_hashes: u64) -> Pair<RowsWanted> {
        let columns = Pair::new(RowsWanted::Columns, RowsWanted::Columns);
        let Some(focus) = self.difference.as_ref().map(Difference::focus) else {
            return columns;
        };
        let focus = Pair::new(focus.clone(), focus);
        match self.search {
            RowSearch::NeedsHashes if max_hashes > 0 => {
                let one_in = self.most_rows().div_ceil(max_hashes).max(1);
                focus.map(|focus| RowsWanted::Hashes { focus, one_in })
            }
            RowSearch::NeedsRows(hashes) => focus.zip(hashes).map(|(focus, hash)| {
                hash.map_or(RowsWanted::Columns, |hash| RowsWanted::Row { focus, hash })
            }),
            _ => columns,
        }
    }

    /// Takes one more execution of each side.
    pub fn step(&mut self, again: Pair<&Observation>) {
        let Some(digests) = again.map(|side| side.digest.clone()).transpose() else {
            self.has_failed = true;
            return;
        };
        for (all, digest) in self.digests.as_mut().zip(digests).both() {
            all.push(digest);
        }
        let difference = self.executions().differences().into_iter().next();
        let before = std::mem::replace(&mut self.difference, difference);
        let is_same_focus = before.as_ref().map(Difference::focus)
            == self.difference.as_ref().map(Difference::focus);
        self.search = match &self.search {
            _ if !is_same_focus => RowSearch::NeedsHashes,
            RowSearch::NeedsHashes => RowSearch::NeedsRows(self.first_unlike_rows(again)),
            RowSearch::NeedsRows(_) => RowSearch::Ended(again.map(|side| side.row.clone())),
            RowSearch::Ended(_) => return,
        };
    }

    fn first_unlike_rows(&self, sides: Pair<&Observation>) -> Pair<Option<u64>> {
        let first_unlike = match self.difference.as_ref().map(|found| found.kind) {
            Some(DifferenceKind::Order) => first_out_of_place,
            Some(DifferenceKind::Clock(_)) => |own: &[u64], _: &[u64]| own.first().copied(),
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

    /// The part that differs most clearly.
    pub fn differing_part(&self) -> Option<&PartName> {
        Some(&self.difference.as_ref()?.part)
    }

    /// The first differing row of each side, under the names of its columns. Where other columns
    /// vary, it has only the one that differs. Any value of code that `reads_a_password` may be made
    /// from that password, and is hidden.
    pub fn difference(&self, reads_a_password: bool) -> Option<RowDifference> {
        let difference = self.difference.as_ref()?;
        let Focus { part, column } = difference.focus();
        let rows = match &self.search {
            RowSearch::Ended(rows) => rows.as_ref().map(Option::as_ref),
            _ => Pair::default(),
        };
        if rows == Pair::default() && part == PartName::Result {
            return None;
        }
        let names = self.column_names(&part);
        let is_shown = |index: &usize| column.is_none_or(|(own, _)| own == *index);
        let shown = (0..names.len()).filter(is_shown).collect_vec();
        let values = rows.map(|row| {
            let row = row?;
            let values = shown.iter().filter_map(|&index| {
                let is_secret = reads_a_password || mentions_a_password(&names[index]);
                Some(if is_secret { HIDDEN } else { row.get(index)? }.to_owned())
            });
            Some(values.collect())
        });
        let counts = self.rows();
        let is_elsewhere = part != PartName::Result;
        Some(RowDifference {
            columns: shown.iter().map(|&at| column_name(&names, at)).collect(),
            baseline: values.baseline,
            engine: values.engine,
            place: is_elsewhere.then(|| part.to_string()),
            counts: (is_elsewhere && counts.baseline != counts.engine).then_some(counts.both()),
            varies: matches!(
                difference.kind,
                DifferenceKind::Form(..) | DifferenceKind::Clock(_)
            ),
        })
    }

    fn column_names(&self, part: &PartName) -> Vec<String> {
        let all = self.digests.as_ref().both().into_iter().flatten();
        let with_columns = all.filter_map(|digest| digest.part(part));
        let widest = with_columns.max_by_key(|part| part.columns.len());
        let columns = widest.into_iter().flat_map(|part| &part.columns);
        columns.map(|column| column.name.clone()).collect()
    }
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
        let names = owner
            .columns
            .iter()
            .map(|one| one.name.clone())
            .collect_vec();
        changes.push(TypeChange {
            column: Some(column_name(&names, index)),
            baseline: types.baseline.to_owned(),
            engine: types.engine.to_owned(),
        });
    }
    changes
}

/// Some expressions have no name, or the same as another.
fn column_name(names: &[String], index: usize) -> String {
    let name = &names[index];
    let namesakes = names.iter().filter(|other| *other == name);
    if name.is_empty() || namesakes.count() > 1 {
        return format!("column {}", index + 1);
    }
    name.clone()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::firebird::session::{ColumnDigest, Content, Part, Property, TrialEnding};

    /// Stands in for an engine. A value is its own hash, and its pattern is its thousands. One above
    /// a million is a time, at that distance from the clock.
    fn execute(name: &PartName, rows: &[Vec<u64>], wanted: RowsWanted) -> Observation {
        let in_order = |hashes: &[u64]| {
            hashes
                .iter()
                .fold(0u64, |all, one| all.wrapping_mul(31) ^ one)
        };
        let in_any_order =
            |hashes: &[u64]| in_order(&hashes.iter().copied().sorted().collect_vec());
        let whole = rows.iter().map(|row| in_order(row)).collect_vec();
        let columns = (0..rows.first().map_or(0, Vec::len)).map(|column| {
            let values = rows.iter().map(|row| row[column]).collect_vec();
            let patterns = values.iter().map(|value| value / 1000 % 1000).unique();
            let pattern = in_any_order(&patterns.collect_vec());
            let clock = (values[0] > 1_000_000).then_some([values[0] as i64 / 1_000_000; 2]);
            let all = in_any_order(&values);
            ColumnDigest {
                name: ["N", "PASSWORD"].get(column).unwrap_or(&"").to_string(),
                hashes: [all, all, in_order(&values), pattern, pattern],
                clock,
            }
        });
        let mut content = Content {
            parts: vec![Part {
                name: name.clone(),
                rows: rows.len() as u64,
                values: in_any_order(&whole),
                columns: columns.collect(),
            }],
            order: if *name == PartName::Result {
                in_order(&whole)
            } else {
                0
            },
            ..Content::default()
        };
        let hash_in = |focus: &Focus, row: &Vec<u64>| match focus.column {
            None => in_order(row),
            Some((column, Property::Values)) => row[column],
            Some((column, _)) => row[column] / 1000 % 1000,
        };
        match wanted {
            RowsWanted::Hashes { focus, .. } => {
                content.row_hashes = rows.iter().map(|row| hash_in(&focus, row)).collect();
            }
            RowsWanted::Row { focus, hash } => {
                let row = rows.iter().find(|row| hash_in(&focus, row) == hash);
                content.row = row.map(|row| row.iter().map(u64::to_string).collect());
            }
            _ => {}
        }
        Observation::of(&TrialResult {
            content: Some(content),
            ..TrialResult::bare(0, TrialEnding::Done)
        })
    }

    /// `rows` gives the baseline's rows and the engine's for each repetition.
    fn judge_in(name: &PartName, rows: impl Fn(u64) -> [Vec<Vec<u64>>; 2]) -> Judgement {
        let mut judgement = Judgement::default();
        for repetition in 0..6 {
            let [baseline, engine] = rows(repetition);
            let sides = Pair::new(baseline, engine).zip(judgement.wanted(100));
            let again = sides.map(|(rows, wanted)| execute(name, &rows, wanted));
            judgement.step(again.as_ref());
        }
        judgement
    }

    fn judge(rows: impl Fn(u64) -> [Vec<Vec<u64>>; 2]) -> Judgement {
        judge_in(&PartName::Result, rows)
    }

    fn column(values: &[u64]) -> Vec<Vec<u64>> {
        values.iter().map(|&value| vec![value]).collect()
    }

    fn shown(judgement: &Judgement) -> (ResultCheck, [String; 2]) {
        let difference = judgement.difference(false).unwrap_or_default();
        let rows = [difference.baseline, difference.engine];
        (
            judgement.result(),
            rows.map(|row| row.unwrap_or_default().join(" ")),
        )
    }

    fn other_values(baseline: &str, engine: &str) -> (ResultCheck, [String; 2]) {
        (
            ResultCheck::OtherValues,
            [baseline, engine].map(str::to_owned),
        )
    }

    #[test]
    fn equal_rows_are_the_same() {
        let judgement = judge(|_| [column(&[1, 2]), column(&[1, 2])]);
        assert_eq!(judgement.result(), ResultCheck::Same);
    }

    #[test]
    fn a_difference_that_repeats_counts_and_shows_the_first_row_of_each_side() {
        let judgement = judge(|_| [column(&[1, 2, 5]), column(&[1, 3, 5])]);
        assert_eq!(shown(&judgement), other_values("2", "3"));
    }

    #[test]
    fn a_row_counts_as_often_as_it_comes() {
        let judgement = judge(|_| [column(&[1, 2, 2, 3]), column(&[3, 2, 1])]);
        assert_eq!(shown(&judgement), other_values("2", ""));
    }

    #[test]
    fn another_order_shows_the_first_row_in_another_place() {
        let judgement = judge(|_| [column(&[1, 3, 2]), column(&[1, 2, 3])]);
        let rows = ["3", "2"].map(str::to_owned);
        assert_eq!(shown(&judgement), (ResultCheck::OtherOrder, rows));
    }

    #[test]
    fn a_result_that_changes_on_one_side_varies_even_in_the_last_repetition() {
        let judgement = judge(|repetition| [column(&[1]), column(&[2 + repetition / 5])]);
        assert_eq!(judgement.result(), ResultCheck::Varies);
        assert!(!judgement.has_a_compared_value());
    }

    #[test]
    fn varying_values_do_not_excuse_another_number_of_rows_that_repeats() {
        let steady = judge(|n| [column(&[n]), column(&[n + 1, n + 2])]);
        assert_eq!(steady.result(), ResultCheck::OtherValues);
        let unsteady = judge(|n| [column(&[n]), column(&vec![n; 2 + n as usize])]);
        assert_eq!(unsteady.result(), ResultCheck::Varies);
    }

    #[test]
    fn a_varying_column_hides_no_other() {
        let judgement = judge(|n| [vec![vec![24, 0, n]], vec![vec![28, 0, n + 1]]]);
        assert_eq!(shown(&judgement), other_values("24", "28"));
        let same = judge(|n| [vec![vec![24, 0, n]], vec![vec![24, 0, n + 1]]]);
        assert_eq!(same.result(), ResultCheck::Varies);
        assert!(same.has_a_compared_value());
    }

    #[test]
    fn a_varying_column_hides_no_order() {
        let judgement = judge(|n| {
            [[1, 2], [2, 1]].map(|keys| keys.map(|key| vec![key, 0, n * 7 + key]).to_vec())
        });
        assert_eq!(judgement.result(), ResultCheck::OtherOrder);
    }

    #[test]
    fn a_varying_value_is_compared_by_its_pattern() {
        let judgement = judge(|n| [column(&[1000 + n]), column(&[2000 + n])]);
        assert_eq!(shown(&judgement), other_values("1003", "2003"));
        assert!(judgement.difference(false).unwrap().varies);
    }

    #[test]
    fn a_time_is_compared_by_its_distance_from_the_clock() {
        let at = |seconds: u64, n: u64| column(&[seconds * 1_000_000 + n]);
        let an_hour_later = judge(|n| [at(100, n), at(3700, n)]);
        assert_eq!(an_hour_later.result(), ResultCheck::OtherValues);
        let alike = judge(|n| [at(100, n), at(101, n)]);
        assert_eq!(alike.result(), ResultCheck::Varies);
        let at_random = judge(|n| [at(100 + n * 900, n), at(6000 + n * 900, n)]);
        assert_eq!(at_random.result(), ResultCheck::Varies);
    }

    #[test]
    fn written_rows_are_compared_and_may_have_varying_values() {
        let audit = PartName::Written("AUDIT".to_owned());
        let lost = judge_in(&audit, |n| [column(&[n]), Vec::new()]);
        let difference = lost.difference(false).unwrap();
        assert_eq!(difference.counts, Some([1, 0]));
        assert_eq!(
            difference.place.unwrap(),
            "the rows that it writes to AUDIT"
        );
        let varying = judge_in(&audit, |n| [column(&[n]), column(&[n + 1])]);
        assert_eq!(varying.result(), ResultCheck::Same);
    }

    #[test]
    fn a_long_result_gives_a_sample_of_its_hashes() {
        let rows = (0..9).collect_vec();
        let mut judgement = Judgement::default();
        let sides = Pair::new(&rows[..], &rows[1..]);
        let first =
            sides.map(|rows| execute(&PartName::Result, &column(rows), RowsWanted::Nothing));
        judgement.step(first.as_ref());
        assert!(matches!(
            judgement.wanted(3).engine,
            RowsWanted::Hashes { one_in: 3, .. }
        ));
        assert_eq!(judgement.wanted(0).engine, RowsWanted::Columns);
    }

    #[test]
    fn a_password_is_hidden_in_the_differing_row() {
        let judgement = judge(|_| [vec![vec![7, 1]], vec![vec![7, 2]]]);
        let row = format!("7 {HIDDEN}");
        assert_eq!(shown(&judgement), other_values(&row, &row));
    }

    #[test]
    fn a_table_that_one_side_cannot_read_is_neither_the_same_nor_another() {
        let audit = PartName::Written("AUDIT".to_owned());
        let read = execute(&audit, &column(&[1]), RowsWanted::Nothing).digest;
        let mut unread = ResultDigest::default();
        unread.add(&Content {
            unread_tables: vec!["AUDIT".to_owned()],
            ..Content::default()
        });
        let digests = Pair::new(Some(&unread), read.as_ref());
        assert_eq!(compare_digests(digests), ResultCheck::PartlyRead);
    }
}
