//! What the reason of an answer says of windows.

use itertools::Itertools;

use super::comparison::{Comparison, HIDDEN_COSTS};
use super::night::{Total, totals};
use super::statistics::Verdict;
use super::window::WindowVerdict;
use crate::results::LabRecord;
use crate::support::units::counted;

/// One clause for each window of these comparisons, which are all of one engine.
pub fn window_clauses(lab: &LabRecord, compared: &[&Comparison]) -> Vec<String> {
    let totals = totals(lab);
    let with_window = compared.iter().filter(|one| one.window.is_some());
    let firsts = with_window.unique_by(|one| (&one.case.operation, one.case.cache));
    let clauses = firsts.map(|first| {
        let phrase = first.case.phrase();
        match Total::find(&totals, &first.case, &first.engine) {
            Some(total) => format!(
                "{phrase} {}{}",
                total.usage(),
                outcome(total, first, compared)
            ),
            None => format!("{phrase} has no time to compare with its window"),
        }
    });
    clauses.collect()
}

fn outcome(total: &Total, first: &Comparison, compared: &[&Comparison]) -> String {
    if let Some(doubt) = total.doubt() {
        return format!(", and its window is not decided, because {doubt}");
    }
    if first.is_newly_late {
        return ", which is outside its window".to_owned();
    }
    if total.window == Some(WindowVerdict::Outside) {
        return format!(
            ", which is outside its window, as it is on {}",
            first.baseline
        );
    }
    let own = compared
        .iter()
        .filter(|one| total.covers(&one.case, &one.engine));
    let mut text = ", which is inside its window".to_owned();
    let slower = own
        .clone()
        .filter(|one| one.verdict == Verdict::Slower)
        .count();
    if slower > 0 {
        text += &format!(", although it is slower on {}", counted(slower, "database"));
    }
    let mut excused = own.filter(|one| one.has_room_on_every_disk);
    if excused.any(|one| HIDDEN_COSTS.iter().any(|&name| one.has(name))) {
        text += "; it sends the disk more requests, but each projection fits the window twice over";
    }
    text
}
