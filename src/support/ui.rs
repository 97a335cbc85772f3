//! What the user sees while fblab works: messages and progress on stderr, results on stdout.

use std::io::{self, ErrorKind, IsTerminal, Write};
use std::sync::LazyLock;

use anyhow::Result;
use console::style;
use indicatif::MultiProgress;
use serde::Serialize;

use crate::host;

/// Messages are printed above these bars.
pub(super) static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Prints a result. A reader that has left, such as `head`, is no error.
pub fn output(text: &str) -> Result<()> {
    unless_closed(write_text(text))
}

/// Prints a result as JSON. It is streamed, as it may be large.
pub fn output_json(result: &impl Serialize) -> Result<()> {
    unless_closed(write_json(result))
}

fn write_text(text: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(text.as_bytes())?;
    stdout.flush()
}

fn write_json(result: &impl Serialize) -> io::Result<()> {
    let mut stdout = io::BufWriter::new(io::stdout().lock());
    serde_json::to_writer_pretty(&mut stdout, result)?;
    writeln!(stdout)?;
    stdout.flush()
}

fn unless_closed(written: io::Result<()>) -> Result<()> {
    match written {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// Prints a result that is laid out for a terminal.
pub fn output_table(text: &str) -> Result<()> {
    if host::PIPES_CARRY_UNICODE || io::stdout().is_terminal() {
        return output(text);
    }
    output(&text.chars().map(in_ascii).collect::<String>())
}

fn in_ascii(character: char) -> char {
    const DRAWN: &str = "·×–…▁▂▃▄▅▆▇█";
    const PLAIN: &[u8] = b"|x-~12345678";
    match DRAWN.chars().position(|drawn| drawn == character) {
        Some(index) => char::from(PLAIN[index]),
        None => character,
    }
}

pub fn say(message: impl AsRef<str>) {
    // A closed stderr must not end a lab.
    let _ = BARS.suspend(|| writeln!(io::stderr(), "{}", message.as_ref()));
}

pub fn warn(message: impl AsRef<str>) {
    say(format!(
        "{} {}",
        style("warning:").for_stderr().yellow().bold(),
        message.as_ref()
    ));
}

pub fn fail(message: impl AsRef<str>) {
    say(format!(
        "{} {}",
        style("error:").for_stderr().red().bold(),
        message.as_ref()
    ));
}
