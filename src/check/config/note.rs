//! A remark on one key.

use crate::check::findings::FoundProblem;
use crate::results::{Grade, ProblemKind};

pub fn note(key: &str, cause: &str, evidence: String, remedy: String) -> FoundProblem {
    FoundProblem {
        grade: Grade::Note,
        kind: ProblemKind::Configuration,
        object: key.to_owned(),
        cause: cause.to_owned(),
        evidence,
        remedy,
    }
}
