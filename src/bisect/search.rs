//! The search: which kit to try next, and the lab of two kits that each step runs.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::outcome::{BisectOutcome, BuildFacts, Skipped};
use super::request::BisectRequest;
use crate::analysis::{self, Criterion, GateAnswer, decide_gate};
use crate::kit::without_url_secrets;
use crate::lab::{LabOptions, LabRequest, LabStop, run_lab};
use crate::matrix;
use crate::matrix::Plan;
use crate::results::{LabFolder, LabRecord, MATRIX};
use crate::support::error::{describe, refuse};
use crate::support::{interrupt, ui};
use crate::workload;

const FIRST: usize = 0;

/// What one lab said.
enum Answer {
    Shows,
    RulesOut,
    /// The text says why.
    Unknown(String),
}

struct Search<'a> {
    request: &'a BisectRequest,
    criteria: Vec<Criterion>,
    folder: &'a Path,
    labs: Vec<PathBuf>,
    builds: BTreeMap<usize, BuildFacts>,
}

/// Labs that `folder` has already are not measured again.
pub fn bisect(request: &BisectRequest, folder: &Path) -> Result<BisectOutcome> {
    let mut search = Search {
        request,
        criteria: request.criteria()?,
        folder,
        labs: Vec::new(),
        builds: BTreeMap::new(),
    };
    // A fault of the matrix should leave no folder behind.
    search
        .plan([FIRST, FIRST])?
        .narrow(None, &request.only)?
        .with_budget(request.budget)?;
    request.store_in(folder)?;
    search.confirm_the_first()?;

    let mut marks = BTreeMap::new();
    let mut skipped = Vec::new();
    let (last_good, first_bad) = loop {
        let kit = match next_step(request.kits.len(), &marks) {
            Step::Try(kit) => kit,
            Step::Done {
                last_good,
                first_bad,
            } => break (last_good, first_bad),
        };
        let mark = match search.ask([FIRST, kit])? {
            Answer::Shows => Mark::Bad,
            Answer::RulesOut => Mark::Good,
            Answer::Unknown(reason) => {
                skipped.push(Skipped {
                    position: kit,
                    reason,
                });
                Mark::Skipped
            }
        };
        marks.insert(kit, mark);
    };
    let mut confirmed = None;
    if let Some(first_bad) = first_bad {
        confirmed = Some(
            last_good == FIRST || matches!(search.ask([last_good, first_bad])?, Answer::Shows),
        );
    }
    let lab = first_bad.map(|first_bad| match confirmed {
        Some(true) => search.folder_of([last_good, first_bad]),
        _ => search.folder_of([FIRST, first_bad]),
    });
    let mut outcome = BisectOutcome::new(
        request,
        [Some(last_good), first_bad],
        &search.builds,
        skipped,
    );
    outcome.confirmed = confirmed;
    outcome.lab = lab;
    outcome.labs = search.labs;
    Ok(outcome)
}

impl Search<'_> {
    fn plan(&self, pair: [usize; 2]) -> Result<Plan> {
        let kits = pair.map(|kit| self.request.kits[kit].argument());
        matrix::load_with_engines(
            &self.request.matrix,
            &kits,
            self.request.rounds,
            &workload::built_ins(),
        )
    }

    /// The folder's name has the kits' numbers, counted from 1.
    fn folder_of(&self, [baseline, kit]: [usize; 2]) -> PathBuf {
        self.folder
            .join(format!("{}-against-{}", kit + 1, baseline + 1))
    }

    /// The first kit against itself shows whether it works, and what noise or the data alone give.
    fn confirm_the_first(&mut self) -> Result<()> {
        let first = &self.request.kits[FIRST].typed;
        let lab = self.measure([FIRST, FIRST])?;
        let lab = lab.with_context(|| format!("the first kit, {first}, cannot be measured"))?;
        let cause = match self.judge(&lab) {
            Answer::Shows => "shows what --fail-on asks for even against itself",
            _ if lab.has_failures() => "has a run that failed",
            Answer::RulesOut | Answer::Unknown(_) => return Ok(()),
        };
        let shown = self.folder_of([FIRST, FIRST]);
        Err(refuse(
            format!("the first kit, {first}, {cause}"),
            format!(
                "Start from a kit that is good. The report is in {}.",
                shown.display()
            ),
        ))
    }

    fn ask(&mut self, pair: [usize; 2]) -> Result<Answer> {
        let answer = match self.measure(pair)? {
            Ok(lab) => self.judge(&lab),
            Err(error) => Answer::Unknown(describe(&error)),
        };
        let kit = &self.request.kits[pair[1]].typed;
        ui::say(match &answer {
            Answer::Shows => format!("{kit} shows it."),
            Answer::RulesOut => format!("{kit} does not show it."),
            Answer::Unknown(reason) => format!("{kit} gives no answer: {reason}"),
        });
        Ok(answer)
    }

    /// The inner error is that of a lab which could not start. The outer one ends the search.
    fn measure(&mut self, pair: [usize; 2]) -> Result<Result<LabRecord>> {
        let [baseline, kit] = pair.map(|kit| &self.request.kits[kit].typed);
        ui::say(format!(
            "\nLab {}: {kit} against {baseline}",
            self.labs.len() + 1
        ));
        let path = self.folder_of(pair);
        let (request, is_resumed) = self.lab_request(pair, LabFolder::new(&path))?;
        let ended = match run_lab(&request) {
            Ok(ended) => ended,
            Err(error) if is_resumed || interrupt::requested() => return Err(error),
            Err(error) => return Ok(Err(error)),
        };
        if let Some(LabStop::Failed(error)) = ended.stop {
            return Err(error);
        }
        interrupt::check()?;
        self.labs.push(path);
        for (kit, engine) in pair.into_iter().zip(&ended.record.engines) {
            self.builds.insert(kit, BuildFacts::of(engine));
        }
        Ok(Ok(ended.record))
    }

    /// The flag says whether the lab has begun before.
    fn lab_request(&self, pair: [usize; 2], folder: LabFolder) -> Result<(LabRequest, bool)> {
        let plan = self.plan(pair)?;
        let options = LabOptions {
            budget: self.request.budget,
            only: self.request.only.clone(),
            fail_on: self.criteria.clone(),
            accepted: Some(self.request.accepted.clone()),
            ..LabOptions::default()
        };
        let folders = self.request.folders();
        let Some(stored) = folder.stored()? else {
            return Ok((
                LabRequest::new(plan, None, Some(folder), options, folders)?,
                false,
            ));
        };
        if without_url_secrets(&fs_err::read_to_string(folder.file(MATRIX))?) != plan.text {
            return Err(refuse(
                format!(
                    "{} has changed since this search began",
                    self.request.matrix.display()
                ),
                "Put it back, or start a new search.",
            ));
        }
        Ok((
            LabRequest::resuming(folder, stored, None, options, folders)?,
            true,
        ))
    }

    /// A failed run does not hide a finding, as `statement-fails` always comes with one.
    fn judge(&self, lab: &LabRecord) -> Answer {
        let comparisons = analysis::compare(lab);
        let holds = |criterion: &Criterion| {
            comparisons
                .iter()
                .any(|one| criterion.trips(one) == Some(true))
        };
        if self.criteria.iter().any(holds) {
            return Answer::Shows;
        }
        match decide_gate(&self.criteria, &[lab], &comparisons, None) {
            GateAnswer::Passed => Answer::RulesOut,
            GateAnswer::Matched(_) => Answer::Shows,
            GateAnswer::RunFailed => Answer::Unknown("a run failed".to_owned()),
            GateAnswer::Undecided(why) => Answer::Unknown(why),
        }
    }
}

