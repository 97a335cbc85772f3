//! The errors that come from the lab: a library that it lacks, or something that it forbids.

use crate::firebird::constants::{
    isc_conf_access_denied, isc_eds_connection, isc_eem_engine_notfound, isc_funnotdef,
    isc_modnotfound, isc_pman_cannot_load_plugin,
};
use crate::firebird::status::RequestFailure;

/// With one of these, an engine says that native code is missing.
pub const NOT_LOADED: [i64; 4] = [
    isc_modnotfound,
    isc_funnotdef,
    isc_eem_engine_notfound,
    isc_pman_cannot_load_plugin,
];

pub fn is_blocked(failure: &RequestFailure) -> bool {
    let forbidden = [isc_conf_access_denied, isc_eds_connection];
    failure.status.has_any(&NOT_LOADED) || failure.status.has_any(&forbidden)
}
