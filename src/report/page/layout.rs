//! This module puts the parts of a lab's page in order.

use maud::{Markup, html};

use super::dot_chart::dot_chart;
use super::ratio_chart::ratio_chart;
use super::timeline_chart::timeline_charts;
use crate::analysis::CaseRuns;
use crate::report::formats::html::{blocks, page};
use crate::report::sections::Sections;
use crate::results::{Evidence, LabRecord, RunRecord};
use crate::support::text::shortened;
use crate::support::units::seconds;

/// The page quotes this much of each file of a run. The lab's folder has it whole.
const MAX_QUOTED_BYTES: usize = 12_000;

/// `read_evidence` gives the files of the run that has this id.
pub fn render(lab: &LabRecord, read_evidence: &dyn Fn(&str) -> Option<Evidence>) -> String {
    let sections = Sections::of(lab);
    let cases = CaseRuns::all(lab);
    let main = html! {
        @if sections.comparisons.iter().any(|comparison| comparison.ratio.is_some()) {
            h2 { "Time against the baseline, with 95% intervals" }
            (ratio_chart(lab, &sections.comparisons))
        }
        (blocks(&sections.body))
        h2 { "Each run, and the median run over time" }
        p.note { "A hollow dot is a run that failed, was not cold or was disturbed." }
        @for engines in cases.chunk_by(|a, b| a.first().case == b.first().case) {
            (case_charts(lab, engines))
        }
        (blocks(&sections.every_run))
        section.evidence {
            h2 { "Each run's command, config and log" }
            @for run in &lab.runs { (run_details(run, read_evidence(&run.id))) }
        }
    };
    page(&lab.name, &sections.opening, main)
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

fn run_details(run: &RunRecord, evidence: Option<Evidence>) -> Markup {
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
                    pre { (quoted(text)) }
                }
            } @else {
                p.note { "The lab's folder has no files for this run." }
            }
        }
    }
}

fn quoted(file_text: &str) -> String {
    match file_text.trim() {
        "" => "(empty)".to_owned(),
        text => shortened(text, MAX_QUOTED_BYTES),
    }
}
