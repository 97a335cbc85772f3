//! Decides what goes into a bundle.

use std::sync::LazyLock;

use anyhow::Result;

use super::aliases::{Aliases, Templates};
use super::pinned::{self, Generate, Operation, Pinned};
use super::{FORMAT, MANIFEST, Manifest, anonymous, by_hand};
use crate::error::refuse;
use crate::firebird::messages::HARMLESS;
use crate::firebird::script::Script;
use crate::kit::catalogue;
use crate::matrix::{self, Origin, Plan};
use crate::report::{self, Format};
use crate::results::folder::{EVIDENCE, Evidence, LabFolder, MATRIX, RESULTS};
use crate::results::{Engine, Lab};
use crate::text;

/// Of each run's output and log.
const MOST_CHARACTERS: usize = 32_000;

pub struct Options {
    pub keeps_names: bool,
    pub with_sql: bool,
}

pub struct Packed {
    /// Names and contents.
    pub files: Vec<(String, String)>,
    pub gaps: Vec<String>,
    /// The user's own names of engines, databases and scripts, with their aliases. They are in no file.
    pub renamed: Vec<(String, String)>,
}

pub fn pack(original: &Lab, folder: &LabFolder, options: &Options) -> Result<Packed> {
    if original.runs.is_empty() {
        return Err(refuse(
            format!("the lab in {} has no runs", folder.0.display()),
            "Finish it with `fblab run --resume`.",
        ));
    }
    let mut aliases = Aliases::new(options.keeps_names);
    let lab = anonymous::lab(original, &mut aliases);
    let (mut matrix, mut files) = (Pinned::of(&lab), Vec::new());
    if options.with_sql {
        add_scripts(&plan_of(original)?, &mut matrix, &mut aliases, &mut files);
    }
    let manifest = Manifest { format: FORMAT, gaps: gaps(&lab, &matrix) };
    files.extend(by_hand::files(&matrix, &lab));
    files.extend([
        (MATRIX.to_owned(), matrix.to_yaml()?),
        (RESULTS.to_owned(), report::render(&lab, folder, Format::Json)?),
        (MANIFEST.to_owned(), serde_json::to_string_pretty(&manifest)? + "\n"),
    ]);
    for run in &lab.runs {
        static TEMPLATES: LazyLock<Templates> = LazyLock::new(|| Templates::new(HARMLESS));
        // The command and the config name folders. `commands.txt` and `configs/` stand for them.
        let Some(Evidence([_, _, output, log])) = folder.evidence(&run.id) else { continue };
        for (name, text) in EVIDENCE[2..].iter().zip([output, log]).filter(|(_, text)| !text.trim().is_empty()) {
            files.push((
                format!("runs/{}/{name}", run.id),
                text::shortened(&aliases.text(&text, &TEMPLATES), MOST_CHARACTERS),
            ));
        }
    }
    let kits =
        lab.engines.iter().filter(|engine| !is_release(engine)).map(|engine| format!(" --kit \"{}=KIT\"", engine.name));
    let switches: String = kits.chain((!matrix.scripts().is_empty()).then(|| " --allow-sql".to_owned())).collect();
    let has_logs = files.iter().any(|(name, _)| name.starts_with("runs/"));
    files.insert(0, ("issue.md".to_owned(), report::issue::render(&lab, &switches, has_logs, &manifest.gaps)));
    let renamed = ["engine", "database", "script"].iter().flat_map(|kind| aliases.given(kind)).cloned().collect();
    Ok(Packed { files, gaps: manifest.gaps, renamed })
}

/// A lab does not store its scripts, so they must still be as they were.
fn plan_of(lab: &Lab) -> Result<Plan> {
    let method = &lab.method;
    let plan = matrix::load(&method.matrix).and_then(|plan| plan.narrow(None, &method.only));
    let is_as_generated = |own: &matrix::Database| match &own.origin {
        Origin::Scripted(script) => lab.database(&own.name).is_some_and(|then| then.fingerprint == script.digest),
        _ => true,
    };
    plan.ok().filter(|plan| plan.digest() == method.matrix_digest && plan.databases.iter().all(is_as_generated)).ok_or_else(|| {
        refuse(
            format!("--with-sql needs the scripts as they were measured, and {} or a file that it names has changed or is gone", method.matrix.display()),
            "Put them back, run the lab again, or leave --with-sql out.",
        )
    })
}

