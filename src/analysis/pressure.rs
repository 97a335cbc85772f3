//! How hard other people's work pressed on a run, and whether its partner bore the same.

use crate::results::{Cache, Lab, Run};
use crate::units::{Bytes, MB, figure, grouped};

/// Even with a margin of 0, the counters cannot tell less than this share of a run's time.
const MIN_REAL_SHARE: f64 = 0.025;
/// The machine's CPU time is counted in ticks, so this much of it may be rounding.
const CPU_NOISE_SECONDS: f64 = 0.03;
/// Any volume sees this much from logs and journals.
const MIN_OTHERS_BYTES: u64 = 4 * MB;
/// While a core is free for everyone, a neighbour costs the engine only shared caches and half-cores.
const WEIGHT_WITH_FREE_CORES: f64 = 0.5;

/// Others whose calls are within this factor on both sides did the same on both.
const CALLS_TOLERANCE: f64 = 1.25;

/// What a neighbour can take from an engine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Resource {
    Cpu,
    Steal,
    DiskBytes,
    DiskRequests,
}

impl Resource {
    const ALL: [Self; 4] = [Self::Cpu, Self::Steal, Self::DiskBytes, Self::DiskRequests];

    /// Two loads within this factor are alike. What a steady neighbour gets also depends on the engine beside it.
    fn tolerance(self) -> f64 {
        match self {
            Self::Cpu => 1.25,
            Self::Steal => 2.0,
            Self::DiskBytes | Self::DiskRequests => 3.0,
        }
    }

    /// `rate` in words.
    fn describe(self, rate: f64) -> String {
        match self {
            Self::Cpu => format!("other programs kept {rate:.1} cores busy"),
            Self::Steal => format!("the hypervisor withheld {:.0}% of the CPU time", rate * 100.0),
            Self::DiskBytes => format!("others moved about {}/s on the volume", Bytes(rate as u64)),
            Self::DiskRequests => format!("others made {} reads a second on the volume", figure(rate)),
        }
    }
}

/// One resource's load on one run.
#[derive(Clone, Copy, Debug, Default)]
struct Pressure {
    /// Busy cores, the stolen share, bytes a second or requests a second. It does not depend on the run's length.
    rate: f64,
    /// The share of the run's time that it could account for.
    share: f64,
    /// On Windows, the bytes a second that others asked for. There `rate` may hold some of the engine's own read-ahead.
    call_rate: Option<f64>,
}

impl Pressure {
    fn on(run: &Run, resource: Resource) -> Option<Self> {
        let seconds = run.seconds.filter(|&seconds| seconds > 0.0)?;
        match resource {
            Resource::Cpu => Self::of_cpu(run, seconds),
            Resource::Steal => Self::of_steal(run, seconds),
            Resource::DiskBytes => Self::of_disk_bytes(run, seconds),
            Resource::DiskRequests => Self::of_disk_requests(run, seconds),
        }
    }

    /// Whether it is unlike `other`, by enough to move the time by a real part of the margin.
    fn exceeds(self, other: Self, resource: Resource, margin: f64) -> bool {
        let mut excess = self.rate - other.rate;
        let mut is_alike = self.rate <= other.rate * resource.tolerance();
        if let Some((calls, other_calls)) = self.call_rate.zip(other.call_rate) {
            excess = excess.min(calls - other_calls);
            is_alike |= calls <= other_calls * CALLS_TOLERANCE;
        }
        !is_alike && self.share * excess / self.rate > real_share(margin)
    }

    fn of_cpu(run: &Run, seconds: f64) -> Option<Self> {
        let others = run.others?;
        let cores = run.machine?.cores.max(1) as f64;
        let wanted_seconds = others.cpu_seconds? + others.cpu_waiting_seconds.unwrap_or(0.0);
        let rate = wanted_seconds / seconds;
        let sure_rate = (wanted_seconds - CPU_NOISE_SECONDS).max(0.0) / seconds;
        let engine_cores = (run.cpu_seconds.unwrap_or(0.0) / seconds).max(1.0);
        let weight = if sure_rate + engine_cores > cores { 1.0 } else { WEIGHT_WITH_FREE_CORES };
        Some(Self { rate, share: (weight * sure_rate / cores).min(1.0), call_rate: None })
    }

    /// Time is stolen from whoever wants to run, so the engine bears its share of the busy time. What falls on an
    /// engine that waits for the disk is mostly its own wake-ups, so it counts only as far as the engine computes.
    fn of_steal(run: &Run, seconds: f64) -> Option<Self> {
        let machine = run.machine?;
        let stolen = machine.steal_seconds?;
        let engines_part = (run.cpu_seconds? / machine.cpu_seconds).min(1.0);
        let computing_share = (run.cpu_seconds? / seconds).min(1.0);
        let sure = (stolen - CPU_NOISE_SECONDS).max(0.0) * computing_share;
        Some(Self {
            rate: stolen / (stolen + machine.cpu_seconds).max(CPU_NOISE_SECONDS),
            share: sure * engines_part / seconds,
            call_rate: None,
        })
    }

