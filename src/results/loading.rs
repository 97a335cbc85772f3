//! Reads a lab from its folder, and says what is wrong with a path that holds none.

use std::path::Path;

use anyhow::{Context, Result};

use super::folder::{JOURNAL, LabFolder, RESULTS};
use super::journal_reading::{MAX_LAB_BYTES, read_journal};
use super::journal_reading::{from_a_newer_fblab, has_an_unknown_word};
use super::lab::{LabRecord, RESULTS_FORMAT};
use crate::support::error::refuse;
use crate::support::{files, text};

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
        let lab = read_results(&results)?;
        self.check_format(&lab)?;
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
