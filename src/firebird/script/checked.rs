//! A script that has been read and checked, and the hashes that it is known by.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use encoding_rs::{Encoding, UTF_8};
use serde::{Serialize, Serializer};

use super::commands::{Preamble, ScriptRemark};
use super::splitter::{ScriptStatement, split};
use crate::firebird::charset::Charset;
use crate::firebird::connection::{Connection, NewDatabase};
use crate::firebird::constants::SQL_DIALECT_V6;
use crate::firebird::sql::{mentions_a_password, tokens, with_question_marks, without_strings};
use crate::firebird::statement::Statement;
use crate::support::error::refuse;
use crate::support::units::{Bytes, MB};
use crate::support::{files, text};

pub const MAX_SCRIPT_BYTES: Bytes = Bytes(64 * MB);

/// This encoding has one character for each byte, so text in any character set gets through it
/// unchanged. Its letters mean nothing here.
const BYTES: &Encoding = encoding_rs::WINDOWS_1252;

/// A script's text, and how it was saved.
#[derive(Debug)]
struct SavedText {
    text: String,
    encoding: &'static Encoding,
    /// Whether it has a byte order mark.
    is_marked_unicode: bool,
    /// Whether some bytes are not in the encoding that this mark names.
    has_errors: bool,
}

impl SavedText {
    fn of(bytes: &[u8]) -> Self {
        let unmarked = if str::from_utf8(bytes).is_ok() {
            UTF_8
        } else {
            BYTES
        };
        let (text, encoding, has_errors) = unmarked.decode(bytes);
        Self {
            text: text::with_plain_line_ends(&text),
            encoding,
            is_marked_unicode: Encoding::for_bom(bytes).is_some(),
            has_errors,
        }
    }
}

/// A script that has been checked. It keeps only its text, and its statements are split off as
/// they are needed.
#[derive(Clone, Debug)]
pub struct Script {
    pub name: String,
    pub path: PathBuf,
    /// A hash of its statements and their lines.
    pub digest: String,
    pub statement_count: usize,
    saved: Arc<SavedText>,
    preamble: Box<Preamble>,
    /// Whether isql's settings change what any of its statements does.
    has_modes: bool,
    /// The character set that the matrix gives it.
    chosen_charset: Option<Charset>,
}

