//! What a stage of a check returns: typed problems, and what it did and did not cover.
//!
//! `wording.rs` turns these into the sentences that a check stores.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::changes::restore_failures::RestoreCause;
use crate::changes::{Change, Diagnosis, Sign, Upgrade, no_udfs, unicode_fss_length};
use crate::firebird::charset::Charset;
use crate::firebird::failure::Failure;
use crate::firebird::gbak_output::{Rejection, Warning};
use crate::firebird::schema::{External, LostRule, Name, ObjectId, RowEvent, Schema};
use crate::firebird::session::Limit;
use crate::firebird::sql::without_strings;
use crate::firebird::status::RequestFailure;
use crate::firebird::versions::defaults::Concern;
use crate::results::{
    CheckPart, Coverage, Grade, ProblemKind, RowDifference, TypeChange, WithTheFix,
};
use crate::trial::Pair;

/// What one or more stages found for one database on one engine.
#[derive(Default, Serialize, Deserialize)]
pub struct Findings {
    pub problems: Vec<Problem>,
    pub coverage: BTreeMap<CheckPart, Coverage>,
    pub gaps: Vec<Gap>,
    /// The statements of each routine, package and trigger that ran in no call which the baseline
    /// accepted.
    pub unproven: Vec<UnprovenStatement>,
}

#[derive(Serialize, Deserialize)]
pub struct UnprovenStatement {
    /// The bytes of the baseline's source that it has, without the statements inside it.
    pub head: Range<usize>,
    pub place: SourcePlace,
    /// Whether it may have run, in code that the baseline cannot compile with marks.
    pub is_unmarked: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Problem {
    pub object: Object,
    pub fault: Fault,
    pub circumstances: Circumstances,
    /// The statement at fault, where that is known better than from the fault's diagnosis.
    pub place: Option<SourcePlace>,
    /// Whether the problem was gone when the suggested configuration was tried.
    pub is_cured: bool,
    /// The change whose workaround cured the problem.
    pub cured_change: Option<&'static Change>,
    /// `results::Problem` explains these.
    pub with_the_fix: Option<WithTheFix>,
    pub rewritten: Option<String>,
}

/// What else was so when a fault showed.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Circumstances {
    /// Whether it shows only once the stored code has been compiled again.
    pub is_after_alter: bool,
    /// Whether it showed in READ COMMITTED, and not in SNAPSHOT.
    pub is_in_read_committed: bool,
    /// The connection's character set, if not UTF8.
    pub charset: Option<Charset>,
    /// The user, if not SYSDBA.
    pub user: Option<String>,
    /// Whether the result comes from the system tables, which differ between any two versions.
    pub reads_system_tables: bool,
    /// Whether a UDF and what a fix puts in its place differ only for a NULL that fblab made up.
    pub is_only_for_null: bool,
    /// Whether it showed only in a call that a check without the fix does not make.
    pub is_for_edge_values: bool,
}

/// Some lines of a stored source.
#[derive(Clone, Serialize, Deserialize)]
pub struct SourcePlace {
    pub object: ObjectId,
    /// The first line of the source is 1.
    pub line: usize,
    pub text: String,
}

/// Something that could be neither cleared nor blamed. `results::Unchecked` explains the fields.
#[derive(Serialize, Deserialize)]
pub struct Gap {
    pub part: CheckPart,
    pub object: Object,
    pub reason: String,
    pub detail: Option<String>,
    /// Whether the object counts as checked all the same.
    pub is_partial: bool,
}

/// What a problem or a gap is about.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Object {
    Database(String),
    Stored(ObjectId),
    /// A routine, a trigger or an index in a message of gbak, which does not say which.
    NamedByGbak(String),
    /// A script, a trace or a configuration file as a whole.
    File(String),
    Statement {
        file: String,
        line: usize,
        /// What stands for the statement in an id.
        key: String,
    },
    Login(String),
    Exception(String),
    /// A key of the configuration.
    Key(String),
}

