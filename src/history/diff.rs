//! `fblab diff`: two labs side by side.
//!
//! The labs share no rounds, so the interval is unpaired, and whatever else differed is listed.

use anyhow::Result;
use serde::Serialize;

use crate::analysis::pressure::unlike_load;
use crate::analysis::{
    self, CaseRuns, Comparison, Criterion, Difference, Doubt, GateAnswer, IdList, LabPair, Side,
    SideScript, Sides, across_cache_states, decide_gate, differences, with_ids,
};
use crate::report::accepted::accept_blocks;
use crate::report::comparisons::{cautions, findings, indices, ratios};
use crate::report::environment::differences_table;
use crate::report::formats::blocks::ColumnKind::{Number, Text};
use crate::report::formats::blocks::{Block, Table, or_na};
use crate::report::statements::{Listed, statement_sections};
use crate::report::summary::{Wording, sentences_of_diff};
use crate::results::LabRecord;
use crate::support::error::refuse;
use crate::support::text::listed;
use crate::support::units::{counted, seconds};

const UNLIKE_POWER_PLANS: &str =
    "The two labs ran under different power plans, which alone can change these times by half.";
const NO_SHARED_ROUNDS: &str =
    "The labs ran at different times, so these ratios also include any change of the host.";

/// A diff says how the second of two labs compares with the first, and what else differed.
#[derive(Serialize)]
pub struct Diff<'a> {
    #[serde(skip)]
    pub(super) labs: LabPair<'a>,
    pub(super) differences: Vec<Difference>,
    /// The first lab is the baseline.
    pub(super) comparisons: Vec<Comparison>,
    /// The number of cases that only one of the labs has.
    pub(super) unmatched: usize,
}

impl<'a> Diff<'a> {
    /// Refuses labs that have no case in common.
    pub fn of(first: &'a LabRecord, second: &'a LabRecord) -> Result<Self> {
        let labs = LabPair::new(first, second);
        let first_cases = CaseRuns::all(first);
        let second_cases = CaseRuns::all(second);
        let mut comparisons = Vec::new();
        for runs in &second_cases {
            let counterpart = first_cases
                .iter()
                .find(|other| labs.are_counterparts(other.first(), runs.first()));
            if let Some(counterpart) = counterpart {
                comparisons.push(compare(&labs, counterpart, runs));
            }
        }
        if comparisons.is_empty() {
            return Err(refuse(
                "the two labs have no case in common",
                "They need the same operation and cache state, on engines and databases of the \
                 same names.",
            ));
        }
        Ok(Self {
            labs,
            differences: differences(first, second),
            unmatched: first_cases.len() + second_cases.len() - 2 * comparisons.len(),
            comparisons: with_ids(second, across_cache_states(comparisons)),
        })
    }

    /// Answers `--fail-on`. If that is not asked, a diff passes even with a failed run.
    pub fn decide_gate(&self, criteria: &[Criterion]) -> GateAnswer {
        if criteria.is_empty() {
            return GateAnswer::Passed;
        }
        let uncompared = match self.unmatched {
            0 => None,
            count => Some(format!("only one lab has {}", counted(count, "case"))),
        };
        let labs = [self.labs.first, self.labs.second];
        decide_gate(criteria, &labs, &self.comparisons, uncompared)
    }

    /// What the second lab accepts of its own problems counts as used.
    pub fn ids(&self) -> IdList {
        let second = self.labs.second;
        let mut ids = IdList::of_comparisons(&self.comparisons);
        ids.extend(IdList::of_lab(second, &analysis::compare(second)).matched_by(&second.accept));
        ids
    }

    /// The report.
    pub fn blocks(&self) -> Vec<Block> {
        let first = name_and_start(self.labs.first);
        let second = name_and_start(self.labs.second);
        let mut blocks = vec![
            Block::Title("What changed between two labs".to_owned()),
            Block::Paragraph(format!("The first lab is {first}. The second is {second}.")),
            Block::List(summary(self)),
            Block::Heading("What differed".into()),
            differences_table(&self.differences, ["first lab", "second lab"]),
            Block::Heading("Median times".into()),
            median_times(&self.comparisons),
        ];
        let margin = self.labs.second.method.margin;
        blocks.extend(ratios(&self.comparisons, margin, Wording::TwoLabs));
        blocks.extend(findings(&self.comparisons));
        blocks.extend(accept_blocks(&self.ids(), &self.labs.second.accept));
        blocks.extend(indices(&self.comparisons));
        blocks.extend(statement_sections(&self.comparisons, Listed::Few));
        let cautions = cautions(&self.comparisons, false);
        if !cautions.is_empty() {
            blocks.extend([Block::Heading("Notes".into()), Block::List(cautions)]);
        }
        blocks
    }
}

