//! What gbak prints: its errors, its warnings and, with `-statistics`, the time of each step.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::conditions::Messages;
use super::sql::{Name, with_plain_names};

const ERROR: &str = "gbak: ERROR:";
const WARNING: &str = "gbak: WARNING:";
/// A message that belongs to the one before it starts with this.
const INDENT: &str = "    ";
const UNBUILT_INDEX: &str = "cannot commit index ";
const INDEX_STEP: &str = "activating and creating deferred index ";
/// What gbak says in passing when it leaves something out.
const OMISSIONS: [&str; 8] = [
    "(do not recognize|error accessing) .* -- continuing",
    "trigger .* is invalid",
    r"index .* omitted because \d+ of the expected \d+ keys were found",
    r"skipped \d+ bytes .*",
    "Skipped (bad security class entry|trigger).*",
    "warning -- .*",
    "cannot restore .*",
    "Reducing the database page size from .*",
];
const DATA_STEP: &str = "restoring data for table ";
const ENDED_OFFLINE: &str = "Database is not online due to failure to activate";
/// The line that stands where the middle of a long output was dropped.
const CUT: &str = "[output cut here]";
/// What gbak says before an error that it goes on after. The group is the object's name.
const REJECTIONS: [(Rejected, &str); 6] = [
    (Rejected::Rows, "restore failed for record in table (.+)"),
    (Rejected::Rows, "validation error on column in table (.+)"),
    (Rejected::Table, "commit failed on table (.+)"),
    (Rejected::Table, "error committing metadata for table (.+)"),
    (Rejected::Index, "cannot commit index (.+)"),
    (Rejected::Trigger, "trigger (.+) is invalid"),
];
/// More than this many different warnings are only counted.
const MAX_WARNINGS: usize = 1000;

/// What a restore could not store.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rejected {
    /// Single rows of a table.
    Rows,
    /// A table's definition, or all of its rows.
    Table,
    Index,

    Trigger,
}

/// One object that a restore could not store.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rejection {
    pub what: Rejected,
    pub name: Name,
    /// The object's first error.
    pub error: Messages,

    /// How many errors it had. For rows, that is their number.
    pub count: usize,
}

impl Rejection {
    pub fn of(what: Rejected, name: &Name, error: Messages) -> Self {
        Self {
            what,
            name: name.clone(),
            error,
            count: 1,
        }
    }
}

/// One warning of a restore.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Warning {
    pub messages: Messages,
    /// The release that warned, if a backup that is too new for some engine was first restored there.
    pub earlier_release: Option<String>,
}

impl Warning {
    /// Whether both say the same, however their versions write a name.
    pub fn is_like(&self, other: &Self) -> bool {
        with_plain_names(&self.to_string()) == with_plain_names(&other.to_string())
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(release) = &self.earlier_release {
            write!(f, "on the way down, in the restore on {release}: ")?;
        }
        self.messages.fmt(f)
    }
}

/// All that one restore printed, parsed.
pub struct RestoreOutput {
    pub warnings: Vec<Warning>,
    pub rejections: Vec<Rejection>,
    /// The table whose rows a verbose restore was storing when its output ended.
    pub table_in_progress: Option<Name>,
    /// Whether the restore got to its end, and then left the database offline.
    pub ended_offline: bool,
    pub wanted_another_volume: bool,
    /// Whether gbak printed more than fblab keeps.
    pub is_cut: bool,
}

impl RestoreOutput {
    /// `failure` has the messages that a service gave as its status instead of printing them.
    pub fn parse(output: &str, failure: Option<&Messages>) -> Self {
        let mut in_status = failure.iter().flat_map(|messages| &messages.0);
        Self {
            warnings: warnings(output),
            rejections: rejections(output),
            table_in_progress: table_in_progress(output),
            ended_offline: output.contains(ENDED_OFFLINE)
                || in_status.any(|message| message.text.starts_with(ENDED_OFFLINE)),
            wanted_another_volume: wanted_another_volume(output),
            is_cut: output.lines().any(|line| line == CUT),
        }
    }
}

/// Each object that gbak went on after. It does so for indices, and with `-one_at_a_time` for the
/// others.
fn rejections(output: &str) -> Vec<Rejection> {
    let mut found: BTreeMap<(Rejected, Name), Rejection> = BTreeMap::new();
    let mut lines = output.lines();
    while let Some(line) = lines.next() {
        let Some((what, name)) = notice(line).and_then(rejected_object) else {
            continue;
        };
        let rejection = found
            .entry((what, name.clone()))
            .or_insert_with(|| Rejection {
                count: 0,
                ..Rejection::of(what, &name, first_error(lines.clone()))
            });
        rejection.count += 1;
    }
    found.into_values().collect()
}

