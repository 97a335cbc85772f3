//! Runs a child in a clean environment, times it, and ends its whole tree on a timeout or an interrupt.

use std::ffi::OsString;
use std::io::{self, BufWriter, Read, Write};
use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use crate::host::{self, LoadFault, Usage};
use crate::units::MB;
use crate::{files, interrupt, pause};

const TICK: Duration = Duration::from_millis(100);
/// Output stays in memory, away from the measured disk. Past this size its middle is dropped.
const OUTPUT_LIMIT: usize = 16 * MB as usize;

pub struct Command {
    pub program: PathBuf,
    pub arguments: Vec<String>,
    /// The child's whole environment.
    pub environment: Vec<(OsString, OsString)>,
    pub folder: PathBuf,
}

/// Writes a child's standard input while it runs.
pub type Feed<'a> = Box<dyn FnOnce(&mut dyn Write) -> io::Result<()> + Send + 'a>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    Success,
    /// It chose to end with this code.
    Failure(i32),
    /// With the signal or the exception, in words.
    Crash(String),
    /// The OS ended it before it ran, with this status.
    NotLoaded(LoadFault, i32),
    TimedOut,
}

pub struct Finished {
    pub ending: Ending,
    pub elapsed: Duration,
    pub usage: Usage,
    /// Standard output and standard error together.
    pub output: String,
}

impl Command {
    /// Without a `feed` the child's input is null, so that a prompt fails at once instead of waiting.
    /// `watch` is called ten times a second while the child runs. A pause of fblab does not count towards `timeout`.
    pub fn run(
        &self,
        feed: Option<Feed>,
        timeout: Option<Duration>,
        watch: &mut dyn FnMut(&host::Child),
    ) -> Result<Finished> {
        interrupt::check()?;
        let (output, output_end) = io::pipe()?;
        let (input_end, input) = io::pipe()?;
        // An expression holds the child's ends of the pipes, so none may outlive the start.
        let expression = {
            let command = duct::cmd(&self.program, &self.arguments)
                .full_env(self.environment.iter().cloned())
                .dir(&self.folder)
                .unchecked();
            let command = if feed.is_some() { command.stdin_file(input_end) } else { command.stdin_null() };
            command.stderr_to_stdout().stdout_file(output_end)
        };
        let paused_before = pause::so_far();
        let child =
            host::Child::start(expression).with_context(|| format!("cannot start {}", self.program.display()))?;

        std::thread::scope(|scope| {
            let output = scope.spawn(|| drain(output));
            if let Some(feed) = feed {
                // A child that stops reading says why in its own output.
                scope.spawn(move || drop(feed(&mut BufWriter::new(input))));
            }
            let (exited, exit) = mpsc::channel();
            let child = &child;
            scope.spawn(move || exited.send(child.wait().map(|usage| (Instant::now(), usage))));

            let mut timed_out = false;
            let waited = loop {
                match exit.recv_timeout(TICK) {
                    Err(RecvTimeoutError::Timeout) => watch(child),
                    waited => break waited,
                }
                let elapsed = child.started().elapsed();
                let awake = elapsed.saturating_sub((pause::so_far() - paused_before).counted);
                timed_out |= timeout.is_some_and(|limit| awake > limit);
                if timed_out || interrupt::requested() {
                    child.kill_tree();
                }
            };
            // Whatever the child left behind would keep the pipe open.
            child.kill_tree();
            let (ended, usage) = waited??;
            let status = child.reap()?;
            interrupt::check()?;
            let ending = match status.code() {
                _ if timed_out => Ending::TimedOut,
                Some(0) => Ending::Success,
                Some(code @ 1..=255) => Ending::Failure(code),
                Some(code)
                    if code < 0
                        && let Some(fault) = host::load_fault(code) =>
                {
                    Ending::NotLoaded(fault, code)
                }
                _ => Ending::Crash(status.to_string()),
            };
            let output = output.join().expect("draining does not panic");
            Ok(Finished { ending, elapsed: ended - child.started(), usage, output })
        })
    }

    /// The command as one would type it.
    pub fn line(&self) -> String {
        let quoted = |word: &str| {
            if word.contains('"') {
                format!("'{word}'")
            } else if word.contains(' ') {
                format!("\"{word}\"")
            } else {
                word.to_owned()
            }
        };
        let program = self.program.display().to_string();
        std::iter::once(&program).chain(&self.arguments).map(|word| quoted(word)).collect::<Vec<_>>().join(" ")
    }
}

/// All that an engine wrote to a pipe or a log.
pub fn drain(output: impl Read) -> String {
    host::engine_text(&files::read_both_ends(output, OUTPUT_LIMIT)).replace("\r\n", "\n")
}

/// Runs a program of the system, such as pip, in the user's environment. The error holds the end of its output.
pub fn system(program: &str, arguments: &[&str], folder: &std::path::Path) -> Result<String> {
    let command = Command {
        program: which::which(program).with_context(|| format!("{program} is not installed"))?,
        arguments: arguments.iter().map(|&argument| argument.to_owned()).collect(),
        environment: std::env::vars_os().collect(),
        folder: folder.to_owned(),
    };
    let finished = command.run(None, None, &mut |_| ())?;
    anyhow::ensure!(finished.ending == Ending::Success, "{program} failed: {}", last_lines(&finished.output, 2));
    Ok(finished.output)
}

/// The last lines that say anything, joined into one.
pub fn last_lines(output: &str, count: usize) -> String {
    let mut lines: Vec<&str> =
        output.lines().map(str::trim).filter(|line| !line.is_empty()).rev().take(count).collect();
    lines.reverse();
    lines.join(" ")
}
