//! A lab's folder: its files, the evidence of its runs, and reading the lab from it.
//!
//! The folder may also have the user's files, so fblab touches only those that it names here.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Context, Result};
use jiff::Timestamp;
use jiff::civil::DateTime;

use super::journal::{MAX_LAB_BYTES, from_a_newer_fblab, has_an_unknown_word, read_journal};
use super::lab::{LabRecord, RESULTS_FORMAT};
use crate::support::error::refuse;
use crate::support::files::{Inventory, OwnFolder};
use crate::support::units::MB;
use crate::support::{files, text};

pub const JOURNAL: &str = "journal.jsonl";
pub const MATRIX: &str = "matrix.yaml";
pub const RESULTS: &str = "results.json";
pub const MARKDOWN: &str = "report.md";
pub const HTML: &str = "report.html";
/// The folder with a folder for each run.
pub(super) const RUNS: &str = "runs";
/// This file is there, and locked, while a process writes or removes the lab.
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

/// The folder of one lab. `held.rs` takes it for writing.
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

    pub fn has_a_lab(&self) -> bool {
        self.file(JOURNAL).is_file() || self.file(RESULTS).is_file()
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

const ZIP_SIGNATURE: &[u8] = b"PK\x03\x04";

impl LabFolder {
    /// The lab in the journal, if there is one.
    pub fn stored(&self) -> Result<Option<LabRecord>> {
        let path = self.file(JOURNAL);
        if !path.is_file() {
            return Ok(None);
        }
        let Some(content) = read_journal(&path)? else {
            return Ok(None);
        };
        self.check_format(&content.lab)?;
        Ok(Some(content.lab))
    }

    /// Reads the journal or, in a folder that was passed on without one, `results.json`.
    pub fn load(&self) -> Result<LabRecord> {
        if let Some(lab) = self.stored()? {
            return Ok(lab);
        }
        let results = if self.path.is_file() {
            self.path.clone()
        } else {
            self.file(RESULTS)
        };
        if !results.is_file() {
            let example = self.example_of_a_lab()?;
            return Err(refuse(
                format!("there is no lab in {}", self.path.display()),
                format!("Name a folder that `fblab run` wrote, such as {example}."),
            ));
        }
        let mut lab = read_results(&results)?;
        self.check_format(&lab)?;
        lab.mark_accepted();
        Ok(lab)
    }

    /// The last lab inside this folder, or else the form of a lab's path.
    fn example_of_a_lab(&self) -> Result<String> {
        let entries = files::within(&self.path)?;
        Ok(
            match entries.iter().rfind(|inner| inner.join(JOURNAL).is_file()) {
                Some(inner) => inner.display().to_string(),
                None => "reports/<time>-<name>".to_owned(),
            },
        )
    }

    fn check_format(&self, lab: &LabRecord) -> Result<()> {
        if lab.format <= RESULTS_FORMAT {
            return Ok(());
        }
        Err(refuse(
            format!(
                "the lab in {} has format {}, and this fblab reads up to {RESULTS_FORMAT}",
                self.path.display(),
                lab.format
            ),
            "Use a newer fblab.",
        ))
    }
}

fn read_results(path: &Path) -> Result<LabRecord> {
    refuse_a_bundle(path)?;
    let not_results = format!("{} does not hold a lab's results", path.display());
    if !text::start_of(path)?.trim_start().starts_with('{') {
        return Err(refuse(
            not_results,
            "Name the folder that `fblab run` wrote, such as reports/<time>-<name>, or its \
             results.json.",
        ));
    }
    let text = text::read(path, MAX_LAB_BYTES, "a lab's results")?;
    match serde_json::from_str(&text) {
        Err(error) if has_an_unknown_word(&error) => {
            Err(from_a_newer_fblab(&path.display().to_string(), &error))
        }
        parsed => parsed.context(not_results),
    }
}

/// Refuses a ZIP, which is most likely a bundle that was given to the wrong command.
pub fn refuse_a_bundle(path: &Path) -> Result<()> {
    if files::first_bytes(path)?.starts_with(ZIP_SIGNATURE) {
        return Err(refuse(
            format!("{} is a ZIP", path.display()),
            "If it is a bundle, use `fblab replay`, or unpack it first.",
        ));
    }
    Ok(())
}

const COMMAND: &str = "command.txt";
const CONFIG: &str = "firebird.conf";
pub const OUTPUT: &str = "output.txt";
pub const LOG: &str = "firebird.log";
/// Maximum bytes of each file that are read back.
const MAX_EVIDENCE_BYTES: usize = 32 * MB as usize;

/// The files that show what one run did.
#[derive(Default)]
pub struct Evidence {
    pub command: String,
    pub config: String,
    pub output: String,
    /// The entries that `firebird.log` got during the run.
    pub log: String,
}

impl Evidence {
    /// Each file's name, with its text.
    pub fn files(&self) -> [(&'static str, &str); 4] {
        [
            (COMMAND, &self.command),
            (CONFIG, &self.config),
            (OUTPUT, &self.output),
            (LOG, &self.log),
        ]
    }
}

impl LabFolder {
    pub fn store_evidence(&self, run: &str, evidence: &Evidence) -> Result<()> {
        let folder = self.file(RUNS).join(run);
        fs_err::create_dir_all(&folder)?;
        for (name, text) in evidence.files() {
            fs_err::write(folder.join(name), text)?;
        }
        Ok(())
    }

    /// Returns `None` in a folder that was passed on without its runs.
    pub fn evidence(&self, run: &str) -> Option<Evidence> {
        // The id comes from a stored file, and must not lead out of the folder.
        let is_plain = run.chars().all(|c| c.is_ascii_alphanumeric());
        let folder = self.file(RUNS).join(run);
        if !is_plain || !folder.is_dir() {
            return None;
        }
        Some(Evidence {
            command: read_or_empty(&folder.join(COMMAND)),
            config: read_or_empty(&folder.join(CONFIG)),
            output: read_or_empty(&folder.join(OUTPUT)),
            log: read_or_empty(&folder.join(LOG)),
        })
    }
}

fn read_or_empty(path: &Path) -> String {
    if !path.is_file() {
        return String::new();
    }
    let Ok(file) = std::fs::File::open(path) else {
        return String::new();
    };
    let bytes = files::read_both_ends(file, MAX_EVIDENCE_BYTES);
    String::from_utf8_lossy(&bytes).into_owned()
}
