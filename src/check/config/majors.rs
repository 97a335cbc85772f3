//! The two major versions of a check, and the names that depend on them.

use crate::firebird::config::databases::file_name;
use crate::firebird::config::majors_with;

/// What changed after this version is not listed in fblab.
pub const NEWEST_LISTED_MAJOR: u32 = 5;

/// The major versions of the baseline and of the engine that is held against it.
#[derive(Clone, Copy, Debug)]
pub struct Majors {
    pub baseline: u32,
    pub engine: u32,
}

impl Majors {
    pub fn are_equal(self) -> bool {
        self.baseline == self.engine
    }

    /// Whether the engine has a change that came with `major`, and the baseline does not.
    pub fn reaches(self, major: u32) -> bool {
        self.baseline < major && major <= self.engine
    }

    pub fn changes_provider(self) -> bool {
        provider(self.baseline) != provider(self.engine)
    }

    /// Whether a path ends in the file that only the baseline's installation has.
    pub fn is_old_security_file(self, path: &str) -> bool {
        !self.are_equal() && file_name(path).eq_ignore_ascii_case(&security_file(self.baseline))
    }
}

pub fn has_key(major: u32, key: &str) -> bool {
    majors_with(key).is_some_and(|majors| majors.contains(&major))
}

/// The plugin that opens databases. Its number is that of the on-disk structure.
pub fn provider(major: u32) -> &'static str {
    match major {
        ..=3 => "Engine12",
        4 | 5 => "Engine13",
        _ => "Engine14",
    }
}

pub fn security_file(major: u32) -> String {
    format!("security{major}.fdb")
}
