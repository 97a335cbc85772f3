//! Gives any value of a twin, from its blueprint.

use super::blueprint::{Blueprint, spare_values};
use super::draw::Draw;
use super::values::ValueMaker;
use crate::dataset::shape::Column;

impl Blueprint<'_> {
    /// `None` is NULL.
    pub fn value(&self, mut table: usize, mut column: usize, mut row: u64) -> Option<String> {
        loop {
            let (position, maker) = &self.makers[table][column];
            let draw = &self.tables[table].draws[*position];
            let ordinal = self.tables[table].ordinal(*position, row)?;
            let literal = draw.literals.get(ordinal as usize);
            let Some((parent, key)) = self.parent_of(table, column) else {
                let column = &self.shape.tables[table].columns[column];
                return Some(
                    literal
                        .cloned()
                        .unwrap_or_else(|| made_up(maker, column, draw, ordinal)),
                );
            };
            let parent_row = draw.parent_row(ordinal, self.tables[parent].rows);
            (table, column, row) = (parent, key, parent_row);
        }
    }
}

fn made_up(maker: &ValueMaker, column: &Column, draw: &Draw, ordinal: u64) -> String {
    let is_literal = |value: &str| {
        let mut literals = column.literals.iter();
        literals.position(|one| column.is_same_value(&one.value, value))
    };
    let own = maker.value(ordinal - draw.literals.len() as u64);
    let Some(clash) = is_literal(&own) else {
        return own;
    };
    let first_spare = draw.count.saturating_sub(draw.literals.len() as u64);
    let spares = (first_spare..draw.count + spare_values(column)).map(|spare| maker.value(spare));
    spares
        .filter(|spare| is_literal(spare).is_none())
        .nth(clash)
        .unwrap_or(own)
}
