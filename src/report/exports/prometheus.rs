//! Writes Prometheus' text format. It has no timestamps, as the textfile collector and
//! the Pushgateway want it.

use super::names::exported_operation;
use crate::analysis::{self, Comparison, Criterion, Figures, FindingName, Verdict};
use crate::results::{CaseKey, LabRecord, RunRecord};

const RUN_GAUGES: [Gauge<RunRecord>; 5] = [
    Gauge {
        name: "run_seconds",
        help: "Median time of the usable runs.",
        value: |run| run.seconds,
    },
    Gauge {
        name: "run_cpu_seconds",
        help: "Median CPU time of the engine.",
        value: |run| run.cpu_seconds,
    },
    Gauge {
        name: "run_disk_reads",
        help: "Median read requests of the volume.",
        value: |run| Some(run.disk_reads? as f64),
    },
    Gauge {
        name: "run_disk_read_bytes",
        help: "Median bytes that the volume delivered.",
        value: |run| Some(run.disk_read_bytes? as f64),
    },
    Gauge {
        name: "run_engine_reads",
        help: "Median read calls of the engine.",
        value: |run| Some(run.engine_reads? as f64),
    },
];
const COMPARISON_GAUGES: [Gauge<Comparison>; 4] = [
    Gauge {
        name: "time_ratio",
        help: "The engine's time over the baseline's.",
        value: |comparison| comparison.ratio,
    },
    Gauge {
        name: "time_low_ratio",
        help: "The lower end of the ratio's 95% interval.",
        value: |comparison| comparison.low,
    },
    Gauge {
        name: "time_high_ratio",
        help: "The upper end of the ratio's 95% interval.",
        value: |comparison| comparison.high,
    },
    Gauge {
        name: "usable_rounds",
        help: "The rounds that the ratio rests on.",
        value: |comparison| Some(comparison.rounds as f64),
    },
];

/// A gauge takes one figure from each run, or from each comparison.
struct Gauge<T> {
    name: &'static str,
    help: &'static str,
    value: fn(&T) -> Option<f64>,
}

pub fn render(lab: &LabRecord) -> String {
    let comparisons = analysis::compare(lab);
    let mut metrics = lab_metrics(lab);
    metrics.push(engine_metric(lab));
    metrics.extend(run_metrics(lab));
    metrics.extend(comparison_metrics(lab, &comparisons));
    metrics.push(verdict_metric(lab, &comparisons));
    metrics.push(finding_metric(lab, &comparisons));
    metrics
        .iter()
        .map(|metric| metric.text(&lab.name))
        .collect()
}

fn lab_metrics(lab: &LabRecord) -> Vec<Metric> {
    let failed_runs = lab.runs.iter().filter(|run| run.is_failure()).count();
    vec![
        Metric::single(
            "lab_start_timestamp_seconds",
            "When the lab started.",
            lab.started.as_second() as f64,
        ),
        Metric::single(
            "lab_finished",
            "1 if no run is missing.",
            f64::from(!lab.is_unfinished()),
        ),
        Metric::single(
            "lab_failed_runs",
            "Runs that failed, timed out or found corruption.",
            failed_runs as f64,
        ),
        Metric::single(
            "lab_unprepared_databases",
            "Databases that could not be prepared, and so have no runs.",
            lab.unprepared.len() as f64,
        ),
    ]
}

fn engine_metric(lab: &LabRecord) -> Metric {
    let mut metric = Metric::new("engine_info", "Each engine's build.");
    for engine in &lab.engines {
        let labels = Labels::default()
            .with("engine", &engine.name)
            .with("build", &engine.build)
            .with("via", &engine.via);
        metric.add(labels, 1.0);
    }
    metric
}

