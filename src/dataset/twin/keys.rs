//! Makes a table's draws keep its unique keys, and the selectivity of its compound indices.

use super::draw::{Draw, Following, Group, mix};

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

    /// Those that lie wholly among the columns, in their order.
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
