//! Finds the known change behind an error, another result or another type.

use std::collections::BTreeSet;

use itertools::Itertools;

use serde::{Deserialize, Serialize};

use super::change::{
    Change, FailedSql, Find, OtherResult, Precondition, SessionSql, Sign, SuspectSql,
};
use crate::firebird::schema::{ObjectId, Schema};
use crate::firebird::sql::{Token, tokens};
use crate::firebird::versions::{SystemTables, reserved_between};
use crate::results::{Grade, NamedChange, ProblemKind, TypeChange};
use crate::support::text::capitalised;

/// A move from one major version to another.
#[derive(Clone, Copy)]
pub struct Upgrade {
    pub from: u32,
    pub to: u32,
    pub(super) gains_schemas: bool,
    pub(super) known: &'static [&'static Change],
}

/// The known changes that fit what was seen. There is at least one. An error does not say which
/// value it is about, so several may fit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Diagnosis {
    changes: Vec<&'static Change>,
    /// The word that shows the change, in capitals.
    word: String,
    pub place: Option<Place>,
}

/// Where a word stands in a statement or in the source of stored code.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Place {
    /// The object whose source it is, where that may be another than the problem's.
    pub object: Option<ObjectId>,
    /// The first line is 1.
    pub line: usize,
    /// The whole line.
    pub text: String,
    /// The word, in capitals.
    pub word: String,
}

/// A change whose sign was seen, with the word that shows it and that word's token in the SQL.
type Match<'a> = (&'static Change, &'a str, Option<Token<'a>>);

impl Upgrade {
    /// Whether the new version has what came with the major version `since`, and the old one lacks
    /// it.
    pub fn crosses(self, since: u32) -> bool {
        self.from < since && since <= self.to
    }

    pub fn brings(self, change: &Change) -> bool {
        if change.preconditions.contains(&Precondition::Schemas) {
            return self.gains_schemas;
        }
        change.since.is_none_or(|since| self.crosses(since))
    }

    /// Takes the engines' own answers, as snapshots of one version differ.
    pub fn of_engines(self, baseline: SystemTables, engine: SystemTables) -> Self {
        Self {
            gains_schemas: engine.has_schemas && !baseline.has_schemas,
            ..self
        }
    }

    /// Words in capitals that production takes as a name, and the engine does not.
    pub fn reserved_words(self) -> BTreeSet<String> {
        reserved_between(self.from, self.to)
            .map(str::to_owned)
            .collect()
    }

    fn signs(self) -> impl Iterator<Item = (&'static Change, &'static Sign)> {
        let brought = self.known.iter().filter(move |change| self.brings(change));
        brought.flat_map(|&change| change.signs.iter().map(move |sign| (change, sign)))
    }

    pub fn explain_failure(self, failed: &FailedSql) -> Option<Diagnosis> {
        let matches = self.signs().filter_map(|(change, sign)| match sign {
            Sign::Error { codes, find } if failed.status.has_any(codes) => {
                find(failed.sql).map(|token| (change, token.text, Some(token)))
            }
            Sign::Failure(find_word) => {
                let word = find_word(failed)?;
                Some((change, word, tokens(failed.sql).find(|one| one.is(word))))
            }
            _ => None,
        });
        Diagnosis::of_matches(matches, failed.sql)
    }

    /// For SQL that gives another result.
    pub fn explain_result(self, sql: &str, seen: &OtherResult) -> Option<Diagnosis> {
        let matches = self.signs().filter_map(|(change, sign)| match sign {
            Sign::Result { find, fits } if fits(seen) => {
                find(sql).map(|token| (change, token.text, Some(token)))
            }
            Sign::Source { find, grade, .. } if *grade != Grade::Note => {
                find(sql).map(|token| (change, token.text, Some(token)))
            }
            _ => None,
        });
        Diagnosis::of_matches(matches, sql)
    }

    /// For SQL that has the same plan and makes more fetches.
    pub fn explain_work(self, sql: &str) -> Option<Diagnosis> {
        let matches = self.signs().filter_map(|(change, sign)| match sign {
            Sign::Work { find } => find(sql).map(|token| (change, token.text, Some(token))),
            _ => None,
        });
        Diagnosis::of_matches(matches, sql)
    }

