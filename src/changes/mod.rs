//! The changes between versions that fblab knows, one in each file. Checks, scripts and traces all
//! ask this list. `change.rs` says what a file holds.

mod change;
mod date_texts;
mod diagnosis;
mod fix;
mod fix_context;
mod literal_types;
mod reserved_names;
pub mod restore_failures;
mod sequence_ddl;
mod signs;

mod bad_timestamp_code;
mod built_in_wins;
mod commit_retain_rows;
mod cursor_column_names;
mod date_text_separators;
mod dateadd_fraction;
mod dates_in_list;
mod daylight_saving_arithmetic;
mod dbkey_table_name;
mod decimal_math;
pub mod extended_types;
mod first_rows;
mod float_precision;
mod inline_sort;
mod keyword_function_name;
mod left_chain_predicate;
mod list_order;
mod long_names;
mod long_system_names;
mod maxvalue_text;
mod merge_key_twice;
mod mixed_in_list;
mod mixed_joins;
mod moment_literal;
mod monitoring_time_zone;
pub mod no_udfs;
mod not_null_twice;
mod number_against_text;
mod outer_join_conversion;
mod overflow_code;
mod plain_restart;
mod plugin_schemas;
mod qualified_names;
mod read_consistency;
pub mod reserved_word;
mod restart_with;
mod returning_cursor;
pub mod returning_rights;
mod schema_for_database;
mod secondary_files;
mod similar_alternatives;
mod similar_repeat_limit;
mod source_removal;
mod start_with;
mod stddev_of_product;
mod subquery_conversion;
mod substring_similar;
mod suspend_without_returns;
mod system_name_length;
mod system_routines;
mod system_table_writes;
mod time_text_separators;
mod time_zone_text;
pub mod udf_hides_built_in;
pub mod udf_replacements;
pub mod unicode_fss_length;
mod update_conflict_code;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::firebird::versions::Feature;

pub use change::{
    Change, Example, FailedSql, LookAlike, Mend, OtherResult, Precondition, SessionSql, Sign,
    SuspectSql, Symptom, Workaround,
};
pub use diagnosis::{Diagnosis, Place, Upgrade};
pub use fix::{Edit, Fix, SqlToFix, edited};

/// Workarounds are tried in this order, so the likeliest come first.
pub static CHANGES: &[&Change] = &[
    &extended_types::CHANGE,
    &outer_join_conversion::CHANGE,
    &first_rows::CHANGE,
    &subquery_conversion::CHANGE,
    &inline_sort::CHANGE,
    &read_consistency::CHANGE,
    &bad_timestamp_code::CHANGE,
    &built_in_wins::CHANGE,
    &commit_retain_rows::CHANGE,
    &cursor_column_names::CHANGE,
    &date_text_separators::CHANGE,
    &dateadd_fraction::CHANGE,
    &dates_in_list::CHANGE,
    &daylight_saving_arithmetic::CHANGE,
    &dbkey_table_name::CHANGE,
    &decimal_math::CHANGE,
    &float_precision::CHANGE,
    &keyword_function_name::CHANGE,
    &left_chain_predicate::CHANGE,
    &list_order::CHANGE,
    &long_names::CHANGE,
    &long_system_names::CHANGE,
    &maxvalue_text::CHANGE,
    &merge_key_twice::CHANGE,
    &mixed_in_list::CHANGE,
    &mixed_joins::CHANGE,
    &moment_literal::CHANGE,
    &monitoring_time_zone::CHANGE,
    &no_udfs::CHANGE,
    &not_null_twice::CHANGE,
    &number_against_text::CHANGE,
    &overflow_code::CHANGE,
    &plain_restart::CHANGE,
    &plugin_schemas::CHANGE,
    &qualified_names::CHANGE,
    &reserved_word::CHANGE,
    &restart_with::CHANGE,
    &returning_cursor::CHANGE,
    &returning_rights::CHANGE,
    &schema_for_database::CHANGE,
    &secondary_files::CHANGE,
    &similar_alternatives::CHANGE,
    &similar_repeat_limit::CHANGE,
    &source_removal::CHANGE,
    &start_with::CHANGE,
    &stddev_of_product::CHANGE,
    &substring_similar::CHANGE,
    &suspend_without_returns::CHANGE,
    &system_name_length::CHANGE,
    &system_routines::CHANGE,
    &system_table_writes::CHANGE,
    &time_text_separators::CHANGE,
    &time_zone_text::CHANGE,
    &udf_hides_built_in::CHANGE,
    &unicode_fss_length::CHANGE,
    &update_conflict_code::CHANGE,
];

impl Upgrade {
    /// The upgrade between two major versions, with all known changes.
    pub fn between(from: u32, to: u32) -> Self {
        Self {
            from,
            to,
            gains_schemas: !Feature::Schemas.is_in(from) && Feature::Schemas.is_in(to),
            known: CHANGES,
        }
    }
}

impl Serialize for Change {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.name.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for &'static Change {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        let known = CHANGES.iter().find(|change| change.name == name);
        known.copied().ok_or_else(|| de::Error::custom(name))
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
    fn each_mend_has_something_to_apply() {
        for change in CHANGES {
            let Example {
                objects, script, ..
            } = change.example;
            let can_be_applied = match change.example.mend {
                Mend::AfterTheUpgrade(mended) => mended != script,
                Mend::Setting => !change.workarounds.is_empty(),
                Mend::Edits(edits) => edits
                    .iter()
                    .all(|(old, _)| objects.contains(old) || script.contains(old)),
            };
            assert!(can_be_applied, "{}", change.name);
        }
    }

    #[test]
    fn a_repeated_condition_explains_more_work_only_on_firebird_5() {
        let example = &left_chain_predicate::CHANGE.example;
        let explain = |to, sql: &str| Upgrade::between(3, to).explain_work(sql)?.change();
        assert_eq!(
            explain(5, example.script),
            Some(&left_chain_predicate::CHANGE)
        );
        assert_eq!(explain(4, example.script), None);
        assert_eq!(explain(5, &example.mended(example.script)), None);
    }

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
