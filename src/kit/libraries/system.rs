//! This module lists the 64-bit libraries that the system's loader finds by itself.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::support::files;

/// The path of each library, by its file name.
pub fn installed_libraries() -> BTreeMap<String, PathBuf> {
    let mut paths = in_usual_folders();
    paths.extend(in_loader_cache());
    paths
        .into_iter()
        .filter(|path| path.exists())
        .map(|path| (files::name_of(&path), path))
        .collect()
}

fn in_usual_folders() -> Vec<PathBuf> {
    let triplet = format!("{}-linux-gnu", std::env::consts::ARCH);
    let folders = [
        &format!("/lib/{triplet}"),
        &format!("/usr/lib/{triplet}"),
        "/lib64",
        "/usr/lib64",
    ];
    folders
        .iter()
        .flat_map(|folder| files::within(Path::new(folder)).unwrap_or_default())
        .collect()
}

/// A line of the cache reads `libz.so.1 (libc6,x86-64) => /lib/x86_64-linux-gnu/libz.so.1`.
fn in_loader_cache() -> Vec<PathBuf> {
    let ldconfig = duct::cmd!("/sbin/ldconfig", "-p")
        .stdin_null()
        .stderr_null();
    let cache = ldconfig.read().unwrap_or_default();
    cache
        .lines()
        .filter_map(|line| line.split_once(" => "))
        .filter(|(about, _)| about.contains("64)") || about.contains("64,"))
        .map(|(_, path)| PathBuf::from(path))
        .collect()
}
