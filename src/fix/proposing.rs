//! The steps that may cure a problem.

use std::collections::BTreeSet;
use std::iter::once;

use itertools::Itertools;

use super::step::{ScriptFile, Status, Step, Work};
use crate::changes::returning_rights::changed_tables;
use crate::changes::udf_hides_built_in::is_a_built_in;
use crate::changes::udf_replacements::replacement;
use crate::changes::unicode_fss_length::{self, BYTES_PER_CHARACTER};
use crate::changes::{Change, SqlToFix, returning_rights};
use crate::check::{Affected, Examination, Fault, Object, Problem};
use crate::firebird::schema::{
    Name, ObjectId, ObjectKind, Parameter, Routine, Schema, Sources, StoredSource, TriggerEvent,
};
use crate::firebird::sql::tokens;
use crate::firebird::status::RequestFailure;
use crate::results::Grade;
use crate::support::text::listed;

const UNUSED: &str = "No stored code uses it, and neither does the SQL that fblab was given. The \
    application may still call it. This was not tried.";
const HIDES_A_BUILT_IN: &str = "No stored code uses it. The application would then call the built-in \
    function of this name, which is faster, but seldom has the same types and results for NULL. \
    This was not tried.";
const NO_REPLACEMENT: &str = "fblab has no replacement for it, and the new engine did not load its \
    library. To keep that, give its build for the new server with --add-file.";

/// Proposes steps for the problems of one database.
pub struct Proposer<'a> {
    /// The check of the database as it is in production.
    without: &'a Examination,
    schema: &'a Schema,
    sources: Sources<'a>,
}

impl<'a> Proposer<'a> {
    pub fn new(without: &'a Examination) -> Self {
        let schema = &without.schemas.baseline;
        Self {
            without,
            schema,
            sources: Sources::of(schema),
        }
    }

    /// Gives only steps that are unlike the `known` ones.
    pub fn steps_for(&self, problem: &Problem, known: &[Step]) -> Vec<Step> {
        let is_new = |step: &Step| !known.iter().any(|old| old.is_like(step));
        let mut steps = self.edits(problem);
        steps.extend(self.wider_columns(problem));
        match &problem.fault {
            Fault::NotLoaded {
                routine,
                error: Some(_),
                ..
            } => {
                let mut udfs = self.schema.routines.iter().filter(|one| one.is_a_udf());
                let udf = udfs.find(|one| one.id() == *routine);
                // A step may have gone on to its fallback.
                let is_known = known.iter().any(|step| step.object == *routine);
                steps.extend(
                    udf.filter(|_| !is_known)
                        .into_iter()
                        .flat_map(|udf| self.for_a_udf(problem, udf)),
                );
            }
            Fault::Fails { failure, .. } => steps.extend(self.grants(problem, failure, is_new)),
            _ => {}
        }
        steps.retain(is_new);
        steps
    }

    fn step(
        &self,
        problem: &Problem,
        object: ObjectId,
        change: &'static Change,
        work: Work,
    ) -> Step {
        let worded = self.without.wording.problems(once(problem));
        let sentences = worded
            .iter()
            .map(|one| format!("{}: {}, in {}.", one.grade, one.cause, one.object));
        Step {
            object,
            change,
            shown_by: problem.object.clone(),
            problem: sentences.collect(),
            work,
            script: match self.without.wording.older_production {
                Some(_) => ScriptFile::FixAfter,
                None => ScriptFile::Fix,
            },
            status: Status::Applied,
            fallback: None,
        }
    }

    fn edits(&self, problem: &Problem) -> Vec<Step> {
        let mut changes = problem.changes();
        changes.retain(|change| change.fix.is_some());
        if changes.is_empty() {
            return Vec::new();
        }
        let reserved_words = &self.without.upgrade.reserved_words();
        let sources = self.sources_at_fault(problem).into_iter();
        let steps = sources
            .cartesian_product(changes)
            .filter_map(|(source, change)| {
                let edits = (change.fix.as_ref()?.edits)(&SqlToFix {
                    sql: source.text?,
                    object: Some(&source.object),
                    schema: self.schema,
                    reserved_words,
                });
                let has_edits = !edits.is_empty();
                let work = Work::Edit {
                    column: source.column,
                    edits,
                };
                has_edits.then(|| self.step(problem, source.object.clone(), change, work))
            });
        steps.collect()
    }

