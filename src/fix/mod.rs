//! `fblab fix`: the scripts that mend a database, and the proof that they do.
//!
//! `rounds.rs` has the order of the work. `proposing.rs` turns problems into steps, `scripts.rs`
//! writes those as SQL, and `judging.rs` takes back what a check with the scripts does not prove.

mod judging;
mod line_ends;
mod proposing;
mod rounds;
mod scripts;
mod step;
mod survey;
mod widening;

pub use rounds::{WrittenFix, file_paths, write_fix};
