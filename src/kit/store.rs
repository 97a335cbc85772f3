//! Finds the kit that answers a request, or fetches it. For a dry run it says what a fetch would
//! bring. Of a URL, whose file may change from night to night, the last download is kept.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Context, Result, anyhow, bail};
use regex::Regex;
use serde::{Deserialize, Serialize};

use super::archive;
use super::cache::{Kit, KitCache, KitForm, NAME_DIGITS};
use super::catalogue::{self, Channel};
use super::download::{Validators, download_if_changed, download_official, download_wheel};
use super::libraries::supply_libraries;
use super::request::{self, KitRequest};
use super::url::{KitUrl, RECORD_FILE};
use crate::firebird::installation::{Installation, Platform};
use crate::firebird::versions::{Build, Release, Version};
use crate::results::Note;
use crate::support::error::{nearest, refuse};
use crate::support::{files, interrupt};

/// An exact release has a major, a minor and a patch number.
const EXACT_RELEASE_PARTS: usize = 3;

/// Of the kits that match a request, the one with the greatest rank wins. Earlier fields count
/// for more.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct KitRank {
    has_pinned_hash: bool,
    is_native: bool,
    version: Version,
    has_tools: bool,
    is_published: Option<bool>,
}

impl KitRank {
    fn of(kit: &Kit, pinned: Option<&str>, platform: &Platform) -> Self {
        Self {
            has_pinned_hash: pinned == Some(kit.sha256.as_str()),
            is_native: kit.installation.platform == *platform,
            version: kit.installation.build.version,
            has_tools: kit.installation.has_tools,
            is_published: kit.is_published,
        }
    }
}

/// The kits folder, with the user's archives on top and fblab's own files below `.unpacked`.
pub struct KitStore {
    pub folder: PathBuf,
    pub(super) cache: KitCache,
}

impl KitStore {
    pub fn at(folder: &Path) -> Result<Self> {
        let folder = std::path::absolute(folder)?;
        let cache = KitCache {
            folder: folder.join(".unpacked"),
        };
        Ok(Self { folder, cache })
    }

    /// The archives and wheels at the top of the folder.
    pub fn archives(&self) -> Result<Vec<PathBuf>> {
        let mut entries = files::within(&self.folder)?;
        entries.retain(|file| archive::is_archive(file));
        Ok(entries)
    }

    /// The folder with the unpacked form of every kit.
    pub fn unpacked(&self) -> PathBuf {
        self.cache.folder.clone()
    }

    /// Removes every kit's unpacked form. The archives are the user's, and stay.
    pub fn remove_unpacked(&self) -> Result<()> {
        self.cache.clear()
    }

    /// Removes one kit's unpacked form. Its archive is the user's, and stays.
    pub fn forget(&self, sha256: &str) -> Result<()> {
        self.cache.forget(sha256)
    }

    pub fn open(&self, path: &Path) -> Result<Kit> {
        self.cache.open(path)
    }

    pub fn supply_libraries(&self, kit: &Kit) -> Result<()> {
        supply_libraries(&self.cache, kit)
    }

    /// The kit, if it is on this machine already.
    pub fn find(&self, request: &KitRequest, platform: &Platform) -> Result<Option<Kit>> {
        let found = self.find_unchecked(request, platform)?;
        if let Some(kit) = &found {
            check_kit(kit, request, platform)?;
        }
        Ok(found)
    }

    /// The kit that is here, unless it lacks tools that are needed and that an official download
    /// would bring.
    fn find_sufficient(
        &self,
        request: &KitRequest,
        platform: &Platform,
        channels: &[Channel],
        needs_tools: bool,
    ) -> Result<Option<Kit>> {
        let Some(kit) = self.find(request, platform)? else {
            return Ok(None);
        };
        let lacks_tools = needs_tools && !kit.installation.has_tools;
        let names_location = request.path.is_some() || request.url.is_some();
        if lacks_tools && !names_location && channels.contains(&Channel::Official) {
            return Ok(None);
        }
        Ok(Some(kit))
    }

