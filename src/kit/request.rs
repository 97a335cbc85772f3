//! The kit that an engine asks for.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{download, snapshot};
use crate::error::refuse;
use crate::files;
use crate::firebird::version::Release;

/// It names a release, a place or both. The place is a `path` or a `url`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Request {
    pub release: Option<Release>,
    /// It may be a pattern.
    pub path: Option<PathBuf>,
    pub url: Option<String>,
    pub sha256: Option<String>,
}

impl Request {
    /// `resolve` makes a path of what is no URL.
    pub fn at(typed: &str, resolve: impl FnOnce(&str) -> PathBuf) -> Self {
        if snapshot::is_url(typed) {
            Self { url: Some(typed.to_owned()), ..Self::default() }
        } else {
            Self { path: Some(resolve(typed)), ..Self::default() }
        }
    }

    /// A version, a path, a pattern or a URL, as typed on the command line.
    pub fn from_argument(typed: &str) -> Result<Self> {
        let place = Self::at(typed, |typed| typed.into());
        // `firebird-5.0.4` reads as a version, and may also be a folder.
        let is_path = Path::new(typed).exists() && !typed.chars().all(|c| c.is_ascii_digit() || c == '.');
        match typed.parse() {
            Ok(release) if !is_path => Ok(Self { release: Some(release), ..Self::default() }),
            Err(cause) if !Path::new(typed).exists() && !place.is_snapshot() => {
                Err(refuse(format!("`{typed}` is neither a version nor an existing path"), format!("{cause}.")))
            }
            _ => Ok(place),
        }
    }

    /// Whether it may stand for another build tomorrow.
    pub fn is_snapshot(&self) -> bool {
        self.url.is_some() || self.path.as_deref().is_some_and(snapshot::is_pattern)
    }

    /// The same on every night, so that it can name an engine in a history.
    pub fn name(&self) -> Option<String> {
        let place = || self.path.as_deref().map(files::name_of).or(self.url.as_deref().map(snapshot::name_in));
        self.release.as_ref().map(ToString::to_string).or_else(place)
    }

    /// The place in full, for a matrix in any folder.
    pub fn place(&self) -> Result<Option<String>> {
        let path = self.path.as_ref().map(std::path::absolute).transpose()?;
        Ok(path.map(|path| path.display().to_string()).or(self.url.clone()))
    }

    /// What was asked for, whatever answers to it today.
    pub fn identity(&self) -> String {
        let url = self.url.as_deref().map(download::without_logins);
        // A resumed lab pins its snapshot.
        let pinned = self.sha256.as_ref().filter(|_| !self.is_snapshot());
        files::digest(&(self.name(), self.path.as_ref().map(|path| path.to_string_lossy()), url, pinned))
    }
}
