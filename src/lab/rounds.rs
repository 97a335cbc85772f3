//! Makes the runs that the schedule lists, records each, and estimates the time that is left.

use std::time::{Duration, Instant};

use anyhow::Result;
use indicatif::HumanDuration;
use itertools::Itertools;

use super::disturbance::{compare_with_partners, pause_before};
use super::measure::{Measured, RunOrder, Runner};
use super::record::announce_note;
use super::schedule::{
    Schedule, Slot, longest_rest, remaining_runs, runs_without_partners, settle_rounds,
};
use crate::analysis::{self, WindowVerdict};
use crate::firebird::outcome::REPEATS_AFTER_A_CRASH;
use crate::host;
use crate::results::{
    Flag, Journal, JournalEntry, LabFolder, LateFlag, Note, Reason, RunRecord, Stopped,
};
use crate::support::pause::Pauses;
use crate::support::progress::SeriesPosition;
use crate::support::text::listed;
use crate::support::units::{counted, duration, seconds};
use crate::support::{pause, ui};

/// A case stops if all its runs of this many rounds have failed.
const ROUNDS_OF_FAILURE: u32 = 2;

/// The measuring of one lab, from where its journal stands.
pub struct Rounds<'a> {
    schedule: &'a Schedule<'a>,
    runner: &'a dyn Runner,
    journal: &'a mut Journal,
    folder: &'a LabFolder,
    pace: Pace<'a>,
    /// The pauses up to the end of the last run.
    paused: Pauses,
    /// The budget is charged for all time since this moment, when the last run ended.
    charged_until: Instant,
}

impl<'a> Rounds<'a> {
    pub fn new(
        schedule: &'a Schedule,
        runner: &'a dyn Runner,
        journal: &'a mut Journal,
        folder: &'a LabFolder,
    ) -> Self {
        Self {
            schedule,
            runner,
            journal,
            folder,
            pace: Pace::new(schedule),
            paused: pause::so_far(),
            charged_until: Instant::now(),
        }
    }

    pub fn measure_all(mut self) -> Result<()> {
        self.abandon_split_rounds()?;
        loop {
            self.settle_auto_rounds()?;
            let [next, later @ ..] = &remaining_runs(self.schedule, &self.journal.lab)[..] else {
                return Ok(());
            };
            self.measure(*next, later)?;
        }
    }

    fn is_auto(&self) -> bool {
        self.journal.lab.method.auto.is_some()
    }

    /// The looks are on record before any comparison can reach the first.
    fn settle_auto_rounds(&mut self) -> Result<()> {
        let Some(settled) = settle_rounds(self.schedule, &self.journal.lab) else {
            return Ok(());
        };
        if let Some(warning) = &settled.warning {
            announce_note(self.journal, warning)?;
        }
        let looks: Vec<String> = settled.auto.looks.iter().map(u32::to_string).collect();
        ui::say(format!(
            "The budget is {}. Each comparison is judged after {} usable rounds, and stops when \
             it is decided.",
            duration(settled.auto.budget_seconds.unwrap_or_default()),
            listed(&looks)
        ));
        self.journal.record(JournalEntry::Auto(settled.auto))
    }

    /// The machine may be in another state than before the lab stopped, so no pair of runs spans
    /// the gap.
    fn abandon_split_rounds(&mut self) -> Result<()> {
        let unpaired = runs_without_partners(self.schedule, &self.journal.lab);
        let flags: Vec<LateFlag> = unpaired
            .into_iter()
            .map(|run| LateFlag::on(run, Flag::Interrupted, Reason::RoundInterrupted))
            .collect();
        for flag in flags {
            self.journal.record(JournalEntry::Flag(flag))?;
        }
        Ok(())
    }

    fn measure(&mut self, slot: Slot, later: &[Slot]) -> Result<()> {
        let started = Instant::now();
        let order = self.order_for(slot, later);
        let Measured {
            mut run, evidence, ..
        } = if self.has_always_failed(&order.blank) {
            Measured::skipped(order.blank.clone(), Reason::EarlierRunsFailed)
        } else {
            self.measure_past_crashes(&order)?
        };
        self.pace
            .record(slot, started.elapsed(), run.engine_read_bytes);
        if self.is_auto() {
            let since = std::mem::replace(&mut self.charged_until, Instant::now());
            run.wall_seconds = Some((self.charged_until - since).as_secs_f64());
        }
        self.note_a_change_of_power()?;
        self.flag_a_pause_since_its_partner(&mut run);
        // These come first, so that no kill can leave a pair on record without its flag.
        for late in compare_with_partners(&mut run, &self.journal.lab) {
            ui::say(format!("{} was {} ({})", late.run, late.flag, late.reason));
            self.journal.record(JournalEntry::Flag(late))?;
        }
        if let Some(evidence) = &evidence {
            self.folder.store_evidence(&run.id, evidence)?;
        }
        let mut parts = vec![format!("{}: {}", order.label, result_of(&run))];
        self.journal.record(JournalEntry::Run(Box::new(run)))?;
        parts.extend(self.outlook(later));
        ui::say(parts.join("; "));
        Ok(())
    }

