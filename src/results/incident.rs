//! The hand-built lab of `matrices/incident.yaml` as runs, for tests: real figures from Windows and
//! a 62.5 GB database.

use super::case::{Cache, CaseKey};
use super::run::{RunRecord, RunStatus};
use crate::support::units::{GB, MB};

/// The runs during which nothing else used the disk.
pub const QUIET: [&str; 6] = ["R1", "R6", "R7", "R8", "R9", "R10"];

const PAGE_BYTES: u64 = 8192;
const DATABASE_BYTES: u64 = 125 * GB / 2;

pub fn runs() -> Vec<RunRecord> {
    vec![
        run("R1", 1, "3.0.12", "validate", [115, 10_400, 525, 68_800]),
        run("R2", 1, "5.0.4", "validate", [612, 17_500, 139, 13_200]),
        run("R3", 1, "5.0.4", "mend", [613, 23_900, 225, 13_800]),
        run(
            "R4",
            1,
            "5.0.4",
            "online-validate",
            [599, 24_000, 188, 13_700],
        ),
        run("R6", 2, "3.0.12", "validate", [145, 11_800, 540, 57_600]),
        run("R7", 1, "3.0.12", "backup", [483, 3_900, 155, 14_700]),
        run("R8", 1, "5.0.4", "backup", [696, 11_600, 89, 10_600]),
        run("R9", 2, "5.0.4", "validate", [378, 22_000, 168, 21_500]),
        run(
            "R10",
            1,
            "5.0.4, 4 workers",
            "validate",
            [373, 22_700, 179, 22_300],
        ),
    ]
}

fn run(id: &str, round: u32, engine: &str, operation: &str, figures: [u64; 4]) -> RunRecord {
    let [
        seconds,
        disk_reads_per_second,
        mb_per_second,
        pages_per_second,
    ] = figures;
    RunRecord {
        id: id.into(),
        round,
        engine: engine.into(),
        case: CaseKey::new("O", operation, Cache::Cold),
        status: RunStatus::Ok,
        database_bytes: DATABASE_BYTES,
        seconds: Some(seconds as f64),
        disk_reads: Some(disk_reads_per_second * seconds),
        disk_read_bytes: Some(mb_per_second * MB * seconds),
        engine_reads: Some(pages_per_second * seconds),
        engine_read_bytes: Some(pages_per_second * seconds * PAGE_BYTES),
        ..RunRecord::default()
    }
}
