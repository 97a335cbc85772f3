//! Reads each request, has it carried out, and writes its reply.

use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};

use super::bulk;
use super::bystanders::run_with_bystanders;
use super::clients::run_clients;
use super::connected::Connected;
use super::seats::Seats;
use super::trying::try_statement;
use super::watchdog::Watchdog;
use crate::firebird::client::{Client, Service};
use crate::firebird::session::protocol::{Reply, Request, read_message, write_message};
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
        seats: Seats::default(),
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
    seats: Seats<'a>,
}

impl<'a> HostedEngine<'a> {
    fn carry_out(&mut self, request: Request, watchdog: &Watchdog<'a>) -> Result<Reply> {
        match request {
            Request::LimitSpace(limits) => watchdog.limit_space(limits),
            Request::Attach {
                database,
                opening,
                connection,
            } => {
                if connection.fires_triggers {
                    watchdog.start(None, Duration::MAX);
                }
                let connected = Connected::new(self.client, &database, &opening, connection);
                watchdog.stop();
                self.seats.attach(connected?);
            }
            Request::Switch(seat) => self.seats.switch_to(seat),
            Request::Begin(mode) => self.seats.connected()?.begin_as(mode)?,
            Request::ConfirmRole => self.seats.connected()?.confirm_role()?,
            Request::Execute(statement) => return self.execute(&statement),
            Request::Try(trial) => {
                let result = try_statement(self.seats.connected()?, &trial, watchdog);
                return Ok(Reply::Tried(Box::new(result)));
            }
            Request::Profile {
                query,
                lengths_only,
            } => {
                let profiles = bulk::profile(self.seats.connected()?, &query, &lengths_only)?;
                return Ok(Reply::Profiles(profiles));
            }
            Request::Insert { insert, rows } => {
                bulk::insert(self.seats.connected()?, &insert, &rows)?
            }
            Request::Commit => {
                let connected = self.seats.connected()?;
                connected.commit().context("the closing commit failed")?;
            }
            Request::Rollback => self.seats.connected()?.work.roll_back()?,
            Request::Detach => {
                if self
                    .seats
                    .connected()
                    .is_ok_and(|one| one.connection.fires_triggers)
                {
                    watchdog.start(None, Duration::MAX);
                }
                self.seats.detach();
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
        let connected = self.seats.connected()?;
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

/// Unloading would run code that expects to have been started.
fn load_for_good(path: &Path) -> Result<()> {
    let library =
        host::load_library(path).with_context(|| format!("cannot load {}", path.display()))?;
    std::mem::forget(library);
    Ok(())
}
