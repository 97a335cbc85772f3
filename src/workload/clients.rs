//! The user's SQL on several connections of one engine at once.

use anyhow::{Context, Result};

use super::bench::Bench;
use super::contract::{AddedSwitches, EngineOffer, WorkOutcome, Workload};
use super::needs::Needs;
use super::plain::PlainBench;
use super::script::{ScriptWorkload, connection_of, short_digest};
use crate::firebird::session::{Clients, Reply, Request, Session};
use crate::firebird::sql::{Token, tokens};
use crate::firebird::statement::Statement;
use crate::results::{OperationKind, RunRecord, WorkloadRecord};
use crate::support::units::counted;

/// A script with `clients`.
pub struct ClientsWorkload {
    pub script: ScriptWorkload,
    pub count: u32,
}

impl Workload for ClientsWorkload {
    fn name(&self) -> &str {
        self.script.name()
    }

    fn record(&self) -> WorkloadRecord {
        let clients = counted(self.count as usize, "client");
        let noun = format!("script {} with {clients}", self.name());
        WorkloadRecord::of_kind(OperationKind::Clients, noun)
    }

    fn script_digest(&self) -> Option<String> {
        Some(short_digest(&(self.script.script_digest(), self.count)))
    }

    fn fires_triggers(&self) -> bool {
        self.script.fires_triggers()
    }

    fn needs(&self) -> Needs {
        self.script.needs()
    }

    fn added_switches(&self) -> Vec<AddedSwitches> {
        Vec::new()
    }

    fn check_engine(&self, engine: &EngineOffer) -> Result<()> {
        self.script.check_engine(engine)
    }

    fn run(&self, bench: &mut dyn Bench, run: &mut RunRecord) -> Result<WorkOutcome> {
        let site = bench.site();
        let timed = &self.script.0;
        let script = timed.for_major(site.major_version);
        let script = script.context("no script for this version")?;
        let clients = Clients {
            database: site.input.clone(),
            connection: connection_of(script, &timed.options),
            count: self.count,
            transactions: transactions_of(script.statements()),
            statement_timeout: timed
                .options
                .statement_timeout
                .unwrap_or(site.statement_timeout),
        };
        let session = Session::of_long(Request::RunClients(Box::new(clients)));
        let ended = bench.time_session(session, &script.name)?;
        if let Some(Reply::Clients { record, .. }) = ended.reply {
            run.clients = Some(record);
        }
        Ok(ended.outcome.into())
    }

    /// No tool runs several connections.
    fn plain_commands(&self, _: &PlainBench) -> String {
        String::new()
    }
}

/// A query with no change before it stands alone, so that the clients do not read the same pages
/// in step. A `COMMIT` that has nothing to commit is left out.
fn transactions_of(statements: impl Iterator<Item = Statement>) -> Vec<Vec<Statement>> {
    let mut transactions: Vec<Vec<Statement>> = Vec::new();
    let mut open = Vec::new();
    let mut first_since_an_end = 0;
    for statement in statements {
        if !statement.ends_transaction() {
            if open.is_empty() && is_a_query_without_locks(&statement) {
                transactions.push(vec![statement]);
            } else {
                open.push(statement);
            }
            continue;
        }
        // A query may call stored code that writes.
        if statement.starts_with("ROLLBACK") {
            for lone_query in &mut transactions[first_since_an_end..] {
                lone_query.push(statement.clone());
            }
        }
        if !open.is_empty() {
            open.push(statement);
            transactions.push(std::mem::take(&mut open));
        }
        first_since_an_end = transactions.len();
    }
    if !open.is_empty() {
        transactions.push(open);
    }
    transactions
}

fn is_a_query_without_locks(statement: &Statement) -> bool {
    let all: Vec<Token> = tokens(&statement.sql).collect();
    let mut pairs = all.array_windows();
    let locks = pairs.any(|[first, second]| first.is("WITH") && second.is("LOCK"));
    (statement.starts_with("SELECT") || statement.starts_with("WITH")) && !locks
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_transaction_runs_from_its_first_change_to_its_end() {
        let script = "select 1;with a;commit;update t;select 2;rollback to s;commit;delete from t";
        let transactions = transactions_of(script.split(';').map(Statement::new));
        let lengths: Vec<usize> = transactions.iter().map(Vec::len).collect();
        assert_eq!(lengths, [1, 1, 4, 1]);
    }

    #[test]
    fn a_lock_stays_with_its_update_and_a_query_with_its_rollback() {
        let script = "select 1 with lock;update t;commit;select 2;select 3;rollback;select 4";
        let transactions = transactions_of(script.split(';').map(Statement::new));
        let lengths: Vec<usize> = transactions.iter().map(Vec::len).collect();
        assert_eq!(lengths, [3, 2, 2, 1]);
    }
}
