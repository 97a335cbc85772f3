//! How Firebird reads the values in `firebird.conf`.

const MULTIPLIERS: [(char, i64); 3] = [('k', 1 << 10), ('m', 1 << 20), ('g', 1 << 30)];

/// Reads digits with one optional K, M or G. Firebird reads anything else as 0.
pub fn integer(value: &str) -> Option<i64> {
    if value.starts_with('+') {
        return None;
    }
    let value = value.to_ascii_lowercase();
    for (suffix, factor) in MULTIPLIERS {
        if let Some(digits) = value.strip_suffix(suffix) {
            return digits.parse::<i64>().ok()?.checked_mul(factor);
        }
    }
    value.parse().ok()
}

/// Reads a truth value. Firebird reads anything else, `on` too, as false.
pub fn boolean(value: &str) -> Option<bool> {
    match value.to_lowercase().as_str() {
        "true" | "yes" | "y" => Some(true),
        "false" | "no" | "n" | "off" => Some(false),
        number => number.parse::<i32>().ok().map(|number| number != 0),
    }
}

/// Whether two spellings mean the same value.
pub fn same_value(written: &str, reported: &str) -> bool {
    let is_same_number = integer(written).is_some() && integer(written) == integer(reported);
    let is_same_truth = reported.parse::<bool>().is_ok() && boolean(written) == boolean(reported);
    let is_nothing = written.is_empty() && matches!(reported, "0" | "false");
    written.eq_ignore_ascii_case(reported) || is_nothing || is_same_number || is_same_truth
}
