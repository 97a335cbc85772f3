//! `fblab logs`, on logs that real engines wrote and on made-up ones with production's oddities.

use jiff::civil::DateTime;
use serde_json::{Value, json};

use crate::support::{Finish, Site, VERSIONS, number};

fn logs(site: &Site, arguments: &[&str]) -> Value {
    site.bare(&["logs", "--format", "json"])
        .args(arguments)
        .exits(0)
        .json()
}

fn utf_16_with_bom(text: &str) -> Vec<u8> {
    format!("\u{feff}{text}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect()
}

#[test]
#[cfg_attr(not(feature = "long-tests"), ignore = "long")]
fn durations_from_the_three_engines_own_logs_match_the_clock() {
    let site = Site::new();
    // Small pages past the cache, with forced writes, make the passes last some seconds.
    let matrix = format!(
        "engines: {VERSIONS:?}\n\
         databases: {{ generate: 64MB, page_size: 4096 }}\n\
         operations: [validate, sweep]\n\
         config: {{ FileSystemCacheThreshold: 0 }}"
    );
    site.lab(&matrix, "lab").exits(0);
    for run in site.results("lab").runs() {
        let log = format!("lab/runs/{}/firebird.log", run["id"].as_str().unwrap());
        let found = logs(&site, &[&log]);
        let [night] = &found["nights"].as_array().unwrap()[..] else {
            panic!("{found}")
        };
        let job = if run["operation"] == "sweep" {
            "sweep"
        } else {
            "validation"
        };
        assert_eq!(night["passes"], 1, "{found}");
        assert_eq!(night["job"], job, "{found}");
        // The log has whole seconds, and leaves out the engine's start and its last writes, which
        // can take any time.
        assert!(
            number(night, "mean_seconds") < number(run, "seconds") + 1.0,
            "{night}\n{run}"
        );
        let text = site.read(&log).replace('\r', "");
        // An engine also logs other things, such as a missing library.
        let times: Vec<_> = text
            .split("\n\n")
            .filter(|entry| entry.contains("\tValidation ") || entry.contains("\tSweep is "))
            .map(|entry| entry.trim().lines().next().unwrap())
            .map(|header| header.split_once('\t').unwrap().1)
            .map(|time| DateTime::strptime("%a %b %e %T %Y", time.trim()).unwrap())
            .collect();
        assert_eq!(times.len(), 2, "{text}");
        assert_eq!(
            number(night, "mean_seconds"),
            times[times.len() - 1]
                .duration_since(times[0])
                .as_secs_f64(),
            "{text}"
        );
    }
}

fn validation(host: &str, at: &str, database: &str, what: &str) -> String {
    format!("\r\n{host}\tThu {at} 2026\r\n\tDatabase: {database}\r\n\tValidation {what}\r\n\r\n")
}

fn sweep(at: &str, what: &str) -> String {
    format!(
        "\n\
         linux1\tThu {at} 2026\n\
         \tSweep is {what}\n\
         \tDatabase \"/db/Größe.fdb\" \n\
         \tOIT 1, OAT 2, OST 2, Next 3\n\n"
    )
}

const DONE: &str = "finished: 0 errors, 0 warnings, 0 fixed";

#[test]
fn the_production_table_from_untidy_logs() {
    let site = Site::without_counters();
    let m = "D:\\DB\\М.FDB";
    let other = "other";
    let windows = [
        validation("APP45", "Sep  1 00:00:05", m, DONE),
        validation("APP45 (Server)", "Sep  1 23:59:00", m, "started"),
        validation("APP45", "Sep  1 23:59:30", other, "started"),
        "\r\n\
         APP45\tThu Sep 02 00:00:01 2026\r\n\
         \tINET/inet_error: read errno = 10054\r\n\r\n\
         torn li\r\n"
            .into(),
        validation("APP45 (Server)", "Sep 02 00:01:10", m, DONE),
        validation("APP45", "Sep  2 00:02:00", other, "aborted"),
        // Killed, and never ended.
        validation("APP45", "Sep  3 01:00:00", m, "started"),
        validation("APP45", "Sep  4 01:00:00", m, "started"),
        validation("APP45", "Sep  4 01:02:20", m, DONE),
        // Two side by side.
        validation("APP45", "Sep  5 01:00:00", m, "started"),
        validation("APP45", "Sep  5 01:00:09", m, "started"),
        validation("APP45", "Sep  5 01:00:10", m, DONE),
        validation("APP45", "Sep  5 01:09:00", m, DONE),
        validation("App45", "Sep 11 01:00:00", "d:\\db\\м.fdb", "started"),
        validation("App45", "Sep 11 01:19:27", "d:\\db\\м.fdb", DONE),
        validation("APP45", "Sep 12 01:00:00", m, "started"),
    ];
    let windows = windows.concat();
    let (encoded, _, _) = encoding_rs::WINDOWS_1251.encode(&windows);
    site.write("app45.log", encoded);
    let linux = [
        sweep("Mar 29 01:59:00", "started by SYSDBA"),
        sweep("Mar 29 03:01:00", "finished"),
    ]
    .concat();
    site.write("linux.log", utf_16_with_bom(&linux));

    let arguments = [
        "app45.log",
        "linux.log",
        "./app45.log",
        "--encoding",
        "1251",
        "--zone",
        "CET",
    ];
    let table = site
        .bare(&["logs", "--split", "2026-09-10"])
        .args(arguments)
        .exits(0);
    table.prints(&[
        "APP45 D:\\DB\\М.FDB validation 2 + 1 135 s 1,167 s 8.6",
        "linux1 /db/Größe.fdb sweep 1 + 0 120 s n/a n/a",
    ]);
    let found = logs(&site, &arguments);
    assert_eq!(
        found["skipped"],
        json!({
            "unfinished": 2,
            "aborted": 1,
            "ends_without_start": 1,
            "overlapping": 2,
            "clock_set_back": 0,
            "stray_lines": 1,
        })
    );
    let nights: Vec<_> = found["nights"]
        .as_array()
        .unwrap()
        .iter()
        .map(|night| {
            (
                night["night"].as_str().unwrap(),
                number(night, "mean_seconds"),
            )
        })
        .collect();
    assert_eq!(
        nights,
        [
            ("2026-09-01", 130.0),
            ("2026-09-03", 140.0),
            ("2026-09-10", 1167.0),
            ("2026-03-28", 120.0)
        ]
    );

    site.write("notes.txt", "hello");
    site.bare(&["logs", "notes.txt"])
        .exits(2)
        .says(&["is not a firebird.log"]);
    site.bare(&["logs", "app45.log", "--split", "10/09/2026"])
        .exits(2)
        .says(&["write it as 2026-09-10"]);
}
