//! The files of a root, and the environment that keeps an engine inside it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::Result;

use crate::firebird::config::Config;
use crate::firebird::installation::{AddedFile, Installation, MAX_BINARY};
use crate::firebird::isolation;
use crate::firebird::job::text_of;
use crate::firebird::lock_folder::LockFolder;
use crate::firebird::version::Version;
use crate::host;
use crate::support::error::refuse;
use crate::support::files::{self, OwnFolder};
use crate::support::process::{self, ChildCommand};

const FIREBIRD_CONF: &str = "firebird.conf";
const DATABASES_CONF: &str = "databases.conf";
const TEMPORARY_FOLDER: &str = "tmp";
/// `firebird.conf` gives each of these a meaning of its own.
const NOT_IN_A_PATH: [&str; 6] = [";", "\"", "$(", "{{", "}}", "\n"];

/// One engine, set up so that it meets no other Firebird and no database but the one it works on.
pub struct Root {
    /// The kit as it lies in this root.
    pub(super) installation: Installation,
    binaries: Vec<PathBuf>,
    /// The folder that holds this root and its engine's databases.
    own: OwnFolder,
    locks: LockFolder,
    config: Config,
    /// What `databases.conf` says of the database that a call works on.
    block: Mutex<Config>,
}

impl Root {
    pub fn create(
        kit: &Installation,
        added_files: &[AddedFile],
        own: &OwnFolder,
        folder: &Path,
        config: &Config,
    ) -> Result<Self> {
        own.recreate(folder)?;
        let mut binaries = install_kit(kit, folder)?;
        for AddedFile { path_in_kit, file } in added_files {
            let target = folder.join(path_in_kit);
            fs_err::create_dir_all(target.parent().unwrap_or(folder))?;
            // Writing through a hard link would change the kit.
            own.remove(&target)?;
            files::copy(file, &target, |_| ())?;
            binaries.push(target);
        }
        fs_err::create_dir(folder.join(TEMPORARY_FOLDER))?;
        let locks = LockFolder::create(own, folder)?;
        Ok(Self {
            installation: kit.at(folder),
            binaries,
            own: own.clone(),
            locks,
            config: config.clone(),
            block: Mutex::default(),
        })
    }

    /// The block of `databases.conf` for the database of each later call.
    pub fn set_block(&self, block: &Config) {
        *self.block.lock().expect("no holder panics") = block.clone();
    }

    /// The text of `firebird.conf` for the last call.
    pub fn last_conf(&self) -> Result<String> {
        Ok(host::engine_text(&fs_err::read(
            self.folder().join(FIREBIRD_CONF),
        )?))
    }

    /// Lets the engine open these databases and no other. An alias would get past that, so only the
    /// first of them may have one.
    fn confine_to(&self, databases: &[&Path]) -> Result<()> {
        let paths: Vec<String> = databases.iter().map(|path| text_of(path)).collect();
        let allowed: Vec<String> = paths
            .iter()
            .map(|path| host::restricted_path(path))
            .collect();
        let conf = self.config.file(&self.installation.provider, &allowed);
        self.write_conf(FIREBIRD_CONF, &conf)?;
        let block = self.block.lock().expect("no holder panics").lines();
        let entry = match paths.first() {
            Some(path) if !block.is_empty() => format!("copy1 = \"{path}\"\n{{\n{block}}}\n"),
            _ => String::new(),
        };
        self.write_conf(DATABASES_CONF, &entry)
    }

    /// An unchanged file is not written, which keeps it out of a run's disk counters.
    fn write_conf(&self, name: &str, text: &str) -> Result<()> {
        let path = self.folder().join(name);
        let bytes = host::engine_bytes(text);
        if std::fs::read(&path).is_ok_and(|old| old == bytes) {
            return Ok(());
        }
        Ok(fs_err::write(path, bytes)?)
    }

    pub fn folder(&self) -> &Path {
        &self.installation.folder
    }

    pub fn version(&self) -> Version {
        self.installation.build.version
    }

    /// Keeps the engine's own files out of a run's disk counters.
    pub fn warm(&self) -> Result<()> {
        for file in &self.binaries {
            files::warm(file)?;
        }
        Ok(())
    }

    pub fn log_file(&self) -> PathBuf {
        self.installation.folder.join("firebird.log")
    }

