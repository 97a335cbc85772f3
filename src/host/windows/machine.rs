//! The whole machine: what it uses during a run, its power settings and its settings for downloads.
//!
//! The totals come from `NtQuerySystemInformation`, which needs no rights. Microsoft leaves the
//! fields unnamed, so `fblab doctor` compares them with a read of known size.

use std::ptr::{null, null_mut};

use libloading::os::windows::{LOAD_LIBRARY_SEARCH_SYSTEM32, Library};
use ntapi::ntexapi::{
    NtQuerySystemInformation, SYSTEM_PERFORMANCE_INFORMATION, SYSTEM_PROCESS_INFORMATION,
    SYSTEM_PROCESSOR_PERFORMANCE_INFORMATION, SystemPerformanceInformation,
    SystemProcessInformation, SystemProcessorPerformanceInformation,
};
use ureq::tls::{RootCerts, TlsConfig, TlsProvider};
use windows_sys::Win32::Foundation::{FILETIME, LocalFree, STATUS_INFO_LENGTH_MISMATCH};
use windows_sys::Win32::System::Power::{
    GetSystemPowerStatus, PowerGetActiveScheme, PowerReadFriendlyName, SYSTEM_POWER_STATUS,
};
use windows_sys::Win32::System::Threading::{
    GetCurrentProcess, GetProcessIoCounters, GetProcessTimes, IO_COUNTERS,
};
use windows_sys::core::GUID;
use winreg::RegKey;
use winreg::enums::HKEY_CURRENT_USER;

use super::win32::{TICKS_PER_SECOND, checked, checked_code, cpu_ticks, from_wide, ticks_of};
use crate::host::counters::{MachineUsage, Transfer};
use crate::host::power_plan;
use crate::host::proxy::ProxySettings;
use crate::host::terms::MB;

/// Measures what the machine uses. Start it before the engine's process, and finish it once that is
/// gone.
pub struct MachineWatch {
    kernel_ticks: u64,
    totals: Totals,
}

impl MachineWatch {
    pub fn start() -> Option<Self> {
        // The list of processes takes a while, so it stays outside the two readings of the totals.
        let kernel_ticks = system_process_ticks().unwrap_or(0);
        let totals = Totals::read()?;
        Some(Self {
            kernel_ticks,
            totals,
        })
    }

    pub fn finish(self) -> Option<MachineUsage> {
        let now = Totals::read()?;
        let before = self.totals;
        let kernel_ticks = system_process_ticks()
            .unwrap_or(0)
            .saturating_sub(self.kernel_ticks);
        let overhead_ticks =
            now.overhead_ticks.saturating_sub(before.overhead_ticks) + kernel_ticks;
        Some(MachineUsage {
            cores: std::thread::available_parallelism().map_or(1, usize::from),
            cpu_seconds: now.busy_ticks.saturating_sub(before.busy_ticks) as f64 / TICKS_PER_SECOND,
            overhead_seconds: overhead_ticks as f64 / TICKS_PER_SECOND,
            file_calls: now
                .file_calls
                .zip(before.file_calls)
                .map(|(now, before)| now.less(before)),
            ..MachineUsage::default()
        })
    }
}

/// What the machine has used since the boot.
struct Totals {
    busy_ticks: u64,
    /// The time of fblab itself, and of interrupts.
    overhead_ticks: u64,
    /// The reads and writes of every process but fblab's own.
    file_calls: Option<Transfer>,
}

impl Totals {
    fn read() -> Option<Self> {
        let cpu = cpu_ticks()?;
        Some(Self {
            busy_ticks: cpu.all.checked_sub(cpu.idle)?,
            overhead_ticks: driver_ticks()? + interrupt_ticks().unwrap_or(0),
            file_calls: system_file_calls()
                .zip(driver_file_calls())
                .map(|(all, driver)| all.less(driver)),
        })
    }
}

