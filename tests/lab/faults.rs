//! Signals, crashes, hangs, full disks and other labs.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

use crate::engines::ROWS;
use crate::support::{Finish, Outcome, Site, flags, kit_in, number};

const ENDLESS: &str = "select 1 from rdb$database;\nset term ^;\nexecute block as declare i bigint = 0; begin while (i >= 0) do i = i + 1; end^";

pub fn signal(pid: u32, signal: Signal) {
    kill_process(Pid::from_raw(pid as i32).unwrap(), signal).unwrap();
}

/// The processes whose command line names this site's work folder and holds `part`. Only our own labs start those.
pub fn engines(site: &Site, part: &str) -> Vec<u32> {
    let work = site.path("work").display().to_string();
    let is_ours = |pid: &u32| {
        fs::read(format!("/proc/{pid}/cmdline"))
            .is_ok_and(|line| [&*work, part].iter().all(|text| String::from_utf8_lossy(&line).contains(text)))
    };
    fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
        .filter(is_ours)
        .collect()
}

#[track_caller]
pub fn wait_for<T>(mut condition: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        match condition() {
            Some(value) => return value,
            None => assert!(start.elapsed() < Duration::from_secs(120), "it never happened"),
        }
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// A lab whose second run never ends, with the engine of that run.
pub fn stuck_lab(site: &Site, more: &str) -> (Child, u32) {
    site.write("rows.sql", ROWS);
    site.write("endless.sql", ENDLESS);
    let matrix = format!(
        "engines: 5.0.4\ndatabases: {{ generate: {{ sql: rows.sql }} }}\noperations: [validate, {{ sql: endless.sql }}, sweep]\n{more}"
    );
    let lab = site.lab(&matrix, "lab").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    (lab, wait_for(|| engines(site, "output/copy.fdb").pop()))
}

fn statuses(site: &Site) -> Vec<String> {
    site.results("lab").runs().iter().map(|run| run["status"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_signal_ends_the_engine_and_keeps_the_finished_runs() {
    for sent in [Signal::INT, Signal::TERM, Signal::KILL] {
        let site = Site::new();
        let (lab, _) = stuck_lab(&site, "");
        signal(lab.id(), sent);
        let outcome = Outcome::from(lab.wait_with_output().unwrap());
        wait_for(|| engines(&site, "").is_empty().then_some(()));
        if sent != Signal::KILL {
            assert_eq!((outcome.code, statuses(&site)), (Some(130), vec!["ok".to_owned()]));
            outcome.says(&["fblab run --resume"]);
        }
        site.bare(&["report", "lab"]).exits(0).prints(&["unfinished: it has 1 of 3 runs", "gfix -v -full, cold"]);
    }
}

#[test]
fn a_crash_or_a_timeout_fails_that_run_alone_and_a_second_lab_is_told_who_holds_the_folder() {
    let site = Site::new();
    let (lab, engine) = stuck_lab(&site, "name: first");
    site.fblab(&["run", "m.yaml"]).exits(2).says(&[&format!("held by the lab `first` (process {}", lab.id())]);
    site.bare(&["clean"]).exits(2).says(&["held by the lab `first`"]);
    signal(engine, Signal::ABORT);
    let outcome = Outcome::from(lab.wait_with_output().unwrap());
    assert_eq!((outcome.code, statuses(&site)), (Some(3), ["ok", "failed", "ok"].map(str::to_owned).to_vec()));
    outcome.prints(&["the engine crashed (signal: 6"]);
    drop(site);

    let site = Site::new();
    assert_eq!(stuck_lab(&site, "timeout: 15s").0.wait_with_output().unwrap().status.code(), Some(3));
    assert_eq!(statuses(&site), ["ok", "timeout", "ok"]);
    let id = site.results("lab").runs()[1]["id"].as_str().unwrap().to_owned();
    assert!(
        site.read(&format!("lab/runs/{id}/output.txt")).contains("RDB$DATABASE NATURAL")
            && site.path(&format!("lab/runs/{id}/firebird.log")).exists()
    );
    assert!(engines(&site, "").is_empty());
}

#[test]
fn a_crash_during_untimed_work_repeats_that_work() {
    let site = Site::new();
    let mut lab = site.lab("engines: 5.0.4\ndatabases: { generate: 16MB }\noperations: validate", "lab");
    let lab = lab.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    signal(wait_for(|| engines(&site, "{\"restore\"").pop()), Signal::ABORT);
    Outcome::from(lab.wait_with_output().unwrap()).says(&["crashed during untimed work"]);
    assert_eq!(
        (statuses(&site), site.results("lab").column("copies", "records")),
        (vec!["ok".to_owned()], vec![41_409.into()])
    );
}

#[test]
fn resume_repeats_nothing_reads_a_torn_journal_and_refuses_what_changed() {
    let site = Site::new();
    let firebird = site.firebird("5.0.4");
    let source = firebird.create("a.fdb", ROWS);
    fs::copy(kit_in(&site.wheels(), "5.0.4"), site.path("kit.zip")).unwrap();
    let matrix = "engines: { kit: kit.zip }\ndatabases: a.fdb\noperations: validate\nconfig_file: site.conf\n";
    site.write("m.yaml", matrix);
    site.write("site.conf", "TempCacheLimit = 1G");
    site.bare(&["run", "m.yaml", "--rounds", "3", "--out", "lab"]).exits(0);
    let journal = site.read("lab/journal.jsonl");
    let last_run = journal.rfind("{\"run\"").unwrap();
    site.write("lab/journal.jsonl", &journal[..last_run + 99]);
    site.bare(&["report", "lab"]).exits(0).prints(&["gfix -v -full"]);

    let refused = |file: &str, content: Vec<u8>, cause: &str| {
        let (original, modified) =
            (fs::read(site.path(file)).unwrap(), site.path(file).metadata().unwrap().modified().unwrap());
        site.write(file, content);
        site.bare(&["run", "--resume", "lab"]).exits(2).says(&[cause]);
        fs::File::options().write(true).open(site.write(file, original)).unwrap().set_modified(modified).unwrap();
    };
    refused(
        "m.yaml",
        format!("{matrix}margin: 5%").into(),
        "the matrix, or a script or config file that it names, has changed",
    );
    refused("site.conf", "TempCacheLimit = 2G".into(), "the matrix, or a script");
    refused("kit.zip", fs::read(kit_in(&site.tool_kits(), "5.0.4")).unwrap(), "the kit of `kit.zip` has changed");
    refused("a.fdb", [fs::read(&source).unwrap(), vec![0; 8192]].concat(), "the source of `a` has changed");
    site.bare(&["run", "--resume", "lab", "--rounds", "4"]).exits(2).says(&["--rounds or --only differs"]);

    site.bare(&["run", "--resume", "lab"]).exits(0).never_says("Restoring");
    assert!(site.read("lab/journal.jsonl").starts_with(&journal[..last_run]));
    assert_eq!(site.results("lab").runs().iter().map(|run| number(run, "round")).collect::<Vec<_>>(), [1.0, 2.0, 3.0]);
}

/// The steps of a lab in their order. The last is a finished run.
const STAGES: [&str; 9] =
    ["Unpacking", "Generating", "Backing up", "Restoring", "Counting", "Sweeping", "Ageing", "Surveying", "R"];
const RUNNING: usize = STAGES.len() - 1;

fn stage_of(line: &str) -> Option<usize> {
    let first = line.split(' ').next()?.trim_end_matches(|c: char| c.is_ascii_digit() || c == '/');
    STAGES.iter().position(|stage| stage.split(' ').next() == Some(first))
}

#[test]
fn a_lab_that_is_killed_twenty_times_ends_complete_and_correct() {
    let site = Site::new();
    for version in ["3.0.14", "5.0.4"] {
        site.write(&format!("kits/{version}.whl"), fs::read(kit_in(&site.wheels(), version)).unwrap());
    }
    site.write("m.yaml", "engines: [3.0.14, 5.0.4]\ndatabases: { generate: 16MB }\nrounds: 8");
    let mut random = fastrand::Rng::with_seed(5);
    let (mut recorded, mut killed_at) = (String::new(), Vec::new());
    // Each kill comes shortly after its stage or a later one began, so they spread in the same way on any machine.
    for stage in [0, 0, 1, 2, 3, 3, 4, 5, 6, 6, 7].into_iter().chain([RUNNING; 9]) {
        let mut lab = site
            .bare(&["run", "m.yaml", "--resume", "lab"])
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut steps = BufReader::new(lab.stderr.take().unwrap()).lines().map(Result::unwrap);
        killed_at.push(steps.find(|line| stage_of(line) >= Some(stage)).unwrap_or_else(|| panic!("{killed_at:#?}")));
        std::thread::sleep(Duration::from_millis(random.u64(..200)));
        signal(lab.id(), [Signal::KILL, Signal::KILL, Signal::TERM, Signal::INT][random.usize(..4)]);
        assert!(
            matches!(lab.wait().unwrap().code(), None | Some(130)),
            "{killed_at:?} {:?}",
            steps.collect::<Vec<_>>()
        );
        wait_for(|| engines(&site, "").is_empty().then_some(()));
        let journal = fs::read_to_string(site.path("lab/journal.jsonl")).unwrap_or_default();
        assert!(journal.starts_with(&recorded));
        recorded = journal[..journal.rfind('\n').map_or(0, |last| last + 1)].to_owned();
    }
    let is_hit = |stage| killed_at.iter().any(|line| stage_of(line) == Some(stage));
    assert!([0, 3, RUNNING].into_iter().all(is_hit) && recorded.matches("{\"run\"").count() >= 9, "{killed_at:#?}");

    site.bare(&["run", "m.yaml", "--resume", "lab"]).exits(0);
    let results = site.results("lab");
    assert!(site.read("lab/journal.jsonl").starts_with(&recorded) && results.0["finished"].is_string());
    assert_eq!(
        results.column("runs", "id"),
        (1..=results.list("runs").len()).map(|number| format!("R{number}")).collect::<Vec<_>>()
    );
    assert_eq!(results.runs().len(), 64);
    assert!(
        results
            .runs()
            .chunks(2)
            .all(|pair| pair[0]["repeat"] == pair[1]["repeat"] && pair[0]["round"] == pair[1]["round"])
    );
    assert!(results.list("copies").iter().all(|copy| copy["records"] == 41_409 && copy["old_versions"] == 4140));
    for run in results.runs() {
        let first = results.run(run["engine"].as_str().unwrap(), run["operation"].as_str().unwrap(), "cold");
        assert!(
            run["status"] == "ok"
                && flags(run).is_empty()
                && (number(run, "engine_reads") / number(first, "engine_reads") - 1.0).abs() < 0.1,
            "{run}\n{first}"
        );
    }
    assert_eq!(site.bare(&["report", "lab", "--format", "md"]).exits(0).stdout, site.read("lab/report.md"));
}

/// Runs `lab` where the folder `small` is a tmpfs of `size`. The mount is private to that process and ends with it.
fn with_small_disk(site: &Site, size: &str, lab: &Command) -> Command {
    fs::create_dir_all(site.path("small")).unwrap();
    let mut command = Command::new("unshare");
    command.args([
        "--map-root-user",
        "--mount",
        "sh",
        "-c",
        &format!("mount -t tmpfs -o size={size} small small && exec \"$@\""),
        "sh",
    ]);
    command.arg(lab.get_program()).args(lab.get_args()).current_dir(site.path("")).env("FBLAB_FETCH", "none");
    command
}

#[test]
fn space_is_estimated_up_front_and_running_out_keeps_the_finished_runs() {
    let site = Site::new();
    let work_on_small =
        |matrix: &str, size| with_small_disk(&site, size, site.lab(matrix, "lab").args(["--work", "small"])).exits(2);
    work_on_small("engines: 5.0.4\ndatabases: { generate: 16MB }", "1g")
        .says(&["is in memory (tmpfs), where nothing can be cold"]);
    work_on_small("engines: 5.0.4\ndatabases: { generate: 1GB }\ncache: warm", "100m")
        .says(&["the lab needs", "100 MB is free"])
        .never_says("Generating");

    // The size of a scripted database is not known beforehand.
    site.write("rows.sql", ROWS.replace("5000", "200000"));
    let scripted = "engines: 5.0.4\ndatabases: { generate: { sql: rows.sql } }\noperations: [validate, backup]\n";
    work_on_small(&format!("{scripted}cache: warm"), "70m").says(&["The disk is full"]);
    for via in ["tools", "services"] {
        let lab = site.lab_with_tools(&format!("{scripted}backup_to: small\nvia: {via}"), via);
        with_small_disk(&site, "4m", &lab)
            .exits(3)
            .says(&["is full", "--resume"])
            .prints(&["unfinished: it has 1 of 2 runs"]);
        site.bare(&["run", "--resume", via]).exits(0);
        assert!(
            site.results(via).runs().len() == 2 && site.results(via).runs().iter().all(|run| run["status"] == "ok")
        );
    }
}
