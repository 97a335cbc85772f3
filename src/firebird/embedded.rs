//! The child process that hosts an engine. The driver never loads one, so a crash costs one run.

use std::io::BufRead;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::client::{Attachment, Client, Service};
use super::config::Kind;
use super::header::Header;
use super::job::Job;
use super::root::DONE;
use super::sql::{MARK, Statement, Wanted};
use crate::host;
use crate::results::StatementResult;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Task {
    Service(Job),
    /// Runs the statements on standard input, one JSON object per line.
    Sql {
        database: PathBuf,
        create: Option<u32>,
    },
    /// Prints what the client library read from `firebird.conf`.
    Settings(Vec<(String, Kind)>),
    /// Loads this library too, to learn why the client library could not.
    Load(PathBuf),
}

pub fn serve(library: &Path, task: &Task) -> Result<()> {
    let client = Client::load(library)?;
    let result = match task {
        Task::Service(job) => service(&client, job),
        Task::Sql { database, create } => sql(&client, database, *create),
        Task::Load(engine) => {
            // Unloading would run code that expects to have been started.
            std::mem::forget(host::load_library(engine).with_context(|| format!("cannot load {}", engine.display()))?);
            return Ok(());
        }
        Task::Settings(keys) => {
            for (key, kind) in keys {
                if let Some(value) = client.setting(key, *kind)? {
                    answer(&format!("{key}={value}"));
                }
            }
            answer(DONE);
            Ok(())
        }
    };
    result.and(client.shut_down())
}

fn answer(text: &str) {
    println!("{MARK} {text}");
}

fn service(client: &Client, job: &Job) -> Result<()> {
    let mut service = Service::attach(client)?;
    match job.as_request() {
        None => println!("{}", service.version()?),
        Some(request) => {
            service.start(&request)?;
            while let Some(line) = service.next_line()? {
                println!("{}", line.trim_end());
            }
        }
    }
    Ok(())
}

fn profile(attachment: &mut Attachment, statement: &Statement) -> Result<()> {
    let started = Instant::now();
    let fetched = attachment.execute(&statement.sql, None)?;
    let seconds = started.elapsed().as_secs_f64();
    let words: Vec<&str> = statement.sql.split_whitespace().collect();
    answer(&serde_json::to_string(&StatementResult {
        line: statement.line.unwrap_or(0),
        digest: crate::files::digest(&words)[..16].to_owned(),
        seconds,
        rows: fetched.max(attachment.rows_changed()?),
        plan: attachment.plan()?,
    })?);
    Ok(())
}

fn sql(client: &Client, database: &Path, create: Option<u32>) -> Result<()> {
    let mut attachment = match create {
        Some(page_size) => Attachment::create(client, database, page_size)?,
        None => Attachment::open(client, database, Header::read(database)?.dialect)?,
    };
    for line in std::io::stdin().lock().lines() {
        let statement: Statement = serde_json::from_str(&line?)?;
        let result = match statement.wanted {
            Wanted::Nothing => attachment.execute(&statement.sql, None).map(drop),
            Wanted::Text => attachment.execute(&statement.sql, Some(&mut answer)).map(drop),
            Wanted::Profile => profile(&mut attachment, &statement),
        };
        match statement.line {
            Some(line) => result.with_context(|| format!("the statement at line {line} failed"))?,
            None => result?,
        };
    }
    attachment.commit()?;
    drop(attachment);
    answer(DONE);
    Ok(())
}
