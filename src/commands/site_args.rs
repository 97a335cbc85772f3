//! The options that describe production, which `check` and `compare` share.

use std::path::PathBuf;

use crate::firebird::charset::Charset;
use crate::firebird::version::ClientVersion;
use crate::matrix::SiteInputs;

#[derive(clap::Args)]
#[group(skip)]
pub struct SiteArgs {
    /// The character set of --sql [default: its SET NAMES, else UTF8 if it is valid UTF-8, else NONE]
    #[arg(long, value_name = "NAME", requires = "sql")]
    charset: Option<Charset>,
    /// A Firebird trace of production. For rotated files, repeat this or give a pattern
    #[arg(long, value_name = "FILE")]
    trace: Vec<PathBuf>,
    /// The one of the trace's databases to use, by its path, its file's name or its alias
    #[arg(long, value_name = "NAME", requires = "trace")]
    trace_database: Option<String>,
    /// The site's firebird.conf
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// A UDF or UDR library, for every engine. Repeat this for several
    #[arg(long, value_name = "FILE")]
    add_file: Vec<PathBuf>,
    /// The oldest client library in use, by which a check grades new types [default: production's]
    #[arg(long, value_name = "VERSION")]
    client_version: Option<ClientVersion>,
}

impl SiteArgs {
    pub fn with_scripts(&self, scripts: &[PathBuf]) -> SiteInputs {
        SiteInputs {
            config_file: self.config.clone(),
            scripts: scripts.to_vec(),
            charset: self.charset.clone(),
            trace: self.trace.clone(),
            trace_database: self.trace_database.clone(),
            client_version: self.client_version,
            libraries: self.add_file.clone(),
        }
    }
}
