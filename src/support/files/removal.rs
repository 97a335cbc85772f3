//! The only place where fblab removes anything.
//!
//! Its folders stand among the user's own, and people put files and links into them. So each folder
//! has an inventory of the names that fblab makes there. Whatever is not in it stays, and no link
//! or junction is ever followed.

use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};
use regex::RegexSet;

use super::locks::retry_while_locked;
use super::reading::{name_of, within};
use crate::support::error::refuse;

/// What file managers leave in any folder that they show, in lower case.
const DESKTOP_FILES: [&str; 4] = [".ds_store", "thumbs.db", "desktop.ini", ".directory"];

/// What fblab makes in one kind of folder. Each pattern is a whole path from the folder's top, with
/// `/` between names.
#[derive(Debug)]
pub struct Inventory {
    files: RegexSet,
    /// A folder goes only once it is empty. The empty pattern is the top itself.
    folders: RegexSet,
    /// Folders that fblab makes and fills with a kit's or an engine's files, whose names it cannot
    /// list.
    trees: RegexSet,
}

impl Inventory {
    pub fn new(files: &[&str], folders: &[&str], trees: &[&str]) -> Self {
        Self {
            files: whole_paths(files),
            folders: whole_paths(folders),
            trees: whole_paths(trees),
        }
    }

    fn is_inside_a_tree(&self, name: &str) -> bool {
        let mut parents = name.match_indices('/').map(|(end, _)| &name[..end]);
        parents.any(|parent| self.trees.is_match(parent))
    }

    fn lists(&self, name: &str) -> bool {
        self.files.is_match(name) || self.folders.is_match(name) || self.trees.is_match(name)
    }
}

fn whole_paths(patterns: &[&str]) -> RegexSet {
    RegexSet::new(patterns.iter().map(|pattern| format!("^(?:{pattern})$")))
        .expect("the patterns are constant")
}

/// A folder in which fblab makes files, with the means to tell them from everyone else's.
#[derive(Clone, Debug)]
pub struct OwnFolder {
    pub top: PathBuf,
    inventory: &'static Inventory,
}

/// How much of a path fblab can show that it made.
enum Ownership {
    Nothing,
    File,
    /// The folder itself. Each entry in it needs its own proof.
    Folder,
    Tree,
}

impl OwnFolder {
    pub fn new(top: impl Into<PathBuf>, inventory: &'static Inventory) -> Self {
        Self {
            top: top.into(),
            inventory,
        }
    }

    /// Removes what fblab made at `path` and below it. Everything else stays, and so do the folders
    /// that contain it.
    pub fn remove(&self, path: &Path) -> Result<()> {
        let removed = match self.ownership(path) {
            Ownership::Nothing => Ok(()),
            Ownership::File => retry_while_locked(|| std::fs::remove_file(path)),
            // This removes the links and junctions that it meets, and not what they lead to.
            Ownership::Tree => retry_while_locked(|| std::fs::remove_dir_all(path)),
            Ownership::Folder => {
                for entry in within(path)? {
                    self.remove(&entry)?;
                }
                // It fails if the folder still contains something, is a mount point, or is open in
                // a program.
                let _ = std::fs::remove_dir(path);
                Ok(())
            }
        };
        unless_missing(removed).with_context(|| format!("cannot remove {}", path.display()))
    }

    /// Leaves a folder at `path` that contains nothing of fblab's.
    pub fn recreate(&self, path: &Path) -> Result<()> {
        self.remove(path)?;
        Ok(fs_err::create_dir_all(path)?)
    }

    fn ownership(&self, path: &Path) -> Ownership {
        let Some(name) = self.name_inside(path) else {
            return Ownership::Nothing;
        };
        let Ok(found) = path.symlink_metadata() else {
            return Ownership::Nothing;
        };
        let mut parents = path
            .ancestors()
            .skip(1)
            .take_while(|parent| *parent != self.top);
        if !name.is_empty() && parents.any(Path::is_symlink) {
            return Ownership::Nothing;
        }
        if self.inventory.is_inside_a_tree(&name) {
            return if found.is_file() {
                Ownership::File
            } else {
                Ownership::Tree
            };
        }
        if found.is_file() && self.inventory.files.is_match(&name) {
            Ownership::File
        } else if found.is_dir() && self.inventory.folders.is_match(&name) {
            Ownership::Folder
        } else if found.is_dir() && self.inventory.trees.is_match(&name) {
            Ownership::Tree
        } else {
            Ownership::Nothing
        }
    }

    /// The path as the inventory names it. `None` if it leads out of the folder.
    fn name_inside(&self, path: &Path) -> Option<String> {
        let mut names = Vec::new();
        for part in path.strip_prefix(&self.top).ok()?.components() {
            let Component::Normal(name) = part else {
                return None;
            };
            names.push(name.to_str()?);
        }
        Some(names.join("/"))
    }

    /// The entries of `folder` that fblab made.
    pub fn entries(&self, folder: &Path) -> Result<Vec<PathBuf>> {
        let mut entries = within(folder)?;
        entries.retain(|entry| !matches!(self.ownership(entry), Ownership::Nothing));
        Ok(entries)
    }

