//! The databases of a file, and how one is found.

use anyhow::Result;

use crate::firebird::config::setting::Setting;
use crate::support::error::refuse;

/// The databases of a file and of the files that it includes, in the order written.
#[derive(Clone, Debug, Default)]
pub struct Databases {
    pub entries: Vec<DatabaseEntry>,
}

/// One database file. Its block holds for all of its aliases.
#[derive(Clone, Debug)]
pub struct DatabaseEntry {
    /// There is at least one.
    pub aliases: Vec<String>,
    /// It is a path on the site's server, so its macros and separators stay as written.
    pub path: String,
    /// The file and the line of the first alias.
    pub location: String,
    pub block: Option<Vec<Setting>>,
}

impl Databases {
    /// The databases with this alias, or else those whose file has this stem, in any letter case.
    pub fn find(&self, name: &str) -> Vec<&DatabaseEntry> {
        let entries = self.entries.iter();
        let by_alias: Vec<_> = entries.clone().filter(|one| one.has_alias(name)).collect();
        if !by_alias.is_empty() {
            return by_alias;
        }
        entries.filter(|one| one.has_stem(name)).collect()
    }

    /// The aliases and the files of the databases that have any of these names.
    pub fn all_names_of(&self, names: &[String]) -> Result<Vec<String>> {
        let mut all = Vec::new();
        for name in names {
            let has_the_file = |entry: &&DatabaseEntry| {
                file_name(&entry.path).eq_ignore_ascii_case(file_name(name))
            };
            for entry in self
                .entries
                .iter()
                .filter(has_the_file)
                .chain(self.find(name))
            {
                all.push(file_name(&entry.path).to_owned());
                all.extend_from_slice(&entry.aliases);
            }
        }
        if all.is_empty() {
            return Err(refuse(
                format!("databases.conf has no alias or file `{}`", names.join(",")),
                "Give one of its aliases, or leave --databases-conf out.",
            ));
        }
        Ok(all)
    }
}

impl DatabaseEntry {
    pub fn settings(&self) -> &[Setting] {
        self.block.as_deref().unwrap_or_default()
    }

    pub fn has_alias(&self, name: &str) -> bool {
        let name = name.to_lowercase();
        self.aliases.iter().any(|one| one.to_lowercase() == name)
    }

    fn has_stem(&self, name: &str) -> bool {
        let file = file_name(&self.path);
        let stem = file.rsplit_once('.').map_or(file, |(stem, _)| stem);
        stem.to_lowercase() == name.to_lowercase()
    }
}

/// The last part of a path of any system, which may start with a macro or a server's name.
pub fn file_name(path: &str) -> &str {
    let name = path.rsplit(['/', '\\', ':']).next().unwrap_or(path);
    match name.split_once(')') {
        Some((_, after_macro)) if name.starts_with("$(") => after_macro,
        _ => name,
    }
}
