//! Untimed work on several threads.

use std::sync::atomic::{AtomicUsize, Ordering};

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// Does `work` on each item. The results come in the order of the items. Every thread has ended
/// when this returns.
pub fn map<T: Sync, R: Send>(items: &[T], threads: usize, work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let mut results = std::thread::scope(|scope| {
        let mut helpers = Vec::new();
        for _ in 1..threads.min(items.len()) {
            helpers.push(scope.spawn(|| work_through(items, &next, &work)));
        }
        let mut results = work_through(items, &next, &work);
        for helper in helpers {
            results.extend(join(helper));
        }
        results
    });
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}

/// Takes items until none is left. Each result comes with its item's index.
fn work_through<T, R>(items: &[T], next: &AtomicUsize, work: impl Fn(&T) -> R) -> Vec<(usize, R)> {
    let mut results = Vec::new();
    loop {
        let index = next.fetch_add(1, Ordering::Relaxed);
        match items.get(index) {
            Some(item) => results.push((index, work(item))),
            None => return results,
        }
    }
}

/// Waits for a thread's result. If it panicked, so does the caller.
pub fn join<T>(thread: std::thread::ScopedJoinHandle<T>) -> T {
    thread
        .join()
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