/// What is wrong with an object, with all that shows it. The faults of other stages than running the
/// code are not stored.
#[derive(Serialize, Deserialize)]
pub enum Fault {
    #[serde(skip)]
    Rejected {
        rejection: Rejection,
        cause: RestoreCause,
        sides: Sides,
        long_values: Vec<LongValues>,
        /// Whether the object is an index on a UDF that the upgrade loses.
        is_lost_udf: bool,
    },
    #[serde(skip)]
    RestoreStops {
        failure: Failure,
        sides: Sides,
    },
    RestoreWarning {
        warning: Warning,
        sides: Sides,
    },
    InactiveIndex {
        table: Name,
        is_active_on_the_baseline: bool,
        is_missing: bool,
    },
    MissingTable,
    /// The engine's message.
    UnreadableTable(String),
    OtherRowCount(Pair<u64>),
    OtherStoredValues(Vec<LongValues>),
    /// A fix drops this table or column, which had values in this many rows.
    DroppedData(u64),
    /// A fix drops or changes this constraint, or revokes this privilege.
    #[serde(skip)]
    LostRule(LostRule),
    OtherSequenceValue {
        baseline: String,
        /// `None` if the sequence is missing.
        engine: Option<String>,
    },
    /// The object is native code that the engine cannot load, or needs such code.
    NotLoaded {
        routine: ObjectId,
        external: External,
        /// The engine's error, if the object is that routine itself.
        error: Option<RequestFailure>,
        sides: Sides,
        /// Whether the routine is used, and works in production.
        is_lost: bool,
        change: Option<&'static Change>,
    },
    /// The database's owner cannot create a table once SYSDBA has restored it.
    LostOwnership {
        owner: String,
        /// Whether the user is only known to own all tables.
        is_inferred: bool,
        failure: RequestFailure,
    },
    OtherExceptionNumber {
        original: u32,
        restored: u32,
    },
    /// Dialect 1 cannot name the object any more.
    ReservedName(String),
    Fails {
        action: Action,
        failure: RequestFailure,
        diagnosis: Option<Diagnosis>,
        /// The other object that the error comes from.
        origin: Option<ObjectId>,
    },
    /// A statement calls a UDF that the upgrade loses. The lab's baseline may lack it too.
    CallsLostUdf {
        action: Action,
        failure: RequestFailure,
    },
    FailsOnBaseline {
        action: Action,
        failure: RequestFailure,
    },
    /// The baseline refuses a call, and code that a fix has rewritten does not, or not in that way.
    LostError {
        action: Action,
        baseline: RequestFailure,
        engine: Option<RequestFailure>,
    },
    /// Only the engine exceeds a limit, and the baseline is far within it.
    Hangs {
        action: Action,
        limit: Limit,
        baseline_seconds: f64,
    },
    EndlessLogin(Limit),
    /// The connection of a script or a trace fails.
    #[serde(skip)]
    ConnectionFails(Failure),
    OtherResult {
        action: Action,
        rows: Pair<u64>,
        is_only_the_order: bool,
        difference: Option<RowDifference>,
        diagnosis: Option<Diagnosis>,
    },
    /// A statement that no call reached has the sign of a change, and does not run by itself.
    Untried {
        action: Action,
        diagnosis: Diagnosis,
    },
    OtherTypes {
        sql: String,
        types: Vec<TypeChange>,
        diagnosis: Option<Diagnosis>,
    },
    /// The application's client fails on a type that it does not know.
    UnreadableTypes {
        sql: String,
        types: Vec<TypeChange>,
    },
    OtherPlan {
        sql: String,
        plans: Pair<String>,
    },
    /// The text alone shows a change. The fields are those of its `Sign::Source`.
    InSource {
        sql: String,
        diagnosis: Diagnosis,
        kind: ProblemKind,
        grade: Grade,
        evidence: String,
    },
    #[serde(skip)]
    Configuration(KeyProblem),
}

/// A problem of one key of the configuration. Each rule in `config/rules.rs` has its own words.
pub struct KeyProblem {
    pub key: String,
    pub grade: Grade,
    /// For a new default that the site never set: what an application must have to meet it.
    pub concern: Option<Concern>,
    pub cause: String,
    pub evidence: String,
    pub remedy: String,
}

/// Where something went wrong.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Sides {
    Engine,
    Both,
    Baseline,
}

