use std::io::{ErrorKind, Write};
use std::path::PathBuf;

use anyhow::Result;

use crate::error::{Exit, refuse};
use crate::ui;

#[derive(clap::Args)]
pub struct Arguments {
    /// The file to write
    #[arg(default_value = "matrix.yaml")]
    file: PathBuf,
}

pub fn execute(arguments: &Arguments) -> Result<Exit> {
    let shown = arguments.file.display();
    match fs_err::OpenOptions::new().write(true).create_new(true).open(&arguments.file) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            Err(refuse(format!("{shown} already exists"), "Name another file: `fblab init other.yaml`."))
        }
        file => {
            file?.write_all(include_bytes!("init.yaml"))?;
            ui::say(format!("Wrote {shown}. Run it with: fblab run {shown}"));
            Ok(Exit::Finished)
        }
    }
}
