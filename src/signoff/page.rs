//! The page to sign. It fits one A4 sheet and 70 lines of Markdown for a usual server.

use anyhow::Result;
use itertools::Itertools;
use maud::html;

use super::record::{AreaState, Signoff, SignoffProblem};
use crate::report::formats::blocks::ColumnKind::{Link, Number, State, Text, Word};
use crate::report::formats::blocks::{Block, Point, Table, Tone};
use crate::report::formats::{html, markdown, terminal};
use crate::report::problems::first_of;
use crate::results::{FileRole, Tested, TestedFile};
use crate::support::text::{capitalised, clipped, on_one_line};
use crate::support::units::{Bytes, counted};

const MAX_CAUSES: usize = 5;
const NAMES_IN_A_ROW: usize = 2;
const MAX_REMEDY_CHARACTERS: usize = 220;
/// With more files than this, their table follows the signatures.
const MAX_FILES_ABOVE_THE_SIGNATURES: usize = 8;
const DATE: &str = "%Y-%m-%d %H:%M UTC";
const ONLY_ON_A_SERVER: &str = "fblab ran the engines embedded, on copies. Try these on the new \
    server: logins with their passwords, the application's driver and client library over the \
    network, many users at once, and your scheduled jobs.";

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum SignoffFormat {
    Table,
    #[value(alias = "markdown")]
    Md,
    Html,
    Json,
}

pub fn render(signoff: &Signoff, format: SignoffFormat) -> Result<String> {
    Ok(match format {
        SignoffFormat::Table => terminal::render_tightly(&findings(signoff, "md")),
        SignoffFormat::Md => {
            let parts = page(signoff, "md").into_iter();
            markdown::render(&parts.flat_map(|(_, blocks)| blocks).collect_vec())
        }
        SignoffFormat::Html => {
            let content = html! {
                div.sheet {
                    @for (class, blocks) in page(signoff, "html") {
                        section class=(class) { (html::blocks(&blocks)) }
                    }
                }
            };
            html::page(&title(signoff), &[], content)
        }
        SignoffFormat::Json => serde_json::to_string_pretty(signoff)? + "\n",
    })
}

fn title(signoff: &Signoff) -> String {
    let place = signoff.host_name().map(|name| format!(" on {name}"));
    let place = place.unwrap_or_default();
    let engine = &signoff.engine;
    format!("Upgrade from {} to {}{place}", engine.baseline, engine.name)
}

/// The parts of the page, each with its class in the style sheet. The links go to files with this
/// `extension`.
fn page(signoff: &Signoff, extension: &str) -> Vec<(&'static str, Vec<Block>)> {
    let mut opening = findings(signoff, extension);
    opening.push(Block::Heading(
        "What only a real server can show".to_owned(),
    ));
    opening.push(Block::Paragraph(ONLY_ON_A_SERVER.to_owned()));
    let (mut above, mut below) = (Vec::new(), Vec::new());
    if let Some(tested) = &signoff.tested {
        above.push(Block::Heading("What was tested".to_owned()));
        above.push(Block::Paragraph(circumstances(signoff, tested)));
        let files = tested.sources.iter().chain(&tested.inputs).collect_vec();
        if files.len() > MAX_FILES_ABOVE_THE_SIGNATURES {
            let count = counted(files.len(), "file");
            above.push(Block::Paragraph(format!("The {count} are listed below.")));
            below = vec![Block::Heading("The files".to_owned()), file_table(&files)];
        } else if !files.is_empty() {
            above.push(file_table(&files));
        }
    }
    vec![
        ("findings", opening),
        ("files", above),
        ("signatures", vec![signatures()]),
        ("files", below),
    ]
}

fn findings(signoff: &Signoff, extension: &str) -> Vec<Block> {
    let rows = signoff.areas.iter().map(|area| {
        let stem = area.detail.as_ref().and_then(|one| one.rsplit_once('.'));
        let link = stem.map(|(stem, _)| format!("{stem}.{extension}"));
        vec![
            capitalised(&area.area.phrase()),
            area.state.phrase(),
            area.figure.clone(),
            link.unwrap_or_default(),
        ]
    });
    let columns = [
        ("area", Word),
        ("state", State),
        ("figure", Text),
        ("detail", Link),
    ];
    let mut blocks = vec![
        Block::Title(title(signoff)),
        Block::Answers(vec![answer(signoff)]),
        Table::block(&columns, rows),
    ];
    blocks.extend(Block::section("What must be done first", first(signoff)));
    blocks.extend(accepted(signoff));
    let notes = signoff.notes.iter().cloned().map(Point::plain);
    blocks.extend(Block::section("Notes", notes.collect()));
    blocks
}

fn answer(signoff: &Signoff) -> Point {
    let state = AreaState::from(signoff.answer());
    Point {
        label: Some(capitalised(&state.phrase())),
        tone: state.tone(),
        ..Point::plain(signoff.engine_answer().reason)
    }
}

