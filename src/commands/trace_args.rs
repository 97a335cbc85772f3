//! The options that name a trace, which `check` and `compare` share.

use std::path::PathBuf;

#[derive(clap::Args)]
#[group(skip)]
pub struct TraceArgs {
    /// A Firebird trace of production. For rotated files, repeat this or give a pattern
    #[arg(long, value_name = "FILE")]
    pub trace: Vec<PathBuf>,
    /// The one of the trace's databases to use, by its path, its file's name or its alias
    #[arg(long, value_name = "NAME", requires = "trace")]
    pub trace_database: Option<String>,
}