    /// For a statement of a script whose own text explains nothing.
    pub fn explain_by_session(self, seen: &SessionSql) -> Option<Diagnosis> {
        let matches = self.signs().filter_map(|(change, sign)| match sign {
            Sign::Session(find_word) => Some((change, find_word(seen)?, None)),
            _ => None,
        });
        Diagnosis::of_matches(matches, "")
    }

    /// The changes that a statement may meet when it runs. Each may have its own query to try.
    pub fn suspects_in(self, suspect: &SuspectSql) -> Vec<(&'static Change, Option<String>)> {
        let brought = self.known.iter().filter(|change| self.brings(change));
        let found = brought.filter(|change| word_of(change, suspect.statement()).is_some());
        let with_queries = found.map(|&change| {
            let mut signs = change.signs.iter();
            let query = signs.find_map(|sign| match sign {
                Sign::Query(query_for) => query_for(suspect),
                _ => None,
            });
            (change, query)
        });
        with_queries.collect()
    }

    /// Whether a source has the sign of a change that only some values meet.
    pub fn may_differ_for_some_values(self, source: &str) -> bool {
        let mut brought = self.known.iter().filter(|change| self.brings(change));
        brought.any(|change| {
            change.preconditions.contains(&Precondition::CertainValues)
                && word_of(change, source).is_some()
        })
    }

    pub fn explain_types(self, types: &[TypeChange]) -> Option<Diagnosis> {
        let matches = self.signs().filter_map(|(change, sign)| match sign {
            Sign::Type(fits) if types.iter().any(fits) => Some((change, "", None)),
            _ => None,
        });
        Diagnosis::of_matches(matches, "")
    }

    /// The change that gives the SQL another meaning in this schema, with the `evidence` of its sign.
    pub fn find_by_schema(self, sql: &str, schema: &Schema) -> Option<(Diagnosis, &'static str)> {
        self.signs().find_map(|(change, sign)| {
            let &Sign::Schema { find, evidence } = sign else {
                return None;
            };
            let matches = find(sql, schema).map(|token| (change, token.text, Some(token)));
            Some((Diagnosis::of_matches(matches, sql)?, evidence))
        })
    }

    /// The changes that the text alone shows. Each comes with the `kind`, the `grade` and the `evidence` of its
    /// `Sign::Source`.
    pub fn find_in_source(self, sql: &str) -> Vec<(Diagnosis, ProblemKind, Grade, &'static str)> {
        let found = self.signs().filter_map(|(change, sign)| {
            let &Sign::Source {
                find,
                kind,
                grade,
                evidence,
            } = sign
            else {
                return None;
            };
            let matches = find(sql).map(|token| (change, token.text, Some(token)));
            Some((Diagnosis::of_matches(matches, sql)?, kind, grade, evidence))
        });
        found.collect()
    }
}

/// The word by which a change may show when the SQL runs.
fn word_of<'a>(change: &Change, sql: &'a str) -> Option<Token<'a>> {
    let finds = change.signs.iter().filter_map(|sign| match sign {
        Sign::Error { find, .. } | Sign::Result { find, .. } => Some(find),
        _ => None,
    });
    finds.copied().find_map(|find: Find| find(sql))
}

impl Diagnosis {
    /// For a change that `Upgrade::suspects_in` found in this source.
    pub fn in_source(change: &'static Change, source: &str) -> Self {
        let matches = word_of(change, source).map(|token| (change, token.text, Some(token)));
        Self::of_matches(matches, source).unwrap_or_else(|| Self::of(change))
    }

    /// Says whose source the place is in.
    pub fn found_in(mut self, object: Option<ObjectId>) -> Self {
        if let Some(place) = &mut self.place {
            place.object = object;
        }
        self
    }

    /// Sets the word that the cause and the remedy are about.
    pub fn about(mut self, word: &str) -> Self {
        word.clone_into(&mut self.word);
        self
    }

    pub fn has(&self, change: &Change) -> bool {
        self.changes.contains(&change)
    }

    /// For a change that was told in another way than by a sign, as by its workaround.
    pub fn of(change: &'static Change) -> Self {
        Self {
            changes: vec![change],
            word: String::new(),
            place: None,
        }
    }

