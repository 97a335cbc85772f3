//! The switches of gstat.

use super::switch::Effect::{self, Bits};
use super::switch::{NAMES_A_FILE, Switch};
use crate::firebird::constants::{
    isc_spb_sts_data_pages, isc_spb_sts_encryption, isc_spb_sts_hdr_pages, isc_spb_sts_idx_pages,
    isc_spb_sts_record_versions, isc_spb_sts_sys_relations,
};

const PICKS_TABLES: Effect =
    Effect::Refused("picks tables, and an operation runs on every database of the matrix");

/// The first that fits an abbreviation counts.
pub const SWITCHES: &[Switch] = &[
    Switch::new(
        "all",
        1,
        Bits(isc_spb_sts_data_pages | isc_spb_sts_idx_pages),
    ),
    Switch::new("data", 1, Bits(isc_spb_sts_data_pages)),
    Switch::new("encryption", 1, Bits(isc_spb_sts_encryption)),
    Switch::new("header", 1, Bits(isc_spb_sts_hdr_pages)),
    Switch::new("index", 1, Bits(isc_spb_sts_idx_pages)),
    Switch::new("record", 1, Bits(isc_spb_sts_record_versions)),
    Switch::new("system", 1, Bits(isc_spb_sts_sys_relations)),
    Switch::new("z", 1, Effect::Nothing),
    Switch::new("username", 1, Effect::Login),
    Switch::new("role", 2, Effect::Login),
    Switch::new("password", 1, Effect::Password),
    Switch::new("table", 1, PICKS_TABLES),
    Switch::new("trusted", 2, Effect::TrustedLogin),
    Switch::new("fetch_password", 2, NAMES_A_FILE),
];

/// What fbsvcmgr calls each bit.
pub const SERVICE_WORDS: [(u32, &str); 6] = [
    (isc_spb_sts_data_pages, "sts_data_pages"),
    (isc_spb_sts_encryption, "sts_encryption"),
    (isc_spb_sts_hdr_pages, "sts_hdr_pages"),
    (isc_spb_sts_idx_pages, "sts_idx_pages"),
    (isc_spb_sts_record_versions, "sts_record_versions"),
    (isc_spb_sts_sys_relations, "sts_sys_relations"),
];
