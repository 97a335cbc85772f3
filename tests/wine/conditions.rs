//! What real servers have: folders that are volumes, policies, proxies, missing runtimes and other
//! labs.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::support::files::{Entry, files_below, kit_in, runtime_of, zipped};
use crate::support::{Finish, Outcome, Site, VERSIONS, stderr_lines};
use crate::windows::{TOOLS, built, windows_path};

const SMALL_LAB: &str =
    "databases: { generate: { sql: one.sql } }\noperations: validate\nrounds: 1";

fn site_with(kit: Vec<Entry>) -> Site {
    let site = Site::new();
    site.write("one.sql", "create table t (id integer);");
    site.write("kits/kit.zip", zipped(kit));
    site.write("m.yaml", format!("engines: 5.0.4\n{SMALL_LAB}"));
    site
}

fn five() -> Vec<Entry> {
    runtime_of(&kit_in(&Site::new().wheels(), "5.0.4"))
}

fn doctors_check(site: &Site, name: &str, exit: i32) -> Value {
    let diagnosis = site
        .wine(&["doctor", "--format", "json"])
        .exits(exit)
        .json();
    diagnosis["checks"]
        .as_array()
        .unwrap()
        .iter()
        .find(|check| check["name"] == name)
        .unwrap()
        .clone()
}

/// Wine shows a Unix mount as a volume that is mounted in a folder, and the shim gives it a device
/// with no letter.
#[test]
fn the_work_folder_may_be_on_a_volume_with_no_drive_letter() {
    let site = Site::new();
    let volume = tempfile::tempdir_in("/dev/shm").unwrap();
    site.write("one.sql", "create table t (id integer);");
    fs::create_dir(site.path("temp")).unwrap();

    // The trap is real: an engine cannot have its lock files there.
    let root = site.install("5.0.4");
    let mut engine = site.engine(&root, volume.path(), "A.FDB");
    assert!(!engine.output().unwrap().status.success());

    let mut lab = site.lab(
        &format!("engines: {VERSIONS:?}\ncache: warm\n{SMALL_LAB}"),
        "lab",
    );
    lab.args(["--work", &windows_path(volume.path())]).exits(0);
    assert_eq!(site.results("lab").statuses(), ["ok"; 3]);
}

#[test]
fn an_engine_that_application_control_blocks_is_named_as_that() {
    let mut kit = five();
    kit.push(Entry::new("plugins/engine13.dll.blocked", ""));
    let site = site_with(kit);
    let outcome = site.wine(&["run", "m.yaml"]).exits(2);
    outcome
        .says(&["application control blocks the engine", "by a path rule"])
        .never_says("Fetch the kit again");
    let check = doctors_check(&site, "kit start", 2);
    assert!(
        check["found"]
            .as_str()
            .unwrap()
            .contains("application control"),
        "{check}"
    );
}

/// Makes a program or a library import `missing` in place of a library of the system.
fn import(binary: &mut [u8], present: &str, missing: &str) {
    let program = goblin::pe::PE::parse(binary).unwrap();
    let name = program
        .libraries
        .iter()
        .find(|name| name.eq_ignore_ascii_case(present))
        .unwrap();
    let start = name.as_ptr().addr() - binary.as_ptr().addr();
    binary[start..start + present.len()].copy_from_slice(missing.as_bytes());
}

#[test]
fn a_missing_runtime_library_is_named_and_can_be_added_to_the_kit() {
    let mut kit = five();
    let engine = kit
        .iter_mut()
        .find(|file| file.name.ends_with("engine13.dll"))
        .unwrap();
    import(&mut engine.content, "msvcp140.dll", "msvcp149.dll");
    let site = site_with(kit);
    let outcome = site.wine(&["run", "m.yaml"]).exits(2);
    outcome
        .says(&[
            "Not found: msvcp149.dll",
            "Visual C++ Redistributable",
            "add_files",
        ])
        .never_says("crashed");

    let runtime = runtime_of(&kit_in(&site.wheels(), "5.0.4"))
        .into_iter()
        .find(|file| file.name == "msvcp140.dll")
        .unwrap();
    site.write("msvcp149.dll", runtime.content);
    site.write(
        "m.yaml",
        format!(
            "engines: {{ version: 5.0.4, add_files: {{ file: msvcp149.dll, to: . }} }}\n{SMALL_LAB}"
        ),
    );
    site.wine(&["run", "m.yaml"]).exits(0);
}

#[test]
fn a_tool_that_cannot_start_is_no_crash() {
    let mut tool = fs::read(built("examples/stand-in.exe")).unwrap();
    import(&mut tool, "kernel32.dll", "msvcp149.dll");
    let mut kit = five();
    kit.extend(TOOLS.map(|name| Entry::new(name, tool.clone())));
    let site = site_with(kit);
    site.wine(&["run", "m.yaml"])
        .exits(2)
        .says(&["0xC0000135", "Not found: msvcp149.dll"])
        .never_says("crashed");
}

