//! The switches of gbak.

use super::switch::Action::{Backup, Restore};
use super::switch::Effect::{self, Bits, Flag, Number, Text};
use super::switch::{NAMES_A_FILE, NEEDS_A_KEY, Switch};
use crate::firebird::constants::*;
use crate::firebird::version::Feature;

const ONLY_WRITABLE: Effect =
    Effect::Refused("sets the state of the restored file, which fblab removes after the run");
const IS_FOR_TAPES: Effect = Effect::Refused("is for tapes and for servers before Firebird");

const fn of_backup(name: &'static str, shortest: usize, effect: Effect) -> Switch {
    Switch::new(name, shortest, effect).only_with(Backup)
}

const fn of_restore(name: &'static str, shortest: usize, effect: Effect) -> Switch {
    Switch::new(name, shortest, effect).only_with(Restore)
}

/// The first that fits an abbreviation counts.
pub const SWITCHES: &[Switch] = &[
    Switch::new("backup_database", 1, Effect::Action(Backup)),
    Switch::new("create_database", 1, Effect::Action(Restore)),
    Switch::new("recreate_database", 1, Effect::Action(Restore)),
    Switch::new("replace_database", 3, Effect::Action(Restore)),
    of_backup("convert", 2, Bits(isc_spb_bkp_convert)),
    of_backup("expand", 1, Bits(isc_spb_bkp_expand)),
    of_backup("garbage_collect", 1, Bits(isc_spb_bkp_no_garbage_collect)),
    of_backup("ignore", 2, Bits(isc_spb_bkp_ignore_checksums)),
    of_backup("limbo", 1, Bits(isc_spb_bkp_ignore_limbo)),
    of_backup("nodbtriggers", 3, Bits(isc_spb_bkp_no_triggers)),
    of_backup("nt", 2, Bits(isc_spb_bkp_non_transportable)),
    of_backup("transportable", 1, Effect::Nothing),
    of_backup("zip", 3, Bits(isc_spb_bkp_zip)).needs(Feature::ZippedBackups),
    of_restore("buffers", 2, Number(isc_spb_res_buffers)),
    of_restore("fix_fss_data", 9, Text(isc_spb_res_fix_fss_data)),
    of_restore("fix_fss_metadata", 9, Text(isc_spb_res_fix_fss_metadata)),
    of_restore("inactive", 1, Bits(isc_spb_res_deactivate_idx)),
    of_restore("kill", 1, Bits(isc_spb_res_no_shadow)),
    of_restore("no_validity", 1, Bits(isc_spb_res_no_validity)),
    of_restore("one_at_a_time", 1, Bits(isc_spb_res_one_at_a_time)),
    of_restore("page_size", 1, Number(isc_spb_res_page_size)),
    of_restore("use_all_space", 4, Bits(isc_spb_res_use_all_space)),
    Switch::new("direct_io", 1, Bits(isc_spb_bkp_direct_io)).needs(Feature::DirectIo),
    Switch::new("include_data", 7, Text(isc_spb_res_include_data)).needs(Feature::IncludeData),
    Switch::new("meta_data", 1, Bits(isc_spb_res_metadata_only)),
    Switch::new("metadata", 1, Bits(isc_spb_res_metadata_only)),
    Switch::new("parallel", 3, Number(isc_spb_bkp_parallel_workers))
        .needs(Feature::ParallelWorkers),
    Switch::new("skip_data", 6, Text(isc_spb_res_skip_data)),
    Switch::new("statistics", 2, Text(isc_spb_res_stat)),
    Switch::new("verbose", 1, Flag(isc_spb_verbose)),
    Switch::new("verify", 1, Flag(isc_spb_verbose)),
    Switch::new("verbint", 5, Number(isc_spb_verbint)),
    Switch::new("z", 1, Effect::Nothing),
    Switch::new("service", 2, Effect::ServiceManager),
    Switch::new("user", 4, Effect::Login),
    Switch::new("role", 2, Effect::Login),
    Switch::new("trusted", 3, Effect::TrustedLogin),
    Switch::new("password", 3, Effect::Password),
    Switch::new("fetch_password", 2, NAMES_A_FILE),
    Switch::new("y", 1, Effect::LogFile),
    Switch::new("crypt", 3, NEEDS_A_KEY),
    Switch::new("keyholder", 4, NEEDS_A_KEY),
    Switch::new("keyname", 4, NEEDS_A_KEY),
    Switch::new("mode", 2, ONLY_WRITABLE),
    Switch::new("replica", 7, ONLY_WRITABLE),
    Switch::new("factor", 2, IS_FOR_TAPES),
    Switch::new("old_descriptions", 2, IS_FOR_TAPES),
];
