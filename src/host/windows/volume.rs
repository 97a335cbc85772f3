//! The volume behind a folder, which may be mounted in another folder, and its counters.

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::os::windows::fs::{MetadataExt, OpenOptionsExt};
use std::os::windows::io::AsRawHandle;
use std::path::{Component, Path, Prefix};
use std::ptr::{null, null_mut};

use windows_sys::Win32::Storage::FileSystem::{
    FILE_ATTRIBUTE_COMPRESSED, GetDiskFreeSpaceExW, GetDriveTypeW, GetVolumeInformationW,
    GetVolumeNameForVolumeMountPointW, GetVolumePathNameW, QueryDosDeviceW,
};
use windows_sys::Win32::System::IO::DeviceIoControl;
use windows_sys::Win32::System::Ioctl::{DISK_PERFORMANCE, IOCTL_DISK_PERFORMANCE};
use windows_sys::Win32::System::WindowsProgramming::{DRIVE_RAMDISK, DRIVE_REMOTE};

use super::checked;
use super::pdh::LogicalDisk;
use super::reader::Reader;
use super::text::{from_wide, wide};
use crate::host::Disk;
use crate::host::sources::{Source, first_live};
use crate::host::{Access, AlignedBuffer, DiskCounters, Medium};

pub struct Volume {
    /// `C:\` or `C:\mounted\data\`.
    mount: String,
    medium: Medium,
    source: Option<Source>,
}

impl Volume {
    pub const NO_COUNTERS_REMEDY: &str = "To switch them on, run `diskperf -y` once; that needs an administrator. So does the other way: \
        joining the Performance Monitor Users group.";

    pub fn holding(folder: &Path) -> io::Result<Self> {
        if is_network_path(folder) {
            return Ok(Self { mount: String::new(), medium: Medium::Network, source: None });
        }
        let mount = mount_point(folder)?;
        // SAFETY: the path ends with a backslash and a zero.
        let medium = match unsafe { GetDriveTypeW(wide(&mount).as_ptr()) } {
            DRIVE_REMOTE => return Ok(Self { mount, medium: Medium::Network, source: None }),
            DRIVE_RAMDISK => Medium::Memory,
            _ => Medium::Disk,
        };
        let (name, place) = (volume_name(&mount), mount.trim_end_matches('\\').to_owned());
        // A path without a trailing backslash opens the volume itself. Only a drive letter can stand for its name.
        let devices =
            name.iter().chain(Some(&place).filter(|place| place.len() == 2)).map(|device| format!(r"\\.\{device}"));
        let ioctl = devices.filter_map(|device| OpenOptions::new().access_mode(0).open(device).ok());
        let ioctl =
            ioctl.map(|device| Source { name: "IOCTL_DISK_PERFORMANCE", read: Box::new(move || performance(&device)) });
        let instances = [Some(place.clone()), name.as_deref().and_then(device_name)].into_iter().flatten();
        let pdh = instances.filter_map(|instance| LogicalDisk::open(&instance));
        let pdh = pdh.map(|disk| Source { name: "PDH", read: Box::new(move || disk.read()) });
        let source = first_live(ioctl.chain(pdh), || read_from_disk(folder).is_ok());
        Ok(Self { mount, medium, source })
    }

    pub fn medium(&self) -> Medium {
        self.medium
    }

    /// Whether new files in `folder` are compressed.
    pub fn compresses(&self, folder: &Path) -> Option<bool> {
        Some(std::fs::metadata(folder).ok()?.file_attributes() & FILE_ATTRIBUTE_COMPRESSED != 0)
    }

    pub fn counters(&self) -> Option<DiskCounters> {
        (self.source.as_ref()?.read)()?.unless_zero()
    }

    pub fn describe(&self) -> Disk {
        let mut name = [0; 261];
        // SAFETY: the path ends with a backslash and a zero, the one buffer is passed with its length, and the rest is optional.
        let named = unsafe {
            GetVolumeInformationW(
                wide(&self.mount).as_ptr(),
                null_mut(),
                0,
                null_mut(),
                null_mut(),
                null_mut(),
                name.as_mut_ptr(),
                name.len() as u32,
            )
        };
        Disk {
            device: Some(self.mount.clone()),
            file_system: (named != 0).then(|| text(&name)),
            counters: self.source.as_ref().map(|source| source.name.to_owned()),
            ..Disk::default()
        }
    }
}

fn text(buffer: &[u16]) -> String {
    from_wide(buffer).to_string_lossy().into_owned()
}

/// Whether it is a UNC path. A mapped drive becomes one when it is resolved.
pub fn is_network_path(path: &Path) -> bool {
    matches!(path.components().next(), Some(Component::Prefix(prefix)) if matches!(prefix.kind(), Prefix::UNC(..) | Prefix::VerbatimUNC(..)))
}

/// An engine checks its lock files by their drive letter, so it cannot have them on a volume that is mounted in a folder.
pub fn can_hold_locks(folder: &Path) -> bool {
    mount_point(folder).is_ok_and(|mount| mount.len() == r"C:\".len())
}

fn mount_point(folder: &Path) -> io::Result<String> {
    let path = wide(folder);
    let mut mount = vec![0; path.len() + 261];
    // SAFETY: the path ends with a zero, and the buffer is passed with its length.
    checked(unsafe { GetVolumePathNameW(path.as_ptr(), mount.as_mut_ptr(), mount.len() as u32) })?;
    Ok(text(&mount))
}

/// `Volume{…}`
fn volume_name(mount: &str) -> Option<String> {
    let mut name = [0; 64];
    // SAFETY: the path ends with a backslash and a zero. The name needs 50 units, and the buffer's length is passed.
    checked(unsafe { GetVolumeNameForVolumeMountPointW(wide(mount).as_ptr(), name.as_mut_ptr(), name.len() as u32) })
        .ok()?;
    Some(text(&name).strip_prefix(r"\\?\")?.trim_end_matches('\\').to_owned())
}

/// `HarddiskVolume3`, under which PDH lists a volume that has no letter.
fn device_name(volume: &str) -> Option<String> {
    let mut target = [0; 1024];
    // SAFETY: the name ends with a zero, and the buffer is passed with its length.
    let length = unsafe { QueryDosDeviceW(wide(volume).as_ptr(), target.as_mut_ptr(), target.len() as u32) };
    text(&target).strip_prefix(r"\Device\").filter(|_| length > 0).map(str::to_owned)
}

fn performance(device: &File) -> Option<DiskCounters> {
    let (mut answer, mut length) = (DISK_PERFORMANCE::default(), 0);
    let (handle, size) = (device.as_raw_handle(), size_of::<DISK_PERFORMANCE>() as u32);
    // SAFETY: the device is open and not overlapped, this code takes no input, and the answer is passed with its size.
    checked(unsafe {
        DeviceIoControl(
            handle,
            IOCTL_DISK_PERFORMANCE,
            null(),
            0,
            (&raw mut answer).cast(),
            size,
            &mut length,
            null_mut(),
        )
    })
    .ok()?;
    Some(DiskCounters {
        reads: answer.ReadCount.into(),
        read_bytes: answer.BytesRead.try_into().ok()?,
        writes: answer.WriteCount.into(),
        write_bytes: answer.BytesWritten.try_into().ok()?,
    })
}

/// Makes the volume do one real read: of `path` if that is a file, else of a temporary file of ours in it.
fn read_from_disk(path: &Path) -> io::Result<()> {
    let mut block = AlignedBuffer::new(65536);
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
