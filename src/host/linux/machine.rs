//! The whole machine: what it uses during a run, its power settings and its settings for downloads.

use std::collections::HashMap;
use std::path::Path;

use procfs::process::{Process, StatFlags};
use procfs::{CurrentSI, KernelStats};
use rustix::thread::sched_getaffinity;
use rustix::time::{ClockId, clock_gettime};
use ureq::tls::{RootCerts, TlsConfig};

use super::volume;
use crate::host::counters::{CpuTicks, MachineUsage, Transfer};
use crate::host::proxy::ProxySettings;

const NANOSECONDS_PER_SECOND: f64 = 1e9;

/// Measures what the machine uses. Start it before the engine's process, and finish it once that is
/// gone.
pub struct MachineWatch {
    snapshot: ThreadSnapshot,
    cpu: CpuTotals,
}

impl MachineWatch {
    pub fn start() -> Option<Self> {
        // The snapshot takes a while, so it stays outside the two readings of the CPU.
        let snapshot = ThreadSnapshot::take();
        let cpu = CpuTotals::read()?;
        Some(Self { snapshot, cpu })
    }

    pub fn finish(self) -> Option<MachineUsage> {
        let cpu = CpuTotals::read()?;
        let snapshot = ThreadSnapshot::take();
        let kernel = time_since(&snapshot.kernel_threads, &self.snapshot.kernel_threads);
        let others = time_since(&snapshot.other_threads, &self.snapshot.other_threads);
        let interrupts = cpu.interrupt_seconds - self.cpu.interrupt_seconds;
        let driver = cpu.driver_seconds - self.cpu.driver_seconds;
        Some(MachineUsage {
            cores: cpu.cores,
            cpu_seconds: cpu.busy_seconds - self.cpu.busy_seconds,
            steal_seconds: Some(cpu.steal_seconds - self.cpu.steal_seconds),
            overhead_seconds: driver + interrupts + kernel.running,
            others_running_seconds: Some(others.running),
            others_waiting_seconds: Some(others.waiting),
            others_transfer: Some(snapshot.transfer.less(self.snapshot.transfer)),
            file_calls: None,
        })
    }
}

pub fn cpu_ticks() -> Option<CpuTicks> {
    /// The two fields after these contain the time of guests, which is also in the first two.
    const DISTINCT_FIELDS: usize = 8;
    let text = std::fs::read_to_string("/proc/stat").ok()?;
    let fields = text.split_whitespace().skip(1).take(DISTINCT_FIELDS);
    let ticks: Vec<u64> = fields.map_while(|field| field.parse().ok()).collect();
    let [_user, _nice, _system, idle, waiting_for_disk, ..] = ticks[..] else {
        return None;
    };
    Some(CpuTicks {
        idle: idle + waiting_for_disk,
        all: ticks.iter().sum(),
    })
}

/// Totals since the boot, over the cores that fblab may run on.
#[derive(Default)]
struct CpuTotals {
    cores: usize,
    busy_seconds: f64,
    /// A part of the busy time.
    interrupt_seconds: f64,
    steal_seconds: f64,
    /// The time of fblab's own process.
    driver_seconds: f64,
}

impl CpuTotals {
    fn read() -> Option<Self> {
        let allowed = sched_getaffinity(None).ok()?;
        let all_cores = KernelStats::current().ok()?.cpu_time;
        // The list has no numbers. If a core is offline they no longer match the mask, and every
        // core counts.
        let listed = (0..all_cores.len()).filter(|&core| allowed.is_set(core));
        let is_numbered = listed.count() == allowed.count() as usize;
        let driver = clock_gettime(ClockId::ProcessCPUTime);
        let mut totals = Self {
            driver_seconds: driver.tv_sec as f64 + driver.tv_nsec as f64 / NANOSECONDS_PER_SECOND,
            ..Self::default()
        };
        let tick = 1.0 / procfs::ticks_per_second() as f64;
        for (number, core) in all_cores.iter().enumerate() {
            if is_numbered && !allowed.is_set(number) {
                continue;
            }
            let interrupts = core.irq.unwrap_or(0) + core.softirq.unwrap_or(0);
            totals.cores += 1;
            totals.busy_seconds += (core.user + core.nice + core.system + interrupts) as f64 * tick;
            totals.interrupt_seconds += interrupts as f64 * tick;
            totals.steal_seconds += core.steal.unwrap_or(0) as f64 * tick;
        }
        Some(totals)
    }
}

