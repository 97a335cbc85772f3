//! The statements that make each piece of stored code run, and the values that they give it.

use std::collections::BTreeMap;

use crate::check::problem::Action;
use crate::firebird::schema::{
    Column, Name, ObjectId, ObjectKind, Parameter, Routine, RoutineKind, RowEvent, Schema, Table,
    TableKind, TriggerEvent, ValueClass,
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
    /// Differs from `id` for a routine in a package, whose `id` is the package.
    pub own_id: ObjectId,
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
    pub table: Option<Name>,
    pub action: Action,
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
        for routine in schema.public_routines() {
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
            None => ObjectKind::Table.named(&call.table.clone().unwrap_or_default()),
        }
    }

    fn add_subject(&mut self, part: CheckPart, id: ObjectId) -> usize {
        let own_id = id.clone();
        self.subjects.push(Subject { part, id, own_id });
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
            action: Action::Call(format!("select {rest}")),
            has_made_up_values,
        });
    }

    fn add_reads(&mut self, table: &Table) {
        let name = table.name.quoted();
        if table.is_view() {
            let subject = self.add_subject(CheckPart::Views, table.id());
            self.add_query(subject, &format!("* from {name}"), None, false);
        }
        for column in table.computed_columns() {
            let subject = self.add_subject(CheckPart::ComputedColumns, table.id_of(column));
            let rest = format!("{} from {name}", quoted_name(&column.name));
            self.add_query(subject, &rest, Some(table), false);
        }
    }

    fn add_routine(&mut self, schema: &Schema, routine: &Routine) {
        let subject = self.add_subject(CheckPart::Routines, routine.id());
        self.subjects[subject].own_id = routine.own_id();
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
                action: Action::Call(sql.clone()),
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
        let mut fired: BTreeMap<(&Name, RowEvent), Vec<usize>> = BTreeMap::new();
        for trigger in schema.triggers.iter().filter(|one| one.is_active) {
            let TriggerEvent::Row { table, events } = &trigger.event else {
                continue;
            };
            let subject = self.add_subject(CheckPart::Triggers, trigger.id());
            for &event in events {
                fired.entry((table, event)).or_default().push(subject);
            }
        }
        // A default is stored code too, which only a new row runs.
        let mut defaults = BTreeMap::new();
        for table in schema.tables.values().filter(|table| !table.is_view()) {
            if table.columns.iter().any(|column| column.has_default)
                && table.kind != TableKind::External
            {
                let subject = self.add_subject(CheckPart::Defaults, table.id());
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
                    action: Action::RowChange {
                        event,
                        table: table.name.clone(),
                    },
                    has_made_up_values: true,
                });
            }
        }
    }
}

/// A statement that changes one row.
struct RowChange {
    pub sql: String,
    /// Whether it is the insert that leaves columns to their defaults.
    pub tries_the_defaults: bool,
}

impl RowChange {
    fn of(sql: String) -> Self {
        Self {
            sql,
            tries_the_defaults: false,
        }
    }
}

/// Changes that read nothing, and so need only the right to make them. A user may have that for only
/// some columns. They are not for executing.
fn plain_changes(table: &Table, event: RowEvent) -> Vec<String> {
    let name = table.name.quoted();
    let update =
        |column: &Column| format!("update {name} set {} = null", quoted_name(&column.name));
    match event {
        RowEvent::Insert => vec![format!("insert into {name} default values")],
        RowEvent::Update => table.stored_columns().map(update).collect(),
        RowEvent::Delete => vec![format!("delete from {name}")],
    }
}

/// The statements that insert, update or delete one row, to fire a table's triggers.
///
/// Each event has one statement for a real row. Others make up their own rows, for a table that is
/// empty, whose real rows others refer to, or whose triggers fill in what is missing.
fn row_changes(table: &Table, event: RowEvent) -> Vec<RowChange> {
    let changer = RowChanger {
        table,
        name: table.name.quoted(),
    };
    let name = &changer.name;
    let returning = changer.returning();
    let change = match (event, changer.writable().last()) {
        (_, None) => return Vec::new(),
        (RowEvent::Insert, _) => {
            let made_up = RowChange {
                sql: changer.made_up() + &returning,
                tries_the_defaults: true,
            };
            let others = [changer.copy(), changer.sparse(), changer.empty()];
            let mut all = Vec::from(others.map(|sql| RowChange::of(sql + &returning)));
            all.push(made_up);
            all.dedup_by(|later, earlier| later.sql == earlier.sql && !later.tries_the_defaults);
            return all;
        }
        (RowEvent::Update, Some(column)) => {
            let column = quoted_name(&column.name);
            format!("update {name} set {column} = {column}")
        }
        (RowEvent::Delete, _) => format!("delete from {name}"),
    };
    vec![
        RowChange::of(format!("{change} rows 1{returning}")),
        RowChange::of(changer.on_a_new_row(&change)),
    ]
}

/// Gives `"A", "B"`.
fn quoted_list<'a>(columns: impl IntoIterator<Item = &'a Column>) -> String {
    let names = columns.into_iter().map(|column| quoted_name(&column.name));
    names.collect::<Vec<_>>().join(", ")
}

struct RowChanger<'a> {
    table: &'a Table,
    /// The table's, quoted.
    name: String,
}

