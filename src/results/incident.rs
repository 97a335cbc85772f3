//! The hand-built lab of `matrices/incident.yaml` as runs, for tests: real figures from Windows and a 62.5 GB database.

use super::{Run, Status};
use crate::units::{GB, MB};

/// The runs during which nothing else used the disk.
pub const QUIET: [&str; 6] = ["R1", "R6", "R7", "R8", "R9", "R10"];

pub fn runs() -> Vec<Run> {
    // Seconds, disk reads/s, MB/s, engine page reads/s.
    let table = [
        ("R1", 1, "3.0.12", "validate", [115, 10_400, 525, 68_800]),
        ("R2", 1, "5.0.4", "validate", [612, 17_500, 139, 13_200]),
        ("R3", 1, "5.0.4", "mend", [613, 23_900, 225, 13_800]),
        ("R4", 1, "5.0.4", "online-validate", [599, 24_000, 188, 13_700]),
        ("R6", 2, "3.0.12", "validate", [145, 11_800, 540, 57_600]),
        ("R7", 1, "3.0.12", "backup", [483, 3_900, 155, 14_700]),
        ("R8", 1, "5.0.4", "backup", [696, 11_600, 89, 10_600]),
        ("R9", 2, "5.0.4", "validate", [378, 22_000, 168, 21_500]),
        ("R10", 1, "5.0.4, 4 workers", "validate", [373, 22_700, 179, 22_300]),
    ];
    let run = |(id, round, engine, operation, [seconds, reads, mb, pages]): (&str, u32, &str, &str, [u64; 4])| Run {
        id: id.into(),
        round,
        engine: engine.into(),
        database: "O".into(),
        operation: operation.into(),
        status: Status::Ok.into(),
        database_bytes: 125 * GB / 2,
        seconds: Some(seconds as f64),
        disk_reads: Some(reads * seconds),
        disk_read_bytes: Some(mb * MB * seconds),
        engine_reads: Some(pages * seconds),
        engine_read_bytes: Some(pages * seconds * 8192),
        ..Run::default()
    };
    table.map(run).to_vec()
}
