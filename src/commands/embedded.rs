use std::path::PathBuf;

use anyhow::Result;

use crate::error::Exit;
use crate::firebird::embedded;
use crate::firebird::status::ChildFailure;
use crate::host;

/// What fblab starts to host an engine. It is not for users, and its arguments may change.
#[derive(clap::Args)]
pub struct Arguments {
    library: PathBuf,
    task: String,
}

pub fn execute(arguments: &Arguments) -> Result<Exit> {
    let task = serde_json::from_str(&arguments.task)?;
    let exit = embedded::serve(&arguments.library, &task).map_or_else(
        |error| {
            eprintln!("{error:#}\n{}", ChildFailure::line(&error));
            ChildFailure::EXIT
        },
        |()| Exit::Finished,
    );
    host::exit_at_once(exit as u8)
}
