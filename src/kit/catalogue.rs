//! The official releases, their file names, and the hashes that the firebird-docker project publishes for Linux.

use crate::firebird::installation::Platform;
use crate::firebird::version::{Release, Version};

const GITHUB: &str = "https://github.com/FirebirdSQL/firebird/releases/download";

/// Newest first.
fn rows() -> impl Iterator<Item = (Version, Vec<&'static str>)> {
    include_str!("releases.tsv").lines().skip(1).filter_map(|line| {
        let mut columns = line.split('\t');
        let release: Release = columns.next()?.parse().ok()?;
        Some((Version(release.0.try_into().ok()?), columns.collect()))
    })
}

pub fn versions() -> impl Iterator<Item = Version> {
    rows().map(|(version, _)| version)
}

pub fn contains(version: Version) -> bool {
    versions().any(|known| known == version)
}

/// The newest known release that matches. One newer than the catalogue is found if it is given with its build number.
pub fn newest(release: &Release) -> Option<Version> {
    let unlisted = || {
        let version = Version(release.0.clone().try_into().ok()?);
        (!versions().any(|known| known.release() == version.release())).then_some(version)
    };
    versions().find(|&version| release.matches(version)).or_else(unlisted)
}

/// An official archive.
pub struct Asset {
    pub name: String,
    pub sha256: Option<&'static str>,
    tag: String,
}

impl Asset {
    pub fn of(version: Version, platform: &Platform) -> Option<Self> {
        let [major, minor, patch, _] = version.0;
        // These two were packaged for Windows a second time.
        let package = if platform.is_windows() && [[3, 7], [4, 0]].contains(&[major, patch]) { 1 } else { 0 };
        let dash = if major == 3 && patch < 12 { '_' } else { '-' };
        let ending = match (platform.os.as_str(), platform.cpu.as_str()) {
            ("windows", "x64" | "x86") if major >= 5 => format!("-{platform}.zip"),
            ("linux", "x64" | "arm64") if major >= 5 => format!("-{platform}.tar.gz"),
            ("windows", "x64") => format!("{dash}x64.zip"),
            ("windows", "x86") => format!("{dash}Win32.zip"),
            ("linux", "x64") => ".amd64.tar.gz".to_owned(),
            _ => return None,
        };
        let column = ["linux-x64", "linux-arm64"].iter().position(|name| *name == platform.to_string());
        let hashes = rows().find(|(known, _)| *known == version).map(|(_, hashes)| hashes);
        let tag = if major == 3 && patch < 8 { format!("R3_0_{patch}") } else { format!("v{major}.{minor}.{patch}") };
        Some(Self {
            name: format!("Firebird-{version}-{package}{ending}"),
            sha256: hashes
                .zip(column)
                .and_then(|(hashes, column)| hashes.get(column).copied())
                .filter(|hash| *hash != "-"),
            tag,
        })
    }

    pub fn url(&self) -> String {
        let base = std::env::var("FBLAB_MIRROR").ok().filter(|base| !base.is_empty());
        self.url_at(base.as_deref().unwrap_or(GITHUB))
    }

    /// Whatever mirror is set here.
    pub fn official_url(&self) -> String {
        self.url_at(GITHUB)
    }

    fn url_at(&self, base: &str) -> String {
        format!("{}/{}/{}", base.trim_end_matches('/'), self.tag, self.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn asset(release: &str, platform: &str) -> Asset {
        Asset::of(newest(&release.parse().unwrap()).unwrap(), &platform.parse().unwrap()).unwrap()
    }

    #[test]
    fn names_follow_each_eras_pattern() {
        for (release, platform, name) in [
            ("3.0.7.33374", "windows-x64", "Firebird-3.0.7.33374-1_x64.zip"),
            ("3.0.7.33374", "linux-x64", "Firebird-3.0.7.33374-0.amd64.tar.gz"),
            ("3.0.11", "windows-x64", "Firebird-3.0.11.33703-0_x64.zip"),
            ("3.0.12", "windows-x86", "Firebird-3.0.12.33787-0-Win32.zip"),
            ("4.0.0", "windows-x64", "Firebird-4.0.0.2496-1-x64.zip"),
            ("4.0.0", "linux-x64", "Firebird-4.0.0.2496-0.amd64.tar.gz"),
            ("5.0", "windows-x64", "Firebird-5.0.4.1812-0-windows-x64.zip"),
            ("5.0.9.2000", "linux-arm64", "Firebird-5.0.9.2000-0-linux-arm64.tar.gz"),
        ] {
            assert_eq!(asset(release, platform).name, name);
        }
    }

    #[test]
    fn only_linux_archives_have_a_published_hash() {
        assert!(asset("5.0.4", "linux-x64").sha256.unwrap().starts_with("ab6a15a0"));
        assert!(asset("5.0.4", "linux-arm64").sha256.unwrap().starts_with("1a3eb3d4"));
        assert_eq!([asset("5.0.4", "windows-x64").sha256, asset("3.0.8", "linux-x64").sha256], [None, None]);
    }

    #[test]
    fn unknown_releases_and_wrong_builds_are_not_guessed() {
        for release in ["5.10", "5.0.9", "5.0.4.1"] {
            assert_eq!(newest(&release.parse().unwrap()), None, "{release}");
        }
    }
}