fn rejected_object(notice: &str) -> Option<(Rejected, Name)> {
    static PATTERNS: LazyLock<[(Rejected, Regex); REJECTIONS.len()]> = LazyLock::new(|| {
        REJECTIONS.map(|(what, text)| (what, Regex::new(&format!("^{text}$")).expect("constant")))
    });
    PATTERNS.iter().find_map(|(what, pattern)| {
        let found = pattern.captures(notice)?;
        Some((*what, Name::of_message(&found[1])))
    })
}

/// The messages of the error that `lines` start with.
fn first_error<'a>(lines: impl Iterator<Item = &'a str>) -> Messages {
    let mut messages = Vec::new();
    for message in lines.map_while(|line| line.strip_prefix(ERROR)) {
        if !messages.is_empty() && !message.starts_with(INDENT) {
            break;
        }
        messages.push(message.trim());
    }
    Messages::of_lines(messages)
}

fn table_in_progress(output: &str) -> Option<Name> {
    let notices = output.lines().rev().filter_map(notice);
    let mut steps = notices.filter(|notice| {
        ["restoring ", "committing ", "creating "]
            .iter()
            .any(|verb| notice.starts_with(verb))
    });
    let table = steps.next()?.strip_prefix(DATA_STEP)?;
    Some(Name::of_message(table))
}

pub fn has_errors(output: &str) -> bool {
    output.lines().any(|line| line.starts_with(ERROR))
}

/// The messages of gbak's errors. An index that it could not build comes first, without that label.
pub fn errors(output: &str) -> Messages {
    Messages::of_lines(output.lines().filter_map(|line| {
        let unbuilt_index = notice(line).filter(|notice| notice.starts_with(UNBUILT_INDEX));
        unbuilt_index.or(line.strip_prefix(ERROR)).map(str::trim)
    }))
}

/// The text of a line of gbak's own, without the times that `-statistics` puts before it.
fn notice(line: &str) -> Option<&str> {
    let timed = line.strip_prefix("gbak:")?;
    let text = timed.trim_start_matches(|c| matches!(c, '0'..='9' | ' ' | '.'));
    Some(text.trim_end())
}

/// Each different warning once, with the messages that belong to it.
pub fn warnings(output: &str) -> Vec<Warning> {
    let mut seen = BTreeSet::new();
    let mut different = all_warnings(output);
    different.retain(|lines| seen.insert(lines.clone()));
    let rest = format!("and {} more", different.len().saturating_sub(MAX_WARNINGS));
    if different.len() > MAX_WARNINGS {
        different.truncate(MAX_WARNINGS);
        different.push(vec![&rest]);
    }
    let parsed = different.into_iter().map(|lines| Warning {
        messages: Messages::of_lines(lines),
        earlier_release: None,
    });
    parsed.collect()
}

/// The lines of each warning.
fn all_warnings(output: &str) -> Vec<Vec<&str>> {
    let mut warnings: Vec<Vec<&str>> = Vec::new();
    for line in output.lines() {
        if let Some(message) = line.strip_prefix(WARNING) {
            match warnings.last_mut() {
                Some(last) if message.starts_with(INDENT) => last.push(message.trim()),
                _ => warnings.push(vec![message.trim()]),
            }
        } else if let Some(notice) = notice(line)
            && is_omission(notice)
        {
            warnings.push(vec![notice]);
        }
    }
    warnings
}

/// The warnings as a lab stores and shows them.
pub fn texts_of(warnings: &[Warning]) -> Vec<String> {
    warnings.iter().map(Warning::to_string).collect()
}

fn is_omission(notice: &str) -> bool {
    static OMISSION: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(&format!("^(?:{})$", OMISSIONS.join("|"))).expect("constant"));
    OMISSION.is_match(notice)
}

/// When a write fails, the tool asks for another volume, gives up, and deletes what it wrote.
pub fn wanted_another_volume(output: &str) -> bool {
    output.lines().any(|line| {
        line.starts_with("Done with volume #") || line.trim_end() == "ERROR: Backup incomplete"
    })
}

