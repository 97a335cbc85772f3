//! Jobs that run in order on one copy: a single job, a night with its bystanders, or an upgrade.
//! Only the first job finds the cache as the matrix asks.

use std::time::Duration;

use anyhow::Result;

use super::bench::{Bench, Input, Needs, Output, PlainBench, RunSite, TimedJob};
use super::contract::{AddedSwitches, EngineOffer, WorkOutcome, Workload};
use super::maintenance::{BACKUP, OneJob, RESTORE};
use super::script::short_digest;
use crate::firebird::job::{Job, Proof};
use crate::firebird::script::Script;
use crate::firebird::session::{JobWithBystanders, Reply, Request, Session};
use crate::firebird::statement::Statement;
use crate::matrix::{BystandersSpec, NightSpec};
use crate::results::{
    BystanderWaits, Note, OperationKind, Reason, RunRecord, StepRecord, Via, WorkloadRecord,
};
use crate::support::error::refuse;
use crate::support::files;

/// One job or several. A single job is a night of one step.
pub struct Night {
    /// `None` for a job that the matrix lists by itself, without `run` or `steps`. Such a job is
    /// stored under its own name, and without steps.
    pub spec: Option<NightSpec>,
    pub steps: Vec<Box<dyn OneJob>>,
}

impl Night {
    fn bystanders(&self) -> Option<&BystandersSpec> {
        self.spec.as_ref()?.bystanders.as_ref()
    }

    /// With bystanders, a job must run in the same process as they do.
    fn offer_for_a_step<'a>(&self, engine: &EngineOffer<'a>) -> EngineOffer<'a> {
        let via = match self.bystanders() {
            Some(_) => Via::Services,
            None => engine.via,
        };
        EngineOffer { via, ..*engine }
    }

    /// A restore that follows other steps takes the backup that they made.
    fn site_of(&self, step: &dyn OneJob, site: &RunSite) -> RunSite {
        let mut own = site.clone();
        if self.bystanders().is_some() {
            own.parallel_switch = site.workers;
        }
        if self.steps.len() > 1 && step.needs().input == Input::Backup {
            own.input = site.new_backup.clone();
            own.restore_options = site.options_for_own_backup();
        }
        own
    }

    fn time(&self, job: &Job, bench: &mut dyn Bench) -> Result<TimedJob> {
        // An earlier step may have written it.
        bench.discard_file_of(job)?;
        match self.bystanders() {
            Some(spec) => time_job_with_bystanders(spec, job, bench),
            None => bench.time_job(job),
        }
    }
}

/// Gives "night monday", or the name alone if that says its kind.
fn noun(kind: &str, name: &str) -> String {
    if name.contains(kind) {
        name.to_owned()
    } else {
        format!("{kind} {name}")
    }
}

impl Workload for Night {
    fn name(&self) -> &str {
        match &self.spec {
            Some(spec) => &spec.name,
            None => self.steps[0].name(),
        }
    }

    fn record(&self) -> WorkloadRecord {
        let Some(spec) = &self.spec else {
            return self.steps[0].record();
        };
        let kind = if self.steps.len() > 1 { "night" } else { "job" };
        WorkloadRecord {
            window_seconds: spec.window.map(|window| window.as_secs_f64()),
            bystanders: self.bystanders().is_some(),
            ..WorkloadRecord::of_kind(OperationKind::Night, noun(kind, self.name()))
        }
    }

    /// The digest covers the bystanders, so runs with them are never compared with runs without.
    fn script_digest(&self) -> Option<String> {
        self.spec.as_ref().map(short_digest)
    }

    fn load(&mut self) -> Result<()> {
        let mut has_backup = self.steps.len() == 1;
        for step in &self.steps {
            if step.needs().input == Input::Backup && !has_backup {
                return Err(refuse(
                    format!(
                        "the step `{}` of `{}` has no backup to restore",
                        step.name(),
                        self.name()
                    ),
                    "Put a gbak backup before it, or list it as an operation of its own.",
                ));
            }
            has_backup |= matches!(step.job(&RunSite::default()).proof, Proof::BackupFile(_));
        }
        Ok(())
    }

