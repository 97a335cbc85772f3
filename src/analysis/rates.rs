//! The rates in the run table. All come from one pair of totals, so they multiply out.

use crate::results::RunRecord;
use crate::support::units::{KB, MB};

/// These are one run's rates. A rate is `None` where a counter behind it was unavailable, or its
/// divisor is 0.
pub struct Rates {
    pub disk_reads_per_second: Option<f64>,
    pub kb_per_read: Option<f64>,
    pub mb_per_second: Option<f64>,
    pub engine_reads_per_second: Option<f64>,
    pub engine_reads_per_disk_read: Option<f64>,
}

impl Rates {
    pub fn of(run: &RunRecord) -> Self {
        let disk_reads = run.disk_reads.map(|reads| reads as f64);
        let engine_reads = run.engine_reads.map(|reads| reads as f64);
        let kb = run.disk_read_bytes.map(|bytes| bytes as f64 / KB as f64);
        let mb = run.disk_read_bytes.map(|bytes| bytes as f64 / MB as f64);
        Self {
            disk_reads_per_second: per(disk_reads, run.seconds),
            kb_per_read: per(kb, disk_reads),
            mb_per_second: per(mb, run.seconds),
            engine_reads_per_second: per(engine_reads, run.seconds),
            engine_reads_per_disk_read: per(engine_reads, disk_reads),
        }
    }
}

fn per(amount: Option<f64>, divisor: Option<f64>) -> Option<f64> {
    let divisor = divisor.filter(|&divisor| divisor > 0.0)?;
    Some(amount? / divisor)
}
