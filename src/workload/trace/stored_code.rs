//! What a database's stored code can run and write. Objects go by their own names alone, so like names
//! in several schemas count as one.

use std::collections::{BTreeSet, HashMap, HashSet};

use itertools::Itertools;

use super::ordering::Group;
use crate::firebird::schema::{Name, ObjectKind, Schema, TableKind, Trigger, TriggerEvent};
use crate::firebird::sql::{
    dynamic_statements, fingerprint, own_name, tokens, with_question_marks,
};

/// The statements that one `EXECUTE STATEMENT` can give.
#[derive(Clone)]
pub struct Pattern {
    /// The statements' fingerprint, or its start.
    pub start: String,
    pub is_whole: bool,
}

#[derive(Default)]
pub struct StoredCode {
    /// There is an entry for each routine and trigger.
    patterns: HashMap<String, Vec<Pattern>>,
    uses: HashMap<String, Vec<String>>,
    /// The tables that code changes. Code with no source has no entry, and may change all it uses.
    targets: HashMap<String, HashSet<String>>,
    /// The triggers of each table.
    triggers: HashMap<String, Vec<String>>,
    /// The statements of the database triggers, which run outside any statement. Those of the
    /// triggers on connect are apart.
    pub of_the_database: Vec<Pattern>,
    pub of_the_login: Vec<Pattern>,
}

/// All that some code may run, read and write.
#[derive(Default)]
pub struct Reach<'a> {
    pub names: BTreeSet<String>,
    pub written: BTreeSet<String>,
    pub patterns: Vec<&'a Pattern>,
    has_code: bool,
}

impl StoredCode {
    /// `database_triggers` are those whose statements are not to be replayed, as DDL names them.
    pub fn of(schema: &Schema, database_triggers: &[String]) -> Self {
        let mut code = Self::default();
        for routine in &schema.routines {
            let is_udf = routine.external.as_ref().is_some_and(|one| one.is_udf);
            if routine.package.is_none() && !is_udf {
                code.add_source(&routine.name, routine.source.as_deref());
            }
        }
        for package in &schema.packages {
            code.add_source(&package.name, package.body.as_deref());
        }
        let mut of_the_database = Vec::new();
        for trigger in &schema.triggers {
            code.add_source(&trigger.name, trigger.source.as_deref());
            if let TriggerEvent::Row { table, .. } = &trigger.event {
                let triggers = code.triggers.entry(table.own.clone()).or_default();
                triggers.push(trigger.name.own.clone());
            } else if database_triggers.contains(&schema.name_in_ddl(&trigger.name)) {
                of_the_database.push(trigger);
            }
        }
        // A computed column goes by its table's name, so the table uses what that column does.
        for (user, used) in schema.dependencies.all() {
            code.add_use(&user.name, &used.name);
        }
        for table in schema.tables.values() {
            for column in &table.columns {
                let domain = ObjectKind::Domain.named(&column.domain);
                for used in schema.dependencies.used_by(&domain) {
                    code.add_use(&table.name, &used.name);
                }
            }
            if table.kind != TableKind::View {
                code.targets.entry(table.name.own.clone()).or_default();
            }
        }
        code.add_constraints(schema);
        let (on_connect, others): (Vec<_>, Vec<_>) = of_the_database
            .into_iter()
            .partition(|trigger| trigger.event == TriggerEvent::Connect);
        code.of_the_login = code.patterns_of(&on_connect);
        code.of_the_database = code.patterns_of(&others);
        code
    }

    /// A CHECK and the action of a foreign key are triggers too.
    fn add_constraints(&mut self, schema: &Schema) {
        let mut add = |table: &Name, constraint: &Name, written: Option<&Name>| {
            let triggers = self.triggers.entry(table.own.clone()).or_default();
            triggers.push(constraint.own.clone());
            let targets = self.targets.entry(constraint.own.clone()).or_default();
            targets.extend(written.map(|name| name.own.clone()));
        };
        for check in &schema.checks {
            add(&check.table, &check.name, None);
        }
        let checks: HashSet<&Name> = schema.checks.iter().map(|check| &check.name).collect();
        for (user, used) in schema.dependencies.all() {
            let is_an_action = user.kind == ObjectKind::Constraint && !checks.contains(&user.name);
            let Some(child) = schema.tables.get(&used.name).filter(|_| is_an_action) else {
                continue;
            };
            let all_used = schema.dependencies.used_by(user);
            let keys = child
                .columns
                .iter()
                .filter_map(|one| one.references.as_ref());
            for (parent, _) in keys.filter(|key| all_used.iter().any(|one| one.name == key.0)) {
                add(parent, &user.name, Some(&child.name));
            }
        }
    }

