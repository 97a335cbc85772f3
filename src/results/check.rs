//! What `fblab check` found. Its JSON is a public contract, and a lab of `compare` stores it too.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::acceptance::Acceptance;
use super::tested::Tested;
use crate::support::words::words;

pub const CHECK_FORMAT: u32 = 1;

words! {
    /// How bad a problem is. The worst comes first.
    pub enum Grade {
        /// The database does not get onto that engine
        StopsRestore = "stops-restore",
        /// The object works on the baseline and fails there
        Breaks = "breaks",
        /// Other values, types or rows
        Changes = "changes",
        /// The object works as restored, and fails or differs once it is compiled again
        BreaksOnAlter = "breaks-on-alter",
        /// Worth knowing
        Note = "note",
    }
}

words! {
    /// Which test showed a problem.
    pub enum ProblemKind {
        RestoreFails = "restore-fails",
        RestoreWarning = "restore-warning",
        InactiveIndex = "inactive-index",
        DataDiffers = "data-differs",
        SequenceDiffers = "sequence-differs",
        Udf = "udf",
        ReservedName = "reserved-name",
        CompileFails = "compile-fails",
        DynamicSqlFails = "dynamic-sql-fails",
        RunFails = "run-fails",
        ResultChanged = "result-changed",
        LoginFails = "login-fails",
        StatementFails = "statement-fails",
        TypeChanged = "type-changed",
        PlanChanged = "plan-changed",
        Configuration = "configuration",
        Suspect = "suspect",
        Ownership = "ownership",
        ExceptionNumber = "exception-number",
        ConstraintChanged = "constraint-changed",
        PrivilegeRevoked = "privilege-revoked",
    }
}

words! {
    /// One thing that a check counts its coverage in.
    pub enum CheckPart {
        Baseline = "baseline",
        Restores = "restores",
        Tables = "tables",
        Sequences = "sequences",
        Sources = "sources",
        DynamicStatements = "dynamic_statements",
        Views = "views",
        ComputedColumns = "computed_columns",
        Routines = "routines",
        Triggers = "triggers",
        Defaults = "defaults",
        Checks = "checks",
        StoredStatements = "stored_statements",
        Rights = "rights",
        Logins = "logins",
        Statements = "statements",
        TracedStatements = "traced_statements",
        ConfigKeys = "config_keys",
    }
}

words! {
    /// What a fix did to an object.
    pub enum ObjectEdit {
        Added = "added",
        Dropped = "dropped",
        Redefined = "redefined",
    }
}

words! {
    /// How a problem of a database with a fix stands to those without it.
    pub enum WithTheFix {
        /// It is there without the fix too
        Remains = "remains",
        /// Without the fix, its object could not be checked or had a worse problem
        Uncovered = "uncovered",
        New = "new",
    }
}

/// The result of checking every database on every engine that has a baseline.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, remote = "Self")]
pub struct CheckRecord {
    pub format: u32,
    /// The check of a lab has none, and neither has one that an earlier release stored.
    #[serde(flatten)]
    pub tested: Option<Tested>,
    /// The worst come first.
    pub problems: Vec<Problem>,
    /// The totals of all databases and engines.
    pub checked: BTreeMap<CheckPart, Coverage>,
    pub unchecked: Vec<Unchecked>,
    pub engines: Vec<CheckedEngine>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub fixes: Vec<CheckedFix>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub migrations: Vec<Migration>,
    /// The programs that connected, as the traces name them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub client_programs: Vec<String>,
    /// Sentences on where fblab did not follow its input as it is written. A lab has its own.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// The check of a lab has none, and goes by the lab's.
    #[serde(skip_serializing_if = "Acceptance::is_empty")]
    pub accept: Acceptance,
}

impl Serialize for CheckRecord {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Self::serialize(self, serializer)
    }
}

/// The record of an earlier release gets its ids here.
impl<'de> Deserialize<'de> for CheckRecord {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut record = Self::deserialize(deserializer)?;
        record.give_ids();
        Ok(record)
    }
}

/// One object that differs between an engine and its baseline.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Problem {
    #[serde(default)]
    pub id: String,
    pub database: String,
    pub engine: String,
    pub grade: Grade,
    pub kind: ProblemKind,
    /// The name of what is at fault, or a configuration key.
    pub object: String,
    /// A few words without a full stop. A report tells all objects with the same cause together.
    pub cause: String,
    /// Whole sentences. They may quote the user's data.
    pub evidence: String,
    pub remedy: String,
    /// Whether it was gone when the check was made again with the suggested configuration.
    #[serde(default)]
    pub cured_by_config: bool,
    /// The name of the known change between versions that is its cause.
    #[serde(default)]
    pub change: Option<String>,
    /// The reason for which it is accepted.
    #[serde(default)]
    pub accepted: Option<String>,
    /// What stands for a statement of the application in the id.
    #[serde(skip)]
    pub statement_key: Option<String>,
    /// The stored source at the place of the fault.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<SourceLines>,
    /// Only a problem of a database with a fix has this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub with_the_fix: Option<WithTheFix>,
    /// The whole text of the application's statement, for a database with a fix.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub statement: Option<String>,
    /// That statement in a form that gave the baseline's answer on the engine.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rewritten: Option<String>,
}

/// What one database's fix does on one engine. What remains or is new is among the problems.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CheckedFix {
    pub database: String,
    pub engine: String,
    /// The names of its files.
    pub scripts: Vec<String>,
    /// The problems without the fix that are gone with it.
    pub cured: Vec<Problem>,
    /// Those that no longer show, and whose object or statement was not compared.
    pub not_proven: Vec<Problem>,
    pub objects: Vec<EditedObject>,
    /// The baseline, if it was also checked with the script that runs before the backup. Problems
    /// with this engine's name are from that check.
    pub old_engine: Option<String>,
    /// What `fblab fix` wrote into its scripts.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<WrittenStep>,
}