/// What fblab tried.
#[derive(Clone, Serialize, Deserialize)]
pub enum Action {
    /// Compiling the object's source again.
    Compile,
    /// Preparing the text of the EXECUTE STATEMENT at this line of the object.
    DynamicStatement { line: usize },
    /// Preparing a statement of the application, or executing one of its trace.
    Statement(String),
    /// A statement of fblab's own that loads or runs stored code.
    Call(String),
    RowChange {
        event: RowEvent,
        table: Name,
        sql: String,
    },
    /// Executing the statement at this line of the object by itself.
    Alone { line: usize, is_reached: bool },
    /// Preparing a call of the object as this user.
    CallAs(String),
    /// Logging in as this user, and committing.
    Login(String),
}

/// The values of a column in UNICODE_FSS that are longer than the column.
#[derive(Clone, Serialize, Deserialize)]
pub struct LongValues {
    pub column: String,
    pub length: u32,
    pub longest: u32,
    pub count: u64,
}

impl Problem {
    pub fn new(object: impl Into<Object>, fault: Fault) -> Self {
        Self {
            object: object.into(),
            fault,
            circumstances: Circumstances::default(),
            place: None,
            is_cured: false,
            cured_change: None,
            with_the_fix: None,
            rewritten: None,
        }
    }

    pub fn grade(&self) -> Grade {
        match self.fault.grade() {
            _ if self.circumstances.reads_system_tables => Grade::Note,
            Grade::Changes if self.circumstances.is_only_for_null => Grade::Note,
            grade if self.circumstances.is_after_alter => grade.max(Grade::BreaksOnAlter),
            grade => grade,
        }
    }

    pub fn diagnosis(&self) -> Option<&Diagnosis> {
        match &self.fault {
            Fault::Fails { diagnosis, .. }
            | Fault::OtherResult { diagnosis, .. }
            | Fault::OtherTypes { diagnosis, .. } => diagnosis.as_ref(),
            Fault::Untried { diagnosis, .. } | Fault::InSource { diagnosis, .. } => Some(diagnosis),
            _ => None,
        }
    }

    /// The place for the diagnosis of an unexplained problem of SQL that the new engine has compiled.
    fn open_diagnosis(&mut self) -> Option<&mut Option<Diagnosis>> {
        let is_compiled_anew = self.circumstances.is_after_alter
            || self.fault.kind() == ProblemKind::CompileFails
            || matches!(self.object, Object::Statement { .. });
        match &mut self.fault {
            Fault::Fails { diagnosis, .. }
            | Fault::OtherResult { diagnosis, .. }
            | Fault::OtherTypes { diagnosis, .. }
                if is_compiled_anew && diagnosis.is_none() =>
            {
                Some(diagnosis)
            }
            _ => None,
        }
    }

    /// The known change that its signs show.
    pub fn change(&self) -> Option<&'static Change> {
        match &self.fault {
            Fault::CallsLostUdf { failure, .. } => Some(no_udfs::change_behind(&failure.status)),
            Fault::NotLoaded { change, .. } => *change,
            _ if !self.long_values().is_empty() => Some(&unicode_fss_length::CHANGE),
            _ => self.diagnosis()?.change(),
        }
    }

    /// The known changes that may be its cause.
    pub fn changes(&self) -> Vec<&'static Change> {
        let fitting = self
            .diagnosis()
            .map(|diagnosis| diagnosis.changes().to_vec());
        fitting.unwrap_or_else(|| Vec::from_iter(self.change()))
    }

    pub fn long_values(&self) -> &[LongValues] {
        match &self.fault {
            Fault::Rejected { long_values, .. } | Fault::OtherStoredValues(long_values) => {
                long_values
            }
            _ => &[],
        }
    }

    /// The stored object and the line of its source at which the problem is, where that is known.
    pub fn line(&self) -> Option<(&ObjectId, usize)> {
        let own = match &self.object {
            Object::Stored(id) => Some(id),
            _ => None,
        };
        let found = self.diagnosis().and_then(|one| one.place.as_ref());
        match (&self.fault, &self.place, found) {
            (
                Fault::Fails {
                    action: Action::DynamicStatement { line },
                    ..
                },
                ..,
            ) => Some((own?, *line)),
            (_, Some(place), _) => Some((&place.object, place.line)),
            (_, _, Some(place)) => Some((place.object.as_ref().or(own)?, place.line)),
            _ => None,
        }
    }

    /// The text of the application's statement that it is about.
    pub fn statement(&self) -> Option<&str> {
        match &self.fault {
            _ if !matches!(self.object, Object::Statement { .. }) => None,
            Fault::Fails { action, .. }
            | Fault::CallsLostUdf { action, .. }
            | Fault::Hangs { action, .. }
            | Fault::OtherResult { action, .. } => action.sql(),
            Fault::OtherTypes { sql, .. }
            | Fault::UnreadableTypes { sql, .. }
            | Fault::OtherPlan { sql, .. }
            | Fault::InSource { sql, .. } => Some(sql),
            _ => None,
        }
    }

    /// Whether it showed without running the code.
    pub fn is_found_in_the_text(&self) -> bool {
        matches!(self.fault, Fault::InSource { .. } | Fault::Untried { .. })
            || self.fault.kind() == ProblemKind::DynamicSqlFails
    }

    pub fn is_found_alone(&self) -> bool {
        let (Fault::Fails { action, .. } | Fault::OtherResult { action, .. }) = &self.fault else {
            return false;
        };
        matches!(action, Action::Alone { .. })
    }
}

