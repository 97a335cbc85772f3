//! `fblab kits fetch` brings kits ahead of a lab, also for another platform.

use std::collections::BTreeSet;

use anyhow::Result;

use super::channel::Channel;
use super::opened::Kit;
use super::request::KitRequest;
use super::store::KitStore;
use crate::firebird::installation::Platform;
use crate::support::ui;

/// This names a kit to fetch, and says where it may come from.
pub struct WantedKit {
    pub request: KitRequest,
    pub channels: Vec<Channel>,
    pub needs_tools: bool,
}

/// As soon as a kit is here, `print` gets its hash and its name, as `sha256sum` writes them. A kit
/// that answers several requests is printed once.
pub fn prefetch(
    store: &KitStore,
    wanted: &[WantedKit],
    platform: &Platform,
    mut print: impl FnMut(&str) -> Result<()>,
) -> Result<()> {
    let mut printed = BTreeSet::new();
    for wanted in wanted {
        let kit = fetch_one(store, wanted, platform)?;
        if !printed.contains(&kit.sha256) {
            print(&format!("{}  {}\n", kit.sha256, kit.name))?;
            printed.insert(kit.sha256);
        }
    }
    Ok(())
}

fn fetch_one(store: &KitStore, wanted: &WantedKit, platform: &Platform) -> Result<Kit> {
    let may_fetch = !wanted.channels.is_empty();
    if let Some(note) = store.refresh(&wanted.request, may_fetch)? {
        ui::warn(note.to_string());
    }
    let kit = store.obtain(
        &wanted.request,
        platform,
        &wanted.channels,
        wanted.needs_tools,
    )?;
    if kit.installation.platform.runs_on(&Platform::of_host()) {
        store.supply_libraries(&kit)?;
    }
    Ok(kit)
}
