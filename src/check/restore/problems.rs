//! Holds the engine's restore against the baseline's.

use anyhow::Result;

use super::causes::{self, Cause};
use super::columns::overlong_columns;
use super::indices::IndexState;
use super::side::RestoredSide;
use crate::check::findings::{Findings, FoundProblem};
use crate::check::side::CheckPair;
use crate::firebird::gbak_output::{self, Rejected, Rejection};
use crate::results::{CheckPart, Grade, ProblemKind};
use crate::support::text::capitalised;
use crate::support::units::counted;

const ON_BOTH: &str = "The same happens on the baseline.";
const AN_UPGRADE_IS_A_RESTORE: &str = "An upgrade needs a restore all the same.";
const ONLY_ON_BASELINE: &str = "It happens only on the baseline.";

/// Both restores of one stage.
struct Comparison<'a> {
    pair: &'a CheckPair<'a>,
    baseline: &'a RestoredSide,
    engine: &'a RestoredSide,
    findings: &'a mut Findings,
}

pub fn report(
    pair: &CheckPair,
    baseline: &RestoredSide,
    engine: &RestoredSide,
    findings: &mut Findings,
) -> Result<()> {
    let mut comparison = Comparison {
        pair,
        baseline,
        engine,
        findings,
    };
    comparison.report_rejections()?;
    comparison.report_rejections_of_the_baseline();
    comparison.report_abort();
    comparison.report_warnings();
    comparison.report_inactive_indices();
    comparison.report_limits();
    Ok(())
}

