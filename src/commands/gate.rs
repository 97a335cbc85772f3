//! `--fail-on`, shared by the commands that compare.

use crate::analysis::{self, Comparison, Gate, Trigger};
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
    /// A failed run wins over everything that `--fail-on` asks.
    pub fn exit_for(&self, lab: &Lab) -> Exit {
        if lab.runs.iter().any(Run::is_failure) { Exit::RunFailed } else { self.exit(&analysis::compare(lab)) }
    }

    pub fn exit(&self, comparisons: &[Comparison]) -> Exit {
        let named = |comparison: &Comparison| {
            format!("{} {} of {} on {}", comparison.cache, comparison.operation, comparison.database, comparison.engine)
        };
        match Gate::of(&self.fail_on, comparisons) {
            Gate::Passed => Exit::Finished,
            Gate::Matched(trigger, comparison) => {
                ui::say(format!("--fail-on {}: matched by {}", trigger.word(), named(comparison)));
                Exit::Matched
            }
            Gate::Undecided(trigger, comparison) => {
                let why = comparison.map_or("nothing was compared".to_owned(), |comparison| {
                    format!("{} could not decide it", named(comparison))
                });
                ui::say(format!("--fail-on {}: {why}", trigger.word()));
                if self.allow_undecided { Exit::Finished } else { Exit::Undecided }
            }
        }
    }
}
