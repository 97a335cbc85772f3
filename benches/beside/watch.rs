//! Watches a running fblab from outside, through /proc.

use std::collections::BTreeMap;
use std::fs::read_to_string;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

/// The running fblab, which starts the engines.
pub struct Driver {
    pid: u32,
}

/// CPU seconds, by the thread's folder in /proc.
pub type ThreadSeconds = BTreeMap<PathBuf, f64>;

/// Calls `look` until the command ends, and returns its seconds.
pub fn watch(command: &mut Command, every: Duration, mut look: impl FnMut(&Driver)) -> Result<f64> {
    let started = Instant::now();
    let child = command
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()?;
    let driver = Driver { pid: child.id() };
    let waiting = std::thread::spawn(move || {
        let output = child.wait_with_output();
        (output, started.elapsed())
    });
    while !waiting.is_finished() {
        look(&driver);
        std::thread::sleep(every);
    }
    let (output, elapsed) = waiting.join().expect("waiting does not panic");
    let output = output?;
    ensure!(
        output.status.success(),
        "{command:?} failed:\n{}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(elapsed.as_secs_f64())
}

/// Measured jobs run in the roots e1, e2 and so on, where only the question for the version is not
/// measured.
pub fn is_measured(command_line: &str) -> bool {
    command_line.contains("/roots/e")
        && command_line.contains("service")
        && !command_line.contains("version")
}

fn cpu_seconds_of(thread: &Path) -> Option<f64> {
    let schedstat = read_to_string(thread.join("schedstat")).ok()?;
    let nanoseconds: f64 = schedstat.split(' ').next()?.parse().ok()?;
    Some(nanoseconds / 1e9)
}

fn peak_memory_of(pid: u32) -> f64 {
    let status = read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
    let kilobytes = status.lines().find_map(|line| {
        line.strip_prefix("VmHWM:")?
            .split_whitespace()
            .next()?
            .parse()
            .ok()
    });
    kilobytes.unwrap_or(0.0) * 1024.0
}

/// A process that runs an engine.
struct EngineProcess {
    pid: u32,
    command_line: String,
}

impl EngineProcess {
    fn with_id(pid: u32) -> Option<Self> {
        let command_line = read_to_string(format!("/proc/{pid}/cmdline")).ok()?;
        let is_engine = command_line.contains("/roots/");
        is_engine.then_some(Self { pid, command_line })
    }
}

impl Driver {
    fn threads(&self) -> impl Iterator<Item = PathBuf> {
        std::fs::read_dir(format!("/proc/{}/task", self.pid))
            .into_iter()
            .flatten()
            .flatten()
            .map(|thread| thread.path())
    }

    fn engines(&self) -> impl Iterator<Item = EngineProcess> {
        let processes = std::fs::read_dir("/proc").into_iter().flatten().flatten();
        let later = processes
            .filter_map(|entry| entry.file_name().to_str()?.parse::<u32>().ok())
            .filter(|&id| id > self.pid);
        later.filter_map(EngineProcess::with_id)
    }

    pub fn has_engine(&self) -> bool {
        self.engines().next().is_some()
    }

    pub fn is_measuring(&self) -> bool {
        self.engines()
            .any(|engine| is_measured(&engine.command_line))
    }

    /// The CPU seconds of the whole process so far, without its children's.
    pub fn own_cpu(&self) -> f64 {
        const TICKS_PER_SECOND: f64 = 100.0;
        const FIELDS_BETWEEN_NAME_AND_UTIME: usize = 11;
        let stat = read_to_string(format!("/proc/{}/stat", self.pid)).unwrap_or_default();
        let user_and_system = stat
            .rsplit(") ")
            .next()
            .unwrap_or_default()
            .split(' ')
            .skip(FIELDS_BETWEEN_NAME_AND_UTIME)
            .take(2);
        user_and_system
            .filter_map(|ticks| ticks.parse::<f64>().ok())
            .sum::<f64>()
            / TICKS_PER_SECOND
    }

    /// The CPU seconds of each living thread.
    pub fn cpu(&self) -> ThreadSeconds {
        let mut cpu = ThreadSeconds::new();
        for thread in self.threads() {
            if let Some(seconds) = cpu_seconds_of(&thread) {
                cpu.insert(thread, seconds);
            }
        }
        cpu
    }

    pub fn peak_memory(&self) -> f64 {
        peak_memory_of(self.pid)
    }

    /// That of the largest process in which an engine runs now.
    pub fn peak_memory_of_engines(&self) -> f64 {
        let peaks = self.engines().map(|engine| peak_memory_of(engine.pid));
        peaks.fold(0.0, f64::max)
    }
}
