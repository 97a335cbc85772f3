//! The folder that a check's report and its suggested configurations are written to.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::report::{self, CheckFormat};
use crate::results::{CheckRecord, Grade, dated_folder};
use crate::support::units::{Bytes, GB};
use crate::support::{files, text, ui};

/// Where checks go that are given no folder.
const CHECKS: &str = "checks";
pub const CHECK_JSON: &str = "check.json";
const MAX_JSON_BYTES: Bytes = Bytes(GB);
/// The JSON is written last, so it shows that the folder is whole.
const REPORTS: [(&str, CheckFormat); 3] = [
    ("check.md", CheckFormat::Md),
    ("check.html", CheckFormat::Html),
    (CHECK_JSON, CheckFormat::Json),
];

/// A folder in which a check overwrites nothing.
pub struct CheckFolder {
    pub path: PathBuf,
}

impl CheckFolder {
    /// `further` are the files that it gets besides the reports. It makes nothing yet.
    pub fn choose(chosen: Option<&Path>, name: &str, further: Vec<PathBuf>) -> Result<Self> {
        let path = chosen.map_or_else(|| dated_folder(Path::new(CHECKS), name), Path::to_owned);
        let reports = REPORTS.iter().map(|(name, _)| PathBuf::from(name));
        files::refuse_to_overwrite(&path, reports.chain(further))?;
        Ok(Self { path })
    }

    /// `None` if the folder has no check.
    pub fn stored(folder: &Path) -> Result<Option<CheckRecord>> {
        let path = folder.join(CHECK_JSON);
        if !path.is_file() {
            return Ok(None);
        }
        let json = text::read(&path, MAX_JSON_BYTES, "a check")?;
        let record = serde_json::from_str(&json);
        record.with_context(|| format!("{} does not hold a check", path.display()))
    }

    pub fn announce(&self, contents: &str) {
        ui::say(format!("\n{contents} are in {}", self.path.display()));
    }

    pub fn store(&self, record: &CheckRecord, further: &[(PathBuf, Vec<u8>)]) -> Result<()> {
        files::create_folder(&self.path, files::Readers::Owner)?;
        for (name, bytes) in further {
            let path = self.path.join(name);
            files::create_folder(path.parent().unwrap_or(&self.path), files::Readers::Owner)?;
            files::write_atomically(&path, bytes)?;
        }
        for engine in &record.engines {
            if let Some(text) = &engine.suggested_config {
                let name = report::config_file_name(&engine.name);
                files::write_atomically(&self.path.join(name), text)?;
            }
        }
        for (name, format) in REPORTS {
            let text = report::render(record, format, Grade::FAILS)?;
            files::write_atomically(&self.path.join(name), text)?;
        }
        Ok(())
    }
}
