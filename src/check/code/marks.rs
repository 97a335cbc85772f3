//! Which statements of stored code have run.
//!
//! fblab compiles the code again on the baseline's copy, with a mark before each statement. A mark
//! sets one bit of a sequence, which no rollback takes back. That works on every version, and also
//! sees RETURN and SUSPEND, which Firebird's profiler does not count.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use anyhow::Result;
use itertools::Itertools;

use super::sandbox::Sandbox;
use crate::check::problem::SourcePlace;
use crate::firebird::schema::{Name, ObjectId, ObjectKind, StoredSource};
use crate::firebird::sql::{Body, BodyStatement, bodies_of_a_package, body_of};
use crate::trial::Tester;

/// Gives one row for each sequence with marks, and clears those.
pub const QUERY_OF_THE_MARKS: &str = "select marks from fblab$marks";
/// A sequence has only 32 bits in dialect 1.
const MARKS_PER_SEQUENCE: usize = 30;

/// All statements of a schema's routines and triggers. Each has a number.
pub struct StoredStatements<'a> {
    pub units: Vec<CodeUnit<'a>>,
    by_own_id: HashMap<ObjectId, usize>,
    count: usize,
}

/// One routine or trigger.
pub struct CodeUnit<'a> {
    /// Differs from its source's object for a routine in a package.
    pub own_id: ObjectId,
    pub source: &'a StoredSource<'a>,
    pub body: Body,
    /// The numbers of its statements.
    pub numbers: Range<usize>,
}

impl<'a> CodeUnit<'a> {
    /// The whole source, which the offsets in `body` are about.
    pub fn text(&self) -> &'a str {
        self.source.text.unwrap_or_default()
    }

    pub fn head_of(&self, statement: usize) -> &'a str {
        &self.text()[self.body.statements[statement].head.clone()]
    }

    /// The first line is 1.
    pub fn line_of(&self, statement: usize) -> usize {
        let start = self.body.statements[statement].whole.start;
        self.text()[..start].matches('\n').count() + 1
    }

    pub fn place_of(&self, statement: usize) -> SourcePlace {
        let BodyStatement { whole, head, .. } = &self.body.statements[statement];
        SourcePlace {
            object: self.source.object.clone(),
            line: self.line_of(statement),
            text: self.text()[whole.start..head.end].to_owned(),
        }
    }

    /// One statement, on the line that it has in the source.
    pub fn only(&self, statement: usize) -> String {
        let place = self.place_of(statement);
        "\n".repeat(place.line - 1) + &place.text
    }

    /// Its own part of the source.
    pub fn own_text(&self) -> &'a str {
        let ends = self.body.statements.iter().map(|one| one.whole.end);
        &self.text()[self.body.start..ends.max().unwrap_or(self.body.start)]
    }
}

impl<'a> StoredStatements<'a> {
    pub fn of(sources: &'a [StoredSource<'a>]) -> Self {
        let mut units = Vec::new();
        let mut count = 0;
        for source in sources {
            for body in bodies_of(source) {
                let own_id = match &body.member {
                    Some((name, true)) => ObjectKind::Function.member_of(&source.object.name, name),
                    Some((name, _)) => ObjectKind::Procedure.member_of(&source.object.name, name),
                    None => source.object.clone(),
                };
                let numbers = count..count + body.statements.len();
                count = numbers.end;
                units.push(CodeUnit {
                    own_id,
                    source,
                    body,
                    numbers,
                });
            }
        }
        let ids = units.iter().map(|unit| unit.own_id.clone());
        Self {
            by_own_id: ids.zip(0..).collect(),
            units,
            count,
        }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    pub fn unit(&self, own_id: &ObjectId) -> Option<&CodeUnit<'a>> {
        Some(&self.units[*self.by_own_id.get(own_id)?])
    }

    /// The routines and triggers that these statements are in.
    pub fn units_with(&self, numbers: &[usize]) -> impl Iterator<Item = &CodeUnit<'a>> {
        let indices = numbers.iter().map(|&number| {
            self.units
                .partition_point(|unit| unit.numbers.end <= number)
        });
        indices.dedup().map(|index| &self.units[index])
    }

    /// Compiles the code with its marks. Returns the objects that could not be compiled so.
    pub fn mark(&self, sandbox: &Sandbox, baseline: &Tester) -> Result<Vec<ObjectId>> {
        let mut ddl = self.ddl_of_the_sequences();
        let own_count = ddl.len();
        let mut objects = Vec::new();
        let by_source = self
            .units
            .chunk_by(|a, b| a.source.object == b.source.object);
        for units in by_source.filter(|units| sandbox.may_run(&units[0].source.object)) {
            let source = units[0].source;
            ddl.extend(source.alter_to(&with_marks(units)));
            objects.push(source.object.clone());
        }
        let results = baseline.change_the_schema("Marking the stored code", ddl)?;
        let failed = objects.into_iter().zip(&results[own_count..]);
        let failed = failed.filter(|(_, is_done)| !**is_done);
        Ok(failed.map(|(object, _)| object).collect())
    }

    fn ddl_of_the_sequences(&self) -> Vec<String> {
        let mut ddl = Vec::new();
        let mut reading = String::new();
        for index in 0..self.count.div_ceil(MARKS_PER_SEQUENCE) {
            let name = sequence_name(index);
            ddl.push(format!("create sequence {name}"));
            ddl.push(format!("grant usage on sequence {name} to public"));
            reading += &format!(
                "bits = gen_id({name}, 0); if (bits <> 0) then begin marks = '{index} ' || bits; \
                 bits = gen_id({name}, 0 - bits); suspend; end\n"
            );
        }
        ddl.push(format!(
            "create procedure fblab$marks returns (marks varchar(30)) as declare bits integer; \
             begin {reading} if (1 = 0) then suspend; end"
        ));
        ddl.push("grant execute on procedure fblab$marks to public".to_owned());
        ddl
    }
}

