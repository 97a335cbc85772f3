//! Gives a Linux kit the shared libraries that this system lacks, inside the kit's own `lib` folder.

mod packages;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use goblin::elf::Elf;

use crate::files::OwnFolder;
use crate::firebird::installation::MAX_BINARY;
use crate::{files, host};

/// Sonames that distributions no longer ship, with the one that serves for each.
const SUCCESSORS: [(&str, &str); 3] = [
    ("libtommath.so.0", "libtommath.so.1"),
    ("libncurses.so.5", "libncurses.so.6"),
    ("libtinfo.so.5", "libtinfo.so.6"),
];
/// The engine loads ICU by itself, in any version.
const ICU: &str = "libicuuc.so";

/// Makes `binaries` loadable. `downloads` is called before any change, and gives the folder that keeps packages.
pub fn supply(
    binaries: &[PathBuf],
    lib: &Path,
    store: &OwnFolder,
    downloads: &mut dyn FnMut() -> Result<PathBuf>,
) -> Result<()> {
    let system = system_libraries();
    let mut wanted = vec![ICU.to_owned()];
    for binary in binaries {
        wanted.extend(needed_by(binary));
    }
    let mut seen = BTreeSet::new();
    while let Some(soname) = wanted.pop() {
        let is_present = |name: &str| provides(name, &soname);
        if !seen.insert(soname.clone()) || lib.join(&soname).exists() || system.keys().any(|name| is_present(name)) {
            continue;
        }
        if files::within(lib)?.iter().any(|file| file.exists() && is_present(&files::name_of(file))) {
            continue;
        }
        let downloads = downloads()?;
        let current = SUCCESSORS.iter().find(|(old, _)| *old == soname).map_or(soname.as_str(), |(_, new)| new);
        let target = match system.get(current) {
            Some(installed) => installed.clone(),
            None => {
                for library in packages::libraries_for(current, store, &downloads)? {
                    let copy = lib.join(files::name_of(&library));
                    files::write_atomically(&copy, files::read(&library, MAX_BINARY)?)?;
                    wanted.extend(needed_by(&copy));
                }
                PathBuf::from(current)
            }
        };
        if current != soname {
            // A link made on another machine may dangle here.
            store.remove(&lib.join(&soname))?;
            host::link(&target, &lib.join(&soname))?;
        }
    }
    Ok(())
}

fn provides(file_name: &str, soname: &str) -> bool {
    if soname == ICU { file_name.starts_with("libicuuc.so.") } else { file_name == soname }
}

fn needed_by(binary: &Path) -> Vec<String> {
    let bytes = files::read(binary, MAX_BINARY).unwrap_or_default();
    Elf::parse(&bytes).map_or(Vec::new(), |elf| elf.libraries.iter().map(|&name| name.to_owned()).collect())
}

/// The 64-bit libraries that the loader finds by itself.
fn system_libraries() -> BTreeMap<String, PathBuf> {
    let triplet = format!("{}-linux-gnu", std::env::consts::ARCH);
    let folders = [format!("/lib/{triplet}"), format!("/usr/lib/{triplet}"), "/lib64".into(), "/usr/lib64".into()];
    let mut paths: Vec<PathBuf> =
        folders.iter().flat_map(|folder| files::within(Path::new(folder)).unwrap_or_default()).collect();
    let cache = duct::cmd!("/sbin/ldconfig", "-p").stdin_null().stderr_null().read().unwrap_or_default();
    let cached = cache
        .lines()
        .filter_map(|line| line.split_once(" => "))
        .filter(|(about, _)| about.contains("64)") || about.contains("64,"));
    paths.extend(cached.map(|(_, path)| PathBuf::from(path)));
    paths.into_iter().filter(|path| path.exists()).map(|path| (files::name_of(&path), path)).collect()
}
