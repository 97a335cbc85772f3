use std::path::PathBuf;

use anyhow::Result;

use crate::error::Exit;
use crate::results::folder::LabFolder;
use crate::{bundle, ui};

#[derive(clap::Args)]
pub struct Arguments {
    /// The lab's folder, or its results.json
    lab: PathBuf,
    /// The ZIP to write
    #[arg(long, value_name = "FILE", default_value = "bundle.zip")]
    out: PathBuf,
    /// Include your SQL scripts, word for word
    #[arg(long)]
    with_sql: bool,
    /// Leave the names of hosts, users, engines, databases, tables and indices. Paths and data still stay out
    #[arg(long)]
    keep_names: bool,
}

pub fn execute(arguments: &Arguments) -> Result<Exit> {
    let folder = LabFolder::at(&arguments.lab);
    let options = bundle::Options { keeps_names: arguments.keep_names, with_sql: arguments.with_sql };
    let packed = bundle::pack(&folder.load()?, &folder, &options)?;
    let (size, out) = (bundle::write(&arguments.out, &packed.files)?, arguments.out.display());
    packed.renamed.iter().for_each(|(name, alias)| ui::say(format!("`{name}` is called {alias} in it.")));
    packed.gaps.iter().for_each(ui::say);
    let first = if packed.gaps.is_empty() {
        String::new()
    } else {
        format!(" First see whether it shows the effect: fblab replay \"{out}\".")
    };
    ui::output(&format!(
        "Wrote {out} ({size}).{first} To send it, paste its issue.md into the issue and attach the ZIP.\n"
    ))?;
    Ok(Exit::Finished)
}
