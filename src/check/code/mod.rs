//! The stored code of a database: whether it still compiles and loads, and what it does when it
//! runs. A clean recompile is not a pass.

mod calls;
mod compiling;
mod externals;
mod judging;
mod login;
mod rights;
mod running;
mod sandbox;

pub use compiling::{find_reserved_names, load_stored_code, prepare_dynamic_sql, recompile};
pub use externals::Externals;
pub use login::log_in;
pub use rights::check_rights;
pub use running::run_stored_code;
pub use sandbox::{Allowance, Sandbox, SkipList, is_allowable};
