//! Carries a search out. Each step is an ordinary lab of two kits, in a folder of its own.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::outcome::{BisectOutcome, BuildFacts, Skipped};
use super::request::BisectRequest;
use super::search::{Mark, Step, next_step};
use crate::analysis::{self, GateAnswer, Trigger, decide_gate};
use crate::kit::without_url_secrets;
use crate::lab::{LabOptions, LabRequest, LabStop, run_lab};
use crate::matrix::{self, Plan};
use crate::results::{LabFolder, LabRecord, MATRIX};
use crate::support::error::{describe, refuse};
use crate::support::{interrupt, ui};
use crate::workload;

const FIRST: usize = 0;

/// What one lab said.
enum Answer {
    Shows,
    RulesOut,
    /// This says why.
    Unknown(String),
}

struct Search<'a> {
    request: &'a BisectRequest,
    triggers: Vec<Trigger>,
    folder: &'a Path,
    labs: Vec<PathBuf>,
    builds: BTreeMap<usize, BuildFacts>,
}

/// Labs that `folder` has already are not measured again.
pub fn bisect(request: &BisectRequest, folder: &Path) -> Result<BisectOutcome> {
    let mut search = Search {
        request,
        triggers: request.triggers()?,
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

    /// It has the kits' numbers, counted from 1.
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

    /// It also says whether that lab has begun before.
    fn lab_request(&self, pair: [usize; 2], folder: LabFolder) -> Result<(LabRequest, bool)> {
        let plan = self.plan(pair)?;
        let options = LabOptions {
            budget: self.request.budget,
            only: self.request.only.clone(),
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
        let holds = |trigger: &Trigger| {
            comparisons
                .iter()
                .any(|one| trigger.holds_for(one) == Some(true))
        };
        if self.triggers.iter().any(holds) {
            return Answer::Shows;
        }
        match decide_gate(&self.triggers, &[lab], &comparisons, None) {
            GateAnswer::Passed => Answer::RulesOut,
            GateAnswer::Matched(_) => Answer::Shows,
            GateAnswer::RunFailed => Answer::Unknown("a run failed".to_owned()),
            GateAnswer::Undecided(why) => Answer::Unknown(why),
        }
    }
}
