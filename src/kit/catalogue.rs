//! The official releases, their archives and published hashes, and the channels that they come
//! from.

use anyhow::Result;

use crate::firebird::installation::Platform;
use crate::firebird::versions::{Feature, Release, Version};
use crate::support::error::refuse;
use crate::support::words::words;

const GITHUB: &str = "https://github.com/FirebirdSQL/firebird/releases/download";
/// `releases.tsv` has this where no hash is published.
const NO_HASH: &str = "-";

/// One line of `releases.tsv`. The hashes are those that the firebird-docker project publishes.
struct KnownRelease {
    version: Version,
    linux_x64_sha256: Option<&'static str>,
    linux_arm64_sha256: Option<&'static str>,
}

impl KnownRelease {
    fn parse(line: &'static str) -> Option<Self> {
        let columns: Vec<&str> = line.split('\t').collect();
        let release: Release = columns.first()?.parse().ok()?;
        Some(Self {
            version: full_version(&release)?,
            linux_x64_sha256: columns.get(1).copied(),
            linux_arm64_sha256: columns.get(2).copied(),
        })
    }
}

fn known_releases() -> impl Iterator<Item = KnownRelease> {
    include_str!("releases.tsv")
        .lines()
        .skip(1)
        .filter_map(KnownRelease::parse)
}

/// `None` unless the release is given with all four numbers.
fn full_version(release: &Release) -> Option<Version> {
    let Release(numbers) = release;
    numbers.as_slice().try_into().ok().map(Version)
}

/// The versions come newest first.
pub fn versions() -> impl Iterator<Item = Version> {
    known_releases().map(|known| known.version)
}

pub fn contains(version: Version) -> bool {
    versions().any(|known| known == version)
}

/// The newest known version that matches. A release that is newer than the catalogue is found if
/// it is given with its build number.
pub fn newest(release: &Release) -> Option<Version> {
    if let Some(known) = versions().find(|&version| release.matches(version)) {
        return Some(known);
    }
    let version = full_version(release)?;
    let is_wrong_build = versions().any(|known| known.release() == version.release());
    if is_wrong_build { None } else { Some(version) }
}

/// An asset is the official archive of one version for one platform.
pub struct Asset {
    pub name: String,
    /// The published hash, if there is one.
    pub sha256: Option<&'static str>,
    /// The Git tag of the release.
    tag: String,
}

impl Asset {
    pub fn of(version: Version, platform: &Platform) -> Option<Self> {
        Some(Self {
            name: archive_name(version, platform)?,
            sha256: published_sha256(version, platform),
            tag: git_tag(version),
        })
    }

    /// The URL to download from, which is on `FBLAB_MIRROR` if that is set.
    pub fn url(&self) -> String {
        match std::env::var("FBLAB_MIRROR") {
            Ok(mirror) if !mirror.is_empty() => self.url_at(&mirror),
            _ => self.official_url(),
        }
    }

    /// The Firebird project's own URL, even if a mirror is set.
    pub fn official_url(&self) -> String {
        self.url_at(GITHUB)
    }

    fn url_at(&self, base: &str) -> String {
        format!("{}/{}/{}", base.trim_end_matches('/'), self.tag, self.name)
    }
}

fn archive_name(version: Version, platform: &Platform) -> Option<String> {
    let Version([major, _, patch, _]) = version;
    // 3.0.7 and 4.0.0 were packaged for Windows a second time.
    let is_repackaged = platform.is_windows() && matches!((major, patch), (3, 7) | (4, 0));
    let package = if is_repackaged { 1 } else { 0 };
    let dash = if major == 3 && patch < 12 { '_' } else { '-' };
    let names_platform = version.has(Feature::PlatformInArchiveName);
    let ending = match (platform.os.as_str(), platform.cpu.as_str()) {
        ("windows", "x64" | "x86") if names_platform => format!("-{platform}.zip"),
        ("linux", "x64" | "arm64") if names_platform => format!("-{platform}.tar.gz"),
        ("windows", "x64") => format!("{dash}x64.zip"),
        ("windows", "x86") => format!("{dash}Win32.zip"),
        ("linux", "x64") => ".amd64.tar.gz".to_owned(),
        _ => return None,
    };
    Some(format!("Firebird-{version}-{package}{ending}"))
}

fn published_sha256(version: Version, platform: &Platform) -> Option<&'static str> {
    let known = known_releases().find(|known| known.version == version)?;
    let hash = match (platform.os.as_str(), platform.cpu.as_str()) {
        ("linux", "x64") => known.linux_x64_sha256,
        ("linux", "arm64") => known.linux_arm64_sha256,
        _ => None,
    };
    hash.filter(|hash| *hash != NO_HASH)
}

