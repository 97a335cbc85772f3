//! `fblab init` writes a matrix to start from, or the example application.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::dataset::Folders;
use crate::support::error::{Exit, refuse};
use crate::support::{files, ui};
use crate::{lab, matrix, workload};

const EXAMPLE_MATRIX: &[u8] = include_bytes!("init.yaml");
const EXAMPLE_FILES: [(&str, &[u8]); 3] = [
    ("shop.sql", include_bytes!("../../examples/shop/schema.sql")),
    ("app.sql", include_bytes!("../../examples/shop/app.sql")),
    ("shop.log", include_bytes!("../../examples/shop/shop.log")),
];
const EXAMPLE_BACKUP: &str = "shop.fbk";
const MATRIX_OF_THE_BACKUP: &str =
    "engines: 3.0.14\ndatabases: { name: shop, generate: { sql: shop.sql } }";

#[derive(clap::Args)]
pub struct InitArgs {
    /// The file to write
    #[arg(default_value = "matrix.yaml")]
    file: PathBuf,
    /// Write a small application in its place: a backup of Firebird 3.0, its SQL and a trace
    #[arg(long, conflicts_with = "file")]
    example: bool,
}

pub fn execute(args: &InitArgs, folders: &Folders) -> Result<Exit> {
    if args.example {
        write_the_example(folders)?;
    } else {
        let remedy = "Name another file: `fblab init other.yaml`.";
        write_new(&args.file, EXAMPLE_MATRIX, remedy)?;
        let name = args.file.display();
        ui::say(format!("Wrote {name}. Run it with: fblab run {name}"));
    }
    Ok(Exit::Finished)
}

/// The engine makes its backup from a folder of its own, so a failure leaves no file behind.
fn write_the_example(folders: &Folders) -> Result<()> {
    let remedy = "Run this in an empty folder.";
    let names = EXAMPLE_FILES.map(|(name, _)| name).into_iter();
    let mut names = names.chain([EXAMPLE_BACKUP]).map(Path::new);
    if let Some(taken) = names.find(|name| name.symlink_metadata().is_ok()) {
        return Err(already_exists(taken, remedy));
    }
    let folder = tempfile::tempdir()?;
    for (name, content) in EXAMPLE_FILES {
        files::write_atomically(&folder.path().join(name), content)?;
    }
    let path = folder.path().join("example.yaml");
    let plan = matrix::parse(MATRIX_OF_THE_BACKUP, &path, &workload::built_ins())?;
    let backup = lab::backup_of_the_first_database(plan, folders)?;
    for (name, content) in EXAMPLE_FILES
        .into_iter()
        .chain([(EXAMPLE_BACKUP, &backup[..])])
    {
        write_new(name.as_ref(), content, remedy)?;
    }
    ui::say(
        "Wrote shop.fbk, its schema shop.sql, the application's app.sql and its trace shop.log.\n\
         Try: fblab rehearse shop.fbk 3.0.14 5.0.4 --sql app.sql --window 10m --downtime 30m",
    );
    Ok(())
}

fn write_new(path: &Path, content: &[u8], remedy: &str) -> Result<()> {
    let mut options = fs_err::OpenOptions::new();
    match options.write(true).create_new(true).open(path) {
        Ok(mut file) => Ok(file.write_all(content)?),
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Err(already_exists(path, remedy)),
        Err(error) => Err(error.into()),
    }
}

fn already_exists(path: &Path, remedy: &str) -> anyhow::Error {
    refuse(format!("{} already exists", path.display()), remedy)
}
