//! What gbak prints: its errors, its warnings and, with `-statistics`, the time of each step.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

const ERROR: &str = "gbak: ERROR:";
const WARNING: &str = "gbak: WARNING:";
/// A message that belongs to the one before it starts with this.
const INDENT: &str = "    ";
/// More than this many different warnings are only counted.
const MAX_WARNINGS: usize = 1000;

pub fn has_errors(output: &str) -> bool {
    output.lines().any(|line| line.starts_with(ERROR))
}

/// The messages of its errors. An index that it could not build comes first, without that label.
pub fn errors(output: &str) -> impl Iterator<Item = &str> {
    output.lines().filter_map(|line| {
        let unbuilt_index = notice(line).filter(|notice| notice.starts_with("cannot commit index "));
        unbuilt_index.or(line.strip_prefix(ERROR)).map(str::trim)
    })
}

/// The text of a line of gbak's own, without the times that `-statistics` puts before it.
fn notice(line: &str) -> Option<&str> {
    Some(line.strip_prefix("gbak:")?.trim_start_matches(|c: char| c.is_ascii_digit() || " .".contains(c)).trim_end())
}

/// Each different warning once, with the messages that belong to it.
pub fn warnings(output: &str) -> Vec<String> {
    // What gbak says in passing when it leaves something out.
    static OMISSION: LazyLock<Regex> = LazyLock::new(|| {
        let forms = [
            "(do not recognize|error accessing) .* -- continuing",
            "trigger .* is invalid",
            r"index .* omitted because \d+ of the expected \d+ keys were found",
            r"skipped \d+ bytes .*",
            "Skipped (bad security class entry|trigger).*",
            "warning -- .*",
            "cannot restore .*",
            r"Reducing the database page size from .*",
        ];
        Regex::new(&format!("^(?:{})$", forms.join("|"))).expect("constant")
    });
    let mut all: Vec<String> = Vec::new();
    for line in output.lines() {
        match (line.strip_prefix(WARNING), all.last_mut()) {
            (Some(message), Some(last)) if message.starts_with(INDENT) => *last += &format!("; {}", message.trim()),
            (Some(message), _) => all.push(message.trim().to_owned()),
            (None, _) => all.extend(notice(line).filter(|notice| OMISSION.is_match(notice)).map(str::to_owned)),
        }
    }
    let mut seen = std::collections::BTreeSet::new();
    all.retain(|warning| seen.insert(warning.clone()));
    if all.len() > MAX_WARNINGS {
        let more = all.split_off(MAX_WARNINGS).len();
        all.push(format!("and {more} more"));
    }
    all
}

/// When a write fails, the tool asks for another volume, gives up, and deletes what it wrote.
pub fn wanted_another_volume(output: &str) -> bool {
    output.lines().any(|line| line.starts_with("Done with volume #") || line.trim_end() == "ERROR: Backup incomplete")
}

/// Each index's seconds, from the output of a restore with statistics. gbak prints a line before its step, so the
/// delta beside an index belongs to the step before it, and the index ends where the next line starts.
pub fn index_times(output: &str) -> BTreeMap<String, f64> {
    static LINE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?m)^gbak: *(\d+\.\d+) +\d+\.\d+ +(.*)$").expect("constant"));
    let lines: Vec<(f64, &str)> =
        LINE.captures_iter(output).filter_map(|line| Some((line[1].parse().ok()?, line.get(2)?.as_str()))).collect();
    let mut times = BTreeMap::new();
    for pair in lines.windows(2) {
        let [(start, step), (end, _)] = *pair else { continue };
        let Some(name) = step.strip_prefix("activating and creating deferred index ") else { continue };
        times.insert(without_default_schema(name.trim_end()), ((end - start) * 1000.0).round() / 1000.0);
    }
    times
}

/// From Firebird 6, gbak prints `"PUBLIC"."NAME"`. Before, it prints the name as it is, quotes and all.
fn without_default_schema(name: &str) -> String {
    let quoted = name.strip_prefix("\"PUBLIC\".\"").and_then(|rest| rest.strip_suffix('"'));
    quoted.map_or(name.to_owned(), |quoted| quoted.replace("\"\"", "\""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_index_takes_until_the_next_line_however_wide_the_columns() {
        let output = "gbak:    2.461  0.381 committing metadata\ngbak:    2.500  0.039     activating and creating deferred index A B \n\
                      gbak:12345.750 12343.250     activating and creating deferred index C\ngbak:12346.000  0.250 committing metadata\n";
        assert_eq!(index_times(output), BTreeMap::from([("A B".to_owned(), 12343.25), ("C".to_owned(), 0.25)]));
    }

    #[test]
    fn each_warning_comes_once_and_a_name_is_neither_a_warning_nor_an_error() {
        let udf = "gbak: WARNING:function HALF is not defined\ngbak: WARNING:    module name or entrypoint could not be found\n";
        let names = "gbak:    0.1  0.0 restoring table gbak: ERROR:x\ngbak:    0.1  0.0 restoring table gbak: WARNING:x\n\
                     gbak:    0.1  0.0 restoring table cannot commit index x\n";
        let output = format!("{udf}{names}gbak:do not recognize index attribute 14 -- continuing\n{udf}");
        let expected = [
            "function HALF is not defined; module name or entrypoint could not be found",
            "do not recognize index attribute 14 -- continuing",
        ];
        assert_eq!(warnings(&output), expected);
        assert!(!has_errors(&output) && errors(&output).next().is_none());
    }
}
