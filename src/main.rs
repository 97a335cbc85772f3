use std::process::ExitCode;

use clap::Parser;

use fblab::error::{self, Exit};
use fblab::{commands, interrupt, ui, units};

/// The main thread has only 1 MB on Windows. That is too little for a debug build, and for an engine on deep SQL.
const STACK_BYTES: usize = 8 * units::MB as usize;

fn main() -> ExitCode {
    let thread = std::thread::Builder::new().name("fblab".to_owned()).stack_size(STACK_BYTES).spawn(run);
    let exit = thread.expect("the first thread starts").join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    ExitCode::from(exit as u8)
}

fn run() -> Exit {
    commands::Cli::parse().execute().unwrap_or_else(|error| {
        if interrupt::requested() {
            ui::say("Interrupted.");
            return Exit::Interrupted;
        }
        ui::fail(error::describe(&error));
        Exit::NothingMeasured
    })
}
