//! Many labs at once, from folders that may hold them at any depth.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;

use super::folder::{JOURNAL, LabFolder, RESULTS};
use super::lab::LabRecord;
use crate::support::error::refuse;
use crate::support::{interrupt, parallel};

/// How many levels of folders are searched.
pub const MAX_DEPTH: usize = 4;

/// The labs that were found, and the paths that gave none.
pub struct Collection<T> {
    /// The oldest comes first. A lab that lies in two folders is here once.
    pub labs: Vec<T>,
    /// A sentence for each path that gave no lab.
    pub unread: Vec<String>,
    /// When the newest of the labs that could not be read was last written.
    pub last_unread: Option<Timestamp>,
}

/// `keep` takes what is needed of a lab, so that years of them never lie in memory whole.
pub fn collect_labs<T: Send>(
    paths: &[PathBuf],
    keep: impl Fn(LabRecord, &LabFolder) -> T + Sync,
) -> Result<Collection<T>> {
    let mut folders = Vec::new();
    let mut unread = Vec::new();
    for path in paths {
        check_exists(path)?;
        let found = labs_below(path);
        if found.is_empty() {
            unread.push(format!("There is no lab in {}.", path.display()));
        }
        folders.extend(found);
    }
    let results = parallel::map(&folders, parallel::cores(), |folder| load(folder, &keep));
    interrupt::check()?;
    let mut loaded = Vec::new();
    let mut last_unread = None;
    for (folder, result) in folders.iter().zip(results) {
        match result {
            Ok(lab) => loaded.push(lab),
            Err(error) => {
                unread.push(format!(
                    "The lab in {} is left out: {error:#}.",
                    folder.path.display()
                ));
                last_unread = last_unread.max(last_written(folder));
            }
        }
    }
    if loaded.is_empty() {
        return Err(refuse(
            unread.join(" ").trim_end_matches('.'),
            "Name a folder that `fblab run` wrote to, such as reports.",
        ));
    }
    Ok(Collection {
        labs: oldest_first_and_once(loaded),
        unread,
        last_unread,
    })
}

fn check_exists(path: &Path) -> Result<()> {
    if path.exists() {
        return Ok(());
    }
    Err(refuse(
        format!("{} does not exist", std::path::absolute(path)?.display()),
        "Name a lab, or a folder of labs. `fblab run` writes them to reports/ in the current \
         folder.",
    ))
}

fn oldest_first_and_once<T>(mut loaded: Vec<LoadedLab<T>>) -> Vec<T> {
    // Of two copies of a lab, the one that got further counts.
    loaded.sort_by_key(|lab| (lab.identity.started, Reverse(lab.run_count)));
    let mut seen = BTreeSet::new();
    let mut labs = Vec::new();
    for lab in loaded {
        let is_new = seen.insert(lab.identity);
        if is_new {
            labs.push(lab.kept);
        }
    }
    labs
}

/// What two copies of one lab have in common.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct LabIdentity {
    started: Timestamp,
    host: Option<String>,
    name: String,
    /// The bits of the first run's time.
    first_time: Option<u64>,
}

struct LoadedLab<T> {
    identity: LabIdentity,
    run_count: usize,
    kept: T,
}

fn load<T>(folder: &LabFolder, keep: impl Fn(LabRecord, &LabFolder) -> T) -> Result<LoadedLab<T>> {
    interrupt::check()?;
    let lab = folder.load()?;
    let first_time = lab.runs.first().and_then(|run| run.seconds);
    let identity = LabIdentity {
        started: lab.started,
        host: lab.host.name.clone(),
        name: lab.name.clone(),
        first_time: first_time.map(f64::to_bits),
    };
    Ok(LoadedLab {
        identity,
        run_count: lab.runs.len(),
        kept: keep(lab, folder),
    })
}

fn last_written(folder: &LabFolder) -> Option<Timestamp> {
    let file = folder
        .file(JOURNAL)
        .metadata()
        .or_else(|_| folder.file(RESULTS).metadata());
    let modified = file.ok()?.modified().ok()?;
    Timestamp::try_from(modified).ok()
}

fn labs_below(path: &Path) -> Vec<LabFolder> {
    if path.is_file() {
        return vec![LabFolder::at(path)];
    }
    let mut walk = walkdir::WalkDir::new(path)
        .max_depth(MAX_DEPTH)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter();
    let mut found = Vec::new();
    while let Some(entry) = walk.next() {
        let Some(folder) = entry.ok().filter(|entry| entry.file_type().is_dir()) else {
            continue;
        };
        let folder = LabFolder::new(folder.into_path());
        if folder.file(JOURNAL).is_file() {
            walk.skip_current_dir();
        } else if !folder.file(RESULTS).is_file() {
            continue;
        }
        found.push(folder);
    }
    found
}
