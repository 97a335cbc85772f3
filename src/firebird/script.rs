//! Splits a user's SQL script into statements, as isql would.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use serde::{Serialize, Serializer};

use super::sql::{Statement, Wanted};
use crate::error::refuse;
use crate::units::{Bytes, MB};
use crate::{files, text};

pub const LARGEST: Bytes = Bytes(64 * MB);
/// isql's own `SET` commands that only change what it prints.
const DISPLAY_SETTINGS: [&str; 19] = [
    "AUTO",
    "AUTODDL",
    "BAIL",
    "BLOB",
    "BLOBDISPLAY",
    "COUNT",
    "ECHO",
    "EXPLAIN",
    "HEADING",
    "LIST",
    "NAMES",
    "PER_TABLE_STATS",
    "PLAN",
    "SQL",
    "STAT",
    "STATS",
    "WARNINGS",
    "WIDTH",
    "WNG",
];

/// A script that has been checked. It keeps only its text, and its statements are split off as they are needed.
#[derive(Clone, Debug)]
pub struct Script {
    pub name: String,
    /// A hash of its statements and their lines.
    pub digest: String,
    text: Arc<String>,
}

impl Script {
    pub fn read(path: &Path) -> Result<Self> {
        let text = text::read(path, LARGEST, "an SQL script")?;
        if let Some((line, cause, remedy)) = split(&text).find_map(Result::err) {
            return Err(refuse(format!("{}:{line}: {cause}", path.display()), remedy));
        }
        if split(&text).next().is_none() {
            return Err(refuse(
                format!("{} holds no SQL statement", path.display()),
                "Check that this is the file you meant.",
            ));
        }
        let mut script = Self { name: files::name_of(path), digest: String::new(), text: Arc::new(text) };
        script.digest = files::digest(&script);
        Ok(script)
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn statements(&self) -> impl Iterator<Item = Statement> + Send + '_ {
        split(&self.text).map(|statement| statement.expect("the script was checked when it was read"))
    }
}

/// Stored labs know a script by the hash of this form, `{"statements": [...]}`, so it must not change.
impl Serialize for Script {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map([("statements", StatementsOf(self))])
    }
}

struct StatementsOf<'a>(&'a Script);

impl Serialize for StatementsOf<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.statements())
    }
}

/// A line, what is wrong there, and the remedy.
type Fault = (usize, String, &'static str);

/// The statements in their order. Nothing follows a fault.
pub fn split(text: &str) -> impl Iterator<Item = Result<Statement, Fault>> + Send + '_ {
    let mut splitter = Splitter { rest: text, line: 1, terminator: ";".to_owned() };
    std::iter::from_fn(move || splitter.next_sql().inspect_err(|_| splitter.rest = "").transpose())
}

struct Splitter<'a> {
    rest: &'a str,
    /// The line on which `rest` starts.
    line: usize,
    terminator: String,
}

impl Splitter<'_> {
    /// Obeys or passes over isql's own commands, up to the next statement for the engine.
    fn next_sql(&mut self) -> Result<Option<Statement>, Fault> {
        while !self.rest.is_empty() {
            let text = self.rest;
            let piece = next_statement(text, &self.terminator).map_err(|(at, what)| self.unreadable(at, what))?;
            let first_line = self.line + newlines(&text[..piece.start]);
            self.line += newlines(&text[..piece.next]);
            self.rest = &text[piece.next..];

            let upper = piece.opening.to_uppercase();
            let words: Vec<&str> = upper.split_whitespace().collect();
            let statement = |sql: &str| {
                Ok(Some(Statement { sql: sql.to_owned(), wanted: Wanted::Nothing, line: Some(first_line) }))
            };
            let refused = |remedy| {
                Err((first_line, format!("`{}` cannot be used here", words[..words.len().min(2)].join(" ")), remedy))
            };
            match words[..] {
                [] | ["SHOW", ..] | ["SET", "TIME"] | ["SET", "TIME", "ON" | "OFF"] => {}
                ["SET", setting, ..] if DISPLAY_SETTINGS.contains(&setting) => {}
                ["SET", "TERM" | "TERMINATOR", _] => {
                    self.terminator = piece.opening.split_whitespace().last().unwrap_or(";").to_owned()
                }
                ["SET", "TERM" | "TERMINATOR", ..] => {
                    return refused("Write it as `SET TERM ^ ;`, and switch back with `SET TERM ; ^`.");
                }
                ["EXIT"] => self.rest = "",
                ["QUIT"] => {
                    self.rest = "";
                    return statement("ROLLBACK");
                }
                ["CONNECT", ..] | ["CREATE" | "DROP", "DATABASE", ..] => {
                    return refused("Remove it: fblab connects the script to its own copy.");
                }
                ["INPUT" | "IN" | "OUTPUT" | "OUT" | "SHELL" | "EDIT", ..]
                | ["SET", "PLANONLY" | "ROWCOUNT" | "MAXROWS", ..] => {
                    return refused("It is a command of isql, not SQL. Remove it, and keep the script in one file.");
                }
                _ => return statement(text[piece.start..piece.end].trim_end()),
            }
        }
        Ok(None)
    }

    fn unreadable(&self, at: usize, what: &str) -> Fault {
        let line = self.line + newlines(&self.rest[..at]);
        match what {
            NO_BREAK => (line, format!("there is a {what} here, as in text from a web page"), "Make it a plain space."),
            _ => (line, format!("this {what} is never closed"), "Close it."),
        }
    }
}

