//! Gives a Linux kit the shared libraries that this system lacks, inside the kit's own `lib`
//! folder. They come from the distribution's packages, and nothing is installed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::cache::{Kit, KitCache, WriteAccess};
use super::layout::{MAINTENANCE_TOOLS, needed_libraries};
use crate::firebird::installation::{Installation, MAX_BINARY};
use crate::host;
use crate::support::error::refuse;
use crate::support::files::{self, OwnFolder};
use crate::support::{interrupt, process, ui};

/// Adds to the unpacked kit the libraries that this system lacks.
pub fn supply_libraries(cache: &KitCache, kit: &Kit) -> Result<()> {
    // What a Windows kit lacks has to be installed, and its smoke test says so.
    if kit.installation.platform.is_windows() {
        return Ok(());
    }
    // The engine loads ICU by itself, so no binary names it.
    let mut wanted = vec![ICU.to_owned()];
    for binary in binaries_in_use(&kit.installation) {
        wanted.extend(needed_libraries(&binary));
    }
    let supply = LibrarySupply {
        cache,
        lib: kit.installation.libraries(),
        installed: installed_libraries(),
        wanted,
        access: None,
    };
    supply.add_all_missing()
}

fn binaries_in_use(installation: &Installation) -> Vec<PathBuf> {
    let mut binaries = vec![
        installation.client(),
        installation.folder.join("intl/fbintl"),
        installation.engine(),
    ];
    binaries.extend(MAINTENANCE_TOOLS.map(|tool| installation.tool(tool)));
    // isql brings line-editing libraries, and serves only where the client cannot be loaded.
    if !installation.is_loadable() {
        binaries.push(installation.tool("isql"));
    }
    binaries
}

/// The search for the libraries that one kit lacks.
struct LibrarySupply<'a> {
    cache: &'a KitCache,
    /// The kit's own folder of libraries.
    lib: PathBuf,
    installed: BTreeMap<String, PathBuf>,
    /// The sonames that are still to be looked for.
    wanted: Vec<String>,
    /// The lock is taken before the first change, as a cache that needs nothing may be read-only.
    access: Option<WriteAccess>,
}

impl LibrarySupply<'_> {
    fn add_all_missing(mut self) -> Result<()> {
        let mut seen = BTreeSet::new();
        while let Some(soname) = self.wanted.pop() {
            let is_new = seen.insert(soname.clone());
            if is_new && !self.is_present(&soname)? {
                self.add(&soname)?;
            }
        }
        Ok(())
    }

    fn is_present(&self, soname: &str) -> Result<bool> {
        if self.lib.join(soname).exists()
            || self.installed.keys().any(|name| provides(name, soname))
        {
            return Ok(true);
        }
        let in_kit = files::within(&self.lib)?;
        Ok(in_kit
            .iter()
            .any(|file| file.exists() && provides(&files::name_of(file), soname)))
    }

    fn add(&mut self, soname: &str) -> Result<()> {
        if self.access.is_none() {
            self.access = Some(self.cache.write_access()?);
        }
        let current = current_soname(soname);
        let target = match self.installed.get(current) {
            Some(installed) => installed.clone(),
            None => {
                self.copy_from_package(current)?;
                PathBuf::from(current)
            }
        };
        if current != soname {
            let link = self.lib.join(soname);
            // A link that was made on another machine may dangle here.
            self.cache.own().remove(&link)?;
            host::link(&target, &link)?;
        }
        Ok(())
    }

    fn copy_from_package(&mut self, soname: &str) -> Result<()> {
        let folder = self.cache.library_cache();
        for library in libraries_for(soname, &self.cache.own(), &folder)? {
            let copy = self.lib.join(files::name_of(&library));
            files::write_atomically(&copy, files::read(&library, MAX_BINARY)?)?;
            self.wanted.extend(needed_libraries(&copy));
        }
        Ok(())
    }
}

/// Distributions have dropped some sonames that older kits ask for. Their successors serve.
fn current_soname(soname: &str) -> &str {
    match soname {
        "libtommath.so.0" => "libtommath.so.1",
        "libncurses.so.5" => "libncurses.so.6",
        "libtinfo.so.5" => "libtinfo.so.6",
        current => current,
    }
}

fn provides(file_name: &str, soname: &str) -> bool {
    if soname == ICU {
        file_name.starts_with("libicuuc.so.")
    } else {
        file_name == soname
    }
}

/// The path of each library, by its file name.
fn installed_libraries() -> BTreeMap<String, PathBuf> {
    let mut paths = in_usual_folders();
    paths.extend(in_loader_cache());
    paths
        .into_iter()
        .filter(|path| path.exists())
        .map(|path| (files::name_of(&path), path))
        .collect()
}

fn in_usual_folders() -> Vec<PathBuf> {
    let triplet = format!("{}-linux-gnu", std::env::consts::ARCH);
    let folders = [
        &format!("/lib/{triplet}"),
        &format!("/usr/lib/{triplet}"),
        "/lib64",
        "/usr/lib64",
    ];
    folders
        .iter()
        .flat_map(|folder| files::within(Path::new(folder)).unwrap_or_default())
        .collect()
}

