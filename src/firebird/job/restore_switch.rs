//! The gbak switches that a matrix may add to a restore.

use serde::{Deserialize, Serialize};

use crate::support::error::choices;

const FIX_FSS_DATA: &str = "-fix_fss_data";
const FIX_FSS_METADATA: &str = "-fix_fss_metadata";
const SKIP_DATA: &str = "-skip_data";
const NO_VALIDITY: &str = "-no_validity";
const ONE_AT_A_TIME: &str = "-one_at_a_time";
const USE_ALL_SPACE: &str = "-use_all_space";

/// Each switch, and the shortest abbreviation that gbak accepts for it.
const ABBREVIATIONS: [(&str, &str); 6] = [
    (FIX_FSS_DATA, "-fix_fss_d"),
    (FIX_FSS_METADATA, "-fix_fss_m"),
    (SKIP_DATA, "-skip_d"),
    (NO_VALIDITY, "-n"),
    (ONE_AT_A_TIME, "-o"),
    (USE_ALL_SPACE, "-use_"),
];

/// One further switch for `gbak -c`. None of them names a file or leaves the database incomplete
/// unseen.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RestoreSwitch {
    FixFssData(String),
    FixFssMetadata(String),
    SkipData(String),
    NoValidity,
    OneAtATime,
    UseAllSpace,
}

impl RestoreSwitch {
    pub fn converts_text(&self) -> bool {
        matches!(self, Self::FixFssData(_) | Self::FixFssMetadata(_))
    }

    /// Parses switches as they would follow `gbak -c`.
    pub fn parse_all(text: &str) -> Result<Vec<Self>, String> {
        let mut words = text.split_whitespace();
        let mut switches = Vec::new();
        while let Some(word) = words.next() {
            let switch = match full_name(word) {
                Some(FIX_FSS_DATA) => Self::FixFssData(value_of(word, words.next())?),
                Some(FIX_FSS_METADATA) => Self::FixFssMetadata(value_of(word, words.next())?),
                Some(SKIP_DATA) => Self::SkipData(value_of(word, words.next())?),
                Some(NO_VALIDITY) => Self::NoValidity,
                Some(ONE_AT_A_TIME) => Self::OneAtATime,
                Some(USE_ALL_SPACE) => Self::UseAllSpace,
                _ => return Err(unknown(word)),
            };
            switches.push(switch);
        }
        Ok(switches)
    }

    /// Its words on gbak's command line.
    pub(super) fn arguments(&self) -> Vec<String> {
        match self {
            Self::FixFssData(charset) => vec![FIX_FSS_DATA.into(), charset.clone()],
            Self::FixFssMetadata(charset) => vec![FIX_FSS_METADATA.into(), charset.clone()],
            Self::SkipData(pattern) => vec![SKIP_DATA.into(), pattern.clone()],
            Self::NoValidity => vec![NO_VALIDITY.into()],
            Self::OneAtATime => vec![ONE_AT_A_TIME.into()],
            Self::UseAllSpace => vec![USE_ALL_SPACE.into()],
        }
    }
}

fn full_name(word: &str) -> Option<&'static str> {
    let word = word.to_lowercase();
    let found = ABBREVIATIONS
        .into_iter()
        .find(|(name, shortest)| word.starts_with(shortest) && name.starts_with(&word));
    found.map(|(name, _)| name)
}

fn value_of(switch: &str, next_word: Option<&str>) -> Result<String, String> {
    match next_word {
        Some(value) if !value.starts_with('-') => Ok(value.trim_matches(['"', '\'']).to_owned()),
        _ => Err(format!(
            "{switch} needs a value, such as a character set or a pattern of table names"
        )),
    }
}

fn unknown(word: &str) -> String {
    let names = ABBREVIATIONS.map(|(name, _)| name);
    format!(
        "`{word}` is not a restore switch that fblab passes on. {}",
        choices(word, &names)
    )
}
