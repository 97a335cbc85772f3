//! The single jobs that are built into fblab, and what every single job must be able to say.
//!
//! To add a built-in job, write a constant like `MEND`, and add it to `ALL`.

use anyhow::Result;

use super::bench::{Bench, Input, Needs, Output, PlainBench, RunSite, TimedJob};
use super::contract::{AddedSwitches, EngineOffer, WorkOutcome};
use crate::firebird::failure::Failure;
use crate::firebird::gbak_output;
use crate::firebird::job::{
    BACKUP_GUARDS, BackupOptions, Job, RESTORE_GUARDS, RESTORE_TIMING, RestoreOptions, Tool,
};
use crate::firebird::versions::Feature;
use crate::results::{Note, Reason, RunRecord, Via, WorkloadRecord};
use crate::support::error::refuse;

/// One job, which is an operation by itself or a step of a night.
pub trait OneJob {
    fn name(&self) -> &str;

    fn record(&self) -> WorkloadRecord;

    fn needs(&self) -> Needs;

    fn added_switches(&self) -> Option<AddedSwitches>;

    fn check_engine(&self, _engine: &EngineOffer) -> Result<()> {
        Ok(())
    }

    fn skip_reason(&self, _engine: &EngineOffer) -> Option<Reason> {
        None
    }

    fn note(&self, _engine: &EngineOffer) -> Option<Note> {
        None
    }

    /// The untimed work that comes before the run.
    fn prepare(&self, _bench: &dyn Bench) -> Result<()> {
        Ok(())
    }

    /// The work as lines for someone without fblab.
    fn plain_preparation(&self, _bench: &PlainBench) -> String {
        String::new()
    }

    fn job(&self, site: &RunSite) -> Job;

    fn review(&self, timed: TimedJob, site: &RunSite, run: &mut RunRecord) -> WorkOutcome;
}

