//! All stored code of a schema, and the statements that make each piece of it run.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::choice::Choice;
use super::rows::{RowStatement, plain_changes};
use crate::changes::udf_hides_built_in::is_a_built_in;
use crate::changes::udf_replacements::edge_calls;
use crate::check::fixed::FixedSchema;
use crate::check::problem::Action;
use crate::firebird::connection::IsolationLevel;
use crate::firebird::schema::{
    Column, Domain, Name, ObjectId, ObjectKind, Routine, RoutineKind, RowEvent, Schema, Table,
    TableKind,
};
use crate::firebird::sql::{quoted_name, tokens};
use crate::results::CheckPart;

/// A query first gives one row more than this. A result that is cut short may hold any of its rows,
/// so it is then fetched whole.
pub const FIRST_ROWS: u64 = 1000;
/// The name of the one value that a domain's check gets.
pub const VALUE: &str = "VALUE";

/// One piece of stored code.
pub struct Subject {
    pub part: CheckPart,
    pub id: ObjectId,
    /// Differs from `id` for a routine in a package, whose `id` is the package.
    pub own_id: ObjectId,
}

/// One way into stored code, which may be taken with many values.
pub struct Entry<'a> {
    pub kind: EntryKind<'a>,
    /// The indices of the subjects that it runs. Only the code of one table shares an entry.
    pub subjects: Vec<usize>,
}

