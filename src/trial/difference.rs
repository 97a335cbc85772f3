//! Finds where the executions of two sides differ: in which part, column and property.
//!
//! Something differs only if each side repeats itself in it. So a column whose values vary is
//! still compared in its pattern, its length and its distance from the clock, and hides no other.

use std::collections::BTreeSet;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::pair::Pair;
use crate::firebird::session::{ColumnDigest, Content, Focus, Part, PartName, Property};

/// Two times that follow the clock are the same if their distances differ by no more than this.
const CLOCK_TOLERANCE_SECONDS: i64 = 90;
/// A gap between two sides' distances counts if it is this many times as wide as their spread.
const MIN_GAP_IN_SPREADS: i64 = 4;

/// What one execution returned and wrote. Two are the same if their digests are.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ResultDigest {
    parts: Vec<Part>,
    pub order: u64,
    /// `Content` explains these.
    has_unread_values: bool,
    has_unread_changes: bool,
    unread_tables: BTreeSet<String>,
    seconds_since_the_first: i64,
}

/// One thing in which two sides differ.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Difference {
    pub part: PartName,
    pub kind: DifferenceKind,
}

/// The clearest kinds come first. A column goes by its index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum DifferenceKind {
    /// The rows do not vary, and are other ones.
    Rows,
    RowCount,
    /// A column's values do not vary, and are other ones.
    Values(usize),
    /// A column's values vary, and have another pattern or length.
    Form(usize, Property),
    /// A column's values follow the clock at another distance.
    Clock(usize),
    Order,
}

/// The executions of one statement on each side.
#[derive(Clone, Copy)]
pub struct Executions<'a>(pub Pair<&'a [ResultDigest]>);

impl ResultDigest {
    /// Adds one execution. A statement of a trace has many, and their order counts.
    pub fn add(&mut self, content: &Content) {
        self.order = followed_by(self.order, content.order);
        self.seconds_since_the_first = content.seconds_since_the_first;
        self.has_unread_values |= content.has_unread_values;
        self.has_unread_changes |= content.has_unread_changes;
        self.unread_tables
            .extend(content.unread_tables.iter().cloned());
        for part in &content.parts {
            match self.parts.binary_search_by(|own| own.name.cmp(&part.name)) {
                Ok(at) => add_part(&mut self.parts[at], part),
                Err(at) => self.parts.insert(at, part.clone()),
            }
        }
        self.parts.shrink_to_fit();
    }

    pub fn is_partly_read(&self) -> bool {
        self.has_unread_values || self.has_unread_changes || !self.unread_tables.is_empty()
    }

    /// A part that one side could not read is compared on neither.
    fn has_read(&self, name: &PartName) -> bool {
        let is_unread = name
            .table()
            .is_some_and(|table| self.unread_tables.contains(table));
        *name == PartName::Result || !(self.has_unread_changes || is_unread)
    }

    pub fn part(&self, name: &PartName) -> Option<&Part> {
        self.parts.iter().find(|part| part.name == *name)
    }

    pub fn rows_of(&self, name: &PartName) -> u64 {
        self.part(name).map_or(0, |part| part.rows)
    }

    fn values_of(&self, name: &PartName) -> u64 {
        self.part(name).map_or(0, |part| part.values)
    }

    /// Whether all rows are the same, in any order.
    pub fn has_the_rows_of(&self, other: &Self) -> bool {
        let [own, other] = [self, other].map(|digest| {
            let parts = digest
                .parts
                .iter()
                .filter(|part| self.has_read(&part.name) && other.has_read(&part.name));
            parts.map(|part| (&part.name, part.rows, part.values))
        });
        own.eq(other)
    }

    /// Whether they are the same, whatever was asked of their columns.
    pub fn is_like(&self, other: &Self) -> bool {
        self.has_the_rows_of(other) && self.order == other.order
    }

    /// Whether it changed a row of a table.
    pub fn has_writes(&self) -> bool {
        self.parts.iter().any(|part| part.name.table().is_some())
    }
}

fn add_part(own: &mut Part, next: &Part) {
    own.rows += next.rows;
    own.values = followed_by(own.values, next.values);
    for (column, next) in own.columns.iter_mut().zip(&next.columns) {
        for (hash, &next) in column.hashes.iter_mut().zip(&next.hashes) {
            // How often a column has one pattern must not count.
            if *hash != next {
                *hash = followed_by(*hash, next);
            }
        }
        column.clock = match (column.clock, next.clock) {
            (Some([least, greatest]), Some(next)) => {
                Some([least.min(next[0]), greatest.max(next[1])])
            }
            (own, next) => own.or(next),
        };
    }
}

