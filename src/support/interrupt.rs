//! Ctrl-C and SIGTERM. Long loops poll `check`, so that children are ended and the journal stays
//! whole.

use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Result, bail};

use super::error::Exit;

static REQUESTED: AtomicBool = AtomicBool::new(false);

pub fn listen() -> Result<()> {
    ctrlc::set_handler(|| {
        // The second signal leaves at once. The OS then ends the children, as it does after a kill.
        if REQUESTED.swap(true, Ordering::SeqCst) {
            std::process::exit(Exit::Interrupted as i32);
        }
    })?;
    Ok(())
}

pub fn requested() -> bool {
    REQUESTED.load(Ordering::SeqCst)
}

pub fn check() -> Result<()> {
    if requested() {
        bail!("interrupted");
    }
    Ok(())
}