    /// Whether no engine has given a time in the first rounds of this run's case.
    fn has_always_failed(&self, next: &RunRecord) -> bool {
        let lab = &self.journal.lab;
        let first = lab
            .runs
            .iter()
            .filter(|run| run.case == next.case && run.round <= ROUNDS_OF_FAILURE);
        next.round > ROUNDS_OF_FAILURE
            && first.map(|run| lab.has_no_time_from(run)).all_equal_value() == Ok(true)
    }

    /// What is still to come. With `auto`, it is told when a round of a case has ended.
    fn outlook(&self, later: &[Slot]) -> Option<String> {
        if self.is_auto() {
            return if later.is_empty() {
                self.auto_outlook()
            } else {
                None
            };
        }
        if later.is_empty() {
            return None;
        }
        Some(format!(
            "about {} left",
            HumanDuration(self.pace.time_for(later)?)
        ))
    }

    fn auto_outlook(&self) -> Option<String> {
        let lab = &self.journal.lab;
        let longest = duration(longest_rest(self.schedule, lab)?);
        let comparisons = analysis::compare(lab);
        let decided = comparisons
            .iter()
            .filter(|comparison| {
                matches!(comparison.stopped, Some(Stopped::Decided | Stopped::Window))
            })
            .filter(|comparison| comparison.window != Some(WindowVerdict::Undecided));
        Some(format!(
            "{} of {} decided, at most {longest} left",
            decided.count(),
            counted(comparisons.len(), "comparison")
        ))
    }

    fn order_for(&self, slot: Slot, later: &[Slot]) -> RunOrder<'a> {
        let number = self.journal.lab.next_run_number();
        let mut series = SeriesPosition::ALONE;
        let mut counter = format!("R{number}");
        // With `auto`, the number of runs is not known beforehand.
        if !self.is_auto() {
            series = SeriesPosition {
                done: number - 1,
                total: number + later.len(),
                later: self.pace.time_for(later),
            };
            counter += &format!("/{}", series.total);
        }
        let blank = RunRecord {
            id: format!("R{number}"),
            ..self.schedule.blank_run(slot)
        };
        RunOrder {
            case: &self.schedule.cases[slot.case],
            engine: slot.engine,
            label: self.label(&counter, &blank),
            blank,
            series,
            expected_bytes: self.pace.bytes_for(slot),
        }
    }

    /// "R3/48 cold sweep on 5.0.4"
    fn label(&self, counter: &str, run: &RunRecord) -> String {
        let mut label = format!("{counter} {} {}", run.case.cache, run.case.operation);
        if self.schedule.has_several_databases {
            label += &format!(" of {}", run.case.database);
        }
        label += &format!(" on {}", run.engine);
        if run.repeat > 0 {
            label += " (repeated)";
        }
        label
    }

    /// The figures of a run that crashed on its way out cannot stand, as they may include the
    /// writing of a crash dump.
    fn measure_past_crashes(&mut self, order: &RunOrder) -> Result<Measured> {
        let mut measured = self.runner.measure(order)?;
        for _ in 0..REPEATS_AFTER_A_CRASH {
            if !measured.crashed_at_exit {
                break;
            }
            announce_note(
                self.journal,
                &Note::JobMadeAgain {
                    run: order.blank.id.clone(),
                },
            )?;
            measured = self.runner.measure(order)?;
        }
        Ok(measured)
    }

    fn note_a_change_of_power(&mut self) -> Result<()> {
        if let Some(power) = host::power()
            && self.journal.lab.host.power.as_ref() != Some(&power)
        {
            announce_note(self.journal, &Note::PowerChanged { power })?;
        }
        Ok(())
    }

    fn flag_a_pause_since_its_partner(&mut self, run: &mut RunRecord) {
        let paused_before = std::mem::replace(&mut self.paused, pause::so_far());
        let last_run = self.journal.lab.runs.last();
        let follows_a_partner = last_run.is_some_and(|last| last.is_same_attempt(run));
        if follows_a_partner
            && run.got_to_its_end()
            && let Some(reason) = pause_before(self.paused - paused_before)
        {
            run.raise(Flag::Disturbed, reason);
        }
    }
}

