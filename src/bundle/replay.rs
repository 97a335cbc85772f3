//! From a stranger's bundle to a plan that touches nothing but known releases, generated data and what the user supplies.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::archive::Bundle;
use super::pinned::{self, Pinned};
use crate::error::{choices, refuse};
use crate::firebird::installation::Platform;
use crate::firebird::version::{Release, Version};
use crate::firebird::{config, script};
use crate::kit::{Request, Store, catalogue};
use crate::matrix::{self, Plan, same_name};
use crate::results::Via;
use crate::units::Bytes;

/// What the user adds to a bundle.
pub struct Supplies<'a> {
    /// Each is `NAME=KIT`.
    pub kits: &'a [String],
    /// Each is `NAME=FILE`, or only the file.
    pub databases: &'a [String],
    pub size: Option<Bytes>,
    pub allows_sql: bool,
}

impl Bundle {
    /// The bundle's SQL, if it may run, is written into `folder`.
    pub fn plan(&mut self, supplies: &Supplies, store: &Store, folder: &Path) -> Result<Plan> {
        let matrix = &mut self.matrix;
        supply_kits(matrix, supplies.kits)?;
        supply_databases(matrix, supplies)?;
        matrix.engines.iter_mut().try_for_each(|engine| admit(engine, store))?;
        // Where the kits have tools they are used anyway, and where they have none the lab can still run.
        matrix.via.take_if(|via| via == Via::Tools.word());
        if matrix.operations.is_empty() {
            return Err(refuse(
                "the bundle measured only SQL that it does not include",
                "Ask its sender for one made with --with-sql.",
            ));
        }
        if !matrix.scripts().is_empty() && !supplies.allows_sql {
            return Err(refuse(
                "the bundle holds its sender's SQL, which would run with your rights and can make an engine write files",
                "Read sql/own-*.sql in the ZIP, then add --allow-sql.",
            ));
        }
        let mut scripts = Vec::new();
        for (number, name) in (1..).zip(matrix.scripts()) {
            let is_visible =
                name.strip_prefix("sql/own-").and_then(|rest| rest.strip_suffix(".sql")?.parse::<u32>().ok()).is_some();
            ensure!(is_visible, "the bundle names the script {name:?}, and its own are sql/own-1.sql and so on");
            let place = std::path::absolute(folder.join(format!("replayed-{number}.sql")))?;
            scripts
                .push((self.entries.text(name, script::LARGEST).context("cannot replay the bundle")?, place.clone()));
            *name = place.display().to_string();
        }
        for (text, place) in scripts {
            fs_err::create_dir_all(folder)?;
            let is_free = !place.exists()
                || crate::files::read(&place, Bytes(text.len() as u64)).is_ok_and(|there| there == text.as_bytes());
            ensure!(is_free, "{} is in the way; give --out another folder", place.display());
            fs_err::write(place, text)?;
        }
        let mut plan = matrix::parse(&matrix.to_yaml()?, Path::new("the bundle's matrix"))?;
        // A matrix compares every later engine with the first. A lab that `--only` narrowed may not have.
        for engine in &mut plan.engines {
            if self.lab.engine(&engine.name).is_some() && self.lab.baseline_of(&engine.name).is_none() {
                engine.baseline = None;
            }
        }
        Ok(plan)
    }
}

fn supply_kits(matrix: &mut Pinned, kits: &[String]) -> Result<()> {
    let names: Vec<String> = matrix.engines.iter().map(|engine| engine.name.clone()).collect();
    for typed in kits {
        let (name, kit) = named(typed, &names, "--kit")?;
        let request = Request::from_argument(kit)?;
        for engine in matrix.engines.iter_mut().filter(|engine| engine.name == name) {
            (engine.version, engine.sha256) = (request.release.as_ref().map(ToString::to_string), None);
            engine.kit = request.place()?;
        }
    }
    Ok(())
}

fn supply_databases(matrix: &mut Pinned, supplies: &Supplies) -> Result<()> {
    let names: Vec<String> = matrix.databases.iter().map(|database| database.name.clone()).collect();
    for typed in supplies.databases {
        let (name, file) = named(typed, &names, "--database")?;
        for database in matrix.databases.iter_mut().filter(|database| database.name == name) {
            (database.generate, database.source) = (None, Some(std::path::absolute(file)?.display().to_string()));
        }
    }
    if let Some(size) = supplies.size {
        let sizes = matrix.databases.iter_mut().filter_map(|database| database.generate.as_mut()?.size.as_mut());
        sizes.for_each(|own| *own = pinned::exactly(size));
    }
    Ok(())
}

/// Splits `NAME=VALUE`. Where there is only one name, it may be left out.
fn named<'a>(typed: &'a str, names: &'a [String], option: &str) -> Result<(&'a str, &'a str)> {
    let split = typed.match_indices('=').find_map(|(at, _)| {
        Some((names.iter().find(|name| same_name(name, &typed[..at]))?.as_str(), &typed[at + 1..]))
    });
    match (split, names) {
        (Some(split), _) => Ok(split),
        (None, [only]) => Ok((only, typed)),
        (None, _) => {
            let names: Vec<String> = names.iter().map(|name| name.replace(char::is_control, " ")).collect();
            let remedy = choices(
                typed.split('=').next().unwrap_or_default(),
                &names.iter().map(String::as_str).collect::<Vec<_>>(),
            );
            Err(refuse(format!("{option} `{typed}` does not start with one of the bundle's names and `=`"), remedy))
        }
    }
}

fn admit(engine: &mut pinned::Engine, store: &Store) -> Result<()> {
    let name = engine.name.escape_debug().to_string();
    let is_tuning = |key: &String, value: &String| config::key(key).is_some() && config::is_impersonal(key, value);
    if let Some((key, _)) = engine.config.iter().find(|(key, value)| !is_tuning(key, value)) {
        return Err(refuse(
            format!("the bundle sets `{}` on `{name}`, which fblab does not know to be harmless", key.escape_debug()),
            "If you trust it, unpack the bundle and use `fblab run matrix.yaml`.",
        ));
    }
    if engine.kit.is_some() {
        return Ok(());
    }
    let release = engine.version.as_ref().and_then(|version| version.parse::<Release>().ok());
    let is_known = |release: &Release| catalogue::versions().any(|known: Version| release.matches(known));
    let Some(release) = release.filter(is_known) else {
        let version = engine.version.as_deref().unwrap_or("no version").escape_debug();
        return Err(refuse(
            format!("the engine `{name}` is {version}, which is no release that fblab knows"),
            format!("Supply its kit: --kit \"{name}=PATH\"."),
        ));
    };
    // The hash only chooses among the kits that are here. A download is held to the published hash, not to a stranger's.
    let request = Request { release: Some(release), sha256: engine.sha256.clone(), ..Request::default() };
    engine.sha256.take_if(|_| !store.find(&request, &Platform::of_host()).is_ok_and(|kit| kit.is_some()));
    Ok(())
}
