//! The commands of isql and of IBExpert, and what they say of a script's connection and database.

use std::ops::Range;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::firebird::charset::Charset;
use crate::firebird::sql::{Token, tokens};

/// These settings only change what is printed, or where a tool finds its files. The part after a
/// bar may be cut short.
const PASSED_OVER_SETTINGS: [&str; 19] = [
    "BAIL",
    "BLOB|DISPLAY",
    "CLIENTLIB",
    "COUNT",
    "ECHO",
    "EXEC_PATH_DISPLAY",
    "EXPLAIN",
    "HEADING",
    "LIST",
    "LOGFILE",
    "NOECHO",
    "PER_TAB|LE_STATS",
    "PLAN",
    "SQLDA_DISPLAY",
    "STAT|S",
    "WARNING|S",
    "WIDTH",
    "WIRE|_STATS",
    "WNG",
];
/// These would change what runs, or read other files.
const REFUSED_SETTINGS: [&str; 8] = [
    "AUTOTERM",
    "BLOBFILE",
    "BULK_INSERT",
    "MAXROWS",
    "PARAMFILE",
    "PLANONLY",
    "ROWCOUNT",
    "TRPARAMS",
];
/// IBExpert's `DESCRIBE` only adds a comment to an object.
const PASSED_OVER_COMMANDS: [&str; 4] = ["SHOW", "HELP", "?", "DESCRIBE"];
const REFUSED_COMMANDS: [&str; 10] = [
    "ADD", "BATCH", "BLOBDUMP", "BLOBVIEW", "COPY", "EDIT", "IN|PUT", "INSERTEX", "OUT|PUT",
    "SHELL",
];
const NOT_SQL: &str = "It is a command of isql or IBExpert, not SQL. \
                       Remove it, and keep the script in one file.";

/// What one statement of a script asks for.
pub enum ScriptCommand {
    /// The statement is SQL, for the engine.
    Sql,
    Nothing,
    SetTerminator(String),
    SetNames(Charset),
    SetDialect(u16),
    /// `None` turns it over, here and in the next.
    SetAutoDdl(Option<bool>),
    KeepTransaction(Option<bool>),
    /// The timeout holds for the next statement.
    SetTimeout(Duration),
    Connect,
    CreateDatabase,
    /// IBExpert's way to repeat the last `INSERT` with other values.
    Reinsert,
    /// IBExpert commits as it leaves a database.
    Disconnect,
    Exit,
    /// The script ends with a rollback.
    Quit,
    Refused {
        remedy: &'static str,
    },
}

impl ScriptCommand {
    /// `opening` is the start of `sql`, without comments.
    pub fn of(opening: &str, sql: &str) -> Self {
        let upper = opening.to_uppercase();
        let words: Vec<&str> = upper.split_whitespace().collect();
        let Some(first) = tokens(sql).next() else {
            return Self::Nothing;
        };
        match words[..] {
            ["SET", setting, ..] if is_short_for("TERM|INATOR", setting) => terminator(opening),
            ["SET", setting, ref values @ ..] => Self::of_setting(setting, values, sql),
            ["SET"] => Self::Nothing,
            ["EXIT"] => Self::Exit,
            ["QUIT"] => Self::Quit,
            ["RECONNECT" | "DISCONNECT"] => Self::Disconnect,
            ["CREATE", ..] if creates_a_database(sql) => Self::CreateDatabase,
            ["DROP", "DATABASE", ..] => Self::Refused {
                remedy: "Remove it: the script runs on fblab's own copy.",
            },
            ["EXECUTE", "IBEBLOCK", ..] => Self::Refused { remedy: NOT_SQL },
            _ if first.is("CONNECT") => Self::Connect,
            _ if first.is("REINSERT") => Self::Reinsert,
            _ if is_among(&PASSED_OVER_COMMANDS, first.text) => Self::Nothing,
            _ if is_among(&REFUSED_COMMANDS, first.text) => Self::Refused { remedy: NOT_SQL },
            _ => Self::Sql,
        }
    }

    fn of_setting(setting: &str, values: &[&str], sql: &str) -> Self {
        let setting = setting.split(['\'', '"']).next().unwrap_or(setting);
        match (setting, values) {
            ("TIME", [] | ["ON" | "OFF"]) => Self::Nothing,
            ("NAMES", _) => Self::SetNames(names(sql)),
            ("SQL", ["DIALECT", "1"]) => Self::SetDialect(1),
            ("SQL", ["DIALECT", "2"]) => Self::SetDialect(2),
            ("SQL", ["DIALECT", "3"]) => Self::SetDialect(3),
            ("SQL", _) => Self::Refused {
                remedy: "Write it as `SET SQL DIALECT 3;`, with 1, 2 or 3.",
            },
            ("LOCAL_TIMEOUT", [number]) if let Ok(milliseconds) = number.parse() => {
                Self::SetTimeout(Duration::from_millis(milliseconds))
            }
            ("LOCAL_TIMEOUT", _) => Self::Refused {
                remedy: "Give it in milliseconds, as in `SET LOCAL_TIMEOUT 5000;`.",
            },
            _ if is_short_for("AUTO|DDL", setting) => switch(values, Self::SetAutoDdl),
            _ if is_short_for("KEEP_TRAN|_PARAMS", setting) => {
                switch(values, Self::KeepTransaction)
            }
            _ if is_among(&PASSED_OVER_SETTINGS, setting) => Self::Nothing,
            _ if is_among(&REFUSED_SETTINGS, setting) => Self::Refused { remedy: NOT_SQL },
            _ => Self::Sql,
        }
    }
}

