//! The cause, the evidence and the remedy of each fault, as sentences.

use itertools::Itertools;

use super::quoting::{kind_of, message_of, place_of, quoted, subject, unknown_cause};
use crate::analysis::{UNKNOWN_CHANGE, differing_rows, effects_on_clients, other_types};
use crate::changes::restore_failures::{self, RestoreCause};
use crate::changes::{
    Change, Diagnosis, extended_types, no_udfs, reserved_word, udf_hides_built_in,
    unicode_fss_length,
};
use crate::check::problem::{Action, Circumstances, Fault, LongValues, Object, Problem, Sides};
use crate::firebird::gbak_output::{Rejected, Rejection};
use crate::firebird::schema::{External, LostRule, ObjectId, library_name};
use crate::firebird::status::RequestFailure;
use crate::firebird::versions::Series;
use crate::results::{TypeChange, WithTheFix};
use crate::support::units::{counted, grouped, seconds};

pub const ON_BOTH: &str = " The same happens on the baseline.";
const AN_UPGRADE_IS_A_RESTORE: &str = " It still matters, because an upgrade needs a restore.";
const CORRECT_THE_FIX: &str = "Correct the fix, so that this works as it does in production.";
const TRY_IT_IN_PRODUCTION: &str = "This fits none of the changes that fblab knows, and fblab does not \
    run production's version. Try it there with isql. If it fails there too, accept it.";
const COMPARE_THE_ROWS: &str = "Export the table on both engines and compare the rows. Look at the \
    warnings of the restore, at `restore_switches` and at `prepare`.";

/// The words for one problem. `results::Problem` explains them.
pub struct Text {
    pub cause: String,
    pub evidence: String,
    pub remedy: String,
    pub change: Option<&'static Change>,
}

impl Text {
    fn new(cause: &str, evidence: String, remedy: &str) -> Self {
        Self {
            cause: cause.to_owned(),
            evidence,
            remedy: remedy.to_owned(),
            change: None,
        }
    }

    fn of_restore(cause: RestoreCause, evidence: String) -> Self {
        Self::new(cause.words, evidence, cause.remedy)
    }

    fn of_change(change: &'static Change, evidence: String) -> Self {
        Self::new(change.cause, evidence, change.remedy).naming(Some(change))
    }

    fn naming(self, change: Option<&'static Change>) -> Self {
        Self { change, ..self }
    }

    /// The same evidence, with the cause and the remedy of the known change if there is one.
    fn explained_by(self, diagnosis: Option<&Diagnosis>) -> Self {
        let Some(diagnosis) = diagnosis else {
            return self;
        };
        Self::new(&diagnosis.cause(), self.evidence, &diagnosis.remedy()).naming(diagnosis.change())
    }

    /// A plan and a type keep their own words, which are about one statement.
    fn explained_by_its_cure(self, change: &'static Change, fault: &Fault) -> Self {
        match fault {
            Fault::Fails { .. } | Fault::Hangs { .. } | Fault::OtherResult { .. } => {
                Self::of_change(change, self.evidence)
            }
            _ => self.naming(Some(change)),
        }
    }

    fn under(mut self, circumstances: &Circumstances) -> Self {
        if let Some(user) = &circumstances.user {
            self.evidence += &format!(" The user was {user}.");
        }
        if let Some(charset) = &circumstances.charset {
            self.evidence += &format!(" The connection's character set was {charset}.");
        }
        if circumstances.is_in_read_committed {
            self.evidence += " This happens in READ COMMITTED.";
        }
        if circumstances.is_after_alter {
            self.evidence += " Right after the restore, the code works as before. The problem appears when the code is compiled again, even by an ALTER with the same text.";
        }
        if circumstances.reads_system_tables {
            self.cause = "Code that reads the system tables gives another result".to_owned();
            self.remedy = "Nothing, unless the application relies on those rows. Each version has other system tables.".to_owned();
        }
        if circumstances.is_only_for_null {
            self.cause = "What replaces a UDF gives another result for NULL".to_owned();
            self.remedy = "Unless the UDF never gets a NULL, use COALESCE on the arguments. A UDF mostly takes NULL for 0 or for an empty text.".to_owned();
        }
        if self.change.is_some_and(Change::has_no_old_engine) {
            self.evidence +=
                " fblab cannot run Firebird 2.5, and takes its behaviour from the release notes.";
        }
        self
    }
}

