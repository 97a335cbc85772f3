//! The types of columns, from the catalogue and for `CREATE TABLE`.

use serde::{Deserialize, Serialize};

use crate::firebird::versions::{Feature, OLDEST_MAJOR};

/// How a value is stored. A NUMERIC is a whole number with a `scale`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Smallint,
    #[default]
    Integer,
    Bigint,
    Int128,
    Float,
    Double,
    Decfloat16,
    Decfloat34,
    Date,
    Time,
    Timestamp,
    TimeWithZone,
    TimestampWithZone,
    Boolean,
    Char,
    Varchar,
    TextBlob,
    BinaryBlob,
}

/// Each kind with its `RDB$FIELD_TYPE` and its name in SQL.
const KINDS: [(Kind, u32, &str); 18] = [
    (Kind::Smallint, 7, "smallint"),
    (Kind::Integer, 8, "integer"),
    (Kind::Bigint, 16, "bigint"),
    (Kind::Int128, 26, "int128"),
    (Kind::Float, 10, "float"),
    (Kind::Double, 27, "double precision"),
    (Kind::Decfloat16, 24, "decfloat(16)"),
    (Kind::Decfloat34, 25, "decfloat(34)"),
    (Kind::Date, 12, "date"),
    (Kind::Time, 13, "time"),
    (Kind::Timestamp, 35, "timestamp"),
    (Kind::TimeWithZone, 28, "time with time zone"),
    (Kind::TimestampWithZone, 29, "timestamp with time zone"),
    (Kind::Boolean, 23, "boolean"),
    (Kind::Char, 14, "char"),
    (Kind::Varchar, 37, "varchar"),
    (Kind::BinaryBlob, 261, "blob sub_type binary"),
    (Kind::TextBlob, 261, "blob sub_type text"),
];

/// A column's type.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ColumnType {
    #[serde(rename = "type")]
    pub kind: Kind,
    /// In characters.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub length: Option<u32>,
    /// The digits after the point.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scale: Option<u32>,
    /// These two are Firebird's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub charset: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub collation: Option<String>,
}

impl Kind {
    pub fn of_field(field_type: u32, is_text: bool) -> Option<Self> {
        let (kind, ..) = KINDS.into_iter().find(|(_, code, _)| *code == field_type)?;
        Some(if kind.is_blob() && is_text {
            Self::TextBlob
        } else {
            kind
        })
    }

    /// The first major version that has it.
    pub fn since(self) -> u32 {
        use Kind::{Decfloat16, Decfloat34, Int128, TimeWithZone, TimestampWithZone};
        match self {
            Int128 | Decfloat16 | Decfloat34 | TimeWithZone | TimestampWithZone => {
                Feature::ExtendedTypes.since()
            }
            _ => OLDEST_MAJOR,
        }
    }

    pub fn is_blob(self) -> bool {
        matches!(self, Self::TextBlob | Self::BinaryBlob)
    }

    pub fn is_string(self) -> bool {
        matches!(self, Self::Char | Self::Varchar)
    }

    /// The precision of the widest NUMERIC that is stored as this kind.
    pub fn precision(self) -> Option<u32> {
        match self {
            Self::Smallint => Some(4),
            Self::Integer => Some(9),
            Self::Bigint => Some(18),
            Self::Int128 => Some(38),
            _ => None,
        }
    }
}

impl ColumnType {
    /// The collation comes last in a column's definition, so `constraint` goes before it.
    pub fn sql(&self, constraint: &str) -> String {
        let found = KINDS.into_iter().find(|(kind, ..)| *kind == self.kind);
        let name = found.map_or("", |(.., name)| name);
        let mut sql = match (self.kind.precision(), self.scale, self.length) {
            (Some(precision), Some(scale), _) => format!("numeric({precision}, {scale})"),
            (.., Some(length)) if self.kind.is_string() => format!("{name}({length})"),
            _ => name.to_owned(),
        };
        if let Some(charset) = &self.charset {
            sql += &format!(" character set {charset}");
        }
        sql += constraint;
        if let Some(collation) = &self.collation {
            sql += &format!(" collate {collation}");
        }
        sql
    }
}
