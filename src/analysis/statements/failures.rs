//! Whether the executions of a trace's group fail more often on one side than chance explains.
//!
//! One failure may bring about many others, so the unit of evidence is a whole replay. If the
//! engines are alike, the replays with the most failures are as likely to be of either side. A
//! difference counts once so many of them are of one side that this is too unlikely. The limit is
//! shared among all the tests of one trace.
//!
//! Equal counts can hide that other executions fail. So an execution that fails in every replay of
//! one side is tested by itself too.

use std::collections::{BTreeMap, HashMap, HashSet};

use itertools::Itertools;

use crate::analysis::sides::StatementPair;
use crate::results::{
    FailedExecutions, FailureVerdict, GroupFailures, InspectedStatement, ResultCheck, RunRecord,
};

/// The chance of a false alarm that all groups of a trace have together, at one look.
const FALSE_ALARM_RATE: f64 = 0.002;
/// An error in preparing does not depend on the data, so it only has to repeat.
const MIN_REPLAYS_OF_A_REFUSAL: usize = 2;

/// The errors of each replay of one side.
pub type Replays<'a> = [&'a [FailedExecutions]];

/// The verdict on one group, and the kind of error that it is about.
pub struct JudgedFailures {
    pub failures: GroupFailures,
    pub is_refused: bool,
    pub sign: FailureSign,
}

/// What shows in one replay that a group fails as it does on the engine.
#[derive(Clone, Copy)]
pub struct FailureSign {
    pub kind: u32,
    /// The most errors of that kind in one replay of the baseline.
    pub most_on_the_baseline: u64,
    execution: Option<u32>,
}

impl FailureSign {
    pub fn shows_in(self, failed: &FailedExecutions) -> bool {
        let is_more = failed.count > self.most_on_the_baseline;
        failed.kind == self.kind
            && self
                .execution
                .map_or(is_more, |number| failed.numbers.contains(&number))
    }
}

/// An execution that has failed in every replay of one side, and in at most half of the other's.
struct LoneFailure<'a> {
    number: u32,
    side: usize,
    error: &'a FailedExecutions,
    /// The chance of that, if the sides are alike.
    chance: f64,
}

/// Gives the least likely one of each group, and the number of executions that were tested.
fn lone_failures<'a>(sides: [&Replays<'a>; 2]) -> (BTreeMap<usize, LoneFailure<'a>>, usize) {
    let is_numbered =
        |errors: &&&[FailedExecutions]| errors.iter().all(|one| !one.numbers.is_empty());
    let sides = sides.map(|replays| replays.iter().filter(is_numbered).collect_vec());
    let mut executions = BTreeMap::new();
    for (side, replays) in sides.iter().enumerate() {
        for errors in replays {
            let numbered = errors
                .iter()
                .flat_map(|error| error.numbers.iter().map(move |&number| (number, error)));
            for (number, error) in numbered.unique_by(|(number, error)| (error.statement, *number))
            {
                let (counts, errors) = executions
                    .entry((error.statement, number))
                    .or_insert(([0; 2], [error; 2]));
                counts[side] += 1;
                errors[side] = error;
            }
        }
    }
    let replays = sides.each_ref().map(Vec::len);
    let all = replays[BASELINE] + replays[ENGINE];
    let mut found: BTreeMap<usize, LoneFailure> = BTreeMap::new();
    let mut tests = 0;
    for ((group, number), (counts, errors)) in executions {
        let failures = counts[BASELINE] + counts[ENGINE];
        for side in [ENGINE, BASELINE] {
            let (own, other) = (replays[side], replays[1 - side]);
            // Only this many failures could be found on one side, however they fall.
            let is_testable = own > 0 && other > 0 && (own..=own + other / 2).contains(&failures);
            tests += usize::from(is_testable);
            if !is_testable || counts[side] < own {
                continue;
            }
            let draws = (0..own).map(|taken| (failures - taken) as f64 / (all - taken) as f64);
            let lone = LoneFailure {
                number,
                side,
                error: errors[side],
                chance: draws.product(),
            };
            let rank = |one: &LoneFailure| (one.chance, one.side != ENGINE);
            if found
                .get(&group)
                .is_none_or(|known| rank(&lone) < rank(known))
            {
                found.insert(group, lone);
            }
        }
    }
    (found, tests)
}

