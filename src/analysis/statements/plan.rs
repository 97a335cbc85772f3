//! Query plans, without what versions merely print differently.

use std::collections::BTreeMap;
use std::fmt;
use std::iter::Peekable;
use std::sync::LazyLock;

use regex::Regex;

/// No engine nests a plan this deep. Below it, brackets count as words.
const MAX_DEPTH: usize = 64;
const JOIN: &str = "JOIN";
const NATURAL: &str = "NATURAL";
const INDENT: &str = "  ";

/// Positions in a block, the default schemas, and the buffer that 5.0 gives to `RETURNING`.
static NOISE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"-- line \d+, column \d+|"(?:PUBLIC|SYSTEM)"\.|PLAN \(Local_Table NATURAL\)"#;
    Regex::new(pattern).expect("constant")
});
static TOKEN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?:"(?:[^"]|"")*"\.?)+|[(),]|[^\s(),"]+"#).expect("constant"));

/// Some words, and the list in brackets after them: `JOIN (…)`, `T INDEX (…)` or `T NATURAL`.
#[derive(Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct PlanStep {
    words: Vec<String>,
    parts: Vec<PlanStep>,
}

/// Compares two plans of one statement. `JOIN (JOIN (D, X), W)` is the same as `JOIN (D, X, W)`.
pub fn is_same_plan(first: &str, second: &str) -> bool {
    if first == second {
        return true;
    }
    let mut first = steps_of(first);
    let mut second = steps_of(second);
    forget_unshared_names(&mut first, &mut second);
    // Versions print the plans of a statement's sub-queries in different orders.
    first.sort();
    second.sort();
    first == second
}

/// A line for each table, indented under what joins or sorts it.
pub fn plan_lines(plan: &str) -> Vec<String> {
    let mut lines = Vec::new();
    for step in steps_of(plan) {
        step.add_lines(0, &mut lines);
    }
    lines
}

/// Before 5.0, a procedure goes by its name and not its alias in a sub-query that the engine copies,
/// as for `NOT IN` or `BETWEEN`.
///
/// A statement always reads the same sources. So if one plan scans a name more often than the other,
/// that is either such a spelling, or a change that also shows without the name.
fn forget_unshared_names(first: &mut [PlanStep], second: &mut [PlanStep]) {
    let first = scans_in(first);
    let second = scans_in(second);
    let in_first = count_by_words(&first);
    let in_second = count_by_words(&second);
    for scan in first.into_iter().chain(second) {
        if in_first.get(&scan.words) != in_second.get(&scan.words) {
            scan.words = vec![NATURAL.to_owned()];
        }
    }
}

/// The steps at any depth that read a whole table or a procedure.
fn scans_in(steps: &mut [PlanStep]) -> Vec<&mut PlanStep> {
    let mut scans = Vec::new();
    for step in steps {
        if step.is_scan() {
            scans.push(step);
        } else {
            scans.extend(scans_in(&mut step.parts));
        }
    }
    scans
}

fn count_by_words(steps: &[&mut PlanStep]) -> BTreeMap<Vec<String>, usize> {
    let mut counts = BTreeMap::new();
    for step in steps {
        *counts.entry(step.words.clone()).or_default() += 1;
    }
    counts
}

fn steps_of(plan: &str) -> Vec<PlanStep> {
    let plan = NOISE.replace_all(plan, "");
    let mut tokens = TOKEN
        .find_iter(&plan)
        .map(|token| token.as_str())
        .peekable();
    let mut whole = PlanStep::default();
    while tokens.peek().is_some() {
        whole.parts.extend(read_list(&mut tokens, 0));
    }
    whole.simplify_parts();
    whole.parts
}

/// Reads up to the closing bracket, or to the end of a plan that was cut short.
fn read_list<'a>(
    tokens: &mut Peekable<impl Iterator<Item = &'a str>>,
    depth: usize,
) -> Vec<PlanStep> {
    let mut list = Vec::new();
    let mut step = PlanStep::default();
    while let Some(token) = tokens.next_if(|&token| token != ")") {
        match token {
            "(" if depth < MAX_DEPTH => {
                step.parts = read_list(tokens, depth + 1);
                list.push(std::mem::take(&mut step));
            }
            "," | "PLAN" => list.push(std::mem::take(&mut step)),
            word => step.words.push(word.replace('"', "")),
        }
    }
    tokens.next();
    list.push(step);
    list.retain(|step| *step != PlanStep::default());
    list
}

impl PlanStep {
    fn is_join(&self) -> bool {
        self.words == [JOIN]
    }

    fn is_scan(&self) -> bool {
        self.words.last().is_some_and(|word| word == NATURAL)
    }

    fn is_index_list(&self) -> bool {
        self.words.last().is_some_and(|word| word == "INDEX")
    }

    fn simplify_parts(&mut self) {
        for mut part in std::mem::take(&mut self.parts) {
            part.simplify_parts();
            if self.absorbs(&part) {
                self.parts.append(&mut part.parts);
            } else {
                self.parts.push(part);
            }
        }
        if self.is_index_list() {
            self.simplify_indices();
        }
    }