/// Up to Firebird 5, `SCHEMA` before a path is another word for `DATABASE`.
fn creates_a_database(sql: &str) -> bool {
    match tokens(sql).take(3).collect::<Vec<_>>()[..] {
        [verb, object, path] if verb.is("CREATE") => {
            object.is("DATABASE") || (object.is("SCHEMA") && path.string().is_some())
        }
        _ => false,
    }
}

fn terminator(opening: &str) -> ScriptCommand {
    match opening.split_whitespace().collect::<Vec<_>>()[..] {
        [_, _, as_typed] => ScriptCommand::SetTerminator(as_typed.to_owned()),
        _ => ScriptCommand::Refused {
            remedy: "Write it as `SET TERM ^ ;`, and switch back with `SET TERM ; ^`.",
        },
    }
}

fn switch(values: &[&str], command: fn(Option<bool>) -> ScriptCommand) -> ScriptCommand {
    match values {
        [] => command(None),
        ["ON"] => command(Some(true)),
        ["OFF"] => command(Some(false)),
        _ => ScriptCommand::Refused {
            remedy: "End it with ON or OFF.",
        },
    }
}

/// With no name, isql goes back to NONE.
fn names(sql: &str) -> Charset {
    let name = tokens(sql).nth(2).and_then(|token| name_or_string(&token));
    Charset::named(name.as_deref().unwrap_or("NONE"))
}

pub fn name_or_string(token: &Token) -> Option<String> {
    token.name().or_else(|| token.string())
}

fn is_among(spellings: &[&str], word: &str) -> bool {
    spellings
        .iter()
        .any(|spelling| is_short_for(spelling, word))
}

fn is_short_for(spelling: &str, word: &str) -> bool {
    let (needed, optional) = spelling.split_once('|').unwrap_or((spelling, ""));
    word.split_at_checked(needed.len())
        .is_some_and(|(start, rest)| {
            start.eq_ignore_ascii_case(needed) && optional.starts_with(&rest.to_uppercase())
        })
}

/// The settings that hold for a whole script.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Preamble {
    /// The last `SET NAMES` before the first statement for the engine.
    pub charset: Option<Charset>,
    /// The dialect at `CREATE DATABASE`, or else at the first statement.
    pub dialect: Option<u16>,
    pub page_size: Option<u32>,
    pub default_charset: Option<Charset>,
    pub default_collation: Option<String>,
    #[serde(skip)]
    pub remarks: Vec<ScriptRemark>,
    /// Where each `CONNECT` and `CREATE DATABASE` lies in the text.
    #[serde(skip)]
    pub logins: Vec<Range<usize>>,
}

/// A line of a script that fblab does not follow as it is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ScriptRemark {
    pub line: usize,
    pub what: PassedOver,
}

/// What is passed over.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum PassedOver {
    Connect,
    CreateDatabase,
    /// A `SET NAMES` after the first statement, which has no effect in isql either.
    LateNames,
}

impl Preamble {
    /// Only the first line of each kind is told.
    pub fn remark(&mut self, line: usize, what: PassedOver) {
        if self.remarks.iter().all(|earlier| earlier.what != what) {
            self.remarks.push(ScriptRemark { line, what });
        }
    }

    pub fn read_create_database(&mut self, sql: &str) {
        self.read_database_settings(sql);
        if let Some(names) = token_after(sql, &["SET", "NAMES"]) {
            self.charset = charset_in(names);
        }
    }

    /// Takes what a `CREATE DATABASE` says of the database, and nothing of the connection.
    pub fn read_database_settings(&mut self, sql: &str) {
        self.page_size = token_after(sql, &["PAGE_SIZE"]).and_then(|size| size.text.parse().ok());
        self.default_charset = token_after(sql, &["CHARACTER", "SET"]).and_then(charset_in);
        self.default_collation = token_after(sql, &["COLLATION"]).and_then(|name| name.name());
    }

    /// A `CREATE DATABASE` with the same settings, and with no path or login.
    pub fn neutral_create_database(&self) -> String {
        let mut sql = "CREATE DATABASE 'copy.fdb'".to_owned();
        if let Some(page_size) = self.page_size {
            sql += &format!(" PAGE_SIZE {page_size}");
        }
        if let Some(charset) = &self.charset {
            sql += &format!(" SET NAMES '{charset}'");
        }
        if let Some(charset) = &self.default_charset {
            sql += &format!(" DEFAULT CHARACTER SET {charset}");
        }
        if let Some(collation) = &self.default_collation {
            sql += &format!(" COLLATION {collation}");
        }
        sql
    }
}

/// An `=` between them does not count.
fn token_after<'a>(sql: &'a str, words: &[&str]) -> Option<Token<'a>> {
    let all: Vec<Token> = tokens(sql).filter(|token| !token.is("=")).collect();
    let mut windows = all.windows(words.len() + 1);
    let found = windows.find(|window| {
        words
            .iter()
            .zip(*window)
            .all(|(word, token)| token.is(word))
    });
    found?.last().copied()
}

fn charset_in(token: Token) -> Option<Charset> {
    name_or_string(&token).map(|name| Charset::named(&name))
}
