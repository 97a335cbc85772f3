//! Parts SQL into words, names, literals and symbols, and quotes a name. Any text gives tokens.

/// One piece of a statement. Spaces and comments are none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token<'a> {
    pub kind: TokenKind,
    pub text: &'a str,
    /// The token's offset in the statement, in bytes.
    pub start: usize,
    /// The number of brackets around it. A bracket does not count for itself.
    pub depth: usize,
}

/// What a token is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    /// A keyword, or a name without quotes.
    Word,
    QuotedName,
    String,
    Number,
    /// Any other single character.
    Symbol,
}

impl Token<'_> {
    /// Whether it is this keyword or symbol, in any letter case.
    pub fn is(&self, word: &str) -> bool {
        self.text.eq_ignore_ascii_case(word)
    }

    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    /// The name that it stands for in the system tables, if it can be a name.
    pub fn name(&self) -> Option<String> {
        match self.kind {
            TokenKind::Word => Some(self.text.to_uppercase()),
            TokenKind::QuotedName => Some(unquoted(self.text, "\"")),
            TokenKind::String | TokenKind::Number | TokenKind::Symbol => None,
        }
    }

    /// The value of a string in plain quotes or in `q'{...}'`.
    pub fn string(&self) -> Option<String> {
        if self.kind != TokenKind::String {
            return None;
        }
        if self.text.starts_with('\'') {
            return Some(unquoted(self.text, "'"));
        }
        let mut inside = self.text.strip_prefix(['q', 'Q'])?[1..]
            .strip_suffix('\'')?
            .chars();
        inside.next();
        inside.next_back();
        Some(inside.collect())
    }

    /// The same where the dialect is not known. Double quotes around more than a word may be a
    /// string of dialect 1.
    pub fn likely_string(&self) -> Option<String> {
        let is_no_word = |text: &String| !text.bytes().all(is_in_a_word);
        self.string().or_else(|| self.name().filter(is_no_word))
    }
}

fn unquoted(text: &str, quote: &str) -> String {
    let inside = &text[quote.len()..];
    let inside = inside.strip_suffix(quote).unwrap_or(inside);
    inside.replace(&quote.repeat(2), quote)
}

pub fn tokens(sql: &str) -> impl Iterator<Item = Token<'_>> + Clone {
    Tokens {
        sql,
        offset: 0,
        depth: 0,
    }
}

#[derive(Clone)]
struct Tokens<'a> {
    sql: &'a str,
    offset: usize,
    depth: usize,
}

impl<'a> Iterator for Tokens<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        let rest = after_blanks(&self.sql[self.offset..]);
        let (kind, length) = first_token(rest)?;
        let text = &rest[..length];
        let start = self.sql.len() - rest.len();
        self.offset = start + length;
        if matches!(text, ")" | "]") {
            self.depth = self.depth.saturating_sub(1);
        }
        let depth = self.depth;
        if matches!(text, "(" | "[") {
            self.depth += 1;
        }
        Some(Token {
            kind,
            text,
            start,
            depth,
        })
    }
}

/// The text from its first token on.
fn after_blanks(mut text: &str) -> &str {
    loop {
        text = text.trim_ascii_start();
        let comment = if text.starts_with("--") {
            text.find('\n')
        } else if text.starts_with("/*") {
            enclosed_length(text, "/*", "*/")
        } else {
            return text;
        };
        text = &text[comment.unwrap_or(text.len())..];
    }
}

fn first_token(text: &str) -> Option<(TokenKind, usize)> {
    Some(match text.as_bytes() {
        [] => return None,
        [b'\'', ..] => (TokenKind::String, quoted_length(text, '\'')),
        [b'"', ..] => (TokenKind::QuotedName, quoted_length(text, '"')),
        [b'x' | b'X', b'\'', ..] => (TokenKind::String, 1 + quoted_length(&text[1..], '\'')),
        [b'q' | b'Q', b'\'', ..] => {
            let length = q_string_length(text).unwrap_or(text.len());
            (TokenKind::String, length)
        }
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (TokenKind::Number, number_length(text)),
        [first, ..] if is_in_a_word(*first) => {
            let length = text.bytes().take_while(|&byte| is_in_a_word(byte)).count();
            (TokenKind::Word, length)
        }
        _ => (TokenKind::Symbol, 1),
    })
}

