//! Whether a replay shows what the bundle's lab showed. Verdicts and findings are compared, and never times.

use serde::Serialize;

use super::comparison::{Comparison, Verdict, compare};
use super::diff::differences;
use super::facts::Difference;
use super::gate::Trigger;
use crate::results::Lab;
use crate::words;

words! {
    pub enum Outcome {
        Reproduced = "reproduced",
        PartlyReproduced = "partly-reproduced",
        NotReproduced = "not-reproduced",
        Undecided = "undecided",
        NothingClaimed = "nothing-claimed",
        NotRun = "not-run",
    }
}

#[derive(Serialize)]
pub struct Reproduction {
    pub comparisons: Vec<Replayed>,
    /// `first` is the bundle's lab, and `second` the replay.
    pub differences: Vec<Difference>,
    /// Where the bundle's matrix is not the lab that was measured.
    pub gaps: Vec<String>,
}

#[derive(Serialize)]
pub struct Replayed {
    pub outcome: Outcome,
    /// The original's verdict, if it was decided, and its findings, by what the replay says of each.
    pub confirmed: Vec<&'static str>,
    pub contradicted: Vec<&'static str>,
    pub undecided: Vec<&'static str>,
    pub original: Comparison,
    pub replay: Option<Comparison>,
}

impl Reproduction {
    pub fn of(original: &Lab, replay: &Lab, gaps: Vec<String>) -> Self {
        let again = compare(replay);
        let names = |one: &Comparison| {
            [&one.baseline, &one.engine, &one.database, &one.operation, &one.cache].map(String::clone)
        };
        let replayed = |one: Comparison| {
            let replay = again.iter().find(|other| names(other) == names(&one)).cloned();
            Replayed::of(one, replay)
        };
        let mut differences = differences(original, replay);
        // A bundle withholds these, so they always differ.
        differences.retain(|difference| !["host", "disk"].contains(&difference.what.as_str()));
        Self { comparisons: compare(original).into_iter().map(replayed).collect(), differences, gaps }
    }
}

impl Replayed {
    fn of(original: Comparison, replay: Option<Comparison>) -> Self {
        let verdict = Some(original.verdict).filter(|verdict| verdict.is_decided()).map(Trigger::Verdict);
        let claims: Vec<Trigger> =
            verdict.into_iter().chain(original.findings.iter().map(|finding| Trigger::Finding(finding.name))).collect();
        let answer = |claim: Trigger| match (claim, replay.as_ref()?) {
            // `faster` is no regression either, and `no-regression` does not rule out `faster`.
            (Trigger::Verdict(Verdict::NoRegression), replay) if replay.verdict == Verdict::Faster => Some(true),
            (Trigger::Verdict(Verdict::Faster), replay)
                if replay.verdict == Verdict::NoRegression && replay.low < original.high =>
            {
                None
            }
            (claim, replay) => claim.holds_for(replay),
        };
        let [confirmed, contradicted, undecided] = [Some(true), Some(false), None].map(|wanted| {
            claims.iter().filter(|&&claim| answer(claim) == wanted).map(|claim| claim.word()).collect::<Vec<_>>()
        });
        let outcome = match (confirmed.len(), contradicted.len(), undecided.len()) {
            _ if replay.is_none() => Outcome::NotRun,
            (0, 0, 0) => Outcome::NothingClaimed,
            (_, 0, 0) => Outcome::Reproduced,
            (_, 0, _) if verdict.is_some_and(|verdict| confirmed.contains(&verdict.word())) => Outcome::Reproduced,
            (0, 0, _) => Outcome::Undecided,
            (0, ..) => Outcome::NotReproduced,
            _ => Outcome::PartlyReproduced,
        };
        Self { outcome, confirmed, contradicted, undecided, original, replay }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::tests::two;

    #[test]
    fn only_a_decided_replay_confirms_or_contradicts() {
        let (slower, level, noisy) = ([3.0, 3.1, 3.2], [1.0, 1.01, 1.02], [0.5, 1.0, 4.0]);
        for (original, replay, outcome) in [
            (slower, [1.5, 1.51, 1.52], Outcome::Reproduced),
            (slower, level, Outcome::NotReproduced),
            (slower, noisy, Outcome::Undecided),
            (level, [0.5, 0.51, 0.52], Outcome::Reproduced),
            (noisy, slower, Outcome::NothingClaimed),
        ] {
            assert_eq!(Reproduction::of(&two(&original), &two(&replay), Vec::new()).comparisons[0].outcome, outcome);
        }
        assert_eq!(Reproduction::of(&two(&slower), &two(&[]), Vec::new()).comparisons[0].outcome, Outcome::NotRun);
    }
}
