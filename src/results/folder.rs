//! A lab's folder. It may also hold the user's files, so fblab touches only the names listed here.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use jiff::Timestamp;
use jiff::civil::DateTime;

use crate::support::files::{self, Inventory, OwnFolder};

pub const JOURNAL: &str = "journal.jsonl";
pub const MATRIX: &str = "matrix.yaml";
pub const RESULTS: &str = "results.json";
pub const MARKDOWN: &str = "report.md";
pub const HTML: &str = "report.html";
/// It holds a folder for each run.
pub(super) const RUNS: &str = "runs";
/// It is there, and locked, while a process writes or removes the lab.
pub(super) const LOCK: &str = "fblab-running.lock";
/// The names that a finished lab has in its folder.
pub(super) const OWN_NAMES: [&str; 6] = [RUNS, RESULTS, MARKDOWN, HTML, MATRIX, JOURNAL];

/// Where labs go that are given no folder.
pub const REPORTS: &str = "reports";
const TIME_IN_NAME: &str = "%Y%m%d-%H%M%S";
const TIME_IN_NAME_BYTES: usize = "YYYYmmdd-HHMMSS".len();
const MAX_NAME_CHARACTERS: usize = 48;

static INVENTORY: LazyLock<Inventory> = LazyLock::new(|| {
    let files = [
        r"journal\.jsonl|fblab-running\.lock",
        r"(matrix\.yaml|results\.json|report\.md|report\.html)(\.fblab-draft)?",
        r"runs/R\d+/(command\.txt|firebird\.conf|output\.txt|firebird\.log)",
    ];
    Inventory::new(&files, &["", RUNS, r"runs/R\d+"], &[])
});

/// The folder of one lab. `loading.rs` reads it, `held.rs` takes it for writing, and `evidence.rs`
/// keeps the files of its runs.
#[derive(Clone, Debug)]
pub struct LabFolder {
    pub path: PathBuf,
}

impl LabFolder {
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into() }
    }

    /// The folder that a user means by `path`, which may also be one of the lab's own files.
    pub fn at(path: &Path) -> Self {
        let is_own_file = path.is_file() && OWN_NAMES.iter().any(|name| path.ends_with(name));
        match path.parent() {
            Some(parent) if is_own_file && parent.as_os_str().is_empty() => Self::new("."),
            Some(parent) if is_own_file => Self::new(parent),
            _ => Self::new(path),
        }
    }

    pub fn in_reports(name: &str) -> Self {
        Self::new(dated_folder(Path::new(REPORTS), name))
    }

    /// Whether its name starts as those do that fblab gives.
    pub fn has_dated_name(&self) -> bool {
        let name = files::name_of(&self.path);
        let time = name.get(..TIME_IN_NAME_BYTES);
        time.is_some_and(|time| DateTime::strptime(TIME_IN_NAME, time).is_ok())
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }

    pub fn has_more_than_its_journal(&self) -> bool {
        let files = [RESULTS, MARKDOWN, HTML, MATRIX];
        files.iter().any(|name| self.file(name).exists()) || self.has_run_folders()
    }

    fn has_run_folders(&self) -> bool {
        let runs = self.file(RUNS);
        !runs.is_symlink()
            && self
                .own()
                .entries(&runs)
                .is_ok_and(|entries| !entries.is_empty())
    }

    pub(super) fn own(&self) -> OwnFolder {
        OwnFolder::new(&self.path, &INVENTORY)
    }
}

/// `<parent>/<time>-<name>`, with a number if that is taken.
pub fn dated_folder(parent: &Path, name: &str) -> PathBuf {
    let time = Timestamp::now().strftime(TIME_IN_NAME);
    let base = format!("{time}-{}", safe_in_a_path(name));
    let mut path = parent.join(&base);
    let mut number = 1;
    while path.exists() {
        number += 1;
        path = parent.join(format!("{base}-{number}"));
    }
    path
}

pub fn safe_in_a_path(name: &str) -> String {
    let words: Vec<&str> = name
        .split(|c: char| !c.is_alphanumeric() && c != '.')
        .filter(|word| !word.is_empty())
        .collect();
    let short: String = words.join("-").chars().take(MAX_NAME_CHARACTERS).collect();
    short.trim_end_matches('.').to_owned()
}
