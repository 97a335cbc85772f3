//! The folder that a check's report and its suggested configurations are written to.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::report::{self, CheckFormat};
use crate::results::{CheckRecord, Grade, dated_folder};
use crate::support::error::refuse;
use crate::support::{files, ui};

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
    /// `further` are the files that it gets besides the reports. It makes nothing yet.
    pub fn choose(chosen: Option<&Path>, name: &str, further: Vec<PathBuf>) -> Result<Self> {
        let path = chosen.map_or_else(|| dated_folder(Path::new(CHECKS), name), Path::to_owned);
        let shown = path.display();
        if !files::nearest_existing(&std::path::absolute(&path)?).is_dir() {
            return Err(refuse(
                format!("{shown} is a file, or is in one"),
                "Give --out a folder.",
            ));
        }
        let mut names = REPORTS
            .iter()
            .map(|(name, _)| PathBuf::from(name))
            .chain(further);
        if let Some(taken) = names.find(|name| path.join(name).symlink_metadata().is_ok()) {
            return Err(refuse(
                format!(
                    "{shown} already holds `{}`, which fblab would overwrite",
                    taken.display()
                ),
                "Give --out another folder.",
            ));
        }
        Ok(Self { path })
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
