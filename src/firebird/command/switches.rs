//! The switches of each tool. In a tool's table, the first switch that fits an abbreviation counts.

use Action::{Backup, Mend, Restore, Sweep, Validate};
use Effect::{Bits, Flag, Number, Text};

use crate::firebird::constants::*;
use crate::firebird::constants::{
    isc_spb_nbk_direct, isc_spb_nbk_no_triggers, isc_spb_rpr_check_db, isc_spb_rpr_full,
    isc_spb_rpr_ignore_checksum, isc_spb_rpr_par_workers, isc_spb_sts_data_pages,
    isc_spb_sts_encryption, isc_spb_sts_hdr_pages, isc_spb_sts_idx_pages,
    isc_spb_sts_record_versions, isc_spb_sts_sys_relations,
};
use crate::firebird::versions::Feature;

/// What a command does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Backup,
    Restore,
    Validate,
    Sweep,
    Mend,
    Statistics,
    PhysicalBackup { level: u32 },
}

/// A switch as the tool's own table has it.
#[derive(Debug, PartialEq)]
pub struct Switch {
    pub name: &'static str,
    /// The tool takes an abbreviation of this many letters.
    pub shortest: usize,
    pub effect: Effect,
    /// The one action that it goes with, if it does not go with all.
    pub only_with: Option<Action>,
    /// What a version needs for the switch, unless all versions have it.
    pub feature: Option<Feature>,
}

/// What a switch does. The numbers are tags and bits of the Services API.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Effect {
    Action(Action),
    /// The action of `nbackup -B`, whose value is the level.
    Level,
    Bits(u32),
    Flag(u8),
    Number(u8),
    Text(u8),
    /// A switch that only says what the tool does anyway.
    Nothing,
    /// `-se`, with or without the name of a server.
    ServiceManager,
    /// A user or a role. An embedded engine needs neither, so it is dropped with its value.
    Login,
    /// A switch of the login that has no value, and is dropped.
    TrustedLogin,
    Password,
    /// `-y`, which is dropped with its file.
    LogFile,
    /// `-KEEP 7 DAYS`, which is dropped. A fresh copy has no history to clean.
    Retention,
    /// A switch that fblab refuses. The reason follows its name in the message.
    Refused(&'static str),
}

const NAMES_A_FILE: Effect = Effect::Refused("names a file outside the lab");
const NEEDS_A_KEY: Effect =
    Effect::Refused("needs an encryption plugin, which may reach outside the lab");
const IS_NO_JOB: Effect = Effect::Refused("is no maintenance job that fblab measures");

impl Switch {
    pub const fn new(name: &'static str, shortest: usize, effect: Effect) -> Self {
        Self {
            name,
            shortest,
            effect,
            only_with: None,
            feature: None,
        }
    }

    pub const fn only_with(mut self, action: Action) -> Self {
        self.only_with = Some(action);
        self
    }

    pub const fn needs(mut self, feature: Feature) -> Self {
        self.feature = Some(feature);
        self
    }

    /// `word` is without its dash.
    pub fn is_spelt(&self, word: &str) -> bool {
        word.len() >= self.shortest && self.name.starts_with(&word.to_ascii_lowercase())
    }
}

const ONLY_WRITABLE: Effect =
    Effect::Refused("sets the state of the restored file, which fblab removes after the run");
const IS_FOR_TAPES: Effect = Effect::Refused("is for tapes and for servers before Firebird");

const fn of_backup(name: &'static str, shortest: usize, effect: Effect) -> Switch {
    Switch::new(name, shortest, effect).only_with(Backup)
}

const fn of_restore(name: &'static str, shortest: usize, effect: Effect) -> Switch {
    Switch::new(name, shortest, effect).only_with(Restore)
}

/// The switches of gbak.
pub const GBAK: &[Switch] = &[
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
    Switch::new(
        "include_schema_data",
        16,
        Text(isc_spb_res_include_schema_data),
    )
    .needs(Feature::Schemas),
    Switch::new("meta_data", 1, Bits(isc_spb_res_metadata_only)),
    Switch::new("metadata", 1, Bits(isc_spb_res_metadata_only)),
    Switch::new("parallel", 3, Number(isc_spb_bkp_parallel_workers))
        .needs(Feature::ParallelWorkers),
    Switch::new("skip_data", 6, Text(isc_spb_res_skip_data)),
    Switch::new("skip_schema_data", 13, Text(isc_spb_res_skip_schema_data)).needs(Feature::Schemas),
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

/// A transaction in limbo names the other databases that took part in it.
const REACHES_OTHER_DATABASES: Effect = Effect::Refused("may reach databases outside the lab");

/// The switches of gfix.
pub const GFIX: &[Switch] = &[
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
pub fn gfix_takes_together(switches: &[&Switch]) -> bool {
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

const PICKS_TABLES: Effect =
    Effect::Refused("picks tables, and an operation runs on every database of the matrix");

/// The switches of gstat.
pub const GSTAT: &[Switch] = &[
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
    Switch::new("schema", 2, PICKS_TABLES),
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

/// The switches of nbackup.
pub const NBACKUP: &[Switch] = &[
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
