//! One start of an engine: as a tool, as isql, or in a session with fblab's own host.

use anyhow::Result;

use super::isql::{self, IsqlScript};
use super::session::{Session, Transcript};
use crate::support::process::{ChildCommand, Finished, Supervision};

/// A process that loads an engine, ready to start.
pub struct EngineCall<'a> {
    pub command: ChildCommand,
    pub(super) input: CallInput<'a>,
}

pub(super) enum CallInput<'a> {
    /// A tool finds all that it needs in its arguments.
    Nothing,
    Isql(IsqlScript<'a>),
    Session(Session<'a>),
}

/// How a call ended, and what it answered.
pub struct CallResult {
    pub finished: Finished,
    /// The answers of isql or a session. A tool gives none.
    pub transcript: Transcript,
}

impl EngineCall<'_> {
    pub fn run(self, supervision: Supervision) -> Result<CallResult> {
        match self.input {
            CallInput::Nothing => {
                let finished = self.command.run(supervision)?;
                let transcript = Transcript {
                    replies: Vec::new(),
                    is_complete: true,
                };
                Ok(CallResult {
                    finished,
                    transcript,
                })
            }
            CallInput::Isql(script) => {
                let finished = self
                    .command
                    .run_with_input(|input| script.write_to(input), supervision)?;
                let transcript = isql::transcript_of(&finished.output);
                Ok(CallResult {
                    finished,
                    transcript,
                })
            }
            CallInput::Session(session) => {
                let (finished, transcript) = self.command.converse(
                    |input, replies| session.exchange(input, replies),
                    supervision,
                )?;
                Ok(CallResult {
                    finished,
                    transcript,
                })
            }
        }
    }

    /// Runs it with no timeout. `progress` is told the bytes that the engine has read.
    pub fn run_untimed(self, progress: &mut dyn FnMut(u64)) -> Result<CallResult> {
        self.run(Supervision {
            timeout: None,
            on_tick: &mut |child| progress(child.calls().map_or(0, |calls| calls.read_bytes)),
        })
    }
}
