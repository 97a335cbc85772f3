//! A shape is a database's structure and statistics, with none of its values.

mod column_type;
mod file;
mod limits;
mod literals;
mod model;
mod names;
mod structure;
mod survey;
#[cfg(test)]
mod tests;

pub use column_type::Kind;
pub use file::MAX_SHAPE_BYTES;
pub use literals::OwnWords;
pub use model::{Column, Index, Role, Shape, Table};
pub use survey::{survey_pages, take_shape};