impl Action {
    pub fn sql(&self) -> Option<&str> {
        match self {
            Self::Statement(sql) | Self::Call(sql) | Self::RowChange { sql, .. } => Some(sql),
            _ => None,
        }
    }

    /// For code that reads a password.
    pub fn without_strings(mut self) -> Self {
        if let Self::Call(sql) | Self::RowChange { sql, .. } = &mut self {
            *sql = without_strings(sql);
        }
        self
    }
}

impl Findings {
    pub fn add(&mut self, object: impl Into<Object>, fault: Fault) {
        self.problems.push(Problem::new(object, fault));
    }

    pub fn add_key_problem(&mut self, problem: KeyProblem) {
        self.add(
            Object::Key(problem.key.clone()),
            Fault::Configuration(problem),
        );
    }

    /// Adds a problem for each known change that the object's text shows with no engine. A statement
    /// with another meaning is only a suspect, as a lab or a replay shows what it then gives.
    pub fn search_source(
        &mut self,
        upgrade: Upgrade,
        schema: &Schema,
        object: impl Into<Object>,
        text: &str,
    ) {
        let object = object.into();
        let (kind, grade) = match object {
            Object::Stored(_) => (ProblemKind::ResultChanged, Grade::BreaksOnAlter),
            _ => (ProblemKind::Suspect, Grade::Note),
        };
        let by_schema = upgrade.find_by_schema(text, schema);
        let by_schema = by_schema.map(|(diagnosis, evidence)| (diagnosis, kind, grade, evidence));
        for (diagnosis, kind, grade, evidence) in
            upgrade.find_in_source(text).into_iter().chain(by_schema)
        {
            self.add(
                object.clone(),
                Fault::InSource {
                    sql: text.to_owned(),
                    diagnosis,
                    kind,
                    grade,
                    evidence: evidence.to_owned(),
                },
            );
        }
    }

    /// Drops each problem from a text that running the same object has shown as well. Where the SQL has
    /// another meaning now, that is the cause of what the run could not explain.
    pub fn merge_texts_with_runs(&mut self) {
        let is_in_source = |one: &mut Problem| matches!(one.fault, Fault::InSource { .. });
        let in_texts: Vec<Problem> = self.problems.extract_if(.., is_in_source).collect();
        let mut unshown = Vec::new();
        for in_text in in_texts {
            let mut signs = in_text.change().into_iter().flat_map(|change| change.signs);
            let has_another_meaning = signs.any(|sign| matches!(sign, Sign::Schema { .. }));
            let mut is_shown = false;
            for own in self
                .problems
                .iter_mut()
                .filter(|one| one.object == in_text.object)
            {
                if has_another_meaning && let Some(diagnosis) = own.open_diagnosis() {
                    *diagnosis = in_text.diagnosis().cloned();
                }
                let is_of_its_kind =
                    has_another_meaning || own.fault.kind() == in_text.fault.kind();
                is_shown |= is_of_its_kind
                    && own.change() == in_text.change()
                    && own.grade() <= in_text.grade();
            }
            unshown.extend((!is_shown).then_some(in_text));
        }
        self.problems.extend(unshown);
    }

