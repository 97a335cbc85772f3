//! The garbage in a database, from the output of gstat.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

static VERSIONS: LazyLock<Regex> = LazyLock::new(|| {
    whole_line(r"Average version length: [\d.]+, total versions: (?<all>\d+), max versions: \d+")
});
static PAGES: LazyLock<Regex> = LazyLock::new(|| {
    whole_line(r"Primary pages: (?<all>\d+), secondary pages: \d+, swept pages: (?<swept>\d+)")
});

/// What a sweep will meet in the user's tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Garbage {
    pub old_versions: u64,
    pub primary_pages: u64,
    /// A sweep skips these.
    pub swept_pages: u64,
}

impl Garbage {
    pub fn parse(statistics: &str) -> Self {
        Self {
            old_versions: total(statistics, &VERSIONS, "all"),
            primary_pages: total(statistics, &PAGES, "all"),
            swept_pages: total(statistics, &PAGES, "swept"),
        }
    }
}

/// A table's name stands at the start of its line, so it cannot pass for one of these.
fn whole_line(pattern: &str) -> Regex {
    Regex::new(&format!("(?m)^ +{pattern} *$")).expect("the pattern is constant")
}

fn total(statistics: &str, line: &Regex, group: &str) -> u64 {
    line.captures_iter(statistics)
        .filter_map(|found| found[group].parse::<u64>().ok())
        .sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tables_name_cannot_pass_for_garbage() {
        let statistics = "total versions: 99 (128)\n    \
            Average version length: 9.00, total versions: 5, max \
             versions: 1 \n";
        assert_eq!(Garbage::parse(statistics).old_versions, 5);
    }
}
