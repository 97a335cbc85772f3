//! Draws blocks as one self-contained page with no script. maud escapes every piece of
//! text that is put into it.

use crate::support::text::made_visible;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::blocks::{Block, ColumnKind, Point, Table, Tone, WHAT_TO_TRY};

/// The tag that tells a page of fblab's from a user's file of the same name.
pub const GENERATOR: &str = r#"<meta name="generator" content="fblab">"#;

const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'";
const STYLE_SHEET: &str = include_str!("style.css");

/// Draws a page with no charts. The first block gives it its title.
pub fn plain(content: &[Block]) -> String {
    let title = match content.first() {
        Some(Block::Title(title)) => title,
        _ => "",
    };
    page(title, &[], blocks(content))
}

/// Draws a whole page, with `opening` as its header.
pub fn page(title: &str, opening: &[Block], main: Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                (PreEscaped(GENERATOR))
                meta http-equiv="Content-Security-Policy" content=(CONTENT_SECURITY_POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · fblab" }
                style { (PreEscaped(STYLE_SHEET)) }
            }
            body {
                header { (blocks(opening)) }
                main { (main) }
            }
        }
    };
    made_visible(&page.into_string()) + "\n"
}

/// Draws blocks as a part of a page.
pub fn blocks(blocks: &[Block]) -> Markup {
    html! {
        @for block in blocks {
            @match block {
                Block::Title(text) => h1 { (text) },
                Block::Heading(text) => h2 { (text) },
                Block::Subheading(text) => h3 { (text) },
                Block::Paragraph(text) => p { (with_code(text)) },
                Block::Code(text) | Block::Quote(text) | Block::Commands { text, .. } => {
                    pre { (text) }
                }
                Block::List(items) => ul { @for item in items { li { (with_code(item)) } } },
                Block::Points(points) => ul.points { @for point in points { (draw_point(point)) } },
                Block::Answers(points) => {
                    ul.answers { @for point in points { (draw_point(point)) } }
                }
                Block::Table(table) => div.table { (draw_table(table)) },
            }
        }
    }
}

/// Draws each heading as a line that opens what stands under it.
pub fn folded_blocks(content: &[Block]) -> Markup {
    html! {
        @for section in content.chunk_by(|_, next| !matches!(next, Block::Heading(_))) {
            @if let [Block::Heading(heading), rest @ ..] = section {
                (folded(heading, blocks(rest)))
            } @else {
                (blocks(section))
            }
        }
    }
}

pub fn folded(title: &str, content: Markup) -> Markup {
    html! { details.fold { summary { (title) } (content) } }
}

fn draw_point(point: &Point) -> Markup {
    let class = point.tone.map(|tone| match tone {
        Tone::Bad => "bad",
        Tone::Open => "open",
        Tone::Good => "good",
    });
    html! {
        li class=[class] {
            @if let Some(label) = &point.label { strong { (label) ":" } " " }
            span { (with_code(&point.text)) }
            @if let Some(advice) = &point.advice { p.advice { (WHAT_TO_TRY) " " (with_code(advice)) } }
        }
    }
}

/// What stands between two backticks is code.
fn with_code(text: &str) -> Markup {
    let is_balanced = text.matches('`').count().is_multiple_of(2);
    html! {
        @if is_balanced {
            @for (index, part) in text.split('`').enumerate() {
                @if index % 2 == 1 { code { (part) } } @else { (part) }
            }
        } @else {
            (text)
        }
    }
}

fn draw_table(table: &Table) -> Markup {
    html! {
        table {
            thead {
                tr {
                    @for column in &table.columns {
                        th class=[css_class(column.kind)] { (column.title) }
                    }
                }
            }
            tbody {
                @for row in &table.rows {
                    tr {
                        @for (cell, column) in row.iter().zip(&table.columns) {
                            td class=[cell_class(cell, column.kind)] { (draw_cell(cell, column.kind)) }
                        }
                    }
                }
            }
        }
    }
}

fn draw_cell(cell: &str, kind: ColumnKind) -> Markup {
    html! {
        @match kind {
            ColumnKind::State => b class=(cell.replace(' ', "-")) { (cell) },
            ColumnKind::Link if !cell.is_empty() => a href=(cell) { (cell) },
            ColumnKind::Text => (with_code(cell)),
            _ => (cell),
        }
    }
}

/// A long word, such as an id, may break, so that the other columns keep their room.
fn cell_class(cell: &str, kind: ColumnKind) -> Option<&'static str> {
    const MAX_UNBROKEN_CHARACTERS: usize = 40;
    match kind {
        ColumnKind::Word if cell.chars().count() > MAX_UNBROKEN_CHARACTERS => Some("long"),
        _ => css_class(kind),
    }
}

fn css_class(kind: ColumnKind) -> Option<&'static str> {
    match kind {
        ColumnKind::Text => None,
        ColumnKind::Word | ColumnKind::State | ColumnKind::Link => Some("word"),
        ColumnKind::Number => Some("number"),
    }
}
