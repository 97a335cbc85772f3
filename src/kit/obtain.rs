//! From a request to its kit: one that is here, one that is fetched, or for a dry run one that is foreseen.

use std::path::PathBuf;
use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use regex::Regex;

use super::{Channel, Form, Kit, Request, Store, catalogue, download, snapshot};
use crate::error::{nearest, refuse};
use crate::firebird::installation::{Installation, Platform};
use crate::firebird::version::{Build, Release, Version};
use crate::{files, interrupt, ui};

impl Store {
    /// The kit, if it is on this machine already.
    pub fn find(&self, request: &Request, platform: &Platform) -> Result<Option<Kit>> {
        let pinned = request.sha256.as_deref();
        let kit = match request {
            Request { url: Some(url), .. } => self.downloaded(url).map(|file| self.open(&file)).transpose()?,
            Request { path: Some(path), .. } if request.is_snapshot() => {
                Some(self.open(&snapshot::newest_match(path, pinned)?)?)
            }
            Request { path: Some(path), .. } => Some(self.open(path)?),
            Request { release: Some(release), .. } => self.best_for(release, pinned, platform)?,
            _ => None,
        };
        kit.map(|kit| checked(kit, request, platform)).transpose()
    }

    fn best_for(&self, release: &Release, sha256: Option<&str>, platform: &Platform) -> Result<Option<Kit>> {
        let wanted = match catalogue::newest(release) {
            Some(version) if release.0.len() < 3 => version.release(),
            _ => release.clone(),
        };
        let mut kits = Vec::new();
        for archive in self.archives()? {
            // Content decides. The name only spares opening archives that say they are another release.
            let named = release_in(&files::name_of(&archive));
            if named.is_some_and(|named| named.0.iter().zip(&wanted.0).any(|(a, b)| a != b)) {
                continue;
            }
            match self.open(&archive) {
                Ok(kit)
                    if kit.installation.platform.runs_on(platform)
                        && wanted.matches(kit.installation.build.version) =>
                {
                    kits.push(kit)
                }
                Ok(_) => {}
                Err(error) => {
                    interrupt::check()?;
                    ui::warn(format!("{error:#}"));
                }
            }
        }
        Ok(kits.into_iter().max_by_key(|kit| {
            let installation = &kit.installation;
            (
                Some(kit.sha256.as_str()) == sha256,
                installation.platform == *platform,
                installation.build.version,
                installation.has_tools,
                kit.is_published,
            )
        }))
    }

    /// The kit that is here, unless it lacks tools that are needed and that an official download would bring.
    fn sufficient(
        &self,
        request: &Request,
        platform: &Platform,
        channels: &[Channel],
        needs_tools: bool,
    ) -> Result<Option<Kit>> {
        let can_improve =
            needs_tools && request.path.is_none() && request.url.is_none() && channels.contains(&Channel::Official);
        Ok(self.find(request, platform)?.filter(|kit| kit.installation.has_tools || !can_improve))
    }

    /// The kit if it is here, else what the first channel would give. That has no hash and no files.
    pub fn foresee(
        &self,
        request: &Request,
        platform: &Platform,
        channels: &[Channel],
        needs_tools: bool,
    ) -> Result<Kit> {
        if let Some(kit) = self.sufficient(request, platform, channels, needs_tools)? {
            return Ok(kit);
        }
        let named = request.release.clone().or_else(|| release_in(&snapshot::name_in(request.url.as_ref()?)));
        let release = &named.ok_or_else(|| {
            refuse(
                "the kit is not downloaded yet, and its URL names no version",
                "Add `version:`, or run `fblab kits fetch` on this matrix first.",
            )
        })?;
        // A release newer than the catalogue may still exist as a wheel.
        let part = |index: usize| release.0.get(index).copied().unwrap_or(0);
        let unlisted =
            || (release.0.len() == 3 || request.url.is_some()).then(|| Version([part(0), part(1), part(2), 0]));
        let version = catalogue::newest(release).or_else(unlisted).ok_or_else(|| {
            let known: Vec<String> = catalogue::versions().map(|version| version.to_string()).collect();
            let guess = nearest(&release.to_string(), known.iter().map(String::as_str))
                .map(|near| format!("Did you mean {near}? "));
            refuse(
                format!("fblab knows no Firebird {release}"),
                format!(
                    "{}`fblab kits list` shows the known releases; name any other build with `kit:`.",
                    guess.unwrap_or_default()
                ),
            )
        })?;
        let is_official = request.url.is_some() || useful(channels, needs_tools).first() == Some(&Channel::Official);
        let build = Build { name: version.release().to_string(), version };
        let installation = Installation {
            folder: PathBuf::new(),
            platform: platform.clone(),
            build,
            provider: String::new(),
            has_tools: is_official,
            tools_build: None,
        };
        Ok(Kit {
            installation,
            sha256: String::new(),
            form: if is_official { Form::Archive } else { Form::Wheel },
            name: String::new(),
            path: PathBuf::new(),
            is_published: None,
        })
    }

