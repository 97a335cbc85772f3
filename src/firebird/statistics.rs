//! The figures of each table and index, from the output of gstat.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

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
}
