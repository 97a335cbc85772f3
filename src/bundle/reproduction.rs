//! Whether a replay shows what the bundle's lab showed, and the report of that. Verdicts and
//! findings are compared, and never times.

use serde::Serialize;

use crate::analysis::{Comparison, Criterion, Difference, FactName, Verdict, compare, differences};
use crate::report::environment::differences_table;
use crate::report::formats::blocks::{Block, ColumnKind, Table, or_na};
use crate::report::phrases::times;
use crate::results::LabRecord;
use crate::support::text::{capitalised, listed};
use crate::support::units::counted;
use crate::support::words::words;

words! {
    /// What a replay says of one of the bundle's comparisons, taken as a whole.
    pub enum ReplayOutcome {
        Reproduced = "reproduced",
        PartlyReproduced = "partly-reproduced",
        NotReproduced = "not-reproduced",
        Undecided = "undecided",
        NothingClaimed = "nothing-claimed",
        NotRun = "not-run",
    }
}

/// A replay compared with its bundle. `fblab replay --format json` prints this.
#[derive(Serialize)]
pub struct Reproduction {
    pub comparisons: Vec<ReplayedComparison>,
    /// In each, `first` is the bundle's lab and `second` is the replay.
    pub differences: Vec<Difference>,
    /// Where the bundle's matrix is not the lab that was measured.
    pub gaps: Vec<String>,
}

/// One of the bundle's comparisons, beside the same one of the replay.
#[derive(Serialize)]
pub struct ReplayedComparison {
    pub outcome: ReplayOutcome,
    #[serde(flatten)]
    pub claims: Claims,
    pub original: Comparison,
    pub replay: Option<Comparison>,
}

/// The original's verdict, if it was decided, and its findings, by what the replay says of each.
#[derive(Default, Serialize)]
pub struct Claims {
    pub confirmed: Vec<&'static str>,
    pub contradicted: Vec<&'static str>,
    pub undecided: Vec<&'static str>,
}

impl Reproduction {
    pub fn of(original: &LabRecord, replay: &LabRecord, gaps: Vec<String>) -> Self {
        let replayed = compare(replay);
        let mut comparisons = Vec::new();
        for comparison in compare(original) {
            let again = replayed
                .iter()
                .find(|other| compares_the_same(other, &comparison));
            comparisons.push(ReplayedComparison::of(comparison, again.cloned()));
        }
        let mut differences = differences(original, replay);
        // A bundle withholds these, so they always differ.
        differences
            .retain(|difference| !matches!(difference.what, FactName::Host | FactName::Disk));
        Self {
            comparisons,
            differences,
            gaps,
        }
    }

    /// Whether what the bundle claims has survived, in a sentence.
    pub fn conclusion(&self) -> &'static str {
        let all = || self.comparisons.iter().map(|one| &one.claims);
        let confirmed: Vec<&str> = all().flat_map(|one| one.confirmed.clone()).collect();
        let is_any_lost =
            all().any(|one| !one.contradicted.is_empty() || !one.undecided.is_empty());
        // That a harmless case stays harmless is no help to the maintainers.
        let harmless = Verdict::NoRegression.word();
        if confirmed.is_empty() && !is_any_lost {
            "The lab has no verdict or finding that could survive."
        } else if !is_any_lost {
            "Every verdict and finding survived the replay."
        } else if confirmed.iter().any(|&claim| claim != harmless) {
            "Only some verdicts and findings survived the replay."
        } else {
            "No regression or finding survived the replay, so the maintainers may see none."
        }
    }

    /// The number of comparisons that have this outcome.
    pub fn count(&self, outcome: ReplayOutcome) -> usize {
        self.comparisons
            .iter()
            .filter(|comparison| comparison.outcome == outcome)
            .count()
    }
}

fn compares_the_same(one: &Comparison, other: &Comparison) -> bool {
    one.baseline == other.baseline && one.engine == other.engine && one.case == other.case
}

impl ReplayedComparison {
    fn of(original: Comparison, replay: Option<Comparison>) -> Self {
        let claims = Claims::of(&original, replay.as_ref());
        let outcome = match replay {
            Some(_) => claims.outcome(original.verdict),
            None => ReplayOutcome::NotRun,
        };
        Self {
            outcome,
            claims,
            original,
            replay,
        }
    }
}

impl Claims {
    fn of(original: &Comparison, replay: Option<&Comparison>) -> Self {
        let mut claims = Self::default();
        for claim in claims_of(original) {
            match replay.and_then(|replay| is_confirmed(claim, original, replay)) {
                Some(true) => claims.confirmed.push(claim.word()),
                Some(false) => claims.contradicted.push(claim.word()),
                None => claims.undecided.push(claim.word()),
            }
        }
        claims
    }

