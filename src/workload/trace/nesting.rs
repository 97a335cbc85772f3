//! Tells a client's statements from those of stored code, which a replay would run twice.
//!
//! All that lies between the start and the finish of a statement is its own doing, unless it is a
//! cursor. Between two fetches the client may run others. So inside a cursor, a statement is nested
//! only if the stored code that the cursor reaches has an `EXECUTE STATEMENT` that could give it.

use std::collections::{HashMap, HashSet};

use super::ordering::{Group, Recording};
use super::step::Execution;
use crate::firebird::schema::{Name, ObjectKind, Schema, TriggerEvent};
use crate::firebird::sql::{dynamic_statements, fingerprint, tokens, with_question_marks};

/// Stands for the table of a database trigger.
const THE_DATABASE: &str = "(database)";

/// How sure it is that a statement is nested.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    /// The stored code could give any statement of its kind.
    Possible,
    /// The statement starts as one that the stored code puts together.
    Likely,
    Certain,
}

/// The statements that one `EXECUTE STATEMENT` can give.
#[derive(Clone)]
struct Pattern {
    /// The statements' fingerprint, or its start.
    start: String,
    is_whole: bool,
}

/// What a database's stored code can run. Objects go by their names alone.
#[derive(Default)]
pub struct StoredCode {
    /// There is an entry for each routine and trigger.
    patterns: HashMap<String, Vec<Pattern>>,
    uses: HashMap<String, Vec<String>>,
    triggers: HashMap<String, Vec<String>>,
}

impl StoredCode {
    pub fn of(schema: &Schema) -> Self {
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
        for trigger in &schema.triggers {
            code.add_source(&trigger.name, trigger.source.as_deref());
            let table = match &trigger.event {
                TriggerEvent::Row { table, .. } => &table.own,
                _ => THE_DATABASE,
            };
            let triggers = code.triggers.entry(table.to_owned()).or_default();
            triggers.push(trigger.name.own.clone());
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
        }
        code
    }

    /// Code with no source may run anything.
    fn add_source(&mut self, name: &Name, source: Option<&str>) {
        let patterns = self.patterns.entry(name.own.clone()).or_default();
        match source {
            Some(source) => patterns.extend(patterns_in(source)),
            None => patterns.push(Pattern::anything()),
        }
    }

    fn add_use(&mut self, user: &Name, used: &Name) {
        let uses = self.uses.entry(user.own.clone()).or_default();
        uses.push(used.own.clone());
    }

    /// The routines and triggers that a statement may run.
    fn reached_by(&self, group: &Group) -> Vec<&[Pattern]> {
        let names = tokens(&group.fingerprint).filter_map(|token| token.name());
        self.reached_from(names.map(|name| (name, !group.is_query())).collect())
    }

    /// Each name comes with whether the object may be changed, which fires its triggers.
    fn reached_from(&self, mut waiting: Vec<(String, bool)>) -> Vec<&[Pattern]> {
        let mut visited = HashSet::new();
        let mut reached = Vec::new();
        while let Some((name, may_write)) = waiting.pop() {
            if !visited.insert((name.clone(), may_write)) {
                continue;
            }
            let own = self.patterns.get(&name);
            reached.extend(own.map(Vec::as_slice));
            let triggers = self.triggers.get(&name).filter(|_| may_write);
            let next = self.uses.get(&name).into_iter().chain(triggers).flatten();
            waiting.extend(next.map(|next| (next.clone(), may_write || own.is_some())));
        }
        reached
    }

    /// Whether no later statement can depend on it.
    pub fn only_reads(&self, group: &Group) -> bool {
        group.is_plain_query()
            && (group.only_reads == Some(true) || self.reached_by(group).is_empty())
    }
}

impl Pattern {
    fn anything() -> Self {
        Self {
            start: String::new(),
            is_whole: false,
        }
    }

