//! A search as it was asked for. Its folder keeps that, so that it can go on after a stop.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use serde::{Deserialize, Serialize};

use crate::analysis::Criterion;
use crate::dataset::Folders;
use crate::kit::{self, KitRequest, KitUrl};
use crate::matrix::RoundsSpec;
use crate::results::Acceptance;
use crate::support::error::refuse;
use crate::support::files;

const REQUEST_FILE: &str = "bisect.json";

/// A search as it was asked for. All paths are absolute.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct BisectRequest {
    pub matrix: PathBuf,
    /// The oldest comes first. There are at least two.
    pub kits: Vec<Kit>,
    pub fail_on: Vec<String>,
    pub only: Vec<String>,
    pub rounds: RoundsSpec,
    pub budget: Option<Duration>,
    /// The list of `--accept`.
    #[serde(default, skip_serializing_if = "Acceptance::is_empty")]
    pub accepted: Acceptance,
    pub kits_folder: PathBuf,
    pub work_folder: PathBuf,
}

/// One release, snapshot or local build.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Kit {
    /// As it was typed, but for the secrets of a URL.
    pub typed: String,
    /// The kit's name or path, valid from any folder.
    argument: String,
    #[serde(skip)]
    url: Option<KitUrl>,
}

impl Kit {
    fn new(typed: &str, argument: String) -> Self {
        let url = KitUrl::parse(&argument);
        let shown = url.as_ref().map(KitUrl::to_string);
        Self {
            typed: shown.clone().unwrap_or_else(|| typed.to_owned()),
            argument: shown.unwrap_or(argument),
            url,
        }
    }

    /// What a lab's matrix names it by.
    pub(super) fn argument(&self) -> String {
        self.url
            .as_ref()
            .map_or(&*self.argument, KitUrl::with_secrets)
            .to_owned()
    }
}

impl BisectRequest {
    /// One round is enough where counters decide.
    pub fn new(
        matrix: &Path,
        typed_kits: &[String],
        criteria: &[Criterion],
        folders: &Folders,
    ) -> Result<Self> {
        let mut kits = Vec::new();
        for typed in typed_kits {
            let location = KitRequest::from_argument(typed)?.location()?;
            kits.push(Kit::new(typed, location.unwrap_or_else(|| typed.clone())));
        }
        let needs_times = criteria.iter().any(|criterion| criterion.goes_by_time());
        Ok(Self {
            matrix: std::path::absolute(matrix)?,
            kits,
            fail_on: criteria.iter().map(ToString::to_string).collect(),
            only: Vec::new(),
            rounds: if needs_times {
                RoundsSpec::Auto
            } else {
                RoundsSpec::Fixed(1)
            },
            budget: None,
            accepted: Acceptance::default(),
            kits_folder: std::path::absolute(&folders.kits)?,
            work_folder: std::path::absolute(&folders.work)?,
        })
    }

    pub fn stored_in(folder: &Path) -> Result<Self> {
        let mut stored: Option<Self> = files::read_manifest(&folder.join(REQUEST_FILE));
        for kit in stored.iter_mut().flat_map(|request| &mut request.kits) {
            *kit = Kit::new(&kit.typed, kit.argument.clone());
        }
        stored
            .filter(|request| request.kits.len() > 1)
            .ok_or_else(|| {
                refuse(
                    format!("there is no search to resume in {}", folder.display()),
                    format!("Name the folder that holds its {REQUEST_FILE}."),
                )
            })
    }

    /// The folder may hold the same search already, and no other.
    pub(super) fn store_in(&self, folder: &Path) -> Result<()> {
        let json = serde_json::to_string_pretty(self)?;
        let file = folder.join(REQUEST_FILE);
        if file.exists() && kit::without_url_secrets(&fs_err::read_to_string(&file)?) != json {
            return Err(refuse(
                format!("{} holds another search", folder.display()),
                "Go on with that one by --resume, or give --out another folder.",
            ));
        }
        fs_err::create_dir_all(folder)?;
        files::write_atomically(&file, json)
    }

    pub(super) fn criteria(&self) -> Result<Vec<Criterion>> {
        let parsed = self
            .fail_on
            .iter()
            .map(|word| word.parse().map_err(|cause: String| anyhow!(cause)));
        parsed.collect::<Result<_>>().context(REQUEST_FILE)
    }

    pub(super) fn folders(&self) -> Folders {
        Folders {
            kits: self.kits_folder.clone(),
            work: self.work_folder.clone(),
        }
    }
}
