//! Which of a column's distinct values a row gets. Those values are numbered from 0, in rising order.

use crate::dataset::generator::SplitMix64;

/// Mixes two numbers into one that looks random.
pub fn mix(seed: u64, number: u64) -> u64 {
    SplitMix64::new(SplitMix64::new(seed).number() ^ number).number()
}

/// `number × times / whole`, rounded down.
pub fn scaled(number: u64, times: u64, whole: u64) -> u64 {
    (u128::from(number) * u128::from(times) / u128::from(whole.max(1))) as u64
}

/// The choice of a value for one column, or of a parent row for the columns of a foreign key.
#[derive(Clone, Debug, Default)]
pub struct Draw {
    pub columns: Vec<usize>,
    pub parent: Option<Parent>,
    pub seed: u64,
    /// The rows that are not NULL.
    pub present: u64,
    /// The number of distinct values.
    pub count: u64,
    /// The most values that the column's type or the parent table has.
    pub capacity: u64,
    /// The rows of the first values: those of the literals, and then of a frequent value.
    pub reserved: Vec<u64>,
    pub literals: Vec<String>,
    /// For each literal of a foreign key: the parent's row that has it, if one has.
    pub planted: Vec<Option<u64>>,
    pub is_sorted: bool,
    pub is_unique: bool,
    /// The position of the group that draws for it.
    pub group: Option<usize>,
    pub follows: Option<Following>,
    /// The step of its permutation. `settle` sets it.
    pub step: u64,
}

/// The key that a foreign key points to, by positions.
#[derive(Clone, Debug)]
pub struct Parent {
    pub table: usize,
    pub columns: Vec<usize>,
}

/// Makes a second unique key that has some draws of a group. Its further draw tells apart the rows
/// that the group's other draws tell apart. All go by their positions.
#[derive(Clone, Debug)]
pub struct Following {
    pub shared: Vec<usize>,
    pub others: Vec<usize>,
}

/// Draws that together make a set number of different keys.
#[derive(Clone, Debug)]
pub struct Group {
    pub draws: Vec<usize>,
    pub keys: u64,
}

impl Draw {
    /// Call this once its numbers are final. A step that shares no factor with the number of rows
    /// reaches each of them once.
    pub fn settle(&mut self) {
        self.step = 1;
        if self.is_sorted {
            return;
        }
        let rows = self.present.max(1);
        self.step = rows / 4 + mix(self.seed, 0) % rows.div_ceil(2);
        while greatest_common_divisor(self.step, rows) != 1 {
            self.step += 1;
        }
    }

    /// The row's place among those with a value, once they are in the order of their values. The
    /// NULLs are spread evenly.
    pub fn rank(&self, row: u64, rows: u64) -> Option<u64> {
        let phase = u128::from(mix(self.seed, 1) % rows);
        let present_before =
            |row: u64| (u128::from(row) * u128::from(self.present) + phase) / u128::from(rows);
        let position = present_before(row);
        if present_before(row + 1) == position {
            return None;
        }
        Some((position * u128::from(self.step) % u128::from(self.present)) as u64)
    }

    /// Two values never get the same row. One whose row a literal has taken gets the row that the
    /// literal left free.
    pub fn parent_row(&self, ordinal: u64, parents: u64) -> u64 {
        if let Some(&Some(row)) = self.planted.get(ordinal as usize) {
            return row;
        }
        let spread = |ordinal: u64| scaled(ordinal, parents, self.count).min(parents - 1);
        let mut row = spread(ordinal);
        for _ in 0..self.planted.len() {
            match self.planted.iter().position(|&taken| taken == Some(row)) {
                Some(literal) => row = spread(literal as u64),
                None => break,
            }
        }
        row
    }

    pub fn ordinal(&self, row: u64, rows: u64) -> Option<u64> {
        let rank = self.rank(row, rows)?;
        Some(self.place(rank, self.present).ordinal)
    }

    /// Each value takes a stretch of the ranks below `total`.
    fn place(&self, mut rank: u64, total: u64) -> Place {
        let mut left = total;
        for (ordinal, &own_rows) in (0..).zip(&self.reserved) {
            if rank < own_rows {
                return Place {
                    ordinal,
                    offset: rank,
                };
            }
            rank -= own_rows;
            left -= own_rows;
        }
        let first = self.reserved.len() as u64;
        let others = self.count.saturating_sub(first);
        let number = scaled(rank, others, left);
        let start = (u128::from(number) * u128::from(left)).div_ceil(others.max(1).into());
        Place {
            ordinal: first + number,
            offset: rank - start as u64,
        }
    }

    /// Cuts the reserved stretches to `longest`, and gives them up if another would be longer.
    pub fn limit_stretches(&mut self, longest: u64) {
        for rows in &mut self.reserved {
            *rows = longest.min(*rows);
        }
        let left = self.present - self.reserved.iter().sum::<u64>();
        let others = self.count.checked_sub(self.reserved.len() as u64);
        if others.is_none_or(|others| left > others.saturating_mul(longest)) {
            self.reserved.clear();
        }
    }
}

/// Where a rank lies.
struct Place {
    ordinal: u64,
    /// The number of earlier ranks with the same value.
    offset: u64,
}

impl Group {
    /// The first draw's value takes a stretch of the keys. Within that, the others count on from a
    /// random start, as the digits of one number.
    pub fn ordinal(&self, all: &[Draw], wanted: usize, row: u64, rows: u64) -> Option<u64> {
        let first = &all[self.draws[0]];
        let key = scaled(first.rank(row, rows)?, self.keys, rows);
        let leading = first.place(key, self.keys);
        let mut number = u128::from(mix(first.seed, leading.ordinal)) + u128::from(leading.offset);
        for &draw in &self.draws[1..] {
            let count = u128::from(all[draw].count);
            if draw == wanted {
                return Some((number % count) as u64);
            }
            number /= count;
        }
        Some(leading.ordinal)
    }
}

fn greatest_common_divisor(a: u64, b: u64) -> u64 {
    if b == 0 {
        a
    } else {
        greatest_common_divisor(b, a % b)
    }
}
