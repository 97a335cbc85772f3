//! The part of a record that is about a statement. Nothing in it is escaped, so it is read from its
//! end: the counters, the parameters, the plan, and what is left is the SQL.

use std::sync::LazyLock;

use memchr::memmem::{Finder, FinderRev};
use serde::{Deserialize, Serialize};

use super::parameters::{Parameter, leading_number, parameters_in};

const RULE_BYTES: usize = 79;
pub(super) const DASHES: [u8; RULE_BYTES] = [b'-'; RULE_BYTES];
const CARETS: [u8; RULE_BYTES] = [b'^'; RULE_BYTES];

static FETCHED: LazyLock<FinderRev> = LazyLock::new(|| FinderRev::new(" records fetched"));
static FIRST_PARAMETER: LazyLock<Finder> = LazyLock::new(|| Finder::new("\n\nparam0 = "));
static PLAN_RULE: LazyLock<Finder> = LazyLock::new(|| Finder::new(&CARETS));

/// A statement at its start or at its finish.
#[derive(Debug, PartialEq)]
pub struct TracedStatement<'a> {
    /// It is 0 for one that was executed without being prepared.
    pub id: u64,
    pub sql: &'a [u8],
    pub parameters: Vec<Parameter<'a>>,
    /// Whether `max_arg_count` has left some out.
    pub lacks_parameters: bool,
    /// Only a finish has it.
    pub cost: Option<TracedCost>,
}

/// What an execution took in production.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TracedCost {
    pub milliseconds: u64,
    pub has_changed_pages: bool,
    pub fetched_rows: u64,
}

impl<'a> TracedStatement<'a> {
    /// `text` follows the line of the transaction. It is `None` if the record is not whole.
    pub(super) fn of(text: &'a [u8], is_finish: bool) -> Option<Self> {
        let text = text.trim_ascii_start();
        let numbered = text.strip_prefix(b"Statement ").and_then(leading_number);
        let (id, text) = match numbered {
            Some((id, rest)) => (id, rest.strip_prefix(b":\n")?),
            None => (0, text),
        };
        let text = text.strip_prefix(&DASHES)?.strip_prefix(b"\n")?;
        let (text, cost) = match split_off_cost(text).filter(|_| is_finish) {
            Some((before, cost)) => (before, Some(cost)),
            None if text.ends_with(b"\n\n") => (text, None),
            None => return None,
        };
        let mut statement = Self {
            id,
            sql: text,
            parameters: Vec::new(),
            lacks_parameters: false,
            cost,
        };
        statement.split_off_parameters();
        if let Some(plan) = PLAN_RULE.find(statement.sql) {
            statement.sql = &statement.sql[..plan];
        }
        statement.sql = statement.sql.trim_ascii();
        (!statement.sql.is_empty()).then_some(statement)
    }

    fn split_off_parameters(&mut self) {
        let Some(start) = FIRST_PARAMETER.find(self.sql) else {
            return;
        };
        let list = self.sql[start..].trim_ascii();
        let (list, lacks_parameters) = match memchr::memrchr(b'\n', list) {
            Some(last) if list.ends_with(b" more arguments skipped...") => (&list[..last], true),
            _ => (list, false),
        };
        if let Some(parameters) = parameters_in(list) {
            self.sql = &self.sql[..start];
            self.parameters = parameters;
            self.lacks_parameters = lacks_parameters;
        }
    }
}

/// Parts the text at `3 records fetched`, which a line such as `12 ms, 8 mark(s)` follows.
fn split_off_cost(text: &[u8]) -> Option<(&[u8], TracedCost)> {
    let words = FETCHED.rfind(text)?;
    // Some builds write more words on that line.
    let counters = &text[words + memchr::memchr(b'\n', &text[words..])? + 1..];
    let counters = &counters[..memchr::memchr(b'\n', counters)?];
    let (milliseconds, rest) = leading_number(counters.trim_ascii_start())?;
    let line_start = memchr::memrchr(b'\n', &text[..words])?;
    let (fetched_rows, after_the_count) = leading_number(&text[line_start + 1..words])?;
    let cost = TracedCost {
        milliseconds,
        has_changed_pages: memchr::memmem::find(rest, b"mark(s)").is_some(),
        fetched_rows,
    };
    (rest.starts_with(b" ms") && after_the_count.is_empty()).then_some((&text[..line_start], cost))
}
