//! The block device behind a folder, and its counters.

use std::fs;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::mount::Mount;
use super::sysfs;
use crate::host::counters::DiskCounters;
use crate::host::description::Disk;
use crate::host::folders::Medium;

/// sysfs counts in this unit, whatever the sectors of the disk are.
const SECTOR_BYTES: u64 = 512;

/// The file system that holds a folder, with the disk behind it.
pub struct Volume {
    mount: Option<Mount>,
    /// The device's folder in sysfs.
    device: Option<PathBuf>,
}

impl Volume {
    pub const NO_COUNTERS_REMEDY: &str =
        "Put the work folder on a file system with one block device behind it.";

    pub fn holding(folder: &Path) -> io::Result<Self> {
        let mount = Mount::holding(folder);
        let number = fs::metadata(folder)?.dev();
        // Btrfs and overlay files have an anonymous device number, so the mount has to name the
        // real one.
        let device = sysfs::block_device(number).or_else(|| mount.as_ref()?.device());
        Ok(Self { mount, device })
    }

    pub fn medium(&self) -> Medium {
        match self.mount.as_ref().map(|mount| mount.file_system.as_str()) {
            Some("tmpfs" | "ramfs" | "devtmpfs") => Medium::Memory,
            Some("nfs" | "nfs4" | "cifs" | "smb3") => Medium::Network,
            _ => Medium::Disk,
        }
    }

    /// Whether new files are compressed. ZFS and the layers below an overlay do not tell here.
    pub fn compresses(&self, _folder: &Path) -> Option<bool> {
        let mount = self.mount.as_ref()?;
        match mount.file_system.as_str() {
            "zfs" | "overlay" | "bcachefs" => None,
            _ => Some(mount.compresses),
        }
    }

    pub fn counters(&self) -> Option<DiskCounters> {
        let text = sysfs::attribute(self.device.as_ref()?, "stat")?;
        let fields: Vec<u64> = text
            .split_whitespace()
            .map_while(|field| field.parse().ok())
            .collect();
        let [reads, _, read_sectors, _, writes, _, written_sectors, ..] = fields[..] else {
            return None;
        };
        let counters = DiskCounters {
            reads,
            read_bytes: read_sectors * SECTOR_BYTES,
            writes,
            write_bytes: written_sectors * SECTOR_BYTES,
        };
        counters.unless_zero()
    }

    pub fn describe(&self) -> Disk {
        let name = self.device.as_deref().and_then(Path::file_name);
        Disk {
            device: name.map(|name| name.to_string_lossy().into_owned()),
            model: self.disk_attribute("device/model"),
            file_system: self.mount.as_ref().map(|mount| mount.file_system.clone()),
            read_ahead_kb: self
                .disk_attribute("queue/read_ahead_kb")
                .and_then(|text| text.parse().ok()),
            counters: self.counters().map(|_| "sysfs".to_owned()),
        }
    }

    /// A partition keeps the attributes of its disk in its parent's folder.
    fn disk_attribute(&self, name: &str) -> Option<String> {
        let device = self.device.as_deref()?;
        sysfs::attribute(device, name).or_else(|| sysfs::attribute(device.parent()?, name))
    }
}

/// The bytes that this user may still write.
pub fn free_space(folder: &Path) -> io::Result<u64> {
    let space = rustix::fs::statvfs(folder)?;
    Ok(space.f_bavail * space.f_frsize)
}

/// No path shows that by its form. Only its mount tells.
pub fn is_network_path(_: &Path) -> bool {
    false
}

/// Any local folder serves for an engine's lock files.
pub fn can_hold_locks(_: &Path) -> bool {
    true
}
