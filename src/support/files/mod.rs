//! File operations that survive a crash, an interrupt, and a scanner that holds a file for a
//! moment.

mod locks;
mod reading;
mod removal;
mod streaming;
mod writing;

pub use locks::{Lock, rename, retry_while_locked, sync};
pub use reading::{
    below, check_size, first_bytes, name_of, nearest_existing, read, read_both_ends, read_manifest,
    real_path, size, total_size, within,
};
pub use removal::{Inventory, OwnFolder};
pub use streaming::{copy, copy_ranges, copy_uncached, crc32, digest, pump, sha256, warm};
pub use writing::{
    Readers, create_folder, refuse_to_overwrite, stream_atomically, write_atomically, write_json,
};
