//! `results.json`: the stored lab and its comparisons.

use anyhow::Result;
use serde::Serialize;

use crate::analysis::{self, Comparison};
use crate::results::Lab;

#[derive(Serialize)]
struct Results<'a> {
    #[serde(flatten)]
    lab: &'a Lab,
    comparisons: Vec<Comparison>,
}

pub fn render(lab: &Lab) -> Result<String> {
    let pretty = serde_json::to_string_pretty(&Results { lab, comparisons: analysis::compare(lab) })?;
    // A timeline's samples would otherwise take five lines each.
    let sample = regex::Regex::new(r"\[\n +([\d.e-]+),\n +(\d+),\n +(\d+)\n +\]")?;
    Ok(sample.replace_all(&pretty, "[$1, $2, $3]").into_owned() + "\n")
}
