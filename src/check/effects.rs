//! What a fix does: which problems it cures, which remain and which are new.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::rc::Rc;

use itertools::{Either, Itertools};

use super::code::VARIES;
use super::problem::{Action, Fault, Gap, Object, Problem};
use super::stages::Examination;
use crate::firebird::schema::{ObjectId, ObjectKind, Schema, edits_between, lost_rules};
use crate::firebird::sql::tokens;
use crate::matrix::FixScripts;
use crate::results::{
    CheckPart, CheckRecord, CheckedFix, EditedObject, Grade, ObjectEdit, ProblemKind, WithTheFix,
};

/// Any restore has problems of these kinds, so on the old engine they are not the fix's.
const KINDS_OF_ANY_RESTORE: [ProblemKind; 5] = [
    ProblemKind::Configuration,
    ProblemKind::Ownership,
    ProblemKind::ExceptionNumber,
    ProblemKind::RestoreFails,
    ProblemKind::RestoreWarning,
];

/// The checks of one database with its fix.
pub struct FixedCheck {
    pub on_the_engine: Examination,
    /// The old engine with the script that runs before the backup, against production.
    pub on_the_old_engine: Option<Rc<Examination>>,
}

impl FixedCheck {
    pub fn new(without: &Examination, mut on_the_engine: Examination) -> Self {
        let edits = on_the_engine.edits().into_keys().collect();
        let affected = Affected::by(&without.schemas.baseline, edits);
        on_the_engine.add_lost_rules(Some(without));
        for problem in &mut on_the_engine.findings.problems {
            let is_of_the_old_backup = !on_the_engine.has_a_fixed_backup
                && problem.fault.kind() == ProblemKind::RestoreFails;
            problem.with_the_fix = Some(match is_of_the_old_backup {
                true => WithTheFix::Remains,
                false => standing(problem, without, &affected),
            });
        }
        Self {
            on_the_engine,
            on_the_old_engine: None,
        }
    }

    /// Values that differ on the old engine too were changed by the fix, and not cut by the restore.
    pub fn add_the_old_engine(&mut self, examination: Rc<Examination>) {
        for problem in &mut self.on_the_engine.findings.problems {
            let mut of_the_fix = examination.findings.problems.iter();
            if let Fault::OtherStoredValues(long_values) = &mut problem.fault
                && problem.with_the_fix != Some(WithTheFix::Remains)
                && of_the_fix.any(|one| {
                    one.object == problem.object && one.fault.kind() == ProblemKind::DataDiffers
                })
            {
                long_values.clear();
                problem.with_the_fix = Some(WithTheFix::New);
            }
        }
        self.on_the_old_engine = Some(examination);
    }

    /// The record of a check that stays true, as the fix has nothing to do.
    pub fn record_of_no_fix(mut on_the_engine: Examination) -> CheckRecord {
        for problem in &mut on_the_engine.findings.problems {
            problem.with_the_fix = Some(WithTheFix::Remains);
        }
        let check = Self {
            on_the_engine,
            on_the_old_engine: None,
        };
        check.record(&check.on_the_engine, &FixScripts::default())
    }

    pub fn record(&self, without: &Examination, scripts: &FixScripts) -> CheckRecord {
        let with = &self.on_the_engine;
        let wording = &with.wording;
        let gone = without
            .findings
            .problems
            .iter()
            .filter(|old| is_worth_curing(old) && with.has_lost(old));
        let (edits, without_data) = (with.edits(), with.affected_by_dropped_data());
        let is_cured = |old: &Problem| {
            !without_data.has(old)
                && (with.drops_the_code_of(old, &edits) || with.has_tried(old, without))
        };
        let (cured, not_proven): (Vec<&Problem>, Vec<&Problem>) =
            gone.partition_map(|old| match is_cured(old) {
                true => Either::Left(old),
                false => Either::Right(old),
            });
        let old_engine = self.on_the_old_engine.as_ref();
        let mut record = wording.record(&with.findings);
        record.fixes.push(CheckedFix {
            database: wording.database.clone(),
            engine: wording.engine.clone(),
            scripts: scripts.all().map(|script| script.name.clone()).collect(),
            cured: wording.problems(cured.into_iter()),
            not_proven: wording.problems(not_proven.into_iter()),
            objects: edited_objects(without, with),
            old_engine: old_engine.map(|old| old.wording.engine.clone()),
            steps: Vec::new(),
        });
        if let Some(old) = old_engine {
            record
                .problems
                .extend(old.wording.problems(old.findings.problems.iter()));
        }
        record
    }
}

