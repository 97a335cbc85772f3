//! Statements that insert, update or delete one row, to fire a table's triggers.
//!
//! Each event has one statement for a real row. Others make up their own rows, for a table that is
//! empty, whose real rows others refer to, or whose triggers fill in what is missing.

use super::values::{constant, first_value};
use crate::firebird::schema::{Column, RowEvent, Table, ValueClass};
use crate::firebird::sql::quoted_name;

/// One such statement.
pub struct RowChange {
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

/// Each reads nothing, so it needs only the right to make that change. A user may have that for only
/// some columns. They are not for executing.
pub fn plain_changes(table: &Table, event: RowEvent) -> Vec<String> {
    let name = quoted_name(&table.name);
    let update =
        |column: &Column| format!("update {name} set {} = null", quoted_name(&column.name));
    match event {
        RowEvent::Insert => vec![format!("insert into {name} default values")],
        RowEvent::Update => table.stored_columns().map(update).collect(),
        RowEvent::Delete => vec![format!("delete from {name}")],
    }
}

pub fn row_changes(table: &Table, event: RowEvent) -> Vec<RowChange> {
    let changer = RowChanger {
        table,
        name: quoted_name(&table.name),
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
        columns.filter(|column| column.class != ValueClass::Other && !column.is_identity)
    }

    /// It shows what the triggers made of the row.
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
                let constant = constant(column.class);
                match column.class {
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
        match column.class {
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
