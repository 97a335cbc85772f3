//! `fblab check` on the real engines.

mod answers;
mod code;
mod guards;
mod restores;
mod upgrade;

use serde_json::Value;

/// The values of `fields` in each entry, as sorted lines.
fn lines<'a>(entries: impl IntoIterator<Item = &'a Value>, fields: [&str; 2]) -> Vec<String> {
    let mut lines = Vec::new();
    for entry in entries {
        let values = fields.map(|field| entry[field].as_str().unwrap());
        lines.push(values.join(": "));
    }
    lines.sort();
    lines
}

/// The entries of a check's list `problems` or `unchecked` whose `field` has this value.
fn entries<'a>(record: &'a Value, list: &str, field: &str, value: &str) -> Vec<&'a Value> {
    let all = record[list].as_array().unwrap().iter();
    all.filter(|entry| entry[field] == value).collect()
}

fn above_a_note(record: &Value) -> Vec<String> {
    let problems = record["problems"].as_array().unwrap().iter();
    let serious = problems.filter(|problem| problem["grade"] != "note");
    lines(serious, ["object", "grade"])
}

/// Makes `half.so` in the site.
#[cfg(target_os = "linux")]
fn compile_udf(site: &crate::support::Site, source: &str) {
    use crate::support::Finish;

    let mut compiler = std::process::Command::new("cc");
    compiler.args(["-shared", "-fPIC", "-o"]);
    compiler.arg(site.path("half.so"));
    compiler.arg(site.write("half.c", source)).exits(0);
}
