//! The matrix's file: the line of each fault, and the files that its paths and patterns name.

use std::cell::{Cell, RefCell};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Context, Result};
use glob::{MatchOptions, Pattern};
use regex::{Captures, Regex};

use super::yaml;
use crate::firebird::command::{without_password, without_passwords_in_comments};
use crate::firebird::script::Script;
use crate::host;
use crate::support::error::refuse;
use crate::support::units::{Bytes, MB};

const MAX_TOTAL_SCRIPT_BYTES: Bytes = Bytes(512 * MB);

/// A matrix's text and where it lies. Throughout this module, `at` is the way to one of its values,
/// such as `engines.2.workers`.
pub struct MatrixFile {
    pub path: PathBuf,
    pub text: String,
    /// Whether a command that has been read so far names a path.
    pub has_replaced_paths: Cell<bool>,
    /// Whether fblab wrote it from a command line, so that its lines mean nothing to the user.
    pub is_of_arguments: bool,
    folder: PathBuf,
    /// For a lab's copy of a matrix, the folder of the original.
    original_folder: Option<PathBuf>,
    /// The scripts that have been read so far.
    scripts: RefCell<BTreeMap<PathBuf, Script>>,
    /// The passwords of the commands that have been read so far.
    passwords: RefCell<Vec<String>>,
}

impl MatrixFile {
    pub fn new(text: &str, path: &Path, original_folder: Option<PathBuf>) -> Result<Self> {
        let absolute = std::path::absolute(path)?;
        Ok(Self {
            path: path.to_owned(),
            text: with_plain_spaces(text),
            folder: absolute.parent().map(Path::to_owned).unwrap_or_default(),
            original_folder,
            is_of_arguments: false,
            has_replaced_paths: Cell::default(),
            scripts: RefCell::default(),
            passwords: RefCell::default(),
        })
    }

    /// Keeps a command's password out of the text that a lab stores.
    pub fn hide_password(&self, at: &str, password: &str) -> Result<()> {
        if without_password(&self.text, password).is_none() {
            return Err(self.fault(
                at,
                "this command's password cannot be kept out of the lab's copy of the matrix",
                "Remove it with its switch. An embedded engine needs none.",
            ));
        }
        self.passwords.borrow_mut().push(password.to_owned());
        Ok(())
    }

    pub fn text_without_passwords(&self) -> String {
        let mut passwords = self.passwords.borrow().clone();
        // One may be the start of another.
        passwords.sort_by_key(|password| Reverse(password.len()));
        let mut text = self.text.clone();
        for password in passwords {
            text = without_password(&text, &password).unwrap_or(text);
        }
        without_passwords_in_comments(&text)
    }

    /// The file and the line of a value, as in `m.yaml:3`.
    pub fn location(&self, at: &str) -> String {
        self.location_of_line(yaml::line_of(&self.text, at))
    }

    pub fn location_of_line(&self, line: Option<usize>) -> String {
        if self.is_of_arguments {
            return "the command line".to_owned();
        }
        format!("{}:{}", self.path.display(), line.unwrap_or(1))
    }

    /// A refusal that starts with the location of a value.
    pub fn fault(
        &self,
        at: &str,
        cause: impl AsRef<str>,
        remedy: impl Into<String>,
    ) -> anyhow::Error {
        if self.is_of_arguments {
            return refuse(cause.as_ref(), remedy);
        }
        refuse(format!("{}: {}", self.location(at), cause.as_ref()), remedy)
    }

    /// Starts the error of a file that a value names with the location of that value.
    pub fn located<T>(&self, at: &str, read: Result<T>) -> Result<T> {
        if self.is_of_arguments {
            return read;
        }
        read.with_context(|| self.location(at))
    }

    /// A key in the letter case that the user gave it.
    pub fn as_typed(&self, key: &str) -> String {
        let start = self.text.to_ascii_lowercase().rfind(key);
        let typed = start.and_then(|start| self.text.get(start..start + key.len()));
        typed.unwrap_or(key).to_owned()
    }

