//! The statements that insert, update or delete one row, to run a table's triggers, checks and
//! defaults.
//!
//! A choice may have the values `NEW.` and `OLD.` with a column's name, and `ROW`.

use itertools::Itertools;

use super::choice::{Choice, MADE_UP_KEYS, constant, own_value, value_in};
use crate::firebird::schema::{Column, RowEvent, Table, ValueClass};
use crate::firebird::sql::quoted_name;

/// The name of the position of the real row that a statement takes. The first is 1.
pub const ROW: &str = "ROW";
/// A larger table is not scanned for a free key. Its index gives only the least one.
pub const ROWS_FOR_A_KEY: u64 = 20_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RowStatement {
    Insert(NewRow),
    /// Deletes a real row and inserts it again, for a table that can take no further key.
    InsertAgain,
    /// Changes a real row, or with a `NewRow` one that it inserts first.
    Update(Option<NewRow>),
    Delete(Option<NewRow>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NewRow {
    /// A real row with new keys.
    Copy,
    /// The same without the columns that have a default.
    CopyWithDefaults,
    /// For an empty table.
    MadeUp,
    /// Only the values that it must have, as a trigger often fills the others.
    Sparse,
    /// A trigger may also fill those that it must have.
    Empty,
}

impl RowStatement {
    /// The likeliest to work come first.
    pub fn all_for(event: RowEvent) -> &'static [Self] {
        use NewRow::{Copy, CopyWithDefaults, Empty, MadeUp, Sparse};
        match event {
            RowEvent::Insert => &[
                Self::Insert(CopyWithDefaults),
                Self::Insert(Copy),
                Self::Insert(MadeUp),
                Self::Insert(Sparse),
                Self::Insert(Empty),
                Self::InsertAgain,
            ],
            RowEvent::Update => &[Self::Update(None), Self::Update(Some(MadeUp))],
            RowEvent::Delete => &[
                Self::Delete(None),
                Self::Delete(Some(Copy)),
                Self::Delete(Some(MadeUp)),
            ],
        }
    }

    pub fn leaves_defaults(self) -> bool {
        matches!(self, Self::Insert(row) if row != NewRow::Copy)
    }

    /// Gives `None` for a table with no column to write.
    pub fn sql(self, table: &Table, choice: &Choice) -> Option<String> {
        let writer = RowWriter {
            table,
            name: table.name.quoted(),
            choice,
        };
        let last_column = writable(table).last()?;
        let name = &writer.name;
        let (change, new_row) = match self {
            Self::Insert(row) => return Some(writer.insert(row, "NEW")),
            Self::InsertAgain => return Some(writer.insert_again()),
            Self::Update(row) => {
                let mut list = writer
                    .given("NEW")
                    .map(|(column, value)| format!("{column} = {value}"))
                    .join(", ");
                if list.is_empty() {
                    let column = quoted_name(&last_column.name);
                    list = format!("{column} = {column}");
                }
                (format!("update {name} set {list}"), row)
            }
            Self::Delete(row) => (format!("delete from {name}"), row),
        };
        let Some(row) = new_row else {
            return Some(format!("{change}{}", writer.real_row()));
        };
        Some(format!(
            "execute block returns (changed integer) as declare k char(8) character set octets; \
             begin {} returning rdb$db_key into :k; {change} where rdb$db_key = :k; \
             changed = row_count; if (changed > 0) then suspend; end",
            writer.insert(row, "OLD")
        ))
    }
}

/// Changes that read nothing, and so need only the right to make them. A user may have that for only
/// some columns. They are not for executing.
pub fn plain_changes(table: &Table, event: RowEvent) -> Vec<String> {
    let name = table.name.quoted();
    let update =
        |column: &Column| format!("update {name} set {} = null", quoted_name(&column.name));
    match event {
        RowEvent::Insert => vec![format!("insert into {name} default values")],
        RowEvent::Update => table.stored_columns().map(update).collect(),
        RowEvent::Delete => vec![format!("delete from {name}")],
    }
}

pub fn writable(table: &Table) -> impl Iterator<Item = &Column> + Clone {
    let columns = table.stored_columns();
    columns.filter(|column| column.field.class() != ValueClass::Other && column.identity.is_none())
}

/// Values for a column of a unique index that no row is likely to have. The likeliest comes first.
pub fn new_keys(table: &Table, column: &Column, is_large: bool) -> Vec<String> {
    let (name, key) = (table.name.quoted(), quoted_name(&column.name));
    match (&column.references, column.field.class()) {
        _ if !column.is_unique => Vec::new(),
        (Some((parent, parent_key)), _) => {
            let (parent, parent_key) = (parent.quoted(), quoted_name(parent_key));
            vec![format!(
                "(select first 1 p.k from (select first {ROWS_FOR_A_KEY} {parent_key} k from \
                 {parent}) p where not exists (select 1 from {name} c where c.{key} = p.k))"
            )]
        }
        (None, ValueClass::Number) => {
            let greater = format!("(select coalesce(max({key}), 0) + 1 from {name})");
            let less = format!("(select min({key}) - 1 from {name})");
            Vec::from_iter((!is_large).then_some(greater).into_iter().chain([less]))
        }
        (None, ValueClass::Text) => MADE_UP_KEYS.map(str::to_owned).into(),
        (None, ValueClass::Date | ValueClass::Timestamp) => vec!["'2031-02-03'".to_owned()],
        _ => Vec::new(),
    }
}

struct RowWriter<'a> {
    table: &'a Table,
    /// The table's, quoted.
    name: String,
    choice: &'a Choice,
}

