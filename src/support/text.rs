//! Reads text files however an editor or a shell saved them, and shapes text for messages.

use std::path::Path;

use anyhow::Result;
use encoding_rs::UTF_8;
use itertools::Itertools;

use super::error::refuse;
use super::files;
use super::units::Bytes;

/// How much of a file's start tells text from a database, a backup or an archive.
const START_BYTES: usize = 512;
/// DOS programs end a file with this character.
const END_OF_FILE: char = '\x1a';

pub const NOT_UTF8: &str = "this value has bytes that are not UTF-8";
pub const SAVE_AS_UTF8: &str = "Save the file as UTF-8.";

/// `expected` names what the file should be, as in "an SQL script".
pub fn read(path: &Path, limit: Bytes, expected: &str) -> Result<String> {
    Ok(decode(&read_bytes(path, limit, expected)?))
}

/// The bytes of a text file.
pub fn read_bytes(path: &Path, limit: Bytes, expected: &str) -> Result<Vec<u8>> {
    if !path.try_exists().unwrap_or(true) {
        return Err(refuse(
            format!("there is no file {}", path.display()),
            format!("Correct the path, which must lead to {expected}."),
        ));
    }
    // A pipe can be read only once.
    if path.is_file() {
        refuse_binary(path, expected)?;
    }
    files::read(path, limit)
}

/// The start of a file, as text.
pub fn start_of(path: &Path) -> Result<String> {
    let mut start = files::first_bytes(path)?;
    start.truncate(START_BYTES);
    Ok(decode(&start))
}

fn refuse_binary(path: &Path, expected: &str) -> Result<()> {
    let start = start_of(path)?;
    if start.contains('\0') {
        return Err(refuse(
            format!(
                "{} is not {expected}: it is not a text file",
                path.display()
            ),
            "Check that this is the file you meant. Unpack it first if it is compressed. If it is \
             UTF-16 with no byte order mark, save it as UTF-8.",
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

/// Reads UTF-8, or what a byte order mark names. Other bytes become U+FFFD.
pub fn decode(bytes: &[u8]) -> String {
    with_plain_line_ends(&UTF_8.decode(bytes).0)
}

/// Whether `decode` met bytes in this text that are not UTF-8.
pub fn is_undecoded(text: &str) -> bool {
    text.contains(char::REPLACEMENT_CHARACTER)
}

/// `location` is the file and the line of a value that is used.
pub fn refuse_undecoded(value: &str, location: &str) -> Result<()> {
    if is_undecoded(value) {
        return Err(refuse(format!("{location}: {NOT_UTF8}"), SAVE_AS_UTF8));
    }
    Ok(())
}

pub fn with_plain_line_ends(text: &str) -> String {
    let text = text.trim_end_matches(END_OF_FILE);
    if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n")
    } else {
        text.to_owned()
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
    text.split_whitespace().join(" ")
}

/// Writes `\u001B` for an escape, and likewise for each character that could steer a terminal or
/// turn the direction of text. Line breaks and tabs stay.
pub fn made_visible(text: &str) -> String {
    let mut visible = String::with_capacity(text.len());
    for character in text.chars() {
        let turns_text = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{200e}' | '\u{200f}' | '\u{61c}');
        if turns_text || (character.is_control() && !matches!(character, '\n' | '\r' | '\t')) {
            visible += &format!("\\u{:04X}", u32::from(character));
        } else {
            visible.push(character);
        }
    }
    visible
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
        for bytes in ["\u{feff}né: 1\n".as_bytes(), "né: 1\r".as_bytes(), &marked] {
            assert_eq!(decode(bytes), "né: 1\n");
        }
        assert_eq!(decode(b"n\xe9"), "n\u{fffd}");
    }
}
