//! `--kits` and `--work`, which every command takes.

use std::path::PathBuf;

use crate::dataset::Folders;

#[derive(clap::Args)]
#[command(next_help_heading = "Folders")]
pub struct FolderArgs {
    /// Where kits are kept [default: kits]
    #[arg(long, global = true, value_name = "DIR")]
    kits: Option<PathBuf>,
    /// Where the copies are made: a folder on the disk under test [default: work]
    #[arg(long, global = true, value_name = "DIR")]
    work: Option<PathBuf>,
}

impl FolderArgs {
    pub fn or(&self, defaults: Folders) -> Folders {
        Folders {
            kits: self.kits.clone().unwrap_or(defaults.kits),
            work: self.work.clone().unwrap_or(defaults.work),
        }
    }

    pub fn folders(&self) -> Folders {
        self.or(Folders {
            kits: "kits".into(),
            work: "work".into(),
        })
    }
}