    fn of_matches<'a>(matches: impl IntoIterator<Item = Match<'a>>, sql: &str) -> Option<Self> {
        let matches = matches.into_iter().unique_by(|(change, ..)| change.name);
        let matches: Vec<Match> = matches.collect();
        let &(_, word, token) = matches.first()?;
        let token = token.filter(|_| matches.len() == 1);
        Some(Self {
            changes: matches.iter().map(|&(change, ..)| change).collect(),
            word: word.to_uppercase(),
            place: token.map(|token| Place::of(&token, sql)),
        })
    }

    pub fn changes(&self) -> &[&'static Change] {
        &self.changes
    }

    /// The change, if only one fits.
    pub fn change(&self) -> Option<&'static Change> {
        self.changes.iter().copied().exactly_one().ok()
    }

    pub fn cause(&self) -> String {
        let mut causes = self.changes.iter().map(|change| change.cause);
        capitalised(&causes.join(", or ").replace("{word}", &self.word))
    }

    pub fn remedy(&self) -> String {
        let mut remedies = self.changes.iter().map(|change| change.remedy);
        remedies.join(" Or: ").replace("{word}", &self.word)
    }

    /// The form that a lab stores.
    pub fn named(&self) -> NamedChange {
        NamedChange {
            name: self.change().map(|change| change.name.to_owned()),
            cause: self.cause(),
            remedy: self.remedy(),
        }
    }
}

impl Place {
    fn of(token: &Token, sql: &str) -> Self {
        let index = sql[..token.start].matches('\n').count();
        Self {
            object: None,
            line: index + 1,
            text: sql.lines().nth(index).unwrap_or_default().to_owned(),
            word: token.text.to_uppercase(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::firebird::constants::{isc_convert_error, isc_no_priv, isc_string_truncation};
    use crate::firebird::status::{StatusCode, StatusMessage, StatusVector};

    const CLOCK: &str = "begin\n  t = current_timestamp;\nend";

    fn explain(from: u32, code: i64, sql: &str) -> Option<Diagnosis> {
        let message = StatusMessage {
            code: StatusCode::Firebird(code),
            text: String::new(),
        };
        Upgrade::between(from, 5).explain_failure(&FailedSql {
            sql,
            status: &StatusVector(vec![message]),
            reserved_words: &BTreeSet::new(),
        })
    }

    #[test]
    fn an_error_and_a_word_name_the_change_and_its_line() {
        let diagnosis = explain(3, isc_string_truncation, CLOCK).unwrap();
        assert_eq!(diagnosis.change().unwrap().name, "time-zone-text");
        let place = diagnosis.place.unwrap();
        assert_eq!((place.line, &*place.word), (2, "CURRENT_TIMESTAMP"));
    }

    #[test]
    fn the_word_with_another_error_names_none() {
        assert_eq!(explain(3, isc_no_priv, CLOCK), None);
    }

    #[test]
    fn a_change_that_production_has_already_is_not_named() {
        assert_eq!(explain(4, isc_string_truncation, CLOCK), None);
    }

    #[test]
    fn two_changes_that_fit_one_error_are_both_told_and_neither_is_named() {
        let sql = "t = timestamp 'now' || current_time;";
        let diagnosis = explain(3, isc_convert_error, sql).unwrap();
        assert_eq!((diagnosis.change(), &diagnosis.place), (None, &None));
        assert!(diagnosis.cause().contains("refused, or CURRENT_TIMESTAMP"));
    }

    #[test]
    fn a_result_is_explained_by_a_word_of_its_sql() {
        static ROUNDING: Change = Change {
            name: "rounding",
            since: Some(4),
            cause: "{word} rounds in another way",
            remedy: "",
            signs: &[Sign::Result {
                find: |sql| tokens(sql).find(|token| token.is("ROUND")),
                fits: |seen| !seen.has_other_count,
            }],
            preconditions: &[],
            workarounds: &[],
            fix: None,
            example: crate::changes::reserved_word::CHANGE.example,
        };
        static KNOWN: &[&Change] = &[&ROUNDING];
        let upgrade = Upgrade {
            known: KNOWN,
            ..Upgrade::between(3, 5)
        };
        let seen = OtherResult::default();
        let diagnosis = upgrade
            .explain_result("select round(x) from t", &seen)
            .unwrap();
        assert_eq!(diagnosis.cause(), "ROUND rounds in another way");
        assert_eq!(upgrade.explain_result("select 'round' from t", &seen), None);
        let fewer_rows = OtherResult::of(true, None);
        assert_eq!(
            upgrade.explain_result("select round(x) from t", &fewer_rows),
            None
        );
    }
}
