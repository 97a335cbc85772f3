//! Real engines for the tests: the kits, and fblab with them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::support::files::{Entry, files_below, kit_in, runtime_of, zipped};
use crate::support::{Finish, Site, UNDER_WINE, VERSIONS, cache, lock};

pub const MB: f64 = 1024.0 * 1024.0;
/// The ways to an engine that `Site::tool_kits` offer. The first is the one that fblab chooses.
pub const WAYS: &[&str] = if UNDER_WINE {
    &["services"]
} else {
    &["tools", "services"]
};

impl Site {
    /// fblab with no kits, and no way to fetch one.
    pub fn bare(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_fblab"));
        command
            .args(arguments)
            .current_dir(self.path(""))
            .stdin(Stdio::null());
        command
            .env("FBLAB_FETCH", "none")
            .env_remove("FBLAB_MIRROR");
        command
    }

    /// fblab with the three wheels, which have no tools.
    pub fn fblab(&self, arguments: &[&str]) -> Command {
        let mut command = self.bare(arguments);
        command.arg("--kits").arg(self.wheels());
        command
    }

    /// fblab with three kits that have tools.
    pub fn fblab_with_tools(&self, arguments: &[&str]) -> Command {
        let mut command = self.bare(arguments);
        command.arg("--kits").arg(self.tool_kits());
        command
    }

    /// Runs one round of `matrix` on the wheels, into the folder `out`.
    pub fn lab(&self, matrix: &str, out: &str) -> Command {
        self.write("m.yaml", matrix);
        self.fblab(&["run", "m.yaml", "--rounds", "1", "--full", "--out", out])
    }

    pub fn lab_with_tools(&self, matrix: &str, out: &str) -> Command {
        self.write("m.yaml", matrix);
        self.fblab_with_tools(&["run", "m.yaml", "--rounds", "1", "--full", "--out", out])
    }

    /// With `tools`, the untimed work goes through the tools too, as with a 32-bit kit.
    pub fn lab_only_through(&self, via: &str, matrix: &str, out: &str) -> Command {
        let mut lab = self.lab_with_tools(&format!("{matrix}\nvia: {via}"), out);
        if via == "tools" {
            lab.env("FBLAB_TOOLS_ONLY", "1");
        }
        lab
    }

    /// Lets `command` fetch the wheel of 3.0.14. Wine has no pip, so there a script hands over one
    /// that pip has fetched.
    pub fn offer_wheel(&self, command: &mut Command, platform: &str) {
        if UNDER_WINE {
            let wheel = kit_in(&fetched_for_wine(platform), "3.0.14");
            let script = format!(
                "@if \"%1\"==\"download\" copy \"{}\" .\r\n",
                wheel.display()
            );
            self.write("bin/pip.cmd", script);
            command.env("PATH", self.path("bin"));
        }
    }

    fn fetch(&self, channel: &str, folder: &Path) {
        self.bare(&["kits", "fetch"])
            .args(VERSIONS)
            .arg("--kits")
            .arg(folder)
            .env("FBLAB_FETCH", channel)
            .exits(0);
    }

    pub fn wheels(&self) -> PathBuf {
        if UNDER_WINE {
            return fetched_for_wine("windows-x64");
        }
        once("wheels", |folder| self.fetch("wheel", folder))
    }

    /// Puts a copy of the wheel of `version` into the site.
    pub fn write_wheel(&self, name: &str, version: &str) -> PathBuf {
        let wheel = kit_in(&self.wheels(), version);
        self.write(name, fs::read(wheel).unwrap())
    }

    /// Archives in the official layout, from the wheels and Debian's real utilities. Elsewhere, the
    /// official kits. Under Wine they have the layout and no tools.
    pub fn tool_kits(&self) -> PathBuf {
        if UNDER_WINE {
            once("assembled-kits", |folder| {
                self.assemble_kits_for_wine(folder)
            })
        } else {
            once("tool-kits", |folder| self.provide_tool_kits(folder))
        }
    }

