//! A folder to run fblab in, and what a run of it left.

pub mod files;

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command};

use serde_json::Value;

pub const VERSIONS: [&str; 3] = ["3.0.14", "4.0.7", "5.0.4"];
const MAX_COLUMNS: usize = 100;

/// Under `target`, which is on a real disk where `/tmp` may not be. What tests fetch stays here
/// between runs.
pub fn cache() -> PathBuf {
    fs::create_dir_all(env!("CARGO_TARGET_TMPDIR")).unwrap();
    dunce::canonicalize(env!("CARGO_TARGET_TMPDIR")).unwrap()
}

/// Whether these tests themselves are a Windows program under Wine, which has no counters and no
/// real tools.
pub const UNDER_WINE: bool = cfg!(all(windows, feature = "wine"));

/// Disk counters cover the whole volume, so a test that needs them has the machine to itself.
pub struct Site {
    folder: PathBuf,
    /// Removes the folder, unless other tests share it.
    _own_folder: Option<tempfile::TempDir>,
    _locks: Vec<File>,
}

/// The machine to itself. Under Wine there are no counters to protect.
pub fn exclusive_turn() -> File {
    if UNDER_WINE {
        return shared_turn();
    }
    let _queue = lock("queue");
    lock("turn")
}

pub fn shared_turn() -> File {
    let _queue = lock("queue");
    let turn = lock_file("turn");
    turn.lock_shared().unwrap();
    turn
}

fn lock_file(name: &str) -> File {
    File::create(cache().join(format!("{name}.lock"))).unwrap()
}

/// Waits for the lock of this name, which other test processes share.
pub fn lock(name: &str) -> File {
    let file = lock_file(name);
    file.lock().unwrap();
    file
}

impl Site {
    pub fn new() -> Self {
        Self::with_turn(exclusive_turn())
    }

    /// A site in a folder of its own, which keeps `turn` until it is dropped.
    pub fn with_turn(turn: File) -> Self {
        let own_folder = tempfile::tempdir_in(cache()).unwrap();
        let site = Self::in_folder(own_folder.path().to_owned(), vec![turn]);
        Self {
            _own_folder: Some(own_folder),
            ..site
        }
    }

    pub fn in_folder(folder: PathBuf, locks: Vec<File>) -> Self {
        Self {
            folder,
            _own_folder: None,
            _locks: locks,
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder
            .join(name.replace('/', std::path::MAIN_SEPARATOR_STR))
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub fn read(&self, name: &str) -> String {
        let bytes = fs::read(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"));
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// A file that `run` left in the lab in the folder `lab`.
    pub fn evidence(&self, run: &Value, file: &str) -> String {
        self.read(&format!("lab/runs/{}/{file}", run["id"].as_str().unwrap()))
    }

    pub fn results(&self, lab: &str) -> Results {
        let text = self.read(&format!("{lab}/results.json"));
        Results {
            json: serde_json::from_str(&text).unwrap(),
        }
    }
}

/// How a program ended, and what it wrote.
pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<std::process::Output> for Outcome {
    fn from(output: std::process::Output) -> Self {
        Self {
            code: output.status.code(),
            stdout: text_of(&output.stdout),
            stderr: text_of(&output.stderr),
        }
    }
}

fn text_of(output: &[u8]) -> String {
    String::from_utf8_lossy(output).replace("\r\n", "\n")
}

/// The lines of a piped stderr, as they come.
pub fn stderr_lines(child: &mut Child) -> impl Iterator<Item = String> + use<> {
    let stderr = child.stderr.take().unwrap();
    BufReader::new(stderr).lines().map(Result::unwrap)
}

pub trait Finish {
    /// Runs the command to its end, and asserts its exit code.
    fn exits(&mut self, code: i32) -> Outcome;
}

impl Finish for Command {
    #[track_caller]
    fn exits(&mut self, code: i32) -> Outcome {
        let outcome = Outcome::from(self.output().unwrap());
        assert_eq!(
            outcome.code,
            Some(code),
            "{self:?}\n{}\n{}",
            outcome.stderr,
            outcome.stdout
        );
        outcome
    }
}

impl Outcome {
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }

    /// Asserts that stderr holds every part.
    #[track_caller]
    pub fn says(&self, parts: &[&str]) -> &Self {
        assert_holds(&self.stderr, parts);
        self
    }

    #[track_caller]
    pub fn never_says(&self, part: &str) -> &Self {
        assert!(
            !self.stderr.contains(part),
            "`{part}` is in:\n{}",
            self.stderr
        );
        self
    }

    /// Asserts that stdout holds every part.
    #[track_caller]
    pub fn prints(&self, parts: &[&str]) -> &Self {
        assert_holds(&self.stdout, parts);
        self
    }
}

/// Ignores where lines wrap.
#[track_caller]
pub fn assert_holds(text: &str, parts: &[&str]) {
    let flat = text.split_whitespace().collect::<Vec<_>>().join(" ");
    for part in parts {
        assert!(flat.contains(part), "`{part}` is not in:\n{text}");
    }
}

#[track_caller]
pub fn assert_fits_a_terminal(text: &str) {
    for line in text.lines() {
        assert!(line.chars().count() <= MAX_COLUMNS, "{text}");
    }
}

/// A lab's `results.json`.
pub struct Results {
    pub json: Value,
}

impl Results {
    pub fn list(&self, name: &str) -> &[Value] {
        self.json[name].as_array().unwrap()
    }

    /// One run per slot. Where a busy machine made fblab repeat a round, this is the last attempt.
    pub fn runs(&self) -> Vec<&Value> {
        let all = self.list("runs");
        let mut last_attempts = Vec::new();
        for (index, run) in all.iter().enumerate() {
            if !all[index + 1..]
                .iter()
                .any(|later| is_same_slot(run, later))
            {
                last_attempts.push(run);
            }
        }
        last_attempts
    }

    /// The status of each slot's last attempt.
    pub fn statuses(&self) -> Vec<&Value> {
        self.runs().into_iter().map(|run| &run["status"]).collect()
    }

    #[track_caller]
    pub fn run(&self, engine: &str, operation: &str, cache: &str) -> &Value {
        self.runs()
            .into_iter()
            .find(|run| {
                run["engine"] == engine && run["operation"] == operation && run["cache"] == cache
            })
            .unwrap_or_else(|| panic!("no {cache} {operation} on {engine}"))
    }

    /// One field of every entry of a list.
    pub fn column(&self, list: &str, field: &str) -> Vec<Value> {
        self.list(list)
            .iter()
            .map(|entry| entry[field].clone())
            .collect()
    }
}

fn is_same_slot(run: &Value, other: &Value) -> bool {
    ["round", "engine", "database", "operation", "cache"]
        .iter()
        .all(|key| run[key] == other[key])
}

#[track_caller]
pub fn number(value: &Value, field: &str) -> f64 {
    value[field]
        .as_f64()
        .unwrap_or_else(|| panic!("no {field} in {value}"))
}

/// Without `disturbed`, which depends on what else the machine is doing, and without the flag that
/// Wine always gets.
pub fn flags(run: &Value) -> Vec<&str> {
    run["flags"]
        .as_array()
        .unwrap()
        .iter()
        .map(|flag| flag.as_str().unwrap())
        .filter(|flag| *flag != "disturbed" && !(UNDER_WINE && *flag == "cold-unconfirmed"))
        .collect()
}
