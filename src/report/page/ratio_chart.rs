//! This chart has a row for each comparison, with its ratio and interval against the margin.

use maud::{Markup, html};

use super::chart::{
    MAX_LABEL_CHARACTERS, PAGE_WIDTH, ROW_HEIGHT, TEXT_DROP, middle_of_row, vertical_grid, view_box,
};
use crate::analysis::{Comparison, shown_verdict};
use crate::report::formats::scale::Scale;
use crate::results::LabRecord;
use crate::support::text::clipped;
use crate::support::units::{interval, percent, ratio};

// From left to right, a row has the case, the engines, the plot and the verdict.
const ENGINES_LEFT: f64 = 175.0;
const PLOT_LEFT: f64 = 390.0;
const PLOT_RIGHT: f64 = PAGE_WIDTH - 150.0;
const VERDICT_LEFT: f64 = PAGE_WIDTH - 135.0;
const MAX_ENGINES_CHARACTERS: usize = 31;

pub fn ratio_chart(lab: &LabRecord, comparisons: &[Comparison]) -> Markup {
    let scale = scale_for(comparisons);
    let bottom = ROW_HEIGHT * comparisons.len() as f64;
    let margin = lab.method.margin;
    let band_left = scale.at(1.0 / (1.0 + margin));
    let band_right = scale.at(1.0 + margin);
    let mut neighbours = comparisons.windows(2);
    let has_several_databases =
        neighbours.any(|pair| pair[0].case.database != pair[1].case.database);
    html! {
        svg.ratios viewBox=(view_box(PAGE_WIDTH, bottom)) role="img"
            aria-label="Ratios and their intervals"
        {
            rect.margin x=(band_left) width=(band_right - band_left) y="0" height=(bottom) {}
            (vertical_grid(&scale, 0.0, bottom, "×"))
            line.level x1=(scale.at(1.0)) x2=(scale.at(1.0)) y1="0" y2=(bottom) {}
            @for (index, comparison) in comparisons.iter().enumerate() {
                (row(comparison, has_several_databases, &scale, middle_of_row(index)))
            }
        }
        p.note {
            "To the right is slower. The shaded band is the margin of " (percent(margin))
            "; an interval that reaches the chart's edge may go on beyond it."
        }
    }
}

fn scale_for(comparisons: &[Comparison]) -> Scale {
    let values = comparisons
        .iter()
        .flat_map(|comparison| [comparison.low, comparison.ratio, comparison.high])
        .flatten();
    let min = values.clone().fold(1.0, f64::min);
    let max = values.fold(1.0, f64::max);
    Scale::of_ratios(min, max, (PLOT_LEFT, PLOT_RIGHT))
}

fn row(comparison: &Comparison, names_database: bool, scale: &Scale, y: f64) -> Markup {
    let Comparison {
        case,
        engine,
        baseline,
        ..
    } = comparison;
    let verdict = shown_verdict(comparison);
    let label = if names_database {
        format!("{}: {}", case.database, case.phrase())
    } else {
        case.phrase()
    };
    let engines = format!("{engine} / {baseline}");
    let bounds = comparison.low.zip(comparison.high);
    let text_y = y + TEXT_DROP;
    html! {
        g class=(verdict) {
            title {
                (label) ", " (engine) " against " (baseline)
                @if let Some(bounds) = bounds { ": " (interval(bounds)) }
            }
            text x="0" y=(text_y) { (clipped(&label, MAX_LABEL_CHARACTERS)) }
            text x=(ENGINES_LEFT) y=(text_y) { (clipped(&engines, MAX_ENGINES_CHARACTERS)) }
            @if let Some((low, high)) = bounds {
                line.interval x1=(scale.at(low)) x2=(scale.at(high)) y1=(y) y2=(y) {}
            }
            @if let Some(value) = comparison.ratio {
                circle cx=(scale.at(value)) cy=(y) r="4.5" {}
            }
            text.verdict x=(VERDICT_LEFT) y=(text_y) {
                @if let Some(value) = comparison.ratio { (ratio(value)) "× " }
                (verdict)
            }
        }
    }
}
