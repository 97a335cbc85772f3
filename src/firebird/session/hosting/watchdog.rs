//! Cancels a statement that exceeds its timeout.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use crate::firebird::client::Canceller;
use crate::host;
use crate::support::error::Exit;

/// Time is counted in ticks, so a process that is stopped for a while loses none.
const TICK: Duration = Duration::from_millis(100);
/// An engine that has not obeyed after this long is ended. Undoing a large update takes a while.
const MIN_PATIENCE: Duration = Duration::from_secs(30);

/// A thread that watches one statement at a time.
#[derive(Default)]
pub struct Watchdog<'a> {
    watched: Mutex<Option<Watched<'a>>>,
}

struct Watched<'a> {
    canceller: Canceller<'a>,
    timeout: Duration,
    elapsed: Duration,
}

impl Watched<'_> {
    /// The first tick may come at once, so it does not count.
    fn is_overdue(&self) -> bool {
        self.elapsed.saturating_sub(TICK) >= self.timeout
    }
}

impl<'a> Watchdog<'a> {
    /// The thread lives as long as `work` does.
    pub fn beside<T>(work: impl FnOnce(&Self) -> T) -> T {
        let watchdog = &Self::default();
        let (alive, ended) = mpsc::channel::<()>();
        std::thread::scope(|scope| {
            scope.spawn(move || {
                while ended.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                    watchdog.tick();
                }
            });
            let result = work(watchdog);
            drop(alive);
            result
        })
    }

    pub fn start(&self, canceller: Canceller<'a>, timeout: Duration) {
        *self.watched() = Some(Watched {
            canceller,
            timeout,
            elapsed: Duration::ZERO,
        });
    }

    /// Returns whether the statement was cancelled.
    pub fn stop(&self) -> bool {
        let overdue = self.watched().take().filter(Watched::is_overdue);
        if let Some(watched) = &overdue {
            watched.canceller.withdraw();
        }
        overdue.is_some()
    }

    fn tick(&self) {
        let mut watched = self.watched();
        let Some(watched) = watched.as_mut() else {
            return;
        };
        watched.elapsed += TICK;
        if watched.is_overdue() {
            watched.canceller.cancel();
        }
        if watched.elapsed.saturating_sub(watched.timeout) > watched.timeout.max(MIN_PATIENCE) {
            eprintln!("a statement exceeded its timeout, and the engine did not cancel it");
            host::exit_at_once(Exit::RunFailed as u8);
        }
    }

    fn watched(&self) -> MutexGuard<'_, Option<Watched<'a>>> {
        self.watched.lock().expect("neither thread panics")
    }
}