impl RowChanger<'_> {
    fn writable(&self) -> impl Iterator<Item = &Column> + Clone {
        let columns = self.table.stored_columns();
        columns.filter(|column| column.field.class() != ValueClass::Other && !column.is_identity)
    }

    /// This clause shows what the triggers made of the row.
    fn returning(&self) -> String {
        format!(" returning {}", quoted_list(self.writable()))
    }

    /// Inserts the first row again, with new keys.
    fn copy(&self) -> String {
        let values = self.writable().map(|column| {
            let own = quoted_name(&column.name);
            self.new_key(column).unwrap_or(own)
        });
        let values: Vec<String> = values.collect();
        let name = &self.name;
        let columns = quoted_list(self.writable());
        format!(
            "insert into {name} ({columns}) select first 1 {} from {name}",
            values.join(", ")
        )
    }

    /// Inserts a row that leaves to their defaults all columns that have one.
    fn made_up(&self) -> String {
        self.insert_of(|column| !column.has_default)
    }

    /// Inserts a row with only the values that it must have, as a trigger often fills the others.
    fn sparse(&self) -> String {
        self.insert_of(|column| column.is_required && !column.has_default)
    }

    /// Inserts a row with no values, as a trigger may also fill those that it must have.
    fn empty(&self) -> String {
        self.insert_of(|_| false)
    }

    fn insert_of(&self, is_given: fn(&Column) -> bool) -> String {
        let columns: Vec<&Column> = self.writable().filter(|column| is_given(column)).collect();
        if columns.is_empty() {
            return format!("insert into {} default values", self.name);
        }
        let values: Vec<String> = columns
            .iter()
            .map(|column| self.made_up_value(column))
            .collect();
        let columns = quoted_list(columns);
        format!(
            "insert into {} ({columns}) values ({})",
            self.name,
            values.join(", ")
        )
    }

    fn made_up_value(&self, column: &Column) -> String {
        match &column.references {
            Some(_) if !column.is_required => "null".to_owned(),
            Some((table, key)) => first_value(table, key),
            None => self.new_key(column).unwrap_or_else(|| {
                // A real value passes the column's checks.
                let real = first_value(&self.table.name, &column.name);
                let constant = constant(column.field.class());
                match column.field.class() {
                    ValueClass::Number | ValueClass::Text => {
                        format!("coalesce({real}, {constant})")
                    }
                    _ => constant.to_owned(),
                }
            }),
        }
    }

    /// A value for a unique column that no row is likely to have. A minimum needs only the index.
    fn new_key(&self, column: &Column) -> Option<String> {
        if !column.is_unique || column.references.is_some() {
            return None;
        }
        let key = quoted_name(&column.name);
        match column.field.class() {
            ValueClass::Number => Some(format!(
                "(select coalesce(min({key}), 2) - 1 from {})",
                self.name
            )),
            ValueClass::Text => Some("'~'".to_owned()),
            _ => None,
        }
    }

    fn on_a_new_row(&self, change: &str) -> String {
        format!(
            "execute block returns (changed integer) as declare k char(8) character set octets; \
             begin {} returning rdb$db_key into :k; {change} where rdb$db_key = :k; \
             changed = row_count; if (changed > 0) then suspend; end",
            self.made_up()
        )
    }
}

pub const MADE_UP_TEXT: &str = "'1'";

/// A value that nearly every type of its class takes.
fn constant(class: ValueClass) -> &'static str {
    match class {
        ValueClass::Number => "1",
        ValueClass::Text | ValueClass::Blob => MADE_UP_TEXT,
        ValueClass::Date => "'2020-01-02'",
        ValueClass::Time => "'03:04:05'",
        ValueClass::Timestamp => "'2020-01-02 03:04:05'",
        ValueClass::Boolean => "true",
        ValueClass::Other => "null",
    }
}

/// The first value in a column. Copies of one backup have the same first row.
fn first_value(table: &Name, column: &str) -> String {
    let table = table.quoted();
    let column = quoted_name(column);
    format!("(select first 1 {column} from {table} where {column} is not null)")
}

/// The different lists of arguments to call a routine with: from the data, and constants.
fn argument_lists(schema: &Schema, routine: &Routine) -> Vec<String> {
    let used = schema.dependencies.used_by(&routine.id()).iter();
    let tables: Vec<&Table> = used
        .filter(|object| object.kind == ObjectKind::Table)
        .filter_map(|object| schema.tables.get(&object.name))
        .collect();
    let mut from_the_data = Vec::new();
    let mut constants = Vec::new();
    for parameter in &routine.inputs {
        let constant = constant(parameter.class).to_owned();
        from_the_data.push(match likeliest_column(parameter, &tables) {
            Some((table, column)) => first_value(&table.name, &column.name),
            None => constant.clone(),
        });
        constants.push(constant);
    }
    let mut lists = vec![from_the_data.join(", "), constants.join(", ")];
    lists.dedup();
    lists
}

fn likeliest_column<'a>(
    parameter: &Parameter,
    tables: &[&'a Table],
) -> Option<(&'a Table, &'a Column)> {
    let columns = tables
        .iter()
        .flat_map(|&table| table.stored_columns().map(move |column| (table, column)));
    columns
        .filter(|(_, column)| column.field.class() == parameter.class)
        .min_by_key(|(_, column)| unlikeness(parameter, column))
}

/// A parameter is often named after its column, with a prefix such as `P_`.
fn unlikeness(parameter: &Parameter, column: &Column) -> [bool; 4] {
    let likenesses = [
        parameter.name == column.name,
        parameter.name.ends_with(&column.name),
        parameter.domain == column.domain,
        column.is_unique,
    ];
    likenesses.map(|is_alike| !is_alike)
}
