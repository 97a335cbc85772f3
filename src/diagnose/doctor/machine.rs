//! Checks of the machine, its load, its disk and its power settings.

use super::check::Check;
use super::check::Health::{Problem, Unknown, Warning};
use crate::host::{Disk, Medium};
use crate::support::units::{Bytes, MB};

const BUSY_DISK_BYTES_PER_SECOND: f64 = 5.0 * MB as f64;
const BUSY_CPU_SHARE: f64 = 0.25;
const MIN_READ_AHEAD_KB: u64 = 32;

// Programs are listed in lower case and without `.exe`.
const FIREBIRD_PROGRAMS: &[&str] = &[
    "firebird",
    "fbserver",
    "fb_inet_server",
    "fb_smp_server",
    "gbak",
    "gfix",
    "nbackup",
    "isql",
    "isql-fb",
];
const VIRUS_SCANNERS: &[&str] = &[
    "msmpeng",
    "mssense",
    "avp",
    "ekrn",
    "mcshield",
    "savservice",
    "sophosfilescanner",
    "ccsvchst",
    "ntrtscan",
    "csfalconservice",
    "sentinelagent",
    "bdservicehost",
    "epsecurityservice",
    "avastsvc",
    "mbamservice",
    "clamd",
    "clamonacc",
    "wdavdaemon",
    "falcon-sensor",
];

pub(super) fn virtual_machine(is_virtual: Option<bool>) -> Check {
    const NAME: &str = "virtual machine";
    match is_virtual {
        Some(false) => Check::ok(NAME, "no hypervisor"),
        Some(true) => Check::new(
            NAME,
            Warning,
            "a hypervisor is present, whose own cache and other guests fblab cannot see",
            "Trust the counters over the times, and project them onto production's disk with \
             `storage:`.",
        ),
        None => Check::new(
            NAME,
            Unknown,
            "this CPU does not tell",
            "If this is a virtual machine, its host may cache the disk.",
        ),
    }
}

pub(super) fn disk_load(bytes_per_second: Option<f64>) -> Check {
    const NAME: &str = "disk load";
    let Some(rate) = bytes_per_second else {
        return Check::new(
            NAME,
            Unknown,
            "the volume gives no counters",
            "Make sure that nothing else uses it.",
        );
    };
    let found = format!(
        "others are moving {}/s on the work volume",
        Bytes(rate as u64)
    );
    if rate < BUSY_DISK_BYTES_PER_SECOND {
        Check::ok(NAME, found)
    } else {
        Check::new(
            NAME,
            Warning,
            found,
            "Wait for a quiet hour, or give --work another disk.",
        )
    }
}

pub(super) fn cpu_load(share: Option<f64>) -> Check {
    const NAME: &str = "CPU load";
    let Some(share) = share else {
        return Check::new(
            NAME,
            Unknown,
            "the load is not reported",
            "Make sure that nothing else keeps the CPU busy.",
        );
    };
    let found = format!("the CPU is {:.0}% busy", share * 100.0);
    if share < BUSY_CPU_SHARE {
        Check::ok(NAME, found)
    } else {
        Check::new(NAME, Warning, found, "Wait for a quiet hour.")
    }
}

pub(super) fn other_firebird(running: &[String]) -> Check {
    none_is_running(
        "other Firebird",
        FIREBIRD_PROGRAMS,
        running,
        "fblab never contacts it, but the two share the machine. Measure while it is idle.",
    )
}

pub(super) fn virus_scanner(running: &[String]) -> Check {
    none_is_running(
        "virus scanner",
        VIRUS_SCANNERS,
        running,
        "It can read a copy back into the cache. Exclude the work folder from scanning.",
    )
}

fn none_is_running(name: &'static str, known: &[&str], running: &[String], remedy: &str) -> Check {
    if running.is_empty() {
        return Check::new(
            name,
            Unknown,
            "the running programs cannot be listed",
            remedy,
        );
    }
    let found: Vec<&str> = running
        .iter()
        .map(String::as_str)
        .filter(|program| known.contains(&program.to_lowercase().trim_end_matches(".exe")))
        .collect();
    if found.is_empty() {
        Check::ok(name, "none that fblab knows is running")
    } else {
        Check::new(
            name,
            Warning,
            format!("running: {}", found.join(", ")),
            remedy,
        )
    }
}

pub(super) fn file_system(disk: &Disk, medium: Medium, compresses: Option<bool>) -> Check {
    const NAME: &str = "file system";
    const USE_ANOTHER: &str = "Give --work a folder on a local disk like production's.";
    let file_system = disk
        .file_system
        .as_deref()
        .unwrap_or("an unknown file system");
    match (medium, compresses) {
        (Medium::Network, _) => {
            let found = "a network share, where Firebird opens no database";
            Check::new(NAME, Problem, found, USE_ANOTHER)
        }
        (Medium::Memory, _) => {
            let found = format!("{file_system} is in memory, where nothing can be cold");
            Check::new(NAME, Problem, found, USE_ANOTHER)
        }
        (Medium::Disk, Some(true)) => {
            let found = format!(
                "{file_system} with compression, so the disk reads less than the engine and cold \
                 runs may be flagged"
            );
            Check::new(NAME, Warning, found, USE_ANOTHER)
        }
        (Medium::Disk, Some(false)) => Check::ok(NAME, format!("{file_system}, not compressed")),
        (Medium::Disk, None) => Check::new(
            NAME,
            Unknown,
            format!("{file_system}, which may compress"),
            "Check that compression is off for the work folder.",
        ),
    }
}

pub(super) fn read_ahead(disk: &Disk) -> Check {
    const NAME: &str = "read-ahead";
    match disk.read_ahead_kb {
        Some(kb) if kb < MIN_READ_AHEAD_KB => Check::new(
            NAME,
            Warning,
            format!("read-ahead is {kb} KB, so every engine will read page by page"),
            "Unless production has the same, raise it: sudo blockdev --setra 256 DEVICE",
        ),
        Some(kb) => Check::ok(NAME, format!("up to {kb} KB")),
        None => Check::new(
            NAME,
            Unknown,
            "this volume has no such setting to read",
            "`fblab probe read-ahead` measures it.",
        ),
    }
}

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
pub(super) fn power_setting(setting: Option<&str>) -> Check {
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
    fn programs_are_known_by_their_whole_name() {
        let programs = ["MsMpEng.exe", "firebird-notes", "Firebird.exe"].map(str::to_owned);
        assert_eq!(other_firebird(&programs).found, "running: Firebird.exe");
        assert_eq!(virus_scanner(&programs).found, "running: MsMpEng.exe");
        assert_eq!(other_firebird(&programs[..2]).status, Health::Ok);
        assert_eq!(other_firebird(&[]).status, Unknown);
    }

    #[test]
    fn the_balanced_plan_gets_its_reason_and_its_command() {
        let balanced = power_setting(Some("Balanced plan"));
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
            assert_eq!(power_setting(Some(other)).status, status, "{other}");
        }
    }

    #[test]
    fn the_name_of_a_custom_plan_is_private() {
        let mut check = power_setting(Some("custom \"Rack \"7\"\" plan"));
        check.remove_private_names();
        assert_eq!(check.found, "custom plan");
    }
}
