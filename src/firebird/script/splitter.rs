//! Parts a script into statements for the engine and isql's own commands.

use std::ops::Range;
use std::time::Duration;

use super::commands::{PassedOver, Preamble, ScriptCommand};
use crate::firebird::charset::Charset;
use crate::firebird::sql::{enclosed_length, q_string_length, tokens};
use crate::firebird::statement::{SqlMode, Statement};

/// What is wrong with a script, and on which line.
#[derive(Debug)]
pub struct ScriptFault {
    pub line: usize,
    pub cause: String,
    pub remedy: &'static str,
}

/// A statement of a script, with what `SET LOCAL_TIMEOUT` gave it.
#[derive(Debug)]
pub struct ScriptStatement {
    /// Where it is written in the script's text.
    pub range: Range<usize>,
    pub statement: Statement,
    pub timeout: Option<Duration>,
}

/// The statements in their order. Nothing follows a fault.
pub fn split(text: &str) -> Splitter<'_> {
    Splitter {
        text,
        offset: 0,
        line: 1,
        terminator: ";".to_owned(),
        mode: SqlMode::default(),
        timeout: None,
        last_insert: None,
        has_sent_sql: false,
        late_charset: None,
        preamble: Preamble::default(),
    }
}

/// A place in a script, with the settings that hold there.
pub struct Splitter<'a> {
    text: &'a str,
    /// Where the next statement may start, and the line of that.
    offset: usize,
    line: usize,
    terminator: String,
    mode: SqlMode,
    timeout: Option<Duration>,
    last_insert: Option<&'a str>,
    has_sent_sql: bool,
    /// A `SET NAMES` that only a `CONNECT` would bring into effect.
    late_charset: Option<Charset>,
    pub(super) preamble: Preamble,
}

impl Iterator for Splitter<'_> {
    type Item = Result<ScriptStatement, ScriptFault>;

    fn next(&mut self) -> Option<Self::Item> {
        let statement = self.next_sql();
        if statement.is_err() {
            self.end();
        }
        statement.transpose()
    }
}

