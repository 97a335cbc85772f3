//! The names in a matrix: those of the built-in operations, the defaults for entries, and when two
//! are the same.

use std::path::Path;

use itertools::Itertools;

use crate::firebird::command::without_any_password;
use crate::firebird::versions::Release;
use crate::support::words::{find_word, is_same_word};

/// An operation that a matrix asks for by name alone. The callers of this module supply the list.
#[derive(Clone, Copy, Debug)]
pub struct BuiltIn {
    pub name: &'static str,
    /// The operation's description in the JSON Schema.
    pub about: Option<&'static str>,
    /// Other ways to write it, such as the command that operators know it by. They match in any
    /// letter case, in any order of words, and with `.exe`.
    pub spellings: &'static [&'static str],
    /// Whether the operation is measured when the matrix names no operation.
    pub is_default: bool,
    /// Whether garbage is what it works on, so that the copies are aged for it.
    pub needs_garbage: bool,
    /// Only such an operation can be a step, and only its name is closed to the user's own.
    pub is_one_job: bool,
}

impl BuiltIn {
    pub(super) fn is_named(&self, typed: &str) -> bool {
        is_same_word(self.name, typed)
    }

    pub fn is_spelt(&self, typed: &str) -> bool {
        self.spellings
            .iter()
            .any(|spelling| is_same_command(spelling, typed))
    }
}

/// Finds an operation by its name or by another spelling. The error says what to write instead.
pub fn find_built_in<'a>(built_ins: &'a [BuiltIn], typed: &str) -> Result<&'a BuiltIn, String> {
    if let Some(found) = built_ins.iter().find(|built_in| built_in.is_spelt(typed)) {
        return Ok(found);
    }
    if is_same_command("sql", typed) {
        return Err("`sql` needs its script. Write it like { name: q1, sql: q1.sql }".to_owned());
    }
    let names: Vec<&str> = built_ins.iter().map(|built_in| built_in.name).collect();
    Ok(&built_ins[find_word(&without_any_password(typed), &names)?])
}

fn is_same_command(command: &str, typed: &str) -> bool {
    sorted_words(command) == sorted_words(typed)
}

fn sorted_words(command: &str) -> Vec<String> {
    let plain = command.to_lowercase().replace(".exe", "");
    plain
        .split_whitespace()
        .map(str::to_owned)
        .sorted()
        .collect()
}

/// Names ignore case, and a version may be spelt in any of its ways.
pub fn same_name(name: &str, typed: &str) -> bool {
    name.to_lowercase() == typed.trim().to_lowercase()
        || typed
            .parse::<Release>()
            .is_ok_and(|release| release.to_string() == name)
}

/// An entry without a `name:` is called after its file, less the extension.
pub fn name_from_file(path: &Path) -> String {
    path.file_stem()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}
