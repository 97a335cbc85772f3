//! What the command line adds to a plan.

use std::time::Duration;

use super::config::DatabasesConf;
use crate::firebird::connection::Connection;

/// The options of one check.
pub struct CheckOptions {
    pub databases_conf: DatabasesConf,
    /// The UDFs, external routines and libraries that stored code may call.
    pub allowed: Vec<String>,
    /// The application's own login.
    pub login: Option<Connection>,
    /// It holds for each call of stored code.
    pub timeout: Duration,
}

impl Default for CheckOptions {
    fn default() -> Self {
        Self {
            databases_conf: DatabasesConf::default(),
            allowed: Vec::new(),
            login: None,
            timeout: Duration::from_secs(5),
        }
    }
}