/// Describes the faults of one engine, with its name and its baseline's.
pub struct FaultWords<'a> {
    pub baseline: &'a str,
    pub engine: &'a str,
    pub older_production: Option<u32>,
}

impl FaultWords<'_> {
    pub fn of_problem(&self, problem: &Problem) -> Text {
        let mut text = self.text(&problem.object, &problem.fault);
        if let Some(change) = problem.cured_change.filter(|_| text.change.is_none()) {
            text = text.explained_by_its_cure(change, &problem.fault);
        }
        if problem.with_the_fix == Some(WithTheFix::New)
            && text.change.is_none()
            && problem.changes().is_empty()
        {
            text.remedy = CORRECT_THE_FIX.to_owned();
            if let Fault::OtherStoredValues(_) = problem.fault {
                text.cause = "The fix changes stored values".to_owned();
            }
        }
        text.under(&problem.circumstances)
    }

    fn text(&self, object: &Object, fault: &Fault) -> Text {
        let (baseline, engine) = (self.baseline, &self.engine_side());
        match fault {
            Fault::Rejected {
                rejection,
                cause,
                sides,
                long_values,
                is_lost_udf,
            } => {
                let text = self.rejection(rejection, *cause, *sides, long_values);
                let change = text.change.or(is_lost_udf.then_some(&no_udfs::CHANGE));
                text.naming(change)
            }
            Fault::RestoreStops { failure, sides } => {
                let mut evidence =
                    format!("The restore on {} stops: {failure}.", self.name(*sides));
                if *sides == Sides::Both {
                    evidence = evidence + ON_BOTH + AN_UPGRADE_IS_A_RESTORE;
                }
                let cause = restore_failures::cause_of_failure(&failure.messages, false);
                Text::of_restore(cause, evidence)
            }
            Fault::RestoreWarning { warning, sides } => {
                let also = if *sides == Sides::Both { ON_BOTH } else { "" };
                let cause = restore_failures::cause_of_warning(&warning.messages);
                Text::of_restore(cause, format!("gbak warns on {engine}: {warning}.{also}"))
            }
            Fault::InactiveIndex {
                table,
                is_active_on_the_baseline,
                is_missing,
            } => {
                let state = if *is_missing { "missing" } else { "inactive" };
                let evidence = format!("This index of {table} is {state} on {engine}.");
                inactive_index(*is_active_on_the_baseline, evidence)
            }
            Fault::MissingTable => Text::new(
                "a table is missing",
                format!("There is no such table on {engine}."),
                COMPARE_THE_ROWS,
            ),
            Fault::UnreadableTable(message) => Text::new(
                "a table can no longer be read",
                format!("{engine} says: {message}."),
                COMPARE_THE_ROWS,
            ),
            Fault::OtherRowCount(rows) => {
                let cause = if rows.engine < rows.baseline {
                    "rows were lost"
                } else {
                    "a table has more rows"
                };
                let [old, new] = rows.map(|count| counted(count as usize, "row")).both();
                let evidence = format!("The table has {old} on {baseline}, and {new} on {engine}.");
                Text::new(cause, evidence, COMPARE_THE_ROWS)
            }
            Fault::OtherStoredValues(long_values) => other_stored_values(long_values),
            Fault::DroppedData(rows) => Text::new(
                "the fix drops data",
                format!(
                    "This {} has values in {} on {baseline}. The fix drops it, and adds none with the same values.",
                    kind_of(object),
                    counted(*rows as usize, "row")
                ),
                CORRECT_THE_FIX,
            ),
            Fault::LostRule(rule) => self.lost_rule(rule),
            Fault::LostError {
                action,
                baseline: old,
                engine: new,
            } => {
                let now = match new {
                    Some(new) => format!("On {engine} it fails with: {}", message_of(new)),
                    None => format!("On {engine} it works"),
                };
                let (subject, message) = (subject(object, action), message_of(old));
                Text::new(
                    "Stored code no longer raises its error",
                    format!("{subject} fails on {baseline}: {message}. {now}."),
                    CORRECT_THE_FIX,
                )
            }
            Fault::OtherSequenceValue {
                baseline: old,
                engine: new,
            } => self.other_sequence_value(old, new.as_deref()),
            Fault::NotLoaded {
                routine,
                external,
                error,
                sides,
                change,
                ..
            } => {
                let mut text = self.not_loaded(object, routine, external, error.as_ref(), *sides);
                if *change == Some(&udf_hides_built_in::CHANGE) {
                    text.remedy = no_udfs::remedy_for_a_hidden_built_in(
                        &external.module,
                        &external.entry_point,
                    );
                }
                text.naming(*change)
            }
            Fault::LostOwnership {
                owner,
                is_inferred,
                failure,
            } => {
                let claim = match is_inferred {
                    true => {
                        "owns all tables, and so most likely the database. A backup does not name the owner"
                    }
                    false => "owns the database",
                };
                Text::new(
                    "Whoever restores a database becomes its owner",
                    format!(
                        "{owner} {claim}. After a restore by SYSDBA, {owner} cannot create a table. {engine} says: {}.",
                        message_of(failure)
                    ),
                    &format!(
                        "Restore it as {owner}, with `gbak -c -user {owner}`. Or grant {owner} the rights that it needs, as with GRANT CREATE TABLE."
                    ),
                )
            }
            Fault::OtherExceptionNumber { original, restored } => Text::new(
                "A restore gives exceptions new numbers",
                format!(
                    "The exception has the number {original} in your database, and {restored} after a restore."
                ),
                "Nothing, unless the application tells exceptions apart by the number in their message. If it does, let it use their names.",
            ),
            Fault::ReservedName(word) => self.reserved_name(object, word),
            Fault::Fails {
                action,
                failure,
                diagnosis,
                origin,
            } => self.failure(object, action, failure, diagnosis.as_ref(), origin.as_ref()),
            Fault::CallsLostUdf { action, failure } => {
                let (subject, message) = (subject(object, action), message_of(failure));
                let evidence = format!("{subject} fails. {engine} says: {message}.");
                Text::of_change(no_udfs::change_behind(&failure.status), evidence)
            }
            Fault::FailsOnBaseline { action, failure } => self.old_failure(object, action, failure),
            Fault::Hangs {
                action,
                limit,
                baseline_seconds,
            } => Text::new(
                "Stored code no longer ends in time",
                format!(
                    "{} takes {} on {baseline}, and exceeds {limit} on {engine}.",
                    subject(object, action),
                    seconds(*baseline_seconds)
                ),
                "Time the call in a lab, which tries the known remedies, or give a longer \
                 --timeout.",
            ),
            Fault::EndlessLogin(limit) => Text::new(
                "A login no longer ends in time",
                format!(
                    "{object} can log in and commit on {baseline}, and twice exceeded {limit} on \
                     {engine}."
                ),
                "Time the code of the database triggers in a lab, or give a longer --timeout.",
            ),
            Fault::ConnectionFails(failure) => Text::new(
                "The application's connection fails",
                format!("The connection works on {baseline}. On {engine}, {failure}."),
                "Check its user, its role and its character set on the new engine.",
            ),
            Fault::OtherResult {
                action,
                rows,
                is_only_the_order,
                difference,
                diagnosis,
            } => {
                let mut evidence = subject(object, action);
                if *is_only_the_order {
                    evidence += &format!(" gives its rows in another order than on {baseline}");
                } else if difference
                    .as_ref()
                    .is_some_and(|found| found.place.is_some())
                {
                    evidence += &format!(" makes other changes than on {baseline}");
                } else if rows.baseline == rows.engine {
                    evidence += &format!(" gives other values than on {baseline}");
                } else {
                    let new = counted(rows.engine as usize, "row");
                    evidence += &format!(" gives {new} instead of {}", grouped(rows.baseline));
                }
                let rows = difference
                    .as_ref()
                    .map(|found| differing_rows(found, baseline, engine));
                if let Some(rows) = rows.filter(|rows| !rows.is_empty()) {
                    evidence += &format!(": {rows}");
                }
                evidence += &format!(".{}", place_of(object, diagnosis.as_ref()));
                let cause = match object {
                    Object::Statement { .. } => "A statement gives another result",
                    _ => "Stored code gives another result",
                };
                Text::new(cause, evidence, UNKNOWN_CHANGE).explained_by(diagnosis.as_ref())
            }
            Fault::Untried { action, diagnosis } => {
                let evidence = format!(
                    "{} could not be tried, so this is not confirmed.{}",
                    subject(object, action),
                    place_of(object, Some(diagnosis))
                );
                let text = Text::new("", evidence, "").explained_by(Some(diagnosis));
                let cause = format!(
                    "Code that did not run may meet a known change: {}",
                    text.cause
                );
                Text { cause, ..text }
            }
            Fault::OtherTypes {
                sql,
                types,
                diagnosis,
            } => other_result_types(sql, types).explained_by(diagnosis.as_ref()),
            Fault::UnreadableTypes { sql, types } => {
                let evidence = format!(
                    "{} Clients that were built for Firebird 3.0 or earlier fail with \"Data type \
                     unknown\".",
                    other_result_types(sql, types).evidence
                );
                Text::of_change(&extended_types::CHANGE, evidence)
            }
            Fault::OtherPlan { sql, plans } => Text::new(
                "A statement has another plan",
                format!(
                    "{} has {} instead of {}.",
                    quoted(sql),
                    plans.engine,
                    plans.baseline
                ),
                "Time the script in a lab, which shows what each new plan costs.",
            ),
            Fault::InSource {
                diagnosis,
                evidence,
                ..
            } => {
                let evidence = evidence.replace("{baseline}", baseline);
                let evidence = evidence.replace("{engine}", engine);
                Text::new("", evidence, "").explained_by(Some(diagnosis))
            }
            Fault::Configuration(key) => Text::new(&key.cause, key.evidence.clone(), &key.remedy),
        }
    }

    /// The side whose message is quoted.
    fn name(&self, sides: Sides) -> String {
        match sides {
            Sides::Baseline => self.baseline.to_owned(),
            Sides::Engine | Sides::Both => self.engine_side(),
        }
    }

    /// Only a fix sets an engine against itself.
    fn engine_side(&self) -> String {
        match self.engine == self.baseline {
            true => format!("{} with the fix", self.engine),
            false => self.engine.to_owned(),
        }
    }

    fn lost_rule(&self, rule: &LostRule) -> Text {
        let (baseline, engine) = (self.baseline, self.engine_side());
        let (cause, evidence) = match rule {
            LostRule::Constraint {
                definition,
                replacement: Some(new),
            } => (
                "the fix changes a constraint",
                format!("The constraint is {definition} on {baseline}, and {new} on {engine}."),
            ),
            LostRule::Constraint { definition, .. } => (
                "the fix drops a constraint",
                format!("{baseline} has {definition} here, and {engine} does not."),
            ),
            LostRule::Privilege => (
                "the fix revokes a privilege",
                format!("The privilege is granted on {baseline}, and not on {engine}."),
            ),
        };
        Text::new(cause, evidence, CORRECT_THE_FIX)
    }

    fn rejection(
        &self,
        rejection: &Rejection,
        cause: RestoreCause,
        sides: Sides,
        long_values: &[LongValues],
    ) -> Text {
        let what = match rejection.what {
            Rejected::Rows => {
                let rows = counted(rejection.count, "row");
                format!("restore at least {rows} of this table")
            }
            Rejected::Table => "restore this table".to_owned(),
            Rejected::Index => "build this index on a table with rows".to_owned(),
            Rejected::Trigger => "restore this trigger".to_owned(),
        };
        let (side, error) = (self.name(sides), &rejection.error);
        let mut evidence = format!("On {side}, gbak cannot {what}: {error}.");
        evidence += &long_columns(long_values);
        match sides {
            Sides::Engine => {}
            Sides::Both => evidence = evidence + ON_BOTH + AN_UPGRADE_IS_A_RESTORE,
            Sides::Baseline => evidence += " This happens only on the baseline.",
        }
        if !long_values.is_empty() {
            return Text::of_change(&unicode_fss_length::CHANGE, evidence);
        }
        Text::of_restore(cause, evidence)
    }

    fn other_sequence_value(&self, old: &str, new: Option<&str>) -> Text {
        let cause = match new {
            Some(_) => "a sequence has another value",
            None => "a sequence is missing",
        };
        let new = new.unwrap_or("missing");
        Text::new(
            cause,
            format!(
                "The sequence is {old} on {}, and {new} on {}.",
                self.baseline,
                self.engine_side()
            ),
            "After the restore, give it the baseline's value with SET GENERATOR ... TO. From \
             Firebird 4.0, RESTART WITH sets the next value instead of the last.",
        )
    }

    fn not_loaded(
        &self,
        object: &Object,
        routine: &ObjectId,
        external: &External,
        error: Option<&RequestFailure>,
        sides: Sides,
    ) -> Text {
        let External {
            is_udf,
            module,
            entry_point,
        } = external;
        let mut evidence = match error.map(message_of) {
            Some(message) => format!(
                "Its entry point is {entry_point} in the library {module}. {} says: {message}.",
                self.engine_side()
            ),
            None => format!(
                "This {} needs {routine}, from the library {module}.",
                kind_of(object)
            ),
        };
        if error.is_some() && sides == Sides::Both {
            evidence += &format!(" In this lab, {} lacks it too.", self.baseline);
        }
        let fallback = match is_udf {
            true => no_udfs::OWN_LIBRARY,
            false => "Install its library and its plugin on the new server.",
        };
        let replacement = no_udfs::replacement(module, entry_point);
        Text::new(
            &cause_of_a_library(external),
            evidence,
            replacement.as_deref().unwrap_or(fallback),
        )
    }

    fn reserved_name(&self, object: &Object, word: &str) -> Text {
        let production = self.older_production.map(Series::name_of);
        let production = production.as_deref().unwrap_or(self.baseline);
        let kind = match kind_of(object) {
            "procedure" | "function" => "routine",
            other => other,
        };
        let text = Text::new(
            &format!("{word} is now a reserved word, and dialect 1 cannot quote it"),
            format!(
                "SQL in dialect 1 can name this {kind} on {production}, and not on {}.",
                self.engine_side()
            ),
            "Rename it before the upgrade, in the database and in the application. Or let the \
             application connect in dialect 3, and write the name in double quotes.",
        );
        text.naming(Some(&reserved_word::CHANGE))
    }

    fn failure(
        &self,
        object: &Object,
        action: &Action,
        failure: &RequestFailure,
        diagnosis: Option<&Diagnosis>,
        origin: Option<&ObjectId>,
    ) -> Text {
        let (baseline, engine) = (self.baseline, self.engine_side());
        let subject = subject(object, action);
        let mut evidence = match (action, self.older_production) {
            (Action::Compile, None) => format!("{subject} no longer compiles."),
            (Action::Compile, Some(_)) => format!("{subject} does not compile."),
            (Action::CallAs(_), _) => format!("{subject} on {baseline}, and may not on {engine}."),
            (Action::DynamicStatement { .. }, _) | (_, Some(_)) => format!("{subject} fails."),
            (_, None) => format!("{subject} works on {baseline} and fails on {engine}."),
        };
        if let Some(origin) = origin {
            evidence += &format!(" The error comes from the {} {origin}.", origin.kind);
        }
        evidence += &place_of(object, diagnosis);
        evidence += &format!(" {engine} says: {}.", message_of(failure));
        let remedy = match self.older_production {
            Some(_) => TRY_IT_IN_PRODUCTION,
            None => UNKNOWN_CHANGE,
        };
        Text::new(&unknown_cause(failure), evidence, remedy).explained_by(diagnosis)
    }

    fn old_failure(&self, object: &Object, action: &Action, failure: &RequestFailure) -> Text {
        let (baseline, message) = (self.baseline, message_of(failure));
        match action {
            Action::Compile => Text::new(
                "The source already fails to compile on the baseline",
                format!("{baseline} says: {message}."),
                "The upgrade needs no action. Correct the source before you next alter it.",
            ),
            Action::Login(user) => Text::new(
                "A login already fails on the baseline",
                format!("For {user}, {baseline} says: {message}."),
                "Give the application's own login with --user and --role.",
            ),
            _ => Text::new(
                "The baseline cannot prepare the statement either",
                format!(
                    "{} fails on {baseline}: {message}.",
                    subject(object, action)
                ),
                "If it needs what an earlier statement makes, time the script in a lab, which \
                 executes it.",
            ),
        }
    }
}

