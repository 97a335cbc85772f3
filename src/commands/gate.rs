//! `--fail-on`, shared by the commands that compare.

use crate::analysis::{Comparison, Gate, Trigger};
use crate::error::Exit;
use crate::results::{Lab, Run};
use crate::ui;

#[derive(clap::Args)]
pub struct Options {
    /// Exit with 1 on these verdicts or findings, such as `slower,read-ahead-lost`, and with 4 if that stays undecided
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    pub fail_on: Vec<Trigger>,
    /// Exit with 0 instead of 4
    #[arg(long, requires = "fail_on")]
    allow_undecided: bool,
}

impl Options {
    /// `labs` are those that the comparisons come from. A failed run in them wins over whatever `--fail-on` asks.
    /// `uncompared` says what the comparisons leave out, if they leave out anything.
    pub fn exit(&self, labs: &[&Lab], comparisons: &[Comparison], uncompared: Option<String>) -> Exit {
        if labs.iter().flat_map(|lab| &lab.runs).any(Run::is_failure) {
            return Exit::RunFailed;
        }
        if !self.is_asked() {
            return Exit::Finished;
        }
        let named = |comparison: &Comparison| {
            format!("{} {} of {} on {}", comparison.cache, comparison.operation, comparison.database, comparison.engine)
        };
        let why = match (Gate::of(&self.fail_on, comparisons), uncompared) {
            (Gate::Matched(trigger, comparison), _) => return self.matched(trigger, &named(comparison)),
            _ if labs.iter().any(|lab| lab.is_unfinished()) => ": the lab is unfinished".to_owned(),
            (Gate::Undecided(trigger, Some(comparison)), _) => {
                format!(" {}: {} could not decide it", trigger.word(), named(comparison))
            }
            (Gate::Undecided(trigger, None), _) => format!(" {}: nothing was compared", trigger.word()),
            (Gate::Passed, Some(uncompared)) => format!(": {uncompared}"),
            (Gate::Passed, None) => return Exit::Finished,
        };
        self.undecided(&why)
    }

    pub fn matched(&self, trigger: Trigger, by: &str) -> Exit {
        ui::say(format!("--fail-on {}: matched by {by}", trigger.word()));
        Exit::Matched
    }

    pub fn undecided(&self, why: &str) -> Exit {
        ui::say(format!("--fail-on{why}"));
        if self.allow_undecided { Exit::Finished } else { Exit::Undecided }
    }

    pub fn is_asked(&self) -> bool {
        !self.fail_on.is_empty()
    }
}
