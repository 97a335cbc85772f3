//! Writes the steps as scripts that people read and isql runs.
//!
//! Names and sources are a stranger's text. A comment is written line by line with no control
//! character, and the terminator is one that no statement and no comment has.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::line_ends::{has_a_carriage_return_as_data, literal_for_isql, without_carriage_returns};
use super::step::{ScriptFile, Status, Step, Work};
use super::survey::Survey;
use super::widening::Widening;
use crate::changes::unicode_fss_length::length_of;
use crate::changes::{Edit, edited};
use crate::firebird::charset::Charset;
use crate::firebird::schema::guard::{
    self, Description, ForbiddenRows, Guarded, GuardedPart, MISSING,
};
use crate::firebird::schema::{ObjectId, Schema, SourceColumn, Sources};
use crate::firebird::sql::closed;
use crate::firebird::versions::Series;
use crate::report::formats::blocks::one_line;

const COMMENT_WIDTH: usize = 110;
const GUARD: &str = "This refuses a database whose objects are not the ones that the script was made \
    for. It changes nothing.";
const RUN_IT: &str = "It stops at its first error, and it can be run again. Run it as SYSDBA, while \
    nobody else is connected:";
const HEXADECIMAL: &str = "A text with a carriage return (CR) is written in hexadecimal, as isql \
    would drop the CR.";
const IN_A_KEY: &str = "The column is in a key. So the keys are dropped and added again in one \
    transaction, which builds their indices anew. The columns on both sides of a foreign key get the room.";

/// The names that the scripts' first comments use.
pub struct Upgrading<'a> {
    pub database: &'a str,
    pub baseline: &'a str,
    pub engine: &'a str,
    /// Production's major version, if that is older than the baseline's.
    pub older_production: Option<u32>,
}

pub struct ScriptWriter<'a> {
    pub upgrading: Upgrading<'a>,
    pub schema: &'a Schema,
    pub sources: Sources<'a>,
    pub survey: &'a Survey,
    pub steps: &'a [Step],
}

pub struct WrittenScript {
    pub bytes: Vec<u8>,
    /// The first line of each statement's comment, with the indices of its steps.
    statements: Vec<(usize, Vec<usize>)>,
}

/// One statement with its comment, or only a comment.
#[derive(Default)]
struct Entry {
    steps: Vec<usize>,
    comment: Vec<String>,
    sql: Option<String>,
    /// The fingerprints that its object may have before it and after it.
    expected: Option<(Guarded, Vec<String>)>,
    forbidden: Vec<ForbiddenRows>,
}

impl WrittenScript {
    /// The steps of the statement at this line. The guard has none.
    pub fn steps_at(&self, line: usize) -> &[usize] {
        let found = self.statements.iter().rfind(|(first, _)| *first <= line);
        found.map_or(&[], |(_, steps)| steps)
    }
}

