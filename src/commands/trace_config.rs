//! `fblab trace-config`

use std::path::PathBuf;

use anyhow::Result;

use crate::firebird::config::databases::Databases;
use crate::firebird::trace::{ConfigSyntax, trace_config};
use crate::support::error::Exit;
use crate::support::ui;

#[derive(clap::Args)]
pub struct TraceConfigArgs {
    /// Every name that clients open the database by, with commas between them: its aliases, and the
    /// name of its file on the server
    #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
    database: String,
    /// The site's databases.conf, which has the database's other names
    #[arg(long, value_name = "FILE")]
    databases_conf: Option<PathBuf>,
    /// The server's version. 3.0 stands for all later ones too
    #[arg(long, value_name = "VERSION", default_value = "3.0")]
    server: ConfigSyntax,
}

pub fn execute(args: &TraceConfigArgs) -> Result<Exit> {
    let typed = args
        .database
        .split(',')
        .map(str::trim)
        .filter(|name| !name.is_empty());
    let mut names: Vec<String> = typed.map(str::to_owned).collect();
    match &args.databases_conf {
        Some(path) => names.extend(Databases::read(path)?.all_names_of(&names)?),
        None => ui::say(
            "Clients that open it by another alias are not traced. Give all its names, or \
             --databases-conf.",
        ),
    }
    ui::output(&trace_config(&names, args.server))?;
    Ok(Exit::Finished)
}