/// Gives "A, B and 7 more", or with several databases "A, B and 7 more, in 3 databases".
fn objects_of(signoff: &Signoff, problems: &[&SignoffProblem]) -> String {
    let objects = problems.iter().map(|one| one.object.clone()).unique();
    let objects = first_of(objects.collect(), NAMES_IN_A_ROW);
    let databases = problems.iter().map(|one| &one.database).unique();
    match &databases.collect_vec()[..] {
        _ if signoff.databases.len() == 1 => objects,
        [only] => format!("{objects}, in {only}"),
        several => format!("{objects}, in {}", counted(several.len(), "database")),
    }
}

/// The groups keep the order of their first problems.
fn grouped_by<'a>(
    problems: impl Iterator<Item = &'a SignoffProblem>,
    key: impl Fn(&'a SignoffProblem) -> &'a str,
) -> Vec<Vec<&'a SignoffProblem>> {
    let groups = problems.enumerate().into_group_map_by(|(_, one)| key(one));
    let in_order = groups.into_values().sorted_by_key(|group| group[0].0);
    in_order
        .map(|group| group.into_iter().map(|(_, one)| one).collect())
        .collect()
}

/// The causes that stop the upgrade, and then what the open areas lack.
fn first(signoff: &Signoff) -> Vec<Point> {
    let causes = grouped_by(signoff.open_problems(), |one| &one.cause);
    let shown = causes.iter().take(MAX_CAUSES).map(|problems| {
        let remedy = clipped(&problems[0].remedy, MAX_REMEDY_CHARACTERS);
        Point {
            label: Some(problems[0].cause.clone()),
            tone: Some(Tone::Bad),
            ..Point::plain(format!("{}. {remedy}", objects_of(signoff, problems)))
        }
    });
    let mut points = shown.collect_vec();
    if causes.len() > MAX_CAUSES {
        let rest = counted(causes.len() - MAX_CAUSES, "more cause");
        points.push(Point::plain(format!("The detail has {rest}.")));
    }
    let open = signoff.areas.iter();
    let reasons = open.filter_map(|area| Some((area.reason.as_ref()?, area.area.phrase())));
    for (reason, areas) in &reasons.chunk_by(|(reason, _)| *reason) {
        let names = areas.map(|(_, name)| name).join(", ");
        points.push(Point {
            label: Some(capitalised(&names)),
            tone: Some(Tone::Open),
            ..Point::plain(on_one_line(reason))
        });
    }
    points
}

/// One row for each reason.
fn accepted(signoff: &Signoff) -> Vec<Block> {
    let all = signoff.problems.iter().filter(|one| one.accepted.is_some());
    let groups = grouped_by(all, |one| one.accepted.as_deref().unwrap_or_default());
    if groups.is_empty() {
        return Vec::new();
    }
    let rows = groups.iter().map(|problems| {
        let causes = problems.iter().map(|one| one.cause.clone()).unique();
        vec![
            first_of(causes.collect(), NAMES_IN_A_ROW),
            objects_of(signoff, problems),
            problems[0].accepted.clone().unwrap_or_default(),
        ]
    });
    vec![
        Block::Heading("What was accepted".to_owned()),
        Table::block(&[("cause", Text), ("in", Text), ("reason", Text)], rows),
    ]
}

fn circumstances(signoff: &Signoff, tested: &Tested) -> String {
    let (host, engine) = (&tested.host, &signoff.engine);
    format!(
        "fblab {} began on {}, on {}, with {}. The old engine was {}, and the new one {}.",
        tested.fblab,
        tested.started.strftime(DATE),
        host.name.as_deref().unwrap_or("a host with no name"),
        host.os_version.as_ref().unwrap_or(&host.os),
        engine.baseline_build.as_ref().unwrap_or(&engine.baseline),
        engine.build.as_ref().unwrap_or(&engine.name),
    )
}

fn file_table(files: &[&TestedFile]) -> Block {
    let rows = files.iter().map(|file| {
        let role = match file.role {
            FileRole::Source => "source",
            FileRole::Config | FileRole::DatabasesConf => "configuration",
            FileRole::Fix | FileRole::FixAfter => "fix",
        };
        let date = file.modified.map(|time| time.strftime(DATE).to_string());
        vec![
            format!("{} ({role})", file.name),
            Bytes(file.bytes).to_string(),
            date.unwrap_or_default(),
            file.sha256.clone(),
        ]
    });
    let columns = [
        ("file", Text),
        ("size", Number),
        ("date", Word),
        ("SHA-256", Word),
    ];
    Table::block(&columns, rows)
}

fn signatures() -> Block {
    let rows = ["Rehearsed by", "Approved by"].map(|role| [role, "", "", ""].map(str::to_owned));
    let columns = [
        ("", Word),
        ("name", Text),
        ("date", Text),
        ("signature", Text),
    ];
    Table::block(&columns, rows.map(Vec::from))
}
