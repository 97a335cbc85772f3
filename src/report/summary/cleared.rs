//! What was cleared: the cases that are no slower, with nothing else against them.

use super::remark::Remark;
use super::wording::{Wording, cases_of, range_of_ratios};
use crate::analysis::{Comparison, FindingName, Verdict, is_cleared};
use crate::report::phrases::grouped_by;
use crate::support::text::listed;
use crate::support::units::{counted, percent};

pub fn cleared(wording: Wording, comparisons: &[Comparison], margin: f64) -> Vec<Remark> {
    let cleared: Vec<&Comparison> = comparisons.iter().filter(|one| is_cleared(one)).collect();
    let (faster, mut level): (Vec<&Comparison>, Vec<&Comparison>) = cleared
        .iter()
        .partition(|one| one.verdict == Verdict::Faster);
    // `differences` tells of these.
    level.retain(|one| !one.has(FindingName::PlanChanged));
    let mut remarks = Vec::new();
    if !level.is_empty() {
        let title = format!("No regression beyond {}", percent(margin));
        remarks.push(Remark::new(
            format!("{title}: {}.", wording.list(&level)),
            format!("{title}: {}.", counted(level.len(), "comparison")),
        ));
    }
    remarks.extend(gains(wording, &faster));
    remarks.extend(differences(wording, &cleared));
    remarks
}

fn gains(wording: Wording, faster: &[&Comparison]) -> Option<Remark> {
    let text = match faster {
        [] => return None,
        [only] => format!("{} That is faster.", wording.measured_change(only)),
        _ => {
            let mut parts = Vec::new();
            for (sides, group) in wording.by_sides(faster) {
                let ratios = range_of_ratios(&group);
                parts.push(format!("{} {sides} ({ratios})", cases_of(&group)));
            }
            format!("Faster: {}.", parts.join("; "))
        }
    };
    let gist = format!("Faster: {}.", counted(faster.len(), "comparison"));
    Some(Remark::new(text, gist))
}

/// A changed plan or a larger file cost no time here, and a reader should still hear of it.
fn differences(wording: Wording, cleared: &[&Comparison]) -> Option<Remark> {
    let mut found = Vec::new();
    for &comparison in cleared {
        for finding in &comparison.findings {
            if finding.name.explains_time() {
                found.push((finding.name, comparison));
            }
        }
    }
    let groups = grouped_by(found);
    if groups.is_empty() {
        return None;
    }
    let names: Vec<String> = groups.iter().map(|(name, _)| name.to_string()).collect();
    let sentences: Vec<String> = groups
        .iter()
        .map(|(name, cases)| format!("No slower, but with {name}: {}.", wording.list(cases)))
        .collect();
    let gist = format!("Some are no slower, but have {}.", listed(&names));
    Some(Remark::new(sentences.join(" "), gist))
}
