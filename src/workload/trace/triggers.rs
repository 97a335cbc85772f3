//! The database triggers of a replay: which must not fire, and how to see what the others write.

use std::collections::BTreeSet;
use std::time::Duration;

use itertools::Itertools;

use super::stored_code::StoredCode;
use crate::firebird::constants::SQL_DIALECT_V6;
use crate::firebird::schema::{NativeObject, Schema, TableKind, Trigger, library_name};
use crate::firebird::session::{Depth, Request, Trial, TrialKind};
use crate::firebird::sql::quoted_name;
use crate::firebird::statement::Statement;

const NOTE_THE_FIRST_TRANSACTION: &str =
    "select rdb$set_context('USER_SESSION', 'FBLAB', current_transaction) from rdb$database";
const IS_WRITTEN_SINCE: &str =
    "rdb$record_version > cast(rdb$get_context('USER_SESSION', 'FBLAB') as bigint)";

/// A database trigger that can reach native code which the user has not allowed.
pub struct UnsafeTrigger {
    /// As DDL names it.
    pub name: String,
    pub routine: String,
}

/// `active` are the database triggers as DDL names them, and `allowed` are the names of `--allow`.
/// `libraries` are those that some engine has, by their `library_name`.
pub fn unsafe_triggers(
    schema: &Schema,
    active: &[String],
    allowed: &[String],
    libraries: &BTreeSet<String>,
) -> Vec<UnsafeTrigger> {
    let code = StoredCode::of(schema, &[]);
    let mut forbidden: Vec<NativeObject> = schema.native_objects().collect();
    forbidden.retain(|native| !allowed.iter().any(|typed| native.is_named(typed)));
    let mut found = Vec::new();
    for trigger in triggers_named(schema, active) {
        let name = schema.name_in_ddl(&trigger.name);
        let is_its_name = |typed: &String| {
            typed.eq_ignore_ascii_case(&trigger.name.to_string()) || *typed == name
        };
        if allowed.iter().any(is_its_name) {
            continue;
        }
        let reach = code.reached_by_triggers([&trigger.name]);
        let named = forbidden
            .iter()
            .find(|one| reach.names.contains(&one.id.name.own));
        // SQL that is put together at run time can call whatever loads.
        let builds_sql = reach.patterns.iter().any(|pattern| !pattern.is_whole);
        let mut loadable = forbidden
            .iter()
            .filter(|one| builds_sql && libraries.contains(&library_name(&one.external.module)));
        if let Some(native) = named.or_else(|| loadable.next()) {
            let routine = native.name.clone();
            found.push(UnsafeTrigger { name, routine });
        }
    }
    found
}

fn triggers_named<'a>(
    schema: &'a Schema,
    names: &'a [String],
) -> impl Iterator<Item = &'a Trigger> {
    let triggers = schema.triggers.iter();
    triggers.filter(|trigger| names.contains(&schema.name_in_ddl(&trigger.name)))
}

/// The tables that database triggers write. No statement is under way at a login or after a commit,
/// so their new rows are read when the replay has ended.
pub struct TriggerWrites {
    /// Names the triggers for a reader.
    pub label: String,
    /// Each table's name, and the query for its new rows.
    queries: Vec<(String, String)>,
}

impl TriggerWrites {
    /// `None` if the triggers that fire write nothing.
    pub fn of(schema: &Schema, code: &StoredCode, firing: &[String]) -> Option<Self> {
        let names = triggers_named(schema, firing).map(|trigger| &trigger.name);
        let names = names.collect_vec();
        let written = code.reached_by_triggers(names.iter().copied()).written;
        let tables = schema.tables_of_kind(TableKind::Stored);
        let tables = tables.filter(|table| written.contains(&table.name.own));
        let queries = tables.map(|table| {
            let columns = table.columns.iter();
            let columns = columns.filter(|one| !one.is_computed && !one.field.is_array);
            let columns = columns.map(|column| quoted_name(&column.name)).join(", ");
            let name = table.name.in_dialect(SQL_DIALECT_V6);
            let query = format!("select {columns} from {name} where {IS_WRITTEN_SINCE}");
            (table.name.to_string(), query)
        });
        let writes = Self {
            label: format!("database triggers {}", firing.join(", ")),
            queries: queries.collect(),
        };
        (!writes.queries.is_empty()).then_some(writes)
    }

