//! Draws blocks as plain text that fits 100 columns.

use comfy_table::{CellAlignment, ColumnConstraint, ContentArrangement, presets};
use textwrap::WordSplitter;

use super::blocks::{Block, ColumnKind, Point, Table, WHAT_TO_TRY, one_line, quoted_lines};

const WIDTH: u16 = 100;
const COLUMN_GAP: u16 = 2;

pub fn render(blocks: &[Block]) -> String {
    let parts: Vec<String> = blocks.iter().map(draw_block).collect();
    parts.join("\n\n") + "\n"
}

/// Saves lines: a heading stands directly above what it names.
pub fn render_tightly(blocks: &[Block]) -> String {
    let mut text = String::new();
    for block in blocks {
        text += &draw_block(block);
        text += match block {
            Block::Heading(_) => "\n",
            _ => "\n\n",
        };
    }
    text.trim_end().to_owned() + "\n"
}

/// Whether a table with columns of these widths needs no wrapping.
pub fn do_columns_fit(widths: &[usize]) -> bool {
    let gaps = usize::from(COLUMN_GAP) * widths.len().saturating_sub(1);
    widths.iter().sum::<usize>() + gaps <= WIDTH.into()
}

fn draw_block(block: &Block) -> String {
    match block {
        Block::Title(text) | Block::Subheading(text) | Block::Paragraph(text) => wrapped("", text),
        Block::Heading(text) => wrapped("== ", text),
        Block::List(items) => {
            let items: Vec<String> = items.iter().map(|item| wrapped("- ", item)).collect();
            items.join("\n")
        }
        Block::Points(points) | Block::Answers(points) => {
            let points: Vec<String> = points.iter().map(draw_point).collect();
            points.join("\n")
        }
        Block::Code(text) | Block::Commands { text, .. } => text.clone(),
        Block::Quote(text) => {
            let lines: Vec<String> = quoted_lines(text)
                .map(|line| wrapped("    ", &line))
                .collect();
            lines.join("\n")
        }
        Block::Table(table) => draw_table(table),
    }
}

fn draw_point(point: &Point) -> String {
    let mut lines = match &point.label {
        Some(label) => wrapped("- ", &format!("{label}: {}", point.text)),
        None => wrapped("- ", &point.text),
    };
    if let Some(advice) = &point.advice {
        lines += "\n";
        lines += &wrapped("  ", &format!("{WHAT_TO_TRY} {advice}"));
    }
    lines
}

/// The first line starts with `marker`, and the others are indented as far.
fn wrapped(marker: &str, text: &str) -> String {
    let indent = " ".repeat(marker.len());
    let options = textwrap::Options::new(WIDTH.into())
        .initial_indent(marker)
        .subsequent_indent(&indent)
        .word_splitter(WordSplitter::NoHyphenation);
    textwrap::fill(&one_line(text), options)
}

fn draw_table(table: &Table) -> String {
    let mut lines: Vec<String> = lay_out(table)
        .lines()
        .map(|line| line.trim_end().to_owned())
        .collect();
    let widths = lines.iter().map(|line| console::measure_text_width(line));
    let rule = "-".repeat(widths.max().unwrap_or(0));
    let title_heights = table
        .columns
        .iter()
        .map(|column| column.title.lines().count());
    let header_height = title_heights.max().unwrap_or(1);
    lines.insert(header_height.min(lines.len()), rule);
    lines.join("\n")
}

fn lay_out(table: &Table) -> comfy_table::Table {
    let mut layout = comfy_table::Table::new();
    layout.load_style(presets::NOTHING);
    layout.set_content_arrangement(ContentArrangement::Dynamic);
    layout.set_width(WIDTH);
    layout.set_header(table.columns.iter().map(|column| column.title));
    for row in &table.rows {
        layout.add_row(row.iter().map(|cell| one_line(cell)));
    }
    for (index, column) in layout
        .column_iter_mut()
        .enumerate()
        .take(table.columns.len())
    {
        let kind = table.columns[index].kind;
        let left_padding = if index == 0 { 0 } else { COLUMN_GAP };
        column.set_padding((left_padding, 0));
        if kind != ColumnKind::Text {
            column.set_constraint(ColumnConstraint::ContentWidth);
        }
        if kind == ColumnKind::Number {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    layout
}
