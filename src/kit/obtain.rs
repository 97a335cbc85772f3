//! This module fetches a release that is not on this machine yet.

use anyhow::{Context, Result, bail};

use super::channel::{self, Channel};
use super::find::check_kit;
use super::opened::Kit;
use super::release::{download_official, download_wheel};
use super::request::KitRequest;
use super::store::KitStore;
use crate::firebird::installation::Platform;
use crate::firebird::version::Release;
use crate::support::error::refuse;
use crate::support::{files, interrupt};

impl KitStore {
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
        for channel in channel::useful(channels, needs_tools) {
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
        let draft = self.download_draft()?;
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
}