#[derive(Clone, Copy)]
pub enum EntryKind<'a> {
    View(&'a Table),
    ComputedColumn(&'a Table, &'a Column),
    Routine(&'a Routine),
    Row(&'a Table, RowEvent),
    Domain(&'a Domain),
}

/// One statement that runs stored code.
#[derive(Clone, Serialize, Deserialize)]
pub struct Call {
    /// The index of its entry.
    pub entry: usize,
    pub choice: Choice,
    pub sql: String,
    /// The same query without its limit of rows.
    pub whole: Option<String>,
    /// The indices of the subjects that it is to run.
    pub subjects: Vec<usize>,
    /// The numbers of the stored statements that it ran on the baseline.
    pub statements: Vec<usize>,
    pub action: Action,
    /// Whether fblab chose its arguments, or the row that it changes.
    pub has_made_up_values: bool,
    /// Whether it is one of the further calls of code that a fix has rewritten.
    pub has_edge_values: bool,
    /// The index of its login.
    pub login: usize,
    pub isolation: IsolationLevel,
}

/// All stored code of a schema, and the entries that run it.
#[derive(Default)]
pub struct CallPlan<'a> {
    pub subjects: Vec<Subject>,
    pub entries: Vec<Entry<'a>>,
}

impl<'a> CallPlan<'a> {
    /// Leaves out what a fix drops, except for a UDF whose name a built-in function then has. The
    /// triggers, checks and defaults that it drops stay, as they show in what a row's change writes.
    pub fn of(schema: &'a Schema, fixed: &FixedSchema) -> Self {
        let mut plan = Self::default();
        for table in schema.tables.values().filter(|one| !fixed.drops(&one.id())) {
            if table.is_view() {
                plan.add_alone(EntryKind::View(table), CheckPart::Views, table.id());
            }
            for column in table
                .computed_columns()
                .filter(|one| fixed.keeps(table, one))
            {
                let kind = EntryKind::ComputedColumn(table, column);
                plan.add_alone(kind, CheckPart::ComputedColumns, table.id_of(column));
            }
        }
        for domain in schema.domains.iter().filter(|domain| domain.has_check) {
            let id = ObjectKind::Domain.named(&domain.name);
            if !fixed.drops(&id) {
                plan.add_alone(EntryKind::Domain(domain), CheckPart::Checks, id);
            }
        }
        plan.add_rows(schema, fixed);
        // These come last, because a routine may delete rows in a transaction of its own.
        let is_callable = |one: &&Routine| !fixed.drops(&one.own_id()) || hides_a_built_in(one);
        for routine in schema.public_routines().filter(is_callable) {
            let kind = EntryKind::Routine(routine);
            let subject = plan.add_alone(kind, CheckPart::Routines, routine.id());
            plan.subjects[subject].own_id = routine.own_id();
        }
        plan
    }

    pub fn objects_of<'p>(
        &'p self,
        entry: &'p Entry,
    ) -> impl Iterator<Item = &'p ObjectId> + Clone {
        entry.subjects.iter().map(|&at| &self.subjects[at].id)
    }

    /// The object that the entry's statements name. For a trigger that is its table.
    pub fn object_that_is_named(&self, entry: &Entry) -> ObjectId {
        match entry.kind {
            EntryKind::Row(table, _) => table.id(),
            _ => self.subjects[entry.subjects[0]].id.clone(),
        }
    }

    /// Gives `None` for a table with no column to write.
    pub fn call(&self, index: usize, choice: Choice) -> Option<Call> {
        let entry = &self.entries[index];
        let mut subjects = entry.subjects.clone();
        let mut whole = None;
        let mut query = |rest: String| {
            whole = Some(format!("select {rest}"));
            format!("select first {} {rest}", FIRST_ROWS + 1)
        };
        let sql = match entry.kind {
            EntryKind::View(view) => query(format!("* from {}", view.name.quoted())),
            EntryKind::ComputedColumn(table, column) => {
                let column = quoted_name(&column.name);
                query(format!("{column} from {}", table.name.quoted()))
            }
            EntryKind::Domain(domain) => {
                let value = choice.values.get(VALUE).map_or("null", String::as_str);
                let domain = domain.name.quoted();
                format!("select cast({value} as {domain}) from rdb$database")
            }
            EntryKind::Routine(routine) => {
                let call = with_arguments(routine, &choice);
                match routine.kind {
                    RoutineKind::SelectableProcedure => query(format!("* from {call}")),
                    // Its replacement cannot call the built-in, and may differ in the last digit.
                    RoutineKind::Function
                        if hides_a_built_in(routine) && has_a_double_result(routine) =>
                    {
                        format!("select cast({call} as float) from rdb$database")
                    }
                    RoutineKind::Function => format!("select {call} from rdb$database"),
                    RoutineKind::ExecutableProcedure => format!("execute procedure {call}"),
                }
            }
            EntryKind::Row(table, event) => {
                let statement = RowStatement::all_for(event)[choice.variant];
                if !statement.leaves_defaults() {
                    subjects.retain(|&at| self.subjects[at].part != CheckPart::Defaults);
                }
                statement.sql(table, &choice)?
            }
        };
        let (action, has_made_up_values) = match entry.kind {
            EntryKind::Row(table, event) => {
                let action = Action::RowChange {
                    event,
                    table: table.name.clone(),
                    sql: sql.clone(),
                };
                (action, true)
            }
            _ => {
                let shown = whole.as_ref().unwrap_or(&sql).clone();
                let gets_nulls = matches!(entry.kind, EntryKind::Routine(routine) if routine.inputs.iter().any(|one| one.default_source.is_none()));
                (Action::Call(shown), gets_nulls || !choice.values.is_empty())
            }
        };
        Some(Call {
            entry: index,
            choice,
            sql,
            whole,
            subjects,
            statements: Vec::new(),
            action,
            has_made_up_values,
            has_edge_values: false,
            login: 0,
            isolation: IsolationLevel::Snapshot,
        })
    }

    /// Whether a fix redefines or drops some of the entry's code. A UDF has rules of its own.
    pub fn is_rewritten(&self, index: usize, fixed: &FixedSchema) -> bool {
        let entry = &self.entries[index];
        entry.udf().is_none()
            && self
                .objects_of(entry)
                .any(|id| fixed.edits.contains_key(id))
    }

    pub fn gives_a_udf_null(&self, call: &Call) -> bool {
        let mut inputs = self.entries[call.entry]
            .udf()
            .into_iter()
            .flat_map(|udf| &udf.inputs);
        inputs.any(|input| {
            let value = call.choice.values.get(&input.name);
            value.is_none_or(|value| tokens(value).take(3).any(|token| token.is("NULL")))
        })
    }

    /// Calls with unusual values of each of these entries whose UDF a fix replaces.
    pub fn calls_of_replaced_udfs(&self, entries: &[usize], fixed: &FixedSchema) -> Vec<Call> {
        let udfs = entries
            .iter()
            .filter_map(|&index| Some((index, self.entries[index].udf()?)));
        let replaced = udfs.filter(|(_, udf)| fixed.edits.contains_key(&udf.id()));
        let calls = replaced.flat_map(|(index, udf)| {
            let lists = edge_calls(udf, fixed.schema.dialect).into_iter();
            lists.filter_map(move |arguments| {
                let names = udf.inputs.iter().map(|input| input.name.clone());
                let choice = Choice {
                    values: names.zip(arguments).collect(),
                    ..Choice::default()
                };
                self.call(index, choice)
            })
        });
        calls.collect()
    }

    /// Statements that need no more rights than an application does for the entry. They are only
    /// for preparing.
    pub fn plain_statements(&self, index: usize) -> Vec<String> {
        let choice = match self.entries[index].kind {
            EntryKind::Row(table, event) => return plain_changes(table, event),
            EntryKind::Domain(_) => return Vec::new(),
            EntryKind::Routine(routine) => {
                let names = routine.inputs.iter().map(|one| one.name.clone());
                Choice {
                    values: names.map(|name| (name, "null".to_owned())).collect(),
                    ..Choice::default()
                }
            }
            _ => Choice::default(),
        };
        Vec::from_iter(
            self.call(index, choice)
                .map(|call| call.whole.unwrap_or(call.sql)),
        )
    }

    fn add_subject(&mut self, part: CheckPart, id: ObjectId) -> usize {
        let own_id = id.clone();
        self.subjects.push(Subject { part, id, own_id });
        self.subjects.len() - 1
    }

    fn add_alone(&mut self, kind: EntryKind<'a>, part: CheckPart, id: ObjectId) -> usize {
        let subject = self.add_subject(part, id);
        let subjects = vec![subject];
        self.entries.push(Entry { kind, subjects });
        subject
    }

    /// Triggers, checks and defaults run only when a row changes.
    fn add_rows(&mut self, schema: &'a Schema, fixed: &FixedSchema) {
        let mut fired: BTreeMap<(&Name, RowEvent), Vec<usize>> = BTreeMap::new();
        for (trigger, table, events) in schema.row_triggers() {
            let subject = self.add_subject(CheckPart::Triggers, trigger.id());
            for &event in events {
                fired.entry((table, event)).or_default().push(subject);
            }
        }
        for check in &schema.checks {
            let id = ObjectKind::Constraint.named(&check.name);
            let subject = self.add_subject(CheckPart::Checks, id);
            for event in [RowEvent::Insert, RowEvent::Update] {
                fired
                    .entry((&check.table, event))
                    .or_default()
                    .push(subject);
            }
        }
        let checked = schema.domains.iter().filter(|domain| domain.has_check);
        let checked: BTreeSet<&Name> = checked.map(|domain| &domain.name).collect();
        let tables = schema.tables.values();
        for table in tables.filter(|one| !one.is_view() && one.kind != TableKind::External) {
            let insert = (&table.name, RowEvent::Insert);
            if table.columns.iter().any(|column| column.has_default) {
                let subject = self.add_subject(CheckPart::Defaults, table.id());
                fired.entry(insert).or_default().push(subject);
            }
            if table
                .columns
                .iter()
                .any(|one| checked.contains(&one.domain))
            {
                fired.entry(insert).or_default();
            }
        }
        for ((table, event), subjects) in fired {
            if let Some(table) = schema.tables.get(table)
                && !fixed.drops(&table.id())
            {
                let kind = EntryKind::Row(table, event);
                self.entries.push(Entry { kind, subjects });
            }
        }
    }
}

