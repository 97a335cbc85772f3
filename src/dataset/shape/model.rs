//! What a shape holds. Its JSON is for people to read before they send it.

use bigdecimal::BigDecimal;
use serde::{Deserialize, Serialize};

use super::column_type::ColumnType;

pub const SHAPE_FORMAT: u32 = 1;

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
    /// Its `RDB$RELATION_ID`.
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
    /// Its `RDB$INDEX_ID`.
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

    pub fn table_position(&self, name: &str) -> Option<usize> {
        self.tables.iter().position(|table| table.name == name)
    }

    /// The pages of all tables, blobs and index leaves.
    pub fn pages(&self) -> u64 {
        let indices = self.tables.iter().flat_map(|table| &table.indices);
        let of_tables = self.tables.iter().map(Table::pages);
        of_tables
            .chain(indices.map(|index| index.leaf_pages))
            .fold(0, u64::saturating_add)
    }

    /// The scale at which a twin's file has about this size. The catalogue does not grow with it.
    pub fn scale_for(&self, bytes: u64) -> f64 {
        const MIN_SHARE_OF_DATA: f64 = 0.1;
        let data = self.pages().max(1) as f64 * f64::from(self.page_size);
        let catalogue = (self.bytes as f64 - data).max(0.0);
        (bytes as f64 - catalogue).max(MIN_SHARE_OF_DATA * bytes as f64) / data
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

impl Table {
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
