//! The steps of a trace, in a temporary file that has no name and goes with the process.

use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::sync::Mutex;

use anyhow::{Context, Result};

use super::step::Step;

const BUFFER_BYTES: usize = 256 * 1024;

/// A spool while it is filled.
pub struct SpoolWriter {
    file: BufWriter<File>,
    buffer: Vec<u8>,
    pub step_count: usize,
}

/// A full spool, which can be read any number of times.
pub struct Spool {
    file: Mutex<File>,
    pub step_count: usize,
}

fn cannot_write() -> String {
    let folder = std::env::temp_dir();
    format!("cannot keep the trace's statements in {}", folder.display())
}

impl SpoolWriter {
    pub fn new() -> Result<Self> {
        let file = tempfile::tempfile().with_context(cannot_write)?;
        Ok(Self {
            file: BufWriter::with_capacity(BUFFER_BYTES, file),
            buffer: Vec::new(),
            step_count: 0,
        })
    }

    /// Returns the step's index. Each is written as its length and its bytes.
    pub fn add(&mut self, step: &Step) -> Result<usize> {
        self.buffer.clear();
        self.buffer = postcard::to_extend(step, std::mem::take(&mut self.buffer))?;
        let length = self.buffer.len().to_le_bytes();
        self.file.write_all(&length).with_context(cannot_write)?;
        self.file
            .write_all(&self.buffer)
            .with_context(cannot_write)?;
        self.step_count += 1;
        Ok(self.step_count - 1)
    }

    pub fn finish(self) -> Result<Spool> {
        let file = self.file.into_inner().with_context(cannot_write)?;
        Ok(Spool {
            file: Mutex::new(file),
            step_count: self.step_count,
        })
    }
}

impl Spool {
    /// The steps whose index is wanted, each with that index.
    pub fn steps<'a>(
        &'a self,
        is_wanted: impl Fn(usize) -> bool + Send + 'a,
    ) -> impl Iterator<Item = (usize, Step)> + Send + 'a {
        let cursor = SpoolCursor {
            file: &self.file,
            offset: 0,
        };
        let mut input = BufReader::with_capacity(BUFFER_BYTES, cursor);
        let mut bytes = Vec::new();
        (0..self.step_count).filter_map(move |index| {
            read_step(&mut input, &mut bytes).expect("the spool is this process's own");
            let decode = || postcard::from_bytes(&bytes).expect("the spool holds steps");
            is_wanted(index).then(|| (index, decode()))
        })
    }
}

fn read_step(input: &mut impl Read, bytes: &mut Vec<u8>) -> io::Result<()> {
    let mut length = [0; size_of::<usize>()];
    input.read_exact(&mut length)?;
    bytes.resize(usize::from_le_bytes(length), 0);
    input.read_exact(bytes)
}

/// One reader's own place in the file.
struct SpoolCursor<'a> {
    file: &'a Mutex<File>,
    offset: u64,
}

impl Read for SpoolCursor<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut file = self.file.lock().expect("no reader panics with the lock");
        file.seek(SeekFrom::Start(self.offset))?;
        let length = file.read(buffer)?;
        self.offset += length as u64;
        Ok(length)
    }
}
