//! This module downloads a release, as the Firebird project's archive or as a Python wheel.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::catalogue::{self, Asset};
use super::download;
use super::url::KitUrl;
use crate::firebird::installation::Platform;
use crate::firebird::version::Release;
use crate::support::progress::Progress;
use crate::support::{files, process};

/// Downloads into the empty folder `draft`. A `pinned` hash overrides the published one.
pub fn download_official(
    release: &Release,
    platform: &Platform,
    pinned: Option<&str>,
    draft: &Path,
) -> Result<PathBuf> {
    let version = catalogue::newest(release)
        .context("it is not in fblab's catalogue; for a newer release, give all four numbers")?;
    let asset = Asset::of(version, platform)
        .with_context(|| format!("fblab knows no official archive of it for {platform}"))?;
    let file = draft.join(&asset.name);
    let url = KitUrl::parse(&asset.url()).context("FBLAB_MIRROR is not an http or https URL")?;
    download::unless_unchanged(&url, None, &file)?;
    let actual = files::sha256(&file)?;
    if let Some(expected) = pinned.or(asset.sha256)
        && expected != actual
    {
        let name = &asset.name;
        bail!("the SHA-256 of {name} is {actual}, not {expected}; the download was discarded");
    }
    Ok(file)
}

/// Downloads into the empty folder `draft`. A wheel's first three numbers are Firebird's.
pub fn download_wheel(release: &Release, platform: &Platform, draft: &Path) -> Result<PathBuf> {
    let tag = wheel_tag(platform).with_context(|| format!("there are no wheels for {platform}"))?;
    let release = match catalogue::newest(release) {
        Some(version) => version.release(),
        None => release.clone(),
    };
    let pip = Pip::find(draft).context("pip is not installed")?;
    let label = format!("Downloading the firebird-embedded wheel of {release}");
    let _progress = Progress::begin(label, None);
    let arguments = [
        "download",
        "--no-deps",
        "--no-input",
        "--disable-pip-version-check",
        "--only-binary=:all:",
        "--platform",
        tag,
        &format!("firebird-embedded=={release}.*"),
    ];
    pip.run(&arguments, draft)?;
    files::within(draft)?.pop().context("pip left no wheel")
}

fn wheel_tag(platform: &Platform) -> Option<&'static str> {
    match (platform.os.as_str(), platform.cpu.as_str()) {
        ("linux", "x64") => Some("manylinux_2_17_x86_64"),
        ("linux", "arm64") => Some("manylinux_2_17_aarch64"),
        ("windows", "x64") => Some("win_amd64"),
        _ => None,
    }
}

/// This is one of the ways in which systems start pip.
struct Pip {
    program: &'static str,
    first_arguments: &'static [&'static str],
}

impl Pip {
    fn find(folder: &Path) -> Option<Self> {
        let ways = [
            Self::module_of("python3"),
            Self::program("pip"),
            Self::program("pip3"),
            Self::module_of("py"),
            Self::module_of("python"),
        ];
        ways.into_iter()
            .find(|pip| pip.run(&["--version"], folder).is_ok())
    }

    fn program(program: &'static str) -> Self {
        Self {
            program,
            first_arguments: &[],
        }
    }

    fn module_of(python: &'static str) -> Self {
        Self {
            program: python,
            first_arguments: &["-m", "pip"],
        }
    }

    fn run(&self, arguments: &[&str], folder: &Path) -> Result<String> {
        process::system(
            self.program,
            &[self.first_arguments, arguments].concat(),
            folder,
        )
    }
}
