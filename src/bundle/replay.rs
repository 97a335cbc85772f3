//! Opens a stranger's bundle, and makes a plan of it that touches nothing but known releases,
//! generated data and what the user supplies.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::archive::{
    BUNDLE_FORMAT, BundleManifest, MANIFEST, MAX_MANIFEST_SIZE, MAX_MATRIX_SIZE, MAX_RESULTS_SIZE,
    ZipEntries, is_own_sql_file, is_shape_file,
};
use super::pinned::{PinnedEngine, PinnedMatrix, exact_size};
use super::reproduction::Reproduction;
use crate::dataset::Folders;
use crate::firebird::config;
use crate::firebird::installation::Platform;
use crate::firebird::script::MAX_SCRIPT_BYTES;
use crate::firebird::versions::Release;
use crate::kit::{KitRequest, KitStore, catalogue};
use crate::lab::{LabOptions, LabRequest, LabStop, run_lab};
use crate::matrix::{self, Plan, same_name};
use crate::results::{LabFolder, LabRecord, MATRIX, RESULTS, RESULTS_FORMAT, Via};
use crate::support::error::{choices, refuse};
use crate::support::units::Bytes;
use crate::support::{files, interrupt};
use crate::twin::shape::{MAX_SHAPE_BYTES, Shape};
use crate::workload;

/// A lab may repeat rounds, so it can have more runs than a matrix may plan.
const MAX_STORED_RUNS: usize = 2 * matrix::MAX_RUNS;

/// A bundle that has been opened to be replayed.
pub struct Bundle {
    pub manifest: BundleManifest,
    /// The lab as its sender measured it.
    pub lab: LabRecord,
    pub(super) matrix: PinnedMatrix,
    entries: ZipEntries,
}

impl Bundle {
    pub fn open(path: &Path) -> Result<Self> {
        let file = fs_err::File::open(path)?;
        Self::read(path, file).map_err(|error| {
            // A stranger's text must not steer the terminal.
            let cause = format!("{error:#}").replace(char::is_control, " ");
            refuse(
                format!("cannot replay {}: {cause}", path.display()),
                "Give a ZIP that `fblab bundle` wrote. It may name only known releases and \
                 generated data; give your own with --kit and --database.",
            )
        })
    }

    fn read(path: &Path, file: fs_err::File) -> Result<Self> {
        let mut entries = ZipEntries::new(path, file)?;
        let manifest = read_manifest(&mut entries)?;
        let lab = read_lab(&mut entries)?;
        let matrix = read_matrix(&mut entries)?;
        Ok(Self {
            manifest,
            lab,
            matrix,
            entries,
        })
    }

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

    /// Writes every shape into `folder`, and points the matrix at it. `size` scales its twin.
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

fn read_manifest(entries: &mut ZipEntries) -> Result<BundleManifest> {
    let json = entries.text(MANIFEST, MAX_MANIFEST_SIZE)?;
    let manifest: BundleManifest = serde_json::from_str(&json).context(MANIFEST)?;
    ensure!(
        manifest.format <= BUNDLE_FORMAT,
        "it has format {}, which needs a newer fblab",
        manifest.format
    );
    Ok(manifest)
}

fn read_lab(entries: &mut ZipEntries) -> Result<LabRecord> {
    let json = entries.text(RESULTS, MAX_RESULTS_SIZE)?;
    let lab: LabRecord = serde_json::from_str(&json).context(RESULTS)?;
    ensure!(
        lab.format <= RESULTS_FORMAT,
        "its lab has format {}, which needs a newer fblab",
        lab.format
    );
    ensure!(
        lab.runs.len() <= MAX_STORED_RUNS,
        "its lab has more runs than fblab ever makes"
    );
    Ok(lab)
}

fn read_matrix(entries: &mut ZipEntries) -> Result<PinnedMatrix> {
    let yaml = entries.text(MATRIX, MAX_MATRIX_SIZE)?;
    matrix::check_limits(&yaml).context(MATRIX)?;
    serde_yaml::from_str(&yaml).context(MATRIX)
}

/// One of the sender's scripts or shapes, with the file from which a replay reads it.
struct UnpackedFile {
    path: PathBuf,
    /// The bytes are never decoded, because `SET NAMES` says what they mean.
    bytes: Vec<u8>,
}

impl UnpackedFile {
    /// Writes the file, but never over one with other content.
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

/// The hash only chooses among the kits that are here. A download is checked against the published
/// hash, and not against a stranger's.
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

/// What the user adds to a bundle.
pub struct Supplies<'a> {
    /// Arguments of the form `NAME=KIT`.
    pub kits: &'a [String],
    /// Arguments of the form `NAME=FILE`, or only the file.
    pub databases: &'a [String],
    pub size: Option<Bytes>,
    pub allows_sql: bool,
}

impl Supplies<'_> {
    pub(super) fn apply_to(&self, matrix: &mut PinnedMatrix) -> Result<()> {
        for typed in self.kits {
            supply_kit(matrix, typed)?;
        }
        for typed in self.databases {
            supply_database(matrix, typed)?;
        }
        if let Some(size) = self.size {
            resize_generated_data(matrix, size);
        }
        Ok(())
    }
}

