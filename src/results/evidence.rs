//! The files that a lab's folder keeps of each run, so that a reader can check what was measured.

use std::path::Path;

use anyhow::Result;

use super::folder::{LabFolder, RUNS};
use crate::support::files;
use crate::support::units::MB;

const COMMAND: &str = "command.txt";
const CONFIG: &str = "firebird.conf";
pub const OUTPUT: &str = "output.txt";
pub const LOG: &str = "firebird.log";
/// So much of each file is read back.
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
