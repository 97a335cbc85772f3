//! What a rehearsal will do and need, for `--dry-run`.

use anyhow::Result;

use super::folder::{LABS, Request};
use super::rehearsal::{names_of, set_up};
use crate::lab::{self, Fetch};
use crate::matrix::{Plan, RoundsSpec};
use crate::report::formats::blocks::ColumnKind::{Text, Word};
use crate::report::formats::blocks::{Block, Table};
use crate::report::formats::terminal;
use crate::results::FIRST_LOOK;
use crate::support::ui;
use crate::support::units::{counted, duration};

/// Prints the plan, and refuses one that has no room. Nothing is fetched or written.
pub fn dry_run(plan: &Plan, request: &Request) -> Result<()> {
    let lab = set_up(plan, request, Fetch::Nothing)?;
    let check = [
        "check",
        "Restores each database on both engines, and compares them",
    ];
    let labs = LABS.map(|area| {
        let names = names_of(plan, area);
        let work = match names.is_empty() {
            true => "Not checked. Give --sql or --trace".to_owned(),
            false => format!("Times {}", names.join(", ")),
        };
        vec![area.phrase(), work]
    });
    let rows = [check.map(str::to_owned).to_vec()].into_iter().chain(labs);
    let mut blocks = vec![
        Block::Title(format!("{} (dry run)", plan.name)),
        Table::block(&[("part", Word), ("work", Text)], rows),
        Block::Heading("Time".to_owned()),
        Block::Paragraph(time_of(plan, request)),
    ];
    blocks.extend(lab::needs_blocks(&lab)?);
    ui::output(&terminal::render(&blocks))?;
    lab::check_space(&lab)
}

fn time_of(plan: &Plan, request: &Request) -> String {
    let labs = LABS
        .iter()
        .filter(|&&area| !names_of(plan, area).is_empty());
    let check =
        "The check takes about twice as long as a restore, and longer for much stored code.";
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
