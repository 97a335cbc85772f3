//! The switches of gfix.

use super::switch::Action::{Mend, Sweep, Validate};
use super::switch::Effect::{self, Bits, Number};
use super::switch::{IS_NO_JOB, NAMES_A_FILE, Switch};
use crate::firebird::constants::{
    isc_spb_rpr_check_db, isc_spb_rpr_full, isc_spb_rpr_ignore_checksum, isc_spb_rpr_par_workers,
};
use crate::firebird::version::Feature;

/// A transaction in limbo names the other databases that took part in it.
const REACHES_OTHER_DATABASES: Effect = Effect::Refused("may reach databases outside the lab");

/// The first that fits an abbreviation counts.
pub const SWITCHES: &[Switch] = &[
    Switch::new("validate", 1, Effect::Action(Validate)),
    Switch::new("sweep", 2, Effect::Action(Sweep)),
    Switch::new("mend", 2, Effect::Action(Mend)),
    Switch::new("full", 2, Bits(isc_spb_rpr_full)),
    Switch::new("ignore", 1, Bits(isc_spb_rpr_ignore_checksum)),
    Switch::new("no_update", 1, Bits(isc_spb_rpr_check_db)),
    // An embedded engine closes the database anyway.
    Switch::new("nolinger", 3, Effect::Nothing),
    Switch::new("parallel", 3, Number(isc_spb_rpr_par_workers))
        .only_with(Sweep)
        .needs(Feature::ParallelWorkers),
    Switch::new("z", 1, Effect::Nothing),
    Switch::new("user", 4, Effect::Login),
    Switch::new("role", 4, Effect::Login),
    Switch::new("trusted", 3, Effect::TrustedLogin),
    Switch::new("password", 2, Effect::Password),
    Switch::new("fetch_password", 2, NAMES_A_FILE),
    Switch::new("activate_shadow", 2, NAMES_A_FILE),
    Switch::new("kill_shadow", 1, NAMES_A_FILE),
    Switch::new("commit", 2, REACHES_OTHER_DATABASES),
    Switch::new("list", 1, REACHES_OTHER_DATABASES),
    Switch::new("rollback", 1, REACHES_OTHER_DATABASES),
    Switch::new("two_phase", 2, REACHES_OTHER_DATABASES),
    Switch::new("buffers", 1, IS_NO_JOB),
    Switch::new("housekeeping", 1, IS_NO_JOB),
    Switch::new("mode", 2, IS_NO_JOB),
    Switch::new("online", 1, IS_NO_JOB),
    Switch::new("shutdown", 2, IS_NO_JOB),
    Switch::new("upgrade", 2, IS_NO_JOB),
    Switch::new("write", 1, IS_NO_JOB),
];

/// gfix takes one action, which comes first. Some switches need a validation, as `-mend` is too.
pub fn takes_together(switches: &[&Switch]) -> bool {
    let mut switches = switches
        .iter()
        .filter(|switch| switch.effect != Effect::Nothing);
    let Some(Effect::Action(action)) = switches.next().map(|first| first.effect) else {
        return false;
    };
    switches.all(|switch| match switch.name {
        "full" | "no_update" => action != Sweep,
        _ => !matches!(switch.effect, Effect::Action(_)),
    })
}