impl Script {
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = text::read_bytes(path, MAX_SCRIPT_BYTES, "an SQL script")?;
        Self::of_bytes(path, &bytes)
    }

    /// `path` only gives the script its name.
    pub fn of_bytes(path: &Path, bytes: &[u8]) -> Result<Self> {
        let saved = SavedText::of(bytes);
        let mut statement_count = 0;
        let mut has_modes = false;
        let mut splitter = split(&saved.text);
        for found in &mut splitter {
            let Statement {
                sql, line, mode, ..
            } = found
                .map_err(|fault| {
                    let cause = format!("{}:{}: {}", path.display(), fault.line, fault.cause);
                    refuse(cause, fault.remedy)
                })?
                .statement;
            if saved.has_errors && tokens(&sql).any(|token| text::is_undecoded(token.text)) {
                text::refuse_undecoded(&sql, &format!("{}:{}", path.display(), line.unwrap_or(1)))?;
            }
            statement_count += 1;
            has_modes |= !mode.is_auto_ddl
                || mode.keeps_transaction
                || mode
                    .dialect
                    .is_some_and(|dialect| dialect != SQL_DIALECT_V6);
        }
        if statement_count == 0 {
            return Err(refuse(
                format!("{} holds no SQL statement", path.display()),
                "Check that this is the file you meant.",
            ));
        }
        let mut script = Self {
            name: files::name_of(path),
            path: path.to_owned(),
            digest: String::new(),
            statement_count,
            preamble: Box::new(splitter.preamble),
            saved: Arc::new(saved),
            has_modes,
            chosen_charset: None,
        };
        script.digest = files::digest(&script);
        Ok(script)
    }

    /// The same script, for a connection in this character set whatever it says itself.
    pub fn in_charset(self, chosen_charset: Option<Charset>) -> Self {
        Self {
            chosen_charset,
            ..self
        }
    }

    pub fn text(&self) -> &str {
        &self.saved.text
    }

    pub fn remarks(&self) -> &[ScriptRemark] {
        &self.preamble.remarks
    }

    /// The character set of its `SET NAMES`.
    pub fn own_charset(&self) -> Option<&Charset> {
        self.preamble.charset.as_ref()
    }

    /// The character set that its bytes are in, if anything names one. A file in UTF-16, or with a
    /// byte order mark, has been saved again since its `SET NAMES` was true.
    fn named_charset(&self) -> Option<&Charset> {
        let own = self.own_charset().filter(|own| {
            !self.saved.is_marked_unicode || (self.saved.encoding == UTF_8 && own.name() == "NONE")
        });
        self.chosen_charset.as_ref().or(own)
    }

    /// Whether it is not UTF-8, and nothing names its character set.
    pub fn runs_in_none_for_want_of_a_name(&self) -> bool {
        self.named_charset().is_none() && self.saved.encoding == BYTES
    }

    /// The same, if any statement has more than ASCII.
    pub fn has_letters_of_no_charset(&self) -> bool {
        self.runs_in_none_for_want_of_a_name()
            && self
                .as_written()
                .any(|found| !found.statement.sql.is_ascii())
    }

    /// Gives `None` where the text runs in UTF8 as it is.
    fn charset_of_its_bytes(&self) -> Option<Charset> {
        let none = self
            .runs_in_none_for_want_of_a_name()
            .then(|| Charset::named("NONE"));
        self.named_charset().cloned().or(none)
    }

    pub fn connection(&self) -> Connection {
        Connection {
            charset: self.charset_of_its_bytes().unwrap_or_default(),
            ..Connection::default()
        }
    }

    /// Whether its text is UTF-8 beyond ASCII, and goes byte by byte to a connection that is not.
    pub fn is_utf8_in_disguise(&self) -> bool {
        let is_unmarked_utf8 = self.saved.encoding == UTF_8 && !self.saved.is_marked_unicode;
        let charset = self
            .named_charset()
            .filter(|charset| charset.name() != "NONE");
        is_unmarked_utf8
            && charset.is_some_and(|charset| !charset.is_unicode())
            && !self.text().is_ascii()
    }

    /// The first statement of a Unicode file with a letter that its connection cannot carry.
    pub fn first_unwritable_line(&self) -> Option<usize> {
        let charset = self.named_charset()?;
        if !self.saved.is_marked_unicode || charset.name() == "NONE" {
            return None;
        }
        let mut statements = self.as_written().map(|found| found.statement);
        statements
            .find(|statement| !charset.can_encode(&statement.sql))?
            .line
    }

    pub fn page_size(&self) -> Option<u32> {
        self.preamble.page_size
    }

    /// The database that it builds.
    pub fn new_database(&self, page_size: u32) -> NewDatabase {
        NewDatabase {
            page_size,
            dialect: self.preamble.dialect.unwrap_or(SQL_DIALECT_V6),
            charset: self.preamble.default_charset.clone(),
        }
    }

    /// What its `CREATE DATABASE` does beyond `new_database`.
    pub fn creation_statement(&self) -> Option<Statement> {
        let charset = self.preamble.default_charset.as_ref()?;
        let collation = self.preamble.default_collation.as_ref()?;
        Some(Statement::new(format!(
            "alter character set {charset} set default collation {collation}"
        )))
    }

    pub fn statements(&self) -> impl Iterator<Item = Statement> + Send + '_ {
        self.with_timeouts().map(|found| found.statement)
    }

    pub fn with_timeouts(&self) -> impl Iterator<Item = ScriptStatement> + Send + '_ {
        let charset = self.charset_of_its_bytes();
        self.as_written().map(move |mut found| {
            let statement = &mut found.statement;
            statement.sql = with_question_marks(&statement.sql);
            if let Some(charset) = &charset
                && !statement.sql.is_ascii()
            {
                self.encode(statement, charset);
            }
            found
        })
    }

    fn as_written(&self) -> impl Iterator<Item = ScriptStatement> + Send + '_ {
        split(self.text()).map(|found| found.expect("`read` checked the script"))
    }

    /// As with isql, the file's own bytes go to the engine.
    fn encode(&self, statement: &mut Statement, charset: &Charset) {
        let bytes = self
            .encoding_for(charset)
            .encode(&statement.sql)
            .0
            .into_owned();
        statement.sql = charset.decode(&bytes);
        statement.set_bytes(bytes);
    }

    fn encoding_for(&self, charset: &Charset) -> &'static Encoding {
        if self.saved.is_marked_unicode {
            charset.encoding().unwrap_or(UTF_8)
        } else {
            self.saved.encoding
        }
    }

    /// A hash of what `digest` leaves out. It is `None` if the script has no such settings.
    pub fn settings_digest(&self) -> Option<String> {
        let is_plain = self.connection() == Connection::default() && !self.has_modes;
        (!is_plain).then(|| self.whole_digest())
    }

    /// A hash of all that decides what it does to a database.
    pub fn whole_digest(&self) -> String {
        let modes = self.as_written().map(|found| found.statement.mode);
        let mut changes: Vec<_> = modes.enumerate().collect();
        changes.dedup_by_key(|(_, mode)| *mode);
        let encoding = self
            .named_charset()
            .map(|charset| self.encoding_for(charset).name());
        files::digest(&(
            &self.digest,
            &self.preamble,
            self.connection(),
            encoding,
            changes,
        ))
    }

    /// The same script with no string in any statement that mentions a password.
    pub fn without_passwords(&self) -> Self {
        let mut text = String::new();
        let mut copied = 0;
        for found in self
            .as_written()
            .filter(|found| mentions_a_password(&found.statement.sql))
        {
            let written = &self.text()[found.range.clone()];
            let hidden = without_strings(written);
            let lost_lines = written.matches('\n').count() - hidden.matches('\n').count();
            text += &[
                &self.text()[copied..found.range.start],
                &hidden,
                &"\n".repeat(lost_lines),
            ]
            .concat();
            copied = found.range.end;
        }
        text += &self.text()[copied..];
        let mut splitter = split(&text);
        splitter.by_ref().for_each(drop);
        Self {
            preamble: Box::new(splitter.preamble),
            saved: Arc::new(SavedText {
                text,
                ..*self.saved
            }),
            ..self.clone()
        }
    }

    /// A file that means the same to fblab, without the paths and logins that it passes over.
    pub fn shareable_file(&self) -> Vec<u8> {
        let mut text = self.text().to_owned();
        for login in self.preamble.logins.iter().rev() {
            let sql = &text[login.clone()];
            let mut neutral = "CONNECT 'copy.fdb'".to_owned();
            if tokens(sql).next().is_some_and(|first| first.is("CREATE")) {
                neutral = self.preamble.neutral_create_database();
            }
            neutral += &"\n".repeat(sql.matches('\n').count());
            text.replace_range(login.clone(), &neutral);
        }
        let names_a_charset = self.own_charset().is_some() || self.chosen_charset.is_some();
        match (names_a_charset, self.saved.is_marked_unicode) {
            (false, true) => text.into_bytes(),
            (true, true) => format!("\u{feff}{text}").into_bytes(),
            (_, false) => self.saved.encoding.encode(&text).0.into_owned(),
        }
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
        serializer.collect_seq(script.as_written().map(|found| HashedStatement {
            sql: found.statement.sql,
            wanted: "Nothing",
            line: found.statement.line,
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
