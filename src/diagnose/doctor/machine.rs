//! Each function here turns one fact about the machine, its load or its disk into a check.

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
}
