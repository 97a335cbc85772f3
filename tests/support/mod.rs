//! A folder to run fblab in, and what a run of it left.

mod files;

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

pub use files::{files_below, kit_in, runtime_of, sha256, zero_page_with, zipped};

pub const VERSIONS: [&str; 3] = ["3.0.14", "4.0.7", "5.0.4"];

/// Under `target`, which is on a real disk where `/tmp` may not be. What tests fetch stays here
/// between runs.
pub fn cache() -> PathBuf {
    fs::create_dir_all(env!("CARGO_TARGET_TMPDIR")).unwrap();
    dunce::canonicalize(env!("CARGO_TARGET_TMPDIR")).unwrap()
}

/// Whether these tests themselves are a Windows program under Wine, which has no counters and no
/// real tools.
pub const UNDER_WINE: bool = cfg!(all(windows, feature = "wine"));

/// Disk counters cover the whole volume, so where there are any, only one of these exists at a
/// time.
pub struct Site {
    folder: tempfile::TempDir,
    _turn: Option<File>,
}

/// Waits for the lock of this name, which other test processes share.
pub fn lock(name: &str) -> File {
    let file = File::create(cache().join(format!("{name}.lock"))).unwrap();
    file.lock().unwrap();
    file
}

impl Site {
    pub fn new() -> Self {
        let turn = (!UNDER_WINE).then(|| lock("turn"));
        Self {
            folder: tempfile::tempdir_in(cache()).unwrap(),
            _turn: turn,
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder
            .path()
            .join(name.replace('/', std::path::MAIN_SEPARATOR_STR))
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(
            &fs::read(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}")),
        )
        .into_owned()
    }

    pub fn results(&self, lab: &str) -> Results {
        Results(serde_json::from_str(&self.read(&format!("{lab}/results.json"))).unwrap())
    }
}

pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<std::process::Output> for Outcome {
    fn from(output: std::process::Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).replace("\r\n", "\n");
        Self {
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }
}

pub trait Finish {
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

pub struct Results(pub Value);

impl Results {
    pub fn list(&self, name: &str) -> &[Value] {
        self.0[name].as_array().unwrap()
    }

    /// One run per slot. Where a busy machine made fblab repeat a round, this is the last attempt.
    pub fn runs(&self) -> Vec<&Value> {
        let all = self.list("runs");
        let is_repeat = |a: &Value, b: &Value| {
            ["round", "engine", "database", "operation", "cache"]
                .iter()
                .all(|key| a[key] == b[key])
        };
        all.iter()
            .enumerate()
            .filter(|(index, run)| !all[index + 1..].iter().any(|later| is_repeat(run, later)))
            .map(|(_, run)| run)
            .collect()
    }

    #[track_caller]
    pub fn run(&self, engine: &str, operation: &str, cache: &str) -> &Value {
        let is_it = |run: &&Value| {
            run["engine"] == engine && run["operation"] == operation && run["cache"] == cache
        };
        self.runs()
            .into_iter()
            .find(is_it)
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
