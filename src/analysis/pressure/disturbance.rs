//! Whether one run bore a load that the run it is compared with did not.

use super::measure::{Pressure, RESOURCES};
use crate::results::{Disturbance, LoadTotals, PartnerLoad, Reason, Resource, RunRecord};

/// Why `run` is disturbed, if it is. With no `partner` it is held against an idle machine.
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
