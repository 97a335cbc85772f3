//! Why a run has a flag or did not succeed, and the words for that.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::support::units;
use crate::support::units::{Bytes, figure, grouped};

/// The cause of one flag or status. It reads as the end of a sentence, after "because".
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Reason {
    // The job failed, found corruption or could not be run.
    /// The words of an engine, a tool or the system. They may quote the user's data.
    Message {
        text: String,
    },
    Crashed {
        how: String,
        message: String,
    },
    ExitCode {
        code: i32,
    },
    TimedOut,
    /// The script went on after each of them. `line` and `message` are those of the first.
    StatementsFailed {
        count: usize,
        line: usize,
        message: String,
    },
    /// The same, where each of them exceeded its timeout.
    StatementsTimedOut {
        count: usize,
        line: usize,
    },
    /// `job` is a word of fblab's, such as `sweep`.
    NotInLog {
        job: String,
    },
    ValidationErrors {
        errors: u64,
        warnings: u64,
        fixed: u64,
    },
    WrongWorkers {
        had: u32,
        wanted: u32,
    },
    NoBackupToRestore,
    EarlierRunsFailed,
    /// `is_of_the_tools` if the engine has the switch, and the kit's tools are older.
    LacksSwitch {
        switch: String,
        since: u32,
        is_of_the_tools: bool,
    },

    // The cache was not in the state that was asked for, or that is not proven.
    StayedCached {
        share: f64,
    },
    TooLittleFromDisk {
        delivered_bytes: u64,
        needed_bytes: u64,
    },
    NoDiskCounters,
    EngineReadsUnknown,
    PagesMayRepeat,
    ReadFromDisk {
        bytes: u64,
    },

    // Something else got in the way.
    OthersLoad(Disturbance),
    PausedInRun {
        seconds: f64,
    },
    PausedInRound {
        seconds: f64,
    },
    RoundInterrupted,

    // A sweep had nothing to do.
    AlreadySwept,
    TooFewRowsToAge,
    NotAged,
}

impl Reason {
    pub fn message(text: impl Into<String>) -> Self {
        Self::Message { text: text.into() }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const PAUSE: &str = "fblab was stopped, or the host slept,";
        match self {
            Self::Message { text } => f.write_str(text),
            Self::Crashed { how, message } => {
                let words = format!("the engine crashed ({how}). {message}");
                f.write_str(words.trim_end())
            }
            Self::ExitCode { code } => write!(f, "the engine ended with exit code {code}"),
            Self::TimedOut => f.write_str("it exceeded the timeout"),
            Self::StatementsFailed {
                count,
                line,
                message,
            } => write!(
                f,
                "the statement at line {line}{} failed: {message}",
                among(*count)
            ),
            Self::StatementsTimedOut { count, line } => {
                write!(
                    f,
                    "the statement at line {line}{} exceeded its timeout",
                    among(*count)
                )
            }
            Self::NotInLog { job } => {
                write!(f, "firebird.log does not say that the {job} finished")
            }
            Self::ValidationErrors {
                errors,
                warnings,
                fixed,
            } => write!(
                f,
                "Validation finished: {errors} errors, {warnings} warnings, {fixed} fixed"
            ),
            Self::WrongWorkers { had, wanted } => {
                write!(f, "the sweep had {had} workers instead of {wanted}")
            }
            Self::EarlierRunsFailed => {
                f.write_str("none of the work succeeded on any engine in the first rounds")
            }
            Self::NoBackupToRestore => f.write_str("`files:` have no backup to restore"),
            Self::LacksSwitch {
                switch,
                since,
                is_of_the_tools,
            } => {
                let older = if *is_of_the_tools {
                    "kit's tools are"
                } else {
                    "engine is"
                };
                write!(
                    f,
                    "-{switch} came with Firebird {since}, and this {older} older"
                )
            }
            Self::StayedCached { share } => write!(
                f,
                "{:.0}% of the file stayed in the OS cache after its eviction",
                share * 100.0
            ),
            Self::TooLittleFromDisk {
                delivered_bytes,
                needed_bytes,
            } => write!(
                f,
                "the disk delivered {} of the {} that the engine needed",
                Bytes(*delivered_bytes),
                Bytes(*needed_bytes)
            ),
            Self::NoDiskCounters => f.write_str("the volume gives no disk counters"),
            Self::EngineReadsUnknown => f.write_str(
                "the disk delivered less than the file, and the engine's own reads are unknown",
            ),
            Self::PagesMayRepeat => f.write_str("the script may have read the same pages again"),
            Self::ReadFromDisk { bytes } => write!(
                f,
                "it read {} from disk: the file does not fit the OS cache, or the engine bypasses \
                 that",
                Bytes(*bytes)
            ),
            Self::OthersLoad(disturbance) => disturbance.fmt(f),
            Self::PausedInRun { seconds } => {
                write!(f, "{PAUSE} for {} during the run", units::seconds(*seconds))
            }
            Self::PausedInRound { seconds } => write!(
                f,
                "{PAUSE} for {} in the middle of its round",
                units::seconds(*seconds)
            ),
            Self::RoundInterrupted => f.write_str(
                "the lab stopped in the middle of that round, which was then made again",
            ),
            Self::AlreadySwept => f.write_str(
                "the file has no old record versions, and its pages are already marked as swept",
            ),
            Self::TooFewRowsToAge => {
                f.write_str("no table has the ten rows that ageing needs to leave an old version")
            }
            Self::NotAged => {
                f.write_str("a fresh restore has no old record versions, and `age` is off")
            }
        }
    }
}

