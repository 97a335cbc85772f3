//! What the user sees while fblab works: messages and progress on stderr, results on stdout.

use std::io::{ErrorKind, IsTerminal, Write};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use anyhow::Result;
use console::style;
use indicatif::{HumanDuration, MultiProgress, ProgressBar, ProgressStyle};

use crate::units::{MB, figure};

/// How often a long step reports when there is no terminal to draw on.
const HEARTBEAT: Duration = Duration::from_secs(30);
const BAR_UNITS: u64 = 1000;

static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Prints a result. A reader that has left, such as `head`, is no error.
pub fn output(text: &str) -> Result<()> {
    let mut stdout = std::io::stdout().lock();
    unless_closed(stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()))
}

/// Streams it, as it may be large.
pub fn output_json(result: &impl serde::Serialize) -> Result<()> {
    let mut stdout = std::io::BufWriter::new(std::io::stdout().lock());
    let written = serde_json::to_writer_pretty(&mut stdout, result).map_err(Into::into).and_then(|()| writeln!(stdout));
    unless_closed(written.and_then(|()| stdout.flush()))
}

fn unless_closed(written: std::io::Result<()>) -> Result<()> {
    match written {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// Prints a result that is laid out for a terminal.
pub fn output_table(text: &str) -> Result<()> {
    if crate::host::PIPES_CARRY_UNICODE || std::io::stdout().is_terminal() {
        return output(text);
    }
    let plain = |c: char| {
        "·×–▁▂▃▄▅▆▇█".chars().zip("|x-12345678".chars()).find(|(fine, _)| *fine == c).map_or(c, |(_, plain)| plain)
    };
    output(&text.chars().map(plain).collect::<String>())
}

pub fn say(message: impl AsRef<str>) {
    // A closed stderr must not end a lab.
    let print = || drop(writeln!(std::io::stderr(), "{}", message.as_ref()));
    BARS.suspend(print);
}

pub fn warn(message: impl AsRef<str>) {
    say(format!("{} {}", style("warning:").for_stderr().yellow().bold(), message.as_ref()));
}

pub fn fail(message: impl AsRef<str>) {
    say(format!("{} {}", style("error:").for_stderr().red().bold(), message.as_ref()));
}

/// Where a step stands in a series, so that the bar and the time left cover the whole of it.
#[derive(Clone, Copy)]
pub struct Series {
    pub done: usize,
    pub total: usize,
    /// The time that the steps after this one should take, once there is a basis for it.
    pub later: Option<Duration>,
}

/// One piece of long work. Draws a bar on a terminal and prints plain lines elsewhere.
pub struct Step {
    label: String,
    expected_bytes: Option<u64>,
    series: Series,
    started: Instant,
    reported: Instant,
    bar: Option<ProgressBar>,
}

impl Step {
    pub fn begin(label: impl Into<String>, expected_bytes: Option<u64>) -> Self {
        let step = Self::within(Series { done: 0, total: 1, later: None }, label, expected_bytes);
        say(&step.label);
        step
    }

    pub fn within(series: Series, label: impl Into<String>, expected_bytes: Option<u64>) -> Self {
        let now = Instant::now();
        let bar = (std::io::stderr().is_terminal() && !BARS.is_hidden()).then(|| {
            let look = ProgressStyle::with_template("[{bar:16}] {wide_msg}").expect("the template is constant");
            BARS.add(ProgressBar::new(BAR_UNITS).with_style(look.progress_chars("=> ")))
        });
        let mut step = Self { label: label.into(), expected_bytes, series, started: now, reported: now, bar };
        step.reached(0);
        step
    }

    /// For a step whose work starts later than its display.
    pub fn restart(&mut self) {
        self.started = Instant::now();
    }

    /// Reports the bytes handled since the step began.
    pub fn reached(&mut self, bytes: u64) {
        let elapsed = self.started.elapsed();
        // The expected size is an estimate, so the step never claims to be done before it is.
        let share = self.expected_bytes.map_or(0.0, |expected| (bytes as f64 / expected.max(1) as f64).min(0.99));
        let mut line = self.label.clone();
        if bytes > 0 {
            line += &format!(", {} MB/s", figure(bytes as f64 / MB as f64 / elapsed.as_secs_f64()));
        }
        if let Some(left) = self.time_left(elapsed, share) {
            line += &format!(", about {} left", HumanDuration(left));
        }
        if let Some(bar) = &self.bar {
            bar.set_position(((self.series.done as f64 + share) / self.series.total as f64 * BAR_UNITS as f64) as u64);
            bar.set_message(line);
        } else if self.reported.elapsed() >= HEARTBEAT {
            self.reported = Instant::now();
            say(format!("  {line}"));
        }
    }

    fn time_left(&self, elapsed: Duration, share: f64) -> Option<Duration> {
        if share < 0.001 {
            return self.series.later;
        }
        let whole = elapsed.div_f64(share);
        let after = self.series.total.saturating_sub(self.series.done + 1);
        Some(whole.saturating_sub(elapsed) + self.series.later.unwrap_or(whole.mul_f64(after as f64)))
    }
}

impl Drop for Step {
    fn drop(&mut self) {
        if let Some(bar) = &self.bar {
            bar.finish_and_clear();
            BARS.remove(bar);
        }
    }
}
