//! `fblab shape` writes a database's structure and statistics, with none of its values.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;

use crate::dataset::Folders;
use crate::lab::shape_of_source;
use crate::support::error::{Exit, refuse};
use crate::support::units::counted;
use crate::support::{files, ui};

#[derive(clap::Args)]
pub struct ShapeArgs {
    /// A gbak backup or a closed database file. It is only read
    source: PathBuf,
    /// The JSON file to write [default: print it]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Leave the names of tables, columns, indices and stored code
    #[arg(long)]
    keep_names: bool,
    /// The version or kit that reads it [default: by the source's format]
    #[arg(long)]
    engine: Option<String>,
}

pub fn execute(args: &ShapeArgs, folders: &Folders) -> Result<Exit> {
    if let Some(out) = args
        .out
        .as_ref()
        .filter(|out| out.symlink_metadata().is_ok())
    {
        return Err(refuse(
            format!("{} already exists", out.display()),
            "Remove it, or name another file with --out.",
        ));
    }
    let mut shape = shape_of_source(&args.source, args.engine.as_deref(), folders)?;
    if !args.keep_names {
        shape.replace_names(&BTreeSet::new());
    }
    let Some(out) = &args.out else {
        ui::output(&shape.to_json()?)?;
        return Ok(Exit::Finished);
    };
    files::write_atomically(out, shape.to_json()?)?;
    let tables = counted(shape.tables.len(), "table");
    let out = out.display();
    ui::output(&format!(
        "Wrote {out}, with {tables}. A matrix builds its twin with `generate: {{ like: {out} }}`.\n"
    ))?;
    Ok(Exit::Finished)
}
