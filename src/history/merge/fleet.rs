//! Gathers the labs of several hosts, and answers `--fail-on` for them all.

use std::path::PathBuf;

use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;

use crate::analysis::{Comparison, GateAnswer, Trigger, compare, decide_gate};
use crate::results::{CopyRecord, EngineRecord, Host, LabRecord, collect_labs};

/// A fleet holds the labs that `fblab merge` was given.
#[derive(Serialize)]
pub struct Fleet {
    /// They come in the order of their names.
    pub(super) servers: Vec<Server>,
    /// A sentence for each path that gave no lab.
    pub(super) missing: Vec<String>,
}

/// A server stands for one lab on one host.
#[derive(Serialize)]
pub struct Server {
    /// The host's name, and the lab's time if the host has several.
    pub name: String,
    pub started: Timestamp,
    pub host: Host,
    pub engines: Vec<EngineRecord>,
    pub copies: Vec<CopyRecord>,
    pub comparisons: Vec<Comparison>,
    #[serde(skip)]
    pub lab: LabRecord,
}

impl Fleet {
    /// Each path is a lab, its `results.json`, or a folder of labs.
    pub fn load(paths: &[PathBuf]) -> Result<Self> {
        let found = collect_labs(paths, |lab, _| lab)?;
        Ok(Self::of(found.labs, found.unread))
    }

    pub(super) fn of(labs: Vec<LabRecord>, missing: Vec<String>) -> Self {
        let names: Vec<String> = labs.iter().map(|lab| server_name(lab, &labs)).collect();
        let mut servers = Vec::new();
        for (name, lab) in names.into_iter().zip(labs) {
            servers.push(Server::new(name, lab));
        }
        servers.sort_by(|a, b| a.name.cmp(&b.name));
        Self { servers, missing }
    }

    /// Answers `--fail-on`. A missing lab counts as a failed run, whatever is asked.
    pub fn decide_gate(&self, triggers: &[Trigger]) -> GateAnswer {
        if !self.missing.is_empty() {
            return GateAnswer::RunFailed;
        }
        let mut labs = Vec::new();
        let mut comparisons = Vec::new();
        for server in &self.servers {
            labs.push(&server.lab);
            comparisons.extend_from_slice(&server.comparisons);
        }
        let idle = self
            .servers
            .iter()
            .find(|server| server.comparisons.is_empty());
        let uncompared = idle.map(|server| format!("nothing was compared on {}", server.name));
        decide_gate(triggers, &labs, &comparisons, uncompared)
    }
}

impl Server {
    fn new(name: String, lab: LabRecord) -> Self {
        Self {
            name,
            started: lab.started,
            host: lab.host.clone(),
            engines: lab.engines.clone(),
            copies: lab.copies.clone(),
            comparisons: compare(&lab),
            lab,
        }
    }
}

fn server_name(lab: &LabRecord, all: &[LabRecord]) -> String {
    let host = lab.host.name.as_deref().unwrap_or("unnamed");
    let on_same_host = all.iter().filter(|other| other.host.name == lab.host.name);
    if on_same_host.count() == 1 {
        host.to_owned()
    } else {
        format!("{host} ({})", lab.started.strftime("%F %T"))
    }
}