/// The answer for one class of information, in words so that it is aligned. What the answer does
/// not fill is zero.
fn query(class: u32, bytes: usize) -> Option<Vec<u64>> {
    const MAX_BYTES: usize = 256 * MB as usize;
    let mut answer = vec![0_u64; bytes.div_ceil(size_of::<u64>())];
    // SAFETY: the buffer is passed with a size that it has, and the answer's length is optional.
    match unsafe {
        NtQuerySystemInformation(class, answer.as_mut_ptr().cast(), bytes as u32, null_mut())
    } {
        STATUS_INFO_LENGTH_MISMATCH if bytes < MAX_BYTES => query(class, bytes * 2),
        status => (status >= 0).then_some(answer),
    }
}

/// The structure at `offset` in an answer.
///
/// # Safety
/// `T` contains only numbers and raw pointers.
unsafe fn structure_at<T>(answer: &[u64], offset: usize) -> Option<T> {
    if offset + size_of::<T>() > size_of_val(answer) {
        return None;
    }
    // SAFETY: the structure lies inside the answer, and the caller vouches that any bytes are valid
    // for it.
    Some(unsafe {
        answer
            .as_ptr()
            .byte_add(offset)
            .cast::<T>()
            .read_unaligned()
    })
}

fn system_file_calls() -> Option<Transfer> {
    let answer = query(
        SystemPerformanceInformation,
        size_of::<SYSTEM_PERFORMANCE_INFORMATION>(),
    )?;
    // SAFETY: the structure contains only numbers, and each of these two is one number of 64 bits.
    let calls = unsafe {
        let totals = structure_at::<SYSTEM_PERFORMANCE_INFORMATION>(&answer, 0)?;
        Transfer {
            read_bytes: *totals.IoReadTransferCount.QuadPart() as u64,
            write_bytes: *totals.IoWriteTransferCount.QuadPart() as u64,
        }
    };
    // A system that has started has read something, so a zero means that no one is counting.
    (calls.read_bytes > 0).then_some(calls)
}

fn interrupt_ticks() -> Option<u64> {
    const MAX_CORES_IN_A_GROUP: usize = 64;
    let size = size_of::<SYSTEM_PROCESSOR_PERFORMANCE_INFORMATION>();
    let answer = query(
        SystemProcessorPerformanceInformation,
        MAX_CORES_IN_A_GROUP * size,
    )?;
    let mut ticks = 0;
    for core in 0..MAX_CORES_IN_A_GROUP {
        // SAFETY: as in `system_file_calls`.
        ticks += unsafe {
            let core =
                structure_at::<SYSTEM_PROCESSOR_PERFORMANCE_INFORMATION>(&answer, core * size)?;
            (*core.DpcTime.QuadPart() + *core.InterruptTime.QuadPart()) as u64
        };
    }
    Some(ticks)
}

/// The process `System` reads ahead and writes behind for whoever uses the disk, so its time is not
/// a neighbour's.
fn system_process_ticks() -> Option<u64> {
    const SYSTEM_PROCESS_ID: usize = 4;
    const USUAL_BYTES: usize = MB as usize;
    let answer = query(SystemProcessInformation, USUAL_BYTES)?;
    let mut offset = 0;
    loop {
        // SAFETY: the structure contains only numbers and raw pointers.
        let process = unsafe { structure_at::<SYSTEM_PROCESS_INFORMATION>(&answer, offset) }?;
        if process.UniqueProcessId.addr() == SYSTEM_PROCESS_ID {
            // SAFETY: it is one number of 64 bits.
            return Some(unsafe { *process.KernelTime.QuadPart() } as u64);
        }
        if process.NextEntryOffset == 0 {
            return None;
        }
        offset += process.NextEntryOffset as usize;
    }
}

fn driver_ticks() -> Option<u64> {
    let mut created = FILETIME::default();
    let mut exited = FILETIME::default();
    let mut kernel = FILETIME::default();
    let mut user = FILETIME::default();
    // SAFETY: the handle stands for this process and is always valid, and the call fills four
    // structures.
    checked(unsafe {
        GetProcessTimes(
            GetCurrentProcess(),
            &mut created,
            &mut exited,
            &mut kernel,
            &mut user,
        )
    })
    .ok()?;
    Some(ticks_of(kernel) + ticks_of(user))
}

