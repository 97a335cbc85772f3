//! Kits that change from night to night: the newest match of a pattern, and the file behind a URL.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::download::{self, Validators};
use super::{Request, Store};
use crate::error::refuse;
use crate::firebird::installation::Platform;
use crate::{files, interrupt};

const RECORD: &str = "download.json";

#[derive(Serialize, Deserialize)]
struct Record {
    file: String,
    validators: Validators,
    fetched: jiff::Timestamp,
}

pub fn is_url(typed: &str) -> bool {
    typed.split_once("://").is_some_and(|(scheme, _)| ["http", "https"].contains(&&*scheme.to_lowercase()))
}

/// The last part of its path, made safe as the name of a file.
pub fn name_in(url: &str) -> String {
    let path = url.split(['?', '#']).next().unwrap_or_default().trim_end_matches('/');
    let last = path.rsplit(['/', '@']).next().unwrap_or_default();
    let name = last.replace(|c: char| !c.is_ascii_alphanumeric() && !"._-+".contains(c), "_");
    if name.trim_matches('.').is_empty() || name == RECORD { "kit".to_owned() } else { name }
}

pub fn is_pattern(path: &Path) -> bool {
    !path.exists() && path.components().any(has_wildcard)
}

fn has_wildcard(part: std::path::Component) -> bool {
    matches!(part, std::path::Component::Normal(name) if name.to_string_lossy().contains(['*', '?']))
}

/// The match that was modified last, unless another has the hash that is `pinned`.
pub fn newest_match(pattern: &Path, pinned: Option<&str>) -> Result<PathBuf> {
    // Only `*` and `?` are special: brackets are common in the names of folders.
    let literal = pattern.to_string_lossy().replace('[', "[[]");
    let options = glob::MatchOptions { case_sensitive: !Platform::of_host().is_windows(), ..glob::MatchOptions::new() };
    let found =
        glob::glob_with(&literal, options).with_context(|| format!("{} is not a pattern", pattern.display()))?;
    let mut matches: Vec<_> =
        found.filter_map(Result::ok).filter_map(|path| Some((path.metadata().ok()?.modified().ok()?, path))).collect();
    matches.sort_by(|a, b| b.cmp(a));
    // A pattern such as `Firebird-6*` also takes in checksums and notes.
    matches.retain(|(_, path)| path.is_dir() || super::archive::is_archive(path));
    let is_pinned = |path: &Path| pinned.is_some_and(|pinned| files::sha256(path).is_ok_and(|hash| hash == pinned));
    let chosen = matches.iter().find(|(_, path)| is_pinned(path)).or(matches.first());
    chosen.map(|(_, path)| path.clone()).ok_or_else(|| {
        refuse(
            format!("no archive or folder matches {}", pattern.display()),
            "Check the pattern. It is relative to the matrix, and knows `*` and `?`.",
        )
    })
}

impl Store {
    fn folder_for(&self, url: &str) -> PathBuf {
        self.folder.join("downloads").join(&files::digest(&download::without_logins(url))[..16])
    }

    fn last_download(&self, url: &str) -> Option<(PathBuf, Record)> {
        let record: Record = files::read_manifest(&self.folder_for(url).join(RECORD))?;
        Some((self.folder_for(url).join(&record.file), record)).filter(|(file, _)| file.is_file())
    }

    pub(super) fn downloaded(&self, url: &str) -> Option<PathBuf> {
        self.last_download(url).map(|(file, _)| file)
    }

    /// Brings the request's URL up to date, if it has one. Returns a note if an earlier download has to serve.
    pub fn refresh(&self, request: &Request, may_fetch: bool) -> Result<Option<String>> {
        let Some(url) = &request.url else { return Ok(None) };
        let last = self.last_download(url);
        if let Some(((file, _), pinned)) = last.as_ref().zip(request.sha256.as_ref())
            && files::sha256(file)? == *pinned
        {
            return Ok(None);
        }
        // A wrong pin is no reason to take the server's word that nothing has changed.
        let known = last.as_ref().filter(|_| request.sha256.is_none()).map(|(_, record)| &record.validators);
        let fetched =
            if may_fetch { self.fetch_url(url, known, request) } else { Err(anyhow::anyhow!("FBLAB_FETCH is none")) };
        interrupt::check()?;
        match (fetched, last) {
            (Ok(()), _) => Ok(None),
            (Err(error), Some((_, record))) if request.sha256.is_none() => Ok(Some(format!(
                "The kit {} may be out of date: it was downloaded on {}, and could not be renewed ({error:#}).",
                record.file,
                record.fetched.strftime("%F")
            ))),
            (Err(error), _) => Err(refuse(
                format!("cannot fetch the kit {}: {error:#}", name_in(url)),
                "Check the URL, or download the file yourself and give its path as `kit:`.",
            )),
        }
    }

    /// The earlier download stays until the new one has proved to be a kit.
    fn fetch_url(&self, url: &str, known: Option<&Validators>, request: &Request) -> Result<()> {
        let (draft, name) = (self.download_draft()?, name_in(url));
        let file = draft.path.join(&name);
        let Some(validators) = download::unless_unchanged(url, known, &file)? else { return Ok(()) };
        let kit = self.open(&file).map_err(|error| anyhow::anyhow!("{}", error.root_cause()))?;
        if let Some(pinned) = request.sha256.as_ref().filter(|pinned| **pinned != kit.sha256) {
            anyhow::bail!("its SHA-256 is {}, not {pinned}; the download was discarded", kit.sha256);
        }
        let folder = self.folder_for(url);
        fs_err::create_dir_all(&folder)?;
        files::sync(&file)?;
        files::rename(&file, &folder.join(&name))?;
        files::write_json(&folder.join(RECORD), &Record { file: name, validators, fetched: jiff::Timestamp::now() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_never_names_a_file_outside_its_folder_or_shows_a_secret() {
        assert_eq!(name_in("https://a:b@ci/x/Firebird-6.0.zip?token=s/t"), "Firebird-6.0.zip");
        assert_eq!(name_in("https://user:secret@ci"), "ci");
        assert_eq!(name_in("https://ci/.."), "kit");
        assert_eq!(name_in(r"https://ci/..\c:x"), ".._c_x");
    }
}