fn followed_by(earlier: u64, next: u64) -> u64 {
    xxh3_64_with_seed(&next.to_le_bytes(), earlier)
}

impl Difference {
    /// Whether two executions differ in this way too, whatever else varies in them.
    pub fn shows_between(&self, digests: Pair<&ResultDigest>) -> bool {
        let both = Executions(digests.map(std::slice::from_ref));
        let rows = digests.map(|side| side.rows_of(&self.part));
        rows.baseline != rows.engine
            || match self.kind {
                DifferenceKind::RowCount => false,
                DifferenceKind::Order => both.is_in_another_order(),
                kind => both.differences_in(&self.part).contains(&kind),
            }
    }

    /// The rows that show it.
    pub fn focus(&self) -> Focus {
        let column = match self.kind {
            DifferenceKind::Rows | DifferenceKind::RowCount | DifferenceKind::Order => None,
            DifferenceKind::Values(column) => Some((column, Property::Values)),
            DifferenceKind::Form(column, property) => Some((column, property)),
            DifferenceKind::Clock(column) => Some((column, Property::Pattern)),
        };
        Focus {
            part: self.part.clone(),
            column,
        }
    }
}

impl<'a> Executions<'a> {
    /// The clearest come first, and of those the result's.
    pub fn differences(self) -> Vec<Difference> {
        let mut all = Vec::new();
        for name in self.part_names() {
            let part = |kind| Difference {
                part: name.clone(),
                kind,
            };
            all.extend(self.differences_in(name).into_iter().map(part));
        }
        if all.is_empty() && self.is_in_another_order() {
            all.push(Difference {
                part: PartName::Result,
                kind: DifferenceKind::Order,
            });
        }
        // A sequence that moved in another way mostly follows from something else.
        all.sort_by_key(|one| (matches!(one.part, PartName::Sequence(_)), one.kind));
        all
    }

    /// Like `differences`, for one execution of each side, which cannot show what varies. It
    /// passes over the columns that have the present time on both sides.
    pub fn first_differences(self) -> Vec<Difference> {
        let mut all = self.differences();
        let mut with_clocks = BTreeSet::new();
        all.retain(|one| match one.kind {
            DifferenceKind::Values(column) if self.is_the_present_time(&one.part, column) => {
                with_clocks.insert(one.part.clone());
                false
            }
            _ => true,
        });
        all.retain(|one| one.kind != DifferenceKind::Rows || !with_clocks.contains(&one.part));
        if all.is_empty() && self.has_a_column_in_another_order() {
            all.push(Difference {
                part: PartName::Result,
                kind: DifferenceKind::Order,
            });
        }
        all
    }

    /// Whether the part's rows change from one execution to the next, on either side.
    pub fn varies_in(self, name: &PartName) -> bool {
        self.steady(|one| Some((one.rows_of(name), one.values_of(name))))
            .is_none()
    }

    /// Whether the number of rows of some part does.
    pub fn varies_in_a_count(self) -> bool {
        let mut names = self.part_names().into_iter();
        names.any(|name| self.steady(|one| Some(one.rows_of(name))).is_none())
    }

    /// Whether any value was compared: exactly, in its text's pattern, or with the clock.
    pub fn has_a_compared_value(self) -> bool {
        self.part_names().into_iter().any(|name| {
            (0..self.column_count(name)).any(|column| {
                let clocks = self
                    .columns(name, column)
                    .map(|mut all| all.all(has_a_clock));
                self.steady_hash(name, column, Property::DistinctValues)
                    .is_some()
                    || (clocks.baseline && clocks.engine)
                    || self.has_a_steady_text(name, column)
            })
        })
    }

    /// The pattern and the length of a number are one constant, and those of a text are not.
    fn has_a_steady_text(self, name: &PartName, column: usize) -> bool {
        let [pattern, length] =
            [Property::Pattern, Property::Length].map(|one| self.steady_hash(name, column, one));
        pattern.is_some() && pattern != length
    }

