//! Replaces the site's names in a shape.

use std::collections::{BTreeSet, HashMap};

use super::model::Shape;

/// Gives each name of one kind a number, in the order in which they come up.
struct Renamer<'a> {
    prefix: &'static str,
    kept: &'a BTreeSet<String>,
    public: HashMap<String, String>,
    last_number: usize,
}

impl<'a> Renamer<'a> {
    fn new(prefix: &'static str, kept: &'a BTreeSet<String>) -> Self {
        Self {
            prefix,
            kept,
            public: HashMap::new(),
            last_number: 0,
        }
    }

    fn rename(&mut self, name: &mut String) {
        if self.kept.contains(name) {
            return;
        }
        while !self.public.contains_key(name) {
            self.last_number += 1;
            let candidate = format!("{}_{}", self.prefix, self.last_number);
            if !self.kept.contains(&candidate) {
                self.public.insert(name.clone(), candidate);
            }
        }
        *name = self.public[name].clone();
    }
}

impl Shape {
    /// Only the names in `kept` stay.
    pub fn replace_names(&mut self, kept: &BTreeSet<String>) {
        let mut tables = Renamer::new("TABLE", kept);
        let mut columns = Renamer::new("COLUMN", kept);
        let mut indices = Renamer::new("INDEX", kept);
        for table in &mut self.tables {
            tables.rename(&mut table.name);
            for column in &mut table.columns {
                columns.rename(&mut column.name);
            }
        }
        for index in self.tables.iter_mut().flat_map(|table| &mut table.indices) {
            indices.rename(&mut index.name);
            index
                .columns
                .iter_mut()
                .for_each(|name| columns.rename(name));
            if let Some(reference) = &mut index.references {
                tables.rename(&mut reference.table);
                reference
                    .columns
                    .iter_mut()
                    .for_each(|name| columns.rename(name));
            }
        }
        for left_out in &mut self.left_out {
            left_out.names.retain(|name| kept.contains(name));
        }
    }
}
