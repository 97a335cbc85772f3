//! A rehearsal's folder: what was asked, which a resumed rehearsal reads, and what it writes.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::areas::CHECK_FOLDER;
use super::page::render;
use super::record::{AreaName, Signoff};
use super::runbook::{COUNT_FILE, COUNT_SCRIPT};
use crate::check::CheckRequest;
use crate::dataset::Folders;
use crate::report::formats::OutputFormat;
use crate::results::{Acceptance, LabFolder, dated_folder};
use crate::support::error::refuse;
use crate::support::files::{self, Lock};

/// Where rehearsals go that are given no folder.
const REHEARSALS: &str = "rehearsals";
const REQUEST: &str = "rehearsal.json";
const LOCK: &str = "rehearsal.lock";
const RUNBOOK: &str = "runbook.md";
pub const SIGNOFF_JSON: &str = "signoff.json";
const PAGES: [(&str, OutputFormat); 3] = [
    (SIGNOFF_JSON, OutputFormat::Json),
    ("signoff.md", OutputFormat::Md),
    ("signoff.html", OutputFormat::Html),
];
pub const LABS: [AreaName; 3] = [AreaName::Application, AreaName::Night, AreaName::Downtime];

/// All that a rehearsal needs to go on after an interruption.
#[derive(Clone, Serialize, Deserialize)]
pub struct Request {
    /// The matrix with the night and the upgrade, and the folder that its paths start from.
    pub matrix: String,
    pub matrix_folder: PathBuf,
    /// A hash of the plan, its files and its sources, which must stay the same for all parts.
    pub digest: String,
    pub check: CheckRequest,
    /// The list of `--accept`.
    pub accepted: Acceptance,
    pub jobs: Option<usize>,
    pub budget: Option<Duration>,
    /// The time that the rehearsal has taken so far.
    pub spent: Duration,
    pub kits: PathBuf,
    pub work: PathBuf,
}

impl Request {
    pub fn folders(&self) -> Folders {
        Folders {
            kits: self.kits.clone(),
            work: self.work.clone(),
        }
    }
}

pub struct RehearsalFolder {
    pub path: PathBuf,
}

impl RehearsalFolder {
    /// Chooses a folder in which a new rehearsal overwrites nothing. It makes nothing yet.
    pub fn choose(chosen: Option<&Path>, name: &str) -> Result<Self> {
        let dated = || dated_folder(Path::new(REHEARSALS), name);
        let path = chosen.map_or_else(dated, Path::to_owned);
        if path.join(REQUEST).exists() {
            let shown = path.display();
            return Err(refuse(
                format!("{shown} already holds a rehearsal"),
                format!(
                    "Continue it with `fblab rehearse --resume {shown}`, or give --out another folder."
                ),
            ));
        }
        let mut names = vec![RUNBOOK, COUNT_FILE, CHECK_FOLDER];
        names.extend(PAGES.map(|(name, _)| name));
        names.extend(LABS.map(AreaName::word));
        files::refuse_to_overwrite(&path, names.into_iter().map(PathBuf::from))?;
        Ok(Self { path })
    }

    pub fn open(path: &Path) -> Result<(Self, Request)> {
        let file = path.join(REQUEST);
        if !file.is_file() {
            return Err(refuse(
                format!("there is no rehearsal to resume in {}", path.display()),
                format!("Name the folder that holds its {REQUEST}."),
            ));
        }
        let request = serde_json::from_slice(&fs_err::read(&file)?);
        let request = request.with_context(|| format!("{} is damaged", file.display()))?;
        let path = path.to_owned();
        Ok((Self { path }, request))
    }

    /// Makes the folder if need be, and keeps other rehearsals out of it.
    pub fn hold(&self) -> Result<Lock> {
        files::create_folder(&self.path, files::Readers::Owner)?;
        Lock::try_take(&self.path.join(LOCK))?.ok_or_else(|| {
            refuse(
                format!("the rehearsal in {} is running now", self.path.display()),
                "Wait for it to end.",
            )
        })
    }

    pub fn check(&self) -> PathBuf {
        self.path.join(CHECK_FOLDER)
    }

    pub fn lab(&self, area: AreaName) -> LabFolder {
        LabFolder::new(self.path.join(area.word()))
    }

    pub fn store_request(&self, request: &Request) -> Result<()> {
        files::write_json(&self.path.join(REQUEST), request)
    }

    pub fn store_pages(&self, signoff: &Signoff) -> Result<()> {
        for (name, format) in PAGES {
            files::write_atomically(&self.path.join(name), render(signoff, format)?)?;
        }
        Ok(())
    }

    pub fn store_runbook(&self, text: &str) -> Result<()> {
        files::write_atomically(&self.path.join(COUNT_FILE), COUNT_SCRIPT)?;
        files::write_atomically(&self.path.join(RUNBOOK), text)
    }
}