    /// Before 5.0, an index is listed for each value of an `IN`, also if it gives the order.
    fn simplify_indices(&mut self) {
        self.parts.sort();
        self.parts.dedup();
        if let [.., order, ordering, _] = &self.words[..]
            && let [only] = &self.parts[..]
            && order == "ORDER"
            && only.words == [ordering.as_str()]
        {
            self.words.pop();
            self.parts.clear();
        }
    }

    /// Bare brackets around several steps are a union, which is one input of a join.
    fn absorbs(&self, part: &Self) -> bool {
        let has_one_input = self.words.is_empty() || self.words == ["SORT"];
        match part.parts.len() {
            0 => false,
            1 => part.words.is_empty() || part.is_join(),
            _ if part.words.is_empty() => has_one_input,
            _ => part.is_join() && self.is_join(),
        }
    }

    fn add_lines(&self, depth: usize, lines: &mut Vec<String>) {
        let indent = INDENT.repeat(depth);
        if self.is_index_list() {
            lines.push(format!("{indent}{self}"));
            return;
        }
        if self.words.is_empty() {
            lines.push(format!("{indent}UNION"));
        } else {
            lines.push(format!("{indent}{}", self.words.join(" ")));
        }
        for part in &self.parts {
            part.add_lines(depth + 1, lines);
        }
    }
}

impl fmt::Display for PlanStep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.words.join(" "))?;
        if self.parts.is_empty() {
            return Ok(());
        }
        let parts: Vec<String> = self.parts.iter().map(ToString::to_string).collect();
        write!(f, " ({})", parts.join(", "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_spelling_is_the_same_plan() {
        for [first, second] in [
            [
                "PLAN JOIN (JOIN (D NATURAL, X INDEX (I)), W INDEX (J))",
                "PLAN JOIN (D NATURAL, X INDEX (I), W INDEX (J))",
            ],
            ["PLAN SORT ((T NATURAL))", "PLAN SORT (T NATURAL)"],
            ["PLAN (T INDEX (A, B, B))", "PLAN (T INDEX (B, A))"],
            ["PLAN (T ORDER K INDEX (K, K))", "PLAN (T ORDER K)"],
            [
                "PLAN (T NATURAL)",
                "PLAN (T NATURAL) PLAN (Local_Table NATURAL)",
            ],
            ["PLAN (T NATURAL)", r#"PLAN ("PUBLIC"."T" NATURAL)"#],
            [
                "PLAN (RDB$FIELDS INDEX (RDB$INDEX_2))",
                r#"PLAN ("SYSTEM"."RDB$FIELDS" INDEX ("SYSTEM"."RDB$INDEX_2"))"#,
            ],
            [
                "PLAN (A NATURAL) PLAN (B NATURAL)",
                "-- line 2, column 3 PLAN (B NATURAL, A NATURAL)",
            ],
        ] {
            assert!(is_same_plan(first, second), "{first}");
        }
    }

    #[test]
    fn another_order_method_or_index_is_another_plan() {
        let plan = "PLAN JOIN (A NATURAL, B INDEX (I))";
        for other in [
            "PLAN JOIN (B INDEX (I), A NATURAL)",
            "PLAN HASH (A NATURAL, B INDEX (I))",
            "PLAN JOIN (A NATURAL, B INDEX (J))",
            "PLAN JOIN (A NATURAL, B ORDER I)",
            "PLAN SORT (JOIN (A NATURAL, B INDEX (I)))",
            "PLAN JOIN (A NATURAL, B IND...",
            &"(".repeat(100_000),
        ] {
            assert!(!is_same_plan(plan, other), "{other}");
        }
    }

    #[test]
    fn a_procedure_may_go_by_its_name_or_by_its_alias() {
        let by_name = "PLAN (Q NATURAL) PLAN (Q NATURAL) PLAN JOIN (Q NATURAL, T INDEX (I))";
        let by_alias = "PLAN (X NATURAL) PLAN (D X NATURAL) PLAN JOIN (Q NATURAL, T INDEX (I))";
        assert!(is_same_plan(by_name, by_alias));

        let plan = "PLAN JOIN (A NATURAL, B NATURAL, Q NATURAL)";
        for other in [
            "PLAN JOIN (B NATURAL, A NATURAL, X NATURAL)",
            "PLAN JOIN (X NATURAL, A NATURAL, B NATURAL)",
            "PLAN HASH (A NATURAL, B NATURAL, X NATURAL)",
            "PLAN JOIN (A NATURAL, B INDEX (I), X NATURAL)",
        ] {
            assert!(!is_same_plan(plan, other), "{other}");
        }
    }

    #[test]
    fn each_table_gets_a_line() {
        let lines = plan_lines(r#"PLAN SORT (JOIN ("A (1)" NATURAL, B ORDER K INDEX (I, J)))"#);
        let expected = [
            "SORT",
            "  JOIN",
            "    A (1) NATURAL",
            "    B ORDER K INDEX (I, J)",
        ];
        assert_eq!(lines, expected);
    }
}
