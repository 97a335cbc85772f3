//! The commands of isql and of IBExpert, and what fblab does with each.

use std::time::Duration;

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
    /// It is SQL, for the engine.
    Sql,
    Nothing,
    SetTerminator(String),
    SetNames(Charset),
    SetDialect(u16),
    /// `None` turns it over, here and in the next.
    SetAutoDdl(Option<bool>),
    KeepTransaction(Option<bool>),
    /// It holds for the next statement.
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
