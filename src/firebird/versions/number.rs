//! Version numbers, as users type them and as builds report them.

use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::bytes::{Captures, Regex};
use serde::{Deserialize, Serialize};

use super::features::Feature;
use super::series::{OLDEST_MAJOR, Ods, Series};

const MAX_VERSION_PARTS: usize = 4;

/// A full version: major, minor, patch, build number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Version(pub [u32; 4]);

impl Version {
    /// The newest build that fblab was tested with.
    pub const NEWEST_KNOWN: Self = Self([6, 0, 0, 2123]);

    /// Whether its major version had no release yet, so that its builds differ in what they have.
    pub fn is_a_snapshot(self) -> bool {
        self.major() >= Self::NEWEST_KNOWN.major()
    }

    pub fn major(self) -> u32 {
        let Self([major, ..]) = self;
        major
    }

    /// The version without its build number: 5.0.4.
    pub fn release(self) -> Release {
        let Self([major, minor, patch, _]) = self;
        Release(vec![major, minor, patch])
    }

    pub fn series(self) -> &'static Series {
        Series::of(self.major())
    }

    pub fn has(self, feature: Feature) -> bool {
        feature.is_in(self.major())
    }

    /// The on-disk structure of the databases that this version creates.
    pub fn newest_ods(self) -> Ods {
        self.series().ods
    }

    pub fn opens(self, ods: Ods) -> bool {
        let series = self.series();
        let may_be_its_own = self > Self::NEWEST_KNOWN
            && ods > series.ods
            && u32::from(ods.major - series.ods.major) <= self.unknown_majors();
        series.opens(ods) || may_be_its_own
    }

    /// A newer build than fblab knows may create any ODS.
    pub fn may_create(self, ods: Ods) -> bool {
        self.opens(ods) || self > Self::NEWEST_KNOWN
    }

    pub fn backup_format(self) -> u32 {
        self.series().backup_format + self.unknown_majors()
    }

    /// Each major version after the newest known one may have brought new file formats.
    fn unknown_majors(self) -> u32 {
        self.major().saturating_sub(Self::NEWEST_KNOWN.major())
    }

    pub fn page_sizes(self) -> &'static [u32] {
        self.series().page_sizes
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Release(self.0.to_vec()).fmt(f)
    }
}

/// A version as asked for, with one to four parts: `5`, `5.0`, `v5.0.4`, `5.0.4.1812`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Release(pub Vec<u32>);

impl Release {
    pub fn matches(&self, version: Version) -> bool {
        version.0.starts_with(&self.0)
    }
}

impl FromStr for Release {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let lower = text.trim().to_lowercase();
        let digits = lower
            .trim_start_matches("firebird")
            .trim_start_matches([' ', '-', 'v']);
        let parts: Result<Vec<u32>, _> = digits.split('.').map(str::parse).collect();
        match parts {
            Ok(parts) if parts[0] < OLDEST_MAJOR => Err(format!(
                "fblab runs Firebird 3.0 and later, not {text}. For its backups, name 3.0 instead"
            )),
            Ok(parts) if parts.len() <= MAX_VERSION_PARTS => Ok(Self(parts)),
            _ => Err(format!(
                "`{text}` is not a Firebird version. \
                 Write it like 5.0.4, or 5.0 for the newest 5.0.x"
            )),
        }
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.0.iter().format("."))
    }
}

/// A build as it names itself: `LI-V5.0.4.1812`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Build {
    pub name: String,
    pub version: Version,
}

impl Build {
    /// Finds the build's name in a binary, or in an engine's answer.
    pub fn find(bytes: &[u8]) -> Option<Self> {
        static NAME: LazyLock<Regex> = LazyLock::new(|| {
            let pattern = concat!(
                r"(?-u)(?<name>[A-Z][A-Z0-9]-[VTX]",
                r"(?<major>\d+)\.(?<minor>\d+)\.(?<patch>\d+)\.(?<build>\d+))",
                r"[-\w]* Firebird (?<product_major>\d+)\.(?<product_minor>\d+)",
            );
            Regex::new(pattern).expect("constant")
        });
        NAME.captures_iter(bytes)
            .find_map(|found| Self::from_match(&found))
    }

    fn from_match(found: &Captures) -> Option<Self> {
        let major = number(&found["major"])?;
        let minor = number(&found["minor"])?;
        let patch = number(&found["patch"])?;
        let build = number(&found["build"])?;
        // Binaries also carry an InterBase-style 6.3 number.
        if major != number(&found["product_major"])? || minor != number(&found["product_minor"])? {
            return None;
        }
        Some(Self {
            name: String::from_utf8_lossy(&found["name"]).into_owned(),
            version: Version([major, minor, patch, build]),
        })
    }
}

fn number(digits: &[u8]) -> Option<u32> {
    str::from_utf8(digits).ok()?.parse().ok()
}

/// The version of a client library, which may be older than any engine that fblab runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ClientVersion {
    pub major: u32,
}

impl FromStr for ClientVersion {
    type Err = String;

    fn from_str(typed: &str) -> Result<Self, String> {
        let parts: Option<Vec<u32>> = typed.split('.').map(|part| part.parse().ok()).collect();
        match parts.as_deref() {
            Some(&[major @ 1..=9, ..]) => Ok(Self { major }),
            _ => Err(format!(
                "`{typed}` is not a version of Firebird. Write it like 2.5 or 4.0"
            )),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn releases_as_people_write_them() {
        for (text, parts) in [
            ("5.10", &[5, 10][..]),
            ("V5.0.4", &[5, 0, 4]),
            ("Firebird 5.0.4.1812", &[5, 0, 4, 1812]),
        ] {
            assert_eq!(text.parse(), Ok(Release(parts.to_vec())));
        }
        assert!(
            "2.5.9"
                .parse::<Release>()
                .unwrap_err()
                .contains("3.0 and later")
        );
        assert!("5,0".parse::<Release>().is_err());
    }

    #[test]
    fn the_interbase_number_is_passed_over() {
        let build =
            Build::find(b"\0WI-V6.3.4.1812 Firebird 5.0\0WI-V5.0.4.1812 Firebird 5.0\0").unwrap();
        assert_eq!(build.name, "WI-V5.0.4.1812");
        assert_eq!(build.version, Version([5, 0, 4, 1812]));
        let snapshot = Build::find(b"LI-T6.0.0.1234-dev Firebird 6.0 abc1234").unwrap();
        assert_eq!(snapshot.name, "LI-T6.0.0.1234");
    }

    #[test]
    fn a_newer_build_may_have_newer_files() {
        let opens = |version, major, minor| Version(version).opens(Ods { major, minor });
        assert!(opens([7, 0, 0, 1], 15, 0) && opens([6, 1, 0, 1], 14, 1));
        assert!(!opens([6, 1, 0, 1], 15, 0) && !opens([6, 0, 0, 1], 14, 1));
    }

    #[test]
    fn five_opens_fours_files_but_not_the_reverse() {
        let [three, four, five] = [3, 4, 5].map(|major| Version([major, 0, 0, 0]));
        assert!(five.opens(four.newest_ods()));
        assert!(three.opens(Ods {
            major: 12,
            minor: 2
        }));
        assert!(!four.opens(five.newest_ods()));
        assert!(!five.opens(three.newest_ods()));
    }
}
