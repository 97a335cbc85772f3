//! The entries of `engines`.

use std::path::{Component, PathBuf};

use anyhow::Result;

use super::{same_name, value};
use crate::error::choices;
use crate::files;
use crate::firebird::config::{Scope, Setting};
use crate::firebird::version::Release;
use crate::kit::Request;
use crate::matrix::values::{Entry, Text};
use crate::matrix::{Document, Engine, schema};

impl Document<'_> {
    pub(super) fn engine(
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

    pub(super) fn link_baselines(&self, engines: &mut [Engine]) -> Result<()> {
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
}
