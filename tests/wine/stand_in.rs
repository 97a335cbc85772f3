//! Stands in for gfix.exe, gbak.exe and fbsvcmgr.exe, which cannot be had on the build machines. It refuses any
//! command line or environment but the right one, and then has the kit's real engine do the job.

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use serde_json::json;

fn main() -> ExitCode {
    let program = std::env::current_exe().unwrap();
    let root = program.parent().unwrap();
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    if arguments == ["wait"] {
        std::thread::sleep(std::time::Duration::from_secs(120));
    }
    check_environment(root);
    let tool = program.file_stem().unwrap().to_str().unwrap();
    let job = match (tool, &arguments.iter().map(String::as_str).collect::<Vec<_>>()[..]) {
        ("gfix", ["-v", "-full", "-user", "SYSDBA", database]) => json!({ "validate": { "database": database } }),
        ("gfix", ["-sweep", "-user", "SYSDBA", database]) => json!({ "sweep": { "database": database } }),
        ("gfix", ["-sweep", "-parallel", "2", "-user", "SYSDBA", database]) => {
            json!({ "sweep": { "database": database, "workers": 2 } })
        }
        ("gbak", ["-b", "-g", "-nodbtriggers", "-user", "SYSDBA", database, backup]) => {
            json!({ "backup": { "database": database, "backup": backup } })
        }
        ("gbak", ["-b", "-g", "-nodbtriggers", "-parallel", "2", "-user", "SYSDBA", database, backup]) => {
            json!({ "backup": { "database": database, "backup": backup, "workers": 2 } })
        }
        ("fbsvcmgr", ["service_mgr", "user", "SYSDBA", "action_validate", "dbname", database]) => {
            json!({ "online-validate": { "database": database } })
        }
        ("fbsvcmgr", ["service_mgr", "user", "SYSDBA", "info_server_version"]) => json!("version"),
        // Hangs with a child of its own, which shares its output and so must be ended with it.
        ("gfix", ["-mend", "-user", "SYSDBA", _]) => return exit_code(Command::new(&program).arg("wait")),
        other => panic!("unexpected command line: {other:?}"),
    };
    println!("stand-in for {tool}");
    let mut host = Command::new(root.join("plugins/fblab.exe"));
    exit_code(host.arg("embedded").arg(root.join("fbclient.dll")).arg(json!({ "service": job }).to_string()))
}

fn exit_code(command: &mut Command) -> ExitCode {
    if command.status().unwrap().success() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn check_environment(root: &Path) {
    let mut firebirds: Vec<(String, PathBuf)> = std::env::vars()
        .filter(|(name, _)| name.starts_with("FIREBIRD") || name.starts_with("ISC_"))
        .map(|(name, value)| (name, value.into()))
        .collect();
    firebirds.sort();
    let private =
        [("FIREBIRD", root.to_owned()), ("FIREBIRD_LOCK", root.join("lock")), ("FIREBIRD_TMP", root.join("tmp"))];
    assert_eq!(firebirds, private.map(|(name, path)| (name.to_owned(), path)));
    assert_eq!(std::env::split_paths(&std::env::var_os("PATH").unwrap()).next().as_deref(), Some(root));
    assert_eq!(std::io::stdin().read_line(&mut String::new()).unwrap_or(0), 0);
}
