//! The files of a lab that someone repeats by hand, from a bundle.

use std::path::PathBuf;

use super::bench::RunSite;
use super::needs::Input;
use crate::firebird::job::{RestoreOptions, USER};

const MASTER_COPY: &str = ".fdb";
pub(super) const FRESH_COPY: &str = "-fresh.fdb";

/// One engine's copy of one database, as a bundle's plain commands name it.
#[derive(Clone, Debug, Default)]
pub struct PlainBench {
    /// The copy's file name, without its ending.
    pub copy_stem: String,
    /// The backup that the copy was restored from.
    pub backup: PathBuf,
    pub restore_options: RestoreOptions,
    pub workers: Option<u32>,
    /// The bundle's file of this operation's script for this engine, if it has one.
    pub script_file: Option<String>,
}

impl PlainBench {
    pub fn file(&self, ending: &str) -> PathBuf {
        format!("{}{ending}", self.copy_stem).into()
    }

    pub fn isql_line(&self, script: &str, ending: &str) -> String {
        let database = self.file(ending);
        format!(
            "isql -q -bail -nodbtriggers -user {USER} -i {script} {}\n",
            database.display()
        )
    }

    /// The line that makes `input`. It is empty if that is there already.
    pub(super) fn preparing_line(&self, input: Input) -> String {
        if input != Input::FreshCopy {
            return String::new();
        }
        format!(
            "cp {} {}\n",
            self.file(MASTER_COPY).display(),
            self.file(FRESH_COPY).display()
        )
    }

    pub(super) fn site(&self, input: Input) -> RunSite {
        RunSite {
            input: match input {
                Input::MasterCopy | Input::MasterCopyThatItMayRepair | Input::OldEnginesCopy => {
                    self.file(MASTER_COPY)
                }
                Input::FreshCopy => self.file(FRESH_COPY),
                Input::Backup => self.backup.clone(),
            },
            new_backup: self.file(".fbk"),
            new_database: self.file("-restored.fdb"),
            workers: self.workers,
            parallel_switch: self.workers,
            restore_options: self.restore_options.clone(),
            ..RunSite::default()
        }
    }
}
