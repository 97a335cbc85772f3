//! A lab's folder. It may also hold the user's files, so fblab touches only the names listed here.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Context, Result};

use super::{FORMAT, Lab, journal};
use crate::error::refuse;
use crate::files::{self, Inventory, Lock, OwnFolder};
use crate::text;
use crate::units::MB;

pub const JOURNAL: &str = "journal.jsonl";
pub const MATRIX: &str = "matrix.yaml";
pub const RESULTS: &str = "results.json";
pub const MARKDOWN: &str = "report.md";
pub const HTML: &str = "report.html";
const RUNS: &str = "runs";
const OURS: [&str; 6] = [RUNS, RESULTS, MARKDOWN, HTML, MATRIX, JOURNAL];
pub const EVIDENCE: [&str; 4] = ["command.txt", "firebird.conf", "output.txt", "firebird.log"];
/// It is there, and locked, while a process writes or removes the lab.
const LOCK: &str = "fblab-running.lock";
/// Of each of a run's files, when it is read back.
const MAX_EVIDENCE_BYTES: usize = 32 * MB as usize;

static INVENTORY: LazyLock<Inventory> = LazyLock::new(|| {
    let files = [
        r"journal\.jsonl|fblab-running\.lock",
        r"(matrix\.yaml|results\.json|report\.md|report\.html)(\.fblab-draft)?",
        r"runs/R\d+/(command\.txt|firebird\.conf|output\.txt|firebird\.log)",
    ];
    Inventory::new(&files, &["", RUNS, r"runs/R\d+"], &[])
});

#[derive(Clone, Debug)]
pub struct LabFolder(pub PathBuf);

/// A run's command, configuration, output and log entries, in that order.
pub struct Evidence(pub [String; 4]);

impl LabFolder {
    /// Also takes the path of a file in the folder.
    pub fn at(path: &Path) -> Self {
        let is_ours = path.is_file() && OURS.iter().any(|name| path.ends_with(name));
        let parent = path.parent().filter(|_| is_ours);
        Self(
            parent
                .map_or(path, |parent| if parent.as_os_str().is_empty() { Path::new(".") } else { parent })
                .to_owned(),
        )
    }

    /// `reports/<time>-<name>`, with a number if that is taken.
    pub fn in_reports(name: &str) -> Self {
        let words: Vec<&str> =
            name.split(|c: char| !c.is_alphanumeric() && c != '.').filter(|word| !word.is_empty()).collect();
        let slug: String = words.join("-").chars().take(48).collect();
        let base = format!("{}-{}", jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S"), slug.trim_end_matches('.'));
        let names = std::iter::once(base.clone()).chain((2..).map(|number| format!("{base}-{number}")));
        Self(names.map(|name| Path::new("reports").join(name)).find(|folder| !folder.exists()).unwrap_or_default())
    }

    /// Makes the folder `in_reports`. Of two labs that start in the same second, each gets its own.
    pub fn create_in_reports(name: &str) -> Result<HeldLab> {
        fs_err::create_dir_all("reports")?;
        loop {
            let folder = Self::in_reports(name);
            match fs_err::create_dir(&folder.0) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists && folder.0.exists() => {}
                created => {
                    created?;
                    let mut held = folder.hold()?;
                    held.is_made_by_fblab = true;
                    return Ok(held);
                }
            }
        }
    }

    /// Takes the folder for this process, and makes it if need be.
    pub fn hold(&self) -> Result<HeldLab> {
        let is_made_by_fblab = !self.0.exists();
        fs_err::create_dir_all(&self.0)?;
        let lock = Lock::try_take(&self.file(LOCK))?.ok_or_else(|| self.held_by_another())?;
        Ok(HeldLab { folder: self.clone(), is_made_by_fblab, lock: Some(lock) })
    }

    pub fn check_not_running(&self) -> Result<()> {
        if self.is_running() { Err(self.held_by_another()) } else { Ok(()) }
    }

    fn held_by_another(&self) -> anyhow::Error {
        refuse(
            format!("{} already holds a lab, which is running now", self.0.display()),
            "Wait for it to end, or give --out another folder.",
        )
    }

