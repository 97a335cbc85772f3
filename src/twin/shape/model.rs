//! What a shape has, and its file. The JSON is for people to read before they send it.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, ensure};
use bigdecimal::BigDecimal;
use serde::{Deserialize, Serialize};

use crate::firebird::sql::Name;
use crate::firebird::versions::{Feature, OLDEST_MAJOR};
use crate::support::error::refuse;
use crate::support::text;
use crate::support::units::{Bytes, MB};

/// Only a shape with a table in another schema than PUBLIC has this format. The others have format 1.
pub const SHAPE_FORMAT: u32 = 2;

/// One database.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Shape {
    pub format: u32,
    /// The release whose pages were counted.
    pub engine: String,
    pub page_size: u32,
    /// The size of the file.
    pub bytes: u64,
    pub tables: Vec<Table>,
    /// What a twin lacks.
    pub left_out: Vec<LeftOut>,
}

/// The objects of one kind that a shape does not describe.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LeftOut {
    pub kind: String,
    pub count: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub names: Vec<String>,
}

/// One table that keeps rows in the file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Table {
    /// `None` is PUBLIC. The table's indices are in its schema.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schema: Option<String>,
    pub name: String,
    pub rows: u64,
    pub data_pages: u64,
    pub blob_pages: u64,
    /// The average length of a record as it is stored, and before its compression.
    pub record_bytes: f64,
    pub unpacked_bytes: f64,
    pub old_versions: u64,
    pub columns: Vec<Column>,
    pub indices: Vec<Index>,
    /// The table's `RDB$RELATION_ID`.
    #[serde(skip)]
    pub id: u32,
}

/// One column. Every share but `null_share` is of the rows that have a value.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Column {
    pub name: String,
    #[serde(flatten)]
    pub column_type: ColumnType,
    pub not_null: bool,
    pub null_share: f64,
    pub distinct: u64,
    /// The share of its most frequent value.
    pub top_share: f64,
    /// Whether the file has its values mostly in rising order.
    pub sorted: bool,
    /// In bytes. For a number, they are the digits of its whole part.
    pub lengths: Vec<LengthClass>,
    /// What compression saves in a text, on average.
    pub repeated_bytes: f64,
    /// Whether most of its numbers are not whole.
    pub has_fractions: bool,
    /// Only a bundle with the user's SQL has these. That SQL shows each of them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub literals: Vec<Literal>,
}

/// The values whose lengths lie between two powers of two.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct LengthClass {
    pub share: f64,
    pub average: f64,
}

/// A value that the SQL compares the column with.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Literal {
    pub value: String,
    pub share: f64,
}

/// One index, or the key that it serves.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Index {
    pub name: String,
    pub role: Role,
    pub columns: Vec<String>,
    pub descending: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub references: Option<Reference>,
    /// The number of different keys. Its inverse is the selectivity.
    pub distinct: u64,
    pub depth: u64,
    pub leaf_pages: u64,
    /// What a key takes on average, beyond the start that it shares with the key before it.
    pub key_bytes: f64,
    /// How often a walk through the index goes to another data page.
    pub clustering_factor: u64,
    /// The index's `RDB$INDEX_ID`.
    #[serde(skip)]
    pub id: u32,
}

/// What an index guarantees.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    #[default]
    Plain,
    UniqueIndex,
    UniqueKey,
    PrimaryKey,
    ForeignKey,
}

/// The key that a foreign key points to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reference {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schema: Option<String>,
    pub table: String,
    pub columns: Vec<String>,
    /// The rows that point to one parent, on average over the parents that have any.
    pub fan_out: f64,
}

impl LeftOut {
    /// The kind of what fills a column that an insert leaves out.
    pub const DEFAULT: &str = "default or identity";
}

impl Role {
    pub fn is_unique(self) -> bool {
        self == Self::UniqueIndex || self.is_key()
    }

    /// Whether a foreign key can point to it.
    pub fn is_key(self) -> bool {
        matches!(self, Self::UniqueKey | Self::PrimaryKey)
    }
}

impl Shape {
    pub fn lacks_defaults(&self) -> bool {
        self.left_out.iter().any(|one| one.kind == LeftOut::DEFAULT)
    }

    /// A literal is counted in UTF-8, and a column in NONE may hold it in any other encoding.
    pub fn has_uncounted_literals(&self) -> bool {
        let columns = self.tables.iter().flat_map(|table| &table.columns);
        let raw = columns.filter(|one| one.column_type.charset.as_deref() == Some("NONE"));
        let mut literals = raw.flat_map(|column| &column.literals);
        literals.any(|literal| literal.share == 0.0 && !literal.value.is_ascii())
    }

    /// The position of the table that a foreign key points to.
    pub fn table_position(&self, reference: &Reference) -> Option<usize> {
        self.tables
            .iter()
            .position(|table| reference.points_to(table))
    }

