//! Starts `fblab.exe` and the Windows engines under Wine.

use std::fs;
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use fblab::firebird::connection::{Connection, NewDatabase, Opening};
use fblab::firebird::session::{Reply, Request, Session, read_message, write_message};
use fblab::firebird::statement::Statement;

use crate::support::Site;
use crate::support::files::{kit_in, runtime_of};

/// The tools that a lab needs in a kit.
pub const TOOLS: [&str; 3] = ["gfix.exe", "gbak.exe", "fbsvcmgr.exe"];

pub fn built(name: &str) -> PathBuf {
    Path::new(
        &std::env::var_os("FBLAB_WINDOWS_BUILD").expect("run these through .ci/windows/test.sh"),
    )
    .join(name)
}

pub fn windows_path(path: &Path) -> String {
    format!("Z:{}", path.display()).replace('/', "\\")
}

impl Site {
    pub fn wine(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new("wine");
        command
            .arg(built("fblab.exe"))
            .args(arguments)
            .current_dir(self.path(""))
            .stdin(Stdio::null())
            .env("FBLAB_FETCH", "none");
        command
    }

    pub fn wheels(&self) -> PathBuf {
        let folder =
            std::env::var_os("FBLAB_WINE_WHEELS").expect("run these through .ci/windows/test.sh");
        Path::new(&folder).join("windows-x64")
    }

    pub fn lab(&self, matrix: &str, out: &str) -> Command {
        self.write("m.yaml", matrix);
        self.wine(&[
            "run",
            "m.yaml",
            "--rounds",
            "1",
            "--full",
            "--out",
            out,
            "--kits",
            &windows_path(&self.wheels()),
        ])
    }

    /// An installed folder of the real engine, as a service would run it.
    pub fn install(&self, version: &str) -> PathBuf {
        let root = self.path(&format!("Firebird {version}"));
        for file in runtime_of(&kit_in(&self.wheels(), version)) {
            self.write(root.join(file.name).to_str().unwrap(), file.content);
        }
        let ods = if version.starts_with('3') { 12 } else { 13 };
        fs::write(
            root.join("firebird.conf"),
            format!("Providers = Engine{ods}"),
        )
        .unwrap();
        fs::create_dir_all(root.join("lock")).unwrap();
        root
    }

    /// The installed engine, unchanged and unconfined, making a new database.
    pub fn engine(&self, root: &Path, locks: &Path, database: &str) -> Command {
        let create = Request::Attach {
            database: windows_path(&self.path(database)).into(),
            opening: Opening::Create(NewDatabase::with_pages_of(8192)),
            connection: Connection::default(),
        };
        let client = windows_path(&root.join("fbclient.dll"));
        let mut command = self.wine(&[]);
        command.args(
            Session::new(create, [])
                .host_arguments(client.as_ref())
                .unwrap(),
        );
        command
            .env("FIREBIRD", windows_path(root))
            .env("FIREBIRD_LOCK", windows_path(locks));
        command
    }

    pub fn serve(&self, root: &Path, database: &str) -> RunningEngine {
        let mut command = self.engine(root, &root.join("lock"), database);
        let mut process = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut replies = BufReader::new(process.stdout.take().unwrap());
        assert_eq!(read_message(&mut replies).unwrap(), Some(Reply::Done));
        RunningEngine { process, replies }
    }

    /// Firebird on Windows puts the names of the files that it creates in upper case, so give one
    /// that is.
    pub fn create(&self, version: &str, database: &str) -> PathBuf {
        let fill = "\
            execute block as declare i integer = 0; \
            begin while (i < 5000) do begin insert into t values ('row ' || :i || ' ' || \
            uuid_to_char(gen_uuid())); i = i + 1; end end";
        let mut engine = self.serve(&self.install(version), database);
        for sql in ["create table t (word varchar(99))", fill] {
            assert_eq!(
                engine.ask(&Request::Execute(Statement::new(sql))),
                Reply::Done
            );
        }
        engine.stop();
        self.path(database)
    }
}

/// An engine with an open database. It runs until its input is closed.
pub struct RunningEngine {
    process: Child,
    replies: BufReader<ChildStdout>,
}

impl RunningEngine {
    fn ask(&mut self, request: &Request) -> Reply {
        write_message(self.process.stdin.as_mut().unwrap(), request).unwrap();
        read_message(&mut self.replies).unwrap().unwrap()
    }

    pub fn is_alive(&mut self) -> bool {
        let query = Request::Execute(Statement::select("'alive'", "rdb$database"));
        self.ask(&query) == Reply::Rows(vec!["alive".to_owned()])
    }

    pub fn stop(mut self) {
        assert_eq!(self.ask(&Request::Commit), Reply::Done);
        assert!(self.process.wait().unwrap().success());
    }
}
