//! The syntax of `databases.conf`. A refusal never quotes a value, which might be a secret.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::entries::{DatabaseEntry, Databases};
use crate::firebird::config::line::{include_target, included_files, unquoted, without_comment};
use crate::firebird::config::setting::{Scope, Setting};
use crate::firebird::version::keys::is_firebirds_key;
use crate::support::error::refuse;
use crate::support::text;
use crate::support::units::{Bytes, MB};

const MAX_FILE_BYTES: Bytes = Bytes(4 * MB);
const MAX_INCLUDE_DEPTH: usize = 16;
const MAX_INCLUDES: usize = 10_000;
const MACROS: [&str; 11] = [
    "root",
    "install",
    "this",
    "dir_conf",
    "dir_secDb",
    "dir_plugins",
    "dir_udf",
    "dir_sample",
    "dir_sampleDb",
    "dir_intl",
    "dir_msg",
];
const WRONG_FILE_REMEDY: &str = "Give databases.conf here, not firebird.conf. In databases.conf, \
    a setting stands between `{` and `}` after its alias.";

impl Databases {
    pub fn read(path: &Path) -> Result<Self> {
        read(path).map(|entries| Self { entries })
    }
}

fn read(path: &Path) -> Result<Vec<DatabaseEntry>> {
    let mut reader = DatabasesReader::default();
    reader.is_first_visit(path);
    reader.read_file(path, 0)?;
    // As it is shipped, that file has only comments.
    let name = path.file_name().unwrap_or_default();
    if reader.entries.is_empty() && name.eq_ignore_ascii_case("firebird.conf") {
        let cause = format!("{} names no database", path.display());
        return Err(refuse(cause, WRONG_FILE_REMEDY));
    }
    Ok(reader.entries)
}

#[derive(Default)]
struct DatabasesReader {
    entries: Vec<DatabaseEntry>,
    aliases: HashSet<String>,
    last_alias: LastAlias,
    open_block: Option<OpenBlock>,
    visited: HashSet<PathBuf>,
    includes_followed: usize,
}

/// What a block would belong to, if it opened now.
#[derive(Clone, Copy, Default)]
enum LastAlias {
    #[default]
    Missing,
    /// Firebird skips an alias whose path is relative, and its block too.
    Skipped,
    Entry(usize),
}

struct OpenBlock {
    location: String,
    settings: Vec<Setting>,
}

/// One part of a line.
enum Token {
    Open,
    Close,
    Text(String),
}

impl DatabasesReader {
    fn read_file(&mut self, path: &Path, depth: usize) -> Result<()> {
        let folder = path.parent().unwrap_or(Path::new("."));
        let text = text::read(path, MAX_FILE_BYTES, "a databases.conf")?;
        let starts_in_block = self.open_block.is_some();
        for (index, line) in text.lines().enumerate() {
            let location = format!("{}:{}", path.display(), index + 1);
            let line = without_comment(line);
            check_macros(line, &location)?;
            match include_target(line) {
                Some(target) => self.include(folder, &target, &location, depth + 1)?,
                None => self.read_line(line, &location)?,
            }
        }
        match &self.open_block {
            Some(block) if !starts_in_block => Err(not_closed(block)),
            _ => Ok(()),
        }
    }

    fn read_line(&mut self, line: &str, location: &str) -> Result<()> {
        for token in tokens(line, location)? {
            match token {
                Token::Open => self.open(location)?,
                Token::Close => self.close(location)?,
                Token::Text(text) => self.assign(&text, location)?,
            }
        }
        Ok(())
    }

    fn open(&mut self, location: &str) -> Result<()> {
        if let Some(block) = &self.open_block {
            return Err(not_closed(block));
        }
        if matches!(self.last_alias, LastAlias::Missing) {
            return Err(refuse(
                format!("{location}: this block belongs to no alias"),
                "Put an `alias = path` line before it.",
            ));
        }
        self.open_block = Some(OpenBlock {
            location: location.to_owned(),
            settings: Vec::new(),
        });
        Ok(())
    }

    fn close(&mut self, location: &str) -> Result<()> {
        let Some(block) = self.open_block.take() else {
            return Err(refuse(
                format!("{location}: `}}` closes no block"),
                "Remove it, or add the `{` that is missing.",
            ));
        };
        let LastAlias::Entry(index) = self.last_alias else {
            return Ok(());
        };
        let entry = &mut self.entries[index];
        if entry.block.is_some() {
            let alias = &entry.aliases[0];
            return Err(refuse(
                format!(
                    "{}: the file of `{alias}` has a block already",
                    block.location
                ),
                "Join the two blocks. One block holds for all aliases of a file.",
            ));
        }
        entry.block = Some(block.settings);
        Ok(())
    }

