//! Takes the passwords of pasted commands out of a matrix's text.

use std::sync::LazyLock;

use regex::{Captures, Regex};

const HIDDEN: &str = "hidden";
/// The pattern of one argument, with or without quotes.
const VALUE: &str = r#""[^"]*"|'[^']*'|\S+"#;

/// Hides one password of a command in the text that contains the command. It is `None` if the text
/// spells it in another way.
pub fn without_password(text: &str, password: &str) -> Option<String> {
    let pattern = format!(r#"(-[pP]\w*\s+\\?["']*){}"#, regex::escape(password));
    let place = Regex::new(&pattern).ok()?;
    let hidden = place.replace_all(text, |found: &Captures| {
        let end = found.get_match().end();
        let is_whole = !text[end..].starts_with(char::is_alphanumeric);
        if is_whole && is_password_switch(&found[1]) {
            format!("{}{HIDDEN}", &found[1])
        } else {
            found[0].to_owned()
        }
    });
    (hidden != text || password == HIDDEN).then(|| hidden.into_owned())
}

/// Hides the passwords in the comments of YAML. `-p` and `-pa` count only after a tool's name.
pub fn without_passwords_in_comments(text: &str) -> String {
    static COMMENT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?m)(?:^|\s)#.*").expect("constant"));
    static TOOL: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?i)\b(?:gbak|gfix|gstat|nbackup)\b").expect("constant"));
    let hide = |comment: &Captures| {
        if TOOL.is_match(&comment[0]) {
            without_any_password(&comment[0])
        } else {
            without_plain_passwords(&comment[0])
        }
    };
    COMMENT.replace_all(text, hide).into_owned()
}

/// Hides the value of `ISC_PASSWORD`, and of each switch that can only give a password.
pub fn without_plain_passwords(line: &str) -> String {
    static PASSWORD: LazyLock<Regex> = LazyLock::new(|| {
        let start = r"[\s#]-pas(?:s(?:w(?:or?d?)?)?)?[ \t]+|\bISC_PASSWORD[ \t]*=[ \t]*";
        Regex::new(&format!("(?i)({start})(?:{VALUE})")).expect("constant")
    });
    PASSWORD
        .replace_all(line, format!("${{1}}{HIDDEN}"))
        .into_owned()
}

/// Also hides the value of each switch that may give a password, in a line that need not be valid.
pub fn without_any_password(line: &str) -> String {
    static SWITCH: LazyLock<Regex> = LazyLock::new(|| {
        let start = r"\s-p(?:a(?:s(?:s(?:w(?:or?d?)?)?)?)?)?[ \t]+";
        Regex::new(&format!("(?i)({start})(?:{VALUE})")).expect("constant")
    });
    SWITCH
        .replace_all(&without_plain_passwords(line), format!("${{1}}{HIDDEN}"))
        .into_owned()
}

fn is_password_switch(start: &str) -> bool {
    let switch = start.split_whitespace().next().unwrap_or_default();
    "-password".starts_with(&switch.to_ascii_lowercase())
}
