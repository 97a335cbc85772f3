//! The stored code of a database: whether it still compiles and loads, and what it does when it
//! runs. A clean recompile is not a pass.
//!
//! `running.rs` has the order of the work: `search.rs` finds calls on the baseline, `judging.rs`
//! compares them on both engines, and `blame.rs` finds the object and the cause of each difference.

mod blame;
mod calls;
mod choice;
mod compiling;
mod conditions;
mod edges;
mod externals;
mod found;
mod judging;
mod login;
mod marks;
mod order;
mod places;
mod replay;
mod rights;
mod rows;
mod running;
mod sandbox;
mod search;
mod setting;
mod stored;
mod suspects;
mod values;

pub use blame::{VARIES, VARYING_VALUES};
pub use compiling::{find_reserved_names, load_stored_code, prepare_dynamic_sql, recompile};
pub use externals::Externals;
pub use found::{CallCache, CallStore};
pub use login::{log_in, login_for_long_texts, prepare_for_calls};
pub use replay::Replays;
pub use rights::check_rights;
pub use running::CodeRun;
pub use sandbox::{Allowance, Sandbox, SkipList, is_allowable};
pub use setting::CallSetting;
