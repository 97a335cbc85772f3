//! One thing that a client did, with all that is needed to do it again.

use serde::{Deserialize, Serialize};

use crate::firebird::charset::Charset;
use crate::firebird::connection::TransactionMode;
use crate::firebird::session::Seat;
use crate::firebird::trace::{ParameterValue, TracedCost, TracedStatement};
use crate::results::Obstacle;

/// The default of `max_arg_length`. A shorter value that ends in dots is taken as it is.
const MIN_CUT_PARAMETER_BYTES: usize = 80;
const CUT_MARK: &[u8] = b"...";
/// A trace has a `?` for each byte beyond ASCII of a text in the character set NONE. A single one
/// may well be the client's own.
const LOST_LETTERS: &[u8] = b"??";

/// A step of a replay.
#[derive(Debug, Serialize, Deserialize)]
pub enum Step {
    Execute(Execution),
    End {
        seat: Seat,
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
    pub seat: Seat,
    pub mode: TransactionMode,
    /// These are indices in the lists of the `Recording`.
    pub login: usize,
    pub group: usize,
    pub file: usize,
    pub line: usize,
    /// It and the parameters are in the connection's character set.
    pub sql: Vec<u8>,
    pub parameters: Vec<Option<Vec<u8>>>,
    /// Whether the trace tells binary values from text.
    pub has_exact_octets: bool,
    pub obstacle: Option<Obstacle>,
    /// It comes with the finish.
    pub cost: Option<TracedCost>,
}

impl Execution {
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
            ParameterValue::Blob => Obstacle::BlobParameter,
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
