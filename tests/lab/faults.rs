//! Signals, crashes, hangs and other labs.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::Duration;

use crate::engines::ROWS;
use crate::processes::{
    CRASH, crash, engines_of, stop_in_any_way, stuck_lab, wait_for, wait_until_no_engine_runs,
};
use crate::support::{Finish, Outcome, Site, UNDER_WINE, flags, kit_in, number};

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
        assert_eq!(
            (outcome.code, statuses(&site)),
            (Some(130), vec!["ok".to_owned()])
        );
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
    assert_eq!(
        (outcome.code, statuses(&site)),
        (Some(3), ["ok", "failed", "ok"].map(str::to_owned).to_vec())
    );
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
            && site.path(&format!("lab/runs/{id}/firebird.log")).exists()
    );
    assert!(engines_of(&site, driver).is_empty());
}

#[test]
fn a_crash_during_untimed_work_repeats_that_work() {
    let site = Site::new();
    let mut lab = site.lab(
        "engines: 5.0.4\ndatabases: { generate: 16MB }\noperations: validate",
        "lab",
    );
    let mut lab = lab
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut steps = BufReader::new(lab.stderr.take().unwrap())
        .lines()
        .map(Result::unwrap);
    assert!(steps.any(|line| line.starts_with("Restoring")));
    wait_for(|| crate::engines::copies(&site).pop());
    crash(wait_for(|| engines_of(&site, lab.id()).pop()));
    assert!(
        steps
            .collect::<String>()
            .contains("crashed during untimed work")
    );
    assert!(lab.wait().unwrap().success());
    assert_eq!(
        (
            statuses(&site),
            site.results("lab").column("copies", "records")
        ),
        (vec!["ok".to_owned()], vec![41_409.into()])
    );
}

#[test]
fn resume_repeats_nothing_reads_a_torn_journal_and_refuses_what_changed() {
    let site = Site::new();
    let firebird = site.firebird("5.0.4");
    let source = firebird.create("a.fdb", ROWS);
    fs::copy(kit_in(&site.wheels(), "5.0.4"), site.path("kit.zip")).unwrap();
    let matrix = "engines: { kit: kit.zip }\ndatabases: a.fdb\noperations: validate\nconfig_file: \
         site.conf\n";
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

    let refused = |file: &str, content: Vec<u8>, cause: &str| {
        let (original, modified) = (
            fs::read(site.path(file)).unwrap(),
            site.path(file).metadata().unwrap().modified().unwrap(),
        );
        site.write(file, content);
        site.bare(&["run", "--resume", "lab"])
            .exits(2)
            .says(&[cause]);
        fs::File::options()
            .write(true)
            .open(site.write(file, original))
            .unwrap()
            .set_modified(modified)
            .unwrap();
    };
    refused(
        "m.yaml",
        format!("{matrix}margin: 5%").into(),
        "the matrix, or a script or config file that it names, has changed",
    );
    refused(
        "site.conf",
        "TempCacheLimit = 2G".into(),
        "the matrix, or a script",
    );
    refused(
        "kit.zip",
        fs::read(kit_in(&site.tool_kits(), "5.0.4")).unwrap(),
        "the kit of `kit.zip` has changed",
    );
    refused(
        "a.fdb",
        [fs::read(&source).unwrap(), vec![0; 8192]].concat(),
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
        site.write(
            &format!("kits/{version}.whl"),
            fs::read(kit_in(&site.wheels(), version)).unwrap(),
        );
    }
    site.write(
        "m.yaml",
        "engines: [3.0.14, 5.0.4]\ndatabases: { generate: 16MB }\nrounds: 8",
    );
    let mut random = fastrand::Rng::with_seed(5);
    let (mut recorded, mut killed_at) = (String::new(), Vec::new());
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
        let mut steps = BufReader::new(lab.stderr.take().unwrap())
            .lines()
            .map(Result::unwrap);
        killed_at.push(
            steps
                .find(|line| stage_of(line) >= Some(stage))
                .unwrap_or_else(|| panic!("{killed_at:#?}")),
        );
        std::thread::sleep(Duration::from_millis(random.u64(..200)));
        stop_in_any_way(&mut lab, &mut random);
        wait_until_no_engine_runs(&site, lab.id());
        let journal = fs::read_to_string(site.path("lab/journal.jsonl")).unwrap_or_default();
        assert!(journal.starts_with(&recorded));
        recorded = journal[..journal.rfind('\n').map_or(0, |last| last + 1)].to_owned();
    }
    let is_hit = |stage| killed_at.iter().any(|line| stage_of(line) == Some(stage));
    assert!(
        [0, 3, RUNNING].into_iter().all(is_hit) && recorded.matches("{\"run\"").count() >= 9,
        "{killed_at:#?}"
    );

    site.bare(&["run", "m.yaml", "--resume", "lab"]).exits(0);
    let results = site.results("lab");
    assert!(
        site.read("lab/journal.jsonl").starts_with(&recorded) && results.0["finished"].is_string()
    );
    assert_eq!(
        results.column("runs", "id"),
        (1..=results.list("runs").len())
            .map(|number| format!("R{number}"))
            .collect::<Vec<_>>()
    );
    assert_eq!(results.runs().len(), 64);
    assert!(
        results
            .runs()
            .chunks(2)
            .all(|pair| pair[0]["repeat"] == pair[1]["repeat"]
                && pair[0]["round"] == pair[1]["round"])
    );
    assert!(
        results
            .list("copies")
            .iter()
            .all(|copy| copy["records"] == 41_409 && copy["old_versions"] == 4140)
    );
    for run in results.runs() {
        let first = results.run(
            run["engine"].as_str().unwrap(),
            run["operation"].as_str().unwrap(),
            "cold",
        );
        assert!(run["status"] == "ok" && flags(run).is_empty(), "{run}");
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
