//! Draws blocks as GitHub's Markdown.

use crate::support::text::made_visible;
use std::sync::LazyLock;

use regex::Regex;

use super::blocks::{Block, ColumnKind, Point, Table, WHAT_TO_TRY, one_line, quoted_lines};

/// An invisible character that keeps GitHub from notifying a user, or linking an issue or an address.
const WORD_JOINER: char = '\u{2060}';

/// A span of code that stands apart from the words around it. It has no bar, because in a table a
/// bar ends the cell even inside code.
static CODE_SPAN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?:^|[ (])(`[^`|]+`)(?:$|[ .,:;)])").expect("constant"));

pub fn render(blocks: &[Block]) -> String {
    let parts: Vec<String> = blocks.iter().map(draw_block).collect();
    made_visible(&parts.join("\n\n")) + "\n"
}

fn draw_block(block: &Block) -> String {
    match block {
        Block::Title(text) => format!("# {}", escaped(text)),
        Block::Heading(text) => format!("## {}", escaped(text)),
        Block::Subheading(text) => format!("### {}", escaped(text)),
        Block::Paragraph(text) => escaped(text),
        Block::List(items) => {
            let items: Vec<String> = items
                .iter()
                .map(|item| format!("- {}", escaped(item)))
                .collect();
            items.join("\n")
        }
        Block::Points(points) | Block::Answers(points) => {
            let points: Vec<String> = points.iter().map(draw_point).collect();
            points.join("\n")
        }
        Block::Code(line) => format!("```\n{line}\n```"),
        Block::Quote(text) => draw_quote("", text),
        Block::Commands { language, text } => draw_quote(language, text),
        Block::Table(table) => draw_table(table),
    }
}

/// The fence is longer than any run of backticks in the text, so the text cannot end it.
fn draw_quote(language: &str, text: &str) -> String {
    let runs = text.split(|character| character != '`');
    let longest = runs.map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    let lines: Vec<String> = quoted_lines(text).collect();
    format!("{fence}{language}\n{}\n{fence}", lines.join("\n"))
}

fn draw_point(point: &Point) -> String {
    let mut item = "- ".to_owned();
    if let Some(label) = &point.label {
        item += &format!("**{}:** ", escaped(label));
    }
    item += &escaped(&point.text);
    if let Some(advice) = &point.advice {
        item += &format!("\n  - {WHAT_TO_TRY} {}", escaped(advice));
    }
    item
}

fn draw_table(table: &Table) -> String {
    let titles = table.columns.iter().map(|column| escaped(column.title));
    let rules = table
        .columns
        .iter()
        .map(|column| rule(column.kind).to_owned());
    let mut lines = vec![table_line(titles), table_line(rules)];
    for row in &table.rows {
        let cells = row.iter().zip(&table.columns);
        lines.push(table_line(cells.map(|(cell, column)| match column.kind {
            ColumnKind::Link if !cell.is_empty() => format!("[{cell}]({cell})"),
            _ => escaped(cell),
        })));
    }
    lines.join("\n")
}

fn rule(kind: ColumnKind) -> &'static str {
    match kind {
        ColumnKind::Number => "---:",
        _ => "---",
    }
}

fn table_line(cells: impl Iterator<Item = String>) -> String {
    let cells: Vec<String> = cells.collect();
    format!("| {} |", cells.join(" | "))
}

/// Names and messages stay text: no link, mention or HTML, and no markup but code, in which all of
/// those are inert.
fn escaped(text: &str) -> String {
    let text = one_line(text);
    let mut result = String::new();
    let mut position = 0;
    while let Some(code) = CODE_SPAN
        .captures_at(&text, position)
        .and_then(|found| found.get(1))
    {
        result += &without_markup(&text[position..code.start()]);
        result += code.as_str();
        position = code.end();
    }
    result + &without_markup(&text[position..])
}

fn without_markup(text: &str) -> String {
    let mut result = String::new();
    for (index, character) in text.char_indices() {
        let before = &text[..index];
        let after = &text[index + character.len_utf8()..];
        match character {
            '<' => result += "&lt;",
            '>' => result += "&gt;",
            '&' => result += "&amp;",
            '_' if is_inside_word(before, after) => result.push(character),
            '@' | '#' => result.extend(['\\', character, WORD_JOINER]),
            ':' if after.starts_with("//") => result.extend([character, WORD_JOINER]),
            '.' if ends_with_ignoring_case(before, "www") => {
                result.extend([WORD_JOINER, character])
            }
            '-' if is_in_issue_reference(before, after) => result.extend([character, WORD_JOINER]),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' => {
                result.extend(['\\', character])
            }
            '-' | '+' if is_list_marker(before, after) => result.extend(['\\', character]),
            _ => result.push(character),
        }
    }
    result
}

fn is_inside_word(before: &str, after: &str) -> bool {
    before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric)
}

/// GitHub links `GH-1` to its issue.
fn is_in_issue_reference(before: &str, after: &str) -> bool {
    ends_with_ignoring_case(before, "gh") && after.starts_with(|next: char| next.is_ascii_digit())
}

fn is_list_marker(before: &str, after: &str) -> bool {
    before.is_empty() && after.starts_with(' ')
}

fn ends_with_ignoring_case(text: &str, ending: &str) -> bool {
    let start = text.len().saturating_sub(ending.len());
    text.as_bytes()[start..].eq_ignore_ascii_case(ending.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_span_of_code_stays_markup() {
        assert_eq!(
            escaped("Set `a_*` `b` (`c`), not *d*."),
            r"Set `a_*` `b` (`c`), not \*d\*."
        );
        assert_eq!(
            escaped("a ` <b> ``c`` `d|e` f`g`"),
            r"a \` &lt;b&gt; \`\`c\`\` \`d\|e\` f\`g\`"
        );
    }

    /// GitHub's link would take in the opening backtick, and the code would be live.
    #[test]
    fn nothing_before_code_becomes_a_link() {
        let expected = "WWW\u{2060}.a.b/(`<i>`) http:\u{2060}//a GH-\u{2060}1";
        assert_eq!(escaped("WWW.a.b/(`<i>`) http://a GH-1"), expected);
    }

    #[test]
    fn a_character_is_escaped_only_where_it_would_be_markup() {
        assert_eq!(escaped("- é_ü _a - é.é-1"), r"\- é_ü \_a - é.é-1");
    }
}
