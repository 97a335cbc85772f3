//! The schedule, resuming and disturbance, played through with a workload that needs no engine.

use std::cell::Cell;

use anyhow::{Result, bail};

use super::Rounds;
use crate::analysis::{self, Verdict, fixtures};
use crate::firebird::failure::Failure;
use crate::firebird::job::Job;
use crate::firebird::root::Root;
use crate::firebird::session::Session;
use crate::lab::measure::{Measured, RunOrder, Runner};
use crate::lab::schedule::Schedule;
use crate::matrix;
use crate::results::{
    AutoRounds, Flag, JOURNAL, Journal, LabFolder, LabRecord, MachineLoad, Note, OthersLoad,
    Reason, RunRecord, RunStatus, WorkloadRecord,
};
use crate::workload::{self, *};

const ENGINES: [&str; 3] = ["3.0", "4.0", "5.0"];

/// What befalls one run.
#[derive(Clone, Copy)]
enum Fate {
    Quiet,
    BusyNeighbour,
    EngineFails,
    EngineCrashesAtExit,
    LabStops,
}

/// It is given the run and the number of calls before it.
type Fortune = fn(&RunRecord, usize) -> Fate;

struct FakeWorkload {
    name: &'static str,
    fortune: Fortune,
    calls: Cell<usize>,
}

impl Workload for FakeWorkload {
    fn name(&self) -> &str {
        self.name
    }

    fn record(&self) -> WorkloadRecord {
        WorkloadRecord::maintenance("fake -x", "faking")
    }

    fn script_digest(&self) -> Option<String> {
        None
    }

    fn needs(&self) -> Needs {
        Needs {
            input: Input::MasterCopy,
            output: Output::Nothing,
            garbage: false,
        }
    }

    fn added_switches(&self) -> Vec<AddedSwitches> {
        Vec::new()
    }

    fn check_engine(&self, _: &EngineOffer) -> Result<()> {
        Ok(())
    }

    fn run(&self, _: &mut dyn Bench, run: &mut RunRecord) -> Result<WorkOutcome> {
        let fate = (self.fortune)(run, self.calls.get());
        self.calls.set(self.calls.get() + 1);
        let mut outcome = WorkOutcome::default();
        let mut others_cpu_seconds = 0.0;
        match fate {
            Fate::Quiet => {}
            Fate::BusyNeighbour => others_cpu_seconds = 1.5,
            Fate::EngineFails => outcome.engine.failure = Some(Failure::new(Reason::TimedOut)),
            Fate::EngineCrashesAtExit => {
                outcome.engine.failure = Some(Failure::message("it crashed"));
                outcome.engine.crashed_at_exit = true;
            }
            Fate::LabStops => bail!("the disk is full"),
        }
        run.seconds = Some(1.0);
        run.machine = Some(MachineLoad {
            cores: 2,
            cpu_seconds: 2.0,
            steal_seconds: None,
        });
        run.others = Some(OthersLoad {
            cpu_seconds: Some(others_cpu_seconds),
            ..OthersLoad::default()
        });
        Ok(outcome)
    }

    fn plain_commands(&self, _: &PlainBench) -> String {
        String::new()
    }
}

#[derive(Default)]
struct NoEngine(RunSite);

impl Bench for NoEngine {
    fn site(&self) -> &RunSite {
        &self.0
    }

    fn time_job(&mut self, _: &Job) -> Result<TimedJob> {
        bail!("there is no engine")
    }

    fn time_session(&mut self, _: Session, _: &str) -> Result<TimedJob> {
        bail!("there is no engine")
    }

    fn time_job_on_old_engine(&mut self, job: &Job) -> Result<TimedJob> {
        self.time_job(job)
    }

    fn time_job_in(&mut self, _: Session, job: &Job) -> Result<TimedJob> {
        self.time_job(job)
    }

    fn root(&self) -> &Root {
        unreachable!("there is no engine")
    }

    fn discard_file_of(&self, _: &Job) -> Result<()> {
        Ok(())
    }

    fn add_output(&mut self, _: &str) {}
}

impl Runner for NoEngine {
    fn measure(&self, order: &RunOrder) -> Result<Measured> {
        let mut run = order.blank.clone();
        let outcome = order.case.workload.run(&mut Self::default(), &mut run)?;
        Ok(Measured::new(run, &outcome.engine))
    }
}

/// A lab of three engines, the operations `a` and `b`, and three rounds unless told otherwise.
struct FakeLab {
    folder: tempfile::TempDir,
    rounds: &'static str,
}

impl FakeLab {
    fn new() -> Self {
        Self::with_rounds("3")
    }

    fn with_rounds(rounds: &'static str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut record = fixtures::lab(&ENGINES, Vec::new());
        record.method.auto = (rounds == "auto").then(AutoRounds::default);
        record.host.power = crate::host::power();
        Journal::create(&folder.path().join(JOURNAL), record).unwrap();
        Self { folder, rounds }
    }

    /// Starts or resumes the lab, and returns what its journal then holds. `fortune` is for `a`.
    fn run(&self, fortune: Fortune) -> LabRecord {
        let text = format!(
            "engines: {ENGINES:?}\ndatabases: orders.fbk\nrounds: {}",
            self.rounds
        );
        let plan = matrix::parse(&text, "m.yaml".as_ref(), &workload::built_ins()).unwrap();
        let workloads = [fake("a", fortune), fake("b", quiet)];
        let folder = LabFolder::new(self.folder.path());
        let mut journal = Journal::reopen(&folder.file(JOURNAL)).unwrap();
        let schedule = Schedule::of(&plan, &workloads);
        let ended =
            Rounds::new(&schedule, &NoEngine::default(), &mut journal, &folder).measure_all();
        assert_eq!(ended.is_ok(), schedule.remaining(&journal.lab).is_empty());
        folder.load().unwrap()
    }
}

