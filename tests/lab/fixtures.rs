//! An installed Firebird that makes the tests' databases and backups.
//!
//! It does so with its own tools. Under Wine, which has none, fblab's engine host does the same
//! work.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::time::SystemTime;

use fblab::firebird::connection::{Connection, NewDatabase, Opening};
use fblab::firebird::job::{BackupOptions, Job, Property};
use fblab::firebird::session::Session;
use fblab::firebird::{isolation, script};

use crate::support::files::{file_name, files_below, kit_in, sha256};
use crate::support::{Finish, Outcome, Site, UNDER_WINE, cache, exclusive_turn, lock, shared_turn};

pub const PAGE_SIZE: u32 = 8192;
const CLIENT_LIBRARY: &str = if cfg!(windows) {
    "fbclient.dll"
} else {
    "lib/libfbclient.so.2"
};

pub fn hashes_below(folder: &Path) -> BTreeMap<PathBuf, String> {
    files_below(folder)
        .into_iter()
        .map(|file| (file.clone(), sha256(&file)))
        .collect()
}

pub fn modified(file: &Path) -> SystemTime {
    file.metadata().unwrap().modified().unwrap()
}

pub fn open_to_write(file: &Path) -> fs::File {
    fs::File::options().write(true).open(file).unwrap()
}

/// An installation, whose tools run in the site's folder.
pub struct Firebird {
    pub root: PathBuf,
    folder: PathBuf,
}

impl Site {
    /// For a test that asserts nothing about times, disk counters or flags. Several run at once.
    pub fn without_counters() -> Self {
        Self::with_turn(shared_turn())
    }

    /// A site that several tests use in turn, with its databases, its master copies and its labs.
    /// `build` fills it for the first of them, and has the machine to itself. A test must leave
    /// what `build` made as it is, and asserts nothing about counters of its own.
    pub fn shared(name: &'static str, build: fn(&Self)) -> Self {
        static BUILT: Mutex<Vec<&str>> = Mutex::new(Vec::new());
        let visit = lock(&format!("site-{name}"));
        let folder = cache().join(format!("site-{name}"));
        if !BUILT.lock().unwrap().contains(&name) {
            if folder.exists() {
                fs::remove_dir_all(&folder).unwrap();
            }
            fs::create_dir(&folder).unwrap();
            build(&Self::in_folder(folder.clone(), vec![exclusive_turn()]));
            BUILT.lock().unwrap().push(name);
        }
        Self::in_folder(folder, vec![shared_turn(), visit])
    }

    /// An installation of `version`, with no confinement.
    pub fn firebird(&self, version: &str) -> Firebird {
        let name = format!("firebird-{version}");
        if self.path(&name).exists() {
            return self.installation(&name);
        }
        let hash = sha256(&kit_in(&self.tool_kits(), version));
        let unpacked = self.tool_kits().join(".unpacked").join(&hash[..16]);
        let provider = if version.starts_with('3') {
            "Engine12"
        } else {
            "Engine13"
        };
        self.install_from(&unpacked.join("files"), &name, provider)
    }

    /// Copies `kit` into the folder `name`.
    pub fn install_from(&self, kit: &Path, name: &str, provider: &str) -> Firebird {
        let root = self.path(name);
        for file in files_below(kit) {
            let copy = root.join(file.strip_prefix(kit).unwrap());
            fs::create_dir_all(copy.parent().unwrap()).unwrap();
            fs::copy(file, copy).unwrap();
        }
        let settings = format!("Providers = {provider}\nGCPolicy = cooperative\n");
        fs::write(root.join("firebird.conf"), settings).unwrap();
        fs::create_dir(root.join("lock")).unwrap();
        self.installation(name)
    }

    fn installation(&self, name: &str) -> Firebird {
        Firebird {
            root: self.path(name),
            folder: self.path(""),
        }
    }
}

impl Firebird {
    pub fn tool(&self, name: &str, arguments: &[&str]) -> Command {
        let mut command = Command::new(
            self.root
                .join(if cfg!(windows) { "" } else { "bin" })
                .join(name),
        );
        command
            .args(arguments)
            .current_dir(&self.folder)
            .stdin(Stdio::null());
        command.env("ISC_USER", "SYSDBA");
        command.env("FIREBIRD", &self.root);
        command.env("FIREBIRD_LOCK", self.root.join("lock"));
        command.env("LD_LIBRARY_PATH", self.root.join("lib"));
        command
    }

    /// Now and then fbsvcmgr crashes as it exits, so it gets a second chance.
    #[track_caller]
    pub fn succeeds(&self, name: &str, arguments: &[&str]) -> Outcome {
        let mut tool = self.tool(name, arguments);
        if name == "fbsvcmgr" {
            let first = Outcome::from(tool.output().unwrap());
            if first.code == Some(0) {
                return first;
            }
        }
        tool.exits(0)
    }

    pub fn isql(&self, script: &str) -> Outcome {
        fs::write(self.folder.join("fixture.sql"), script).unwrap();
        self.tool(
            "isql",
            &["-q", "-bail", "-nodbtriggers", "-i", "fixture.sql"],
        )
        .exits(0)
    }

