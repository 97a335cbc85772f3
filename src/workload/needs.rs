//! What a workload needs from the lab. The runner, the space estimate and the bundle all go by
//! this.

/// The files that one run works with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Needs {
    pub input: Input,
    pub output: Output,
    /// Whether garbage is what it works on, so that the copies are aged for it.
    pub garbage: bool,
}

/// The file that a run reads. It is the one that is evicted or warmed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    /// The engine's master copy. The work leaves its data as it is.
    MasterCopy,
    /// The master copy, in which the work repairs any small faults that it finds. A repaired copy
    /// is made anew.
    MasterCopyThatItMayRepair,
    /// A new copy for each run, because the work changes the data.
    FreshCopy,
    /// The backup that the copies were restored from.
    Backup,
    /// The master copy of the engine that the upgrade starts from.
    OldEnginesCopy,
}

/// The large file that a run writes. The lab removes it afterwards.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Output {
    Nothing,
    /// A backup, which goes to `backup_to` if the matrix has that.
    Backup,
    Database,
    /// A backup, and the database that is restored from it.
    BackupAndDatabase,
}

impl Output {
    pub fn has_backup(self) -> bool {
        matches!(self, Self::Backup | Self::BackupAndDatabase)
    }

    pub fn has_database(self) -> bool {
        matches!(self, Self::Database | Self::BackupAndDatabase)
    }
}
