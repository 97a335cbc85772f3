//! fblab beside the tools that one would use instead. Linux only; start it with `benches/run`.

mod accuracy;
mod check;
mod cost;
mod history;
mod noise;
mod probe;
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
    target: &'static str,
    is_met: bool,
}

impl Row {
    fn new(what: impl Into<String>, found: String, target: &'static str, is_met: bool) -> Self {
        Self {
            what: what.into(),
            found,
            target,
            is_met,
        }
    }
}

type Part = fn(&Site) -> Result<Vec<Row>>;

const PARTS: [(&str, Part); 12] = [
    ("timing", timing::beside_hyperfine),
    ("reads", accuracy::reads),
    ("counters", accuracy::counters),
    ("lab", cost::lab),
    ("memory", cost::memory),
    ("probe", probe::beside_fio),
    ("history", history::thousand_nights),
    ("statements", statements::long_scripts),
    ("check", check::wide_schemas),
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
