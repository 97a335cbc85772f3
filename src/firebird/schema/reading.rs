//! Reads a schema from the catalogue, with one query for each kind of object.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, anyhow};

use super::dependencies::{ObjectId, ObjectKind};
use super::objects::{
    Column, Domain, External, Firing, Package, Parameter, Routine, RoutineKind, RowEvent, Schema,
    Table, TableExpression, Trigger, ValueClass,
};
use crate::firebird::header::DatabaseHeader;
use crate::firebird::root::{Root, TextTable};

/// Each adds its rows to the schema. A later one may need what an earlier one added.
type Reader = fn(&mut Schema, TextTable);

const READERS: [(&str, Reader); 12] = [
    (include_str!("queries/tables.sql"), add_tables),
    (include_str!("queries/columns.sql"), add_columns),
    (include_str!("queries/keys.sql"), add_keys),
    (include_str!("queries/routines.sql"), add_routines),
    (include_str!("queries/parameters.sql"), add_parameters),
    (include_str!("queries/packages.sql"), add_packages),
    (include_str!("queries/triggers.sql"), add_triggers),
    (include_str!("queries/domains.sql"), add_domains),
    (include_str!("queries/checks.sql"), add_checks),
    (include_str!("queries/indices.sql"), add_indices),
    (include_str!("queries/sequences.sql"), add_sequences),
    (include_str!("queries/dependencies.sql"), add_dependencies),
];

impl Schema {
    pub fn read(root: &Root, database: &Path) -> Result<Self> {
        let queries = READERS.map(|(query, _)| query.to_owned());
        let tables = root
            .read_tables(database, &queries)
            .context("cannot read the catalogue")?;
        let tables: [TextTable; READERS.len()] = tables
            .try_into()
            .map_err(|_| anyhow!("the engine left out a part of the catalogue"))?;
        let mut schema = Self {
            dialect: DatabaseHeader::read(database)?.dialect,
            ..Self::default()
        };
        for ((_, add), rows) in READERS.into_iter().zip(tables) {
            add(&mut schema, rows);
        }
        Ok(schema)
    }
}

/// NULL is the empty text.
fn rows<const N: usize>(table: TextTable) -> impl Iterator<Item = [String; N]> {
    table.into_iter().map(|row| {
        let mut values = row.into_iter();
        std::array::from_fn(|_| values.next().flatten().unwrap_or_default())
    })
}

fn present(text: String) -> Option<String> {
    (!text.trim().is_empty()).then_some(text)
}

fn is_set(flag: &str) -> bool {
    !matches!(flag, "" | "0")
}

/// `number` is `RDB$FIELD_TYPE`, which is one of the `blr_` constants.
fn class_of(number: &str) -> ValueClass {
    match number.parse().unwrap_or(0) {
        7 | 8 | 10 | 16 | 24..=27 => ValueClass::Number,
        14 | 37 | 40 => ValueClass::Text,
        12 => ValueClass::Date,
        13 | 28 => ValueClass::Time,
        29 | 35 => ValueClass::Timestamp,
        23 => ValueClass::Boolean,
        261 => ValueClass::Blob,
        _ => ValueClass::Other,
    }
}

fn add_tables(schema: &mut Schema, table: TextTable) {
    for [name, is_view, source, file] in rows(table) {
        let table = Table {
            name: name.clone(),
            is_view: is_set(&is_view),
            view_source: present(source),
            is_external: !file.is_empty(),
            columns: Vec::new(),
        };
        schema.tables.insert(name, table);
    }
}

