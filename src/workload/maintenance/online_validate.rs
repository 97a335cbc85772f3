//! A validation that production can run while users work.

use super::one_job::{About, Maintenance};
use crate::firebird::job::Job;
use crate::workload::bench::RunSite;
use crate::workload::needs::{Input, Needs, Output};

/// The operation `online-validate`.
pub struct OnlineValidate;

impl Maintenance for OnlineValidate {
    fn about(&self) -> About {
        About {
            name: "online-validate",
            spellings: &[
                "online validation",
                "online-validation",
                "online_validation",
            ],
            command: "online validation",
            noun: "online validation",
            schema_description: None,
            is_default: true,
            added_switches: None,
        }
    }

    fn needs(&self) -> Needs {
        Needs {
            input: Input::MasterCopy,
            output: Output::Nothing,
            garbage: false,
        }
    }

    fn job(&self, site: &RunSite) -> Job {
        Job::online_validate(&site.input)
    }
}
