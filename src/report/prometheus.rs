//! Prometheus' text format, with no timestamps, as the textfile collector and the Pushgateway want it.

use crate::analysis::{self, Comparison, Figures, FindingName, Trigger, Verdict};
use crate::results::{Lab, Run};

type Labels = Vec<(&'static str, String)>;
type Gauge<T> = (&'static str, &'static str, fn(&T) -> Option<f64>);

const OF_CASES: [Gauge<Run>; 5] = [
    ("run_seconds", "Median time of the usable runs.", |run| run.seconds),
    ("run_cpu_seconds", "Median CPU time of the engine.", |run| run.cpu_seconds),
    ("run_disk_reads", "Median read requests of the volume.", |run| Some(run.disk_reads? as f64)),
    ("run_disk_read_bytes", "Median bytes that the volume delivered.", |run| Some(run.disk_read_bytes? as f64)),
    ("run_engine_reads", "Median read calls of the engine.", |run| Some(run.engine_reads? as f64)),
];

const OF_COMPARISONS: [Gauge<Comparison>; 4] = [
    ("time_ratio", "The engine's time over the baseline's.", |comparison| comparison.ratio),
    ("time_low_ratio", "The lower end of the ratio's 95% interval.", |comparison| comparison.low),
    ("time_high_ratio", "The upper end of the ratio's 95% interval.", |comparison| comparison.high),
    ("usable_rounds", "The rounds that the ratio rests on.", |comparison| Some(comparison.rounds as f64)),
];

pub fn render(lab: &Lab) -> String {
    let (cases, comparisons) = (Figures::all(lab), analysis::compare(lab));
    let mut text = String::new();
    let mut gauge = |name: &str, help: &str, samples: Vec<(Labels, f64)>| {
        if !samples.is_empty() {
            text += &format!("# HELP fblab_{name} {help}\n# TYPE fblab_{name} gauge\n");
        }
        for (labels, value) in samples {
            let all = std::iter::once(("lab", lab.name.clone())).chain(labels);
            let all: Vec<String> = all.map(|(label, value)| format!("{label}=\"{}\"", escaped(&value))).collect();
            text += &format!("fblab_{name}{{{}}} {value}\n", all.join(","));
        }
    };
    let alone = |value: f64| vec![(Vec::new(), value)];
    gauge("lab_start_timestamp_seconds", "When the lab started.", alone(lab.started.as_second() as f64));
    gauge("lab_finished", "1 if no run is missing.", alone(f64::from(!lab.is_unfinished())));
    let failed = lab.runs.iter().filter(|run| run.is_failure()).count();
    gauge("lab_failed_runs", "Runs that failed, timed out or found corruption.", alone(failed as f64));
    let builds = lab.engines.iter().map(|engine| {
        (vec![("engine", engine.name.clone()), ("build", engine.build.clone()), ("via", engine.via.clone())], 1.0)
    });
    gauge("engine_info", "Each engine's build.", builds.collect());
    for (name, help, value) in OF_CASES {
        let sample = |case: &Figures| {
            let Run { engine, database, operation, cache, .. } = case.first;
            Some((case_labels([engine, database, operation, &cache.to_string()]), case.median(value)?))
        };
        gauge(name, help, cases.iter().filter_map(sample).collect());
    }
    for (name, help, value) in OF_COMPARISONS {
        gauge(name, help, comparisons.iter().filter_map(|one| Some((comparison_labels(one), value(one)?))).collect());
    }
    let states = |label: &'static str, triggers: Vec<Trigger>| {
        let pairs = comparisons.iter().flat_map(|one| triggers.iter().map(move |&trigger| (one, trigger)));
        let state = |(one, trigger): (&Comparison, Trigger)| {
            let holds = match trigger {
                Trigger::Verdict(verdict) => one.verdict == verdict,
                Trigger::Finding(_) => trigger.holds_for(one)?,
            };
            Some(([comparison_labels(one), vec![(label, trigger.word().to_owned())]].concat(), f64::from(holds)))
        };
        pairs.filter_map(state).collect()
    };
    let verdicts = Verdict::ALL.iter().copied().map(Trigger::Verdict).collect();
    gauge("verdict", "1 for the comparison's verdict, and 0 for the others.", states("verdict", verdicts));
    let findings = FindingName::ALL.iter().copied().map(Trigger::Finding).collect();
    gauge("finding", "1 if it holds, 0 if it is ruled out, and absent if undecided.", states("finding", findings));
    text
}

fn case_labels(values: [&String; 4]) -> Labels {
    ["engine", "database", "operation", "cache"].into_iter().zip(values.map(String::clone)).collect()
}

fn comparison_labels(Comparison { baseline, engine, database, operation, cache, .. }: &Comparison) -> Labels {
    [case_labels([engine, database, operation, cache]), vec![("baseline", baseline.clone())]].concat()
}

fn escaped(value: &str) -> String {
    value.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n")
}
