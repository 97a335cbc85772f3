//! Makes a plan of a matrix's file or of its text, also with the engines that a command line names.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};

use super::file::MatrixFile;
use super::names::BuiltIn;
use super::plan::Plan;
use super::resolve::{self, MIN_GENERATED};
use super::values::RoundsSpec;
use super::{decode, yaml};
use crate::kit::KitRequest;
use crate::results::{JOURNAL, LabFolder, MATRIX, refuse_a_bundle};
use crate::support::error::refuse;
use crate::support::text;
use crate::support::units::{Bytes, KB};

const MAX_MATRIX_BYTES: Bytes = Bytes(256 * KB);

pub fn load(path: &Path, built_ins: &[BuiltIn]) -> Result<Plan> {
    plan_of(&open(path)?, built_ins)
}

/// Loads a matrix with these versions or kits as its engines, and these rounds.
pub fn load_with_engines(
    path: &Path,
    engines: &[String],
    rounds: RoundsSpec,
    built_ins: &[BuiltIn],
) -> Result<Plan> {
    let file = open(path)?;
    let mut tree = decode::tree(&file)?;
    tree["engines"] = engine_entries(engines)?.into();
    set_rounds(&mut tree, rounds);
    let changed = MatrixFile::new(&serde_yaml::to_string(&tree)?, path, original_folder(path))?;
    // A fault should get its line in the user's own text.
    let in_own_text = || {
        let as_typed = yaml::parse(&changed.text).ok()?;
        let matrix = decode::raw_matrix(&file, as_typed, built_ins);
        matrix
            .and_then(|matrix| resolve::plan(&file, matrix, built_ins))
            .err()
    };
    plan_of(&changed, built_ins).map_err(|error| in_own_text().unwrap_or(error))
}

/// Fixed rounds take no budget.
pub(super) fn set_rounds(tree: &mut Value, rounds: RoundsSpec) {
    tree["rounds"] = match rounds {
        RoundsSpec::Auto => json!(rounds),
        RoundsSpec::Fixed(count) => json!(count.to_string()),
    };
    if let Some(keys) = tree.as_object_mut().filter(|_| rounds != RoundsSpec::Auto) {
        keys.remove("budget");
    }
}

/// Loads a matrix with a small generated database and no operations of its own, so that none of the
/// files that those name need exist.
pub fn load_only_engines(path: &Path, built_ins: &[BuiltIn]) -> Result<Plan> {
    let mut tree = decode::tree(&open(path)?)?;
    tree["databases"] = json!({ "generate": MIN_GENERATED.to_string() });
    if let Some(keys) = tree.as_object_mut() {
        keys.remove("operations");
    }
    let changed = MatrixFile::new(&serde_yaml::to_string(&tree)?, path, original_folder(path))?;
    plan_of(&changed, built_ins)
}

fn open(path: &Path) -> Result<MatrixFile> {
    if !path.is_file() {
        return Err(no_matrix_at(path));
    }
    refuse_a_bundle(path)?;
    let text = text::read(path, MAX_MATRIX_BYTES, "a matrix")?;
    MatrixFile::new(&text, path, original_folder(path))
}

/// `path` names the matrix in messages, and its folder is the base of relative paths.
pub fn parse(text: &str, path: &Path, built_ins: &[BuiltIn]) -> Result<Plan> {
    let file = MatrixFile::new(text, path, None)?;
    plan_of(&file, built_ins)
}

/// The same for a matrix that `command` wrote from its arguments.
pub(super) fn parse_arguments(text: &str, command: &str, built_ins: &[BuiltIn]) -> Result<Plan> {
    let mut file = MatrixFile::new(text, Path::new(command), None)?;
    file.is_of_arguments = true;
    plan_of(&file, built_ins)
}

fn plan_of(file: &MatrixFile, built_ins: &[BuiltIn]) -> Result<Plan> {
    let tree = decode::tree(file)?;
    let matrix = decode::raw_matrix(file, tree, built_ins)?;
    resolve::plan(file, matrix, built_ins)
}

fn no_matrix_at(path: &Path) -> anyhow::Error {
    let remedy = if path.join(JOURNAL).is_file() {
        "That is a lab. Continue it with --resume, or run it anew from the matrix.yaml in it."
    } else {
        "`fblab init` writes one to start from."
    };
    refuse(
        format!("there is no matrix file {}", path.display()),
        remedy,
    )
}

/// A lab keeps a copy of its matrix. The paths in that copy start from the folder where the matrix
/// was written.
fn original_folder(path: &Path) -> Option<PathBuf> {
    if !path.ends_with(MATRIX) {
        return None;
    }
    let Ok(Some(lab)) = LabFolder::at(path).stored() else {
        return None;
    };
    let method = lab.method;
    method
        .matrix_folder
        .or(method.matrix.parent().map(Path::to_owned))
}

/// The entries of `engines` for versions and kits as they were typed.
pub(super) fn engine_entries(typed_engines: &[String]) -> Result<Vec<Value>> {
    let mut entries = Vec::new();
    let mut kit_names = Vec::new();
    for typed in typed_engines {
        let kit = KitRequest::from_argument(typed)?;
        let kit_name = kit.name().unwrap_or_default();
        let name = numbered(&kit_name, &kit_names);
        entries.push(match kit.location()? {
            Some(location) => json!({ "name": name, "kit": location }),
            None => json!({ "name": name, "version": kit_name }),
        });
        kit_names.push(kit_name);
    }
    Ok(entries)
}

/// A kit may be given more than once: an engine against itself shows the noise of the host.
fn numbered(name: &str, earlier: &[String]) -> String {
    match earlier.iter().filter(|earlier| *earlier == name).count() {
        0 => name.to_owned(),
        repeats => format!("{name} ({})", repeats + 1),
    }
}