    fn needs(&self) -> Needs {
        let all: Vec<Needs> = self.steps.iter().map(|step| step.needs()).collect();
        let is_needed = |input| all.iter().any(|needs| needs.input == input);
        let has_own_sql = self.bystanders().is_some_and(|spec| spec.script.is_some());
        let input = if all[0].input == Input::Backup {
            Input::Backup
        } else if is_needed(Input::FreshCopy) || has_own_sql {
            Input::FreshCopy
        } else if is_needed(Input::MasterCopyThatItMayRepair) {
            Input::MasterCopyThatItMayRepair
        } else {
            Input::MasterCopy
        };
        let has_backup = all.iter().any(|needs| needs.output.has_backup());
        let has_database = all.iter().any(|needs| needs.output.has_database());
        Needs {
            input,
            output: match (has_backup, has_database) {
                (false, false) => Output::Nothing,
                (true, false) => Output::Backup,
                (false, true) => Output::Database,
                (true, true) => Output::BackupAndDatabase,
            },
            garbage: all.iter().any(|needs| needs.garbage),
        }
    }

    fn added_switches(&self) -> Vec<AddedSwitches> {
        self.steps
            .iter()
            .filter_map(|step| step.added_switches())
            .collect()
    }

    fn check_engine(&self, engine: &EngineOffer) -> Result<()> {
        if self.bystanders().is_some() {
            engine.check_is_loadable(self.name())?;
        }
        let offer = self.offer_for_a_step(engine);
        self.steps
            .iter()
            .try_for_each(|step| step.check_engine(&offer))
    }

    /// A night without one of its steps would be another night.
    fn skip_reason(&self, engine: &EngineOffer) -> Option<Reason> {
        let offer = self.offer_for_a_step(engine);
        self.steps.iter().find_map(|step| step.skip_reason(&offer))
    }

    fn notes(&self, engine: &EngineOffer) -> Vec<Note> {
        let offer = self.offer_for_a_step(engine);
        self.steps
            .iter()
            .filter_map(|step| step.note(&offer))
            .collect()
    }

    fn run(&self, bench: &mut dyn Bench, run: &mut RunRecord) -> Result<WorkOutcome> {
        for step in &self.steps {
            step.prepare(bench)?;
        }
        if self.bystanders().is_some() {
            make_second_database(bench)?;
        }
        let mut whole = WorkOutcome::default();
        for step in &self.steps {
            let site = self.site_of(step.as_ref(), bench.site());
            let job = step.job(&site);
            let timed = self.time(&job, bench)?;
            record_output(&job, &timed, run);
            if self.spec.is_some() {
                record_step(step.name(), &timed, run);
            }
            let outcome = step.review(timed, &site, run);
            whole.engine.go_on_with(outcome.engine);
            // The other steps of a night have work, even if its sweep has none.
            whole.no_work = outcome.no_work.filter(|_| self.steps.len() == 1);
            if whole.engine.failure.is_some() {
                break;
            }
        }
        Ok(whole)
    }

    /// A bundle carries only single jobs.
    fn plain_commands(&self, bench: &PlainBench) -> String {
        if self.spec.is_some() {
            return String::new();
        }
        let step = &self.steps[0];
        let input = step.needs().input;
        let job = step.job(&bench.site(input));
        let preparation = bench.preparing_line(input) + &step.plain_preparation(bench);
        format!("{preparation}{}\n", job.tool_line())
    }
}

fn record_step(name: &str, timed: &TimedJob, run: &mut RunRecord) {
    let bystanders = match timed.reply {
        Some(Reply::Waits { waits, .. }) => Some(waits),
        _ => None,
    };
    run.bystanders = run
        .bystanders
        .into_iter()
        .chain(bystanders)
        .reduce(BystanderWaits::and);
    run.steps.push(StepRecord {
        name: name.to_owned(),
        seconds: timed.seconds,
        bystanders,
    });
}

/// Notes the size of the file that a job wrote, if it worked.
fn record_output(job: &Job, timed: &TimedJob, run: &mut RunRecord) {
    if timed.outcome.failure.is_none()
        && let Some(written) = job.written_file()
    {
        run.output_bytes = files::size(written).ok();
    }
}