    /// Counts things that were compared on both engines, whatever that showed.
    pub fn checked(&mut self, part: CheckPart, count: usize) {
        let coverage = self.coverage.entry(part).or_default();
        coverage.checked += count;
        coverage.of += count;
    }

    /// Counts and lists one thing that was not compared.
    pub fn unchecked(
        &mut self,
        part: CheckPart,
        object: impl Into<Object>,
        reason: &str,
        detail: Option<String>,
    ) {
        self.coverage.entry(part).or_default().of += 1;
        self.gaps.push(Gap {
            is_partial: false,
            ..Gap::partial(part, object.into(), reason, detail)
        });
    }

    /// Lists a limit of something that is counted elsewhere.
    pub fn partly_checked(
        &mut self,
        part: CheckPart,
        object: impl Into<Object>,
        reason: &str,
        detail: Option<String>,
    ) {
        self.gaps
            .push(Gap::partial(part, object.into(), reason, detail));
    }

    pub fn unproven_in(&self, object: &ObjectId) -> impl Iterator<Item = &UnprovenStatement> {
        let all = self.unproven.iter();
        all.filter(move |one| one.place.object == *object)
    }

    pub fn extend(&mut self, more: Self) {
        self.problems.extend(more.problems);
        self.gaps.extend(more.gaps);
        self.unproven.extend(more.unproven);
        for (part, coverage) in more.coverage {
            let total = self.coverage.entry(part).or_default();
            total.checked += coverage.checked;
            total.of += coverage.of;
        }
    }
}

impl UnprovenStatement {
    /// Whether it is the statement of a problem at this line. A line may have several.
    pub fn stands_for(&self, problem: &Problem, line: usize) -> bool {
        let SourcePlace {
            line: first, text, ..
        } = &self.place;
        if let Some(place) = &problem.place {
            return (place.line, &place.text) == (*first, text);
        }
        let found = problem.diagnosis().and_then(|one| one.place.as_ref());
        let word = match &problem.fault {
            Fault::Fails {
                action: Action::DynamicStatement { .. },
                ..
            } => "STATEMENT",
            _ => found.map_or("", |place| &place.word),
        };
        let own_line = line
            .checked_sub(*first)
            .and_then(|index| text.lines().nth(index));
        own_line.is_some_and(|text| text.to_uppercase().contains(word))
    }
}

impl Gap {
    fn partial(part: CheckPart, object: Object, reason: &str, detail: Option<String>) -> Self {
        Self {
            part,
            object,
            reason: reason.to_owned(),
            detail,
            is_partial: true,
        }
    }
}

impl Sides {
    /// For something that went wrong on the engine.
    pub fn of_the_engine(is_on_the_baseline_too: bool) -> Self {
        if is_on_the_baseline_too {
            Self::Both
        } else {
            Self::Engine
        }
    }
}

impl Fault {
    fn grade(&self) -> Grade {
        match self {
            Self::Rejected { sides, .. } | Self::RestoreStops { sides, .. }
                if *sides != Sides::Baseline =>
            {
                Grade::StopsRestore
            }
            Self::Fails {
                action: Action::Compile,
                ..
            } => Grade::BreaksOnAlter,
            Self::OtherRowCount(rows) if rows.engine < rows.baseline => Grade::Breaks,
            Self::MissingTable
            | Self::UnreadableTable(_)
            | Self::OtherSequenceValue { engine: None, .. }
            | Self::NotLoaded { is_lost: true, .. }
            | Self::ReservedName(_)
            | Self::Fails { .. }
            | Self::CallsLostUdf { .. }
            | Self::Hangs { .. }
            | Self::EndlessLogin(_)
            | Self::ConnectionFails(_)
            | Self::UnreadableTypes { .. } => Grade::Breaks,
            Self::InactiveIndex {
                is_active_on_the_baseline: true,
                ..
            }
            | Self::OtherRowCount(_)
            | Self::OtherStoredValues(_)
            | Self::DroppedData(_)
            | Self::LostRule(_)
            | Self::LostError { .. }
            | Self::OtherSequenceValue { .. }
            | Self::OtherResult { .. }
            | Self::LostOwnership { .. }
            | Self::OtherTypes { .. } => Grade::Changes,
            Self::InSource { grade, .. } => *grade,
            // What fails because of a warning has a problem of its own.
            Self::RestoreWarning { .. }
            | Self::Rejected { .. }
            | Self::RestoreStops { .. }
            | Self::InactiveIndex { .. }
            | Self::NotLoaded { .. }
            | Self::FailsOnBaseline { .. }
            | Self::Untried { .. }
            | Self::OtherExceptionNumber { .. }
            | Self::OtherPlan { .. } => Grade::Note,
            Self::Configuration(problem) => problem.grade,
        }
    }

