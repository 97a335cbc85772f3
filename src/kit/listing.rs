//! `fblab kits list` shows the kits that are here, and the releases that fblab knows.

use anyhow::Result;

use super::catalogue;
use super::opened::Kit;
use super::store::KitStore;
use crate::firebird::version::Version;
use crate::report::formats::blocks::ColumnKind::{Text, Word};
use crate::report::formats::blocks::{Block, Table};

const SHOWN_HASH_DIGITS: usize = 12;

/// Opens every archive in the store, and warns of those that are no kits.
pub fn listing(store: &KitStore) -> Result<Vec<Block>> {
    let mut kits = Vec::new();
    for archive in store.archives()? {
        if let Some(kit) = store.open_or_warn(&archive)? {
            kits.push(kit);
        }
    }
    Ok(vec![
        Block::Heading(format!("Kits in {}", store.folder.display())),
        kits_block(&kits),
        Block::Heading("Known releases".into()),
        Block::List(releases_by_major()),
    ])
}

fn kits_block(kits: &[Kit]) -> Block {
    if kits.is_empty() {
        return Block::Paragraph("None yet. `fblab run` and `fblab kits fetch` bring them.".into());
    }
    let columns = [
        ("build", Word),
        ("platform", Word),
        ("tools", Word),
        ("SHA-256", Word),
        ("file", Text),
    ];
    Table::block(&columns, kits.iter().map(kit_row))
}

fn kit_row(kit: &Kit) -> Vec<String> {
    let installation = &kit.installation;
    let tools = if installation.has_tools { "yes" } else { "no" };
    vec![
        installation.build.name.clone(),
        installation.platform.to_string(),
        tools.to_owned(),
        kit.sha256[..SHOWN_HASH_DIGITS].to_owned(),
        kit.name.clone(),
    ]
}

fn releases_by_major() -> Vec<String> {
    let versions: Vec<Version> = catalogue::versions().collect();
    let mut lines = Vec::new();
    for series in versions.chunk_by(|a, b| a.major() == b.major()) {
        let releases: Vec<String> = series
            .iter()
            .map(|version| version.release().to_string())
            .collect();
        lines.push(releases.join(", "));
    }
    lines
}