    /// A table's own code is the defaults of its columns, and the sources of their domains.
    fn sources_at_fault(&self, problem: &Problem) -> Vec<&StoredSource<'a>> {
        let own = match (&problem.fault, &problem.object) {
            (
                Fault::Fails {
                    origin: Some(origin),
                    ..
                },
                _,
            ) => Some(origin),
            (_, Object::Stored(own)) => Some(own),
            _ => None,
        };
        let Some(object) = problem.line().map(|(object, _)| object).or(own) else {
            return Vec::new();
        };
        let table = self
            .schema
            .tables
            .get(&object.name)
            .filter(|_| object.kind == ObjectKind::Table);
        let mut objects = vec![object.clone()];
        if let Some(table) = table {
            objects.extend(table.stored_columns().map(|column| table.id_of(column)));
            objects.extend(
                table
                    .columns
                    .iter()
                    .map(|column| ObjectKind::Domain.named(&column.domain)),
            );
        }
        let sources = self.sources.all.iter();
        sources
            .filter(|source| objects.contains(&source.object))
            .collect()
    }

    /// A VARCHAR keeps the room that it had. A CHAR gets as little as it needs, as it pads its values.
    fn wider_columns(&self, problem: &Problem) -> Vec<Step> {
        let Object::Stored(table) = &problem.object else {
            return Vec::new();
        };
        let steps = problem.long_values().iter().map(|long| {
            let mut columns = self
                .schema
                .tables
                .get(&table.name)
                .into_iter()
                .flat_map(|one| &one.columns);
            let is_padded = columns.any(|one| one.name == long.column && one.field.is_padded());
            let room = if is_padded {
                long.longest
            } else {
                long.length * BYTES_PER_CHARACTER
            };
            let column = ObjectKind::Column.member_of(&table.name, &long.column);
            Step {
                fallback: (long.longest < room).then_some(Work::Widen(long.longest)),
                ..self.step(
                    problem,
                    column,
                    &unicode_fss_length::CHANGE,
                    Work::Widen(room.max(long.longest)),
                )
            }
        });
        steps.collect()
    }

    /// The code with RETURNING gets the right. Only where that is not enough does the user.
    fn grants(
        &self,
        problem: &Problem,
        failure: &RequestFailure,
        is_new: impl Fn(&Step) -> bool,
    ) -> Vec<Step> {
        let change = &returning_rights::CHANGE;
        let table = returning_rights::refused_table(&failure.status);
        let Some(table) =
            table.filter(|_| self.without.upgrade.brings(change) && problem.grade() < Grade::Note)
        else {
            return Vec::new();
        };
        let mut steps = Vec::new();
        for source in &self.sources.all {
            let tables = returning_rights::tables_with_returning(source.text.unwrap_or_default());
            if tables.contains(&table)
                && Affected::by(self.schema, vec![source.object.clone()]).has(problem)
            {
                let works = tables
                    .into_iter()
                    .map(|one| Work::GrantToTheObject(Name::plain(one)));
                steps.extend(
                    works.map(|work| self.step(problem, source.object.clone(), change, work)),
                );
            }
        }
        let is_its_own = problem
            .statement()
            .is_some_and(|sql| tokens(sql).any(|token| token.is("RETURNING")));
        let has_had_its_turn = problem.with_the_fix.is_some() && !steps.iter().any(is_new);
        if (is_its_own || steps.is_empty() || has_had_its_turn)
            && let Some(user) = returning_rights::refused_user(&failure.status)
            && let Some(table) = self.schema.tables.get(&Name::plain(table))
        {
            steps.push(self.step(
                problem,
                table.id(),
                change,
                Work::GrantToUser(user.to_owned()),
            ));
        }
        steps
    }

    /// Hardly any built-in function gives a UDF's results for all arguments, so one that hides a
    /// built-in is dropped only if it has none, or no replacement.
    fn for_a_udf(&self, problem: &Problem, udf: &Routine) -> Vec<Step> {
        let (id, upgrade) = (udf.id(), self.without.upgrade);
        let Some(change) = problem.change() else {
            return Vec::new();
        };
        let after_the_restore = |work| Step {
            script: ScriptFile::FixAfter,
            ..self.step(problem, id.clone(), change, work)
        };
        let replacement = replacement(self.schema, udf).filter(|one| one.since <= upgrade.to);
        let is_stored_in_use = self.schema.dependencies.is_used(&id);
        let may_give_way = is_a_built_in(&udf.name.own) && !is_stored_in_use;
        if may_give_way && (udf.inputs.is_empty() || replacement.is_none()) {
            return vec![Step {
                fallback: replacement.map(Work::ReplaceUdf),
                ..after_the_restore(Work::DropUdf)
            }];
        }
        let mut steps = vec![match replacement {
            Some(found) if found.since <= upgrade.from && self.is_needed_to_restore(&id) => {
                self.step(problem, id.clone(), change, Work::ReplaceUdf(found))
            }
            Some(found) => after_the_restore(Work::ReplaceUdf(found)),
            None => Step {
                status: Status::LeftOut(NO_REPLACEMENT.to_owned()),
                ..after_the_restore(Work::FillIn(self.outline_of(udf)))
            },
        }];
        let is_unused = !is_stored_in_use && self.other_users_of(udf).is_empty();
        if is_unused || may_give_way {
            let reason = if may_give_way {
                HIDES_A_BUILT_IN
            } else {
                UNUSED
            };
            steps.push(Step {
                status: Status::Offered(reason.to_owned()),
                ..after_the_restore(Work::DropUdf)
            });
        }
        steps
    }

    /// A restore builds the indices. A trigger of the database would keep the user from connecting.
    fn is_needed_to_restore(&self, udf: &ObjectId) -> bool {
        let users = self.callers_of(udf);
        let mut triggers = self.schema.triggers.iter();
        users.iter().any(|user| user.kind == ObjectKind::Index)
            || triggers.any(|one| {
                !matches!(one.event, TriggerEvent::Row { .. }) && users.contains(&one.id())
            })
    }

    /// All that calls the UDF, also by changing a table whose trigger does.
    fn callers_of(&self, udf: &ObjectId) -> BTreeSet<ObjectId> {
        let mut roots = vec![udf.clone()];
        loop {
            let found = self.schema.dependencies.reaching(&roots);
            let fired = self
                .schema
                .row_triggers()
                .filter(|(one, ..)| found.contains_key(&one.id()));
            let tables = fired.map(|(_, table, _)| &table.own).collect_vec();
            let writers = self.sources.all.iter().filter(|source| {
                let changed = || changed_tables(source.text.unwrap_or_default());
                !found.contains_key(&source.object)
                    && changed().iter().any(|it| tables.contains(&it))
            });
            let count_before = roots.len();
            roots.extend(writers.map(|source| source.object.clone()));
            if roots.len() == count_before {
                return found.into_keys().collect();
            }
        }
    }

    /// What may call it besides its dependants: dynamic SQL, and the application.
    fn other_users_of(&self, udf: &Routine) -> Vec<String> {
        let name = udf.name.own.to_uppercase();
        let has_the_name = |sql: &str| {
            let mut words =
                sql.split(|letter: char| !letter.is_alphanumeric() && !"_$".contains(letter));
            words.any(|word| word.eq_ignore_ascii_case(&name))
        };
        let with_it = self
            .sources
            .objects_with(|token| token.string().is_some_and(|text| has_the_name(&text)));
        let mut users = with_it
            .iter()
            .map(ObjectId::to_string)
            .sorted()
            .collect_vec();
        if self.without.statements.iter().any(|sql| has_the_name(sql)) {
            users.push("the application".to_owned());
        }
        users
    }

    /// The UDF's library and users, and the DDL of a function with its signature and no body.
    fn outline_of(&self, udf: &Routine) -> Vec<String> {
        let mut lines = Vec::new();
        if let Some(external) = &udf.external {
            lines.push(format!(
                "It is {} of the library {}.",
                external.entry_point.trim(),
                external.module.trim()
            ));
        }
        let dependants = self
            .schema
            .dependencies
            .all()
            .filter(|(_, used)| **used == udf.id());
        let dependants = dependants.map(|(user, _)| format!("the {} {user}", user.kind));
        let users = dependants
            .chain(self.other_users_of(udf))
            .unique()
            .collect_vec();
        if !users.is_empty() {
            lines.push(format!("It is used by {}.", listed(&users)));
        }
        let type_of = |parameter: &Parameter| parameter.field.in_sql().unwrap_or("?".to_owned());
        let inputs = udf
            .inputs
            .iter()
            .map(|one| format!("{} {}", one.name, type_of(one)))
            .join(", ");
        let result = udf.outputs.iter().map(type_of).join("");
        let name = self.schema.name_in_ddl(&udf.name);
        lines.push(format!(
            "alter function {name} ({inputs}) returns {result} as"
        ));
        lines.extend(["begin", "  <the work of the UDF>", "end"].map(str::to_owned));
        lines
    }
}
