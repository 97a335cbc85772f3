//! A site's `databases.conf`: the aliases of its databases, and the settings of each. A refusal
//! never quotes a value, which might be a secret.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::setting::{Scope, Setting};
use super::site::{include_target, included_files, unquoted, without_comment};
use crate::firebird::versions::keys::is_firebirds_key;
use crate::support::error::refuse;
use crate::support::text;
use crate::support::units::{Bytes, MB};

/// The databases of a file and of the files that it includes, in the order written.
#[derive(Clone, Debug, Default)]
pub struct Databases {
    pub entries: Vec<DatabaseEntry>,
}

/// One database file. Its block applies to all of its aliases.
#[derive(Clone, Debug)]
pub struct DatabaseEntry {
    /// There is at least one.
    pub aliases: Vec<String>,
    /// A path on the site's server, so its macros and separators stay as written.
    pub path: String,
    /// The file and the line of the first alias.
    pub location: String,
    pub block: Option<Vec<Setting>>,
}

impl Databases {
    /// The databases with this alias, or else those whose file has this stem, in any letter case.
    pub fn find(&self, name: &str) -> Vec<&DatabaseEntry> {
        let entries = self.entries.iter();
        let by_alias: Vec<_> = entries.clone().filter(|one| one.has_alias(name)).collect();
        if !by_alias.is_empty() {
            return by_alias;
        }
        entries.filter(|one| one.has_stem(name)).collect()
    }

    /// The aliases and the files of the databases that have any of these names.
    pub fn all_names_of(&self, names: &[String]) -> Result<Vec<String>> {
        let mut all = Vec::new();
        for name in names {
            let has_the_file = |entry: &&DatabaseEntry| {
                file_name(&entry.path).eq_ignore_ascii_case(file_name(name))
            };
            for entry in self
                .entries
                .iter()
                .filter(has_the_file)
                .chain(self.find(name))
            {
                all.push(file_name(&entry.path).to_owned());
                all.extend_from_slice(&entry.aliases);
            }
        }
        if all.is_empty() {
            return Err(refuse(
                format!("databases.conf has no alias or file `{}`", names.join(",")),
                "Give one of its aliases, or leave --databases-conf out.",
            ));
        }
        Ok(all)
    }

    pub fn read(path: &Path) -> Result<Self> {
        read(path).map(|entries| Self { entries })
    }
}

impl DatabaseEntry {
    pub fn settings(&self) -> &[Setting] {
        self.block.as_deref().unwrap_or_default()
    }

    pub fn has_alias(&self, name: &str) -> bool {
        let name = name.to_lowercase();
        self.aliases.iter().any(|one| one.to_lowercase() == name)
    }

    fn has_stem(&self, name: &str) -> bool {
        let file = file_name(&self.path);
        let stem = file.rsplit_once('.').map_or(file, |(stem, _)| stem);
        stem.to_lowercase() == name.to_lowercase()
    }
}

