//! The progress of long work: a bar on a terminal, and plain lines elsewhere.

use std::io::IsTerminal;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressStyle};

use super::ui;
use super::units::{MB, figure};

/// How often a long step reports when there is no terminal to draw on.
const HEARTBEAT: Duration = Duration::from_secs(30);

const BAR_UNITS: u64 = 1000;
/// The expected size is an estimate, so a step never claims to be done before it is.
const MAX_SHARE: f64 = 0.99;
/// Less of a step than this says nothing about how long the whole takes.
const MIN_SHARE_TO_ESTIMATE: f64 = 0.001;

/// A step's position in a series, so that the bar and the time left cover the whole of it.
#[derive(Clone, Copy)]
pub struct SeriesPosition {
    pub done: usize,
    pub total: usize,
    /// The time that the steps after this one should take, once there is a basis for it.
    pub later: Option<Duration>,
}

impl SeriesPosition {
    /// The position of a step that is in no series.
    pub const ALONE: Self = Self {
        done: 0,
        total: 1,
        later: None,
    };
}

/// One piece of long work. Draws a bar on a terminal and prints plain lines elsewhere.
pub struct Progress {
    label: String,
    expected_bytes: Option<u64>,
    series: SeriesPosition,
    started: Instant,
    reported: Instant,
    bar: Option<ProgressBar>,
}

impl Progress {
    /// Starts a step that stands alone, and prints its label.
    pub fn begin(label: impl Into<String>, expected_bytes: Option<u64>) -> Self {
        let progress = Self::within(SeriesPosition::ALONE, label, expected_bytes);
        ui::say(&progress.label);
        progress
    }

    /// Starts one step of a series.
    pub fn within(
        series: SeriesPosition,
        label: impl Into<String>,
        expected_bytes: Option<u64>,
    ) -> Self {
        let now = Instant::now();
        let bar = add_bar();
        let mut progress = Self {
            label: label.into(),
            expected_bytes,
            series,
            started: now,
            reported: now,
            bar,
        };
        progress.reached(0);
        progress
    }

    /// Starts the clock again, for a step whose work starts later than its display.
    pub fn restart(&mut self) {
        self.started = Instant::now();
    }

    /// Reports the bytes handled since the step began.
    pub fn reached(&mut self, bytes: u64) {
        let elapsed = self.started.elapsed();
        let share = self.share_done(bytes);
        let line = self.line(bytes, elapsed, share);
        if let Some(bar) = &self.bar {
            let share_of_series = (self.series.done as f64 + share) / self.series.total as f64;
            bar.set_position((share_of_series * BAR_UNITS as f64) as u64);
            bar.set_message(line);
        } else if self.reported.elapsed() >= HEARTBEAT {
            self.reported = Instant::now();
            ui::say(format!("  {line}"));
        }
    }

    fn share_done(&self, bytes: u64) -> f64 {
        match self.expected_bytes {
            Some(expected) => (bytes as f64 / expected.max(1) as f64).min(MAX_SHARE),
            None => 0.0,
        }
    }

    fn line(&self, bytes: u64, elapsed: Duration, share: f64) -> String {
        let mut line = self.label.clone();
        if bytes > 0 {
            let rate = bytes as f64 / MB as f64 / elapsed.as_secs_f64();
            line += &format!(", {} MB/s", figure(rate));
        }
        if let Some(left) = self.time_left(elapsed, share) {
            line += &format!(", about {} left", HumanDuration(left));
        }
        line
    }

    fn time_left(&self, elapsed: Duration, share: f64) -> Option<Duration> {
        if share < MIN_SHARE_TO_ESTIMATE {
            return self.series.later;
        }
        let whole = elapsed.div_f64(share);
        let later_steps = self.series.total.saturating_sub(self.series.done + 1);
        let later = self
            .series
            .later
            .unwrap_or(whole.mul_f64(later_steps as f64));
        Some(whole.saturating_sub(elapsed) + later)
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        remove_bar(self.bar.as_ref());
    }
}

/// The progress of work that has a known number of items. Several threads may report to it.
pub struct Counter {
    label: String,
    total: usize,
    done: AtomicUsize,
    reported: Mutex<Instant>,
    bar: Option<ProgressBar>,
}

impl Counter {
    /// Prints its label, unless there is nothing to do.
    pub fn begin(label: &str, total: usize) -> Self {
        if total > 0 {
            ui::say(label);
        }
        let bar = add_bar().map(|bar| bar.with_message(label.to_owned()));
        Self {
            label: label.to_owned(),
            total,
            done: AtomicUsize::new(0),
            reported: Mutex::new(Instant::now()),
            bar,
        }
    }

    pub fn step(&self) {
        let done = self.done.fetch_add(1, Ordering::Relaxed) + 1;
        let share = (done as f64 / self.total as f64).min(1.0);
        if let Some(bar) = &self.bar {
            bar.set_position((share * BAR_UNITS as f64) as u64);
        } else if let Ok(mut reported) = self.reported.try_lock()
            && reported.elapsed() >= HEARTBEAT
        {
            *reported = Instant::now();
            ui::say(format!("  {}, {:.0}%", self.label, share * 100.0));
        }
    }
}

impl Drop for Counter {
    fn drop(&mut self) {
        remove_bar(self.bar.as_ref());
    }
}

fn remove_bar(bar: Option<&ProgressBar>) {
    if let Some(bar) = bar {
        bar.finish_and_clear();
        ui::BARS.remove(bar);
    }
}

/// Returns `None` if there is no terminal to draw on.
fn add_bar() -> Option<ProgressBar> {
    if !std::io::stderr().is_terminal() || ui::BARS.is_hidden() {
        return None;
    }
    let style = ProgressStyle::with_template("[{bar:16}] {wide_msg}")
        .expect("the template is constant")
        .progress_chars("=> ");
    Some(ui::BARS.add(ProgressBar::new(BAR_UNITS).with_style(style)))
}
