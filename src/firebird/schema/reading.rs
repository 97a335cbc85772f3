//! Reads a schema from the system tables, with one query for each kind of object.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::names::{Name, ObjectId, ObjectKind};
use super::objects::{
    CheckConstraint, Column, Constraint, Domain, External, Field, Index, IndexState, Key,
    Mechanism, Package, Parameter, Privilege, Routine, RoutineKind, RowEvent, Schema, Sequence,
    Table, TableKind, Trigger, TriggerEvent, ValueClass,
};
use crate::firebird::header::DatabaseHeader;
use crate::firebird::root::{Root, TextTable};
use crate::firebird::versions::{Feature, SystemTables, Version};

/// Adds one row of a query to the schema. A later query may need what an earlier one added.
type Reader = fn(&mut Schema, Row);

const READERS: [(&str, Reader); 13] = [
    (include_str!("queries/tables.sql"), add_table),
    (include_str!("queries/columns.sql"), add_column),
    (include_str!("queries/indices.sql"), add_index),
    (include_str!("queries/segments.sql"), add_segment),
    (include_str!("queries/routines.sql"), add_routine),
    (include_str!("queries/packages.sql"), add_package),
    (include_str!("queries/triggers.sql"), add_trigger),
    (include_str!("queries/domains.sql"), add_domain),
    (include_str!("queries/checks.sql"), add_check),
    (include_str!("queries/sequences.sql"), add_sequence),
    (include_str!("queries/others.sql"), add_other),
    (include_str!("queries/keys.sql"), add_key),
    (include_str!("queries/privileges.sql"), add_privilege),
];

/// The rows of these queries need a map of the objects that they belong to.
const PARAMETERS: &str = include_str!("queries/parameters.sql");
const DEPENDENCIES: &str = include_str!("queries/dependencies.sql");

impl Schema {
    pub fn read(root: &Root, database: &Path) -> Result<Self> {
        Self::read_with(root.version(), root.system_tables()?, database, |queries| {
            root.read_tables(database, queries)
        })
    }

    /// `read_tables` gives the rows of each query, from an engine of this version.
    pub fn read_with(
        version: Version,
        system_tables: SystemTables,
        database: &Path,
        read_tables: impl FnOnce(&[String]) -> Result<Vec<TextTable>>,
    ) -> Result<Self> {
        let condition = if version.has(Feature::PartialIndices) {
            "i.rdb$condition_blr"
        } else {
            "cast(null as integer)"
        };
        let queries = READERS.map(|(query, _)| query).into_iter();
        let queries = queries.chain([PARAMETERS, DEPENDENCIES]);
        let queries =
            queries.map(|query| system_tables.adapt(&query.replace("{condition}", condition)));
        let queries: Vec<String> = queries.collect();
        let tables = read_tables(&queries).context("cannot read the system tables")?;
        ensure!(
            tables.len() == queries.len(),
            "the engine left out some of the system tables"
        );
        let mut tables = tables.into_iter();
        let mut next_rows = || tables.next().into_iter().flatten().map(Row::new);

        let mut schema = Self {
            dialect: DatabaseHeader::read(database)?.dialect,
            ..Self::default()
        };
        for (_, add) in READERS {
            next_rows().for_each(|row| add(&mut schema, row));
        }
        add_parameters(&mut schema, next_rows());
        add_dependencies(&mut schema, next_rows());
        mark_keys(&mut schema);
        Ok(schema)
    }
}

/// One row of a query. Each method takes the next value.
struct Row(std::vec::IntoIter<Option<String>>);

impl Row {
    fn new(values: Vec<Option<String>>) -> Self {
        Self(values.into_iter())
    }

    /// NULL and a blank text are `None`.
    fn optional(&mut self) -> Option<String> {
        self.0.next()?.filter(|text| !text.trim().is_empty())
    }

    fn text(&mut self) -> String {
        self.optional().unwrap_or_default()
    }

    /// A name takes two values. The first is its schema.
    fn name(&mut self) -> Name {
        Name::new(self.optional(), self.text())
    }

    fn optional_name(&mut self) -> Option<Name> {
        Some(self.name()).filter(|name| !name.own.is_empty())
    }

    /// NULL and a negative number are 0.
    fn number(&mut self) -> u32 {
        self.text().parse().unwrap_or(0)
    }

    fn flag(&mut self) -> bool {
        self.number() != 0
    }
}