    fn assign(&mut self, text: &str, location: &str) -> Result<()> {
        let parts = text.split_once('=');
        if parts.is_none() && self.open_block.is_some() {
            // Firebird ignores such a line.
            return Ok(());
        }
        let Some((name, value)) = parts.filter(|(name, _)| !name.is_empty()) else {
            return Err(refuse(
                format!("{location}: this is neither `alias = path` nor `Key = value`"),
                "Correct the line, or put a # before it.",
            ));
        };
        let name = name.trim();
        let value = unquoted(value);
        let Some(block) = &mut self.open_block else {
            return self.add_alias(name, value, location);
        };
        block.settings.push(Setting {
            key: name.to_owned(),
            value,
            scope: Scope::Site,
            location: location.to_owned(),
        });
        Ok(())
    }

    fn add_alias(&mut self, alias: &str, path: String, location: &str) -> Result<()> {
        if is_firebirds_key(alias) {
            let cause = format!("{location}: `{alias}` is a setting, not an alias");
            return Err(refuse(cause, WRONG_FILE_REMEDY));
        }
        if !is_absolute_or_remote(&path) {
            self.last_alias = LastAlias::Skipped;
            return Ok(());
        }
        if !self.aliases.insert(alias.to_owned()) {
            return Err(refuse(
                format!("{location}: the alias `{alias}` is there twice"),
                "Remove or rename one of them.",
            ));
        }
        let mut entries = self.entries.iter();
        let known = entries.position(|entry| is_same_file(&entry.path, &path));
        let index = known.unwrap_or(self.entries.len());
        if known.is_none() {
            self.entries.push(DatabaseEntry {
                aliases: Vec::new(),
                path,
                location: location.to_owned(),
                block: None,
            });
        }
        self.entries[index].aliases.push(alias.to_owned());
        self.last_alias = LastAlias::Entry(index);
        Ok(())
    }

    fn include(&mut self, folder: &Path, target: &str, location: &str, depth: usize) -> Result<()> {
        for file in included_files(folder, target, location)? {
            // Several blocks may share one file of settings.
            if self.open_block.is_none() && !self.is_first_visit(&file) {
                continue;
            }
            self.includes_followed += 1;
            if depth > MAX_INCLUDE_DEPTH || self.includes_followed > MAX_INCLUDES {
                return Err(refuse(
                    format!("{location}: there are too many includes"),
                    "Check that no file includes itself, or use a copy with the lines written out.",
                ));
            }
            self.read_file(&file, depth)?;
        }
        Ok(())
    }

    fn is_first_visit(&mut self, path: &Path) -> bool {
        let real_path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        self.visited.insert(real_path)
    }
}

/// Cuts a line at its braces. A brace that is doubled or quoted is text.
fn tokens(line: &str, location: &str) -> Result<Vec<Token>> {
    let mut tokens = Vec::new();
    let mut text = String::new();
    let mut is_quoted = false;
    let mut characters = line.chars().peekable();
    while let Some(character) = characters.next() {
        if character == '"' {
            is_quoted = !is_quoted;
        }
        let is_brace = matches!(character, '{' | '}');
        let is_doubled = is_brace && characters.next_if_eq(&character).is_some();
        if !is_brace || is_doubled || is_quoted {
            text.push(character);
            continue;
        }
        end_text(&mut text, &mut tokens);
        tokens.push(if character == '{' {
            Token::Open
        } else {
            Token::Close
        });
    }
    if is_quoted {
        return Err(refuse(
            format!("{location}: a quotation is not closed"),
            "Put one `\"` before the value and one after it.",
        ));
    }
    end_text(&mut text, &mut tokens);
    Ok(tokens)
}

fn end_text(text: &mut String, tokens: &mut Vec<Token>) {
    if !text.trim().is_empty() {
        tokens.push(Token::Text(text.trim().to_owned()));
    }
    text.clear();
}

fn check_macros(line: &str, location: &str) -> Result<()> {
    for rest in line.split("$(").skip(1) {
        let name = rest.split_once(')').map_or("", |(name, _)| name);
        if !MACROS.iter().any(|known| known.eq_ignore_ascii_case(name)) {
            return Err(refuse(
                format!("{location}: Firebird does not know this `$(...)` macro"),
                format!("Write the path out, or use one of: {}.", MACROS.join(", ")),
            ));
        }
    }
    Ok(())
}

fn not_closed(block: &OpenBlock) -> anyhow::Error {
    refuse(
        format!("{}: this block is not closed", block.location),
        "Add a line with `}` after its last setting.",
    )
}

fn is_absolute_or_remote(path: &str) -> bool {
    path.starts_with(['/', '\\']) || path.starts_with("$(") || path.contains(':')
}

/// Only Windows takes paths in any letter case and with either separator.
fn is_same_file(one: &str, other: &str) -> bool {
    let is_on_windows = one.contains('\\') || one.chars().nth(1) == Some(':');
    if !is_on_windows {
        return one == other;
    }
    let one = one.replace('\\', "/");
    let other = other.replace('\\', "/");
    one.eq_ignore_ascii_case(&other)
}
