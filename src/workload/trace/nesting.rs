//! Tells a client's statements from those of stored code, which a replay would run twice.
//!
//! All that lies between the start and the finish of a statement is its own doing, unless it is a
//! cursor. Between two fetches the client may run others. So inside a cursor, a statement is nested
//! only if the stored code that the cursor reaches has an `EXECUTE STATEMENT` that could give it.

use std::collections::HashMap;

use super::ordering::Recording;
use super::step::Execution;
use super::stored_code::{Pattern, StoredCode, patterns_in};

/// How sure it is that a statement is nested.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    /// The stored code of the cursor at this step puts together statements that start like it.
    Possible {
        /// Whether that start names a table or a routine.
        is_likely: bool,
        cursor: usize,
    },
    /// A database trigger runs such statements. A client may send the same text.
    OfATrigger,
    Certain,
}

/// A statement that has not finished.
struct Outer {
    step: usize,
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
}

impl<'a> Nesting<'a> {
    pub fn new(recording: &'a Recording, code: &'a StoredCode) -> Self {
        Self {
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
                step,
                end: span.end,
                patterns: self.patterns_of(execution),
            };
            let connection = execution.handle.connection;
            self.outers.entry(connection).or_default().push(outer);
        }
        certainty
    }

    fn of_a_database_trigger(&self, execution: &Execution) -> Option<Certainty> {
        let Self {
            recording, code, ..
        } = self;
        let group = &recording.groups.all[execution.group];
        let fits = |pattern: &&Pattern| pattern.matches(group);
        let mut of_the_login = code.of_the_login.iter().filter(fits).peekable();
        let is_at_a_login = execution.is_at_the_login && of_the_login.peek().is_some();
        let of_unknown_logins = of_the_login.filter(|_| !recording.seen.has_logins);
        let mut anywhere = code
            .of_the_database
            .iter()
            .filter(fits)
            .chain(of_unknown_logins);
        let is_given = is_at_a_login || anywhere.any(|pattern| code.is_narrow(pattern));
        is_given.then_some(Certainty::OfATrigger)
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
        let certainties = outers.iter().flat_map(|outer| {
            let patterns = outer.patterns.iter().flatten();
            let matching = patterns.filter(|pattern| pattern.matches(group));
            matching.map(|pattern| {
                let possible = || Certainty::Possible {
                    is_likely: self.code.is_narrow(pattern),
                    cursor: outer.step,
                };
                if pattern.is_whole {
                    Certainty::Certain
                } else {
                    possible()
                }
            })
        });
        certainties.max()
    }

    fn patterns_of(&mut self, execution: &Execution) -> Option<Vec<Pattern>> {
        let group = &self.recording.groups.all[execution.group];
        if !group.may_be_a_cursor() {
            return None;
        }
        let stored = self.patterns_by_group.entry(execution.group);
        let mut patterns = stored
            .or_insert_with(|| {
                self.code
                    .reached_by(group)
                    .patterns
                    .into_iter()
                    .cloned()
                    .collect()
            })
            .clone();
        patterns.extend(patterns_in(&String::from_utf8_lossy(&execution.sql)));
        Some(patterns)
    }
}
