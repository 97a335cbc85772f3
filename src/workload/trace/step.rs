//! One thing that a client did, with all that is needed to do it again, and the temporary file
//! that keeps the steps of a trace.

use std::fs::File;
use std::io;
use std::io::{BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::sync::Mutex;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::firebird::charset::Charset;
use crate::firebird::connection::TransactionMode;
use crate::firebird::session::TransactionHandle;
use crate::firebird::sql::null_tests;
use crate::firebird::trace::{ParameterValue, TracedCost, TracedStatement};
use crate::results::Obstacle;

/// The default of `max_arg_length`. A shorter value that ends in dots is taken as it is.
const MIN_CUT_PARAMETER_BYTES: usize = 80;
const CUT_MARK: &[u8] = b"...";
/// A trace has a `?` for each byte beyond ASCII of a text in the character set NONE. A single one
/// may well be the client's own.
const LOST_LETTERS: &[u8] = b"??";
/// A trace shows the parameter of `? IS NULL` like this, whatever its value was.
const PARAMETER_OF_A_NULL_TEST: (&[u8], &[u8]) = (b"varchar(1)", b"<NULL>");

/// A step of a replay.
#[derive(Debug, Serialize, Deserialize)]
pub enum Step {
    Execute(Execution),
    End {
        handle: TransactionHandle,
        commits: bool,
        retains: bool,
    },
    Detach {
        connection: u64,
    },
}

/// One execution of a statement.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Execution {
    pub handle: TransactionHandle,
    pub mode: TransactionMode,
    /// These are indices in the lists of the `Recording`.
    pub login: usize,
    pub group: usize,
    pub file: usize,
    pub line: usize,
    /// The text and the parameters are in the connection's character set.
    pub sql: Vec<u8>,
    pub parameters: Vec<Option<Vec<u8>>>,
    /// Whether the trace tells binary values from text.
    pub has_exact_octets: bool,
    /// Whether it comes before the end of its connection's first transaction. That transaction is
    /// the one of the triggers on connect, if there are any.
    pub is_at_the_login: bool,
    pub has_made_up_blob: bool,
    /// The same for all executions of one prepared statement of its connection.
    pub prepared_number: Option<u64>,
    pub obstacle: Option<Obstacle>,
    pub finish: Finish,
}

/// How an execution ended in production.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Finish {
    /// `None` if the trace lacks the finish, or its counters.
    pub cost: Option<TracedCost>,
    pub has_failed: bool,
}

impl Execution {
    /// The time that it took in production.
    pub fn seconds(&self) -> f64 {
        let cost = self.finish.cost.unwrap_or_default();
        Duration::from_millis(cost.milliseconds).as_secs_f64()
    }

    /// Takes the text and the values. `longest_parameter` is that of the whole trace so far, which
    /// shows that no shorter one was cut.
    pub fn fill(
        &mut self,
        traced: &TracedStatement,
        charset: &Charset,
        longest_parameter: &mut usize,
    ) {
        if traced.sql.ends_with(CUT_MARK) {
            self.meet(Obstacle::CutText);
        }
        if traced.lacks_parameters {
            self.meet(Obstacle::SkippedParameters);
        }
        if charset.is_none() && has_lost_letters(traced.sql) {
            self.meet(Obstacle::CharacterSet);
        }
        self.sql = self.as_it_was_sent(traced.sql, charset);
        for parameter in &traced.parameters {
            let length = parameter.text.len();
            *longest_parameter = length.max(*longest_parameter);
            if parameter.text.ends_with(CUT_MARK)
                && length >= MIN_CUT_PARAMETER_BYTES.max(*longest_parameter)
            {
                self.meet(Obstacle::CutParameter);
            }
            let value = self.value_of(parameter.value(), charset);
            self.parameters.push(value);
        }
        let mut parameters = traced.parameters.iter();
        if parameters.any(|one| (one.kind, one.text) == PARAMETER_OF_A_NULL_TEST) {
            self.restore_null_tests(&String::from_utf8_lossy(traced.sql));
        }
    }

    fn restore_null_tests(&mut self, sql: &str) {
        for test in null_tests(sql) {
            let partner = test.partner.and_then(|index| self.parameters.get(index));
            let value = partner.map(|value| value.as_ref().map(|_| b"1".to_vec()));
            match (value, self.parameters.get_mut(test.parameter)) {
                (Some(value), Some(parameter)) => *parameter = value,
                _ => self.meet(Obstacle::NullTestParameter),
            }
        }
    }

    /// The first obstacle stays.
    pub fn meet(&mut self, obstacle: Obstacle) {
        self.obstacle.get_or_insert(obstacle);
    }

    fn value_of(&mut self, value: ParameterValue, charset: &Charset) -> Option<Vec<u8>> {
        let obstacle = match value {
            ParameterValue::Null => return None,
            ParameterValue::Text(text) if has_lost_letters(text) => Obstacle::CharacterSet,
            ParameterValue::Text(text) => return Some(self.as_it_was_sent(text, charset)),
            ParameterValue::Plain(text) => return Some(text.into_owned()),
            ParameterValue::Binary(bytes) => {
                self.has_exact_octets = true;
                return Some(bytes);
            }
            // Digits also pass a conversion, and differ from one execution to the next.
            ParameterValue::Blob => {
                self.has_made_up_blob = true;
                return Some(self.line.to_string().into_bytes());
            }
            ParameterValue::Array => Obstacle::BlobParameter,
            ParameterValue::TimeZone => Obstacle::TimeZoneParameter,
            ParameterValue::Unknown => Obstacle::BinaryParameter,
        };
        self.meet(obstacle);
        None
    }

    /// A trace has text in UTF-8, or else as the client sent it.
    fn as_it_was_sent(&mut self, traced: &[u8], charset: &Charset) -> Vec<u8> {
        if traced.is_ascii() || charset.is_none() {
            return traced.to_vec();
        }
        let Ok(text) = str::from_utf8(traced) else {
            return traced.to_vec();
        };
        if !charset.can_encode(text) {
            self.meet(Obstacle::CharacterSet);
        }
        charset.encode(text)
    }
}

fn has_lost_letters(text: &[u8]) -> bool {
    memchr::memmem::find(text, LOST_LETTERS).is_some()
}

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
