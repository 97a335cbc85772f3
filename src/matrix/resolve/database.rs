//! An entry of `databases`.

use anyhow::Result;

use super::{stem, value, values};
use crate::firebird::job::RestoreSwitch;
use crate::matrix::values::{Entry, Text};
use crate::matrix::{Database, Document, Origin, schema};
use crate::units::{Bytes, GB, MB};

pub const SMALLEST_GENERATED: Bytes = Bytes(16 * MB);
const LARGEST_GENERATED: Bytes = Bytes(4096 * GB);

impl Document<'_> {
    pub(super) fn database(
        &self,
        at: &str,
        entry: Entry<String, schema::Database>,
        is_swept: bool,
    ) -> Result<Database> {
        let database = match entry {
            Entry::Short(source) => schema::Database { source: Some(Text(source)), ..Default::default() },
            Entry::Long(database) => database,
        };
        let origin = match (value(database.source), values(database.files), database.generate) {
            (Some(source), None, None) => Origin::Source(self.file(&source)),
            (None, Some(files), None) if !files.is_empty() => {
                Origin::Files(files.iter().map(|file| self.file(file)).collect())
            }
            (None, None, Some(generate)) => self.generated(&format!("{at}.generate"), generate)?,
            _ => {
                return Err(self.fault(
                    at,
                    "a database needs exactly one origin",
                    "Give one of `source:`, `files:` and `generate:`.",
                ));
            }
        };
        let switches = values(database.restore_switches).unwrap_or_default().join(" ");
        let restore_switches = RestoreSwitch::parse_all(&switches)
            .map_err(|cause| self.fault(&format!("{at}.restore_switches"), cause, "See docs/matrix.md."))?;
        let age = value(database.age);
        let is_restored = !matches!(origin, Origin::Files(_));
        if !is_restored && (age == Some(true) || !restore_switches.is_empty()) {
            return Err(self.fault(
                at,
                "`files:` are copied as they are, never restored or aged",
                "Remove `age` and `restore_switches`, or use `source:`.",
            ));
        }
        let name = value(database.name).unwrap_or_else(|| match &origin {
            Origin::Source(file) => stem(file),
            Origin::Files(files) => stem(&files[0]),
            Origin::Generated { .. } | Origin::Scripted(_) => "generated".to_owned(),
        });
        Ok(Database {
            name,
            origin,
            shape: self.shape(at, database.page_size, database.page_buffers, database.forced_writes)?,
            age: age.unwrap_or(is_swept && is_restored),
            prepare: value(database.prepare).map(|file| self.script(&format!("{at}.prepare"), &file)).transpose()?,
            restore_switches,
        })
    }

    fn generated(&self, at: &str, entry: Entry<Bytes, schema::Generate>) -> Result<Origin> {
        let generate = match entry {
            Entry::Short(size) => schema::Generate { size: Some(Text(size)), ..Default::default() },
            Entry::Long(generate) => generate,
        };
        match (value(generate.size), value(generate.seed), value(generate.sql)) {
            (Some(size), seed, None) if (SMALLEST_GENERATED..=LARGEST_GENERATED).contains(&size) => {
                Ok(Origin::Generated { size, seed: seed.unwrap_or(1) })
            }
            (Some(size), _, None) => Err(self.fault(
                at,
                format!("cannot generate a database of {size}"),
                format!("Give a size with its unit, from {SMALLEST_GENERATED} to {LARGEST_GENERATED}."),
            )),
            (None, None, Some(sql)) => self.script(&format!("{at}.sql"), &sql).map(Origin::Scripted),
            _ => Err(self.fault(
                at,
                "`generate` needs either a size or a script",
                "Write `{ size: 1GB, seed: 1 }` or `{ sql: build.sql }`.",
            )),
        }
    }
}
