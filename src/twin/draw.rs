//! Which of a column's distinct values a row gets, so that a table keeps its unique keys and the
//! selectivity of its indices. The values are numbered from 0, in rising order.

use crate::support::random::SplitMix64;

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
    fn limit_stretches(&mut self, longest: u64) {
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

/// A column with this share of distinct values may as well be unique.
const NEARLY_UNIQUE: f64 = 0.95;
/// Columns with less than this share of the keys that chance would give depend on each other.
const DEPENDENT: f64 = 0.9;

/// The draws of one table.
#[derive(Clone, Debug, Default)]
pub struct TableDraws {
    pub rows: u64,
    pub draws: Vec<Draw>,
    pub groups: Vec<Group>,
    /// The most rows that its keys have values for.
    pub room: u64,
}

impl TableDraws {
    pub fn position_of(&self, column: usize) -> usize {
        let found = self
            .draws
            .iter()
            .position(|draw| draw.columns.contains(&column));
        found.expect("every column has a draw")
    }

    pub fn ordinal(&self, draw: usize, row: u64) -> Option<u64> {
        if let Some(following) = &self.draws[draw].follows {
            return self.following_ordinal(&self.draws[draw], following, row);
        }
        match self.draws[draw].group {
            Some(group) => self.groups[group].ordinal(&self.draws, draw, row, self.rows),
            None => self.draws[draw].ordinal(row, self.rows),
        }
    }

    /// The shared draws give a random start, and the others count on from it.
    fn following_ordinal(&self, draw: &Draw, following: &Following, row: u64) -> Option<u64> {
        let mut start = draw.seed;
        for &shared in &following.shared {
            start = mix(start, self.ordinal(shared, row)?);
        }
        let mut number = 0;
        for &other in &following.others {
            number = number * self.draws[other].count + self.ordinal(other, row)?;
        }
        Some((start % draw.count + number) % draw.count)
    }

    /// The groups that lie wholly among the columns, in their order.
    fn within(&self, columns: &[usize]) -> Vec<usize> {
        let mut found = Vec::new();
        for &column in columns {
            let position = self.position_of(column);
            let is_whole = self.draws[position]
                .columns
                .iter()
                .all(|own| columns.contains(own));
            if is_whole && !found.contains(&position) {
                found.push(position);
            }
        }
        found
    }

    fn is_free(&self, draw: usize) -> bool {
        let draw = &self.draws[draw];
        !draw.is_unique && draw.group.is_none() && draw.follows.is_none()
    }

    /// Gives false if other keys have bound its columns, so that it cannot be kept.
    pub fn make_unique(&mut self, columns: &[usize]) -> bool {
        let own = self.within(columns);
        // Rows that are NULL in only a part of a key would clash.
        let is_all_of = |draw: &Draw| draw.columns.len() == columns.len();
        let is_kept_by =
            |draw: &Draw| draw.is_unique && (draw.present == self.rows || is_all_of(draw));
        let is_inside = |group: &Group| group.draws.iter().all(|draw| own.contains(draw));
        if own.iter().any(|&draw| is_kept_by(&self.draws[draw]))
            || self.groups.iter().any(is_inside)
        {
            return true;
        }
        let mut free = own.clone();
        free.retain(|&draw| {
            self.is_free(draw) && (self.draws[draw].capacity > 0 || own.len() == 1)
        });
        let Some(&widest) = free.iter().max_by_key(|&&draw| self.draws[draw].count) else {
            return false;
        };
        let is_nearly_unique = self.draws[widest].count as f64 >= NEARLY_UNIQUE * self.rows as f64;
        let shared_group = own.iter().find_map(|&draw| self.draws[draw].group);
        if !is_nearly_unique
            && let Some(group) = shared_group
            && self.follow_group(widest, group, &own)
        {
            return true;
        }
        if free.len() > 1 && !is_nearly_unique {
            self.add_group(free, self.rows);
        } else if own.len() > 1 && !is_nearly_unique && self.draws[widest].capacity < self.rows {
            return false;
        } else {
            let has_nulls = is_all_of(&self.draws[widest]);
            self.make_draw_unique(widest, has_nulls);
        }
        true
    }

    /// `key` are the draws of the second key. Gives false if `position` has too few values.
    fn follow_group(&mut self, position: usize, group: usize, key: &[usize]) -> bool {
        let members = self.groups[group].draws.iter();
        let (shared, others): (Vec<usize>, Vec<usize>) =
            members.partition(|draw| key.contains(draw));
        let counts = others.iter().map(|&other| self.draws[other].count);
        let needed = counts.fold(1, u64::saturating_mul).max(1);
        let draw = &mut self.draws[position];
        if needed > draw.capacity.min(self.rows) {
            return false;
        }
        draw.count = draw.count.max(needed);
        draw.present = self.rows;
        draw.reserved.clear();
        draw.follows = Some(Following { shared, others });
        true
    }

    fn make_draw_unique(&mut self, position: usize, has_nulls: bool) {
        let draw = &mut self.draws[position];
        if !has_nulls {
            draw.present = self.rows;
        }
        if draw.present == self.rows {
            self.room = self.room.min(draw.capacity);
        }
        draw.present = draw.present.min(draw.capacity);
        draw.is_unique = true;
        draw.count = draw.present;
        draw.literals.truncate(draw.present as usize);
        draw.reserved = vec![1; draw.literals.len()];
    }

    /// Columns such as a town and its postcode have far fewer keys than chance would give.
    pub fn limit_keys(&mut self, columns: &[usize], keys: u64) {
        let own = self.within(columns);
        let is_plain = |&draw: &usize| {
            self.is_free(draw)
                && self.draws[draw].present == self.rows
                && self.draws[draw].literals.is_empty()
        };
        let counts = own.iter().map(|&draw| self.draws[draw].count);
        if own.len() > 1
            && own.iter().all(is_plain)
            && (keys as f64) < DEPENDENT * self.keys_by_chance(&own) as f64
        {
            let keys = counts.fold(keys, u64::max);
            self.add_group(own, keys);
        }
    }

    /// The most keys that these draws make if they are independent. A frequent value leaves few rows
    /// for the others.
    fn keys_by_chance(&self, draws: &[usize]) -> u64 {
        let with_the_skew_of = |&position: &usize| {
            let draw = &self.draws[position];
            let beside = self.keys_beside(position, draws);
            let of_the_frequent: u64 = draw.reserved.iter().map(|&rows| rows.min(beside)).sum();
            let other_rows = self.rows - draw.reserved.iter().sum::<u64>();
            let other_values = draw.count.saturating_sub(draw.reserved.len() as u64);
            of_the_frequent + other_rows.min(other_values.saturating_mul(beside))
        };
        draws.iter().map(with_the_skew_of).min().unwrap_or(0)
    }

    /// How many different keys the other draws of a group give to one value of this draw.
    fn keys_beside(&self, draw: usize, group: &[usize]) -> u64 {
        let others = group.iter().filter(|&&other| other != draw);
        let counts = others.map(|&other| self.draws[other].count);
        counts.fold(1, u64::saturating_mul)
    }

    fn add_group(&mut self, draws: Vec<usize>, keys: u64) {
        for &position in &draws {
            let draw = &mut self.draws[position];
            draw.group = Some(self.groups.len());
            draw.present = self.rows;
            draw.count = draw.count.clamp(1, keys.max(1));
            if position != draws[0] || keys != self.rows {
                draw.reserved.clear();
            }
        }
        // Each value of the first needs enough values of the others beside it.
        for &position in draws.iter().rev() {
            let beside = self.keys_beside(position, &draws);
            let draw = &mut self.draws[position];
            draw.count = draw.count.max(keys.div_ceil(beside).min(draw.capacity));
        }
        let beside = self.keys_beside(draws[0], &draws);
        self.draws[draws[0]].limit_stretches(beside);
        if keys == self.rows {
            let capacities = draws.iter().map(|&draw| self.draws[draw].capacity);
            self.room = self.room.min(capacities.fold(1, u64::saturating_mul));
        }
        self.groups.push(Group { draws, keys });
    }
}
