//! From a stranger's bundle to a plan that touches nothing but known releases, generated data and
//! what the user supplies.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::archive::Bundle;
use super::manifest::{is_own_sql_file, is_shape_file};
use super::pinned::{PinnedEngine, PinnedMatrix};
use super::supplies::Supplies;
use crate::dataset::shape::{MAX_SHAPE_BYTES, Shape};
use crate::firebird::config;
use crate::firebird::installation::Platform;
use crate::firebird::script::MAX_SCRIPT_BYTES;
use crate::firebird::version::Release;
use crate::kit::{KitRequest, KitStore, catalogue};
use crate::matrix::{self, Plan};
use crate::results::Via;
use crate::support::error::refuse;
use crate::support::files;
use crate::support::units::Bytes;
use crate::workload;

impl Bundle {
    /// The bundle's SQL, if it may run, is written into `folder`.
    pub fn plan(&mut self, supplies: &Supplies, store: &KitStore, folder: &Path) -> Result<Plan> {
        supplies.apply_to(&mut self.matrix)?;
        for engine in &mut self.matrix.engines {
            check_settings_are_harmless(engine)?;
            if engine.kit.is_none() {
                let release = known_release(engine)?;
                drop_hash_unless_kit_is_here(engine, release, store);
            }
        }
        // Kits that have tools use them anyway, and with kits that have none the lab can still run.
        if self.matrix.via.as_deref() == Some(Via::Tools.word()) {
            self.matrix.via = None;
        }
        check_operations(&mut self.matrix, supplies.allows_sql)?;
        for script in self.unpack_scripts(folder)? {
            fs_err::create_dir_all(folder)?;
            script.write()?;
        }
        self.unpack_shapes(folder, supplies.size)?;
        let yaml = self.matrix.to_yaml()?;
        let mut plan = matrix::parse(
            &yaml,
            Path::new("the bundle's matrix"),
            &workload::built_ins(),
        )?;
        self.drop_baselines_that_the_lab_lacked(&mut plan);
        Ok(plan)
    }

    /// Reads every script that the matrix names, and points the matrix at its path in `folder`.
    fn unpack_scripts(&mut self, folder: &Path) -> Result<Vec<UnpackedFile>> {
        let mut scripts = Vec::new();
        for (number, name) in (1..).zip(self.matrix.script_files()) {
            ensure!(
                is_own_sql_file(name),
                "the bundle names the script {name:?}, and its own are sql/own-1.sql and so on"
            );
            let path = std::path::absolute(folder.join(format!("replayed-{number}.sql")))?;
            let bytes = self
                .entries
                .bytes(name, MAX_SCRIPT_BYTES)
                .context("cannot replay the bundle")?;
            *name = path.display().to_string();
            scripts.push(UnpackedFile { path, bytes });
        }
        Ok(scripts)
    }

    /// The same for each shape. With `size`, its twin is scaled to that.
    fn unpack_shapes(&mut self, folder: &Path, size: Option<Bytes>) -> Result<()> {
        let generated = self
            .matrix
            .databases
            .iter_mut()
            .flat_map(|one| &mut one.generate);
        for (number, generate) in (1..).zip(generated) {
            let Some(name) = &mut generate.like else {
                continue;
            };
            ensure!(
                is_shape_file(name),
                "the bundle names the shape {name:?}, and its own are shapes/shape-1.json and so on"
            );
            let path = std::path::absolute(folder.join(format!("replayed-{number}.json")))?;
            let bytes = self
                .entries
                .bytes(name, MAX_SHAPE_BYTES)
                .context("cannot replay the bundle")?;
            *name = path.display().to_string();
            fs_err::create_dir_all(folder)?;
            UnpackedFile {
                path: path.clone(),
                bytes,
            }
            .write()?;
            let shape = Shape::read(&path)?;
            generate.scale = size.map(|size| format!("{:.6}%", shape.scale_for(size.0) * 100.0));
        }
        Ok(())
    }

    /// A matrix compares every later engine with the first. A lab that `--only` narrowed may not.
    fn drop_baselines_that_the_lab_lacked(&self, plan: &mut Plan) {
        for engine in &mut plan.engines {
            let was_measured = self.lab.engine(&engine.name).is_some();
            if was_measured && self.lab.baseline_of(&engine.name).is_none() {
                engine.baseline = None;
            }
        }
    }
}

/// One of the sender's scripts or shapes, with the file from which a replay reads it.
struct UnpackedFile {
    path: PathBuf,
    /// They are never decoded, because `SET NAMES` says what they mean.
    bytes: Vec<u8>,
}

impl UnpackedFile {
    /// It never replaces a file that holds something else.
    fn write(&self) -> Result<()> {
        ensure!(
            !self.path.exists() || self.is_written(),
            "{} is in the way; give --out another folder",
            self.path.display()
        );
        Ok(fs_err::write(&self.path, &self.bytes)?)
    }

    fn is_written(&self) -> bool {
        let found = files::read(&self.path, Bytes(self.bytes.len() as u64));
        found.is_ok_and(|found| found == self.bytes)
    }
}

fn check_settings_are_harmless(engine: &PinnedEngine) -> Result<()> {
    for (key, value) in &engine.config {
        let is_tuning = config::key(key).is_some() && config::is_impersonal(key, value);
        if !is_tuning {
            return Err(refuse(
                format!(
                    "the bundle sets `{}` on `{}`, which fblab does not know to be harmless",
                    key.escape_debug(),
                    engine.name.escape_debug()
                ),
                "If you trust it, unpack the bundle and use `fblab run matrix.yaml`.",
            ));
        }
    }
    Ok(())
}

fn known_release(engine: &PinnedEngine) -> Result<Release> {
    if let Some(version) = &engine.version
        && let Ok(release) = version.parse::<Release>()
        && catalogue::versions().any(|known| release.matches(known))
    {
        return Ok(release);
    }
    let name = engine.name.escape_debug();
    let version = engine
        .version
        .as_deref()
        .unwrap_or("no version")
        .escape_debug();
    Err(refuse(
        format!("the engine `{name}` is {version}, which is no release that fblab knows"),
        format!("Supply its kit: --kit \"{name}=PATH\"."),
    ))
}

/// The hash only chooses among the kits that are here. A download is held to the published hash,
/// and not to a stranger's.
fn drop_hash_unless_kit_is_here(engine: &mut PinnedEngine, release: Release, store: &KitStore) {
    let request = KitRequest {
        release: Some(release),
        sha256: engine.sha256.clone(),
        ..KitRequest::default()
    };
    let is_here = matches!(store.find(&request, &Platform::of_host()), Ok(Some(_)));
    if !is_here {
        engine.sha256 = None;
    }
}

fn check_operations(matrix: &mut PinnedMatrix, allows_sql: bool) -> Result<()> {
    if matrix.operations.is_empty() {
        return Err(refuse(
            "the bundle measured only SQL that it does not include",
            "Ask its sender for one made with --with-sql.",
        ));
    }
    if !allows_sql && !matrix.script_files().is_empty() {
        return Err(refuse(
            "the bundle holds its sender's SQL, which would run with your rights and can make an \
             engine write files",
            "Read sql/own-*.sql in the ZIP, then add --allow-sql.",
        ));
    }
    Ok(())
}
