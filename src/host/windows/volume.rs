//! The volume behind a folder, which may be mounted in another folder, and its counters.

use std::io::{self, Write};
use std::os::windows::fs::MetadataExt;
use std::path::{Component, Path, Prefix};
use std::ptr::null_mut;

use windows_sys::Win32::Foundation::MAX_PATH;
use windows_sys::Win32::Storage::FileSystem::{
    FILE_ATTRIBUTE_COMPRESSED, GetDiskFreeSpaceExW, GetDriveTypeW, GetVolumeInformationW,
    GetVolumeNameForVolumeMountPointW, GetVolumePathNameW, QueryDosDeviceW,
};
use windows_sys::Win32::System::WindowsProgramming::{DRIVE_RAMDISK, DRIVE_REMOTE};

use super::errors::checked;
use super::reader::Reader;
use super::text::{from_wide, wide};
use super::{ioctl, pdh};
use crate::host::counters::DiskCounters;
use crate::host::description::Disk;
use crate::host::folders::Medium;
use crate::host::reading::{Access, AlignedBuffer};
use crate::host::sizes::KB;
use crate::host::sources::{CounterSource, first_live};

/// The longest classic path, with its zero.
const MAX_PATH_UNITS: usize = MAX_PATH as usize + 1;

/// The file system that holds a folder, with the disk behind it.
pub struct Volume {
    /// `C:\` or `C:\mounted\data\`.
    mount: String,
    medium: Medium,
    source: Option<CounterSource>,
}

impl Volume {
    pub const NO_COUNTERS_REMEDY: &str = "To switch them on, run `diskperf -y` once; that needs an \
        administrator. So does the other way: joining the Performance Monitor Users group.";

    pub fn holding(folder: &Path) -> io::Result<Self> {
        if is_network_path(folder) {
            return Ok(Self {
                mount: String::new(),
                medium: Medium::Network,
                source: None,
            });
        }
        let mount = mount_point(folder)?;
        // SAFETY: the path ends with a backslash and a zero.
        let medium = match unsafe { GetDriveTypeW(wide(&mount).as_ptr()) } {
            DRIVE_REMOTE => {
                return Ok(Self {
                    mount,
                    medium: Medium::Network,
                    source: None,
                });
            }
            DRIVE_RAMDISK => Medium::Memory,
            _ => Medium::Disk,
        };
        let source = live_source(&mount, folder);
        Ok(Self {
            mount,
            medium,
            source,
        })
    }

    pub fn medium(&self) -> Medium {
        self.medium
    }

    /// Whether new files in `folder` are compressed.
    pub fn compresses(&self, folder: &Path) -> Option<bool> {
        let attributes = std::fs::metadata(folder).ok()?.file_attributes();
        Some(attributes & FILE_ATTRIBUTE_COMPRESSED != 0)
    }

    pub fn counters(&self) -> Option<DiskCounters> {
        let source = self.source.as_ref()?;
        (source.read)()?.unless_zero()
    }

    pub fn describe(&self) -> Disk {
        Disk {
            device: Some(self.mount.clone()),
            file_system: file_system(&self.mount),
            counters: self.source.as_ref().map(|source| source.name.to_owned()),
            ..Disk::default()
        }
    }
}

/// Tries the volume's own IOCTL first and then PDH, each under every name that the volume has.
fn live_source(mount: &str, folder: &Path) -> Option<CounterSource> {
    let name = volume_name(mount);
    let location = mount.trim_end_matches('\\');
    // Only a drive letter can stand for the volume's name.
    let drive = (location.len() == "C:".len()).then_some(location);
    let device = name.as_deref().and_then(device_name);
    let by_ioctl = [name.as_deref(), drive]
        .into_iter()
        .flatten()
        .filter_map(ioctl::source);
    let by_pdh = [Some(location), device.as_deref()]
        .into_iter()
        .flatten()
        .filter_map(pdh::source);
    first_live(by_ioctl.chain(by_pdh), || read_from_disk(folder).is_ok())
}

