//! How hard other programs loaded the machine during a run, and whether its partner had the same load.

use super::doubt::{Doubt, WhichLab};
use super::statistics::median;
use crate::results::{
    Disturbance, LabRecord, LoadTotals, PartnerLoad, Reason, Resource, RunRecord,
};
use crate::support::units::MB;

/// A run that is disturbed in several of these is reported with the first.
const RESOURCES: [Resource; 4] = [
    Resource::Cpu,
    Resource::Steal,
    Resource::DiskBytes,
    Resource::DiskRequests,
];

/// Even with a margin of 0, the counters cannot tell less than this share of a run's time.
const MIN_REAL_SHARE: f64 = 0.025;
/// The machine's CPU time is counted in ticks, so this much of it may be rounding.
const CPU_NOISE_SECONDS: f64 = 0.03;
/// Any volume sees this much from logs and journals.
const MIN_OTHERS_BYTES: u64 = 4 * MB;
/// A warm run that moves less than this does not depend on the disk.
const MIN_OWN_BYTES: u64 = MB;
/// While a core is free for everyone, a neighbour costs the engine only shared caches and
/// half-cores.
const WEIGHT_WITH_FREE_CORES: f64 = 0.5;
/// With several threads, the CPU time hides what each of them waits.
const MIN_WAITING_SHARE: f64 = 0.25;
/// Others whose calls are within this factor on both sides did the same on both.
const CALLS_TOLERANCE: f64 = 1.25;

/// A load is steady if at least one usable run in this many bore it.
const MAX_RUNS_PER_LOADED_RUN: usize = 3;

/// A pressure is the load of others on one resource during one run. The default is no load.
#[derive(Clone, Copy, Debug, Default)]
struct Pressure {
    /// A rate in the resource's unit, which does not depend on the run's length.
    pub rate: f64,
    /// The rate for a reader. That of the CPU leaves out the time that others waited for a core.
    pub shown_rate: f64,
    /// The share of the run's time that it could account for.
    pub share: f64,
    /// On Windows, the bytes a second that others asked for. There `rate` may hold some of the
    /// engine's own read-ahead.
    pub call_rate: Option<f64>,
}

impl Pressure {
    /// `None` if the run lacks a counter that it takes.
    pub fn on(run: &RunRecord, resource: Resource) -> Option<Self> {
        let watched = run.watched_seconds.or(run.seconds);
        let seconds = watched.filter(|&seconds| seconds > 0.0)?;
        match resource {
            Resource::Cpu => Self::of_cpu(run, seconds),
            Resource::Steal => Self::of_steal(run, seconds),
            Resource::DiskBytes => Self::of_disk_bytes(run, seconds),
            Resource::DiskRequests => Self::of_disk_requests(run, seconds),
        }
    }

    /// Whether this load is unlike `other`, by enough to move the time by a real part of the margin.
    pub fn exceeds(self, other: Self, resource: Resource, margin: f64) -> bool {
        if self.rate <= other.rate * resource.tolerance() {
            return false;
        }
        let mut excess = self.rate - other.rate;
        if let Some((calls, other_calls)) = self.call_rate.zip(other.call_rate) {
            if calls <= other_calls * CALLS_TOLERANCE {
                return false;
            }
            excess = excess.min(calls - other_calls);
        }
        self.share * excess / self.rate > real_share(margin)
    }

    fn of_cpu(run: &RunRecord, seconds: f64) -> Option<Self> {
        let others = run.others?;
        let cores = run.machine?.cores.max(1) as f64;
        let wanted_seconds = others.cpu_seconds? + others.cpu_waiting_seconds.unwrap_or(0.0);
        let sure_rate = (wanted_seconds - CPU_NOISE_SECONDS).max(0.0) / seconds;
        let engine_cores = (run.cpu_seconds.unwrap_or(0.0) / seconds).max(1.0);
        let weight = if sure_rate + engine_cores > cores {
            1.0
        } else {
            WEIGHT_WITH_FREE_CORES
        };
        Some(Self {
            rate: wanted_seconds / seconds,
            shown_rate: (others.cpu_seconds? / seconds).min(cores),
            share: (weight * sure_rate / cores).min(1.0),
            call_rate: None,
        })
    }

