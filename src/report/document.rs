//! What a report says, apart from how it is drawn. All text is plain; each format escapes it in its own way.

pub enum Block {
    Title(String),
    Heading(String),
    Subheading(String),
    Paragraph(String),
    List(Vec<String>),
    Table(Table),
    /// One line of our own, to be copied as it is.
    Code(String),
}

pub struct Table {
    pub columns: Vec<Column>,
    pub rows: Vec<Vec<String>>,
}

pub struct Column {
    /// A line break marks where a narrow format may wrap it.
    pub title: &'static str,
    pub kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// May wrap.
    Text,
    /// Short, and never wraps.
    Word,
    /// Aligned right, and never wraps.
    Number,
}

impl Table {
    pub fn block(columns: &[(&'static str, Kind)], rows: impl IntoIterator<Item = Vec<String>>) -> Block {
        let columns = columns.iter().map(|&(title, kind)| Column { title, kind }).collect();
        Block::Table(Self { columns, rows: rows.into_iter().collect() })
    }
}

pub const NOT_AVAILABLE: &str = "n/a";

pub fn or_na<T>(value: Option<T>, show: impl FnOnce(T) -> String) -> String {
    value.map_or_else(|| NOT_AVAILABLE.to_owned(), show)
}

/// Engines' messages and stored names may hold line breaks or terminal escapes.
pub fn one_line(text: &str) -> String {
    text.replace(char::is_control, " ")
}
