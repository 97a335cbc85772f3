//! The jobs that an engine can do, each as a tool's command line and as a Services API request.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::constants::{
    isc_action_svc_backup, isc_action_svc_db_stats, isc_action_svc_properties,
    isc_action_svc_repair, isc_action_svc_restore, isc_action_svc_validate, isc_spb_bkp_file,
    isc_spb_bkp_no_garbage_collect, isc_spb_bkp_no_triggers, isc_spb_bkp_parallel_workers,
    isc_spb_dbname, isc_spb_prp_access_mode, isc_spb_prp_am_readwrite, isc_spb_prp_db_online,
    isc_spb_prp_page_buffers, isc_spb_prp_replica_mode, isc_spb_prp_rm_none,
    isc_spb_prp_sweep_interval, isc_spb_prp_wm_async, isc_spb_prp_wm_sync, isc_spb_prp_write_mode,
    isc_spb_res_access_mode, isc_spb_res_am_readwrite, isc_spb_res_buffers, isc_spb_res_create,
    isc_spb_res_fix_fss_data, isc_spb_res_fix_fss_metadata, isc_spb_res_metadata_only,
    isc_spb_res_no_shadow, isc_spb_res_no_validity, isc_spb_res_one_at_a_time,
    isc_spb_res_page_size, isc_spb_res_parallel_workers, isc_spb_res_skip_data,
    isc_spb_res_skip_schema_data, isc_spb_res_stat, isc_spb_res_use_all_space, isc_spb_rpr_full,
    isc_spb_rpr_mend_db, isc_spb_rpr_par_workers, isc_spb_rpr_sweep_db, isc_spb_rpr_validate_db,
    isc_spb_sts_data_pages, isc_spb_sts_idx_pages, isc_spb_sts_record_versions, isc_spb_verbose,
};
use super::parameters::ServiceBlock;

pub use super::parameters::USER;

/// Work on one database, described for both ways to an engine: the tools and the Services API.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Job {
    /// Names the job in the system's list of processes.
    pub name: &'static str,
    pub database: PathBuf,
    pub tool: ToolCall,
    /// One of the `isc_action_svc_` constants.
    pub action: u8,
    /// The service's parameters, apart from the database.
    pub parameters: ServiceBlock,
    pub proof: Proof,
}

/// The tools that fblab runs jobs with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    Gfix,
    Gbak,
    Fbsvcmgr,
}

/// A tool's arguments, around the path of the database.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ToolCall {
    pub program: Tool,
    pub before_database: Vec<String>,
    pub after_database: Vec<String>,
}

/// What shows that a job did its work. An exit code of 0 is always needed, and rarely enough.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Proof {
    /// Nothing else shows it. If fbsvcmgr crashes as it exits, a measured run then fails.
    ExitCode,
    /// `firebird.log` has the summary of a validation.
    ValidationInLog,
    /// `firebird.log` says that a sweep finished.
    SweepInLog,
    /// The file is a backup.
    BackupFile(PathBuf),
    /// The file is a backup by nbackup.
    PhysicalBackupFile(PathBuf),
    /// The job's database exists and is online.
    RestoredDatabase,
}

/// The part of a job that the Services API needs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ServiceRequest {
    name: String,
    action: u8,
    pub database: PathBuf,
    parameters: ServiceBlock,
}

impl ServiceRequest {
    /// The block for `isc_service_start`.
    pub fn block(&self) -> Vec<u8> {
        let start = ServiceBlock::new()
            .flag(self.action)
            .text(isc_spb_dbname, &text_of(&self.database));
        [start.bytes(), self.parameters.bytes()].concat()
    }
}

impl Tool {
    pub fn name(self) -> &'static str {
        match self {
            Self::Gfix => "gfix",
            Self::Gbak => "gbak",
            Self::Fbsvcmgr => "fbsvcmgr",
        }
    }
}

impl ToolCall {
    /// `gfix SWITCHES -user SYSDBA DATABASE`. gfix wants its action first.
    pub fn gfix(switches: &str) -> Self {
        Self {
            program: Tool::Gfix,
            before_database: words(&format!("{switches} -user {USER}")),
            after_database: Vec::new(),
        }
    }

    /// `fbsvcmgr service_mgr user SYSDBA ACTION dbname DATABASE OPTIONS`
    pub fn fbsvcmgr(action: &str, options: &str) -> Self {
        Self {
            program: Tool::Fbsvcmgr,
            before_database: words(&format!("service_mgr user {USER} {action} dbname")),
            after_database: words(options),
        }
    }
}

impl Job {
    pub fn tool_arguments(&self) -> Vec<String> {
        let mut arguments = self.tool.before_database.clone();
        arguments.push(text_of(&self.database));
        arguments.extend_from_slice(&self.tool.after_database);
        arguments
    }

    /// The job as one would type it.
    pub fn tool_line(&self) -> String {
        format!(
            "{} {}",
            self.tool.program.name(),
            self.tool_arguments().join(" ")
        )
    }

