//! Turns the steps of a recording into requests. A connection or a transaction begins when its first
//! statement needs it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::ordering::Recording;
use super::step::{Execution, Step};
use crate::firebird::connection::{Connection, Opening};
use crate::firebird::session::{Depth, Request, Seat, Stage, Trial, TrialKind};
use crate::firebird::statement::Statement;
use crate::workload::sql_work::Requests;

/// Beyond this many, the connection that has been idle longest is closed.
const MAX_CONNECTIONS: usize = 500;

/// What a replay does with one step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Run,
    OnlyPrepared,
    /// It fails on the baseline. It is run all the same, because it may use up a sequence's number.
    Fails(Stage),
    LeftOut,
}

/// `entry_of` gives a trial's entry from the index of its step and that of its group.
pub fn replay_requests<'a>(
    recording: &'a Recording,
    fates: &'a [Fate],
    database: &Path,
    timeout: Duration,
    entry_of: impl Fn(usize, usize) -> usize + Send + 'a,
) -> Requests<'a> {
    let mut replayer = Replayer {
        recording,
        database: database.to_owned(),
        timeout,
        present: Seat::default(),
        connections: HashMap::new(),
        requests: Vec::new(),
    };
    // This connection keeps the database open and its pages cached, as a server's others do.
    let holder = replayer.attach(Connection::default());
    let steps = recording.spool.steps(|step| fates[step] != Fate::LeftOut);
    let requests = steps.flat_map(move |(index, step)| {
        replayer.take(index, step, fates[index], &|group| entry_of(index, group));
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
    present: Seat,
    connections: HashMap<u64, OpenConnection>,
    /// Those of the present step.
    requests: Vec<Request>,
}

impl Replayer<'_> {
    fn take(&mut self, index: usize, step: Step, fate: Fate, entry_of: &dyn Fn(usize) -> usize) {
        match step {
            Step::Execute(execution) => {
                self.enter(index, &execution);
                let trial = self.trial_of(entry_of(execution.group), execution, fate);
                self.requests.push(Request::Try(trial));
            }
            Step::End {
                seat,
                commits,
                retains,
            } => {
                let Some(group) = self.leave(seat, retains) else {
                    return;
                };
                self.switch_to(seat);
                let trial = self.end_of_transaction(entry_of(group), commits, retains, fate);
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

    fn switch_to(&mut self, traced: Seat) {
        // The holder has the number 0.
        let seat = Seat {
            connection: traced.connection.saturating_add(1),
            ..traced
        };
        if std::mem::replace(&mut self.present, seat) != seat {
            self.requests.push(Request::Switch(seat));
        }
    }

    fn detach(&mut self, connection: u64) {
        if self.connections.remove(&connection).is_some() {
            self.switch_to(Seat {
                connection,
                transaction: 0,
            });
            self.requests.push(Request::Detach);
        }
    }

    fn enter(&mut self, step: usize, execution: &Execution) {
        let seat = execution.seat;
        let is_new = !self.connections.contains_key(&seat.connection);
        if is_new && self.connections.len() == MAX_CONNECTIONS {
            let idle = self.connections.iter().min_by_key(|(_, one)| one.last_step);
            self.detach(idle.map_or(0, |(&number, _)| number));
        }
        self.switch_to(seat);
        if is_new {
            let login = self.recording.logins[execution.login].clone();
            self.requests.push(self.attach(login));
        }
        let connection = self.connections.entry(seat.connection).or_default();
        connection.last_step = step;
        if connection
            .transactions
            .insert(seat.transaction, execution.group)
            .is_none()
        {
            self.requests.push(Request::Begin(execution.mode));
        }
    }

    /// Gives the group of the transaction's last statement, if the replay has begun it.
    fn leave(&mut self, seat: Seat, retains: bool) -> Option<usize> {
        let transactions = &mut self.connections.get_mut(&seat.connection)?.transactions;
        if retains {
            return transactions.get(&seat.transaction).copied();
        }
        transactions.remove(&seat.transaction)
    }

    fn trial_of(&self, entry: usize, execution: Execution, fate: Fate) -> Trial {
        let charset = &self.recording.logins[execution.login].charset;
        let mut statement = Statement::new(charset.decode(&execution.sql));
        statement.set_bytes(execution.sql);
        statement.parameters = execution.parameters;
        statement.may_have_cut_octets = !execution.has_exact_octets;
        statement.may_have_utf8_values = charset.is_none();
        statement.mode.is_auto_ddl = false;
        let mut trial = Trial::new(entry, statement, Depth::Time, self.timeout);
        match fate {
            Fate::OnlyPrepared => trial.kind = TrialKind::OnlyPrepared,
            Fate::Fails(stage) => trial.known_failure = Some(stage),
            Fate::Run | Fate::LeftOut => {}
        }
        trial
    }

    fn end_of_transaction(&self, entry: usize, commits: bool, retains: bool, fate: Fate) -> Trial {
        let verb = if commits { "commit" } else { "rollback" };
        let option = if retains { " retain" } else { "" };
        let statement = Statement::new(format!("{verb}{option}"));
        Trial {
            kind: TrialKind::EndOfTransaction,
            known_failure: matches!(fate, Fate::Fails(_)).then_some(Stage::Executing),
            ..Trial::new(entry, statement, Depth::Time, self.timeout)
        }
    }
}