    /// The log entries since the last call.
    pub fn take_log(&self) -> Result<String> {
        let path = self.log_file();
        let log = std::fs::File::open(&path)
            .map(process::read_output)
            .unwrap_or_default();
        self.remove(&path)?;
        Ok(log)
    }

    /// Removes a file that this engine made.
    pub fn remove(&self, file: &Path) -> Result<()> {
        self.own.remove(file)
    }

    /// Clears what a killed engine leaves behind.
    pub fn reset(&self) -> Result<()> {
        self.locks.empty()?;
        self.own
            .recreate(&self.installation.folder.join(TEMPORARY_FOLDER))
    }

    /// A command whose engine reaches only `databases`, if it runs before the next one is made.
    /// Nothing is inherited, so no `FIREBIRD*` or `ISC_*` variable of the user's reaches it.
    pub(super) fn confined(
        &self,
        program: PathBuf,
        arguments: Vec<String>,
        databases: &[&Path],
        more_libraries: Option<PathBuf>,
    ) -> Result<ChildCommand> {
        self.confine_to(databases)?;
        let folder = &self.installation.folder;
        let temporary = folder.join(TEMPORARY_FOLDER);
        let mut libraries = vec![self.installation.libraries()];
        libraries.extend(more_libraries);
        let mut environment = host::engine_environment(&libraries, &temporary)?;
        let variables = [
            ("FIREBIRD", folder),
            ("FIREBIRD_LOCK", &self.locks.path),
            ("FIREBIRD_TMP", &temporary),
        ];
        for (name, path) in variables {
            environment.push((OsString::from(name), OsString::from(path)));
        }
        Ok(ChildCommand {
            program,
            arguments,
            environment,
            folder: folder.clone(),
        })
    }
}

/// Returns the files that it put into `folder`.
fn install_kit(kit: &Installation, folder: &Path) -> Result<Vec<PathBuf>> {
    let windows_engine = format!("{}.dll", kit.provider);
    let mut installed = Vec::new();
    for file in files::below(&kit.folder)? {
        let target = folder.join(file.strip_prefix(&kit.folder)?);
        fs_err::create_dir_all(target.parent().unwrap_or(folder))?;
        if files::name_of(&file).eq_ignore_ascii_case(&windows_engine) {
            files::write_atomically(&target, private_engine(kit, &file, folder)?)?;
        } else if file.exists() {
            link_or_copy(&file, &target)?;
        } else {
            // It is a link to a library of the machine that the kits came from.
            continue;
        }
        installed.push(target);
    }
    Ok(installed)
}

fn private_engine(kit: &Installation, engine: &Path, folder: &Path) -> Result<Vec<u8>> {
    let original = files::read(engine, MAX_BINARY)?;
    isolation::with_private_names(original, folder).ok_or_else(|| {
        refuse(
            format!(
                "fblab cannot keep {} apart from a Firebird service on this machine",
                kit.build.name
            ),
            "This build names its shared memory in an unknown way. Use a newer fblab.",
        )
    })
}

fn link_or_copy(file: &Path, target: &Path) -> Result<()> {
    let may_link = !file.is_symlink() && host::CAN_REMOVE_LOADED_FILES;
    if may_link && std::fs::hard_link(file, target).is_ok() {
        return Ok(());
    }
    fs_err::copy(file, target)?;
    // Or it would be written out during a run.
    files::sync(target)
}

/// Refuses a folder that an engine could not name. `option` is where the user chose it.
pub fn check_engine_folder(folder: &Path, option: &str) -> Result<()> {
    check_path(folder).map_err(|cause| {
        refuse(
            format!("an engine cannot work in {}: {cause}", folder.display()),
            format!(
                "Give {option} a folder with a plainer, shorter path. Sources, kits and reports \
                 may stay where they are."
            ),
        )
    })
}

fn check_path(folder: &Path) -> Result<(), String> {
    let text = folder.to_str().ok_or("its name is not valid Unicode")?;
    if let Some(part) = NOT_IN_A_PATH.iter().find(|part| text.contains(*part)) {
        let part = part.escape_debug();
        return Err(format!(
            "firebird.conf cannot hold a path with `{part}` in it"
        ));
    }
    host::check_engine_path(text)
}