    /// The schemas besides PUBLIC.
    pub fn schemas(&self) -> BTreeSet<&String> {
        self.tables.iter().flat_map(|table| &table.schema).collect()
    }

    /// The pages of all tables, blobs and index leaves.
    pub fn pages(&self) -> u64 {
        let indices = self.tables.iter().flat_map(|table| &table.indices);
        let of_tables = self.tables.iter().map(Table::pages);
        of_tables
            .chain(indices.map(|index| index.leaf_pages))
            .fold(0, u64::saturating_add)
    }

    /// The scale at which a twin's file has about this size. The metadata does not grow with it.
    pub fn scale_for(&self, bytes: u64) -> f64 {
        const MIN_SHARE_OF_DATA: f64 = 0.1;
        let data = self.pages().max(1) as f64 * f64::from(self.page_size);
        let metadata = (self.bytes as f64 - data).max(0.0);
        (bytes as f64 - metadata).max(MIN_SHARE_OF_DATA * bytes as f64) / data
    }

    /// What a twin takes at full scale. It goes by the rows, as a stranger's `bytes` may be anything.
    pub fn estimated_bytes(&self) -> f64 {
        const BYTES_PER_RECORD: f64 = 40.0;
        const BYTES_PER_KEY: f64 = 8.0;
        let mut bytes = 0.0;
        for table in &self.tables {
            let values = table
                .columns
                .iter()
                .map(|column| table.bytes_per_row(column));
            let keys = table
                .indices
                .iter()
                .map(|index| BYTES_PER_KEY + index.key_bytes);
            bytes += table.rows as f64 * (BYTES_PER_RECORD + values.chain(keys).sum::<f64>());
        }
        bytes
    }
}

impl Reference {
    pub fn points_to(&self, table: &Table) -> bool {
        (&self.schema, &self.table) == (&table.schema, &table.name)
    }
}

impl Table {
    pub fn full_name(&self) -> Name {
        Name::new(self.schema.clone(), &self.name)
    }

    pub fn pages(&self) -> u64 {
        self.data_pages.saturating_add(self.blob_pages)
    }

    /// A twin may fill every row of a key, whatever share of NULLs the shape gives.
    fn bytes_per_row(&self, column: &Column) -> f64 {
        let mut keys = self
            .indices
            .iter()
            .filter(|index| index.role != Role::Plain);
        if column.not_null || keys.any(|key| key.columns.contains(&column.name)) {
            return column.average_length();
        }
        column.average_length() * (1.0 - column.null_share)
    }

    pub fn column_position(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|column| column.name == name)
    }

    /// `None` if it lacks one of them.
    pub fn column_positions(&self, names: &[String]) -> Option<Vec<usize>> {
        names
            .iter()
            .map(|name| self.column_position(name))
            .collect()
    }
}

impl Column {
    /// Whether the engine takes the two for the same value of this column, as 5 and 5.00.
    pub fn is_same_value(&self, first: &str, second: &str) -> bool {
        if !self.column_type.kind.is_string() {
            let numbers = (first.parse::<BigDecimal>(), second.parse::<BigDecimal>());
            return match numbers {
                (Ok(first), Ok(second)) => first == second,
                _ => first.eq_ignore_ascii_case(second),
            };
        }
        let first = first.trim_end_matches(' ');
        let second = second.trim_end_matches(' ');
        let collation = self.column_type.collation.as_deref().unwrap_or_default();
        if collation.contains("_CI") {
            return first.to_uppercase() == second.to_uppercase();
        }
        first == second
    }

    pub fn average_length(&self) -> f64 {
        self.lengths
            .iter()
            .map(|class| class.share * class.average)
            .sum()
    }
}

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

pub const MAX_SHAPE_BYTES: Bytes = Bytes(64 * MB);

impl Shape {
    pub fn read(path: &Path) -> Result<Self> {
        let json = text::read(path, MAX_SHAPE_BYTES, "a shape")?;
        Self::parse(&json).map_err(|error| {
            // A stranger's text must not steer the terminal.
            let cause = format!("{error:#}").replace(char::is_control, " ");
            refuse(
                format!(
                    "{} is no shape that fblab can build: {cause}",
                    path.display()
                ),
                "Give a file that `fblab shape` wrote, a backup, or a closed database file.",
            )
        })
    }

    pub(super) fn parse(json: &str) -> Result<Self> {
        let shape: Self = serde_json::from_str(json)?;
        ensure!(shape.format > 0, "it has no `format`");
        let format = shape.format;
        ensure!(
            format <= SHAPE_FORMAT,
            "it has format {format}, which needs a newer fblab"
        );
        shape.check()?;
        Ok(shape)
    }

    pub fn to_json(&self) -> Result<String> {
        Ok(serde_json::to_string_pretty(self)? + "\n")
    }
}
