//! `fblab trace-config`

use anyhow::Result;

use crate::firebird::trace::{ConfigSyntax, trace_config};
use crate::support::error::Exit;
use crate::support::ui;

#[derive(clap::Args)]
pub struct TraceConfigArgs {
    /// The database's alias, or the name of its file on the server
    #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
    database: String,
    /// The server's version. 3.0 stands for all later ones too
    #[arg(long, value_name = "VERSION", default_value = "3.0")]
    server: ConfigSyntax,
}

pub fn execute(args: &TraceConfigArgs) -> Result<Exit> {
    ui::output(&trace_config(&args.database, args.server))?;
    Ok(Exit::Finished)
}
