//! Reads each request, carries it out on the connection that it is for, and writes its reply.

use std::collections::HashMap;
use std::io;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};

use super::bystanders::run_with_bystanders;
use super::clients::run_clients;
use super::connected::Connected;
use super::observer::Observer;
use super::trying::{failure_to_show, try_statement};
use super::watchdog::Watchdog;
use crate::firebird::client::{Client, Service, Transaction, Value};
use crate::firebird::session::profile::{ColumnProfile, Profiler};
use crate::firebird::session::protocol::{
    Reply, Request, TransactionHandle, read_message, write_message,
};
use crate::firebird::session::trial::{Stage, Trial, TrialEnding, TrialKind, TrialResult};
use crate::firebird::statement::{Statement, Wanted};
use crate::firebird::status::RequestFailure;
use crate::host;

/// Serves `first`, and then the requests on standard input until that ends or one fails. Started by
/// hand, with no pipe from a driver, it prints its replies.
///
/// End the process with `host::exit_at_once` afterwards.
pub fn serve(client_library: &Path, first: Request) -> Result<()> {
    let mut replies: Box<dyn Write> = match host::inherited_pipe() {
        Some(pipe) => Box::new(pipe),
        None => Box::new(io::stdout()),
    };
    let served = load_and_serve(client_library, first, &mut replies);
    if let Err(error) = &served {
        write_message(&mut replies, &Reply::Failed(RequestFailure::of(error)))?;
    }
    served
}

fn load_and_serve(client_library: &Path, first: Request, replies: &mut impl Write) -> Result<()> {
    let client = Client::load(client_library)?;
    // Closing would load the engine once more, which is the very step in doubt.
    let only_loads = matches!(first, Request::Load(_));
    let served = Watchdog::beside(|watchdog| serve_requests(&client, watchdog, first, replies));
    if only_loads {
        return served;
    }
    let closed = client.shut_down();
    served.and(closed)
}

fn serve_requests<'a>(
    client: &'a Client,
    watchdog: &Watchdog<'a>,
    first: Request,
    replies: &mut impl Write,
) -> Result<()> {
    let mut engine = HostedEngine {
        client,
        connections: OpenConnections::default(),
        replays_logins: false,
    };
    let mut requests = io::stdin().lock();
    let mut next = Some(first);
    while let Some(request) = next {
        let reply = engine.carry_out(request, watchdog)?;
        write_message(replies, &reply)?;
        next = read_message(&mut requests)?;
    }
    Ok(())
}

struct HostedEngine<'a> {
    client: &'a Client,
    connections: OpenConnections<'a>,
    replays_logins: bool,
}

impl<'a> HostedEngine<'a> {
    fn carry_out(&mut self, request: Request, watchdog: &Watchdog<'a>) -> Result<Reply> {
        match request {
            Request::LimitSpace(limits) => watchdog.limit_space(limits),
            Request::ReplayLogins(limits) => {
                watchdog.limit_logins(limits);
                self.replays_logins = true;
            }
            Request::Attach {
                database,
                opening,
                connection,
            } => {
                if connection.fires_triggers {
                    watchdog.start_login();
                }
                let connected = Connected::new(self.client, &database, &opening, connection);
                watchdog.stop();
                match connected {
                    Err(error) if self.replays_logins => self.connections.refuse(&error),
                    connected => self.connections.attach(connected?),
                }
            }
            Request::Switch(handle) => self.connections.switch_to(handle),
            Request::Begin(mode) => self.connections.connected()?.begin_as(mode)?,
            Request::ConfirmRole => self.connections.connected()?.confirm_role()?,
            Request::Execute(statement) => return self.execute(&statement),
            Request::Try(trial) => {
                if let Some(refusal) = self.connections.refusal() {
                    return Ok(Reply::Tried(Box::new(without_a_login(&trial, refusal))));
                }
                let (connected, observer) = self.connections.with_observer()?;
                let result = try_statement(connected, observer, &trial, watchdog)?;
                return Ok(Reply::Tried(Box::new(result)));
            }
            Request::Profile {
                query,
                lengths_only,
            } => {
                let profiles = profile(self.connections.connected()?, &query, &lengths_only)?;
                return Ok(Reply::Profiles(profiles));
            }
            Request::Insert { insert, rows } => {
                insert_rows(self.connections.connected()?, &insert, &rows)?
            }
            Request::Commit => {
                let connected = self.connections.connected()?;
                connected.commit().context("the closing commit failed")?;
            }
            Request::Rollback if self.connections.refusal().is_some() => {}
            Request::Rollback => self.connections.connected()?.work.roll_back()?,
            Request::Detach => {
                // Undoing a large transaction takes time that is not its triggers'.
                self.connections.end_transactions();
                if self
                    .connections
                    .connected()
                    .is_ok_and(|one| one.connection.fires_triggers)
                {
                    watchdog.start_login();
                }
                self.connections.detach();
                watchdog.stop();
            }
            Request::RunService(job) => self.run_service(&job.block())?,
            Request::RunWithBystanders(scene) => {
                let job = || self.run_service(&scene.job.block());
                return run_with_bystanders(self.client, &scene, job);
            }
            Request::RunClients(clients) => {
                return run_clients(self.client, &clients);
            }
            Request::Version => {
                let version = Service::attach(self.client)?.version()?;
                return Ok(Reply::Version(version));
            }
            Request::Setting { key, kind } => {
                let value = self.client.setting(&key, kind)?;
                return Ok(Reply::Setting { key, value });
            }
            Request::Load(library) => load_for_good(&library)?,
        }
        Ok(Reply::Done)
    }