impl Entry<'_> {
    /// The UDF that it calls.
    pub fn udf(&self) -> Option<&Routine> {
        match self.kind {
            EntryKind::Routine(routine) if routine.is_a_udf() => Some(routine),
            _ => None,
        }
    }

    /// The table whose rows it reads or changes. It runs nothing if it finds none.
    pub fn table(&self) -> Option<&Table> {
        match self.kind {
            EntryKind::ComputedColumn(table, _) | EntryKind::Row(table, _) => Some(table),
            _ => None,
        }
    }
}

fn has_a_double_result(routine: &Routine) -> bool {
    routine.outputs.iter().any(|one| one.field.is_double())
}

fn hides_a_built_in(routine: &Routine) -> bool {
    routine.is_a_udf() && is_a_built_in(&routine.name.own)
}

/// The last parameters are left to their defaults, if the choice has no values for them.
fn with_arguments(routine: &Routine, choice: &Choice) -> String {
    let is_given = |at: &usize| {
        let parameter = &routine.inputs[*at];
        parameter.default_source.is_none() || choice.values.contains_key(&parameter.name)
    };
    let count = (0..routine.inputs.len())
        .rfind(is_given)
        .map_or(0, |last| last + 1);
    let mut arguments = routine.inputs[..count].iter().map(|parameter| {
        let value = choice.values.get(&parameter.name);
        value.map_or("null", String::as_str)
    });
    let name = match hides_a_built_in(routine) {
        true => routine.name.own.clone(),
        false => routine.quoted_name(),
    };
    if count == 0 && routine.kind != RoutineKind::Function {
        return name;
    }
    format!("{name}({})", arguments.join(", "))
}
