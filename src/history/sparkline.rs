//! The last nights as a row of bars.

const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
const MAX_NIGHTS_DRAWN: usize = 20;

/// The bars start from zero, so that noise looks as small as it is.
pub fn sparkline<N>(nights: &[N], value_of: fn(&N) -> Option<f64>) -> String {
    let drawn = &nights[nights.len().saturating_sub(MAX_NIGHTS_DRAWN)..];
    let max = drawn
        .iter()
        .filter_map(value_of)
        .fold(f64::MIN_POSITIVE, f64::max);
    drawn
        .iter()
        .map(|night| value_of(night).map_or('?', |value| bar(value / max)))
        .collect()
}

fn bar(share: f64) -> char {
    let height = (share * BARS.len() as f64).round() as usize;
    BARS[height.clamp(1, BARS.len()) - 1]
}