    /// Where the original's `verdict` is confirmed, a finding may stay undecided.
    fn outcome(&self, verdict: Verdict) -> ReplayOutcome {
        let is_verdict_confirmed = self.confirmed.contains(&verdict.word());
        match (
            self.confirmed.len(),
            self.contradicted.len(),
            self.undecided.len(),
        ) {
            (0, 0, 0) => ReplayOutcome::NothingClaimed,
            (0, 0, _) => ReplayOutcome::Undecided,
            (0, _, _) => ReplayOutcome::NotReproduced,
            (_, 0, 0) => ReplayOutcome::Reproduced,
            (_, 0, _) if is_verdict_confirmed => ReplayOutcome::Reproduced,
            _ => ReplayOutcome::PartlyReproduced,
        }
    }
}

fn claims_of(original: &Comparison) -> Vec<Criterion> {
    let mut claims = Vec::new();
    if original.verdict.is_decided() {
        claims.push(Criterion::Verdict(original.verdict));
    }
    claims.extend(
        original
            .distinct_findings()
            .map(|finding| Criterion::Finding(finding.name)),
    );
    claims
}

/// `None` if the replay cannot tell.
fn is_confirmed(claim: Criterion, original: &Comparison, replay: &Comparison) -> Option<bool> {
    match (claim, replay.verdict) {
        // `faster` is no regression either, and `no-regression` does not rule out `faster`.
        (Criterion::Verdict(Verdict::NoRegression), Verdict::Faster) => Some(true),
        (Criterion::Verdict(Verdict::Faster), Verdict::NoRegression)
            if replay.low < original.high =>
        {
            None
        }
        _ => claim.holds_for(replay),
    }
}

pub fn replay_blocks(reproduction: &Reproduction) -> Vec<Block> {
    let mut blocks = vec![
        Block::Title(title(reproduction)),
        table(&reproduction.comparisons),
    ];
    let details: Vec<String> = reproduction
        .comparisons
        .iter()
        .filter_map(details)
        .collect();
    if !details.is_empty() {
        blocks.push(Block::List(details));
    }
    blocks.push(Block::Heading("What differed".into()));
    blocks.push(differences_table(
        &reproduction.differences,
        ["bundle", "here"],
    ));
    if !reproduction.gaps.is_empty() {
        blocks.push(Block::Heading("What the bundle says it lacks".into()));
        blocks.push(Block::List(reproduction.gaps.clone()));
    }
    blocks
}

fn title(reproduction: &Reproduction) -> String {
    if reproduction.comparisons.is_empty() {
        return "The bundle compares nothing".to_owned();
    }
    let mut counts = Vec::new();
    for &outcome in ReplayOutcome::ALL {
        let count = reproduction.count(outcome);
        if count > 0 {
            counts.push(format!("{count} {outcome}"));
        }
    }
    format!("Replay: {}", listed(&counts))
}

fn table(comparisons: &[ReplayedComparison]) -> Block {
    let columns = [
        ("operation", ColumnKind::Text),
        ("engine / baseline", ColumnKind::Text),
        ("bundle", ColumnKind::Text),
        ("here", ColumnKind::Text),
        ("outcome", ColumnKind::Word),
    ];
    Table::block(&columns, comparisons.iter().map(row))
}

fn row(replayed: &ReplayedComparison) -> Vec<String> {
    let original = &replayed.original;
    vec![
        format!(
            "{}: {}",
            original.case.database,
            original.case.command_and_cache()
        ),
        format!("{} / {}", original.engine, original.baseline),
        ratio_and_verdict(original),
        or_na(replayed.replay.as_ref(), ratio_and_verdict),
        replayed.outcome.to_string(),
    ]
}

fn ratio_and_verdict(comparison: &Comparison) -> String {
    format!("{} {}", times(comparison.ratio), comparison.verdict)
}

/// What became of each claim, and the replay's own evidence. `None` if there is neither.
fn details(replayed: &ReplayedComparison) -> Option<String> {
    let original = &replayed.original;
    let replay = replayed.replay.as_ref()?;
    let mut sentences = claim_sentences(&replayed.claims);
    for finding in replay.distinct_findings() {
        if !original.has(finding.name) {
            sentences.push(format!("Only here, {}:", finding.name));
        }
        sentences.push(finding.evidence.clone());
    }
    if sentences.is_empty() {
        return None;
    }
    Some(format!(
        "{} of {} on {}. {}",
        capitalised(&original.case.phrase()),
        original.case.database,
        original.engine,
        sentences.join(" ")
    ))
}

fn claim_sentences(claims: &Claims) -> Vec<String> {
    let groups = [
        ("Confirmed", &claims.confirmed),
        ("Contradicted", &claims.contradicted),
        ("Undecided here", &claims.undecided),
    ];
    let mut sentences = Vec::new();
    for (label, words) in groups {
        if !words.is_empty() {
            sentences.push(format!("{label}: {}.", words.join(", ")));
        }
    }
    sentences
}

