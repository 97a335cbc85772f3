//! These tests pin the generator's SQL, as stored labs and bundles rely on it.

use super::*;
use crate::support::files;
use crate::support::units::{Bytes, MB};

const SIZE: Bytes = Bytes(3 * MB);

fn digest_of_statements(seed: u64) -> String {
    let sql: Vec<String> = statements(SIZE, seed)
        .map(|statement| statement.sql)
        .collect();
    files::digest(&sql)
}

#[test]
fn the_seed_decides_the_rows() {
    assert_eq!(digest_of_statements(1), digest_of_statements(1));
    assert_ne!(digest_of_statements(1), digest_of_statements(2));
}

/// If other rows are meant, raise `REVISION` with this hash.
#[test]
fn the_statements_are_those_of_this_revision() {
    assert_eq!(REVISION, 1);
    assert_eq!(
        digest_of_statements(1),
        "2fd9d8e698334fb9f995ca1c86b76c1b4645981f89532b2224147932ce4adae7"
    );
}

#[test]
fn the_plain_script_stays_the_same() {
    assert_eq!(
        files::digest(&plain_script(SIZE)),
        "0a5f3f22427a037cdfef34d1676ebc63435d12d75becf779c05fe8b3b69874be"
    );
}
