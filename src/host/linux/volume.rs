//! The block device behind a folder, and its counters.

use std::fs;
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags, major, minor};

use crate::host::Disk;
use crate::host::{DiskCounters, Medium};

const SECTOR: u64 = 512;

pub struct Volume {
    mount: Option<Mount>,
    /// The device's folder in sysfs.
    device: Option<PathBuf>,
}

impl Volume {
    pub const NO_COUNTERS_REMEDY: &str = "Put the work folder on a file system with one block device behind it.";

    pub fn holding(folder: &Path) -> io::Result<Self> {
        let mount = Mount::holding(folder);
        // Btrfs and overlay files have an anonymous device number, so the mount has to name the real one.
        let device = sysfs(fs::metadata(folder)?.dev()).or_else(|| mount.as_ref()?.device());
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
        self.mount
            .as_ref()
            .filter(|mount| !["zfs", "overlay", "bcachefs"].contains(&mount.file_system.as_str()))
            .map(|mount| mount.compresses)
    }

    pub fn counters(&self) -> Option<DiskCounters> {
        let text = fs::read_to_string(self.device.as_ref()?.join("stat")).ok()?;
        let fields: Vec<u64> = text.split_whitespace().map_while(|field| field.parse().ok()).collect();
        let [reads, _, read_sectors, _, writes, _, written_sectors, ..] = fields[..] else { return None };
        DiskCounters { reads, read_bytes: read_sectors * SECTOR, writes, write_bytes: written_sectors * SECTOR }
            .unless_zero()
    }

    pub fn describe(&self) -> Disk {
        // A partition keeps these in its parent's folder.
        let attribute = |name: &str| {
            let found =
                self.device.as_ref()?.ancestors().take(2).find_map(|folder| fs::read_to_string(folder.join(name)).ok());
            found.map(|text| text.trim().to_owned())
        };
        Disk {
            device: self.device.as_deref().and_then(Path::file_name).map(|name| name.to_string_lossy().into_owned()),
            model: attribute("device/model"),
            file_system: self.mount.as_ref().map(|mount| mount.file_system.clone()),
            read_ahead_kb: attribute("queue/read_ahead_kb").and_then(|text| text.parse().ok()),
            counters: self.counters().map(|_| "sysfs".to_owned()),
        }
    }
}

/// The bytes that this user may still write.
pub fn free_space(folder: &Path) -> io::Result<u64> {
    let space = rustix::fs::statvfs(folder)?;
    Ok(space.f_bavail * space.f_frsize)
}

fn sysfs(device: u64) -> Option<PathBuf> {
    fs::canonicalize(format!("/sys/dev/block/{}:{}", major(device), minor(device))).ok()
}

/// A line of `/proc/self/mountinfo`.
#[derive(Debug, PartialEq)]
pub struct Mount {
    /// The device's major and minor.
    pub number: (u32, u32),
    file_system: String,
    source: String,
    upper_folder: Option<String>,
    compresses: bool,
}

impl Mount {
    pub fn holding(path: &Path) -> Option<Self> {
        let file = rustix::fs::open(path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty()).ok()?;
        let about = fs::read_to_string(format!("/proc/self/fdinfo/{}", file.as_raw_fd())).ok()?;
        let id = about.lines().find_map(|line| line.strip_prefix("mnt_id:"))?.trim();
        Self::find(&String::from_utf8_lossy(&fs::read("/proc/self/mountinfo").ok()?), id)
    }

    fn find(table: &str, id: &str) -> Option<Self> {
        let line = table.lines().find(|line| line.split(' ').next() == Some(id))?;
        let [file_system, source, options] = line.split_once(" - ")?.1.split(' ').collect::<Vec<_>>()[..] else {
            return None;
        };
        let unescaped = |text: &str| text.replace("\\040", " ");
        let (major, minor) = line.split(' ').nth(2)?.split_once(':')?;
        Some(Self {
            number: (major.parse().ok()?, minor.parse().ok()?),
            file_system: file_system.to_owned(),
            source: unescaped(source),
            compresses: options.split(',').any(|option| option.starts_with("compress") && !option.ends_with("=no")),
            upper_folder: options.split(',').find_map(|option| option.strip_prefix("upperdir=")).map(unescaped),
        })
    }

    fn device(&self) -> Option<PathBuf> {
        if let Some(upper) = &self.upper_folder {
            return sysfs(fs::metadata(upper).ok()?.dev());
        }
        let source = fs::metadata(&self.source).ok().filter(|source| source.file_type().is_block_device())?;
        let device = sysfs(source.rdev())?;
        // One member's counters are only a part of what a Btrfs pool read.
        let pools = super::entries(Path::new("/sys/fs/btrfs")).unwrap_or_default();
        let is_one_of_several = pools.iter().any(|pool| {
            let members = super::entries(&pool.join("devices")).unwrap_or_default();
            members.len() > 1 && members.iter().any(|member| member.file_name() == device.file_name())
        });
        (!is_one_of_several).then_some(device)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_what_backs_btrfs_and_overlay() {
        let table = "3 1 0:31 / /data rw shared:1 - btrfs /dev/sdb1 rw,compress=zstd:3\n\
                     31 1 0:40 / / rw - overlay overlay rw,lowerdir=/l,upperdir=/var/my\\040layer,workdir=/w\n";
        let btrfs = Mount {
            number: (0, 31),
            file_system: "btrfs".into(),
            source: "/dev/sdb1".into(),
            upper_folder: None,
            compresses: true,
        };
        assert_eq!(Mount::find(table, "3"), Some(btrfs));
        assert_eq!(Mount::find(table, "31").unwrap().upper_folder.as_deref(), Some("/var/my layer"));
    }
}
