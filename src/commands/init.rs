//! `fblab init` writes a matrix to start from.

use std::io::{ErrorKind, Write};
use std::path::PathBuf;

use anyhow::Result;

use crate::support::error::{Exit, refuse};
use crate::support::ui;

const EXAMPLE_MATRIX: &[u8] = include_bytes!("init.yaml");

#[derive(clap::Args)]
pub struct InitArgs {
    /// The file to write
    #[arg(default_value = "matrix.yaml")]
    file: PathBuf,
}

pub fn execute(args: &InitArgs) -> Result<Exit> {
    let name = args.file.display();
    let created = fs_err::OpenOptions::new()
        .write(true)
        .create_new(true)
        .open(&args.file);
    let mut file = match created {
        Ok(file) => file,
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            return Err(refuse(
                format!("{name} already exists"),
                "Name another file: `fblab init other.yaml`.",
            ));
        }
        Err(error) => return Err(error.into()),
    };
    file.write_all(EXAMPLE_MATRIX)?;
    ui::say(format!("Wrote {name}. Run it with: fblab run {name}"));
    Ok(Exit::Finished)
}