/// A count for each replay of the baseline, and for each of the engine.
#[derive(Clone)]
struct Counts([Vec<u64>; 2]);

const BASELINE: usize = 0;
const ENGINE: usize = 1;

/// One kind of error in one group.
struct KindCounts<'a> {
    first: &'a FailedExecutions,
    counts: Counts,
}

/// Judges each group that has an error, by its index in the listing.
pub fn judge_failures(baseline: &Replays, engine: &Replays) -> BTreeMap<usize, JudgedFailures> {
    let none = Counts([baseline, engine].map(|replays| vec![0; replays.len()]));
    let mut groups: BTreeMap<usize, BTreeMap<u32, KindCounts>> = BTreeMap::new();
    for (side, replays) in [baseline, engine].into_iter().enumerate() {
        for (replay, errors) in replays.iter().enumerate() {
            for first in *errors {
                let kind = groups.entry(first.statement).or_default().entry(first.kind);
                let kind = kind.or_insert_with(|| KindCounts {
                    first,
                    counts: none.clone(),
                });
                kind.counts.0[side][replay] += first.count;
            }
        }
    }
    // Each group's total is tested for both sides, and each of several kinds for the engine.
    let tests = groups.values().map(|kinds| kinds.len() + 1).sum::<usize>();
    let (lone_failures, tests_of_executions) = lone_failures([baseline, engine]);
    let limit = FALSE_ALARM_RATE / (tests + tests_of_executions) as f64;
    let judged = groups.into_iter().map(|(index, kinds)| {
        let kinds = kinds.into_values().collect_vec();
        let mut total = none.clone();
        kinds.iter().for_each(|kind| total.add(&kind.counts));
        let mut judged = judge_group(&kinds, total, limit);
        if let Some(lone) = lone_failures.get(&index) {
            judged.add(lone, limit);
        }
        (index, judged)
    });
    judged.collect()
}

fn judge_group(kinds: &[KindCounts], total: Counts, limit: f64) -> JudgedFailures {
    let is_proven = |side: usize| {
        let is_refusal = |kind: &KindCounts| {
            kind.first.is_refused
                && kind.counts.0[side].len() >= MIN_REPLAYS_OF_A_REFUSAL
                && kind.counts.is_always_higher(side)
        };
        total.chance(side) <= limit
            || (total.is_always_higher(side) && kinds.iter().any(is_refusal))
    };
    // An error that only has other codes on the engine is no new failure.
    let is_renamed = kinds
        .iter()
        .any(|kind| kind.counts.is_mostly_higher(BASELINE));
    let candidates = kinds.iter().filter(|_| !is_renamed);
    let new_kind =
        candidates.min_by(|a, b| a.counts.chance(ENGINE).total_cmp(&b.counts.chance(ENGINE)));
    let new_counts = new_kind.map_or(&total, |kind| &kind.counts);
    let most_added = |side: usize| kinds.iter().max_by_key(|kind| kind.counts.excess(side));

    let (verdict, kind) = if total.0.iter().flatten().all_equal() {
        (FailureVerdict::Same, None)
    } else if is_proven(ENGINE) {
        (FailureVerdict::MoreOnTheEngine, most_added(ENGINE))
    } else if new_counts.chance(ENGINE) <= limit {
        (FailureVerdict::MoreOnTheEngine, new_kind)
    } else if is_proven(BASELINE) {
        (FailureVerdict::MoreOnTheBaseline, most_added(BASELINE))
    } else if total.is_mostly_higher(ENGINE) || new_counts.is_mostly_higher(ENGINE) {
        (FailureVerdict::Unconfirmed, most_added(ENGINE))
    } else if total.is_mostly_higher(BASELINE) {
        (FailureVerdict::Unconfirmed, most_added(BASELINE))
    } else {
        (FailureVerdict::Varies, None)
    };
    let kind = kind.unwrap_or(&kinds[0]);
    let [baseline, engine] = total.0;
    JudgedFailures {
        is_refused: kind.first.is_refused,
        sign: FailureSign {
            kind: kind.first.kind,
            most_on_the_baseline: kind.counts.most(BASELINE),
            execution: None,
        },
        failures: GroupFailures {
            verdict,
            baseline,
            engine,
            execution: None,
            message: kind.first.message.clone(),
        },
    }
}

