//! Runs a child in a clean environment, times it, and ends its whole tree on a timeout or an
//! interrupt.

use std::ffi::OsString;
use std::io::{self, PipeReader, PipeWriter, Read};
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::pause::{self, Pauses};
use super::units::MB;
use super::{files, interrupt, parallel};
use crate::host::{self, LoadFault, Usage};

const TICK: Duration = Duration::from_millis(100);
/// Output stays in memory, away from the measured disk. Past this size its middle is dropped.
const MAX_OUTPUT_BYTES: usize = 16 * MB as usize;

static ABNORMAL_ENDINGS: AtomicUsize = AtomicUsize::new(0);

/// The number of children so far that failed, crashed or were ended.
pub fn abnormal_endings() -> usize {
    ABNORMAL_ENDINGS.load(SeqCst)
}

/// A program to start, with everything that it inherits.
pub struct ChildCommand {
    pub program: PathBuf,
    pub arguments: Vec<String>,
    /// The child's whole environment.
    pub environment: Vec<(OsString, OsString)>,
    pub folder: PathBuf,
}

/// How a child is looked after while it runs.
pub struct Supervision<'a> {
    /// A pause of fblab does not count towards it.
    pub timeout: Option<Duration>,
    /// Is called ten times a second.
    pub on_tick: &'a mut dyn FnMut(&host::Child),
}

/// How a child's process ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    Success,
    /// The child chose to end with this code.
    Failure(i32),
    /// The child crashed with this signal or exception, in words.
    Crash(String),
    /// The OS ended it before it ran, with this status.
    NotLoaded(LoadFault, i32),
    TimedOut,
}

/// A child that has ended, and what it used.
pub struct Finished {
    pub ending: Ending,
    pub elapsed: Duration,
    pub usage: Usage,
    /// What the child printed.
    pub output: String,
}

/// A child that is ready to start.
struct Launch {
    /// The command owns the child's ends of the standard streams, so the start consumes it.
    expression: duct::Expression,
    /// The child's end of a further pipe.
    pipe: Option<PipeWriter>,
}

impl ChildCommand {
    /// Runs the child with no input, so that a prompt fails at once instead of waiting.
    pub fn run(&self, supervision: Supervision) -> Result<Finished> {
        let launch = Launch {
            expression: self.expression().stdin_null(),
            pipe: None,
        };
        let (finished, ()) = self.supervise(launch, || (), supervision)?;
        Ok(finished)
    }

    /// Runs the child while `feed` writes its input.
    pub fn run_with_input(
        &self,
        feed: impl FnOnce(PipeWriter) -> io::Result<()> + Send,
        supervision: Supervision,
    ) -> Result<Finished> {
        let (childs_input, input) = io::pipe()?;
        let launch = Launch {
            expression: self.expression().stdin_file(childs_input),
            pipe: None,
        };
        // A child that stops reading says why in its own output.
        let (finished, _fed) = self.supervise(launch, || feed(input), supervision)?;
        Ok(finished)
    }

    /// Runs the child while `talk` writes its input and reads its replies. They come on a pipe of
    /// their own, which nothing that the child prints can reach.
    pub fn converse<T: Send>(
        &self,
        talk: impl FnOnce(PipeWriter, PipeReader) -> T + Send,
        supervision: Supervision,
    ) -> Result<(Finished, T)> {
        let (childs_input, input) = io::pipe()?;
        let (replies, childs_replies) = io::pipe()?;
        let launch = Launch {
            expression: self.expression().stdin_file(childs_input),
            pipe: Some(childs_replies),
        };
        self.supervise(launch, || talk(input, replies), supervision)
    }

    fn expression(&self) -> duct::Expression {
        duct::cmd(&self.program, &self.arguments)
            .full_env(self.environment.iter().cloned())
            .dir(&self.folder)
            .unchecked()
    }