const PAGE_SIZE: u32 = 8192;

/// The database is empty and stays in the cache, so a wait for it is the engine's doing.
fn make_second_database(bench: &dyn Bench) -> Result<()> {
    let database = &bench.site().side_database;
    bench
        .root()
        .create_database(database, PAGE_SIZE, [], &mut drop)?;
    files::sync(database)
}

/// The waits are in the reply.
fn time_job_with_bystanders(
    spec: &BystandersSpec,
    job: &Job,
    bench: &mut dyn Bench,
) -> Result<TimedJob> {
    let root = bench.root();
    let script = spec.script.as_ref();
    let request = JobWithBystanders {
        job: root.with_usable_path(job).service_request(),
        database: (job.proof != Proof::RestoredDatabase).then(|| job.database.clone()),
        second_database: bench.site().side_database.clone(),
        validation_log: job.needs_exclusive_access().then(|| root.log_file()),
        connection: script.map(Script::connection).unwrap_or_default(),
        statements: statements_of(script),
        rate: spec.rate,
    };
    let session = Session::of_long(Request::RunWithBystanders(Box::new(request)));
    bench.time_job_in(session, job)
}

/// Each statement gets a transaction of its own, so the script's are left out.
fn statements_of(script: Option<&Script>) -> Vec<Statement> {
    let all = script.into_iter().flat_map(Script::statements);
    let mut statements: Vec<Statement> = all
        .filter(|statement| !statement.ends_transaction() && !statement.starts_with("SET"))
        .collect();
    for statement in &mut statements {
        statement.mode.is_auto_ddl = false;
    }
    if statements.is_empty() {
        statements.push(Statement::trivial());
    }
    statements
}

/// The operation `upgrade`.
pub struct Upgrade {
    pub name: String,
    /// The downtime that the migration may take.
    pub window: Option<Duration>,
}

impl Upgrade {
    pub const NAME: &str = "upgrade";
}

impl Workload for Upgrade {
    fn name(&self) -> &str {
        &self.name
    }

    fn record(&self) -> WorkloadRecord {
        WorkloadRecord {
            window_seconds: self.window.map(|window| window.as_secs_f64()),
            ..WorkloadRecord::of_kind(OperationKind::Upgrade, noun(Self::NAME, &self.name))
        }
    }

    fn script_digest(&self) -> Option<String> {
        None
    }

    fn needs(&self) -> Needs {
        Needs {
            input: Input::OldEnginesCopy,
            output: Output::BackupAndDatabase,
            garbage: false,
        }
    }

    fn added_switches(&self) -> Vec<AddedSwitches> {
        [BACKUP, RESTORE]
            .iter()
            .filter_map(OneJob::added_switches)
            .collect()
    }

    fn check_engine(&self, engine: &EngineOffer) -> Result<()> {
        RESTORE.check_engine(engine)
    }

    fn run(&self, bench: &mut dyn Bench, run: &mut RunRecord) -> Result<WorkOutcome> {
        let site = bench.site().clone();
        let backup = BACKUP.job(&RunSite {
            parallel_switch: site.old_parallel_switch,
            ..site.clone()
        });
        let backed_up = bench.time_job_on_old_engine(&backup)?;
        record_step(BACKUP.name, &backed_up, run);
        if backed_up.outcome.failure.is_some() {
            return Ok(backed_up.outcome.into());
        }
        let site = RunSite {
            input: site.new_backup.clone(),
            restore_options: site.options_for_own_backup(),
            ..site
        };
        let restore = RESTORE.job(&site);
        let restored = bench.time_job(&restore)?;
        record_output(&restore, &restored, run);
        record_step(RESTORE.name, &restored, run);
        let mut whole = backed_up.outcome;
        whole.go_on_with(RESTORE.review(restored, &site, run).engine);
        Ok(whole.into())
    }

    /// A bundle carries no upgrade.
    fn plain_commands(&self, _: &PlainBench) -> String {
        String::new()
    }
}
