//! A trend in words and as a table, for the terminal and the page.

use super::overview::History;
use super::phrases::night_name;
use super::shift::Direction;
use super::sparkline::sparkline;
use super::trend::{Measure, Trend, TrendStep};
use crate::report::formats::blocks::ColumnKind::{self, Number, Text, Word};
use crate::report::formats::blocks::{Block, Table, or_na};
use crate::report::phrases::grouped_by;
use crate::support::text::capitalised;
use crate::support::units::{Bytes, grouped, ratio, seconds};

const HOST_DRIFT: &str = "With one engine, nothing tells a slower engine from a slower host: the \
    times drift with the machine's disk, load and updates. Page reads do not. Add a second engine as \
    a baseline to take the host out.";

const COLUMNS: &[(&str, ColumnKind)] = &[
    ("operation", Text),
    ("nights", Number),
    ("time,\noldest first", Word),
    ("last\ntime", Number),
    ("page\nreads", Number),
    ("disk\nrequests", Number),
];

impl History {
    /// What the opening says of the trends.
    pub fn trend_sentences(&self) -> Vec<String> {
        let alone = self.trends.iter().filter(|trend| trend.alone);
        let mut sentences = Vec::new();
        for trend in alone.clone() {
            let steps = trend.change_points.iter();
            let news =
                steps.filter(|step| step.recent && step.direction != Direction::WithinMargin);
            sentences.extend(news.map(|step| format!("{}. {}", trend.title(), step.sentence())));
        }
        if alone.count() > 0 {
            sentences.push(HOST_DRIFT.to_owned());
        }
        sentences
    }

    pub fn trend_blocks(&self) -> Vec<Block> {
        let mut blocks = Vec::new();
        let newest_first = self.trends.iter().rev();
        for (heading, mut group) in grouped_by(newest_first.map(|trend| (trend.heading(), trend))) {
            group.reverse();
            blocks.push(Block::Heading(heading));
            blocks.push(Table::block(COLUMNS, group.iter().map(|trend| trend.row())));
            let mut remarks = vec![group[0].growth_sentence()];
            for trend in group {
                let work = capitalised(&trend.case.phrase());
                let steps = trend.change_points.iter();
                remarks.extend(steps.map(|step| format!("{work}: {}", step.sentence())));
            }
            blocks.push(Block::List(remarks));
        }
        blocks
    }
}

impl Trend {
    pub fn title(&self) -> String {
        let work = capitalised(&self.case.phrase());
        format!("{work} of {} on {}", self.case.database, self.engine)
    }

    fn heading(&self) -> String {
        format!(
            "{} on {}: {} by itself, {} to {} ({})",
            self.case.database,
            self.host.as_deref().unwrap_or("an unnamed host"),
            self.engine,
            night_name(self.nights[0].started),
            night_name(self.last_night().started),
            self.name
        )
    }

    fn row(&self) -> Vec<String> {
        let last = self.last_night();
        let times: Vec<Option<f64>> = self.nights.iter().map(|night| night.seconds).collect();
        vec![
            self.case.command_and_cache(),
            self.nights.len().to_string(),
            sparkline(&times, |time| *time),
            or_na(last.seconds, seconds),
            or_na(last.engine_reads, count),
            or_na(last.disk_reads, count),
        ]
    }

    fn growth_sentence(&self) -> String {
        let first = Bytes(self.nights[0].database_bytes).to_string();
        let last = Bytes(self.last_night().database_bytes).to_string();
        if first == last {
            return format!("The data takes {last}, as on the first night.");
        }
        format!("The data went from {first} to {last}.")
    }
}

fn count(value: f64) -> String {
    grouped(value.round() as u64)
}

impl TrendStep {
    fn sentence(&self) -> String {
        let show = if self.measure == Measure::Time {
            seconds
        } else {
            count
        };
        let cause = match self.direction {
            Direction::WithinMargin if self.data_growth > 1.0 => {
                "The growth of the data explains it"
            }
            Direction::WithinMargin => "The smaller data explains it",
            Direction::Slower | Direction::Faster => "The size of the data does not explain it",
        };
        let mut text = format!(
            "From {} on, the {} went from {} to {} ({}×), and the data by {}×. {cause}.",
            night_name(self.night),
            self.measure,
            show(self.before),
            show(self.after),
            ratio(self.after / self.before),
            ratio(self.data_growth)
        );
        if self.build_before != self.build_after {
            text += &format!(
                " The build went from {} to {}.",
                self.build_before, self.build_after
            );
        }
        text
    }
}
