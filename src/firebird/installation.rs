//! A normalised folder of Firebird binaries, and where its parts are.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::versions::Build;
use crate::support::error::choices;
use crate::support::units::{Bytes, MB};

/// The limit for one program or library of a kit. An engine with its debug symbols takes about
/// half of this.
pub const MAX_BINARY: Bytes = Bytes(512 * MB);
pub const TOOLS: [&str; 4] = ["gfix", "gbak", "fbsvcmgr", "isql"];
const PLATFORMS: [&str; 4] = ["windows-x64", "windows-x86", "linux-x64", "linux-arm64"];

/// A file of the user's that an engine gets besides its kit, such as a UDF library.
#[derive(Clone, Debug)]
pub struct AddedFile {
    /// The file's destination, from the top of the kit.
    pub path_in_kit: PathBuf,
    /// The file's present path.
    pub file: PathBuf,
}

impl AddedFile {
    pub fn is_a_udf_library(&self) -> bool {
        let mut parts = self.path_in_kit.iter();
        parts.any(|part| part.eq_ignore_ascii_case("UDF"))
    }
}

/// An operating system and a CPU, named as in `windows-x64`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Platform {
    pub os: String,
    pub cpu: String,
}

impl Platform {
    pub fn new(os: &str, cpu: &str) -> Self {
        Self {
            os: os.to_owned(),
            cpu: cpu.to_owned(),
        }
    }

    pub fn of_host() -> Self {
        let cpu = match std::env::consts::ARCH {
            "x86_64" => "x64",
            "aarch64" => "arm64",
            other => other,
        };
        Self::new(std::env::consts::OS, cpu)
    }

    pub fn is_windows(&self) -> bool {
        self.os == "windows"
    }

    /// Whether programs of this platform run on `host`. 64-bit Windows also runs 32-bit ones.
    pub fn runs_on(&self, host: &Self) -> bool {
        self == host
            || (*self == Self::new("windows", "x86") && *host == Self::new("windows", "x64"))
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{}", self.os, self.cpu)
    }
}

impl FromStr for Platform {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let known = PLATFORMS
            .iter()
            .find(|known| known.eq_ignore_ascii_case(text));
        match known.and_then(|known| known.split_once('-')) {
            Some((os, cpu)) => Ok(Self::new(os, cpu)),
            None => Err(choices(text, &PLATFORMS)),
        }
    }
}

/// One build of Firebird on disk.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Installation {
    #[serde(skip)]
    pub folder: PathBuf,
    pub platform: Platform,
    pub build: Build,
    /// The engine's name in `Providers`.
    pub provider: String,
    /// Whether gfix, gbak and fbsvcmgr are all there.
    pub has_tools: bool,
    /// The tools' own build, where it can be read.
    pub tools_build: Option<Build>,
}

impl Installation {
    /// A copy of the installation's description, for another folder.
    pub fn at(&self, folder: &Path) -> Self {
        Self {
            folder: folder.to_owned(),
            ..self.clone()
        }
    }

    /// The folder of the shared libraries.
    pub fn libraries(&self) -> PathBuf {
        if self.platform.is_windows() {
            self.folder.clone()
        } else {
            self.folder.join("lib")
        }
    }

    /// The client library.
    pub fn client(&self) -> PathBuf {
        let name = if self.platform.is_windows() {
            "fbclient.dll"
        } else {
            "libfbclient.so.2"
        };
        self.libraries().join(name)
    }

    /// The plugin that is the engine itself.
    pub fn engine(&self) -> PathBuf {
        let name = if self.platform.is_windows() {
            format!("{}.dll", self.provider)
        } else {
            format!("lib{}.so", self.provider)
        };
        self.folder.join("plugins").join(name)
    }

    pub fn tool(&self, name: &str) -> PathBuf {
        if self.platform.is_windows() {
            self.folder.join(format!("{name}.exe"))
        } else {
            self.folder.join("bin").join(name)
        }
    }

    /// Whether a child of fblab can load the client library. If not, everything goes through the
    /// kit's tools.
    pub fn is_loadable(&self) -> bool {
        self.platform == Platform::of_host() && std::env::var_os("FBLAB_TOOLS_ONLY").is_none()
    }
}
