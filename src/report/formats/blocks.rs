//! Blocks hold what a report says, apart from how it is drawn. All their text is plain: each format
//! escapes it in its own way.

/// A block is one part of a report, which every format can draw.
pub enum Block {
    Title(String),
    Heading(String),
    Subheading(String),
    Paragraph(String),
    List(Vec<String>),
    Table(Table),
    /// One line of fblab's own, which the reader copies as it is.
    Code(String),
}

/// A table has one cell in each row for each of its columns.
pub struct Table {
    pub columns: Vec<TableColumn>,
    pub rows: Vec<Vec<String>>,
}

/// A column has a title, and a kind that all its cells share.
pub struct TableColumn {
    /// A line break marks where a narrow format may wrap it.
    pub title: &'static str,
    pub kind: ColumnKind,
}

/// The kind of a column decides how its cells are laid out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ColumnKind {
    /// The cells may wrap.
    Text,
    /// The cells are short, and never wrap.
    Word,
    /// The cells are aligned right, and never wrap.
    Number,
}

impl Table {
    pub fn block(
        columns: &[(&'static str, ColumnKind)],
        rows: impl IntoIterator<Item = Vec<String>>,
    ) -> Block {
        let columns = columns
            .iter()
            .map(|&(title, kind)| TableColumn { title, kind });
        Block::Table(Self {
            columns: columns.collect(),
            rows: rows.into_iter().collect(),
        })
    }
}

pub const NOT_AVAILABLE: &str = "n/a";

/// Shows a value, or "n/a" if there is none.
pub fn or_na<T>(value: Option<T>, show: impl FnOnce(T) -> String) -> String {
    value.map_or_else(|| NOT_AVAILABLE.to_owned(), show)
}

/// Engines' messages and stored names may hold line breaks or terminal escapes.
pub fn one_line(text: &str) -> String {
    text.replace(char::is_control, " ")
}