    fn assemble_kits_for_wine(&self, folder: &Path) {
        for version in VERSIONS {
            let runtime = runtime_of(&kit_in(&self.wheels(), version));
            let archive = folder.join(format!("assembled-{version}.zip"));
            fs::write(archive, zipped(runtime)).unwrap();
        }
        self.bare(&["kits", "list", "--kits"]).arg(folder).exits(0);
    }

    fn provide_tool_kits(&self, folder: &Path) {
        if let Some(tree) = debian_package(&self.path("deb"), "firebird3.0-utils") {
            let tools = tree.join("usr/bin");
            for version in VERSIONS {
                assemble(&kit_in(&self.wheels(), version), version, &tools, folder);
            }
        } else {
            assert_ne!(
                std::env::var("FBLAB_FETCH").as_deref(),
                Ok("wheel"),
                "firebird3.0-utils could not be fetched"
            );
            self.fetch("official", folder);
        }
        // This also supplies the libraries that isql needs.
        self.bare(&["kits", "verify", "--kits"])
            .arg(folder)
            .env("FBLAB_TOOLS_ONLY", "1")
            .exits(0);
    }
}

/// A folder in the cache, filled on first use.
fn once(name: &str, fill: impl FnOnce(&Path)) -> PathBuf {
    let _lock = lock(name);
    let folder = cache().join(name);
    if !folder.join(".complete").exists() {
        let _ = fs::remove_dir_all(&folder);
        fs::create_dir_all(&folder).unwrap();
        fill(&folder);
        fs::write(folder.join(".complete"), "").unwrap();
    }
    folder
}

fn fetched_for_wine(platform: &str) -> PathBuf {
    let folder =
        std::env::var_os("FBLAB_WINE_WHEELS").expect("run these through .ci/windows/test.sh");
    dunce::canonicalize(Path::new(&folder).join(platform)).unwrap()
}

/// Runs apt-get with package lists of its own in `folder`, so that it works without root.
fn apt_get_succeeds(folder: &Path, arguments: &[&str]) -> bool {
    let output = Command::new("apt-get")
        .arg(format!("-oDir::State::Lists={}/lists", folder.display()))
        .arg(format!("-oDir::Cache={}", folder.display()))
        .args(arguments)
        .current_dir(folder)
        .output();
    output.is_ok_and(|output| output.status.success())
}

/// The folder with the package's files.
fn debian_package(folder: &Path, name: &str) -> Option<PathBuf> {
    fs::create_dir_all(folder.join("lists/partial")).unwrap();
    if !apt_get_succeeds(folder, &["update"]) {
        return None;
    }
    if !apt_get_succeeds(folder, &["download", name]) {
        return None;
    }
    Command::new("dpkg-deb")
        .arg("-x")
        .arg(kit_in(folder, name))
        .arg(folder.join("tree"))
        .exits(0);
    Some(folder.join("tree"))
}

/// The real ib_udf and fbudf, from Debian. Each has its declarations beside it, in a `.sql` file.
#[cfg(all(feature = "consumers", target_os = "linux"))]
pub fn udf_libraries() -> [PathBuf; 2] {
    let names = ["ib_udf.so", "fbudf.so"];
    let folder = once("udf-libraries", |folder| {
        let download = tempfile::tempdir_in(cache()).unwrap();
        let tree = debian_package(download.path(), "firebird3.0-server-core");
        let tree = tree.expect("firebird3.0-server-core could not be fetched");
        let files = files_below(&tree);
        for name in names {
            let library = files.iter().find(|file| file.ends_with(name)).unwrap();
            let copy = folder.join(name);
            fs::copy(library, &copy).unwrap();
            fs::copy(library.with_extension("sql"), copy.with_extension("sql")).unwrap();
        }
    });
    names.map(|name| folder.join(name))
}

