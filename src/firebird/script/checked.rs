//! A script that has been read and checked, and the hash that it is known by.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use serde::{Serialize, Serializer};

use super::splitter::split;
use crate::firebird::statement::Statement;
use crate::support::error::refuse;
use crate::support::units::{Bytes, MB};
use crate::support::{files, text};

pub const MAX_SCRIPT_BYTES: Bytes = Bytes(64 * MB);

/// A script that has been checked. It keeps only its text, and its statements are split off as
/// they are needed.
#[derive(Clone, Debug)]
pub struct Script {
    pub name: String,
    /// A hash of its statements and their lines.
    pub digest: String,
    text: Arc<String>,
}

impl Script {
    pub fn read(path: &Path) -> Result<Self> {
        let text = text::read(path, MAX_SCRIPT_BYTES, "an SQL script")?;
        if let Some(fault) = split(&text).find_map(Result::err) {
            let cause = format!("{}:{}: {}", path.display(), fault.line, fault.cause);
            return Err(refuse(cause, fault.remedy));
        }
        if split(&text).next().is_none() {
            return Err(refuse(
                format!("{} holds no SQL statement", path.display()),
                "Check that this is the file you meant.",
            ));
        }
        let mut script = Self {
            name: files::name_of(path),
            digest: String::new(),
            text: Arc::new(text),
        };
        script.digest = files::digest(&script);
        Ok(script)
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn statements(&self) -> impl Iterator<Item = Statement> + Send + '_ {
        split(&self.text).map(|statement| statement.expect("`read` checked the script"))
    }
}

/// Stored labs know a script by the hash of this form, `{"statements": [...]}`, so it must not
/// change.
impl Serialize for Script {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map([("statements", HashedStatements(self))])
    }
}

struct HashedStatements<'a>(&'a Script);

impl Serialize for HashedStatements<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(script) = self;
        serializer.collect_seq(script.statements().map(|statement| HashedStatement {
            sql: statement.sql,
            wanted: "Nothing",
            line: statement.line,
        }))
    }
}

/// A type of its own, so that `Statement` can change while the hash stays the same.
#[derive(Serialize)]
struct HashedStatement {
    sql: String,
    wanted: &'static str,
    line: Option<usize>,
}
