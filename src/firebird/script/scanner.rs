//! Finds where a statement ends. A terminator in a string, a quoted name or a comment ends nothing.

use crate::firebird::sql::{enclosed_length, q_string_length};

/// This much of a statement's start is enough to tell isql's own commands from SQL.
const MAX_OPENING_BYTES: usize = 80;
const NO_BREAK_SPACE: char = '\u{a0}';

/// Where one statement lies in a text, in bytes.
pub struct StatementSpan {
    pub start: usize,
    pub end: usize,
    /// Where the following statement may start.
    pub next: usize,
    /// The statement's first words, without comments.
    pub opening: String,
}

/// A text that cannot be read from `offset` on.
pub struct ScanFault {
    pub offset: usize,
    pub kind: ScanFaultKind,
}

/// Why a text cannot be read.
pub enum ScanFaultKind {
    OpenComment,
    OpenString,
    OpenQuotedName,
    NoBreakSpace,
}

/// The first statement of `text`. The last one of a script needs no terminator.
pub fn first_statement(text: &str, terminator: &str) -> Result<StatementSpan, ScanFault> {
    let mut offset = 0;
    let mut start = None;
    let mut opening = String::new();
    while let Some(character) = text[offset..].chars().next() {
        let (before, rest) = text.split_at(offset);
        if rest.starts_with(terminator) {
            break;
        }
        let length =
            token_length(character, before, rest).map_err(|kind| ScanFault { offset, kind })?;
        let is_comment = rest.starts_with("--") || rest.starts_with("/*");
        if start.is_none() && !is_comment && !character.is_whitespace() {
            start = Some(offset);
        }
        if start.is_some() && opening.len() < MAX_OPENING_BYTES {
            opening.push(if is_comment { ' ' } else { character });
        }
        offset += length;
    }
    Ok(StatementSpan {
        start: start.unwrap_or(offset),
        end: offset,
        next: text.len().min(offset + terminator.len()),
        opening,
    })
}

/// The length of the comment, string, quoted name or single character that `rest` starts with.
fn token_length(first: char, before: &str, rest: &str) -> Result<usize, ScanFaultKind> {
    match first {
        '-' if rest.starts_with("--") => Ok(rest.find('\n').unwrap_or(rest.len())),
        '/' if rest.starts_with("/*") => {
            enclosed_length(rest, "/*", "*/").ok_or(ScanFaultKind::OpenComment)
        }
        '\'' => enclosed_length(rest, "'", "'").ok_or(ScanFaultKind::OpenString),
        '"' => enclosed_length(rest, "\"", "\"").ok_or(ScanFaultKind::OpenQuotedName),
        'q' | 'Q' if rest[1..].starts_with('\'') && !before.ends_with(is_part_of_name) => {
            q_string_length(rest).ok_or(ScanFaultKind::OpenString)
        }
        NO_BREAK_SPACE => Err(ScanFaultKind::NoBreakSpace),
        _ => Ok(first.len_utf8()),
    }
}

fn is_part_of_name(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}
