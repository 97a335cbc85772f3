//! A database's tables and stored code, as the baseline's catalogue has them.

mod dependencies;
mod objects;
mod reading;

pub use dependencies::{ObjectId, ObjectKind};
pub use objects::{
    Column, External, Firing, Parameter, Routine, RoutineKind, RowEvent, Schema, Table, ValueClass,
};
