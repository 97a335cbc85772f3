use std::path::PathBuf;

use anyhow::Result;

use super::plain::Output;
use crate::dataset::Workspace;
use crate::error::Exit;
use crate::host::ALIGNMENT;
use crate::lab::Folders;
use crate::probe::{self, ParallelOptions, ReadAheadOptions, Subject};
use crate::report;
use crate::units::{Bytes, GB, MB};

#[derive(clap::Subcommand)]
pub enum Arguments {
    /// Does the OS read ahead for page-sized reads, and on which kind of handle?
    ReadAhead {
        /// A large file to read, which may be a live database [default: scratch data in the work folder]
        file: Option<PathBuf>,
        /// Trials of each mode
        #[arg(long, value_name = "N", default_value = "2", value_parser = clap::value_parser!(u32).range(1..=100))]
        trials: u32,
        #[command(flatten)]
        reading: Reading,
    },
    /// Do several threads read faster than one?
    Parallel {
        /// Large files to read, which may be live databases [default: scratch data in the work folder]
        files: Vec<PathBuf>,
        /// Pairs of trials of each mode. An interval needs 3
        #[arg(long, value_name = "N", default_value = "4", value_parser = clap::value_parser!(u32).range(1..=100))]
        trials: u32,
        /// [default: one per file, and at least 2]
        #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(2..=64))]
        threads: Option<u8>,
        #[command(flatten)]
        reading: Reading,
    },
}

#[derive(clap::Args)]
pub struct Reading {
    /// What one thread reads in one trial [default: 128MB, or 16MB for parallel; less if the file is small]
    #[arg(long, value_parser = |text: &str| size_within(text, MB, 64 * GB))]
    size: Option<Bytes>,
    /// One small read, such as the database's page size
    #[arg(long, value_name = "SIZE", default_value = "8KB", value_parser = |text: &str| size_within(text, ALIGNMENT, MB))]
    block: Bytes,
    /// Where in a given file to begin
    #[arg(long, value_name = "SIZE", default_value = "0", value_parser = |text: &str| size_within(text, 0, u64::MAX / 2))]
    start: Bytes,
    #[command(flatten)]
    output: Output,
}

fn size_within(text: &str, least: u64, most: u64) -> Result<Bytes, String> {
    match text.parse::<Bytes>()? {
        size if size.0 < least || size.0 > most => Err(format!("give a size from {} to {}", Bytes(least), Bytes(most))),
        size if least == ALIGNMENT && !size.0.is_multiple_of(ALIGNMENT) => {
            Err("reads past the cache need a multiple of 4KB".to_owned())
        }
        size => Ok(size),
    }
}

pub fn execute(arguments: &Arguments, folders: &Folders) -> Result<Exit> {
    match arguments {
        Arguments::ReadAhead { file, trials, reading } => {
            let options = ReadAheadOptions { block: reading.block.0, trials: *trials };
            let result =
                reading.with_subject(folders, file.as_slice(), 1, options.regions(), Bytes(128 * MB), |subject| {
                    probe::read_ahead(subject, &options)
                })?;
            reading.output.print(&result, report::probes::read_ahead)?;
        }
        Arguments::Parallel { files, trials, threads, reading } => {
            let threads = threads.map_or(files.len().max(2), usize::from);
            if reading.size.is_some_and(|size| size.0 * threads as u64 > GB) {
                return Err(crate::error::refuse(
                    "one large read per thread would take over 1 GB of memory",
                    "Lower --size or --threads.",
                ));
            }
            let options = ParallelOptions { block: reading.block.0, trials: *trials, threads };
            let result =
                reading.with_subject(folders, files, threads, options.regions(), Bytes(16 * MB), |subject| {
                    probe::parallel(subject, &options)
                })?;
            reading.output.print(&result, report::probes::parallel)?;
        }
    }
    Ok(Exit::Finished)
}

impl Reading {
    /// `regions` is for each of the `streams`.
    fn with_subject<T>(
        &self,
        folders: &Folders,
        given: &[PathBuf],
        streams: usize,
        regions: u64,
        usual: Bytes,
        probe: impl FnOnce(&mut Subject) -> Result<T>,
    ) -> Result<T> {
        if !given.is_empty() {
            let per_file = regions * streams.div_ceil(given.len()) as u64;
            return probe(&mut Subject::given(
                &given[..given.len().min(streams)],
                per_file,
                self.size,
                usual,
                self.start,
            )?);
        }
        Workspace::borrow(&folders.work, "`fblab probe`", |workspace| {
            probe(&mut Subject::scratch(&workspace.scratch(), streams, regions, self.size.unwrap_or(usual))?)
        })
    }
}