impl Comparison<'_> {
    fn database(&self) -> String {
        self.pair.engine.recipe.database.name.clone()
    }

    fn report_rejections(&mut self) -> Result<()> {
        let rejections = &self.engine.report.rejections;
        let truncated = rejections
            .iter()
            .filter(|one| one.what != Rejected::Index && causes::is_truncation(&one.messages))
            .map(|one| one.name.as_str())
            .collect();
        let columns = overlong_columns(&self.pair.baseline.root, &self.baseline.path, &truncated)?;
        for rejection in rejections {
            let is_index = rejection.what == Rejected::Index;
            if is_index && self.engine.refers_to_lost_rows(&rejection.name) {
                let reason = "it is a foreign key to a table that was not restored whole";
                self.add_limit(&rejection.name, reason, None);
                continue;
            }
            let mut cause = cause_of(rejection);
            let mut evidence = vec![evidence_of(rejection, self.pair.engine.name())];
            if !is_index && let Some(sentences) = columns.get(&rejection.name) {
                cause = causes::OVERLONG_FSS;
                evidence.extend_from_slice(sentences);
            }

            let on_baseline = self.baseline.rejection(rejection.what, &rejection.name);
            let is_lost_udf = cause == causes::INDEX_ON_UDF && self.pair.loses_udfs();
            // More rejected rows have another cause, which the first one hides.
            let is_no_worse = on_baseline.is_some_and(|before| {
                cause_of(before) == cause_of(rejection) && rejection.count <= before.count
            });
            if !is_lost_udf && is_no_worse {
                evidence.extend([ON_BOTH, AN_UPGRADE_IS_A_RESTORE].map(str::to_owned));
            }
            let kind = ProblemKind::RestoreFails;
            self.add(
                Grade::StopsRestore,
                kind,
                &rejection.name,
                cause,
                evidence.join(" "),
            );
        }
        Ok(())
    }

    fn report_rejections_of_the_baseline(&mut self) {
        if !self.engine.report.has_copy {
            return;
        }
        for rejection in &self.baseline.report.rejections {
            let name = &rejection.name;
            let is_consequence =
                rejection.what == Rejected::Index && self.baseline.refers_to_lost_rows(name);
            if is_consequence || self.engine.rejection(rejection.what, name).is_some() {
                continue;
            }
            let evidence = evidence_of(rejection, self.pair.baseline.name());
            let evidence = format!("{evidence} {ONLY_ON_BASELINE}");
            let cause = cause_of(rejection);
            self.add(
                Grade::Note,
                ProblemKind::RestoreFails,
                name,
                cause,
                evidence,
            );
        }
    }

    fn report_abort(&mut self) {
        let (grade, failure, side) = match (&self.baseline.report.abort, &self.engine.report.abort)
        {
            (None, None) => return,
            (Some(failure), None) => (Grade::Note, failure, &self.pair.baseline),

            (_, Some(failure)) => (Grade::StopsRestore, failure, &self.pair.engine),
        };
        let message = failure.to_string();
        let database = self.database();
        // A copy in spite of an abort has no rows, so the whole database is at fault.
        let object = match gbak_output::blamed_routine(&message) {
            Some(routine) if !self.engine.report.has_copy => routine,
            _ => {
                self.findings.has_lost_all_rows = true;
                database.clone()
            }
        };
        let messages: Vec<String> = message.split("; ").map(str::to_owned).collect();
        let cause = causes::cause_of_failure(&messages, false);
        let mut evidence = format!("The restore on {} stops: {message}.", side.name());
        let before = self.baseline.report.abort.as_ref();
        if grade == Grade::StopsRestore
            && before.is_some_and(|before| before.reason == failure.reason)
        {
            evidence += &format!(" {ON_BOTH} {AN_UPGRADE_IS_A_RESTORE}");
        }
        self.add(grade, ProblemKind::RestoreFails, &object, cause, evidence);
        self.add_limit(&database, "gbak cannot go on after its error", None);
    }

    fn report_limits(&mut self) {
        let database = self.database();
        if self.baseline.report.is_cut || self.engine.report.is_cut {
            self.add_limit(&database, "gbak printed more than fblab keeps", None);
        }
        if let Some(error) = &self.engine.report.unfinished {
            let reason = "what was restored of it cannot be used";
            self.add_limit(&database, reason, Some(&format!("{error:#}")));
        }
    }

    fn report_warnings(&mut self) {
        for warning in &self.engine.report.warnings {
            let object = gbak_output::blamed_routine(warning)
                .or(causes::object_of_warning(warning).map(str::to_owned))
                .unwrap_or_else(|| self.database());
            if self.engine.rejection(Rejected::Trigger, &object).is_some() {
                continue;
            }
            let cause = causes::cause_of_warning(warning);
            let mut evidence = format!("gbak warns on {}: {warning}.", self.pair.engine.name());
            let problems = &self.findings.record.problems;
            if problems
                .iter()
                .any(|known| known.evidence.contains(&evidence))
            {
                continue;
            }
            if self.baseline.report.warnings.contains(warning) {
                evidence = format!("{evidence} {ON_BOTH}");
            } else {
                self.findings.has_new_warning = true;
            }
            // What fails because of it is found later, and gets the grade.
            self.add(
                Grade::Note,
                ProblemKind::RestoreWarning,
                &object,
                cause,
                evidence,
            );
        }
    }

    fn report_inactive_indices(&mut self) {
        for (name, before) in &self.baseline.indices {
            let state = self.engine.indices.get(name).map(|index| index.state);
            let is_rejected = self.engine.rejection(Rejected::Index, name).is_some();
            if !self.engine.report.has_copy || is_rejected || state == Some(IndexState::Active) {
                continue;
            }
            let (grade, cause) = match before.state {
                IndexState::Active => (Grade::Changes, causes::NEWLY_INACTIVE),
                _ => (Grade::Note, causes::ALWAYS_INACTIVE),
            };
            let evidence = format!(
                "This index of {} is {} on {}.",
                before.table,
                if state.is_some() {
                    "inactive"
                } else {
                    "missing"
                },
                self.pair.engine.name()
            );
            self.add(grade, ProblemKind::InactiveIndex, name, cause, evidence);
        }
    }

    /// An object has one problem for each cause, however many stages show it. The worse one stays.
    /// Each warning is a problem of its own.
    fn add(
        &mut self,
        grade: Grade,
        kind: ProblemKind,
        object: &str,
        cause: Cause,
        evidence: String,
    ) {
        let problems = &mut self.findings.record.problems;
        let known = problems.iter().position(|known| {
            known.object == object && known.kind == kind && known.cause == capitalised(cause.words)
        });
        if let Some(index) = known.filter(|_| kind != ProblemKind::RestoreWarning) {
            if problems[index].is_at_least(grade) {
                return;
            }
            problems.remove(index);
        }
        self.findings.add(FoundProblem {
            grade,
            kind,
            object: object.to_owned(),
            cause: cause.words.to_owned(),
            evidence,
            remedy: cause.remedy.to_owned(),
        });
    }

    fn add_limit(&mut self, object: &str, reason: &str, detail: Option<&str>) {
        let mut known = self.findings.record.unchecked.iter();
        if !known.any(|one| one.object == object && one.reason == reason) {
            self.findings
                .partly_checked(CheckPart::Restores, object, reason, detail);
        }
    }
}

fn cause_of(rejection: &Rejection) -> Cause {
    causes::cause_of_failure(&rejection.messages, rejection.what == Rejected::Index)
}

fn evidence_of(rejection: &Rejection, engine: &str) -> String {
    let what = match rejection.what {
        Rejected::Rows => format!(
            "restore at least {} of this table",
            counted(rejection.count, "row")
        ),
        Rejected::Table => "restore this table".to_owned(),
        Rejected::Index => "build this index on a table with rows".to_owned(),
        Rejected::Trigger => "restore this trigger".to_owned(),
    };
    format!(
        "On {engine}, gbak cannot {what}: {}.",
        rejection.messages.join("; ")
    )
}
