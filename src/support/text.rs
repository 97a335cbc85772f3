//! Reads text files however an editor or a shell saved them, and shapes text for messages.

use std::path::Path;

use anyhow::Result;
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

use super::error::refuse;
use super::files;
use super::units::Bytes;

/// How much of a file's start tells text from a database, a backup or an archive.
const START_BYTES: usize = 512;
/// DOS programs end a file with this character.
const END_OF_FILE: char = '\x1a';

/// A file's text, and how it was saved.
#[derive(Debug)]
pub struct SavedText {
    pub text: String,
    pub encoding: &'static Encoding,
    /// Whether the file itself shows that it is Unicode: it is UTF-16, or has a byte order mark.
    pub is_marked_unicode: bool,
}

/// `expected` names what the file should be, as in "an SQL script".
pub fn read(path: &Path, limit: Bytes, expected: &str) -> Result<String> {
    Ok(read_as_saved(path, limit, expected)?.text)
}

pub fn read_as_saved(path: &Path, limit: Bytes, expected: &str) -> Result<SavedText> {
    // A pipe can be read only once.
    if path.is_file() {
        refuse_binary(path, expected)?;
    }
    let bytes = files::read(path, limit)?;
    let encoding = encoding_of(&bytes);
    Ok(SavedText {
        text: decode(&bytes),
        encoding,
        is_marked_unicode: Encoding::for_bom(&bytes).is_some() || !encoding.is_ascii_compatible(),
    })
}

/// The start of a file, as text.
pub fn start_of(path: &Path) -> Result<String> {
    let mut start = files::first_bytes(path)?;
    start.truncate(START_BYTES);
    Ok(decode(&start))
}

fn refuse_binary(path: &Path, expected: &str) -> Result<()> {
    let start = start_of(path)?;
    // A database starts with a 1 and a zero, which would pass for a character in UTF-16.
    if start.contains('\0') || start.starts_with('\x01') {
        return Err(refuse(
            format!(
                "{} is not {expected}: it is not a text file",
                path.display()
            ),
            "Check that this is the file you meant. Unpack it first if it is compressed.",
        ));
    }
    Ok(())
}

/// Cuts the middle out of one of a run's files, which its lab's folder has whole.
pub fn shortened(text: &str, max_bytes: usize) -> String {
    if text.len() <= max_bytes {
        return text.to_owned();
    }
    let start = &text[..text.floor_char_boundary(max_bytes / 2)];
    let end = &text[text.ceil_char_boundary(text.len() - max_bytes / 2)..];
    format!("{start}\n[the middle is in the lab's folder]\n{end}")
}

/// Reads UTF-8 or UTF-16, with or without a byte order mark, else Windows-1252. Lines end in LF
/// afterwards.
pub fn decode(bytes: &[u8]) -> String {
    let (text, _has_errors) = encoding_of(bytes).decode_with_bom_removal(bytes);
    let text = text.trim_end_matches(END_OF_FILE);
    if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n")
    } else {
        text.to_owned()
    }
}

fn encoding_of(bytes: &[u8]) -> &'static Encoding {
    if let Some((marked, _)) = Encoding::for_bom(bytes) {
        return marked;
    }
    match bytes {
        [1..=255, 0, ..] => UTF_16LE,
        [0, 1..=255, ..] => UTF_16BE,
        _ if std::str::from_utf8(bytes).is_ok() => UTF_8,
        _ => WINDOWS_1252,
    }
}

/// Cuts a long text, and ends it with "…".
pub fn clipped(text: &str, max_characters: usize) -> String {
    if text.chars().nth(max_characters).is_none() {
        return text.to_owned();
    }
    text.chars().take(max_characters - 1).chain(['…']).collect()
}

/// Puts one space for each stretch of spaces and line breaks.
pub fn on_one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

pub fn capitalised(text: &str) -> String {
    let mut characters = text.chars();
    match characters.next() {
        Some(first) => first.to_uppercase().chain(characters).collect(),
        None => String::new(),
    }
}

/// Joins items as a sentence does: "a, b and c".
pub fn listed(items: &[String]) -> String {
    match items {
        [most @ .., last] if !most.is_empty() => format!("{} and {last}", most.join(", ")),
        _ => items.concat(),
    }
}

#[cfg(test)]
mod tests {
    use super::decode;

    #[test]
    fn every_saving_gives_the_same_text() {
        let utf16: Vec<u8> = "né: 1\r\n"
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect();
        let marked = [&[0xff, 0xfe], &utf16[..]].concat();
        for bytes in [
            &b"n\xe9: 1\r\n"[..],
            "\u{feff}né: 1\n".as_bytes(),
            "né: 1\r".as_bytes(),
            &utf16,
            &marked,
        ] {
            assert_eq!(decode(bytes), "né: 1\n");
        }
    }
}
