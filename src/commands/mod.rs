//! The command line. Each subcommand has one file, which only parses, calls and prints.

mod bundle;
mod clean;
mod cli;
mod compare;
mod completions;
mod diff;
mod doctor;
mod embedded;
mod folders;
mod gate;
mod history;
mod init;
mod kits;
mod lab_args;
mod logs;
mod merge;
mod output;
mod probe;
mod replay;
mod report;
mod run;
mod schema;

pub use cli::Cli;
