//! The ways of reading a file that the probes compare.

/// How a file is opened. Each is for reading only, shared with everyone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Buffered,
    /// Buffered, with a hint that it will be read in order.
    Sequential,
    /// Buffered, on the kind of handle that gets no read-ahead.
    NoReadAhead,
    /// Past the OS cache.
    Direct,
}

/// Direct reads and writes need their memory, offset and length aligned to this.
pub const ALIGNMENT: u64 = 4096;

/// Memory that a direct read can fill.
pub struct AlignedBuffer {
    memory: Vec<u8>,
    length: usize,
}

impl AlignedBuffer {
    pub fn new(length: usize) -> Self {
        // Not zeros, so that its pages exist before a timed read fills them.
        Self {
            memory: vec![1; length + ALIGNMENT as usize],
            length,
        }
    }

    pub fn bytes(&mut self) -> &mut [u8] {
        let address = self.memory.as_ptr().addr();
        let start = address.next_multiple_of(ALIGNMENT as usize) - address;
        &mut self.memory[start..start + self.length]
    }
}