impl Splitter<'_> {
    /// Obeys or passes over isql's own commands, up to the next statement for the engine.
    fn next_sql(&mut self) -> Result<Option<ScriptStatement>, ScriptFault> {
        while self.offset < self.text.len() {
            let span = first_statement(&self.text[self.offset..], &self.terminator)
                .map_err(|fault| self.unreadable(&fault))?;
            let range = self.offset + span.start..self.offset + span.end;
            let line = self.line_at(span.start);
            if !self.has_sent_sql && self.preamble.logins.is_empty() {
                self.read_extract_header(span.start);
            }
            self.line = self.line_at(span.next);
            self.offset += span.next;
            let command = ScriptCommand::of(&span.opening, &self.text[range.clone()]);
            let sql = self
                .obey(command, range.clone(), line)
                .map_err(|remedy| ScriptFault {
                    line,
                    cause: format!("`{}` cannot be used here", first_two_words(&span.opening)),
                    remedy,
                })?;
            if let Some(sql) = sql {
                return Ok(Some(self.statement(sql, line, range)));
            }
        }
        Ok(None)
    }

    /// Gives the SQL for the engine, if the command has any. The error is a remedy.
    fn obey(
        &mut self,
        command: ScriptCommand,
        range: Range<usize>,
        line: usize,
    ) -> Result<Option<String>, &'static str> {
        let sql = self.text[range.clone()].trim_end();
        let mode = &mut self.mode;
        match command {
            ScriptCommand::Sql => {
                if tokens(sql).next().is_some_and(|first| first.is("INSERT")) {
                    self.last_insert = Some(sql);
                }
                return Ok(Some(sql.to_owned()));
            }
            ScriptCommand::Reinsert => return self.reinsert(sql).map(Some),
            ScriptCommand::Disconnect => return Ok(Some("COMMIT".to_owned())),
            ScriptCommand::Quit => {
                self.end();
                return Ok(Some("ROLLBACK".to_owned()));
            }
            ScriptCommand::Refused { remedy } => return Err(remedy),
            ScriptCommand::Exit => self.end(),
            ScriptCommand::Nothing => {}
            ScriptCommand::SetTerminator(terminator) => self.terminator = terminator,
            ScriptCommand::SetDialect(dialect) => mode.dialect = Some(dialect),
            ScriptCommand::SetAutoDdl(on) => mode.is_auto_ddl = on.unwrap_or(!mode.is_auto_ddl),
            ScriptCommand::KeepTransaction(on) => {
                mode.keeps_transaction = on.unwrap_or(!mode.keeps_transaction);
            }
            ScriptCommand::SetTimeout(timeout) => {
                self.timeout = (!timeout.is_zero()).then_some(timeout);
            }
            ScriptCommand::SetNames(charset) => self.set_names(charset, line),
            ScriptCommand::Connect => {
                self.connect(range, line)?;
                // isql rolls back as it leaves a connection.
                return Ok(self.has_sent_sql.then(|| "ROLLBACK".to_owned()));
            }
            ScriptCommand::CreateDatabase => self.create_database(range, line)?,
        }
        Ok(None)
    }

    fn statement(&mut self, sql: String, line: usize, range: Range<usize>) -> ScriptStatement {
        if !self.has_sent_sql {
            self.has_sent_sql = true;
            self.preamble.dialect = self.preamble.dialect.or(self.mode.dialect);
        }
        ScriptStatement {
            statement: Statement {
                line: Some(line),
                mode: self.mode,
                ..Statement::new(sql)
            },
            timeout: self.timeout.take(),
            range,
        }
    }

    fn reinsert(&self, sql: &str) -> Result<String, &'static str> {
        let insert = self.last_insert.unwrap_or_default();
        let values = tokens(insert).find(|token| token.depth == 0 && token.is("VALUES"));
        let values = values.ok_or("It must follow an `INSERT ... VALUES`.")?;
        Ok(format!(
            "{}{}",
            &insert[..values.end()],
            &sql["REINSERT".len()..]
        ))
    }

    fn set_names(&mut self, charset: Charset, line: usize) {
        if !self.has_sent_sql {
            self.preamble.charset = Some(charset);
        } else if self.preamble.charset.clone().unwrap_or_default() != charset {
            self.preamble.remark(line, PassedOver::LateNames);
            self.late_charset = Some(charset);
        } else {
            self.late_charset = None;
        }
    }

    fn connect(&mut self, range: Range<usize>, line: usize) -> Result<(), &'static str> {
        if self.late_charset.is_some() {
            return Err("A script has one character set. Split it where it changes to another.");
        }
        self.preamble.remark(line, PassedOver::Connect);
        self.preamble.logins.push(range);
        Ok(())
    }

    fn create_database(&mut self, range: Range<usize>, line: usize) -> Result<(), &'static str> {
        if self.has_sent_sql {
            return Err("A script works on one database. Put it first, or split the script.");
        }
        let preamble = &mut self.preamble;
        preamble.read_create_database(&self.text[range.clone()]);
        preamble.dialect = self.mode.dialect;
        preamble.remark(line, PassedOver::CreateDatabase);
        preamble.logins.push(range);
        Ok(())
    }

    /// `isql -x` writes its `CREATE DATABASE` as a comment. It may be in the next `length` bytes.
    fn read_extract_header(&mut self, length: usize) {
        let Some(comment) = extract_header_in(&self.text[self.offset..][..length]) else {
            return;
        };
        let line = self.line_at(comment.start);
        let range = self.offset + comment.start..self.offset + comment.end;
        self.preamble
            .read_database_settings(&self.text[range.clone()]);
        self.preamble.remark(line, PassedOver::CreateDatabase);
        self.preamble.logins.push(range);
    }

    fn end(&mut self) {
        self.offset = self.text.len();
    }

    /// The line of the byte that lies so far beyond `offset`.
    fn line_at(&self, distance: usize) -> usize {
        self.line + self.text[self.offset..][..distance].matches('\n').count()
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

/// Where the statement lies in a line `/* CREATE DATABASE '...' ...; */` of `comments`.
fn extract_header_in(comments: &str) -> Option<Range<usize>> {
    let start = comments.find("/* CREATE DATABASE '")? + "/* ".len();
    let line = comments[start..].lines().next()?;
    let (inside, _) = line.split_once("*/")?;
    let sql = inside.trim_end().trim_end_matches(';');
    Some(start..start + sql.len())
}

fn first_two_words(opening: &str) -> String {
    let unquoted = opening.split(['\'', '"']).next().unwrap_or(opening);
    let words: Vec<&str> = unquoted.split_whitespace().take(2).collect();
    words.join(" ").to_uppercase()
}

/// This much of a statement's start is enough to tell isql's own commands from SQL.
const MAX_OPENING_BYTES: usize = 80;
const NO_BREAK_SPACE: char = '\u{a0}';

/// Where one statement lies in a text, in bytes.
pub struct StatementSpan {
    pub start: usize,
    pub end: usize,
    /// Where the following statement may start.
    pub next: usize,
    /// The statement's first words, without comments.
    pub opening: String,
}

/// A text that cannot be read from `offset` on.
pub struct ScanFault {
    pub offset: usize,
    pub kind: ScanFaultKind,
}

/// Why a text cannot be read.
pub enum ScanFaultKind {
    OpenComment,
    OpenString,
    OpenQuotedName,
    NoBreakSpace,
}

/// The first statement of `text`. The last one of a script needs no terminator.
pub fn first_statement(text: &str, terminator: &str) -> Result<StatementSpan, ScanFault> {
    let mut offset = 0;
    let mut start = None;
    let mut opening = String::new();
    while let Some(character) = text[offset..].chars().next() {
        let (before, rest) = text.split_at(offset);
        if rest.starts_with(terminator) {
            break;
        }
        let length =
            token_length(character, before, rest).map_err(|kind| ScanFault { offset, kind })?;
        let is_comment = rest.starts_with("--") || rest.starts_with("/*");
        if start.is_none() && !is_comment && !character.is_whitespace() {
            start = Some(offset);
        }
        if start.is_some() && opening.len() < MAX_OPENING_BYTES {
            opening.push(if is_comment { ' ' } else { character });
        }
        offset += length;
    }
    Ok(StatementSpan {
        start: start.unwrap_or(offset),
        end: offset,
        next: text.len().min(offset + terminator.len()),
        opening,
    })
}

/// The length of the comment, string, quoted name or single character that `rest` starts with.
fn token_length(first: char, before: &str, rest: &str) -> Result<usize, ScanFaultKind> {
    match first {
        '-' if rest.starts_with("--") => Ok(rest.find('\n').unwrap_or(rest.len())),
        '/' if rest.starts_with("/*") => {
            enclosed_length(rest, "/*", "*/").ok_or(ScanFaultKind::OpenComment)
        }
        '\'' => enclosed_length(rest, "'", "'").ok_or(ScanFaultKind::OpenString),
        '"' => enclosed_length(rest, "\"", "\"").ok_or(ScanFaultKind::OpenQuotedName),
        'q' | 'Q' if rest[1..].starts_with('\'') && !before.ends_with(is_part_of_name) => {
            q_string_length(rest).ok_or(ScanFaultKind::OpenString)
        }
        NO_BREAK_SPACE => Err(ScanFaultKind::NoBreakSpace),
        _ => Ok(first.len_utf8()),
    }
}

fn is_part_of_name(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}