fn is_in_a_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$') || !byte.is_ascii()
}

/// A doubled quote stands for one, and ends nothing.
fn quoted_length(text: &str, quote: char) -> usize {
    let mut length = 0;
    while text[length..].starts_with(quote) {
        match text[length + 1..].find(quote) {
            Some(inside) => length += inside + 2,
            None => return text.len(),
        }
    }
    length
}

/// A number takes in a fraction, an exponent and hexadecimal digits.
fn number_length(text: &str) -> usize {
    let mut previous = 0_u8;
    let digits = text.bytes().take_while(|&byte| {
        let is_sign_of_exponent =
            matches!(byte, b'+' | b'-') && previous.eq_ignore_ascii_case(&b'e');
        previous = byte;
        byte.is_ascii_hexdigit() || matches!(byte, b'.' | b'x' | b'X') || is_sign_of_exponent
    });
    digits.count()
}

/// The length of a string that chooses its own delimiter, such as `q'{it's}'`.
pub fn q_string_length(text: &str) -> Option<usize> {
    let delimiter = text["q'".len()..].chars().next()?;
    let closing = match delimiter {
        '(' => ')',
        '[' => ']',
        '{' => '}',
        '<' => '>',
        other => other,
    };
    enclosed_length(text, &format!("q'{delimiter}"), &format!("{closing}'"))
}

/// The length of `text` from the `open` that it starts with to the end of the next `close`.
pub fn enclosed_length(text: &str, open: &str, close: &str) -> Option<usize> {
    let inside = text[open.len()..].find(close)?;
    Some(open.len() + inside + close.len())
}

/// The text, with a line break after it if it ends in a comment.
pub fn closed(sql: &str) -> String {
    let sql = sql.trim_ascii();
    let end = tokens(sql).last().map_or(0, |last| last.end());
    format!("{sql}{}", if end < sql.len() { "\n" } else { "" })
}

pub fn string_literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

/// The digits of a literal such as `x'0D0A'`.
pub fn hexadecimal(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02X}")).collect()
}

/// Dialect 1 has strings in double quotes. This swaps the two kinds of quotes in each, and so keeps
/// all offsets.
pub fn with_single_quotes(sql: &str) -> String {
    let mut text = sql.to_owned();
    for token in tokens(sql).filter(|token| token.kind == TokenKind::QuotedName) {
        text.replace_range(token.start..token.end(), &with_swapped_quotes(token.text));
    }
    text
}

pub fn with_swapped_quotes(text: &str) -> String {
    let swapped = text.chars().map(|letter| match letter {
        '"' => '\'',
        '\'' => '"',
        other => other,
    });
    swapped.collect()
}

/// For dialect 3.
pub fn quoted_name(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// Dialect 1 has no quoted names.
pub fn name_in_dialect(name: &str, dialect: u16) -> String {
    if dialect == 1 {
        return name.to_owned();
    }
    quoted_name(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_vanish_and_literals_stay_whole() {
        let sql = "select /* a */ 'it''s', \"a\"\"b\", q'{x'y}', (1.5e-3) -- c\nfrom t1";
        let all: Vec<Token> = tokens(sql).filter(|token| !token.is(",")).collect();
        let texts: Vec<&str> = all.iter().map(|token| token.text).collect();
        assert_eq!(texts[4..], ["(", "1.5e-3", ")", "from", "t1"]);
        assert_eq!(all[1].string().unwrap(), "it's");
        assert_eq!(all[2].name().unwrap(), "a\"b");
        assert_eq!(all[3].string().unwrap(), "x'y");
        assert_eq!([all[4].depth, all[5].depth, all[6].depth], [0, 1, 0]);
    }

    #[test]
    fn any_cut_of_a_text_is_read_to_its_end() {
        let sql = "é 'a''é' \"é\" q'éaé' x'0f' /* é */ (.5)";
        for end in (0..=sql.len()).filter(|&end| sql.is_char_boundary(end)) {
            for token in tokens(&sql[..end]) {
                assert_eq!(&sql[token.start..token.end()], token.text);
                let _ = (token.name(), token.string());
            }
        }
    }
}
