//! Watches a running fblab from outside, through /proc.

use std::collections::BTreeMap;
use std::fs::read_to_string;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

pub struct Driver(u32);

/// Calls `look` until the command ends, and returns its seconds.
pub fn watch(command: &mut Command, every: Duration, mut look: impl FnMut(&Driver)) -> Result<f64> {
    let started = Instant::now();
    let child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let driver = Driver(child.id());
    let waiting = std::thread::spawn(move || (child.wait_with_output(), started.elapsed()));
    while !waiting.is_finished() {
        look(&driver);
        std::thread::sleep(every);
    }
    let (output, elapsed) = waiting.join().expect("waiting does not panic");
    let output = output?;
    ensure!(output.status.success(), "{command:?} failed:\n{}", String::from_utf8_lossy(&output.stderr));
    Ok(elapsed.as_secs_f64())
}

/// Measured jobs run in the roots e1, e2 and so on, where only the question for the version is not measured.
pub fn is_measured(command_line: &str) -> bool {
    command_line.contains("/roots/e") && command_line.contains("service") && !command_line.contains("version")
}

impl Driver {
    fn threads(&self) -> impl Iterator<Item = PathBuf> {
        std::fs::read_dir(format!("/proc/{}/task", self.0)).into_iter().flatten().flatten().map(|thread| thread.path())
    }

    pub fn is_measuring(&self) -> bool {
        let processes = std::fs::read_dir("/proc").into_iter().flatten().flatten();
        let mut later =
            processes.filter_map(|entry| entry.file_name().to_str()?.parse::<u32>().ok()).filter(|&id| id > self.0);
        later.any(|id| read_to_string(format!("/proc/{id}/cmdline")).is_ok_and(|line| is_measured(&line)))
    }

    /// The CPU seconds of each living thread.
    pub fn cpu(&self) -> BTreeMap<PathBuf, f64> {
        let seconds = |thread: PathBuf| {
            let nanoseconds: f64 = read_to_string(thread.join("schedstat")).ok()?.split(' ').next()?.parse().ok()?;
            Some((thread, nanoseconds / 1e9))
        };
        self.threads().filter_map(seconds).collect()
    }

    pub fn peak_memory(&self) -> f64 {
        let status = read_to_string(format!("/proc/{}/status", self.0)).unwrap_or_default();
        let kilobytes =
            status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next()?.parse().ok());
        kilobytes.unwrap_or(0.0) * 1024.0
    }
}
