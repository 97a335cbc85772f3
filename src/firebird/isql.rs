//! SQL through a kit's own isql, for a kit whose client library fblab cannot load.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use super::connection::{Connection, Opening};
use super::job::{USER, text_of};
use super::session::{Reply, Transcript};
use super::statement::{SqlMode, Statement, TEXT_COLUMN};

/// No statement contains it, so none needs `SET TERM`.
const TERMINATOR: &str = "^fblab^";
/// The last row of a script that got to its end.
const LAST_ROW: &str = "done.";

/// The arguments and the input for one start of isql.
pub struct IsqlScript<'a> {
    pub arguments: Vec<String>,
    statements: Box<dyn Iterator<Item = Statement> + Send + 'a>,
}

impl<'a> IsqlScript<'a> {
    /// Connects, runs the statements and commits.
    pub fn new(
        database: &Path,
        opening: &Opening,
        connection: &Connection,
        statements: impl Iterator<Item = Statement> + Send + 'a,
    ) -> Self {
        let charset = &connection.charset;
        let switches = format!(
            "-q -bail -nodbtriggers -charset {charset} -user {USER} -terminator {TERMINATOR}"
        );
        let mut arguments: Vec<String> = switches.split(' ').map(str::to_owned).collect();
        let mut first = vec![Statement::new("set list on")];
        match opening {
            Opening::Existing => arguments.push(text_of(database)),
            Opening::Create(new) => {
                let path = text_of(database).replace('\'', "''");
                let mut create = format!("create database '{path}' page_size {}", new.page_size);
                if let Some(charset) = &new.charset {
                    create += &format!(" default character set {charset}");
                }
                first.push(Statement::new(format!("set sql dialect {}", new.dialect)));
                first.push(Statement::new(create));
            }
        }
        let last = [
            Statement::new("commit"),
            Statement::select(&format!("'{LAST_ROW}'"), "rdb$database"),
        ];
        Self {
            arguments,
            statements: Box::new(first.into_iter().chain(statements).chain(last)),
        }
    }

    pub fn write_to(self, input: impl Write) -> io::Result<()> {
        let mut input = BufWriter::new(input);
        let mut mode = SqlMode::default();
        for statement in self.statements {
            for setting in settings_between(mode, statement.mode) {
                writeln!(input, "{setting}{TERMINATOR}")?;
            }
            mode = statement.mode;
            input.write_all(statement.bytes())?;
            // On a line of its own, the terminator cannot end up in a comment.
            writeln!(input, "\n{TERMINATOR}")?;
        }
        input.flush()
    }
}

/// The commands that take isql from one mode to the next.
fn settings_between(old: SqlMode, new: SqlMode) -> Vec<String> {
    let word = |is_on| if is_on { "on" } else { "off" };
    let mut settings = Vec::new();
    if let Some(dialect) = new.dialect.filter(|_| new.dialect != old.dialect) {
        settings.push(format!("set sql dialect {dialect}"));
    }
    if new.is_auto_ddl != old.is_auto_ddl {
        settings.push(format!("set autoddl {}", word(new.is_auto_ddl)));
    }
    if new.keeps_transaction != old.keeps_transaction {
        settings.push(format!(
            "set keep_tran_params {}",
            word(new.keeps_transaction)
        ));
    }
    settings
}

/// What isql printed, as the replies that a session would have given.
pub fn transcript_of(output: &str) -> Transcript {
    let mut rows: Vec<String> = output
        .lines()
        .filter_map(row_in)
        .map(str::to_owned)
        .collect();
    let is_complete = rows.pop_if(|last| last == LAST_ROW).is_some();
    Transcript {
        replies: vec![Reply::Rows(rows)],
        is_complete,
    }
}

/// The value on a line of isql's output, if it answers one of fblab's queries.
pub fn row_in(line: &str) -> Option<&str> {
    Some(line.strip_prefix(TEXT_COLUMN)?.strip_prefix(' ')?.trim())
}
