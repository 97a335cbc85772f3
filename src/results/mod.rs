//! What a lab stores. Field names and values are a public contract; readers accept ones that they
//! do not know.

mod auto_rounds;
mod case;
mod check;
mod collection;
mod completeness;
mod database;
mod disturbance;
mod engine;
mod entry;
mod evidence;
mod folder;
mod held;
#[cfg(test)]
pub mod incident;
mod inspection;
mod journal;
mod journal_reading;
mod lab;
mod loading;
mod method;
mod night;
mod note;
mod reason;
mod run;
mod statements;
#[cfg(test)]
mod tests;
mod trace;
mod twin;

pub use crate::host::{Disk, Host};
pub use auto_rounds::{ALL_LOOKS, AutoRounds, FIRST_LOOK, LAST_LOOK, Stopped};
pub use case::{Cache, CaseKey, OperationKind, WorkloadRecord};
pub use check::{
    CHECK_FORMAT, CheckPart, CheckRecord, CheckedEngine, Coverage, Grade, Problem, ProblemKind,
    Unchecked,
};
pub use collection::{Collection, collect_labs};
pub use database::{CopyMethod, CopyRecord, DatabaseRecord, Generated, Unprepared};
pub use disturbance::{Disturbance, LoadTotals, PartnerLoad, Resource};
pub use engine::{ChangeKind, ChangeReason, ConfigChange, EngineRecord, Via};
pub use entry::{JournalEntry, LateFlag};
pub use evidence::{Evidence, LOG, OUTPUT};
pub use folder::{
    HTML, JOURNAL, LabFolder, MARKDOWN, MATRIX, REPORTS, RESULTS, dated_folder, safe_in_a_path,
};
pub use held::HeldLab;
pub use inspection::{
    Aspect, InspectedStatement, Inspection, NamedChange, RemedyTry, ResultCheck, RowDifference,
    StatementSide, TableReads, TypeChange,
};
pub use journal::Journal;
pub use lab::{LabRecord, RESULTS_FORMAT};
pub use loading::refuse_a_bundle;
pub use method::{DEFAULT_MARGIN, MethodRecord, Storage};
pub use night::{BystanderWaits, ClientsRecord, StepRecord};
pub use note::{Note, SourceState, not_in_effect};
pub use reason::Reason;
pub use run::{Flag, MachineLoad, OthersLoad, RunRecord, RunStatus, Sample};
pub use statements::{
    ListedStatement, Listing, MAX_PROFILED_STATEMENTS, StatementResult, one_per_line,
};
pub use trace::{
    MIN_TRACE_COVERAGE, NotReplayed, Obstacle, TraceCoverage, TraceLimit, TracedGroup,
};
pub use twin::TwinCloseness;
