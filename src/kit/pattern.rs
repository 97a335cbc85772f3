//! A kit's path may be a pattern, which stands for the newest build that matches it.

use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};

use super::archive;
use crate::firebird::installation::Platform;
use crate::support::error::refuse;
use crate::support::files;

pub fn is_pattern(path: &Path) -> bool {
    !path.exists() && path.components().any(has_wildcard)
}

fn has_wildcard(part: Component) -> bool {
    matches!(part, Component::Normal(name) if name.to_string_lossy().contains(['*', '?']))
}

/// The match that was modified last, unless another has the hash that is `pinned`.
pub fn newest_match(pattern: &Path, pinned: Option<&str>) -> Result<PathBuf> {
    let matches = matches_newest_first(pattern)?;
    if let Some(pinned) = pinned
        && let Some(found) = matches.iter().find(|path| has_hash(path, pinned))
    {
        return Ok(found.clone());
    }
    matches.into_iter().next().ok_or_else(|| {
        refuse(
            format!("no archive or folder matches {}", pattern.display()),
            "Check the pattern. It is relative to the matrix, and knows `*` and `?`.",
        )
    })
}

fn has_hash(path: &Path, sha256: &str) -> bool {
    files::sha256(path).is_ok_and(|hash| hash == sha256)
}

/// These sort by their time, and then by their path.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct PatternMatch {
    modified: SystemTime,
    path: PathBuf,
}

fn matches_newest_first(pattern: &Path) -> Result<Vec<PathBuf>> {
    // Only `*` and `?` are special: brackets are common in the names of folders.
    let escaped = pattern.to_string_lossy().replace('[', "[[]");
    let options = glob::MatchOptions {
        case_sensitive: !Platform::of_host().is_windows(),
        ..glob::MatchOptions::new()
    };
    let paths = glob::glob_with(&escaped, options)
        .with_context(|| format!("{} is not a pattern", pattern.display()))?;
    let mut matches = Vec::new();
    for path in paths.filter_map(Result::ok) {
        // A pattern such as `Firebird-6*` also takes in checksums and notes.
        let is_kit = path.is_dir() || archive::is_archive(&path);
        if is_kit && let Ok(modified) = path.metadata().and_then(|about| about.modified()) {
            matches.push(PatternMatch { modified, path });
        }
    }
    matches.sort();
    Ok(matches.into_iter().rev().map(|found| found.path).collect())
}
