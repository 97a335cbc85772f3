//! The names of a database's objects.

use std::fmt;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::firebird::constants::SQL_DIALECT_V6;
use crate::firebird::sql::name_in_dialect;
use crate::support::words::words;

/// The schema that an object of Firebird 6 is in, unless it was given another.
const DEFAULT_SCHEMA: &str = "PUBLIC";

/// The name of a table, a routine or another object, as the system tables have it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Name {
    /// Schemas came with Firebird 6.
    pub schema: Option<String>,
    pub own: String,
}

words! {
    /// Objects of different kinds may have the same name.
    pub enum ObjectKind {
        Table = "table",
        View = "view",
        Column = "column",
        Trigger = "trigger",
        Procedure = "procedure",
        Function = "function",
        Package = "package",
        Domain = "domain",
        Constraint = "check constraint",
        Key = "constraint",
        Index = "index",
        Sequence = "sequence",
        Exception = "exception",
        Privilege = "privilege",
    }
}

/// One object of a database.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ObjectId {
    pub kind: ObjectKind,
    pub name: Name,
    /// A column of the table `name`, or a routine of the package `name`.
    pub member: Option<String>,
}

impl Name {
    /// A name with no schema.
    pub fn plain(own: impl Into<String>) -> Self {
        Self {
            schema: None,
            own: own.into(),
        }
    }

    /// The name as a statement in dialect 3 writes it.
    pub fn quoted(&self) -> String {
        self.in_dialect(SQL_DIALECT_V6)
    }

    pub fn in_dialect(&self, dialect: u16) -> String {
        let parts = self.schema.iter().chain([&self.own]);
        parts.map(|part| name_in_dialect(part, dialect)).join(".")
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.schema {
            Some(schema) if schema != DEFAULT_SCHEMA => write!(f, "{schema}.{}", self.own),
            _ => f.write_str(&self.own),
        }
    }
}

impl ObjectKind {
    pub fn named(self, name: &Name) -> ObjectId {
        ObjectId {
            kind: self,
            name: name.clone(),
            member: None,
        }
    }

    pub fn member_of(self, owner: &Name, member: &str) -> ObjectId {
        ObjectId {
            member: Some(member.to_owned()),
            ..self.named(owner)
        }
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.member {
            Some(member) => write!(f, "{}.{member}", self.name),
            None => self.name.fmt(f),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_statement_has_the_schema_and_a_report_only_one_that_is_not_the_default() {
        let in_schema = |schema: &str| Name {
            schema: Some(schema.to_owned()),
            own: "A\"B".to_owned(),
        };
        assert_eq!(in_schema("PUBLIC").quoted(), r#""PUBLIC"."A""B""#);
        assert_eq!(in_schema("PUBLIC").to_string(), "A\"B");
        assert_eq!(in_schema("HR").to_string(), "HR.A\"B");
    }
}