const NO_BREAK: &str = "no-break space";

struct Piece {
    start: usize,
    end: usize,
    /// Where the following statement may start.
    next: usize,
    /// The statement's first words, without comments.
    opening: String,
}

/// The error is the position and the kind of something that is never closed, or of a no-break space.
fn next_statement(text: &str, terminator: &str) -> Result<Piece, (usize, &'static str)> {
    let (mut at, mut start, mut opening) = (0, None, String::new());
    while let Some(c) = text[at..].chars().next() {
        let rest = &text[at..];
        let up_to = |open: usize, close: &str, what| {
            rest[open..].find(close).map(|found| open + found + close.len()).ok_or((at, what))
        };
        if rest.starts_with(terminator) {
            return Ok(Piece { start: start.unwrap_or(at), end: at, next: at + terminator.len(), opening });
        }
        let is_comment = rest.starts_with("--") || rest.starts_with("/*");
        let length = match c {
            '-' if is_comment => rest.find('\n').unwrap_or(rest.len()),
            '/' if is_comment => up_to(2, "*/", "comment")?,
            '\'' => up_to(1, "'", "string")?,
            '"' => up_to(1, "\"", "quoted name")?,
            'q' | 'Q'
                if rest[1..].starts_with('\'') && !text[..at].ends_with(|c: char| c.is_alphanumeric() || c == '_') =>
            {
                let open = rest[2..].chars().next().ok_or((at, "string"))?;
                let close = "([{<".find(open).map_or(open, |index| char::from(b")]}>"[index]));
                up_to(2 + open.len_utf8(), &format!("{close}'"), "string")?
            }
            '\u{a0}' => return Err((at, NO_BREAK)),
            _ => c.len_utf8(),
        };
        if !is_comment && !c.is_whitespace() {
            start.get_or_insert(at);
        }
        if start.is_some() && opening.len() < 80 {
            opening.push(if is_comment { ' ' } else { c });
        }
        at += length;
    }
    Ok(Piece { start: start.unwrap_or(at), end: at, next: at, opening })
}

fn newlines(text: &str) -> usize {
    text.matches('\n').count()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(text: &str) -> Result<Vec<Statement>, Fault> {
        super::split(text).collect()
    }

    fn lines_and_sql(text: &str) -> Vec<(usize, String)> {
        split(text).unwrap().into_iter().map(|statement| (statement.line.unwrap(), statement.sql)).collect()
    }

    #[test]
    fn terminators_inside_strings_comments_and_blocks_do_not_split() {
        let script = "set sql dialect 3; -- a;b\n/* ; */ select ';''', \"a;b\", q'{';}' from t;\nSet Term ^ ;\n\
                      execute block as begin exit; end^\nset term ;^\nset time zone 'UTC';\ncommit -- no terminator";
        let expected = [
            (2, "select ';''', \"a;b\", q'{';}' from t"),
            (4, "execute block as begin exit; end"),
            (6, "set time zone 'UTC'"),
            (7, "commit -- no terminator"),
        ];
        assert_eq!(lines_and_sql(script), expected.map(|(line, sql)| (line, sql.to_owned())));
    }

    #[test]
    fn faults_name_their_line() {
        assert_eq!(split("commit;\nselect\n'open").unwrap_err().0, 3);
        assert!(split("select\u{a0}1").unwrap_err().1.contains("no-break space") && split("select '\u{a0}'").is_ok());
        let (line, cause, _) = split("commit;\n\nconnect 'production.fdb';").unwrap_err();
        assert!(line == 3 && cause.starts_with("`CONNECT"), "{cause}");
    }
}
