//! The options `--fail-on` and `--allow-undecided`, which the commands that compare share.

use crate::analysis::{Comparison, GateAnswer, Trigger, decide_gate};
use crate::results::LabRecord;
use crate::support::error::Exit;
use crate::support::ui;

#[derive(clap::Args)]
pub struct GateArgs {
    /// Exit with 1 on these verdicts or findings, such as `slower,read-ahead-lost`, and with 4 if
    /// that stays undecided
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    pub fail_on: Vec<Trigger>,
    /// Exit with 0 instead of 4
    #[arg(long, requires = "fail_on")]
    allow_undecided: bool,
}

impl GateArgs {
    pub fn is_asked(&self) -> bool {
        !self.fail_on.is_empty()
    }

    pub fn needs_a_comparison(&self) -> bool {
        self.fail_on.iter().any(|one| one.needs_a_baseline())
    }

    /// These options for another command line, each with a space before it.
    pub fn as_typed(&self) -> String {
        let words: Vec<&str> = self.fail_on.iter().map(|trigger| trigger.word()).collect();
        let mut typed = String::new();
        if self.is_asked() {
            typed += &format!(" --fail-on {}", words.join(","));
        }
        if self.allow_undecided {
            typed += " --allow-undecided";
        }
        typed
    }

    /// Announces what `decide_gate` makes of these results.
    pub fn exit(
        &self,
        labs: &[&LabRecord],
        comparisons: &[Comparison],
        uncompared: Option<String>,
    ) -> Exit {
        self.announce(decide_gate(&self.fail_on, labs, comparisons, uncompared))
    }

    /// Prints the answer's line, if it has one, and gives its exit status.
    pub fn announce(&self, answer: GateAnswer) -> Exit {
        match answer {
            GateAnswer::Passed => Exit::Finished,
            GateAnswer::RunFailed => Exit::RunFailed,
            GateAnswer::Matched(line) => {
                ui::say(line);
                Exit::Matched
            }
            GateAnswer::Undecided(line) => {
                ui::say(line);
                if self.allow_undecided {
                    Exit::Finished
                } else {
                    Exit::Undecided
                }
            }
        }
    }
}
