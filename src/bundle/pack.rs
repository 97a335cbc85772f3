//! Decides what goes into a bundle, and writes its text for Firebird's issue tracker.

use anyhow::Result;

use super::anonymous::{Alias, Aliases, NameKind, SqlText, anonymise_evidence, anonymise_lab};
use super::archive::{BUNDLE_FORMAT, BundleFile, BundleManifest, MANIFEST};
use super::by_hand::by_hand_files;
use super::own_sql::OwnSql;
use super::pinned::{find_gaps, is_known_release, pin_matrix};
use super::twins::{TwinSources, Twins};
use crate::dataset::Folders;
use crate::report::formats::blocks::{Block, one_line};
use crate::report::formats::markdown;
use crate::report::sections::Sections;
use crate::report::statements::Listed;
use crate::report::summary::headline;
use crate::report::{self, Format};
use crate::results::{LOG, LabFolder, LabRecord, MATRIX, OUTPUT, RESULTS};
use crate::support::error::refuse;
use crate::support::text;

/// The limit for each run's output, and for its log.
const MAX_EVIDENCE_BYTES: usize = 32_000;

/// What the user allows a bundle to contain, beyond an anonymous lab.
pub struct PackOptions {
    pub keeps_names: bool,
    pub with_sql: bool,
    /// Where the kits and the copies for its twins are. With `None`, it gets generic data.
    pub twins_from: Option<Folders>,
}

/// A bundle that is ready to be written, and what its sender should know of it.
pub struct Packed {
    pub files: Vec<BundleFile>,
    /// Where its matrix is not the lab that was measured, in sentences.
    pub gaps: Vec<String>,
    /// The user's own names of engines, databases and scripts. They are in no file.
    pub renamed: Vec<Alias>,
    /// Whether its matrix has any operation.
    pub can_be_replayed: bool,
}

pub fn pack(private_lab: &LabRecord, folder: &LabFolder, options: &PackOptions) -> Result<Packed> {
    if private_lab.runs.is_empty() {
        return Err(refuse(
            format!("the lab in {} has no runs", folder.path.display()),
            "Finish it with `fblab run --resume`.",
        ));
    }
    let mut aliases = Aliases::new(options.keeps_names);
    let sql_text = if options.with_sql {
        SqlText::Included
    } else {
        SqlText::LeftOut
    };
    let lab = anonymise_lab(private_lab, sql_text, &mut aliases);
    let mut matrix = pin_matrix(&lab);
    let own_sql = if options.with_sql {
        OwnSql::collect(private_lab, &mut matrix, &mut aliases)?
    } else {
        OwnSql::default()
    };
    let results = report::render(&lab, folder, Format::Json)?;
    // No tool builds a twin, so these are written before the matrix has one.
    let by_hand = by_hand_files(&matrix, &lab, &own_sql);
    let mut twins = Twins::default();
    if let Some(folders) = &options.twins_from {
        let sources = TwinSources {
            lab: private_lab,
            folder,
            folders,
            own_sql: &own_sql,
            keeps_names: options.keeps_names,
        };
        twins = Twins::collect(&sources, &lab, &mut matrix)?;
    }
    let manifest = BundleManifest {
        format: BUNDLE_FORMAT,
        gaps: [twins.gaps, find_gaps(&lab, &matrix)].concat(),
    };
    let evidence = evidence_files(&lab, folder, &mut aliases);
    let issue = Issue {
        lab: &lab,
        gaps: &manifest.gaps,
        has_sql: !own_sql.files.is_empty(),
        has_logs: !evidence.is_empty(),
    };

    let mut files = vec![BundleFile::new("issue.md", issue.render())];
    files.extend(twins.files);
    files.extend(own_sql.files);
    files.extend(by_hand);
    files.push(BundleFile::new(MATRIX, matrix.to_yaml()?));
    files.push(BundleFile::new(RESULTS, results));
    files.push(BundleFile::new(
        MANIFEST,
        serde_json::to_string_pretty(&manifest)? + "\n",
    ));
    files.extend(evidence);
    Ok(Packed {
        files,
        gaps: manifest.gaps,
        renamed: renamed(&aliases),
        can_be_replayed: !matrix.operations.is_empty(),
    })
}

/// A run's command and config name folders, so `commands.txt` and `configs/` stand for them.
fn evidence_files(lab: &LabRecord, folder: &LabFolder, aliases: &mut Aliases) -> Vec<BundleFile> {
    let mut files = Vec::new();
    for run in &lab.runs {
        let Some(evidence) = folder.evidence(&run.id) else {
            continue;
        };
        for (name, private) in [(OUTPUT, evidence.output), (LOG, evidence.log)] {
            if private.trim().is_empty() {
                continue;
            }
            let public = anonymise_evidence(&private, aliases);
            let public = text::shortened(&public, MAX_EVIDENCE_BYTES);
            files.push(BundleFile::new(format!("runs/{}/{name}", run.id), public));
        }
    }
    files
}

fn renamed(aliases: &Aliases) -> Vec<Alias> {
    let kinds = [NameKind::Engine, NameKind::Database, NameKind::Script];
    kinds
        .into_iter()
        .flat_map(|kind| aliases.renamed(kind))
        .cloned()
        .collect()
}

const METHOD: &str = "Each job ran embedded and alone, with the engines taking turns. Every copy \
    of a database was restored from one backup, unless it says \"copied as found\" above. With \
    fblab and the attached ZIP:";

/// What `issue.md` tells of a bundle.
struct Issue<'a> {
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
