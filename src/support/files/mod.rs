//! File operations that survive a crash, an interrupt, and a scanner that holds a file for a
//! moment.

mod hashing;
mod lock;
mod paths;
mod reading;
mod removal;
mod retry;
mod streaming;
mod uncached;
mod writing;

pub use hashing::{crc32, digest, sha256};
pub use lock::Lock;
pub use paths::{below, name_of, nearest_existing, real_path, size, total_size, within};
pub use reading::{check_size, first_bytes, read, read_both_ends, read_manifest};
pub use removal::{Inventory, OwnFolder};
pub use retry::{rename, retry_while_locked, sync};
pub use streaming::{copy, pump, warm};
pub use uncached::copy_uncached;
pub use writing::{Readers, create_folder, stream_atomically, write_atomically, write_json};
