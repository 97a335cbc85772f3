//! Very long names would fill the short report, so it cuts their middle out.

use std::cmp::Reverse;

use console::measure_text_width;

use crate::results::LabRecord;

const MAX_NAME_COLUMNS: usize = 30;

/// This holds a lab's long names with their short forms, the longest first.
pub struct ShortNames(Vec<(String, String)>);

impl ShortNames {
    pub fn of(lab: &LabRecord) -> Self {
        let mut names: Vec<&str> = lab.engines.iter().map(|one| one.name.as_str()).collect();
        names.extend(lab.databases.iter().map(|one| one.name.as_str()));
        names.extend(lab.method.operations.iter().map(String::as_str));
        names.sort_by_key(|name| (Reverse(name.len()), *name));
        names.dedup();
        let short = distinctly_cut(&names, MAX_NAME_COLUMNS);
        let pairs = names.into_iter().map(str::to_owned).zip(short);
        Self(pairs.filter(|(name, short)| name != short).collect())
    }

    pub fn apply(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for (name, short) in &self.0 {
            text = text.replace(name, short);
        }
        text
    }
}

/// Cuts each name to `columns`. Different names that would then read the same get a number.
pub fn distinctly_cut(names: &[&str], columns: usize) -> Vec<String> {
    let mut cut = Vec::new();
    for name in names {
        let short = without_middle(name, columns);
        let mut alike: Vec<&str> = names.to_vec();
        alike.retain(|other| without_middle(other, columns) == short);
        alike.sort_unstable();
        alike.dedup();
        if alike.len() == 1 {
            cut.push(short);
            continue;
        }
        let suffix = format!(" [{}]", alike.partition_point(|other| other < name) + 1);
        cut.push(without_middle(name, columns.saturating_sub(suffix.len())) + &suffix);
    }
    cut
}

/// Names of one lab tend to differ at their start or at their end.
pub fn without_middle(text: &str, columns: usize) -> String {
    if measure_text_width(text) <= columns {
        return text.to_owned();
    }
    let characters: Vec<char> = text.chars().collect();
    for kept in (1..columns.min(characters.len())).rev() {
        let start = &characters[..kept.div_ceil(2)];
        let end = &characters[characters.len() - kept / 2..];
        let short: String = start.iter().chain(&['…']).chain(end).collect();
        if measure_text_width(&short) <= columns {
            return short;
        }
    }
    "…".to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn different_names_stay_different() {
        let names = [
            "north_1_orders",
            "north_2_orders",
            "south_1_orders",
            "short",
        ];
        let expected = ["nor…rs [1]", "nor…rs [2]", "south…ders", "short"];
        assert_eq!(distinctly_cut(&names, 10), expected);
    }
}
