//! A bundle's text for Firebird's issue tracker.

use super::releases::is_known_release;
use crate::report::formats::blocks::{Block, one_line};
use crate::report::formats::markdown;
use crate::report::sections::Sections;
use crate::report::statements::Listed;
use crate::report::summary::headline;
use crate::results::LabRecord;

const METHOD: &str = "Each job ran embedded and alone, with the engines taking turns. Every copy \
    of a database was restored from one backup, unless it says \"copied as found\" above. With \
    fblab and the attached ZIP:";

/// What `issue.md` tells of a bundle.
pub struct Issue<'a> {
    /// The anonymous lab.
    pub lab: &'a LabRecord,
    /// Where the bundle's matrix is not the lab that was measured.
    pub gaps: &'a [String],
    pub has_sql: bool,
    pub has_logs: bool,
}

impl Issue<'_> {
    pub fn render(&self) -> String {
        let mut blocks = self.findings();
        blocks.extend(self.steps());
        if !self.gaps.is_empty() {
            blocks.push(Block::Subheading(
                "Where those steps differ from what was measured".into(),
            ));
            blocks.push(Block::List(self.gaps.to_vec()));
        }
        markdown::render(&blocks)
    }

    /// The lab's report without its tables of every run, under a title that says what it found.
    fn findings(&self) -> Vec<Block> {
        let mut sections = Sections::of(self.lab, Listed::Few);
        if let Some(headline) = headline(&sections.comparisons) {
            sections.opening[0] = Block::Title(headline);
        }
        sections.without_every_run()
    }

    fn steps(&self) -> [Block; 4] {
        let logs = if self.has_logs {
            ", and their output and log entries are in runs/"
        } else {
            ""
        };
        [
            Block::Heading("Steps to reproduce".into()),
            Block::Paragraph(METHOD.into()),
            Block::Code(self.replay_command()),
            Block::Paragraph(format!(
                "Without fblab, follow commands.txt in the ZIP: it has the plain gfix, gbak and \
                 isql commands. The figures of all runs are in results.json{logs}."
            )),
        ]
    }

    fn replay_command(&self) -> String {
        let mut command = "fblab replay bundle.zip".to_owned();
        for engine in &self.lab.engines {
            if !is_known_release(engine) {
                command += &format!(" --kit \"{}=KIT\"", engine.name);
            }
        }
        if self.has_sql {
            command += " --allow-sql";
        }
        // An engine's name must not end the block of code.
        one_line(&command).replace('`', "'")
    }
}