    /// Time is stolen from whoever wants to run, so the engine bears its share of the busy time.
    /// What falls on an engine that waits for the disk is mostly its own wake-ups, so it counts
    /// only as far as the engine computes.
    fn of_steal(run: &RunRecord, seconds: f64) -> Option<Self> {
        let machine = run.machine?;
        let stolen = machine.steal_seconds?;
        let engine_seconds = run.cpu_seconds?;
        let engine_part = (engine_seconds / machine.cpu_seconds).min(1.0);
        let computing_share = (engine_seconds / seconds).min(1.0);
        let surely_stolen = (stolen - CPU_NOISE_SECONDS).max(0.0) * computing_share;
        let rate = stolen / (stolen + machine.cpu_seconds).max(CPU_NOISE_SECONDS);
        Some(Self {
            rate,
            shown_rate: rate,
            share: surely_stolen * engine_part / seconds,
            call_rate: None,
        })
    }

    fn of_disk_bytes(run: &RunRecord, seconds: f64) -> Option<Self> {
        let others = run.others?;
        let others_read = others.read_bytes.unwrap_or(0);
        let others_bytes = others_read + others.write_bytes.unwrap_or(0);
        let own_read = run.disk_read_bytes?.saturating_sub(others_read);
        let own_bytes = own_read + run.engine_write_bytes.unwrap_or(0);
        let is_off_the_disk = run.case.is_warm() && own_bytes < MIN_OWN_BYTES;
        let share = if others_bytes < MIN_OTHERS_BYTES || is_off_the_disk {
            0.0
        } else {
            waiting_share(run, seconds) * others_bytes as f64 / (others_bytes + own_bytes) as f64
        };
        Some(Self {
            rate: others_bytes as f64 / seconds,
            shown_rate: others_bytes as f64 / seconds,
            share,
            call_rate: others.call_bytes.map(|bytes| bytes as f64 / seconds),
        })
    }

    fn of_disk_requests(run: &RunRecord, seconds: f64) -> Option<Self> {
        let others_reads = run.others?.reads? as f64;
        let others_part = if run.case.is_cold() {
            others_reads / run.disk_reads?.max(1) as f64
        } else {
            0.0
        };
        Some(Self {
            rate: others_reads / seconds,
            shown_rate: others_reads / seconds,
            share: waiting_share(run, seconds) * others_part,
            call_rate: None,
        })
    }
}

/// The share of a run's time from which a disturbance is a real part of the margin.
pub fn real_share(margin: f64) -> f64 {
    (margin / 2.0).max(MIN_REAL_SHARE)
}

/// The share of the run in which the engine may have waited for the disk.
fn waiting_share(run: &RunRecord, seconds: f64) -> f64 {
    (1.0 - run.cpu_seconds.unwrap_or(0.0) / seconds).max(MIN_WAITING_SHARE)
}

/// Why `run` is disturbed, if it is. With no `partner`, the run is compared with an idle machine.
pub fn disturbance(run: &RunRecord, partner: Option<&RunRecord>, margin: f64) -> Option<Reason> {
    RESOURCES
        .into_iter()
        .find_map(|resource| disturbance_in(resource, run, partner, margin))
        .map(Reason::OthersLoad)
}

fn disturbance_in(
    resource: Resource,
    run: &RunRecord,
    partner: Option<&RunRecord>,
    margin: f64,
) -> Option<Disturbance> {
    let own = Pressure::on(run, resource)?;
    let on_partner = partner
        .and_then(|partner| Pressure::on(partner, resource))
        .unwrap_or_default();
    let mut expected = on_partner;
    if resource == Resource::Steal {
        // Without a partner, nothing tells how much of it the engine brought on itself.
        expected.rate *= wake_up_factor(run, partner?);
    }
    if resource == Resource::DiskRequests
        && let Some(partner) = partner
        && let Some(hidden) = hidden_requests(own.rate, run, partner)
    {
        expected.rate = expected.rate.max(hidden);
    }
    if !own.exceeds(expected, resource, margin) {
        return None;
    }
    Some(Disturbance {
        rate: own.shown_rate,
        totals: totals(run, resource),
        partner: partner.map(|partner| PartnerLoad {
            run: partner.id.clone(),
            rate: on_partner.shown_rate,
        }),
    })
}

/// The others' requests a second during `partner`, going by their bytes. An engine with read-ahead
/// makes far fewer requests than it has pages, so a neighbour's requests hide among its own.
fn hidden_requests(own_rate: f64, run: &RunRecord, partner: &RunRecord) -> Option<f64> {
    let all_requests = partner.disk_reads? as f64 / partner.seconds?;
    Some((own_rate * shared_reading(run, partner)?).min(all_requests))
}