fn bodies_of(source: &StoredSource) -> Vec<Body> {
    let text = source.text.unwrap_or_default();
    match source.object.kind {
        ObjectKind::Procedure | ObjectKind::Function | ObjectKind::Trigger => {
            Vec::from_iter(body_of(text))
        }
        ObjectKind::Package => bodies_of_a_package(text).unwrap_or_default(),
        _ => Vec::new(),
    }
}

fn sequence_name(index: usize) -> String {
    format!("fblab$marks_{index}")
}

/// `units` share one source.
fn with_marks(units: &[CodeUnit]) -> String {
    let mut insertions: BTreeMap<usize, String> = BTreeMap::new();
    for unit in units {
        for (statement, number) in unit.body.statements.iter().zip(unit.numbers.clone()) {
            let (open, close) = match statement.is_alone {
                true => ("begin ", " end "),
                false => ("", ""),
            };
            *insertions.entry(statement.whole.start).or_default() +=
                &(open.to_owned() + &mark(number, &unit.own_id.name));
            *insertions.entry(statement.whole.end).or_default() += close;
        }
    }
    let text = units[0].text();
    let mut marked = String::new();
    let mut copied = 0;
    for (offset, insertion) in insertions {
        marked += &text[copied..offset];
        marked += &insertion;
        copied = offset;
    }
    marked + &text[copied..]
}

/// A UDF may hide BIN_AND and MOD, so shifts test the bit.
fn mark(number: usize, code: &Name) -> String {
    // Dialect 1 leaves the quotes out, which this name does not need.
    let name = Name::plain(sequence_name(number / MARKS_PER_SEQUENCE)).as_used_by(code, 1);
    let bit = number % MARKS_PER_SEQUENCE;
    let (next, step) = (bit + 1, 1 << bit);
    format!(
        " if (bin_shr(gen_id({name}, 0), {bit}) = bin_shl(bin_shr(gen_id({name}, 0), {next}), 1)) \
         then if (gen_id({name}, {step}) = 0) then begin end "
    )
}

/// The numbers of the statements in the rows of `QUERY_OF_THE_MARKS`, in their order.
pub fn numbers_in(rows: &[String]) -> Vec<usize> {
    let sequences = rows.iter().filter_map(|row| {
        let (index, bits) = row.split_once(' ')?;
        Some((index.parse::<usize>().ok()?, bits.parse::<u32>().ok()?))
    });
    let numbers = sequences.flat_map(|(index, bits)| {
        let set = (0..MARKS_PER_SEQUENCE).filter(move |bit| bits >> bit & 1 == 1);
        set.map(move |bit| index * MARKS_PER_SEQUENCE + bit)
    });
    numbers.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bits_of_the_sequences_are_the_numbers_of_statements() {
        assert_eq!(
            numbers_in(&["0 5".to_owned(), "2 2".to_owned()]),
            [0, 2, 61]
        );
    }
}