pub fn gzipped_tar(
    fill: impl FnOnce(&mut tar::Builder<flate2::write::GzEncoder<Vec<u8>>>),
) -> Vec<u8> {
    let mut tar = tar::Builder::new(flate2::write::GzEncoder::new(
        Vec::new(),
        flate2::Compression::fast(),
    ));
    fill(&mut tar);
    tar.into_inner().unwrap().finish().unwrap()
}

/// Writes the name as it is, which `tar` refuses to do for `./` and `..`.
pub fn add_entry(
    tar: &mut tar::Builder<impl std::io::Write>,
    name: &str,
    content: &[u8],
    link: Option<&str>,
) {
    let mut header = tar::Header::new_old();
    header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
    header.set_mode(0o444);
    header.set_size(content.len() as u64);
    if let Some(target) = link {
        header.set_entry_type(tar::EntryType::Symlink);
        header.set_link_name(target).unwrap();
    }
    header.set_cksum();
    tar.append(&header, content).unwrap();
}

fn assemble(wheel: &Path, version: &str, tools: &Path, folder: &Path) {
    let buildroot = gzipped_tar(|tar| {
        for Entry { name, content } in runtime_of(wheel) {
            let path = match name.as_str() {
                "libfbclient.so.2" => format!("lib/libfbclient.so.{version}"),
                _ if name.starts_with("lib") => format!("lib/{name}"),
                _ => name,
            };
            add_entry(tar, &format!("./opt/firebird/{path}"), &content, None);
        }
        for (tool, debian) in [
            ("gfix", "gfix"),
            ("gbak", "gbak"),
            ("fbsvcmgr", "fbsvcmgr"),
            ("isql", "isql-fb"),
        ] {
            add_entry(
                tar,
                &format!("./opt/firebird/bin/{tool}"),
                &fs::read(tools.join(debian)).unwrap(),
                None,
            );
        }
        add_entry(
            tar,
            "./opt/firebird/lib/libfbclient.so",
            b"",
            Some("libfbclient.so.2"),
        );
        add_entry(
            tar,
            "./opt/firebird/lib/libfbclient.so.2",
            b"",
            Some(&format!("libfbclient.so.{version}")),
        );
        add_entry(
            tar,
            "./usr/lib64/libfbclient.so.2",
            b"",
            Some("/opt/firebird/lib/libfbclient.so.2"),
        );
    });
    let archive = gzipped_tar(|tar| {
        for (name, content) in [
            ("install.sh", &b"#!/bin/sh\n"[..]),
            ("manifest.txt", b""),
            ("buildroot.tar.gz", &buildroot),
        ] {
            add_entry(
                tar,
                &format!("Firebird-{version}.amd64/{name}"),
                content,
                None,
            );
        }
    });
    fs::write(folder.join(format!("assembled-{version}.tar.gz")), archive).unwrap();
}

/// 5,000 rows. The space keeps a number's last digit out of a run of equal characters, which
/// Firebird compresses.
pub const ROWS: &str = "\
    create table t (id integer not null primary key, word varchar(200));\n\
    commit;\n\
    set term ^;\n\
    execute block as declare i integer = 0; \
    begin while (i < 5000) do begin insert into t values (:i, \
    'row ' || :i || ' ' || uuid_to_char(gen_uuid()) || uuid_to_char(gen_uuid())); i = i + 1; \
    end end^\n\
    set term ;^\n\
    commit;\n";

/// The cached copies in a site's work folder.
pub fn copies(site: &Site) -> Vec<PathBuf> {
    files_below(&site.path("work"))
        .into_iter()
        .filter(|file| file.to_string_lossy().to_lowercase().ends_with("copy.fdb"))
        .collect()
}

/// A script whose time grows with `steps`.
pub fn counting_script(steps: u32) -> String {
    format!(
        "set term ^;\n\
         execute block as declare i integer = 0; begin while (i < {steps}) do i = i + 1; end^"
    )
}