/// A line of the cache reads `libz.so.1 (libc6,x86-64) => /lib/x86_64-linux-gnu/libz.so.1`.
fn in_loader_cache() -> Vec<PathBuf> {
    let ldconfig = duct::cmd!("/sbin/ldconfig", "-p")
        .stdin_null()
        .stderr_null();
    let cache = ldconfig.read().unwrap_or_default();
    cache
        .lines()
        .filter_map(|line| line.split_once(" => "))
        .filter(|(about, _)| about.contains("64)") || about.contains("64,"))
        .map(|(_, path)| PathBuf::from(path))
        .collect()
}

/// The libraries of the package that contains `soname`, under each of their names. They are kept in
/// `cache`, which lies inside `own`.
fn libraries_for(soname: &str, own: &OwnFolder, cache: &Path) -> Result<Vec<PathBuf>> {
    let folder = cache.join(soname);
    if !folder.exists() {
        let distribution = Distribution::of_host();
        if let Err(error) = fetch_libraries(distribution, soname, own, &folder) {
            interrupt::check()?;
            return Err(refuse(
                format!("the kit needs {soname}, which this system lacks ({error:#})"),
                distribution.remedy(soname),
            ));
        }
    }
    files::within(&folder)
}

fn fetch_libraries(
    distribution: Distribution,
    soname: &str,
    own: &OwnFolder,
    folder: &Path,
) -> Result<()> {
    let package = match distribution.package(soname) {
        Some(package) if distribution == Distribution::Debian => package,
        _ => bail!("fblab fetches only known libraries, and only on Debian and Ubuntu"),
    };
    ui::say(format!(
        "Fetching {soname} for the kits; nothing is installed"
    ));
    let draft = folder.with_added_extension("draft");
    own.recreate(&draft)?;
    if Apt::with_system_lists(&draft)
        .download(soname, package)
        .is_err()
    {
        // The system's package lists are missing or stale, and only root may refresh those.
        Apt::with_fresh_lists(&draft)?.download(soname, package)?;
    }
    let libraries = extract_libraries(&draft)?;
    files::rename(&libraries, folder)?;
    own.remove(&draft)
}

/// Runs apt's programs in one folder, which is where downloads arrive.
struct Apt<'a> {
    folder: &'a Path,
    options: Vec<String>,
}

impl<'a> Apt<'a> {
    fn with_system_lists(folder: &'a Path) -> Self {
        Self {
            folder,
            options: Vec::new(),
        }
    }

    fn with_fresh_lists(folder: &'a Path) -> Result<Self> {
        fs_err::create_dir_all(folder.join("lists/partial"))?;
        let options = vec![
            format!("-oDir::State::Lists={}", folder.join("lists").display()),
            format!("-oDir::Cache={}", folder.display()),
        ];
        let apt = Self { folder, options };
        apt.run("apt-get", &["update"])?;
        Ok(apt)
    }

    fn download(&self, soname: &str, package: &str) -> Result<()> {
        let package = if soname == ICU {
            self.newest_icu()?
        } else {
            package.to_owned()
        };
        self.run("apt-get", &["download", &package])?;
        Ok(())
    }

    /// ICU's package carries its version in its name.
    fn newest_icu(&self) -> Result<String> {
        let names = self.run("apt-cache", &["pkgnames", "libicu"])?;
        let newest = names
            .lines()
            .filter_map(|name| name.strip_prefix("libicu")?.parse::<u32>().ok())
            .max()
            .context("apt lists no ICU package")?;
        Ok(format!("libicu{newest}"))
    }

    fn run(&self, program: &str, arguments: &[&str]) -> Result<String> {
        let mut all: Vec<&str> = self.options.iter().map(String::as_str).collect();
        all.extend(arguments);
        process::system(program, &all, self.folder)
    }
}

/// Unpacks the package in `draft`, and returns a folder that contains only its libraries.
fn extract_libraries(draft: &Path) -> Result<PathBuf> {
    let package = files::within(draft)?
        .into_iter()
        .find(|file| file.extension().is_some_and(|extension| extension == "deb"))
        .context("apt-get left no package")?;
    process::system(
        "dpkg-deb",
        &["-x", &files::name_of(&package), "tree"],
        draft,
    )?;
    let libraries = draft.join("found");
    fs_err::create_dir(&libraries)?;
    for file in files::below(&draft.join("tree"))? {
        let name = files::name_of(&file);
        if is_versioned_library(&name) {
            fs_err::copy(&file, libraries.join(name))?;
        }
    }
    Ok(libraries)
}

/// Firebird asks for ICU by its full version, so names that are longer than the soname count too.
fn is_versioned_library(file_name: &str) -> bool {
    let Some((_, version)) = file_name.split_once(".so.") else {
        return false;
    };
    version
        .split('.')
        .all(|number| number.parse::<u32>().is_ok())
}

/// The name that stands for ICU in any version, as the engine accepts any.
pub const ICU: &str = "libicuuc.so";

