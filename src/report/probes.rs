//! The reports of the probes and the doctor.

use super::document::Kind::{Number, Text, Word};
use super::document::{Block, Table, or_na};
use super::environment::host_facts;
use crate::results::probes::{Diagnosis, ModeTrial, Outlook, Parallel, ParallelMode, ReadAhead, Trial};
use crate::units::{Bytes, MB, figure, grouped, seconds};

fn cold(trial: &Trial) -> String {
    trial.cold.map_or("unconfirmed", |is_cold| if is_cold { "yes" } else { "NO" }).to_owned()
}

fn cautions<'a>(trials: impl Iterator<Item = &'a Trial> + Clone, unread_from: Option<u64>) -> Vec<String> {
    let has = |cold: Option<bool>| trials.clone().any(|trial| trial.cold == cold);
    let cautions = [
        has(Some(false)).then(|| {
            "Some trials were not cold: the disk delivered under 80% of their bytes. No conclusion uses them."
                .to_owned()
        }),
        has(None).then(|| "The volume gives no disk counters, so no trial is confirmed to be cold.".to_owned()),
        Some(match unread_from {
            Some(offset) => format!(
                "The regions that were read may be cached now. To probe again, add --start {}MB.",
                offset.div_ceil(MB)
            ),
            None => {
                "Data that was just written may still be in a cache below the OS. An old, large file gives truer times."
                    .to_owned()
            }
        }),
    ];
    cautions.into_iter().flatten().collect()
}

pub fn read_ahead(probe: &ReadAhead) -> Vec<Block> {
    let columns = [
        ("mode", Word),
        ("seconds", Number),
        ("MB/s", Number),
        ("disk reads", Number),
        ("KB/read", Number),
        ("coalesce", Number),
        ("cold", Word),
    ];
    let row = |ModeTrial { mode, number, trial }: &ModeTrial| {
        let tenths = |value: Option<f64>| or_na(value, |value| format!("{value:.1}"));
        let speed = [format!("{mode}#{number}"), figure(trial.seconds), figure(trial.mb_per_second)];
        speed
            .into_iter()
            .chain([or_na(trial.disk_reads, grouped), tenths(trial.kb_per_read), tenths(trial.coalesce), cold(trial)])
            .collect()
    };
    let about = format!(
        "Each trial reads a fresh {} of {} in requests of {}. Coalesce is requests per disk read. prefetch asks for 16 such blocks at \
         once on the second kind of handle, and bulk for at least 1 MB past the cache.",
        Bytes(probe.region_bytes),
        probe.subject,
        Bytes(probe.block_bytes)
    );
    let notes =
        [cautions(probe.trials.iter().map(|trial| &trial.trial), probe.unread_from), host_facts(&probe.host)].concat();
    let mut blocks = vec![
        Block::Title("Read-ahead probe".into()),
        Block::Paragraph(about),
        Table::block(&columns, probe.trials.iter().map(row)),
        Block::List(notes),
    ];
    match &probe.storage {
        None => blocks
            .push(Block::Paragraph("No trial past the cache read from the disk, so its latency is unknown.".into())),
        Some(storage) => {
            let [latency, bandwidth] = [storage.latency_seconds * 1000.0, storage.bytes_per_second as f64 / MB as f64]
                .map(|value| figure(value).replace(',', ""));
            blocks.push(Block::Paragraph(format!("A request takes {latency} ms, and the disk delivers {bandwidth} MB/s. To project a lab onto it, add this to the matrix:")));
            blocks.push(Block::Code(format!(
                "storage: [{{ name: {}, latency: {latency}ms, bandwidth: {bandwidth}MB/s }}]",
                storage.name
            )));
        }
    }
    blocks
}

pub fn parallel(probe: &Parallel) -> Vec<Block> {
    let columns = [
        ("mode", Word),
        ("reads", Word),
        ("in turn", Number),
        ("parallel", Number),
        ("parallel\nof serial", Number),
        ("95%\ninterval", Number),
        ("pairs\nused", Number),
    ];
    let percent = |ratio: f64| format!("{:.0}", ratio * 100.0);
    let row = |mode: &ParallelMode| {
        let time = |trials: &[Trial]| {
            or_na(
                crate::analysis::median(
                    trials.iter().filter(|trial| trial.cold != Some(false)).map(|trial| trial.seconds),
                ),
                seconds,
            )
        };
        vec![
            mode.mode.to_owned(),
            if mode.block_bytes >= probe.region_bytes {
                "one large".to_owned()
            } else {
                Bytes(mode.block_bytes).to_string()
            },
            time(&mode.serial),
            time(&mode.parallel),
            or_na(mode.ratio, |ratio| percent(ratio) + "%"),
            or_na(mode.low.zip(mode.high), |(low, high)| format!("{}–{}%", percent(low), percent(high))),
            format!("{} of {}", mode.pairs, mode.serial.len()),
        ]
    };
    let about = format!(
        "Each trial reads {0} fresh regions of {1} from {2}, in turn or with {0} threads. Times are medians.",
        probe.threads,
        Bytes(probe.region_bytes),
        probe.subject
    );
    let conclusion = match probe.workers {
        Outlook::Help => "Parallel workers are likely to help on this disk",
        Outlook::Hurt => "Parallel workers are likely to make reading slower on this disk",
        Outlook::NoGain => "Parallel workers are not likely to make reading faster on this disk",
        Outlook::Unknown => {
            "These trials do not show whether parallel workers help on this disk; more --trials or a larger --size may"
        }
    };
    let trials = probe.modes.iter().flat_map(|mode| mode.serial.iter().chain(&mode.parallel));
    vec![
        Block::Title("Parallel probe".into()),
        Block::Paragraph(about),
        Table::block(&columns, probe.modes.iter().map(row)),
        Block::List([cautions(trials, probe.unread_from), host_facts(&probe.host)].concat()),
        Block::Paragraph(format!(
            "{conclusion}. That goes by the first row, which is how an engine reads. Work that the CPU limits can gain from workers either way."
        )),
    ]
}

pub fn diagnosis(diagnosis: &Diagnosis) -> Vec<Block> {
    let rows = diagnosis.checks.iter().map(|check| {
        vec![
            check.name.to_owned(),
            check.status.to_string(),
            check.found.clone(),
            check.remedy.clone().unwrap_or_default(),
        ]
    });
    let table = Table::block(&[("check", Word), ("status", Word), ("found", Text), ("remedy", Text)], rows);
    vec![Block::Title(format!("fblab {} doctor", diagnosis.fblab)), Block::List(host_facts(&diagnosis.host)), table]
}
