//! What a rehearsal will do and need, for `--dry-run`.

use anyhow::Result;

use super::folder::{LABS, Request};
use super::record::AreaName;
use super::rehearsal::{has_a_downtime, names_of, set_up};
use crate::dataset::SizeRange;
use crate::lab::{self, Fetch};
use crate::matrix::{Plan, RoundsSpec};
use crate::report::formats::blocks::ColumnKind::{Text, Word};
use crate::report::formats::blocks::{Block, Table};
use crate::report::formats::terminal;
use crate::results::FIRST_LOOK;
use crate::support::ui;
use crate::support::units::{Bytes, MB, counted, duration, time_span};

/// The bytes of a backup that a slow and a fast server restore in a second.
const RESTORE_RATES: [u64; 2] = [10 * MB, 80 * MB];
/// The time of a part, or of one of its runs, in restores of the same backups.
const CHECK: f64 = 2.0;
const CHECK_WITH_A_FIX: f64 = 6.0;
const NIGHT: f64 = 1.0;
const MIGRATION: f64 = 1.5;

/// Prints the plan, and refuses one that has no room. Nothing is fetched or written.
pub fn dry_run(plan: &Plan, request: &Request) -> Result<()> {
    let lab = set_up(plan, request, Fetch::Nothing)?;
    let sizes = lab.recipes.iter().map(|recipe| recipe.source.backup_size());
    let backups = sizes.fold(SizeRange::default(), SizeRange::plus);
    let rounds = match plan.rounds {
        RoundsSpec::Fixed(rounds) => rounds,
        RoundsSpec::Auto => FIRST_LOOK,
    };
    let has_a_fix = plan.databases.iter().any(|one| !one.fix.is_empty());
    let check = vec![
        "check".to_owned(),
        "Restores each database on both engines, and compares them".to_owned(),
        estimate(backups, if has_a_fix { CHECK_WITH_A_FIX } else { CHECK }),
    ];
    let labs = LABS.map(|area| {
        let names = names_of(plan, area);
        let on_both_engines = |rounds: u32| 2.0 * f64::from(rounds);
        let time = match area {
            _ if names.is_empty() => String::new(),
            AreaName::Night => {
                let runs = on_both_engines(rounds) * plan.caches.len() as f64;
                estimate(backups, NIGHT * runs)
            }
            AreaName::Downtime if has_a_downtime(plan) => {
                estimate(backups, MIGRATION * on_both_engines(rounds))
            }
            AreaName::Downtime => estimate(backups, MIGRATION * on_both_engines(1)),
            _ => "as long as your SQL needs".to_owned(),
        };
        let work = match names.is_empty() {
            true => "Not checked. Give --sql or --trace".to_owned(),
            false => format!("Times {}", names.join(", ")),
        };
        vec![area.phrase(), work, time]
    });
    let columns = [("part", Word), ("work", Text), ("rough time", Text)];
    let mut blocks = vec![
        Block::Title(format!("{} (dry run)", plan.name)),
        Table::block(&columns, [check].into_iter().chain(labs)),
        Block::Heading("Time".to_owned()),
        Block::Paragraph(time_of(plan, request)),
    ];
    blocks.extend(lab::needs_blocks(&lab)?);
    ui::output(&terminal::render(&blocks))?;
    lab::check_space(&lab)
}

fn estimate(backups: SizeRange, restores: f64) -> String {
    let [slow, fast] = RESTORE_RATES.map(|rate| restores / rate as f64);
    let (least, most) = (backups.min as f64 * fast, backups.max as f64 * slow);
    match most < 60.0 {
        true => "a minute or less".to_owned(),
        false => format!("{} to {}", time_span(least), time_span(most)),
    }
}

fn time_of(plan: &Plan, request: &Request) -> String {
    let labs = LABS
        .iter()
        .filter(|&&area| !names_of(plan, area).is_empty());
    let [slow, fast] = RESTORE_RATES.map(Bytes);
    let check = format!(
        "These times are not measured. They are for a server that restores {slow} to {fast} of a \
         backup in a second, and for the fewest rounds. Much stored code makes the check longer."
    );
    match (plan.rounds, request.budget) {
        (RoundsSpec::Fixed(rounds), _) => format!(
            "{check} Each lab then does its work {} on each engine.",
            counted(rounds as usize, "time")
        ),
        (RoundsSpec::Auto, Some(budget)) => format!(
            "The budget is {}. {check} The labs share the rest, and each may pass its share by a \
             round.",
            duration(budget.as_secs_f64())
        ),
        (RoundsSpec::Auto, None) => format!(
            "{check} Each of the {} does its work at least {FIRST_LOOK} times on each engine, and \
             stops when it is decided, or after the longer of 1 h and six rounds. --budget sets one \
             limit for all.",
            counted(labs.count(), "lab")
        ),
    }
}
