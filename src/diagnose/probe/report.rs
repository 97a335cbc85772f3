//! The probes' reports show the trials, the cautions about them, and a conclusion.

use super::records::{
    ParallelMode, ParallelProbe, ReadAheadProbe, ReadAheadTrial, WorkersEstimate,
};
use super::timing::TimedRead;
use crate::analysis::median;
use crate::report::environment::host_facts;
use crate::report::formats::blocks::ColumnKind::{Number, Word};
use crate::report::formats::blocks::{Block, Table, or_na};
use crate::results::Storage;
use crate::support::units::{Bytes, MB, figure, grouped, seconds};

pub fn read_ahead_report(probe: &ReadAheadProbe) -> Vec<Block> {
    let about = format!(
        "Each trial reads a fresh {} of {} in requests of {}. Coalesce is requests per disk read. \
         prefetch asks for 16 such blocks at once on the second kind of handle, and bulk for at \
         least 1 MB past the cache.",
        Bytes(probe.region_bytes),
        probe.subject,
        Bytes(probe.block_bytes)
    );
    let columns = [
        ("mode", Word),
        ("seconds", Number),
        ("MB/s", Number),
        ("disk reads", Number),
        ("KB/read", Number),
        ("coalesce", Number),
        ("cold", Word),
    ];
    let trials: Vec<&TimedRead> = probe.trials.iter().map(|one| &one.trial).collect();
    let mut notes = cautions(&trials, probe.unread_from);
    notes.extend(host_facts(&probe.host));
    let mut blocks = vec![
        Block::Title("Read-ahead probe".into()),
        Block::Paragraph(about),
        Table::block(&columns, probe.trials.iter().map(read_ahead_row)),
        Block::List(notes),
    ];
    blocks.extend(storage_blocks(probe.storage.as_ref()));
    blocks
}

fn read_ahead_row(one: &ReadAheadTrial) -> Vec<String> {
    let trial = &one.trial;
    let cold = match trial.cold {
        Some(true) => "yes",
        Some(false) => "NO",
        None => "unconfirmed",
    };
    vec![
        format!("{}#{}", one.mode_name, one.number),
        figure(trial.seconds),
        figure(trial.mb_per_second),
        or_na(trial.disk_reads, grouped),
        or_na(trial.kb_per_read, |kb| format!("{kb:.1}")),
        or_na(trial.coalesce, |requests| format!("{requests:.1}")),
        cold.to_owned(),
    ]
}

fn storage_blocks(storage: Option<&Storage>) -> Vec<Block> {
    let Some(storage) = storage else {
        let unknown = "No trial past the cache read from the disk, so its latency is unknown.";
        return vec![Block::Paragraph(unknown.into())];
    };
    let name = &storage.name;
    let latency = matrix_figure(storage.latency_seconds * 1000.0);
    let bandwidth = matrix_figure(storage.bytes_per_second as f64 / MB as f64);
    vec![
        Block::Paragraph(format!(
            "A request takes {latency} ms, and the disk delivers {bandwidth} MB/s. To project a \
             lab onto it, add this to the matrix:"
        )),
        Block::Code(format!(
            "storage: [{{ name: {name}, latency: {latency}ms, bandwidth: {bandwidth}MB/s }}]"
        )),
    ]
}

/// A matrix takes no thousands separator.
fn matrix_figure(value: f64) -> String {
    figure(value).replace(',', "")
}

pub fn parallel_report(probe: &ParallelProbe) -> Vec<Block> {
    let threads = probe.threads;
    let about = format!(
        "Each trial reads {threads} fresh regions of {} from {}, in turn or with {threads} \
         threads. Times are medians.",
        Bytes(probe.region_bytes),
        probe.subject
    );
    let columns = [
        ("mode", Word),
        ("reads", Word),
        ("in turn", Number),
        ("parallel", Number),
        ("parallel\nof serial", Number),
        ("95%\ninterval", Number),
        ("pairs\nused", Number),
    ];
    let rows = probe
        .modes
        .iter()
        .map(|mode| parallel_row(mode, probe.region_bytes));
    let trials: Vec<&TimedRead> = probe.modes.iter().flat_map(ParallelMode::trials).collect();
    let mut notes = cautions(&trials, probe.unread_from);
    notes.extend(host_facts(&probe.host));
    vec![
        Block::Title("Parallel probe".into()),
        Block::Paragraph(about),
        Table::block(&columns, rows),
        Block::List(notes),
        Block::Paragraph(conclusion(probe.workers)),
    ]
}

fn parallel_row(mode: &ParallelMode, region_bytes: u64) -> Vec<String> {
    let reads = if mode.block_bytes >= region_bytes {
        "one large".to_owned()
    } else {
        Bytes(mode.block_bytes).to_string()
    };
    let interval = mode.low.zip(mode.high);
    vec![
        mode.mode.to_owned(),
        reads,
        median_time(&mode.serial),
        median_time(&mode.parallel),
        or_na(mode.ratio, |ratio| format!("{:.0}%", ratio * 100.0)),
        or_na(interval, |(low, high)| {
            format!("{:.0}–{:.0}%", low * 100.0, high * 100.0)
        }),
        format!("{} of {}", mode.pairs, mode.serial.len()),
    ]
}

