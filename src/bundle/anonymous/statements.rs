//! The listings and inspections of scripts, without rows, messages or the site's names.
//!
//! Every statement keeps its position, because the analysis pairs them by that.

use std::sync::LazyLock;

use regex::Regex;

use super::aliases::{Aliases, HIDDEN, NameKind, each};
use super::run::operation_alias;
use super::text::{anonymise_plan, table_alias};
use crate::changes::{CHANGES, Diagnosis};
use crate::firebird::config;
use crate::firebird::statement::StatementKind;
use crate::results::{
    GroupFailures, InspectedStatement, Inspection, ListedStatement, Listing, NamedChange,
    RemedyTry, StatementSide, TableReads, TracedGroup, TypeChange,
};

/// The type of a column that only the other side has.
const ABSENT: &str = "absent";

/// What becomes of the text of the user's statements.
#[derive(Clone, Copy)]
pub enum SqlText {
    LeftOut,
    Included,
}

pub fn anonymise_listing(listing: &Listing, sql_text: SqlText, aliases: &mut Aliases) -> Listing {
    let Listing {
        operation,
        engines,
        statements,
        coverage,
    } = listing;
    Listing {
        coverage: coverage.clone(),
        operation: operation_alias(operation, aliases),
        engines: each(engines, aliases, |name, aliases| {
            aliases.of(NameKind::Engine, name)
        }),
        statements: each(statements, aliases, |statement, aliases| {
            anonymise_listed(statement, sql_text, aliases)
        }),
    }
}

fn anonymise_listed(
    statement: &ListedStatement,
    sql_text: SqlText,
    aliases: &mut Aliases,
) -> ListedStatement {
    let ListedStatement {
        line,
        digest,
        sql,
        group,
    } = statement;
    ListedStatement {
        line: *line,
        digest: aliases.of(NameKind::Statement, digest),
        // The literals of a trace are production's values.
        sql: match sql_text {
            SqlText::Included if group.is_none() => sql.clone(),
            _ => None,
        },
        group: group.as_ref().map(|group| {
            Box::new(TracedGroup {
                executions: group.executions,
                replayed: group.replayed,
                not_replayed: group.not_replayed,
                ..TracedGroup::default()
            })
        }),
    }
}

pub fn anonymise_inspection(inspection: &Inspection, aliases: &mut Aliases) -> Inspection {
    let Inspection {
        database,
        operation,
        engine,
        baseline,
        fault,
        seconds,
        statements,
    } = inspection;
    Inspection {
        database: aliases.of(NameKind::Database, database),
        operation: operation_alias(operation, aliases),
        engine: aliases.of(NameKind::Engine, engine),
        baseline: aliases.of(NameKind::Engine, baseline),
        seconds: *seconds,
        fault: fault.as_ref().map(|_| HIDDEN.to_owned()),
        statements: each(statements, aliases, anonymise_inspected),
    }
}

fn anonymise_inspected(
    statement: &InspectedStatement,
    aliases: &mut Aliases,
) -> InspectedStatement {
    let InspectedStatement {
        line,
        baseline,
        engine,
        result,
        difference: _,
        type_changes,
        follows,
        remedies,
        change,
        failures,
    } = statement;
    InspectedStatement {
        line: *line,
        baseline: anonymise_side(baseline, aliases),
        engine: anonymise_side(engine, aliases),
        result: *result,
        difference: None,
        type_changes: each(type_changes, aliases, anonymise_type_change),
        follows: follows.clone(),
        remedies: remedies.iter().map(anonymise_remedy).collect(),
        change: change.as_ref().map(|one| Box::new(public_change(one))),
        failures: failures.as_ref().map(|failures| {
            Box::new(GroupFailures {
                verdict: failures.verdict,
                execution: failures.execution,
                baseline: failures.baseline.clone(),
                engine: failures.engine.clone(),
                message: HIDDEN.to_owned(),
            })
        }),
    }
}

/// The stored words may quote the statement, so they are written anew from the change's name.
fn public_change(change: &NamedChange) -> NamedChange {
    let mut all = CHANGES.iter();
    match all.find(|one| Some(one.name) == change.name.as_deref()) {
        Some(known) => Diagnosis::of(known).about(HIDDEN).named(),
        None => NamedChange {
            name: None,
            cause: "Several known changes fit".to_owned(),
            remedy: "A replay of the script names them.".to_owned(),
        },
    }
}

fn anonymise_side(side: &StatementSide, aliases: &mut Aliases) -> StatementSide {
    let StatementSide {
        rows,
        fetches,
        plan,
        error,
        tables,
    } = side;
    StatementSide {
        rows: *rows,
        fetches: *fetches,
        plan: plan
            .as_ref()
            .map(|plan| anonymise_plan(plan, aliases).into()),
        error: error.as_ref().map(|_| HIDDEN.to_owned()),
        tables: each(tables, aliases, anonymise_reads),
    }
}

fn anonymise_reads(reads: &TableReads, aliases: &mut Aliases) -> TableReads {
    let TableReads {
        table,
        natural,
        indexed,
    } = reads;
    TableReads {
        table: table_alias(table, aliases),
        natural: *natural,
        indexed: *indexed,
    }
}

fn anonymise_type_change(change: &TypeChange, aliases: &mut Aliases) -> TypeChange {
    let TypeChange {
        column,
        baseline,
        engine,
    } = change;
    TypeChange {
        column: column
            .as_ref()
            .map(|name| aliases.of(NameKind::Column, name)),
        baseline: public_type(baseline).to_owned(),
        engine: public_type(engine).to_owned(),
    }
}

fn public_type(name: &str) -> &str {
    /// All that `WireType::in_sql` writes.
    static COLUMN_TYPE: LazyLock<Regex> = LazyLock::new(|| {
        let forms = [
            "SMALLINT|INTEGER|BIGINT|INT128|FLOAT|DOUBLE PRECISION|DATE|BOOLEAN|ARRAY|NULL",
            "(TIME|TIMESTAMP)( WITH TIME ZONE)?",
            r"(CHAR|VARCHAR|DECFLOAT)\([0-9]{1,5}\)",
            r"NUMERIC\([0-9]{1,2},-?[0-9]{1,3}\)(, an INT128)?",
            "(BLOB SUB_TYPE|type) -?[0-9]{1,5}",
        ];
        Regex::new(&format!("^({})$", forms.join("|"))).expect("constant")
    });
    if name == ABSENT || name.parse::<StatementKind>().is_ok() || COLUMN_TYPE.is_match(name) {
        name
    } else {
        HIDDEN
    }
}

fn anonymise_remedy(remedy: &RemedyTry) -> RemedyTry {
    let RemedyTry {
        setting,
        helped,
        brought_back,
        fetches,
        side_effects,
    } = remedy;
    RemedyTry {
        setting: public_setting(setting).to_owned(),
        helped: *helped,
        brought_back: brought_back.clone(),
        fetches: *fetches,
        side_effects: *side_effects,
    }
}

fn public_setting(setting: &str) -> &str {
    let is_tuning = setting.split_once(" = ").is_some_and(|(key, value)| {
        config::key(key).is_some() && config::is_impersonal(key, value)
    });
    if is_tuning || setting == RemedyTry::FRESH_STATISTICS {
        setting
    } else {
        HIDDEN
    }
}
