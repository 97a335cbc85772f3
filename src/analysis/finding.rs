//! The ways in which two sides can differ, and the advice for each.

use serde::Serialize;

use crate::support::words::words;

words! {
    /// This names a difference between two sides that fblab looks for.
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
    }
}

/// A finding is a difference that the runs show, with its evidence and what to do about it.
#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub name: FindingName,
    /// A whole sentence.
    pub evidence: String,
    pub advice: &'static str,
}

/// A detection is what the runs say of one finding.
pub enum Detection {
    /// It holds, and this sentence is the evidence.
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
            advice: name.advice(),
        }
    }
}

impl FindingName {
    /// Whether it can be the cause of a change in time.
    pub fn explains_time(self) -> bool {
        !matches!(self, Self::ColdOnly | Self::RestoreWarning)
    }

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
                "Refresh the index statistics with SET STATISTICS, or try the old plan in a \
                 variant of the script."
            }
            Self::RestoreWarning => {
                "What a warning names may fail when it is used. If a function is not defined, add \
                 its library with `add_files`."
            }
        }
    }
}
