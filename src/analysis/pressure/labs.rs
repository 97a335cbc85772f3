//! Loads that lasted through many runs: those of one lab, and those that set two labs apart.

use super::measure::{Pressure, RESOURCES, real_share};
use crate::analysis::doubt::{Doubt, WhichLab};
use crate::analysis::median::median;
use crate::results::{LabRecord, Resource, RunRecord};

/// A load is steady if at least one usable run in this many bore it.
const MAX_RUNS_PER_LOADED_RUN: usize = 3;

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

/// Why two labs' runs of one case cannot be held against each other, if one lab had a load that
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