fn add_table(schema: &mut Schema, mut row: Row) {
    let name = row.name();
    let number = row.number();
    let is_view = row.flag();
    let view_source = row.optional();
    let kind = match (is_view, row.optional(), row.number()) {
        (true, ..) => TableKind::View,
        (_, Some(_file), _) => TableKind::External,
        (_, _, 0) => TableKind::Stored,
        _ => TableKind::Temporary,
    };
    let table = Table {
        name: name.clone(),
        number,
        kind,
        view_source,
        owner: row.text(),
        columns: Vec::new(),
    };
    schema.tables.insert(name, table);
}

fn add_column(schema: &mut Schema, mut row: Row) {
    let Some(table) = schema.tables.get_mut(&row.name()) else {
        return;
    };
    table.columns.push(Column {
        name: row.text(),
        domain: row.name(),
        is_computed: row.flag(),
        computed_source: row.optional(),
        default_source: row.optional(),
        has_default: row.flag(),
        is_required: row.flag(),
        identity: row.optional_name(),
        field: field(row),
        is_unique: false,
        references: None,
    });
}

fn field(mut row: Row) -> Field {
    let precision = row.number();
    let code = row.number();
    let sub_type = row.number();
    let characters = row.number();
    let bytes = row.number();
    let bytes_per_character = row.number().max(1);
    Field {
        code,
        sub_type,
        precision,
        is_text_blob: ValueClass::of(code) == ValueClass::Blob && sub_type == 1,
        // Old databases have no length in characters.
        length: match characters {
            0 => bytes / bytes_per_character,
            _ => characters,
        },
        bytes_per_character,
        scale: row.number(),
        charset: row.optional(),
        collation: row.optional(),
        is_array: row.flag(),
    }
}

fn add_index(schema: &mut Schema, mut row: Row) {
    let index = Index {
        name: row.name(),
        table: row.name(),
        number: row.number(),
        is_unique: row.flag(),
        is_descending: row.flag(),
        constraint: match row.text().as_str() {
            "PRIMARY KEY" => Some(Constraint::PrimaryKey),
            "UNIQUE" => Some(Constraint::Unique),
            "FOREIGN KEY" => Some(Constraint::ForeignKey),
            _ => None,
        },
        referenced_index: row.optional_name(),
        state: match row.number() {
            0 => IndexState::Active,
            3 => IndexState::Unbuilt,
            _ => IndexState::Inactive,
        },
        has_expression: row.flag(),
        expression_source: row.optional(),
        is_partial: row.flag(),
        columns: Vec::new(),
    };
    schema.indices.insert(index.name.clone(), index);
}

fn add_segment(schema: &mut Schema, mut row: Row) {
    if let Some(index) = schema.indices.get_mut(&row.name()) {
        index.columns.push(row.text());
    }
}

/// Tells each column of its unique indices and its foreign key.
fn mark_keys(schema: &mut Schema) {
    for index in schema.indices.values() {
        let Some(table) = schema.tables.get_mut(&index.table) else {
            continue;
        };
        let parent = index.referenced_index.as_ref();
        let parent = parent.and_then(|name| schema.indices.get(name));
        for column in &mut table.columns {
            let Some(position) = index.columns.iter().position(|name| *name == column.name) else {
                continue;
            };
            column.is_unique |= index.is_unique;
            if let Some(parent) = parent
                && let Some(key) = parent.columns.get(position)
            {
                column.references = Some((parent.table.clone(), key.clone()));
            }
        }
    }
}

/// Takes the engine's name and the entry point from `row`. UDR names a routine as `module!routine`.
fn external(udf_module: Option<String>, mut row: Row) -> Option<External> {
    let is_udf = row.optional().is_none();
    let entry_point = row.text();
    let module = if is_udf {
        udf_module?
    } else {
        entry_point.split('!').next()?.to_owned()
    };
    Some(External {
        is_udf,
        module,
        entry_point,
    })
}

fn add_routine(schema: &mut Schema, mut row: Row) {
    schema.routines.push(Routine {
        kind: match row.text().as_str() {
            "F" => RoutineKind::Function,
            "S" => RoutineKind::SelectableProcedure,
            _ => RoutineKind::ExecutableProcedure,
        },
        package: row.optional_name(),
        name: row.name(),
        source: row.optional(),
        is_private: row.flag(),
        is_deterministic: row.flag(),
        external: external(row.optional(), row),
        inputs: Vec::new(),
        outputs: Vec::new(),
    });
}

