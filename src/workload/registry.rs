//! From an operation of a matrix to its workload.

use super::contract::Workload;
use super::maintenance::{self, MaintenanceWorkload};
use super::script::ScriptWorkload;
use crate::matrix::{BuiltIn, OperationSpec};
use crate::support::words::is_same_word;

pub fn of(operation: &OperationSpec) -> Box<dyn Workload> {
    match operation {
        OperationSpec::Maintenance(name) => {
            let found = maintenance::ALL
                .iter()
                .find(|job| job.about().name == *name);
            Box::new(MaintenanceWorkload(
                *found.expect("a plan has only the names of `built_ins`"),
            ))
        }
        OperationSpec::Script(script) => Box::new(ScriptWorkload(script.clone())),
    }
}

/// The operations that a matrix can name.
pub fn built_ins() -> Vec<BuiltIn> {
    let mut all = Vec::new();
    for job in maintenance::ALL {
        let about = job.about();
        all.push(BuiltIn {
            name: about.name,
            about: about.schema_description,
            spellings: about.spellings,
            is_default: about.is_default,
            needs_garbage: job.needs().garbage,
        });
    }
    all
}

/// The built-in operation of this name, in any letter case.
pub fn built_in(name: &str) -> Option<OperationSpec> {
    let mut names = maintenance::ALL.iter().map(|job| job.about().name);
    names
        .find(|own| is_same_word(own, name))
        .map(OperationSpec::Maintenance)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::results::{Cache, CaseKey};
    use crate::workload::PlainBench;

    const RELEASED: [&str; 7] = [
        "validate",
        "online-validate",
        "backup",
        "gbak -b",
        "sweep",
        "mend",
        "restore",
    ];

    #[test]
    fn the_plain_commands_of_the_released_operations() {
        let bench = PlainBench {
            copy_stem: "copy".into(),
            backup: "data.fbk".into(),
            workers: Some(4),
            ..PlainBench::default()
        };
        let commands = RELEASED.map(|name| {
            let workload = of(&built_in(name).unwrap());
            format!("# {name}\n{}", workload.plain_commands(&bench))
        });
        insta::assert_snapshot!(commands.concat());
    }

    #[test]
    fn a_lab_that_stored_only_names_is_described_in_the_same_words() {
        for name in RELEASED {
            let by_name = CaseKey::new("O", name, Cache::Cold);
            let recorded = CaseKey {
                workload: Some(of(&built_in(name).unwrap()).record()),
                ..by_name.clone()
            };
            assert_eq!(by_name.command(), recorded.command());
            assert_eq!(by_name.phrase(), recorded.phrase());
        }
    }

    #[test]
    fn each_name_and_spelling_leads_to_its_own_operation() {
        for own in built_ins() {
            for spelling in own.spellings.iter().chain([&own.name]) {
                let text = format!("engines: 5.0\ndatabases: a.fbk\noperations: {spelling}");
                let plan = crate::matrix::parse(&text, "m.yaml".as_ref(), &built_ins()).unwrap();
                assert_eq!(of(&plan.operations[0]).name(), own.name, "{spelling}");
            }
        }
    }
}
