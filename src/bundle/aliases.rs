//! Neutral names, and the filter that lets through only text whose every word is accounted for.

use std::collections::BTreeMap;

use regex::Regex;

pub struct Aliases {
    keeps_names: bool,
    /// By kind, each real name with its alias.
    given: BTreeMap<String, Vec<(String, String)>>,
}

impl Aliases {
    pub fn new(keeps_names: bool) -> Self {
        Self { keeps_names, given: BTreeMap::new() }
    }

    /// `table-1` for the first table, and the same again whenever that one comes up.
    pub fn of(&mut self, kind: &str, name: &str) -> String {
        self.chosen(kind, name, |taken| format!("{kind}-{}", taken.len() + 1))
    }

    /// `choose` is told the aliases of this kind so far.
    pub fn chosen(&mut self, kind: &str, name: &str, choose: impl FnOnce(&[&String]) -> String) -> String {
        // These may be the user's data, or say nothing to a reader, so they go even when names stay.
        if ["path", "hidden"].contains(&kind) {
            return format!("({kind})");
        }
        if self.keeps_names {
            return name.to_owned();
        }
        let given = self.given.entry(kind.to_owned()).or_default();
        if let Some((_, alias)) = given.iter().find(|(real, _)| real == name) {
            return alias.clone();
        }
        let alias = choose(&given.iter().map(|(_, alias)| alias).collect::<Vec<_>>());
        given.push((name.to_owned(), alias.clone()));
        alias
    }

    pub fn given(&self, kind: &str) -> impl Iterator<Item = &(String, String)> {
        self.given.get(kind).into_iter().flatten().filter(|(real, alias)| real != alias)
    }

    /// `None` unless a template matches the whole line. Each named group is replaced by its alias of that kind.
    pub fn line(&mut self, line: &str, templates: &Templates) -> Option<String> {
        let (template, found) = templates.0.iter().find_map(|template| Some((template, template.captures(line)?)))?;
        let (mut text, mut copied) = (String::new(), 0);
        for (kind, part) in template.capture_names().flatten().filter_map(|kind| Some((kind, found.name(kind)?))) {
            text += &line[copied..part.start()];
            text += &self.of(kind, part.as_str());
            copied = part.end();
        }
        Some(text + &line[copied..])
    }

    /// An engine's messages can quote rows, so a line that is not known is left out, and not merely searched for names.
    pub fn text(&mut self, text: &str, templates: &Templates) -> String {
        let lines: Vec<Option<String>> = text.lines().map(|line| self.line(line.trim_end(), templates)).collect();
        let stretch = |lines: &[Option<String>]| match lines {
            [Some(line)] => format!("{line}\n"),
            _ => format!("[{} left out]\n", crate::units::counted(lines.len(), "line")),
        };
        lines.chunk_by(|a, b| a.is_none() && b.is_none()).map(stretch).collect()
    }
}

pub struct Templates(Vec<Regex>);

impl Templates {
    pub fn new(patterns: &[&str]) -> Self {
        Self(patterns.iter().map(|pattern| Regex::new(&format!("(?s)^(?:{pattern})$")).expect("constant")).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::firebird::messages::HARMLESS;

    #[test]
    fn only_known_lines_pass_and_their_names_are_replaced() {
        let log = "APP45\tThu Sep 10 01:45:07 2026\n\tDatabase: D:\\PAYROLL.FDB\n\tError: Page 7 is an orphan\n\
                   gbak: ERROR:    Problematic key value is (\"NAME\" = 'Smith')\nSmith\n\
                   08:39:47.79 Relation 130 (PAY (NET)) : 2 ERRORS found\n08:39:47.79 Relation 130 (PAY (NET))";
        let filtered = |keeps_names| Aliases::new(keeps_names).text(log, &Templates::new(HARMLESS));
        assert_eq!(
            filtered(false),
            "host-1\tThu Sep 10 01:45:07 2026\n\tDatabase: (path)\n\tError: Page 7 is an orphan\n[2 lines left out]\n\
             08:39:47.79 Relation 130 (table-1) : 2 ERRORS found\n08:39:47.79 Relation 130 (table-1)\n"
        );
        assert!(filtered(true).contains("PAY (NET)") && !filtered(true).contains("Smith"));
    }
}
