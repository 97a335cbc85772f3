//! Times a job while others try to work in the same engine.

use anyhow::Result;

use super::bench::{Bench, TimedJob};
use crate::firebird::job::{Job, Proof};
use crate::firebird::script::Script;
use crate::firebird::session::{JobWithBystanders, Request, Session};
use crate::firebird::statement::Statement;
use crate::matrix::BystandersSpec;
use crate::support::files;

const PAGE_SIZE: u32 = 8192;

/// It is empty, and stays in the cache, so that a wait for it is the engine's doing.
pub fn make_second_database(bench: &dyn Bench) -> Result<()> {
    let database = &bench.site().side_database;
    bench
        .root()
        .create_database(database, PAGE_SIZE, [], &mut drop)?;
    files::sync(database)
}

/// The waits are in the reply.
pub fn time_job(spec: &BystandersSpec, job: &Job, bench: &mut dyn Bench) -> Result<TimedJob> {
    let root = bench.root();
    let script = spec.script.as_ref();
    let request = JobWithBystanders {
        job: root.with_usable_path(job).service_request(),
        database: (job.proof != Proof::RestoredDatabase).then(|| job.database.clone()),
        second_database: bench.site().side_database.clone(),
        validation_log: job.needs_exclusive_access().then(|| root.log_file()),
        connection: script.map(Script::connection).unwrap_or_default(),
        statements: statements_of(script),
        rate: spec.rate,
    };
    let session = Session::of_long(Request::RunWithBystanders(Box::new(request)));
    bench.time_job_in(session, job)
}

/// Each statement gets a transaction of its own, so the script's are left out.
fn statements_of(script: Option<&Script>) -> Vec<Statement> {
    let all = script.into_iter().flat_map(Script::statements);
    let mut statements: Vec<Statement> = all
        .filter(|statement| !statement.ends_transaction() && !statement.starts_with("SET"))
        .collect();
    for statement in &mut statements {
        statement.mode.is_auto_ddl = false;
    }
    if statements.is_empty() {
        statements.push(Statement::trivial());
    }
    statements
}
