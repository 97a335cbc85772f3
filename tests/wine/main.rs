//! The Windows build on the real Windows engines, under Wine. `.ci/windows/test.sh` builds it and
//! runs these. Wine proves the pipeline and the handling of missing counters; it cannot prove
//! eviction, counters or the power plan.

mod conditions;
#[path = "../support/mod.rs"]
mod support;

use std::fs;
use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use fblab::firebird::session::{Opening, Reply, Request, Session, read_message, write_message};
use fblab::firebird::statement::Statement;
use support::{
    Finish, Site, VERSIONS, assert_holds, files_below, flags, kit_in, number, runtime_of, sha256,
    zero_page_with,
};

fn built(name: &str) -> PathBuf {
    Path::new(
        &std::env::var_os("FBLAB_WINDOWS_BUILD").expect("run these through .ci/windows/test.sh"),
    )
    .join(name)
}

fn windows_path(path: &Path) -> String {
    format!("Z:{}", path.display()).replace('/', "\\")
}

impl Site {
    fn wine(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new("wine");
        command
            .arg(built("fblab.exe"))
            .args(arguments)
            .current_dir(self.path(""))
            .stdin(Stdio::null())
            .env("FBLAB_FETCH", "none");
        command
    }

    fn wheels(&self) -> PathBuf {
        let folder =
            std::env::var_os("FBLAB_WINE_WHEELS").expect("run these through .ci/windows/test.sh");
        Path::new(&folder).join("windows-x64")
    }

    fn lab(&self, matrix: &str, out: &str) -> Command {
        self.write("m.yaml", matrix);
        self.wine(&[
            "run",
            "m.yaml",
            "--rounds",
            "1",
            "--out",
            out,
            "--kits",
            &windows_path(&self.wheels()),
        ])
    }

    /// An installed folder of the real engine, as a service would run it.
    fn install(&self, version: &str) -> PathBuf {
        let root = self.path(&format!("Firebird {version}"));
        for (name, content) in runtime_of(&kit_in(&self.wheels(), version)) {
            self.write(root.join(name).to_str().unwrap(), content);
        }
        fs::write(
            root.join("firebird.conf"),
            format!(
                "Providers = Engine{}",
                if version.starts_with('3') { 12 } else { 13 }
            ),
        )
        .unwrap();
        fs::create_dir_all(root.join("lock")).unwrap();
        root
    }

