//! This module knows which package holds a library in each Linux distribution.

/// This name stands for ICU in any version, as the engine accepts any.
pub const ICU: &str = "libicuuc.so";

/// Each of these is a family of distributions that share their packages.
#[derive(Clone, Copy, PartialEq)]
pub enum Distribution {
    Debian,
    Fedora,
    /// Red Hat Enterprise Linux and its rebuilds, where libtommath is in EPEL.
    Enterprise,
    Suse,
    Arch,
    Other,
}

/// This names the package that holds one library, in each distribution.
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
    use super::Distribution;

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
