//! Turns the typed matrix into a plan, and refuses what makes no sense.

mod database;
mod engine;
mod operation;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

pub use database::SMALLEST_GENERATED;

use super::Document;
use super::plan::{Operation, Plan, Shape};
use super::schema::{self, Matrix};
use super::values::{Entry, Many, Text};
use crate::firebird::config::{Scope, Setting, site};
use crate::firebird::script::Script;
use crate::firebird::version::Release;
use crate::kit::Channel;
use crate::results::{Cache, DEFAULT_MARGIN, Maintenance, Storage};
use crate::units::{Bytes, MB};

const MOST_ENTRIES: usize = 100;
const MAX_SCRIPTS: Bytes = Bytes(512 * MB);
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
        let has_default_operations = matrix.operations.is_none();
        let entries =
            matrix.operations.map_or([Validate, OnlineValidate, Backup, Sweep].map(Entry::Short).into(), |many| many.0);
        let operations =
            entries.into_iter().enumerate().map(|(index, entry)| self.operation(&format!("operations.{index}"), entry));
        let operations = operations.collect::<Result<Vec<_>>>()?;
        let is_swept = operations.iter().any(Operation::collects_garbage);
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
            folder: self.original_folder.clone().unwrap_or_else(|| self.folder.clone()),
            engines,
            databases,
            operations,
            has_default_operations,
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

    fn file(&self, typed: &str) -> PathBuf {
        let path = crate::host::typed_path(typed);
        match &self.original_folder {
            Some(original) if !self.folder.join(&path).is_file() => original.join(path),
            _ => self.folder.join(path),
        }
    }

    /// A file that is named several times is read once.
    fn script(&self, at: &str, typed: &str) -> Result<Script> {
        let path = self.file(typed);
        let mut scripts = self.scripts.borrow_mut();
        if !scripts.contains_key(&path) {
            let script = Script::read(&path).with_context(|| self.place(at))?;
            scripts.insert(path.clone(), script);
        }
        if scripts.values().map(|script| script.text().len() as u64).sum::<u64>() > MAX_SCRIPTS.0 {
            return Err(self.fault(
                at,
                format!("the scripts of this matrix take more than {MAX_SCRIPTS} together, which is the limit"),
                "Split the matrix, or load the data beforehand and give a backup as `source:`.",
            ));
        }
        Ok(scripts[&path].clone())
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
}

/// Names ignore case, and a version may be spelt in any of its ways.
pub fn same_name(name: &str, typed: &str) -> bool {
    name.to_lowercase() == typed.trim().to_lowercase()
        || typed.parse::<Release>().is_ok_and(|release| release.to_string() == name)
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}
