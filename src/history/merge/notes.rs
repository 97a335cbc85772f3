//! These sentences say what went wrong on a server, and what a reader of a fleet should know.

use super::fleet::{Fleet, Server};
use crate::report::phrases::grouped_by;
use crate::report::{comparisons, restore_warnings, summary};
use crate::results::EngineRecord;
use crate::support::text::listed;

/// What went wrong on a server. The report opens with that.
pub fn faults(server: &Server) -> Vec<String> {
    let mut faults = summary::failures(&server.lab);
    if server.lab.is_unfinished() {
        faults.push("The lab is unfinished.".to_owned());
    }
    faults.extend(restore_warnings::sentences(&server.lab));
    if server.comparisons.is_empty() {
        faults.push("Nothing was compared.".to_owned());
    }
    faults
        .iter()
        .map(|fault| format!("{}: {fault}", server.name))
        .collect()
}

/// The notes that the report ends with.
pub fn notes(fleet: &Fleet) -> Vec<String> {
    let mut notes = unlike_engines(fleet);
    notes.extend(cautions(fleet));
    notes
}

/// One name may stand for different things on different hosts, and the rows of a table would hide
/// that.
fn unlike_engines(fleet: &Fleet) -> Vec<String> {
    let mut uses = Vec::new();
    for server in &fleet.servers {
        for engine in &server.engines {
            uses.push((
                &engine.name,
                (build_and_config(engine), server.name.clone()),
            ));
        }
    }
    let mut notes = Vec::new();
    for (name, uses_of_name) in grouped_by(uses) {
        let variants: Vec<String> = grouped_by(uses_of_name)
            .iter()
            .map(|(variant, servers)| format!("{variant} on {}", listed(servers)))
            .collect();
        if variants.len() > 1 {
            let variants = variants.join("; ");
            notes.push(format!(
                "The engine {name} is not the same everywhere: {variants}."
            ));
        }
    }
    notes
}

fn build_and_config(engine: &EngineRecord) -> String {
    let mut text = format!("{} via {}", engine.build, engine.via);
    for (key, value) in &engine.config {
        text += &format!(", {key} = {value}");
    }
    text
}

/// Each caution is told once, with all the servers that have it.
fn cautions(fleet: &Fleet) -> Vec<String> {
    let mut all = Vec::new();
    for server in &fleet.servers {
        let mut cautions = server.lab.notes.clone();
        cautions.extend(comparisons::cautions(&server.comparisons, false));
        for caution in cautions {
            all.push((caution, server.name.clone()));
        }
    }
    grouped_by(all)
        .iter()
        .map(|(caution, servers)| format!("{}: {caution}", listed(servers)))
        .collect()
}
