//! Why two sides differ. Counters repeat from run to run, so most findings hold from one round.

use serde::Serialize;

use super::cases::median;
use super::comparison::{Comparison, Side, Sides, Verdict};
use super::details::StatementChange;
use super::rates::Rates;
use crate::results::{Cache, Flag, Run};
use crate::units::{Bytes, KB, MB, grouped, interval, ratio, seconds};
use crate::words;

/// Counts and sizes must differ by this factor, and by more than starting an engine or growing a file accounts for.
const FACTOR: f64 = 1.2;
const FEWEST_READS: f64 = 500.0;
const FEWEST_BYTES: f64 = 4.0 * MB as f64;
/// Pages per disk request: up to the first there is no read-ahead, and from the second there is.
const PAGE_BY_PAGE: f64 = 1.5;
const READING_AHEAD: f64 = 2.0;

words! {
    pub enum FindingName {
        ReadAheadLost = "read-ahead-lost",
        FileCacheBypassed = "file-cache-bypassed",
        ColdOnly = "cold-only",
        MorePagesRead = "more-pages-read",
        FewerPagesRead = "fewer-pages-read",
        MoreWrites = "more-writes",
        MoreCpu = "more-cpu",
        LargerFile = "larger-file",
        SmallerFile = "smaller-file",
        PlanChanged = "plan-changed",
        RestoreWarning = "restore-warning",
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub name: FindingName,
    /// A whole sentence.
    pub evidence: String,
    pub advice: &'static str,
}

impl FindingName {
    /// Whether it can be the cause of a change in time.
    pub fn explains_time(self) -> bool {
        !matches!(self, Self::ColdOnly | Self::RestoreWarning)
    }

    fn advice(self) -> &'static str {
        match self {
            Self::ReadAheadLost => {
                "Every page now costs one disk request, so the time follows the disk's latency. Try `page_size: 16384`, read the \
                 file through once before the job if it fits in RAM, or use storage with lower latency."
            }
            Self::FileCacheBypassed => {
                "This comes from the configuration, not from the version. Set FileSystemCacheThreshold above the page buffers or, \
                 from Firebird 4, UseFileSystemCache = true."
            }
            Self::ColdOnly => {
                "Expect it after a reboot, and on databases larger than RAM. Reading the file through first avoids it where it fits."
            }
            Self::MorePagesRead => {
                "Compare the sizes, page sizes and page buffers of the two copies. More buffers save repeated reads."
            }
            Self::FewerPagesRead => {
                "The gain is largest on storage with high latency. Check that both sides did the same job."
            }
            Self::MoreWrites => {
                "With forced writes each one waits for the disk. Compare page buffers and, for sorts, TempCacheLimit."
            }
            Self::MoreCpu => {
                "Faster storage will not remove this part. Check the power plan; from Firebird 5, `workers` can spread a sweep, backup or restore."
            }
            Self::LargerFile => "Allow for it in disk space and in the RAM that keeps the file cached.",
            Self::SmallerFile => "Less to read may explain a gain in time, and the file stays cached more easily.",
            Self::PlanChanged => {
                "Refresh the index statistics with SET STATISTICS, or try the old plan in a variant of the script."
            }
            Self::RestoreWarning => {
                "What a warning names may fail when it is used. If a function is not defined, add its library with `add_files`."
            }
        }
    }

    fn with(self, evidence: String) -> Finding {
        Finding { name: self, evidence, advice: self.advice() }
    }
}

/// `None` if the runs cannot tell; otherwise the evidence, if the finding holds.
type Answer = Option<Option<String>>;

