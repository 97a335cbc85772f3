//! How often each case is measured: a fixed number of times, or until it is decided.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::scalars::Scalar;

pub const MAX_ROUNDS: u64 = 1000;
pub(super) const DEFAULT_ROUNDS: RoundsSpec = RoundsSpec::Fixed(6);
pub(super) const BUDGET_NEEDS_AUTO: &str = "a budget needs `rounds: auto`";
const AUTO: &str = "auto";

/// The value of `rounds` and of `--rounds`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RoundsSpec {
    Auto,
    #[serde(untagged)]
    Fixed(u32),
}

/// `rounds` as it is typed, before its range is checked.
pub enum RawRounds {
    Auto,
    Number(u64),
}

impl Scalar for RawRounds {
    fn parse(text: &str) -> Result<Self, String> {
        if text.trim().eq_ignore_ascii_case(AUTO) {
            return Ok(Self::Auto);
        }
        match u64::parse(text) {
            Ok(number) => Ok(Self::Number(number)),
            Err(_) => Err(format!(
                "`{text}` is not a whole number. Write one such as 6, or {AUTO}"
            )),
        }
    }
}

impl FromStr for RoundsSpec {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match RawRounds::parse(text) {
            Ok(RawRounds::Auto) => Ok(Self::Auto),
            Ok(RawRounds::Number(number @ 1..=MAX_ROUNDS)) => Ok(Self::Fixed(number as u32)),
            _ => Err(format!("give a number from 1 to {MAX_ROUNDS}, or {AUTO}")),
        }
    }
}
