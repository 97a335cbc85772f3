//! `fblab probe` runs one of the storage probes and prints its result.

use std::path::PathBuf;

use anyhow::Result;

use super::options::OutputArgs;
use crate::dataset::Folders;
use crate::diagnose::probe::{self, ProbeRequest};
use crate::host::ALIGNMENT;
use crate::support::error::Exit;
use crate::support::units::{Bytes, GB, MB};

const MAX_TRIALS: i64 = 100;
const MIN_THREADS: i64 = 2;
const MAX_THREADS: i64 = 64;
const MIN_REGION_SIZE: Bytes = Bytes(MB);
const MAX_REGION_SIZE: Bytes = Bytes(64 * GB);
const MAX_BLOCK_SIZE: Bytes = Bytes(MB);
/// The limit leaves room to add the regions without an overflow.
const MAX_START: Bytes = Bytes(u64::MAX / 2);

#[derive(clap::Subcommand)]
pub enum ProbeArgs {
    /// Does the OS read ahead for page-sized reads, and on which kind of handle?
    ReadAhead {
        /// A large file to read, which may be a live database [default: scratch data in the work
        /// folder]
        file: Option<PathBuf>,
        /// Trials of each mode
        #[arg(long, value_name = "N", default_value = "2")]
        #[arg(value_parser = clap::value_parser!(u32).range(1..=MAX_TRIALS))]
        trials: u32,
        #[command(flatten)]
        reading: ReadingArgs,
    },
    /// Do several threads read faster than one?
    Parallel {
        /// Large files to read, which may be live databases [default: scratch data in the work
        /// folder]
        files: Vec<PathBuf>,
        /// Pairs of trials of each mode. An interval needs 3
        #[arg(long, value_name = "N", default_value = "4")]
        #[arg(value_parser = clap::value_parser!(u32).range(1..=MAX_TRIALS))]
        trials: u32,
        /// [default: one per file, and at least 2]
        #[arg(long, value_name = "N")]
        #[arg(value_parser = clap::value_parser!(u8).range(MIN_THREADS..=MAX_THREADS))]
        threads: Option<u8>,
        #[command(flatten)]
        reading: ReadingArgs,
    },
}

#[derive(clap::Args)]
pub struct ReadingArgs {
    /// What one thread reads in one trial [default: 128MB, or 16MB for parallel; less if the file
    /// is small]
    #[arg(long, value_parser = parse_region_size)]
    size: Option<Bytes>,
    /// One small read, such as the database's page size
    #[arg(long, value_name = "SIZE", default_value = "8KB", value_parser = parse_block_bytes)]
    block: u64,
    /// Where in a given file to begin
    #[arg(long, value_name = "SIZE", default_value = "0", value_parser = parse_start)]
    start: Bytes,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn execute(args: &ProbeArgs, folders: &Folders) -> Result<Exit> {
    match args {
        ProbeArgs::ReadAhead {
            file,
            trials,
            reading,
        } => {
            let request = reading.request(file.as_slice(), *trials, folders);
            let result = probe::read_ahead(&request)?;
            reading.output.print(&result, probe::read_ahead_report)?;
        }
        ProbeArgs::Parallel {
            files,
            trials,
            threads,
            reading,
        } => {
            let request = reading.request(files, *trials, folders);
            let result = probe::parallel(&request, threads.map(usize::from))?;
            reading.output.print(&result, probe::parallel_report)?;
        }
    }
    Ok(Exit::Finished)
}

impl ReadingArgs {
    fn request<'a>(
        &self,
        files: &'a [PathBuf],
        trials: u32,
        folders: &'a Folders,
    ) -> ProbeRequest<'a> {
        ProbeRequest {
            files,
            work_folder: &folders.work,
            trials,
            region_size: self.size,
            block_bytes: self.block,
            start: self.start,
        }
    }
}

fn parse_region_size(text: &str) -> Result<Bytes, String> {
    parse_size_within(text, MIN_REGION_SIZE, MAX_REGION_SIZE)
}

fn parse_block_bytes(text: &str) -> Result<u64, String> {
    let Bytes(bytes) = parse_size_within(text, Bytes(ALIGNMENT), MAX_BLOCK_SIZE)?;
    if !bytes.is_multiple_of(ALIGNMENT) {
        return Err("reads past the cache need a multiple of 4KB".to_owned());
    }
    Ok(bytes)
}

fn parse_start(text: &str) -> Result<Bytes, String> {
    parse_size_within(text, Bytes(0), MAX_START)
}

fn parse_size_within(text: &str, min: Bytes, max: Bytes) -> Result<Bytes, String> {
    let size: Bytes = text.parse()?;
    if size < min || size > max {
        return Err(format!("give a size from {min} to {max}"));
    }
    Ok(size)
}
