use anyhow::Result;
use clap::CommandFactory;

use super::Cli;
use crate::error::Exit;
use crate::ui;

#[derive(clap::Args)]
pub struct Arguments {
    /// The shell
    #[arg(ignore_case = true)]
    shell: clap_complete::Shell,
}

pub fn execute(arguments: &Arguments) -> Result<Exit> {
    // The generators would offer a hidden command too.
    let whole = Cli::command();
    let visible = whole.get_subcommands().filter(|command| !command.is_hide_set()).cloned();
    let mut command =
        clap::Command::new("fblab").version(env!("CARGO_PKG_VERSION")).args(whole.get_arguments()).subcommands(visible);
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut command, "fblab", &mut script);
    ui::output(&String::from_utf8(script)?)?;
    Ok(Exit::Finished)
}
