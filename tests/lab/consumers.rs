//! Output and examples in the hands of the programs that they are for. `.ci/run` installs those.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::engines::counting_script;
use crate::fleets::SAMPLE;
use crate::support::files::{file_name, files_below};
use crate::support::{Finish, Site, assert_holds};

const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples");

/// With fblab on its PATH.
fn program(site: &Site, name: &str, arguments: &[&str]) -> Command {
    let ours = Path::new(env!("CARGO_BIN_EXE_fblab"))
        .parent()
        .unwrap()
        .display()
        .to_string();
    let mut command = Command::new(name);
    command
        .args(arguments)
        .current_dir(site.path(""))
        .stdin(Stdio::null())
        .env("PWD", site.path(""));
    command
        .env("PATH", format!("{ours}:{}", std::env::var("PATH").unwrap()))
        .env("FBLAB_FETCH", "none");
    command
}

#[test]
fn promtool_and_junitparser_read_a_lab_with_awkward_names() {
    let site = Site::without_counters();
    site.write(
        "lab/journal.jsonl",
        SAMPLE.replace("5.0.4 (no cache)", r#"<\"no\" & \\ cache\u0007]]>"#),
    );
    for format in ["prometheus", "junit"] {
        let report = site.bare(&["report", "lab", "--format", format]).exits(0);
        site.write(format, report.stdout);
    }
    program(&site, "promtool", &["check", "metrics"])
        .stdin(fs::File::open(site.path("prometheus")).unwrap())
        .exits(0);
    let script = "\
        import junitparser\n\
        for suite in junitparser.JUnitXml.fromfile('junit'):\n\
        \x20 for case in suite: print(case.name, '=>', \
        *[type(result).__name__ for result in case.result])";
    let cases = program(&site, "/usr/bin/python3", &["-c", script])
        .exits(0)
        .stdout;
    assert_eq!(cases.lines().count(), 13);
    assert_holds(
        &cases,
        &[
            r#"validate, cold: <"no" & \ cache\u0007]]> against 5.0.4 => Failure"#,
            "Skipped",
        ],
    );
}

#[test]
#[cfg_attr(not(feature = "long-tests"), ignore = "long")]
fn the_systemd_units_are_valid_and_their_script_runs_a_night() {
    let site = Site::new();
    for file in files_below(&Path::new(EXAMPLES).join("nightly")) {
        fs::copy(&file, site.path(&file_name(&file))).unwrap();
    }
    let verified = program(
        &site,
        "systemd-analyze",
        &["verify", "./fblab-nightly.service", "./fblab-nightly.timer"],
    )
    .exits(0);
    verified.never_says("fblab-nightly");
    site.write(
        "nightly.yaml",
        site.read("nightly.yaml")
            .replace("1GB", "16MB")
            .replace("rounds: auto", "rounds: 1"),
    );
    site.write_wheel("kits/five.whl", "5.0.4");
    program(&site, "/bin/sh", &["nightly.sh"])
        .exits(2)
        .says(&["no archive or folder matches"]);
    site.write(
        "snapshots/tonight.whl",
        fs::read(site.path("kits/five.whl")).unwrap(),
    );
    program(&site, "/bin/sh", &["nightly.sh"])
        .exits(0)
        .prints(&["snapshot against 5.0.4", "comes from 1 lab"]);
    assert!(site.path("reports/history.html").exists());

    // The snapshot's script is many times slower, so no noise can hide it.
    site.write("fast.sql", counting_script(1));
    site.write("slow.sql", counting_script(10_000_000));
    site.write_wheel("snapshots/tonight.whl", "4.0.7");
    let operation = "{ sql: fast.sql, variants: { 4: slow.sql } }\ncache: warm\nmargin: 50%";
    let matrix = site
        .read("nightly.yaml")
        .replace("[validate, online-validate, backup, sweep]", operation);
    site.write("nightly.yaml", matrix.replace("rounds: 1", "rounds: 5"));
    program(&site, "/bin/sh", &["nightly.sh"])
        .exits(1)
        .says(&["--fail-on slower: matched by"]);
}

#[test]
#[cfg_attr(not(feature = "long-tests"), ignore = "long")]
fn the_playbook_merges_two_hosts_though_one_more_fails_and_one_is_unreachable() {
    let site = Site::without_counters();
    site.write_wheel("kits/five.whl", "5.0.4");
    site.write("sql/rows.sql", crate::engines::ROWS);
    site.write(
        "m.yaml",
        "engines: [5.0.4, { name: again, version: 5.0.4 }]\n\
         databases: { generate: { sql: sql/rows.sql } }\n\
         operations: validate\n\
         rounds: 1",
    );
    site.write("broken/work/fblab-data/someone-elses", "");
    let hosts = ["app41", "app45", "broken"]
        .map(|host| format!("{host} fblab_dir={}\n", site.path(host).display()))
        .concat();
    // `false` plays an ssh that gets no answer.
    let gone = "gone ansible_connection=ssh ansible_ssh_executable=/bin/false fblab_dir=/nowhere";
    site.write(
        "hosts.ini",
        format!(
            "{hosts}{gone}\n\
             [all:vars]\n\
             ansible_connection=local\n\
             ansible_python_interpreter=/usr/bin/python3\n"
        ),
    );
    let variables = r#"{
        "fblab_matrix": "m.yaml",
        "fblab_files": ["sql/rows.sql"],
        "fblab_out": "out",
        "fblab_at_once": 1,
        "fblab_poll": 1
    }"#;
    let mut playbook = program(
        &site,
        "ansible-playbook",
        &[
            "-i",
            "hosts.ini",
            &format!("{EXAMPLES}/ansible/fleet.yaml"),
            "-e",
            variables,
        ],
    );
    playbook
        .env("LC_ALL", "C.UTF-8")
        .env("ANSIBLE_HOME", site.path("ansible"))
        .exits(4)
        .prints(&["fblab did not make it"]);
    let fleet: Value = serde_json::from_str(&site.read("out/fleet.json")).unwrap();
    let servers = fleet["servers"].as_array().unwrap();
    assert_eq!(
        servers
            .iter()
            .map(|server| &server["name"])
            .collect::<Vec<_>>(),
        ["app41", "app45"]
    );
    assert!(
        servers
            .iter()
            .all(|server| server["comparisons"][0]["engine"] == "again")
    );
    assert_holds(
        &site.read("out/fleet.md"),
        &[
            "There is no lab in broken",
            "There is no lab in gone",
            "| app45 |",
        ],
    );
    assert!(!site.path("app41/work/fblab-data").exists());
}

