//! Notices when fblab itself stood still: it was stopped, its virtual machine was frozen, or the
//! host slept.
//!
//! A thread wakes up many times a second. A wake-up that comes far too late means a pause.

use std::ops::Sub;
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::{Duration, Instant, SystemTime};

const BEAT: Duration = Duration::from_millis(50);
/// A busy machine delays a wake-up by less than this.
const MIN_PAUSE: Duration = Duration::from_millis(150);
/// After a pause of this length, the caches and the disk may be in another state.
const MIN_LONG_PAUSE: Duration = Duration::from_secs(2);

/// Totals of the time that fblab stood still.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Pauses {
    pub all: Duration,
    /// The part that came in long pauses.
    pub long: Duration,
    /// The part that `Instant` counted. On Linux it does not advance while the host sleeps.
    pub counted: Duration,
}

impl Sub for Pauses {
    type Output = Self;

    fn sub(self, earlier: Self) -> Self {
        Self {
            all: self.all - earlier.all,
            long: self.long - earlier.long,
            counted: self.counted - earlier.counted,
        }
    }
}

/// The two clocks at the last wake-up, and the pauses until then.
struct Heartbeat {
    last_instant: Instant,
    last_time: SystemTime,
    pauses: Pauses,
}

impl Heartbeat {
    fn beat(&mut self, instant: Instant, time: SystemTime) {
        let counted = (instant - self.last_instant).saturating_sub(BEAT);
        let by_the_wall = time
            .duration_since(self.last_time)
            .unwrap_or_default()
            .saturating_sub(BEAT);
        self.last_instant = instant;
        self.last_time = time;
        let pause = counted.max(by_the_wall);
        if pause >= MIN_PAUSE {
            self.pauses.all += pause;
            self.pauses.counted += counted;
        }
        if pause >= MIN_LONG_PAUSE {
            self.pauses.long += pause;
        }
    }
}

static HEARTBEAT: LazyLock<Mutex<Heartbeat>> = LazyLock::new(|| {
    std::thread::spawn(|| {
        loop {
            std::thread::sleep(BEAT);
            so_far();
        }
    });
    Mutex::new(Heartbeat {
        last_instant: Instant::now(),
        last_time: SystemTime::now(),
        pauses: Pauses::default(),
    })
});

/// The pauses since the first call, including one that has only just ended.
pub fn so_far() -> Pauses {
    let mut heartbeat = HEARTBEAT.lock().unwrap_or_else(PoisonError::into_inner);
    heartbeat.beat(Instant::now(), SystemTime::now());
    heartbeat.pauses
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The totals, in seconds, after one beat that comes so much later on the two clocks.
    fn after(counted: f64, by_the_wall: f64) -> [f64; 3] {
        let instant = Instant::now();
        let time = SystemTime::now();
        let mut heartbeat = Heartbeat {
            last_instant: instant,
            last_time: time,
            pauses: Pauses::default(),
        };
        heartbeat.beat(
            instant + BEAT + Duration::from_secs_f64(counted),
            time + BEAT + Duration::from_secs_f64(by_the_wall),
        );
        let Pauses { all, long, counted } = heartbeat.pauses;
        [all, long, counted].map(|total| total.as_secs_f64())
    }

    #[test]
    fn a_stop_and_a_sleep_are_pauses_and_a_late_wake_up_is_not() {
        assert_eq!(after(0.1, 0.1), [0.0; 3]);
        assert_eq!(after(0.5, 0.5), [0.5, 0.0, 0.5]);
        assert_eq!(after(8.0, 8.0), [8.0; 3]);
        assert_eq!(after(0.0, 3600.0), [3600.0, 3600.0, 0.0]);
    }
}
