//! Decides which facts of a lab start a new series when they change, and which are only
//! marked within a series.

use crate::analysis::{Fact, FactName, Facts, copy_facts, engine_facts, host_facts, source_facts};
use crate::results::{CaseKey, LabRecord};
use crate::support::units::GB;

/// A change in any of these starts a new series.
pub fn comparable_conditions(lab: &LabRecord, case: &CaseKey, baseline: &str) -> Facts {
    let mut conditions = lasting_host_facts(lab);
    conditions.push(Fact::known(FactName::Baseline, baseline));
    let script = lab.method.scripts.get(&case.operation);
    conditions.push(Fact::new(FactName::Script, script));
    let of_copy = copy_facts(lab, &case.database, baseline).into_iter();
    conditions.extend(of_copy.filter(|fact| fact.name == FactName::Records));
    conditions.extend(source_facts(lab, &case.database));
    for Fact { name, value } in side_facts(lab, &case.database, baseline) {
        conditions.push(Fact {
            name: name.of_baseline(),
            value,
        });
    }
    // A history holds such a list for each comparison of each night.
    conditions.shrink_to_fit();
    conditions
}

/// An engine's build and config, and the settings of its copy of the database.
pub fn side_facts(lab: &LabRecord, database: &str, engine: &str) -> Facts {
    let mut facts = engine_facts(lab, engine);
    facts.extend(copy_facts(lab, database, engine));
    facts.retain(|fact| !is_derived(fact));
    facts.shrink_to_fit();
    facts
}

/// The versions of the OS and of fblab.
pub fn update_facts(lab: &LabRecord) -> Facts {
    let mut facts = host_facts(lab);
    facts.retain(changes_with_updates);
    facts.shrink_to_fit();
    facts
}

/// What is known of the host, as far as an update of its system leaves that alone.
fn lasting_host_facts(lab: &LabRecord) -> Facts {
    let mut facts = host_facts(lab);
    facts.retain(|fact| !changes_with_updates(fact));
    if let Some(ram) = facts.iter_mut().find(|fact| fact.name == FactName::Ram) {
        // It is rounded, as each kernel sets a little more or less aside.
        ram.value = lab
            .host
            .ram_bytes
            .map(|bytes| format!("{} GB", (bytes + GB / 2) / GB));
    }
    facts.push(Fact::known(FactName::System, &lab.host.os));
    facts
}

fn changes_with_updates(fact: &Fact) -> bool {
    matches!(fact.name, FactName::Os | FactName::Kernel | FactName::Fblab)
}

/// Whether it is what the engine makes of the data. That changes with the build or the source.
fn is_derived(fact: &Fact) -> bool {
    matches!(fact.name, FactName::Ods | FactName::Records)
}
