//! fblab tells a Firebird operator, before an upgrade, which maintenance jobs will get slower, by how much and why.

mod analysis;
mod bundle;
mod commands;
mod dataset;
mod doctor;
mod error;
mod files;
mod firebird;
mod host;
mod interrupt;
mod kit;
mod lab;
mod matrix;
mod parallel;
mod pause;
mod probe;
mod process;
#[cfg(test)]
mod properties;
mod report;
mod results;
mod text;
mod ui;
mod units;
mod words;

use std::process::ExitCode;

use clap::Parser;

use crate::error::Exit;

fn main() -> ExitCode {
    let exit = commands::Cli::parse().execute().unwrap_or_else(|error| {
        if interrupt::requested() {
            ui::say("Interrupted.");
            return Exit::Interrupted;
        }
        ui::fail(error::describe(&error));
        Exit::NothingMeasured
    });
    ExitCode::from(exit as u8)
}
