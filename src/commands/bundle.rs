//! `fblab bundle` packs a lab for Firebird's maintainers.

use std::path::PathBuf;

use anyhow::Result;

use crate::bundle::{self, PackOptions};
use crate::results::LabFolder;
use crate::support::error::Exit;
use crate::support::ui;

#[derive(clap::Args)]
pub struct BundleArgs {
    /// The lab's folder, or its results.json
    lab: PathBuf,
    /// The ZIP to write
    #[arg(long, value_name = "FILE", default_value = "bundle.zip")]
    out: PathBuf,
    /// Include your SQL scripts, word for word
    #[arg(long)]
    with_sql: bool,
    /// Leave the names of hosts, users, engines, databases, tables and indices. Paths and data
    /// still stay out
    #[arg(long)]
    keep_names: bool,
}

pub fn execute(args: &BundleArgs) -> Result<Exit> {
    let folder = LabFolder::at(&args.lab);
    let lab = folder.load()?;
    let options = PackOptions {
        keeps_names: args.keep_names,
        with_sql: args.with_sql,
    };
    let packed = bundle::pack(&lab, &folder, &options)?;
    let size = bundle::write(&args.out, &packed.files)?;

    for alias in &packed.renamed {
        ui::say(format!(
            "`{}` is called {} in it.",
            alias.private, alias.public
        ));
    }
    for gap in &packed.gaps {
        ui::say(gap);
    }
    let out = args.out.display();
    let mut message = format!("Wrote {out} ({size}).");
    if !packed.gaps.is_empty() {
        message += &format!(" First see whether it shows the effect: fblab replay \"{out}\".");
    }
    message += " To send it, paste its issue.md into the issue and attach the ZIP.\n";
    ui::output(&message)?;
    Ok(Exit::Finished)
}
