//! The operator's own command. It runs with their switches, and with none but a guard added.

use anyhow::{Context, Result};

use super::bench::{Bench, Input, Needs, Output, PlainBench, RunSite, TimedJob};
use super::contract::{AddedSwitches, EngineOffer, WorkOutcome};
use super::maintenance::{OneJob, RESTORE};
use crate::firebird::command::{Action, CommandFiles, OwnCommand};
use crate::firebird::conditions::Condition;
use crate::firebird::failure::Failure;
use crate::firebird::job::Job;
use crate::firebird::schema::Catalog;
use crate::results::{Note, Reason, RunRecord, Via, WorkloadRecord};

const TOO_MANY_WORKERS: &str = "Wrong parallel workers value";

/// gbak itself reports an unexpected end of the backup.
const DIRECT_IO_FAULT: &str = "this is a fault of Firebird: with -direct_io, its restore reads into \
    a buffer that is not aligned. The backup is not damaged. Leave -direct_io out of the restore";

/// A command with its text.
pub struct CommandJob {
    name: String,
    command: OwnCommand,
}

impl CommandJob {
    pub fn new(command: OwnCommand) -> Self {
        Self {
            name: command.to_string(),
            command,
        }
    }

    /// The backups that an increment of nbackup builds on.
    fn lower_levels(&self, site: &RunSite) -> Vec<Job> {
        let Action::PhysicalBackup { level } = self.command.action else {
            return Vec::new();
        };
        let backup_at = |lower| self.command.physical_backup(files_of(site), lower);
        (0..level).map(backup_at).collect()
    }
}

fn files_of(site: &RunSite) -> CommandFiles<'_> {
    CommandFiles {
        input: &site.input,
        new_backup: &site.new_backup,
        new_database: &site.new_database,
    }
}

impl OneJob for CommandJob {
    fn name(&self) -> &str {
        &self.name
    }

    fn record(&self) -> WorkloadRecord {
        WorkloadRecord::maintenance(&self.name, &self.name)
    }

    fn needs(&self) -> Needs {
        let garbage = self.command.collects_garbage();
        let (input, output) = match self.command.action {
            Action::Backup if garbage => (Input::FreshCopy, Output::Backup),
            Action::Backup => (Input::MasterCopy, Output::Backup),
            Action::Restore => (Input::Backup, Output::Database),
            Action::Validate => (Input::MasterCopyThatItMayRepair, Output::Nothing),
            Action::Sweep | Action::Mend => (Input::FreshCopy, Output::Nothing),
            Action::Statistics => (Input::MasterCopy, Output::Nothing),
            // It writes its history into the database.
            Action::PhysicalBackup { .. } => (Input::FreshCopy, Output::Backup),
        };
        Needs {
            input,
            output,
            garbage,
        }
    }

    fn added_switches(&self) -> Option<AddedSwitches> {
        Some(AddedSwitches {
            command: self.name.clone(),
            switches: self.command.guard()?.to_owned(),
        })
    }

    fn skip_reason(&self, engine: &EngineOffer) -> Option<Reason> {
        let tools = engine
            .kit
            .tools_build
            .as_ref()
            .filter(|_| engine.via == Via::Tools);
        let of_engine = self.command.lacking_in(engine.kit.build.version.major());
        let of_tools = tools.and_then(|tools| self.command.lacking_in(tools.version.major()));
        let (switch, since) = of_engine.or(of_tools)?;
        Some(Reason::LacksSwitch {
            switch: switch.to_owned(),
            since,
            is_of_the_tools: of_engine.is_none(),
        })
    }

    /// A backup's workers are connections of its own, which the configuration does not limit.
    fn note(&self, engine: &EngineOffer) -> Option<Note> {
        let asked = self.command.workers()?;
        let is_limited = self.command.action != Action::Backup && asked > engine.max_workers;
        (is_limited && self.skip_reason(engine).is_none()).then(|| Note::WorkersLimited {
            engine: engine.name.to_owned(),
            asked,
            allowed: engine.max_workers,
        })
    }

    /// An increment needs the lower levels, and something that has changed since.
    fn prepare(&self, bench: &dyn Bench) -> Result<()> {
        let Action::PhysicalBackup { level } = self.command.action else {
            return Ok(());
        };
        for job in self.lower_levels(bench.site()) {
            let made = bench.root().perform(&job, &mut drop);
            made.with_context(|| format!("cannot make the level that `{}` builds on", self.name))?;
            bench.discard_file_of(&job)?;
        }
        if level > 0 {
            Catalog::of(bench.root(), &bench.site().input).age(&mut drop)?;
        }
        Ok(())
    }

    fn plain_preparation(&self, bench: &PlainBench) -> String {
        let mut lines = String::new();
        for job in self.lower_levels(&bench.site(Input::FreshCopy)) {
            let written = job.written_file().unwrap_or(&job.database).display();
            lines += &format!("{}\nrm {written}\n", job.tool_line());
        }
        if !lines.is_empty() {
            lines += "# fblab then locks every tenth row, so that the next level has changes.\n";
        }
        lines
    }

    fn job(&self, site: &RunSite) -> Job {
        self.command.job(files_of(site))
    }

    fn review(&self, timed: TimedJob, site: &RunSite, run: &mut RunRecord) -> WorkOutcome {
        match self.command.action {
            Action::Restore => {
                let mut outcome = RESTORE.review(timed, site, run);
                if let Some(failure) = &mut outcome.engine.failure
                    && self.command.has_direct_io()
                    && failure.conditions.has(Condition::DamagedBackup)
                {
                    *failure = Failure::message(DIRECT_IO_FAULT);
                }
                // A note says that, and it is no fault of the database.
                run.restore_warnings
                    .retain(|warning| !warning.contains(TOO_MANY_WORKERS));
                outcome
            }
            Action::Sweep => WorkOutcome {
                engine: timed.outcome,
                no_work: site.no_garbage.clone(),
            },
            _ => timed.outcome.into(),
        }
    }
}
