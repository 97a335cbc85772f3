//! fblab beside the tools that one would use instead. Linux only; start it with `benches/run`.

mod accuracy;
mod check;
mod commands;
mod cost;
mod history;
mod noise;
mod probe;
mod reset;
mod site;
mod statements;
mod timing;
mod trace;
mod twin;
mod watch;

use anyhow::Result;

use site::Site;

/// A line of the printed table.
pub struct Row {
    what: String,
    found: String,
    target: String,
    is_met: bool,
}

impl Row {
    fn new(what: impl Into<String>, found: String, target: &str, is_met: bool) -> Self {
        Self {
            what: what.into(),
            found,
            target: target.to_owned(),
            is_met,
        }
    }

    /// The ratio of two times in seconds, which should be at most `target`.
    fn ratio(what: impl Into<String>, (time, base): (f64, f64), target: f64) -> Self {
        let [shown, shown_base] = [time, base].map(fblab::support::units::seconds);
        let found = format!("{:.2}×: {shown} against {shown_base}", time / base);
        Self::new(what, found, &format!("{target}×"), time / base <= target)
    }
}

type Part = fn(&Site) -> Result<Vec<Row>>;

const PARTS: [(&str, Part); 17] = [
    ("timing", timing::beside_hyperfine),
    ("reads", accuracy::reads),
    ("counters", accuracy::counters),
    ("lab", cost::lab),
    ("reset", reset::script_labs),
    ("reset-10gb", reset::script_lab_of_10_gb),
    ("memory", cost::memory),
    ("probe", probe::beside_fio),
    ("history", history::thousand_nights),
    ("statements", statements::long_scripts),
    ("check", check::beside_a_restore),
    ("wide", check::wide_schemas),
    ("rehearse", check::rehearsal),
    ("commands", commands::each_command),
    ("trace", trace::large_traces),
    ("twin", twin::shapes_and_twins),
    ("noise", noise::sources_of_noise),
];

fn main() -> Result<()> {
    let (flags, chosen): (Vec<String>, Vec<String>) = std::env::args()
        .skip(1)
        .partition(|word| word.starts_with('-'));
    // `cargo test --all-targets` starts it too.
    if !flags.iter().any(|flag| flag == "--bench") {
        return Ok(());
    }
    if let Some(unknown) = chosen
        .iter()
        .find(|word| PARTS.iter().all(|(name, _)| name != word))
    {
        anyhow::bail!(
            "there is no part `{unknown}`; choose from {:?}",
            PARTS.map(|(name, _)| name)
        );
    }
    let site = Site::new()?;
    println!("| What | Found | Target | Met |\n|---|---|---|---|");
    for (name, part) in PARTS {
        if !chosen.is_empty() && !chosen.iter().any(|word| word == name) {
            continue;
        }
        for row in part(&site)? {
            let met = if row.is_met { "yes" } else { "**no**" };
            println!("| {} | {} | {} | {met} |", row.what, row.found, row.target);
        }
    }
    Ok(())
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    (values[(values.len() - 1) / 2] + values[values.len() / 2]) / 2.0
}
