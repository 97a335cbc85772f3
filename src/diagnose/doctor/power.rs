//! These checks tell whether the machine saves power at the cost of speed.

use super::check::Check;
use super::check::Health::{Unknown, Warning};

/// The doctor sorts Windows' power plans and Linux's CPU governors into these kinds.
enum PowerKind {
    FullSpeed,
    SavingPlan,
    SavingGovernor,
    Other,
}

impl PowerKind {
    /// `setting` is in the words of `Host::power`, which are a stored format.
    fn of(setting: &str) -> Self {
        if setting.starts_with("High performance")
            || setting.starts_with("performance")
            || setting.ends_with("best performance mode")
        {
            Self::FullSpeed
        } else if setting.starts_with("Balanced") || setting.starts_with("Power saver") {
            Self::SavingPlan
        } else if setting.ends_with("governor") {
            Self::SavingGovernor
        } else {
            Self::Other
        }
    }
}

/// Checks the power plan or the CPU governor.
pub(super) fn setting(setting: Option<&str>) -> Check {
    let shared_setting = setting.map(without_quoted_name);
    let shared = check_setting(shared_setting.as_deref());
    check_setting(setting).shared_as(shared.found)
}

fn check_setting(setting: Option<&str>) -> Check {
    const NAME: &str = "power";
    let Some(setting) = setting else {
        return Check::new(
            NAME,
            Unknown,
            "no power plan or CPU governor is reported",
            "On a virtual machine, check the host's own setting.",
        );
    };
    match PowerKind::of(setting) {
        PowerKind::FullSpeed => Check::ok(NAME, setting),
        PowerKind::SavingPlan => Check::new(
            NAME,
            Warning,
            format!(
                "{setting}: it lowers the clock under the one-core load of a maintenance job, and \
                 has made a restore take 60% longer"
            ),
            "Measure under the plan that production has. To change it: \
             powercfg /setactive 8c5e7fda-e8bf-4a96-9a85-a6e23a8c635c",
        ),
        PowerKind::SavingGovernor => Check::new(
            NAME,
            Warning,
            format!("{setting}: the clock varies with the load"),
            "Measure under the governor that production has. To change it: \
             sudo cpupower frequency-set -g performance",
        ),
        PowerKind::Other => Check::new(
            NAME,
            Unknown,
            setting,
            "Check that its minimum processor state is 100%: powercfg /query",
        ),
    }
}

pub(super) fn battery(is_on_battery: Option<bool>) -> Check {
    const NAME: &str = "battery";
    match is_on_battery {
        Some(false) => Check::ok(NAME, "not running on a battery"),
        Some(true) => Check::new(
            NAME,
            Warning,
            "running on a battery, which slows the CPU and the disk",
            "Plug the machine in.",
        ),
        None => Check::new(
            NAME,
            Unknown,
            "the power source is not reported",
            "If this is a laptop, plug it in.",
        ),
    }
}

/// `custom "Rack 7" plan` becomes `custom plan`.
pub(super) fn without_quoted_name(setting: &str) -> String {
    let (Some(first_quote), Some(last_quote)) = (setting.find('"'), setting.rfind('"')) else {
        return setting.to_owned();
    };
    let before = setting[..first_quote].trim_end();
    let after = &setting[last_quote + 1..];
    format!("{before}{after}")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::doctor::Health;

    #[test]
    fn the_balanced_plan_gets_its_reason_and_its_command() {
        let balanced = setting(Some("Balanced plan"));
        assert_eq!(balanced.status, Warning);
        assert!(balanced.found.contains("lowers the clock"));
        assert!(
            balanced
                .remedy
                .unwrap()
                .contains("powercfg /setactive 8c5e")
        );
        for (other, status) in [
            ("High performance plan", Health::Ok),
            ("Balanced plan, best performance mode", Health::Ok),
            ("performance governor", Health::Ok),
            ("powersave governor", Warning),
            ("custom \"Rack\" plan", Unknown),
        ] {
            assert_eq!(setting(Some(other)).status, status, "{other}");
        }
    }

    #[test]
    fn the_name_of_a_custom_plan_is_private() {
        let mut check = setting(Some("custom \"Rack \"7\"\" plan"));
        check.remove_private_names();
        assert_eq!(check.found, "custom plan");
    }
}