/// A family of distributions that share their packages.
#[derive(Clone, Copy, PartialEq)]
enum Distribution {
    Debian,
    Fedora,
    /// Red Hat Enterprise Linux and its rebuilds, where libtommath is in EPEL.
    Enterprise,
    Suse,
    Arch,
    Other,
}

/// The package that contains one library, in each distribution.
struct LibraryPackages {
    soname: &'static str,
    debian: &'static str,
    fedora: &'static str,
    suse: &'static str,
    arch: &'static str,
}

const PACKAGES: &[LibraryPackages] = &[
    LibraryPackages {
        soname: "libtommath.so.1",
        debian: "libtommath1",
        fedora: "libtommath",
        suse: "libtommath1",
        arch: "libtommath",
    },
    LibraryPackages {
        soname: "libtomcrypt.so.1",
        debian: "libtomcrypt1",
        fedora: "libtomcrypt",
        suse: "libtomcrypt1",
        arch: "libtomcrypt",
    },
    LibraryPackages {
        soname: "libncurses.so.6",
        debian: "libncurses6",
        fedora: "ncurses-libs",
        suse: "libncurses6",
        arch: "ncurses",
    },
    LibraryPackages {
        soname: "libtinfo.so.6",
        debian: "libtinfo6",
        fedora: "ncurses-libs",
        suse: "libncurses6",
        arch: "ncurses",
    },
    LibraryPackages {
        soname: "libstdc++.so.6",
        debian: "libstdc++6",
        fedora: "libstdc++",
        suse: "libstdc++6",
        arch: "gcc-libs",
    },
    LibraryPackages {
        soname: "libedit.so.2",
        debian: "libedit2",
        fedora: "libedit",
        suse: "libedit0",
        arch: "libedit",
    },
    LibraryPackages {
        soname: "libbsd.so.0",
        debian: "libbsd0",
        fedora: "libbsd",
        suse: "libbsd0",
        arch: "libbsd",
    },
    LibraryPackages {
        soname: "libmd.so.0",
        debian: "libmd0",
        fedora: "libmd",
        suse: "libmd0",
        arch: "libmd",
    },
    LibraryPackages {
        soname: ICU,
        debian: "libicu-dev",
        fedora: "libicu",
        suse: "libicu-devel",
        arch: "icu",
    },
];

impl Distribution {
    pub fn of_host() -> Self {
        Self::of(&std::fs::read_to_string("/etc/os-release").unwrap_or_default())
    }

    fn of(os_release: &str) -> Self {
        let ids: Vec<&str> = os_release
            .lines()
            .filter_map(|line| line.strip_prefix("ID=").or(line.strip_prefix("ID_LIKE=")))
            .flat_map(|value| value.trim_matches('"').split(' '))
            .collect();
        // The order matters: the rebuilds of RHEL also say that they are like Fedora.
        let known = [
            ("debian", Self::Debian),
            ("ubuntu", Self::Debian),
            ("rhel", Self::Enterprise),
            ("fedora", Self::Fedora),
            ("suse", Self::Suse),
            ("arch", Self::Arch),
        ];
        for (id, distribution) in known {
            if ids.contains(&id) {
                return distribution;
            }
        }
        Self::Other
    }

    pub fn package(self, soname: &str) -> Option<&'static str> {
        let packages = PACKAGES.iter().find(|packages| packages.soname == soname)?;
        match self {
            Self::Debian => Some(packages.debian),
            Self::Fedora | Self::Enterprise => Some(packages.fedora),
            Self::Suse => Some(packages.suse),
            Self::Arch => Some(packages.arch),
            Self::Other => None,
        }
    }

    /// Tells the user how to install the library.
    pub fn remedy(self, soname: &str) -> String {
        let Some(package) = self.package(soname) else {
            return format!("Install the package that provides {soname}.");
        };
        let command = match self {
            Self::Enterprise if soname.starts_with("libtom") => {
                "dnf install epel-release && sudo dnf install"
            }
            Self::Fedora | Self::Enterprise => "dnf install",
            Self::Suse => "zypper install",
            Self::Arch => "pacman -S",
            Self::Debian | Self::Other => "apt-get install",
        };
        format!("Install it with: sudo {command} {package}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_distribution_gets_its_own_command() {
        for (os_release, command) in [
            (
                "ID=linuxmint\nID_LIKE=\"ubuntu debian\"",
                "sudo apt-get install libtommath1",
            ),
            ("ID=fedora", "sudo dnf install libtommath"),
            (
                "ID=\"rocky\"\nID_LIKE=\"rhel centos fedora\"",
                "sudo dnf install epel-release && sudo dnf install libtommath",
            ),
            (
                "ID=\"opensuse-leap\"\nID_LIKE=\"suse opensuse\"",
                "sudo zypper install libtommath1",
            ),
            ("ID=arch", "sudo pacman -S libtommath"),
        ] {
            assert_eq!(
                Distribution::of(os_release).remedy("libtommath.so.1"),
                format!("Install it with: {command}")
            );
        }
        assert_eq!(
            Distribution::of("ID=void").remedy("libx.so.1"),
            "Install the package that provides libx.so.1."
        );
    }
}