fn file_system(mount: &str) -> Option<String> {
    let mut name = [0; MAX_PATH_UNITS];
    // SAFETY: the path ends with a zero, the one buffer is passed with its length, and the rest is
    // optional.
    checked(unsafe {
        GetVolumeInformationW(
            wide(mount).as_ptr(),
            null_mut(),
            0,
            null_mut(),
            null_mut(),
            null_mut(),
            name.as_mut_ptr(),
            name.len() as u32,
        )
    })
    .ok()?;
    Some(from_wide(&name))
}

/// Whether it is a UNC path. A mapped drive becomes one when it is resolved.
pub fn is_network_path(path: &Path) -> bool {
    let Some(Component::Prefix(prefix)) = path.components().next() else {
        return false;
    };
    matches!(prefix.kind(), Prefix::UNC(..) | Prefix::VerbatimUNC(..))
}

/// An engine checks its lock files by their drive letter, so it cannot have them on a volume that
/// is mounted in a folder.
pub fn can_hold_locks(folder: &Path) -> bool {
    mount_point(folder).is_ok_and(|mount| mount.len() == r"C:\".len())
}

fn mount_point(folder: &Path) -> io::Result<String> {
    let path = wide(folder);
    let mut mount = vec![0; path.len() + MAX_PATH_UNITS];
    // SAFETY: the path ends with a zero, and the buffer is passed with its length.
    checked(unsafe { GetVolumePathNameW(path.as_ptr(), mount.as_mut_ptr(), mount.len() as u32) })?;
    Ok(from_wide(&mount))
}

/// The name that Windows gave the volume, of the form `Volume{…}`.
fn volume_name(mount: &str) -> Option<String> {
    const MAX_NAME_UNITS: usize = 64;
    let mut name = [0; MAX_NAME_UNITS];
    // SAFETY: the path ends with a backslash and a zero. The name needs 50 units, and the buffer's
    // length is passed.
    checked(unsafe {
        GetVolumeNameForVolumeMountPointW(
            wide(mount).as_ptr(),
            name.as_mut_ptr(),
            name.len() as u32,
        )
    })
    .ok()?;
    let path = from_wide(&name);
    Some(
        path.strip_prefix(r"\\?\")?
            .trim_end_matches('\\')
            .to_owned(),
    )
}

/// A name such as `HarddiskVolume3`, under which PDH lists a volume that has no letter.
fn device_name(volume: &str) -> Option<String> {
    const MAX_TARGET_UNITS: usize = 1024;
    let mut target = [0; MAX_TARGET_UNITS];
    // SAFETY: the name ends with a zero, and the buffer is passed with its length.
    let length = unsafe {
        QueryDosDeviceW(
            wide(volume).as_ptr(),
            target.as_mut_ptr(),
            target.len() as u32,
        )
    };
    if length == 0 {
        return None;
    }
    from_wide(&target)
        .strip_prefix(r"\Device\")
        .map(str::to_owned)
}

/// Makes the volume do one real read: of `path` if that is a file, else of a temporary file of ours
/// in it.
fn read_from_disk(path: &Path) -> io::Result<()> {
    const BLOCK_BYTES: usize = 64 * KB as usize;
    let mut block = AlignedBuffer::new(BLOCK_BYTES);
    if path.is_file() {
        return Reader::open(path, Access::Direct)?.fill(block.bytes(), 0);
    }
    // In the root of a drive, a user may create folders but not files.
    let own = tempfile::Builder::new().prefix("fblab").tempdir_in(path)?;
    let mut file = tempfile::NamedTempFile::new_in(own.path())?;
    fastrand::fill(block.bytes());
    file.write_all(block.bytes())?;
    file.as_file().sync_all()?;
    read_from_disk(file.path())
}

/// The bytes that this user may still write.
pub fn free_space(folder: &Path) -> io::Result<u64> {
    let mut free = 0;
    // Joining nothing adds the trailing backslash that a UNC path needs here.
    let path = wide(folder.join(""));
    // SAFETY: the path ends with a zero, and the two totals are optional.
    checked(unsafe { GetDiskFreeSpaceExW(path.as_ptr(), &mut free, null_mut(), null_mut()) })?;
    Ok(free)
}
