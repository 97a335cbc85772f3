//! What the stages that work on the data have in common.

use std::collections::HashSet;

use super::obstacles::Obstacles;
use super::prober::Probers;
use super::sandbox::Allowance;
use super::sequences::SequenceValues;
use super::source_index::SourceIndex;
use crate::firebird::schema::{ObjectId, Schema};

/// Both engines in their sandboxes, with their copies of the data.
#[derive(Clone, Copy)]
pub struct Examination<'a> {
    pub probers: Probers<'a>,
    pub schema: &'a Schema,
    pub sources: &'a SourceIndex<'a>,
    pub allowance: &'a Allowance,
    pub obstacles: &'a Obstacles<'a>,
    pub sequences: &'a SequenceValues,
    /// A second examination tries only the objects with these names.
    pub only: Option<&'a HashSet<String>>,
}

impl Examination<'_> {
    pub fn may_run(&self, object: &ObjectId) -> bool {
        self.obstacles.of(object).is_none()
    }

    pub fn is_wanted(&self, object: &str) -> bool {
        self.only.is_none_or(|names| names.contains(object))
    }
}
