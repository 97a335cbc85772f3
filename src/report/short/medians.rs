//! The short report's one table has the median runs of the cases that matter most, a line for each.

use console::measure_text_width;

use super::names::{ShortNames, distinctly_cut};
use crate::analysis::{CaseRuns, Comparison, is_cleared};
use crate::report::formats::blocks::{Block, Table, one_line};
use crate::report::formats::terminal;
use crate::report::phrases::{grouped_by, id_ranges};
use crate::report::runs::{RATE_COLUMNS, rate_row};
use crate::results::{LabRecord, RunRecord};
use crate::support::text::listed;

// These are indices into `RATE_COLUMNS`.
const RUN: usize = 0;
const ENGINE: usize = 1;
const OPERATION: usize = 2;

/// Neither column of names gets narrower than its title.
const MIN_NAME_COLUMNS: usize = "operation".len();

/// This holds the median run of each case and engine, and the order in which cases get a place.
pub struct Medians<'a> {
    cases: Vec<CaseMedians<'a>>,
    has_several_databases: bool,
}

struct CaseMedians<'a> {
    /// The case's place in the matrix.
    index: usize,
    runs: Vec<&'a RunRecord>,
    concern: Concern,
}

/// The fields are in the order of their weight.
#[derive(Default, PartialEq, PartialOrd)]
struct Concern {
    has_failed: bool,
    added_seconds: f64,
    costs_time: bool,
    is_not_cleared: bool,
}

impl Concern {
    fn of(engines: &[CaseRuns], comparisons: &[Comparison]) -> Self {
        let case = &engines[0].first().case;
        let mut runs = engines.iter().flat_map(|engine| &engine.runs);
        let mut concern = Self {
            has_failed: runs.any(|run| run.is_failure()),
            ..Self::default()
        };
        for comparison in comparisons.iter().filter(|one| one.case == *case) {
            concern.added_seconds = concern.added_seconds.max(comparison.added_seconds());
            concern.costs_time |= comparison.costs_time();
            concern.is_not_cleared |= !is_cleared(comparison);
        }
        concern
    }
}

impl<'a> Medians<'a> {
    pub fn of(lab: &'a LabRecord, comparisons: &[Comparison]) -> Self {
        let all = CaseRuns::all(lab);
        let mut cases = Vec::new();
        for engines in all.chunk_by(|a, b| a.first().case == b.first().case) {
            cases.push(CaseMedians {
                index: cases.len(),
                runs: engines.iter().map(CaseRuns::median_run).collect(),
                concern: Concern::of(engines, comparisons),
            });
        }
        cases.sort_by(|a, b| {
            let order = b.concern.partial_cmp(&a.concern);
            order.unwrap_or(std::cmp::Ordering::Equal)
        });
        Self {
            cases,
            has_several_databases: lab.measured_databases().len() > 1,
        }
    }

    pub fn case_count(&self) -> usize {
        self.cases.len()
    }

    /// How many whole cases fit in this many rows. The first always has its place.
    pub fn cases_within(&self, max_rows: usize) -> usize {
        let mut rows = 0;
        let fitting = self.cases.iter().take_while(|case| {
            rows += case.runs.len();
            rows <= max_rows
        });
        fitting.count().max(1).min(self.cases.len())
    }

    /// Shows the `count` cases that matter most, in the order of the matrix.
    pub fn blocks(&self, count: usize, names: &ShortNames) -> Vec<Block> {
        let mut shown: Vec<&CaseMedians> = self.cases.iter().take(count).collect();
        shown.sort_by_key(|case| case.index);
        let runs: Vec<&RunRecord> = shown.iter().flat_map(|case| case.runs.clone()).collect();
        let Some(first) = runs.first() else {
            return Vec::new();
        };
        let cases = if count == self.cases.len() {
            "each case".to_owned()
        } else {
            format!("the {count} of {} cases that matter most", self.cases.len())
        };
        let heading = if self.has_several_databases {
            format!("The median run of {cases}")
        } else {
            format!(
                "{}: the median run of {cases}",
                names.apply(&first.case.database)
            )
        };
        let mut rows: Vec<Vec<String>> = runs.iter().map(|run| self.row(run, names)).collect();
        fit_names(&mut rows);
        let mut blocks = vec![Block::Heading(heading), Table::block(RATE_COLUMNS, rows)];
        blocks.extend(legend(&runs));
        blocks
    }

    /// A run's marks would make its row wrap, so they go below the table.
    fn row(&self, run: &RunRecord, names: &ShortNames) -> Vec<String> {
        let mut row = rate_row(run);
        if !run.marks().is_empty() {
            row[RUN] += "*";
        }
        let case = &run.case;
        // Beside a database's name, there is no room for the whole command.
        row[OPERATION] = if self.has_several_databases {
            format!("{}: {}, {}", case.database, case.operation, case.cache)
        } else {
            case.command_and_cache()
        };
        row.iter()
            .map(|cell| one_line(&names.apply(cell)))
            .collect()
    }
}

/// Cuts the wider of the two columns of names until no row wraps.
fn fit_names(rows: &mut [Vec<String>]) {
    let mut widths: Vec<usize> = (0..RATE_COLUMNS.len())
        .map(|column| column_width(rows, column))
        .collect();
    while !terminal::do_columns_fit(&widths) {
        let wider = if widths[ENGINE] > widths[OPERATION] {
            ENGINE
        } else {
            OPERATION
        };
        if widths[wider] <= MIN_NAME_COLUMNS {
            break;
        }
        widths[wider] -= 1;
    }
    for column in [ENGINE, OPERATION] {
        let names: Vec<&str> = rows.iter().map(|row| row[column].as_str()).collect();
        let cut = distinctly_cut(&names, widths[column]);
        for (row, name) in rows.iter_mut().zip(cut) {
            row[column] = name;
        }
    }
}

fn column_width(rows: &[Vec<String>], column: usize) -> usize {
    let (title, _) = RATE_COLUMNS[column];
    let cells = rows.iter().map(|row| row[column].as_str());
    let widths = cells.chain(title.lines()).map(measure_text_width);
    widths.max().unwrap_or(0)
}

fn legend(runs: &[&RunRecord]) -> Option<Block> {
    let mut marked = Vec::new();
    for run in runs {
        marked.extend(run.marks().into_iter().map(|mark| (mark, &run.id)));
    }
    let mut marks = Vec::new();
    for (mark, ids) in grouped_by(marked) {
        if ids.len() == runs.len() {
            marks.push(format!("{mark} (all)"));
        } else {
            marks.push(format!("{mark} ({})", id_ranges(&ids)));
        }
    }
    if marks.is_empty() {
        return None;
    }
    Some(Block::Paragraph(format!("* Marked {}.", listed(&marks))))
}
