//! One judgement for each fact about the machine.

use crate::host::Medium;
use crate::results::probes::Check;
use crate::results::probes::Health::{Problem, Unknown, Warning};
use crate::results::{Disk, Host};
use crate::units::{Bytes, MB};

pub fn power(setting: Option<&str>) -> Check {
    const NAME: &str = "power";
    match setting {
        None => Check::new(
            NAME,
            Unknown,
            "no power plan or CPU governor is reported",
            "On a virtual machine, check the host's own setting.",
        ),
        Some(fast)
            if fast.starts_with("High performance")
                || fast.starts_with("performance")
                || fast.ends_with("best performance mode") =>
        {
            Check::ok(NAME, fast)
        }
        Some(plan) if plan.starts_with("Balanced") || plan.starts_with("Power saver") => Check::new(
            NAME,
            Warning,
            format!(
                "{plan}: it lowers the clock under the one-core load of a maintenance job, and has made a restore take 60% longer"
            ),
            "Measure under the plan that production has. To change it: powercfg /setactive 8c5e7fda-e8bf-4a96-9a85-a6e23a8c635c",
        ),
        Some(governor) if governor.ends_with("governor") => Check::new(
            NAME,
            Warning,
            format!("{governor}: the clock varies with the load"),
            "Measure under the governor that production has. To change it: sudo cpupower frequency-set -g performance",
        ),
        Some(other) => {
            Check::new(NAME, Unknown, other, "Check that its minimum processor state is 100%: powercfg /query")
        }
    }
}

pub fn battery(is_on_battery: Option<bool>) -> Check {
    match is_on_battery {
        Some(false) => Check::ok("battery", "not running on a battery"),
        Some(true) => Check::new(
            "battery",
            Warning,
            "running on a battery, which slows the CPU and the disk",
            "Plug the machine in.",
        ),
        None => Check::new("battery", Unknown, "the power source is not reported", "If this is a laptop, plug it in."),
    }
}

pub fn virtual_machine(is_virtual: Option<bool>) -> Check {
    const NAME: &str = "virtual machine";
    match is_virtual {
        Some(false) => Check::ok(NAME, "no hypervisor"),
        Some(true) => Check::new(
            NAME,
            Warning,
            "a hypervisor is present, whose own cache and other guests fblab cannot see",
            "Trust the counters over the times, and project them onto production's disk with `storage:`.",
        ),
        None => Check::new(
            NAME,
            Unknown,
            "this CPU does not tell",
            "If this is a virtual machine, its host may cache the disk.",
        ),
    }
}

pub fn disk_load(bytes_per_second: Option<f64>) -> Check {
    const NAME: &str = "disk load";
    let Some(rate) = bytes_per_second else {
        return Check::new(NAME, Unknown, "the volume gives no counters", "Make sure that nothing else uses it.");
    };
    let found = format!("others are moving {}/s on the work volume", Bytes(rate as u64));
    if rate < 5.0 * MB as f64 {
        Check::ok(NAME, found)
    } else {
        Check::new(NAME, Warning, found, "Wait for a quiet hour, or give --work another disk.")
    }
}

pub fn cpu_load(share: Option<f64>) -> Check {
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
    if share < 0.25 { Check::ok(NAME, found) } else { Check::new(NAME, Warning, found, "Wait for a quiet hour.") }
}

/// `known` holds lower-case names without `.exe`.
fn running(name: &'static str, programs: &[String], known: &str, remedy: &str) -> Check {
    let is_known = |program: &&String| {
        known.split_whitespace().any(|known| program.to_lowercase().trim_end_matches(".exe") == known)
    };
    let found: Vec<&str> = programs.iter().filter(is_known).map(String::as_str).collect();
    match () {
        () if programs.is_empty() => Check::new(name, Unknown, "the running programs cannot be listed", remedy),
        () if found.is_empty() => Check::ok(name, "none that fblab knows is running"),
        () => Check::new(name, Warning, format!("running: {}", found.join(", ")), remedy),
    }
}

pub fn firebird(programs: &[String]) -> Check {
    let known = "firebird fbserver fb_inet_server fb_smp_server gbak gfix nbackup isql isql-fb";
    running(
        "other Firebird",
        programs,
        known,
        "fblab never contacts it, but the two share the machine. Measure while it is idle.",
    )
}

pub fn scanners(programs: &[String]) -> Check {
    let known = "msmpeng mssense avp ekrn mcshield savservice sophosfilescanner ccsvchst ntrtscan csfalconservice sentinelagent \
                 bdservicehost epsecurityservice avastsvc mbamservice clamd clamonacc wdavdaemon falcon-sensor";
    running(
        "virus scanner",
        programs,
        known,
        "It can read a copy back into the cache. Exclude the work folder from scanning.",
    )
}

pub fn file_system(disk: &Disk, medium: Medium, compresses: Option<bool>) -> Check {
    const NAME: &str = "file system";
    let another = "Give --work a folder on a local disk like production's.";
    let name = disk.file_system.as_deref().unwrap_or("an unknown file system");
    match (medium, compresses) {
        (Medium::Network, _) => Check::new(NAME, Problem, "a network share, where Firebird opens no database", another),
        (Medium::Memory, _) => {
            Check::new(NAME, Problem, format!("{name} is in memory, where nothing can be cold"), another)
        }
        (_, Some(true)) => Check::new(
            NAME,
            Warning,
            format!("{name} with compression, so the disk reads less than the engine and cold runs may be flagged"),
            another,
        ),
        (_, Some(false)) => Check::ok(NAME, format!("{name}, not compressed")),
        (_, None) => Check::new(
            NAME,
            Unknown,
            format!("{name}, which may compress"),
            "Check that compression is off for the work folder.",
        ),
    }
}

pub fn read_ahead(host: &Host) -> Check {
    const NAME: &str = "read-ahead";
    match host.disk.read_ahead_kb {
        Some(kb @ ..32) => Check::new(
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::results::probes::Health;

    #[test]
    fn the_balanced_plan_gets_its_reason_and_its_command() {
        let balanced = power(Some("Balanced plan"));
        assert!(
            balanced.status == Warning
                && balanced.found.contains("lowers the clock")
                && balanced.remedy.unwrap().contains("powercfg /setactive 8c5e")
        );
        let others = [
            "High performance plan",
            "Balanced plan, best performance mode",
            "performance governor",
            "powersave governor",
            "custom \"Rack\" plan",
        ];
        assert_eq!(
            others.map(|setting| power(Some(setting)).status),
            [Health::Ok, Health::Ok, Health::Ok, Warning, Unknown]
        );
    }

    #[test]
    fn programs_are_known_by_their_whole_name() {
        let programs = ["MsMpEng.exe", "firebird-notes", "Firebird.exe"].map(str::to_owned);
        assert_eq!(
            [firebird(&programs).found, scanners(&programs).found],
            ["running: Firebird.exe", "running: MsMpEng.exe"]
        );
        assert_eq!([firebird(&programs[..2]).status, firebird(&[]).status], [Health::Ok, Unknown]);
    }
}