/// The findings that hold, and those that cannot be decided.
pub fn find(sides: &Sides, statements: &[StatementChange]) -> (Vec<Finding>, Vec<FindingName>) {
    use FindingName::*;
    if sides.unlike_work.is_some() {
        return (Vec::new(), FindingName::ALL.iter().copied().filter(|name| *name != ColdOnly).collect());
    }
    let both = |value: fn(&Run) -> Option<u64>| {
        let of = |side: &Side| median(side.finished().filter_map(value).map(|count| count as f64));
        of(&sides.engine).zip(of(&sides.baseline))
    };
    let exceeds = |more: f64, less: f64, floor: f64| more > less * FACTOR && more - less > floor;
    let size = |bytes: f64| Bytes(bytes as u64);

    let reads = both(|run| run.engine_reads);
    let read = |(engine, baseline): (f64, f64)| {
        format!("The engine made {} page reads instead of {}.", grouped(engine as u64), grouped(baseline as u64))
    };
    let file = |side: &Side| side.all[0].database_bytes as f64;
    let files =
        Some((file(&sides.engine), file(&sides.baseline))).filter(|&(engine, baseline)| engine > 0.0 && baseline > 0.0);
    let sized = |(engine, baseline): (f64, f64)| {
        format!("The database file takes {} instead of {}.", size(engine), size(baseline))
    };
    let wrote =
        |(engine, baseline): (f64, f64)| format!("The engine wrote {} instead of {}.", size(engine), size(baseline));

    let answers: [(FindingName, Answer); 10] = [
        (ReadAheadLost, read_ahead_lost(sides)),
        (FileCacheBypassed, file_cache_bypassed(sides)),
        (MorePagesRead, reads.map(|pair| exceeds(pair.0, pair.1, FEWEST_READS).then(|| read(pair)))),
        (FewerPagesRead, reads.map(|pair| exceeds(pair.1, pair.0, FEWEST_READS).then(|| read(pair)))),
        (
            MoreWrites,
            both(|run| run.engine_write_bytes).map(|pair| exceeds(pair.0, pair.1, FEWEST_BYTES).then(|| wrote(pair))),
        ),
        (MoreCpu, more_cpu(sides)),
        (LargerFile, files.map(|pair| exceeds(pair.0, pair.1, FEWEST_BYTES).then(|| sized(pair)))),
        (SmallerFile, files.map(|pair| exceeds(pair.1, pair.0, FEWEST_BYTES).then(|| sized(pair)))),
        (PlanChanged, plan_changed(sides, statements)),
        (RestoreWarning, restore_warning(sides)),
    ];
    let undecided = answers.iter().filter(|(_, answer)| answer.is_none()).map(|(name, _)| *name).collect();
    (answers.into_iter().filter_map(|(name, answer)| Some(name.with(answer??))).collect(), undecided)
}

/// The volume's counters speak only for runs that were cold and undisturbed.
fn kb_per_read(side: &Side) -> Option<f64> {
    let runs = side.finished().filter(|run| run.is_usable() && !run.has(Flag::ColdUnconfirmed));
    median(runs.filter(|run| run.disk_read_bytes >= Some(MB)).filter_map(|run| own_kb_per_read(run, page_kb(side))))
}

/// A neighbour only adds requests. So beside one, large requests can still be shown, and small ones cannot.
fn own_kb_per_read(run: &Run, page_kb: f64) -> Option<f64> {
    const MAX_OTHERS_SHARE: f64 = 0.125;
    if run.has_own_disk_reads(MAX_OTHERS_SHARE) {
        return Rates::of(run).kb_per_read;
    }
    let own_bytes = run.disk_read_bytes?.saturating_sub(run.others?.read_bytes.unwrap_or(0));
    let at_least = own_bytes as f64 / KB as f64 / run.disk_reads?.max(1) as f64;
    (at_least >= READING_AHEAD * page_kb).then_some(at_least)
}

fn page_kb(side: &Side) -> f64 {
    f64::from(side.copy.map_or(8192, |copy| copy.page_size)) / KB as f64
}

fn bypasses_cache(side: &Side) -> bool {
    side.copy.is_some_and(|copy| !copy.file_cache)
}

fn request_sizes(engine: f64, baseline: f64) -> String {
    format!("The disk read {engine:.0} KB per request instead of {baseline:.0}")
}

fn read_ahead_lost(sides: &Sides) -> Answer {
    let Sides { baseline, engine, .. } = sides;
    if engine.all[0].cache != Cache::Cold || (bypasses_cache(engine) && !bypasses_cache(baseline)) {
        return Some(None);
    }
    // Where the baseline's configuration rules read-ahead out, it cannot be seen to go.
    let (now, before) = (kb_per_read(engine)?, kb_per_read(baseline).filter(|_| !bypasses_cache(baseline))?);
    let is_lost = now <= PAGE_BY_PAGE * page_kb(engine) && before >= READING_AHEAD * page_kb(baseline).max(now);
    Some(is_lost.then(|| format!("{}: read-ahead is lost.", request_sizes(now, before))))
}