/// The origin of the lab that is compared with a bundle.
#[derive(Clone, Copy)]
pub struct ReplayScope {
    /// Whether this command measured it, and so has put it through the gate already.
    pub is_just_measured: bool,
    /// Whether the user chose a part of the bundle with `--only`, and does not expect the rest.
    pub is_narrowed: bool,
}

/// Whether a replay's lab must go through the gate.
#[derive(Debug, PartialEq, Eq)]
pub enum ReplayGate {
    /// The lab has been through it, and the bundle adds nothing to decide.
    AlreadyDecided,
    /// `uncompared` says what the bundle compares and the lab does not.
    ToDecide { uncompared: Option<String> },
}

impl ReplayGate {
    pub fn of(reproduction: &Reproduction, scope: ReplayScope) -> Self {
        let not_run = reproduction.count(ReplayOutcome::NotRun);
        if not_run > 0 && !scope.is_narrowed {
            let uncompared = format!(
                "{} of the bundle did not run",
                counted(not_run, "comparison")
            );
            return Self::ToDecide {
                uncompared: Some(uncompared),
            };
        }
        if scope.is_just_measured {
            Self::AlreadyDecided
        } else {
            Self::ToDecide { uncompared: None }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::fixtures::two;

    const SLOWER: [f64; 3] = [3.0, 3.1, 3.2];
    const LEVEL: [f64; 3] = [1.0, 1.01, 1.02];
    const NOISY: [f64; 3] = [0.5, 1.0, 4.0];

    fn outcome(original: &[f64], replay: &[f64]) -> ReplayOutcome {
        Reproduction::of(&two(original), &two(replay), Vec::new()).comparisons[0].outcome
    }

    #[test]
    fn only_a_decided_replay_confirms_or_contradicts() {
        assert_eq!(
            outcome(&SLOWER, &[1.5, 1.51, 1.52]),
            ReplayOutcome::Reproduced
        );
        assert_eq!(outcome(&SLOWER, &LEVEL), ReplayOutcome::NotReproduced);
        assert_eq!(outcome(&SLOWER, &NOISY), ReplayOutcome::Undecided);
        assert_eq!(
            outcome(&LEVEL, &[0.5, 0.51, 0.52]),
            ReplayOutcome::Reproduced
        );
        assert_eq!(outcome(&NOISY, &SLOWER), ReplayOutcome::NothingClaimed);
        assert_eq!(outcome(&SLOWER, &[]), ReplayOutcome::NotRun);
    }

    #[test]
    fn an_undecided_finding_has_not_survived_and_a_harmless_case_does_not_count() {
        let mut reproduction = Reproduction::of(&two(&SLOWER), &two(&SLOWER), Vec::new());
        assert!(reproduction.conclusion().starts_with("Every"));
        reproduction.comparisons[0]
            .claims
            .undecided
            .push("more-cpu");
        assert!(reproduction.conclusion().starts_with("Only some"));
        reproduction.comparisons[0].claims.confirmed = vec!["no-regression"];
        assert!(reproduction.conclusion().starts_with("No regression"));
    }

    #[test]
    fn the_names_that_a_bundle_withholds_are_no_difference() {
        let mut replay = two(&SLOWER);
        replay.host.name = Some("another".into());
        replay.host.disk.device = Some("sdz".into());
        assert!(
            Reproduction::of(&two(&SLOWER), &replay, Vec::new())
                .differences
                .is_empty()
        );
    }

    const SECONDS: [f64; 3] = [3.0, 3.1, 3.2];
    const MEASURED: ReplayScope = ReplayScope {
        is_just_measured: true,
        is_narrowed: false,
    };

    fn gate(replayed_seconds: &[f64], scope: ReplayScope) -> ReplayGate {
        let reproduction = Reproduction::of(&two(&SECONDS), &two(replayed_seconds), Vec::new());
        ReplayGate::of(&reproduction, scope)
    }

    #[test]
    fn a_lab_goes_through_the_gate_once() {
        let stored = ReplayScope {
            is_just_measured: false,
            ..MEASURED
        };
        assert_eq!(gate(&SECONDS, MEASURED), ReplayGate::AlreadyDecided);
        assert_eq!(
            gate(&SECONDS, stored),
            ReplayGate::ToDecide { uncompared: None }
        );
    }

    #[test]
    fn a_comparison_that_did_not_run_counts_unless_the_user_left_it_out() {
        let uncompared = Some("1 comparison of the bundle did not run".to_owned());
        let narrowed = ReplayScope {
            is_narrowed: true,
            ..MEASURED
        };
        assert_eq!(gate(&[], MEASURED), ReplayGate::ToDecide { uncompared });
        assert_eq!(gate(&[], narrowed), ReplayGate::AlreadyDecided);
    }
}
