//! Blocks hold what a report says, apart from how it is drawn. All their text is plain: each format
//! escapes it in its own way.

use crate::support::text::made_visible;

/// The words that lead a point's advice.
pub const WHAT_TO_TRY: &str = "What to try:";
pub const NOT_AVAILABLE: &str = "n/a";

/// A block is one part of a report, which every format can draw.
#[derive(Clone)]
pub enum Block {
    Title(String),
    Heading(String),
    Subheading(String),
    Paragraph(String),
    List(Vec<String>),
    /// A list whose items may have a label and advice.
    Points(Vec<Point>),
    /// Points whose labels are what the reader came for.
    Answers(Vec<Point>),
    Table(Table),
    /// One line of fblab's own, which the reader copies as it is.
    Code(String),
    /// Lines of the user's or of an engine's, such as SQL, which keep their layout.
    Quote(String),
    /// Lines for a shell, which the reader copies as they are.
    Commands {
        language: &'static str,
        text: String,
    },
}

impl Block {
    /// Gives the points with no heading, or nothing if there are none.
    pub fn points(points: Vec<Point>) -> Option<Self> {
        (!points.is_empty()).then_some(Self::Points(points))
    }

    /// Gives the points under their heading, or nothing if there are none.
    pub fn section(heading: &str, points: Vec<Point>) -> Vec<Self> {
        if points.is_empty() {
            return Vec::new();
        }
        vec![Self::Heading(heading.to_owned()), Self::Points(points)]
    }
}

/// A point is one item of a list: "label: text", and then what to try.
#[derive(Clone, PartialEq)]
pub struct Point {
    pub label: Option<String>,
    /// How a page colours the label.
    pub tone: Option<Tone>,
    pub text: String,
    pub advice: Option<String>,
}

/// A tone says whether something is good news.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    Bad,
    Open,
    Good,
}

impl Point {
    pub fn plain(text: String) -> Self {
        Self {
            label: None,
            tone: None,
            text,
            advice: None,
        }
    }
}

/// A table has one cell in each row for each of its columns.
#[derive(Clone)]
pub struct Table {
    pub columns: Vec<TableColumn>,
    pub rows: Vec<Vec<String>>,
}

/// A column has a title, and a kind that all its cells share.
#[derive(Clone)]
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
    /// The cells are the words of an answer, which a page colours.
    State,
    /// The cells are empty, or are relative paths that fblab has chosen.
    Link,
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

    /// Gives the table under its heading, or nothing if it has no row.
    pub fn section(
        heading: &str,
        columns: &[(&'static str, ColumnKind)],
        rows: Vec<Vec<String>>,
    ) -> Vec<Block> {
        if rows.is_empty() {
            return Vec::new();
        }
        vec![
            Block::Heading(heading.to_owned()),
            Self::block(columns, rows),
        ]
    }
}

/// Shows a value, or "n/a" if there is none.
pub fn or_na<T>(value: Option<T>, show: impl FnOnce(T) -> String) -> String {
    value.map_or_else(|| NOT_AVAILABLE.to_owned(), show)
}

/// Engines' messages and stored names may hold line breaks or terminal escapes.
pub fn one_line(text: &str) -> String {
    made_visible(text).replace(char::is_control, " ")
}

/// The lines of a `Block::Quote`, without terminal escapes.
pub fn quoted_lines(text: &str) -> impl Iterator<Item = String> {
    const TAB: &str = "    ";
    text.lines().map(|line| one_line(&line.replace('\t', TAB)))
}
