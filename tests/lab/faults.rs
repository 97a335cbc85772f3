//! Signals, crashes, hangs and other labs.

use std::fs;
use std::process::Stdio;
use std::time::Duration;

use crate::engines::ROWS;
use crate::fixtures::{modified, open_to_write};
use crate::processes::{
    CRASH, crash, engines_of, stop_in_any_way, stuck_lab, wait_for, wait_until_no_engine_runs,
};
use crate::support::files::{PAGE_SIZE, kit_in};
use crate::support::{Finish, Outcome, Site, UNDER_WINE, flags, number, stderr_lines};

/// The rows of a generated database of 16 MB.
const GENERATED_RECORDS: u64 = 41_409;

fn statuses(site: &Site) -> Vec<String> {
    site.results("lab")
        .runs()
        .iter()
        .map(|run| run["status"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn a_kill_ends_the_engine_too_and_keeps_the_finished_runs() {
    let site = Site::new();
    let (mut lab, _) = stuck_lab(&site, "", "lab");
    lab.kill().unwrap();
    lab.wait().unwrap();
    wait_until_no_engine_runs(&site, lab.id());
    site.bare(&["report", "lab"])
        .exits(0)
        .prints(&["unfinished: it has 1 of 3 runs", "gfix -v -full, cold"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_signal_ends_the_engine_and_writes_the_reports() {
    use rustix::process::Signal;

    for sent in [Signal::INT, Signal::TERM] {
        let site = Site::new();
        let (lab, _) = stuck_lab(&site, "", "lab");
        let driver = lab.id();
        crate::processes::signal(driver, sent);
        let outcome = Outcome::from(lab.wait_with_output().unwrap());
        wait_until_no_engine_runs(&site, driver);
        assert_eq!(outcome.code, Some(130));
        assert_eq!(statuses(&site), ["ok"]);
        outcome
            .says(&["fblab run --resume"])
            .prints(&["unfinished: it has 1 of 3 runs"]);
    }
}

#[test]
fn a_crash_or_a_timeout_fails_that_run_alone_and_a_second_lab_is_told_who_holds_the_folder() {
    let site = Site::new();
    let (lab, engine) = stuck_lab(&site, "name: first", "lab");
    site.fblab(&["run", "m.yaml"])
        .exits(2)
        .says(&[&format!("held by the lab `first` (process {}", lab.id())]);
    site.bare(&["clean"])
        .exits(2)
        .says(&["held by the lab `first`"]);
    crash(engine);
    let outcome = Outcome::from(lab.wait_with_output().unwrap());
    assert_eq!(outcome.code, Some(3));
    assert_eq!(statuses(&site), ["ok", "failed", "ok"]);
    outcome.prints(&[CRASH]);
    drop(site);

    let site = Site::new();
    let (lab, _) = stuck_lab(&site, "timeout: 15s", "lab");
    let driver = lab.id();
    assert_eq!(lab.wait_with_output().unwrap().status.code(), Some(3));
    assert_eq!(statuses(&site), ["ok", "timeout", "ok"]);
    let id = site.results("lab").runs()[1]["id"]
        .as_str()
        .unwrap()
        .to_owned();
    assert!(
        site.read(&format!("lab/runs/{id}/output.txt"))
            .contains("RDB$DATABASE NATURAL")
    );
    assert!(site.path(&format!("lab/runs/{id}/firebird.log")).exists());
    assert!(engines_of(&site, driver).is_empty());
}

#[test]
fn a_crash_during_untimed_work_repeats_that_work() {
    let site = Site::without_counters();
    let mut lab = site.lab(
        "engines: 5.0.4\ndatabases: { generate: 16MB }\noperations: validate",
        "lab",
    );
    let mut lab = lab
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut steps = stderr_lines(&mut lab);
    assert!(steps.any(|line| line.starts_with("Restoring")));
    wait_for(|| crate::engines::copies(&site).pop());
    crash(wait_for(|| engines_of(&site, lab.id()).pop()));
    assert!(
        steps
            .collect::<String>()
            .contains("crashed during untimed work")
    );
    assert!(lab.wait().unwrap().success());
    assert_eq!(statuses(&site), ["ok"]);
    assert_eq!(
        site.results("lab").column("copies", "records"),
        [GENERATED_RECORDS]
    );
}

/// Asserts that `--resume` refuses while `file` has this content, and then puts the file back.
#[track_caller]
fn assert_resume_refuses(site: &Site, file: &str, content: Vec<u8>, cause: &str) {
    let path = site.path(file);
    let original = fs::read(&path).unwrap();
    let time = modified(&path);
    site.write(file, content);
    site.bare(&["run", "--resume", "lab"])
        .exits(2)
        .says(&[cause]);
    site.write(file, original);
    open_to_write(&path).set_modified(time).unwrap();
}

#[test]
fn resume_repeats_nothing_reads_a_torn_journal_and_refuses_what_changed() {
    let site = Site::new();
    let firebird = site.firebird("5.0.4");
    let source = firebird.create("a.fdb", ROWS);
    fs::copy(kit_in(&site.wheels(), "5.0.4"), site.path("kit.zip")).unwrap();
    let matrix = "\
        engines: { kit: kit.zip }\n\
        databases: a.fdb\n\
        operations: validate\n\
        config_file: site.conf\n";
    site.write("m.yaml", matrix);
    site.write("site.conf", "TempCacheLimit = 1G");
    site.bare(&["run", "m.yaml", "--rounds", "3", "--out", "lab"])
        .exits(0);
    let journal = site.read("lab/journal.jsonl");
    let last_run = journal.rfind("{\"run\"").unwrap();
    site.write("lab/journal.jsonl", &journal[..last_run + 99]);
    site.bare(&["report", "lab"])
        .exits(0)
        .prints(&["gfix -v -full"]);

    assert_resume_refuses(
        &site,
        "m.yaml",
        format!("{matrix}margin: 5%").into(),
        "the matrix, or a script or config file that it names, has changed",
    );
    assert_resume_refuses(
        &site,
        "site.conf",
        "TempCacheLimit = 2G".into(),
        "the matrix, or a script",
    );
    assert_resume_refuses(
        &site,
        "kit.zip",
        fs::read(kit_in(&site.tool_kits(), "5.0.4")).unwrap(),
        "the kit of `kit.zip` has changed",
    );
    assert_resume_refuses(
        &site,
        "a.fdb",
        [fs::read(&source).unwrap(), vec![0; PAGE_SIZE]].concat(),
        "the source of `a` has changed",
    );
    site.bare(&["run", "--resume", "lab", "--rounds", "4"])
        .exits(2)
        .says(&["--rounds or --only differs"]);

    site.bare(&["run", "--resume", "lab"])
        .exits(0)
        .never_says("Restoring");
    assert!(
        site.read("lab/journal.jsonl")
            .starts_with(&journal[..last_run])
    );
    assert_eq!(
        site.results("lab")
            .runs()
            .iter()
            .map(|run| number(run, "round"))
            .collect::<Vec<_>>(),
        [1.0, 2.0, 3.0]
    );
}

/// The steps of a lab in their order. The last is a finished run.
const STAGES: [&str; 9] = [
    "Unpacking",
    "Generating",
    "Backing up",
    "Restoring",
    "Counting",
    "Sweeping",
    "Ageing",
    "Surveying",
    "R",
];
const UNPACKING: usize = 0;
const RESTORING: usize = 3;
const RUNNING: usize = STAGES.len() - 1;

fn stage_of(line: &str) -> Option<usize> {
    let first = line
        .split(' ')
        .next()?
        .trim_end_matches(|c: char| c.is_ascii_digit() || c == '/');
    STAGES
        .iter()
        .position(|stage| stage.split(' ').next() == Some(first))
}

#[test]
fn a_lab_that_is_killed_twenty_times_ends_complete_and_correct() {
    let site = Site::new();
    for version in ["3.0.14", "5.0.4"] {
        site.write_wheel(&format!("kits/{version}.whl"), version);
    }
    site.write(
        "m.yaml",
        "engines: [3.0.14, 5.0.4]\ndatabases: { generate: 16MB }\nrounds: 8",
    );
    let mut random = fastrand::Rng::with_seed(5);
    let mut recorded = String::new();
    let mut killed_at = Vec::new();
    // Each kill comes shortly after its stage or a later one began, so they spread in the same way
    // on any machine.
    for stage in [0, 0, 1, 2, 3, 3, 4, 5, 6, 6, 7]
        .into_iter()
        .chain([RUNNING; 9])
    {
        let mut lab = site
            .bare(&["run", "m.yaml", "--resume", "lab"])
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut steps = stderr_lines(&mut lab);
        let step = steps
            .find(|line| stage_of(line) >= Some(stage))
            .unwrap_or_else(|| panic!("{killed_at:#?}"));
        killed_at.push(step);
        std::thread::sleep(Duration::from_millis(random.u64(..200)));
        stop_in_any_way(&mut lab, &mut random);
        wait_until_no_engine_runs(&site, lab.id());
        let journal = fs::read_to_string(site.path("lab/journal.jsonl")).unwrap_or_default();
        assert!(journal.starts_with(&recorded));
        recorded = journal[..journal.rfind('\n').map_or(0, |last| last + 1)].to_owned();
    }
    for stage in [UNPACKING, RESTORING, RUNNING] {
        let is_hit = killed_at.iter().any(|line| stage_of(line) == Some(stage));
        assert!(is_hit, "{killed_at:#?}");
    }
    assert!(recorded.matches("{\"run\"").count() >= 9, "{killed_at:#?}");

    site.bare(&["run", "m.yaml", "--resume", "lab"]).exits(0);
    let results = site.results("lab");
    assert!(site.read("lab/journal.jsonl").starts_with(&recorded));
    assert!(results.json["finished"].is_string());
    assert_eq!(
        results.column("runs", "id"),
        (1..=results.list("runs").len())
            .map(|number| format!("R{number}"))
            .collect::<Vec<_>>()
    );
    assert_eq!(results.runs().len(), 64);
    for pair in results.runs().chunks(2) {
        assert_eq!(pair[0]["repeat"], pair[1]["repeat"]);
        assert_eq!(pair[0]["round"], pair[1]["round"]);
    }
    for copy in results.list("copies") {
        assert_eq!(copy["records"], GENERATED_RECORDS);
        assert_eq!(copy["old_versions"], 4140);
    }
    for run in results.runs() {
        let first = results.run(
            run["engine"].as_str().unwrap(),
            run["operation"].as_str().unwrap(),
            "cold",
        );
        assert_eq!(run["status"], "ok", "{run}");
        assert!(flags(run).is_empty(), "{run}");
        // Every run of a case starts from the same data. Wine does not count an engine's reads.
        let start = if UNDER_WINE {
            "database_bytes"
        } else {
            "engine_reads"
        };
        assert!(
            (number(run, start) / number(first, start) - 1.0).abs() < 0.1,
            "{run}\n{first}"
        );
    }
    assert_eq!(
        site.bare(&["report", "lab", "--format", "md"])
            .exits(0)
            .stdout,
        site.read("lab/report.md")
    );
}
