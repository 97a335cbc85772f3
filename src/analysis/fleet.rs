//! Labs from several hosts, side by side. Each ratio stays within its own lab: times from different hosts never meet.

use jiff::Timestamp;
use serde::Serialize;

use super::comparison::{Comparison, compare};
use crate::results::{Copy, Engine, Host, Lab};

#[derive(Serialize)]
pub struct Fleet {
    pub servers: Vec<Server>,
    /// The places that gave no lab.
    pub missing: Vec<String>,
}

/// One lab on one host.
#[derive(Serialize)]
pub struct Server {
    /// The host's name, and the lab's time if the host has several.
    pub name: String,
    pub started: Timestamp,
    pub host: Host,
    pub engines: Vec<Engine>,
    pub copies: Vec<Copy>,
    pub comparisons: Vec<Comparison>,
    #[serde(skip)]
    pub lab: Lab,
}

impl Fleet {
    pub fn of(labs: Vec<Lab>, missing: Vec<String>) -> Self {
        let hosts: Vec<Option<String>> = labs.iter().map(|lab| lab.host.name.clone()).collect();
        let server = |lab: Lab| {
            let name = lab.host.name.as_deref().unwrap_or("unnamed");
            let is_alone = hosts.iter().filter(|host| **host == lab.host.name).count() == 1;
            Server {
                name: if is_alone { name.to_owned() } else { format!("{name} ({})", lab.started.strftime("%F %T")) },
                started: lab.started,
                host: lab.host.clone(),
                engines: lab.engines.clone(),
                copies: lab.copies.clone(),
                comparisons: compare(&lab),
                lab,
            }
        };
        let mut servers: Vec<Server> = labs.into_iter().map(server).collect();
        servers.sort_by(|a, b| a.name.cmp(&b.name));
        Self { servers, missing }
    }
}
