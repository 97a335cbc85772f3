//! A shape is a database's structure and statistics, with none of its values.

mod limits;
mod model;
mod privacy;
mod structure;
mod survey;
#[cfg(test)]
mod tests;

pub use model::{Column, Index, Kind, MAX_SHAPE_BYTES, Role, Shape, Table};
pub use privacy::OwnWords;
pub use survey::{survey_pages, take_shape};
