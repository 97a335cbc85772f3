//! The matrix: YAML as typed, resolved once into a plan.
//!
//! `load` leads through the stages. `yaml` makes a tree of the text, `decode` makes the types of
//! `schema` of the tree, and `resolve` makes a `Plan` of those.

mod accept;
mod compare;
mod decode;
mod file;
mod load;
mod names;
mod plan;
mod rehearsal;
mod resolve;
mod schema;
#[cfg(test)]
mod tests;
mod values;
mod yaml;

pub use accept::{overlook_edits_of_accept, read_acceptance};
pub use compare::{CompareRequest, SiteInputs};
pub use decode::check_limits;
pub use load::{load, load_only_engines, load_with_engines, parse};
pub use names::{BuiltIn, same_name};
pub use plan::{
    Block, BystandersSpec, DatabaseSpec, EngineSpec, FixScripts, HeaderSettings, JobSpec, MAX_RUNS,
    MAX_STATEMENT_TIMES, NightSpec, OperationSpec, Origin, Plan, SqlOptions, TimedScript,
    TraceSpec,
};
pub use rehearsal::Rehearsed;
pub use resolve::MIN_GENERATED;
pub use schema::json_schema;
pub use values::RoundsSpec;
