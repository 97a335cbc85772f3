//! From an operation of a matrix to its workload.

use super::command::CommandJob;
use super::contract::Workload;
use super::maintenance::{self, OneJob};
use super::night::{Night, Upgrade};
use super::script::{ClientsWorkload, ScriptWorkload};
use super::trace::TraceWorkload;
use crate::firebird::command::ParsedCommand;
use crate::matrix::{BuiltIn, JobSpec, OperationSpec};
use crate::support::words::is_same_word;

pub fn of(operation: &OperationSpec) -> Box<dyn Workload> {
    match operation {
        OperationSpec::Maintenance(Upgrade::NAME) => Box::new(Upgrade {
            name: Upgrade::NAME.to_owned(),
            window: None,
        }),
        OperationSpec::Upgrade { name, window } => Box::new(Upgrade {
            name: name.clone(),
            window: *window,
        }),
        OperationSpec::Maintenance(_) | OperationSpec::Command { .. } => Box::new(Night {
            spec: None,
            steps: vec![job_of(&operation.jobs()[0])],
        }),
        OperationSpec::Night(spec) => Box::new(Night {
            steps: spec.steps.iter().map(job_of).collect(),
            spec: Some(spec.clone()),
        }),
        OperationSpec::Clients { timed, count } => Box::new(ClientsWorkload {
            script: ScriptWorkload(timed.clone()),
            count: *count,
        }),
        OperationSpec::Script(script) => Box::new(ScriptWorkload(script.clone())),
        OperationSpec::Trace(trace) => Box::new(TraceWorkload::new(trace.clone())),
    }
}

fn job_of(spec: &JobSpec) -> Box<dyn OneJob> {
    match spec {
        JobSpec::BuiltIn(name) => {
            let found = maintenance::ALL.iter().find(|job| job.name == *name);
            Box::new(*found.expect("a plan has only the names of `built_ins`"))
        }
        JobSpec::Command(command) => Box::new(CommandJob::new(command.clone())),
    }
}

/// The operations that a matrix can name.
pub fn built_ins() -> Vec<BuiltIn> {
    let mut all = Vec::new();
    for job in maintenance::ALL {
        all.push(BuiltIn {
            name: job.name,
            about: job.schema_description,
            spellings: job.spellings,
            is_default: job.is_default,
            needs_garbage: job.needs().garbage,
            is_one_job: true,
        });
    }
    all.push(BuiltIn {
        name: Upgrade::NAME,
        about: Some("A backup on the old engine, and its restore on each engine"),
        spellings: &[],
        is_default: false,
        needs_garbage: false,
        is_one_job: false,
    });
    all
}

/// The job of this name, if the name says all of it and nothing of the site. That is a built-in job
/// in any letter case, or a command as fblab writes it.
pub fn public_job(name: &str) -> Option<OperationSpec> {
    let mut names = maintenance::ALL.iter().map(|job| job.name);
    if let Some(own) = names.find(|own| is_same_word(own, name)) {
        return Some(OperationSpec::Maintenance(own));
    }
    let command = ParsedCommand::of(name).ok()?.command;
    let is_public = !command.is_personal() && command.to_string() == name;
    let is_built_in = built_ins().iter().any(|one| one.is_spelt(name));
    (is_public && !is_built_in).then(|| JobSpec::Command(command).into())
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
            let workload = of(&public_job(name).unwrap());
            format!("# {name}\n{}", workload.plain_commands(&bench))
        });
        insta::assert_snapshot!(commands.concat());
    }

    #[test]
    fn a_lab_that_stored_only_names_is_described_in_the_same_words() {
        for name in RELEASED {
            let by_name = CaseKey::new("O", name, Cache::Cold);
            let recorded = CaseKey {
                workload: of(&public_job(name).unwrap()).record(),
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
