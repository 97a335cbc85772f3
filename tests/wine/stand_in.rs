//! Stands in for gfix.exe, gbak.exe and fbsvcmgr.exe, which cannot be had on the build machines. It
//! refuses any command line or environment but the right one, and then has the kit's real engine do
//! the job.

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use fblab::firebird::job::{BackupOptions, Job};
use fblab::firebird::session::{Request, Session};

fn main() -> ExitCode {
    let program = std::env::current_exe().unwrap();
    let root = program.parent().unwrap();
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    if arguments == ["wait"] {
        std::thread::sleep(std::time::Duration::from_secs(120));
    }
    check_environment(root);
    let tool = program.file_stem().unwrap().to_str().unwrap();
    let words: Vec<&str> = arguments.iter().map(String::as_str).collect();
    let session = match (tool, &words[..]) {
        ("fbsvcmgr", ["service_mgr", "user", "SYSDBA", "info_server_version"]) => {
            Session::new(Request::Version, [])
        }
        // Hangs with a child of its own, which shares its output and so must be ended with it.
        ("gfix", ["-mend", "-user", "SYSDBA", _]) => {
            return exit_code(Command::new(&program).arg("wait"));
        }
        _ => Session::of_job(&job_of(tool, &words)),
    };
    println!("stand-in for {tool}");
    let mut host = Command::new(root.join("plugins/fblab.exe"));
    exit_code(host.args(session.host_arguments(&root.join("fbclient.dll")).unwrap()))
}

fn job_of(tool: &str, words: &[&str]) -> Job {
    let file_count = if tool == "gbak" { 2 } else { 1 };
    let (switches, files) = words.split_at(words.len() - file_count);
    let database = Path::new(files[0]);
    let line = format!("{tool} {}", switches.join(" "));
    match line.as_str() {
        "gfix -v -full -user SYSDBA" => Job::validate(database),
        "gfix -sweep -user SYSDBA" => Job::sweep(database, None),
        "gfix -sweep -parallel 2 -user SYSDBA" => Job::sweep(database, Some(2)),
        "gbak -b -g -nodbtriggers -user SYSDBA" => backup(files, None),
        "gbak -b -g -nodbtriggers -parallel 2 -user SYSDBA" => backup(files, Some(2)),
        "fbsvcmgr service_mgr user SYSDBA action_validate dbname" => Job::online_validate(database),
        _ => panic!("unexpected command line: {tool} {words:?}"),
    }
}

fn backup(files: &[&str], workers: Option<u32>) -> Job {
    let options = BackupOptions {
        workers,
        collects_garbage: false,
    };
    Job::backup(files[0].as_ref(), files[1].as_ref(), options)
}

fn exit_code(command: &mut Command) -> ExitCode {
    if command.status().unwrap().success() {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}

fn check_environment(root: &Path) {
    let mut firebirds: Vec<(String, PathBuf)> = std::env::vars()
        .filter(|(name, _)| name.starts_with("FIREBIRD") || name.starts_with("ISC_"))
        .map(|(name, value)| (name, value.into()))
        .collect();
    firebirds.sort();
    let private = [
        ("FIREBIRD", root.to_owned()),
        ("FIREBIRD_LOCK", root.join("lock")),
        ("FIREBIRD_TMP", root.join("tmp")),
    ];
    assert_eq!(
        firebirds,
        private.map(|(name, path)| (name.to_owned(), path))
    );
    let path = std::env::var_os("PATH").unwrap();
    assert_eq!(std::env::split_paths(&path).next().as_deref(), Some(root));
    let input_bytes = std::io::stdin().read_line(&mut String::new()).unwrap_or(0);
    assert_eq!(input_bytes, 0);
}
