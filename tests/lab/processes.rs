//! Labs that are still running, and their engines' processes.

use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use crate::engines::ROWS;
use crate::support::Site;

pub use os::*;

const MAX_WAIT: Duration = Duration::from_secs(120);
const ENDLESS: &str = "\
    select 1 from rdb$database;\n\
    set term ^;\n\
    execute block as declare i bigint = 0; begin while (i >= 0) do i = i + 1; end^";

#[track_caller]
pub fn wait_for<T>(mut condition: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(value) = condition() {
            return value;
        }
        assert!(start.elapsed() < MAX_WAIT, "it never happened");
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub fn wait_until_no_engine_runs(site: &Site, lab: u32) {
    wait_for(|| engines_of(site, lab).is_empty().then_some(()));
}

/// A lab whose second run never ends, with the engine of that run.
pub fn stuck_lab(site: &Site, more: &str, out: &str) -> (Child, u32) {
    site.write("rows.sql", ROWS);
    site.write("endless.sql", ENDLESS);
    let matrix = format!(
        "engines: 5.0.4\n\
         databases: {{ generate: {{ sql: rows.sql }} }}\n\
         operations: [validate, {{ sql: endless.sql }}, sweep]\n\
         {more}"
    );
    let lab = site
        .lab(&matrix, out)
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let fresh_copy = site.path("work/fblab-data/scratch/output/copy.fdb");
    wait_for(|| fresh_copy.exists().then_some(()));
    let engine = wait_for(|| engines_of(site, lab.id()).pop());
    (lab, engine)
}

#[cfg(target_os = "linux")]
mod os {
    use std::fs;
    use std::process::Child;

    use rustix::process::{Pid, Signal, kill_process};

    use crate::support::Site;

    /// How fblab reports an engine that `crash` has ended.
    pub const CRASH: &str = "the engine crashed (signal: 6";

    pub fn signal(pid: u32, signal: Signal) {
        kill_process(Pid::from_raw(pid as i32).unwrap(), signal).unwrap();
    }

    pub fn crash(engine: u32) {
        signal(engine, Signal::ABORT);
    }

    pub fn stop_in_any_way(lab: &mut Child, random: &mut fastrand::Rng) {
        let signals = [Signal::KILL, Signal::KILL, Signal::TERM, Signal::INT];
        let chosen = signals[random.usize(..signals.len())];
        signal(lab.id(), chosen);
        assert!(matches!(lab.wait().unwrap().code(), None | Some(130)));
    }

    pub fn engines_of(site: &Site, _lab: u32) -> Vec<u32> {
        engines(site, "")
    }

    /// The processes whose command line names this site's work folder and holds `part`. Only our
    /// own labs start those.
    pub fn engines(site: &Site, part: &str) -> Vec<u32> {
        let work = site.path("work").display().to_string();
        let mut found = Vec::new();
        for entry in fs::read_dir("/proc").unwrap().flatten() {
            let line = fs::read(entry.path().join("cmdline")).unwrap_or_default();
            let line = String::from_utf8_lossy(&line);
            if line.contains(&work) && line.contains(part) {
                found.extend(entry.file_name().to_string_lossy().parse::<u32>());
            }
        }
        found
    }
}

#[cfg(windows)]
mod os {
    use std::process::Child;

    use windows_sys::Win32::Foundation::{CloseHandle, STATUS_ACCESS_VIOLATION};
    use windows_sys::Win32::System::Diagnostics::ToolHelp::{
        CreateToolhelp32Snapshot, PROCESSENTRY32W, Process32FirstW, Process32NextW,
        TH32CS_SNAPPROCESS,
    };
    use windows_sys::Win32::System::Threading::{OpenProcess, PROCESS_TERMINATE, TerminateProcess};

    use crate::support::Site;

    /// How fblab reports an engine that `crash` has ended.
    pub const CRASH: &str = "the engine crashed (exit code: 0xc0000005";

    pub fn crash(engine: u32) {
        // SAFETY: no pointer is passed, and the handle is closed after its one use.
        unsafe {
            let process = OpenProcess(PROCESS_TERMINATE, 0, engine);
            assert_ne!(TerminateProcess(process, STATUS_ACCESS_VIOLATION as u32), 0);
            CloseHandle(process);
        }
    }

    pub fn stop_in_any_way(lab: &mut Child, _random: &mut fastrand::Rng) {
        lab.kill().unwrap();
        assert_eq!(lab.wait().unwrap().code(), Some(1));
    }

    /// A process keeps its parent's id after that has ended.
    pub fn engines_of(_site: &Site, lab: u32) -> Vec<u32> {
        let mut found = Vec::new();
        let mut entry = PROCESSENTRY32W {
            dwSize: size_of::<PROCESSENTRY32W>() as u32,
            ..Default::default()
        };
        // SAFETY: the entry states its size, and the snapshot is closed after its last use.
        unsafe {
            let snapshot = CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0);
            let mut has_entry = Process32FirstW(snapshot, &mut entry) != 0;
            while has_entry {
                let is_fblab = String::from_utf16_lossy(&entry.szExeFile).starts_with("fblab");
                if is_fblab && entry.th32ParentProcessID == lab {
                    found.push(entry.th32ProcessID);
                }
                has_entry = Process32NextW(snapshot, &mut entry) != 0;
            }
            CloseHandle(snapshot);
        }
        found
    }
}
