//! `results.json`: the stored lab and its analysis.

use anyhow::Result;
use serde::Serialize;

use crate::analysis::{self, Comparison, Projection, Step};
use crate::results::Lab;

#[derive(Serialize)]
struct Results<'a> {
    #[serde(flatten)]
    lab: &'a Lab,
    summary: Vec<String>,
    comparisons: &'a [Comparison],
    steps: Vec<Step>,
    projections: Vec<Projection>,
}

pub fn render(lab: &Lab) -> Result<String> {
    let comparisons = &analysis::compare(lab);
    let (summary, steps) = (super::summary(lab, comparisons), analysis::steps(lab, comparisons));
    let pretty = serde_json::to_string_pretty(&Results {
        lab,
        summary,
        comparisons,
        steps,
        projections: analysis::project(lab),
    })?;
    // A timeline's samples would otherwise take five lines each.
    let sample = regex::Regex::new(r"\[\n +([\d.e-]+),\n +(\d+),\n +(\d+)\n +\]")?;
    Ok(sample.replace_all(&pretty, "[$1, $2, $3]").into_owned() + "\n")
}
