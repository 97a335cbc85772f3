//! The changes between versions that fblab knows, one in each file. Checks, scripts and traces all
//! ask this list. `change.rs` says what a file holds.

mod change;
mod diagnosis;
pub mod restore_failures;

pub mod extended_types;
mod first_rows;
mod inline_sort;
mod moment_literal;
pub mod no_udfs;
mod outer_join_conversion;
mod read_consistency;
pub mod reserved_word;
mod restart_with;
mod returning_rights;
mod similar_alternatives;
mod subquery_conversion;
mod suspend_without_returns;
mod system_name_length;
mod time_zone_text;
pub mod unicode_fss_length;

pub use change::{
    Change, Example, FailedSql, OtherResult, Precondition, Sign, Symptom, Workaround,
};
pub use diagnosis::{Diagnosis, Place, Upgrade};

/// Workarounds are tried in this order, so the likeliest come first.
pub static CHANGES: &[&Change] = &[
    &extended_types::CHANGE,
    &outer_join_conversion::CHANGE,
    &first_rows::CHANGE,
    &subquery_conversion::CHANGE,
    &inline_sort::CHANGE,
    &read_consistency::CHANGE,
    &moment_literal::CHANGE,
    &no_udfs::CHANGE,
    &reserved_word::CHANGE,
    &restart_with::CHANGE,
    &returning_rights::CHANGE,
    &similar_alternatives::CHANGE,
    &suspend_without_returns::CHANGE,
    &time_zone_text::CHANGE,
    &system_name_length::CHANGE,
    &unicode_fss_length::CHANGE,
];

impl Upgrade {
    /// The upgrade between two major versions, with all known changes.
    pub fn between(from: u32, to: u32) -> Self {
        Self {
            from,
            to,
            known: CHANGES,
        }
    }
}

/// Every workaround with its change, in the order to try them.
pub fn workarounds() -> impl Iterator<Item = (&'static Change, &'static Workaround)> {
    let all = CHANGES.iter().copied();
    all.flat_map(|change| change.workarounds.iter().map(move |one| (change, one)))
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use itertools::Itertools;

    use super::*;
    use crate::support::files;

    #[test]
    fn each_file_with_a_change_is_registered_under_its_own_name() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/changes");
        let mut names_of_files = Vec::new();
        for file in files::within(&folder).unwrap() {
            let text = std::fs::read_to_string(&file).unwrap();
            if text.contains("\npub static CHANGE:") {
                let name = files::name_of(&file.with_extension(""));
                names_of_files.push(name.replace('_', "-"));
            }
        }
        names_of_files.sort();
        let registered = CHANGES.iter().map(|change| change.name).sorted();
        assert_eq!(registered.collect_vec(), names_of_files);
    }
}
