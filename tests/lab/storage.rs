//! The probes and the doctor, on the real disk.

use serde_json::Value;

use crate::fixtures::{modified, open_to_write};
use crate::support::files::{file_name, sha256};
use crate::support::{Finish, Outcome, Site, number};

fn json(site: &Site, arguments: &[&str]) -> Value {
    site.bare(arguments)
        .args(["--format", "json"])
        .exits(0)
        .json()
}

fn items<'a>(value: &'a Value, list: &str) -> &'a [Value] {
    value[list].as_array().unwrap()
}

#[test]
#[cfg_attr(all(windows, feature = "wine"), ignore = "needs eviction and counters")]
fn only_buffered_reads_coalesce_and_the_storage_line_fits_a_matrix() {
    let site = Site::new();
    let probe = json(&site, &["probe", "read-ahead", "--size", "32MB"]);
    let trials = items(&probe, "trials");
    let modes: Vec<&Value> = trials.iter().map(|trial| &trial["mode"]).collect();
    assert_eq!(modes.len(), 10, "{probe}");
    assert!(modes.iter().eq(modes.iter().rev()), "{probe}");
    assert!(trials.iter().all(|trial| trial["cold"] == true), "{probe}");
    assert!(number(&trials[0], "coalesce") >= 10.0, "{probe}");
    assert!(
        trials[1..3]
            .iter()
            .all(|trial| (0.9..1.1).contains(&number(trial, "coalesce"))),
        "{probe}"
    );
    assert_eq!(trials[3]["mode"], "prefetch", "{probe}");
    assert!(number(&trials[3], "kb_per_read") > 60.0, "{probe}");
    assert!(!site.path("work/fblab-data").exists());

    let table = site
        .bare(&["probe", "read-ahead", "--size", "4MB", "--trials", "1"])
        .exits(0);
    table.prints(&["mode seconds MB/s disk reads KB/read coalesce"]);
    site.write(
        "m.yaml",
        format!(
            "engines: 5.0.4\ndatabases: {{ generate: 16MB }}\n{}",
            table.stdout.lines().last().unwrap()
        ),
    );
    assert!(site.read("m.yaml").contains("storage: "));
    site.fblab(&["run", "m.yaml", "--dry-run"]).exits(0);
}

#[test]
#[cfg_attr(all(windows, feature = "wine"), ignore = "needs counters")]
fn a_given_file_is_never_written_locked_or_evicted_and_cached_regions_are_told() {
    let site = Site::new();
    let mut content = vec![0; 64 << 20];
    fastrand::fill(&mut content);
    let path = site.write("live.fdb", content);
    let hash = sha256(&path);
    let time = modified(&path);
    let held = open_to_write(&path);
    held.sync_all().unwrap();
    #[cfg(unix)]
    held.lock().unwrap();

    // The second probe finds the same regions still cached.
    for _ in 0..2 {
        let probe = json(&site, &["probe", "read-ahead", "live.fdb", "--trials", "1"]);
        assert_eq!(
            items(&probe, "trials")
                .iter()
                .map(|trial| trial["cold"].as_bool().unwrap())
                .collect::<Vec<_>>(),
            [false, false, true, false, true]
        );
    }
    let parallel = json(&site, &["probe", "parallel", "live.fdb", "--trials", "1"]);
    assert_eq!(parallel["workers"], "unknown", "{parallel}");
    assert_eq!(parallel["modes"][0]["pairs"], 0, "{parallel}");
    assert_eq!(parallel["modes"][4]["pairs"], 1, "{parallel}");
    assert_eq!(sha256(&path), hash);
    assert_eq!(modified(&path), time);
    assert!(!site.path("work").exists());
    site.bare(&["probe", "read-ahead", "live.fdb", "--size", "16MB"])
        .exits(2)
        .says(&["10 fresh regions of 16.0 MB need 200 MB"]);

    #[cfg(target_os = "linux")]
    {
        rustix::fs::fadvise(&held, 0, None, rustix::fs::Advice::DontNeed).unwrap();
        let probe = json(
            &site,
            &[
                "probe",
                "read-ahead",
                "live.fdb",
                "--trials",
                "1",
                "--size",
                "8MB",
                "--start",
                "8MB",
            ],
        );
        assert!(
            items(&probe, "trials")
                .iter()
                .all(|trial| trial["cold"] == true),
            "{probe}"
        );
        assert_eq!(probe["unread_from"], 58 << 20, "{probe}");
    }
}

