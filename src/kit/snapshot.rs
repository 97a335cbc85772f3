//! The file behind a URL may change from night to night. The store keeps its last download.

use std::path::PathBuf;

use anyhow::{Result, anyhow, bail};
use serde::{Deserialize, Serialize};

use super::download::{self, Validators};
use super::request::KitRequest;
use super::store::{KitStore, NAME_DIGITS};
use super::url::{KitUrl, RECORD_FILE};
use crate::results::Note;
use crate::support::error::refuse;
use crate::support::{files, interrupt};

/// The record says what was last downloaded from a URL, and when.
#[derive(Serialize, Deserialize)]
struct DownloadRecord {
    file: String,
    validators: Validators,
    fetched: jiff::Timestamp,
}

/// This is a download whose file is still there.
struct LastDownload {
    path: PathBuf,
    record: DownloadRecord,
}

impl KitStore {
    /// Brings the request's URL up to date, if it has one. Returns a note if an earlier download
    /// has to serve.
    pub fn refresh(&self, request: &KitRequest, may_fetch: bool) -> Result<Option<Note>> {
        let Some(url) = &request.url else {
            return Ok(None);
        };
        let pinned = request.sha256.as_deref();
        let mut last = self.last_download(url);
        if let Some(pinned) = pinned {
            if let Some(last) = &last
                && files::sha256(&last.path)? == pinned
            {
                return Ok(None);
            }
            // A download with another hash cannot serve, even if the server calls it unchanged.
            last = None;
        }
        let fetched = if url.has_lost_its_query() {
            Err(anyhow!(
                "fblab does not store the query of its URL, so give the whole URL again"
            ))
        } else if may_fetch {
            let known = last.as_ref().map(|last| &last.record.validators);
            self.fetch_url(url, known, pinned)
        } else {
            Err(anyhow!("FBLAB_FETCH is none"))
        };
        interrupt::check()?;
        let Err(error) = fetched else { return Ok(None) };
        match last {
            Some(LastDownload { record, .. }) => Ok(Some(Note::KitMayBeStale {
                kit: record.file,
                downloaded: record.fetched.strftime("%F").to_string(),
                error: format!("{error:#}"),
            })),
            None => Err(refuse(
                format!("cannot fetch the kit {}: {error:#}", url.file_name()),
                "Check the URL, or download the file yourself and give its path as `kit:`.",
            )),
        }
    }

    /// The file that was last downloaded from this URL.
    pub(super) fn downloaded(&self, url: &KitUrl) -> Option<PathBuf> {
        self.last_download(url).map(|last| last.path)
    }

    fn download_folder(&self, url: &KitUrl) -> PathBuf {
        let hash = files::digest(&url.to_string());
        self.folder.join("downloads").join(&hash[..NAME_DIGITS])
    }

    fn last_download(&self, url: &KitUrl) -> Option<LastDownload> {
        let folder = self.download_folder(url);
        let record: DownloadRecord = files::read_manifest(&folder.join(RECORD_FILE))?;
        let path = folder.join(&record.file);
        path.is_file().then_some(LastDownload { path, record })
    }

    /// The earlier download stays until the new one has proved to be a kit.
    fn fetch_url(
        &self,
        url: &KitUrl,
        known: Option<&Validators>,
        pinned: Option<&str>,
    ) -> Result<()> {
        let draft = self.download_draft()?;
        let name = url.file_name();
        let file = draft.path.join(&name);
        let Some(validators) = download::unless_unchanged(url, known, &file)? else {
            return Ok(());
        };
        // The outer causes would name the draft, which means nothing to the user.
        let kit = self
            .open(&file)
            .map_err(|error| anyhow!("{}", error.root_cause()))?;
        if let Some(pinned) = pinned
            && pinned != kit.sha256
        {
            let actual = &kit.sha256;
            bail!("its SHA-256 is {actual}, not {pinned}; the download was discarded");
        }
        let folder = self.download_folder(url);
        fs_err::create_dir_all(&folder)?;
        files::sync(&file)?;
        files::rename(&file, &folder.join(&name))?;
        let record = DownloadRecord {
            file: name,
            validators,
            fetched: jiff::Timestamp::now(),
        };
        files::write_json(&folder.join(RECORD_FILE), &record)
    }
}