impl ScriptWriter<'_> {
    pub fn write(&self, file: ScriptFile) -> WrittenScript {
        let entries = match file {
            ScriptFile::Undo => self.entries_to_undo(),
            _ => self.entries_of(file),
        };
        let entries = entries.into_iter();
        let mut entries = entries
            .flat_map(|entry| self.with_descriptions(entry))
            .collect_vec();
        let expected = entries.iter().filter_map(|entry| entry.expected.clone());
        let mut by_object: BTreeMap<Guarded, Vec<String>> = BTreeMap::new();
        for (guarded, known) in expected {
            by_object.entry(guarded).or_default().extend(known);
        }
        let statements = entries
            .iter()
            .filter_map(|entry| entry.sql.as_deref())
            .join("\n");
        let charset = self.survey.charset_for(&statements);
        let other_charset =
            (!statements.is_ascii()).then(|| ForbiddenRows::of_another_charset(&charset));
        let own = entries
            .iter_mut()
            .flat_map(|entry| entry.forbidden.drain(..));
        let forbidden = other_charset.into_iter().chain(own).collect_vec();
        if !by_object.is_empty() || !forbidden.is_empty() {
            let guard = Entry {
                comment: vec![GUARD.to_owned()],
                sql: Some(guard::guard(&Vec::from_iter(by_object), &forbidden)),
                ..Entry::default()
            };
            entries.insert(0, guard);
        }
        let introduction = self.introduction(file, &charset, entries.is_empty());
        self.laid_out(&introduction, &charset, entries)
    }

    fn laid_out(
        &self,
        introduction: &[String],
        charset: &Charset,
        entries: Vec<Entry>,
    ) -> WrittenScript {
        let introduction = comment(introduction);
        let texts = entries
            .iter()
            .map(|entry| (comment(&entry.comment), entry.sql.as_deref().map(closed)));
        let texts = texts.collect_vec();
        let pieces = texts
            .iter()
            .flat_map(|(comment, sql)| [comment].into_iter().chain(sql));
        let all = charset.encode(&pieces.chain([&introduction]).join("\n"));
        let mut terminator = "^".to_owned();
        while memchr::memmem::find(&all, terminator.as_bytes()).is_some() {
            terminator.push('^');
        }
        let dialect = self.schema.dialect;
        let mut text = format!(
            "{introduction}\nset sql dialect {dialect};\nset names {charset};\nset bail on;\nset autoddl on;\nset term {terminator};\n"
        );
        let mut statements = Vec::new();
        let mut line = 1 + text.matches('\n').count();
        for (entry, (comment, sql)) in entries.into_iter().zip(texts) {
            let mut part = format!("\n{comment}");
            if let Some(sql) = sql {
                // Only DDL is committed by itself. A block needs a transaction that sees that DDL.
                let is_a_block = sql.starts_with("execute block");
                if is_a_block && !statements.is_empty() {
                    part += &format!("commit{terminator}\n");
                }
                part += &format!("{sql}{terminator}\n");
                if is_a_block {
                    part += &format!("commit{terminator}\n");
                }
                statements.push((line, entry.steps));
            }
            line += part.matches('\n').count();
            text += &part;
        }
        text += &format!("\nset term ;{terminator}\ncommit;\n");
        WrittenScript {
            bytes: charset.encode(&text),
            statements,
        }
    }

    fn introduction(&self, file: ScriptFile, charset: &Charset, is_empty: bool) -> Vec<String> {
        let Upgrading {
            database,
            baseline,
            engine,
            older_production,
        } = self.upgrading;
        let made_for =
            format!("fblab wrote this script for the upgrade of {database} to {engine}.");
        let mut lines = vec![made_for];
        lines.push(match (file, older_production.map(Series::name_of)) {
            (ScriptFile::Fix | ScriptFile::Undo, Some(production)) => format!(
                "fblab cannot run {production}, so it has no old engine to prove a fix on. If there are any, they are for after the restore, in fix-after.sql."
            ),
            (ScriptFile::FixAfter, Some(production)) => format!(
                "It is for the new server, after the restore. fblab cannot run {production}, so its fixes were compared with {baseline}, and not with production."
            ),
            (ScriptFile::Fix, None) => format!(
                "It is for the old server, before the backup. Each of its fixes was proven on a copy, on {baseline} and on {engine}."
            ),
            (ScriptFile::FixAfter, None) => format!(
                "It is for the new server, after the restore. Each of its fixes was proven on a copy, against {baseline}."
            ),
            (ScriptFile::Undo, None) => "It is for the old server, and takes fix.sql back.".to_owned(),
            (ScriptFile::Review, _) => "It has what fblab could not prove, and what only you can decide. Read it, and delete what you do \
                not want. It comes after the other scripts.".to_owned(),
        });
        if is_empty {
            lines.push("It has nothing to do.".to_owned());
        } else {
            lines.push(RUN_IT.to_owned());
            lines.push(format!(
                "  isql -nodbtriggers -user SYSDBA -ch {charset} -i {file} DATABASE"
            ));
        }
        lines
    }

    /// What an object uses comes before it, and a drop comes last.
    fn entries_of(&self, file: ScriptFile) -> Vec<Entry> {
        let own = self
            .steps
            .iter()
            .enumerate()
            .filter(|(_, step)| step.file() == file);
        let own = own.sorted_by_cached_key(|(_, step)| {
            let is_left_out = matches!(step.status, Status::LeftOut(_));
            let stage = match step.work {
                Work::Widen(_) => 0,
                Work::ReplaceUdf(_) => 1,
                Work::Edit { .. } => 2,
                Work::GrantToTheObject(_) | Work::GrantToUser(_) => 3,
                Work::DropUdf | Work::FillIn(_) => 4,
            };
            let used = self.schema.dependencies.all_used_by(&step.object).len();
            (
                is_left_out,
                stage,
                used,
                step.object.clone(),
                step.guarded(),
            )
        });
        let own = own.collect_vec();
        let is_one_statement = |a: &Step, b: &Step| {
            matches!(
                (&a.work, &a.status, &b.status),
                (Work::Edit { .. }, Status::Applied, _)
                    | (Work::Edit { .. }, Status::Offered(_), Status::Offered(_))
            ) && a.guarded() == b.guarded()
        };
        let mut entries = Vec::new();
        for group in own.chunk_by(|a, b| is_one_statement(a.1, b.1)) {
            let step = group[0].1;
            let entry = match step.status {
                Status::LeftOut(_) => Entry::default(),
                _ => self.entry_for(step, file),
            };
            entries.push(Entry {
                steps: group.iter().map(|(index, _)| *index).collect(),
                comment: group
                    .iter()
                    .flat_map(|(_, step)| self.comment_on(step))
                    .collect(),
                ..entry
            });
            let steps = entries[entries.len() - 1].steps.clone();
            let body = self.body_after_its_header(step, file);
            entries.extend(body.map(|body| Entry { steps, ..body }));
        }
        entries
    }

    fn comment_on(&self, step: &Step) -> Vec<String> {
        let Step {
            object,
            change,
            problem,
            ..
        } = step;
        let mut lines = vec![
            format!("The {} {object} ({})", object.kind, change.name),
            problem.clone(),
            step.summary(),
        ];
        lines.extend(step.reason().cloned());
        match step.work {
            Work::Edit { column, .. }
                if has_a_carriage_return_as_data(self.text_of(object, column), self.schema) =>
            {
                lines.push(HEXADECIMAL.to_owned());
            }
            Work::Widen(_) if Widening::of(self.schema, object).has_keys() => {
                lines.push(IN_A_KEY.to_owned());
            }
            _ => {}
        }
        match (&step.status, &step.work) {
            (_, Work::FillIn(outline)) => lines.extend_from_slice(outline),
            (Status::Applied, _) => {}
            (status, work) => {
                if let Work::Edit { column, edits } = work {
                    lines.extend(edited_lines(self.text_of(object, *column), edits));
                }
                if matches!(status, Status::Offered(_))
                    && step.script == ScriptFile::Fix
                    && !matches!(work, Work::Edit { .. } | Work::GrantToUser(_))
                {
                    lines.push("Run it on the old server, before the backup.".to_owned());
                }
            }
        }
        lines
    }

    fn entry_for(&self, step: &Step, file: ScriptFile) -> Entry {
        let name = self.schema.name_in_ddl(&step.object.name);
        let mut forbidden = Vec::new();
        let (sql, afterwards) = match &step.work {
            Work::Edit { column, .. } => return self.new_source(&step.object, *column, file),
            Work::ReplaceUdf(new) => {
                // A later statement of the review may have dropped it.
                let create = if file == ScriptFile::Review {
                    "create or "
                } else {
                    ""
                };
                (
                    format!("{create}{}\n{}", new.head, new.source),
                    guard::with_source(MISSING, &new.source),
                )
            }
            Work::DropUdf => (
                guard::dropping_a_function(&step.object.name, &name),
                MISSING.to_owned(),
            ),
            Work::GrantToTheObject(table) => {
                let table = self.schema.name_in_ddl(table);
                (
                    format!("grant select on {table} to {} {name}", step.object.kind),
                    String::new(),
                )
            }
            Work::GrantToUser(user) => {
                let user = self.schema.member_in_ddl(user);
                (
                    format!("grant select on {name} to user {user}"),
                    String::new(),
                )
            }
            Work::Widen(length) => {
                let widening = Widening::of(self.schema, &step.object);
                let length = self.length_for(&widening, *length);
                forbidden.extend(widening.other_keys());
                let column = self
                    .schema
                    .member_in_ddl(step.object.member.as_deref().unwrap_or_default());
                forbidden.push(ForbiddenRows {
                    query: format!(
                        "select 1 from {name} where {} > {length}",
                        length_of(&column)
                    ),
                    reason: format!(
                        "The column {} now has longer values.",
                        one_line(&step.object.to_string())
                    ),
                });
                let before = step
                    .guarded()
                    .map_or("", |it| &self.survey.fingerprints[&it]);
                (
                    widening.statement(&step.object, length),
                    guard::with_source(before, &length.to_string()),
                )
            }
            Work::FillIn(_) => return Entry::default(),
        };
        let replaced = self.steps.iter().filter_map(|other| match &other.work {
            Work::ReplaceUdf(new) if other.object == step.object => {
                Some(guard::with_source(MISSING, &new.source))
            }
            _ => None,
        });
        let expected = step.guarded().map(|guarded| {
            let known = [self.survey.fingerprints[&guarded].clone(), afterwards];
            (guarded, known.into_iter().chain(replaced).collect())
        });
        Entry {
            sql: Some(sql),
            expected,
            forbidden,
            ..Entry::default()
        }
    }

    /// Columns that change together get one length.
    fn length_for(&self, widening: &Widening, own: u32) -> u32 {
        let sharing = self
            .steps
            .iter()
            .filter(|other| other.is_applied() && widening.has(&other.object));
        let lengths = sharing.filter_map(|other| match other.work {
            Work::Widen(length) => Some(length),
            _ => None,
        });
        lengths.fold(own, u32::max)
    }

    fn text_of(&self, object: &ObjectId, column: SourceColumn) -> &str {
        let source = self.sources.find(object, column);
        source.and_then(|source| source.text).unwrap_or_default()
    }

    /// The source once the scripts up to `last` have run. After `undo.sql` it has no edit.
    fn source_after(&self, object: &ObjectId, column: SourceColumn, last: ScriptFile) -> String {
        let done = self.steps.iter().filter(|step| {
            let is_left_out = matches!(step.status, Status::LeftOut(_));
            step.object == *object
                && !is_left_out
                && step.file() <= last
                && last != ScriptFile::Undo
        });
        let edits = done.flat_map(|step| match &step.work {
            Work::Edit { column: own, edits } if *own == column => &edits[..],
            _ => &[],
        });
        let source = edited(self.text_of(object, column), edits);
        without_carriage_returns(&source, self.schema, &self.survey.charset_for(&source))
    }

    /// The statement that gives an object the source which it has after `file`.
    fn new_source(&self, object: &ObjectId, column: SourceColumn, file: ScriptFile) -> Entry {
        let guarded = Guarded {
            part: GuardedPart::Source(column),
            object: object.clone(),
        };
        let original = &self.survey.fingerprints[&guarded];
        let state_after =
            |last| guard::with_source(original, &self.source_after(object, column, last));
        let earlier = match file {
            ScriptFile::Fix => ScriptFile::Undo,
            ScriptFile::FixAfter | ScriptFile::Undo => ScriptFile::Fix,
            ScriptFile::Review => ScriptFile::FixAfter,
        };
        let mut known = vec![state_after(earlier), state_after(file)];
        if known.contains(&state_after(ScriptFile::Undo)) {
            known.insert(0, original.clone());
        }
        if file == ScriptFile::Undo {
            known.push(state_after(ScriptFile::Review));
        }
        let source = self.sources.find(object, column);
        let mut head = source
            .and_then(|source| source.head_to_replace(self.schema))
            .unwrap_or_default();
        let mut forbidden = Vec::new();
        if let Some(word) = self.survey.security.get(&guarded) {
            forbidden.push(ForbiddenRows::of_another_security(&guarded, word));
            if !word.is_empty() {
                head = format!("{}sql security {word} as", head.trim_end_matches("as"));
            }
        }
        if let Some(known) = self.survey.descriptions.get(&guarded) {
            forbidden.push(ForbiddenRows::of_other_descriptions(&guarded, known));
        }
        let text = self.source_after(object, column, file);
        let gap = if text.contains('\n') { "\n" } else { " " };
        Entry {
            sql: Some(format!("{head}{gap}{}", text.trim_ascii())),
            expected: Some((guarded, known)),
            forbidden,
            ..Entry::default()
        }
    }

    /// A new body of a package drops the descriptions of its private routines.
    fn with_descriptions(&self, entry: Entry) -> Vec<Entry> {
        let mut comments = Vec::new();
        if let Some((body, _)) = &entry.expected {
            let package = self.schema.name_in_ddl(&body.object.name);
            for description in self.survey.descriptions.get(body).into_iter().flatten() {
                let Description { kind, names, text } = description;
                let names = names
                    .iter()
                    .map(|name| self.schema.member_in_ddl(name))
                    .join(".");
                let literal = literal_for_isql(text, &self.survey.charset_for(text));
                comments.push(Entry {
                    steps: entry.steps.clone(),
                    comment: vec!["The new body has dropped this description.".to_owned()],
                    sql: Some(format!("comment on {kind} {package}.{names} is {literal}")),
                    ..Entry::default()
                });
            }
        }
        [entry].into_iter().chain(comments).collect()
    }

    /// A package cannot run after its header was altered, until it gets its body again.
    fn body_after_its_header(&self, step: &Step, file: ScriptFile) -> Option<Entry> {
        let is_written = |step: &Step, wanted: SourceColumn| {
            let is_in_the_file =
                step.file() == file || (file == ScriptFile::Undo && step.file() == ScriptFile::Fix);
            is_in_the_file
                && !matches!(step.status, Status::LeftOut(_))
                && matches!(step.work, Work::Edit { column, .. } if column == wanted)
        };
        let mut own = self
            .steps
            .iter()
            .filter(|other| other.object == step.object);
        let is_needed = is_written(step, SourceColumn::PackageHeader)
            && !own.any(|other| is_written(other, SourceColumn::PackageBody))
            && self
                .sources
                .find(&step.object, SourceColumn::PackageBody)
                .is_some();
        is_needed.then(|| Entry {
            comment: vec![format!(
                "The package {} needs its body again after a new header.",
                step.object
            )],
            ..self.new_source(&step.object, SourceColumn::PackageBody, file)
        })
    }

    fn entries_to_undo(&self) -> Vec<Entry> {
        let fixed = self.entries_of(ScriptFile::Fix).into_iter();
        let mut entries = Vec::new();
        for done in fixed {
            let step = &self.steps[done.steps[0]];
            let about = format!("The {} {}", step.object.kind, step.object);
            let only_a_comment = |text: &str| Entry {
                comment: vec![format!("{about} {text}")],
                ..Entry::default()
            };
            entries.push(match (&step.work, done.expected.map(|(guarded, _)| guarded.part)) {
                (_, Some(GuardedPart::Source(column))) => Entry {
                    comment: vec![format!("{about} gets its old source back.")],
                    ..self.new_source(&step.object, column, ScriptFile::Undo)
                },
                (Work::GrantToTheObject(table), _) => {
                    let (table, name) = (self.schema.name_in_ddl(table), self.schema.name_in_ddl(&step.object.name));
                    Entry {
                        sql: Some(format!("revoke select on {table} from {} {name}", step.object.kind)),
                        ..only_a_comment("loses the right that it got.")
                    }
                }
                (Work::Widen(_), _) => only_a_comment("stays wider. SQL cannot undo that, as Firebird makes no column narrower."),
                _ => only_a_comment("stays PSQL. SQL cannot undo that, as no statement turns a function back into a UDF. It no longer needs the library."),
            });
        }
        if self
            .steps
            .iter()
            .any(|step| step.file() == ScriptFile::FixAfter)
        {
            entries.push(Entry {
                comment: vec!["This script does not undo fix-after.sql, which changes only the new database. Restore the backup again for that.".to_owned()],
                ..Entry::default()
            });
        }
        entries
    }
}

fn comment(lines: &[String]) -> String {
    let options = textwrap::Options::new(COMMENT_WIDTH)
        .initial_indent("-- ")
        .subsequent_indent("--   ");
    let wrapped = lines
        .iter()
        .map(|line| textwrap::fill(&one_line(line), &options) + "\n");
    wrapped.collect()
}

/// Gives "line 7: t = localtimestamp;" for each line with an edit.
fn edited_lines(source: &str, edits: &[Edit]) -> Vec<String> {
    let new = edited(source, edits);
    let pairs = source.lines().zip(new.lines()).zip(1..);
    let changed = pairs.filter(|((old, new), _)| old != new);
    changed
        .map(|((_, new), number)| format!("  line {number}: {}", new.trim()))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_name_ends_a_comment() {
        let text = comment(&["The table A\ndrop table B; \r*/ \u{85}".to_owned()]);
        assert_eq!(text.lines().count(), 1, "{text}");
        assert!(text.starts_with("-- ") && !text.trim_end().contains(char::is_control));
    }
}
