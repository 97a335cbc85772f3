//! This module takes a library from its Debian package, and installs nothing.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::distribution::{Distribution, ICU};
use crate::support::error::refuse;
use crate::support::files::{self, OwnFolder};
use crate::support::{interrupt, process, ui};

/// The libraries of the package that holds `soname`, under each of their names. They are kept in
/// `cache`, which lies inside `own`.
pub fn libraries_for(soname: &str, own: &OwnFolder, cache: &Path) -> Result<Vec<PathBuf>> {
    let folder = cache.join(soname);
    if !folder.exists() {
        let distribution = Distribution::of_host();
        if let Err(error) = fetch_libraries(distribution, soname, own, &folder) {
            interrupt::check()?;
            return Err(refuse(
                format!("the kit needs {soname}, which this system lacks ({error:#})"),
                distribution.remedy(soname),
            ));
        }
    }
    files::within(&folder)
}

fn fetch_libraries(
    distribution: Distribution,
    soname: &str,
    own: &OwnFolder,
    folder: &Path,
) -> Result<()> {
    let package = match distribution.package(soname) {
        Some(package) if distribution == Distribution::Debian => package,
        _ => bail!("fblab fetches only known libraries, and only on Debian and Ubuntu"),
    };
    ui::say(format!(
        "Fetching {soname} for the kits; nothing is installed"
    ));
    let draft = folder.with_added_extension("draft");
    own.recreate(&draft)?;
    if Apt::with_system_lists(&draft)
        .download(soname, package)
        .is_err()
    {
        // The system's package lists are missing or stale, and only root may refresh those.
        Apt::with_fresh_lists(&draft)?.download(soname, package)?;
    }
    let libraries = extract_libraries(&draft)?;
    files::rename(&libraries, folder)?;
    own.remove(&draft)
}

/// This runs apt's programs in one folder, which is where downloads arrive.
struct Apt<'a> {
    folder: &'a Path,
    options: Vec<String>,
}

impl<'a> Apt<'a> {
    fn with_system_lists(folder: &'a Path) -> Self {
        Self {
            folder,
            options: Vec::new(),
        }
    }

    fn with_fresh_lists(folder: &'a Path) -> Result<Self> {
        fs_err::create_dir_all(folder.join("lists/partial"))?;
        let options = vec![
            format!("-oDir::State::Lists={}", folder.join("lists").display()),
            format!("-oDir::Cache={}", folder.display()),
        ];
        let apt = Self { folder, options };
        apt.run("apt-get", &["update"])?;
        Ok(apt)
    }

    fn download(&self, soname: &str, package: &str) -> Result<()> {
        let package = if soname == ICU {
            self.newest_icu()?
        } else {
            package.to_owned()
        };
        self.run("apt-get", &["download", &package])?;
        Ok(())
    }

    /// ICU's package carries its version in its name.
    fn newest_icu(&self) -> Result<String> {
        let names = self.run("apt-cache", &["pkgnames", "libicu"])?;
        let newest = names
            .lines()
            .filter_map(|name| name.strip_prefix("libicu")?.parse::<u32>().ok())
            .max()
            .context("apt lists no ICU package")?;
        Ok(format!("libicu{newest}"))
    }

    fn run(&self, program: &str, arguments: &[&str]) -> Result<String> {
        let mut all: Vec<&str> = self.options.iter().map(String::as_str).collect();
        all.extend(arguments);
        process::system(program, &all, self.folder)
    }
}

/// Unpacks the package in `draft`, and returns a folder that holds only its libraries.
fn extract_libraries(draft: &Path) -> Result<PathBuf> {
    let package = files::within(draft)?
        .into_iter()
        .find(|file| file.extension().is_some_and(|extension| extension == "deb"))
        .context("apt-get left no package")?;
    process::system(
        "dpkg-deb",
        &["-x", &files::name_of(&package), "tree"],
        draft,
    )?;
    let libraries = draft.join("found");
    fs_err::create_dir(&libraries)?;
    for file in files::below(&draft.join("tree"))? {
        let name = files::name_of(&file);
        if is_versioned_library(&name) {
            fs_err::copy(&file, libraries.join(name))?;
        }
    }
    Ok(libraries)
}

/// Firebird asks for ICU by its full version, so names that are longer than the soname count too.
fn is_versioned_library(file_name: &str) -> bool {
    let Some((_, version)) = file_name.split_once(".so.") else {
        return false;
    };
    version
        .split('.')
        .all(|number| number.parse::<u32>().is_ok())
}
