//! The mount that holds a path, and the block device behind it.

use std::fs;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};

use super::sysfs;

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

    /// A line reads `ID PARENT MAJOR:MINOR ... - FILE_SYSTEM SOURCE OPTIONS`.
    fn find(table: &str, id: &str) -> Option<Self> {
        let line = table
            .lines()
            .find(|line| line.split(' ').next() == Some(id))?;
        let (major, minor) = line.split(' ').nth(2)?.split_once(':')?;
        let (_, ending) = line.split_once(" - ")?;
        let fields: Vec<&str> = ending.split(' ').collect();
        let [file_system, source, options] = fields[..] else {
            return None;
        };
        let upper_folder = options
            .split(',')
            .find_map(|option| option.strip_prefix("upperdir="));
        Some(Self {
            major: major.parse().ok()?,
            minor: minor.parse().ok()?,
            file_system: file_system.to_owned(),
            compresses: options.split(',').any(asks_for_compression),
            source: unescape_spaces(source),
            upper_folder: upper_folder.map(unescape_spaces),
        })
    }

    /// The sysfs folder of the one device that holds the mount's data.
    pub fn device(&self) -> Option<PathBuf> {
        if let Some(upper) = &self.upper_folder {
            return sysfs::block_device(fs::metadata(upper).ok()?.dev());
        }
        let source = fs::metadata(&self.source).ok()?;
        if !source.file_type().is_block_device() {
            return None;
        }
        // One member's counters are only a part of what a Btrfs pool read.
        sysfs::block_device(source.rdev()).filter(|device| !shares_a_btrfs_pool(device))
    }
}

fn asks_for_compression(option: &str) -> bool {
    option.starts_with("compress") && !option.ends_with("=no")
}

fn unescape_spaces(text: &str) -> String {
    text.replace("\\040", " ")
}

fn shares_a_btrfs_pool(device: &Path) -> bool {
    let pools = sysfs::entries(Path::new("/sys/fs/btrfs")).unwrap_or_default();
    pools.iter().any(|pool| {
        let members = sysfs::entries(&pool.join("devices")).unwrap_or_default();
        members.len() > 1
            && members
                .iter()
                .any(|member| member.file_name() == device.file_name())
    })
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
