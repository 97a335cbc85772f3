//! A lab's HTML page: the report's sections, the charts, and each run's files.

mod charts;
mod overview;

use charts::{dot_chart, ratio_chart, timeline_charts};
use maud::{Markup, html};
use overview::overview;

use super::formats::html::{blocks, folded, folded_blocks, page};
use super::runs::every_run;
use super::sections::{Sections, figures};
use super::statements::Listed;
use crate::analysis::{CaseRuns, Comparison};
use crate::results::{Evidence, LabRecord, RunRecord};
use crate::support::text::shortened;
use crate::support::units::{counted, seconds};

/// The page quotes at most this much of each file of a run. The lab's folder has it whole.
const MAX_QUOTED_BYTES: usize = 12_000;
/// With many runs, their quotes get shorter, so that one file of each fits in this much.
const QUOTED_BYTES_OF_ALL_RUNS: usize = 1_500_000;
const MIN_QUOTED_BYTES: usize = 600;
/// With more databases than this, each one's charts and tables open on demand.
const MAX_OPEN_DATABASES: usize = 3;
/// With more runs than this, their tables and their list open on demand.
const MAX_OPEN_RUNS: usize = 120;
/// With more statements than this, those of each script open on demand.
const MAX_OPEN_STATEMENTS: usize = 60;

/// `read_evidence` gives the files of the run that has this id.
pub fn render(lab: &LabRecord, read_evidence: &dyn Fn(&str) -> Option<Evidence>) -> String {
    let sections = Sections::of(lab, Listed::Many);
    let cases = CaseRuns::all(lab);
    let has_many_databases = lab.measured_databases().len() > MAX_OPEN_DATABASES;
    let main = html! {
        (blocks(&sections.summary))
        @if has_many_databases {
            (overview(lab, &sections.comparisons, &|database| anchor(lab, database)))
            (database_by_database(lab, &sections, &cases))
        } @else {
            (overview(lab, &sections.comparisons, &|_| None))
            (all_at_once(lab, &sections, &cases))
        }
        (evidence(lab, read_evidence))
    };
    page(&lab.name, &sections.opening, main)
}

fn all_at_once(lab: &LabRecord, sections: &Sections, cases: &[CaseRuns]) -> Markup {
    html! {
        (ratios(lab, &sections.comparisons))
        (blocks(&sections.figures))
        (blocks(&sections.details))
        (statements(sections))
        (blocks(&sections.conditions))
        (run_charts(lab, cases, None))
        @if lab.runs.len() > MAX_OPEN_RUNS {
            section.folds { h2 { "Every run" } (folded_blocks(&sections.every_run)) }
        } @else {
            (blocks(&sections.every_run))
        }
    }
}

fn database_by_database(lab: &LabRecord, sections: &Sections, cases: &[CaseRuns]) -> Markup {
    html! {
        section.folds {
            h2 { "Each database" }
            @for database in lab.measured_databases() {
                (folded(database, one_database(lab, database, &sections.comparisons, cases)))
            }
        }
        @if !sections.details.is_empty() {
            section.folds { h2 { "Details" } (folded_blocks(&sections.details)) }
        }
        (statements(sections))
        (blocks(&sections.conditions))
    }
}

fn statements(sections: &Sections) -> Markup {
    let comparisons = sections.comparisons.iter();
    let count: usize = comparisons.map(|one| one.statements.len()).sum();
    html! {
        @if count > MAX_OPEN_STATEMENTS {
            section.folds { h2 { "Statements" } (folded_blocks(&sections.statements)) }
        } @else {
            (blocks(&sections.statements))
        }
    }
}

/// A link to the id inside a fold opens that fold.
fn one_database(lab: &LabRecord, database: &str, all: &[Comparison], cases: &[CaseRuns]) -> Markup {
    let own = all.iter().filter(|one| one.case.database == database);
    let comparisons: Vec<Comparison> = own.cloned().collect();
    html! {
        div id=[anchor(lab, database)] {
            (ratios(lab, &comparisons))
            (blocks(&figures(lab, &[database], &comparisons)))
            (run_charts(lab, cases, Some(database)))
            (folded_blocks(&every_run(lab, &[database])))
        }
    }
}

fn anchor(lab: &LabRecord, database: &str) -> Option<String> {
    let databases = lab.measured_databases();
    let index = databases.iter().position(|&name| name == database)?;
    Some(format!("database-{}", index + 1))
}

fn ratios(lab: &LabRecord, comparisons: &[Comparison]) -> Markup {
    html! {
        @if comparisons.iter().any(|comparison| comparison.ratio.is_some()) {
            h2 { "Time against the baseline, with 95% intervals" }
            (ratio_chart(lab, comparisons))
        }
    }
}

/// Draws the cases of one database, or of all.
fn run_charts(lab: &LabRecord, cases: &[CaseRuns], database: Option<&str>) -> Markup {
    html! {
        h2 { "Each run, and the median run over time" }
        p.note { "A hollow dot is a run that failed, was not cold or was disturbed." }
        @for engines in cases.chunk_by(|a, b| a.first().case == b.first().case) {
            @if database.is_none_or(|name| engines[0].first().case.database == name) {
                (case_charts(lab, engines))
            }
        }
    }
}

fn evidence(lab: &LabRecord, read_evidence: &dyn Fn(&str) -> Option<Evidence>) -> Markup {
    let share = QUOTED_BYTES_OF_ALL_RUNS / lab.runs.len().max(1);
    let share = share.clamp(MIN_QUOTED_BYTES, MAX_QUOTED_BYTES);
    let list = html! {
        @for run in &lab.runs {
            @let max_bytes = if run.is_failure() { MAX_QUOTED_BYTES } else { share };
            (run_details(run, read_evidence(&run.id), max_bytes))
        }
    };
    html! {
        section.folds {
            h2 { "Each run's command, config and log" }
            @if lab.runs.len() > MAX_OPEN_RUNS {
                (folded(&counted(lab.runs.len(), "run"), list))
            } @else {
                (list)
            }
        }
    }
}

/// `engines` holds each engine's runs of one case.
fn case_charts(lab: &LabRecord, engines: &[CaseRuns]) -> Markup {
    let case = &engines[0].first().case;
    html! {
        section.job {
            h3 { (case.database) ": " (case.phrase()) }
            (dot_chart(lab, engines))
            (timeline_charts(lab, engines))
        }
    }
}

fn run_details(run: &RunRecord, evidence: Option<Evidence>, max_bytes: usize) -> Markup {
    html! {
        details id=(run.id) {
            summary {
                (run.id) ": " (run.case.phrase()) " of " (run.case.database) " on " (run.engine)
                @if let Some(time) = run.seconds { ", " (seconds(time)) }
                @for mark in run.marks() { ", " (mark) }
            }
            @if let Some(evidence) = evidence {
                @for (name, text) in evidence.files() {
                    h4 { (name) }
                    pre { (quoted(text, max_bytes)) }
                }
            } @else {
                p.note { "The lab's folder has no files for this run." }
            }
        }
    }
}

fn quoted(file_text: &str, max_bytes: usize) -> String {
    match file_text.trim() {
        "" => "(empty)".to_owned(),
        text => shortened(text, max_bytes),
    }
}
