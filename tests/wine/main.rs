//! The Windows build on the real Windows engines, under Wine. `.ci/windows/test.sh` builds it and
//! runs these. Wine proves the pipeline and the handling of missing counters; it cannot prove
//! eviction, counters or the power plan.

mod conditions;
#[path = "../support/mod.rs"]
mod support;
mod windows;

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::support::files::{
    Entry, files_below, kit_in, runtime_of, sha256, zero_page_with, zipped,
};
use crate::support::{Finish, Site, VERSIONS, assert_fits_a_terminal, assert_holds, flags, number};
use crate::windows::{TOOLS, built, windows_path};

#[test]
fn a_full_lab_on_the_three_engines_with_no_counters() {
    let site = Site::new();
    let matrix = format!(
        "engines: {VERSIONS:?}\n\
         databases: {{ generate: 16MB }}\n\
         config: {{ TempCacheLimit: 100M }}"
    );
    let outcome = site.lab(&matrix, "lab").exits(0);
    outcome.says(&["diskperf -y", "administrator"]).prints(&[
        "n/a",
        "cold-unconfirmed",
        "Windows only",
    ]);
    assert!(outcome.stdout.is_ascii(), "{}", outcome.stdout);
    assert_fits_a_terminal(&outcome.stdout);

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
    for engine in VERSIONS {
        for operation in ["validate", "online-validate", "backup", "sweep"] {
            let run = results.run(engine, operation, "cold");
            assert_eq!(run["status"], "ok", "{run}");
            assert!(number(run, "seconds") > 0.0, "{run}");
            assert_eq!(flags(run), ["cold-unconfirmed"], "{run}");
            for counter in [
                "disk_reads",
                "disk_read_bytes",
                "engine_reads",
                "cpu_seconds",
            ] {
                assert!(run[counter].is_null(), "{run}");
            }
        }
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
    let mut files = Vec::new();
    for version in VERSIONS {
        let file = site.create(version, &format!("{version}.FDB"));
        zero_page_with(&file, b"row 2468");
        files.push(file);
    }
    let before: Vec<_> = files.iter().map(|file| sha256(file)).collect();
    let matrix = format!(
        "engines: {VERSIONS:?}\n\
         databases: {{ files: [3.0.14.FDB, 4.0.7.FDB, 5.0.4.FDB] }}\n\
         operations: [validate, online-validate]"
    );
    site.lab(&matrix, "lab").exits(3);
    let results = site.results("lab");
    assert_eq!(results.runs().len(), 6);
    assert!(
        results
            .runs()
            .iter()
            .all(|run| flags(run).contains(&"corruption"))
    );
    let after: Vec<_> = files.iter().map(|file| sha256(file)).collect();
    assert_eq!(after, before);
}

/// Whether a process is the child that the stand-in starts when it hangs.
fn is_waiting(process: fs::DirEntry) -> bool {
    fs::read(process.path().join("cmdline"))
        .is_ok_and(|line| String::from_utf8_lossy(&line).contains("gfix.exe\0wait"))
}

#[test]
fn an_official_zip_runs_through_its_tools_and_a_hung_tool_is_ended_with_its_children() {
    let site = Site::new();
    let mut files = runtime_of(&kit_in(&site.wheels(), "5.0.4"));
    let stand_in = fs::read(built("examples/stand-in.exe")).unwrap();
    files.extend(TOOLS.map(|tool| Entry::new(tool, stand_in.clone())));
    let fblab = fs::read(built("fblab.exe")).unwrap();
    files.push(Entry::new("plugins/fblab.exe", fblab));
    site.write("kits/Firebird-5.0.4.1812-0-windows-x64.zip", zipped(files));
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
        assert_holds(&site.evidence(run, "output.txt"), &["stand-in for"]);
    }

    site.write(
        "m.yaml",
        "engines: 5.0.4\n\
         databases: A.FDB\n\
         rounds: 1\n\
         operations: [mend, sweep]\n\
         timeout: 15s",
    );
    site.wine(&["run", "m.yaml", "--out", "hung"]).exits(3);
    assert_eq!(
        site.results("hung").column("runs", "status"),
        ["timeout", "ok"]
    );
    assert!(!fs::read_dir("/proc").unwrap().flatten().any(is_waiting));
}

