//! A validation that also marks damaged records, so that a backup can pass over them.

use super::one_job::{About, Maintenance};
use crate::firebird::job::Job;
use crate::workload::bench::RunSite;
use crate::workload::needs::{Input, Needs, Output};

/// The operation `mend`.
pub struct Mend;

impl Maintenance for Mend {
    fn about(&self) -> About {
        About {
            name: "mend",
            spellings: &["gfix -mend"],
            command: "gfix -mend",
            noun: "mend",
            schema_description: Some("gfix -mend"),
            is_default: false,
            added_switches: None,
        }
    }

    fn needs(&self) -> Needs {
        Needs {
            input: Input::FreshCopy,
            output: Output::Nothing,
            garbage: false,
        }
    }

    fn job(&self, site: &RunSite) -> Job {
        Job::mend(&site.input)
    }
}