#[test]
fn a_lab_that_has_a_kit_loaded_stops_no_other_lab_and_no_clean() {
    let site = site_with(five());
    site.write(
        "endless.sql",
        "set term ^;\n\
         execute block as declare i bigint = 0; begin while (i >= 0) do i = i + 1; end^",
    );
    site.write(
        "busy.yaml",
        "engines: 5.0.4\ndatabases: { generate: { sql: endless.sql } }",
    );
    let mut busy = site
        .wine(&["run", "busy.yaml", "--work", "busy"])
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut steps = stderr_lines(&mut busy);
    assert!(steps.any(|line| line.starts_with("Generating")));

    let other = site.wine(&["run", "m.yaml"]).output();
    let clean = site.wine(&["clean", "--unpacked-kits"]).output();
    let links: Vec<u64> = files_below(&site.path("busy/fblab-data/roots"))
        .iter()
        .map(|file| std::os::unix::fs::MetadataExt::nlink(&file.metadata().unwrap()))
        .collect();
    let is_still_busy = busy.try_wait().unwrap().is_none();
    busy.kill().unwrap();
    busy.wait().unwrap();
    assert!(other.unwrap().status.success());
    assert!(clean.unwrap().status.success());
    assert!(is_still_busy);
    assert!(!site.path("kits/.unpacked").exists());
    assert!(!site.path("work/fblab-data").exists());
    assert!(links.len() > 5);
    assert!(links.iter().all(|&count| count == 1));
}

/// Values in the user's Internet Options, which are removed again when this is dropped.
struct InternetOptions {
    names: &'static [&'static str],
}

impl InternetOptions {
    const KEY: &str = r"HKCU\Software\Microsoft\Windows\CurrentVersion\Internet Settings";

    fn set(name: &str, kind: &str, value: &str) {
        Command::new("wine")
            .args([
                "reg",
                "add",
                Self::KEY,
                "/f",
                "/v",
                name,
                "/t",
                kind,
                "/d",
                value,
            ])
            .exits(0);
    }
}

impl Drop for InternetOptions {
    fn drop(&mut self) {
        for name in self.names {
            let _ = Command::new("wine")
                .args(["reg", "delete", Self::KEY, "/f", "/v", name])
                .output();
        }
    }
}

/// Answers every request with `status`, or with nothing, and returns its address.
fn answering(status: Option<u16>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            for line in BufReader::new(&stream).lines().map_while(Result::ok) {
                if line.is_empty() {
                    break;
                }
            }
            if let Some(status) = status {
                let _ = write!(stream, "HTTP/1.1 {status} X\r\nContent-Length: 0\r\n\r\n");
            }
        }
    });
    address
}

fn failed_fetch(site: &Site, mirror: &str) -> Outcome {
    let mut command = site.wine(&["kits", "fetch", "5.0.4"]);
    for name in ["ALL_PROXY", "HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY"] {
        command.env_remove(name).env_remove(name.to_lowercase());
    }
    command
        .env("FBLAB_FETCH", "official")
        .env("FBLAB_MIRROR", format!("http://{mirror}"))
        .exits(2)
}

#[test]
fn the_systems_proxy_is_used_and_one_that_cannot_be_gets_a_remedy() {
    let site = Site::new();
    let _options = InternetOptions {
        names: &["ProxyEnable", "ProxyServer", "AutoConfigURL"],
    };
    // It drops every connection, as a firewall does.
    let mirror = answering(None);
    InternetOptions::set(
        "AutoConfigURL",
        "REG_SZ",
        &format!("http://{mirror}/proxy.pac"),
    );
    failed_fetch(&site, &mirror).says(&["with a script (PAC)", "Set HTTPS_PROXY"]);

    let proxy = answering(Some(407));
    InternetOptions::set("ProxyEnable", "REG_DWORD", "1");
    InternetOptions::set(
        "ProxyServer",
        "REG_SZ",
        &format!("ftp={mirror};http={proxy}"),
    );
    failed_fetch(&site, &mirror).says(&[
        "407",
        &format!("the system's proxy {proxy}"),
        "Set HTTPS_PROXY",
    ]);
}

#[test]
fn the_doctor_starts_each_kit_and_says_what_wine_does_not_count() {
    let site = site_with(five());
    assert_eq!(doctors_check(&site, "kit start", 0)["status"], "ok");
    assert_eq!(doctors_check(&site, "job counters", 0)["status"], "warning");
}