fn run_metrics(lab: &LabRecord) -> Vec<Metric> {
    let all_figures = Figures::all(lab);
    let mut metrics = Vec::new();
    for gauge in RUN_GAUGES {
        let mut metric = Metric::new(gauge.name, gauge.help);
        for figures in &all_figures {
            if let Some(median) = figures.median(gauge.value) {
                metric.add(
                    case_labels(lab, &figures.first.engine, &figures.first.case),
                    median,
                );
            }
        }
        metrics.push(metric);
    }
    metrics
}

fn comparison_metrics(lab: &LabRecord, comparisons: &[Comparison]) -> Vec<Metric> {
    let mut metrics = Vec::new();
    for gauge in COMPARISON_GAUGES {
        let mut metric = Metric::new(gauge.name, gauge.help);
        for comparison in comparisons {
            if let Some(value) = (gauge.value)(comparison) {
                metric.add(comparison_labels(lab, comparison), value);
            }
        }
        metrics.push(metric);
    }
    metrics
}

fn verdict_metric(lab: &LabRecord, comparisons: &[Comparison]) -> Metric {
    let help = "1 for the comparison's verdict, and 0 for the others.";
    let mut metric = Metric::new("verdict", help);
    for comparison in comparisons {
        for &verdict in Verdict::ALL {
            let labels = comparison_labels(lab, comparison).with("verdict", verdict.word());
            metric.add(labels, f64::from(comparison.verdict == verdict));
        }
    }
    metric
}

fn finding_metric(lab: &LabRecord, comparisons: &[Comparison]) -> Metric {
    let help = "1 if it holds, 0 if it is ruled out, and absent if undecided.";
    let mut metric = Metric::new("finding", help);
    for comparison in comparisons {
        for &name in FindingName::ALL {
            let criterion = Criterion::Finding(name);
            if criterion.key_missing_in(&comparison.case).is_none()
                && let Some(holds) = criterion.holds_for(comparison)
            {
                let labels = comparison_labels(lab, comparison).with("finding", name.word());
                metric.add(labels, f64::from(holds));
            }
        }
    }
    metric
}

fn case_labels(lab: &LabRecord, engine: &str, case: &CaseKey) -> Labels {
    Labels::default()
        .with("engine", engine)
        .with("database", &case.database)
        .with("operation", &exported_operation(lab, &case.operation))
        .with("cache", &case.cache.to_string())
}

fn comparison_labels(lab: &LabRecord, comparison: &Comparison) -> Labels {
    case_labels(lab, &comparison.engine, &comparison.case).with("baseline", &comparison.baseline)
}

/// A metric has a value for each set of labels.
struct Metric {
    name: &'static str,
    help: &'static str,
    values: Vec<LabelledValue>,
}

struct LabelledValue {
    labels: Labels,
    value: f64,
}

impl Metric {
    fn new(name: &'static str, help: &'static str) -> Self {
        Self {
            name,
            help,
            values: Vec::new(),
        }
    }

    fn single(name: &'static str, help: &'static str, value: f64) -> Self {
        let mut metric = Self::new(name, help);
        metric.add(Labels::default(), value);
        metric
    }

    fn add(&mut self, labels: Labels, value: f64) {
        self.values.push(LabelledValue { labels, value });
    }

    /// A metric with no values is left out.
    fn text(&self, lab_name: &str) -> String {
        if self.values.is_empty() {
            return String::new();
        }
        let name = format!("fblab_{}", self.name);
        let lab = escaped(lab_name);
        let mut text = format!("# HELP {name} {}\n# TYPE {name} gauge\n", self.help);
        for LabelledValue { labels, value } in &self.values {
            text += &format!("{name}{{lab=\"{lab}\"{}}} {value}\n", labels.text);
        }
        text
    }
}

/// The labels that follow the lab's name, which every value has first.
#[derive(Default)]
struct Labels {
    text: String,
}

impl Labels {
    fn with(mut self, name: &str, value: &str) -> Self {
        self.text += &format!(",{name}=\"{}\"", escaped(value));
        self
    }
}

fn escaped(value: &str) -> String {
    value
        .replace('\\', r"\\")
        .replace('"', "\\\"")
        .replace('\n', r"\n")
}
