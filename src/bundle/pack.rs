//! Decides what goes into a bundle.

use anyhow::Result;

use super::anonymous::{Alias, Aliases, NameKind, SqlText, anonymise_evidence, anonymise_lab};
use super::archive::BundleFile;
use super::by_hand::by_hand_files;

use super::gaps::find_gaps;
use super::issue::Issue;
use super::manifest::{BUNDLE_FORMAT, BundleManifest, MANIFEST};
use super::own_sql::OwnSql;
use super::pinning::pin_matrix;
use super::twins::{TwinOrder, Twins};
use crate::dataset::Folders;
use crate::report::{self, Format};
use crate::results::{LOG, LabFolder, LabRecord, MATRIX, OUTPUT, RESULTS};
use crate::support::error::refuse;
use crate::support::text;

/// The limit for each run's output, and for its log.
const MAX_EVIDENCE_BYTES: usize = 32_000;

/// What the user allows a bundle to hold, beyond an anonymous lab.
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
        let order = TwinOrder {
            lab: private_lab,
            folder,
            folders,
            own_sql: &own_sql,
            keeps_names: options.keeps_names,
        };
        twins = Twins::collect(&order, &lab, &mut matrix)?;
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
