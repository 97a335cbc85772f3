//! The doctor's report shows the host, and then a row for each check.

use super::check::Check;
use super::diagnosis::Diagnosis;
use crate::report::environment::host_facts;
use crate::report::formats::blocks::ColumnKind::{Text, Word};
use crate::report::formats::blocks::{Block, Table};

pub fn report(diagnosis: &Diagnosis) -> Vec<Block> {
    let columns = [
        ("check", Word),
        ("status", Word),
        ("found", Text),
        ("remedy", Text),
    ];
    vec![
        Block::Title(format!("fblab {} doctor", diagnosis.fblab)),
        Block::List(host_facts(&diagnosis.host)),
        Table::block(&columns, diagnosis.checks.iter().map(row)),
    ]
}

fn row(check: &Check) -> Vec<String> {
    vec![
        check.name.to_owned(),
        check.status.to_string(),
        check.found.clone(),
        check.remedy.clone().unwrap_or_default(),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::doctor::{machine, power};
    use crate::diagnose::fixtures;
    use crate::host::Medium;
    use crate::report::formats::terminal;

    #[test]
    fn table() {
        let host = fixtures::host();
        let programs = ["MsMpEng.exe".to_owned()];
        let checks = vec![
            power::setting(host.power.as_deref()),
            power::battery(Some(false)),
            machine::virtual_machine(Some(true)),
            machine::disk_load(Some(8e6)),
            machine::cpu_load(Some(0.04)),
            machine::other_firebird(&programs),
            machine::virus_scanner(&programs),
            machine::file_system(&host.disk, Medium::Network, None),
            machine::read_ahead(&host.disk),
        ];
        let diagnosis = Diagnosis {
            fblab: "1.2.3",
            host,
            checks,
        };
        insta::assert_snapshot!(terminal::render(&report(&diagnosis)));
    }
}