    fn part_names(self) -> BTreeSet<&'a PartName> {
        let all = self.0.both().into_iter().flatten();
        let names = all
            .clone()
            .flat_map(|one| &one.parts)
            .map(|part| &part.name);
        let mut names: BTreeSet<&PartName> = names.collect();
        names.retain(|name| all.clone().all(|one| one.has_read(name)));
        names
    }

    fn differences_in(self, name: &PartName) -> Vec<DifferenceKind> {
        if differs(self.steady(|one| Some((one.rows_of(name), one.values_of(name))))) {
            let columns = self.differing_columns(name);
            return [DifferenceKind::Rows].into_iter().chain(columns).collect();
        }
        if differs(self.steady(|one| Some(one.rows_of(name))))
            || differs(self.steady(|one| Some(one.rows_of(name) > 0)))
        {
            return vec![DifferenceKind::RowCount];
        }
        self.differing_columns(name).collect()
    }

    fn differing_columns(self, name: &PartName) -> impl Iterator<Item = DifferenceKind> {
        (0..self.column_count(name)).flat_map(move |column| {
            let is_other = |property| differs(self.steady_hash(name, column, property));
            let mut kinds = Vec::new();
            if is_other(Property::Values) || is_other(Property::DistinctValues) {
                kinds.push(DifferenceKind::Values(column));
            }
            let form = [Property::Pattern, Property::Length].into_iter();
            let form = form.filter(|&property| is_other(property)).take(1);
            kinds.extend(form.map(|property| DifferenceKind::Form(column, property)));
            if self.is_at_another_distance(name, column) {
                kinds.push(DifferenceKind::Clock(column));
            }
            kinds
        })
    }

    fn is_in_another_order(self) -> bool {
        differs(self.steady(|one| Some(one.order))) || self.has_a_column_in_another_order()
    }

    fn has_a_column_in_another_order(self) -> bool {
        let name = &PartName::Result;
        (0..self.column_count(name)).any(|column| {
            let values = self.steady_hash(name, column, Property::Values);
            values.is_some_and(|values| values.baseline == values.engine)
                && differs(self.steady_hash(name, column, Property::Order))
        })
    }

    fn is_at_another_distance(self, name: &PartName, column: usize) -> bool {
        // A fixed time is further from the clock for the side that runs later.
        let values = self.steady_hash(name, column, Property::Values);
        if values.is_some_and(|values| values.baseline == values.engine) {
            return false;
        }
        let all = self.0.both().into_iter().flatten();
        let longest = all.map(|one| one.seconds_since_the_first).max();
        let tolerance = CLOCK_TOLERANCE_SECONDS + longest.unwrap_or(0);
        [0, 1].into_iter().any(|end| {
            let ranges = self.columns(name, column).map(|all| {
                let distances: Option<Vec<i64>> = all.map(|one| Some(one.clock?[end])).collect();
                let distances = distances?;
                Some((*distances.iter().min()?, *distances.iter().max()?))
            });
            ranges.transpose().is_some_and(|Pair { baseline, engine }| {
                let gap = (engine.0 - baseline.1).max(baseline.0 - engine.1);
                let spread = (baseline.1 - baseline.0).max(engine.1 - engine.0);
                gap > tolerance && gap > spread * MIN_GAP_IN_SPREADS
            })
        })
    }

    fn is_the_present_time(self, name: &PartName, column: usize) -> bool {
        let is_now = |one: &ColumnDigest| {
            one.clock
                .is_some_and(|ends| ends.iter().all(|end| end.abs() <= 1))
        };
        let sides = self
            .columns(name, column)
            .map(|mut all| all.next().is_some_and(is_now));
        sides.baseline && sides.engine
    }

    fn column_count(self, name: &PartName) -> usize {
        let all = self.0.both().into_iter().flatten();
        let counts = all.filter_map(|one| Some(one.part(name)?.columns.len()));
        counts.max().unwrap_or(0)
    }

    /// The column in each execution that has a row in it.
    fn columns(
        self,
        name: &PartName,
        column: usize,
    ) -> Pair<impl Iterator<Item = &'a ColumnDigest>> {
        self.0.map(|all| {
            all.iter()
                .filter_map(move |one| column_of(one, name, column))
        })
    }

    /// A column that some executions lack has too few to be steady.
    fn steady_hash(self, name: &PartName, column: usize, property: Property) -> Option<Pair<u64>> {
        self.steady(|one| Some(one.rows_of(name) > 0))?;
        self.steady(|one| Some(column_of(one, name, column)?.hash(property)))
    }

    /// Each side's value, if each has the same in all its executions that have one.
    fn steady<T: PartialEq>(self, value: impl Fn(&ResultDigest) -> Option<T>) -> Option<Pair<T>> {
        let sides = self.0.map(|all| {
            let mut values = all.iter().filter_map(&value);
            let first = values.next()?;
            values.all(|other| other == first).then_some(first)
        });
        sides.transpose()
    }
}

fn column_of<'a>(
    one: &'a ResultDigest,
    name: &PartName,
    column: usize,
) -> Option<&'a ColumnDigest> {
    one.part(name)
        .filter(|part| part.rows > 0)?
        .columns
        .get(column)
}

fn has_a_clock(column: &ColumnDigest) -> bool {
    column.clock.is_some()
}

fn differs<T: PartialEq>(values: Option<Pair<T>>) -> bool {
    values.is_some_and(|values| values.baseline != values.engine)
}
