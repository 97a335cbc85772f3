//! The part of a record that is about a statement. Nothing in it is escaped, so it is read from its
//! end: the counters, the parameters, the plan, and what is left is the SQL. A parameter's value may
//! have quotes and line breaks.

use std::borrow::Cow;
use std::sync::LazyLock;

use bigdecimal::BigDecimal;
use memchr::memmem::{Finder, FinderRev};
use serde::{Deserialize, Serialize};

const RULE_BYTES: usize = 79;
pub(super) const DASHES: [u8; RULE_BYTES] = [b'-'; RULE_BYTES];
const CARETS: [u8; RULE_BYTES] = [b'^'; RULE_BYTES];

static FETCHED: LazyLock<FinderRev> = LazyLock::new(|| FinderRev::new(" records fetched"));
static FIRST_PARAMETER: LazyLock<Finder> = LazyLock::new(|| Finder::new("\n\nparam0 = "));
static PLAN_RULE: LazyLock<Finder> = LazyLock::new(|| Finder::new(&CARETS));

/// A statement at its start or at its finish.
#[derive(Debug, PartialEq)]
pub struct TracedStatement<'a> {
    /// The statement's number, which it keeps while it stays prepared. DDL has 0.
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

/// One parameter as it is written.
#[derive(Debug, PartialEq)]
pub struct Parameter<'a> {
    /// Such as `varchar(20)`.
    pub kind: &'a [u8],
    pub text: &'a [u8],
}

/// What a trace shows of a parameter.
#[derive(Debug, PartialEq)]
pub enum ParameterValue<'a> {
    Null,
    /// Text in UTF-8, or as the client sent it.
    Text(&'a [u8]),
    Binary(Vec<u8>),
    /// A number, a moment or a truth value, in a form that an engine reads.
    Plain(Cow<'a, [u8]>),
    /// The trace has only the id of a blob or an array.
    Blob,
    Array,
    TimeZone,
    Unknown,
}

/// Firebird prints the types with a time zone by their numbers.
const WITH_TIME_ZONE: [&[u8]; 4] = [b"<type25>", b"<type26>", b"<type27>", b"<type28>"];

impl<'a> Parameter<'a> {
    pub fn value(&self) -> ParameterValue<'a> {
        let name = self.kind.split(|&byte| byte == b'(').next();
        match (name.unwrap_or_default(), self.text) {
            (_, b"<NULL>") => ParameterValue::Null,
            (b"char" | b"varchar" | b"cstring", text) => ParameterValue::Text(text),
            (b"binary" | b"varbinary", digits) => {
                hex::decode(digits).map_or(ParameterValue::Unknown, ParameterValue::Binary)
            }
            (b"blob" | b"quad", _) => ParameterValue::Blob,
            (b"array", _) => ParameterValue::Array,
            (name, _) if WITH_TIME_ZONE.contains(&name) => ParameterValue::TimeZone,
            (b"db_key", _) | (_, b"<unknown>") => ParameterValue::Unknown,
            (_, b"<true>") => ParameterValue::Plain(b"true".into()),
            (_, b"<false>") => ParameterValue::Plain(b"false".into()),
            (b"timestamp", text) => {
                let spaced = text
                    .iter()
                    .map(|&byte| if byte == b'T' { b' ' } else { byte });
                ParameterValue::Plain(spaced.collect())
            }
            (b"double precision", text) => {
                ParameterValue::Plain(self.with_its_point().map_or(text.into(), Cow::Owned))
            }
            (_, text) => ParameterValue::Plain(text.into()),
        }
    }

    /// A NUMERIC(15,2) of dialect 1 is written as `double precision(*, -2), "1234"` for 12.34.
    fn with_its_point(&self) -> Option<Vec<u8>> {
        let (scale, _) = leading_number(self.kind.strip_prefix(b"double precision(*, -")?)?;
        let number: BigDecimal = str::from_utf8(self.text).ok()?.parse().ok()?;
        let (digits, own_scale) = number.into_bigint_and_exponent();
        let number = BigDecimal::new(digits, own_scale.checked_add(scale.try_into().ok()?)?);
        Some(number.to_string().into_bytes())
    }
}

/// `list` goes from `param0` to the last quote.
pub fn parameters_in(list: &[u8]) -> Option<Vec<Parameter<'_>>> {
    let mut rest = after_the_name(list.strip_suffix(b"\"")?, 0)?;
    let mut parameters = Vec::new();
    loop {
        let quote = memchr::memchr(b'"', rest)?;
        let kind = rest[..quote].strip_suffix(b", ")?;
        let value = &rest[quote + 1..];
        let next_number = parameters.len() as u64 + 1;
        let next = memchr::memchr_iter(b'"', value).find_map(|end| {
            let line = value[end..].strip_prefix(b"\"\n")?;
            Some((end, after_the_name(line, next_number)?))
        });
        let Some((end, after)) = next else {
            parameters.push(Parameter { kind, text: value });
            return Some(parameters);
        };
        let text = &value[..end];
        parameters.push(Parameter { kind, text });
        rest = after;
    }
}

fn after_the_name(line: &[u8], wanted_number: u64) -> Option<&[u8]> {
    let (number, rest) = leading_number(line.strip_prefix(b"param")?)?;
    rest.strip_prefix(b" = ")
        .filter(|_| number == wanted_number)
}

/// The number that a text starts with, and the rest.
pub fn leading_number(text: &[u8]) -> Option<(u64, &[u8])> {
    let length = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let (digits, rest) = text.split_at(length);
    Some((str::from_utf8(digits).ok()?.parse().ok()?, rest))
}
