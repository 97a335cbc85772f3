//! The matrix: YAML as typed, resolved once into a plan.

mod locate;
mod narrow;
mod plan;
mod resolve;
mod schema;
#[cfg(test)]
mod tests;
mod values;
mod yaml;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_path_to_error::Segment;

pub use plan::{Database, Engine, MOST_RUNS, Operation, Origin, Plan, Shape, TimedScript};
pub use resolve::{MOST_ROUNDS, SMALLEST_GENERATED, same_name};

use crate::error::{choices, refuse};
use crate::firebird::script::Script;
use crate::results::folder::{JOURNAL, LabFolder, MATRIX, refuse_a_bundle};
use crate::text;
use crate::units::{Bytes, KB};

const LARGEST: Bytes = Bytes(256 * KB);

pub fn load(path: &Path) -> Result<Plan> {
    if !path.is_file() {
        let remedy = if path.join(JOURNAL).is_file() {
            "That is a lab. Continue it with --resume, or run it anew from the matrix.yaml in it."
        } else {
            "`fblab init` writes one to start from."
        };
        return Err(refuse(format!("there is no matrix file {}", path.display()), remedy));
    }
    refuse_a_bundle(path)?;
    parse_from(&text::read(path, LARGEST, "a matrix")?, path, original_folder(path))
}

/// A lab keeps a copy of its matrix. The paths in that copy start from the folder where the matrix was written.
fn original_folder(path: &Path) -> Option<PathBuf> {
    if !path.ends_with(MATRIX) {
        return None;
    }
    let method = LabFolder::at(path).stored().ok()??.method;
    method.matrix_folder.or(method.matrix.parent().map(Path::to_owned))
}

/// `path` names the matrix in messages, and its folder is the base of relative paths.
pub fn parse(text: &str, path: &Path) -> Result<Plan> {
    parse_from(text, path, None)
}

fn parse_from(text: &str, path: &Path, original_folder: Option<PathBuf>) -> Result<Plan> {
    let folder = std::path::absolute(path)?.parent().map(Path::to_owned).unwrap_or_default();
    // Text pasted from a web page has no-break spaces where YAML needs plain ones.
    let pasted = regex::Regex::new(r"(?m)(^|[:,-])[ \u{a0}]+")?;
    let text = &pasted.replace_all(text, |spaces: &regex::Captures| spaces[0].replace('\u{a0}', " "));
    let document = Document { path, text, folder, original_folder, scripts: RefCell::default() };
    document.refuse_escaped_paths()?;
    let tree = yaml::parse(text).map_err(|fault| document.syntax_fault(&fault))?;
    if !tree.is_object() {
        return Err(document.fault(
            "",
            "this is not a matrix",
            "A matrix has at least `engines:` and `databases:`. `fblab init` writes one.",
        ));
    }
    document.resolve(serde_path_to_error::deserialize(tree).map_err(|error| document.type_fault(&error))?)
}

/// Refuses YAML that is too deep or too large once its aliases are expanded.
pub fn check_limits(text: &str) -> Result<()> {
    yaml::parse(text).map(drop).map_err(|fault| anyhow::anyhow!(fault.cause))
}

/// Generated from the types. It describes each value's usual spelling; `parse` accepts more.
pub fn json_schema() -> Result<String> {
    let generator = schemars::generate::SchemaSettings::draft07().into_generator();
    Ok(serde_json::to_string_pretty(&generator.into_root_schema_for::<schema::Matrix>())? + "\n")
}

/// A matrix's text, kept to name the line of each fault.
struct Document<'a> {
    path: &'a Path,
    text: &'a str,
    folder: PathBuf,
    /// For a lab's copy of a matrix, the folder of the original.
    original_folder: Option<PathBuf>,
    /// The scripts that have been read so far.
    scripts: RefCell<BTreeMap<PathBuf, Script>>,
}

