//! Turns the typed matrix into a plan, and refuses what makes no sense.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};

use super::Document;
use super::plan::{Database, Engine, Operation, Origin, Plan, Shape, TimedScript};
use super::schema::{self, Matrix};
use super::values::{Entry, Many, Text};
use crate::error::choices;
use crate::files;
use crate::firebird::config::{Scope, Setting, site};
use crate::firebird::job::RestoreSwitch;
use crate::firebird::script::Script;
use crate::firebird::version::Release;
use crate::kit::{Channel, Request};
use crate::results::{Cache, DEFAULT_MARGIN, Maintenance, Storage};
use crate::units::{Bytes, GB, MB};

pub const SMALLEST_GENERATED: Bytes = Bytes(16 * MB);
const LARGEST_GENERATED: Bytes = Bytes(4096 * GB);
const MOST_TIMED_STATEMENTS: usize = 1000;
const MOST_ENTRIES: usize = 100;
pub const MOST_ROUNDS: u64 = 1000;

fn value<T>(text: Option<Text<T>>) -> Option<T> {
    text.map(|text| text.0)
}

fn values<T>(many: Option<Many<Text<T>>>) -> Option<Vec<T>> {
    many.map(|many| many.0.into_iter().map(|text| text.0).collect())
}

impl Document<'_> {
    pub fn resolve(&self, matrix: Matrix) -> Result<Plan> {
        use Maintenance::{Backup, OnlineValidate, Sweep, Validate};
        let entries =
            matrix.operations.map_or([Validate, OnlineValidate, Backup, Sweep].map(Entry::Short).into(), |many| many.0);
        let operations =
            entries.into_iter().enumerate().map(|(index, entry)| self.operation(&format!("operations.{index}"), entry));
        let operations = operations.collect::<Result<Vec<_>>>()?;
        let is_swept = operations.iter().any(|operation| operation.is(Sweep));
        self.check_names("operations", operations.iter().map(Operation::name))?;
        let caches = values(matrix.cache).unwrap_or(vec![Cache::Cold]);
        self.check_names("cache", caches.iter().map(|cache| cache.word()))?;

        let site = value(matrix.config_file).map(|file| self.site_settings("config_file", &file)).transpose()?;
        let shared = self.settings("config", matrix.config, Scope::Shared)?;
        let engines = matrix
            .engines
            .0
            .into_iter()
            .enumerate()
            .map(|(index, entry)| self.engine(&format!("engines.{index}"), entry, site.as_deref(), &shared));
        let mut engines = engines.collect::<Result<Vec<_>>>()?;
        self.check_names("engines", engines.iter().map(|engine| engine.name.as_str()))?;
        self.link_baselines(&mut engines)?;

        let databases = matrix
            .databases
            .0
            .into_iter()
            .enumerate()
            .map(|(index, entry)| self.database(&format!("databases.{index}"), entry, is_swept));
        let databases = databases.collect::<Result<Vec<_>>>()?;
        self.check_names("databases", databases.iter().map(|database| database.name.as_str()))?;

        let storage = matrix.storage.map_or(Vec::new(), |many| many.0).into_iter();
        let storage: Vec<Storage> = storage
            .map(|disk| Storage {
                name: disk.name.0,
                latency_seconds: disk.latency.0.as_secs_f64(),
                bytes_per_second: disk.bandwidth.0.0,
            })
            .collect();
        if !storage.is_empty() {
            self.check_names("storage", storage.iter().map(|disk| disk.name.as_str()))?;
        }
        let timeout = value(matrix.timeout);
        if timeout.is_some_and(|timeout| timeout.is_zero()) {
            return Err(self.fault(
                "timeout",
                "a timeout of 0 would end every run at once",
                "Remove the key to run without one.",
            ));
        }
        Ok(Plan {
            name: value(matrix.name).unwrap_or_else(|| stem(self.path)),
            text: crate::kit::without_logins(self.text),
            engines,
            databases,
            operations,
            caches,
            rounds: self.within("rounds", matrix.rounds, 1, MOST_ROUNDS)?.unwrap_or(6),
            via: value(matrix.via),
            fetch: Channel::in_order(values(matrix.fetch))?,
            margin: value(matrix.margin).map_or(DEFAULT_MARGIN, |margin| margin.0),
            timeout,
            backup_to: value(matrix.backup_to).map(|folder| self.file(&folder)),
            storage,
        })
    }

    fn operation(&self, at: &str, entry: Entry<Maintenance, schema::TimedScript>) -> Result<Operation> {
        let timed = match entry {
            Entry::Short(job) => return Ok(Operation::Maintenance(job)),
            Entry::Long(timed) => timed,
        };
        let script = |at: String, typed: &str| match self.script(&at, typed)? {
            script if script.statements.len() <= MOST_TIMED_STATEMENTS => Ok(script),
            _ => Err(self.fault(
                &at,
                format!("a timed script may have {MOST_TIMED_STATEMENTS} statements"),
                "Loop in an EXECUTE BLOCK, or load data with `prepare`.",
            )),
        };
        let mut variants = BTreeMap::new();
        for (version, file) in timed.variants.unwrap_or_default() {
            let parts = version.parse::<Release>().map_or(Vec::new(), |release| release.0);
            let ([major] | [major, 0]) = parts[..] else {
                return Err(self.fault(
                    &format!("{at}.variants"),
                    format!("`{version}` is not a major version"),
                    "Write it like `variants: { 5: q1-v5.sql }`.",
                ));
            };
            variants.insert(major, script(format!("{at}.variants"), &file.0)?);
        }
        let default = value(timed.sql).map(|file| script(format!("{at}.sql"), &file)).transpose()?;
        let Some(first) = default.iter().chain(variants.values()).next() else {
            return Err(self.fault(at, "this operation has no script", "Write it like `{ name: q1, sql: q1.sql }`."));
        };
        let name = value(timed.name).unwrap_or_else(|| stem(first.name.as_ref()));
        if name.parse::<Maintenance>().is_ok() {
            return Err(self.fault(
                at,
                format!("`{name}` is the name of a built-in operation"),
                "Give the script another `name:`.",
            ));
        }
        Ok(Operation::Script(TimedScript { name, default, variants }))
    }

    fn file(&self, typed: &str) -> PathBuf {
        self.folder.join(crate::host::typed_path(typed))
    }

    fn script(&self, at: &str, typed: &str) -> Result<Script> {
        Script::read(&self.file(typed)).with_context(|| self.place(at))
    }

    fn site_settings(&self, at: &str, typed: &str) -> Result<Vec<Setting>> {
        site::read(&self.file(typed)).with_context(|| self.place(at))
    }

    fn within(&self, at: &str, number: Option<Text<u64>>, least: u64, most: u64) -> Result<Option<u32>> {
        match value(number) {
            Some(number) if number < least || number > most => Err(self.fault(
                at,
                format!("{number} is out of range"),
                format!("Give a number from {least} to {most}."),
            )),
            number => Ok(number.map(|number| number as u32)),
        }
    }

    /// A list needs at least one entry, and no name twice.
    fn check_names<'n>(&self, list: &str, names: impl Iterator<Item = &'n str>) -> Result<()> {
        let names: Vec<String> = names.map(str::to_lowercase).collect();
        if names.is_empty() || names.len() > MOST_ENTRIES {
            return Err(self.fault(
                list,
                format!("`{list}` has {} entries", names.len()),
                format!("Give from 1 to {MOST_ENTRIES}."),
            ));
        }
        match names.iter().enumerate().find(|(index, name)| names[..*index].contains(name)) {
            Some((index, name)) => {
                let remedy = if ["engines", "databases", "storage"].contains(&list) {
                    "Give each entry its own `name:`."
                } else {
                    "Remove one."
                };
                Err(self.fault(&format!("{list}.{index}"), format!("`{name}` is in `{list}` twice"), remedy))
            }
            None => Ok(()),
        }
    }

    fn settings(&self, at: &str, config: Option<schema::Config>, scope: Scope) -> Result<Vec<Setting>> {
        let settings = config.unwrap_or_default().into_iter().map(|(key, value)| {
            let place = self.place(&format!("{at}.{key}"));
            let setting = Setting { key: self.as_typed(&key), value: value.0.0, scope, place };
            setting.check().map(|()| setting)
        });
        settings.collect()
    }

    fn shape(
        &self,
        at: &str,
        page_size: Option<Text<Bytes>>,
        page_buffers: Option<Text<u64>>,
        forced_writes: Option<Text<bool>>,
    ) -> Result<Shape> {
        let page_size = value(page_size).map(|size| size.0);
        if let Some(size) = page_size.filter(|size| ![4096, 8192, 16384, 32768].contains(size)) {
            return Err(self.fault(
                &format!("{at}.page_size"),
                format!("{size} is not a page size"),
                "Choose 4096, 8192, 16384 or, from Firebird 4, 32768.",
            ));
        }
        // 0 hands the choice to DefaultDbCachePages.
        let least = if page_buffers.as_ref().is_some_and(|pages| pages.0 == 0) { 0 } else { 50 };
        Ok(Shape {
            page_size: page_size.map(|size| size as u32),
            page_buffers: self.within(&format!("{at}.page_buffers"), page_buffers, least, i32::MAX as u64 - 1)?,
            forced_writes: value(forced_writes),
        })
    }

    fn engine(
        &self,
        at: &str,
        entry: Entry<Release, schema::Engine>,
        site: Option<&[Setting]>,
        shared: &[Setting],
    ) -> Result<Engine> {
        let engine = match entry {
            Entry::Short(release) => schema::Engine { version: Some(Text(release)), ..Default::default() },
            Entry::Long(engine) => engine,
        };
        let kit = Request {
            release: value(engine.version),
            sha256: value(engine.sha256).map(|hash| hash.0),
            ..value(engine.kit).map(|kit| Request::at(&kit, |path| self.file(path))).unwrap_or_default()
        };
        let Some(kit_name) = kit.name() else {
            return Err(self.fault(
                at,
                "this engine names no kit",
                "Add `version: 5.0.4`, or `kit:` with the path of an archive.",
            ));
        };
        let own_site = value(engine.config_file)
            .map(|file| self.site_settings(&format!("{at}.config_file"), &file))
            .transpose()?;
        let site = own_site.as_deref().or(site);
        let settings =
            [site.unwrap_or_default(), shared, &self.settings(&format!("{at}.config"), engine.config, Scope::Own)?]
                .concat();

        let added = engine.add_files.map_or(Vec::new(), |many| many.0).into_iter().enumerate();
        Ok(Engine {
            name: value(engine.name).unwrap_or(kit_name),
            kit,
            added_files: added
                .map(|(index, added)| self.added_file(&format!("{at}.add_files.{index}"), &added))
                .collect::<Result<_>>()?,
            baseline: value(engine.baseline),
            workers: self.within(&format!("{at}.workers"), engine.workers, 1, 64)?,
            shape: self.shape(at, engine.page_size, engine.page_buffers, engine.forced_writes)?,
            has_config_file: site.is_some(),
            settings,
            place: self.place(at),
        })
    }

    fn added_file(&self, at: &str, added: &schema::AddedFile) -> Result<(PathBuf, PathBuf)> {
        let (file, folder) = (self.file(&added.file.0), crate::host::typed_path(&added.to.0));
        if !file.is_file() {
            return Err(self.fault(
                at,
                format!("there is no file {}", file.display()),
                "Correct the path; it is relative to the matrix.",
            ));
        }
        if !folder.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
            return Err(self.fault(
                at,
                format!("`{}` is not a folder inside the kit", added.to.0),
                "Write it like `to: UDF`.",
            ));
        }
        Ok((folder.join(files::name_of(&file)), file))
    }

    fn link_baselines(&self, engines: &mut [Engine]) -> Result<()> {
        let names: Vec<String> = engines.iter().map(|engine| engine.name.clone()).collect();
        for (index, engine) in engines.iter_mut().enumerate() {
            let Some(typed) = &engine.baseline else {
                engine.baseline = Some(names[0].clone()).filter(|_| index > 0);
                continue;
            };
            let others: Vec<&str> = names.iter().map(String::as_str).filter(|name| *name != engine.name).collect();
            let found = others.iter().find(|name| same_name(name, typed));
            let fault = || {
                self.fault(
                    &format!("engines.{index}.baseline"),
                    format!("no other engine is named `{typed}`"),
                    choices(typed, &others),
                )
            };
            engine.baseline = Some((*found.ok_or_else(fault)?).to_owned());
        }
        Ok(())
    }

    fn database(&self, at: &str, entry: Entry<String, schema::Database>, is_swept: bool) -> Result<Database> {
        let database = match entry {
            Entry::Short(source) => schema::Database { source: Some(Text(source)), ..Default::default() },
            Entry::Long(database) => database,
        };
        let origin = match (value(database.source), values(database.files), database.generate) {
            (Some(source), None, None) => Origin::Source(self.file(&source)),
            (None, Some(files), None) if !files.is_empty() => {
                Origin::Files(files.iter().map(|file| self.file(file)).collect())
            }
            (None, None, Some(generate)) => self.generated(&format!("{at}.generate"), generate)?,
            _ => {
                return Err(self.fault(
                    at,
                    "a database needs exactly one origin",
                    "Give one of `source:`, `files:` and `generate:`.",
                ));
            }
        };
        let switches = values(database.restore_switches).unwrap_or_default().join(" ");
        let restore_switches = RestoreSwitch::parse_all(&switches)
            .map_err(|cause| self.fault(&format!("{at}.restore_switches"), cause, "See docs/matrix.md."))?;
        let age = value(database.age);
        let is_restored = !matches!(origin, Origin::Files(_));
        if !is_restored && (age == Some(true) || !restore_switches.is_empty()) {
            return Err(self.fault(
                at,
                "`files:` are copied as they are, never restored or aged",
                "Remove `age` and `restore_switches`, or use `source:`.",
            ));
        }
        let name = value(database.name).unwrap_or_else(|| match &origin {
            Origin::Source(file) => stem(file),
            Origin::Files(files) => stem(&files[0]),
            Origin::Generated { .. } | Origin::Scripted(_) => "generated".to_owned(),
        });
        Ok(Database {
            name,
            origin,
            shape: self.shape(at, database.page_size, database.page_buffers, database.forced_writes)?,
            age: age.unwrap_or(is_swept && is_restored),
            prepare: value(database.prepare).map(|file| self.script(&format!("{at}.prepare"), &file)).transpose()?,
            restore_switches,
        })
    }

    fn generated(&self, at: &str, entry: Entry<Bytes, schema::Generate>) -> Result<Origin> {
        let generate = match entry {
            Entry::Short(size) => schema::Generate { size: Some(Text(size)), ..Default::default() },
            Entry::Long(generate) => generate,
        };
        match (value(generate.size), value(generate.seed), value(generate.sql)) {
            (Some(size), seed, None) if (SMALLEST_GENERATED..=LARGEST_GENERATED).contains(&size) => {
                Ok(Origin::Generated { size, seed: seed.unwrap_or(1) })
            }
            (Some(size), _, None) => Err(self.fault(
                at,
                format!("cannot generate a database of {size}"),
                format!("Give a size with its unit, from {SMALLEST_GENERATED} to {LARGEST_GENERATED}."),
            )),
            (None, None, Some(sql)) => self.script(&format!("{at}.sql"), &sql).map(Origin::Scripted),
            _ => Err(self.fault(
                at,
                "`generate` needs either a size or a script",
                "Write `{ size: 1GB, seed: 1 }` or `{ sql: build.sql }`.",
            )),
        }
    }
}

/// Names ignore case, and a version may be spelt in any of its ways.
pub fn same_name(name: &str, typed: &str) -> bool {
    name.to_lowercase() == typed.trim().to_lowercase()
        || typed.parse::<Release>().is_ok_and(|release| release.to_string() == name)
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}
