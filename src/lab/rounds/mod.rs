//! The loop that measures a lab's runs, one after the other.

mod run_loop;
#[cfg(test)]
mod tests;

pub use run_loop::Rounds;
