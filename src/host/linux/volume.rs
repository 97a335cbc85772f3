//! The mount and the block device behind a folder, and the device's counters.

use std::fs;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

use procfs::process::MountInfo;
use rustix::fs::{Mode, OFlags, major, minor};

use crate::host::counters::DiskCounters;
use crate::host::terms::{Disk, Medium};

/// sysfs counts in this unit, whatever the sectors of the disk are.
const SECTOR_BYTES: u64 = 512;

/// The file system that contains a folder, with the disk behind it.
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
        let device = block_device(number).or_else(|| mount.as_ref()?.device());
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
        let text = sysfs_attribute(self.device.as_ref()?, "stat")?;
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
        sysfs_attribute(device, name).or_else(|| sysfs_attribute(device.parent()?, name))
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

/// A line of `/proc/self/mountinfo`.
#[derive(Debug, PartialEq)]
pub struct Mount {
    /// The first part of the device's number.
    pub major: u32,
    pub minor: u32,
    pub file_system: String,
    pub compresses: bool,
    source: String,
    /// The folder to which an overlay writes.
    upper_folder: Option<String>,
}

impl Mount {
    pub fn holding(path: &Path) -> Option<Self> {
        let file = rustix::fs::open(path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty()).ok()?;
        let about = fs::read_to_string(format!("/proc/self/fdinfo/{}", file.as_raw_fd())).ok()?;
        let id = about
            .lines()
            .find_map(|line| line.strip_prefix("mnt_id:"))?
            .trim();
        let table = fs::read("/proc/self/mountinfo").ok()?;
        Self::find(&String::from_utf8_lossy(&table), id)
    }

    /// Only the line of this mount is parsed, so that an odd line of another cannot hide it.
    fn find(table: &str, id: &str) -> Option<Self> {
        let mut lines = table.lines();
        let line = lines.find(|line| line.split(' ').next() == Some(id))?;
        let info = MountInfo::from_line(line).ok()?;
        let (major, minor) = info.majmin.split_once(':')?;
        let options = &info.super_options;
        let upper_folder = options.get("upperdir").and_then(Option::as_deref);
        Some(Self {
            major: major.parse().ok()?,
            minor: minor.parse().ok()?,
            file_system: info.fs_type,
            compresses: options.iter().any(asks_for_compression),
            source: unescape_spaces(&info.mount_source.unwrap_or_default()),
            upper_folder: upper_folder.map(unescape_spaces),
        })
    }

    /// The sysfs folder of the one device that contains the mount's data.
    pub fn device(&self) -> Option<PathBuf> {
        if let Some(upper) = &self.upper_folder {
            return block_device(fs::metadata(upper).ok()?.dev());
        }
        let source = fs::metadata(&self.source).ok()?;
        if !source.file_type().is_block_device() {
            return None;
        }
        // One member's counters are only a part of what a Btrfs pool read.
        block_device(source.rdev()).filter(|device| !shares_a_btrfs_pool(device))
    }
}

fn asks_for_compression((name, value): (&String, &Option<String>)) -> bool {
    name.starts_with("compress") && value.as_deref() != Some("no")
}

fn unescape_spaces(text: &str) -> String {
    text.replace("\\040", " ")
}

fn shares_a_btrfs_pool(device: &Path) -> bool {
    let pools = sysfs_entries(Path::new("/sys/fs/btrfs")).unwrap_or_default();
    pools.iter().any(|pool| {
        let members = sysfs_entries(&pool.join("devices")).unwrap_or_default();
        members.len() > 1
            && members
                .iter()
                .any(|member| member.file_name() == device.file_name())
    })
}

pub fn sysfs_entries(folder: &Path) -> Option<Vec<PathBuf>> {
    fs::read_dir(folder)
        .ok()?
        .map(|entry| Some(entry.ok()?.path()))
        .collect()
}

pub fn sysfs_attribute(folder: &Path, name: &str) -> Option<String> {
    let text = fs::read_to_string(folder.join(name)).ok()?;
    Some(text.trim().to_owned())
}

/// The folder of the block device that has this number.
fn block_device(number: u64) -> Option<PathBuf> {
    fs::canonicalize(format!(
        "/sys/dev/block/{}:{}",
        major(number),
        minor(number)
    ))
    .ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_what_backs_btrfs_and_overlay() {
        let table = "3 1 0:31 / /data rw shared:1 - btrfs /dev/sdb1 rw,compress=zstd:3\n\
                     31 1 0:40 / / rw - overlay overlay \
                     rw,lowerdir=/l,upperdir=/var/my\\040layer,workdir=/w\n";
        let btrfs = Mount {
            major: 0,
            minor: 31,
            file_system: "btrfs".into(),
            source: "/dev/sdb1".into(),
            upper_folder: None,
            compresses: true,
        };
        assert_eq!(Mount::find(table, "3"), Some(btrfs));
        assert_eq!(
            Mount::find(table, "31").unwrap().upper_folder.as_deref(),
            Some("/var/my layer")
        );
    }
}