impl RowWriter<'_> {
    /// `row` is `NEW` or `OLD`.
    fn value(&self, row: &str, column: &Column) -> Option<&String> {
        self.choice.values.get(&format!("{row}.{}", column.name))
    }

    /// Each value that the choice has, after its column's quoted name.
    fn given(&self, row: &str) -> impl Iterator<Item = (String, &String)> {
        let columns = writable(self.table);
        columns.filter_map(move |one| Some((quoted_name(&one.name), self.value(row, one)?)))
    }

    /// A table has its rows in the same order on both engines. A view's order follows its plan.
    fn order(&self) -> String {
        let sortable =
            writable(self.table).filter(|column| column.field.class() != ValueClass::Blob);
        match quoted_list(sortable) {
            columns if self.table.is_view() && !columns.is_empty() => {
                format!(" order by {columns}")
            }
            _ => String::new(),
        }
    }

    /// The clauses that pick one real row.
    fn real_row(&self) -> String {
        let order = self.order();
        let conditions = self.given("OLD");
        let mut conditions =
            conditions.map(|(column, value)| format!("{column} is not distinct from {value}"));
        match (conditions.join(" and "), self.choice.values.get(ROW)) {
            (condition, _) if !condition.is_empty() => format!(" where {condition}{order} rows 1"),
            (_, Some(position)) => format!("{order} rows {position} to {position}"),
            (_, None) => format!("{order} rows 1"),
        }
    }

    /// The new row gets the choice's values of `row`, which is `NEW` or `OLD`.
    fn insert(&self, new_row: NewRow, row: &str) -> String {
        let is_copy = matches!(new_row, NewRow::Copy | NewRow::CopyWithDefaults);
        let is_written = |column: &&Column| match new_row {
            _ if self.value(row, column).is_some() => true,
            NewRow::Copy => true,
            NewRow::CopyWithDefaults | NewRow::MadeUp => !column.has_default,
            NewRow::Sparse => column.is_required && !column.has_default,
            NewRow::Empty => false,
        };
        let columns: Vec<&Column> = writable(self.table).filter(is_written).collect();
        let name = &self.name;
        if columns.is_empty() {
            return format!("insert into {name} default values");
        }
        let mut values = columns.iter().map(|column| match self.value(row, column) {
            Some(value) => value.clone(),
            None if is_copy => self.copied_value(column),
            None => self.made_up_value(column),
        });
        let (values, columns) = (values.join(", "), quoted_list(columns.iter().copied()));
        if !is_copy {
            return format!("insert into {name} ({columns}) values ({values})");
        }
        let position = self.choice.values.get(ROW).map_or("1", String::as_str);
        format!(
            "insert into {name} ({columns}) select {values} from {name}{} \
             rows {position} to {position}",
            self.order()
        )
    }

    fn insert_again(&self) -> String {
        let (name, columns) = (&self.name, quoted_list(writable(self.table)));
        let mut values = writable(self.table).map(|column| match self.value("NEW", column) {
            Some(value) => value.clone(),
            None => format!(":c.{}", quoted_name(&column.name)),
        });
        format!(
            "execute block returns (changed integer) as begin \
             for select rdb$db_key fblab$key, {columns} from {name}{} as cursor c do begin \
             delete from {name} where rdb$db_key = :c.fblab$key; \
             insert into {name} ({columns}) values ({}); changed = 1; suspend; end end",
            self.real_row(),
            values.join(", ")
        )
    }

    /// A foreign key stays as it is if another column can make the row unique.
    fn copied_value(&self, column: &Column) -> String {
        let own = quoted_name(&column.name);
        match new_keys(self.table, column, self.choice.is_for_a_large_table)
            .into_iter()
            .next()
        {
            Some(key) if column.references.is_some() => format!("coalesce({key}, {own})"),
            Some(key) => key,
            None => own,
        }
    }

    fn made_up_value(&self, column: &Column) -> String {
        let key = new_keys(self.table, column, self.choice.is_for_a_large_table)
            .into_iter()
            .next();
        let class = column.field.class();
        match (&column.references, key) {
            (Some(_), _) if !column.is_required => "null".to_owned(),
            (_, Some(key)) => key,
            (Some((table, key)), None) => value_in(table, key, 0),
            // A real value passes the column's checks.
            (None, None) if matches!(class, ValueClass::Number | ValueClass::Text) => {
                let real = own_value(self.table, column, 0);
                format!("coalesce({real}, {})", constant(class))
            }
            (None, None) => constant(class).to_owned(),
        }
    }
}

/// Gives `"A", "B"`.
fn quoted_list<'a>(columns: impl IntoIterator<Item = &'a Column>) -> String {
    let mut names = columns.into_iter().map(|column| quoted_name(&column.name));
    names.join(", ")
}
