//! Writes `results.json`, which holds the stored lab and its analysis.

use std::io::{self, Write};

use anyhow::Result;
use serde::Serialize;

use crate::analysis::night::{Total, totals};
use crate::analysis::{self, Comparison, EngineAnswer, IdList, Projection, ReleaseStep};
use crate::report::summary::summary;
use crate::results::LabRecord;

#[derive(Serialize)]
struct ResultsFile<'a> {
    #[serde(flatten)]
    lab: &'a LabRecord,
    answers: Vec<EngineAnswer>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    unused_entries: Vec<String>,
    summary: Vec<String>,
    comparisons: &'a [Comparison],
    steps: Vec<ReleaseStep>,
    projections: Vec<Projection>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    totals: Vec<Total>,
}

/// The JSON is written as it is made, because a long script makes it large.
pub fn write(lab: &LabRecord, output: &mut dyn Write) -> Result<()> {
    let comparisons = analysis::compare(lab);
    let results = ResultsFile {
        lab,
        answers: analysis::answers(lab, &comparisons),
        unused_entries: IdList::of_lab(lab, &comparisons).unused_entries(&lab.accept),
        summary: summary(lab, &comparisons),
        comparisons: &comparisons,
        steps: analysis::steps(lab, &comparisons),
        projections: analysis::project(lab),
        totals: totals(lab),
    };
    serde_json::to_writer_pretty(&mut *output, &results).map_err(io::Error::from)?;
    Ok(writeln!(output)?)
}