fn among(count: usize) -> String {
    match count {
        ..=1 => String::new(),
        _ => format!(", the first of {},", units::grouped(count as u64)),
    }
}

/// What a neighbour can take from an engine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Resource {
    /// The rate is in busy cores.
    Cpu,
    /// The rate is the share of the CPU time that a hypervisor withheld.
    Steal,
    /// The rate is in bytes a second.
    DiskBytes,
    /// The rate is in read requests a second.
    DiskRequests,
}

impl Resource {
    /// The rate as a clause: "other programs kept 2.0 cores busy".
    pub fn describe(self, rate: f64) -> String {
        match self {
            Self::Cpu => format!("other programs kept {} cores busy", self.amount(rate)),
            Self::Steal => format!(
                "the hypervisor withheld {} of the CPU time",
                self.amount(rate)
            ),
            Self::DiskBytes => format!("others moved about {} on the volume", self.amount(rate)),
            Self::DiskRequests => {
                format!("others made {} reads a second on the volume", figure(rate))
            }
        }
    }

    /// Two loads within this factor are alike. What a steady neighbour gets also depends on the engine
    /// beside it.
    pub fn tolerance(self) -> f64 {
        match self {
            Self::Cpu => 1.25,
            Self::Steal => 2.0,
            Self::DiskBytes | Self::DiskRequests => 3.0,
        }
    }

    /// The rate alone, with its unit.
    pub fn amount(self, rate: f64) -> String {
        match self {
            Self::Cpu => format!("{rate:.1}"),
            Self::Steal => format!("{:.0}%", rate * 100.0),
            Self::DiskBytes => format!("{}/s", Bytes(rate as u64)),
            Self::DiskRequests => grouped(rate as u64),
        }
    }
}

/// Other people's load on one run, which its partner did not bear.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Disturbance {
    pub rate: f64,
    pub totals: LoadTotals,
    /// `None` for an engine that is compared with no other.
    pub partner: Option<PartnerLoad>,
}

/// The stored figures behind a disturbance's rate.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "resource", rename_all = "kebab-case")]
pub enum LoadTotals {
    Cpu { seconds: f64 },
    Steal { seconds: f64 },
    DiskBytes { read: u64, written: u64 },
    DiskRequests { others: u64, all: u64 },
}

impl LoadTotals {
    fn resource(self) -> Resource {
        match self {
            Self::Cpu { .. } => Resource::Cpu,
            Self::Steal { .. } => Resource::Steal,
            Self::DiskBytes { .. } => Resource::DiskBytes,
            Self::DiskRequests { .. } => Resource::DiskRequests,
        }
    }
}

impl fmt::Display for LoadTotals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Cpu { seconds } => write!(f, "{seconds:.2} s of CPU time"),
            Self::Steal { seconds } => write!(f, "{seconds:.2} s"),
            Self::DiskBytes { read, written } => {
                write!(f, "{} read, {} written", Bytes(read), Bytes(written))
            }
            Self::DiskRequests { others, all } => {
                write!(f, "{} of its {}", grouped(others), grouped(all))
            }
        }
    }
}

/// The same resource's rate during the run that a disturbed one is compared with.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PartnerLoad {
    pub run: String,
    pub rate: f64,
}

impl fmt::Display for Disturbance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let resource = self.totals.resource();
        write!(f, "{} ({})", resource.describe(self.rate), self.totals)?;
        if let Some(partner) = &self.partner {
            write!(
                f,
                ", against {} during {}",
                resource.amount(partner.rate),
                partner.run
            )?;
            // The load of the CPU includes those who wait, and the rate does not.
            if resource == Resource::Cpu && self.rate <= partner.rate * resource.tolerance() {
                f.write_str(", and more of them waited for a core")?;
            }
        }
        Ok(())
    }
}
