//! Writes Bencher Metric Format, with one benchmark for each engine and case.

use anyhow::Result;
use serde_json::{Map, Value, json};

use super::names::exported_operation;
use crate::analysis::{self, Comparison, Figures, Rates};
use crate::results::{CaseKey, LabRecord, RunRecord};

/// Bencher counts latency in nanoseconds.
const NANOSECONDS_PER_SECOND: f64 = 1e9;

const MEASURES: [BencherMeasure; 5] = [
    BencherMeasure {
        name: "latency",
        value: |run| Some(run.seconds? * NANOSECONDS_PER_SECOND),
    },
    BencherMeasure {
        name: "cpu-seconds",
        value: |run| run.cpu_seconds,
    },
    BencherMeasure {
        name: "disk-reads",
        value: |run| Some(run.disk_reads? as f64),
    },
    BencherMeasure {
        name: "kb-per-read",
        value: |run| Rates::of(run).kb_per_read,
    },
    BencherMeasure {
        name: "engine-reads",
        value: |run| Some(run.engine_reads? as f64),
    },
];

/// A measure is Bencher's word for one figure of a benchmark.
struct BencherMeasure {
    name: &'static str,
    value: fn(&RunRecord) -> Option<f64>,
}

pub fn render(lab: &LabRecord) -> Result<String> {
    let comparisons = analysis::compare(lab);
    let mut benchmarks = Map::new();
    for figures in Figures::all(lab) {
        benchmarks.insert(
            benchmark_name(lab, figures.first),
            benchmark(&figures, &comparisons),
        );
    }
    Ok(serde_json::to_string_pretty(&benchmarks)? + "\n")
}

fn benchmark_name(lab: &LabRecord, run: &RunRecord) -> String {
    let CaseKey {
        database,
        operation,
        cache,
        ..
    } = &run.case;
    let operation = exported_operation(lab, operation);
    format!("{database}/{operation}/{cache}/{}", run.engine)
}

fn benchmark(figures: &Figures, comparisons: &[Comparison]) -> Value {
    let mut metrics = Map::new();
    for measure in MEASURES {
        if let Some(median) = figures.median(measure.value) {
            let range = figures.range(measure.value);
            metrics.insert(measure.name.to_owned(), metric(median, range));
        }
    }
    let comparison = comparisons
        .iter()
        .find(|comparison| comparison.is_of(figures.first));
    if let Some(comparison) = comparison
        && let Some(ratio) = comparison.ratio
    {
        let bounds = comparison.low.zip(comparison.high);
        metrics.insert("ratio".to_owned(), metric(ratio, bounds));
    }
    Value::Object(metrics)
}

fn metric(value: f64, bounds: Option<(f64, f64)>) -> Value {
    match bounds {
        Some((low, high)) => json!({ "value": value, "lower_value": low, "upper_value": high }),
        None => json!({ "value": value }),
    }
}
