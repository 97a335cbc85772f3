//! A bundle's text for Firebird's issue tracker.

use super::document::{Block, one_line};
use super::markdown;
use super::sections::Sections;
use super::summary::Summary;
use crate::results::Lab;

/// `switches` are those that a replay needs. `gaps` says where the bundle's matrix is not the lab that was measured.
pub fn render(lab: &Lab, switches: &str, has_logs: bool, gaps: &[String]) -> String {
    const METHOD: &str = "Each job ran embedded and alone, with the engines taking turns. Every copy of a database was restored \
                          from one backup, unless it says \"copied as found\" above. With fblab and the attached ZIP:";
    let logs = if has_logs { ", and their output and log entries are in runs/" } else { "" };
    let mut sections = Sections::of(lab);
    let summary = Summary { comparisons: &sections.comparisons, steps: &[], margin: lab.method.margin, is_diff: false };
    if let Some(headline) = summary.headline() {
        sections.opening[0] = Block::Title(headline);
    }
    let mut blocks = sections.brief();
    blocks.extend([
        Block::Heading("Steps to reproduce".into()),
        Block::Paragraph(METHOD.into()),
        Block::Code(format!("fblab replay bundle.zip{}", one_line(switches).replace('`', "'"))),
        Block::Paragraph(format!(
            "Without fblab, follow commands.txt in the ZIP: it has the plain gfix, gbak and isql commands. The figures of all \
             runs are in results.json{logs}."
        )),
    ]);
    if !gaps.is_empty() {
        blocks.extend([
            Block::Subheading("Where those steps differ from what was measured".into()),
            Block::List(gaps.to_vec()),
        ]);
    }
    markdown::render(&blocks)
}
