//! GitHub's Markdown.

use super::document::{Block, Kind, Table, one_line};

pub fn render(blocks: &[Block]) -> String {
    let parts = blocks.iter().map(|block| match block {
        Block::Title(text) => format!("# {}", escaped(text)),
        Block::Heading(text) => format!("## {}", escaped(text)),
        Block::Subheading(text) => format!("### {}", escaped(text)),
        Block::Paragraph(text) => escaped(text),
        Block::List(items) => items.iter().map(|item| format!("- {}", escaped(item))).collect::<Vec<_>>().join("\n"),
        Block::Code(line) => format!("```\n{line}\n```"),
        Block::Table(table) => draw(table),
    });
    parts.collect::<Vec<_>>().join("\n\n") + "\n"
}

fn draw(table: &Table) -> String {
    let line = |cells: Vec<String>| format!("| {} |", cells.join(" | "));
    let titles = table.columns.iter().map(|column| escaped(column.title)).collect();
    let rule = table
        .columns
        .iter()
        .map(|column| if column.kind == Kind::Number { "---:" } else { "---" }.to_owned())
        .collect();
    let rows = table.rows.iter().map(|row| row.iter().map(|cell| escaped(cell)).collect());
    [titles, rule].into_iter().chain(rows).map(line).collect::<Vec<_>>().join("\n")
}

/// Names and messages stay text: no markup, link, mention or HTML.
fn escaped(text: &str) -> String {
    let text = one_line(text);
    let characters: Vec<char> = text.chars().collect();
    let mut escaped = String::new();
    for (index, &c) in characters.iter().enumerate() {
        let is_inside_word = index > 0
            && [index - 1, index + 1].iter().all(|&at| characters.get(at).is_some_and(|c| c.is_alphanumeric()));
        match c {
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            '&' => escaped += "&amp;",
            '_' if is_inside_word => escaped.push(c),
            // A word joiner keeps GitHub from notifying a user, or linking an issue or an address.
            '@' | '#' => escaped.extend(['\\', c, '\u{2060}']),
            ':' if characters[index..].starts_with(&[':', '/', '/']) => escaped.extend([c, '\u{2060}']),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' => escaped.extend(['\\', c]),
            '-' | '+' if index == 0 && characters.get(1) == Some(&' ') => escaped.extend(['\\', c]),
            _ => escaped.push(c),
        }
    }
    escaped
}
