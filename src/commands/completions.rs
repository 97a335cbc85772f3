//! `fblab completions`

use anyhow::Result;

use crate::support::error::Exit;
use crate::support::ui;

#[derive(clap::Args)]
pub struct CompletionsArgs {
    /// The shell
    #[arg(ignore_case = true)]
    shell: clap_complete::Shell,
}

/// `whole` is fblab's command line.
pub fn execute(args: &CompletionsArgs, whole: &clap::Command) -> Result<Exit> {
    // The generators would offer a hidden command too.
    let visible = whole
        .get_subcommands()
        .filter(|command| !command.is_hide_set())
        .cloned();
    let mut command = clap::Command::new("fblab")
        .version(env!("CARGO_PKG_VERSION"))
        .args(whole.get_arguments())
        .subcommands(visible);
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "fblab", &mut script);
    ui::output(&String::from_utf8(script)?)?;
    Ok(Exit::Finished)
}
