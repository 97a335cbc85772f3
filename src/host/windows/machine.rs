//! What the whole machine uses during a run.

use windows_sys::Win32::Foundation::FILETIME;
use windows_sys::Win32::System::Threading::{GetCurrentProcess, GetProcessTimes};

use super::{checked, cpu_ticks, ticks_of};
use crate::host::MachineUsage;

const TICKS_PER_SECOND: f64 = 1e7;

/// Start it before the engine's process, and finish it once that is gone.
pub struct MachineWatch {
    busy_ticks: u64,
    driver_ticks: u64,
}

impl MachineWatch {
    pub fn start() -> Option<Self> {
        let (idle, all) = cpu_ticks()?;
        Some(Self { busy_ticks: all.checked_sub(idle)?, driver_ticks: driver_ticks()? })
    }

    pub fn finish(self) -> Option<MachineUsage> {
        let now = Self::start()?;
        Some(MachineUsage {
            cores: crate::parallel::cores(),
            cpu_seconds: now.busy_ticks.saturating_sub(self.busy_ticks) as f64 / TICKS_PER_SECOND,
            overhead_seconds: now.driver_ticks.saturating_sub(self.driver_ticks) as f64 / TICKS_PER_SECOND,
            ..MachineUsage::default()
        })
    }
}

fn driver_ticks() -> Option<u64> {
    let [mut created, mut exited, mut kernel, mut user] = [FILETIME::default(); 4];
    // SAFETY: the handle stands for this process and is always valid, and the call fills four structures.
    checked(unsafe { GetProcessTimes(GetCurrentProcess(), &mut created, &mut exited, &mut kernel, &mut user) }).ok()?;
    Some(ticks_of(kernel) + ticks_of(user))
}
