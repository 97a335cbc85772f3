//! All statements of one comparison, and what they say of the script as a whole.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::failures::{JudgedFailures, errors_of, judge_failures};
use super::findings::{advice_for, evidence_of_script, evidence_of_statement};
use super::statement::StatementComparison;
use super::times::StatementTimes;
use crate::analysis::finding::{Detection, Finding, FindingName};
use crate::analysis::sides::{Side, Sides, StatementPair, is_only_the_baseline_unconfirmed};
use crate::analysis::statistics::Verdict;
use crate::results::{
    FailureVerdict, Flag, InspectedStatement, ResultCheck, StatementSide, case_id,
};

/// The statements that both sides have.
pub struct ScriptComparison<'a> {
    sides: &'a Sides<'a>,
    /// In the order of the engine's script.
    pub statements: Vec<StatementComparison>,
    /// Whether their values and types were compared.
    pub is_inspected: bool,
    /// The statements of the engine's variant that the baseline's script lacks.
    pub unmatched: usize,
    /// The groups of a trace whose time does not count in the whole.
    pub left_out: Vec<StatementPair>,
}

impl<'a> ScriptComparison<'a> {
    pub fn of(sides: &'a Sides<'a>) -> Self {
        let pairs = sides.baseline.script.shared_with(&sides.engine.script);
        let inspected = sides
            .inspection()
            .map(|inspection| &inspection.statements)
            .filter(|all| all.len() == pairs.len() && !all.is_empty());
        let judge = StatementTimes {
            baseline: &sides.baseline.used,
            engine: &sides.engine.used,
            script: sides.engine.script,
            is_paired: sides.is_paired,
            looks: sides.looks(),
            margin: sides.margin,
        };
        let failures = inspected.is_none().then(|| failures_in_the_runs(sides));
        let mut statements = Vec::with_capacity(pairs.len());
        let mut left_out = Vec::new();
        for (&pair, mut time) in pairs.iter().zip(judge.all(&pairs)) {
            let seen = inspected.map(|all| all[statements.len()].clone());
            let mut seen = with_the_runs(seen, pair, sides);
            if let Some(judged) = failures.as_ref().and_then(|all| all.get(&pair.engine)) {
                judged.record_in(&mut seen);
            }
            time.verdict = within_the_conditions(time.verdict, sides);
            let listed = sides.engine.script.listed(pair.engine);
            let mut statement = StatementComparison::new(listed, seen, &time);
            statement.findings = findings_of(&statement, sides);
            if statement.is_open || !statement.findings.is_empty() {
                statement.key = sides.engine.script.key(pair.engine);
                identify_findings(&mut statement, sides);
            }
            left_out.extend(statement.is_left_out_of_the_time().then_some(pair));
            statements.push(statement);
        }
        Self {
            sides,
            unmatched: sides.engine.script.digests().len() - statements.len(),
            statements,
            left_out,
            is_inspected: inspected.is_some(),
        }
    }

    /// What the statements say of one of `FindingName::OF_STATEMENTS`.
    pub fn detect(&self, name: FindingName) -> Detection {
        if !self.sides.case().is_script() {
            return Detection::Absent;
        }
        let found = self.by_weight(name);
        if !found.is_empty() {
            return Detection::Present(evidence_of_script(name, &found, self.sides));
        }
        let covers_too_little = self.sides.engine.script.covers_too_little();
        if self.statements.is_empty() || covers_too_little || !self.rules_out(name) {
            return Detection::Undecided;
        }
        Detection::Absent
    }

    /// The advice for the statement that weighs most.
    pub fn advice(&self, name: FindingName) -> Option<String> {
        let found = self.by_weight(name);
        let lead = found.first()?;
        let advice = advice_for(name, lead, self.sides);
        let mut findings = found.iter().flat_map(|one| &one.findings);
        if findings.all(|finding| finding.name != name || finding.advice == advice) {
            return Some(advice);
        }
        Some(format!("For line {}: {advice}", lead.line))
    }

    /// The statements with this finding. Where time is not the trouble, the most frequent comes first.
    fn by_weight(&self, name: FindingName) -> Vec<&StatementComparison> {
        let found = self.statements.iter().filter(|one| one.has(name));
        let mut found: Vec<&StatementComparison> = found.collect();
        if name.explains_time() {
            found.sort_by(|a, b| b.added_seconds().total_cmp(&a.added_seconds()));
        }
        if !name.explains_time() {
            found.sort_by_key(|one| std::cmp::Reverse(one.executions()));
        }
        if name == FindingName::PlanChanged {
            found.sort_by_key(|one| !one.has_costly_plan());
        }
        found.sort_by_key(|one| !one.trouble().follows.is_empty());
        found
    }

    fn rules_out(&self, name: FindingName) -> bool {
        let mut statements = self.statements.iter();
        let engine = &self.sides.engine;
        match name {
            FindingName::StatementFails => {
                (self.is_inspected || engine.all.iter().all(|run| run.is_ok()))
                    && !statements.any(|one| one.has_failures(FailureVerdict::Unconfirmed))
            }
            FindingName::StatementSlower => {
                within_the_conditions(Verdict::NoRegression, self.sides).is_decided()
                    && statements.clone().any(|one| one.low.is_some())
                    && !statements.any(|one| one.is_open)
            }
            FindingName::PlanChanged => {
                let profile = engine.script.profile;
                let has_plans = profile.iter().any(|one| one.plan.is_some());
                // A variant may share no planned statement with the baseline's script.
                let shares_a_plan = statements.any(|one| one.plan.is_some());
                let is_profiled =
                    !profile.is_empty() && !self.sides.baseline.script.profile.is_empty();
                (self.is_inspected || is_profiled) && (shares_a_plan || !has_plans)
            }
            FindingName::ResultChanged => {
                self.is_inspected && !statements.any(StatementComparison::is_left_uncompared)
            }
            _ => self.is_inspected,
        }
    }
}

