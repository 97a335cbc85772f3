//! What a rehearsal found, as `signoff.json` has it. That JSON is a public contract.

use serde::{Deserialize, Serialize};

use crate::analysis::{Answer, EngineAnswer};
use crate::results::{CheckedEngine, Grade, Tested};
use crate::support::words::words;

pub const SIGNOFF_FORMAT: u32 = 1;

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

    /// The problems that must be mended or accepted before the upgrade.
    pub fn open_problems(&self) -> impl Iterator<Item = &SignoffProblem> {
        let all = self.problems.iter();
        all.filter(|one| one.stops && one.accepted.is_none())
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
    /// Gives "not decided".
    pub fn phrase(self) -> String {
        self.word().replace('-', " ")
    }
}