fn add_scripts(plan: &Plan, matrix: &mut Pinned, aliases: &mut Aliases, files: &mut Vec<(String, String)>) {
    let mut add = |script: &Script| {
        let name = format!("sql/own-{}.sql", files.len() + 1);
        files.push((name.clone(), script.text().to_owned()));
        name
    };
    for own in &plan.databases {
        let name = aliases.of("database", &own.name);
        let Some(database) = matrix.databases.iter_mut().find(|database| database.name == name) else { continue };
        database.prepare = own.prepare.as_ref().map(&mut add);
        if let Origin::Scripted(script) = &own.origin {
            database.generate = Some(Generate { sql: Some(add(script)), ..Generate::default() });
        }
    }
    for operation in &plan.operations {
        let matrix::Operation::Script(timed) = operation else { continue };
        let variants = timed.variants.iter().map(|(major, script)| (major.to_string(), add(script))).collect();
        let sql = timed.default.as_ref().map(&mut add);
        matrix.operations.push(Operation::Script { name: anonymous::operation(&timed.name, aliases), sql, variants });
    }
}

fn is_release(engine: &Engine) -> bool {
    pinned::version(engine).is_some_and(catalogue::contains)
}

/// By its published hash where there is one, and otherwise by its name.
fn is_public(engine: &Engine) -> bool {
    let asset = pinned::version(engine)
        .zip(engine.platform.parse().ok())
        .and_then(|(version, platform)| catalogue::Asset::of(version, &platform));
    engine.kit.starts_with("firebird_embedded-")
        || asset.is_some_and(|asset| asset.sha256.map_or(asset.name == engine.kit, |hash| hash == engine.kit_sha256))
}

fn gaps(lab: &Lab, matrix: &Pinned) -> Vec<String> {
    let mut gaps = Vec::new();
    for (database, measured) in
        matrix.databases.iter().filter_map(|database| Some((database, lab.database(&database.name)?)))
    {
        let name = &database.name;
        if let Some(size) = database
            .generate
            .as_ref()
            .and_then(|generate| generate.size.as_ref())
            .filter(|_| measured.generated.is_none())
        {
            gaps.push(format!("{name} is private. The matrix has a generated database of the same size ({size}) and page size in its place, which was not measured."));
        }
        if measured.prepared.is_some() && database.prepare.is_none() {
            gaps.push(format!("A script prepared {name}, and it is not included."));
        }
        if measured.restore_switches.is_some() {
            gaps.push(format!("{name} was restored with further gbak switches, which are not included."));
        }
    }
    let is_included = |name: &String| {
        matrix.operations.iter().any(|operation| match operation {
            Operation::Maintenance(job) => job.word() == name,
            Operation::Script { name: own, .. } => own == name,
        })
    };
    gaps.extend(
        lab.method
            .operations
            .iter()
            .filter(|name| !is_included(name))
            .map(|name| format!("The SQL of {name} is not included.")),
    );
    for (engine, pinned) in lab.engines.iter().zip(&matrix.engines) {
        let name = &engine.name;
        if !is_release(engine) {
            gaps.push(format!(
                "{name} is {}, which is no release that fblab knows. A replay needs its kit.",
                engine.build
            ));
        }
        if is_release(engine) && !is_public(engine) {
            gaps.push(format!("The kit of {name} is not known to be the official one. A replay, and commands.txt, take the release of the same number."));
        }
        if !engine.added_files.is_empty() {
            gaps.push(format!("Files were added to the kit of {name}, and they are not included."));
        }
        let dropped =
            engine.config.keys().filter(|key| !pinned.config.contains_key(*key) && !key.ends_with("ParallelWorkers"));
        gaps.extend(dropped.map(|key| format!("The value of {key} on {name} is not included.")));
    }
    gaps
}
