//! The jobs of gfix and gstat that fblab needs to prepare a copy. Some are measured too.

use std::path::Path;

use super::definition::{Job, Proof, ToolCall, option};
use crate::firebird::constants::{
    isc_action_svc_db_stats, isc_action_svc_properties, isc_action_svc_repair,
    isc_action_svc_validate, isc_spb_prp_access_mode, isc_spb_prp_am_readwrite,
    isc_spb_prp_db_online, isc_spb_prp_page_buffers, isc_spb_prp_replica_mode, isc_spb_prp_rm_none,
    isc_spb_prp_sweep_interval, isc_spb_prp_wm_async, isc_spb_prp_wm_sync, isc_spb_prp_write_mode,
    isc_spb_rpr_full, isc_spb_rpr_mend_db, isc_spb_rpr_par_workers, isc_spb_rpr_sweep_db,
    isc_spb_rpr_validate_db, isc_spb_sts_data_pages, isc_spb_sts_idx_pages,
    isc_spb_sts_record_versions,
};
use crate::firebird::parameters::ServiceBlock;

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

impl Job {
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

    /// The same with the indices.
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