fn driver_file_calls() -> Option<Transfer> {
    let mut counters = IO_COUNTERS::default();
    // SAFETY: the handle stands for this process and is always valid, and the call fills one
    // structure.
    checked(unsafe { GetProcessIoCounters(GetCurrentProcess(), &mut counters) }).ok()?;
    Some(Transfer {
        read_bytes: counters.ReadTransferCount,
        write_bytes: counters.WriteTransferCount,
    })
}

/// The power plan and mode, in words.
pub fn power() -> Option<String> {
    let plan = active_plan()?;
    Some(power_plan::describe(
        number(plan),
        friendly_name(&plan),
        mode().map(number),
    ))
}

fn active_plan() -> Option<GUID> {
    let mut allocated = null_mut();
    // SAFETY: the key must be null. On success the function allocates a GUID, which is read and
    // then freed as it asks.
    unsafe {
        checked_code(PowerGetActiveScheme(null_mut(), &mut allocated)).ok()?;
        if allocated.is_null() {
            return None;
        }
        let plan = allocated.read();
        LocalFree(allocated.cast());
        Some(plan)
    }
}

fn number(guid: GUID) -> u128 {
    u128::from(guid.data1) << 96
        | u128::from(guid.data2) << 80
        | u128::from(guid.data3) << 64
        | u128::from(u64::from_be_bytes(guid.data4))
}

fn friendly_name(plan: &GUID) -> Option<String> {
    const MAX_NAME_UNITS: usize = 256;
    let mut name = [0_u16; MAX_NAME_UNITS];
    let mut bytes = size_of_val(&name) as u32;
    // SAFETY: with no subgroup and no setting this names the plan. The buffer is passed with its
    // size in bytes.
    let status = unsafe {
        PowerReadFriendlyName(
            null_mut(),
            plan,
            null(),
            null(),
            name.as_mut_ptr().cast(),
            &mut bytes,
        )
    };
    checked_code(status).ok()?;
    Some(from_wide(&name))
}

/// Older systems lack the function, so it is looked up by name.
fn mode() -> Option<GUID> {
    type GetMode = unsafe extern "system" fn(*mut GUID) -> u32;
    let mut mode = GUID::default();
    // SAFETY: the library is the system's own and outlives the call, and the function writes one
    // GUID.
    let status = unsafe {
        let library =
            Library::load_with_flags("powrprof.dll", LOAD_LIBRARY_SEARCH_SYSTEM32).ok()?;
        let get_mode = library
            .get::<GetMode>(b"PowerGetEffectiveOverlayScheme")
            .ok()?;
        get_mode(&mut mode)
    };
    checked_code(status).ok()?;
    Some(mode)
}

pub fn is_on_battery() -> Option<bool> {
    const AC_LINE_OFFLINE: u8 = 0;
    const AC_LINE_ONLINE: u8 = 1;
    let mut status = SYSTEM_POWER_STATUS::default();
    // SAFETY: it fills one structure.
    checked(unsafe { GetSystemPowerStatus(&mut status) }).ok()?;
    match status.ACLineStatus {
        AC_LINE_OFFLINE => Some(true),
        AC_LINE_ONLINE => Some(false),
        // 255 is "unknown".
        _ => None,
    }
}

const INTERNET_OPTIONS: &str = r"Software\Microsoft\Windows\CurrentVersion\Internet Settings";

/// The settings in the user's Internet Options.
pub fn system_proxy() -> ProxySettings {
    let Ok(key) = RegKey::predef(HKEY_CURRENT_USER).open_subkey(INTERNET_OPTIONS) else {
        return ProxySettings::default();
    };
    let is_enabled = key
        .get_value::<u32, _>("ProxyEnable")
        .is_ok_and(|enabled| enabled != 0);
    ProxySettings {
        servers: if is_enabled {
            text_value(&key, "ProxyServer")
        } else {
            String::new()
        },
        exceptions: text_value(&key, "ProxyOverride"),
        has_script: !text_value(&key, "AutoConfigURL").is_empty(),
    }
}

fn text_value(key: &RegKey, name: &str) -> String {
    key.get_value(name).unwrap_or_default()
}

/// Windows' own TLS, with its certificate store.
pub fn tls() -> TlsConfig {
    TlsConfig::builder()
        .provider(TlsProvider::NativeTls)
        .root_certs(RootCerts::PlatformVerifier)
        .build()
}
