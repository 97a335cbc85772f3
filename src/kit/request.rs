//! Which kit an engine asks for: a release, a URL, a path, or a pattern that stands for its newest
//! match.

use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};

use super::archive;
use super::url::KitUrl;
use crate::firebird::installation::Platform;
use crate::firebird::versions::Release;
use crate::support::error::refuse;
use crate::support::files;

/// A request names a release, a location or both. The location is a `path` or a `url`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct KitRequest {
    pub release: Option<Release>,
    /// An archive, a folder or a pattern.
    pub path: Option<PathBuf>,
    pub url: Option<KitUrl>,
    /// The hash that the kit must have.
    pub sha256: Option<String>,
}

impl KitRequest {
    /// The request for a location. If that is no URL, `resolve` makes a path of it.
    pub fn at(typed: &str, resolve: impl FnOnce(&str) -> PathBuf) -> Self {
        if let Some(url) = KitUrl::parse(typed) {
            Self {
                url: Some(url),
                ..Self::default()
            }
        } else {
            Self {
                path: Some(resolve(typed)),
                ..Self::default()
            }
        }
    }

    /// Reads a version, a path, a pattern or a URL, as typed on the command line.
    pub fn from_argument(typed: &str) -> Result<Self> {
        let location = Self::at(typed, |typed| typed.into());
        let exists = Path::new(typed).exists();
        // `firebird-5.0.4` reads as a version, and may also be a folder.
        let is_path = exists && !typed.chars().all(|c| c.is_ascii_digit() || c == '.');
        match typed.parse() {
            Ok(release) if !is_path => Ok(Self {
                release: Some(release),
                ..Self::default()
            }),
            Err(cause) if !exists && !location.is_snapshot() => Err(refuse(
                format!("`{typed}` is neither a version nor an existing path"),
                format!("{cause}."),
            )),
            _ => Ok(location),
        }
    }

    /// Whether the request may stand for another build tomorrow.
    pub fn is_snapshot(&self) -> bool {
        self.url.is_some() || self.path.as_deref().is_some_and(is_pattern)
    }

    /// The name stays the same from night to night, so that it can name an engine in a history.
    pub fn name(&self) -> Option<String> {
        if let Some(release) = &self.release {
            return Some(release.to_string());
        }
        if let Some(path) = &self.path {
            return Some(files::name_of(path));
        }
        self.url.as_ref().map(KitUrl::file_name)
    }

    /// The absolute path or the URL, which serves in a matrix in any folder. A URL has its secrets.
    pub fn location(&self) -> Result<Option<String>> {
        match &self.path {
            Some(path) => Ok(Some(std::path::absolute(path)?.display().to_string())),
            None => Ok(self.url.as_ref().map(|url| url.with_secrets().to_owned())),
        }
    }

    /// A hash of what was asked for, whichever build answers to it today.
    pub fn identity(&self) -> String {
        let path = self.path.as_ref().map(|path| path.to_string_lossy());
        let url = self.url.as_ref().map(KitUrl::to_string);
        // A resumed lab pins its snapshot, and is still the same request.
        let pinned = if self.is_snapshot() {
            None
        } else {
            self.sha256.as_ref()
        };
        files::digest(&(self.name(), path, url, pinned))
    }
}

fn is_pattern(path: &Path) -> bool {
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

/// A file or folder that fits a pattern. Matches sort by their time, and then by their path.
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
