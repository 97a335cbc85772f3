//! All knowledge of Firebird: its files, its configuration, its tools and its API.

pub mod backup;
mod client;
pub mod conditions;
pub mod config;
pub mod embedded;
pub mod gbak_output;
pub mod header;
pub mod installation;
pub mod isolation;
pub mod job;
mod loading;
mod lock_folder;
pub mod log;
pub mod messages;
pub mod outcome;
pub mod root;
pub mod script;
pub mod sql;
pub mod status;
pub mod version;
