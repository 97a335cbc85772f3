//! What a statement returned and wrote, as hashes. No row crosses the pipe unless it is asked for.

use std::fmt;

use serde::{Deserialize, Serialize};

/// What a statement returned and wrote, and what it read for that.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Content {
    /// The result comes first. A table or a sequence that did not change has no part.
    pub parts: Vec<Part>,
    /// A hash of the order that the statement asks for.
    pub order: u64,
    /// Whether two rows have the same values in all columns that they are sorted by.
    pub has_ties: bool,
    /// Whether some value could not be read, such as an array.
    pub has_unread_values: bool,
    /// Whether looking for its changes failed, so that some of them may lack their part.
    pub has_unread_changes: bool,
    /// The tables that were written, and are too large to find the written rows in.
    pub unread_tables: Vec<String>,
    pub reads: PageReads,
    /// The time since the first statement of the script. A time that an earlier statement stored
    /// may be that much behind the clock.
    pub seconds_since_the_first: i64,
    /// For `RowsWanted::Hashes`.
    pub row_hashes: Vec<u64>,
    /// For `RowsWanted::Row`: each value as a literal, cut short if it is long.
    pub row: Option<Vec<String>>,
}

/// One set of rows that a statement returned or changed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Part {
    pub name: PartName,
    pub rows: u64,
    /// A hash of all rows, in which their order has no part.
    pub values: u64,
    /// Empty for `RowsWanted::Nothing`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub columns: Vec<ColumnDigest>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum PartName {
    Result,
    /// The rows that were inserted into a table or updated, as they are afterwards.
    Written(String),
    Deleted(String),
    /// One row, with the distance that a sequence moved.
    Sequence(String),
}

/// All values of one column.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ColumnDigest {
    pub name: String,
    /// One hash for each of `Property::ALL`.
    pub hashes: [u64; Property::ALL.len()],
    /// The least and the greatest distance of a time from the statement's start, in seconds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub clock: Option<[i64; 2]>,
}

/// One thing that two columns can be compared in. The later ones hold for values that vary, too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Property {
    Values,
    /// The values, each counted once.
    DistinctValues,
    /// The values in their order, if the statement asks for one.
    Order,
    /// Which values are NULL, and the characters between the words and numbers of a text.
    Pattern,
    Length,
}

/// What is wanted beyond one hash for each part, to show how two results differ.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RowsWanted {
    #[default]
    Nothing,
    Columns,
    /// The columns, and the hash of each row if it is a multiple of this number.
    Hashes {
        focus: Focus,
        one_in: u64,
    },
    /// The columns, and the values of the first row that has this hash.
    Row {
        focus: Focus,
        hash: u64,
    },
}

/// The rows that are asked for, and what of a row its hash is made from.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Focus {
    pub part: PartName,
    /// `None` is for whole rows.
    pub column: Option<(usize, Property)>,
}

/// The work of one statement, without that of preparing it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PageReads {
    pub fetches: u64,
    /// Only the user's tables are here.
    pub tables: Vec<TableCounts>,
}

/// The rows that were read from one table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TableCounts {
    pub table: String,
    pub natural: u64,
    pub indexed: u64,
}

impl Property {
    pub const ALL: [Self; 5] = [
        Self::Values,
        Self::DistinctValues,
        Self::Order,
        Self::Pattern,
        Self::Length,
    ];
}

impl ColumnDigest {
    pub fn hash(&self, property: Property) -> u64 {
        self.hashes[property as usize]
    }
}

impl PartName {
    /// The table that was changed.
    pub fn table(&self) -> Option<&str> {
        match self {
            Self::Written(table) | Self::Deleted(table) => Some(table),
            Self::Result | Self::Sequence(_) => None,
        }
    }
}

/// The words follow "in", as in "in its result".
impl fmt::Display for PartName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Result => f.write_str("its result"),
            Self::Written(table) => write!(f, "the rows that it writes to {table}"),
            Self::Deleted(table) => write!(f, "the rows that it deletes from {table}"),
            Self::Sequence(name) => write!(f, "its use of the sequence {name}"),
        }
    }
}
