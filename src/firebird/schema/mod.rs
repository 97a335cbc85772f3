//! A database's tables and stored code. No other folder reads the system tables.

mod catalog;
mod dependencies;
mod edits;
pub mod guard;
mod names;
mod native;
mod objects;
mod reading;
mod rules;
mod sources;

pub use catalog::{Catalog, OriginalFacts, ageing_script};
pub use edits::edits_between;
pub use names::{Name, ObjectId, ObjectKind};
pub use native::{NativeObject, library_name};
#[cfg(test)]
pub use objects::CheckConstraint;
pub use objects::{
    Column, Constraint, Domain, External, Field, Index, IndexState, Key, Mechanism, PLUGIN_PREFIX,
    Parameter, Routine, RoutineKind, RowEvent, Schema, Sequence, Table, TableKind, Trigger,
    TriggerEvent, ValueClass,
};
pub use rules::{LostRule, lost_rules};
pub use sources::{
    SourceColumn, Sources, StoredSource, names_a_system_table, query_of_the_first_position,
};
