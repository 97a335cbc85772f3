//! The SQL with which fblab sees, on a throwaway copy, which rows a statement wrote.
//!
//! A small table is scanned for the rows of the present transaction. A large one gets a trigger,
//! which notes the address of each changed row in a temporary table.

use super::sql::Name;
use super::versions::SystemTables;

/// Lower numbers are those of the system's tables.
pub const FIRST_USER_TABLE: u16 = 128;
/// The observer takes this role while it reads. It has no effect until it is set.
pub const ROLE_OF_THE_OBSERVER: &str = "rdb$admin";
pub const GRANT_OF_THE_OBSERVER: &str = "grant rdb$admin to public";
/// fblab's own objects are in PUBLIC, which a database with other schemas may have dropped or closed.
pub const DDL_OF_THE_DEFAULT_SCHEMA: [&str; 2] = [
    "create schema if not exists public",
    "grant usage on schema public to public",
];
/// The name of the temporary table, and the start of the names of all that belongs to it.
pub const WRITE_LOG: &str = "FBLAB$WRITTEN";
const LEFT_OUT: &str = "FBLAB$NOT_COMPARED";

/// `SystemTables::adapt` fits this query and the next to an engine.
pub const SEQUENCE_NAMES: &str = "select rdb$schema_name, rdb$generator_name from rdb$generators \
    where coalesce(rdb$system_flag, 0) <> 1 and rdb$generator_name not starting with 'FBLAB$' \
    and rdb$generator_name not starting with 'PLG$' order by 2, 1";

/// Gives the table's schema and name, whether it has the trigger, and each column that can be read.
pub fn query_of_columns(table: u16) -> String {
    format!(
        "select r.rdb$schema_name, r.rdb$relation_name, \
           (select count(*) from rdb$triggers where rdb$trigger_name = '{WRITE_LOG}_{table}'), \
           c.rdb$field_name \
         from rdb$relations r \
         join rdb$relation_fields c on c.rdb$relation_name = r.rdb$relation_name \
           and c.rdb$schema_name = r.rdb$schema_name \
         join rdb$fields f on f.rdb$field_name = c.rdb$field_source \
           and f.rdb$schema_name = c.rdb$field_source_schema_name \
         where r.rdb$relation_id = {table} and r.rdb$view_blr is null \
           and r.{{package}} is null and c.{{package}} is null \
           and r.rdb$external_file is null and r.rdb$relation_name not starting with 'PLG$' \
           and f.rdb$computed_blr is null and f.rdb$dimensions is null \
           and iif(octet_length(c.rdb$description) = {}, c.rdb$description <> '{LEFT_OUT}', true) \
         order by c.rdb$field_position, c.rdb$field_name",
        LEFT_OUT.len()
    )
}

/// The DDL after which a column's values are not read. Both names are as DDL writes them.
pub fn ddl_to_leave_out(table: &str, column: &str) -> String {
    format!("comment on column {table}.{column} is '{LEFT_OUT}'")
}

/// Gives the address and the entry's number for each change of a table after the entry `last`.
pub fn query_of_the_write_log(table: u16, last: i64, tables: SystemTables) -> String {
    let home = if tables.has_schemas { "public." } else { "" };
    format!(
        "select address, entry from {home}{WRITE_LOG} where entry > {last} and relation = {table}"
    )
}

/// The DDL that makes these tables note their changes. Each table comes with its number. Each
/// statement must be committed.
pub fn ddl_of_the_write_log<'a>(
    tables: impl Iterator<Item = (&'a Name, u32)>,
    dialect: u16,
) -> Vec<String> {
    let triggers = tables.map(|(table, number)| {
        let name = table.in_dialect(dialect);
        let log = Name::plain(WRITE_LOG).as_used_by(table, dialect);
        format!(
            "create trigger {WRITE_LOG}_{number} for {name} after insert or update or delete \
             position 32767 as begin insert into {log} values (gen_id({log}, 1), \
             {number}, iif(deleting, old.rdb$db_key, new.rdb$db_key)); end"
        )
    });
    let triggers: Vec<String> = triggers.collect();
    if triggers.is_empty() {
        return triggers;
    }
    let log = [
        format!("create sequence {WRITE_LOG}"),
        format!(
            "create global temporary table {WRITE_LOG} (entry integer, relation integer, \
             address char(8) character set octets) on commit preserve rows"
        ),
        format!("create index {WRITE_LOG} on {WRITE_LOG} (entry)"),
        // Without this, 3.0 leaves the index's state NULL, and code that lists indices would differ.
        format!("alter index {WRITE_LOG} active"),
        format!("grant all on {WRITE_LOG} to public"),
        format!("grant usage on sequence {WRITE_LOG} to public"),
    ];
    log.into_iter().chain(triggers).collect()
}
