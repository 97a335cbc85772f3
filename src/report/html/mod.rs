//! One self-contained page with no script. maud escapes every piece of text that is put into it.

mod charts;
mod scale;
pub mod trends;

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::document::{Block, Kind};
use super::sections::Sections;
use super::words::job_name;
use crate::analysis::Case;
use crate::results::folder::{EVIDENCE, Evidence};
use crate::results::{Lab, Run};
use crate::text::shortened;
use crate::units::seconds;

/// Of each file of a run. The lab's folder has it whole.
const MOST_CHARACTERS: usize = 12_000;

pub fn render(lab: &Lab, evidence: &dyn Fn(&str) -> Option<Evidence>) -> String {
    let sections = Sections::of(lab);
    let cases = Case::all(lab);
    let main = html! {
        @if sections.comparisons.iter().any(|comparison| comparison.ratio.is_some()) {
            h2 { "Time against the baseline, with 95% intervals" }
            (charts::ratios(lab, &sections.comparisons))
        }
        (blocks(&sections.body))
        h2 { "Each run, and the median run over time" }
        p.note { "A hollow dot is a run that failed, was not cold or was disturbed." }
        @for job in cases.chunk_by(|a, b| a.first().is_same_job(b.first())) {
            section.job {
                h3 { (job[0].first().database) ": " (job_name(&job[0].first().cache.to_string(), &job[0].first().operation)) }
                (charts::dots(lab, job))
                (charts::timelines(lab, job))
            }
        }
        (blocks(&sections.every_run))
        section.evidence {
            h2 { "Each run's command, config and log" }
            @for run in &lab.runs { (details(run, evidence(&run.id))) }
        }
    };
    page(&lab.name, &sections.opening, main)
}

/// A page with no charts. It starts with its title.
pub fn plain(all: &[Block]) -> String {
    let title = if let Some(Block::Title(title)) = all.first() { title } else { "" };
    page(title, &[], blocks(all))
}

/// Tells a page of ours from a user's file of the same name.
pub const GENERATOR: &str = r#"<meta name="generator" content="fblab">"#;

fn page(title: &str, opening: &[Block], main: Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                (PreEscaped(GENERATOR))
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · fblab" }
                style { (PreEscaped(include_str!("style.css"))) }
            }
            body {
                header { (blocks(opening)) }
                main { (main) }
            }
        }
    };
    page.into_string() + "\n"
}

fn blocks(blocks: &[Block]) -> Markup {
    let class = |kind: Kind| match kind {
        Kind::Text => None,
        Kind::Word => Some("word"),
        Kind::Number => Some("number"),
    };
    html! {
        @for block in blocks {
            @match block {
                Block::Title(text) => h1 { (text) },
                Block::Heading(text) => h2 { (text) },
                Block::Subheading(text) => h3 { (text) },
                Block::Paragraph(text) => p { (text) },
                Block::Code(line) => pre { (line) },
                Block::List(items) => ul { @for item in items { li { (item) } } },
                Block::Table(table) => div.table { table {
                    thead { tr { @for column in &table.columns { th class=[class(column.kind)] { (column.title) } } } }
                    tbody { @for row in &table.rows {
                        tr { @for (cell, column) in row.iter().zip(&table.columns) { td class=[class(column.kind)] { (cell) } } }
                    } }
                } },
            }
        }
    }
}

fn details(run: &Run, evidence: Option<Evidence>) -> Markup {
    html! {
        details id=(run.id) {
            summary {
                (run.id) ": " (job_name(&run.cache.to_string(), &run.operation)) " of " (run.database) " on " (run.engine)
                @for part in run.seconds.map(seconds).into_iter().chain(run.marks()) { ", " (part) }
            }
            @match evidence {
                None => p.note { "The lab's folder has no files for this run." },
                Some(evidence) => @for (name, text) in EVIDENCE.iter().zip(&evidence.0) {
                    h4 { (name) }
                    pre { @if text.trim().is_empty() { "(empty)" } @else { (shortened(text.trim(), MOST_CHARACTERS)) } }
                },
            }
        }
    }
}
