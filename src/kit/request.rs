//! A request says which kit an engine asks for.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::pattern;
use super::url::KitUrl;
use crate::firebird::version::Release;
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
        self.url.is_some() || self.path.as_deref().is_some_and(pattern::is_pattern)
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