    /// The kit, fetched through the first channel that has it if need be.
    pub fn obtain(
        &self,
        request: &Request,
        platform: &Platform,
        channels: &[Channel],
        needs_tools: bool,
    ) -> Result<Kit> {
        if let Some(kit) = self.sufficient(request, platform, channels, needs_tools)? {
            return Ok(kit);
        }
        let release = request.release.as_ref().context("a kit needs a version or a path")?;
        let mut failures = String::new();
        for channel in useful(channels, needs_tools) {
            match self.fetch(request, release, platform, channel) {
                Ok(kit) => return Ok(kit),
                Err(error) => failures += &format!("\n  {channel}: {error:#}"),
            }
            interrupt::check()?;
        }
        Err(refuse(
            format!(
                "there is no kit of Firebird {release} for {platform} in {}, and none could be fetched{failures}",
                self.folder.display()
            ),
            "Put its archive into that folder, or name a file with `kit:`. `fblab kits list` shows the known releases.",
        ))
    }

    /// A download enters the kits folder only once it has proved to be what was asked for.
    fn fetch(&self, request: &Request, release: &Release, platform: &Platform, channel: Channel) -> Result<Kit> {
        let draft = self.download_draft()?;
        let file = match channel {
            Channel::Official => download::official(release, platform, request.sha256.as_deref(), &draft.path)?,
            Channel::Wheel => download::wheel(release, platform, &draft.path)?,
        };
        let kit = checked(self.open(&file)?, request, platform)?;
        let place = self.folder.join(&kit.name);
        ensure!(
            !place.exists() || files::sha256(&place)? == kit.sha256,
            "{} is in the way; move it elsewhere",
            place.display()
        );
        files::sync(&file)?;
        files::rename(&file, &place)?;
        Ok(Kit { path: place, ..kit })
    }
}

fn release_in(file_name: &str) -> Option<Release> {
    static VERSION: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\d+\.\d+\.\d+").expect("constant"));
    VERSION.find(file_name)?.as_str().parse().ok()
}

/// Wheels have no tools.
fn useful(channels: &[Channel], needs_tools: bool) -> Vec<Channel> {
    if needs_tools && channels.contains(&Channel::Official) { vec![Channel::Official] } else { channels.to_vec() }
}

fn checked(kit: Kit, request: &Request, platform: &Platform) -> Result<Kit> {
    let Installation { build, platform: made_for, .. } = &kit.installation;
    let name = &kit.name;
    if !made_for.runs_on(platform) {
        return Err(refuse(
            format!("the kit {name} is for {made_for}, and this host is {platform}"),
            format!("Use the {platform} kit of {}.", build.version.release()),
        ));
    }
    if let Some(release) = request.release.as_ref().filter(|release| !release.matches(build.version)) {
        return Err(refuse(
            format!("the kit {name} holds {}, not Firebird {release}", build.name),
            "Correct `version:`, or use another kit.",
        ));
    }
    if let Some(expected) = request.sha256.as_ref().filter(|expected| **expected != kit.sha256) {
        return Err(refuse(
            format!("the SHA-256 of the kit {name} is {}, not {expected}", kit.sha256),
            "Replace the file, or correct `sha256:`.",
        ));
    }
    if !kit.installation.client().exists() {
        return Err(refuse(
            format!("the kit {name} has an engine but no client library"),
            "Use a complete official kit.",
        ));
    }
    Ok(kit)
}
