//! The statement of a stored source at which an error came.
//!
//! An engine counts lines from the start of the DDL that made the routine, and that text is not
//! kept. The routine's debug information has the position of its first statement in that count.

use std::collections::HashMap;

use anyhow::Result;
use itertools::Itertools;

use super::marks::CodeUnit;
use super::stored::StoredCode;
use crate::check::problem::SourcePlace;
use crate::firebird::schema::{ObjectId, query_of_the_first_position};
use crate::firebird::status::RequestFailure;
use crate::trial::Tester;

/// A line and a column. Both start at 1.
type Position = (usize, usize);

/// The position of the first statement of each routine in which an error came.
pub struct Places(HashMap<ObjectId, Position>);

impl Places {
    pub fn find<'f>(
        code: &StoredCode,
        engine: &Tester,
        failures: impl Iterator<Item = &'f RequestFailure>,
    ) -> Result<Self> {
        let units = failures.filter_map(|failure| innermost_unit(code, failure));
        let ids = units
            .map(|(unit, _)| unit.own_id.clone())
            .unique()
            .collect_vec();
        if ids.is_empty() {
            return Ok(Self(HashMap::new()));
        }
        let tables = engine.root.system_tables()?;
        let questions = ids.iter().map(|id| query_of_the_first_position(id, tables));
        let questions = questions.collect();
        let answers = engine.answer("Finding the places of the errors", questions)?;
        let positions = ids.into_iter().zip(answers).filter_map(|(id, rows)| {
            let numbers = rows
                .first()?
                .split_whitespace()
                .filter_map(|word| word.parse().ok());
            let (_offset, line, column) = numbers.take(3).collect_tuple()?;
            Some((id, (line, column)))
        });
        Ok(Self(positions.collect()))
    }

    /// Gives the place, and the source with blanks in place of all but that statement.
    pub fn of(&self, code: &StoredCode, failure: &RequestFailure) -> Option<(SourcePlace, String)> {
        let (unit, (line, column)) = innermost_unit(code, failure)?;
        let &(first_line, first_column) = self.0.get(&unit.own_id)?;
        let text = unit.text();
        let offset = match line.checked_sub(first_line)? {
            0 => unit.body.start + column.checked_sub(first_column)?,
            further => {
                let (line_end, _) = text[unit.body.start..]
                    .match_indices('\n')
                    .nth(further - 1)?;
                unit.body.start + line_end + column
            }
        };
        let mut statements = unit.body.statements.iter();
        let index = statements.rposition(|statement| statement.whole.start <= offset)?;
        let is_inside = unit.body.statements[index].whole.contains(&offset);
        is_inside.then(|| (unit.place_of(index), unit.only(index)))
    }
}

fn innermost_unit<'c>(
    code: &'c StoredCode,
    failure: &RequestFailure,
) -> Option<(&'c CodeUnit<'c>, Position)> {
    let (kind, name) = failure.status.call_stack().into_iter().next()?;
    let name = name.to_string();
    let mut units = code.fixed_statements.units.iter();
    let unit =
        units.find(|one| one.own_id.kind.word() == kind && one.own_id.to_string() == name)?;
    Some((unit, failure.status.innermost_position()?))
}
