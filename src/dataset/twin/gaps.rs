//! Where a twin is less than its shape.

use super::blueprint::{Blueprint, at_scale};
use super::draw::Draw;
use crate::dataset::shape::Column;
use crate::support::units::grouped;

/// A literal counts as planted if it has this share of the rows that it should have.
const MIN_SHARE_OF_ITS_ROWS: f64 = 0.9;

impl Blueprint<'_> {
    /// Each is a sentence.
    pub fn gaps(&self) -> Vec<String> {
        let mut gaps = Vec::new();
        for ((table, draws), roles) in self.shape.tables.iter().zip(&self.tables).zip(&self.roles) {
            if draws.rows < at_scale(table.rows, self.scale) {
                let rows = grouped(draws.rows);
                gaps.push(format!(
                    "The keys of {} have values for only {rows} rows.",
                    table.name
                ));
            }
            for (index, role) in table.indices.iter().zip(roles) {
                if index.role != *role {
                    gaps.push(format!("{} is a plain index, and no key.", index.name));
                }
            }
            for (position, column) in table.columns.iter().enumerate() {
                let draw = &draws.draws[draws.position_of(position)];
                let nulls = column.null_share * draws.rows as f64;
                if nulls >= 1.0 && draw.present == draws.rows {
                    gaps.push(format!(
                        "{}.{} is part of a key, so it has no NULLs.",
                        table.name, column.name
                    ));
                }
                if draw.present > 0 && !has_its_literals(draw, column) {
                    gaps.push(format!(
                        "{}.{} is part of a key, so a literal of the SQL matches another share of \
                         its rows.",
                        table.name, column.name
                    ));
                }
            }
        }
        gaps
    }
}

/// A unique column can have a literal only once.
fn has_its_literals(draw: &Draw, column: &Column) -> bool {
    let matching = column.literals.iter().filter(|literal| literal.share > 0.0);
    matching.enumerate().all(|(number, literal)| {
        let wanted = literal.share * draw.present as f64;
        let planted = draw.reserved.get(number).copied().unwrap_or(0);
        (draw.is_unique && planted > 0)
            || planted as f64 >= (MIN_SHARE_OF_ITS_ROWS * wanted).floor().max(1.0)
    })
}
