//! How close a twin is to its shape, and the words for that.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::support::text::listed;
use crate::support::units::{counted, grouped};

/// It is taken from the twin as it was built, before any engine got its copy.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct TwinCloseness {
    /// The pages of all tables, blobs and index leaves.
    pub pages: u64,
    /// The same in the shape, times the scale.
    pub pages_wanted: u64,
    pub tables: usize,
    pub close_tables: usize,
    pub indices: usize,
    pub close_indices: usize,
    /// The first few that are not close.
    pub far: Vec<String>,
    /// The releases that the shape was taken on, and that the twin was built on.
    pub wanted_on: String,
    pub built_on: String,
    /// Whole sentences.
    pub gaps: Vec<String>,
}

impl fmt::Display for TwinCloseness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Its tables and indices take {}, where its shape gives {}. Tables within 10% or eight \
             pages of the shape: {} of {}. Indices within 10% of its selectivity: {} of {}.",
            counted(self.pages as usize, "page"),
            grouped(self.pages_wanted),
            self.close_tables,
            self.tables,
            self.close_indices,
            self.indices
        )?;
        if !self.far.is_empty() {
            write!(
                f,
                " Further off, or of another depth, are {}.",
                listed(&self.far)
            )?;
        }
        if self.wanted_on != self.built_on {
            write!(
                f,
                " The shape is of {}, and the twin was built on {}.",
                self.wanted_on, self.built_on
            )?;
        }
        self.gaps.iter().try_for_each(|gap| write!(f, " {gap}"))
    }
}
