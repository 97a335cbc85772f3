//! Measures every run that the journal does not have yet.

use std::time::Instant;

use anyhow::Result;
use indicatif::HumanDuration;

use crate::analysis;
use crate::firebird::outcome::REPEATS_AFTER_A_CRASH;
use crate::host;
use crate::lab::disturbance::{hold_against_partners, pause_before};
use crate::lab::measure::{Measured, RunOrder, Runner};
use crate::lab::pace::Pace;
use crate::lab::record::announce_note;
use crate::lab::schedule::{Schedule, Slot, longest_rest, settle_rounds};
use crate::results::{
    Flag, Journal, JournalEntry, LabFolder, LateFlag, Note, Reason, RunRecord, Stopped,
};
use crate::support::pause::{self, Pauses};
use crate::support::progress::SeriesPosition;
use crate::support::text::listed;
use crate::support::ui;
use crate::support::units::{counted, duration, seconds};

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
            let [next, later @ ..] = &self.schedule.remaining(&self.journal.lab)[..] else {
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
        let lonely = self.schedule.without_partners(&self.journal.lab);
        let flags: Vec<LateFlag> = lonely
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
        } = self.measure_past_crashes(&order)?;
        self.pace
            .record(slot, started.elapsed(), run.engine_read_bytes);
        if self.is_auto() {
            let since = std::mem::replace(&mut self.charged_until, Instant::now());
            run.wall_seconds = Some((self.charged_until - since).as_secs_f64());
        }
        self.note_a_change_of_power()?;
        self.flag_a_pause_since_its_partner(&mut run);
        // These come first, so that no kill can leave a pair on record without its flag.
        for late in hold_against_partners(&mut run, &self.journal.lab) {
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
            .filter(|comparison| comparison.stopped == Some(Stopped::Decided));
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
                &Note::RunMadeAgain {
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

/// Its time, and each status and flag with its reason.
fn result_of(run: &RunRecord) -> String {
    let mut parts: Vec<String> = run.seconds.map(seconds).into_iter().collect();
    for (mark, reason) in &run.reasons {
        parts.push(format!("{mark} ({reason})"));
    }
    parts.join(", ")
}
