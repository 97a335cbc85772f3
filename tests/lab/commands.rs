//! `compare`, `init`, `report`, `clean` and `--dry-run`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use crate::engines::{ROWS, copies};
use crate::support::files::{file_name, files_below};
use crate::support::{Finish, Outcome, Site, assert_fits_a_terminal, assert_holds, number};

fn report(site: &Site, lab: &str, format: &str) -> String {
    site.bare(&["report", lab, "--format", format])
        .exits(0)
        .stdout
}

fn journals(site: &Site) -> Vec<PathBuf> {
    let mut files = files_below(&site.path("reports"));
    files.retain(|file| file.ends_with("journal.jsonl"));
    files
}

#[test]
fn compare_judges_the_statements_of_each_script_that_it_is_given() {
    let site = Site::without_counters();
    site.firebird("3.0.14").create("orders.fdb", ROWS);
    // Its name is also that of a built-in operation.
    site.write("backup.sql", "select count(*) from t;");
    site.write("reserved.sql", "select id as local from t where id = 1;");
    site.fblab(&["compare", "orders.fdb", "3.0.14", "5.0.4"])
        .args(["--sql", "backup.sql", "--sql", "reserved.sql"])
        .args(["--rounds", "1", "--out", "lab"])
        .exits(3);
    let results = site.results("lab");
    assert_eq!(
        results.column("comparisons", "operation"),
        ["script-1", "script-2"]
    );
    let findings = results.column("comparisons", "findings");
    assert!(!findings[0].to_string().contains("statement-fails"));
    assert!(findings[1].to_string().contains("statement-fails"));
}

#[test]
fn compare_saves_a_matrix_that_runs_again_and_reports_are_a_function_of_the_folder() {
    let site = Site::new();
    site.firebird("3.0.14").create("my orders.fdb", ROWS);
    site.write("site.conf", "DefaultDbCachePages = 4000");
    let outcome = site
        .fblab(&[
            "compare",
            "my orders.fdb",
            "3.0.14",
            "5.0",
            "--config",
            "site.conf",
            "--rounds",
            "2",
            "--out",
            "lab",
        ])
        .exits(0);
    assert_fits_a_terminal(&outcome.stdout);
    assert!(!outcome.stdout.contains('\x1b'));
    assert!(!outcome.stderr.contains('\x1b'));
    assert_eq!(
        site.results("lab").column("copies", "page_buffers"),
        [4000; 2]
    );
    site.fblab(&[
        "run",
        "lab/matrix.yaml",
        "--only",
        "validate",
        "--out",
        "again",
    ])
    .exits(0)
    .never_says("Restoring");
    assert_eq!(site.results("again").runs().len(), 4);

    assert_eq!(report(&site, "lab", "md"), site.read("lab/report.md"));
    assert_eq!(report(&site, "lab", "json"), site.read("lab/results.json"));
    assert_eq!(report(&site, "lab", "html"), site.read("lab/report.html"));
    site.write("sent/results.json", site.read("lab/results.json"));
    assert_eq!(report(&site, "sent", "md"), site.read("lab/report.md"));
    assert_holds(
        &report(&site, "lab", "md"),
        &[
            "| run | engine | operation | time | disk: reads/s · KB/read · MB/s | engine page \
             reads/s | engine reads per disk read |",
            "V5.0.4.1812",
            "via services",
            "DefaultDbCachePages = 4000",
            "only, because Firebird's I/O differs",
        ],
    );
    assert_fits_a_terminal(&report(&site, "lab", "table"));

    let mut closed = site
        .bare(&["report", "lab"])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    drop(closed.stdout.take());
    let output = closed.wait_with_output().unwrap();
    assert!(output.status.success());
    assert!(output.stderr.is_empty());
}

#[test]
fn the_csv_has_a_row_for_each_run_and_its_rates_agree() {
    let site = Site::new();
    site.write(
        "lab/results.json",
        include_str!("../stored/results-1/results.json"),
    );
    let results = site.results("lab");
    let csv = report(&site, "lab", "csv");
    let rows: Vec<std::collections::HashMap<String, String>> =
        csv::Reader::from_reader(csv.as_bytes())
            .deserialize()
            .map(Result::unwrap)
            .collect();
    assert_eq!(rows.len(), results.list("runs").len());
    for (row, run) in rows.iter().zip(results.list("runs")) {
        let cell = |name: &str| row[name].parse::<f64>().unwrap();
        assert_eq!(cell("seconds"), number(run, "seconds"));
        let mb_per_second = cell("disk_reads_per_second") * cell("kb_per_read") / 1024.0;
        assert!((mb_per_second / cell("mb_per_second") - 1.0).abs() < 0.001);
    }
}

#[test]
fn a_labs_copy_of_its_matrix_runs_with_relative_paths_and_compare_chooses_any_operation() {
    let site = Site::without_counters();
    site.firebird("3.0.14").create("a.fdb", ROWS);
    site.write("plans/site.conf", "DefaultDbCachePages = 4000");
    site.write(
        "plans/m.yaml",
        "engines: 3.0.14\n\
         databases: ../a.fdb\n\
         config_file: site.conf\n\
         operations: validate\n\
         rounds: 1",
    );
    for (matrix, out) in [
        ("plans/m.yaml", "reports/one"),
        ("reports/one/matrix.yaml", "two"),
        ("two/matrix.yaml", "three"),
    ] {
        site.fblab(&["run", matrix, "--out", out]).exits(0);
        assert_eq!(site.results(out).column("copies", "page_buffers"), [4000]);
    }
    site.fblab(&[
        "compare", "a.fdb", "3.0.14", "5.0.4", "--only", "restore", "--rounds", "1", "--out", "lab",
    ])
    .exits(0);
    assert_eq!(
        site.results("lab").column("comparisons", "operation"),
        ["restore"]
    );
    site.fblab(&["run", "--resume", "lab"]).exits(0);
}