/// The share of the others' reading during `run` that `partner` can be shown to have borne too.
fn shared_reading(run: &RunRecord, partner: &RunRecord) -> Option<f64> {
    let own = run.others?;
    let partners = partner.others?;
    let own_rate = own.read_bytes? as f64 / run.seconds?;
    let mut shared_rate = partners.read_bytes? as f64 / partner.seconds?;
    if let Some(calls) = own.call_bytes
        && let Some(partners_calls) = partners.call_bytes
    {
        // On Windows, the partner's own read-ahead can pass for others' bytes, but not for their
        // calls.
        let more_calls = calls as f64 / run.seconds? - partners_calls as f64 / partner.seconds?;
        shared_rate = shared_rate.min(own_rate - more_calls);
    }
    (own_rate > 0.0).then(|| (shared_rate / own_rate).clamp(0.0, 1.0))
}

/// How many times as often `run` waited for the disk as `partner`, and at least 1. Each wait ends
/// with a wake-up, and a hypervisor counts the delay of that as stolen time. So an engine that
/// waits more brings more of it on itself.
fn wake_up_factor(run: &RunRecord, partner: &RunRecord) -> f64 {
    (disk_requests(run) / disk_requests(partner)).max(1.0)
}

fn disk_requests(run: &RunRecord) -> f64 {
    let requests = run.disk_reads.unwrap_or(0) + run.disk_writes.unwrap_or(0);
    requests.max(1) as f64
}

fn totals(run: &RunRecord, resource: Resource) -> LoadTotals {
    let others = run.others.unwrap_or_default();
    let machine = run.machine.unwrap_or_default();
    match resource {
        Resource::Cpu => LoadTotals::Cpu {
            seconds: others.cpu_seconds.unwrap_or(0.0),
        },
        Resource::Steal => LoadTotals::Steal {
            seconds: machine.steal_seconds.unwrap_or(0.0),
        },
        Resource::DiskBytes => LoadTotals::DiskBytes {
            read: others.read_bytes.unwrap_or(0),
            written: others.write_bytes.unwrap_or(0),
        },
        Resource::DiskRequests => LoadTotals::DiskRequests {
            others: others.reads.unwrap_or(0),
            all: run.disk_reads.unwrap_or(0),
        },
    }
}

/// The lab's steady loads, in words. Its usable runs bore them alike, or they would not be usable.
pub fn steady_loads(lab: &LabRecord) -> Vec<String> {
    let usable: Vec<&RunRecord> = lab.runs.iter().filter(|run| run.is_usable()).collect();
    let mut loads = Vec::new();
    for resource in RESOURCES {
        if let Some(rate) = steady_rate(&usable, resource, lab.method.margin) {
            loads.push(resource.describe(rate));
        }
    }
    loads
}

fn steady_rate(runs: &[&RunRecord], resource: Resource, margin: f64) -> Option<f64> {
    let rates: Vec<f64> = runs
        .iter()
        .filter_map(|run| Pressure::on(run, resource))
        .filter(|pressure| pressure.share > real_share(margin))
        .map(|pressure| pressure.shown_rate)
        .collect();
    if rates.len() * MAX_RUNS_PER_LOADED_RUN < runs.len() {
        return None;
    }
    median(rates)
}

/// Why two labs' runs of one case cannot be compared, if one lab had a load that
/// the other had not.
pub fn unlike_load(first: &[&RunRecord], second: &[&RunRecord], margin: f64) -> Option<Doubt> {
    for resource in [Resource::Cpu, Resource::DiskBytes, Resource::DiskRequests] {
        let on_first = median_pressure(first, resource);
        let on_second = median_pressure(second, resource);
        if on_first.exceeds(on_second, resource, margin) {
            return Some(heavier_in(WhichLab::First, resource, on_first, on_second));
        }
        if on_second.exceeds(on_first, resource, margin) {
            return Some(heavier_in(WhichLab::Second, resource, on_second, on_first));
        }
    }
    None
}

fn heavier_in(lab: WhichLab, resource: Resource, heavier: Pressure, lighter: Pressure) -> Doubt {
    Doubt::UnlikeLoad {
        lab,
        load: resource.describe(heavier.shown_rate),
        other_amount: resource.amount(lighter.shown_rate),
    }
}