    fn certainty(&self) -> Certainty {
        if self.is_whole {
            Certainty::Certain
        } else if tokens(&self.start).nth(1).is_some() {
            Certainty::Likely
        } else {
            Certainty::Possible
        }
    }

    fn matches(&self, group: &Group) -> bool {
        if self.is_whole {
            return group.fingerprint == self.start;
        }
        group.fingerprint.starts_with(&self.start)
    }
}

/// A text that is not whole may end in the middle of a word or of a list.
fn patterns_in(source: &str) -> impl Iterator<Item = Pattern> + use<> {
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

/// A statement that has not finished.
struct Outer {
    end: usize,
    /// The patterns, or `None` unless the statement may be a cursor.
    patterns: Option<Vec<Pattern>>,
}

/// Takes every execution of a recording, in their order.
pub struct Nesting<'a> {
    recording: &'a Recording,
    code: &'a StoredCode,
    /// By their connection.
    outers: HashMap<u64, Vec<Outer>>,
    patterns_by_group: HashMap<usize, Vec<Pattern>>,
    /// The patterns of the database triggers, if the replay fires them. They run outside any
    /// statement.
    of_the_database: Vec<Pattern>,
}

impl<'a> Nesting<'a> {
    pub fn new(recording: &'a Recording, code: &'a StoredCode) -> Self {
        let mut of_the_database = Vec::new();
        if recording.logins.iter().any(|login| login.fires_triggers) {
            let database = (THE_DATABASE.to_owned(), true);
            of_the_database = code.reached_from(vec![database]).concat();
            of_the_database.retain(|pattern| pattern.certainty() != Certainty::Possible);
        }
        Self {
            of_the_database,
            recording,
            code,
            outers: HashMap::new(),
            patterns_by_group: HashMap::new(),
        }
    }

    /// Gives `None` for a client's statement.
    pub fn certainty(&mut self, step: usize, execution: &Execution) -> Option<Certainty> {
        let within = self.within_the_outers(step, execution);
        let certainty = within.or_else(|| self.of_a_database_trigger(execution));
        if let Some(span) = self.recording.spans.get(&step) {
            let outer = Outer {
                end: span.end,
                patterns: self.patterns_of(execution),
            };
            let connection = execution.handle.connection;
            self.outers.entry(connection).or_default().push(outer);
        }
        certainty
    }

    /// A client may send the same text, so it is never certain.
    fn of_a_database_trigger(&self, execution: &Execution) -> Option<Certainty> {
        let group = &self.recording.groups.all[execution.group];
        let mut patterns = self.of_the_database.iter();
        let is_given = patterns.any(|pattern| pattern.matches(group));
        is_given.then_some(Certainty::Likely)
    }

    fn within_the_outers(&mut self, step: usize, execution: &Execution) -> Option<Certainty> {
        let connection = execution.handle.connection;
        let outers = self.outers.get_mut(&connection)?;
        outers.retain(|outer| step < outer.end);
        if outers.is_empty() {
            self.outers.remove(&connection);
            return None;
        }
        if outers.iter().any(|outer| outer.patterns.is_none()) {
            return Some(Certainty::Certain);
        }
        let group = &self.recording.groups.all[execution.group];
        let patterns = outers
            .iter()
            .flat_map(|outer| outer.patterns.iter().flatten());
        let matching = patterns.filter(|pattern| pattern.matches(group));
        matching.map(Pattern::certainty).max()
    }

    fn patterns_of(&mut self, execution: &Execution) -> Option<Vec<Pattern>> {
        let group = &self.recording.groups.all[execution.group];
        if !group.may_be_a_cursor() {
            return None;
        }
        let stored = self.patterns_by_group.entry(execution.group);
        let mut patterns = stored
            .or_insert_with(|| self.code.reached_by(group).concat())
            .clone();
        patterns.extend(patterns_in(&String::from_utf8_lossy(&execution.sql)));
        Some(patterns)
    }
}
