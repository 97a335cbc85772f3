//! Fits the YAML tree into the types of `schema`, and puts serde's errors into a user's words.

use anyhow::Result;
use serde_json::Value;
use serde_path_to_error::Segment;

use super::built_in::{self, BuiltIn};
use super::file::MatrixFile;
use super::schema::RawMatrix;
use crate::firebird::command::{CommandFault, ParsedCommand, is_a_command};
use crate::firebird::config;
use crate::support::error::choices;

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
    let unknown = built_in::find(built_ins, typed).err()?;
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
        .unwrap_or((&message, "docs/matrix.md describes every key"));
    let key = at
        .rsplit('.')
        .find(|step| step.parse::<usize>().is_err())
        .unwrap_or_default();
    let remedy = remedy.trim_end_matches('.');
    file.fault(at, format!("{key}: {cause}"), format!("{remedy}."))
}
