//! The switches of nbackup.

use super::switch::Effect::{self, Bits, Text};
use super::switch::{IS_NO_JOB, NAMES_A_FILE, Switch};
use crate::firebird::constants::{isc_spb_nbk_direct, isc_spb_nbk_no_triggers};
use crate::firebird::version::Feature;

/// The first that fits an abbreviation counts.
pub const SWITCHES: &[Switch] = &[
    Switch::new("backup", 1, Effect::Level),
    Switch::new("direct", 1, Text(isc_spb_nbk_direct)),
    Switch::new("t", 1, Bits(isc_spb_nbk_no_triggers)),
    Switch::new("nodbtriggers", 3, Bits(isc_spb_nbk_no_triggers)),
    Switch::new("z", 1, Effect::Nothing),
    Switch::new("clean_history", 10, Effect::Nothing).needs(Feature::CleanHistory),
    Switch::new("keep", 1, Effect::Retention),
    Switch::new("user", 1, Effect::Login),
    Switch::new("role", 2, Effect::Login),
    Switch::new("password", 1, Effect::Password),
    Switch::new("fixup", 1, IS_NO_JOB),
    Switch::new("fetch_password", 2, NAMES_A_FILE),
    Switch::new(
        "decompress",
        2,
        Effect::Refused("runs a program outside the lab"),
    ),
    Switch::new("lock", 1, IS_NO_JOB),
    Switch::new("n", 1, IS_NO_JOB),
    Switch::new("unlock", 2, IS_NO_JOB),
    Switch::new("restore", 1, IS_NO_JOB),
];
