//! The causes for which an engine does not start, in the same terms on every OS.

use std::fmt;

/// Why the OS did not load a program or a library.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoadFault {
    Blocked,
    MissingLibrary,
}

impl fmt::Display for LoadFault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Blocked => "application control blocks the engine",
            Self::MissingLibrary => "a library that the engine needs is missing or does not fit",
        })
    }
}
