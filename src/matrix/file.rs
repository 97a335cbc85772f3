//! The matrix's file: it names the line of each fault, and finds the files that the matrix names.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Context, Result};
use regex::{Captures, Regex};

use super::yaml;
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
    folder: PathBuf,
    /// For a lab's copy of a matrix, the folder of the original.
    original_folder: Option<PathBuf>,
    /// The scripts that have been read so far.
    scripts: RefCell<BTreeMap<PathBuf, Script>>,
}

impl MatrixFile {
    pub fn new(text: &str, path: &Path, original_folder: Option<PathBuf>) -> Result<Self> {
        let absolute = std::path::absolute(path)?;
        Ok(Self {
            path: path.to_owned(),
            text: with_plain_spaces(text),
            folder: absolute.parent().map(Path::to_owned).unwrap_or_default(),
            original_folder,
            scripts: RefCell::default(),
        })
    }

    /// The file and the line of a value, as in `m.yaml:3`.
    pub fn location(&self, at: &str) -> String {
        self.location_of_line(yaml::line_of(&self.text, at))
    }

    pub fn location_of_line(&self, line: Option<usize>) -> String {
        format!("{}:{}", self.path.display(), line.unwrap_or(1))
    }

    /// A refusal that starts with the location of a value.
    pub fn fault(
        &self,
        at: &str,
        cause: impl AsRef<str>,
        remedy: impl Into<String>,
    ) -> anyhow::Error {
        refuse(format!("{}: {}", self.location(at), cause.as_ref()), remedy)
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

    /// Reads a script. A file that is named several times is read once.
    pub fn script(&self, at: &str, typed: &str) -> Result<Script> {
        let path = self.absolute(typed);
        let mut scripts = self.scripts.borrow_mut();
        if !scripts.contains_key(&path) {
            let script = Script::read(&path).with_context(|| self.location(at))?;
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
