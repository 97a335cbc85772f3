//! An entry of `operations`.

use std::collections::BTreeMap;

use anyhow::Result;

use super::{stem, value};
use crate::firebird::version::Release;
use crate::matrix::values::Entry;
use crate::matrix::{Document, Operation, TimedScript, schema};
use crate::results::Maintenance;

const MOST_TIMED_STATEMENTS: usize = 1000;

impl Document<'_> {
    pub(super) fn operation(&self, at: &str, entry: Entry<Maintenance, schema::TimedScript>) -> Result<Operation> {
        let timed = match entry {
            Entry::Short(job) => return Ok(Operation::Maintenance(job)),
            Entry::Long(timed) => timed,
        };
        let script = |at: String, typed: &str| match self.script(&at, typed)? {
            script if script.statements().nth(MOST_TIMED_STATEMENTS).is_none() => Ok(script),
            _ => Err(self.fault(
                &at,
                format!("a timed script may have {MOST_TIMED_STATEMENTS} statements"),
                "Loop in an EXECUTE BLOCK, or load data with `prepare`.",
            )),
        };
        let mut variants = BTreeMap::new();
        for (version, file) in timed.variants.unwrap_or_default() {
            let parts = version.parse::<Release>().map_or(Vec::new(), |release| release.0);
            let ([major] | [major, 0]) = parts[..] else {
                return Err(self.fault(
                    &format!("{at}.variants"),
                    format!("`{version}` is not a major version"),
                    "Write it like `variants: { 5: q1-v5.sql }`.",
                ));
            };
            variants.insert(major, script(format!("{at}.variants"), &file.0)?);
        }
        let default = value(timed.sql).map(|file| script(format!("{at}.sql"), &file)).transpose()?;
        let Some(first) = default.iter().chain(variants.values()).next() else {
            return Err(self.fault(at, "this operation has no script", "Write it like `{ name: q1, sql: q1.sql }`."));
        };
        let name = value(timed.name).unwrap_or_else(|| stem(first.name.as_ref()));
        if name.parse::<Maintenance>().is_ok() {
            return Err(self.fault(
                at,
                format!("`{name}` is the name of a built-in operation"),
                "Give the script another `name:`.",
            ));
        }
        Ok(Operation::Script(TimedScript { name, default, variants }))
    }
}
