//! Turns the steps of a recording into requests. A connection or a transaction begins when its first
//! statement needs it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::ordering::Recording;
use super::replay::{Replay, StepAction};
use super::step::{Execution, Step};
use crate::firebird::connection::{Connection, Opening};
use crate::firebird::session::{
    Depth, LoginLimits, Request, Reuse, TransactionHandle, Trial, TrialKind,
};
use crate::firebird::statement::Statement;
use crate::trial::space_limits;
use crate::workload::sql_work::Requests;

/// Beyond this many, the connection that has been idle longest is closed.
const MAX_CONNECTIONS: usize = 500;
/// Beyond this many in all connections, a statement is prepared for each execution.
const MAX_PREPARED_STATEMENTS: usize = 1000;
const MAX_LOGIN_TIME: Duration = Duration::from_secs(60);

/// One replay on one copy.
pub struct ReplayRequests<'a> {
    pub recording: &'a Recording,
    pub replay: &'a Replay,
    pub database: PathBuf,
    pub timeout: Duration,
}

impl<'a> ReplayRequests<'a> {
    /// `entry_of` gives a trial's entry from the index of its step and that of its group. The first
    /// request connects the holder, which is the only connection that is open after the last.
    pub fn all(self, entry_of: impl Fn(usize, usize) -> usize + Send + 'a) -> Requests<'a> {
        let plans = &self.replay.plans;
        let limits = LoginLimits {
            timeout: self.timeout.min(MAX_LOGIN_TIME),
            space: space_limits(&self.database).ok(),
        };
        // The holder keeps the database open and its pages cached, as a server's other connections do.
        let holder = attach(&self.database, Connection::default());
        let start = [holder, Request::ReplayLogins(limits)];
        let steps = self
            .recording
            .steps(|step| plans[step].action != StepAction::LeftOut);
        let mut replayer = Replayer {
            work: self,
            present: TransactionHandle::default(),
            connections: BTreeMap::new(),
            prepared_count: 0,
            requests: Vec::new(),
        };
        let requests = steps.map(Some).chain([None]).flat_map(move |step| {
            match step {
                Some((index, step)) => replayer.take(index, step, &entry_of),
                None => replayer.close(),
            }
            std::mem::take(&mut replayer.requests)
        });
        Box::new(start.into_iter().chain(requests))
    }
}

fn attach(database: &Path, connection: Connection) -> Request {
    Request::Attach {
        database: database.to_owned(),
        opening: Opening::Existing,
        connection,
    }
}

/// A connection of the replay.
#[derive(Default)]
struct OpenConnection {
    last_step: usize,
    /// The entry of the last statement of each open transaction.
    transactions: HashMap<u64, usize>,
    /// The numbers of the statements that stay prepared.
    prepared: HashSet<u64>,
}

struct Replayer<'a> {
    work: ReplayRequests<'a>,
    present: TransactionHandle,
    connections: BTreeMap<u64, OpenConnection>,
    prepared_count: usize,
    /// The requests of the present step.
    requests: Vec<Request>,
}

impl Replayer<'_> {
    fn take(&mut self, index: usize, step: Step, entry_of: &dyn Fn(usize, usize) -> usize) {
        match step {
            Step::Execute(execution) => {
                let entry = entry_of(index, execution.group);
                self.enter(index, entry, &execution);
                let trial = self.trial_of(index, entry, execution);
                self.requests.push(Request::Try(trial));
            }
            Step::End {
                handle,
                commits,
                retains,
            } => {
                let Some(entry) = self.leave(handle, retains) else {
                    return;
                };
                self.switch_to(handle);
                let verb = if commits { "commit" } else { "rollback" };
                let option = if retains { " retain" } else { "" };
                let statement = Statement::new(format!("{verb}{option}"));
                self.requests.push(Request::Try(Trial {
                    kind: TrialKind::EndOfTransaction,
                    ..Trial::new(entry, statement, Depth::Time, self.work.timeout)
                }));
                if !retains {
                    // A commit that failed must not keep its locks.
                    self.requests.push(Request::Rollback);
                }
            }
            Step::Detach { connection } => self.detach(connection),
        }
    }

    fn close(&mut self) {
        while let Some((&connection, _)) = self.connections.first_key_value() {
            self.detach(connection);
        }
        self.requests
            .push(Request::Switch(TransactionHandle::default()));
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
        if let Some(closed) = self.connections.remove(&connection) {
            self.prepared_count -= closed.prepared.len();
            self.switch_to(TransactionHandle {
                connection,
                transaction: 0,
            });
            self.requests.push(Request::Detach);
        }
    }

    fn enter(&mut self, step: usize, entry: usize, execution: &Execution) {
        let handle = execution.handle;
        let is_new = !self.connections.contains_key(&handle.connection);
        if is_new && self.connections.len() == MAX_CONNECTIONS {
            let idle = self.connections.iter().min_by_key(|(_, one)| one.last_step);
            self.detach(idle.map_or(0, |(&number, _)| number));
        }
        self.switch_to(handle);
        if is_new {
            let login = self.work.recording.logins[execution.login].clone();
            self.requests.push(attach(&self.work.database, login));
        }
        let connection = self.connections.entry(handle.connection).or_default();
        connection.last_step = step;
        connection.transactions.insert(handle.transaction, entry);
    }

    /// Gives the entry of the transaction's last statement, if the replay has begun it.
    fn leave(&mut self, handle: TransactionHandle, retains: bool) -> Option<usize> {
        let transactions = &mut self.connections.get_mut(&handle.connection)?.transactions;
        if retains {
            return transactions.get(&handle.transaction).copied();
        }
        transactions.remove(&handle.transaction)
    }

    fn trial_of(&mut self, step: usize, entry: usize, execution: Execution) -> Trial {
        let replay = self.work.replay;
        let plan = replay.plans[step];
        let is_run = plan.action == StepAction::Run;
        let reuse = is_run.then(|| self.reuse_of(&execution, plan.is_executed_again));
        let charset = &self.work.recording.logins[execution.login].charset;
        let mut statement = Statement::new(charset.decode(&execution.sql));
        statement.set_bytes(execution.sql);
        statement.parameters = execution.parameters;
        statement.may_have_cut_octets = !execution.has_exact_octets;
        statement.may_have_utf8_values = charset.is_none();
        statement.max_rows = replay.row_limits.get(&step).copied();
        statement.mode.is_auto_ddl = false;
        let mut trial = Trial::new(entry, statement, Depth::Time, self.work.timeout);
        trial.mode = Some(execution.mode);
        trial.is_meant_to_fail = execution.finish.has_failed;
        trial.reuse = reuse.flatten();
        if !is_run {
            trial.kind = TrialKind::OnlyPrepared;
        }
        trial
    }

    fn reuse_of(&mut self, execution: &Execution, is_executed_again: bool) -> Option<Reuse> {
        let number = execution.prepared_number?;
        let connection = self.connections.get_mut(&execution.handle.connection)?;
        let was_prepared = connection.prepared.remove(&number);
        self.prepared_count -= usize::from(was_prepared);
        let stays = is_executed_again && self.prepared_count < MAX_PREPARED_STATEMENTS;
        if stays {
            connection.prepared.insert(number);
            self.prepared_count += 1;
        }
        (was_prepared || stays).then_some(Reuse {
            number,
            is_last: !stays,
        })
    }
}