#[test]
fn results_of_format_1_give_the_report_of_their_journal() {
    let site = Site::without_counters();
    site.write(
        "lab/results.json",
        include_str!("../stored/results-1/results.json"),
    );
    site.write("journal/journal.jsonl", crate::fleets::SAMPLE);
    let printed = report(&site, "lab", "md");
    assert_eq!(printed, report(&site, "journal", "md"));
    assert!(printed.contains("| R80 |"), "{printed}");
}

#[test]
fn a_field_of_a_newer_fblab_is_passed_over_and_a_word_of_one_is_refused() {
    let site = Site::without_counters();
    let with_flags = |flags| crate::fleets::SAMPLE.replacen("\"flags\":[]", flags, 1);
    site.write(
        "field/journal.jsonl",
        with_flags("\"flags\":[],\"joules\":7"),
    );
    site.bare(&["report", "field"]).exits(0).prints(&["3.0"]);
    site.write(
        "word/journal.jsonl",
        with_flags("\"flags\":[\"throttled\"]"),
    );
    site.bare(&["report", "word"])
        .exits(2)
        .says(&["throttled", "or a newer one"]);
}

#[test]
fn init_writes_a_matrix_for_official_kits_and_never_overwrites() {
    let site = Site::without_counters();
    site.bare(&["init"]).exits(0);
    site.bare(&["run", "matrix.yaml", "--dry-run"])
        .env_remove("FBLAB_FETCH")
        .exits(0)
        .prints(&["to fetch from the Firebird project", "via tools"]);
    site.write("matrix.yaml", "mine");
    site.bare(&["init"]).exits(2).says(&["already exists"]);
    assert_eq!(site.read("matrix.yaml"), "mine");
}

#[test]
fn a_dry_run_of_every_shipped_matrix_prints_the_plan_and_writes_nothing() {
    let site = Site::without_counters();
    let three = site.firebird("3.0.14");
    let shipped = files_below(&Path::new(env!("CARGO_MANIFEST_DIR")).join("matrices"));
    for file in &shipped {
        fs::copy(file, site.path(&file_name(file))).unwrap();
    }
    // What the template tells its user to supply.
    three.create("production.fdb", ROWS);
    three.back_up("production.fdb", "production.fbk");
    site.write(
        "firebird.conf",
        "DefaultDbCachePages = 128K\nFileSystemCacheThreshold = 100M\n",
    );
    let before = files_below(&site.path(""));
    let matrices: Vec<_> = shipped
        .iter()
        .filter(|file| file.extension().unwrap() == "yaml")
        .collect();
    assert!(matrices.len() >= 4);
    for matrix in matrices {
        let name = matrix.file_name().unwrap().to_str().unwrap();
        // The incident's lab may need more space than this machine has, which is exit 2 after the
        // plan.
        let mut dry_run = site.bare(&["run", name, "--dry-run"]);
        dry_run.env_remove("FBLAB_FETCH");
        let outcome = Outcome::from(dry_run.output().unwrap());
        outcome.prints(&["(dry run)", "Disk space needed"]);
        assert!(
            outcome.code == Some(0) || outcome.stderr.contains("the lab needs"),
            "{}",
            outcome.stderr
        );
    }
    assert_eq!(files_below(&site.path("")), before);
}

#[test]
fn clean_frees_copies_and_old_labs_and_nothing_else() {
    let site = Site::without_counters();
    site.write("rows.sql", ROWS);
    site.write(
        "m.yaml",
        "engines: 5.0.4\n\
         databases: { generate: { sql: rows.sql } }\n\
         operations: validate\n\
         rounds: 1",
    );
    let users = [
        "work/mine.fdb",
        "work/copies/mine.fdb",
        "reports/20200101-000000-notes/mine.txt",
    ];
    for name in users {
        site.write(name, "mine");
    }
    for arguments in [
        &["run", "m.yaml"][..],
        &["run", "m.yaml"],
        &["run", "m.yaml", "--out", "reports/named"],
    ] {
        site.fblab(arguments).exits(0);
    }
    let all = journals(&site);
    site.bare(&["clean", "--keep", "0", "--dry-run"])
        .exits(0)
        .prints(&["Would remove the lab", "Would remove the cached copies"]);
    site.bare(&["clean", "--older-than", "1d", "--keep-copies"])
        .exits(0)
        .says(&["Nothing to remove"]);
    assert_eq!(journals(&site).len(), 3);
    assert_eq!(copies(&site).len(), 1);
    site.bare(&["clean", "--work", "other"])
        .exits(0)
        .says(&["Copies also lie in"]);
    site.bare(&["clean", "--keep", "1"]).exits(0);
    assert_eq!(journals(&site), all[1..]);
    assert_eq!(copies(&site).len(), 0);
    assert!(users.iter().all(|name| site.path(name).exists()));
}

#[test]
fn a_file_or_folder_in_the_wrong_place_gets_the_right_hint() {
    let site = Site::without_counters();
    site.write("reports/one/journal.jsonl", crate::fleets::SAMPLE);
    site.bare(&["bundle", "reports/one"]).exits(0);
    for (arguments, hint) in [
        (&["run", "bundle.zip"][..], "use `fblab replay`"),
        (&["report", "bundle.zip"], "use `fblab replay`"),
        (&["run", "reports/one"], "That is a lab"),
        (&["bundle", "reports"], "one."),
        (
            &["compare", "3.0.14", "5.0.4", "4.0.7"],
            "the source comes first",
        ),
    ] {
        site.bare(arguments).exits(2).says(&[hint]);
    }
}
