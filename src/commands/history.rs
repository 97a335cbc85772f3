use std::path::{Path, PathBuf};

use anyhow::Result;

use super::gate;
use super::plain::Output;
use crate::analysis::history::{Digest, History};
use crate::analysis::{Trigger, Verdict};
use crate::error::{self, Exit, refuse};
use crate::report::html::{self, trends};
use crate::results::collection::collect;
use crate::{files, report, ui};

const PAGE: &str = "history.html";

#[derive(clap::Args)]
pub struct Arguments {
    /// The folder of the labs
    #[arg(default_value = "reports")]
    dir: PathBuf,
    /// Where the page with the charts is written [default: history.html in DIR, unless --format is given]
    #[arg(long, value_name = "FILE")]
    page: Option<PathBuf>,
    /// How many of the last nights count as recent, for --fail-on
    #[arg(long, value_name = "N", default_value = "7", value_parser = clap::value_parser!(u16).range(2..))]
    recent: u16,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    gate: gate::Options,
}

pub fn execute(arguments: &Arguments) -> Result<Exit> {
    let is_no_change = |trigger: &&Trigger| matches!(trigger, Trigger::Verdict(verdict) if ![Verdict::Slower, Verdict::Faster].contains(verdict));
    if let Some(trigger) = arguments.gate.fail_on.iter().find(is_no_change) {
        return Err(refuse(
            format!("a change point is never `{}`", trigger.word()),
            "Give --fail-on slower, faster or a finding.",
        ));
    }
    let dir = &arguments.dir;
    let found = collect(std::slice::from_ref(dir), |lab, folder| {
        Digest::of(&lab, &folder.0.strip_prefix(dir).unwrap_or(&folder.0).display().to_string())
    })?;
    let history = History::of(found.labs, found.unread, arguments.recent.into());
    arguments.output.print_with_page(&history, report::history::blocks, trends::render)?;
    match &arguments.page {
        Some(page) => write_page(page, &history)?,
        // The folder may be someone else's, and read-only.
        None if arguments.output.is_table() && dir.is_dir() => {
            write_page(&dir.join(PAGE), &history).unwrap_or_else(|error| ui::warn(error::describe(&error)))
        }
        None => {}
    }
    Ok(decide(&history, &arguments.gate))
}

fn write_page(page: &Path, history: &History) -> Result<()> {
    let start = page.exists().then(|| files::first_bytes(page)).transpose()?;
    if start.is_some_and(|start| !String::from_utf8_lossy(&start).contains(html::GENERATOR)) {
        return Err(refuse(
            format!("{} exists, and fblab did not write it", page.display()),
            "Name another file with --page.",
        ));
    }
    files::write_atomically(page, trends::render(history))?;
    ui::say(format!("\nThe charts are in {}", page.display()));
    Ok(())
}

fn decide(history: &History, gate: &gate::Options) -> Exit {
    let current = history.gated();
    let answers = || {
        gate.fail_on
            .iter()
            .flat_map(|&trigger| current.iter().map(move |series| (trigger, series, series.shows(trigger))))
    };
    let title = |series| report::history::title(history, series);
    if let Some((trigger, series, _)) = answers().find(|(.., answer)| *answer == Ok(true)) {
        return gate.matched(trigger, &format!("a recent change point. {}", title(series)));
    }
    match answers().find_map(|(trigger, series, answer)| Some((trigger, series, answer.err()?))) {
        Some((trigger, series, why)) => {
            gate.undecided(&format!(" {}: {} cannot decide it: {why}", trigger.word(), title(series)))
        }
        None if gate.is_asked() && current.is_empty() => gate.undecided(": no recent lab compared anything"),
        None => Exit::Finished,
    }
}
