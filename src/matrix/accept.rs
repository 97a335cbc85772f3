//! Reads the accepted problems from a matrix's `accept`, or from a file of their own.

use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use super::file::MatrixFile;
use super::plan::Plan;
use super::schema::{RawAccepted, RawAcceptedEntry};
use super::values::{OneOrMany, ShortOrLong, value};
use super::{decode, yaml};
use crate::results::{Acceptance, AcceptedEntry};
use crate::support::text;
use crate::support::units::{Bytes, MB};

const KEY: &str = "accept";
const MAX_FILE_BYTES: Bytes = Bytes(MB);
const FORM: &str = "Write each entry as `- { id: ID, reason: why you accept it }`.";

/// Reads the file of `--accept`. A file with only comments is an empty list.
pub fn read_acceptance(path: &Path) -> Result<Acceptance> {
    let text = text::read(path, MAX_FILE_BYTES, "a list of accepted problems")?;
    let file = MatrixFile::new(&text, path, None)?;
    let tree = decode::any_tree(&file)?;
    if tree.is_null() {
        return Ok(Acceptance::default());
    }
    if tree.is_string() {
        return Err(file.fault("", "this is not a list of accepted problems", FORM));
    }
    let list: OneOrMany<RawAccepted> = decode::typed(&file, tree)?;
    let entries = list.items.into_iter().enumerate();
    let entries = entries.map(|(index, raw)| entry(&file, &index.to_string(), raw));
    Ok(Acceptance {
        entries: entries.collect::<Result<_>>()?,
        is_shared: false,
    })
}

pub(super) fn of_matrix(file: &MatrixFile, items: Vec<RawAcceptedEntry>) -> Result<Acceptance> {
    let mut all = Acceptance::default();
    for (index, item) in items.into_iter().enumerate() {
        let at = format!("{KEY}.{index}");
        match item {
            ShortOrLong::Long(raw) => all.entries.push(entry(file, &at, raw)?),
            ShortOrLong::Short(name) => {
                let path = file.absolute(&name.value);
                if !path.is_file() {
                    let cause = format!("there is no file {}", path.display());
                    return Err(file.fault(&at, cause, format!("Name a file. Or: {FORM}")));
                }
                all.entries.extend(read_acceptance(&path)?.entries);
            }
        }
    }
    for entry in &mut all.entries {
        entry.from_matrix = true;
    }
    Ok(all)
}

fn entry(file: &MatrixFile, at: &str, raw: RawAccepted) -> Result<AcceptedEntry> {
    let Some(id) = value(raw.id) else {
        return Err(file.fault(at, "an accepted problem has no `id`", FORM));
    };
    let reason = raw.reason.unwrap_or_default();
    text::refuse_undecoded(&reason, &file.location(at))?;
    if reason.trim().is_empty() {
        return Err(file.fault(
            at,
            format!("`{id}` has no reason"),
            "Add `reason:`, and say why the problem may stay. Every report shows it.",
        ));
    }
    Ok(AcceptedEntry {
        id,
        reason: text::on_one_line(&reason),
        database: value(raw.database),
        from_matrix: false,
    })
}

/// What is accepted shapes no run. So a lab goes on with its `earlier` text if the matrix differs
/// from that only in `accept`.
pub fn overlook_edits_of_accept(plan: &mut Plan, earlier: String) {
    let split = |text: &str| -> Option<(Option<Value>, Value)> {
        let mut tree = yaml::parse(text).ok()?;
        Some((tree.as_object_mut()?.remove(KEY), tree))
    };
    if let Some((was, is)) = split(&earlier).zip(split(&plan.text))
        && was.0 != is.0
        && was.1 == is.1
    {
        plan.text = earlier;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::matrix::parse;
    use crate::workload::built_ins;

    const MATRIX: &str = "engines: [3.0.14, 5.0.4]\ndatabases: { generate: 1GB }";

    fn read(bytes: impl AsRef<[u8]>) -> Result<Acceptance> {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.yaml");
        fs_err::write(&path, bytes).unwrap();
        read_acceptance(&path)
    }

    fn plan(more: &str) -> Plan {
        parse(&format!("{MATRIX}{more}"), "m.yaml".as_ref(), &built_ins()).unwrap()
    }

    #[test]
    fn a_file_is_read_as_an_editor_of_windows_saves_it() {
        let text = "\u{feff}- id: udf:F\r\n  reason: >\r\n    known\r\n";
        let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [text.as_bytes(), &utf16] {
            assert_eq!(read(bytes).unwrap(), Acceptance::of_ids(&["udf:F"]));
        }
        assert!(read("# none so far\n").unwrap().is_empty());
    }

    #[test]
    fn a_missing_or_empty_reason_is_refused_with_its_line() {
        for second in ["{ id: b }", "{ id: b, reason: ' ' }", "id: b\n  reason:"] {
            let error = read(format!("- {{ id: a, reason: x }}\n- {second}\n")).unwrap_err();
            let message = format!("{error:#}");
            assert!(message.contains("a.yaml:2: `b` has no reason"), "{message}");
        }
    }

    #[test]
    fn only_an_edit_of_accept_keeps_the_digest() {
        let accept = "\naccept:\n  - { id: 'udf:*', reason: unused }\n";
        for (more, is_kept) in [
            (accept.to_owned(), true),
            (format!("{accept}rounds: 2"), false),
        ] {
            let mut edited = plan(&more);
            assert_eq!(edited.accepted.entries[0].id, "udf:*");
            overlook_edits_of_accept(&mut edited, plan("").text);
            assert_eq!(edited.digest() == plan("").digest(), is_kept);
        }
    }
}
