//! Parts the statements that are for the engine from isql's own commands.

use super::scanner::{self, ScanFault, ScanFaultKind};
use crate::firebird::statement::Statement;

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

/// What is wrong with a script, and on which line.
#[derive(Debug)]
pub struct ScriptFault {
    pub line: usize,
    pub cause: String,
    pub remedy: &'static str,
}

/// The statements in their order. Nothing follows a fault.
pub fn split(text: &str) -> impl Iterator<Item = Result<Statement, ScriptFault>> + Send + '_ {
    Splitter {
        rest: text,
        line: 1,
        terminator: ";".to_owned(),
    }
}

struct Splitter<'a> {
    rest: &'a str,
    /// The line on which `rest` starts.
    line: usize,
    terminator: String,
}

impl Iterator for Splitter<'_> {
    type Item = Result<Statement, ScriptFault>;

    fn next(&mut self) -> Option<Self::Item> {
        let statement = self.next_sql();
        if statement.is_err() {
            self.rest = "";
        }
        statement.transpose()
    }
}

impl Splitter<'_> {
    /// Obeys or passes over isql's own commands, up to the next statement for the engine.
    fn next_sql(&mut self) -> Result<Option<Statement>, ScriptFault> {
        while !self.rest.is_empty() {
            let text = self.rest;
            let span = scanner::first_statement(text, &self.terminator)
                .map_err(|fault| self.unreadable(&fault))?;
            let line = self.line_at(span.start);
            self.line = self.line_at(span.next);
            self.rest = &text[span.next..];

            match IsqlAction::of(&span.opening) {
                IsqlAction::Send => {
                    let sql = text[span.start..span.end].trim_end();
                    return Ok(Some(statement_at(line, sql)));
                }
                IsqlAction::Skip => {}
                IsqlAction::SetTerminator(terminator) => self.terminator = terminator,
                IsqlAction::Exit => self.rest = "",
                IsqlAction::Quit => {
                    self.rest = "";
                    return Ok(Some(statement_at(line, "ROLLBACK")));
                }
                IsqlAction::Refuse { remedy } => {
                    let command = first_two_words(&span.opening);
                    let cause = format!("`{command}` cannot be used here");
                    return Err(ScriptFault {
                        line,
                        cause,
                        remedy,
                    });
                }
            }
        }
        Ok(None)
    }

    /// The line of the byte at `offset` in `rest`.
    fn line_at(&self, offset: usize) -> usize {
        self.line + self.rest[..offset].matches('\n').count()
    }

    fn unreadable(&self, fault: &ScanFault) -> ScriptFault {
        let line = self.line_at(fault.offset);
        let open = match fault.kind {
            ScanFaultKind::OpenComment => "comment",
            ScanFaultKind::OpenString => "string",
            ScanFaultKind::OpenQuotedName => "quoted name",
            ScanFaultKind::NoBreakSpace => {
                return ScriptFault {
                    line,
                    cause: "there is a no-break space here, as in text from a web page".to_owned(),
                    remedy: "Make it a plain space.",
                };
            }
        };
        ScriptFault {
            line,
            cause: format!("this {open} is never closed"),
            remedy: "Close it.",
        }
    }
}

/// What fblab does, in isql's stead, with one statement of a script.
enum IsqlAction {
    /// It is SQL, for the engine.
    Send,
    Skip,
    SetTerminator(String),
    Exit,
    /// The script ends with a rollback.
    Quit,
    Refuse {
        remedy: &'static str,
    },
}

impl IsqlAction {
    fn of(opening: &str) -> Self {
        let upper = opening.to_uppercase();
        let words: Vec<&str> = upper.split_whitespace().collect();
        match words[..] {
            [] | ["SHOW", ..] | ["SET", "TIME"] | ["SET", "TIME", "ON" | "OFF"] => Self::Skip,
            ["SET", setting, ..] if DISPLAY_SETTINGS.contains(&setting) => Self::Skip,
            ["SET", "TERM" | "TERMINATOR", _] => {
                let as_typed = opening.split_whitespace().last().unwrap_or(";");
                Self::SetTerminator(as_typed.to_owned())
            }
            ["SET", "TERM" | "TERMINATOR", ..] => Self::Refuse {
                remedy: "Write it as `SET TERM ^ ;`, and switch back with `SET TERM ; ^`.",
            },
            ["EXIT"] => Self::Exit,
            ["QUIT"] => Self::Quit,
            ["CONNECT", ..] | ["CREATE" | "DROP", "DATABASE", ..] => Self::Refuse {
                remedy: "Remove it: fblab connects the script to its own copy.",
            },
            ["INPUT" | "IN" | "OUTPUT" | "OUT" | "SHELL" | "EDIT", ..]
            | ["SET", "PLANONLY" | "ROWCOUNT" | "MAXROWS", ..] => Self::Refuse {
                remedy: "It is a command of isql, not SQL. \
                         Remove it, and keep the script in one file.",
            },
            _ => Self::Send,
        }
    }
}

fn statement_at(line: usize, sql: &str) -> Statement {
    Statement {
        line: Some(line),
        ..Statement::new(sql)
    }
}

fn first_two_words(opening: &str) -> String {
    let words: Vec<&str> = opening.split_whitespace().take(2).collect();
    words.join(" ").to_uppercase()
}