fn file_cache_bypassed(sides: &Sides) -> Answer {
    let Sides { baseline, engine, .. } = sides;
    engine.copy?;
    if !bypasses_cache(engine) || bypasses_cache(baseline) {
        return Some(None);
    }
    const CAUSE: &str = "the configuration bypasses the OS file cache";
    let now = kb_per_read(engine)?;
    if engine.all[0].cache != Cache::Cold {
        let bytes = median(
            engine.finished().filter(|run| run.has(Flag::NotWarm)).filter_map(|run| Some(run.disk_read_bytes? as f64)),
        );
        return Some(
            bytes.map(|bytes| {
                format!("With the file cached, the disk still delivered {}: {CAUSE}.", Bytes(bytes as u64))
            }),
        );
    }
    let evidence = match kb_per_read(baseline).filter(|&before| before >= READING_AHEAD * now) {
        Some(before) => request_sizes(now, before),
        None => format!("The disk read {now:.0} KB per request"),
    };
    Some((now <= PAGE_BY_PAGE * page_kb(engine)).then(|| format!("{evidence}: {CAUSE}.")))
}

fn more_cpu(sides: &Sides) -> Answer {
    let estimate =
        sides.estimate(|run| run.cpu_seconds).filter(|_| sides.fault().is_none() && sides.unlike_load.is_none())?;
    let verdict = Some(Verdict::of(Some(estimate), sides.margin)).filter(|verdict| verdict.is_decided())?;
    let typical = |side: &Side| median(side.used.iter().filter_map(|run| run.cpu_seconds)).map(seconds);
    let (bounds, now, before) = (interval(estimate.bounds()?), typical(&sides.engine)?, typical(&sides.baseline)?);
    Some(
        (verdict == Verdict::Slower).then(|| {
            format!("It used {}× the CPU time ({bounds}; medians {now} and {before}).", ratio(estimate.ratio()))
        }),
    )
}

fn plan_changed(sides: &Sides, statements: &[StatementChange]) -> Answer {
    if !sides.engine.all[0].is_script() {
        return Some(None);
    }
    let has_plans = sides.engine.finished().next()?.statements.iter().any(|statement| statement.plan.is_some());
    // A variant may share no planned statement with the baseline's script.
    if statements.is_empty() || has_plans && statements.iter().all(|statement| statement.plan.is_none()) {
        return None;
    }
    let changed: Vec<&StatementChange> = statements.iter().filter(|statement| statement.is_plan_changed).collect();
    Some(changed.first().map(|first| {
        let plan = |plan: &Option<String>| plan.clone().unwrap_or_default();
        let others =
            if changed.len() > 1 { format!(", and {} more changed", changed.len() - 1) } else { String::new() };
        format!(
            "The statement at line {} has {} instead of {}{others}.",
            first.line,
            plan(&first.plan),
            plan(&first.baseline_plan)
        )
    }))
}

/// It holds whether or not the baseline had the same warning.
fn restore_warning(sides: &Sides) -> Answer {
    let warnings = sides.engine.restore_warnings.as_ref()?;
    let of_baseline = sides.baseline.restore_warnings.clone().unwrap_or_default();
    let new = warnings.iter().find(|warning| !of_baseline.contains(warning));
    Some(match (new, warnings.first()) {
        (Some(new), _) => Some(format!("The restore warned: {new}.")),
        (None, Some(shared)) => Some(format!("The restore warned, as the baseline's did: {shared}.")),
        (None, None) => None,
    })
}

/// Adds what needs the cold and the warm comparison together.
pub fn across_cache_states(comparisons: Vec<Comparison>) -> Vec<Comparison> {
    let complete = |comparison: &Comparison| {
        let (mut comparison, other) = (comparison.clone(), comparison.counterpart(&comparisons));
        if !comparison.is_cold() {
            comparison
                .undecided
                .extend([FindingName::ReadAheadLost, FindingName::ColdOnly].into_iter().filter(|_| other.is_none()));
            return comparison;
        }
        match (comparison.verdict, other.filter(|warm| !warm.is_not_warm)) {
            (Verdict::Slower, Some(warm @ Comparison { low: Some(low), high: Some(high), .. }))
                if warm.verdict.is_no_slower() =>
            {
                comparison.findings.push(
                    FindingName::ColdOnly.with(format!("Warm runs are no slower ({}).", interval((*low, *high)))),
                );
            }
            (_, Some(warm)) if warm.verdict == Verdict::Slower => {}
            (cold, _) if cold.is_no_slower() => {}
            _ => comparison.undecided.push(FindingName::ColdOnly),
        }
        comparison
    };
    comparisons.iter().map(complete).collect()
}
