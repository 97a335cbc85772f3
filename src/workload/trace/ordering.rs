//! Puts what all connections did into one order, in which a single thread can do it again.
//!
//! A statement takes its place at its finish, so one that waited for a lock comes after the commit
//! that it waited for. If its connection does something else first, it takes its place then.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use anyhow::Result;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed, xxh3_128};

use super::step::{Execution, Finish, Spool, SpoolWriter, Step};
use crate::firebird::connection::{Connection, IsolationLevel};
use crate::firebird::session::TransactionHandle;
use crate::firebird::sql::fingerprint;
use crate::firebird::trace::{Action, Event, TracedStatement, TracedTransaction, connection_of};
use crate::results::{Obstacle, TraceLimit};
use crate::support::error::refuse;
use crate::support::units::{Bytes, MB, grouped};

/// A trace may lack finishes and disconnections, so only this many of each are waited for.
const MAX_OPEN_STATEMENTS: usize = 4096;
const MAX_CLIENTS: usize = 10_000;

/// A trace that has been read.
pub struct Recording {
    pub spool: Spool,
    pub groups: Groups,
    pub logins: Vec<Connection>,
    pub file_names: Vec<String>,
    /// By the index of the statement's own step.
    pub spans: BTreeMap<usize, Span>,
    pub seen: Seen,
    /// A hash of all statements and their values.
    pub content_hash: u64,
}

/// A statement during which its connection did other things.
#[derive(Clone, Copy)]
pub struct Span {
    /// The index of the first step after its finish.
    pub end: usize,
    pub finish: Finish,
}

impl Recording {
    /// The executions whose step is wanted, each with that step.
    pub fn executions<'a>(
        &'a self,
        is_wanted: impl Fn(usize) -> bool + Send + 'a,
    ) -> impl Iterator<Item = (usize, Execution)> + 'a {
        self.steps(is_wanted).filter_map(|(index, step)| {
            let Step::Execute(execution) = step else {
                return None;
            };
            Some((index, execution))
        })
    }

    /// The steps that are wanted, each with its index. An execution has its finish, however late
    /// that came.
    pub fn steps<'a>(
        &'a self,
        is_wanted: impl Fn(usize) -> bool + Send + 'a,
    ) -> impl Iterator<Item = (usize, Step)> + Send + 'a {
        self.spool.steps(is_wanted).map(|(index, mut step)| {
            if let (Step::Execute(execution), Some(span)) = (&mut step, self.spans.get(&index)) {
                execution.finish = span.finish;
            }
            (index, step)
        })
    }
}

/// What tells a statement's finish from those of the others: its id, and a hash of its text.
type StatementKey = (u64, u64);

/// One connection, as far as the trace has been read.
#[derive(Default)]
struct Client {
    /// The statement that started last, if it has no place yet.
    pending: Option<(StatementKey, Execution)>,
    /// The steps of statements that have their place and have not finished.
    open: HashMap<StatementKey, usize>,
    has_forgotten_a_start: bool,
    /// The transactions that have not ended. The one that was used last is the last.
    transactions: Vec<TracedTransaction>,
    /// The numbers of those that have had a retaining commit or rollback.
    retained: HashSet<u64>,
    /// A `COMMIT` statement ends its transaction before the trace's own record of that.
    last_ended: u64,
    /// Whether the trace has its login, and its first transaction has not ended.
    is_logging_in: bool,
}

impl Client {
    /// Firebird 2.5 gives a transaction a new number when it is retained, and does not name the old.
    fn known_as(&self, ended: TracedTransaction) -> TracedTransaction {
        let mut open = self.transactions.iter().copied();
        let is_its_start = |one: &TracedTransaction| {
            one.id < ended.id && one.mode == ended.mode && self.retained.contains(&one.id)
        };
        if open.clone().any(|one| one.id == ended.id) || self.last_ended == ended.id {
            return ended;
        }
        open.rfind(is_its_start).unwrap_or(ended)
    }
}

/// A recording while it grows.
pub struct Recorder {
    spool: SpoolWriter,
    groups: Groups,
    logins: Vec<Connection>,
    login_indices: HashMap<Vec<u8>, usize>,
    fires_triggers: bool,
    file_names: Vec<String>,
    spans: BTreeMap<usize, Span>,
    pub seen: Seen,
    content_hash: u64,
    clients: BTreeMap<u64, Client>,
}

impl Recorder {
    pub fn new(fires_triggers: bool) -> Result<Self> {
        Ok(Self {
            spool: SpoolWriter::new()?,
            groups: Groups::default(),
            logins: Vec::new(),
            login_indices: HashMap::new(),
            fires_triggers,
            file_names: Vec::new(),
            spans: BTreeMap::new(),
            seen: Seen::default(),
            content_hash: 0,
            clients: BTreeMap::new(),
        })
    }

