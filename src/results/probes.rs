//! What the probes and the doctor find. Field names are those of their JSON output.

use serde::Serialize;

use super::{Host, Storage};
use crate::units::{KB, MB};
use crate::{error, words};

const COLD_SHARE: f64 = 0.8;

#[derive(Clone, Debug, Serialize)]
pub struct Trial {
    pub seconds: f64,
    pub requests: u64,
    pub bytes: u64,
    pub mb_per_second: f64,
    pub disk_reads: Option<u64>,
    pub disk_read_bytes: Option<u64>,
    pub kb_per_read: Option<f64>,
    /// Requests per disk read.
    pub coalesce: Option<f64>,
    /// `None` without counters.
    pub cold: Option<bool>,
}

impl Trial {
    /// `disk` is the volume's reads and bytes.
    pub fn new(seconds: f64, requests: u64, bytes: u64, disk: Option<(u64, u64)>) -> Self {
        let (disk_reads, disk_read_bytes) = disk.unzip();
        let per_read = |total: f64| disk_reads.filter(|&reads| reads > 0).map(|reads| total / reads as f64);
        Self {
            seconds,
            requests,
            bytes,
            mb_per_second: bytes as f64 / MB as f64 / seconds,
            disk_reads,
            disk_read_bytes,
            kb_per_read: disk_read_bytes.and_then(|delivered| per_read(delivered as f64 / KB as f64)),
            coalesce: per_read(requests as f64),
            cold: disk_read_bytes.map(|delivered| delivered as f64 >= COLD_SHARE * bytes as f64),
        }
    }
}

#[derive(Debug, Serialize)]
pub struct ModeTrial {
    pub mode: &'static str,
    pub number: u32,
    #[serde(flatten)]
    pub trial: Trial,
}

#[derive(Serialize)]
pub struct ReadAhead {
    pub host: Host,
    pub subject: String,
    pub region_bytes: u64,
    pub block_bytes: u64,
    /// In a given file, where the regions that are still unread start.
    pub unread_from: Option<u64>,
    pub trials: Vec<ModeTrial>,
    pub storage: Option<Storage>,
}

#[derive(Serialize)]
pub struct ParallelMode {
    pub mode: &'static str,
    pub block_bytes: u64,
    /// The pairs in which neither trial was found to be cached.
    pub pairs: usize,
    /// Parallel time over serial time, with its 95% interval.
    pub ratio: Option<f64>,
    pub low: Option<f64>,
    pub high: Option<f64>,
    pub serial: Vec<Trial>,
    pub parallel: Vec<Trial>,
}

words! {
    /// What parallel workers can expect of a disk.
    pub enum Outlook {
        Help = "help",
        Hurt = "hurt",
        NoGain = "no-gain",
        Unknown = "unknown",
    }
}

#[derive(Serialize)]
pub struct Parallel {
    pub host: Host,
    pub subject: String,
    pub region_bytes: u64,
    pub threads: usize,
    pub unread_from: Option<u64>,
    pub modes: Vec<ParallelMode>,
    pub workers: Outlook,
}

words! {
    pub enum Health {
        Ok = "ok",
        Warning = "warning",
        Problem = "problem",
        Unknown = "unknown",
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Check {
    pub name: &'static str,
    pub status: Health,
    pub found: String,
    /// Every status but `ok` has one.
    pub remedy: Option<String>,
    /// Only where the words above may hold a path or a name of the site's.
    #[serde(skip)]
    pub shareable: Option<Shareable>,
}

/// A check's words for those who must not learn the site's names.
#[derive(Clone, Debug)]
pub struct Shareable {
    pub found: String,
    pub remedy: Option<String>,
}

impl Check {
    /// As it is carried into a lab's report.
    pub fn as_note(&self) -> String {
        let (initial, rest) = self.name.split_at(1);
        format!("{}{rest}: {}. {}", initial.to_uppercase(), self.found, self.remedy.as_deref().unwrap_or_default())
    }

    pub fn ok(name: &'static str, found: impl Into<String>) -> Self {
        Self { name, status: Health::Ok, found: found.into(), remedy: None, shareable: None }
    }

    pub fn new(name: &'static str, status: Health, found: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { name, status, found: found.into(), remedy: Some(remedy.into()), shareable: None }
    }

    /// Gives `found` a form with no private name in it. The remedy has none.
    pub fn shared_as(self, found: impl Into<String>) -> Self {
        Self { shareable: Some(Shareable { found: found.into(), remedy: self.remedy.clone() }), ..self }
    }

    /// A problem from an error, whose words may name anything. `shared` is what can be said of it safely.
    pub fn failed(name: &'static str, error: &anyhow::Error, shared: impl Into<String>) -> Self {
        let described = error::describe(error);
        let (cause, remedy) =
            described.split_once('\n').unwrap_or((&described, "Mend that, and run the doctor again."));
        let hint = "The cause and the remedy may name your files, so only `--format table` shows them.".to_owned();
        let shareable = Some(Shareable { found: shared.into(), remedy: Some(hint) });
        Self { shareable, ..Self::new(name, Health::Problem, cause, remedy) }
    }
}

#[derive(Serialize)]
pub struct Diagnosis {
    pub fblab: &'static str,
    pub host: Host,
    pub checks: Vec<Check>,
}

impl Diagnosis {
    /// With no name of a host, a folder, a database or a power plan, so that a user can send it on.
    pub fn without_private_names(mut self) -> Self {
        self.host.name = None;
        self.host.disk.device = None;
        self.host.power = self.host.power.as_deref().map(without_quoted_name);
        for check in &mut self.checks {
            if let Some(Shareable { found, remedy }) = check.shareable.take() {
                check.found = found;
                check.remedy = remedy;
            }
        }
        self
    }
}

/// `custom "Rack 7" plan` becomes `custom plan`.
pub fn without_quoted_name(power: &str) -> String {
    match power.split_once('"').zip(power.rsplit_once('"')) {
        Some(((before, _), (_, after))) => format!("{}{after}", before.trim_end()),
        None => power.to_owned(),
    }
}