fn median_time(trials: &[TimedRead]) -> String {
    let usable = trials.iter().filter(|trial| !trial.was_cached());
    or_na(median(usable.map(|trial| trial.seconds)), seconds)
}

fn conclusion(outlook: WorkersEstimate) -> String {
    let answer = match outlook {
        WorkersEstimate::Help => "Parallel workers are likely to help on this disk",
        WorkersEstimate::Hurt => "Parallel workers are likely to make reading slower on this disk",
        WorkersEstimate::NoGain => {
            "Parallel workers are not likely to make reading faster on this disk"
        }
        WorkersEstimate::Unknown => {
            "These trials do not show whether parallel workers help on this disk; more --trials or \
             a larger --size may"
        }
    };
    format!(
        "{answer}. That goes by the first row, which is how an engine reads. Work that the CPU \
         limits can gain from workers either way."
    )
}

fn cautions(trials: &[&TimedRead], unread_from: Option<u64>) -> Vec<String> {
    const SOME_CACHED: &str = "Some trials were not cold: the disk delivered under 80% of their \
                               bytes. No conclusion uses them.";
    const NO_COUNTERS: &str =
        "The volume gives no disk counters, so no trial is confirmed to be cold.";
    const JUST_WRITTEN: &str = "Data that was just written may still be in a cache below the OS. \
                                An old, large file gives truer times.";
    let mut cautions = Vec::new();
    if trials.iter().any(|trial| trial.was_cached()) {
        cautions.push(SOME_CACHED.to_owned());
    }
    if trials.iter().any(|trial| !trial.has_counters()) {
        cautions.push(NO_COUNTERS.to_owned());
    }
    match unread_from {
        Some(offset) => cautions.push(format!(
            "The regions that were read may be cached now. To probe again, add --start {}MB.",
            offset.div_ceil(MB)
        )),
        None => cautions.push(JUST_WRITTEN.to_owned()),
    }
    cautions
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::fixtures::{self, disk_reads};
    use crate::diagnose::probe::records::{
        ReadAheadMode, compare_threading, storage_profile, workers_outlook,
    };
    use crate::host::DiskCounters;
    use crate::report::formats::terminal;
    use crate::support::units::KB;

    const REGION_BYTES: u64 = 128 * MB;
    const BLOCK_BYTES: u64 = 8 * KB;

    fn trial(seconds: f64, disk: Option<DiskCounters>) -> TimedRead {
        TimedRead::new(seconds, REGION_BYTES / BLOCK_BYTES, REGION_BYTES, disk)
    }

    fn cold_trials(seconds: [f64; 3]) -> Vec<TimedRead> {
        let disk = Some(disk_reads(1024, REGION_BYTES));
        seconds.map(|seconds| trial(seconds, disk)).to_vec()
    }

    fn read_ahead_probe() -> ReadAheadProbe {
        let mut trials = Vec::new();
        for (mode, mode_name, seconds, disk) in [
            (
                ReadAheadMode::Buffered,
                "buffered",
                0.1,
                Some(disk_reads(1024, REGION_BYTES)),
            ),
            (
                ReadAheadMode::Direct,
                "direct",
                2.5,
                Some(disk_reads(16_384, REGION_BYTES)),
            ),
            (
                ReadAheadMode::Prefetch,
                "prefetch",
                0.02,
                Some(disk_reads(0, 0)),
            ),
            (ReadAheadMode::Bulk, "bulk", 0.2, None),
        ] {
            trials.push(ReadAheadTrial {
                mode,
                mode_name,
                number: 1,
                trial: trial(seconds, disk),
            });
        }
        ReadAheadProbe {
            host: fixtures::host(),
            subject: "orders.fdb".to_owned(),
            region_bytes: REGION_BYTES,
            block_bytes: BLOCK_BYTES,
            unread_from: Some(640 * MB),
            storage: storage_profile(&trials),
            trials,
        }
    }

    #[test]
    fn read_ahead_table() {
        insta::assert_snapshot!(terminal::render(&read_ahead_report(&read_ahead_probe())));
    }

    #[test]
    fn a_trial_starts_in_json_with_the_name_of_its_mode() {
        let json = serde_json::to_string(&read_ahead_probe().trials[0]).unwrap();
        assert!(
            json.starts_with(r#"{"mode":"buffered","number":1,"seconds":0.1,"#),
            "{json}"
        );
    }

    #[test]
    fn parallel_table() {
        let serial = cold_trials([1.0, 1.1, 1.2]);
        let faster = cold_trials([0.5, 0.58, 0.61]);
        let cached = vec![trial(0.01, Some(disk_reads(0, 0))); 3];
        let modes = vec![
            compare_threading("buffered", BLOCK_BYTES, serial.clone(), faster),
            compare_threading("buffered", REGION_BYTES, serial, cached),
        ];
        let probe = ParallelProbe {
            host: fixtures::host(),
            subject: "scratch data in the work folder".to_owned(),
            region_bytes: REGION_BYTES,
            threads: 2,
            unread_from: None,
            workers: workers_outlook(&modes[0]),
            modes,
        };
        insta::assert_snapshot!(terminal::render(&parallel_report(&probe)));
    }
}