fn git_tag(version: Version) -> String {
    let Version([major, minor, patch, _]) = version;
    if major == 3 && patch < 8 {
        format!("R3_0_{patch}")
    } else {
        format!("v{major}.{minor}.{patch}")
    }
}

words! {
    /// Where a missing release comes from.
    pub enum Channel {
        Official = "official",
        Wheel = "wheel",
    }
}

impl Channel {
    /// The channels to try. `FBLAB_FETCH` overrides those that the matrix has `configured`.
    pub fn in_order(configured: Option<Vec<Self>>) -> Result<Vec<Self>> {
        match std::env::var("FBLAB_FETCH") {
            Ok(list) if !list.trim().is_empty() => parse_list(&list),
            _ => Ok(configured.unwrap_or_else(|| Self::ALL.to_vec())),
        }
    }
}

fn parse_list(list: &str) -> Result<Vec<Channel>> {
    if list.trim().eq_ignore_ascii_case("none") {
        return Ok(Vec::new());
    }
    list.split([',', ' '])
        .filter(|word| !word.is_empty())
        .map(str::parse)
        .collect::<Result<_, String>>()
        .map_err(|remedy| refuse(format!("FBLAB_FETCH is `{list}`"), remedy))
}

/// The channels that are worth trying. Wheels have no tools.
pub fn useful_channels(channels: &[Channel], needs_tools: bool) -> Vec<Channel> {
    if needs_tools && channels.contains(&Channel::Official) {
        vec![Channel::Official]
    } else {
        channels.to_vec()
    }
}

#[cfg(test)]
mod tests {
    use super::Channel::{Official, Wheel};
    use super::*;

    fn asset(release: &str, platform: &str) -> Asset {
        Asset::of(
            newest(&release.parse().unwrap()).unwrap(),
            &platform.parse().unwrap(),
        )
        .unwrap()
    }

    #[test]
    fn names_follow_each_eras_pattern() {
        for (release, platform, name) in [
            (
                "3.0.7.33374",
                "windows-x64",
                "Firebird-3.0.7.33374-1_x64.zip",
            ),
            (
                "3.0.7.33374",
                "linux-x64",
                "Firebird-3.0.7.33374-0.amd64.tar.gz",
            ),
            ("3.0.11", "windows-x64", "Firebird-3.0.11.33703-0_x64.zip"),
            ("3.0.12", "windows-x86", "Firebird-3.0.12.33787-0-Win32.zip"),
            ("4.0.0", "windows-x64", "Firebird-4.0.0.2496-1-x64.zip"),
            ("4.0.0", "linux-x64", "Firebird-4.0.0.2496-0.amd64.tar.gz"),
            (
                "5.0",
                "windows-x64",
                "Firebird-5.0.4.1812-0-windows-x64.zip",
            ),
            (
                "5.0.9.2000",
                "linux-arm64",
                "Firebird-5.0.9.2000-0-linux-arm64.tar.gz",
            ),
        ] {
            assert_eq!(asset(release, platform).name, name);
        }
    }

    #[test]
    fn only_linux_archives_have_a_published_hash() {
        assert!(
            asset("5.0.4", "linux-x64")
                .sha256
                .unwrap()
                .starts_with("ab6a15a0")
        );
        assert!(
            asset("5.0.4", "linux-arm64")
                .sha256
                .unwrap()
                .starts_with("1a3eb3d4")
        );
        assert_eq!(
            [
                asset("5.0.4", "windows-x64").sha256,
                asset("3.0.8", "linux-x64").sha256
            ],
            [None, None]
        );
    }

    #[test]
    fn unknown_releases_and_wrong_builds_are_not_guessed() {
        for release in ["5.10", "5.0.9", "5.0.4.1"] {
            assert_eq!(newest(&release.parse().unwrap()), None, "{release}");
        }
    }

    #[test]
    fn a_list_keeps_its_order_and_may_be_none() {
        assert_eq!(parse_list("Wheel, official").unwrap(), [Wheel, Official]);
        assert_eq!(parse_list(" NONE ").unwrap(), []);
        let error = parse_list("weel").unwrap_err();
        assert_eq!(error.to_string(), "FBLAB_FETCH is `weel`");
    }

    #[test]
    fn a_lab_that_needs_tools_tries_a_wheel_only_if_there_is_nothing_else() {
        assert_eq!(
            useful_channels(&[Wheel, Official], false),
            [Wheel, Official]
        );
        assert_eq!(useful_channels(&[Wheel, Official], true), [Official]);
        assert_eq!(useful_channels(&[Wheel], true), [Wheel]);
    }
}