/// Some objects, and all that may use them.
pub struct Affected(BTreeSet<ObjectId>);

impl Affected {
    /// A table is loaded with its columns and its checks, so it stands for them.
    pub fn by(schema: &Schema, mut objects: Vec<ObjectId>) -> Self {
        let columns = objects.iter().filter(|one| one.kind == ObjectKind::Column);
        let checks = schema
            .checks
            .iter()
            .filter(|check| objects.contains(&ObjectKind::Constraint.named(&check.name)));
        let with_a_domain = schema.tables.values().filter(|table| {
            let mut domains = table
                .columns
                .iter()
                .map(|one| ObjectKind::Domain.named(&one.domain));
            domains.any(|domain| objects.contains(&domain))
        });
        let tables = columns
            .map(|one| &one.name)
            .chain(checks.map(|one| &one.table));
        let tables = tables.chain(with_a_domain.map(|one| &one.name));
        objects.extend(
            tables
                .map(|name| ObjectKind::Table.named(name))
                .collect_vec(),
        );
        let keys = schema.keys.iter().filter(|key| objects.contains(&key.id()));
        let indices = keys.map(|key| ObjectKind::Index.named(&key.index));
        objects.extend(indices.collect_vec());
        Self(schema.that_may_run(objects))
    }

    pub fn has(&self, problem: &Problem) -> bool {
        let has_name = |name: &str| self.0.iter().any(|one| one.name.own == name);
        let is_at_its_place = problem
            .line()
            .is_some_and(|(object, _)| self.0.contains(object));
        is_at_its_place
            || match &problem.object {
                Object::Stored(id) => self.0.contains(id),
                Object::NamedByGbak(name) => self.0.iter().any(|one| one.name.to_string() == *name),
                _ => tokens(problem.statement().unwrap_or_default())
                    .any(|token| token.name().is_some_and(|name| has_name(&name))),
            }
    }
}

fn is_worth_curing(problem: &Problem) -> bool {
    problem.grade() < Grade::Note
        || [ProblemKind::Udf, ProblemKind::Suspect].contains(&problem.fault.kind())
}

fn is_the_same(old: &Problem, new: &Problem) -> bool {
    let are_notes = [old, new].map(|one| one.grade() == Grade::Note);
    are_notes[0] == are_notes[1]
        && old.object == new.object
        && old.fault.kind() == new.fault.kind()
        && old.change() == new.change()
}

fn standing(problem: &Problem, without: &Examination, affected: &Affected) -> WithTheFix {
    let mut before = without.findings.problems.iter();
    if matches!(
        problem.fault,
        Fault::DroppedData(_) | Fault::LostRule(_) | Fault::LostError { .. }
    ) {
        return WithTheFix::New;
    }
    if before.clone().any(|old| is_the_same(old, problem)) {
        return WithTheFix::Remains;
    }
    // A difference that no known change explains may as well come from the fix.
    let is_explained = problem.change().is_some() && !problem.circumstances.is_after_alter;
    let is_of_the_data =
        [ProblemKind::DataDiffers, ProblemKind::SequenceDiffers].contains(&problem.fault.kind());
    if !is_explained && is_of_the_data {
        return WithTheFix::New;
    }
    let has_failed =
        before.any(|old| old.object == problem.object && old.grade() <= Grade::Changes);
    let was_hidden = has_failed
        || problem.circumstances.is_for_edge_values
        || !without.has_compared(problem, &[]);
    let is_unaffected = !affected.has(problem);
    if (was_hidden && (is_explained || is_unaffected)) || (is_explained && is_unaffected) {
        return WithTheFix::Uncovered;
    }
    WithTheFix::New
}