/// Seconds on a core, and seconds in the queue for one.
#[derive(Clone, Copy, Default)]
struct ThreadTime {
    running: f64,
    waiting: f64,
}

/// The accounts of every process but fblab's own, as far as this user may read them.
#[derive(Default)]
struct ThreadSnapshot {
    /// Kernel threads mostly work for whoever uses the disk, so their time is not counted as
    /// another program's.
    kernel_threads: HashMap<i32, ThreadTime>,
    other_threads: HashMap<i32, ThreadTime>,
    /// A process that ends passes its account on to its parent, so the sum covers short-lived ones
    /// too.
    transfer: Transfer,
}

impl ThreadSnapshot {
    fn take() -> Self {
        let mut snapshot = Self::default();
        for process in procfs::process::all_processes()
            .into_iter()
            .flatten()
            .flatten()
        {
            if process.pid as u32 != std::process::id() {
                snapshot.count(&process);
            }
        }
        snapshot
    }

    /// A process may end at any moment. What can no longer be read is left out.
    fn count(&mut self, process: &Process) {
        let Ok(stat) = process.stat() else { return };
        let is_kernel = StatFlags::from_bits_truncate(stat.flags).contains(StatFlags::PF_KTHREAD);
        if !is_kernel && let Ok(io) = process.io() {
            self.transfer.read_bytes += io.read_bytes;
            self.transfer.write_bytes += io.write_bytes;
        }
        let threads = if is_kernel {
            &mut self.kernel_threads
        } else {
            &mut self.other_threads
        };
        for thread in process.tasks().into_iter().flatten().flatten() {
            let Ok(time) = thread.schedstat() else {
                continue;
            };
            let running = time.sum_exec_runtime as f64 / NANOSECONDS_PER_SECOND;
            let waiting = time.run_delay as f64 / NANOSECONDS_PER_SECOND;
            threads.insert(thread.tid, ThreadTime { running, waiting });
        }
    }
}

fn time_since(now: &HashMap<i32, ThreadTime>, earlier: &HashMap<i32, ThreadTime>) -> ThreadTime {
    let mut total = ThreadTime::default();
    for (thread, time) in now {
        let before = earlier.get(thread).copied().unwrap_or_default();
        total.running += (time.running - before.running).max(0.0);
        total.waiting += (time.waiting - before.waiting).max(0.0);
    }
    total
}

/// The CPU governor, where the kernel has one.
pub fn power() -> Option<String> {
    let governor = volume::sysfs_attribute(
        Path::new("/sys/devices/system/cpu/cpu0/cpufreq"),
        "scaling_governor",
    )?;
    Some(format!("{governor} governor"))
}

pub fn is_on_battery() -> Option<bool> {
    let supplies = volume::sysfs_entries(Path::new("/sys/class/power_supply"))?;
    Some(
        supplies
            .iter()
            .any(|supply| is_draining_system_battery(supply)),
    )
}

/// A mouse's battery is listed too, but not as the system's.
fn is_draining_system_battery(supply: &Path) -> bool {
    let status = volume::sysfs_attribute(supply, "status");
    let scope = volume::sysfs_attribute(supply, "scope");
    status.as_deref() == Some("Discharging") && scope.as_deref() != Some("Device")
}

/// The settings are empty, because only the environment names a proxy.
pub fn system_proxy() -> ProxySettings {
    ProxySettings::default()
}

/// TLS that trusts the system's certificates.
pub fn tls() -> TlsConfig {
    TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .build()
}
