//! From a matrix's text to the types of `schema`, with YAML's and serde's errors in a user's words.

use std::sync::LazyLock;

use anyhow::{Result, anyhow};
use regex::Regex;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_path_to_error::Segment;

use super::file::MatrixFile;
use super::names::{self, BuiltIn};
use super::schema::RawMatrix;
use super::yaml::{self, YamlFault, YamlFaultKind};
use crate::firebird::command::{CommandFault, ParsedCommand, is_a_command};
use crate::firebird::config;
use crate::support::error::{choices, refuse};

/// The matrix as a map, whose scalars are all text.
pub fn tree(file: &MatrixFile) -> Result<Value> {
    let tree = any_tree(file)?;
    if !tree.is_object() {
        return Err(file.fault(
            "",
            "this is not a matrix",
            "A matrix has at least `engines:` and `databases:`. `fblab init` writes one.",
        ));
    }
    Ok(tree)
}

pub fn any_tree(file: &MatrixFile) -> Result<Value> {
    refuse_escaped_paths(file)?;
    yaml::parse(&file.text).map_err(|fault| explain(file, &fault))
}

/// The value of a file that is no matrix.
pub fn typed<T: DeserializeOwned>(file: &MatrixFile, tree: Value) -> Result<T> {
    serde_path_to_error::deserialize(tree)
        .map_err(|error| serde_fault(file, &dotted(error.path()), &error.inner().to_string()))
}

/// Refuses YAML that is too deep or too large once its aliases are expanded.
pub fn check_limits(text: &str) -> Result<()> {
    yaml::parse(text).map_err(|fault| anyhow!(fault.cause))?;
    Ok(())
}

/// In double quotes `\n`, `\t` and `\b` silently become other characters, and most other letters
/// are an error.
fn refuse_escaped_paths(file: &MatrixFile) -> Result<()> {
    static ESCAPED_PATH: LazyLock<Regex> = LazyLock::new(|| {
        let harmless_start = r#"^[^#'"]*(?:'[^']*'[^#'"]*|"[^"\\]*"[^#'"]*)*?"#;
        let value_with_escape = r#"[:\-\[,]\s*"(?<path>(?:[^"\\]|\\\\)*\\[^\\"ux][^"]*)""#;
        Regex::new(&format!("{harmless_start}{value_with_escape}")).expect("constant")
    });
    for (index, line) in file.text.lines().enumerate() {
        if let Some(found) = ESCAPED_PATH.captures(line) {
            let location = file.location_of_line(Some(index + 1));
            let path = &found["path"];
            return Err(refuse(
                format!(
                    "{location}: in double quotes, YAML takes the backslashes of \"{path}\" \
                     for escapes such as \\n and \\t"
                ),
                format!("Write the path in single quotes or none: '{path}'"),
            ));
        }
    }
    Ok(())
}

fn explain(file: &MatrixFile, fault: &YamlFault) -> anyhow::Error {
    let remedy = match fault.kind {
        YamlFaultKind::OverLimit => "Split the matrix, or write it without aliases.",
        YamlFaultKind::RepeatedKey => "Remove one.",
        YamlFaultKind::Syntax => {
            let line = fault.line.and_then(|line| file.text.lines().nth(line - 1));
            remedy_for_line(line.unwrap_or_default())
        }
    };
    let location = file.location_of_line(fault.line);
    refuse(format!("{location}: {}", fault.cause), remedy)
}

fn remedy_for_line(line: &str) -> &'static str {
    if line.trim_start_matches(' ').starts_with('\t') {
        "YAML is indented with spaces, not tabs."
    } else if line.contains('"') && line.contains('\\') {
        "In double quotes, YAML takes backslashes for escapes. \
         Write a Windows path in single quotes or none."
    } else {
        "Check the indentation, and put values with `: `, `#` or brackets in single quotes."
    }
}

