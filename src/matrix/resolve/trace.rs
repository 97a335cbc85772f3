//! An operation that replays a trace.

use anyhow::Result;

use super::checks::refuse_keys;
use crate::matrix::file::MatrixFile;
use crate::matrix::forms::{value, values};
use crate::matrix::names::name_from_file;
use crate::matrix::plan::TraceSpec;
use crate::matrix::schema::RawOperation;

pub fn resolve(file: &MatrixFile, at: &str, raw: RawOperation) -> Result<TraceSpec> {
    let keys_of_a_script = [
        ("sql", raw.sql.is_some()),
        ("variants", raw.variants.is_some()),
        ("charset", raw.charset.is_some()),
        ("user", raw.user.is_some()),
        ("role", raw.role.is_some()),
        ("clients", raw.clients.is_some()),
    ];
    let remedy = "Remove it. A trace brings its own SQL, users, roles and character sets.";
    refuse_keys(file, at, &keys_of_a_script, "`trace`", remedy)?;
    let at = format!("{at}.trace");
    let mut files = Vec::new();
    for typed in values(raw.trace).unwrap_or_default() {
        let found = file.files_matching(&typed);
        if found.is_empty() {
            let cause = format!("there is no trace {}", file.absolute(&typed).display());
            return Err(file.fault(&at, cause, "Check its path."));
        }
        files.extend(found);
    }
    files.sort();
    files.dedup();
    let Some(first) = files.first() else {
        return Err(file.fault(&at, "`trace` names no file", "Give its path."));
    };
    Ok(TraceSpec {
        name: value(raw.name).unwrap_or_else(|| name_from_file(first)),
        files,
        database: value(raw.database),
        fires_triggers: value(raw.triggers).unwrap_or(false),
        statement_timeout: value(raw.statement_timeout),
    })
}