/// What keeps a whole run's time from a verdict holds for its statements too.
fn within_the_conditions(verdict: Verdict, sides: &Sides) -> Verdict {
    if sides.unlike_work.is_some() {
        return Verdict::NotComparable;
    }
    let is_in_doubt = sides.unlike_load.is_some()
        || is_only_the_baseline_unconfirmed(sides)
        || (verdict != Verdict::Slower && sides.has(Flag::ColdUnconfirmed));
    if verdict.is_decided() && is_in_doubt {
        return Verdict::Inconclusive;
    }
    verdict
}

/// For a trace that has no inspection. Two labs may have taken other samples of a group, so the
/// number of its failures counts only against none.
fn failures_in_the_runs(sides: &Sides) -> BTreeMap<usize, JudgedFailures> {
    if sides.unlike_work.is_some() {
        return BTreeMap::new();
    }
    let mut judged = judge_failures(
        &errors_of(&sides.baseline.all),
        &errors_of(&sides.engine.all),
    );
    let size = |side: &Side| side.script.coverage().map(|coverage| coverage.sampled_out);
    if size(&sides.baseline) != size(&sides.engine) {
        judged.retain(|_, one| one.sign.most_on_the_baseline == 0);
    }
    judged
}

/// Adds what the timed runs saw. A statement may fail in only one of them.
fn with_the_runs(
    inspected: Option<InspectedStatement>,
    pair: StatementPair,
    sides: &Sides,
) -> InspectedStatement {
    let mut seen = inspected.unwrap_or_else(|| from_the_profiles(pair, sides));
    for (seen, side, index) in [
        (&mut seen.baseline, &sides.baseline, pair.baseline),
        (&mut seen.engine, &sides.engine, pair.engine),
    ] {
        let mut results = side.all.iter().filter_map(|run| run.statements.get(index));
        if seen.error.is_none() {
            seen.error = results.find_map(|result| result.error.clone());
        }
    }
    if seen.baseline.error.is_some() || seen.engine.error.is_some() {
        seen.result = ResultCheck::Failed;
    }
    seen
}

fn from_the_profiles(pair: StatementPair, sides: &Sides) -> InspectedStatement {
    let profiled = sides.engine.script.profile.get(pair.engine);
    let result = match profiled {
        Some(profiled) if profiled.not_run => ResultCheck::NotRun,
        _ if has_varying_rows(&sides.baseline, pair.baseline)
            || has_varying_rows(&sides.engine, pair.engine) =>
        {
            ResultCheck::Varies
        }
        _ => ResultCheck::NotInspected,
    };
    let mut seen = InspectedStatement {
        line: sides.engine.script.line(pair.engine),
        result,
        ..InspectedStatement::default()
    };
    // One side's rows must not be held against the 0 of a side that recorded none.
    if let Some(baseline) = profiled_side(&sides.baseline, pair.baseline)
        && let Some(engine) = profiled_side(&sides.engine, pair.engine)
    {
        seen.baseline = baseline;
        seen.engine = engine;
    }
    seen
}

fn has_varying_rows(side: &Side, index: usize) -> bool {
    let results = side.finished().filter_map(|run| run.statements.get(index));
    !results.map(|result| result.rows).all_equal()
}

fn profiled_side(side: &Side, index: usize) -> Option<StatementSide> {
    let profiled = side.script.profile.get(index)?;
    Some(StatementSide {
        rows: profiled.rows,
        plan: profiled.plan.as_deref().map(Into::into),
        ..StatementSide::default()
    })
}

fn findings_of(statement: &StatementComparison, sides: &Sides) -> Vec<Finding> {
    let mut findings = Vec::new();
    for name in FindingName::OF_STATEMENTS {
        if let Some(evidence) = evidence_of_statement(name, statement, sides) {
            findings.push(Finding {
                advice: advice_for(name, statement, sides),
                change: statement
                    .trouble()
                    .change
                    .as_ref()
                    .and_then(|one| one.name.clone()),
                ..Finding::new(name, evidence)
            });
        }
    }
    findings
}

/// The script's finding includes that of each statement, and a slowdown includes its new plan.
fn identify_findings(statement: &mut StatementComparison, sides: &Sides) {
    let case = sides.case();
    let mut findings = std::mem::take(&mut statement.findings);
    let is_slower = findings
        .iter()
        .any(|one| one.name == FindingName::StatementSlower);
    for finding in &mut findings {
        let mut names = vec![finding.name];
        if finding.name == FindingName::PlanChanged && is_slower {
            names.push(FindingName::StatementSlower);
        }
        let ids = names
            .iter()
            .flat_map(|&name| [statement.id_of(name), case_id(name.word(), case)]);
        finding.identify(ids.collect(), sides.engine.accept, &case.database);
    }
    statement.findings = findings;
}
