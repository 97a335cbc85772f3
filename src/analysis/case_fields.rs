//! How a case is written in the JSON of an analysis. Only runs store their `workload`.

use serde::Serializer;
use serde::ser::SerializeMap;

use crate::results::CaseKey;

/// Writes `database`, `operation` and `cache`, for a field with
/// `#[serde(flatten, serialize_with = "serialize_case")]`.
pub fn serialize_case<S: Serializer>(case: &CaseKey, serializer: S) -> Result<S::Ok, S::Error> {
    let mut fields = serializer.serialize_map(None)?;
    fields.serialize_entry("database", &case.database)?;
    fields.serialize_entry("operation", &case.operation)?;
    fields.serialize_entry("cache", &case.cache)?;
    fields.end()
}

/// Leaves out `cache`, for a result that is always of cold runs.
pub fn serialize_cold_case<S: Serializer>(
    case: &CaseKey,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let mut fields = serializer.serialize_map(None)?;
    fields.serialize_entry("database", &case.database)?;
    fields.serialize_entry("operation", &case.operation)?;
    fields.end()
}
