//! The child's end of a session. It loads the engine and carries out the requests.

use std::io::{self, Write};
use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result};

use super::protocol::{Opening, Reply, Request, RequestFailure, read_message, write_message};
use crate::firebird::client::{Attachment, Client, Service};
use crate::firebird::header::DatabaseHeader;
use crate::firebird::statement::{Statement, Wanted};
use crate::host;
use crate::results::StatementResult;
use crate::support::files;

const DIGEST_LENGTH: usize = 16;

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
    let served = serve_requests(&client, first, replies);
    if only_loads {
        return served;
    }
    let closed = client.shut_down();
    served.and(closed)
}

fn serve_requests(client: &Client, first: Request, replies: &mut impl Write) -> Result<()> {
    let mut engine = HostedEngine {
        client,
        attachment: None,
    };
    let mut requests = io::stdin().lock();
    let mut next = Some(first);
    while let Some(request) = next {
        let reply = engine.carry_out(request)?;
        write_message(replies, &reply)?;
        next = read_message(&mut requests)?;
    }
    Ok(())
}

struct HostedEngine<'a> {
    client: &'a Client,
    attachment: Option<Attachment<'a>>,
}

impl<'a> HostedEngine<'a> {
    fn carry_out(&mut self, request: Request) -> Result<Reply> {
        match request {
            Request::Attach { database, opening } => self.attach(&database, opening)?,
            Request::Execute(statement) => return self.execute(&statement),
            Request::Commit => self.attachment()?.commit()?,
            Request::Detach => self.attachment = None,
            Request::RunService(job) => self.run_service(&job.block())?,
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

    fn attach(&mut self, database: &Path, opening: Opening) -> Result<()> {
        let attachment = match opening {
            Opening::Existing => {
                let dialect = DatabaseHeader::read(database)?.dialect;
                Attachment::open(self.client, database, dialect)?
            }
            Opening::Create { page_size } => Attachment::create(self.client, database, page_size)?,
        };
        self.attachment = Some(attachment);
        Ok(())
    }

    fn attachment(&mut self) -> Result<&mut Attachment<'a>> {
        self.attachment.as_mut().context("no database is attached")
    }

    fn execute(&mut self, statement: &Statement) -> Result<Reply> {
        let attachment = self.attachment()?;
        let reply = match statement.wanted {
            Wanted::Nothing => attachment.execute(&statement.sql).map(|_| Reply::Done),
            Wanted::Text => attachment.select_text(&statement.sql).map(Reply::Rows),
            Wanted::Profile => profile(attachment, statement).map(Reply::Profile),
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

fn profile(attachment: &mut Attachment, statement: &Statement) -> Result<StatementResult> {
    let started = Instant::now();
    let fetched = attachment.execute(&statement.sql)?;
    let seconds = started.elapsed().as_secs_f64();
    let changed = attachment.rows_changed()?;
    let words: Vec<&str> = statement.sql.split_whitespace().collect();
    Ok(StatementResult {
        line: statement.line.unwrap_or(0),
        digest: files::digest(&words)[..DIGEST_LENGTH].to_owned(),
        seconds,
        rows: fetched.max(changed),
        plan: attachment.plan()?,
    })
}

/// Unloading would run code that expects to have been started.
fn load_for_good(path: &Path) -> Result<()> {
    let library =
        host::load_library(path).with_context(|| format!("cannot load {}", path.display()))?;
    std::mem::forget(library);
    Ok(())
}
