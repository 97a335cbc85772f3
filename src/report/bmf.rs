//! Bencher Metric Format: one benchmark per case. Bencher counts latency in nanoseconds.

use anyhow::Result;
use serde_json::{Map, Value, json};

use crate::analysis::{self, Figures, Rates};
use crate::results::{Lab, Run};

type Measure = (&'static str, fn(&Run) -> Option<f64>);

const MEASURES: [Measure; 5] = [
    ("latency", |run| Some(run.seconds? * 1e9)),
    ("cpu-seconds", |run| run.cpu_seconds),
    ("disk-reads", |run| Some(run.disk_reads? as f64)),
    ("kb-per-read", |run| Rates::of(run).kb_per_read),
    ("engine-reads", |run| Some(run.engine_reads? as f64)),
];

fn metric(value: f64, bounds: Option<(f64, f64)>) -> Value {
    bounds.map_or(
        json!({ "value": value }),
        |(low, high)| json!({ "value": value, "lower_value": low, "upper_value": high }),
    )
}

pub fn render(lab: &Lab) -> Result<String> {
    let (comparisons, mut benchmarks) = (analysis::compare(lab), Map::new());
    for case in Figures::all(lab) {
        let measure =
            |&(name, value): &Measure| Some((name.to_owned(), metric(case.median(value)?, case.range(value))));
        let ratio = comparisons.iter().find(|comparison| comparison.is_of(case.first)).and_then(|comparison| {
            Some(("ratio".to_owned(), metric(comparison.ratio?, comparison.low.zip(comparison.high))))
        });
        let Run { database, operation, cache, engine, .. } = case.first;
        let measures = MEASURES.iter().filter_map(measure).chain(ratio).collect();
        benchmarks.insert(format!("{database}/{operation}/{cache}/{engine}"), Value::Object(measures));
    }
    Ok(serde_json::to_string_pretty(&benchmarks)? + "\n")
}
