//! Quantities as people write and read them. KB, MB and GB are powers of 1024.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use itertools::Itertools;

pub use crate::host::{GB, KB, MB};

const TB: u64 = 1024 * GB;

/// A size, which is read and written with its unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Bytes(pub u64);

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(bytes) = *self;
        for (unit, name) in [(TB, "TB"), (GB, "GB"), (MB, "MB"), (KB, "KB")] {
            if bytes >= unit {
                return write!(f, "{} {name}", figure(bytes as f64 / unit as f64));
            }
        }
        write!(f, "{bytes} B")
    }
}

impl FromStr for Bytes {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (number, unit) = quantity(text)?;
        let unit = match unit.as_str() {
            "" | "b" | "bytes" => 1,
            "k" | "kb" | "kib" => KB,
            "m" | "mb" | "mib" => MB,
            "g" | "gb" | "gib" => GB,
            "t" | "tb" | "tib" => TB,
            _ => {
                return Err(format!(
                    "`{text}` is not a size. Write it like 500MB or 1.5GB"
                ));
            }
        };
        Ok(Self((number * unit as f64).round() as u64))
    }
}

/// Reads a duration such as `90s`, `0.15 ms`, `1,5 h` or `1h 30m`.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    let (number, unit) = quantity(text)?;
    let has_several_parts = unit.contains(|c: char| c.is_ascii_digit());
    let duration = if has_several_parts {
        humantime::parse_duration(&text.to_lowercase()).ok()
    } else {
        duration_in(&unit, number)
    };
    duration.ok_or_else(|| {
        format!("`{text}` is not a duration. Write it with a unit, like 90s, 30min, 2h or 30d")
    })
}

fn duration_in(unit: &str, number: f64) -> Option<Duration> {
    // The micro sign and the Greek letter look alike.
    let unit = unit.replace(['µ', 'μ'], "u");
    let one = humantime::parse_duration(&format!("1{unit}")).ok()?;
    Duration::try_from_secs_f64(number * one.as_secs_f64()).ok()
}

/// Splits text into its number and its lower-case unit. A decimal comma is accepted unless it could
/// be a thousands separator.
pub fn quantity(text: &str) -> Result<(f64, String), String> {
    let text = text.trim();
    let unit_start = text.find(|c: char| !c.is_ascii_digit() && c != '.' && c != ',');
    let (digits, unit) = text.split_at(unit_start.unwrap_or(text.len()));
    if let Some((whole, fraction)) = digits.split_once(',')
        && fraction.len() == 3
        && !whole.trim_start_matches('0').is_empty()
    {
        return Err(format!(
            "`{text}` is ambiguous. Write {whole}{fraction}{unit} or {whole}.{fraction}{unit}"
        ));
    }
    match digits.replace(',', ".").parse::<f64>() {
        Ok(number) if number.is_finite() => Ok((number, unit.trim().to_lowercase())),
        _ => Err(format!("`{text}` does not start with a positive number")),
    }
}

/// Three significant digits with thousands separated: 10,400, 78.9, 0.0461.
pub fn figure(value: f64) -> String {
    const MAX_DECIMALS: f64 = 6.0;
    if value == 0.0 {
        return "0".to_owned();
    }
    let rounded: f64 = format!("{value:.2e}").parse().unwrap_or(value);
    if rounded >= 100.0 {
        return grouped(rounded as u64);
    }
    let decimals = (2.0 - rounded.abs().log10().floor()).clamp(0.0, MAX_DECIMALS) as usize;
    format!("{rounded:.decimals$}")
}

/// Writes 131072 as 131,072.
pub fn grouped(number: u64) -> String {
    indicatif::HumanCount(number).to_string()
}

/// A time in milliseconds, without the unit.
pub fn milliseconds(seconds: f64) -> String {
    figure(seconds * 1000.0)
}

pub fn seconds(seconds: f64) -> String {
    format!("{} s", figure(seconds))
}

/// A ratio with no more digits than its noise allows: 0.97, 1.14, 3.3, 12.
pub fn ratio(ratio: f64) -> String {
    match ratio {
        ..0.095 => figure(ratio),
        ..1.495 => format!("{ratio:.2}"),
        ..9.95 => format!("{ratio:.1}"),
        _ => grouped(ratio.round() as u64),
    }
}

/// Writes the two bounds of a ratio as 2.9–3.8×.
pub fn interval((low, high): (f64, f64)) -> String {
    format!("{}–{}×", ratio(low), ratio(high))
}

/// A long time in its two largest units: "45 s", "2 min 50 s", "8 h".
pub fn duration(seconds: f64) -> String {
    const MINUTE: u64 = 60;
    const HOUR: u64 = 60 * MINUTE;
    let whole = seconds.round() as u64;
    if whole < MINUTE {
        return format!("{whole} s");
    }
    let parts = if whole < HOUR {
        [(whole / MINUTE, "min"), (whole % MINUTE, "s")]
    } else {
        [(whole / HOUR, "h"), (whole % HOUR / MINUTE, "min")]
    };
    let parts = parts.into_iter().filter(|&(amount, _)| amount > 0);
    parts
        .map(|(amount, unit)| format!("{amount} {unit}"))
        .join(" ")
}

/// A measured time that may be short or long: "0.250 s" or "1 h 26 min".
pub fn time_span(time: f64) -> String {
    const MINUTE: f64 = 60.0;
    if time < MINUTE {
        seconds(time)
    } else {
        duration(time)
    }
}

/// A count with its noun: "1 round", "6 rounds".
pub fn counted(number: usize, noun: &str) -> String {
    let plural = if number == 1 { "" } else { "s" };
    format!("{} {noun}{plural}", grouped(number as u64))
}

/// Writes 0.125 as 12.5%.
pub fn percent(fraction: f64) -> String {
    format!("{}%", (fraction * 1000.0).round() / 10.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_as_people_write_them() {
        for (text, bytes) in [
            ("1GB", GB),
            ("1 GiB", GB),
            ("1,5 GB", GB * 3 / 2),
            ("0,125gb", 128 * MB),
            ("16K", 16384),
        ] {
            assert_eq!(text.parse(), Ok(Bytes(bytes)), "{text}");
        }
        assert!(
            "1,500 MB"
                .parse::<Bytes>()
                .unwrap_err()
                .contains("1500 MB or 1.500 MB")
        );
        assert!("-1GB".parse::<Bytes>().is_err());
        assert!("1 bushel".parse::<Bytes>().is_err());
    }

    #[test]
    fn a_long_time_has_two_units_at_most() {
        let shown = [0.4, 59.6, 170.0, 3600.0, 30_659.0].map(duration);
        assert_eq!(shown, ["0 s", "1 min", "2 min 50 s", "1 h", "8 h 30 min"]);
    }

    #[test]
    fn durations_need_a_unit() {
        for (text, seconds) in [
            ("90s", 90.0),
            ("1,5 H", 5400.0),
            ("1h 30m", 5400.0),
            ("0.15ms", 0.00015),
            ("46µs", 46e-6),
        ] {
            assert_eq!(
                parse_duration(text),
                Ok(Duration::from_secs_f64(seconds)),
                "{text}"
            );
        }
        assert!(parse_duration("90").unwrap_err().contains("with a unit"));
    }

    #[test]
    fn figures_have_three_digits() {
        let shown = [10_437.0, 78.94, 525.2, 8.0, 0.04612, 99.96, 999.7].map(figure);
        assert_eq!(
            shown,
            ["10,400", "78.9", "525", "8.00", "0.0461", "100", "1,000"]
        );
        assert_eq!(Bytes(67_323_612_365).to_string(), "62.7 GB");
    }
}
