//! GitHub's Markdown.

use std::sync::LazyLock;

use regex::Regex;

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

/// Names and messages stay text: no link, mention or HTML, and no markup but code, in which all of those are inert.
fn escaped(text: &str) -> String {
    // In a table, a bar would end the cell even there.
    static CODE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?:^|[ (])(`[^`|]+`)(?:$|[ .,:;)])").expect("constant"));
    let (text, mut done, mut all) = (one_line(text), 0, String::new());
    while let Some(code) = CODE.captures_at(&text, done).and_then(|found| found.get(1)) {
        all += &(inert(&text[done..code.start()]) + code.as_str());
        done = code.end();
    }
    all + &inert(&text[done..])
}

fn inert(text: &str) -> String {
    let characters: Vec<char> = text.chars().collect();
    let follows = |index: usize, word: &str| {
        let before = &characters[index.saturating_sub(word.len())..index];
        before.iter().map(char::to_ascii_lowercase).eq(word.chars())
    };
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
            '.' if follows(index, "www") => escaped.extend(['\u{2060}', c]),
            '-' if follows(index, "gh") && characters.get(index + 1).is_some_and(char::is_ascii_digit) => {
                escaped.extend([c, '\u{2060}'])
            }
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' => escaped.extend(['\\', c]),
            '-' | '+' if index == 0 && characters.get(1) == Some(&' ') => escaped.extend(['\\', c]),
            _ => escaped.push(c),
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_span_of_code_stays_markup() {
        assert_eq!(escaped("Set `a_*` `b` (`c`), not *d*."), r"Set `a_*` `b` (`c`), not \*d\*.");
        assert_eq!(escaped("a ` <b> ``c`` `d|e` f`g`"), r"a \` &lt;b&gt; \`\`c\`\` \`d\|e\` f\`g\`");
    }

    /// GitHub's link would take in the opening backtick, and the code would be live.
    #[test]
    fn nothing_before_code_becomes_a_link() {
        let expected = "WWW\u{2060}.a.b/(`<i>`) http:\u{2060}//a GH-\u{2060}1";
        assert_eq!(escaped("WWW.a.b/(`<i>`) http://a GH-1"), expected);
    }
}
