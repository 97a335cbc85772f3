//! A dry run fetches nothing. This module says what kit a fetch would bring.

use std::path::PathBuf;

use anyhow::Result;

use super::catalogue;
use super::channel::{self, Channel};
use super::find::{EXACT_RELEASE_PARTS, release_in};
use super::opened::{Kit, KitForm};
use super::request::KitRequest;
use super::store::KitStore;
use crate::firebird::installation::{Installation, Platform};
use crate::firebird::version::{Build, Release, Version};
use crate::support::error::{nearest, refuse};

impl KitStore {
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
        let first_channel = channel::useful(channels, needs_tools).first().copied();
        let form = if request.url.is_some() || first_channel == Some(Channel::Official) {
            KitForm::Archive
        } else {
            KitForm::Wheel
        };
        Ok(predicted_kit(version, platform, form))
    }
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
