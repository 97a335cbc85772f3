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
    conditions.extend(data_facts(lab, &case.database, baseline));
    for Fact { name, value } in side_facts(lab, &case.database, baseline) {
        conditions.push(Fact {
            name: name.of_baseline(),
            value,
        });
    }
    // A history holds such a list for each comparison of each lab.
    conditions.shrink_to_fit();
    conditions
}

/// The same for one engine's own times. Its build may change, as that is what they follow.
pub fn conditions_of_a_trend(lab: &LabRecord, case: &CaseKey, engine: &str) -> Facts {
    let mut conditions = lasting_host_facts(lab);
    conditions.push(Fact::new(
        FactName::Script,
        lab.method.scripts.get(&case.operation),
    ));
    conditions.extend(data_facts(lab, &case.database, engine));
    conditions
}

/// The name under which a history follows the database, if the matrix gave it one.
pub fn series_of<'a>(lab: &'a LabRecord, database: &str) -> Option<&'a String> {
    lab.database(database)?.series.as_ref()
}

/// The case as a history names it.
pub fn followed_case(lab: &LabRecord, case: &CaseKey) -> CaseKey {
    CaseKey {
        database: series_of(lab, &case.database)
            .unwrap_or(&case.database)
            .clone(),
        ..case.clone()
    }
}

/// In a series, the data may change from lab to lab.
fn data_facts(lab: &LabRecord, database: &str, engine: &str) -> Facts {
    use FactName::{Records, Source, SourceFingerprint};
    let mut facts = copy_facts(lab, database, engine);
    facts.retain(|fact| fact.name == Records);
    facts.extend(source_facts(lab, database));
    if series_of(lab, database).is_some() {
        facts.retain(|fact| !matches!(fact.name, Records | Source | SourceFingerprint));
    }
    facts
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
