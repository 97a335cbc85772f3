//! An operation of the matrix as work for one engine: its command, the file that it reads, and what it yields.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::measure::Bench;
use super::schedule::Slot;
use crate::files;
use crate::firebird::conditions::Failure;
use crate::firebird::gbak_output;
use crate::firebird::job::{Job, RestoreOptions};
use crate::firebird::outcome::{self, Outcome};
use crate::firebird::root::{Root, answers};
use crate::firebird::script::Script;
use crate::firebird::sql::{Statement, Wanted};
use crate::matrix::Operation;
use crate::process::{Command, Feed, Finished};
use crate::results::{Maintenance, Run, StatementResult, Via};

pub struct Task<'a> {
    work: Work<'a>,
    input: PathBuf,
    /// As the matrix asks.
    workers: Option<u32>,
}

enum Work<'a> {
    Job(Job),
    Script(&'a Script),
}

impl<'a> Task<'a> {
    /// What the work writes goes into `output`.
    pub fn new(bench: &Bench<'a>, slot: Slot, database: PathBuf, output: &Path) -> Result<Self> {
        let setup = bench.setup;
        let (engine, recipe) = (&setup.engines[slot.engine], &setup.recipes[slot.database]);
        // Tools older than their engine have no switch for it. A sweep then follows ParallelWorkers.
        let has_switch = setup.via == Via::Services
            || engine.kit.installation.tools_build.as_ref().is_none_or(|tools| tools.version.has_workers());
        let (workers, mut input) = (engine.plan.workers.filter(|_| has_switch), database.clone());
        let work = match &setup.plan.operations[slot.operation] {
            Operation::Script(script) => {
                Work::Script(script.for_major(engine.version().major()).context("no script for this version")?)
            }
            Operation::Maintenance(kind) => Work::Job(match kind {
                Maintenance::Validate => Job::Validate { database },
                Maintenance::Mend => Job::Mend { database },
                Maintenance::OnlineValidate => Job::OnlineValidate { database },
                Maintenance::Sweep => Job::Sweep { database, workers },
                Maintenance::Backup | Maintenance::CollectingBackup => Job::Backup {
                    database,
                    backup: output.join("backup.fbk"),
                    workers,
                    collects_garbage: *kind == Maintenance::CollectingBackup,
                },
                Maintenance::Restore => {
                    input = bench.workshop.backup(recipe)?;
                    let options =
                        RestoreOptions { workers, timed: true, ..bench.workshop.restore_options(recipe, slot.engine) };
                    Job::Restore { backup: input.clone(), database: output.join("restored.fdb"), options }
                }
            }),
        };
        Ok(Self { work, input, workers: engine.plan.workers })
    }

    /// The file that is evicted or warmed.
    pub fn input(&self) -> &Path {
        &self.input
    }

    pub fn command(&self, root: &Root, via: Via) -> Result<(Command, Option<Feed<'a>>)> {
        match &self.work {
            Work::Job(job) => Ok((root.command(job, via)?, None)),
            Work::Script(script) => {
                let profiled = script.statements().map(|statement| Statement { wanted: Wanted::Profile, ..statement });
                root.sql_command(&self.input, None, Box::new(profiled)).map(|(command, feed)| (command, Some(feed)))
            }
        }
    }

    /// The command, and how to do the same without fblab.
    pub fn describe(&self, command: &Command, via: Via) -> String {
        let line = command.line();
        match &self.work {
            Work::Job(_) if via == Via::Tools => format!("{line}\n"),
            Work::Job(job) => {
                let (tool, arguments) = job.as_tool();
                format!("{line}\n\nThe same job with the tools:\n{tool} {}\n", arguments.join(" "))
            }
            Work::Script(script) => format!("{line}\n\nIts input was the statements of {}.\n", script.name),
        }
    }

    /// What the work really did. Its own yield goes into `run`.
    pub fn judge(&self, finished: &Finished, log: &str, run: &mut Run) -> Outcome {
        let Work::Job(job) = &self.work else {
            let failure = outcome::complaint(finished).or_else(|| {
                let results = statement_results(finished).map(|statements| run.statements = statements);
                results.err().map(|error| Failure::new(format!("{error:#}")))
            });
            return Outcome::of(failure, log);
        };
        let mut outcome = outcome::judge(job, finished, log);
        if let Some((wanted, had)) = self.workers.zip(outcome.workers).filter(|(wanted, had)| wanted != had) {
            outcome.failure = Some(Failure::new(format!("the sweep had {had} workers instead of {wanted}")));
        }
        if let Job::Restore { .. } = job {
            run.restore_warnings = gbak_output::warnings(&finished.output);
        }
        if let (Job::Backup { backup: written, .. } | Job::Restore { database: written, .. }, None) =
            (job, &outcome.failure)
        {
            run.output_bytes = files::size(written).ok();
            run.indices = gbak_output::index_times(&finished.output);
        }
        outcome
    }
}

fn statement_results(finished: &Finished) -> Result<Vec<StatementResult>> {
    answers(finished)?.iter().map(|line| Ok(serde_json::from_str(line)?)).collect()
}
