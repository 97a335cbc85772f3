//! Which format a bundle gets. It is the oldest whose readers replay it as it was measured.

use std::sync::LazyLock;

use regex::Regex;

use super::manifest::{BUNDLE_FORMAT, FIRST_FORMAT, SECOND_FORMAT};
use super::own_sql::{OwnSql, names_a_database};
use crate::firebird::script::Script;
use crate::matrix::{OperationSpec, SqlOptions, TimedScript};
use crate::results::{LabRecord, RunRecord};
use crate::support::units::{Bytes, MB};
use crate::workload;

/// The limits of a reader of format 1.
const MAX_FIRST_FORMAT_RESULTS: Bytes = Bytes(64 * MB);
const MAX_FIRST_FORMAT_STATEMENTS: usize = 1000;

/// `lab` is the anonymous one, and `results_size` is the size of its JSON.
pub fn format_of(lab: &LabRecord, own_sql: &OwnSql, results_size: Bytes, has_twins: bool) -> u32 {
    if has_twins
        || lab
            .method
            .operations
            .iter()
            .any(|name| is_own_command(name))
    {
        return BUNDLE_FORMAT;
    }
    let needs_newer_reader = results_size.0 > MAX_FIRST_FORMAT_RESULTS.0
        || own_sql.scripts.iter().any(is_read_differently)
        || own_sql.timed_scripts().any(is_refused)
        || lab.runs.iter().any(|run| would_stop_early(run, own_sql));
    if needs_newer_reader {
        SECOND_FORMAT
    } else {
        FIRST_FORMAT
    }
}

/// A reader of format 1 or 2 knows only the built-in jobs.
fn is_own_command(name: &str) -> bool {
    matches!(
        workload::public_job(name),
        Some(OperationSpec::Command { .. })
    )
}

/// A reader of format 1 refuses `CONNECT`, ignores isql's settings, and sends to the engine any
/// command that it does not know.
fn is_read_differently(script: &Script) -> bool {
    static UNKNOWN_COMMAND: LazyLock<Regex> = LazyLock::new(|| {
        let start = r"(^|[;^]|\*/)\s*";
        let commands = "HELP|DESCRIBE|DISCONNECT|RECONNECT|REINSERT";
        let settings = "CLIENTLIB|EXEC_PATH_DISPLAY|KEEP_TRAN[A-Z_]*|LOCAL_TIMEOUT|LOGFILE|NOECHO|\
                        PER_TAB|SQLDA_DISPLAY|TRANSACTION|WARNING|WIRE[A-Z_]*";
        Regex::new(&format!(r"(?im-u){start}({commands}|SET\s+({settings}))\b")).expect("constant")
    });
    names_a_database(script)
        || script.settings_digest().is_some()
        || UNKNOWN_COMMAND.is_match(script.text())
}

fn is_refused(timed: &TimedScript) -> bool {
    timed.options != SqlOptions::default()
        || timed
            .scripts()
            .any(|script| script.statement_count > MAX_FIRST_FORMAT_STATEMENTS)
}

/// A reader of format 1 ends a script at the first statement that fails or has parameters.
fn would_stop_early(run: &RunRecord, own_sql: &OwnSql) -> bool {
    let mut statements = run.statements.iter();
    own_sql.operations.contains_key(&run.case.operation)
        && statements.any(|statement| statement.error.is_some() || statement.not_run)
}
