//! Many labs at once, from folders that may hold them at any depth.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;

use super::Lab;
use super::folder::{JOURNAL, LabFolder, RESULTS};
use crate::error::refuse;
use crate::{interrupt, parallel};

const DEEPEST: usize = 4;

pub struct Collection<T> {
    /// Oldest first. A lab that lies in two places is here once.
    pub labs: Vec<T>,
    /// A sentence for each place that gave no lab.
    pub unread: Vec<String>,
    /// When the newest of the labs that could not be read was last written.
    pub last_unread: Option<Timestamp>,
}

/// `keep` takes what is needed of a lab, so that years of them never lie in memory whole.
pub fn collect<T: Send>(places: &[PathBuf], keep: impl Fn(Lab, &LabFolder) -> T + Sync) -> Result<Collection<T>> {
    let (mut folders, mut unread) = (Vec::new(), Vec::new());
    for place in places {
        if !place.exists() {
            return Err(refuse(
                format!("{} does not exist", std::path::absolute(place)?.display()),
                "Name a lab, or a folder of labs. `fblab run` writes them to reports/ in the current folder.",
            ));
        }
        let found = labs_below(place);
        unread.extend(found.is_empty().then(|| format!("There is no lab in {}.", place.display())));
        folders.extend(found);
    }
    let load = |folder: &LabFolder| {
        interrupt::check()?;
        let lab = folder.load()?;
        let runs: Vec<_> = lab.runs.iter().take(1).map(|run| run.seconds.map(f64::to_bits)).collect();
        Ok::<_, anyhow::Error>((
            (lab.started, lab.host.name.clone(), lab.name.clone(), runs),
            lab.runs.len(),
            keep(lab, folder),
        ))
    };
    let mut labs = Vec::new();
    let mut last_unread = None;
    for (folder, loaded) in folders.iter().zip(parallel::map(&folders, parallel::cores(), load)) {
        match loaded {
            Ok(lab) => labs.push(lab),
            Err(error) => {
                unread.push(format!("The lab in {} is left out: {error:#}.", folder.0.display()));
                last_unread = last_unread.max(last_written(folder));
            }
        }
    }
    interrupt::check()?;
    if labs.is_empty() {
        return Err(refuse(
            unread.join(" ").trim_end_matches('.'),
            "Name a folder that `fblab run` wrote to, such as reports.",
        ));
    }
    // Of two copies of a lab, the one that got further counts.
    labs.sort_by(|a, b| (a.0.0, b.1).cmp(&(b.0.0, a.1)));
    let mut seen = BTreeSet::new();
    let labs = labs.into_iter().filter_map(|(identity, _, lab)| seen.insert(identity).then_some(lab)).collect();
    Ok(Collection { labs, unread, last_unread })
}

fn last_written(folder: &LabFolder) -> Option<Timestamp> {
    let file = folder.file(JOURNAL).metadata().or_else(|_| folder.file(RESULTS).metadata());
    file.ok()?.modified().ok()?.try_into().ok()
}

fn labs_below(place: &Path) -> Vec<LabFolder> {
    if place.is_file() {
        return vec![LabFolder::at(place)];
    }
    let mut walk = walkdir::WalkDir::new(place).max_depth(DEEPEST).follow_links(true).sort_by_file_name().into_iter();
    let mut found = Vec::new();
    while let Some(entry) = walk.next() {
        let Some(folder) = entry.ok().filter(|entry| entry.file_type().is_dir()) else { continue };
        let folder = LabFolder(folder.into_path());
        if folder.file(JOURNAL).is_file() {
            walk.skip_current_dir();
        } else if !folder.file(RESULTS).is_file() {
            continue;
        }
        found.push(folder);
    }
    found
}