    /// Whether the pattern fits few statements: it is whole, or names a table or a routine.
    pub fn is_narrow(&self, pattern: &Pattern) -> bool {
        let mut names = tokens(&pattern.start).filter_map(|token| token.name());
        pattern.is_whole || names.any(|name| self.targets.contains_key(&name))
    }

    fn patterns_of(&self, triggers: &[&Trigger]) -> Vec<Pattern> {
        let reach = self.reached_by_triggers(triggers.iter().map(|trigger| &trigger.name));
        reach.patterns.into_iter().cloned().collect()
    }

    /// Code with no source may run anything.
    fn add_source(&mut self, name: &Name, source: Option<&str>) {
        let patterns = self.patterns.entry(name.own.clone()).or_default();
        let Some(source) = source else {
            return patterns.push(Pattern::anything());
        };
        patterns.extend(patterns_in(source));
        let texts = patterns.iter().map(|pattern| pattern.start.as_str());
        let named = texts.clone().flat_map(tokens).filter_map(|one| one.name());
        self.uses.entry(name.own.clone()).or_default().extend(named);
        let targets = self.targets.entry(name.own.clone()).or_default();
        targets.extend(texts.chain([source]).flat_map(changed_tables));
    }

    fn add_use(&mut self, user: &Name, used: &Name) {
        let uses = self.uses.entry(user.own.clone()).or_default();
        uses.push(used.own.clone());
    }

    pub fn reached_by(&self, group: &Group) -> Reach<'_> {
        let names = tokens(&group.fingerprint).filter_map(|token| token.name());
        self.reached_from(names.map(|name| (name, !group.is_query())).collect())
    }

    pub fn reached_by_triggers<'n>(&self, names: impl IntoIterator<Item = &'n Name>) -> Reach<'_> {
        let names = names.into_iter().map(|name| (name.own.clone(), false));
        self.reached_from(names.collect())
    }

    /// Each name comes with whether the object may be changed, which fires its triggers.
    fn reached_from(&self, mut waiting: Vec<(String, bool)>) -> Reach<'_> {
        let mut reach = Reach::default();
        while let Some((name, is_written)) = waiting.pop() {
            let is_new = reach.names.insert(name.clone());
            let is_newly_written = is_written && reach.written.insert(name.clone());
            if !is_new && !is_newly_written {
                continue;
            }
            let own = self.patterns.get(&name);
            reach.has_code |= own.is_some();
            reach
                .patterns
                .extend(own.filter(|_| is_new).into_iter().flatten());
            let triggers = self.triggers.get(&name).filter(|_| is_written);
            for next in self.uses.get(&name).into_iter().chain(triggers).flatten() {
                let targets = self.targets.get(&name);
                let may_write = is_written || own.is_some();
                let writes = targets.map_or(may_write, |targets| targets.contains(next));
                waiting.push((next.clone(), writes));
            }
        }
        reach
    }

    /// Whether no later statement can depend on it.
    pub fn only_reads(&self, group: &Group) -> bool {
        group.is_plain_query()
            && (group.only_reads == Some(true) || !self.reached_by(group).has_code)
    }
}

/// The names after `INSERT INTO`, `MERGE INTO`, `UPDATE` and `DELETE FROM`.
fn changed_tables(sql: &str) -> impl Iterator<Item = String> {
    let all = tokens(sql).collect_vec();
    (0..all.len()).filter_map(move |at| match &all[at..] {
        [verb, rest @ ..] if verb.is("UPDATE") || verb.is("INTO") => own_name(rest),
        [verb, from, rest @ ..] if verb.is("DELETE") && from.is("FROM") => own_name(rest),
        _ => None,
    })
}

impl Pattern {
    fn anything() -> Self {
        Self {
            start: String::new(),
            is_whole: false,
        }
    }

    pub fn matches(&self, group: &Group) -> bool {
        if self.is_whole {
            return group.fingerprint == self.start;
        }
        group.fingerprint.starts_with(&self.start)
    }
}

/// A text that is not whole may end in the middle of a word or of a list.
pub fn patterns_in(source: &str) -> impl Iterator<Item = Pattern> + use<> {
    dynamic_statements(source).into_iter().map(|dynamic| {
        let mut start = fingerprint(&with_question_marks(&dynamic.text));
        if !dynamic.is_whole {
            start.truncate(start.trim_end_matches([' ', ',', '-']).len());
        }
        Pattern {
            start,
            is_whole: dynamic.is_whole,
        }
    })
}
