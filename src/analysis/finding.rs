//! The ways in which two sides can differ, and the advice for each.

use serde::Serialize;

use crate::results::Acceptance;
use crate::support::words::words;

words! {
    /// A difference between two sides that fblab looks for.
    pub enum FindingName {
        ReadAheadLost = "read-ahead-lost",
        FileCacheBypassed = "file-cache-bypassed",
        MoreDiskRequests = "more-disk-requests",
        ColdOnly = "cold-only",
        MorePagesRead = "more-pages-read",
        FewerPagesRead = "fewer-pages-read",
        MoreWrites = "more-writes",
        MoreCpu = "more-cpu",
        LargerFile = "larger-file",
        SmallerFile = "smaller-file",
        PlanChanged = "plan-changed",
        RestoreWarning = "restore-warning",
        StatementFails = "statement-fails",
        ResultChanged = "result-changed",
        TypeChanged = "type-changed",
        StatementSlower = "statement-slower",
        WindowExceeded = "window-exceeded",
        BlocksOtherDatabases = "blocks-other-databases",
    }
}

/// A finding is a difference that the runs show, with its evidence and what to do about it.
#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub id: String,
    pub name: FindingName,
    /// A whole sentence.
    pub evidence: String,
    pub advice: String,
    /// The name of the known change that is its cause.
    pub change: Option<String>,
    /// The reason for which it is accepted.
    pub accepted: Option<String>,
    /// The ids of the findings that include this one. To accept one of those accepts it too.
    #[serde(skip)]
    pub(super) wider_ids: Vec<String>,
}

/// A detection is what the runs say of one finding.
pub enum Detection {
    /// The finding is present, and the sentence is the evidence.
    Present(String),
    Absent,
    /// The runs can neither show it nor rule it out.
    Undecided,
}

impl Finding {
    pub(super) fn new(name: FindingName, evidence: String) -> Self {
        Self {
            name,
            evidence,
            advice: name.advice().to_owned(),
            id: String::new(),
            change: None,
            accepted: None,
            wider_ids: Vec::new(),
        }
    }

    /// The first of `ids` is its own.
    pub(super) fn identify(&mut self, mut ids: Vec<String>, list: &Acceptance, database: &str) {
        self.accepted = list.reason_for(&ids, database).map(str::to_owned);
        self.id = ids.remove(0);
        self.wider_ids = ids;
    }
}

impl FindingName {
    /// A single statement can have these. They stand in the order of their weight.
    pub const OF_STATEMENTS: [Self; 5] = [
        Self::StatementFails,
        Self::ResultChanged,
        Self::TypeChanged,
        Self::StatementSlower,
        Self::PlanChanged,
    ];

    /// Whether the finding can be the cause of a change in time.
    pub fn explains_time(self) -> bool {
        !matches!(
            self,
            Self::ColdOnly
                | Self::RestoreWarning
                | Self::StatementFails
                | Self::ResultChanged
                | Self::TypeChanged
                | Self::WindowExceeded
                | Self::BlocksOtherDatabases
        )
    }

    /// What holds wherever it is found.
    pub fn advice(self) -> &'static str {
        match self {
            Self::ReadAheadLost => {
                "Every page now costs one disk request, so the time follows the disk's latency. \
                 Try `page_size: 16384`, read the file through once before the job if it fits in \
                 RAM, or use storage with lower latency."
            }
            Self::FileCacheBypassed => {
                "This comes from the configuration, not from the version. Set \
                 FileSystemCacheThreshold above the page buffers or, from Firebird 4, \
                 UseFileSystemCache = true."
            }
            Self::MoreDiskRequests => {
                "A fast disk hides this, and one with high latency does not. Describe \
                 production's disk under `storage:` for an estimate, or run the lab on such a disk."
            }
            Self::ColdOnly => {
                "Expect it after a reboot, and on databases larger than RAM. Reading the file \
                 through first avoids it where it fits."
            }
            Self::MorePagesRead => {
                "Compare the sizes, page sizes and page buffers of the two copies. More buffers \
                 save repeated reads."
            }
            Self::FewerPagesRead => {
                "The gain is largest on storage with high latency. Check that both sides did the \
                 same job."
            }
            Self::MoreWrites => {
                "With forced writes each one waits for the disk. Compare page buffers and, for \
                 sorts, TempCacheLimit."
            }
            Self::MoreCpu => {
                "Faster storage will not remove this part. Check the power plan; from Firebird 5, \
                 `workers` can spread a sweep, backup or restore."
            }
            Self::LargerFile => {
                "Allow for it in disk space and in the RAM that keeps the file cached."
            }
            Self::SmallerFile => {
                "Less to read may explain a gain in time, and the file stays cached more easily."
            }
            Self::PlanChanged => {
                "Give the statement its old plan with a PLAN clause, and time that in a variant \
                 of the script."
            }
            Self::StatementFails => {
                "Change the statement so that it works on both engines, or give the new engine a \
                 variant of the script."
            }
            Self::ResultChanged => "Find out which result the application needs.",
            Self::TypeChanged => {
                "Test the application's own driver with it. A CAST gives a column its old type."
            }
            Self::StatementSlower => {
                "Rewrite the statement or give it a PLAN clause, and time that in a variant of \
                 the script."
            }
            Self::WindowExceeded => {
                "Shorten the steps and the databases that add most, spread them over several \
                 nights, or widen the window."
            }
            Self::BlocksOtherDatabases => {
                "Run the job on a restored copy, or at a time when nobody tries to connect. If it \
                 is a validation, time `online-validate` with `bystanders` too."
            }
            Self::RestoreWarning => {
                "An object that a warning names may fail when it is used. If a function is not defined, add \
                 its library with `add_files`."
            }
        }
    }
}
