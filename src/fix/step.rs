//! One thing that a script does about a problem, and how far that is proven.

use std::mem::discriminant;

use crate::changes::udf_replacements::Replacement;
use crate::changes::{Change, Edit};
use crate::check::Object;
use crate::firebird::schema::guard::{Guarded, GuardedPart};
use crate::firebird::schema::{Name, ObjectId, SourceColumn};
use crate::support::words::words;

words! {
    /// The scripts that fblab writes for a database.
    pub enum ScriptFile {
        /// Runs on the old engine, before the backup
        Fix = "fix.sql",
        /// Runs on the new engine, after the restore
        FixAfter = "fix-after.sql",
        Review = "review.sql",
        Undo = "undo.sql",
    }
}

#[derive(Clone)]
pub struct Step {
    pub object: ObjectId,
    pub change: &'static Change,
    /// The object that had the problem, and a sentence on that problem.
    pub shown_by: Object,
    pub problem: String,
    pub work: Work,
    /// `Fix` or `FixAfter`: the script that has it if it is proven.
    pub script: ScriptFile,
    pub status: Status,
    /// What is tried if `work` is taken back.
    pub fallback: Option<Work>,
}

#[derive(Clone)]
pub enum Work {
    Edit {
        column: SourceColumn,
        edits: Vec<Edit>,
    },
    ReplaceUdf(Replacement),
    DropUdf,
    /// The object gets the right to read this table.
    GrantToTheObject(Name),
    /// This user gets the right to read the object.
    GrantToUser(String),
    /// The column gets this length.
    Widen(u32),
    /// fblab has no SQL for it, but these lines to start from.
    FillIn(Vec<String>),
}

/// Each text has whole sentences that give the reason.
#[derive(Clone, PartialEq)]
pub enum Status {
    /// The next check has it. If that changes no step, it is proven.
    Applied,
    /// `review.sql` has its statement.
    Offered(String),
    /// `review.sql` has only a comment.
    LeftOut(String),
}

impl Step {
    /// Whether both do the same to the same object, whatever became of them.
    pub fn is_like(&self, other: &Self) -> bool {
        let is_the_same_work = |own: &Work| match (own, &other.work) {
            (Work::Edit { column, .. }, Work::Edit { column: other, .. }) => column == other,
            (Work::GrantToTheObject(table), Work::GrantToTheObject(other)) => table == other,
            (Work::GrantToUser(user), Work::GrantToUser(other)) => user == other,
            (own, other) => discriminant(own) == discriminant(other),
        };
        self.object == other.object && self.change == other.change && is_the_same_work(&self.work)
    }

    pub fn is_applied(&self) -> bool {
        self.status == Status::Applied
    }

    /// The script that has it now.
    pub fn file(&self) -> ScriptFile {
        if self.is_applied() {
            self.script
        } else {
            ScriptFile::Review
        }
    }

    pub fn reason(&self) -> Option<&String> {
        match &self.status {
            Status::Applied => None,
            Status::Offered(reason) | Status::LeftOut(reason) => Some(reason),
        }
    }

    /// Goes on to the fallback, if there is one.
    pub fn take_back(&mut self, reason: String) {
        match self.fallback.take() {
            Some(work) => self.work = work,
            None => self.status = Status::LeftOut(reason),
        }
    }

    /// What its statement must find unchanged. A grant harms no object that differs.
    pub fn guarded(&self) -> Option<Guarded> {
        let part = match self.work {
            Work::Edit { column, .. } => GuardedPart::Source(column),
            Work::ReplaceUdf(_) | Work::DropUdf => GuardedPart::Udf,
            Work::Widen(_) => GuardedPart::ColumnLength,
            Work::GrantToTheObject(_) | Work::GrantToUser(_) | Work::FillIn(_) => return None,
        };
        let object = self.object.clone();
        Some(Guarded { part, object })
    }

    /// A sentence on what it does.
    pub fn summary(&self) -> String {
        match &self.work {
            Work::Edit { .. } => self
                .change
                .fix
                .as_ref()
                .map_or("", |fix| fix.summary)
                .to_owned(),
            Work::ReplaceUdf(_) => {
                "The UDF becomes a PSQL function with the same name and signature.".to_owned()
            }
            Work::DropUdf => "The function is dropped.".to_owned(),
            Work::GrantToTheObject(table) => format!("It gets the right to read {table}."),
            Work::GrantToUser(user) => format!("{user} gets the right to read it."),
            Work::Widen(length) => format!("It gets room for {length} characters."),
            Work::FillIn(_) => "It must be rewritten by hand.".to_owned(),
        }
    }
}