/// The run's time, and each status and flag with its reason.
fn result_of(run: &RunRecord) -> String {
    let mut parts: Vec<String> = run.seconds.map(seconds).into_iter().collect();
    for (mark, reason) in &run.reasons {
        parts.push(format!("{mark} ({reason})"));
    }
    parts.join(", ")
}

/// The last run of each case on each engine.
pub struct Pace<'a> {
    schedule: &'a Schedule<'a>,
    finished: Vec<PacedRun>,
}

struct PacedRun {
    slot: Slot,
    /// The time of the run, and of the copy before the run.
    took: Duration,
    read_bytes: Option<u64>,
}

/// How well a finished run predicts another. The best comes last.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Likeness {
    OtherWork,
    SameWork,
    SameCaseAndEngine,
}

impl<'a> Pace<'a> {
    pub fn new(schedule: &'a Schedule) -> Self {
        Self {
            schedule,
            finished: Vec::new(),
        }
    }

    pub fn record(&mut self, slot: Slot, took: Duration, read_bytes: Option<u64>) {
        self.finished
            .retain(|earlier| !is_same_case_and_engine(earlier.slot, slot));
        self.finished.push(PacedRun {
            slot,
            took,
            read_bytes,
        });
    }

    /// `None` before the first run.
    fn time_for(&self, slots: &[Slot]) -> Option<Duration> {
        slots
            .iter()
            .map(|&slot| Some(self.most_like(slot)?.took))
            .sum()
    }

    fn bytes_for(&self, slot: Slot) -> Option<u64> {
        let mut finished = self.finished.iter();
        finished
            .find(|run| is_same_case_and_engine(run.slot, slot))?
            .read_bytes
    }

    fn most_like(&self, slot: Slot) -> Option<&PacedRun> {
        self.finished
            .iter()
            .max_by_key(|run| self.likeness(run.slot, slot))
    }

    fn likeness(&self, first: Slot, second: Slot) -> Likeness {
        let cases = &self.schedule.cases;
        if is_same_case_and_engine(first, second) {
            Likeness::SameCaseAndEngine
        } else if first.case == second.case
            || cases[first.case]
                .key
                .differs_only_in_cache(&cases[second.case].key)
        {
            Likeness::SameWork
        } else {
            Likeness::OtherWork
        }
    }
}

