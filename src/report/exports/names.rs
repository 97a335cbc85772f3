//! The names of operations in exports that go to other systems.

use std::sync::LazyLock;

use regex::Regex;

use crate::results::LabRecord;

/// A command's name loses the patterns of `-skip_data`, `-include_data` and their like for schemas.
/// Commands that differ only
/// in those get a number.
pub fn exported_operation(lab: &LabRecord, operation: &str) -> String {
    let name = without_tables(operation);
    let all = lab.method.operations.iter();
    let earlier = all.take_while(|other| *other != operation);
    match earlier
        .filter(|other| without_tables(other) == name)
        .count()
    {
        0 => name,
        count => format!("{name} ({})", count + 1),
    }
}

fn without_tables(operation: &str) -> String {
    static TABLES: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?i)( -(?:skip_[ds]|include)\w*) (?:"[^"]*"|\S+)"#).expect("constant")
    });
    TABLES.replace_all(operation, "$1").into_owned()
}
