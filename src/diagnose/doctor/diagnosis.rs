//! A diagnosis is the doctor's whole result.

use serde::Serialize;

use super::check::{Check, Health};
use super::power::without_quoted_name;
use crate::host::Host;

/// A diagnosis holds the host and every check of it. Its field names are those of the JSON output.
#[derive(Serialize)]
pub struct Diagnosis {
    /// The version of fblab.
    pub(super) fblab: &'static str,
    pub(super) host: Host,
    pub(super) checks: Vec<Check>,
}

impl Diagnosis {
    pub fn has_problem(&self) -> bool {
        self.checks
            .iter()
            .any(|check| check.status == Health::Problem)
    }

    /// Leaves no name of a host, a folder, a database or a power plan, so that a user can send the
    /// diagnosis on.
    pub fn remove_private_names(&mut self) {
        self.host.name = None;
        self.host.disk.device = None;
        self.host.power = self.host.power.as_deref().map(without_quoted_name);
        for check in &mut self.checks {
            check.remove_private_names();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::fixtures;
    use crate::support::error::refuse;

    fn diagnosis(checks: Vec<Check>) -> Diagnosis {
        Diagnosis {
            fblab: "1.2.3",
            host: fixtures::host(),
            checks,
        }
    }

    #[test]
    fn a_warning_is_not_a_problem() {
        let check = |status| Check::new("battery", status, "", "");
        assert!(!diagnosis(vec![check(Health::Warning), check(Health::Unknown)]).has_problem());
        assert!(diagnosis(vec![check(Health::Warning), check(Health::Problem)]).has_problem());
    }

    #[test]
    fn no_private_name_is_left_in_the_json() {
        let error = refuse("orders.fdb is missing", "Restore orders.fdb.");
        let mut diagnosis = diagnosis(vec![
            Check::failed("matrix", &error, "it could not be done"),
            Check::ok("size against RAM", "orders fits").shared_as("a database fits"),
        ]);
        diagnosis.remove_private_names();
        let json = serde_json::to_string(&diagnosis).unwrap();
        for name in ["app41", "orders", "Rack"] {
            assert!(!json.contains(name), "{json}");
        }
    }
}
