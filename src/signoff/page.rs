//! The page to sign. It fits one A4 sheet and 70 lines of Markdown for a usual server.

use anyhow::Result;
use itertools::Itertools;
use maud::html;

use super::record::{AreaState, Signoff, SignoffProblem};
use crate::report::formats::blocks::ColumnKind::{Link, Number, State, Text, Word};
use crate::report::formats::blocks::{Block, Point, Table, Tone};
use crate::report::formats::{OutputFormat, html, markdown, terminal};
use crate::report::problems::{first_of, in_order_by, named_or_counted};
use crate::results::{FileRole, Tested, TestedFile};
use crate::support::text::{capitalised, clipped, on_one_line};
use crate::support::units::{Bytes, counted};

const MAX_MARKDOWN_LINES: usize = 70;
const MAX_CAUSES: usize = 5;
const NAMES_IN_A_ROW: usize = 2;
const MAX_REMEDY_CHARACTERS: usize = 220;
/// With more files than this, their table follows the signatures.
const MAX_FILES_ABOVE_THE_SIGNATURES: usize = 8;
const DATE: &str = "%Y-%m-%d %H:%M UTC";
const ONLY_ON_A_SERVER: &str = "fblab ran the engines embedded, on copies. Try these on the new \
    server: logins with their passwords, the application's driver and client library over the \
    network, many users at once, and your scheduled jobs.";

pub fn render(signoff: &Signoff, format: OutputFormat) -> Result<String> {
    Ok(match format {
        OutputFormat::Table => terminal::render_tightly(&findings(signoff, "md")),
        OutputFormat::Md => in_markdown(signoff),
        OutputFormat::Html => {
            let content = html! {
                div.sheet {
                    @for (class, blocks) in page(signoff, "html", true) {
                        section class=(class) { (html::blocks(&blocks)) }
                    }
                }
            };
            html::page(&title(signoff), &[], content)
        }
        OutputFormat::Json => serde_json::to_string_pretty(signoff)? + "\n",
    })
}

/// The table of files is left to the HTML page if it would make the text too long.
fn in_markdown(signoff: &Signoff) -> String {
    let draw = |lists_the_files| {
        let parts = page(signoff, "md", lists_the_files).into_iter();
        markdown::render(&parts.flat_map(|(_, blocks)| blocks).collect_vec())
    };
    let whole = Some(draw(true)).filter(|text| text.lines().count() <= MAX_MARKDOWN_LINES);
    whole.unwrap_or_else(|| draw(false))
}

fn title(signoff: &Signoff) -> String {
    let place = signoff.host_name().map(|name| format!(" on {name}"));
    let place = place.unwrap_or_default();
    let engine = &signoff.engine;
    format!("Upgrade from {} to {}{place}", engine.baseline, engine.name)
}

/// The parts of the page, each with its class in the style sheet. The links go to files with this
/// `extension`.
fn page(
    signoff: &Signoff,
    extension: &str,
    lists_the_files: bool,
) -> Vec<(&'static str, Vec<Block>)> {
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
        let count = counted(files.len(), "file");
        if !lists_the_files && !files.is_empty() {
            above.push(Block::Paragraph(format!(
                "signoff.html and signoff.json have the size, the date and the hash of the {count}."
            )));
        } else if files.len() > MAX_FILES_ABOVE_THE_SIGNATURES {
            let sentence = format!("The {count} are listed after the signatures.");
            above.push(Block::Paragraph(sentence));
            below = vec![Block::Heading("The files".to_owned()), file_table(&files)];
        } else if !files.is_empty() {
            above.push(file_table(&files));
        }
    }
    vec![
        ("findings", opening),
        ("files", above),
        ("signatures", vec![signatures()]),
        ("files appendix", below),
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
        ("result", Text),
        ("details", Link),
    ];
    let mut blocks = vec![
        Block::Title(title(signoff)),
        Block::Answers(vec![answer(signoff)]),
        Table::block(&columns, rows),
    ];
    blocks.extend(first(signoff));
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
    let databases = problems.iter().map(|one| one.database.clone()).unique();
    match signoff.databases.len() {
        1 => objects,
        _ => format!(
            "{objects}, in {}",
            named_or_counted(&databases.collect_vec())
        ),
    }
}

/// A table of the causes that stop the upgrade, and then what the open areas lack.
fn first(signoff: &Signoff) -> Vec<Block> {
    let causes = in_order_by(signoff.open_problems(), |one| &one.cause);
    let rows = causes.iter().take(MAX_CAUSES).map(|problems| {
        vec![
            problems[0].cause.clone(),
            objects_of(signoff, problems),
            remedy_of(problems),
        ]
    });
    let columns = [("cause", Text), ("where", Text), ("what to do", Text)];
    let mut blocks = Vec::from_iter((!causes.is_empty()).then(|| Table::block(&columns, rows)));
    let mut points = Vec::new();
    if causes.len() > MAX_CAUSES {
        let rest = counted(causes.len() - MAX_CAUSES, "more cause");
        points.push(Point::plain(format!("The detailed reports have {rest}.")));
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
    blocks.extend(Block::points(points));
    if !blocks.is_empty() {
        blocks.insert(0, Block::Heading("What must be done first".to_owned()));
    }
    blocks
}

/// The first problem's remedy. A long one is cut after a whole sentence, if it has one that fits.
fn remedy_of(problems: &[&SignoffProblem]) -> String {
    let SignoffProblem { object, remedy, .. } = problems[0];
    let start = clipped(remedy, MAX_REMEDY_CHARACTERS);
    let text = match start.rsplit_once(". ").filter(|_| start != *remedy) {
        Some((whole, _)) => format!("{whole}. The details have more."),
        None => start,
    };
    match problems.iter().all(|one| one.remedy == *remedy) {
        true => text,
        false => format!("The remedies differ. For {object}: {text}"),
    }
}

/// One row for each reason.
fn accepted(signoff: &Signoff) -> Vec<Block> {
    let all = signoff.problems.iter().filter(|one| one.accepted.is_some());
    let groups = in_order_by(all, |one| &one.accepted);
    let rows = groups.iter().map(|problems| {
        let causes = problems.iter().map(|one| one.cause.clone()).unique();
        vec![
            first_of(causes.collect(), NAMES_IN_A_ROW),
            objects_of(signoff, problems),
            problems[0].accepted.clone().unwrap_or_default(),
        ]
    });
    let columns = [("cause", Text), ("where", Text), ("reason", Text)];
    Table::section("What was accepted", &columns, rows.collect())
}

fn circumstances(signoff: &Signoff, tested: &Tested) -> String {
    let (host, engine) = (&tested.host, &signoff.engine);
    format!(
        "fblab {} started on {}. The host was {}, with {}. The old engine was {}, and the new one {}.",
        tested.fblab,
        tested.started.strftime(DATE),
        host.name.as_deref().unwrap_or("not named"),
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