    pub fn kind(&self) -> ProblemKind {
        match self {
            Self::Rejected { .. } | Self::RestoreStops { .. } => ProblemKind::RestoreFails,
            Self::RestoreWarning { .. } => ProblemKind::RestoreWarning,
            Self::InactiveIndex { .. } => ProblemKind::InactiveIndex,
            Self::MissingTable
            | Self::UnreadableTable(_)
            | Self::OtherRowCount(_)
            | Self::DroppedData(_)
            | Self::OtherStoredValues(_) => ProblemKind::DataDiffers,
            Self::LostRule(LostRule::Constraint { .. }) => ProblemKind::ConstraintChanged,
            Self::LostRule(LostRule::Privilege) => ProblemKind::PrivilegeRevoked,
            Self::OtherSequenceValue { .. } => ProblemKind::SequenceDiffers,
            Self::NotLoaded { .. } | Self::CallsLostUdf { .. } => ProblemKind::Udf,
            Self::ReservedName(_) => ProblemKind::ReservedName,
            Self::Fails { action, .. } | Self::FailsOnBaseline { action, .. } => match action {
                Action::Compile => ProblemKind::CompileFails,
                Action::DynamicStatement { .. } => ProblemKind::DynamicSqlFails,
                Action::Statement(_) => ProblemKind::StatementFails,
                Action::Login(_) => ProblemKind::LoginFails,
                Action::Call(_)
                | Action::RowChange { .. }
                | Action::Alone { .. }
                | Action::CallAs(_) => ProblemKind::RunFails,
            },
            Self::Hangs { .. } => ProblemKind::RunFails,
            Self::EndlessLogin(_) => ProblemKind::LoginFails,
            Self::ConnectionFails(_) => ProblemKind::StatementFails,
            Self::LostOwnership { .. } => ProblemKind::Ownership,
            Self::OtherExceptionNumber { .. } => ProblemKind::ExceptionNumber,
            Self::Untried { .. } => ProblemKind::Suspect,
            Self::OtherResult { .. } | Self::LostError { .. } => ProblemKind::ResultChanged,
            Self::OtherTypes { .. } | Self::UnreadableTypes { .. } => ProblemKind::TypeChanged,
            Self::OtherPlan { .. } => ProblemKind::PlanChanged,
            Self::InSource { kind, .. } => *kind,
            Self::Configuration(_) => ProblemKind::Configuration,
        }
    }
}

impl Object {
    pub fn statement_key(&self) -> Option<String> {
        match self {
            Self::Statement { key, .. } => Some(key.clone()),
            _ => None,
        }
    }

    /// Whether `other` is this object, a member of it, or the script that it stands in.
    pub fn overlaps(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Stored(own), Self::Stored(other)) => {
                own.name == other.name && (own.member.is_none() || own.member == other.member)
            }
            (Self::Statement { file, .. }, Self::File(other)) => file == other,
            _ => self == other,
        }
    }
}

impl From<ObjectId> for Object {
    fn from(id: ObjectId) -> Self {
        Self::Stored(id)
    }
}

impl From<&ObjectId> for Object {
    fn from(id: &ObjectId) -> Self {
        Self::Stored(id.clone())
    }
}

impl fmt::Display for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Stored(id) => id.fmt(f),
            Self::Statement { file, line, .. } => write!(f, "{file}:{line}"),
            Self::Database(name)
            | Self::NamedByGbak(name)
            | Self::File(name)
            | Self::Login(name)
            | Self::Exception(name)
            | Self::Key(name) => f.write_str(name),
        }
    }
}
