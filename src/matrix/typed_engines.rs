//! Engines that a command line names.

use anyhow::Result;
use serde_json::{Value, json};

use crate::kit::KitRequest;

/// The entries of `engines` for versions and kits as they were typed.
pub(super) fn engine_entries(typed_engines: &[String]) -> Result<Vec<Value>> {
    let mut entries = Vec::new();
    let mut kit_names = Vec::new();
    for typed in typed_engines {
        let kit = KitRequest::from_argument(typed)?;
        let kit_name = kit.name().unwrap_or_default();
        let name = numbered(&kit_name, &kit_names);
        entries.push(match kit.location()? {
            Some(location) => json!({ "name": name, "kit": location }),
            None => json!({ "name": name, "version": kit_name }),
        });
        kit_names.push(kit_name);
    }
    Ok(entries)
}

/// A kit may be given more than once: an engine against itself shows the noise of the host.
fn numbered(name: &str, earlier: &[String]) -> String {
    match earlier.iter().filter(|earlier| *earlier == name).count() {
        0 => name.to_owned(),
        repeats => format!("{name} ({})", repeats + 1),
    }
}
