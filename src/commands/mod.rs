//! The command line. Each subcommand has one file, which only parses, calls and prints.

mod bisect;
mod bundle;
mod check;
mod clean;
mod cli;
mod compare;
mod completions;
mod diff;
mod doctor;
mod embedded;
mod explain;
mod fix;
mod history;
mod init;
mod kits;
mod lab_args;
mod logs;
mod merge;
mod options;
mod probe;
mod rehearse;
mod replay;
mod report;
mod run;
mod schema;
mod shape;
mod trace_config;

pub use cli::Cli;