    /// The installed engine, unchanged and unconfined, making a new database.
    fn engine(&self, root: &Path, locks: &Path, database: &str) -> Command {
        let create = Request::Attach {
            database: windows_path(&self.path(database)).into(),
            opening: Opening::Create { page_size: 8192 },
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

    fn serve(&self, root: &Path, database: &str) -> RunningEngine {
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
    fn create(&self, version: &str, database: &str) -> PathBuf {
        let fill = "execute block as declare i integer = 0; begin while (i < 5000) do begin insert into \
             t values ('row ' || :i || ' ' || uuid_to_char(gen_uuid())); i = i + 1; end end";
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
struct RunningEngine {
    process: Child,
    replies: BufReader<ChildStdout>,
}

impl RunningEngine {
    fn ask(&mut self, request: &Request) -> Reply {
        write_message(self.process.stdin.as_mut().unwrap(), request).unwrap();
        read_message(&mut self.replies).unwrap().unwrap()
    }

    fn is_alive(&mut self) -> bool {
        let query = Request::Execute(Statement::select("'alive'", "rdb$database"));
        self.ask(&query) == Reply::Rows(vec!["alive".to_owned()])
    }

    fn stop(mut self) {
        assert_eq!(self.ask(&Request::Commit), Reply::Done);
        assert!(self.process.wait().unwrap().success());
    }
}

#[test]
fn a_full_lab_on_the_three_engines_with_no_counters() {
    let site = Site::new();
    let matrix = format!(
        "engines: {VERSIONS:?}\ndatabases: {{ generate: 16MB }}\nconfig: {{ TempCacheLimit: 100M }}"
    );
    let outcome = site.lab(&matrix, "lab").exits(0);
    outcome.says(&["diskperf -y", "administrator"]).prints(&[
        "n/a",
        "cold-unconfirmed",
        "Windows only",
    ]);
    assert!(
        outcome.stdout.is_ascii() && outcome.stdout.lines().all(|line| line.len() <= 100),
        "{}",
        outcome.stdout
    );

    let results = site.results("lab");
    assert_eq!(
        results.column("engines", "build"),
        ["WI-V3.0.14.33856", "WI-V4.0.7.3271", "WI-V5.0.4.1812"]
    );
    assert_eq!(results.column("copies", "ods"), ["12.0", "13.0", "13.1"]);
    assert!(
        results
            .list("copies")
            .iter()
            .all(|copy| number(copy, "old_versions") > 4000.0)
    );
    assert_eq!(results.runs().len(), 12);
    for (engine, operation) in VERSIONS.iter().flat_map(|engine| {
        ["validate", "online-validate", "backup", "sweep"].map(|operation| (engine, operation))
    }) {
        let run = results.run(engine, operation, "cold");
        assert!(
            run["status"] == "ok"
                && number(run, "seconds") > 0.0
                && flags(run) == ["cold-unconfirmed"],
            "{run}"
        );
        assert!(
            [
                "disk_reads",
                "disk_read_bytes",
                "engine_reads",
                "cpu_seconds"
            ]
            .iter()
            .all(|counter| run[counter].is_null()),
            "{run}"
        );
    }
    assert_holds(
        &site.read("lab/report.md"),
        &[
            "gfix -v -full, cold (cold-unconfirmed)",
            "no counters",
            "disk: reads/s · KB/read",
        ],
    );
}

#[test]
fn a_zeroed_page_is_corruption() {
    let site = Site::new();
    let files = VERSIONS.map(|version| site.create(version, &format!("{version}.FDB")));
    files
        .iter()
        .for_each(|file| zero_page_with(file, b"row 2468"));
    let before = files.each_ref().map(|file| sha256(file));
    let matrix = format!(
        "engines: {VERSIONS:?}\ndatabases: {{ files: [3.0.14.FDB, 4.0.7.FDB, 5.0.4.FDB] }}\n\
         operations: [validate, online-validate]"
    );
    site.lab(&matrix, "lab").exits(3);
    let results = site.results("lab");
    assert!(
        results.runs().len() == 6
            && results
                .runs()
                .iter()
                .all(|run| flags(run).contains(&"corruption"))
    );
    assert_eq!(files.each_ref().map(|file| sha256(file)), before);
}

#[test]
fn an_official_zip_runs_through_its_tools_and_a_hung_tool_is_ended_with_its_children() {
    let site = Site::new();
    let mut files = runtime_of(&kit_in(&site.wheels(), "5.0.4"));
    files.extend(["gfix.exe", "gbak.exe", "fbsvcmgr.exe"].map(|tool| {
        (
            tool.to_owned(),
            fs::read(built("examples/stand-in.exe")).unwrap(),
        )
    }));
    files.push((
        "plugins/fblab.exe".to_owned(),
        fs::read(built("fblab.exe")).unwrap(),
    ));
    site.write(
        "kits/Firebird-5.0.4.1812-0-windows-x64.zip",
        support::zipped(files),
    );
    site.create("5.0.4", "A.FDB");
    let engines = "[5.0.4, { name: two, version: 5.0.4, workers: 2 }]";
    site.write(
        "m.yaml",
        format!("engines: {engines}\ndatabases: A.FDB\nrounds: 1"),
    );
    let mut lab = site.wine(&["run", "m.yaml", "--out", "lab"]);
    lab.env("FIREBIRD", "C:\\elsewhere")
        .env("FIREBIRD_BOOT_BUILD", "1")
        .env("ISC_PASSWORD", "secret")
        .exits(0);
    let results = site.results("lab");
    assert_eq!(results.column("engines", "via"), ["tools"; 2]);
    for run in results.runs() {
        assert_holds(
            &site.read(&format!(
                "lab/runs/{}/output.txt",
                run["id"].as_str().unwrap()
            )),
            &["stand-in for"],
        );
    }

    site.write(
        "m.yaml",
        "engines: 5.0.4\ndatabases: A.FDB\nrounds: 1\noperations: [mend, sweep]\ntimeout: 15s",
    );
    site.wine(&["run", "m.yaml", "--out", "hung"]).exits(3);
    assert_eq!(
        site.results("hung").column("runs", "status"),
        ["timeout", "ok"]
    );
    let is_waiting = |process: fs::DirEntry| {
        fs::read(process.path().join("cmdline"))
            .is_ok_and(|line| String::from_utf8_lossy(&line).contains("gfix.exe\0wait"))
    };
    assert!(!fs::read_dir("/proc").unwrap().flatten().any(is_waiting));
}

#[test]
fn a_running_firebird_of_the_same_version_is_neither_met_nor_disturbed() {
    let site = Site::new();
    site.write("one.sql", "create table t (id integer);");
    for version in VERSIONS {
        let installed = site.install(version);
        let mut service = site.serve(&installed, &format!("LIVE{version}.FDB"));

        // The trap is real: an unchanged engine with its own lock folder cannot run beside it.
        fs::create_dir_all(site.path("other-lock")).unwrap();
        let mut second = site.engine(&installed, &site.path("other-lock"), "SECOND.FDB");
        second.exits(3).says(&["Wrong file for memory mapping"]);

        let hashes = || {
            files_below(&installed)
                .iter()
                .filter(|file| !file.starts_with(installed.join("lock")))
                .map(|file| sha256(file))
                .collect::<Vec<_>>()
        };
        let before = hashes();
        site.write(
            "m.yaml",
            format!(
                "engines: {{ kit: Firebird {version} }}\ndatabases: {{ generate: {{ sql: one.sql \
                 }} }}\nrounds: 1"
            ),
        );
        site.wine(&["run", "m.yaml"]).exits(0);
        assert!(service.is_alive());
        assert_eq!(hashes(), before);
        service.stop();
    }
}

#[test]
fn paths_with_spaces_other_scripts_and_great_length() {
    let site = Site::new();
    let far = format!("Иван Петров/{}", ["a long name for a folder"; 12].join("/"));
    site.write(
        &format!("{far}/база.fdb"),
        fs::read(site.create("3.0.14", "A.FDB")).unwrap(),
    );
    site.write(
        &format!("{far}/kit.zip"),
        fs::read(kit_in(&site.wheels(), "3.0.14")).unwrap(),
    );
    site.write(
        &format!("{far}/m.yaml"),
        format!(
            "engines: [{{ kit: kit.zip }}, {{ kit: '{}' }}]\ndatabases: .\\база.fdb\nrounds: 1",
            windows_path(&kit_in(&site.wheels(), "5.0.4"))
        ),
    );
    let lab = |work: &str| {
        site.wine(&[
            "run",
            &format!("{far}/m.yaml"),
            "--kits",
            &format!("{far}/kits"),
            "--out",
            &format!("{far}/lab"),
            "--work",
            work,
        ])
    };
    lab("Иван")
        .exits(2)
        .says(&["code page (1252), which has no `И`", "--work"]);
    lab(&far.replace("Иван Петров", "plain"))
        .exits(2)
        .says(&["no long paths"]);
    lab("\\\\localhost\\share\\work")
        .exits(2)
        .says(&["network share"]);
    lab(&windows_path(&site.path("Jürgen's wörk #1"))).exits(0);
    assert!(
        site.results(&format!("{far}/lab"))
            .runs()
            .iter()
            .all(|run| run["status"] == "ok" && run["database"] == "база")
    );
}

#[test]
fn the_probes_and_the_doctor_run_and_claim_nothing_without_counters() {
    let site = Site::new();
    let modes = [
        "sync#1",
        "overlapped#1",
        "unbuffered#1",
        "prefetch#2",
        "unconfirmed",
        "no trial is confirmed to be cold",
    ];
    site.wine(&["probe", "read-ahead", "--size", "2MB"])
        .exits(0)
        .prints(&modes);
    let file = site.write("live.fdb", vec![7; 64 << 20]);
    let before = sha256(&file);
    site.wine(&["probe", "read-ahead", "live.fdb"])
        .exits(0)
        .prints(&modes);
    site.wine(&["probe", "parallel", "live.fdb", "--trials", "1"])
        .exits(0)
        .prints(&["sequential hint", "do not show whether"]);
    assert_eq!(sha256(&file), before);
    site.wine(&["doctor", "--format", "md"]).exits(0).prints(&[
        "| disk counters | warning |",
        "diskperf -y",
        "| eviction | unknown |",
    ]);
    site.write(
        "f.log",
        "\r\nA\tThu Mar 29 01:59:00 2026\r\n\tDatabase: O\r\n\tValidation started\r\n\r\nA\tThu \
         Mar 29 03:01:00 2026\r\n\tDatabase: O\r\n\tValidation finished",
    );
    site.wine(&["logs", "f.log", "--zone", "Europe/Berlin"])
        .exits(0)
        .prints(&["A O validation 2026-03-28 1 120 s"]);
}

/// Only the header says 32-bit: no such engine can be had or run here.
#[test]
fn a_32_bit_kit_needs_its_tools_and_mixing_draws_a_warning() {
    let site = Site::new();
    for (name, machine) in [("x86.zip", 0x14c_u16), ("x64.zip", 0x8664)] {
        let mut files = runtime_of(&kit_in(&site.wheels(), "3.0.14"));
        let engine = &mut files
            .iter_mut()
            .find(|(name, _)| name.ends_with("engine12.dll"))
            .unwrap()
            .1;
        let at = usize::from(u16::from_le_bytes([engine[0x3c], engine[0x3d]])) + 4;
        engine[at..at + 2].copy_from_slice(&machine.to_le_bytes());
        files.extend(
            ["gfix.exe", "gbak.exe", "fbsvcmgr.exe", "isql.exe"]
                .map(|tool| (tool.to_owned(), Vec::new())),
        );
        site.write(name, support::zipped(files));
    }
    let matrix = "engines: [{ kit: x86.zip }, { kit: x64.zip }]\ndatabases: { generate: 16MB }\n";
    site.write("m.yaml", matrix);
    site.wine(&["run", "m.yaml", "--dry-run"])
        .exits(0)
        .says(&["32-bit and 64-bit kits are mixed"])
        .prints(&["via tools"])
        .never_says("error");
    site.write("m.yaml", format!("{matrix}via: services"));
    site.wine(&["run", "m.yaml"])
        .exits(2)
        .says(&["the windows-x86 kit of `x86.zip` works only through its tools"]);
}

#[test]
fn the_nightly_script_runs_and_its_lab_makes_a_bundle_with_no_path_in_it() {
    let site = Site::new();
    let five = fs::read(kit_in(&site.wheels(), "5.0.4")).unwrap();
    site.write("kits/five.whl", &five);
    site.write("Snapshots/TONIGHT.whl", &five);
    site.write("fblab.exe", fs::read(built("fblab.exe")).unwrap());
    site.write(
        "nightly.cmd",
        include_str!("../../examples/nightly/nightly.cmd"),
    );
    site.write(
        "nightly.yaml",
        "engines: [5.0.4, { kit: 'Snapshots\\tonight*' }]\ndatabases: { generate: 16MB }\n\
         operations: validate\nrounds: 1",
    );
    let mut script = Command::new("wine");
    script
        .args(["cmd", "/c", "nightly.cmd"])
        .current_dir(site.path(""))
        .stdin(Stdio::null())
        .env("FBLAB_FETCH", "none")
        .exits(0);
    assert_holds(
        &site.read("nightly.log"),
        &["tonight* against 5.0.4", "From 1 lab", "Nothing to remove"],
    );
    let lab = files_below(&site.path("reports"))
        .into_iter()
        .find(|file| file.ends_with("journal.jsonl"))
        .unwrap();
    site.wine(&["bundle", &windows_path(&lab)]).exits(0);
    let mut zip = zip::ZipArchive::new(fs::File::open(site.path("bundle.zip")).unwrap()).unwrap();
    let all: String = (0..zip.len())
        .map(|index| std::io::read_to_string(zip.by_index(index).unwrap()).unwrap())
        .collect();
    assert!(
        all.contains("Validation finished") && !all.to_uppercase().contains("Z:\\"),
        "{all}"
    );
    site.wine(&["replay", "bundle.zip"])
        .exits(0)
        .prints(&["Replay: 1 "]);
}