#[test]
#[cfg_attr(all(windows, feature = "wine"), ignore = "needs eviction and counters")]
fn the_parallel_probe_has_cold_pairs_and_an_interval_for_every_mode() {
    let site = Site::new();
    let probe = json(
        &site,
        &[
            "probe",
            "parallel",
            "--size",
            "2MB",
            "--trials",
            "3",
            "--threads",
            "3",
        ],
    );
    assert_eq!(items(&probe, "modes").len(), 6);
    for mode in items(&probe, "modes") {
        assert_eq!(mode["pairs"], 3, "{mode}");
        assert!(number(mode, "low") <= number(mode, "ratio"), "{mode}");
        assert!(number(mode, "ratio") <= number(mode, "high"), "{mode}");
        assert!(
            items(mode, "serial")
                .iter()
                .chain(items(mode, "parallel"))
                .all(|trial| trial["cold"] == true && trial["bytes"] == 6 << 20),
            "{mode}"
        );
    }
    site.bare(&[
        "probe", "parallel", "--size", "1MB", "--trials", "1", "--format", "md",
    ])
    .exits(0)
    .prints(&["| sequential hint | one large |", "do not show whether"]);
}

#[test]
#[cfg_attr(all(windows, feature = "wine"), ignore = "needs eviction and counters")]
fn the_doctor_proves_eviction_and_counters_and_gives_every_other_line_a_remedy() {
    let site = Site::new();
    site.write("m.yaml", "engines: 5.0.4\ndatabases: { generate: 16MB }");
    let diagnosis = json(
        &site,
        &[
            "doctor",
            "m.yaml",
            "--kits",
            site.wheels().to_str().unwrap(),
        ],
    );
    let checks = items(&diagnosis, "checks");
    let status =
        |name: &str| checks.iter().find(|check| check["name"] == name).unwrap()["status"].clone();
    assert_eq!(
        [
            "disk counters",
            "eviction",
            "free space",
            "size against RAM"
        ]
        .map(status),
        ["ok"; 4],
        "{diagnosis}"
    );
    if cfg!(windows) {
        let own = [
            "job counters",
            "system counters",
            "folder rights",
            "staying awake",
            "kit start",
        ];
        assert_eq!(own.map(status), ["ok"; 5], "{diagnosis}");
    }
    assert_eq!(
        checks.len(),
        if cfg!(windows) { 18 } else { 13 },
        "{diagnosis}"
    );
    assert!(
        checks
            .iter()
            .all(|check| check["status"] == "ok" || check["remedy"].is_string()),
        "{diagnosis}"
    );

    site.write(
        "m.yaml",
        "engines: 5.0.4\ndatabases: { generate: 4TB }\ncache: warm",
    );
    site.fblab(&["doctor", "m.yaml", "--format", "md"])
        .exits(2)
        .prints(&["| free space | problem |", "| size against RAM | warning |"]);
}

#[test]
#[cfg_attr(not(feature = "long-tests"), ignore = "long")]
fn the_doctors_json_has_no_private_name() {
    let site = Site::without_counters();
    site.firebird("5.0.4").create("zq_source.fdb", "");
    site.write_wheel("kits/zq_kit.zip", "5.0.4");
    site.write("kits/zq_broken.zip", "PK");
    site.write(
        "zq_good.yaml",
        "engines: { kit: kits/zq_kit.zip }\ndatabases: zq_source.fdb",
    );
    site.write(
        "zq_bad.yaml",
        "engines: { kit: kits/zq_broken.zip }\ndatabases: zq_missing.fdb",
    );
    let host = sysinfo::System::host_name().unwrap().to_lowercase();
    let folder = file_name(&site.path("")).to_lowercase();
    for matrix in [None, Some("zq_good.yaml"), Some("zq_bad.yaml")] {
        let mut doctor = site.bare(&["doctor", "--work", "zq_work", "--format", "json"]);
        let text = Outcome::from(doctor.args(matrix).output().unwrap())
            .stdout
            .to_lowercase();
        assert!(text.contains("\"eviction\""), "{text}");
        assert!(
            ["zq", &format!("\"{host}\""), &folder]
                .iter()
                .all(|name| !text.contains(name)),
            "{text}"
        );
    }
    site.bare(&["doctor", "zq_bad.yaml"])
        .exits(2)
        .prints(&["zq_missing"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_lab_carries_the_quick_checks_warnings_into_its_report() {
    let site = Site::new();
    // A program is known only by its name, so any that waits will do.
    std::fs::copy("/bin/cat", site.path("fb_smp_server")).unwrap();
    let mut neighbour = std::process::Command::new(site.path("fb_smp_server"))
        .stdin(std::process::Stdio::piped())
        .spawn()
        .unwrap();
    site.lab(
        "engines: 5.0.4\ndatabases: { generate: 16MB }\noperations: validate",
        "lab",
    )
    .exits(0)
    .says(&["fb_smp_server"]);
    drop(neighbour.stdin.take());
    neighbour.wait().unwrap();
    crate::support::assert_holds(
        &site.read("lab/report.md"),
        &["Other Firebird:", "fb_smp_server"],
    );
}
