//! The CPU governor and the battery.

use std::path::Path;

use super::sysfs;

/// The CPU governor, where the kernel has one.
pub fn power() -> Option<String> {
    let governor = sysfs::attribute(
        Path::new("/sys/devices/system/cpu/cpu0/cpufreq"),
        "scaling_governor",
    )?;
    Some(format!("{governor} governor"))
}

pub fn is_on_battery() -> Option<bool> {
    let supplies = sysfs::entries(Path::new("/sys/class/power_supply"))?;
    Some(
        supplies
            .iter()
            .any(|supply| is_draining_system_battery(supply)),
    )
}

/// A mouse's battery is listed too, but not as the system's.
fn is_draining_system_battery(supply: &Path) -> bool {
    let status = sysfs::attribute(supply, "status");
    let scope = sysfs::attribute(supply, "scope");
    status.as_deref() == Some("Discharging") && scope.as_deref() != Some("Device")
}
