//! Reads the checks and the rehearsals that `report`, `diff` and `merge` are given.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::areas::Parts;
use super::folder::{LABS, RehearsalFolder, SIGNOFF_JSON};
use super::record::{SIGNOFF_FORMAT, Signoff};
use crate::check::{CHECK_JSON, CheckFolder};
use crate::results::{Acceptance, CHECK_FORMAT, CheckRecord, LabFolder};
use crate::support::error::refuse;
use crate::support::text;
use crate::support::units::{Bytes, GB};

const MAX_JSON_BYTES: Bytes = Bytes(GB);

pub enum Stored {
    Check(Box<CheckRecord>),
    Rehearsal(Box<Signoff>),
}

/// The fields by which the JSON of a check and that of a rehearsal are known.
#[derive(Deserialize)]
struct Kind {
    format: u32,
    #[serde(rename = "problems")]
    _problems: IgnoredAny,
    areas: Option<IgnoredAny>,
}

impl Stored {
    /// The JSON in a folder, or the file itself. `None` for a lab, and for any other folder.
    pub fn file_at(path: &Path) -> Option<PathBuf> {
        if path.is_file() {
            return (LabFolder::at(path).path == path).then(|| path.to_owned());
        }
        let mut files = [SIGNOFF_JSON, CHECK_JSON]
            .into_iter()
            .map(|name| path.join(name));
        files.find(|file| file.is_file() && !LabFolder::new(path).has_a_lab())
    }

    /// Adds `more` to what it accepts. `None` if the path has neither a check nor a rehearsal.
    pub fn load(path: &Path, more: &Acceptance) -> Result<Option<Self>> {
        let Some(file) = Self::file_at(path) else {
            return Ok(None);
        };
        let has_its_own_name = file.ends_with(SIGNOFF_JSON) || file.ends_with(CHECK_JSON);
        if !has_its_own_name && !text::start_of(&file)?.trim_start().starts_with('{') {
            return Ok(None);
        }
        let json = text::read(&file, MAX_JSON_BYTES, "a check or a rehearsal")?;
        let damaged = || format!("{} is damaged, or is from a newer fblab", file.display());
        let kind = match serde_json::from_str::<Kind>(&json) {
            Err(_) if !has_its_own_name => return Ok(None),
            kind => kind.with_context(damaged)?,
        };
        let known = kind.areas.map_or(CHECK_FORMAT, |_| SIGNOFF_FORMAT);
        if kind.format > known {
            let cause = format!("{} has the format {}", file.display(), kind.format);
            return Err(refuse(cause, "Read it with a newer fblab."));
        }
        if kind.areas.is_none() {
            let mut check: CheckRecord = serde_json::from_str(&json).with_context(damaged)?;
            check.accept(more);
            return Ok(Some(Self::Check(Box::new(check))));
        }
        let mut signoff = serde_json::from_str(&json).with_context(damaged)?;
        if !more.is_empty() {
            let path = file.with_file_name("");
            signoff = judged_again(&signoff, &RehearsalFolder { path }, more)?;
        }
        Ok(Some(Self::Rehearsal(Box::new(signoff))))
    }

    /// One for each new engine.
    pub fn into_signoffs(self) -> Vec<Signoff> {
        match self {
            Self::Check(check) => Signoff::of_check(&check),
            Self::Rehearsal(signoff) => vec![*signoff],
        }
    }
}

fn judged_again(signoff: &Signoff, folder: &RehearsalFolder, more: &Acceptance) -> Result<Signoff> {
    let lacks = |part: &Path| {
        refuse(
            format!(
                "--accept needs the whole rehearsal, and {} is missing",
                part.display()
            ),
            "Copy the rehearsal's whole folder, or leave --accept out.",
        )
    };
    let mut check = CheckFolder::stored(&folder.check())?.ok_or_else(|| lacks(&folder.check()))?;
    check.accept(more);
    let mut accepted = check.accept.clone();
    accepted.is_shared = more.is_shared;
    let mut labs = BTreeMap::new();
    for area in signoff.areas.iter().filter(|one| LABS.contains(&one.area)) {
        let lab_folder = folder.lab(area.area);
        match (lab_folder.stored()?, &area.reason) {
            (Some(mut lab), _) => {
                lab.accept = Acceptance::default();
                lab.accept(&accepted);
                labs.insert(area.area, Ok(lab));
            }
            (None, _) if signoff.labs.contains(&area.area) => return Err(lacks(&lab_folder.path)),
            (None, Some(reason)) => drop(labs.insert(area.area, Err(reason.clone()))),
            (None, None) => {}
        }
    }
    Ok(Signoff::of(&Parts {
        engine: &signoff.engine,
        databases: signoff.databases.clone(),
        check: Ok(&check),
        labs: &labs,
        accepted: &accepted,
    }))
}