    /// `beside` runs on a thread of its own for as long as it needs.
    fn supervise<T: Send>(
        &self,
        launch: Launch,
        beside: impl FnOnce() -> T + Send,
        supervision: Supervision,
    ) -> Result<(Finished, T)> {
        interrupt::check()?;
        let (output, childs_output) = io::pipe()?;
        let expression = launch
            .expression
            .stderr_to_stdout()
            .stdout_file(childs_output);
        drop(launch.expression);
        let paused_before = pause::so_far();
        let child = host::Child::start(expression, launch.pipe)
            .with_context(|| format!("cannot start {}", self.program.display()))?;
        std::thread::scope(|scope| {
            let output = scope.spawn(|| read_output(output));
            let beside = scope.spawn(beside);
            let end = wait_for(&child, supervision, paused_before);
            // Whatever the child left behind would keep the pipes open.
            child.kill_tree();
            let ended = end.and_then(|end| Ok((end, child.reap()?)));
            if !ended.as_ref().is_ok_and(|(_, status)| status.success()) {
                ABNORMAL_ENDINGS.fetch_add(1, SeqCst);
            }
            let (end, status) = ended?;
            interrupt::check()?;
            let finished = Finished {
                ending: if end.has_timed_out {
                    Ending::TimedOut
                } else {
                    Ending::of(status)
                },
                elapsed: end.at - child.started(),
                usage: end.usage,
                output: parallel::join(output),
            };
            Ok((finished, parallel::join(beside)))
        })
    }

    /// The command as one would type it.
    pub fn line(&self) -> String {
        let mut words = vec![quoted(&self.program.display().to_string())];
        words.extend(self.arguments.iter().map(|word| quoted(word)));
        words.join(" ")
    }
}

fn quoted(word: &str) -> String {
    if word.contains('"') {
        format!("'{word}'")
    } else if word.contains(' ') {
        format!("\"{word}\"")
    } else {
        word.to_owned()
    }
}

struct ChildEnd {
    at: Instant,
    usage: Usage,
    has_timed_out: bool,
}

fn wait_for(
    child: &host::Child,
    supervision: Supervision,
    paused_before: Pauses,
) -> Result<ChildEnd> {
    let (sender, receiver) = mpsc::channel();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let usage = child.wait();
            sender.send((Instant::now(), usage))
        });
        let mut has_timed_out = false;
        loop {
            match receiver.recv_timeout(TICK) {
                Err(RecvTimeoutError::Timeout) => (supervision.on_tick)(child),
                received => {
                    let (at, usage) = received?;
                    return Ok(ChildEnd {
                        at,
                        usage: usage?,
                        has_timed_out,
                    });
                }
            }
            let elapsed = child.started().elapsed();
            let paused = pause::so_far() - paused_before;
            let awake = elapsed.saturating_sub(paused.counted);
            has_timed_out |= supervision.timeout.is_some_and(|limit| awake > limit);
            if has_timed_out || interrupt::requested() {
                child.kill_tree();
            }
        }
    })
}

impl Ending {
    fn of(status: ExitStatus) -> Self {
        match status.code() {
            Some(0) => Self::Success,
            Some(code @ 1..=255) => Self::Failure(code),
            Some(code @ ..0) if let Some(fault) = host::load_fault(code) => {
                Self::NotLoaded(fault, code)
            }
            _ => Self::Crash(status.to_string()),
        }
    }
}

/// All that an engine wrote to a pipe or a log.
pub fn read_output(output: impl Read) -> String {
    let bytes = files::read_both_ends(output, MAX_OUTPUT_BYTES);
    host::engine_text(&bytes).replace("\r\n", "\n")
}

/// Runs a program of the system, such as pip, in the user's environment. The error contains the end
/// of its output.
pub fn system(program: &str, arguments: &[&str], folder: &Path) -> Result<String> {
    let command = ChildCommand {
        program: which::which(program).with_context(|| format!("{program} is not installed"))?,
        arguments: arguments
            .iter()
            .map(|&argument| argument.to_owned())
            .collect(),
        environment: std::env::vars_os().collect(),
        folder: folder.to_owned(),
    };
    let finished = command.run(Supervision {
        timeout: None,
        on_tick: &mut |_| (),
    })?;
    ensure!(
        finished.ending == Ending::Success,
        "{program} failed: {}",
        last_lines(&finished.output, 2)
    );
    Ok(finished.output)
}

/// The last lines that say anything, joined into one.
pub fn last_lines(output: &str, count: usize) -> String {
    let lines: Vec<&str> = output
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty())
        .collect();
    lines[lines.len().saturating_sub(count)..].join(" ")
}