    pub fn service_request(&self) -> ServiceRequest {
        ServiceRequest {
            name: self.name.to_owned(),
            action: self.action,
            database: self.database.clone(),
            parameters: self.parameters.clone(),
        }
    }

    /// On Windows, online validation and gstat garble anything but ASCII in a path.
    pub fn needs_ascii_path(&self) -> bool {
        [isc_action_svc_validate, isc_action_svc_db_stats].contains(&self.action)
    }

    /// Whether it fails if another connection is there before it.
    pub fn needs_exclusive_access(&self) -> bool {
        self.proof == Proof::ValidationInLog && self.action != isc_action_svc_validate
    }

    /// The file that the job makes, if it makes one.
    pub fn written_file(&self) -> Option<&Path> {
        match &self.proof {
            Proof::BackupFile(backup) | Proof::PhysicalBackupFile(backup) => Some(backup),
            Proof::RestoredDatabase => Some(&self.database),
            Proof::ExitCode | Proof::ValidationInLog | Proof::SweepInLog => None,
        }
    }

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

    pub fn validate(database: &Path) -> Self {
        Self {
            name: "validate",
            database: database.to_owned(),
            tool: ToolCall::gfix("-v -full"),
            action: isc_action_svc_repair,
            parameters: ServiceBlock::new().options(isc_spb_rpr_validate_db | isc_spb_rpr_full),
            proof: Proof::ValidationInLog,
        }
    }

    pub fn mend(database: &Path) -> Self {
        Self {
            name: "mend",
            tool: ToolCall::gfix("-mend"),
            parameters: ServiceBlock::new().options(isc_spb_rpr_mend_db),
            ..Self::validate(database)
        }
    }

    pub fn online_validate(database: &Path) -> Self {
        Self {
            name: "online-validate",
            database: database.to_owned(),
            tool: ToolCall::fbsvcmgr("action_validate", ""),
            action: isc_action_svc_validate,
            parameters: ServiceBlock::new(),
            proof: Proof::ValidationInLog,
        }
    }

    pub fn sweep(database: &Path, workers: Option<u32>) -> Self {
        Self {
            name: "sweep",
            database: database.to_owned(),
            tool: ToolCall::gfix(&format!("-sweep {}", option("-parallel", workers))),
            action: isc_action_svc_repair,
            parameters: ServiceBlock::new()
                .options(isc_spb_rpr_sweep_db)
                .optional_number(isc_spb_rpr_par_workers, workers),
            proof: Proof::SweepInLog,
        }
    }

    /// gstat's account of data pages and record versions. It collects no garbage.
    pub fn statistics(database: &Path) -> Self {
        Self {
            name: "statistics",
            database: database.to_owned(),
            tool: ToolCall::fbsvcmgr("action_db_stats", "sts_data_pages sts_record_versions"),
            action: isc_action_svc_db_stats,
            parameters: ServiceBlock::new()
                .options(isc_spb_sts_data_pages | isc_spb_sts_record_versions),
            proof: Proof::ExitCode,
        }
    }

    /// gstat's account of data pages, record versions and indices.
    pub fn whole_statistics(database: &Path) -> Self {
        let words = "sts_data_pages sts_idx_pages sts_record_versions";
        let bits = isc_spb_sts_data_pages | isc_spb_sts_idx_pages | isc_spb_sts_record_versions;
        Self {
            tool: ToolCall::fbsvcmgr("action_db_stats", words),
            parameters: ServiceBlock::new().options(bits),
            ..Self::statistics(database)
        }
    }

    pub fn set(database: &Path, property: Property) -> Self {
        Self {
            name: "set",
            database: database.to_owned(),
            tool: ToolCall::gfix(&property.switch()),
            action: isc_action_svc_properties,
            parameters: property.parameters(),
            proof: Proof::ExitCode,
        }
    }
}

/// A path as an engine is given it.
pub fn text_of(path: &Path) -> String {
    path.display().to_string()
}

fn words(text: &str) -> Vec<String> {
    text.split_whitespace().map(str::to_owned).collect()
}

/// "-parallel 4", or nothing for `None`.
fn option(switch: &str, value: Option<u32>) -> String {
    value.map_or(String::new(), |value| format!("{switch} {value}"))
}

/// One further switch for `gbak -c`. None of them names a file or leaves the database incomplete
/// unseen.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RestoreSwitch {
    FixFssData(String),
    FixFssMetadata(String),
    SkipData(String),
    SkipSchemaData(String),
    NoValidity,
    OneAtATime,
    UseAllSpace,
}

impl RestoreSwitch {
    pub fn converts_text(&self) -> bool {
        matches!(self, Self::FixFssData(_) | Self::FixFssMetadata(_))
    }

