//! The name of an object with its schema, in statements and in an engine's messages.

use std::borrow::Cow;
use std::fmt;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::{Captures, Regex};
use serde::{Deserialize, Serialize};

use super::tokens::{Token, name_in_dialect, tokens};

/// A restore puts the objects of an older version into this schema.
pub const DEFAULT_SCHEMA: &str = "PUBLIC";
/// A connection looks into these schemas for a name that has none.
const DEFAULT_SEARCH_PATH: [&str; 2] = [DEFAULT_SCHEMA, "SYSTEM"];
pub const SYSTEM_PREFIXES: [&str; 3] = ["RDB$", "MON$", "SEC$"];
const QUOTED: &str = r#""(?:[^"]|"")+""#;

/// The name of a table, a routine or another object, as the system tables have it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Name {
    /// `None` in PUBLIC and SYSTEM, so that an object has one name before Firebird 6 and after it.
    pub schema: Option<String>,
    pub own: String,
}

impl Name {
    pub fn new(schema: Option<String>, own: impl Into<String>) -> Self {
        Self {
            schema: schema.filter(|schema| !DEFAULT_SEARCH_PATH.contains(&schema.as_str())),
            own: own.into(),
        }
    }

    /// A name with no schema.
    pub fn plain(own: impl Into<String>) -> Self {
        Self::new(None, own)
    }

    /// Another name in the same schema.
    pub fn sibling(&self, own: impl Into<String>) -> Self {
        Self::new(self.schema.clone(), own)
    }

    /// From Firebird 6, a message has `"SCHEMA"."NAME"`. Before, it has the name as it is. A routine
    /// of a package gets the name `PACKAGE.ROUTINE`.
    pub fn of_message(text: &str) -> Self {
        static QUALIFIED: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(&format!(r"^{QUOTED}(\.{QUOTED})+$")).expect("constant"));
        if !QUALIFIED.is_match(text) {
            return Self::plain(text);
        }
        let mut parts = tokens(text).filter_map(|token| token.name());
        Self::new(parts.next(), parts.join("."))
    }

    /// The name as a statement in dialect 3 writes it.
    pub fn quoted(&self) -> String {
        self.in_dialect(3)
    }

    pub fn in_dialect(&self, dialect: u16) -> String {
        let parts = self.schema.iter().chain([&self.own]);
        parts.map(|part| name_in_dialect(part, dialect)).join(".")
    }

    /// The name as the DDL of `user` must write it. That looks only into its own schema and SYSTEM.
    pub fn as_used_by(&self, user: &Self, dialect: u16) -> String {
        let name = self.in_dialect(dialect);
        if user.schema.is_some() && self.schema.is_none() && !self.is_of_the_system() {
            return format!("{DEFAULT_SCHEMA}.{name}");
        }
        name
    }

    /// A domain that Firebird makes for a column has a number after the prefix.
    fn is_of_the_system(&self) -> bool {
        let mut rests = SYSTEM_PREFIXES.iter();
        let rest = rests.find_map(|prefix| self.own.strip_prefix(prefix));
        rest.is_some_and(|rest| rest.parse::<u64>().is_err())
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.schema {
            Some(schema) => write!(f, "{schema}.{}", self.own),
            None => f.write_str(&self.own),
        }
    }
}

/// A message with each name as a report shows it, which is the same for every version.
pub fn with_plain_names(message: &str) -> Cow<'_, str> {
    static NAME: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(&format!(r"{QUOTED}(\.{QUOTED})*")).expect("constant"));
    NAME.replace_all(message, |found: &Captures| match found.get(1) {
        Some(_) => Name::of_message(&found[0]).to_string(),
        None => tokens(&found[0]).filter_map(|one| one.name()).collect(),
    })
}

/// The last part of the name that the tokens start with, such as `T` of `HR.T`.
pub fn own_name(tokens: &[Token]) -> Option<String> {
    match tokens {
        [_, dot, rest @ ..] if dot.is(".") => own_name(rest),
        _ => tokens.first()?.name(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_object_of_public_is_the_object_of_an_older_version() {
        assert_eq!(Name::of_message(r#""PUBLIC"."A""B""#), Name::plain("A\"B"));
        let packaged = Name::of_message(r#""HR"."K"."P""#);
        assert_eq!(packaged, Name::new(Some("HR".to_owned()), "K.P"));
        assert_eq!(packaged.to_string(), "HR.K.P");
    }

    #[test]
    fn another_schema_must_name_public_but_not_system() {
        let user = Name::new(Some("HR".to_owned()), "P");
        let names = ["D", "RDB$12", "RDB$USER"].map(|own| Name::plain(own).as_used_by(&user, 1));
        assert_eq!(names, ["PUBLIC.D", "PUBLIC.RDB$12", "RDB$USER"]);
    }

    #[test]
    fn a_message_has_the_same_names_in_every_version() {
        for [old, new] in [
            [
                r#"column "T"."ID", value"#,
                r#"column "PUBLIC"."T"."ID", value"#,
            ],
            [
                "INTEG_5 on view or table T",
                r#""INTEG_5" on view or table "PUBLIC"."T""#,
            ],
        ] {
            assert_eq!(with_plain_names(old), with_plain_names(new));
        }
    }
}
