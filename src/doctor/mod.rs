//! Is this host fit to measure on?

mod machine;
mod needs;
mod self_test;
mod windows;

use std::path::Path;
use std::time::Duration;

pub use needs::needs;
pub use self_test::self_test;
pub use windows::windows_checks;

use crate::host::{self, Activity, Volume};
use crate::results::probes::{Check, without_quoted_name};

/// The checks that write nothing. Load is watched for `window`.
pub fn quick(volume: &Volume, folder: &Path, window: Duration) -> Vec<Check> {
    let (facts, activity) = (host::describe(volume), Activity::sample(volume, window));
    let shared_power = facts.power.as_deref().map(without_quoted_name);
    vec![
        machine::power(facts.power.as_deref()).shared_as(machine::power(shared_power.as_deref()).found),
        machine::battery(host::is_on_battery()),
        machine::virtual_machine(host::is_virtual()),
        machine::disk_load(activity.disk_bytes_per_second),
        machine::cpu_load(activity.cpu_share),
        machine::firebird(&activity.programs),
        machine::scanners(&activity.programs),
        machine::file_system(&facts.disk, volume.medium(), volume.compresses(crate::files::nearest_existing(folder))),
        machine::read_ahead(&facts),
    ]
}
