//! Stops a statement that exceeds a limit of time, disk space or memory.

use crate::firebird::client::Canceller;
use crate::host;
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, MutexGuard, OnceLock};
use std::time::Duration;

use crate::firebird::session::trial::{Limit, LoginLimits, SpaceLimits};
use crate::host::Footprint;

/// Time is counted in ticks, so a process that is stopped for a while loses none.
const TICK: Duration = Duration::from_millis(100);
/// An engine can write 100 MB in an ordinary tick.
const TICK_WITH_SPACE_LIMITS: Duration = Duration::from_millis(10);
/// An engine that has not obeyed after this long is ended. Undoing a large update takes a while.
const MIN_PATIENCE: Duration = Duration::from_secs(30);
/// The parser and the optimiser do not look for a cancellation, and have nothing to undo.
const PATIENCE_WHILE_PREPARING: Duration = Duration::from_secs(1);

/// A thread that watches one statement at a time.
#[derive(Default)]
pub struct Watchdog<'a> {
    watched: Mutex<Option<Watched<'a>>>,
    space_limits: OnceLock<SpaceLimits>,
    login_limits: OnceLock<LoginLimits>,
}

struct Watched<'a> {
    /// Connecting and disconnecting cannot be cancelled.
    canceller: Option<Canceller<'a>>,
    timeout: Duration,
    patience: Duration,
    elapsed: Duration,
    /// Measured at the first tick, so that a quick statement costs no measurement.
    space_at_start: Option<Space>,
    /// The limit, and the elapsed time when it was exceeded.
    exceeded: Option<(Limit, Duration)>,
}

/// What the process and its database take up.
#[derive(Clone, Copy)]
struct Space {
    process: Footprint,
    file_bytes: u64,
}

impl Space {
    fn measure(database: &Path) -> Self {
        Self {
            process: host::own_footprint().unwrap_or_default(),
            file_bytes: database.metadata().map_or(0, |file| file.len()),
        }
    }

    fn exceeded_since(self, start: Self, limits: &SpaceLimits) -> Option<Limit> {
        let growth = |of: fn(Self) -> u64| of(self).saturating_sub(of(start));
        // A page cache is reserved at once and filled later. Runaway code does both.
        let memory = growth(|space| space.process.resident_bytes)
            .min(growth(|space| space.process.reserved_bytes));
        let disk =
            growth(|space| space.process.written_bytes).max(growth(|space| space.file_bytes));
        if memory > limits.memory_bytes {
            return Some(Limit::Memory);
        }
        (disk > limits.disk_bytes).then_some(Limit::Disk)
    }
}

impl<'a> Watchdog<'a> {
    /// The thread lives as long as `work` does.
    pub fn beside<T>(work: impl FnOnce(&Self) -> T) -> T {
        let watchdog = &Self::default();
        let (alive, ended) = mpsc::channel::<()>();
        std::thread::scope(|scope| {
            scope.spawn(move || {
                loop {
                    let tick = match watchdog.space_limits.get() {
                        Some(_) => TICK_WITH_SPACE_LIMITS,
                        None => TICK,
                    };
                    if ended.recv_timeout(tick) != Err(RecvTimeoutError::Timeout) {
                        break;
                    }
                    watchdog.tick(tick);
                }
            });
            let result = work(watchdog);
            drop(alive);
            result
        })
    }

    pub fn limit_space(&self, limits: SpaceLimits) {
        self.space_limits.get_or_init(|| limits);
    }

    pub fn limit_logins(&self, limits: LoginLimits) {
        self.login_limits.get_or_init(|| limits);
    }

    /// Watches the triggers that fire when a connection opens or closes.
    pub fn start_login(&self) {
        let limits = self.login_limits.get();
        self.start(None, limits.map_or(Duration::MAX, |limits| limits.timeout));
    }

    /// Call `allow_undoing` once the statement is prepared.
    pub fn start(&self, canceller: Option<Canceller<'a>>, timeout: Duration) {
        *self.watched() = Some(Watched {
            canceller,
            timeout,
            patience: PATIENCE_WHILE_PREPARING,
            elapsed: Duration::ZERO,
            space_at_start: None,
            exceeded: None,
        });
    }

    /// Gives the engine the time to undo a cancelled statement.
    pub fn allow_undoing(&self) {
        if let Some(watched) = self.watched().as_mut() {
            watched.patience = watched.timeout.max(MIN_PATIENCE);
        }
    }

    /// Returns the limit for which the statement was cancelled.
    pub fn stop(&self) -> Option<Limit> {
        let watched = self.watched().take()?;
        let (limit, _) = watched.exceeded?;
        watched.canceller?.withdraw();
        Some(limit)
    }

    fn tick(&self, tick: Duration) {
        let mut watched = self.watched();
        let Some(watched) = watched.as_mut() else {
            return;
        };
        // The first tick may come at once, so it does not count.
        let mut exceeded = (watched.elapsed >= watched.timeout).then_some(Limit::Time);
        watched.elapsed += tick;
        let of_login = self.login_limits.get();
        let of_login = of_login.filter(|_| watched.canceller.is_none());
        let of_login = of_login.and_then(|limits| limits.space.as_ref());
        if let Some(limits) = self.space_limits.get().or(of_login) {
            let space = Space::measure(&limits.database);
            let start = *watched.space_at_start.get_or_insert(space);
            exceeded = space.exceeded_since(start, limits).or(exceeded);
        }
        let Some(limit) = exceeded else {
            return;
        };
        let (first_limit, since) = *watched.exceeded.get_or_insert((limit, watched.elapsed));
        match &watched.canceller {
            Some(_) if watched.elapsed - since > watched.patience => end_the_process(first_limit),
            Some(canceller) if limit != Limit::Memory => canceller.cancel(),
            Some(_) => end_the_process(limit),
            None => {
                eprintln!(
                    "a trigger on connect or disconnect exceeded {limit}; `triggers: false` in a matrix turns it off"
                );
                host::exit_at_once(limit.exit_code())
            }
        }
    }

    fn watched(&self) -> MutexGuard<'_, Option<Watched<'a>>> {
        self.watched.lock().expect("neither thread panics")
    }
}

fn end_the_process(limit: Limit) -> ! {
    eprintln!("a statement exceeded {limit}, and the engine did not cancel it");
    host::exit_at_once(limit.exit_code())
}
