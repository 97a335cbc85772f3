//! The benchmark's folder, with its kits, tools and data.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use fs_err as fs;
use serde_json::Value;

pub const VERSIONS: [&str; 3] = ["3.0.14", "4.0.7", "5.0.4"];
pub const MB: f64 = 1024.0 * 1024.0;
pub const GB: f64 = 1024.0 * MB;

pub struct Site {
    /// Kits and the backup, which stay for the next time.
    kept: PathBuf,
    folder: tempfile::TempDir,
}

pub fn output(command: &mut Command) -> Result<String> {
    let output = command
        .stdin(Stdio::null())
        .output()
        .with_context(|| format!("{command:?}"))?;
    ensure!(
        output.status.success(),
        "{command:?} failed:\n{}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(String::from_utf8(output.stdout)?)
}

/// The exit codes 1 and 4 are answers of fblab.
pub fn seconds_of(command: &mut Command) -> Result<f64> {
    let started = Instant::now();
    let output = command.stdin(Stdio::null()).output()?;
    let seconds = started.elapsed().as_secs_f64();
    let is_fblab = command.get_program() == env!("CARGO_BIN_EXE_fblab");
    ensure!(
        output.status.success() || (is_fblab && matches!(output.status.code(), Some(1 | 4))),
        "{command:?} failed:\n{}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(seconds)
}

pub fn number(value: &Value, field: &str) -> f64 {
    value[field]
        .as_f64()
        .unwrap_or_else(|| panic!("no {field} in {value}"))
}

pub fn list<'a>(value: &'a Value, field: &str) -> &'a [Value] {
    value[field]
        .as_array()
        .unwrap_or_else(|| panic!("no {field} in {value}"))
}

pub fn files_below(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = walkdir::WalkDir::new(folder)
        .into_iter()
        .filter_map(Result::ok);
    entries
        .filter(|entry| !entry.file_type().is_dir())
        .map(walkdir::DirEntry::into_path)
}

fn is_manifest_of(file: &Path, version: &str) -> bool {
    file.ends_with("kit.json")
        && fs::read_to_string(file).is_ok_and(|text| text.contains(&format!("V{version}.")))
}

impl Site {
    pub fn new() -> Result<Self> {
        let kept = Path::new(env!("CARGO_TARGET_TMPDIR")).join("beside");
        fs::create_dir_all(&kept)?;
        let kept = fs::canonicalize(kept)?;
        let site = Self {
            folder: tempfile::tempdir_in(&kept)?,
            kept,
        };
        output(
            site.fblab(&["kits", "fetch"])
                .args(VERSIONS)
                .env("FBLAB_FETCH", "wheel"),
        )?;
        Ok(site)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>, arguments: &[&str]) -> Command {
        let mut command = Command::new(program);
        command
            .args(arguments)
            .current_dir(self.folder.path())
            .env("FBLAB_FETCH", "none");
        command
    }

    pub fn fblab(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(env!("CARGO_BIN_EXE_fblab"), arguments);
        command.arg("--kits").arg(self.kept.join("kits"));
        command
    }

    /// Its results go to the folder `lab`.
    pub fn lab(&self, matrix: &str) -> Result<Command> {
        fs::write(self.path("m.yaml"), matrix)?;
        self.remove("lab")?;
        Ok(self.fblab(&["run", "m.yaml", "--out", "lab"]))
    }

    pub fn json(&self, name: &str) -> Result<Value> {
        Ok(serde_json::from_str(&fs::read_to_string(self.path(name))?)?)
    }

    /// It also waits until the disk has done with it.
    pub fn remove(&self, folder: &str) -> Result<()> {
        if self.path(folder).exists() {
            fs::remove_dir_all(self.path(folder))?;
        }
        output(&mut self.command("sync", &["-f", "."]))?;
        Ok(())
    }

    /// A backup of a generated database of 1 GB, made by Firebird 3.0. It is in the OS cache
    /// afterwards.
    pub fn backup(&self) -> Result<String> {
        let backup = self.kept.join("1GB.fbk");
        if !backup.exists() {
            self.generate_backup("{ generate: 1GB }", &backup)?;
        }
        output(self.command("vmtouch", &["-qt"]).arg(&backup))?;
        Ok(backup.display().to_string())
    }

    /// `database` is an entry of a matrix, which Firebird 3.0 generates.
    pub fn generate_backup(&self, database: &str, backup: &Path) -> Result<()> {
        self.remove("work")?;
        let matrix =
            format!("engines: 3.0.14\ndatabases: {database}\noperations: validate\nrounds: 1");
        output(&mut self.lab(&matrix)?)?;
        let made = files_below(&self.path("work"))
            .find(|file| file.ends_with("source.fbk"))
            .context("no backup")?;
        fs::rename(made, backup)?;
        self.remove("work")
    }

    /// A root of the kit that fblab unpacked, to be run without fblab.
    pub fn install(&self, version: &str, root: &Path, conf: &str) -> Result<()> {
        let manifest = files_below(&self.kept.join("kits"))
            .find(|file| is_manifest_of(file, version))
            .context("the kit is not unpacked")?;
        fs::create_dir_all(root.join("lock"))?;
        fs::create_dir_all(root.join("tmp"))?;
        output(
            self.command("cp", &["-a"])
                .arg(manifest.with_file_name("files/."))
                .arg(root),
        )?;
        fs::write(root.join("databases.conf"), "")?;
        Ok(fs::write(root.join("firebird.conf"), conf)?)
    }

    /// Gives `command` the environment of an installed root, and no other.
    pub fn confine(command: &mut Command, root: &Path) {
        command
            .current_dir(root)
            .env_clear()
            .env("FIREBIRD", root)
            .env("FIREBIRD_LOCK", root.join("lock"))
            .env("FIREBIRD_TMP", root.join("tmp"))
            .env("LD_LIBRARY_PATH", root.join("lib"));
    }

    /// Debian's gfix, fbsvcmgr and isql, which drive all three engines. They are unpacked, not
    /// installed.
    pub fn tools(&self) -> Result<PathBuf> {
        let tools = self.kept.join("utils/usr/bin");
        if !tools.exists() {
            let script =
                "apt-get download firebird3.0-utils && dpkg-deb -x firebird3.0-utils*.deb \"$0\"";
            output(
                self.command("sh", &["-c", script])
                    .arg(self.kept.join("utils")),
            )?;
        }
        Ok(tools)
    }
}
