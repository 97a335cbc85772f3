//! A bundle's text for Firebird's issue tracker.

use super::document::Block;
use super::markdown;
use super::sections::Sections;
use crate::results::Lab;
use crate::units::counted;

/// `gaps` says where the bundle's matrix is not the lab that was measured.
pub fn render(lab: &Lab, gaps: &[String]) -> String {
    let mut blocks = Sections::of(lab).brief();
    let method = format!(
        "Each job ran embedded and alone, in {} with the engines taking turns. Every copy of a database was restored from \
         one backup, unless it says \"copied as found\" above. With fblab and the attached ZIP:",
        counted(lab.method.rounds as usize, "round")
    );
    blocks.extend([
        Block::Heading("Steps to reproduce".into()),
        Block::Paragraph(method),
        Block::Code("fblab replay bundle.zip".into()),
        Block::Paragraph(
            "Without fblab, follow commands.txt in the ZIP: it has the plain gfix, gbak and isql commands. The ZIP also holds \
             every run's figures in results.json, and its output and log entries in runs/."
                .into(),
        ),
    ]);
    blocks.extend((!gaps.is_empty()).then(|| Block::List(gaps.to_vec())));
    markdown::render(&blocks)
}
