//! `fblab logs` prints the times of validations and sweeps from production's logs.

use std::path::PathBuf;

use anyhow::Result;
use encoding_rs::Encoding;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;

use super::options::OutputArgs;
use crate::diagnose::logs::{self, Pairing};
use crate::support::error::Exit;

#[derive(clap::Args)]
pub struct LogsArgs {
    /// firebird.log files, from any number of servers
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// The day of the upgrade, such as 2026-09-10 or "2026-09-10 14:00". Passes that start from
    /// then on are "after"
    #[arg(long, value_name = "DATE", value_parser = parse_split)]
    split: Option<DateTime>,
    /// The servers' code page, for names that are not UTF-8
    #[arg(long, value_name = "NAME", default_value = "windows-1252")]
    #[arg(value_parser = parse_code_page)]
    encoding: &'static Encoding,
    /// The servers' time zone, such as Europe/Berlin. Without it, a pass over a change of summer
    /// time is an hour off
    #[arg(long, value_name = "NAME", value_parser = TimeZone::get)]
    zone: Option<TimeZone>,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn execute(args: &LogsArgs) -> Result<Exit> {
    let zone = args.zone.clone().unwrap_or(TimeZone::UTC);
    let mut pairing = Pairing::new(args.split, zone);
    logs::read_logs(&args.files, args.encoding, &mut pairing)?;
    let passes = pairing.passes();
    args.output
        .print_in_parts(&passes, logs::report_parts(&passes))?;
    Ok(Exit::Finished)
}

fn parse_split(text: &str) -> Result<DateTime, &'static str> {
    text.parse()
        .map_err(|_| "write it as 2026-09-10, or \"2026-09-10 14:00\"")
}

/// Takes `1251` for `windows-1251`.
fn parse_code_page(name: &str) -> Result<&'static Encoding, &'static str> {
    let windows_name = format!("windows-{name}");
    Encoding::for_label(name.as_bytes())
        .or_else(|| Encoding::for_label(windows_name.as_bytes()))
        .filter(|encoding| encoding.is_ascii_compatible())
        .ok_or("name a code page such as windows-1251 or gbk")
}
