//! All knowledge of Firebird: its files, its configuration, its tools and its API.

pub mod backup;
pub mod call;
pub mod catalog;
mod client;
pub mod conditions;
pub mod config;
pub mod constants;
pub mod failure;
pub mod garbage;
pub mod gbak_output;
pub mod header;
pub mod installation;
pub mod isolation;
mod isql;
pub mod job;
mod loading;
mod lock_folder;
pub mod outcome;
pub mod parameters;
pub mod root;
pub mod script;
pub mod session;
pub mod statement;
pub mod status;
pub mod version;
