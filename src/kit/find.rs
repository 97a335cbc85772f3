//! This module finds the kit that answers a request, among those that are on this machine.

use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::channel::Channel;
use super::opened::Kit;
use super::request::KitRequest;
use super::store::KitStore;
use super::{catalogue, pattern};
use crate::firebird::installation::Platform;
use crate::firebird::version::{Release, Version};
use crate::support::error::refuse;
use crate::support::files;

/// An exact release has a major, a minor and a patch number.
pub const EXACT_RELEASE_PARTS: usize = 3;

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

impl KitStore {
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
    pub(super) fn find_sufficient(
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
                pattern::newest_match(path, pinned)?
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
            let Some(kit) = self.open_or_warn(&archive)? else {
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
}

pub fn release_in(file_name: &str) -> Option<Release> {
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
