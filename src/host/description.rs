//! The description of a machine that is stored with a lab.

use serde::{Deserialize, Serialize};

/// The machine on which a lab ran.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Host {
    pub name: Option<String>,
    pub os: String,
    pub os_version: Option<String>,
    pub kernel: Option<String>,
    pub arch: String,
    pub cpu: Option<String>,
    pub cores: Option<usize>,
    pub ram_bytes: Option<u64>,
    /// The power plan, or the CPU governor.
    pub power: Option<String>,
    pub disk: Disk,
}

/// The volume that holds the copies.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Disk {
    pub device: Option<String>,
    pub model: Option<String>,
    pub file_system: Option<String>,
    pub read_ahead_kb: Option<u64>,
    /// Where its counters come from.
    pub counters: Option<String>,
}