    /// The holder's requests before the replay.
    pub fn before() -> [Request; 2] {
        let note = Statement::new(NOTE_THE_FIRST_TRANSACTION);
        [Request::Execute(note.in_dialect_3()), Request::Commit]
    }

    /// The holder's requests after the replay.
    pub fn after(&self, entry: usize, timeout: Duration) -> impl Iterator<Item = Request> + Send {
        self.queries.iter().map(move |(table, query)| {
            let statement = Statement::new(query).in_dialect_3();
            Request::Try(Trial {
                kind: TrialKind::Observation,
                written_table: Some(table.clone()),
                ..Trial::new(entry, statement, Depth::Time, timeout)
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::firebird::schema::{
        CheckConstraint, External, Name, ObjectKind, Routine, RoutineKind, RowEvent, TriggerEvent,
    };

    /// The table T has a trigger that calls the UDF F of the library `mail`, and so has a CHECK of U.
    fn is_unsafe(source: &str, allowed: &[&str], libraries: &[&str]) -> bool {
        let trigger = |name: &str, event, source: &str| Trigger {
            name: Name::plain(name),
            event,
            is_active: true,
            source: Some(source.to_owned()),
            external: None,
        };
        let table = Name::plain("T");
        let on_insert = TriggerEvent::Row {
            table: table.clone(),
            events: vec![RowEvent::Insert],
        };
        let udf = Routine {
            kind: RoutineKind::Function,
            package: None,
            name: Name::plain("F"),
            source: None,
            is_private: false,
            is_deterministic: false,
            external: Some(External {
                is_udf: true,
                module: "mail.dll".to_owned(),
                entry_point: "send".to_owned(),
            }),
            inputs: Vec::new(),
            outputs: Vec::new(),
        };
        let mut schema = Schema {
            triggers: vec![
                trigger("LOGIN", TriggerEvent::Connect, source),
                trigger("T_AI", on_insert, "begin x = f(); end"),
            ],
            ..Schema::default()
        };
        schema.dependencies.add(schema.triggers[1].id(), udf.id());
        schema
            .dependencies
            .add(schema.triggers[0].id(), ObjectKind::Table.named(&table));
        let check = CheckConstraint {
            name: Name::plain("C"),
            table: Name::plain("U"),
            source: None,
        };
        schema
            .dependencies
            .add(ObjectKind::Constraint.named(&check.name), udf.id());
        schema.dependencies.add(
            schema.triggers[0].id(),
            ObjectKind::Table.named(&check.table),
        );
        schema.checks.push(check);
        schema.routines.push(udf);
        let active = [schema.name_in_ddl(&Name::plain("LOGIN"))];
        let allowed = allowed.iter().map(ToString::to_string).collect_vec();
        let libraries = libraries.iter().map(ToString::to_string).collect();
        !unsafe_triggers(&schema, &active, &allowed, &libraries).is_empty()
    }

    #[test]
    fn a_trigger_reaches_the_triggers_of_the_tables_that_it_writes() {
        assert!(is_unsafe("insert into t values (1);", &[], &[]));
        assert!(is_unsafe(
            "execute statement 'insert into t values (1)';",
            &[],
            &[]
        ));
        assert!(is_unsafe("update u set a = 1;", &[], &[]));
        assert!(!is_unsafe("select 1 from t into x;", &[], &["mail"]));
    }

    #[test]
    fn sql_that_is_built_at_run_time_reaches_each_library_that_is_there() {
        let source = "execute statement 'select ' || x;";
        assert!(is_unsafe(source, &[], &["mail"]));
        assert!(!is_unsafe(source, &[], &["other"]));
    }

    #[test]
    fn the_name_of_the_trigger_of_the_routine_or_of_the_library_allows_it() {
        let source = "insert into t values (1);";
        for name in ["login", "f", "libmail.so"] {
            assert!(!is_unsafe(source, &[name], &["mail"]), "{name}");
        }
        assert!(is_unsafe(source, &["other"], &["mail"]));
    }
}