    /// Whether another process is writing the lab now. It changes nothing in a folder that no one holds.
    pub fn is_running(&self) -> bool {
        self.file(LOCK).exists() && Lock::try_take(&self.file(LOCK)).is_ok_and(|lock| lock.is_none())
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    /// Refuses a folder in which a new lab would overwrite something.
    pub fn check_free(&self) -> Result<()> {
        let shown = self.0.display();
        if self.0.exists() && !self.0.is_dir() {
            return Err(refuse(format!("{shown} is a file"), "Give --out a folder."));
        }
        if let Some(lab) = self.stored()? {
            let verb =
                if lab.is_unfinished() { "Continue it with `fblab run --resume" } else { "Show it with `fblab report" };
            return Err(refuse(
                format!("{shown} already holds a lab"),
                format!("{verb} {shown}`, or give --out another folder."),
            ));
        }
        // A journal without a whole line is what a kill at the very start leaves.
        let is_stillborn = |name: &str| {
            name == JOURNAL
                && self.file(name).symlink_metadata().is_ok_and(|found| found.is_file())
                && files::first_bytes(&self.file(name))
                    .is_ok_and(|bytes| b"{\"lab\":".iter().zip(&bytes).all(|(a, b)| a == b))
        };
        match OURS.iter().find(|name| self.file(name).symlink_metadata().is_ok() && !is_stillborn(name)) {
            Some(name) => Err(refuse(
                format!("{shown} already holds `{name}`, which the lab would overwrite"),
                "Give --out another folder.",
            )),
            None => Ok(()),
        }
    }

    /// The lab in the journal, if there is one.
    pub fn stored(&self) -> Result<Option<Lab>> {
        let path = self.file(JOURNAL);
        let found = if path.is_file() { journal::read(&path)? } else { None };
        found.map(|(lab, _)| self.readable(lab)).transpose()
    }

    /// Reads the journal or, in a folder that was passed on without one, `results.json`.
    pub fn load(&self) -> Result<Lab> {
        if let Some(lab) = self.stored()? {
            return Ok(lab);
        }
        let results = if self.0.is_file() { self.0.clone() } else { self.file(RESULTS) };
        if !results.is_file() {
            let inner = files::within(&self.0)?.into_iter().rfind(|inner| inner.join(JOURNAL).is_file());
            let example = inner.map_or("reports/<time>-<name>".to_owned(), |inner| inner.display().to_string());
            return Err(refuse(
                format!("there is no lab in {}", self.0.display()),
                format!("Name a folder that `fblab run` wrote, such as {example}."),
            ));
        }
        refuse_a_bundle(&results)?;
        if !text::start_of(&results)?.trim_start().starts_with('{') {
            return Err(refuse(
                format!("{} does not hold a lab's results", results.display()),
                "Name the folder that `fblab run` wrote, such as reports/<time>-<name>, or its results.json.",
            ));
        }
        let text = text::read(&results, journal::MAX_LAB_BYTES, "a lab's results")?;
        self.readable(
            serde_json::from_str(&text)
                .with_context(|| format!("{} does not hold a lab's results", results.display()))?,
        )
    }

    fn readable(&self, lab: Lab) -> Result<Lab> {
        if lab.format > FORMAT {
            return Err(refuse(
                format!(
                    "the lab in {} has format {}, and this fblab reads up to {FORMAT}",
                    self.0.display(),
                    lab.format
                ),
                "Use a newer fblab.",
            ));
        }
        Ok(lab)
    }

    pub fn store_evidence(&self, run: &str, evidence: &Evidence) -> Result<()> {
        let folder = self.file(RUNS).join(run);
        fs_err::create_dir_all(&folder)?;
        for (name, text) in EVIDENCE.iter().zip(&evidence.0) {
            fs_err::write(folder.join(name), text)?;
        }
        Ok(())
    }

    /// `None` in a folder that was passed on without its runs.
    pub fn evidence(&self, run: &str) -> Option<Evidence> {
        // The id comes from a stored file, and must not lead out of the folder.
        let folder = self.file(RUNS).join(run.chars().all(|c| c.is_ascii_alphanumeric()).then_some(run)?);
        let read = |name| {
            let path = folder.join(name);
            let file = if path.is_file() { std::fs::File::open(path).ok() } else { None };
            let bytes = file.map(|file| files::read_both_ends(file, MAX_EVIDENCE_BYTES)).unwrap_or_default();
            String::from_utf8_lossy(&bytes).into_owned()
        };
        folder.is_dir().then(|| Evidence(EVIDENCE.map(read)))
    }

    pub fn has_more_than_its_journal(&self) -> bool {
        [RESULTS, MARKDOWN, HTML, MATRIX].iter().any(|name| self.file(name).exists())
            || !self.file(RUNS).is_symlink() && self.own().entries(&self.file(RUNS)).is_ok_and(|runs| !runs.is_empty())
    }

    fn own(&self) -> OwnFolder {
        OwnFolder::new(&self.0, &INVENTORY)
    }
}

/// A lab's folder that no other process writes or removes while this exists.
pub struct HeldLab {
    pub folder: LabFolder,
    /// If not, the folder is the user's, and stays when the lab in it is removed.
    pub is_made_by_fblab: bool,
    lock: Option<Lock>,
}

impl HeldLab {
    /// Removes what fblab wrote, but for the journal.
    pub fn thin(&self) -> Result<()> {
        let own = self.folder.own();
        let kept = [JOURNAL, LOCK].map(|name| self.folder.file(name));
        for entry in own.entries(&own.top)?.iter().filter(|entry| !kept.contains(entry)) {
            own.remove(entry)?;
        }
        Ok(())
    }

    /// Removes what fblab wrote. The folder stays if anything else is in it.
    pub fn remove(mut self) -> Result<()> {
        let own = self.folder.own();
        self.thin()?;
        // The journal goes last, so that an interrupted removal can be repeated.
        own.remove(&self.folder.file(JOURNAL))?;
        self.release()?;
        if self.is_made_by_fblab { own.remove_if_empty() } else { Ok(()) }
    }

    fn release(&mut self) -> Result<()> {
        match self.lock.take() {
            Some(_lock) => self.folder.own().remove(&self.folder.file(LOCK)),
            None => Ok(()),
        }
    }
}

impl Drop for HeldLab {
    fn drop(&mut self) {
        // A lock file that stays behind keeps no one out.
        let _ = self.release();
    }
}

pub fn refuse_a_bundle(path: &Path) -> Result<()> {
    if files::first_bytes(path)?.starts_with(b"PK\x03\x04") {
        return Err(refuse(
            format!("{} is a ZIP", path.display()),
            "If it is a bundle, use `fblab replay`, or unpack it first.",
        ));
    }
    Ok(())
}
