//! The statements that make each piece of stored code run.

use std::collections::BTreeMap;

use super::row_changes::{plain_changes, row_changes};
use super::values::argument_lists;
use crate::firebird::schema::{
    Firing, ObjectId, ObjectKind, Routine, RoutineKind, RowEvent, Schema, Table,
};
use crate::firebird::sql::quoted_name;
use crate::results::CheckPart;

/// A query first gives one row more than this. A result that is cut short may hold any of its rows,
/// so it is fetched whole if it differs.
pub const FIRST_ROWS: u64 = 1000;

/// One piece of stored code.
pub struct Subject {
    pub part: CheckPart,
    pub id: ObjectId,
    /// It differs from that of `id` for a routine in a package.
    pub name: String,
}

/// One statement that runs stored code.
pub struct Call {
    pub sql: String,
    /// The same query without its limit of rows.
    pub whole: Option<String>,
    /// The same work with no more rights than an application needs for it. They are only prepared.
    pub plain: Vec<String>,
    /// The indices of the subjects that it runs. Only triggers, and then defaults, share a call.
    pub subjects: Vec<usize>,
    /// The table whose rows it reads or changes. It runs nothing if it finds none.
    pub table: Option<String>,
    /// What it does, for a report, such as "Deleting a row of T".
    pub action: String,
    /// Whether fblab chose its arguments, or the row that it changes.
    pub has_made_up_values: bool,
}

/// All stored code of a schema, and the calls that run it.
#[derive(Default)]
pub struct CallPlan {
    pub subjects: Vec<Subject>,
    pub calls: Vec<Call>,
}

impl CallPlan {
    pub fn of(schema: &Schema) -> Self {
        let mut plan = Self::default();
        for table in schema.tables.values() {
            plan.add_reads(table);
        }
        // A private routine runs only through its package's public ones.
        for routine in schema.routines.iter().filter(|one| !one.is_private) {
            plan.add_routine(schema, routine);
        }
        plan.add_triggers(schema);
        plan
    }

    pub fn objects_of<'a>(&'a self, call: &Call) -> impl Iterator<Item = &'a ObjectId> + Clone {
        call.subjects.iter().map(|&at| &self.subjects[at].id)
    }

    /// The object that the call's statement names. For a trigger that is its table.
    pub fn object_that_is_named(&self, call: &Call) -> ObjectId {
        let subject = call.subjects.first().map(|&at| &self.subjects[at].id);
        match subject.filter(|id| id.kind != ObjectKind::Trigger) {
            Some(id) => id.clone(),
            None => ObjectKind::Table.named(call.table.as_deref().unwrap_or_default()),
        }
    }

    fn add_subject(&mut self, part: CheckPart, id: ObjectId, name: String) -> usize {
        self.subjects.push(Subject { part, id, name });
        self.subjects.len() - 1
    }

    /// `rest` is all of a query after its `select`.
    fn add_query(
        &mut self,
        subject: usize,
        rest: &str,
        table: Option<&Table>,
        has_made_up_values: bool,
    ) {
        self.calls.push(Call {
            sql: format!("select first {} {rest}", FIRST_ROWS + 1),
            whole: Some(format!("select {rest}")),
            plain: vec![format!("select {rest}")],
            subjects: vec![subject],
            table: table.map(|table| table.name.clone()),
            action: format!("`select {rest}`"),
            has_made_up_values,
        });
    }

    fn add_reads(&mut self, table: &Table) {
        let name = quoted_name(&table.name);
        if table.is_view {
            let id = ObjectKind::View.named(&table.name);
            let subject = self.add_subject(CheckPart::Views, id, table.name.clone());
            self.add_query(subject, &format!("* from {name}"), None, false);
        }
        for column in table.computed_columns() {
            let id = ObjectId::of_column(&table.name, &column.name);
            let subject = self.add_subject(CheckPart::ComputedColumns, id.clone(), id.name);
            let rest = format!("{} from {name}", quoted_name(&column.name));
            self.add_query(subject, &rest, Some(table), false);
        }
    }

    fn add_routine(&mut self, schema: &Schema, routine: &Routine) {
        let subject = self.add_subject(CheckPart::Routines, routine.id(), routine.full_name());
        let name = routine.quoted_name();
        for arguments in argument_lists(schema, routine) {
            let call = if arguments.is_empty() && routine.kind != RoutineKind::Function {
                name.clone()
            } else {
                format!("{name}({arguments})")
            };
            let sql = match routine.kind {
                RoutineKind::SelectableProcedure => {
                    self.add_query(
                        subject,
                        &format!("* from {call}"),
                        None,
                        !arguments.is_empty(),
                    );
                    continue;
                }
                RoutineKind::Function => format!("select {call} from rdb$database"),
                RoutineKind::ExecutableProcedure => format!("execute procedure {call}"),
            };
            self.calls.push(Call {
                action: format!("`{sql}`"),
                plain: vec![sql.clone()],
                sql,
                whole: None,
                subjects: vec![subject],
                table: None,
                has_made_up_values: !arguments.is_empty(),
            });
        }
    }

    fn add_triggers(&mut self, schema: &Schema) {
        let mut fired: BTreeMap<(&str, RowEvent), Vec<usize>> = BTreeMap::new();
        for trigger in schema.triggers.iter().filter(|one| one.is_active) {
            let Firing::OnRow { table, events } = &trigger.firing else {
                continue;
            };
            let id = ObjectKind::Trigger.named(&trigger.name);
            let subject = self.add_subject(CheckPart::Triggers, id, trigger.name.clone());
            for &event in events {
                fired.entry((table, event)).or_default().push(subject);
            }
        }
        // A default is stored code too, which only a new row runs.
        let mut defaults = BTreeMap::new();
        for table in schema.tables.values().filter(|table| !table.is_view) {
            if table.columns.iter().any(|column| column.has_default) && !table.is_external {
                let id = ObjectKind::Table.named(&table.name);
                let subject = self.add_subject(CheckPart::Defaults, id, table.name.clone());
                defaults.insert(&table.name, subject);
                fired.entry((&table.name, RowEvent::Insert)).or_default();
            }
        }
        for ((table, event), triggers) in fired {
            let Some(table) = schema.tables.get(table) else {
                continue;
            };
            let mut changes = row_changes(table, event);
            changes.retain(|change| change.tries_the_defaults || !triggers.is_empty());
            for change in changes {
                let mut subjects = triggers.clone();
                if change.tries_the_defaults {
                    subjects.extend(defaults.get(&table.name));
                }
                self.calls.push(Call {
                    sql: change.sql,
                    whole: None,
                    plain: plain_changes(table, event),
                    subjects,
                    table: Some(table.name.clone()),
                    action: action_on(&table.name, event),
                    has_made_up_values: true,
                });
            }
        }
    }
}

fn action_on(table: &str, event: RowEvent) -> String {
    match event {
        RowEvent::Insert => format!("Inserting a row into {table}"),
        RowEvent::Update => format!("Updating a row of {table}"),
        RowEvent::Delete => format!("Deleting a row of {table}"),
    }
}
