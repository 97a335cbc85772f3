//! The values that fblab gives to parameters and to the columns of new rows.

use crate::firebird::schema::{Column, ObjectKind, Parameter, Routine, Schema, Table, ValueClass};
use crate::firebird::sql::quoted_name;

pub const MADE_UP_TEXT: &str = "'1'";

/// A value that nearly every type of its class takes.
pub fn constant(class: ValueClass) -> &'static str {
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
pub fn first_value(table: &str, column: &str) -> String {
    let table = quoted_name(table);
    let column = quoted_name(column);
    format!("(select first 1 {column} from {table} where {column} is not null)")
}

/// The different lists of arguments to call a routine with: from the data, and constants.
pub fn argument_lists(schema: &Schema, routine: &Routine) -> Vec<String> {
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
        .filter(|(_, column)| column.class == parameter.class)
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
