//! The kinds and the ids of a database's objects.

use std::fmt;

use serde::{Deserialize, Serialize};

pub use crate::firebird::sql::Name;
use crate::support::words::words;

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
