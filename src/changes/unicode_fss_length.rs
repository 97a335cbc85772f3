//! The declared length of a column in UNICODE_FSS is enforced. Before, it held three times as many
//! ASCII characters.
//!
//! A restore rejects a longer VARCHAR, and cuts a longer CHAR without a message. So where a restore
//! loses rows or changes values, a check asks the baseline's copy for such values.

use super::change::{Change, Example, LookAlike, Mend};
use crate::firebird::schema::{Column, Field, Schema, Table, ValueClass};
use crate::firebird::sql::quoted_name;
use crate::firebird::status::StatusVector;

pub static CHANGE: Change = Change {
    name: "unicode-fss-length",
    since: Some(4),
    cause: "UNICODE_FSS values are longer than their column",
    remedy: "Firebird 4.0 and later enforce this length. Before the backup, widen the column with \
             ALTER TABLE ... ALTER COLUMN ... TYPE, or shorten the values. If the column is in a \
             key, drop the constraints first, and add them again afterwards. A parameter or a \
             variable that gets such values needs the room too.",
    signs: &[],
    preconditions: &[],
    workarounds: &[],
    fix: None,
    example: Example {
        objects: "create table overlong (code char(3) character set unicode_fss);
                  commit;
                  insert into overlong values ('abcdef');",
        script: "",
        is_of_a_user: false,
        look_alike: LookAlike::Stored(
            "create table overlong_alike (code char(3) character set unicode_fss);
             commit;
             insert into overlong_alike values ('abc');",
        ),
        mend: Mend::Edits(&[(
            "values ('abcdef');",
            "values ('abcdef');
                 commit;
                 alter table overlong alter code type char(6) character set unicode_fss;",
        )]),
    },
};

/// The cause and the remedy where the restore cuts the values, and does not fail.
pub const CUT_CAUSE: &str = "the restore cuts UNICODE_FSS values to their column's length";
pub const CUT_REMEDY: &str = "Before the backup, widen the column with ALTER TABLE. If it is in a \
    key, drop the constraints first, and add them again afterwards.";

/// On the old engine, each character of the declared length has room for this many of ASCII.
pub const BYTES_PER_CHARACTER: u32 = 3;

pub const CHARSET: &str = "UNICODE_FSS";

pub fn is_a_text_in_unicode_fss(field: &Field) -> bool {
    field.charset.as_deref() == Some(CHARSET) && field.class() == ValueClass::Text
}

/// The declared length of each column and parameter in UNICODE_FSS.
pub fn lengths_in(schema: &Schema) -> impl Iterator<Item = u32> {
    let columns = schema.tables.values().flat_map(|table| &table.columns);
    let routines = schema.routines.iter();
    let parameters = routines.flat_map(|one| one.inputs.iter().chain(&one.outputs));
    let fields = columns.map(|column| &column.field);
    let fields = fields.chain(parameters.map(|parameter| &parameter.field));
    let texts = fields.filter(|field| is_a_text_in_unicode_fss(field));
    texts.map(|field| field.length)
}

/// Whether the error is of a text that a column or a parameter in UNICODE_FSS had room for.
pub fn explains(status: &StatusVector, schema: &Schema) -> bool {
    status.truncated_lengths().is_some_and(|(room, length)| {
        length <= room * BYTES_PER_CHARACTER && lengths_in(schema).any(|one| one == room)
    })
}

/// SQL for the length that a column's value needs.
pub fn length_of(column: &str) -> String {
    format!("char_length(trim(trailing from {column}))")
}

/// The query that gives a row for each value that is too long. Other columns have none.
pub fn query_of_long_values(table: &Table, column: &Column) -> Option<String> {
    let field = &column.field;
    (is_a_text_in_unicode_fss(field) && !column.is_computed).then(|| {
        format!(
            "select 1 from {} where {} > {}",
            table.name.quoted(),
            length_of(&quoted_name(&column.name)),
            field.length
        )
    })
}
