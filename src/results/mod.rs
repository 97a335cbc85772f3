//! What a lab stores. Field names and values are a public contract; readers accept ones that they
//! do not know.

mod acceptance;
mod accepted_runs;
mod case;
mod check;
mod check_ids;
mod collection;
mod folder;
mod held;
mod ids;
#[cfg(test)]
pub mod incident;
mod inspection;
mod journal;
mod lab;
mod method;
mod note;
mod reason;
mod run;
mod setup;
mod statements;
mod tested;
#[cfg(test)]
mod tests;

pub use crate::host::{Disk, Host};
pub use acceptance::{Acceptance, AcceptedEntry};
pub use case::{Cache, CaseKey, OperationKind, WorkloadRecord};
pub use check::{
    CHECK_FORMAT, CheckPart, CheckRecord, CheckedEngine, CheckedFix, Coverage, EditedObject, Grade,
    Migration, ObjectEdit, Problem, ProblemKind, SourceLines, Unchecked, UntimedSteps, WithTheFix,
    WrittenStep,
};
pub use check_ids::give_problem_ids;
pub use collection::{Collection, MAX_DEPTH, collect_labs};
pub use folder::{
    Evidence, HTML, JOURNAL, LOG, LabFolder, MARKDOWN, MATRIX, OUTPUT, REPORTS, RESULTS,
    dated_folder, refuse_a_bundle, safe_in_a_path,
};
pub use held::HeldLab;
#[cfg(test)]
pub use ids::key_of_sql;
pub use ids::{case_id, key_of_digest, key_of_statement, warning_id};
pub use inspection::{
    Aspect, FailureVerdict, GroupFailures, InspectedStatement, Inspection, NamedChange, RemedyTry,
    ResultCheck, RowDifference, StatementSide, TableReads, TypeChange,
};
pub use journal::{Journal, JournalEntry, LateFlag};
pub use lab::{LabRecord, RESULTS_FORMAT};
pub use method::{
    ALL_LOOKS, AutoRounds, DEFAULT_MARGIN, FIRST_LOOK, LAST_LOOK, MethodRecord, Stopped, Storage,
};
pub use note::{Note, SourceState, not_in_effect};
pub use reason::{Disturbance, LoadTotals, PartnerLoad, Reason, Resource};
pub use run::{
    BystanderWaits, ClientsRecord, Flag, MachineLoad, OthersLoad, RunRecord, RunStatus, Sample,
    StepRecord,
};
pub use setup::{
    ChangeKind, ChangeReason, ConfigChange, CopyMethod, CopyRecord, DatabaseRecord, EngineRecord,
    Generated, TwinCloseness, Unprepared, Via,
};
pub use statements::{
    FailedExecutions, ListedStatement, Listing, MAX_PROFILED_STATEMENTS, MIN_TRACE_COVERAGE,
    NotReplayed, Obstacle, StatementResult, TraceCoverage, TraceLimit, TracedGroup, one_per_line,
};
pub use tested::{FileRole, Tested, TestedFile};
