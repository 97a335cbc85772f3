//! The load that other programs put on a run, and the words for that.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::support::units::{Bytes, figure, grouped};

/// What a neighbour can take from an engine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Resource {
    /// Its rate is in busy cores.
    Cpu,
    /// Its rate is the share of the CPU time that a hypervisor withheld.
    Steal,
    /// Its rate is in bytes a second.
    DiskBytes,
    /// Its rate is in read requests a second.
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
        }
        Ok(())
    }
}