fn hashes_without_locks(root: &Path) -> Vec<String> {
    files_below(root)
        .iter()
        .filter(|file| !file.starts_with(root.join("lock")))
        .map(|file| sha256(file))
        .collect()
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

        let before = hashes_without_locks(&installed);
        site.write(
            "m.yaml",
            format!(
                "engines: {{ kit: Firebird {version} }}\n\
                 databases: {{ generate: {{ sql: one.sql }} }}\n\
                 rounds: 1"
            ),
        );
        site.wine(&["run", "m.yaml"]).exits(0);
        assert!(service.is_alive());
        assert_eq!(hashes_without_locks(&installed), before);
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
            "engines: [{{ kit: kit.zip }}, {{ kit: '{}' }}]\n\
             databases: .\\база.fdb\n\
             rounds: 1",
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
        "\r\n\
         A\tThu Mar 29 01:59:00 2026\r\n\
         \tDatabase: O\r\n\
         \tValidation started\r\n\r\n\
         A\tThu Mar 29 03:01:00 2026\r\n\
         \tDatabase: O\r\n\
         \tValidation finished",
    );
    site.wine(&["logs", "f.log", "--zone", "Europe/Berlin"])
        .exits(0)
        .prints(&["A O validation 2026-03-28 1 120 s"]);
}

const IMAGE_FILE_MACHINE_I386: u16 = 0x14c;
const IMAGE_FILE_MACHINE_AMD64: u16 = 0x8664;

fn set_machine(library: &mut [u8], machine: u16) {
    const E_LFANEW: usize = 0x3c;
    let signature = u16::from_le_bytes([library[E_LFANEW], library[E_LFANEW + 1]]);
    let at = usize::from(signature) + b"PE\0\0".len();
    library[at..at + 2].copy_from_slice(&machine.to_le_bytes());
}

/// Only the header says 32-bit: no such engine can be had or run here.
#[test]
fn a_32_bit_kit_needs_its_tools_and_mixing_draws_a_warning() {
    let site = Site::new();
    for (name, machine) in [
        ("x86.zip", IMAGE_FILE_MACHINE_I386),
        ("x64.zip", IMAGE_FILE_MACHINE_AMD64),
    ] {
        let mut files = runtime_of(&kit_in(&site.wheels(), "3.0.14"));
        let engine = files
            .iter_mut()
            .find(|file| file.name.ends_with("engine12.dll"))
            .unwrap();
        set_machine(&mut engine.content, machine);
        files.extend(TOOLS.map(|tool| Entry::new(tool, "")));
        files.push(Entry::new("isql.exe", ""));
        site.write(name, zipped(files));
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
        "engines: [5.0.4, { kit: 'Snapshots\\tonight*' }]\n\
         databases: { generate: 16MB }\n\
         operations: validate\n\
         rounds: 1",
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
        &[
            "tonight* against 5.0.4",
            "comes from 1 lab",
            "Nothing to remove",
        ],
    );
    let lab = files_below(&site.path("reports"))
        .into_iter()
        .find(|file| file.ends_with("journal.jsonl"))
        .unwrap();
    site.wine(&["bundle", &windows_path(&lab)]).exits(0);
    let mut zip = zip::ZipArchive::new(fs::File::open(site.path("bundle.zip")).unwrap()).unwrap();
    let mut all = String::new();
    for index in 0..zip.len() {
        all += &std::io::read_to_string(zip.by_index(index).unwrap()).unwrap();
    }
    assert!(all.contains("Validation finished"), "{all}");
    assert!(!all.to_uppercase().contains("Z:\\"), "{all}");
    site.wine(&["replay", "bundle.zip"])
        .exits(0)
        .prints(&["Replay: 1 "]);
}