/// What the move of one database to one engine needs, besides the backup and the restore.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Migration {
    pub database: String,
    pub engine: String,
    /// The path of a database file, or the path or alias that a backup was made of.
    pub location: Option<String>,
    /// For a backup, this is the user who owns all tables, if there is one.
    pub owner: Option<String>,
    /// The users other than SYSDBA that have grants.
    pub users: Vec<String>,
    pub seconds: UntimedSteps,
}

/// The seconds of steps that ran once, while the copies were made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct UntimedSteps {
    pub fix: Option<f64>,
    pub fix_after: Option<f64>,
    /// Counting the rows of all tables.
    pub baseline_count: Option<f64>,
    pub engine_count: Option<f64>,
}

/// One thing that a script of `fblab fix` does, or offers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WrittenStep {
    pub script: String,
    pub object: String,
    pub change: String,
    /// A sentence on what it does.
    pub work: String,
    /// For a step of `review.sql`: sentences on why it is there.
    pub reason: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EditedObject {
    pub object: String,
    /// Such as `procedure`.
    pub kind: String,
    pub edit: ObjectEdit,
}

/// Some lines of a stored source, which may be that of another object than the problem's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SourceLines {
    pub object: String,
    /// The number of the first. A source's first line is 1.
    pub line: usize,
    pub text: String,
}

/// Something that could be neither cleared nor blamed.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Unchecked {
    #[serde(default)]
    pub id: String,
    pub database: String,
    pub engine: String,
    pub part: CheckPart,
    pub object: String,
    /// The reason reads as the end of a sentence, after "because", and is the same for many
    /// objects.
    pub reason: String,
    /// What holds for this object alone, such as an engine's message.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// Whether the object was checked all the same, with this limit.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_partial: bool,
    /// `Problem` explains these.
    #[serde(default)]
    pub accepted: Option<String>,
    #[serde(skip)]
    pub statement_key: Option<String>,
}

/// How many things of one part were compared on both engines.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Coverage {
    pub checked: usize,
    pub of: usize,
}

/// An engine that was held against its baseline.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CheckedEngine {
    pub name: String,
    pub baseline: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub build: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline_build: Option<String>,
    /// The text of a `firebird.conf` for it.
    pub suggested_config: Option<String>,
}

impl Grade {
    /// By default, `check` exits with 1 for this grade and for worse ones.
    pub const FAILS: Self = Self::Breaks;
    /// This grade and worse ones make every headline "Do not upgrade yet".
    pub const OBJECTS: Self = Self::Changes;
}

impl CheckRecord {
    /// Adds the part of one database on one engine. What holds for the whole server is told only
    /// with its first database.
    pub fn absorb(&mut self, mut part: Self) {
        part.problems.retain(|new| {
            let mut known = self.problems_of(&new.engine);
            new.kind != ProblemKind::Configuration
                || !known.any(|old| old.object == new.object && old.evidence == new.evidence)
        });
        // Each new engine brings the same problems of the old engine with the fix.
        part.problems.retain(|new| {
            new.with_the_fix != Some(WithTheFix::New) || !self.problems.contains(new)
        });
        part.unchecked.retain(|new| {
            let mut known = self.unchecked.iter().filter(|old| old.engine == new.engine);
            new.part != CheckPart::ConfigKeys
                || !known.any(|old| old.object == new.object && old.reason == new.reason)
        });
        self.problems.extend(part.problems);
        self.problems.sort_by_key(|a| a.grade);
        self.unchecked.extend(part.unchecked);
        self.fixes.extend(part.fixes);
        self.migrations.extend(part.migrations);
        for (name, coverage) in part.checked {
            let total = self.checked.entry(name).or_default();
            // All databases have the same keys, but for their own blocks.
            if name == CheckPart::ConfigKeys {
                *total = std::cmp::max_by_key(*total, coverage, |one| one.of);
                continue;
            }
            total.checked += coverage.checked;
            total.of += coverage.of;
        }
    }

    /// Whether there was something of this part, and none of it could be compared.
    pub fn has_compared_none(&self, part: CheckPart) -> bool {
        let coverage = self.checked.get(&part);
        coverage.is_some_and(|coverage| coverage.checked == 0 && coverage.of > 0)
    }

    pub fn has_an_unproven_fix(&self, engine: &str) -> bool {
        let mut fixes = self.fixes.iter();
        fixes.any(|fix| fix.engine == engine && fix.is_unproven())
    }

    pub fn problems_of<'a>(&'a self, engine: &'a str) -> impl Iterator<Item = &'a Problem> + Clone {
        self.problems
            .iter()
            .filter(move |problem| problem.engine == engine)
    }
}

impl Unchecked {
    /// Whether the code ran to its end, and only its result could not be compared.
    pub fn has_run(&self) -> bool {
        self.reason.starts_with("it ran, ")
    }
}

impl CheckedFix {
    /// Whether it may only hide what would speak against the upgrade. The application may call a UDF
    /// that no stored code uses.
    pub fn is_unproven(&self) -> bool {
        let mut all = self.not_proven.iter();
        all.any(|one| one.is_at_least(Grade::OBJECTS) || one.kind == ProblemKind::Udf)
    }
}

impl Problem {
    pub fn is_at_least(&self, grade: Grade) -> bool {
        self.grade <= grade
    }

    pub fn can_be_accepted(&self) -> bool {
        self.grade != Grade::StopsRestore
    }
}
