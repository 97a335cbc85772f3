//! Jobs that run in order on one copy. Only the first finds the cache as the matrix asks.

use anyhow::Result;

use super::bench::{Bench, RunSite, TimedJob};
use super::bystanders;
use super::contract::{AddedSwitches, EngineOffer, WorkOutcome, Workload};
use super::maintenance::{OneJob, record_output};
use super::needs::{Input, Needs, Output};
use super::plain::PlainBench;
use super::script::short_digest;
use crate::firebird::job::{Job, Proof};
use crate::firebird::session::Reply;
use crate::matrix::NightSpec;
use crate::results::{
    BystanderWaits, Note, OperationKind, Reason, RunRecord, StepRecord, Via, WorkloadRecord,
};
use crate::support::error::refuse;

/// An operation with `run` or `steps`.
pub struct Night {
    pub spec: NightSpec,
    /// One for each of the spec's.
    pub steps: Vec<Box<dyn OneJob>>,
}

impl Night {
    /// With bystanders, a job must run in the same process as they do.
    fn offer_for_a_step<'a>(&self, engine: &EngineOffer<'a>) -> EngineOffer<'a> {
        let via = match self.spec.bystanders {
            Some(_) => Via::Services,
            None => engine.via,
        };
        EngineOffer { via, ..*engine }
    }

    /// A restore that follows other steps takes the backup that they made.
    fn site_of(&self, step: &dyn OneJob, site: &RunSite) -> RunSite {
        let mut own = site.clone();
        if self.spec.bystanders.is_some() {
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
        match &self.spec.bystanders {
            Some(spec) => bystanders::time_job(spec, job, bench),
            None => bench.time_job(job),
        }
    }
}

impl Workload for Night {
    fn name(&self) -> &str {
        &self.spec.name
    }

    fn record(&self) -> WorkloadRecord {
        let name = self.name();
        let kind = if self.steps.len() > 1 { "night" } else { "job" };
        let noun = if name.contains(kind) {
            name.to_owned()
        } else {
            format!("{kind} {name}")
        };
        WorkloadRecord {
            window_seconds: self.spec.window.map(|window| window.as_secs_f64()),
            bystanders: self.spec.bystanders.is_some(),
            ..WorkloadRecord::of_kind(OperationKind::Night, noun)
        }
    }

    /// It covers the bystanders, so runs with them are never compared with runs without.
    fn script_digest(&self) -> Option<String> {
        Some(short_digest(&self.spec))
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
        let has_own_sql = self
            .spec
            .bystanders
            .iter()
            .any(|those| those.script.is_some());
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
        if self.spec.bystanders.is_some() {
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
        if self.spec.bystanders.is_some() {
            bystanders::make_second_database(bench)?;
        }
        let mut whole = WorkOutcome::default();
        for step in &self.steps {
            let site = self.site_of(step.as_ref(), bench.site());
            let job = step.job(&site);
            let timed = self.time(&job, bench)?;
            record_output(&job, &timed, run);
            record_step(step.name(), &timed, run);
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

    /// A bundle does not carry it.
    fn plain_commands(&self, _: &PlainBench) -> String {
        String::new()
    }
}

pub fn record_step(name: &str, timed: &TimedJob, run: &mut RunRecord) {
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
