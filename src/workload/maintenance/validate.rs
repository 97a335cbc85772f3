//! A full validation, with the database closed to others.

use super::one_job::{About, Maintenance};
use crate::firebird::job::Job;
use crate::workload::bench::RunSite;
use crate::workload::needs::{Input, Needs, Output};

/// The operation `validate`.
pub struct Validate;

impl Maintenance for Validate {
    fn about(&self) -> About {
        About {
            name: "validate",
            spellings: &[
                "validation",
                "gfix -v -full",
                "gfix -v -f",
                "gfix -validate -full",
                "gfix -validate -f",
            ],
            command: "gfix -v -full",
            noun: "validation",
            schema_description: Some("gfix -v -full"),
            is_default: true,
            added_switches: None,
        }
    }

    fn needs(&self) -> Needs {
        Needs {
            input: Input::MasterCopyThatItMayRepair,
            output: Output::Nothing,
            garbage: false,
        }
    }

    fn job(&self, site: &RunSite) -> Job {
        Job::validate(&site.input)
    }
}