    fn of_disk_bytes(run: &Run, seconds: f64) -> Option<Self> {
        let others = run.others?;
        let theirs = others.read_bytes.unwrap_or(0) + others.write_bytes.unwrap_or(0);
        let read = run.disk_read_bytes?.saturating_sub(others.read_bytes.unwrap_or(0));
        let own = read + run.engine_write_bytes.unwrap_or(0);
        let is_off_the_disk = run.cache == Cache::Warm && own < MB;
        let share = if theirs < MIN_OTHERS_BYTES || is_off_the_disk {
            0.0
        } else {
            waiting_share(run, seconds) * theirs as f64 / (theirs + own) as f64
        };
        Some(Self {
            rate: theirs as f64 / seconds,
            share,
            call_rate: others.call_bytes.map(|bytes| bytes as f64 / seconds),
        })
    }

    fn of_disk_requests(run: &Run, seconds: f64) -> Option<Self> {
        let theirs = run.others?.reads? as f64;
        let share = if run.cache == Cache::Cold { theirs / run.disk_reads?.max(1) as f64 } else { 0.0 };
        Some(Self { rate: theirs / seconds, share: waiting_share(run, seconds) * share, call_rate: None })
    }
}

/// The share of the run in which the engine may have waited for the disk.
fn waiting_share(run: &Run, seconds: f64) -> f64 {
    /// With several threads, the CPU time hides what each of them waits.
    const MIN_WAITING_SHARE: f64 = 0.25;
    (1.0 - run.cpu_seconds.unwrap_or(0.0) / seconds).max(MIN_WAITING_SHARE)
}

/// The share of a run's time from which a disturbance is a real part of the margin.
pub fn real_share(margin: f64) -> f64 {
    (margin / 2.0).max(MIN_REAL_SHARE)
}

