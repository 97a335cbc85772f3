//! A database's tables and stored code. No other folder reads the system tables.

mod catalog;
mod dependencies;
mod names;
mod objects;
mod reading;
mod sources;

pub use catalog::{Catalog, ageing_script};
pub use names::{Name, ObjectId, ObjectKind};
#[cfg(test)]
pub use objects::Trigger;
pub use objects::{
    Column, Constraint, External, Index, IndexState, Parameter, Routine, RoutineKind, RowEvent,
    Schema, Table, TableKind, TriggerEvent, ValueClass,
};
pub use sources::{Sources, StoredSource};