fn fake(name: &'static str, fortune: Fortune) -> Box<dyn Workload> {
    Box::new(FakeWorkload {
        name,
        fortune,
        calls: Cell::new(0),
    })
}

fn quiet(_: &RunRecord, _: usize) -> Fate {
    Fate::Quiet
}

fn when(condition: bool, fate: Fate) -> Fate {
    if condition { fate } else { Fate::Quiet }
}

/// Each attempt as its operation and its engines' major versions. A flagged run has a `!`.
fn order_of(lab: &LabRecord) -> String {
    let mut text = String::new();
    for attempt in lab.runs.chunk_by(RunRecord::is_same_attempt) {
        text += &format!(" {}", attempt[0].case.operation);
        for run in attempt {
            text += &run.engine[..1];
            text += &"!".repeat(run.flags.len());
        }
    }
    text.trim_start().to_owned()
}

#[test]
fn rounds_interleave_and_the_engine_order_rotates() {
    let lab = FakeLab::new().run(quiet);
    assert_eq!(order_of(&lab), "a345 b345 a453 b453 a534 b534");
    assert!(lab.runs.iter().all(RunRecord::is_ok));
    assert_eq!(lab.runs[17].id, "R18");
    assert_eq!(lab.runs[0].case.phrase(), "cold faking");
}

#[test]
fn a_disturbed_run_repeats_its_round_for_every_engine_at_once() {
    let lab = FakeLab::new().run(|_, call| when(call == 4, Fate::BusyNeighbour));
    assert_eq!(order_of(&lab), "a345 b345 a45!3 a453 b453 a534 b534");
    assert!(matches!(
        lab.runs[7].typed_reasons["disturbed"],
        Reason::OthersLoad(_)
    ));
}

#[test]
fn a_neighbour_beside_the_baseline_flags_the_baseline() {
    let lab = FakeLab::new().run(|_, call| when(call == 0, Fate::BusyNeighbour));
    assert_eq!(order_of(&lab), "a3!45 a345 b345 a453 b453 a534 b534");
}

#[test]
fn a_steady_neighbour_disturbs_no_run() {
    let lab = FakeLab::new().run(|_, _| Fate::BusyNeighbour);
    assert_eq!(order_of(&lab), "a345 b345 a453 b453 a534 b534");
}

#[test]
fn repeats_end_at_two_for_a_round_and_at_half_of_the_lab() {
    let lab = FakeLab::new().run(|run, _| when(run.engine == "5.0", Fate::BusyNeighbour));
    assert_eq!(
        order_of(&lab),
        "a345! a345! a345! b345 a45!3 a45!3 b453 a5!34 b534"
    );
}

#[test]
fn a_failed_run_is_kept_and_not_repeated() {
    let lab = FakeLab::new().run(|_, call| when(call == 1, Fate::EngineFails));
    assert_eq!(lab.runs.len(), 18);
    assert_eq!(lab.runs[1].status, RunStatus::Timeout);
}

#[test]
fn a_run_that_crashes_on_its_way_out_is_made_again_but_not_for_ever() {
    let once = FakeLab::new().run(|_, call| when(call == 0, Fate::EngineCrashesAtExit));
    assert!(once.runs[0].is_ok());
    assert!(once.has_note(&Note::RunMadeAgain { run: "R1".into() }));
    let always = FakeLab::new().run(|_, call| when(call < 3, Fate::EngineCrashesAtExit));
    assert_eq!(always.runs[0].status, RunStatus::Failed);
    assert!(always.runs[1].is_ok());
}

#[test]
fn a_lab_that_stopped_between_rounds_resumes_with_no_run_made_twice() {
    let lab = FakeLab::new();
    assert_eq!(
        order_of(&lab.run(|_, call| when(call == 3, Fate::LabStops))),
        "a345 b345"
    );
    assert_eq!(order_of(&lab.run(quiet)), "a345 b345 a453 b453 a534 b534");
    assert_eq!(lab.run(|_, _| Fate::LabStops).runs.len(), 18);
}

#[test]
fn an_attempt_that_was_cut_in_two_starts_again_however_often_that_happens() {
    let lab = FakeLab::new();
    for _ in 0..4 {
        lab.run(|_, call| when(call == 1, Fate::LabStops));
    }
    let resumed = lab.run(quiet);
    assert_eq!(
        order_of(&resumed),
        "a3! a3! a3! a3! a345 b345 a453 b453 a534 b534"
    );
    assert!(resumed.runs[3].has(Flag::Interrupted));
}

#[test]
fn a_resumed_lab_with_auto_rounds_ends_as_an_unbroken_one() {
    let unbroken = FakeLab::with_rounds("auto").run(quiet);
    assert_eq!(
        order_of(&unbroken),
        "a345 b345 a453 b453 a534 b534 a345 b345"
    );

    let lab = FakeLab::with_rounds("auto");
    let stopped = lab.run(|_, call| when(call == 4, Fate::LabStops));
    assert_eq!(stopped.method.auto, unbroken.method.auto);
    assert_eq!(stopped.method.rounds, 100);
    let resumed = lab.run(quiet);
    assert_eq!(
        order_of(&resumed),
        "a345 b345 a4! a453 b453 a534 b534 a345 b345"
    );
    assert_eq!(verdicts_of(&resumed), verdicts_of(&unbroken));
}

fn verdicts_of(lab: &LabRecord) -> Vec<Verdict> {
    let comparisons = analysis::compare(lab);
    comparisons
        .iter()
        .map(|comparison| comparison.verdict)
        .collect()
}
