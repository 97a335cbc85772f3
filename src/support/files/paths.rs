//! Paths, sizes and the contents of folders.

use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};

/// The files below `folder`, sorted. Links are listed and not followed.
pub fn below(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for entry in walkdir::WalkDir::new(folder).sort_by_file_name() {
        let entry = entry?;
        if !entry.file_type().is_dir() {
            found.push(entry.into_path());
        }
    }
    Ok(found)
}

/// The entries of `folder`, sorted. A folder that does not exist has none.
pub fn within(folder: &Path) -> Result<Vec<PathBuf>> {
    if !folder.exists() {
        return Ok(Vec::new());
    }
    let mut found = Vec::new();
    for entry in fs_err::read_dir(folder)? {
        found.push(entry?.path());
    }
    found.sort();
    Ok(found)
}

pub fn size(path: &Path) -> Result<u64> {
    Ok(fs_err::metadata(path)?.len())
}

/// The size of everything below `folder`, as far as it can be read.
pub fn total_size(folder: &Path) -> u64 {
    let files = below(folder).unwrap_or_default();
    files
        .iter()
        .filter_map(|file| file.symlink_metadata().ok())
        .map(|metadata| metadata.len())
        .sum()
}

pub fn name_of(path: &Path) -> String {
    path.file_name()
        .unwrap_or(path.as_os_str())
        .to_string_lossy()
        .into_owned()
}

/// `path` itself or, while it does not exist yet, the folder that it would be made in.
pub fn nearest_existing(path: &Path) -> &Path {
    path.ancestors()
        .find(|ancestor| ancestor.exists())
        .unwrap_or(Path::new("."))
}

/// The path made absolute and with links resolved, as far as the path exists. An engine compares
/// paths in this form.
pub fn real_path(path: &Path) -> Result<PathBuf> {
    let path = std::path::absolute(path)?;
    let existing = nearest_existing(&path);
    let mut real = dunce::canonicalize(existing)
        .with_context(|| format!("cannot resolve {}", existing.display()))?;
    // Windows resolves a share to a form that few programs know.
    if let Some(share) = real
        .to_str()
        .and_then(|real| real.strip_prefix(r"\\?\UNC\"))
    {
        real = format!(r"\\{share}").into();
    }
    for part in path.strip_prefix(existing)?.components() {
        if part == Component::ParentDir {
            real.pop();
        } else {
            real.push(part);
        }
    }
    Ok(real)
}
