//! The jobs of gbak: a backup and a restore.

use std::path::Path;

use super::definition::{Job, Proof, Tool, ToolCall, option, text_of, words};
use super::restore_switch::RestoreSwitch;
use crate::firebird::constants::{
    isc_action_svc_backup, isc_action_svc_restore, isc_spb_bkp_file,
    isc_spb_bkp_no_garbage_collect, isc_spb_bkp_no_triggers, isc_spb_bkp_parallel_workers,
    isc_spb_res_access_mode, isc_spb_res_am_readwrite, isc_spb_res_buffers, isc_spb_res_create,
    isc_spb_res_fix_fss_data, isc_spb_res_fix_fss_metadata, isc_spb_res_metadata_only,
    isc_spb_res_no_shadow, isc_spb_res_no_validity, isc_spb_res_one_at_a_time,
    isc_spb_res_page_size, isc_spb_res_parallel_workers, isc_spb_res_skip_data, isc_spb_res_stat,
    isc_spb_res_use_all_space, isc_spb_verbose,
};
use crate::firebird::parameters::{ServiceBlock, USER};

/// Every backup gets these switches, because a trigger could reach another database.
pub const BACKUP_GUARDS: &str = "-nodbtriggers";
/// Every restore gets these. Shadows would be made at their original paths, and a read-only copy
/// could not be prepared.
pub const RESTORE_GUARDS: &str = "-k -mode read_write";
/// These switches make a restore print the time of each index.
pub const RESTORE_TIMING: &str = "-v -statistics TD";

/// How a backup is made. The default is `gbak -b -g`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BackupOptions {
    pub workers: Option<u32>,
    /// Leaves out `-g`.
    pub collects_garbage: bool,
}

/// How a restore is made. `None` keeps the backup's own value.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RestoreOptions {
    pub page_size: Option<u32>,
    pub page_buffers: Option<u32>,
    pub workers: Option<u32>,
    /// Prints each step with its time.
    pub timed: bool,
    /// Leaves every table empty.
    pub metadata_only: bool,
    pub switches: Vec<RestoreSwitch>,
}

impl Job {
    pub fn backup(database: &Path, backup: &Path, options: BackupOptions) -> Self {
        let mut action = "-b";
        let mut bits = isc_spb_bkp_no_triggers;
        if !options.collects_garbage {
            action = "-b -g";
            bits |= isc_spb_bkp_no_garbage_collect;
        }
        let parallel = option("-parallel", options.workers);
        Self {
            name: "backup",
            database: database.to_owned(),
            tool: ToolCall {
                program: Tool::Gbak,
                before_database: words(&format!(
                    "{action} {BACKUP_GUARDS} {parallel} -user {USER}"
                )),
                after_database: vec![text_of(backup)],
            },
            action: isc_action_svc_backup,
            parameters: ServiceBlock::new()
                .text(isc_spb_bkp_file, &text_of(backup))
                .options(bits)
                .optional_number(isc_spb_bkp_parallel_workers, options.workers),
            proof: Proof::BackupFile(backup.to_owned()),
        }
    }

    pub fn restore(backup: &Path, database: &Path, options: &RestoreOptions) -> Self {
        Self {
            name: "restore",
            database: database.to_owned(),
            tool: restore_by_tool(backup, options),
            action: isc_action_svc_restore,
            parameters: restore_by_service(backup, options),
            proof: Proof::RestoredDatabase,
        }
    }
}

fn restore_by_tool(backup: &Path, options: &RestoreOptions) -> ToolCall {
    let mut arguments = words(&format!("-c {RESTORE_GUARDS}"));
    if options.timed {
        arguments.extend(words(RESTORE_TIMING));
    }
    if options.metadata_only {
        arguments.push("-meta_data".to_owned());
    }
    arguments.extend(words(&option("-page_size", options.page_size)));
    arguments.extend(words(&option("-buffers", options.page_buffers)));
    arguments.extend(words(&option("-parallel", options.workers)));
    arguments.extend(options.switches.iter().flat_map(RestoreSwitch::arguments));
    arguments.extend(words(&format!("-user {USER}")));
    arguments.push(text_of(backup));
    ToolCall {
        program: Tool::Gbak,
        before_database: arguments,
        after_database: Vec::new(),
    }
}

fn restore_by_service(backup: &Path, options: &RestoreOptions) -> ServiceBlock {
    let mut block = ServiceBlock::new()
        .text(isc_spb_bkp_file, &text_of(backup))
        .byte(isc_spb_res_access_mode, isc_spb_res_am_readwrite);
    let mut bits = isc_spb_res_create | isc_spb_res_no_shadow;
    for switch in &options.switches {
        match switch {
            RestoreSwitch::FixFssData(charset) => {
                block = block.text(isc_spb_res_fix_fss_data, charset)
            }
            RestoreSwitch::FixFssMetadata(charset) => {
                block = block.text(isc_spb_res_fix_fss_metadata, charset)
            }
            RestoreSwitch::SkipData(pattern) => block = block.text(isc_spb_res_skip_data, pattern),
            RestoreSwitch::NoValidity => bits |= isc_spb_res_no_validity,
            RestoreSwitch::OneAtATime => bits |= isc_spb_res_one_at_a_time,
            RestoreSwitch::UseAllSpace => bits |= isc_spb_res_use_all_space,
        }
    }
    if options.metadata_only {
        bits |= isc_spb_res_metadata_only;
    }
    if options.timed {
        block = block.flag(isc_spb_verbose).text(isc_spb_res_stat, "TD");
    }
    block
        .optional_number(isc_spb_res_page_size, options.page_size)
        .optional_number(isc_spb_res_buffers, options.page_buffers)
        .options(bits)
        .optional_number(isc_spb_res_parallel_workers, options.workers)
}
