//! Text files as editors and shells save them.

use std::path::Path;

use anyhow::Result;
use encoding_rs::{Encoding, UTF_16BE, UTF_16LE, WINDOWS_1252};

use crate::error::refuse;
use crate::files;
use crate::units::Bytes;

/// How much of a file's start tells text from a database, a backup or an archive.
const TELLING_BYTES: usize = 512;

/// `expected` names what the file should be, as in "an SQL script".
pub fn read(path: &Path, limit: Bytes, expected: &str) -> Result<String> {
    // A pipe can be read only once.
    if path.is_file() {
        refuse_binary(path, expected)?;
    }
    Ok(decode(&files::read(path, limit)?))
}

/// The start of a file, as text.
pub fn start_of(path: &Path) -> Result<String> {
    let mut start = files::first_bytes(path)?;
    start.truncate(TELLING_BYTES);
    Ok(decode(&start))
}

fn refuse_binary(path: &Path, expected: &str) -> Result<()> {
    let start = start_of(path)?;
    // A database starts with a 1 and a zero, which would pass for a character in UTF-16.
    if start.contains('\0') || start.starts_with('\x01') {
        return Err(refuse(
            format!("{} is not {expected}: it is not a text file", path.display()),
            "Check that this is the file you meant. Unpack it first if it is compressed.",
        ));
    }
    Ok(())
}

/// For a run's files, which its lab's folder has whole.
pub fn shortened(text: &str, most: usize) -> String {
    if text.len() <= most {
        return text.to_owned();
    }
    let (start, end) = (text.floor_char_boundary(most / 2), text.ceil_char_boundary(text.len() - most / 2));
    format!("{}\n[the middle is in the lab's folder]\n{}", &text[..start], &text[end..])
}

/// UTF-8 or UTF-16, with or without a byte order mark, else Windows-1252. Lines end in LF afterwards.
pub fn decode(bytes: &[u8]) -> String {
    let unmarked = match bytes {
        [1..=255, 0, ..] => UTF_16LE,
        [0, 1..=255, ..] => UTF_16BE,
        _ if std::str::from_utf8(bytes).is_ok() => encoding_rs::UTF_8,
        _ => WINDOWS_1252,
    };
    let encoding = Encoding::for_bom(bytes).map_or(unmarked, |(marked, _)| marked);
    let text = encoding.decode_with_bom_removal(bytes).0;
    let text = text.trim_end_matches('\x1a');
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.to_owned() }
}

#[cfg(test)]
mod tests {
    use super::decode;

    #[test]
    fn every_saving_gives_the_same_text() {
        let utf16: Vec<u8> = "né: 1\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
        let marked = [&[0xff, 0xfe], &utf16[..]].concat();
        for bytes in [&b"n\xe9: 1\r\n"[..], "\u{feff}né: 1\n".as_bytes(), "né: 1\r".as_bytes(), &utf16, &marked] {
            assert_eq!(decode(bytes), "né: 1\n");
        }
    }
}