impl Examination {
    /// Keeps of a check on the old engine only what its fix has brought.
    pub fn into_problems_of_the_fix(mut self) -> Self {
        self.add_lost_rules(None);
        let problems = &mut self.findings.problems;
        problems.retain(|one| {
            one.grade() < Grade::Note && !KINDS_OF_ANY_RESTORE.contains(&one.fault.kind())
        });
        for problem in problems {
            problem.with_the_fix = Some(WithTheFix::New);
        }
        self
    }

    fn has_a_copy(&self) -> bool {
        self.schemas.engine.dialect != 0
    }

    /// Leaves out what the restore alone loses, as the check `without` the fix shows.
    fn add_lost_rules(&mut self, without: Option<&Self>) {
        let lost_in = |check: &Self| {
            let schemas = &check.schemas;
            let lost = check
                .has_a_copy()
                .then(|| lost_rules(&schemas.baseline, &schemas.engine));
            lost.unwrap_or_default()
        };
        let by_the_restore = without.map(lost_in).unwrap_or_default();
        for (id, rule) in lost_in(self) {
            if !by_the_restore.contains_key(&id) {
                self.findings.add(id, Fault::LostRule(rule));
            }
        }
    }

    /// The tables whose data a fix drops in whole or in part, with their indices and their users.
    fn affected_by_dropped_data(&self) -> Affected {
        let schema = &self.schemas.baseline;
        let mut objects = Vec::new();
        for problem in &self.findings.problems {
            if let (Object::Stored(id), Fault::DroppedData(_)) = (&problem.object, &problem.fault) {
                let indices = schema.indices.values().filter(|index| {
                    index.table == id.name
                        && id.member.iter().all(|one| index.columns.contains(one))
                });
                objects.extend(indices.map(|index| ObjectKind::Index.named(&index.name)));
                objects.push(id.clone());
            }
        }
        Affected::by(schema, objects)
    }

    /// Whether the problem's object is code that is gone. A UDF may still be called by its name,
    /// which a built-in function then has.
    fn drops_the_code_of(&self, old: &Problem, edits: &BTreeMap<ObjectId, ObjectEdit>) -> bool {
        use ObjectKind::{Function, Package, Procedure, Trigger, View};
        let Object::Stored(id) = &old.object else {
            return false;
        };
        let mut routines = self.schemas.baseline.routines.iter();
        [Procedure, Function, Package, View, Trigger].contains(&id.kind)
            && edits.get(id) == Some(&ObjectEdit::Dropped)
            && !routines.any(|one| one.is_a_udf() && one.id() == *id)
    }

    /// What the engine's copy has in another way than the baseline's.
    fn edits(&self) -> BTreeMap<ObjectId, ObjectEdit> {
        let edits = self
            .has_a_copy()
            .then(|| edits_between(&self.schemas.baseline, &self.schemas.engine));
        edits.unwrap_or_default()
    }

    /// Whether a problem without the fix is gone, and no new one has taken its place.
    fn has_lost(&self, old: &Problem) -> bool {
        let mut own = self
            .findings
            .problems
            .iter()
            .filter(|new| new.object == old.object);
        !own.any(|new| {
            let is_new = new.with_the_fix == Some(WithTheFix::New) && new.grade() <= Grade::Changes;
            !matches!(new.fault, Fault::DroppedData(_)) && (is_the_same(old, new) || is_new)
        })
    }

    /// Whether this check has tried what showed a problem of the check `without` the fix.
    fn has_tried(&self, old: &Problem, without: &Examination) -> bool {
        let is_reached = old.line().is_none_or(|(object, line)| {
            let mut unproven = self.findings.unproven_in(object);
            !unproven.any(|one| one.stands_for(old, line))
        });
        let has_run = self.has_compared(old, &[]) && is_reached;
        match old.fault.kind() {
            ProblemKind::CompileFails => self.has_compared(old, &[]),
            // A text that is put together at run time cannot be prepared, but it may have run.
            ProblemKind::DynamicSqlFails => {
                self.has_compared(old, &without.findings.gaps)
                    || (self.has_run(&old.object) && is_reached)
            }
            _ => has_run,
        }
    }

