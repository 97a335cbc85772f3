//! What a script says of its connection and of its database.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::commands::name_or_string;
use crate::firebird::charset::Charset;
use crate::firebird::sql::{Token, tokens};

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