impl JudgedFailures {
    fn add(&mut self, lone: &LoneFailure, limit: f64) {
        use FailureVerdict::{MoreOnTheBaseline, MoreOnTheEngine, Unconfirmed};
        let verdict = &mut self.failures.verdict;
        if matches!(verdict, MoreOnTheBaseline | MoreOnTheEngine) {
            return;
        }
        if lone.chance > limit {
            *verdict = Unconfirmed;
            return;
        }
        *verdict = [MoreOnTheBaseline, MoreOnTheEngine][lone.side];
        self.failures.execution = Some(lone.number);
        self.failures.message.clone_from(&lone.error.message);
        self.is_refused = lone.error.is_refused;
        self.sign.kind = lone.error.kind;
        self.sign.execution = Some(lone.number);
    }

    /// Puts the verdict into what is known of the group.
    pub fn record_in(&self, statement: &mut InspectedStatement) {
        match self.failures.verdict {
            FailureVerdict::MoreOnTheEngine => {
                statement.engine.error = Some(self.failures.message.clone());
                statement.result = ResultCheck::Failed;
                statement.difference = None;
            }
            // What the baseline cannot prepare is executed on no engine.
            FailureVerdict::MoreOnTheBaseline if !self.is_refused => {
                statement.result = ResultCheck::OtherValues;
            }
            FailureVerdict::Unconfirmed if !statement.result.is_changed() => {
                statement.result = ResultCheck::Unconfirmed;
            }
            _ => {}
        }
        statement.failures = Some(Box::new(self.failures.clone()));
    }
}

impl Counts {
    fn add(&mut self, other: &Self) {
        let pairs = self.0.iter_mut().flatten().zip(other.0.iter().flatten());
        pairs.for_each(|(own, other)| *own += other);
    }

    fn most(&self, side: usize) -> u64 {
        self.0[side].iter().copied().max().unwrap_or(0)
    }

    fn excess(&self, side: usize) -> i64 {
        let sum = |side: usize| self.0[side].iter().sum::<u64>() as i64;
        sum(side) - sum(1 - side)
    }

    /// The replays of this side that have more than any replay of the other.
    fn higher(&self, side: usize) -> usize {
        let most = self.most(1 - side);
        self.0[side].iter().filter(|&&count| count > most).count()
    }

    fn is_always_higher(&self, side: usize) -> bool {
        self.higher(side) == self.0[side].len().max(1)
    }

    fn is_mostly_higher(&self, side: usize) -> bool {
        2 * self.higher(side) >= self.0[side].len().max(1)
    }

    /// The chance that so many of the highest replays are all of this side, if the sides are alike.
    fn chance(&self, side: usize) -> f64 {
        let (own, all) = (self.0[side].len(), self.0.iter().flatten().count());
        let draws = (0..self.higher(side)).map(|taken| (own - taken) as f64 / (all - taken) as f64);
        draws.product()
    }
}

/// The errors of the runs that got to their end.
pub fn errors_of<'a>(runs: &[&'a RunRecord]) -> Vec<&'a [FailedExecutions]> {
    let ended = runs.iter().filter(|run| run.got_to_its_end());
    ended.map(|run| &run.failed_executions[..]).collect()
}