/// An sshd of our own on the loopback address, which lets in only this user with a new key.
struct SshServer {
    process: std::process::Child,
    port: u16,
}

impl SshServer {
    fn start(site: &Site) -> Self {
        for key in ["host_key", "key"] {
            program(
                site,
                "ssh-keygen",
                &["-q", "-t", "ed25519", "-N", "", "-f", key],
            )
            .exits(0);
        }
        let free = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let port = free.local_addr().unwrap().port();
        drop(free);
        let folder = site.path("").display().to_string();
        let config = format!(
            "ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host_key\nPidFile none\n\
             AuthorizedKeysFile {folder}/key.pub\nStrictModes no\nPasswordAuthentication no\n\
             SetEnv FBLAB_FETCH=wheel\nSubsystem sftp internal-sftp\n"
        );
        let config = site.write("sshd_config", config);
        let known = format!("[127.0.0.1]:{port} {}", site.read("host_key.pub"));
        site.write("known_hosts", known);
        let sshd = which::which("sshd").unwrap().display().to_string();
        let mut sshd = program(site, &sshd, &["-D", "-e", "-f"]);
        let mut process = sshd.arg(config).stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = crate::support::stderr_lines(&mut process);
        assert!(lines.any(|line| line.contains("listening")));
        std::thread::spawn(move || lines.count());
        Self { process, port }
    }
}

impl Drop for SshServer {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

#[test]
#[cfg_attr(not(feature = "long-tests"), ignore = "long")]
fn the_playbook_rehearses_over_ssh() {
    let site = Site::without_counters();
    for version in ["3.0.14", "5.0.4"] {
        site.write_wheel(&format!("kits/{version}.whl"), version);
    }
    let old = site.firebird("3.0.14");
    let schema =
        "create view v as select cast(current_timestamp as varchar(24)) t from rdb$database;";
    old.create("shop.fdb", schema);
    let backup = old.back_up("shop.fdb", "shop.fbk");
    let matrix = format!(
        "engines: [3.0.14, 5.0.4]\ndatabases: {}\nrounds: 1",
        backup.display()
    );
    site.write("m.yaml", matrix);
    let server = SshServer::start(&site);
    let folder = site.path("").display().to_string();
    let inventory = format!(
        "app41 ansible_host=127.0.0.1 ansible_port={} fblab_dir={folder}/app41 \
         ansible_python_interpreter=/usr/bin/python3 ansible_ssh_private_key_file={folder}/key \
         ansible_remote_tmp={folder}/remote ansible_async_dir={folder}/remote \
         ansible_ssh_common_args='-F none -o UserKnownHostsFile={folder}/known_hosts'\n",
        server.port
    );
    site.write("hosts.ini", inventory);
    let variables = r#"{
        "fblab_command": "rehearse", "fblab_matrix": "m.yaml", "fblab_out": "out",
        "fblab_options": ["--window", "45m"], "fblab_poll": 1
    }"#;
    let playbook = format!("{EXAMPLES}/ansible/fleet.yaml");
    program(
        &site,
        "ansible-playbook",
        &["-i", "hosts.ini", &playbook, "-e", variables],
    )
    .env("LC_ALL", "C.UTF-8")
    .env("ANSIBLE_HOME", site.path("ansible"))
    .env("ANSIBLE_SSH_CONTROL_PATH_DIR", std::env::temp_dir())
    .exits(0);
    assert_holds(
        &site.read("out/fleet.md"),
        &[
            "**Do not upgrade yet:** app41.",
            "| app41 | ok | ok | stop | - | ok | open | - |",
        ],
    );
    assert_holds(&site.read("out/app41/runbook.md"), &["shop-5.0.4.fdb"]);
    assert!(site.path("out/app41/night/report.html").is_file());
}