    pub fn begin_file(&mut self, name: String) {
        self.file_names.push(name);
    }

    pub fn add(&mut self, event: &Event, line: usize) -> Result<()> {
        let connection = event.connection.id;
        match (&event.action, event.transaction) {
            (Action::Torn, _) => self.seen.torn_records += 1,
            (Action::Attach, _) => {
                self.seen.has_logins = true;
                self.client(connection).is_logging_in = true;
            }
            (Action::Detach, _) => self.detach(connection)?,
            (Action::BeginTransaction, Some(begun)) => {
                self.client(connection).transactions.push(begun);
            }
            (&Action::EndTransaction { commits, retains }, Some(ended)) => {
                self.seen.has_transaction_ends = true;
                let ended = self.client(connection).known_as(ended);
                self.end_transaction(seat_of(connection, ended), commits, retains)?;
            }
            (Action::Start(statement), Some(transaction)) => {
                self.seen.starts += 1;
                self.start(event, transaction, statement, line)?;
            }
            (Action::Finish(statement), Some(transaction)) => {
                self.finish_statement(event, transaction, statement, line)?;
            }
            (_, None) => {}
        }
        if self.clients.len() > MAX_CLIENTS
            && let Some((&oldest, _)) = self.clients.first_key_value()
        {
            self.detach(oldest)?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Recording> {
        for connection in Vec::from_iter(self.clients.keys().copied()) {
            self.place_the_pending(connection)?;
        }
        Ok(Recording {
            spool: self.spool.finish()?,
            groups: self.groups,
            logins: self.logins,
            file_names: self.file_names,
            spans: self.spans,
            seen: self.seen,
            content_hash: self.content_hash,
        })
    }

    fn client(&mut self, connection: u64) -> &mut Client {
        self.clients.entry(connection).or_default()
    }

    fn detach(&mut self, connection: u64) -> Result<()> {
        self.place_the_pending(connection)?;
        let client = self.clients.remove(&connection).unwrap_or_default();
        if !self.seen.has_transaction_ends {
            for transaction in client.transactions {
                self.write_end(seat_of(connection, transaction), true, false)?;
            }
        }
        self.spool.add(&Step::Detach { connection }).map(drop)
    }

    fn end_transaction(
        &mut self,
        handle: TransactionHandle,
        commits: bool,
        retains: bool,
    ) -> Result<()> {
        self.place_the_pending(handle.connection)?;
        let client = self.client(handle.connection);
        if retains {
            client.retained.insert(handle.transaction);
        } else {
            client.retained.remove(&handle.transaction);
            client.last_ended = handle.transaction;
            client
                .transactions
                .retain(|one| one.id != handle.transaction);
            client.is_logging_in &= !client.transactions.is_empty();
        }
        self.write_end(handle, commits, retains)
    }

    fn write_end(&mut self, handle: TransactionHandle, commits: bool, retains: bool) -> Result<()> {
        let end = Step::End {
            handle,
            commits,
            retains,
        };
        self.spool.add(&end).map(drop)
    }

    /// A later number with no start of its own comes from a commit that the trace does not show.
    /// Before 3.0.5 it shows no retaining commit. Such a commit keeps the transaction's mode.
    fn enter_transaction(&mut self, connection: u64, entered: TracedTransaction) -> Result<()> {
        let transactions = &mut self.client(connection).transactions;
        let known = transactions.iter().position(|one| one.id == entered.id);
        let is_its_start =
            |one: &TracedTransaction| one.id < entered.id && one.mode == entered.mode;
        let index = known.or_else(|| transactions.iter().rposition(is_its_start));
        let earlier = index.map(|index| transactions.remove(index));
        transactions.push(entered);
        match earlier.filter(|earlier| earlier.id != entered.id) {
            Some(committed) => self.write_end(seat_of(connection, committed), true, false),
            None => Ok(()),
        }
    }

    fn start(
        &mut self,
        event: &Event,
        transaction: TracedTransaction,
        statement: &TracedStatement,
        line: usize,
    ) -> Result<()> {
        let handle = seat_of(event.connection.id, transaction);
        self.place_the_pending(handle.connection)?;
        let login = self.login_index(event.connection.login);
        let mut execution = Execution {
            handle,
            mode: transaction.mode,
            login,
            file: self.file_names.len() - 1,
            line,
            is_at_the_login: self.client(handle.connection).is_logging_in,
            prepared_number: (statement.id > 0)
                .then(|| xxh3_64_with_seed(statement.sql, statement.id)),
            ..Execution::default()
        };
        let charset = &self.logins[login].charset;
        execution.fill(statement, charset, &mut self.seen.longest_parameter);
        execution.group = self
            .groups
            .find_or_add(&String::from_utf8_lossy(statement.sql))?;
        let group = &self.groups.all[execution.group];
        if group.ends_other_connections() {
            execution.meet(Obstacle::EndsOtherConnections);
        }
        match group.control() {
            Some(Control::Begin) => return Ok(()),
            Some(Control::End { commits, retains }) => {
                self.seen.controls += 1;
                return self.end_transaction(handle, commits, retains);
            }
            None => self.enter_transaction(handle.connection, transaction)?,
        }
        self.seen.has_no_record_version |=
            transaction.mode.isolation == IsolationLevel::ReadCommittedNoRecordVersion;
        self.client(handle.connection).pending = Some((key_of(statement), execution));
        Ok(())
    }

    fn finish_statement(
        &mut self,
        event: &Event,
        transaction: TracedTransaction,
        statement: &TracedStatement,
        line: usize,
    ) -> Result<()> {
        let connection = event.connection.id;
        let key = key_of(statement);
        let cost = statement.cost.unwrap_or_default();
        let finish = Finish {
            cost: statement.cost,
            has_failed: event.has_failed,
        };
        self.seen.add_finish(cost.milliseconds);
        let client = self.client(connection);
        let is_pending = client.pending.as_ref().is_some_and(|(own, _)| *own == key);
        if !is_pending {
            if let Some(step) = client.open.remove(&key) {
                return self.close_span(connection, step, finish);
            }
            if client.has_forgotten_a_start {
                return Ok(());
            }
            self.start(event, transaction, statement, line)?;
        }
        let Some((_, mut execution)) = self.client(connection).pending.take() else {
            return Ok(());
        };
        execution.finish = finish;
        let only_reads = &mut self.groups.all[execution.group].only_reads;
        *only_reads = Some(only_reads.unwrap_or(true) && !cost.has_changed_pages);
        self.place(execution).map(drop)
    }

    fn close_span(&mut self, connection: u64, step: usize, finish: Finish) -> Result<()> {
        self.place_the_pending(connection)?;
        let end = self.spool.step_count;
        self.spans.insert(step, Span { end, finish });
        Ok(())
    }

    fn place_the_pending(&mut self, connection: u64) -> Result<()> {
        let Some((key, execution)) = self.client(connection).pending.take() else {
            return Ok(());
        };
        // Its counters come later, if at all.
        self.groups.all[execution.group].only_reads = Some(false);
        let step = self.place(execution)?;
        let client = self.client(connection);
        if client.open.len() == MAX_OPEN_STATEMENTS {
            client.open.clear();
            client.has_forgotten_a_start = true;
        }
        client.open.insert(key, step);
        Ok(())
    }

    fn place(&mut self, execution: Execution) -> Result<usize> {
        self.seen.add_execution(execution.obstacle);
        for text in execution
            .parameters
            .iter()
            .flatten()
            .chain([&execution.sql])
        {
            self.content_hash = xxh3_64_with_seed(text, self.content_hash);
        }
        self.spool.add(&Step::Execute(execution))
    }

    fn login_index(&mut self, login: &[u8]) -> usize {
        if let Some(&index) = self.login_indices.get(login) {
            return index;
        }
        self.logins.push(Connection {
            fires_triggers: self.fires_triggers,
            ..connection_of(&String::from_utf8_lossy(login))
        });
        self.login_indices
            .insert(login.to_vec(), self.logins.len() - 1);
        self.logins.len() - 1
    }
}

fn seat_of(connection: u64, transaction: TracedTransaction) -> TransactionHandle {
    TransactionHandle {
        connection,
        transaction: transaction.id,
    }
}

fn key_of(statement: &TracedStatement) -> StatementKey {
    (statement.id, xxh3_64(statement.sql))
}

/// The default of `time_threshold`.
const DEFAULT_THRESHOLD_MILLISECONDS: u64 = 100;
/// Among this many statements of any application, one takes less than that.
const TELLING_FINISHES: usize = 20;
const QUICK_MILLISECONDS: u64 = 5;

/// What the events of the chosen database add up to.
#[derive(Default)]
pub struct Seen {
    pub starts: usize,
    finishes: usize,
    /// The statements that end a transaction. Firebird 3.0 gives them no finish.
    pub controls: usize,
    pub executions: usize,
    pub obstacles: BTreeMap<Obstacle, usize>,
    pub torn_records: u64,
    pub has_gaps: bool,
    pub has_logins: bool,
    pub has_transaction_ends: bool,
    pub has_no_record_version: bool,
    pub longest_parameter: usize,
    /// The clients' programs, up to a limit.
    pub programs: BTreeSet<Vec<u8>>,
    quickest_milliseconds: Option<u64>,
}

impl Seen {
    pub fn add_finish(&mut self, milliseconds: u64) {
        self.finishes += 1;
        let quickest = self.quickest_milliseconds.get_or_insert(milliseconds);
        *quickest = milliseconds.min(*quickest);
    }

    pub fn add_execution(&mut self, obstacle: Option<Obstacle>) {
        self.executions += 1;
        if let Some(obstacle) = obstacle {
            *self.obstacles.entry(obstacle).or_default() += 1;
        }
    }

    pub fn limits(&self) -> Vec<TraceLimit> {
        let lacks_most_finishes = 2 * (self.finishes + self.controls) < self.starts;
        let limits = [
            (
                TraceLimit::NestingUnknown,
                self.starts == 0 || self.finishes == 0 || lacks_most_finishes,
            ),
            (TraceLimit::OnlySlowStatements, self.has_a_threshold()),
            (TraceLimit::EventsLost, self.has_gaps),
            (TraceLimit::NoTransactions, !self.has_transaction_ends),
            (TraceLimit::NoRecordVersion, self.has_no_record_version),
        ];
        let holding = limits.into_iter().filter(|(_, holds)| *holds);
        holding.map(|(limit, _)| limit).collect()
    }

    /// A threshold holds back only finishes.
    fn has_a_threshold(&self) -> bool {
        let quickest = self.quickest_milliseconds.unwrap_or(0);
        let are_all_slow = quickest >= DEFAULT_THRESHOLD_MILLISECONDS
            || (quickest >= QUICK_MILLISECONDS && self.finishes >= TELLING_FINISHES);
        self.starts == 0 && are_all_slow
    }
}

pub const MAX_GROUPS: usize = 20_000;
const MAX_TEXT_BYTES: Bytes = Bytes(32 * MB);

/// The statements with one fingerprint.
pub struct Group {
    pub fingerprint: String,
    /// Whether a finish has shown that it changes no page. It is `None` before the first finish.
    pub only_reads: Option<bool>,
}

/// All groups of a trace, in the order in which they came up.
#[derive(Default)]
pub struct Groups {
    pub all: Vec<Group>,
    by_hash: HashMap<u128, usize>,
    text_bytes: u64,
}

/// What a statement does to its transaction, if it is one of those that only control it.
pub enum Control {
    Begin,
    End { commits: bool, retains: bool },
}

impl Groups {
    /// Returns the index of the statement's group.
    pub fn find_or_add(&mut self, sql: &str) -> Result<usize> {
        let fingerprint = fingerprint(sql);
        let hash = xxh3_128(fingerprint.as_bytes());
        if let Some(&index) = self.by_hash.get(&hash) {
            return Ok(index);
        }
        self.text_bytes += fingerprint.len() as u64;
        if self.all.len() == MAX_GROUPS || Bytes(self.text_bytes) > MAX_TEXT_BYTES {
            return Err(refuse(
                format!(
                    "it has over {} distinct statements, or over {MAX_TEXT_BYTES} of them, which \
                     is the limit",
                    grouped(MAX_GROUPS as u64)
                ),
                "Trace a shorter time, or leave generated statements out with `exclude_filter`.",
            ));
        }
        self.by_hash.insert(hash, self.all.len());
        self.all.push(Group {
            fingerprint,
            only_reads: None,
        });
        Ok(self.all.len() - 1)
    }
}

impl Group {
    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.fingerprint.split(' ')
    }

    fn has(&self, word: &str) -> bool {
        self.words().any(|own| own == word)
    }

    pub fn control(&self) -> Option<Control> {
        let mut words = self.words();
        let commits = match (words.next()?, words.next()) {
            ("SET", Some("TRANSACTION")) => return Some(Control::Begin),
            ("COMMIT", _) => true,
            ("ROLLBACK", _) if !self.has("TO") => false,
            _ => return None,
        };
        let retains = self.has("RETAIN");
        Some(Control::End { commits, retains })
    }

    pub fn is_query(&self) -> bool {
        matches!(self.words().next(), Some("SELECT" | "WITH"))
    }

    /// Whether the client can do other things between its start and its finish.
    pub fn may_be_a_cursor(&self) -> bool {
        let is_block = self.fingerprint.starts_with("EXECUTE BLOCK ");
        self.is_query() || self.has(if is_block { "SUSPEND" } else { "RETURNING" })
    }

    /// Whether its own text shows nothing that later statements could depend on.
    pub fn is_plain_query(&self) -> bool {
        const EFFECTS: [&str; 5] = ["GEN_ID", "NEXT", "LOCK", "UPDATE", "RDB$SET_CONTEXT"];
        self.is_query() && !self.words().any(|word| EFFECTS.contains(&word))
    }

    pub fn ends_other_connections(&self) -> bool {
        self.fingerprint.starts_with("DELETE FROM MON$")
    }
}