/// A built-in operation that is one job.
#[derive(Clone, Copy)]
pub struct BuiltInJob {
    /// The name in a matrix and in the results. Released names never change.
    pub name: &'static str,
    /// Other ways to write it in a matrix. Their words may come in any order.
    pub spellings: &'static [&'static str],
    /// What operators know it by, for the tables of a report.
    pub command: &'static str,
    /// The name in a sentence, as in "cold validation".
    pub noun: &'static str,
    /// What an editor shows beside its name.
    pub schema_description: Option<&'static str>,
    /// Whether a matrix with no `operations` measures it.
    pub is_default: bool,
    /// A command, and the switches that fblab adds to it. The report lists them.
    added_switches: Option<(&'static str, &'static [&'static str])>,
    needs: Needs,
    /// The job for the tools and for the Services API, with the proof that it worked.
    job: fn(&RunSite) -> Job,
    /// Takes more from the finished job than its proof did, and may add to the run.
    review: fn(TimedJob, &RunSite, &mut RunRecord) -> WorkOutcome,
}

/// Messages list the jobs in this order, and a lab runs the default ones in it.
pub const ALL: [BuiltInJob; 7] = [
    VALIDATE,
    ONLINE_VALIDATE,
    BACKUP,
    COLLECTING_BACKUP,
    SWEEP,
    MEND,
    RESTORE,
];

/// A full validation, with the database closed to others.
const VALIDATE: BuiltInJob = BuiltInJob {
    name: "validate",
    spellings: &[
        "validation",
        "gfix -v -full",
        "gfix -v -f",
        "gfix -validate -full",
        "gfix -validate -f",
    ],
    command: "gfix -v -full",
    noun: "validation",
    schema_description: Some("gfix -v -full"),
    is_default: true,
    added_switches: None,
    needs: Needs {
        input: Input::MasterCopyThatItMayRepair,
        output: Output::Nothing,
        garbage: false,
    },
    job: |site| Job::validate(&site.input),
    review: by_its_proof,
};

/// A validation that production can run while users work.
const ONLINE_VALIDATE: BuiltInJob = BuiltInJob {
    name: "online-validate",
    spellings: &[
        "online validation",
        "online-validation",
        "online_validation",
    ],
    command: "online validation",
    noun: "online validation",
    schema_description: None,
    is_default: true,
    added_switches: None,
    needs: Needs {
        input: Input::MasterCopy,
        output: Output::Nothing,
        garbage: false,
    },
    job: |site| Job::online_validate(&site.input),
    review: by_its_proof,
};

/// A backup that leaves the garbage where it is.
pub const BACKUP: BuiltInJob = BuiltInJob {
    name: "backup",
    spellings: &["gbak", "gbak -b -g"],
    command: "gbak -b -g",
    noun: "backup",
    schema_description: Some("gbak -b -g"),
    is_default: true,
    added_switches: Some(("gbak -b", &[BACKUP_GUARDS])),
    needs: Needs {
        input: Input::MasterCopy,
        output: Output::Backup,
        garbage: false,
    },
    job: |site| {
        let options = BackupOptions {
            workers: site.parallel_switch,
            collects_garbage: false,
        };
        Job::backup(&site.input, &site.new_backup, options)
    },
    review: by_its_proof,
};

/// A backup without `-g`, which collects garbage as it reads.
const COLLECTING_BACKUP: BuiltInJob = BuiltInJob {
    name: "gbak -b",
    spellings: &["gbak -b"],
    command: "gbak -b",
    noun: "backup with garbage collection",
    schema_description: Some("A backup that also collects garbage"),
    is_default: false,
    added_switches: Some(("gbak -b", &[BACKUP_GUARDS])),
    needs: Needs {
        input: Input::FreshCopy,
        output: Output::Backup,
        garbage: true,
    },
    job: |site| {
        let options = BackupOptions {
            workers: site.parallel_switch,
            collects_garbage: true,
        };
        Job::backup(&site.input, &site.new_backup, options)
    },
    review: by_its_proof,
};

/// A sweep, which removes the garbage of the whole database.
const SWEEP: BuiltInJob = BuiltInJob {
    name: "sweep",
    spellings: &["gfix -sweep"],
    command: "gfix -sweep",
    noun: "sweep",
    schema_description: Some("gfix -sweep"),
    is_default: true,
    added_switches: None,
    needs: Needs {
        input: Input::FreshCopy,
        output: Output::Nothing,
        garbage: true,
    },
    job: |site| Job::sweep(&site.input, site.parallel_switch),
    review: review_sweep,
};

/// A validation that also marks damaged records, so that a backup can pass over them.
const MEND: BuiltInJob = BuiltInJob {
    name: "mend",
    spellings: &["gfix -mend"],
    command: "gfix -mend",
    noun: "mend",
    schema_description: Some("gfix -mend"),
    is_default: false,
    added_switches: None,
    needs: Needs {
        input: Input::FreshCopy,
        output: Output::Nothing,
        garbage: false,
    },
    job: |site| Job::mend(&site.input),
    review: by_its_proof,
};

/// A restore of the backup that the copies were made from.
pub const RESTORE: BuiltInJob = BuiltInJob {
    name: "restore",
    spellings: &["gbak -c"],
    command: "gbak -c",
    noun: "restore",
    schema_description: Some("gbak -c, with the time of each index"),
    is_default: false,
    added_switches: Some(("gbak -c", &[RESTORE_GUARDS, RESTORE_TIMING])),
    needs: Needs {
        input: Input::Backup,
        output: Output::Database,
        garbage: false,
    },
    job: |site| {
        let options = RestoreOptions {
            workers: site.parallel_switch,
            timed: site.is_measured,
            ..site.restore_options.clone()
        };
        Job::restore(&site.input, &site.new_database, &options)
    },
    review: review_restore,
};

fn by_its_proof(timed: TimedJob, _site: &RunSite, _run: &mut RunRecord) -> WorkOutcome {
    timed.outcome.into()
}

fn review_sweep(timed: TimedJob, site: &RunSite, _run: &mut RunRecord) -> WorkOutcome {
    let mut engine = timed.outcome;
    if engine.failure.is_none()
        && let Some(wanted) = site.workers
        && let Some(had) = engine.workers
        && had != wanted
    {
        engine.failure = Some(Failure::new(Reason::WrongWorkers { had, wanted }));
    }
    WorkOutcome {
        engine,
        no_work: site.no_garbage.clone(),
    }
}

fn review_restore(timed: TimedJob, _site: &RunSite, run: &mut RunRecord) -> WorkOutcome {
    run.restore_warnings = gbak_output::texts_of(&gbak_output::warnings(&timed.output));
    if timed.outcome.failure.is_none() {
        run.indices = gbak_output::index_times(&timed.output);
    }
    timed.outcome.into()
}

impl OneJob for BuiltInJob {
    fn name(&self) -> &str {
        self.name
    }

    fn record(&self) -> WorkloadRecord {
        WorkloadRecord::maintenance(self.command, self.noun)
    }

    fn needs(&self) -> Needs {
        self.needs
    }

    fn added_switches(&self) -> Option<AddedSwitches> {
        let (command, switches) = self.added_switches?;
        Some(AddedSwitches {
            command: command.to_owned(),
            switches: switches.join(" "),
        })
    }

    /// gfix follows `ParallelWorkers` when it lacks the switch, and gbak does not.
    fn check_engine(&self, engine: &EngineOffer) -> Result<()> {
        let is_gbak = (self.job)(&RunSite::default()).tool.program == Tool::Gbak;
        let is_parallel = engine.workers.is_some_and(|workers| workers > 1);
        let tools = engine.kit.tools_build.as_ref();
        let lacks_switch = tools.is_some_and(|tools| !tools.version.has(Feature::ParallelWorkers));
        if is_gbak && is_parallel && lacks_switch && engine.via == Via::Tools {
            return Err(refuse(
                format!(
                    "the gbak in the kit of `{}` is older than its engine and has no -parallel \
                     switch",
                    engine.name
                ),
                "Use `via: services`, or an official kit.",
            ));
        }
        Ok(())
    }

    fn job(&self, site: &RunSite) -> Job {
        (self.job)(site)
    }

    fn review(&self, timed: TimedJob, site: &RunSite, run: &mut RunRecord) -> WorkOutcome {
        (self.review)(timed, site, run)
    }
}