    /// The switch's words on gbak's command line.
    fn arguments(&self) -> Vec<String> {
        match self {
            Self::FixFssData(charset) => vec!["-fix_fss_data".into(), charset.clone()],
            Self::FixFssMetadata(charset) => vec!["-fix_fss_metadata".into(), charset.clone()],
            Self::SkipData(pattern) => vec!["-skip_data".into(), pattern.clone()],
            Self::SkipSchemaData(pattern) => vec!["-skip_schema_data".into(), pattern.clone()],
            Self::NoValidity => vec!["-no_validity".into()],
            Self::OneAtATime => vec!["-one_at_a_time".into()],
            Self::UseAllSpace => vec!["-use_all_space".into()],
        }
    }
}

/// Every backup gets these switches, because a trigger could reach another database.
pub const BACKUP_GUARDS: &str = "-nodbtriggers";
/// Every restore gets these. Shadows would be made at their original paths, and a read-only copy
/// could not be prepared.
pub const RESTORE_GUARDS: &str = "-k -mode read_write";
/// The switches that make a restore print the time of each index.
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

impl RestoreOptions {
    /// The words for the switches that shape the database, and for the workers.
    pub fn gbak_switches(&self) -> Vec<String> {
        let mut arguments = words(&option("-page_size", self.page_size));
        arguments.extend(words(&option("-buffers", self.page_buffers)));
        arguments.extend(words(&option("-parallel", self.workers)));
        arguments.extend(self.switches.iter().flat_map(RestoreSwitch::arguments));
        arguments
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
    arguments.extend(options.gbak_switches());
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
            RestoreSwitch::SkipSchemaData(pattern) => {
                block = block.text(isc_spb_res_skip_schema_data, pattern)
            }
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

/// A setting in a database's header.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Property {
    Online,
    ReadWrite,
    NotReplica,
    NoAutomaticSweep,
    ForcedWrites(bool),
    PageBuffers(u32),
}

impl Property {
    fn switch(self) -> String {
        match self {
            Self::Online => "-online".into(),
            Self::ReadWrite => "-mode read_write".into(),
            Self::NotReplica => "-replica none".into(),
            Self::NoAutomaticSweep => "-housekeeping 0".into(),
            Self::ForcedWrites(true) => "-write sync".into(),
            Self::ForcedWrites(false) => "-write async".into(),
            Self::PageBuffers(pages) => format!("-buffers {pages}"),
        }
    }

    fn parameters(self) -> ServiceBlock {
        let block = ServiceBlock::new();
        match self {
            Self::Online => block.options(isc_spb_prp_db_online),
            Self::ReadWrite => block.byte(isc_spb_prp_access_mode, isc_spb_prp_am_readwrite),
            Self::NotReplica => block.byte(isc_spb_prp_replica_mode, isc_spb_prp_rm_none),
            Self::NoAutomaticSweep => block.number(isc_spb_prp_sweep_interval, 0),
            Self::ForcedWrites(true) => block.byte(isc_spb_prp_write_mode, isc_spb_prp_wm_sync),
            Self::ForcedWrites(false) => block.byte(isc_spb_prp_write_mode, isc_spb_prp_wm_async),
            Self::PageBuffers(pages) => block.number(isc_spb_prp_page_buffers, pages),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sweep_names_its_workers_both_ways() {
        let job = Job::sweep(Path::new("a"), Some(4));
        assert_eq!(job.tool_line(), "gfix -sweep -parallel 4 -user SYSDBA a");
        let request = [3, 106, 1, 0, b'a', 108, 2, 0, 0, 0, 52, 4, 0, 0, 0];
        assert_eq!(job.service_request().block(), request);
    }

    #[test]
    fn a_backup_fires_no_trigger_and_collects_garbage_only_if_asked() {
        for (collects_garbage, action, low_bits) in [(false, "-b -g", 8), (true, "-b", 0)] {
            let options = BackupOptions {
                workers: None,
                collects_garbage,
            };
            let job = Job::backup(Path::new("a"), Path::new("b"), options);
            assert_eq!(
                job.tool_line(),
                format!("gbak {action} -nodbtriggers -user SYSDBA a b")
            );
            let request = [1, 106, 1, 0, b'a', 5, 1, 0, b'b', 108, low_bits, 0x80, 0, 0];
            assert_eq!(job.service_request().block(), request);
        }
    }

    #[test]
    fn a_restore_makes_no_shadow_and_passes_its_switches_on() {
        let options = RestoreOptions {
            page_size: Some(8192),
            switches: vec![
                RestoreSwitch::NoValidity,
                RestoreSwitch::SkipData("T".to_owned()),
            ],
            ..RestoreOptions::default()
        };
        let job = Job::restore(Path::new("b"), Path::new("a"), &options);
        let line = "gbak -c -k -mode read_write -page_size 8192 -no_validity -skip_data T -user SYSDBA b a";
        assert_eq!(job.tool_line(), line);
        let files: &[u8] = &[2, 106, 1, 0, b'a', 5, 1, 0, b'b'];
        let switches: &[u8] = &[12, 40, 8, 1, 0, b'T', 10, 0, 0x20, 0, 0, 108, 0, 0x26, 0, 0];
        assert_eq!(job.service_request().block(), [files, switches].concat());
    }
}
