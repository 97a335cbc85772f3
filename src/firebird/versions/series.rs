//! The file formats and the provider of each major version.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The oldest major version that fblab runs.
pub const OLDEST_MAJOR: u32 = SERIES[0].major;
/// The newest major version whose changes fblab lists.
pub const NEWEST_LISTED_MAJOR: u32 = 6;
/// Stands for Firebird 2.5 and every version before it.
const UNSUPPORTED_MAJOR: u32 = 2;

/// What all releases of one major version share.
pub struct Series {
    pub major: u32,
    /// The on-disk structure of the databases that its engine creates.
    pub ods: Ods,
    /// Whether the minor of the ODS tells the platform's alignment, and not the features.
    ods_minor_is_alignment: bool,
    /// The format that its gbak writes, and the newest that it reads.
    pub backup_format: u32,
    /// The plugin that opens databases.
    pub provider: &'static str,
    /// The page sizes that a database can have, smallest first.
    pub page_sizes: &'static [u32],
}

/// Every major version, oldest first. The last row also stands for later versions.
static SERIES: [Series; 4] = [
    Series {
        major: 3,
        ods: Ods::new(12, 0),
        ods_minor_is_alignment: true,
        backup_format: 10,
        provider: "Engine12",
        page_sizes: &[4096, 8192, 16384],
    },
    Series {
        major: 4,
        ods: Ods::new(13, 0),
        ods_minor_is_alignment: false,
        backup_format: 11,
        provider: "Engine13",
        page_sizes: &[4096, 8192, 16384, 32768],
    },
    Series {
        major: 5,
        ods: Ods::new(13, 1),
        ods_minor_is_alignment: false,
        backup_format: 11,
        provider: "Engine13",
        page_sizes: &[4096, 8192, 16384, 32768],
    },
    Series {
        major: 6,
        ods: Ods::new(14, 0),
        ods_minor_is_alignment: false,
        backup_format: 12,
        provider: "Engine14",
        page_sizes: &[8192, 16384, 32768],
    },
];

impl Series {
    pub fn of(major: u32) -> &'static Self {
        newest_where(|series| series.major <= major).unwrap_or(&SERIES[0])
    }

    /// The major version that writes backups of this format: the later one where two write alike.
    pub fn major_of_backup_format(format: u32) -> u32 {
        let writer = newest_where(|series| series.backup_format <= format);
        writer.map_or(UNSUPPORTED_MAJOR, |series| series.major)
    }

    /// Whether some version has a provider of this name, in any letter case.
    pub fn is_provider(name: &str) -> bool {
        let mut all = SERIES.iter();
        all.any(|series| series.provider.eq_ignore_ascii_case(name))
    }

    /// Whether some version has pages of this size.
    pub fn is_page_size(size: u32) -> bool {
        SERIES
            .iter()
            .any(|series| series.page_sizes.contains(&size))
    }

    /// Names a major version in a message.
    pub fn name_of(major: u32) -> String {
        if major < OLDEST_MAJOR {
            "Firebird 2.5 or older".to_owned()
        } else {
            format!("Firebird {major}.0")
        }
    }

    /// The default name of a major version's security database.
    pub fn security_file(major: u32) -> String {
        format!("security{major}.fdb")
    }

    pub fn opens(&self, ods: Ods) -> bool {
        ods.major == self.ods.major && (self.ods_minor_is_alignment || ods <= self.ods)
    }
}

fn newest_where(fits: impl Fn(&Series) -> bool) -> Option<&'static Series> {
    SERIES.iter().rfind(|series| fits(series))
}

/// The on-disk structure of a database file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Ods {
    pub major: u16,
    pub minor: u16,
}

impl Ods {
    const fn new(major: u16, minor: u16) -> Self {
        Self { major, minor }
    }

    /// The major version of Firebird that creates such files.
    pub fn major_of_writer(self) -> u32 {
        let writer = newest_where(|series| series.ods <= self);
        writer.map_or(UNSUPPORTED_MAJOR, |series| series.major)
    }

    /// Names the versions that create such files, for a message.
    pub fn made_by(self) -> String {
        let major = self.major_of_writer();
        let name = Series::name_of(major);
        if SERIES.iter().any(|series| series.major > major) {
            name
        } else {
            format!("{name} or newer")
        }
    }
}

impl fmt::Display for Ods {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_names_the_version_that_wrote_it() {
        for (ods, name) in [
            (Ods::new(11, 2), "Firebird 2.5 or older"),
            (Ods::new(12, 2), "Firebird 3.0"),
            (Ods::new(13, 0), "Firebird 4.0"),
            (Ods::new(13, 2), "Firebird 5.0"),
            (Ods::new(15, 0), "Firebird 6.0 or newer"),
        ] {
            assert_eq!(ods.made_by(), name);
        }
        let writers = [9, 10, 11, 12, 13].map(Series::major_of_backup_format);
        assert_eq!(writers, [2, 3, 5, 6, 6]);
    }
}