fn median_pressure(runs: &[&RunRecord], resource: Resource) -> Pressure {
    let pressures: Vec<Pressure> = runs
        .iter()
        .filter_map(|run| Pressure::on(run, resource))
        .collect();
    Pressure {
        rate: median(pressures.iter().map(|pressure| pressure.rate)).unwrap_or(0.0),
        shown_rate: median(pressures.iter().map(|pressure| pressure.shown_rate)).unwrap_or(0.0),
        share: median(pressures.iter().map(|pressure| pressure.share)).unwrap_or(0.0),
        call_rate: median(pressures.iter().filter_map(|pressure| pressure.call_rate)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::results::{MachineLoad, OthersLoad, RunStatus};

    /// A cold run of 10 s on 4 cores that reads 1000 MB, beside others who want `cores` and move `mb`
    /// in all.
    fn beside(cores: f64, mb: u64) -> RunRecord {
        let used = cores.min(3.0) * 10.0;
        RunRecord {
            id: "R1".into(),
            status: RunStatus::Ok,
            seconds: Some(10.0),
            cpu_seconds: Some(3.0),
            disk_read_bytes: Some((1000 + mb) * MB),
            machine: Some(MachineLoad {
                cores: 4,
                cpu_seconds: 3.0 + used,
                steal_seconds: Some(0.0),
            }),
            others: Some(OthersLoad {
                cpu_seconds: Some(used),
                cpu_waiting_seconds: Some(cores * 10.0 - used),
                read_bytes: Some(mb * MB),
                ..OthersLoad::default()
            }),
            ..RunRecord::default()
        }
    }

    fn is_disturbed(run: &RunRecord, partner: &RunRecord) -> bool {
        disturbance(run, Some(partner), 0.1).is_some()
    }

    #[test]
    fn only_the_side_that_bore_a_real_load_alone_is_disturbed() {
        let quiet = beside(0.0, 0);
        for busy in [beside(1.0, 0), beside(6.0, 0), beside(0.0, 200)] {
            assert!(
                is_disturbed(&busy, &quiet) && !is_disturbed(&quiet, &busy),
                "{busy:?}"
            );
            assert!(!is_disturbed(&busy, &busy) && disturbance(&busy, None, 0.1).is_some());
        }
        assert!(!is_disturbed(&beside(0.3, 50), &quiet));
        assert_eq!(
            disturbance(&beside(2.0, 0), Some(&quiet), 0.1)
                .unwrap()
                .to_string(),
            "other programs kept 2.0 cores busy (20.00 s of CPU time), against 0.0 during R1"
        );
    }

    #[test]
    fn a_steady_load_may_waver_but_a_far_heavier_one_is_another() {
        assert!(!is_disturbed(&beside(3.3, 900), &beside(2.9, 600)));
        assert!(is_disturbed(&beside(8.0, 0), &beside(4.0, 0)));
        assert!(is_disturbed(&beside(0.0, 900), &beside(0.0, 200)));
    }

    #[test]
    fn a_wider_margin_bears_more() {
        let busy = beside(1.0, 0);
        assert_eq!(disturbance(&busy, Some(&beside(0.0, 0)), 0.5), None);
    }

    #[test]
    fn stolen_time_disturbs_unless_the_engines_own_waits_explain_it() {
        let mut robbed = beside(0.0, 0);
        robbed.machine = Some(MachineLoad {
            cores: 4,
            cpu_seconds: 3.0,
            steal_seconds: Some(3.0),
        });
        assert!(
            disturbance(&robbed, Some(&beside(0.0, 0)), 0.1)
                .unwrap()
                .to_string()
                .contains("withheld 50% of the CPU time")
        );
        let mut partner = beside(0.0, 0);
        partner.machine = Some(MachineLoad {
            cores: 4,
            cpu_seconds: 3.0,
            steal_seconds: Some(0.1),
        });
        partner.disk_reads = Some(2000);
        robbed.disk_reads = Some(128_000);
        assert!(!is_disturbed(&robbed, &partner));
    }

    #[test]
    fn two_labs_under_different_loads_are_told_apart() {
        let quiet = beside(0.0, 0);
        let busy = beside(3.0, 0);
        assert_eq!(unlike_load(&[&busy], &[&busy], 0.1), None);
        assert!(
            unlike_load(&[&quiet], &[&busy], 0.1)
                .unwrap()
                .to_string()
                .contains("3.0 cores busy in the second lab")
        );
    }

    #[test]
    fn waiting_for_a_core_does_not_keep_it_busy() {
        let disturbance = disturbance(&beside(13.3, 0), None, 0.1).unwrap();
        assert!(disturbance.to_string().contains("kept 3.0 cores busy"));
    }
}
