//! This module follows what a kit's binaries need, and adds each library that is missing.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::Result;

use super::distribution::ICU;
use super::{packages, system};
use crate::firebird::installation::{Installation, MAX_BINARY};
use crate::host;
use crate::kit::binary::needed_libraries;
use crate::kit::layout::MAINTENANCE_TOOLS;
use crate::kit::opened::Kit;
use crate::kit::store::{KitStore, WriteAccess};
use crate::support::files;

impl KitStore {
    /// Adds to the unpacked kit the libraries that this system lacks.
    pub fn supply_libraries(&self, kit: &Kit) -> Result<()> {
        // What a Windows kit lacks has to be installed, and its smoke test says so.
        if kit.installation.platform.is_windows() {
            return Ok(());
        }
        // The engine loads ICU by itself, so no binary names it.
        let mut wanted = vec![ICU.to_owned()];
        for binary in binaries_in_use(&kit.installation) {
            wanted.extend(needed_libraries(&binary));
        }
        let supply = LibrarySupply {
            store: self,
            lib: kit.installation.libraries(),
            installed: system::installed_libraries(),
            wanted,
            access: None,
        };
        supply.add_all_missing()
    }
}

fn binaries_in_use(installation: &Installation) -> Vec<PathBuf> {
    let mut binaries = vec![
        installation.client(),
        installation.folder.join("intl/fbintl"),
        installation.engine(),
    ];
    binaries.extend(MAINTENANCE_TOOLS.map(|tool| installation.tool(tool)));
    // isql brings line-editing libraries, and serves only where the client cannot be loaded.
    if !installation.is_loadable() {
        binaries.push(installation.tool("isql"));
    }
    binaries
}

/// This is the work of supplying one kit.
struct LibrarySupply<'a> {
    store: &'a KitStore,
    /// The kit's own folder of libraries.
    lib: PathBuf,
    installed: BTreeMap<String, PathBuf>,
    /// The sonames that are still to be looked for.
    wanted: Vec<String>,
    /// It is taken before the first change, as a store that needs nothing may be read-only.
    access: Option<WriteAccess>,
}

impl LibrarySupply<'_> {
    fn add_all_missing(mut self) -> Result<()> {
        let mut seen = BTreeSet::new();
        while let Some(soname) = self.wanted.pop() {
            let is_new = seen.insert(soname.clone());
            if is_new && !self.is_present(&soname)? {
                self.add(&soname)?;
            }
        }
        Ok(())
    }

    fn is_present(&self, soname: &str) -> Result<bool> {
        if self.lib.join(soname).exists()
            || self.installed.keys().any(|name| provides(name, soname))
        {
            return Ok(true);
        }
        let in_kit = files::within(&self.lib)?;
        Ok(in_kit
            .iter()
            .any(|file| file.exists() && provides(&files::name_of(file), soname)))
    }

    fn add(&mut self, soname: &str) -> Result<()> {
        if self.access.is_none() {
            self.access = Some(self.store.write_access()?);
        }
        let current = current_soname(soname);
        let target = match self.installed.get(current) {
            Some(installed) => installed.clone(),
            None => {
                self.copy_from_package(current)?;
                PathBuf::from(current)
            }
        };
        if current != soname {
            let link = self.lib.join(soname);
            // A link that was made on another machine may dangle here.
            self.store.own().remove(&link)?;
            host::link(&target, &link)?;
        }
        Ok(())
    }

    fn copy_from_package(&mut self, soname: &str) -> Result<()> {
        let cache = self.store.library_cache();
        for library in packages::libraries_for(soname, &self.store.own(), &cache)? {
            let copy = self.lib.join(files::name_of(&library));
            files::write_atomically(&copy, files::read(&library, MAX_BINARY)?)?;
            self.wanted.extend(needed_libraries(&copy));
        }
        Ok(())
    }
}

/// Distributions have dropped some sonames that older kits ask for. Their successors serve.
fn current_soname(soname: &str) -> &str {
    match soname {
        "libtommath.so.0" => "libtommath.so.1",
        "libncurses.so.5" => "libncurses.so.6",
        "libtinfo.so.5" => "libtinfo.so.6",
        current => current,
    }
}

fn provides(file_name: &str, soname: &str) -> bool {
    if soname == ICU {
        file_name.starts_with("libicuuc.so.")
    } else {
        file_name == soname
    }
}