    /// The folder in which the matrix was written.
    pub fn base_folder(&self) -> &Path {
        self.original_folder.as_ref().unwrap_or(&self.folder)
    }

    /// Makes a path of the matrix absolute. A file beside a lab's copy of the matrix wins over one
    /// beside the original.
    pub fn absolute(&self, typed: &str) -> PathBuf {
        let path = host::typed_path(typed);
        let beside = self.folder.join(&path);
        if beside.is_file() {
            beside
        } else {
            self.base_folder().join(path)
        }
    }

    /// The file of this name, or else those that its `*` and `?` match, in the order of their names.
    pub fn files_matching(&self, typed: &str) -> Vec<PathBuf> {
        let path = self.absolute(typed);
        if path.is_file() {
            return vec![path];
        }
        files_matching(&path)
    }

    /// Reads a script. A file that is named several times is read once.
    pub fn script(&self, at: &str, typed: &str) -> Result<Script> {
        let path = self.absolute(typed);
        let mut scripts = self.scripts.borrow_mut();
        if !scripts.contains_key(&path) {
            let script = self.located(at, Script::read(&path))?;
            scripts.insert(path.clone(), script);
        }
        let total: usize = scripts.values().map(|script| script.text().len()).sum();
        self.check_script_total(at, Bytes(total as u64))?;
        Ok(scripts[&path].clone())
    }

    pub fn check_script_total(&self, at: &str, total: Bytes) -> Result<()> {
        if total > MAX_TOTAL_SCRIPT_BYTES {
            return Err(self.fault(
                at,
                format!(
                    "the scripts of this matrix take more than {MAX_TOTAL_SCRIPT_BYTES} together, \
                     which is the limit"
                ),
                "Split the matrix, or load the data beforehand and give a backup as `source:`.",
            ));
        }
        Ok(())
    }
}

/// Text pasted from a web page has no-break spaces where YAML needs plain ones.
fn with_plain_spaces(text: &str) -> String {
    static SEPARATING_SPACES: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?m)(^|[:,-])[ \u{a0}]+").expect("constant"));
    SEPARATING_SPACES
        .replace_all(text, |spaces: &Captures| spaces[0].replace('\u{a0}', " "))
        .into_owned()
}

const IN_ANY_CASE: MatchOptions = MatchOptions {
    case_sensitive: false,
    require_literal_separator: false,
    require_literal_leading_dot: false,
};

/// The files that a pattern matches, in the order of their names, with no hidden ones. A link whose
/// target is gone is among them, and so is a name that is not Unicode, so that neither is passed
/// over unseen.
pub fn files_matching(path: &Path) -> Vec<PathBuf> {
    let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else {
        return Vec::new();
    };
    let Ok(wanted) = Pattern::new(&pattern_of(name.as_ref())) else {
        return Vec::new();
    };
    let without_hidden = MatchOptions {
        require_literal_leading_dot: true,
        ..IN_ANY_CASE
    };
    let mut found = Vec::new();
    for folder in folders_matching(folder) {
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            let name = entry.file_name();
            if wanted.matches_with(&name.to_string_lossy(), without_hidden) {
                found.push(entry.path());
            }
        }
    }
    found.retain(|path| !path.is_dir());
    found.sort();
    found
}

fn folders_matching(folder: &Path) -> Vec<PathBuf> {
    if folder.is_dir() {
        return vec![folder.to_owned()];
    }
    let found = glob::glob_with(&pattern_of(folder), IN_ANY_CASE);
    found.into_iter().flatten().flatten().collect()
}

/// Only `*` and `?` keep their meaning.
fn pattern_of(path: &Path) -> String {
    let escaped = Pattern::escape(&path.to_string_lossy());
    escaped.replace("[*]", "*").replace("[?]", "?")
}
