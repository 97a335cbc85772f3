//! What a rehearsal found, as `signoff.json` has it. That JSON is a public contract.

use serde::{Deserialize, Serialize};

use crate::analysis::{Answer, EngineAnswer, GateAnswer};
use crate::report::formats::blocks::Tone;
use crate::results::{CheckedEngine, Grade, Tested, Unchecked};
use crate::support::units::counted;
use crate::support::words::words;

pub const SIGNOFF_FORMAT: u32 = 1;
/// The cause of an accepted object that was not checked.
pub const NOT_CHECKED: &str = "Not checked";

words! {
    /// One row of the page.
    pub enum AreaName {
        Restore = "restore",
        Data = "data",
        StoredCode = "stored-code",
        Application = "application",
        LoginsAndConfiguration = "logins-and-configuration",
        Night = "night",
        Downtime = "downtime",
    }
}

words! {
    /// The answer for one area. The worst comes first.
    pub enum AreaState {
        DoNotUpgradeYet = "do-not-upgrade-yet",
        NotDecided = "not-decided",
        NothingFound = "nothing-found",
        /// Nobody asked for it. This does not change the answer.
        NotChecked = "not-checked",
    }
}

/// One upgrade of one server.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Signoff {
    pub format: u32,
    /// A check of an earlier release has none.
    #[serde(flatten)]
    pub tested: Option<Tested>,
    pub engine: CheckedEngine,
    pub databases: Vec<String>,
    /// There is one, in the form that `results.json` has.
    pub answers: Vec<EngineAnswer>,
    pub areas: Vec<Area>,
    /// The problems of the check, the objections of the labs, and what is accepted unchecked.
    pub problems: Vec<SignoffProblem>,
    /// What the check could neither clear nor blame.
    pub unchecked: Vec<Unchecked>,
    /// The areas that have a lab.
    pub labs: Vec<AreaName>,
    /// Whole sentences.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Area {
    pub area: AreaName,
    pub state: AreaState,
    /// Such as "41 min of 45 min".
    pub figure: String,
    /// For an area that is not decided: sentences on why, and on what to do.
    pub reason: Option<String>,
    /// The page with the detail, from the rehearsal's folder.
    pub detail: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SignoffProblem {
    pub id: String,
    pub area: AreaName,
    pub database: String,
    /// An object of the database, or a lab's operation.
    pub object: String,
    /// Only a problem of the check has one.
    pub grade: Option<Grade>,
    /// Whether it gives the answer "do not upgrade yet", unless it is accepted.
    pub stops: bool,
    /// A few words without a full stop, which are the same for all objects with this cause.
    pub cause: String,
    pub evidence: String,
    pub remedy: String,
    pub change: Option<String>,
    /// The reason for which it is accepted.
    pub accepted: Option<String>,
}

impl Signoff {
    pub fn answer(&self) -> Answer {
        let states = self.areas.iter().map(|area| area.state);
        match states.min() {
            Some(AreaState::DoNotUpgradeYet) => Answer::DoNotUpgradeYet,
            Some(AreaState::NothingFound) => Answer::NothingFound,
            Some(AreaState::NotDecided | AreaState::NotChecked) | None => Answer::NotDecided,
        }
    }

    pub fn engine_answer(&self) -> EngineAnswer {
        let own = self.answers.first();
        EngineAnswer {
            engine: self.engine.name.clone(),
            baseline: self.engine.baseline.clone(),
            answer: self.answer(),
            reason: own.map(|one| one.reason.clone()).unwrap_or_default(),
            objections: own.map(|one| one.objections.clone()).unwrap_or_default(),
        }
    }

    pub fn host_name(&self) -> Option<&str> {
        self.tested.as_ref()?.host.name.as_deref()
    }

    /// Answers `--fail-on` with a grade. An objection of a lab matches every grade.
    pub fn decide_gate<'a>(
        grade: Option<Grade>,
        problems: impl Iterator<Item = &'a SignoffProblem>,
        signoffs: impl Iterator<Item = &'a Self>,
    ) -> GateAnswer {
        let Some(grade) = grade else {
            return GateAnswer::Passed;
        };
        let open = problems.filter(|one| one.accepted.is_none());
        let matching = open.filter(|one| one.grade.map_or(one.stops, |own| own <= grade));
        let mut areas = signoffs.flat_map(|signoff| &signoff.areas);
        let undecided = areas.find(|area| area.state == AreaState::NotDecided);
        match (matching.count(), undecided) {
            (0, None) => GateAnswer::Passed,
            (0, Some(Area { area, .. })) => GateAnswer::Undecided(format!(
                "--fail-on {grade}: the area \"{}\" is not decided",
                area.phrase()
            )),
            (count, _) => GateAnswer::Matched(format!(
                "--fail-on {grade}: matched by {}",
                counted(count, "problem")
            )),
        }
    }

    /// The problems that must be mended or accepted before the upgrade.
    pub fn open_problems(&self) -> impl Iterator<Item = &SignoffProblem> {
        let all = self.problems.iter();
        all.filter(|one| one.stops && one.accepted.is_none())
    }
}

impl SignoffProblem {
    /// An accepted object that was not checked is none.
    pub fn is_a_fault(&self) -> bool {
        self.cause != NOT_CHECKED
    }
}

impl From<Answer> for AreaState {
    fn from(answer: Answer) -> Self {
        match answer {
            Answer::DoNotUpgradeYet => Self::DoNotUpgradeYet,
            Answer::NotDecided => Self::NotDecided,
            Answer::NothingFound => Self::NothingFound,
        }
    }
}

impl AreaName {
    /// Gives "stored code".
    pub fn phrase(self) -> String {
        self.word().replace('-', " ")
    }
}

impl AreaState {
    pub fn tone(self) -> Option<Tone> {
        match self {
            Self::DoNotUpgradeYet => Some(Tone::Bad),
            Self::NotDecided => Some(Tone::Open),
            Self::NothingFound => Some(Tone::Good),
            Self::NotChecked => None,
        }
    }

    /// Gives "not decided".
    pub fn phrase(self) -> String {
        self.word().replace('-', " ")
    }
}