fn compare(labs: &LabPair, first: &CaseRuns, second: &CaseRuns) -> Comparison {
    let margin = labs.second.method.margin;
    let mut sides = Sides {
        baseline: Side::new(labs.first, first, first.usable()),
        engine: Side::new(labs.second, second, second.usable()),
        is_paired: false,
        sequence: None,
        margin,
        unlike_work: edited_script(labs, first, second),
        unlike_load: unlike_load(&first.usable(), &second.usable(), margin),
    };
    // Both engines usually have one name, so reasons and evidence must say which lab they mean.
    sides.baseline.name += " (first)";
    sides.engine.name += " (second)";
    Comparison {
        baseline: first.first().engine.clone(),
        engine: second.first().engine.clone(),
        ..Comparison::of(&sides)
    }
}

/// An edit that leaves this engine's statements as they were, such as a new comment, does not
/// count.
fn edited_script(labs: &LabPair, first: &CaseRuns, second: &CaseRuns) -> Option<Doubt> {
    let operation = &first.first().case.operation;
    let first_script = labs.first.method.scripts.get(operation)?;
    let second_script = labs.second.method.scripts.get(operation)?;
    if first_script == second_script || has_same_statements(labs, first, second) {
        return None;
    }
    Some(Doubt::ScriptEdited {
        operation: operation.clone(),
    })
}

/// Runs that recorded no statements prove nothing.
fn has_same_statements(labs: &LabPair, first: &CaseRuns, second: &CaseRuns) -> bool {
    let first = SideScript::of(labs.first, first).digests();
    let second = SideScript::of(labs.second, second).digests();
    !first.is_empty() && first == second
}

fn name_and_start(lab: &LabRecord) -> String {
    format!("{} of {}", lab.name, lab.started.strftime("%F %T UTC"))
}

fn summary(diff: &Diff) -> Vec<String> {
    let first = diff.labs.first;
    let second = diff.labs.second;
    let mut sentences = Vec::new();
    if first.host.power != second.host.power {
        sentences.push(UNLIKE_POWER_PLANS.to_owned());
    }
    sentences.extend(sentences_of_diff(&diff.comparisons, second.method.margin));
    for (which, lab) in [("first", first), ("second", second)] {
        if lab.is_unfinished() {
            sentences.push(format!("The {which} lab is unfinished."));
        }
        if !lab.unprepared.is_empty() {
            let names = listed(&lab.unprepared_names());
            sentences.push(format!("The {which} lab could not prepare {names}."));
        }
    }
    if diff.unmatched > 0 {
        let cases = counted(diff.unmatched, "case");
        sentences.push(format!(
            "fblab did not compare {cases} that only one lab has."
        ));
    }
    sentences.push(NO_SHARED_ROUNDS.to_owned());
    sentences
}

