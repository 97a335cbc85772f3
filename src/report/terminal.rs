//! Plain text that fits 100 columns.

use comfy_table::{CellAlignment, ColumnConstraint, ContentArrangement, presets};

use super::document::{Block, Kind, Table, one_line};

const WIDTH: usize = 100;

pub fn render(blocks: &[Block]) -> String {
    let wrapped = |text: &str, first: &str, rest: &str| {
        let options = textwrap::Options::new(WIDTH).initial_indent(first).subsequent_indent(rest);
        textwrap::fill(&one_line(text), options.word_splitter(textwrap::WordSplitter::NoHyphenation))
    };
    let parts = blocks.iter().map(|block| match block {
        Block::Title(text) | Block::Subheading(text) | Block::Paragraph(text) => wrapped(text, "", ""),
        Block::Heading(text) => wrapped(text, "== ", "   "),
        Block::List(items) => items.iter().map(|item| wrapped(item, "- ", "  ")).collect::<Vec<_>>().join("\n"),
        Block::Code(line) => line.clone(),
        Block::Table(table) => draw(table),
    });
    parts.collect::<Vec<_>>().join("\n\n") + "\n"
}

fn draw(table: &Table) -> String {
    let mut drawn = comfy_table::Table::new();
    drawn.load_style(presets::NOTHING).set_content_arrangement(ContentArrangement::Dynamic).set_width(WIDTH as u16);
    drawn.set_header(table.columns.iter().map(|column| column.title));
    drawn.add_rows(table.rows.iter().map(|row| row.iter().map(|cell| one_line(cell))));
    for (index, (drawn, column)) in drawn.column_iter_mut().zip(&table.columns).enumerate() {
        drawn.set_padding((if index == 0 { 0 } else { 2 }, 0));
        if column.kind != Kind::Text {
            drawn.set_constraint(ColumnConstraint::ContentWidth);
        }
        if column.kind == Kind::Number {
            drawn.set_cell_alignment(CellAlignment::Right);
        }
    }
    let mut lines: Vec<String> = drawn.lines().map(|line| line.trim_end().to_owned()).collect();
    let header_lines = table.columns.iter().map(|column| column.title.lines().count()).max().unwrap_or(1);
    let width = lines.iter().map(|line| console::measure_text_width(line)).max().unwrap_or(0);
    lines.insert(header_lines.min(lines.len()), "-".repeat(width));
    lines.join("\n")
}