/// Each index's seconds, from the output of a restore with statistics. gbak prints a line before
/// its step, so the delta beside an index belongs to the step before it, and the index ends where
/// the next line starts.
pub fn index_times(output: &str) -> BTreeMap<String, f64> {
    let mut times = BTreeMap::new();
    for [step, next] in steps(output).array_windows() {
        if let Some(name) = step.text.strip_prefix(INDEX_STEP) {
            let seconds = to_whole_milliseconds(next.start_seconds - step.start_seconds);
            times.insert(Name::of_message(name.trim_end()).to_string(), seconds);
        }
    }
    times
}

/// One line of output with `-statistics`.
struct GbakStep<'a> {
    start_seconds: f64,
    text: &'a str,
}

fn steps(output: &str) -> Vec<GbakStep<'_>> {
    static LINE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)^gbak: *(?<start>\d+\.\d+) +\d+\.\d+ +(?<text>.*)$").expect("constant")
    });
    let steps = LINE.captures_iter(output).filter_map(|line| {
        Some(GbakStep {
            start_seconds: line["start"].parse().ok()?,
            text: line.name("text")?.as_str(),
        })
    });
    steps.collect()
}

fn to_whole_milliseconds(seconds: f64) -> f64 {
    (seconds * 1000.0).round() / 1000.0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_index_takes_until_the_next_line_however_wide_the_columns() {
        let output = "gbak:    2.461  0.381 committing metadata\n\
                      gbak:    2.500  0.039     activating and creating deferred index A B \n\
                      gbak:12345.750 12343.250     activating and creating deferred index C\n\
                      gbak:12346.000  0.250 committing metadata\n";
        assert_eq!(
            index_times(output),
            BTreeMap::from([("A B".to_owned(), 12343.25), ("C".to_owned(), 0.25)])
        );
    }

    #[test]
    fn each_rejected_object_comes_once_with_its_first_error() {
        let row = "gbak:    0.1  0.0 restore failed for record in table 1 b \n\
                   gbak: ERROR:arithmetic exception \n\
                   gbak: ERROR:    string right truncation \n";
        let index = "gbak:cannot commit index I\n\
                     gbak: ERROR:function HALF is not defined\n\
                     gbak: ERROR:Database is not online due to failure to activate one\n";
        let output = [row, row, index].concat();
        let rows = Rejection {
            count: 2,
            ..Rejection::of(
                Rejected::Rows,
                &Name::plain("1 b"),
                Messages::of_lines(["arithmetic exception", "string right truncation"]),
            )
        };
        let index = Rejection::of(
            Rejected::Index,
            &Name::plain("I"),
            Messages::of_lines(["function HALF is not defined"]),
        );
        assert_eq!(rejections(&output), [rows, index]);
        assert!(RestoreOutput::parse(&output, None).ended_offline);
    }

    #[test]
    fn a_table_is_in_progress_only_until_the_next_step() {
        let started = "gbak: 0.1 0.0 restoring data for table T \ngbak: ERROR:Malformed string\n";
        assert_eq!(table_in_progress(started), Some(Name::plain("T")));
        let committed = format!("{started}gbak: 0.2 0.1 committing data for table T\n");
        assert_eq!(table_in_progress(&committed), None);
    }

    #[test]
    fn the_mark_of_a_cut_is_the_one_that_a_long_output_gets() {
        let kept = crate::support::files::read_both_ends(&[b'x'; 1000][..], 160);
        assert!(RestoreOutput::parse(&String::from_utf8_lossy(&kept), None).is_cut);
    }

    #[test]
    fn each_warning_comes_once_and_a_name_is_neither_a_warning_nor_an_error() {
        let udf = "gbak: WARNING:function HALF is not defined\n\
                   gbak: WARNING:    module name or entrypoint could not be found\n";
        let names = "gbak:    0.1  0.0 restoring table gbak: ERROR:x\n\
                     gbak:    0.1  0.0 restoring table gbak: WARNING:x\n\
                     gbak:    0.1  0.0 restoring table cannot commit index x\n";
        let omission = "gbak:do not recognize index attribute 14 -- continuing\n";
        let output = [udf, names, omission, udf].concat();
        let expected = [
            "function HALF is not defined; module name or entrypoint could not be found",
            "do not recognize index attribute 14 -- continuing",
        ];
        assert_eq!(texts_of(&warnings(&output)), expected);
        assert!(!has_errors(&output));
        assert_eq!(errors(&output), Messages::default());
    }
}
