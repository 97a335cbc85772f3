//! Finds the objects that SQL can no longer name: dialect 1 cannot quote a reserved word.

use std::collections::BTreeSet;

use anyhow::Result;

use super::diagnosis::ReservedWords;
use super::findings::{Findings, FoundProblem};
use super::prober::Probers;
use crate::firebird::schema::{ObjectId, ObjectKind, Schema};
use crate::results::{Grade, ProblemKind};

const REMEDY: &str = "Rename it before the upgrade, in the database and in the application. Or let \
     the application connect in dialect 3, and write the name in double quotes.";

/// Something that an application's SQL may name.
struct Named<'a> {
    kind: &'static str,
    /// As the report gives it, such as `TABLE.COLUMN`.
    object: String,
    word: &'a str,
}

pub fn find_reserved_names(
    probers: &Probers,
    schema: &Schema,
    findings: &mut Findings,
) -> Result<()> {
    if schema.has_quoted_names() {
        return Ok(());
    }
    let all = named_objects(schema);
    let words: BTreeSet<String> = all.iter().map(|named| named.word.to_owned()).collect();
    let reserved = ReservedWords::of(probers, words)?;
    let production = probers
        .older_production
        .map_or(findings.baseline.clone(), |older| older.name());
    for Named { kind, object, word } in all {
        if !reserved.contains(word) {
            continue;
        }
        findings.add(FoundProblem {
            grade: Grade::Breaks,
            kind: ProblemKind::ReservedName,
            object,
            cause: format!("{word} is now a reserved word, and dialect 1 cannot quote it"),
            evidence: format!(
                "SQL in dialect 1 can name this {kind} on {production}, and not on {}.",
                findings.engine
            ),
            remedy: REMEDY.to_owned(),
        });
    }
    Ok(())
}

fn named_objects(schema: &Schema) -> Vec<Named<'_>> {
    let named = |id: ObjectId, word| Named {
        kind: id.kind.word(),
        object: id.name,
        word,
    };
    let mut all = Vec::new();
    for table in schema.tables.values() {
        let kind = if table.is_view {
            ObjectKind::View
        } else {
            ObjectKind::Table
        };
        all.push(named(kind.named(&table.name), &table.name));
        for column in &table.columns {
            let id = ObjectId::of_column(&table.name, &column.name);
            all.push(named(id, &column.name));
        }
    }
    for package in &schema.packages {
        let id = ObjectKind::Package.named(&package.name);
        all.push(named(id, &package.name));
    }
    for routine in schema.routines.iter().filter(|one| !one.is_private) {
        all.push(Named {
            kind: "routine",
            object: routine.full_name(),
            word: &routine.name,
        });
    }
    for sequence in &schema.sequences {
        all.push(Named {
            kind: "sequence",
            object: sequence.clone(),
            word: sequence,
        });
    }
    all
}
