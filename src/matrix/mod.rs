//! The matrix: YAML as typed, resolved once into a plan.
//!
//! `load` leads through the stages. `syntax` makes a tree of the text, `decode` makes the types of
//! `schema` of the tree, and `resolve` makes a `Plan` of those.

mod built_in;
mod compare;
mod decode;
mod file;
mod forms;
mod json_schema;
mod load;
mod names;
mod narrow;
mod plan;
mod resolve;
mod rounds;
mod scalars;
mod schema;
mod syntax;
#[cfg(test)]
mod tests;
mod typed_engines;
mod wildcards;
mod yaml;

pub use built_in::BuiltIn;
pub use compare::{CompareRequest, SiteInputs};
pub use json_schema::json_schema;
pub use load::{load, load_only_engines, load_with_engines, parse};
pub use names::same_name;
pub use plan::{
    Block, BystandersSpec, CopyShape, DatabaseSpec, EngineSpec, JobSpec, MAX_RUNS,
    MAX_STATEMENT_TIMES, NightSpec, OperationSpec, Origin, Plan, SqlOptions, TimedScript,
    TraceSpec,
};
pub use resolve::MIN_GENERATED;
pub use rounds::RoundsSpec;
pub use syntax::check_limits;
