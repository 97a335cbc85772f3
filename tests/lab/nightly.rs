//! Reruns, snapshots and `history`.

use std::fs;
use std::time::{Duration, SystemTime};

use crate::engines::{ROWS, copies};
use crate::fixtures::open_to_write;
use crate::support::{Finish, Outcome, Site, assert_fits_a_terminal, assert_holds};

#[test]
#[cfg_attr(
    any(all(windows, feature = "wine"), not(feature = "long-tests")),
    ignore = "long, and needs counters"
)]
fn sixteen_labs_show_the_night_on_which_the_file_cache_was_switched_off() {
    let site = Site::new();
    // Warm, because the step is then several times the noise of any machine.
    let matrix = |config: &str| {
        format!(
            "engines: [5.0.4, {{ name: other, version: 5.0.4, config: {{ {config} }} }}]\n\
             databases: {{ generate: 48MB }}\n\
             operations: validate\n\
             cache: warm"
        )
    };
    for night in 1..=16 {
        let config = if night > 8 {
            "FileSystemCacheThreshold: 0"
        } else {
            ""
        };
        site.write("m.yaml", matrix(config));
        // Beside the step, one stalled run in two could put its night on the other side.
        let rounds = if [8, 9].contains(&night) {
            "--rounds=12"
        } else {
            "--rounds=2"
        };
        let outcome = site
            .fblab(&[
                "run",
                "m.yaml",
                rounds,
                "--out",
                &format!("reports/night-{night}"),
            ])
            .exits(0);
        assert_eq!(outcome.stderr.contains("Restoring"), night == 1);
        if night == 8 {
            site.bare(&["history", "--fail-on", "slower"])
                .exits(4)
                .says(&["too few nights"]);
        }
    }
    let history = site.bare(&["history", "--format", "json"]).exits(0).json();
    let shifts = history["series"][0]["change_points"].as_array().unwrap();
    let shift = shifts
        .iter()
        .find(|shift| shift["lab"] == "night-9")
        .unwrap_or_else(|| panic!("{history:#}"));
    assert_eq!(shift["direction"], "slower");
    assert_eq!(shift["new_findings"][0], "file-cache-bypassed");

    let told = [
        "the ratio went from",
        "V5.0.4.1812 before and after",
        "FileSystemCacheThreshold from not set to 0",
    ];
    let table = site
        .bare(&[
            "history",
            "--recent",
            "8",
            "--fail-on",
            "file-cache-bypassed",
        ])
        .exits(1);
    table.prints(&told);
    assert_fits_a_terminal(&table.stdout);
    let page = site.read("reports/history.html");
    assert_holds(&page, &told);
    assert_holds(
        &page,
        &[
            r#"<g class="slower">"#,
            r#"class="mark e1""#,
            "baseline's own time",
        ],
    );
    assert_eq!(shift["recent"], false);

    site.write("reports/history.html", "mine");
    site.write("reports/torn/journal.jsonl", "{\"run\":{}}\n{}\n");
    site.bare(&["history"])
        .exits(0)
        .says(&["fblab did not write it"])
        .prints(&["torn is left out", "comes from 16 labs"]);
    assert_eq!(site.read("reports/history.html"), "mine");
}

fn deliver_snapshot(site: &Site, version: &str, name: &str, hours_ago: u64) {
    let file = site.write_wheel(&format!("snap [x]/{name}"), version);
    let time = SystemTime::now() - Duration::from_hours(hours_ago);
    open_to_write(&file).set_modified(time).unwrap();
}

