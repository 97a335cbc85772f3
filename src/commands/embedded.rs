//! `fblab embedded`, which fblab starts to host an engine. It is not for users, and its arguments
//! may change.

use std::path::PathBuf;

use crate::firebird::session::{self, Request};
use crate::host;
use crate::support::error::Exit;

#[derive(clap::Args)]
pub struct EmbeddedArgs {
    /// The kit's client library
    library: PathBuf,
    /// The first request, in JSON
    #[arg(value_parser = |json: &str| serde_json::from_str::<Request>(json))]
    request: Request,
}

pub fn execute(args: &EmbeddedArgs) -> ! {
    let exit = match session::serve(&args.library, args.request.clone()) {
        Ok(()) => Exit::Finished,
        Err(error) => {
            eprintln!("{error:#}");
            Exit::RunFailed
        }
    };
    host::exit_at_once(exit as u8)
}