fn median_times(comparisons: &[Comparison]) -> Block {
    let columns = [
        ("database", Text),
        ("operation", Text),
        ("engine", Text),
        ("first lab", Number),
        ("second lab", Number),
    ];
    let rows = comparisons.iter().map(|comparison| {
        vec![
            comparison.case.database.clone(),
            comparison.case.command_and_cache(),
            comparison.engine.clone(),
            or_na(comparison.baseline_seconds, seconds),
            or_na(comparison.engine_seconds, seconds),
        ]
    });
    Table::block(&columns, rows)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::Verdict;
    use crate::analysis::fixtures::{cold_and_warm, two};
    use crate::history::fixtures::{FASTER, SLOWER, fail_a_run, rename_engine};
    use crate::report::formats::terminal;

    const LEVEL: [f64; 3] = [1.0, 1.02, 0.98];

    fn under_power_plan(plan: &str, seconds: &[f64]) -> LabRecord {
        let mut lab = two(seconds);
        lab.host.power = Some(plan.into());
        lab
    }

    fn fast_lab() -> LabRecord {
        under_power_plan("High performance plan", &LEVEL)
    }

    fn slow_lab() -> LabRecord {
        let mut lab = under_power_plan("Balanced plan", &[1.6, 1.62, 1.58, 1.6]);
        let config = &mut lab.engines[1].config;
        config.insert("TempCacheLimit".into(), "1G".into());
        lab
    }

    #[test]
    fn a_diff_is_unpaired_and_lists_the_power_plan() {
        let first = fast_lab();
        let second = slow_lab();
        let diff = Diff::of(&first, &second).unwrap();
        let verdicts: Vec<Verdict> = diff.comparisons.iter().map(|one| one.verdict).collect();
        assert_eq!(verdicts, [Verdict::NoRegression, Verdict::Slower]);
        let names: Vec<String> = diff
            .differences
            .iter()
            .map(|one| one.what.to_string())
            .collect();
        assert_eq!(names, ["power plan", "5.0.4: TempCacheLimit"]);
    }

    #[test]
    fn the_report_of_two_labs() {
        let blocks = Diff::of(&fast_lab(), &slow_lab()).unwrap().blocks();
        insta::assert_snapshot!(terminal::render(&blocks));
    }

    #[test]
    fn engines_are_paired_by_their_order_only_if_no_name_is_shared() {
        let first = two(&LEVEL);
        let mut second = two(&LEVEL);
        rename_engine(&mut second, 1, "5.0.5");
        assert_eq!(Diff::of(&first, &second).unwrap().unmatched, 2);
        rename_engine(&mut second, 0, "3.0.14");
        assert_eq!(Diff::of(&first, &second).unwrap().unmatched, 0);
    }

    #[test]
    fn labs_with_no_case_in_common_are_refused() {
        let mut other = two(&LEVEL);
        for run in &mut other.runs {
            run.case = crate::results::CaseKey::new(&run.case.database, "sweep", run.case.cache);
        }
        let error = Diff::of(&two(&LEVEL), &other).err().unwrap();
        assert_eq!(error.to_string(), "the two labs have no case in common");
    }

    #[test]
    fn an_edited_script_is_not_comparable() {
        let mut first = two(&LEVEL);
        let mut second = two(&LEVEL);
        first.method.scripts.insert("validate".into(), "a".into());
        second.method.scripts.insert("validate".into(), "b".into());
        let diff = Diff::of(&first, &second).unwrap();
        assert!(matches!(
            diff.comparisons[0].reason,
            Some(Doubt::ScriptEdited { .. })
        ));
        assert_eq!(diff.differences[0].what.to_string(), "script validate");
    }

    #[test]
    fn the_gate_matches_a_slower_second_lab() {
        let first = fast_lab();
        let second = slow_lab();
        let diff = Diff::of(&first, &second).unwrap();
        let line = "--fail-on slower: matched by cold validate of O on 5.0.4";
        assert_eq!(
            diff.decide_gate(&[SLOWER]),
            GateAnswer::Matched(line.into())
        );
        assert_eq!(diff.decide_gate(&[FASTER]), GateAnswer::Passed);
    }

    #[test]
    fn a_case_that_only_one_lab_has_is_no_pass() {
        let first = cold_and_warm();
        let mut second = cold_and_warm();
        second.runs.retain(|run| run.case.is_cold());
        let answer = Diff::of(&first, &second).unwrap().decide_gate(&[SLOWER]);
        assert_eq!(
            answer,
            GateAnswer::Undecided("--fail-on: only one lab has 2 cases".into())
        );
    }

    #[test]
    fn a_failed_run_counts_only_if_the_gate_is_asked() {
        let first = two(&LEVEL);
        let mut second = two(&LEVEL);
        fail_a_run(&mut second);
        let diff = Diff::of(&first, &second).unwrap();
        assert_eq!(diff.decide_gate(&[]), GateAnswer::Passed);
        assert_eq!(diff.decide_gate(&[SLOWER]), GateAnswer::RunFailed);
    }
}