fn add_parameters(schema: &mut Schema, rows: impl Iterator<Item = Row>) {
    let mut routines = HashMap::new();
    for routine in &mut schema.routines {
        let is_function = routine.kind == RoutineKind::Function;
        let key = (is_function, routine.package.clone(), routine.name.clone());
        routines.insert(key, routine);
    }
    for mut row in rows {
        let key = (row.flag(), row.optional_name(), row.name());
        let Some(routine) = routines.get_mut(&key) else {
            continue;
        };
        let is_output = row.flag();
        let parameters = if is_output {
            &mut routine.outputs
        } else {
            &mut routine.inputs
        };
        let position = row.number();
        let mechanism = row.optional().and_then(|code| mechanism(&code));
        let name = match row.optional() {
            None if !is_output => format!("P{}", parameters.len() + 1),
            name => name.unwrap_or_default(),
        };
        parameters.push(Parameter {
            name,
            position,
            mechanism,
            domain: row.name(),
            default_source: row.optional(),
            is_type_of: row.flag(),
            is_required: row.flag(),
            column: row.optional_name().zip(row.optional()),
            own_collation: row.optional(),
            field: field(row),
        });
    }
}

/// `code` is `RDB$MECHANISM`, which FREE_IT makes negative.
fn mechanism(code: &str) -> Option<Mechanism> {
    Some(match code.trim_start_matches('-') {
        "0" => Mechanism::Value,
        "1" => Mechanism::Reference,
        "2" => Mechanism::Descriptor,
        "3" => Mechanism::Blob,
        "4" => Mechanism::Array,
        "5" => Mechanism::ReferenceOrNull,
        _ => return None,
    })
}

fn add_package(schema: &mut Schema, mut row: Row) {
    let name = row.name();
    let header = row.optional();
    let body = row.optional();
    let has_body = row.optional().is_some() || body.is_some();
    schema.packages.push(Package {
        name,
        header,
        body,
        has_body,
    });
}

fn add_trigger(schema: &mut Schema, mut row: Row) {
    schema.triggers.push(Trigger {
        name: row.name(),
        event: event(row.optional_name(), row.text().parse().unwrap_or(0)),
        is_active: !row.flag(),
        source: row.optional(),
        external: external(None, row),
    });
}

/// `number` is `RDB$TRIGGER_TYPE`. For a table it packs up to three events of two bits each.
fn event(table: Option<Name>, number: i64) -> TriggerEvent {
    const CONNECT: i64 = 8192;
    const DISCONNECT: i64 = 8193;
    const START: i64 = 8194;
    const COMMIT: i64 = 8195;
    const ROLLBACK: i64 = 8196;
    const EVENTS: [RowEvent; 3] = [RowEvent::Insert, RowEvent::Update, RowEvent::Delete];
    match (number, table) {
        (CONNECT, _) => TriggerEvent::Connect,
        (START | COMMIT, _) => TriggerEvent::Transaction,
        (DISCONNECT | ROLLBACK, _) => TriggerEvent::Disconnect,
        (_, None) => TriggerEvent::Ddl,
        (_, Some(table)) => {
            let codes = [1, 3, 5].map(|shift| ((number + 1) >> shift & 0b11) as usize);
            let events = codes
                .iter()
                .filter_map(|code| EVENTS.get(code.checked_sub(1)?));
            let events = events.copied().collect();
            TriggerEvent::Row { table, events }
        }
    }
}

fn add_domain(schema: &mut Schema, mut row: Row) {
    schema.domains.push(Domain {
        name: row.name(),
        default_source: row.optional(),
        has_check: row.flag(),
        check_source: row.optional(),
        class: ValueClass::of(row.number()),
    });
}

/// Each constraint has two triggers with the same source, and so two rows.
fn add_check(schema: &mut Schema, mut row: Row) {
    let name = row.name();
    if schema.checks.last().is_none_or(|last| last.name != name) {
        schema.checks.push(CheckConstraint {
            name,
            table: row.name(),
            source: row.optional(),
        });
    }
}

fn add_sequence(schema: &mut Schema, mut row: Row) {
    schema.sequences.push(Sequence {
        name: row.name(),
        is_of_an_identity: row.flag(),
        start_value: row.text().parse().unwrap_or(0),
        increment: row.text().parse().unwrap_or(1),
    });
}

fn add_other(schema: &mut Schema, mut row: Row) {
    if row.flag() {
        schema.exceptions.insert(row.name(), row.text());
    } else {
        schema.collations.push(row.name());
    }
}

