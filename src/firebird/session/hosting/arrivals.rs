//! When a bystander's requests are due. The times come from a seed, and are the same for every
//! engine.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

/// A sleeping bystander notices the end of the job after this long.
pub const NAP: Duration = Duration::from_millis(2);

/// Random arrivals at a steady rate. The first is due at once.
pub struct Arrivals<'a> {
    random: fastrand::Rng,
    per_second: f64,
    due: Instant,
    has_begun: bool,
    job_end: &'a OnceLock<Instant>,
}

impl<'a> Arrivals<'a> {
    pub fn new(seed: u64, per_second: f64, job_end: &'a OnceLock<Instant>) -> Self {
        Self {
            random: fastrand::Rng::with_seed(seed),
            per_second,
            due: Instant::now(),
            has_begun: false,
            job_end,
        }
    }

    fn draw(&mut self) -> Instant {
        let gap = -(1.0 - self.random.f64()).ln() / self.per_second;
        let next = self.due + Duration::from_secs_f64(gap);
        std::mem::replace(&mut self.due, next)
    }
}

/// It waits until each request is due, and gives that moment. It ends with the job.
impl Iterator for Arrivals<'_> {
    type Item = Instant;

    fn next(&mut self) -> Option<Instant> {
        let mut due = self.draw();
        // The request that was under way has shown a stall. A backlog of this one thread would pass
        // for another where the machine is merely slow.
        while self.has_begun && due < Instant::now() {
            due = self.draw();
        }
        self.has_begun = true;
        while self.job_end.get().is_none() {
            match due.checked_duration_since(Instant::now()) {
                Some(left) => std::thread::sleep(left.min(NAP)),
                None => return Some(due),
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slow_thread_builds_up_no_backlog_and_stops_with_the_job() {
        let job_end = OnceLock::new();
        let mut arrivals = Arrivals::new(1, 1000.0, &job_end);
        arrivals.next().unwrap();
        std::thread::sleep(Duration::from_millis(50));
        let free_again = Instant::now();
        assert!(arrivals.next().unwrap() >= free_again);
        job_end.set(Instant::now()).unwrap();
        assert_eq!(arrivals.next(), None);
    }
}