/// Why `run` is disturbed, if it is. With no `partner` it is held against an idle machine.
pub fn disturbance(run: &Run, partner: Option<&Run>, margin: f64) -> Option<String> {
    Resource::ALL.into_iter().find_map(|resource| {
        let own = Pressure::on(run, resource)?;
        let mut expected = partner.and_then(|partner| Pressure::on(partner, resource)).unwrap_or_default();
        let partners_rate = expected.rate;
        if resource == Resource::Steal {
            expected.rate *= more_wake_ups(run, partner?);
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
        let beside =
            partner.map(|partner| format!(", against {} during {}", amount(resource, partners_rate), partner.id));
        Some(format!("{}{}{}", resource.describe(own.rate), totals(run, resource), beside.unwrap_or_default()))
    })
}

/// The others' requests a second during `partner`, going by their bytes. An engine with read-ahead makes far
/// fewer requests than it has pages, so a neighbour's requests hide among its own.
fn hidden_requests(own_rate: f64, run: &Run, partner: &Run) -> Option<f64> {
    let all_requests = partner.disk_reads? as f64 / partner.seconds?;
    Some((own_rate * shared_reading(run, partner)?).min(all_requests))
}

/// The share of the others' reading during `run` that `partner` can be shown to have borne too.
fn shared_reading(run: &Run, partner: &Run) -> Option<f64> {
    let own = run.others?;
    let partners = partner.others?;
    let own_rate = own.read_bytes? as f64 / run.seconds?;
    let mut shared_rate = partners.read_bytes? as f64 / partner.seconds?;
    if let Some(calls) = own.call_bytes
        && let Some(partners_calls) = partners.call_bytes
    {
        // On Windows, the partner's own read-ahead can pass for others' bytes, but not for their calls.
        let more_calls = calls as f64 / run.seconds? - partners_calls as f64 / partner.seconds?;
        shared_rate = shared_rate.min(own_rate - more_calls);
    }
    (own_rate > 0.0).then(|| (shared_rate / own_rate).clamp(0.0, 1.0))
}

/// How many times as often `run` waited for the disk as `partner`, and at least 1. Each wait ends with a wake-up, and a
/// hypervisor counts the delay of that as stolen time. So an engine that waits more brings more of it on itself.
fn more_wake_ups(run: &Run, partner: &Run) -> f64 {
    let requests = |run: &Run| (run.disk_reads.unwrap_or(0) + run.disk_writes.unwrap_or(0)).max(1) as f64;
    (requests(run) / requests(partner)).max(1.0)
}

fn amount(resource: Resource, rate: f64) -> String {
    match resource {
        Resource::Cpu => format!("{rate:.1}"),
        Resource::Steal => format!("{:.0}%", rate * 100.0),
        Resource::DiskBytes => format!("{}/s", Bytes(rate as u64)),
        Resource::DiskRequests => grouped(rate as u64),
    }
}

/// The stored figures behind a rate.
fn totals(run: &Run, resource: Resource) -> String {
    let others = run.others.unwrap_or_default();
    match resource {
        Resource::Cpu => format!(" ({:.2} s of CPU time)", others.cpu_seconds.unwrap_or(0.0)),
        Resource::Steal => format!(" ({:.2} s)", run.machine.and_then(|machine| machine.steal_seconds).unwrap_or(0.0)),
        Resource::DiskBytes => {
            format!(
                " ({} read, {} written)",
                Bytes(others.read_bytes.unwrap_or(0)),
                Bytes(others.write_bytes.unwrap_or(0))
            )
        }
        Resource::DiskRequests => {
            format!(" ({} of its {})", grouped(others.reads.unwrap_or(0)), grouped(run.disk_reads.unwrap_or(0)))
        }
    }
}

/// The loads, in words, that at least a third of the lab's usable runs bore. They bore them alike, or they would not
/// be usable.
pub fn steady_loads(lab: &Lab) -> Vec<String> {
    let usable: Vec<&Run> = lab.runs.iter().filter(|run| run.is_usable()).collect();
    let describe = |resource: Resource| {
        let pressures = usable.iter().filter_map(|run| Pressure::on(run, resource));
        let rates: Vec<f64> =
            pressures.filter(|one| one.share > real_share(lab.method.margin)).map(|one| one.rate).collect();
        if rates.len() * 3 < usable.len() {
            return None;
        }
        Some(resource.describe(super::median(rates)?))
    };
    Resource::ALL.into_iter().filter_map(describe).collect()
}

/// Why two labs' runs of one case cannot be held against each other, if one lab had a load that the other had not.
pub fn unlike_load(first: &[&Run], second: &[&Run], margin: f64) -> Option<String> {
    let typical = |runs: &[&Run], resource: Resource| {
        let pressures: Vec<Pressure> = runs.iter().filter_map(|run| Pressure::on(run, resource)).collect();
        let rate = super::median(pressures.iter().map(|pressure| pressure.rate)).unwrap_or(0.0);
        let share = super::median(pressures.iter().map(|pressure| pressure.share)).unwrap_or(0.0);
        let call_rate = super::median(pressures.iter().filter_map(|pressure| pressure.call_rate));
        Pressure { rate, share, call_rate }
    };
    for resource in [Resource::Cpu, Resource::DiskBytes, Resource::DiskRequests] {
        let loads = [typical(first, resource), typical(second, resource)];
        for (lab, own, other) in [("first", loads[0], loads[1]), ("second", loads[1], loads[0])] {
            if own.exceeds(other, resource, margin) {
                return Some(format!(
                    "{} in the {lab} lab, against {} in the other",
                    resource.describe(own.rate),
                    amount(resource, other.rate)
                ));
            }
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::results::{MachineLoad, OthersLoad, Status};

    /// A cold run of 10 s on 4 cores that reads 1000 MB, beside others who want `cores` and move `mb` in all.
    fn beside(cores: f64, mb: u64) -> Run {
        let used = cores.min(3.0) * 10.0;
        Run {
            id: "R1".into(),
            status: Status::Ok.into(),
            seconds: Some(10.0),
            cpu_seconds: Some(3.0),
            disk_read_bytes: Some((1000 + mb) * MB),
            machine: Some(MachineLoad { cores: 4, cpu_seconds: 3.0 + used, steal_seconds: Some(0.0) }),
            others: Some(OthersLoad {
                cpu_seconds: Some(used),
                cpu_waiting_seconds: Some(cores * 10.0 - used),
                read_bytes: Some(mb * MB),
                ..OthersLoad::default()
            }),
            ..Run::default()
        }
    }

    fn is_disturbed(run: &Run, partner: &Run) -> bool {
        disturbance(run, Some(partner), 0.1).is_some()
    }

    #[test]
    fn only_the_side_that_bore_a_real_load_alone_is_disturbed() {
        let quiet = beside(0.0, 0);
        for busy in [beside(1.0, 0), beside(6.0, 0), beside(0.0, 200)] {
            assert!(is_disturbed(&busy, &quiet) && !is_disturbed(&quiet, &busy), "{busy:?}");
            assert!(!is_disturbed(&busy, &busy) && disturbance(&busy, None, 0.1).is_some());
        }
        assert!(!is_disturbed(&beside(0.3, 50), &quiet));
        assert_eq!(
            disturbance(&beside(2.0, 0), Some(&quiet), 0.1).unwrap(),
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
        robbed.machine = Some(MachineLoad { cores: 4, cpu_seconds: 3.0, steal_seconds: Some(3.0) });
        assert!(disturbance(&robbed, Some(&beside(0.0, 0)), 0.1).unwrap().contains("withheld 50% of the CPU time"));
        let mut partner = beside(0.0, 0);
        partner.machine = Some(MachineLoad { cores: 4, cpu_seconds: 3.0, steal_seconds: Some(0.1) });
        partner.disk_reads = Some(2000);
        robbed.disk_reads = Some(128_000);
        assert!(!is_disturbed(&robbed, &partner));
    }

    #[test]
    fn two_labs_under_different_loads_are_told_apart() {
        let (quiet, busy) = (beside(0.0, 0), beside(3.0, 0));
        assert_eq!(unlike_load(&[&busy], &[&busy], 0.1), None);
        assert!(unlike_load(&[&quiet], &[&busy], 0.1).unwrap().contains("3.0 cores busy in the second lab"));
    }
}
