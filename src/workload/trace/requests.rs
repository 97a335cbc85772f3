//! Turns the steps of a recording into requests. A connection or a transaction begins when its first
//! statement needs it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::ordering::Recording;
use super::step::{Execution, Step};
use crate::firebird::connection::{Connection, Opening};
use crate::firebird::session::{Depth, Request, Stage, TransactionHandle, Trial, TrialKind};
use crate::firebird::statement::Statement;
use crate::workload::sql_work::Requests;

/// Beyond this many, the connection that has been idle longest is closed.
const MAX_CONNECTIONS: usize = 500;

/// What a replay does with one step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StepPlan {
    Run,
    OnlyPrepared,
    /// The step fails on the baseline. It is run all the same, because it may use up a sequence's
    /// number.
    Fails(Stage),
    LeftOut,
}

/// `entry_of` gives a trial's entry from the index of its step and that of its group.
pub fn replay_requests<'a>(
    recording: &'a Recording,
    plans: &'a [StepPlan],
    database: &Path,
    timeout: Duration,
    entry_of: impl Fn(usize, usize) -> usize + Send + 'a,
) -> Requests<'a> {
    let mut replayer = Replayer {
        recording,
        database: database.to_owned(),
        timeout,
        present: TransactionHandle::default(),
        connections: HashMap::new(),
        requests: Vec::new(),
    };
    // This connection keeps the database open and its pages cached, as a server's others do.
    let holder = replayer.attach(Connection::default());
    let steps = recording
        .spool
        .steps(|step| plans[step] != StepPlan::LeftOut);
    let requests = steps.flat_map(move |(index, step)| {
        replayer.take(index, step, plans[index], &|group| entry_of(index, group));
        std::mem::take(&mut replayer.requests)
    });
    Box::new(std::iter::once(holder).chain(requests))
}

/// A connection of the replay.
#[derive(Default)]
struct OpenConnection {
    last_step: usize,
    /// The group of the last statement of each open transaction.
    transactions: HashMap<u64, usize>,
}

struct Replayer<'a> {
    recording: &'a Recording,
    database: PathBuf,
    timeout: Duration,
    present: TransactionHandle,
    connections: HashMap<u64, OpenConnection>,
    /// The requests of the present step.
    requests: Vec<Request>,
}

impl Replayer<'_> {
    fn take(
        &mut self,
        index: usize,
        step: Step,
        plan: StepPlan,
        entry_of: &dyn Fn(usize) -> usize,
    ) {
        match step {
            Step::Execute(execution) => {
                self.enter(index, &execution);
                let trial = self.trial_of(entry_of(execution.group), execution, plan);
                self.requests.push(Request::Try(trial));
            }
            Step::End {
                handle,
                commits,
                retains,
            } => {
                let Some(group) = self.leave(handle, retains) else {
                    return;
                };
                self.switch_to(handle);
                let trial = self.end_of_transaction(entry_of(group), commits, retains, plan);
                self.requests.push(Request::Try(trial));
                if !retains {
                    // A commit that failed must not keep its locks.
                    self.requests.push(Request::Rollback);
                }
            }
            Step::Detach { connection } => self.detach(connection),
        }
    }

    fn attach(&self, connection: Connection) -> Request {
        Request::Attach {
            database: self.database.clone(),
            opening: Opening::Existing,
            connection,
        }
    }

    fn switch_to(&mut self, traced: TransactionHandle) {
        // The holder has the number 0.
        let handle = TransactionHandle {
            connection: traced.connection.saturating_add(1),
            ..traced
        };
        if std::mem::replace(&mut self.present, handle) != handle {
            self.requests.push(Request::Switch(handle));
        }
    }

    fn detach(&mut self, connection: u64) {
        if self.connections.remove(&connection).is_some() {
            self.switch_to(TransactionHandle {
                connection,
                transaction: 0,
            });
            self.requests.push(Request::Detach);
        }
    }

    fn enter(&mut self, step: usize, execution: &Execution) {
        let handle = execution.handle;
        let is_new = !self.connections.contains_key(&handle.connection);
        if is_new && self.connections.len() == MAX_CONNECTIONS {
            let idle = self.connections.iter().min_by_key(|(_, one)| one.last_step);
            self.detach(idle.map_or(0, |(&number, _)| number));
        }
        self.switch_to(handle);
        if is_new {
            let login = self.recording.logins[execution.login].clone();
            self.requests.push(self.attach(login));
        }
        let connection = self.connections.entry(handle.connection).or_default();
        connection.last_step = step;
        if connection
            .transactions
            .insert(handle.transaction, execution.group)
            .is_none()
        {
            self.requests.push(Request::Begin(execution.mode));
        }
    }

    /// Gives the group of the transaction's last statement, if the replay has begun it.
    fn leave(&mut self, handle: TransactionHandle, retains: bool) -> Option<usize> {
        let transactions = &mut self.connections.get_mut(&handle.connection)?.transactions;
        if retains {
            return transactions.get(&handle.transaction).copied();
        }
        transactions.remove(&handle.transaction)
    }

    fn trial_of(&self, entry: usize, execution: Execution, plan: StepPlan) -> Trial {
        let charset = &self.recording.logins[execution.login].charset;
        let mut statement = Statement::new(charset.decode(&execution.sql));
        statement.set_bytes(execution.sql);
        statement.parameters = execution.parameters;
        statement.may_have_cut_octets = !execution.has_exact_octets;
        statement.may_have_utf8_values = charset.is_none();
        statement.mode.is_auto_ddl = false;
        let mut trial = Trial::new(entry, statement, Depth::Time, self.timeout);
        match plan {
            StepPlan::OnlyPrepared => trial.kind = TrialKind::OnlyPrepared,
            StepPlan::Fails(stage) => trial.known_failure = Some(stage),
            StepPlan::Run | StepPlan::LeftOut => {}
        }
        trial
    }

    fn end_of_transaction(
        &self,
        entry: usize,
        commits: bool,
        retains: bool,
        plan: StepPlan,
    ) -> Trial {
        let verb = if commits { "commit" } else { "rollback" };
        let option = if retains { " retain" } else { "" };
        let statement = Statement::new(format!("{verb}{option}"));
        Trial {
            kind: TrialKind::EndOfTransaction,
            known_failure: matches!(plan, StepPlan::Fails(_)).then_some(Stage::Executing),
            ..Trial::new(entry, statement, Depth::Time, self.timeout)
        }
    }
}
