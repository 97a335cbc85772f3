use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context, Result};
use encoding_rs::Encoding;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;

use super::plain::Output;
use crate::analysis::Pairing;
use crate::error::{Exit, refuse};
use crate::firebird::log;
use crate::ui::Step;
use crate::{files, report};

#[derive(clap::Args)]
pub struct Arguments {
    /// firebird.log files, from any number of servers
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// The day of the upgrade, such as 2026-09-10 or "2026-09-10 14:00". Passes that start from then on are "after"
    #[arg(long, value_name = "DATE", value_parser = |text: &str| text.parse::<DateTime>().map_err(|_| "write it as 2026-09-10, or \"2026-09-10 14:00\""))]
    split: Option<DateTime>,
    /// The servers' code page, for names that are not UTF-8
    #[arg(long, value_name = "NAME", default_value = "windows-1252", value_parser = code_page)]
    encoding: &'static Encoding,
    /// The servers' time zone, such as Europe/Berlin. Without it, a pass over a change of summer time is an hour off
    #[arg(long, value_name = "NAME", value_parser = |name: &str| TimeZone::get(name))]
    zone: Option<TimeZone>,
    #[command(flatten)]
    output: Output,
}

fn code_page(name: &str) -> Result<&'static Encoding, &'static str> {
    let found =
        [name.to_owned(), format!("windows-{name}")].iter().find_map(|label| Encoding::for_label(label.as_bytes()));
    found.filter(|encoding| encoding.is_ascii_compatible()).ok_or("name a code page such as windows-1251 or gbk")
}

pub fn execute(arguments: &Arguments) -> Result<Exit> {
    let mut pairing = Pairing::new(arguments.split, arguments.zone.clone().unwrap_or(TimeZone::UTC));
    let mut seen = BTreeSet::new();
    for path in &arguments.files {
        let file = fs_err::File::open(path)?;
        // A file that is named twice must not count twice.
        if !seen.insert(files::real_path(path).unwrap_or_else(|_| path.clone())) {
            continue;
        }
        let mut step = Step::begin(format!("Reading {}", path.display()), files::size(path).ok());
        let tally =
            log::read(file, arguments.encoding, &mut |event| pairing.see(event), &mut |bytes| step.reached(bytes))
                .with_context(|| format!("cannot read {}", path.display()))?;
        if tally.entries == 0 && tally.stray_lines > 0 {
            return Err(refuse(
                format!("{} is not a firebird.log: it has no entry that starts with a host and a date", path.display()),
                "Unpack it first if it is compressed.",
            ));
        }
        pairing.skipped.stray_lines += tally.stray_lines;
        pairing.end_of_file();
    }
    let passes = pairing.passes();
    arguments.output.print_in_parts(&passes, report::passes::passes(&passes))?;
    Ok(Exit::Finished)
}