impl Document<'_> {
    /// File and line of the value at `at`, which is like `engines.2.workers`.
    fn place(&self, at: &str) -> String {
        self.line(locate::line_of(self.text, at))
    }

    fn line(&self, line: Option<usize>) -> String {
        format!("{}:{}", self.path.display(), line.unwrap_or(1))
    }

    fn fault(&self, at: &str, cause: impl AsRef<str>, remedy: impl Into<String>) -> anyhow::Error {
        refuse(format!("{}: {}", self.place(at), cause.as_ref()), remedy)
    }

    /// A key in the letter case that the user gave it.
    fn as_typed(&self, key: &str) -> String {
        let found = self.text.to_ascii_lowercase().rfind(key).and_then(|at| self.text.get(at..at + key.len()));
        found.unwrap_or(key).to_owned()
    }

    /// In double quotes `\n`, `\t` and `\b` silently become other characters, and most other letters are an error.
    fn refuse_escaped_paths(&self) -> Result<()> {
        let quoted = regex::Regex::new(
            r#"^[^#'"]*(?:'[^']*'[^#'"]*|"[^"\\]*"[^#'"]*)*?[:\-\[,]\s*"((?:[^"\\]|\\\\)*\\[^\\"ux][^"]*)""#,
        )?;
        match self.text.lines().enumerate().find_map(|(index, line)| Some((index + 1, quoted.captures(line)?))) {
            Some((line, found)) => Err(refuse(
                format!(
                    "{}: in double quotes, YAML takes the backslashes of \"{}\" for escapes such as \\n and \\t",
                    self.line(Some(line)),
                    &found[1]
                ),
                format!("Write the path in single quotes or none: '{}'", &found[1]),
            )),
            None => Ok(()),
        }
    }

    fn syntax_fault(&self, fault: &yaml::Fault) -> anyhow::Error {
        let line = fault.line.and_then(|line| self.text.lines().nth(line - 1)).unwrap_or_default();
        let remedy = if fault.cause.contains("limit") {
            "Split the matrix, or write it without aliases."
        } else if fault.cause.contains("given twice") {
            "Remove one."
        } else if line.trim_start_matches(' ').starts_with('\t') {
            "YAML is indented with spaces, not tabs."
        } else if line.contains('"') && line.contains('\\') {
            "In double quotes, YAML takes backslashes for escapes. Write a Windows path in single quotes or none."
        } else {
            "Check the indentation, and put values with `: `, `#` or brackets in single quotes."
        };
        refuse(format!("{}: {}", self.line(fault.line), fault.cause), remedy)
    }

    fn type_fault(&self, error: &serde_path_to_error::Error<serde_json::Error>) -> anyhow::Error {
        let steps = error.path().iter().map(|step| match step {
            Segment::Seq { index } => index.to_string(),
            other => other.to_string(),
        });
        let at = steps.collect::<Vec<_>>().join(".");
        let message = error.inner().to_string();
        let quoted: Vec<&str> = message.split('`').skip(1).step_by(2).collect();
        match &quoted[..] {
            [key, known @ ..] if message.starts_with("unknown field") => {
                let config_key =
                    crate::firebird::config::key(key).map(|key| format!("{} belongs under `config:`.", key.name));
                self.fault(
                    &at,
                    format!("unknown key `{}`", self.as_typed(key)),
                    config_key.unwrap_or_else(|| choices(key, known)),
                )
            }
            [key] if message.starts_with("missing field") => {
                self.fault(&at, format!("`{key}` is missing"), "Add it. `fblab init` writes a complete example.")
            }
            _ => {
                let key = at.rsplit('.').find(|step| step.parse::<usize>().is_err()).unwrap_or_default();
                let message = message
                    .replace("invalid type: sequence", "this is a list")
                    .replace("invalid type: map", "this is a map");
                let message = message
                    .replace("invalid type: null", "an entry is empty")
                    .replace("invalid type: string", "this is the text");
                let (cause, remedy) =
                    message.split_once(". ").unwrap_or((&message, "docs/matrix.md describes every key"));
                self.fault(&at, format!("{key}: {cause}"), format!("{}.", remedy.trim_end_matches('.')))
            }
        }
    }
}
