//! A history opens with the same few sentences in the terminal and on its page.

use std::cmp::Reverse;

use super::change_points::MIN_NIGHTS;
use super::overview::History;
use super::phrases::{ratio_step, series_title, staleness};
use super::series::Series;
use super::shift::Direction;
use crate::report::formats::blocks::Block;
use crate::support::text::capitalised;
use crate::support::units::counted;

/// The opening tells only the newest shifts, as each series lists all of its own.
const MAX_SHIFTS_TOLD: usize = 5;

pub fn opening(history: &History) -> Vec<Block> {
    let mut sentences = Vec::new();
    if let Some(age) = staleness(history) {
        sentences.push(format!("This history is stale: {age}."));
    }
    sentences.extend(newest_shifts(history));
    for lack in &history.unfinished {
        sentences.push(format!("{}.", capitalised(lack)));
    }
    sentences.extend(untold_shifts(history));
    for series in history.series.iter().filter(|series| series.current) {
        sentences.extend(last_night_standing_out(history, series));
    }
    sentences.extend(short_series(history));
    sentences.extend(history.trend_sentences());
    sentences.extend_from_slice(&history.notes);

    let labs = counted(history.labs, "lab");
    vec![
        Block::Title("History".into()),
        Block::List(sentences),
        Block::Paragraph(format!(
            "From {labs}. Nights are named by their start, in UTC."
        )),
    ]
}

fn newest_shifts(history: &History) -> Vec<String> {
    let mut shifts = Vec::new();
    for series in &history.series {
        shifts.extend(series.change_points.iter().map(|shift| (series, shift)));
    }
    shifts.sort_by_key(|(_, shift)| Reverse(shift.night));
    let told = shifts.into_iter().take(MAX_SHIFTS_TOLD);
    told.map(|(series, shift)| {
        format!(
            "{}. {}",
            series_title(history, series),
            ratio_step(series, shift)
        )
    })
    .collect()
}

/// Says how many shifts the opening leaves out, or that there is none at all.
fn untold_shifts(history: &History) -> Option<String> {
    if history.series.is_empty() {
        let nothing = "Nothing is compared: that needs labs with two engines.";
        return history.trends.is_empty().then(|| nothing.to_owned());
    }
    let count: usize = history
        .series
        .iter()
        .map(|series| series.change_points.len())
        .sum();
    if count > MAX_SHIFTS_TOLD {
        return Some(format!(
            "There are {} older change points.",
            count - MAX_SHIFTS_TOLD
        ));
    }
    if count == 0 && !history.series.iter().all(Series::is_too_short) {
        return Some("No change point was found in any ratio.".to_owned());
    }
    None
}

fn last_night_standing_out(history: &History, series: &Series) -> Option<String> {
    let direction = series.last_night_stands_out?;
    let side = if direction == Direction::Slower {
        "above"
    } else {
        "below"
    };
    Some(format!(
        "{}. The last night lies far {side} the others. \
         It takes more nights to call that a change.",
        series_title(history, series)
    ))
}

fn short_series(history: &History) -> Option<String> {
    let short: Vec<&Series> = history
        .series
        .iter()
        .filter(|series| series.is_too_short())
        .collect();
    let longest = short.iter().map(|series| series.usable_nights()).max()?;
    let subject = if short.len() == history.series.len() {
        "Every series".to_owned()
    } else if short.len() == 1 {
        "One series".to_owned()
    } else {
        format!("Each of {} series", short.len())
    };
    Some(format!(
        "{subject} is too short for change points, \
         with up to {longest} of the {MIN_NIGHTS} nights that takes."
    ))
}