fn cause_of_a_library(external: &External) -> String {
    let what = if external.is_udf {
        "UDFs"
    } else {
        "External routines"
    };
    format!(
        "{what} of the library {} cannot be loaded",
        library_name(&external.module)
    )
}

fn inactive_index(is_active_on_the_baseline: bool, evidence: String) -> Text {
    if is_active_on_the_baseline {
        let remedy = "Run ALTER INDEX ... ACTIVE, or create it again, and mend what the engine \
                      refuses.";
        return Text::new("an index is not active after the restore", evidence, remedy);
    }
    let remedy = "Activate it with ALTER INDEX ... ACTIVE if it is needed, or drop it.";
    Text::new("an index is inactive on both engines", evidence, remedy)
}

fn other_stored_values(long_values: &[LongValues]) -> Text {
    let evidence =
        "The table has the same number of rows on both engines, but their checksums differ."
            .to_owned()
            + &long_columns(long_values);
    if long_values.is_empty() {
        return Text::new("stored values differ", evidence, COMPARE_THE_ROWS);
    }
    let (cause, remedy) = (
        unicode_fss_length::CUT_CAUSE,
        unicode_fss_length::CUT_REMEDY,
    );
    Text::new(cause, evidence, remedy).naming(Some(&unicode_fss_length::CHANGE))
}

/// A sentence for each column, with a space before it.
fn long_columns(long_values: &[LongValues]) -> String {
    let mut sentences = long_values.iter().map(
        |LongValues {
             column,
             length,
             count,
             ..
         }| {
            let values = counted(*count as usize, "longer value");
            format!(" The column {column} has a length of {length}, and holds {values}.")
        },
    );
    sentences.join("")
}

fn other_result_types(sql: &str, types: &[TypeChange]) -> Text {
    let (cause, remedy) = if types.iter().any(|change| change.column.is_some()) {
        (
            "A result column has another type",
            "A CAST gives a column its old type.",
        )
    } else {
        (
            "A statement has another type",
            "Test the application's own driver with it.",
        )
    };
    let claim = other_types(types).unwrap_or_default();
    let remedy = format!("{} {remedy}", effects_on_clients(types).join(" "));
    Text::new(cause, format!("{} {claim}.", quoted(sql)), &remedy)
}