/// The groups that fail more often in every run of one side, which is too little for a finding. Their
/// times are no reason for further rounds.
pub fn one_sided_failures(
    baseline: &[&RunRecord],
    engine: &[&RunRecord],
    pairs: &[StatementPair],
) -> Vec<StatementPair> {
    let totals = [baseline, engine].map(|runs| {
        let totals = errors_of(runs).into_iter().map(|errors| {
            let counts = errors.iter().map(|one| (one.statement, one.count));
            counts.into_grouping_map().sum()
        });
        totals.collect_vec()
    });
    let failing: HashSet<&usize> = totals.iter().flatten().flat_map(HashMap::keys).collect();
    let is_one_sided = |pair: &&StatementPair| {
        let count = |replay: &HashMap<usize, u64>| replay.get(&pair.engine).copied().unwrap_or(0);
        let counts = Counts(
            totals
                .each_ref()
                .map(|side| side.iter().map(count).collect()),
        );
        counts.is_always_higher(BASELINE) || counts.is_always_higher(ENGINE)
    };
    let pairs = pairs.iter().filter(|pair| failing.contains(&pair.engine));
    pairs.filter(is_one_sided).copied().collect()
}

/// The baseline's and the engine's times, without these statements, and without the executions that
/// failed only in a replay.
pub fn times_without(
    baseline: &[&RunRecord],
    engine: &[&RunRecord],
    left_out: &[StatementPair],
) -> Option<[Vec<f64>; 2]> {
    let times = |runs: &[&RunRecord], index_of: fn(&StatementPair) -> usize| {
        let times = runs.iter().map(|run| {
            let parts = left_out.iter().map(index_of);
            let parts = parts.filter_map(|index| run.seconds_of_statement(index));
            let failed = run.failed_executions.iter().map(|one| one.seconds);
            Some(run.seconds? - parts.chain(failed).sum::<f64>())
        });
        times.collect::<Option<Vec<f64>>>()
    };
    Some([
        times(baseline, |pair| pair.baseline)?,
        times(engine, |pair| pair.engine)?,
    ])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of_executions(statement: usize, kind: u32, numbers: Vec<u32>) -> FailedExecutions {
        let counted = error(statement, kind, numbers.len() as u64);
        FailedExecutions { numbers, ..counted }
    }

    fn error(statement: usize, kind: u32, count: u64) -> FailedExecutions {
        FailedExecutions {
            statement,
            kind,
            count,
            ..FailedExecutions::default()
        }
    }

    fn verdicts(sides: &[Vec<Vec<FailedExecutions>>; 2]) -> Vec<FailureVerdict> {
        let [baseline, engine] = sides
            .each_ref()
            .map(|side| side.iter().map(Vec::as_slice).collect_vec());
        let judged = judge_failures(&baseline, &engine).into_values();
        judged.map(|one| one.failures.verdict).collect()
    }

    /// `counts` gives the count of each kind of error, from the side and the replay.
    fn verdict(replays: u64, counts: impl Fn(usize, u64) -> Vec<u64>) -> FailureVerdict {
        let sides = [BASELINE, ENGINE].map(|side| {
            let errors = |replay| {
                let kinds = counts(side, replay).into_iter().zip(0..);
                let kinds = kinds.filter(|&(count, _)| count > 0);
                kinds.map(|(count, kind)| error(0, kind, count)).collect()
            };
            (0..replays).map(errors).collect()
        });
        verdicts(&sides)[0]
    }

    #[test]
    fn a_failure_counts_once_it_has_repeated_often_enough() {
        let on_the_engine = |side: usize, _| vec![side as u64];
        assert_eq!(verdict(6, on_the_engine), FailureVerdict::Unconfirmed);
        assert_eq!(verdict(7, on_the_engine), FailureVerdict::MoreOnTheEngine);
        let on_the_baseline = |side: usize, _| vec![1 - side as u64];
        assert_eq!(
            verdict(7, on_the_baseline),
            FailureVerdict::MoreOnTheBaseline
        );
    }

    #[test]
    fn one_chance_conflict_varies_however_many_failures_follow_it() {
        let once = |side, replay| {
            vec![if (side, replay) == (ENGINE, 1) {
                500
            } else {
                0
            }]
        };
        assert_eq!(verdict(3, once), FailureVerdict::Varies);
    }

    #[test]
    fn a_new_kind_of_error_is_found_among_many_chance_ones() {
        let counts = |side: usize, replay| vec![replay * 7 % 11, side as u64];
        assert_eq!(verdict(8, counts), FailureVerdict::MoreOnTheEngine);
    }

    #[test]
    fn an_error_that_only_has_other_codes_is_no_failure() {
        let renamed =
            |count: u64, side: usize| vec![count * side as u64, count * (1 - side as u64)];
        assert_eq!(
            verdict(12, |side, _| renamed(3, side)),
            FailureVerdict::Same
        );
        let by_chance = |side, replay| renamed(1 + replay % 3, side);
        assert_eq!(verdict(12, by_chance), FailureVerdict::Varies);
    }

    #[test]
    fn a_statement_that_cannot_be_prepared_needs_two_replays() {
        let refusal = FailedExecutions {
            is_refused: true,
            ..error(0, 0, 1)
        };
        let after = |replays| {
            verdicts(&[
                vec![Vec::new(); replays],
                vec![vec![refusal.clone()]; replays],
            ])
        };
        assert_eq!(after(1), [FailureVerdict::Unconfirmed]);
        assert_eq!(after(2), [FailureVerdict::MoreOnTheEngine]);
    }

    #[test]
    fn an_execution_that_fails_on_one_side_is_found_although_the_counts_are_equal() {
        let after = |replays| {
            verdicts(&[3, 7].map(|number| vec![vec![of_executions(0, 0, vec![number])]; replays]))
        };
        assert_eq!(after(3), [FailureVerdict::Unconfirmed]);
        assert_eq!(after(7), [FailureVerdict::MoreOnTheEngine]);
    }

    const GROUPS: usize = 50;

    /// Each group has 100 executions and two kinds of error, at a rate of its own from 0.1% to 5%. In
    /// one replay of five, a conflict makes all of them five times as frequent. `rate_of_group_0` is
    /// that of a third kind.
    fn replay(random: &mut fastrand::Rng, rate_of_group_0: f64) -> Vec<FailedExecutions> {
        let factor = if random.f64() < 0.2 { 5.0 } else { 1.0 };
        let kinds = (0..GROUPS).cartesian_product([0, 1]);
        let rates = kinds.map(|(group, kind)| (group, kind, factor * 0.001 * (group + 1) as f64));
        let errors = rates
            .chain([(0, 2, rate_of_group_0)])
            .map(|(group, kind, rate)| {
                of_executions(
                    group,
                    kind,
                    (0..100).filter(|_| random.f64() < rate).collect(),
                )
            });
        errors.filter(|one| one.count > 0).collect()
    }

    /// The labs with a finding. As an inspection does, each has 5 replays of each side, and goes on
    /// to 25 while a group is unconfirmed.
    fn labs_with_a_finding(labs: usize, rate_on_the_engine: f64) -> usize {
        let mut random = fastrand::Rng::with_seed(1);
        let has_a_finding = |_: &usize| {
            let mut sides = [Vec::new(), Vec::new()];
            loop {
                sides[BASELINE].push(replay(&mut random, 0.0));
                sides[ENGINE].push(replay(&mut random, rate_on_the_engine));
                let replays = sides[ENGINE].len();
                if replays < 5 {
                    continue;
                }
                let all = verdicts(&sides);
                if replays == 25 || !all.contains(&FailureVerdict::Unconfirmed) {
                    let findings = [
                        FailureVerdict::MoreOnTheEngine,
                        FailureVerdict::MoreOnTheBaseline,
                    ];
                    return all.iter().any(|verdict| findings.contains(verdict));
                }
            }
        };
        (0..labs).filter(has_a_finding).count()
    }

    #[test]
    fn a_trace_of_fifty_groups_that_fail_by_chance_keeps_its_false_alarm_rate() {
        let false_alarms = labs_with_a_finding(1000, 0.0);
        let found = [0.02, 0.1].map(|rate| labs_with_a_finding(100, rate));
        println!(
            "false alarms in 1,000 labs: {false_alarms}; of 100, found at 2% and 10%: {found:?}"
        );
        assert!(false_alarms <= 2, "{false_alarms}");
        assert!(found[0] >= 90 && found[1] == 100, "{found:?}");
    }
}