/// The last part of a path of any system, which may start with a macro or a server's name.
pub fn file_name(path: &str) -> &str {
    let name = path.rsplit(['/', '\\', ':']).next().unwrap_or(path);
    match name.split_once(')') {
        Some((_, after_macro)) if name.starts_with("$(") => after_macro,
        _ => name,
    }
}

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

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::support::error::describe;

    /// Reads the first of these files.
    fn read_files(files: &[(&str, &str)]) -> Result<Databases> {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in files {
            fs::write(folder.path().join(name), text).unwrap();
        }
        Databases::read(&folder.path().join(files[0].0))
    }

    fn read(text: &str) -> Result<Databases> {
        read_files(&[("d.conf", text)])
    }

    fn block_of(databases: &Databases, name: &str) -> Vec<String> {
        let settings = databases.find(name)[0].settings().iter();
        settings
            .map(|one| format!("{}={}", one.key, one.value))
            .collect()
    }

    #[test]
    fn braces_may_stand_alone_or_share_a_line() {
        for text in [
            "shop = /d/a.fdb\n# why\n{\n\tLockMemSize = 1M # why\n}\n",
            "shop = /d/a.fdb { # why\r\nLockMemSize=\"1M\" }\r\n",
            "\u{feff}shop = /d/a.fdb { LockMemSize = 1M }",
        ] {
            assert_eq!(block_of(&read(text).unwrap(), "shop"), ["LockMemSize=1M"]);
        }
    }

    #[test]
    fn quotes_and_doubled_braces_keep_special_characters() {
        let databases = read("a = \"/d/#1 {x}.fdb\" # why\nb = /d/{{y}}.fdb").unwrap();
        assert_eq!(databases.entries[0].path, "/d/#1 {x}.fdb");
        assert_eq!(databases.entries[1].path, "/d/{y}.fdb");
    }

    #[test]
    fn all_aliases_and_the_stem_of_a_file_find_its_block() {
        let databases = read("a = C:\\Data\\Shop.FDB\nb = c:/data/shop.fdb\n{\nX = 1\n}").unwrap();
        assert_eq!(databases.entries.len(), 1);
        for name in ["a", "B", "shop"] {
            assert_eq!(block_of(&databases, name), ["X=1"]);
        }
        assert!(databases.find("data").is_empty());
    }

    #[test]
    fn an_alias_wins_over_a_stem() {
        let databases = read("old = /d/shop.fdb\nshop = $(dir_sampleDb)/new.fdb").unwrap();
        let found = databases.find("shop");
        assert_eq!(found.len(), 1);
        assert_eq!(found[0].aliases, ["shop"]);
    }

    #[test]
    fn an_alias_with_a_relative_path_is_skipped_with_its_block() {
        let databases = read("a = /d/a.fdb\nb = b.fdb\n{\nX = 1\n}").unwrap();
        assert_eq!(databases.entries.len(), 1);
        assert!(databases.entries[0].block.is_none());
    }

    #[test]
    fn includes_take_patterns_and_macros_and_may_be_in_blocks() {
        let databases = read_files(&[
            ("d.conf", "include $(dir_Conf)/*.conf\ninclude none/*.conf"),
            ("a.conf", "a = /d/a.fdb\n{\ninclude shared\n}"),
            ("b.conf", "b = /d/b.fdb\n{\ninclude $(this)\\shared\n}"),
            ("shared", "X = 1"),
        ])
        .unwrap();
        assert_eq!(block_of(&databases, "a"), ["X=1"]);
        assert!(
            databases.find("b")[0].settings()[0]
                .location
                .ends_with("shared:1")
        );
    }

    #[test]
    fn a_fault_is_refused_with_its_line_and_without_its_value() {
        for (text, expected) in [
            ("a = /a\n{\nX = 1", "d.conf:2: this block is not closed"),
            (
                "a = /a {\nb = /b {\n}",
                "d.conf:1: this block is not closed",
            ),
            ("a = /a\n}", "d.conf:2: `}` closes no block"),
            ("{\n}", "d.conf:1: this block belongs to no alias"),
            ("a = /a\na = /b", "d.conf:2: the alias `a` is there twice"),
            ("a = /a {\n}\nb = /a {\n}", "d.conf:3: the file of `a` has"),
            ("a = \"/secret", "d.conf:1: a quotation is not closed"),
            ("a = $(secret)/a", "d.conf:1: Firebird does not know"),
            ("secret", "d.conf:1: this is neither"),
            ("= /secret", "d.conf:1: this is neither"),
            ("include gone.conf", "d.conf:1: cannot follow"),
            (
                "\nServerMode = secret",
                "d.conf:2: `ServerMode` is a setting",
            ),
        ] {
            let refusal = describe(&read(text).unwrap_err());
            assert!(refusal.contains(expected), "{refusal}");
            assert!(!refusal.contains("secret"), "{refusal}");
        }
    }

    #[test]
    fn an_endless_include_and_an_untouched_firebird_conf_are_refused() {
        let endless = [("d.conf", "a = /a {\ninclude b\n}"), ("b", "include b")];
        assert!(describe(&read_files(&endless).unwrap_err()).contains("too many includes"));
        let untouched = [("firebird.conf", "#ServerMode = Super")];
        assert!(describe(&read_files(&untouched).unwrap_err()).contains("not firebird.conf"));
    }

    #[test]
    fn a_database_has_the_name_of_its_file_and_every_alias() {
        let text =
            "erp = /db/orders.fdb\n{\nno equals sign\n}\nold = /db/orders.fdb\nhr = /db/hr.fdb";
        let databases = read(text).unwrap();
        let names = |name: &str| databases.all_names_of(&[name.to_owned()]);
        assert_eq!(names("orders").unwrap(), ["orders.fdb", "erp", "old"]);
        assert_eq!(names("erp").unwrap(), ["orders.fdb", "erp", "old"]);
        assert!(names("stock").is_err());
    }
}