fn supply_kit(matrix: &mut PinnedMatrix, typed: &str) -> Result<()> {
    let names: Vec<&str> = matrix
        .engines
        .iter()
        .map(|engine| engine.name.as_str())
        .collect();
    let supplied = NamedValue::parse(typed, &names, "--kit")?;
    let request = KitRequest::from_argument(supplied.value)?;
    for engine in &mut matrix.engines {
        if engine.name == supplied.name {
            engine.version = request.release.as_ref().map(ToString::to_string);
            engine.sha256 = None;
            engine.kit = request.location()?;
        }
    }
    Ok(())
}

fn supply_database(matrix: &mut PinnedMatrix, typed: &str) -> Result<()> {
    let names: Vec<&str> = matrix
        .databases
        .iter()
        .map(|database| database.name.as_str())
        .collect();
    let supplied = NamedValue::parse(typed, &names, "--database")?;
    let source = std::path::absolute(supplied.value)?;
    for database in &mut matrix.databases {
        if database.name == supplied.name {
            database.generate = None;
            database.source = Some(source.display().to_string());
        }
    }
    Ok(())
}

fn resize_generated_data(matrix: &mut PinnedMatrix, size: Bytes) {
    for database in &mut matrix.databases {
        if let Some(generate) = &mut database.generate
            && generate.size.is_some()
        {
            generate.size = Some(exact_size(size));
        }
    }
}

/// An argument of the form `NAME=VALUE`.
struct NamedValue<'a> {
    /// The name as the bundle spells it.
    name: String,
    value: &'a str,
}

impl<'a> NamedValue<'a> {
    /// A name may contain `=` too. Where the bundle has only one name, it may be left out.
    fn parse(typed: &'a str, names: &[&str], option: &str) -> Result<Self> {
        for (index, _) in typed.match_indices('=') {
            if let Some(&name) = names.iter().find(|name| same_name(name, &typed[..index])) {
                return Ok(Self {
                    name: name.to_owned(),
                    value: &typed[index + 1..],
                });
            }
        }
        match *names {
            [only] => Ok(Self {
                name: only.to_owned(),
                value: typed,
            }),
            _ => Err(unknown_name(typed, names, option)),
        }
    }
}

fn unknown_name(typed: &str, names: &[&str], option: &str) -> anyhow::Error {
    // A stranger's text must not steer the terminal.
    let printable: Vec<String> = names
        .iter()
        .map(|name| name.replace(char::is_control, " "))
        .collect();
    let printable: Vec<&str> = printable.iter().map(String::as_str).collect();
    let typed_name = typed.split('=').next().unwrap_or_default();
    refuse(
        format!("{option} `{typed}` does not start with one of the bundle's names and `=`"),
        choices(typed_name, &printable),
    )
}

/// `lab` is the one that the bundle was made from. The replay is a new lab in `reports`.
pub fn verify(
    path: &Path,
    lab: &LabRecord,
    folder: &LabFolder,
    folders: Folders,
) -> Result<Reproduction> {
    let mut bundle = Bundle::open(path)?;
    let supplies = Supplies {
        kits: &own_kits(&bundle, lab, folder),
        databases: &[],
        size: None,
        allows_sql: true,
    };
    let replay = LabFolder::in_reports("replay");
    let plan = bundle.plan(&supplies, &KitStore::at(&folders.kits)?, &replay.path)?;
    let ended = run_lab(&LabRequest::new(
        plan,
        None,
        Some(replay),
        LabOptions::default(),
        folders,
    )?)?;
    if let Some(LabStop::Failed(error)) = ended.stop {
        return Err(error);
    }
    interrupt::check()?;
    Ok(Reproduction::of(
        &bundle.lab,
        &ended.record,
        bundle.manifest.gaps,
    ))
}

/// Gives `NAME=KIT` for each engine that the lab's matrix gave by its path.
fn own_kits(bundle: &Bundle, lab: &LabRecord, folder: &LabFolder) -> Vec<String> {
    let Ok(plan) = matrix::load(&folder.file(MATRIX), &workload::built_ins()) else {
        return Vec::new();
    };
    let engines = lab.engines.iter().zip(&bundle.lab.engines);
    let kits = engines.filter_map(|(private, public)| {
        let spec = plan.engines.iter().find(|spec| spec.name == private.name)?;
        Some(format!("{}={}", public.name, spec.kit.location().ok()??))
    });
    kits.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_may_hold_an_equals_sign_and_a_lone_name_may_be_left_out() {
        let both = NamedValue::parse("cache=0=a=b.zip", &["old", "cache=0"], "--kit").unwrap();
        assert_eq!([both.name.as_str(), both.value], ["cache=0", "a=b.zip"]);
        let lone = NamedValue::parse("a=b.fbk", &["orders"], "--database").unwrap();
        assert_eq!([lone.name.as_str(), lone.value], ["orders", "a=b.fbk"]);
        assert!(NamedValue::parse("b.zip", &["old", "new"], "--kit").is_err());
    }
}