fn is_same_case_and_engine(first: Slot, second: Slot) -> bool {
    first.case == second.case && first.engine == second.engine
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use anyhow::bail;

    use super::*;
    use crate::analysis::{Verdict, fixtures};
    use crate::firebird::failure::Failure;
    use crate::firebird::job::Job;
    use crate::firebird::root::Root;
    use crate::firebird::session::Session;
    use crate::lab::measure::{Measured, RunOrder, Runner};
    use crate::lab::schedule::Schedule;
    use crate::matrix;
    use crate::results::{
        AutoRounds, JOURNAL, LabRecord, MachineLoad, OthersLoad, RunStatus, WorkloadRecord,
    };
    use crate::workload;
    use crate::workload::*;

    const ENGINES: [&str; 3] = ["3.0", "4.0", "5.0"];

    /// What happens in one run.
    #[derive(Clone, Copy)]
    enum RunEvent {
        Quiet,
        BusyNeighbour,
        EngineFails,
        EngineCrashesAtExit,
        LabStops,
    }

    /// Chooses the event from the run and the number of calls before it.
    type EventPlan = fn(&RunRecord, usize) -> RunEvent;

    struct FakeWorkload {
        name: &'static str,
        events: EventPlan,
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

        fn check_engine(&self, _: &EngineOffer) -> Result<()> {
            Ok(())
        }

        fn run(&self, _: &mut dyn Bench, run: &mut RunRecord) -> Result<WorkOutcome> {
            let event = (self.events)(run, self.calls.get());
            self.calls.set(self.calls.get() + 1);
            let mut outcome = WorkOutcome::default();
            let mut others_cpu_seconds = 0.0;
            match event {
                RunEvent::Quiet => {}
                RunEvent::BusyNeighbour => others_cpu_seconds = 1.5,
                RunEvent::EngineFails => {
                    outcome.engine.failure = Some(Failure::new(Reason::TimedOut))
                }
                RunEvent::EngineCrashesAtExit => {
                    outcome.engine.failure = Some(Failure::message("it crashed"));
                    outcome.engine.crashed_at_exit = true;
                }
                RunEvent::LabStops => bail!("the disk is full"),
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

        /// Starts or resumes the lab, and returns what its journal then holds. `events` is for `a`.
        fn run(&self, events: EventPlan) -> LabRecord {
            let text = format!(
                "engines: {ENGINES:?}\ndatabases: orders.fbk\nrounds: {}",
                self.rounds
            );
            let plan = matrix::parse(&text, "m.yaml".as_ref(), &workload::built_ins()).unwrap();
            let workloads = [fake("a", events), fake("b", quiet)];
            let folder = LabFolder::new(self.folder.path());
            let mut journal = Journal::reopen(&folder.file(JOURNAL)).unwrap();
            let schedule = Schedule::of(&plan, &workloads);
            let ended =
                Rounds::new(&schedule, &NoEngine::default(), &mut journal, &folder).measure_all();
            assert_eq!(
                ended.is_ok(),
                remaining_runs(&schedule, &journal.lab).is_empty()
            );
            folder.load().unwrap()
        }
    }

    fn fake(name: &'static str, events: EventPlan) -> Box<dyn Workload> {
        Box::new(FakeWorkload {
            name,
            events,
            calls: Cell::new(0),
        })
    }

    fn quiet(_: &RunRecord, _: usize) -> RunEvent {
        RunEvent::Quiet
    }

    fn when(condition: bool, event: RunEvent) -> RunEvent {
        if condition { event } else { RunEvent::Quiet }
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
        let lab = FakeLab::new().run(|_, call| when(call == 4, RunEvent::BusyNeighbour));
        assert_eq!(order_of(&lab), "a345 b345 a45!3 a453 b453 a534 b534");
        assert!(matches!(
            lab.runs[7].typed_reasons["disturbed"],
            Reason::OthersLoad(_)
        ));
    }

    #[test]
    fn a_neighbour_beside_the_baseline_flags_the_baseline() {
        let lab = FakeLab::new().run(|_, call| when(call == 0, RunEvent::BusyNeighbour));
        assert_eq!(order_of(&lab), "a3!45 a345 b345 a453 b453 a534 b534");
    }

    #[test]
    fn a_steady_neighbour_disturbs_no_run() {
        let lab = FakeLab::new().run(|_, _| RunEvent::BusyNeighbour);
        assert_eq!(order_of(&lab), "a345 b345 a453 b453 a534 b534");
    }

    #[test]
    fn repeats_end_at_two_for_a_round_and_at_half_of_the_lab() {
        let lab = FakeLab::new().run(|run, _| when(run.engine == "5.0", RunEvent::BusyNeighbour));
        assert_eq!(
            order_of(&lab),
            "a345! a345! a345! b345 a45!3 a45!3 b453 a5!34 b534"
        );
    }

    #[test]
    fn a_failed_run_is_kept_and_not_repeated() {
        let lab = FakeLab::new().run(|_, call| when(call == 1, RunEvent::EngineFails));
        assert_eq!(lab.runs.len(), 18);
        assert_eq!(lab.runs[1].status, RunStatus::Timeout);
    }

    #[test]
    fn a_case_whose_runs_all_fail_stops_and_the_others_go_on() {
        let lab = FakeLab::with_rounds("4").run(|_, _| RunEvent::EngineFails);
        let count = |status| lab.runs.iter().filter(|run| run.status == status).count();
        let statuses = [RunStatus::Timeout, RunStatus::Skipped, RunStatus::Ok];
        assert_eq!(statuses.map(count), [6, 6, 12]);
    }

    #[test]
    fn a_run_that_crashes_on_its_way_out_is_made_again_but_not_for_ever() {
        let once = FakeLab::new().run(|_, call| when(call == 0, RunEvent::EngineCrashesAtExit));
        assert!(once.runs[0].is_ok());
        assert!(once.has_note(&Note::JobMadeAgain { run: "R1".into() }));
        let always = FakeLab::new().run(|_, call| when(call < 3, RunEvent::EngineCrashesAtExit));
        assert_eq!(always.runs[0].status, RunStatus::Failed);
        assert!(always.runs[1].is_ok());
    }

    #[test]
    fn a_lab_that_stopped_between_rounds_resumes_with_no_run_made_twice() {
        let lab = FakeLab::new();
        assert_eq!(
            order_of(&lab.run(|_, call| when(call == 3, RunEvent::LabStops))),
            "a345 b345"
        );
        assert_eq!(order_of(&lab.run(quiet)), "a345 b345 a453 b453 a534 b534");
        assert_eq!(lab.run(|_, _| RunEvent::LabStops).runs.len(), 18);
    }

    #[test]
    fn an_attempt_that_was_cut_in_two_starts_again_however_often_that_happens() {
        let lab = FakeLab::new();
        for _ in 0..4 {
            lab.run(|_, call| when(call == 1, RunEvent::LabStops));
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
        let stopped = lab.run(|_, call| when(call == 4, RunEvent::LabStops));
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
}