    pub fn create(&self, name: &str, script: &str) -> PathBuf {
        self.create_with_pages_of(PAGE_SIZE, name, script)
    }

    pub fn create_with_pages_of(&self, page_size: u32, name: &str, script: &str) -> PathBuf {
        if UNDER_WINE {
            self.host_sql(
                name,
                Opening::Create(NewDatabase::with_pages_of(page_size)),
                script,
            );
            self.host_job(&Job::set(&self.path(name), Property::ForcedWrites(true)));
        } else {
            self.isql(&format!(
                "create database '{name}' page_size {page_size};\n{script}"
            ));
        }
        self.path(name)
    }

    pub fn change(&self, name: &str, script: &str) {
        if UNDER_WINE {
            self.host_sql(name, Opening::Existing, script);
        } else {
            self.isql(&format!("connect '{name}';\n{script}"));
        }
    }

    pub fn set_page_buffers(&self, name: &str, pages: u32) {
        if UNDER_WINE {
            self.host_job(&Job::set(&self.path(name), Property::PageBuffers(pages)));
        } else {
            self.succeeds("gfix", &["-buffers", &pages.to_string(), name]);
        }
    }

    /// By the engine's own gbak, so in its own format.
    pub fn back_up(&self, database: &str, backup: &str) -> PathBuf {
        let database = self.path(database).display().to_string();
        let backup = self.path(backup).display().to_string();
        if UNDER_WINE {
            self.host_job(&Job::backup(
                database.as_ref(),
                backup.as_ref(),
                BackupOptions::default(),
            ));
        } else {
            let action = [
                "service_mgr",
                "action_backup",
                "bkp_no_triggers",
                "dbname",
                &database,
                "bkp_file",
                &backup,
            ];
            self.succeeds("fbsvcmgr", &action);
        }
        backup.into()
    }

    /// The engine writes an audit trace of the session to `log`. `config` is a trace configuration.
    pub fn trace(&self, config: &str, log: &str, session: Session) {
        let log_line = format!("{{\n  log_filename = {}", self.path(log).display());
        let config = config.replace("{", &log_line.replace('\\', "/"));
        fs::write(self.path("audit.conf"), config).unwrap();
        let settings = self.private_copy().join("firebird.conf");
        let usual = fs::read_to_string(&settings).unwrap();
        let audit = format!(
            "AuditTraceConfigFile = {}\n",
            self.path("audit.conf").display()
        );
        fs::write(&settings, format!("{usual}{audit}")).unwrap();
        self.host(session);
        fs::write(&settings, usual).unwrap();
    }

    /// The log of the sessions that `host` has run.
    pub fn log(&self) -> String {
        let log = fs::read(self.private_copy().join("firebird.log")).unwrap();
        String::from_utf8_lossy(&log).trim().to_owned()
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder
            .join(name.replace('/', std::path::MAIN_SEPARATOR_STR))
    }

    fn host_job(&self, job: &Job) {
        self.host(Session::of_job(job));
    }

    fn host_sql(&self, name: &str, opening: Opening, sql: &str) {
        let statements = script::split(sql).map(|found| found.unwrap().statement);
        self.host(Session::of_statements(
            &self.path(name),
            opening,
            Connection::default(),
            statements,
        ));
    }

    /// The replies are the lines of stdout.
    pub fn host(&self, session: Session) -> Outcome {
        let root = self.private_copy();
        let mut host = self.tool(env!("CARGO_BIN_EXE_fblab"), &[]);
        host.args(session.host_arguments(&root.join(CLIENT_LIBRARY)).unwrap());
        let requests = self.folder.join("fixture.jsonl");
        session.send(fs::File::create(&requests).unwrap()).unwrap();
        host.env("FIREBIRD", &root)
            .stdin(fs::File::open(requests).unwrap())
            .exits(0)
    }

    /// Under Wine the tests run side by side, and two unchanged engines of one version cannot.
    fn private_copy(&self) -> PathBuf {
        let root = self.root.with_added_extension("private");
        if root.exists() {
            return root;
        }
        for file in files_below(&self.root) {
            let copy = root.join(file.strip_prefix(&self.root).unwrap());
            let content = fs::read(&file).unwrap();
            let content = if file_name(&file).starts_with("engine") {
                isolation::with_private_names(content, &root).unwrap()
            } else {
                content
            };
            fs::create_dir_all(copy.parent().unwrap()).unwrap();
            fs::write(copy, content).unwrap();
        }
        root
    }
}

/// A file in `tests/faults`, which has the inputs that once got a wrong result.
pub fn fault(name: &str) -> String {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/faults");
    std::fs::read_to_string(folder.join(name)).unwrap()
}

/// The permission bits.
#[cfg(target_os = "linux")]
pub fn mode(path: &std::path::Path) -> u32 {
    use std::os::unix::fs::PermissionsExt;

    path.metadata().unwrap().permissions().mode() & 0o777
}
