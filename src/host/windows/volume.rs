//! The volume behind a folder, which may be mounted in another folder, and its counters.

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::os::windows::fs::{MetadataExt, OpenOptionsExt};
use std::os::windows::io::AsRawHandle;
use std::path::{Component, Path, Prefix};
use std::ptr::{null, null_mut};

use windows_sys::Win32::Foundation::MAX_PATH;
use windows_sys::Win32::Storage::FileSystem::{
    FILE_ATTRIBUTE_COMPRESSED, GetDiskFreeSpaceExW, GetDriveTypeW, GetVolumeInformationW,
    GetVolumeNameForVolumeMountPointW, GetVolumePathNameW, QueryDosDeviceW,
};
use windows_sys::Win32::System::IO::DeviceIoControl;
use windows_sys::Win32::System::Ioctl::{DISK_PERFORMANCE, IOCTL_DISK_PERFORMANCE};
use windows_sys::Win32::System::Performance::{
    PDH_CSTATUS_NEW_DATA, PDH_CSTATUS_VALID_DATA, PDH_HCOUNTER, PDH_HQUERY, PDH_RAW_COUNTER,
    PdhAddEnglishCounterW, PdhCloseQuery, PdhCollectQueryData, PdhGetRawCounterValue,
    PdhOpenQueryW,
};
use windows_sys::Win32::System::WindowsProgramming::{DRIVE_RAMDISK, DRIVE_REMOTE};

use super::cache::Reader;
use super::win32::{checked, checked_code, from_wide, wide};
use crate::host::counters::DiskCounters;
use crate::host::sources::{CounterSource, first_live};
use crate::host::terms::{Access, AlignedBuffer, Disk, KB, Medium};

/// The longest classic path, with its zero.
const MAX_PATH_UNITS: usize = MAX_PATH as usize + 1;

/// The file system that contains a folder, with the disk behind it.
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
        .filter_map(ioctl_source);
    let by_pdh = [Some(location), device.as_deref()]
        .into_iter()
        .flatten()
        .filter_map(pdh_source);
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

/// Whether a path is a UNC path. A mapped drive becomes one when it is resolved.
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

/// The counters of `IOCTL_DISK_PERFORMANCE`.
///
/// `volume` is `C:` or `Volume{…}`. A path without a trailing backslash opens the volume itself.
fn ioctl_source(volume: &str) -> Option<CounterSource> {
    const QUERIES_ONLY: u32 = 0;
    let device = OpenOptions::new()
        .access_mode(QUERIES_ONLY)
        .open(format!(r"\\.\{volume}"))
        .ok()?;
    Some(CounterSource::new("IOCTL_DISK_PERFORMANCE", move || {
        performance(&device)
    }))
}

fn performance(device: &File) -> Option<DiskCounters> {
    let mut answer = DISK_PERFORMANCE::default();
    let mut length = 0;
    let handle = device.as_raw_handle();
    let size = size_of::<DISK_PERFORMANCE>() as u32;
    // SAFETY: the device is open and not overlapped, this code takes no input, and the answer is
    // passed with its size.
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

/// The raw `LogicalDisk` performance counters, for where the volume's own IOCTL is switched off.
/// An instance that does not exist also gives a source. Only a reading tells.
fn pdh_source(instance: &str) -> Option<CounterSource> {
    let disk = LogicalDisk::open(instance)?;
    Some(CounterSource::new("PDH", move || disk.read()))
}

/// An open query, with its counters of one volume.
struct LogicalDisk {
    query: PdhQuery,
    reads: PDH_HCOUNTER,
    read_bytes: PDH_HCOUNTER,
    writes: PDH_HCOUNTER,
    write_bytes: PDH_HCOUNTER,
}

impl LogicalDisk {
    fn open(instance: &str) -> Option<Self> {
        let query = PdhQuery::open()?;
        let reads = query.add_counter(instance, "Disk Reads/sec")?;
        let read_bytes = query.add_counter(instance, "Disk Read Bytes/sec")?;
        let writes = query.add_counter(instance, "Disk Writes/sec")?;
        let write_bytes = query.add_counter(instance, "Disk Write Bytes/sec")?;
        Some(Self {
            query,
            reads,
            read_bytes,
            writes,
            write_bytes,
        })
    }

    fn read(&self) -> Option<DiskCounters> {
        // SAFETY: the query is open.
        checked_code(unsafe { PdhCollectQueryData(self.query.handle) }).ok()?;
        // The two counts of requests are 32 bits wide, whatever the rest of the value contains.
        Some(DiskCounters {
            reads: u64::from(self.total(self.reads)? as u32),
            read_bytes: self.total(self.read_bytes)?,
            writes: u64::from(self.total(self.writes)? as u32),
            write_bytes: self.total(self.write_bytes)?,
        })
    }

    /// The raw value of a rate is the running total.
    fn total(&self, counter: PDH_HCOUNTER) -> Option<u64> {
        let mut raw = PDH_RAW_COUNTER::default();
        // SAFETY: the counter is one of this disk's and lives as long as its query, and its type is
        // optional.
        checked_code(unsafe { PdhGetRawCounterValue(counter, null_mut(), &mut raw) }).ok()?;
        let is_valid = [PDH_CSTATUS_VALID_DATA, PDH_CSTATUS_NEW_DATA].contains(&raw.CStatus);
        is_valid.then_some(raw.FirstValue as u64)
    }
}

struct PdhQuery {
    handle: PDH_HQUERY,
}

impl PdhQuery {
    fn open() -> Option<Self> {
        let mut handle = null_mut();
        // SAFETY: no data source means live data, and the handle is written to a local.
        checked_code(unsafe { PdhOpenQueryW(null(), 0, &mut handle) }).ok()?;
        Some(Self { handle })
    }

    /// `name` is in English. The plain call would need it in the system's language.
    fn add_counter(&self, instance: &str, name: &str) -> Option<PDH_HCOUNTER> {
        let path = wide(format!(r"\LogicalDisk({instance})\{name}"));
        let mut counter = null_mut();
        // SAFETY: the query is open, the path ends with a zero, and the handle is written to a
        // local.
        checked_code(unsafe { PdhAddEnglishCounterW(self.handle, path.as_ptr(), 0, &mut counter) })
            .ok()?;
        Some(counter)
    }
}

impl Drop for PdhQuery {
    fn drop(&mut self) {
        // SAFETY: the query is open, and neither it nor its counters are used again.
        unsafe { PdhCloseQuery(self.handle) };
    }
}