fn add_columns(schema: &mut Schema, table: TextTable) {
    for row in rows::<10>(table) {
        let [
            table,
            name,
            domain,
            field_type,
            is_computed,
            computed,
            default,
            flags @ ..,
        ] = row;
        let [has_default, is_required, is_identity]: [String; 3] = flags;
        let Some(table) = schema.tables.get_mut(&table) else {
            continue;
        };
        table.columns.push(Column {
            name,
            domain,
            class: class_of(&field_type),
            is_computed: is_set(&is_computed),
            computed_source: present(computed),
            default_source: present(default),
            has_default: is_set(&has_default),
            is_required: is_set(&is_required),
            is_identity: is_set(&is_identity),
            ..Column::default()
        });
    }
}

fn add_keys(schema: &mut Schema, table: TextTable) {
    for [table, name, is_unique, parent, parent_column] in rows(table) {
        let table = schema.tables.get_mut(&table).into_iter();
        let mut columns = table.flat_map(|table| &mut table.columns);
        let Some(column) = columns.find(|column| column.name == name) else {
            continue;
        };
        column.is_unique |= is_set(&is_unique);
        if !parent.is_empty() {
            column.references = Some((parent, parent_column));
        }
    }
}

/// UDR names a routine as `module!routine`.
fn external(udf_module: String, engine: &str, entry_point: String) -> Option<External> {
    let is_udf = engine.is_empty();
    let module = if is_udf {
        present(udf_module)?
    } else {
        entry_point.split('!').next()?.to_owned()
    };
    Some(External {
        is_udf,
        module,
        entry_point,
    })
}

fn add_routines(schema: &mut Schema, table: TextTable) {
    for [
        kind,
        package,
        name,
        source,
        is_private,
        module,
        engine,
        entry_point,
    ] in rows(table)
    {
        schema.routines.push(Routine {
            kind: match kind.as_str() {
                "F" => RoutineKind::Function,
                "S" => RoutineKind::SelectableProcedure,
                _ => RoutineKind::ExecutableProcedure,
            },
            package: present(package),
            name,
            source: present(source),
            is_private: is_set(&is_private),
            external: external(module, &engine, entry_point),
            inputs: Vec::new(),
            outputs: Vec::new(),
        });
    }
}

fn add_parameters(schema: &mut Schema, table: TextTable) {
    let mut routines = HashMap::new();
    for routine in &mut schema.routines {
        let is_function = routine.kind == RoutineKind::Function;
        let key = (is_function, routine.package.clone(), routine.name.clone());
        routines.insert(key, routine);
    }
    for row in rows(table) {
        let [
            is_function,
            package,
            routine,
            is_output,
            name,
            domain,
            field_type,
            default,
        ] = row;
        let key = (is_set(&is_function), present(package), routine);
        let Some(routine) = routines.get_mut(&key) else {
            continue;
        };
        let parameter = Parameter {
            name,
            domain,
            class: class_of(&field_type),
            default_source: present(default),
        };
        if is_set(&is_output) {
            routine.outputs.push(parameter);
        } else {
            routine.inputs.push(parameter);
        }
    }
}

fn add_packages(schema: &mut Schema, table: TextTable) {
    schema.packages.extend(
        rows(table).map(|[name, header, body, is_body_valid]| Package {
            has_body: !is_body_valid.is_empty() || !body.is_empty(),
            name,
            header: present(header),
            body: present(body),
        }),
    );
}

fn add_triggers(schema: &mut Schema, table: TextTable) {
    for [
        name,
        table,
        number,
        is_inactive,
        source,
        engine,
        entry_point,
    ] in rows(table)
    {
        schema.triggers.push(Trigger {
            name,
            firing: firing(table, number.parse().unwrap_or(0)),
            is_active: !is_set(&is_inactive),
            source: present(source),
            external: external(String::new(), &engine, entry_point),
        });
    }
}

