//! Splits a user's SQL script into statements, as isql would.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;

use super::sql::{Statement, Wanted};
use crate::error::refuse;
use crate::text;
use crate::units::{Bytes, MB};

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

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Script {
    #[serde(skip)]
    pub name: String,
    #[serde(skip)]
    pub path: PathBuf,
    pub statements: Vec<Statement>,
}

impl Script {
    pub fn read(path: &Path) -> Result<Self> {
        let statements = split(&text::read(path, LARGEST)?)
            .map_err(|(line, cause, remedy)| refuse(format!("{}:{line}: {cause}", path.display()), remedy))?;
        if statements.is_empty() {
            return Err(refuse(
                format!("{} holds no SQL statement", path.display()),
                "Check that this is the file you meant.",
            ));
        }
        Ok(Self { name: crate::files::name_of(path), path: path.to_owned(), statements })
    }
}

/// A line, what is wrong there, and the remedy.
type Fault = (usize, String, &'static str);

pub fn split(text: &str) -> Result<Vec<Statement>, Fault> {
    let mut terminator = ";".to_owned();
    let mut statements = Vec::new();
    let (mut rest, mut line) = (text, 1);
    while !rest.is_empty() {
        let piece = next_statement(rest, &terminator).map_err(|(at, what)| match what {
            NO_BREAK => (
                line + newlines(&rest[..at]),
                format!("there is a {what} here, as in text from a web page"),
                "Make it a plain space.",
            ),
            _ => (line + newlines(&rest[..at]), format!("this {what} is never closed"), "Close it."),
        })?;
        let first_line = line + newlines(&rest[..piece.start]);
        let sql = rest[piece.start..piece.end].trim_end();
        line += newlines(&rest[..piece.next]);
        rest = &rest[piece.next..];

        let upper = piece.opening.to_uppercase();
        let words: Vec<&str> = upper.split_whitespace().collect();
        let statement = |sql: &str| Statement { sql: sql.to_owned(), wanted: Wanted::Nothing, line: Some(first_line) };
        let refused = |remedy| {
            Err((first_line, format!("`{}` cannot be used here", words[..words.len().min(2)].join(" ")), remedy))
        };
        match words[..] {
            [] | ["SHOW", ..] | ["SET", "TIME"] | ["SET", "TIME", "ON" | "OFF"] => {}
            ["SET", setting, ..] if DISPLAY_SETTINGS.contains(&setting) => {}
            ["SET", "TERM" | "TERMINATOR", _] => {
                terminator = piece.opening.split_whitespace().last().unwrap_or(";").to_owned()
            }
            ["SET", "TERM" | "TERMINATOR", ..] => {
                return refused("Write it as `SET TERM ^ ;`, and switch back with `SET TERM ; ^`.");
            }
            ["EXIT"] => break,
            ["QUIT"] => {
                statements.push(statement("ROLLBACK"));
                break;
            }
            ["CONNECT", ..] | ["CREATE" | "DROP", "DATABASE", ..] => {
                return refused("Remove it: fblab connects the script to its own copy.");
            }
            ["INPUT" | "IN" | "OUTPUT" | "OUT" | "SHELL" | "EDIT", ..]
            | ["SET", "PLANONLY" | "ROWCOUNT" | "MAXROWS", ..] => {
                return refused("It is a command of isql, not SQL. Remove it, and keep the script in one file.");
            }
            _ => statements.push(statement(sql)),
        }
    }
    Ok(statements)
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