    fn find_unchecked(&self, request: &KitRequest, platform: &Platform) -> Result<Option<Kit>> {
        let pinned = request.sha256.as_deref();
        if let Some(url) = &request.url {
            let Some(file) = self.downloaded(url) else {
                return Ok(None);
            };
            return self.open(&file).map(Some);
        }
        if let Some(path) = &request.path {
            let path = if request.is_snapshot() {
                request::newest_match(path, pinned)?
            } else {
                path.clone()
            };
            return self.open(&path).map(Some);
        }
        match &request.release {
            Some(release) => self.find_release(release, pinned, platform),
            None => Ok(None),
        }
    }

    fn find_release(
        &self,
        release: &Release,
        pinned: Option<&str>,
        platform: &Platform,
    ) -> Result<Option<Kit>> {
        let wanted = match catalogue::newest(release) {
            Some(version) if release.0.len() < EXACT_RELEASE_PARTS => version.release(),
            _ => release.clone(),
        };
        let mut kits = Vec::new();
        for archive in self.archives()? {
            // The content decides. The name only spares opening archives of other releases.
            if names_another_release(&files::name_of(&archive), &wanted) {
                continue;
            }
            let Some(kit) = self.cache.open_or_warn(&archive)? else {
                continue;
            };
            let installation = &kit.installation;
            if installation.platform.runs_on(platform) && wanted.matches(installation.build.version)
            {
                kits.push(kit);
            }
        }
        Ok(kits
            .into_iter()
            .max_by_key(|kit| KitRank::of(kit, pinned, platform)))
    }

    /// The kit that is here, or else the one from the first channel that has it.
    pub fn obtain(
        &self,
        request: &KitRequest,
        platform: &Platform,
        channels: &[Channel],
        needs_tools: bool,
    ) -> Result<Kit> {
        if let Some(kit) = self.find_sufficient(request, platform, channels, needs_tools)? {
            return Ok(kit);
        }
        let release = request
            .release
            .as_ref()
            .context("a kit needs a version or a path")?;
        let mut failures = String::new();
        for channel in catalogue::useful_channels(channels, needs_tools) {
            match self.fetch_release(request, release, platform, channel) {
                Ok(kit) => return Ok(kit),
                Err(error) => failures += &format!("\n  {channel}: {error:#}"),
            }
            interrupt::check()?;
        }
        Err(refuse(
            format!(
                "there is no kit of Firebird {release} for {platform} in {}, and none could be \
                 fetched{failures}",
                self.folder.display()
            ),
            "Put its archive into that folder, or name a file with `kit:`. `fblab kits list` \
             shows the known releases.",
        ))
    }

    /// A download enters the kits folder only once it has proved to be what was asked for.
    fn fetch_release(
        &self,
        request: &KitRequest,
        release: &Release,
        platform: &Platform,
        channel: Channel,
    ) -> Result<Kit> {
        let draft = self.cache.download_draft()?;
        let pinned = request.sha256.as_deref();
        let file = match channel {
            Channel::Official => download_official(release, platform, pinned, &draft.path)?,
            Channel::Wheel => download_wheel(release, platform, &draft.path)?,
        };
        let kit = self.open(&file)?;
        check_kit(&kit, request, platform)?;
        let path = self.folder.join(&kit.name);
        if path.exists() && files::sha256(&path)? != kit.sha256 {
            bail!("{} is in the way; move it elsewhere", path.display());
        }
        files::sync(&file)?;
        files::rename(&file, &path)?;
        Ok(Kit { path, ..kit })
    }

