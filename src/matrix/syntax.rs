//! Reads a matrix's text as YAML, and explains the mistakes that people make in writing it.

use std::sync::LazyLock;

use anyhow::{Result, anyhow};
use regex::Regex;
use serde_json::Value;

use super::file::MatrixFile;
use super::yaml::{self, YamlFault, YamlFaultKind};
use crate::support::error::refuse;

/// The matrix as a map, whose scalars are all text.
pub fn tree(file: &MatrixFile) -> Result<Value> {
    refuse_escaped_paths(file)?;
    let tree = yaml::parse(&file.text).map_err(|fault| explain(file, &fault))?;
    if !tree.is_object() {
        return Err(file.fault(
            "",
            "this is not a matrix",
            "A matrix has at least `engines:` and `databases:`. `fblab init` writes one.",
        ));
    }
    Ok(tree)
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