    /// Refuses a folder that fblab did not make, which it knows by the file `marker`, and one with
    /// a link where fblab keeps its own files. `option` is where the user chooses the folder that
    /// it lies in.
    pub fn check(&self, marker: &str, option: &str) -> Result<()> {
        if let Some(link) = self.first_link(&self.top)? {
            return Err(refuse(
                format!(
                    "{} is a link, and fblab never removes or replaces files through a link",
                    link.display()
                ),
                format!(
                    "Remove the link. To use another disk, give {option} a folder on that disk."
                ),
            ));
        }
        let is_marked = self.top.join(marker).is_file();
        if !is_marked && !self.is_vacant()? {
            return Err(refuse(
                format!("{} exists, and fblab did not make it", self.top.display()),
                format!("Move it, or give {option} another folder."),
            ));
        }
        Ok(())
    }

    /// Whether the folder is missing, or has only files that a desktop leaves in any folder.
    fn is_vacant(&self) -> Result<bool> {
        if self.top.is_file() {
            return Ok(false);
        }
        Ok(within(&self.top)?
            .iter()
            .all(|entry| is_desktop_file(entry)))
    }

    /// A link at or below `path` that has a name from the inventory.
    fn first_link(&self, path: &Path) -> Result<Option<PathBuf>> {
        if path.is_symlink() {
            let is_listed = self
                .name_inside(path)
                .is_some_and(|name| self.inventory.lists(&name));
            return Ok(is_listed.then(|| path.to_owned()));
        }
        if let Ownership::Folder = self.ownership(path) {
            for entry in within(path)? {
                if let Some(link) = self.first_link(&entry)? {
                    return Ok(Some(link));
                }
            }
        }
        Ok(None)
    }

    /// Removes all that fblab made here. If anything else remains, so does `marker`, and the folder
    /// is known again.
    pub fn remove_all(&self, marker: &str) -> Result<()> {
        let marker = self.top.join(marker);
        for entry in self.entries(&self.top)? {
            if entry != marker {
                self.remove(&entry)?;
            }
        }
        if within(&self.top)?.iter().all(|entry| *entry == marker) {
            self.remove(&marker)?;
        }
        Ok(())
    }

    /// Removes the top itself, if nothing is left in it. Release its lock first, or Windows may
    /// keep it.
    pub fn remove_if_empty(&self) -> Result<()> {
        if within(&self.top)?.is_empty() {
            self.remove(&self.top)
        } else {
            Ok(())
        }
    }
}

fn is_desktop_file(path: &Path) -> bool {
    let name = name_of(path).to_lowercase();
    // macOS keeps a file's attributes in `._NAME` on other systems' disks.
    DESKTOP_FILES.contains(&name.as_str()) || name.starts_with("._")
}

fn unless_missing(removed: io::Result<()>) -> io::Result<()> {
    match removed {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        other => other,
    }
}

#[cfg(test)]
mod tests {
    use std::sync::LazyLock;

    use tempfile::TempDir;

    use super::*;
    use crate::support::files::below;

    static INVENTORY: LazyLock<Inventory> = LazyLock::new(|| {
        Inventory::new(
            &["lock", r"cache/\d+/copy"],
            &["", "cache", r"cache/\d+"],
            &["root"],
        )
    });

    fn folder_with(parent: &TempDir, names: &[&str]) -> OwnFolder {
        let own = OwnFolder::new(parent.path().join("own"), &INVENTORY);
        for name in names {
            let file = own.top.join(name);
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::write(file, "").unwrap();
        }
        own
    }

    fn is_accepted(names: &[&str]) -> bool {
        let parent = TempDir::new().unwrap();
        folder_with(&parent, names).check("lock", "--work").is_ok()
    }

    fn left_in(own: &OwnFolder) -> Vec<String> {
        below(&own.top)
            .unwrap()
            .iter()
            .map(|file| own.name_inside(file).unwrap())
            .collect()
    }

    #[test]
    fn only_what_the_inventory_lists_is_removed() {
        let theirs = [
            "cache/1/mine",
            "cache/3",
            "cache/mine/copy",
            "mine",
            "roots/a",
        ];
        let ours = ["lock", "cache/1/copy", "cache/2/copy", "root/a/b"];
        let parent = TempDir::new().unwrap();
        let own = folder_with(&parent, &[&theirs[..], &ours].concat());
        own.remove(&own.top).unwrap();
        assert_eq!(left_in(&own), theirs);
        assert!(!own.top.join("cache/2").exists());
    }

    #[test]
    fn a_path_that_leads_out_of_the_folder_is_left_alone() {
        let parent = TempDir::new().unwrap();
        let own = folder_with(&parent, &["root/a", "../outside/lock"]);
        own.remove(&own.top.join("root/../../outside")).unwrap();
        own.remove(&parent.path().join("outside/lock")).unwrap();
        assert!(parent.path().join("outside/lock").exists());
    }

    #[test]
    fn a_folder_is_known_by_its_marker_and_keeps_it_while_anything_else_is_in_it() {
        let parent = TempDir::new().unwrap();
        let own = folder_with(&parent, &["lock", "cache/1/copy", "notes.txt"]);
        own.remove_all("lock").unwrap();
        assert_eq!(left_in(&own), ["lock", "notes.txt"]);
        assert!(own.check("lock", "--work").is_ok());
        assert!(!is_accepted(&["cache/1/copy"]));
        assert!(is_accepted(&[".DS_Store", "Thumbs.db"]));
    }

    #[test]
    fn nothing_else_in_the_source_removes_a_file() {
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
        for entry in walkdir::WalkDir::new(source).follow_links(true) {
            let file = &entry.unwrap().into_path();
            if file.is_dir() || file.ends_with("removal.rs") {
                continue;
            }
            let text = std::fs::read_to_string(file).unwrap();
            let removes = text.contains("remove_file") || text.contains("remove_dir");
            assert!(!removes || file.ends_with("tests.rs"), "{}", file.display());
        }
    }
}