/// What a lab said of one kit, against the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    Good,
    Bad,
    /// The kit did not start, or its lab stayed undecided.
    Skipped,
}

/// Where a search stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Try(usize),
    /// Every kit between the two is skipped. With no bad kit, so is every kit after the good one.
    Done {
        last_good: usize,
        first_bad: Option<usize>,
    },
}

/// The newest kit that gives an answer comes first. Then each step halves the kits that are left.
fn next_step(kits: usize, marks: &BTreeMap<usize, Mark>) -> Step {
    let with = |wanted| {
        marks
            .iter()
            .filter(move |(_, mark)| **mark == wanted)
            .map(|(kit, _)| *kit)
    };
    let first_bad = with(Mark::Bad).min();
    let end = first_bad.unwrap_or(kits);
    let last_good = with(Mark::Good).filter(|&kit| kit < end).max().unwrap_or(0);
    let open: Vec<usize> = (last_good + 1..end)
        .filter(|kit| !marks.contains_key(kit))
        .collect();
    let next = match first_bad {
        Some(_) => open.get(open.len() / 2),
        None => open.last(),
    };
    next.map_or(
        Step::Done {
            last_good,
            first_bad,
        },
        |&kit| Step::Try(kit),
    )
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Gives the end of the search, and the number of kits that it tried.
    fn search(kits: usize, first_bad: usize, skipped: &[usize]) -> (Step, usize) {
        let mut marks = BTreeMap::new();
        while let Step::Try(kit) = next_step(kits, &marks) {
            let mark = match kit {
                _ if skipped.contains(&kit) => Mark::Skipped,
                _ if kit < first_bad => Mark::Good,
                _ => Mark::Bad,
            };
            assert_eq!(marks.insert(kit, mark), None);
        }
        (next_step(kits, &marks), marks.len())
    }

    #[test]
    fn any_of_sixteen_kits_is_found_in_five_tries() {
        for first_bad in 1..16 {
            let (end, tries) = search(16, first_bad, &[]);
            let found = Step::Done {
                last_good: first_bad - 1,
                first_bad: Some(first_bad),
            };
            assert_eq!(end, found);
            assert!(tries <= 5, "{tries} for {first_bad}");
        }
    }

    #[test]
    fn a_good_last_kit_ends_the_search() {
        assert_eq!(
            search(16, 99, &[15]),
            (
                Step::Done {
                    last_good: 14,
                    first_bad: None
                },
                2
            )
        );
    }

    proptest! {
        #[test]
        fn skipped_kits_widen_the_answer_by_no_more_than_themselves(
            first_bad in 1..40_usize,
            skipped in prop::collection::vec(1..30_usize, 0..20),
        ) {
            let answers = |kit: &usize| !skipped.contains(kit);
            let expected = Step::Done {
                last_good: (0..first_bad.min(30)).rfind(answers).unwrap(),
                first_bad: (first_bad..30).find(answers),
            };
            prop_assert_eq!(search(30, first_bad, &skipped).0, expected);
        }
    }
}
