use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use super::gate;
use super::plain::Output;
use crate::analysis::history::{Digest, History};
use crate::analysis::{Trigger, Verdict};
use crate::error::{self, Exit, refuse};
use crate::report::html::{self, trends};
use crate::results::collection::collect;
use crate::units::parse_duration;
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
    /// A history whose last night is older than this is stale, and --fail-on cannot decide
    #[arg(long, value_name = "AGE", default_value = "7d", value_parser = parse_duration)]
    max_age: Duration,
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
    let mut history = History::of(found.labs, found.unread, arguments.recent.into());
    history.check_age(jiff::Timestamp::now(), arguments.max_age);
    let is_last_lab_unread = found.last_unread > history.last_night;
    arguments.output.print_with_page(&history, report::history::blocks, trends::render)?;
    match &arguments.page {
        Some(page) => write_page(page, &history)?,
        // The folder may be someone else's, and read-only.
        None if arguments.output.is_table() && dir.is_dir() => {
            write_page(&dir.join(PAGE), &history).unwrap_or_else(|error| ui::warn(error::describe(&error)))
        }
        None => {}
    }
    Ok(decide(&history, is_last_lab_unread, arguments))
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

fn decide(history: &History, is_last_lab_unread: bool, arguments: &Arguments) -> Exit {
    let gate = &arguments.gate;
    if !gate.is_asked() {
        return Exit::Finished;
    }
    if let Some(age) = report::history::staleness(history) {
        let limit = humantime::format_duration(arguments.max_age);
        return gate.undecided(&format!(": the history is stale, as {age} and --max-age is {limit}"));
    }
    let current = history.gated();
    let answers = || {
        gate.fail_on
            .iter()
            .flat_map(|&trigger| current.iter().map(move |series| (trigger, series, series.shows(trigger))))
    };
    let title = |series| report::history::title(history, series);
    if let Some((trigger, series, _)) = answers().find(|(.., answer)| *answer == Ok(true)) {
        return gate.matched(trigger, &format!("a recent change. {}", title(series)));
    }
    if let Some(name) = history.unfinished.first() {
        return gate.undecided(&format!(": the last lab of {name} is unfinished"));
    }
    if is_last_lab_unread {
        return gate.undecided(": a lab that cannot be read is newer than the last night. Mend it, or move it away");
    }
    match answers().find_map(|(trigger, series, answer)| Some((trigger, series, answer.err()?))) {
        Some((trigger, series, why)) => {
            gate.undecided(&format!(" {}: {} cannot decide it: {why}", trigger.word(), title(series)))
        }
        None if current.is_empty() => gate.undecided(": no recent lab compared anything"),
        None => Exit::Finished,
    }
}
