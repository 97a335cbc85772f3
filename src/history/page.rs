//! The history page shows each series as two charts, and is written beside the labs.

use std::path::Path;

use anyhow::Result;
use maud::{Markup, html};

use super::chart::{baseline_chart, ratio_chart};
use super::overview::History;
use super::phrases::{series_title, start_name, step_remarks};
use super::report::{opening, trend_blocks};
use super::series::Series;
use crate::report::accepted::accept_blocks;
use crate::report::formats::blocks::Block;
use crate::report::formats::html::{self, GENERATOR, blocks};
use crate::report::phrases::changes;
use crate::support::error::{describe, refuse};
use crate::support::{files, ui};

const DEFAULT_PAGE: &str = "history.html";

const LEGEND: &str = "A dot is a night, with its 95% interval, which may go on beyond the chart's \
    edge. The thick lines are the medians between change points. A triangle marks a night on which \
    the engine's build or config changed, a diamond an update of the OS or fblab, and a cross a \
    night with no ratio.";

/// The page as HTML.
pub fn page(history: &History) -> String {
    let main = html! {
        @if !history.series.is_empty() {
            p.note { (LEGEND) }
        }
        @for series in history.newest_first() {
            section.job {
                h2 { (series_title(history, series)) }
                (remarks(series))
                (ratio_chart(series))
                (baseline_chart(series))
            }
        }
        (blocks(&trend_blocks(history)))
        (blocks(&accept_blocks(&history.ids(), &history.accepted)))
    };
    html::page("History", &opening(history), main)
}

/// Writes the page to `file`, and says so. It replaces only a page that fblab wrote.
pub fn write_page(history: &History, file: &Path) -> Result<()> {
    if file.exists() && !is_written_by_fblab(file)? {
        return Err(refuse(
            format!("{} exists, and fblab did not write it", file.display()),
            "Name another file with --page.",
        ));
    }
    files::write_atomically(file, page(history))?;
    ui::say(format!("\nThe charts are in {}", file.display()));
    Ok(())
}

/// Writes the page that nobody named, if `labs` is a folder. A failure is only a warning, as
/// that folder may be someone else's, and read-only.
pub fn write_default_page(history: &History, labs: &Path) {
    if !labs.is_dir() {
        return;
    }
    if let Err(error) = write_page(history, &labs.join(DEFAULT_PAGE)) {
        ui::warn(describe(&error));
    }
}

fn is_written_by_fblab(file: &Path) -> Result<bool> {
    let start = files::first_bytes(file)?;
    Ok(String::from_utf8_lossy(&start).contains(GENERATOR))
}

/// Lists why the series began, and where it steps.
fn remarks(series: &Series) -> Markup {
    let mut remarks = Vec::new();
    if !series.began_because.is_empty() {
        let first_start = start_name(series.entries[0].started);
        let reasons = changes(&series.began_because);
        remarks.push(format!("A new series from {first_start}: {reasons}."));
    }
    remarks.extend(step_remarks(series));
    if remarks.is_empty() {
        return Markup::default();
    }
    blocks(&[Block::List(remarks)])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::history::fixtures::{history, level};

    #[test]
    fn a_page_replaces_an_earlier_page_and_no_other_file() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("charts.html");
        let longer = history(3, level, |_, _| ());
        write_page(&history(2, level, |_, _| ()), &file).unwrap();
        write_page(&longer, &file).unwrap();
        assert_eq!(std::fs::read_to_string(&file).unwrap(), page(&longer));

        std::fs::write(&file, "my own").unwrap();
        let error = write_page(&longer, &file).unwrap_err();
        assert!(
            error
                .to_string()
                .ends_with("exists, and fblab did not write it")
        );
        assert_eq!(std::fs::read_to_string(&file).unwrap(), "my own");
    }

    #[test]
    fn the_default_page_goes_into_the_folder_of_the_labs_unless_its_name_is_taken() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join(DEFAULT_PAGE);
        let history = history(2, level, |_, _| ());
        write_default_page(&history, folder.path());
        assert!(is_written_by_fblab(&file).unwrap());

        std::fs::write(&file, "my own").unwrap();
        write_default_page(&history, folder.path());
        assert_eq!(std::fs::read_to_string(&file).unwrap(), "my own");
    }
}