fn add_key(schema: &mut Schema, mut row: Row) {
    let (name, index) = (row.name(), row.name());
    if schema.indices.contains_key(&index) {
        let mut rule = || Some(row.optional()?.trim().to_owned());
        let rules = rule().zip(rule());
        schema.keys.push(Key { name, index, rules });
    }
}

fn add_privilege(schema: &mut Schema, mut row: Row) {
    let action = match row.text().trim() {
        "S" => "SELECT",
        "I" => "INSERT",
        "U" => "UPDATE",
        "D" => "DELETE",
        "R" => "REFERENCES",
        "X" => "EXECUTE",
        "G" => "USAGE",
        "C" => "CREATE",
        "L" => "ALTER",
        "O" => "DROP",
        "M" => "MEMBERSHIP",
        _ => return,
    };
    let (target, target_type) = (row.name(), row.number());
    // For a role, this column marks a default role.
    let column = row.optional().filter(|_| action != "MEMBERSHIP");
    let (grantee, grantee_type) = (row.name(), row.number());
    let objects = [(target_type, &target), (grantee_type, &grantee)];
    let objects = objects.map(|(number, name)| object(schema, number, name));
    let privilege = Privilege {
        action,
        target,
        column,
        grantee,
        has_grant_option: false,
        objects: objects.into_iter().flatten().collect(),
    };
    if row.flag() {
        schema.privileges.insert(Privilege {
            has_grant_option: true,
            ..privilege.clone()
        });
    }
    schema.privileges.insert(privilege);
}

fn add_dependencies(schema: &mut Schema, rows: impl Iterator<Item = Row>) {
    let computed = computed_by_domain(schema);
    for mut row in rows {
        let (user, user_type) = (row.name(), row.number());
        let user = match (row.optional(), computed.get(&user)) {
            (Some(constraint), _) => Some(ObjectKind::Constraint.named(&user.sibling(constraint))),
            (None, Some(computed)) => Some(computed.clone()),
            (None, None) => object(schema, user_type, &user),
        };
        let (used, used_type) = (row.name(), row.number());
        let column = row.optional();
        let used = match row.optional() {
            Some(package) => Some(ObjectKind::Package.named(&used.sibling(package))),
            None => object(schema, used_type, &used),
        };
        let used = used.filter(|used| used.kind != ObjectKind::Exception);
        let (Some(user), Some(used)) = (user, used) else {
            continue;
        };
        if let Some(column) = column.filter(|_| used.kind == ObjectKind::Table) {
            let column = ObjectKind::Column.member_of(&used.name, &column);
            schema.dependencies.add(user.clone(), column);
        }
        schema.dependencies.add(user, used);
    }
}

/// `RDB$DEPENDENCIES` names a computed column, also one of a view, by the domain made for it.
fn computed_by_domain(schema: &Schema) -> HashMap<Name, ObjectId> {
    let mut by_domain = HashMap::new();
    for view in schema.tables_of_kind(TableKind::View) {
        for column in view.columns.iter().filter(|column| column.is_computed) {
            by_domain.insert(column.domain.clone(), view.id());
        }
    }
    for table in schema.tables.values() {
        for column in table.computed_columns() {
            by_domain.insert(column.domain.clone(), table.id_of(column));
        }
    }
    by_domain
}

/// `number` is one of the `obj_` constants.
fn object(schema: &Schema, number: u32, name: &Name) -> Option<ObjectId> {
    let kind = match number {
        0 | 1 => return schema.tables.get(name).map(Table::id),
        2 => ObjectKind::Trigger,
        4 | 9 => ObjectKind::Domain,
        5 => ObjectKind::Procedure,
        6 => ObjectKind::Index,
        7 => ObjectKind::Exception,
        14 => ObjectKind::Sequence,
        15 => ObjectKind::Function,
        18 | 19 => ObjectKind::Package,
        _ => return None,
    };
    Some(kind.named(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_triggers_type_gives_its_events() {
        use RowEvent::{Delete, Insert, Update};
        for (number, events) in [
            (1, vec![Insert]),
            (6, vec![Delete]),
            (27, vec![Update, Delete]),
            (114, vec![Insert, Update, Delete]),
        ] {
            let table = Name::plain("T");
            assert!(event(Some(table.clone()), number) == TriggerEvent::Row { table, events });
        }
    }
}
