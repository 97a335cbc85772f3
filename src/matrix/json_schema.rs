//! The JSON Schema of a matrix, which editors use to check and complete one.

use anyhow::Result;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use super::built_in::BuiltIn;
use super::schema::{RawMatrix, RawOperationName};

/// The schema is generated from the types. It describes each value's usual spelling; `parse`
/// accepts more.
pub fn json_schema(built_ins: &[BuiltIn]) -> Result<String> {
    let generator = SchemaSettings::draft07().into_generator();
    let mut schema = generator.into_root_schema_for::<RawMatrix>();
    let definition = format!("/definitions/{}", RawOperationName::schema_name());
    if let Some(names) = schema.pointer_mut(&definition) {
        *names = names_schema(built_ins);
    }
    if let Some(description) = schema.pointer_mut("/properties/operations/description") {
        *description = defaults_sentence(built_ins).into();
    }
    Ok(serde_json::to_string_pretty(&schema)? + "\n")
}

/// The names without a description share the first alternative, as in a derived schema.
fn names_schema(built_ins: &[BuiltIn]) -> Value {
    let mut alternatives = Vec::new();
    let mut undescribed = Vec::new();
    for BuiltIn { name, about, .. } in built_ins {
        match about {
            Some(about) => {
                alternatives.push(json!({ "description": about, "type": "string", "const": name }))
            }
            None => undescribed.push(name),
        }
    }
    if !undescribed.is_empty() {
        alternatives.insert(0, json!({ "type": "string", "enum": undescribed }));
    }
    alternatives.push(json!({
        "description": "Your own command, with its switches and no paths",
        "type": "string",
        "pattern": "^(gbak|gfix|gstat|nbackup)\\b",
    }));
    json!({ "anyOf": alternatives })
}

fn defaults_sentence(built_ins: &[BuiltIn]) -> String {
    let defaults = built_ins.iter().filter(|built_in| built_in.is_default);
    let names: Vec<&str> = defaults.map(|built_in| built_in.name).collect();
    format!("Default: {}.", names.join(", "))
}
