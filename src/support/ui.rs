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

/// Prints a result.
pub fn output(text: &str) -> Result<()> {
    output_stream(|stdout| Ok(stdout.write_all(text.as_bytes())?))
}

/// Prints a result as JSON. It is streamed, as it may be large.
pub fn output_json(result: &impl Serialize) -> Result<()> {
    output_stream(|stdout| {
        serde_json::to_writer_pretty(&mut *stdout, result).map_err(io::Error::from)?;
        Ok(writeln!(stdout)?)
    })
}

/// Prints what `write` writes. A reader that has left, such as `head`, is no error.
pub fn output_stream(write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let mut stdout = io::BufWriter::new(io::stdout().lock());
    match write(&mut stdout).and_then(|()| Ok(stdout.flush()?)) {
        Err(error) if is_closed_pipe(&error) => Ok(()),
        written => written,
    }
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let cause = error.downcast_ref::<io::Error>();
    cause.is_some_and(|cause| cause.kind() == ErrorKind::BrokenPipe)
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