    fn execute(&mut self, statement: &Statement) -> Result<Reply> {
        let connected = self.connections.connected()?;
        let reply = match statement.wanted {
            Wanted::Nothing => connected.run(statement).map(|()| Reply::Done),
            Wanted::Text => connected.select_text(statement).map(Reply::Rows),
            Wanted::Table => connected.select_table(statement).map(Reply::Table),
        };
        match statement.line {
            Some(line) => reply.with_context(|| format!("the statement at line {line} failed")),
            None => reply,
        }
    }

    fn run_service(&self, block: &[u8]) -> Result<()> {
        let mut service = Service::attach(self.client)?;
        service.start(block)?;
        while let Some(line) = service.next_line()? {
            println!("{}", line.trim_end());
        }
        Ok(())
    }
}

fn without_a_login(trial: &Trial, refusal: &RequestFailure) -> TrialResult {
    let ending = match trial.kind {
        TrialKind::EndOfTransaction => TrialEnding::NotRun,
        _ => TrialEnding::Failed(refusal.clone()),
    };
    TrialResult {
        kind: trial.kind,
        stage: Stage::Connecting,
        ..TrialResult::bare(trial.entry, ending)
    }
}

/// Unloading would run code that expects to have been started.
fn load_for_good(path: &Path) -> Result<()> {
    let library =
        host::load_library(path).with_context(|| format!("cannot load {}", path.display()))?;
    std::mem::forget(library);
    Ok(())
}

/// The fields stand in the order in which they must end.
#[derive(Default)]
pub struct OpenConnections<'a> {
    waiting_transactions: HashMap<TransactionHandle, Transaction<'a>>,
    observers: HashMap<u64, Option<Observer<'a>>>,
    connections: HashMap<u64, Connected<'a>>,
    /// Why each replayed connection that is not open was refused.
    refusals: HashMap<u64, RequestFailure>,
    present: TransactionHandle,
}

impl<'a> OpenConnections<'a> {
    pub fn connected(&mut self) -> Result<&mut Connected<'a>> {
        let connected = self.connections.get_mut(&self.present.connection);
        connected.context("no database is attached")
    }

    fn with_observer(&mut self) -> Result<(&mut Connected<'a>, &mut Option<Observer<'a>>)> {
        let number = self.present.connection;
        let connected = self.connections.get_mut(&number);
        let connected = connected.context("no database is attached")?;
        Ok((connected, self.observers.entry(number).or_default()))
    }

    pub fn attach(&mut self, connected: Connected<'a>) {
        self.detach();
        self.connections.insert(self.present.connection, connected);
    }

    fn refuse(&mut self, error: &anyhow::Error) {
        let mut failure = failure_to_show(error, "");
        failure.message.insert_str(0, "the login fails: ");
        self.refusals.insert(self.present.connection, failure);
    }

    fn refusal(&self) -> Option<&RequestFailure> {
        self.refusals.get(&self.present.connection)
    }

    fn end_transactions(&mut self) {
        let connection = self.present.connection;
        self.waiting_transactions
            .retain(|handle, _| handle.connection != connection);
        if let Ok(connected) = self.connected() {
            connected.work = Transaction::not_started(&connected.attachment);
        }
    }

    pub fn detach(&mut self) {
        let connection = self.present.connection;
        self.end_transactions();
        self.observers.remove(&connection);
        self.connections.remove(&connection);
        self.refusals.remove(&connection);
    }

    pub fn switch_to(&mut self, handle: TransactionHandle) {
        if let Some(left) = self.connections.get_mut(&self.present.connection) {
            // Its tables would stay in use, and keep another connection from DDL. It fails only if
            // nothing is prepared.
            let _ = left.prepared.release();
            let idle = Transaction::not_started(&left.attachment);
            let work = std::mem::replace(&mut left.work, idle);
            if work.is_open() {
                self.waiting_transactions.insert(self.present, work);
            }
        }
        self.present = handle;
        if let Some(taken) = self.connections.get_mut(&handle.connection)
            && let Some(work) = self.waiting_transactions.remove(&handle)
        {
            taken.work = work;
        }
    }
}

/// `lengths_only` says of each column whether its values are the lengths of blobs.
fn profile(
    connected: &mut Connected,
    query: &Statement,
    lengths_only: &[bool],
) -> Result<Vec<ColumnProfile>> {
    let mut profilers: Vec<Profiler> = lengths_only.iter().map(|_| Profiler::default()).collect();
    connected.prepare(query)?;
    connected.prepared.output.make_readable();
    connected.execute(query, &mut |this| {
        for (column, profiler) in profilers.iter_mut().enumerate() {
            match this.prepared.output.value(column) {
                Value::Plain(length) if lengths_only[column] => {
                    profiler.add_length(length.parse()?)
                }
                Value::Plain(text) => profiler.add_plain(&text),
                Value::Text(bytes) | Value::Binary(bytes) => profiler.add_text(bytes),
                Value::Null | Value::Unread | Value::Blob { .. } => profiler.add_null(),
            }
        }
        Ok(())
    })?;
    Ok(profilers.into_iter().map(Profiler::finish).collect())
}

fn insert_rows(
    connected: &mut Connected,
    insert: &Statement,
    rows: &[Vec<Option<String>>],
) -> Result<()> {
    connected.prepare(insert)?;
    for row in rows {
        for (index, value) in row.iter().enumerate() {
            let text = value.as_deref().map(str::as_bytes);
            connected.prepared.parameters.set(index, text)?;
        }
        connected.prepared.execute(&mut connected.work)?;
    }
    Ok(())
}