#[test]
fn a_new_snapshot_or_source_is_noticed_and_replaces_its_old_copies() {
    let site = Site::without_counters();
    let three = site.firebird("3.0.14");
    three.create("a.fdb", ROWS);
    three.back_up("a.fdb", "a.fbk");
    site.write(
        "m.yaml",
        "engines: { kit: 'snap [x]/build-*' }\n\
         databases: a.fbk\n\
         operations: validate\n\
         rounds: 2",
    );
    let night = |out: &str| site.bare(&["run", "m.yaml", "--out", out]);
    night("none")
        .exits(2)
        .says(&["no archive or folder matches"]);
    deliver_snapshot(&site, "4.0.7", "build-b.zip", 5);
    site.write("snap [x]/build-b.sha256", "newer, and no kit");
    night("first").exits(0).never_says("has changed");

    // A lab that was interrupted goes on with the build that it began with.
    deliver_snapshot(&site, "5.0.4", "build-a.zip", 1);
    let journal = site.read("first/journal.jsonl");
    site.write(
        "first/journal.jsonl",
        &journal[..journal.rfind("{\"run\"").unwrap()],
    );
    site.bare(&["run", "--resume", "first"])
        .exits(0)
        .never_says("Restoring");

    night("second")
        .exits(0)
        .says(&["The kit of `build-*` has changed", "V5.0.4"]);
    assert_eq!(
        site.results("second").column("engines", "kit"),
        ["build-a.zip"]
    );
    assert_eq!(
        fs::read_dir(site.path("kits/.unpacked"))
            .unwrap()
            .filter(|entry| entry.as_ref().unwrap().path().join("kit.json").exists())
            .count(),
        1
    );
    three.change("a.fdb", "insert into t values (-1, 'new'); commit;");
    three.back_up("a.fdb", "a.fbk");
    night("third")
        .exits(0)
        .says(&["The source of `a` has changed"])
        .never_says("The kit of");
    assert_eq!(site.results("third").column("copies", "records"), [5001]);
    assert_eq!(copies(&site).len(), 1);
}

#[test]
#[cfg_attr(not(feature = "long-tests"), ignore = "long")]
fn a_snapshot_that_equals_another_engine_or_becomes_the_oldest_is_noticed_once() {
    let site = Site::without_counters();
    site.write_wheel("kits/4.0.7.whl", "4.0.7");
    // With 3.0.14 it makes the backup, so 4.0.7 has a second copy for as long as that lasts.
    for (other, version, is_noticed, kept) in [
        ("4.0.7, ", "4.0.7", false, 1),
        ("", "5.0.4", true, 2),
        ("", "5.0.4", false, 2),
        ("4.0.7, ", "3.0.14", true, 3),
        ("4.0.7, ", "4.0.7", true, 1),
    ] {
        let engines = format!("engines: [{other}{{ name: tonight, kit: 'build-*' }}]");
        site.write(
            "m.yaml",
            format!("{engines}\ndatabases: {{ generate: 16MB }}\noperations: validate\nrounds: 1"),
        );
        site.write_wheel("build-1.zip", version);
        let said = site.bare(&["run", "m.yaml"]).exits(0).stderr;
        let says_so = said.contains("The kit of `tonight` has changed");
        assert_eq!(says_so, is_noticed, "{said}");
        assert_eq!(copies(&site).len(), kept, "{said}");
    }
}

fn thin_old_labs(site: &Site) -> Outcome {
    site.bare(&[
        "clean",
        "--older-than",
        "30d",
        "--keep",
        "1",
        "--keep-journals",
    ])
    .exits(0)
}

#[test]
fn retention_can_leave_what_the_history_needs() {
    let site = Site::without_counters();
    for day in ["20200101", "20200102"] {
        let journal = crate::fleets::SAMPLE.replacen(
            "\"started\":\"2026-12-25",
            &format!("\"started\":\"2020-01-{}", &day[6..]),
            1,
        );
        site.write(&format!("reports/{day}-000000-lab/journal.jsonl"), journal);
        site.write(&format!("reports/{day}-000000-lab/runs/R1/output.txt"), "");
    }
    thin_old_labs(&site).prints(&["Removed all but the journal of", "20200101"]);
    thin_old_labs(&site).says(&["Nothing to remove"]);
    assert!(!site.path("reports/20200101-000000-lab/runs").exists());
    assert!(site.path("reports/20200102-000000-lab/runs").exists());
    site.bare(&["history"])
        .exits(0)
        .prints(&["comes from 2 labs"]);
}
