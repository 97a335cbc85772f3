//! The folder that a check's report and its suggested configurations are written to.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::report::{self, CheckFormat};
use crate::results::{CheckRecord, Grade, dated_folder};
use crate::support::error::refuse;
use crate::support::files;

/// Where checks go that are given no folder.
const CHECKS: &str = "checks";
const REPORTS: [(&str, CheckFormat); 3] = [
    ("check.json", CheckFormat::Json),
    ("check.md", CheckFormat::Md),
    ("check.html", CheckFormat::Html),
];

/// A folder in which a check overwrites nothing.
pub struct CheckFolder {
    pub path: PathBuf,
}

impl CheckFolder {
    /// `engines` are the names of those that have a baseline. It makes nothing yet.
    pub fn choose(chosen: Option<&Path>, name: &str, engines: &[&str]) -> Result<Self> {
        let path = chosen.map_or_else(|| dated_folder(Path::new(CHECKS), name), Path::to_owned);
        let shown = path.display();
        if !files::nearest_existing(&std::path::absolute(&path)?).is_dir() {
            return Err(refuse(
                format!("{shown} is a file, or is in one"),
                "Give --out a folder.",
            ));
        }
        let reports = REPORTS.iter().map(|(name, _)| (*name).to_owned());
        let mut names = reports.chain(
            engines
                .iter()
                .map(|engine| report::config_file_name(engine)),
        );
        if let Some(taken) = names.find(|name| path.join(name).symlink_metadata().is_ok()) {
            return Err(refuse(
                format!("{shown} already holds `{taken}`, which the check would overwrite"),
                "Give --out another folder.",
            ));
        }
        Ok(Self { path })
    }

    pub fn store(&self, record: &CheckRecord) -> Result<()> {
        files::create_folder(&self.path, files::Readers::Owner)?;
        for (name, format) in REPORTS {
            let text = report::render(record, format, Grade::FAILS)?;
            files::write_atomically(&self.path.join(name), text)?;
        }
        for engine in &record.engines {
            if let Some(text) = &engine.suggested_config {
                let name = report::config_file_name(&engine.name);
                files::write_atomically(&self.path.join(name), text)?;
            }
        }
        Ok(())
    }
}