/// serde's terms, each with the words that take its place.
const PLAIN_WORDS: [(&str, &str); 5] = [
    ("invalid type: sequence", "this is a list"),
    ("invalid type: map", "this is a map"),
    ("invalid type: null", "an entry is empty"),
    ("invalid type: string", "this is the text"),
    ("expected struct Raw", "expected struct "),
];

/// Refuses the first key or value, in the order written, that does not fit.
pub fn raw_matrix(file: &MatrixFile, mut tree: Value, built_ins: &[BuiltIn]) -> Result<RawMatrix> {
    let unknown = mark_unknown_operation(&mut tree, built_ins);
    serde_path_to_error::deserialize(tree).map_err(|error| {
        let at = dotted(error.path());
        match unknown {
            Some(unknown) if unknown.at == at => value_fault(file, &at, &unknown.message),
            _ => serde_fault(file, &at, &error.inner().to_string()),
        }
    })
}

struct UnknownOperation {
    at: String,
    message: String,
}

/// serde cannot be given the list of built-in operations. So the first unknown name is replaced by
/// a value that fits no type, and serde stops there unless it meets another fault before.
fn mark_unknown_operation(tree: &mut Value, built_ins: &[BuiltIn]) -> Option<UnknownOperation> {
    match tree.get_mut("operations")? {
        Value::Array(entries) => {
            for (index, entry) in entries.iter_mut().enumerate() {
                let unknown = mark_if_unknown(entry, format!("operations.{index}"), built_ins);
                if unknown.is_some() {
                    return unknown;
                }
            }
            None
        }
        only_entry => mark_if_unknown(only_entry, "operations".to_owned(), built_ins),
    }
}

fn mark_if_unknown(
    entry: &mut Value,
    at: String,
    built_ins: &[BuiltIn],
) -> Option<UnknownOperation> {
    let typed = entry.as_str()?;
    let unknown = names::find_built_in(built_ins, typed).err()?;
    let message = if is_a_command(typed) {
        let CommandFault { cause, remedy } = ParsedCommand::of(typed).err()?;
        format!("{cause}. {}", remedy.trim_end_matches('.'))
    } else {
        unknown
    };
    *entry = Value::Bool(false);
    Some(UnknownOperation { at, message })
}

/// Writes a path as in `engines.2.workers`.
fn dotted(path: &serde_path_to_error::Path) -> String {
    let steps = path.iter().map(|step| match step {
        Segment::Seq { index } => index.to_string(),
        other => other.to_string(),
    });
    steps.collect::<Vec<_>>().join(".")
}

/// serde names the fields at fault only in its message, between backticks.
fn serde_fault(file: &MatrixFile, at: &str, message: &str) -> anyhow::Error {
    let quoted: Vec<&str> = message.split('`').skip(1).step_by(2).collect();
    match &quoted[..] {
        [key, known @ ..] if message.starts_with("unknown field") => {
            let remedy = match config::key(key) {
                Some(key) => format!("{} belongs under `config:`.", key.name),
                None => choices(key, known),
            };
            file.fault(at, format!("unknown key `{}`", file.as_typed(key)), remedy)
        }
        [key] if message.starts_with("missing field") => file.fault(
            at,
            format!("`{key}` is missing"),
            "Add it. `fblab init` writes a complete example.",
        ),
        _ => value_fault(file, at, message),
    }
}

/// The first sentence of `message` is the cause, and the rest is the remedy.
pub fn value_fault(file: &MatrixFile, at: &str, message: &str) -> anyhow::Error {
    let mut message = message.to_owned();
    for (term, words) in PLAIN_WORDS {
        message = message.replace(term, words);
    }
    let (cause, remedy) = message
        .split_once(". ")
        .unwrap_or((&message, "docs/reference/matrix.md describes every key"));
    let key = at
        .rsplit('.')
        .find(|step| step.parse::<usize>().is_err())
        .unwrap_or_default();
    let remedy = remedy.trim_end_matches('.');
    file.fault(at, format!("{key}: {cause}"), format!("{remedy}."))
}
