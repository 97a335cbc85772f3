//! The parts of the ids by which problems are accepted. An id is the same in every run and on every
//! server, so it has no engine, date, line number or name of a database.

use super::case::CaseKey;
use super::statements::ListedStatement;
use crate::sql::fingerprint::fingerprint;
use crate::support::files;

const STATEMENT_HASH_CHARACTERS: usize = 12;
const SHORT_HASH_CHARACTERS: usize = 6;
const MAX_WARNING_WORDS: usize = 12;

/// The first part of the id of a statement that fails.
pub(super) const STATEMENT_FAILS: &str = "statement-fails";

/// Gives "slower:sweep:cold". A trace is named after its file, which may have a date.
pub fn case_id(word: &str, case: &CaseKey) -> String {
    let operation = match case.is_trace() {
        true => "trace",
        false => &case.operation,
    };
    format!("{word}:{operation}:{}", case.cache)
}

/// Gives "restore-warning:function-F-is-not-defined".
pub fn warning_id(warning: &str) -> String {
    let words = warning.split(|c: char| !c.is_alphanumeric() && !"_$.".contains(c));
    let mut words: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
    let rest = words.split_off(words.len().min(MAX_WARNING_WORDS));
    let mut id = format!("restore-warning:{}", words.join("-"));
    if !rest.is_empty() {
        id += &format!(":{}", short_hash(&rest.join(" ")));
    }
    id
}

/// Gives "sql-3fa2b1c4d5e6", which statements share if they differ only in their values.
pub fn key_of_sql(sql: &str) -> String {
    key_of_digest(&files::digest(&fingerprint(sql)))
}

pub fn key_of_digest(digest: &str) -> String {
    let start: String = digest.chars().take(STATEMENT_HASH_CHARACTERS).collect();
    format!("sql-{start}")
}

/// White space has no part in the hash.
pub(super) fn short_hash(text: &str) -> String {
    let words: Vec<&str> = text.split_whitespace().collect();
    files::digest(&words)[..SHORT_HASH_CHARACTERS].to_owned()
}

/// The digest of a trace's group is the hash of its whole fingerprint already.
pub fn key_of_statement(listed: &ListedStatement) -> String {
    match &listed.sql {
        Some(sql) if listed.group.is_none() => key_of_sql(sql),
        _ => key_of_digest(&listed.digest),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::results::{Cache, WorkloadRecord};

    #[test]
    fn values_and_the_name_of_a_trace_have_no_part_in_an_id() {
        let key = key_of_sql("select a from t where id = 1");
        assert_eq!(key, key_of_sql("SELECT a\n FROM t WHERE id = 27"));
        assert_ne!(key, key_of_sql("select b from t where id = 1"));
        let case = CaseKey {
            workload: WorkloadRecord::trace(),
            ..CaseKey::new("shop", "2027-01-02", Cache::Warm)
        };
        assert_eq!(case_id("slower", &case), "slower:trace:warm");
    }
}
