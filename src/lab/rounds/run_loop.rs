//! Measures every run that the journal does not have yet.

use std::time::Instant;

use anyhow::Result;
use indicatif::HumanDuration;

use crate::firebird::outcome::REPEATS_AFTER_A_CRASH;
use crate::host;
use crate::lab::disturbance::{hold_against_partners, pause_before};
use crate::lab::measure::{Measured, RunOrder, Runner};
use crate::lab::pace::Pace;
use crate::lab::record::announce_note;
use crate::lab::schedule::{Schedule, Slot};
use crate::results::{Flag, Journal, JournalEntry, LabFolder, LateFlag, Note, Reason, RunRecord};
use crate::support::pause::{self, Pauses};
use crate::support::progress::SeriesPosition;
use crate::support::ui;
use crate::support::units::seconds;

/// The measuring of one lab, from where its journal stands.
pub struct Rounds<'a> {
    schedule: &'a Schedule<'a>,
    runner: &'a dyn Runner,
    journal: &'a mut Journal,
    folder: &'a LabFolder,
    pace: Pace<'a>,
    /// The pauses up to the end of the last run.
    paused: Pauses,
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
        }
    }

    pub fn measure_all(mut self) -> Result<()> {
        self.abandon_split_rounds()?;
        while let [next, later @ ..] = &self.schedule.remaining(&self.journal.lab.runs)[..] {
            self.measure(*next, later)?;
        }
        Ok(())
    }

    /// The machine may be in another state than before the lab stopped, so no pair of runs spans
    /// the gap.
    fn abandon_split_rounds(&mut self) -> Result<()> {
        let lonely = self.schedule.without_partners(&self.journal.lab.runs);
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
        let mut line = format!("{}: {}", order.label, result_of(&run));
        self.journal.record(JournalEntry::Run(Box::new(run)))?;
        if !later.is_empty()
            && let Some(left) = self.pace.time_for(later)
        {
            line += &format!("; about {} left", HumanDuration(left));
        }
        ui::say(line);
        Ok(())
    }

    fn order_for(&self, slot: Slot, later: &[Slot]) -> RunOrder<'a> {
        let number = self.journal.lab.next_run_number();
        let series = SeriesPosition {
            done: number - 1,
            total: number + later.len(),
            later: self.pace.time_for(later),
        };
        let blank = RunRecord {
            id: format!("R{number}"),
            ..self.schedule.blank_run(slot)
        };
        RunOrder {
            case: &self.schedule.cases[slot.case],
            engine: slot.engine,
            label: self.label(&blank, series.total),
            blank,
            series,
            expected_bytes: self.pace.bytes_for(slot),
        }
    }

    /// "R3/48 cold sweep on 5.0.4"
    fn label(&self, run: &RunRecord, total: usize) -> String {
        let mut label = format!(
            "{}/{total} {} {}",
            run.id, run.case.cache, run.case.operation
        );
        if self.schedule.has_several_databases() {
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
            && run.is_ok()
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
