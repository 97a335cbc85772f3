//! Gives ids to what a check found, and marks what is accepted.

use std::collections::HashMap;

use itertools::Itertools;

use super::acceptance::Acceptance;
use super::check::{CheckPart, CheckRecord, Grade, Problem, ProblemKind, Unchecked};
use super::ids::{key_of_sql, short_hash};

/// These stand in an id for the name of a database, and for that of a script or a trace.
const DATABASE: &str = "database";
const APPLICATION: &str = "application";

impl CheckRecord {
    /// Adds to what is accepted.
    pub fn accept(&mut self, more: &Acceptance) {
        self.accept.extend(more);
        self.mark_accepted(&self.accept.clone());
    }

    pub(super) fn mark_accepted(&mut self, list: &Acceptance) {
        let reason = |id: &str, database: &str| list.reason_for(&[id], database).map(Into::into);
        let not_proven = self.fixes.iter_mut().flat_map(|fix| &mut fix.not_proven);
        for one in self.problems.iter_mut().chain(not_proven) {
            one.accepted = reason(&one.id, &one.database).filter(|_| one.can_be_accepted());
        }
        for one in &mut self.unchecked {
            one.accepted = reason(&one.id, &one.database);
        }
    }

    /// Gives an id to all that has none, as in the record of an earlier release.
    pub fn give_ids(&mut self) {
        give_problem_ids(&mut self.problems);
        for fix in &mut self.fixes {
            give_problem_ids(&mut fix.cured);
            give_problem_ids(&mut fix.not_proven);
        }
        for one in self.unchecked.iter_mut().filter(|one| one.id.is_empty()) {
            one.id = format!("unchecked:{}:{}", one.part, subject_of_unchecked(one));
        }
    }
}

/// Problems of one object that would share an id get a hash of their source and cause, and at last a
/// number.
pub fn give_problem_ids(problems: &mut [Problem]) {
    let new = problems.iter_mut().filter(|one| one.id.is_empty());
    let groups = new.into_group_map_by(|one| {
        let place = [&one.database, &one.engine, &one.object].map(String::clone);
        (place, plain_id(one))
    });
    for ((_, id), group) in groups {
        let is_alone = group.len() == 1;
        let mut counts: HashMap<String, usize> = HashMap::new();
        for problem in group {
            let source = problem.source.as_ref().map_or("", |source| &source.text);
            let hash = short_hash(&format!("{source} {}", problem.cause));
            let count = counts.entry(hash.clone()).or_default();
            *count += 1;
            problem.id = match *count {
                _ if is_alone => id.clone(),
                1 => format!("{id}:{hash}"),
                number => format!("{id}:{hash}-{number}"),
            };
        }
    }
}

/// A statement's id has no change, so that a check and a lab give it the same one. A mild problem
/// has its grade, so that accepting it does not accept a worse one later.
fn plain_id(problem: &Problem) -> String {
    let mut parts = vec![problem.kind.to_string(), subject_of(problem)];
    if !is_a_statement(&problem.object) {
        parts.extend(problem.change.clone());
    }
    if let (ProblemKind::DynamicSqlFails | ProblemKind::Suspect, Some(source)) =
        (problem.kind, &problem.source)
    {
        parts.push(short_hash(&source.text));
    }
    if !problem.is_at_least(Grade::OBJECTS) {
        parts.push(problem.grade.to_string());
    }
    parts.join(":")
}

fn subject_of(problem: &Problem) -> String {
    match &problem.statement_key {
        Some(key) => key.clone(),
        // An earlier release quotes the statement in its evidence.
        None if is_a_statement(&problem.object) => {
            let quoted = problem.evidence.split('`').nth(1);
            let sql = problem.statement.as_deref().or(quoted);
            key_of_sql(sql.unwrap_or(&problem.evidence))
        }
        None if problem.kind == ProblemKind::StatementFails => APPLICATION.to_owned(),
        None if problem.object == problem.database => DATABASE.to_owned(),
        None => problem.object.clone(),
    }
}

fn subject_of_unchecked(one: &Unchecked) -> &str {
    match (&one.statement_key, one.part) {
        (Some(key), _) => key,
        (None, CheckPart::Statements | CheckPart::TracedStatements) => APPLICATION,
        _ if one.object == one.database => DATABASE,
        _ => &one.object,
    }
}

impl Problem {
    pub fn is_of_a_statement(&self) -> bool {
        is_a_statement(&self.object)
    }
}

/// Whether the object is a file and a line, such as `app.sql:12`.
fn is_a_statement(object: &str) -> bool {
    let line = object.rsplit_once(':').map(|(_, line)| line);
    line.is_some_and(|line| line.parse::<usize>().is_ok())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn problem(grade: &str, kind: &str, object: &str, source: &str) -> Value {
        json!({
            "database": "shop-0102", "engine": "5.0.4", "grade": grade, "kind": kind,
            "object": object, "cause": "", "evidence": "`select 1 from t` fails.", "remedy": "",
            "source": { "object": object, "line": 1, "text": source },
        })
    }

    fn record(problems: &[Value]) -> CheckRecord {
        serde_json::from_value(json!({ "problems": problems })).unwrap()
    }

    fn ids(problems: &[Value]) -> Vec<String> {
        let problems = record(problems).problems.into_iter();
        problems.map(|one| one.id).collect()
    }

    #[test]
    fn an_id_has_no_database_and_no_line() {
        let found = ids(&[
            problem("changes", "ownership", "shop-0102", ""),
            problem("note", "run-fails", "P", ""),
            problem("breaks", "statement-fails", "monday.log:12", ""),
        ]);
        let statement = format!("statement-fails:{}", key_of_sql("select 2 from t"));
        assert_eq!(
            found,
            ["ownership:database", "run-fails:P:note", &statement]
        );
    }

    #[test]
    fn problems_of_one_object_have_different_ids() {
        let all = ["a", "b", "b"].map(|text| problem("breaks", "dynamic-sql-fails", "P", text));
        assert!(ids(&all).iter().all_unique());
        assert_eq!(ids(&all[..2])[1], ids(&all[1..2])[0]);
    }

    #[test]
    fn a_pattern_leaves_a_failed_restore_standing() {
        let mut record = record(&[
            problem("stops-restore", "restore-fails", "T", ""),
            problem("breaks", "udf", "F", ""),
        ]);
        record.accept(&Acceptance::of_ids(&["*"]));
        let reasons = record.problems.iter().map(|one| one.accepted.as_deref());
        assert_eq!(reasons.collect_vec(), [None, Some("known")]);
    }
}
