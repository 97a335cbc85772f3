//! Decides what goes into a bundle.

use anyhow::Result;

use super::anonymous::{Alias, Aliases, NameKind, anonymise_evidence, anonymise_lab};
use super::archive::BundleFile;
use super::by_hand::by_hand_files;
use super::gaps::find_gaps;
use super::issue::Issue;
use super::manifest::{BUNDLE_FORMAT, BundleManifest, MANIFEST};
use super::own_sql::OwnSql;
use super::pinning::pin_matrix;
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
}

/// A bundle that is ready to be written, and what its sender should know of it.
pub struct Packed {
    pub files: Vec<BundleFile>,
    /// Where its matrix is not the lab that was measured, in sentences.
    pub gaps: Vec<String>,
    /// The user's own names of engines, databases and scripts. They are in no file.
    pub renamed: Vec<Alias>,
}

pub fn pack(private_lab: &LabRecord, folder: &LabFolder, options: &PackOptions) -> Result<Packed> {
    if private_lab.runs.is_empty() {
        return Err(refuse(
            format!("the lab in {} has no runs", folder.path.display()),
            "Finish it with `fblab run --resume`.",
        ));
    }
    let mut aliases = Aliases::new(options.keeps_names);
    let lab = anonymise_lab(private_lab, &mut aliases);
    let mut matrix = pin_matrix(&lab);
    let own_sql = if options.with_sql {
        OwnSql::collect(private_lab, &mut matrix, &mut aliases)?
    } else {
        OwnSql::default()
    };
    let manifest = BundleManifest {
        format: BUNDLE_FORMAT,
        gaps: find_gaps(&lab, &matrix),
    };
    let evidence = evidence_files(&lab, folder, &mut aliases);
    let issue = Issue {
        lab: &lab,
        gaps: &manifest.gaps,
        has_sql: !own_sql.files.is_empty(),
        has_logs: !evidence.is_empty(),
    };

    let mut files = vec![BundleFile::new("issue.md", issue.render())];
    files.extend(own_sql.files);
    files.extend(by_hand_files(&matrix, &lab, &own_sql.operations));
    files.push(BundleFile::new(MATRIX, matrix.to_yaml()?));
    files.push(BundleFile::new(
        RESULTS,
        report::render(&lab, folder, Format::Json)?,
    ));
    files.push(BundleFile::new(
        MANIFEST,
        serde_json::to_string_pretty(&manifest)? + "\n",
    ));
    files.extend(evidence);
    Ok(Packed {
        files,
        gaps: manifest.gaps,
        renamed: renamed(&aliases),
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
