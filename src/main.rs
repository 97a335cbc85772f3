//! The fblab program.

use std::process::ExitCode;

use fblab::commands::Cli;
use fblab::support::units::MB;

/// The main thread has only 1 MB on Windows. That is too little for a debug build, and for an
/// engine on deep SQL.
const STACK_BYTES: usize = 8 * MB as usize;

fn main() -> ExitCode {
    let builder = std::thread::Builder::new()
        .name("fblab".to_owned())
        .stack_size(STACK_BYTES);
    let thread = builder.spawn(Cli::run);
    match thread.expect("the first thread starts").join() {
        Ok(exit) => ExitCode::from(exit as u8),
        Err(panic) => std::panic::resume_unwind(panic),
    }
}
