//! The gbak switches that a matrix may add to a restore.

use serde::{Deserialize, Serialize};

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

    /// Its words on gbak's command line.
    pub(super) fn arguments(&self) -> Vec<String> {
        match self {
            Self::FixFssData(charset) => vec!["-fix_fss_data".into(), charset.clone()],
            Self::FixFssMetadata(charset) => vec!["-fix_fss_metadata".into(), charset.clone()],
            Self::SkipData(pattern) => vec!["-skip_data".into(), pattern.clone()],
            Self::NoValidity => vec!["-no_validity".into()],
            Self::OneAtATime => vec!["-one_at_a_time".into()],
            Self::UseAllSpace => vec!["-use_all_space".into()],
        }
    }
}
