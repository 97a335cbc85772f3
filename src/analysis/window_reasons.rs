//! What the reason of an answer says of windows.

use itertools::Itertools;

use super::comparison::{Comparison, HIDDEN_COSTS};
use super::night::{Total, totals};
use super::statistics::Verdict;
use super::window::WindowVerdict;
use crate::results::LabRecord;
use crate::support::text::capitalised;
use crate::support::units::counted;

/// Sentences on each window of these comparisons, which are all of one engine. The times stand below
/// the answers.
pub fn window_sentences(lab: &LabRecord, compared: &[&Comparison]) -> Vec<String> {
    let totals = totals(lab);
    let with_window = compared.iter().filter(|one| one.window.is_some());
    let firsts = with_window.unique_by(|one| (&one.case.operation, one.case.cache));
    let sentences = firsts.map(|first| {
        let work = first.case.phrase();
        let total = Total::find(&totals, &first.case, &first.engine);
        capitalised(&match total {
            Some(total) => outcome(&work, total, first, compared),
            None => format!("{work} has no time to compare with its window."),
        })
    });
    sentences.collect()
}

fn outcome(work: &str, total: &Total, first: &Comparison, compared: &[&Comparison]) -> String {
    if let Some(doubt) = total.doubt() {
        return format!("The window of {work} is not decided, because {doubt}.");
    }
    if first.is_newly_late {
        return format!("{work} is outside its window.");
    }
    if total.window == Some(WindowVerdict::Outside) {
        let baseline = &first.baseline;
        return format!("{work} is outside its window, as it is on {baseline}.");
    }
    let own = compared
        .iter()
        .filter(|one| total.covers(&one.case, &one.engine));
    let slower = own.clone().filter(|one| one.verdict == Verdict::Slower);
    let mut text = match slower.count() {
        0 => format!("{work} is inside its window."),
        count => format!(
            "{work} is inside its window, although it is slower on {}.",
            counted(count, "database")
        ),
    };
    let mut excused = own.filter(|one| one.has_room_on_every_disk);
    if excused.any(|one| HIDDEN_COSTS.iter().any(|&name| one.has(name))) {
        text += " It makes more disk requests, but no projection takes over half of the window.";
    }
    text
}