/// `number` is `RDB$TRIGGER_TYPE`. For a table it packs up to three events of two bits each.
fn firing(table: String, number: i64) -> Firing {
    const CONNECT: i64 = 8192;
    const DISCONNECT: i64 = 8193;
    const START: i64 = 8194;
    const COMMIT: i64 = 8195;
    const ROLLBACK: i64 = 8196;
    const EVENTS: [RowEvent; 3] = [RowEvent::Insert, RowEvent::Update, RowEvent::Delete];
    match number {
        CONNECT | START | COMMIT => Firing::OnLogin,
        DISCONNECT | ROLLBACK => Firing::Unheard,
        _ if table.is_empty() => Firing::OnDdl,
        _ => {
            let codes = [1, 3, 5].map(|shift| ((number + 1) >> shift & 0b11) as usize);
            let events = codes
                .iter()
                .filter_map(|code| EVENTS.get(code.checked_sub(1)?));
            Firing::OnRow {
                table,
                events: events.copied().collect(),
            }
        }
    }
}

fn add_domains(schema: &mut Schema, table: TextTable) {
    for [name, default, has_check, check] in rows(table) {
        schema.domains.push(Domain {
            name,
            default_source: present(default),
            has_check: is_set(&has_check),
            check_source: present(check),
        });
    }
}

fn expressions(table: TextTable) -> Vec<TableExpression> {
    let all = rows(table).map(|[name, table, source]| TableExpression {
        name,
        table,
        source: present(source),
    });
    all.collect()
}

/// Each constraint has two triggers, with the same source.
fn add_checks(schema: &mut Schema, table: TextTable) {
    schema.checks = expressions(table);
    schema.checks.dedup_by(|a, b| a.name == b.name);
}

fn add_indices(schema: &mut Schema, table: TextTable) {
    schema.expression_indices = expressions(table);
}

fn add_sequences(schema: &mut Schema, table: TextTable) {
    schema.sequences = rows(table).map(|[name]| name).collect();
}

fn add_dependencies(schema: &mut Schema, table: TextTable) {
    let computed = computed_by_domain(schema);
    for [
        user,
        user_type,
        constraint,
        used,
        used_type,
        column,
        package,
    ] in rows(table)
    {
        let user = match (present(constraint), computed.get(&user)) {
            (Some(constraint), _) => Some(ObjectKind::Constraint.named(&constraint)),
            (None, Some(computed)) => Some(computed.clone()),
            (None, None) => object(schema, &user_type, &user),
        };
        let used = match present(package) {
            Some(package) => Some(ObjectKind::Package.named(&package)),
            None => object(schema, &used_type, &used),
        };
        let (Some(user), Some(used)) = (user, used) else {
            continue;
        };
        if used.kind == ObjectKind::Table && !column.is_empty() {
            let column = ObjectId::of_column(&used.name, &column);
            schema.dependencies.add(user.clone(), column);
        }
        schema.dependencies.add(user, used);
    }
}

/// The catalogue knows a computed column, also one of a view, by the domain that was made for it.
fn computed_by_domain(schema: &Schema) -> HashMap<String, ObjectId> {
    let mut by_domain = HashMap::new();
    for table in schema.tables.values().filter(|table| table.is_view) {
        for column in table.columns.iter().filter(|column| column.is_computed) {
            by_domain.insert(column.domain.clone(), ObjectKind::View.named(&table.name));
        }
    }
    for table in schema.tables.values() {
        for column in table.computed_columns() {
            let id = ObjectId::of_column(&table.name, &column.name);
            by_domain.insert(column.domain.clone(), id);
        }
    }
    by_domain
}

/// `number` is one of the `obj_` constants.
fn object(schema: &Schema, number: &str, name: &str) -> Option<ObjectId> {
    let kind = match number.parse().ok()? {
        0 | 1 if schema.tables.get(name)?.is_view => ObjectKind::View,
        0 | 1 => ObjectKind::Table,
        2 => ObjectKind::Trigger,
        4 | 9 => ObjectKind::Domain,
        5 => ObjectKind::Procedure,
        6 => ObjectKind::Index,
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
            let table = "T".to_owned();
            assert!(firing(table.clone(), number) == Firing::OnRow { table, events });
        }
    }
}
