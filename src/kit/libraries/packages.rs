//! Takes a library from the distribution without installing it, or says how to install it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::ICU;
use crate::error::refuse;
use crate::files::OwnFolder;
use crate::process::system;
use crate::{files, interrupt, ui};

#[derive(Clone, Copy, PartialEq)]
enum Family {
    Debian,
    Fedora,
    /// Red Hat Enterprise Linux and its rebuilds, where libtommath is in EPEL.
    Enterprise,
    Suse,
    Arch,
    Other,
}

/// Soname, then the package on Debian, Fedora, SUSE and Arch.
const PACKAGES: [[&str; 5]; 9] = [
    ["libtommath.so.1", "libtommath1", "libtommath", "libtommath1", "libtommath"],
    ["libtomcrypt.so.1", "libtomcrypt1", "libtomcrypt", "libtomcrypt1", "libtomcrypt"],
    ["libncurses.so.6", "libncurses6", "ncurses-libs", "libncurses6", "ncurses"],
    ["libtinfo.so.6", "libtinfo6", "ncurses-libs", "libncurses6", "ncurses"],
    ["libstdc++.so.6", "libstdc++6", "libstdc++", "libstdc++6", "gcc-libs"],
    ["libedit.so.2", "libedit2", "libedit", "libedit0", "libedit"],
    ["libbsd.so.0", "libbsd0", "libbsd", "libbsd0", "libbsd"],
    ["libmd.so.0", "libmd0", "libmd", "libmd0", "libmd"],
    [ICU, "libicu-dev", "libicu", "libicu-devel", "icu"],
];

/// The libraries of the package that holds `soname`, under each of their names.
pub fn libraries_for(soname: &str, store: &OwnFolder, downloads: &Path) -> Result<Vec<PathBuf>> {
    let kept = downloads.join(soname);
    if !kept.exists() {
        let family = Family::of(&std::fs::read_to_string("/etc/os-release").unwrap_or_default());
        if let Err(error) = download(family, soname, store, &kept) {
            interrupt::check()?;
            return Err(refuse(
                format!("the kit needs {soname}, which this system lacks ({error:#})"),
                family.remedy(soname),
            ));
        }
    }
    files::within(&kept)
}

fn download(family: Family, soname: &str, store: &OwnFolder, kept: &Path) -> Result<()> {
    let Some(package) = family.package(soname).filter(|_| family == Family::Debian) else {
        bail!("fblab fetches only known libraries, and only on Debian and Ubuntu")
    };
    ui::say(format!("Fetching {soname} for the kits; nothing is installed"));
    let draft = kept.with_added_extension("draft");
    store.recreate(&draft)?;
    let fetch = |options: &[&str]| -> Result<()> {
        let package = if soname == ICU { newest_icu(options, &draft)? } else { package.to_owned() };
        system("apt-get", &[options, &["download", &package]].concat(), &draft).map(drop)
    };
    if fetch(&[]).is_err() {
        // The system's package lists are missing or stale, and only root may refresh those.
        fs_err::create_dir_all(draft.join("lists/partial"))?;
        let lists = format!("-oDir::State::Lists={}", draft.join("lists").display());
        let cache = format!("-oDir::Cache={}", draft.display());
        system("apt-get", &[&lists, &cache, "update"], &draft)?;
        fetch(&[&lists, &cache])?;
    }
    let archive = files::within(&draft)?.into_iter().find(|file| file.extension().is_some_and(|end| end == "deb"));
    system("dpkg-deb", &["-x", &files::name_of(&archive.context("apt-get left no package")?), "tree"], &draft)?;
    let found = draft.join("found");
    fs_err::create_dir(&found)?;
    for file in files::below(&draft.join("tree"))? {
        let name = files::name_of(&file);
        // Firebird asks for ICU by its full version, so the longer names are kept too.
        if name
            .split_once(".so.")
            .is_some_and(|(_, version)| version.split('.').all(|part| part.parse::<u32>().is_ok()))
        {
            fs_err::copy(&file, found.join(name))?;
        }
    }
    files::rename(&found, kept)?;
    store.remove(&draft)
}

/// ICU's package carries its version in its name.
fn newest_icu(options: &[&str], folder: &Path) -> Result<String> {
    let names = system("apt-cache", &[options, &["pkgnames", "libicu"]].concat(), folder)?;
    let newest = names.lines().filter_map(|name| name.strip_prefix("libicu")?.parse::<u32>().ok()).max();
    Ok(format!("libicu{}", newest.context("apt lists no ICU package")?))
}

impl Family {
    fn of(os_release: &str) -> Self {
        let values = os_release.lines().filter_map(|line| line.strip_prefix("ID=").or(line.strip_prefix("ID_LIKE=")));
        let names: Vec<&str> = values.flat_map(|value| value.trim_matches('"').split(' ')).collect();
        let known = [
            ("debian", Self::Debian),
            ("ubuntu", Self::Debian),
            ("rhel", Self::Enterprise),
            ("fedora", Self::Fedora),
            ("suse", Self::Suse),
            ("arch", Self::Arch),
        ];
        known.into_iter().find(|(name, _)| names.contains(name)).map_or(Self::Other, |(_, family)| family)
    }

    fn package(self, soname: &str) -> Option<&'static str> {
        let [_, debian, fedora, suse, arch] = *PACKAGES.iter().find(|row| row[0] == soname)?;
        match self {
            Self::Debian => Some(debian),
            Self::Fedora | Self::Enterprise => Some(fedora),
            Self::Suse => Some(suse),
            Self::Arch => Some(arch),
            Self::Other => None,
        }
    }

    fn remedy(self, soname: &str) -> String {
        let Some(package) = self.package(soname) else { return format!("Install the package that provides {soname}.") };
        let command = match self {
            Self::Enterprise if soname.starts_with("libtom") => "dnf install epel-release && sudo dnf install",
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
    use super::Family;

    #[test]
    fn each_distribution_gets_its_own_command() {
        for (os_release, command) in [
            ("ID=linuxmint\nID_LIKE=\"ubuntu debian\"", "sudo apt-get install libtommath1"),
            ("ID=fedora", "sudo dnf install libtommath"),
            (
                "ID=\"rocky\"\nID_LIKE=\"rhel centos fedora\"",
                "sudo dnf install epel-release && sudo dnf install libtommath",
            ),
            ("ID=\"opensuse-leap\"\nID_LIKE=\"suse opensuse\"", "sudo zypper install libtommath1"),
            ("ID=arch", "sudo pacman -S libtommath"),
        ] {
            assert_eq!(Family::of(os_release).remedy("libtommath.so.1"), format!("Install it with: {command}"));
        }
        assert_eq!(Family::of("ID=void").remedy("libx.so.1"), "Install the package that provides libx.so.1.");
    }
}
