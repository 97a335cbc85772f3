//! The figures of each table and index, and a database's garbage, from the output of gstat.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

/// gstat's figures by their names in lower case, such as `data pages`.
#[derive(Debug, Default)]
pub struct Figures(BTreeMap<String, f64>);

/// One table. Its indices go by their `RDB$INDEX_ID`.
#[derive(Debug, Default)]
pub struct TableStatistics {
    pub figures: Figures,
    pub indices: BTreeMap<u32, Figures>,
}

impl Figures {
    pub fn get(&self, name: &str) -> f64 {
        self.0.get(name).copied().unwrap_or(0.0)
    }

    pub fn count(&self, name: &str) -> u64 {
        self.get(name) as u64
    }

    fn add_line(&mut self, line: &str) {
        for (name, value) in line.split(',').filter_map(|part| part.split_once(':')) {
            if let Ok(number) = value.trim().parse() {
                self.0.entry(name.trim().to_lowercase()).or_insert(number);
            }
        }
    }
}

/// The tables go by their `RDB$RELATION_ID`, so that no name has to be read.
pub fn parse(output: &str) -> BTreeMap<u32, TableStatistics> {
    static HEADING: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\((\d+)\) *$").expect("constant"));
    let mut tables: BTreeMap<u32, TableStatistics> = BTreeMap::new();
    let mut table = 0;
    let mut index = None;
    for line in output.lines() {
        let number = HEADING
            .captures(line)
            .and_then(|found| found[1].parse::<u32>().ok());
        match number {
            Some(number) if line.starts_with("    Index ") => index = Some(number + 1),
            Some(number) => (table, index) = (number, None),
            None if table == 0 => {}
            None => {
                let own = tables.entry(table).or_default();
                match index {
                    Some(index) => own.indices.entry(index).or_default().add_line(line),
                    None => own.figures.add_line(line),
                }
            }
        }
    }
    tables
}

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
    fn tables_and_indices_go_by_their_numbers() {
        let output = "Data pages: 9\nA (1), B (128)\n    Data pages: 24, average fill: 70%\n\n    \
            Index I (7) (0)\n\tRoot page: 190, depth: 2, leaf buckets: 3, nodes: 3000\n";
        let tables = parse(output);
        assert_eq!(tables[&128].figures.count("data pages"), 24);
        assert_eq!(tables[&128].indices[&1].count("depth"), 2);
    }

    #[test]
    fn a_tables_name_cannot_pass_for_garbage() {
        let statistics = "total versions: 99 (128)\n    \
            Average version length: 9.00, total versions: 5, max \
             versions: 1 \n";
        assert_eq!(Garbage::parse(statistics).old_versions, 5);
    }
}