    /// The kit if it is here, or else what the first channel would give. Such a kit has no hash
    /// and no files.
    pub fn predict(
        &self,
        request: &KitRequest,
        platform: &Platform,
        channels: &[Channel],
        needs_tools: bool,
    ) -> Result<Kit> {
        if let Some(kit) = self.find_sufficient(request, platform, channels, needs_tools)? {
            return Ok(kit);
        }
        let version = expected_version(request)?;
        let first_channel = catalogue::useful_channels(channels, needs_tools)
            .first()
            .copied();
        let form = if request.url.is_some() || first_channel == Some(Channel::Official) {
            KitForm::Archive
        } else {
            KitForm::Wheel
        };
        Ok(predicted_kit(version, platform, form))
    }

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
        let draft = self.cache.download_draft()?;
        let name = url.file_name();
        let file = draft.path.join(&name);
        let Some(validators) = download_if_changed(url, known, &file)? else {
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

fn release_in(file_name: &str) -> Option<Release> {
    static RELEASE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\d+\.\d+\.\d+").expect("constant"));
    RELEASE.find(file_name)?.as_str().parse().ok()
}

fn names_another_release(file_name: &str, Release(wanted): &Release) -> bool {
    let Some(Release(named)) = release_in(file_name) else {
        return false;
    };
    named
        .iter()
        .zip(wanted)
        .any(|(named, wanted)| named != wanted)
}

/// Refuses a kit that is not what the request asks for, or that cannot run on `platform`.
pub fn check_kit(kit: &Kit, request: &KitRequest, platform: &Platform) -> Result<()> {
    let name = &kit.name;
    let build = &kit.installation.build;
    let made_for = &kit.installation.platform;
    if !made_for.runs_on(platform) {
        return Err(refuse(
            format!("the kit {name} is for {made_for}, and this host is {platform}"),
            format!("Use the {platform} kit of {}.", build.version.release()),
        ));
    }
    if let Some(release) = &request.release
        && !release.matches(build.version)
    {
        return Err(refuse(
            format!(
                "the kit {name} holds {}, not Firebird {release}",
                build.name
            ),
            "Correct `version:`, or use another kit.",
        ));
    }
    if let Some(expected) = &request.sha256
        && *expected != kit.sha256
    {
        return Err(refuse(
            format!(
                "the SHA-256 of the kit {name} is {}, not {expected}",
                kit.sha256
            ),
            "Replace the file, or correct `sha256:`.",
        ));
    }
    if !kit.installation.client().exists() {
        return Err(refuse(
            format!("the kit {name} has an engine but no client library"),
            "Use a complete official kit.",
        ));
    }
    Ok(())
}

fn expected_version(request: &KitRequest) -> Result<Version> {
    let release = named_release(request).ok_or_else(|| {
        refuse(
            "the kit is not downloaded yet, and its URL names no version",
            "Add `version:`, or run `fblab kits fetch` on this matrix first.",
        )
    })?;
    if let Some(version) = catalogue::newest(&release) {
        return Ok(version);
    }
    // A release that is newer than the catalogue may still exist as a wheel, or at its URL.
    let Release(numbers) = &release;
    if numbers.len() != EXACT_RELEASE_PARTS && request.url.is_none() {
        return Err(unknown_release(&release));
    }
    let [major, minor, patch] =
        std::array::from_fn(|index| numbers.get(index).copied().unwrap_or(0));
    Ok(Version([major, minor, patch, 0]))
}

fn named_release(request: &KitRequest) -> Option<Release> {
    match &request.release {
        Some(release) => Some(release.clone()),
        None => release_in(&request.url.as_ref()?.file_name()),
    }
}

fn unknown_release(release: &Release) -> anyhow::Error {
    let known: Vec<String> = catalogue::versions()
        .map(|version| version.to_string())
        .collect();
    let guess = match nearest(&release.to_string(), known.iter().map(String::as_str)) {
        Some(near) => format!("Did you mean {near}? "),
        None => String::new(),
    };
    refuse(
        format!("fblab knows no Firebird {release}"),
        format!(
            "{guess}`fblab kits list` shows the known releases; name any other build with `kit:`."
        ),
    )
}

fn predicted_kit(version: Version, platform: &Platform, form: KitForm) -> Kit {
    let installation = Installation {
        folder: PathBuf::new(),
        platform: platform.clone(),
        build: Build {
            name: version.release().to_string(),
            version,
        },
        provider: String::new(),
        has_tools: form == KitForm::Archive,
        tools_build: None,
    };
    Kit {
        installation,
        sha256: String::new(),
        form,
        name: String::new(),
        path: PathBuf::new(),
        is_published: None,
    }
}

/// The record says what was last downloaded from a URL, and when.
#[derive(Serialize, Deserialize)]
struct DownloadRecord {
    file: String,
    validators: Validators,
    fetched: jiff::Timestamp,
}

/// A download whose file is still there.
struct LastDownload {
    path: PathBuf,
    record: DownloadRecord,
}
