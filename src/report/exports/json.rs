//! This export writes `results.json`, which holds the stored lab and its analysis.

use anyhow::Result;
use regex::Regex;
use serde::Serialize;

use crate::analysis::{self, Comparison, EngineAnswer, Projection, ReleaseStep};
use crate::report::summary::summary;
use crate::results::LabRecord;

#[derive(Serialize)]
struct ResultsFile<'a> {
    #[serde(flatten)]
    lab: &'a LabRecord,
    answers: Vec<EngineAnswer>,
    summary: Vec<String>,
    comparisons: &'a [Comparison],
    steps: Vec<ReleaseStep>,
    projections: Vec<Projection>,
}

pub fn render(lab: &LabRecord) -> Result<String> {
    let comparisons = analysis::compare(lab);
    let results = ResultsFile {
        lab,
        answers: analysis::answers(lab, &comparisons),
        summary: summary(lab, &comparisons),
        comparisons: &comparisons,
        steps: analysis::steps(lab, &comparisons),
        projections: analysis::project(lab),
    };
    let json = serde_json::to_string_pretty(&results)?;
    Ok(with_one_line_samples(&json) + "\n")
}

/// A timeline's samples would otherwise take five lines each.
fn with_one_line_samples(json: &str) -> String {
    let sample = Regex::new(r"\[\n +([\d.e-]+),\n +(\d+),\n +(\d+)\n +\]").expect("constant");
    sample.replace_all(json, "[$1, $2, $3]").into_owned()
}
