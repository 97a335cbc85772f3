//! `fblab bundle` packs a lab for Firebird's maintainers.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::options::FolderArgs;
use crate::bundle::{self, PackOptions};

use crate::report::formats::terminal;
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
    /// Include your SQL scripts with their `user` and `role`. The path and the login of CONNECT and
    /// CREATE DATABASE are taken out, and the strings of a statement that mentions a password
    #[arg(long)]
    with_sql: bool,
    /// Leave the names of hosts, users, engines, databases, tables and indices. Paths and data
    /// still stay out
    #[arg(long)]
    keep_names: bool,
    /// Give a private database generic data of its size, and not a twin with its tables, keys and
    /// statistics
    #[arg(long)]
    no_twin: bool,
    /// Replay the bundle here, and say whether its verdicts and findings survive
    #[arg(long)]
    verify: bool,
}

pub fn execute(args: &BundleArgs, folders: &FolderArgs) -> Result<Exit> {
    let folder = LabFolder::at(&args.lab);
    let lab = folder.load()?;
    let folders = folders.or_those_of(&lab);
    let options = PackOptions {
        keeps_names: args.keep_names,
        with_sql: args.with_sql,
        twins_from: (!args.no_twin).then(|| folders.clone()),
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
    if !packed.can_be_replayed {
        message += " It has the figures, and no operation that a replay could run.";
        if !args.with_sql && lab.runs.iter().any(|run| run.case.is_own_sql()) {
            message += " With --with-sql, it would have your scripts.";
        }
    } else if args.verify {
        let reproduction = bundle::verify(&args.out, &lab, &folder, folders)
            .with_context(|| format!("{out} is written, and it could not be replayed"))?;
        ui::output_table(&terminal::render(&bundle::replay_blocks(&reproduction)))?;
        message = format!("\n{message} {}", reproduction.conclusion());
    } else if !packed.gaps.is_empty() {
        message += &format!(" First see whether it shows the effect: fblab replay \"{out}\".");
    }
    message += " To send it, paste its issue.md into the issue and attach the ZIP.\n";
    ui::output(&message)?;
    Ok(Exit::Finished)
}