    /// Whether a call of the stored object ran to its end on both engines.
    pub fn has_run(&self, object: &Object) -> bool {
        let mut gaps = self.gaps_of(object);
        self.has_run_code && !gaps.any(|gap| runs_code(gap.part) && gap.reason != VARIES)
    }

    /// The same for what is or uses a UDF. Only a UDF with no arguments may vary by itself.
    pub fn has_run_with(&self, object: &Object, udf: &ObjectId) -> bool {
        let mut routines = self.schemas.baseline.routines.iter();
        let may_vary = routines.any(|one| one.inputs.is_empty() && one.id() == *udf);
        let varies = self.gaps_of(&udf.into()).any(|gap| gap.reason == VARIES);
        self.has_run(object) && (may_vary || !varies)
    }

    /// Whether the test that shows such a problem was made. The `known` gaps do not count.
    fn has_compared(&self, problem: &Problem, known: &[Gap]) -> bool {
        let is_known = |gap: &Gap| {
            let mut all = known.iter();
            all.any(|old| {
                (&old.object, &old.reason, &old.detail) == (&gap.object, &gap.reason, &gap.detail)
            })
        };
        let has_part = |part: CheckPart| {
            let mut gaps = self.gaps_of(&problem.object);
            self.findings.coverage.contains_key(&part)
                && !gaps.any(|gap| gap.part == part && !is_known(gap))
        };
        let is_of_the_application =
            matches!(problem.object, Object::Statement { .. } | Object::File(_));
        match (problem.fault.kind(), &problem.fault) {
            (
                _,
                Fault::Fails {
                    action: Action::CallAs(_),
                    ..
                },
            ) => has_part(CheckPart::Rights),
            (_, Fault::NotLoaded { routine, .. }) => self.has_run_with(&problem.object, routine),
            (ProblemKind::Configuration | ProblemKind::ReservedName, _) => true,
            (ProblemKind::CompileFails, _) => has_part(CheckPart::Sources),
            (ProblemKind::DynamicSqlFails, _) => has_part(CheckPart::DynamicStatements),
            (ProblemKind::DataDiffers, _) => has_part(CheckPart::Tables),
            (
                ProblemKind::RestoreFails
                | ProblemKind::RestoreWarning
                | ProblemKind::InactiveIndex,
                _,
            ) => {
                let mut gaps = self.findings.gaps.iter();
                !gaps.any(|gap| {
                    gap.part == CheckPart::Restores && matches!(gap.object, Object::Database(_))
                })
            }
            (ProblemKind::ResultChanged, _) if is_of_the_application => {
                has_part(CheckPart::TracedStatements)
            }
            _ if is_of_the_application => has_part(CheckPart::Statements),
            _ => self.has_run(&problem.object),
        }
    }

    fn gaps_of<'a>(&'a self, object: &'a Object) -> impl Iterator<Item = &'a Gap> {
        let gaps = self.findings.gaps.iter();
        gaps.filter(|gap| !gap.is_partial && object.overlaps(&gap.object))
    }
}

fn runs_code(part: CheckPart) -> bool {
    use CheckPart::{Checks, ComputedColumns, Defaults, Logins, Routines, Triggers, Views};
    [
        Views,
        ComputedColumns,
        Routines,
        Triggers,
        Defaults,
        Checks,
        Logins,
    ]
    .contains(&part)
}

/// Leaves out what the restore alone changes, and the columns of a table that is added or dropped.
fn edited_objects(without: &Examination, with: &Examination) -> Vec<EditedObject> {
    let (by_the_restore, edits) = (without.edits(), with.edits());
    let whole = edits
        .iter()
        .filter(|(id, edit)| id.kind == ObjectKind::Table && **edit != ObjectEdit::Redefined);
    let whole: HashSet<_> = whole.map(|(id, _)| &id.name).collect();
    let own = edits.iter().filter(|(id, edit)| {
        by_the_restore.get(id) != Some(edit)
            && !(id.kind == ObjectKind::Column && whole.contains(&id.name))
    });
    let objects = own.map(|(id, &edit)| EditedObject {
        object: id.to_string(),
        kind: id.kind.to_string(),
        edit,
    });
    objects.collect()
}
