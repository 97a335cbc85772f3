//! The columns of the run table. All come from one pair of totals, so they multiply out.

use crate::results::Run;
use crate::units::{KB, MB};

pub struct Rates {
    pub disk_reads_per_second: Option<f64>,
    pub kb_per_read: Option<f64>,
    pub mb_per_second: Option<f64>,
    pub engine_reads_per_second: Option<f64>,
    pub engine_reads_per_disk_read: Option<f64>,
}

impl Rates {
    pub fn of(run: &Run) -> Self {
        let number = |count: Option<u64>| count.map(|count| count as f64);
        let per = |part: Option<f64>, whole: Option<f64>| Some(part? / whole.filter(|&whole| whole > 0.0)?);
        let (reads, bytes, engine_reads) =
            (number(run.disk_reads), number(run.disk_read_bytes), number(run.engine_reads));
        Self {
            disk_reads_per_second: per(reads, run.seconds),
            kb_per_read: per(bytes.map(|bytes| bytes / KB as f64), reads),
            mb_per_second: per(bytes.map(|bytes| bytes / MB as f64), run.seconds),
            engine_reads_per_second: per(engine_reads, run.seconds),
            engine_reads_per_disk_read: per(engine_reads, reads),
        }
    }
}
