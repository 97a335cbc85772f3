//! A check is one line of the doctor's report: what was found, how bad that is, and what to do.

use serde::Serialize;

use crate::results::Note;
use crate::support::error;
use crate::support::words::words;

/// The remedy for a finding that may be fblab's own fault.
pub(super) const REPORT_IT: &str =
    "Please send the output of `fblab doctor --format json` in a bug report.";

words! {
    /// How much a check's finding hinders measuring.
    pub enum Health {
        Ok = "ok",
        Warning = "warning",
        Problem = "problem",
        Unknown = "unknown",
    }
}

/// One finding about the host. The field names are those of the JSON output.
#[derive(Clone, Debug, Serialize)]
pub struct Check {
    pub name: &'static str,
    pub status: Health,
    pub found: String,
    /// Every status but `ok` has one.
    pub(super) remedy: Option<String>,
    /// Other words to share, where those above may contain a path or a name of the site's.
    #[serde(skip)]
    shareable: Option<ShareableWords>,
}

/// A check's words for readers who must not learn the site's names.
#[derive(Clone, Debug)]
struct ShareableWords {
    found: String,
    remedy: Option<String>,
}

impl Check {
    pub fn ok(name: &'static str, found: impl Into<String>) -> Self {
        Self {
            name,
            status: Health::Ok,
            found: found.into(),
            remedy: None,
            shareable: None,
        }
    }

    pub fn new(
        name: &'static str,
        status: Health,
        found: impl Into<String>,
        remedy: impl Into<String>,
    ) -> Self {
        Self {
            name,
            status,
            found: found.into(),
            remedy: Some(remedy.into()),
            shareable: None,
        }
    }

    /// Makes a problem of an error, whose words may name anything. `shared` is what can be said of
    /// it safely.
    pub fn failed(name: &'static str, error: &anyhow::Error, shared: impl Into<String>) -> Self {
        const GENERAL_REMEDY: &str = "Mend that, and run the doctor again.";
        const HIDDEN_REMEDY: &str =
            "The cause and the remedy may name your files, so only `--format table` shows them.";
        let described = error::describe(error);
        let mut check = match described.split_once('\n') {
            Some((cause, remedy)) => Self::new(name, Health::Problem, cause, remedy),
            None => Self::new(name, Health::Problem, described, GENERAL_REMEDY),
        };
        check.shareable = Some(ShareableWords {
            found: shared.into(),
            remedy: Some(HIDDEN_REMEDY.to_owned()),
        });
        check
    }

    /// Gives `found` a second form with no private name in it. The remedy must have none.
    pub fn shared_as(mut self, found: impl Into<String>) -> Self {
        self.shareable = Some(ShareableWords {
            found: found.into(),
            remedy: self.remedy.clone(),
        });
        self
    }

    /// The note that carries this check into a lab's report.
    pub fn as_note(&self) -> Note {
        let shareable = self
            .shareable
            .as_ref()
            .map_or(&self.found, |words| &words.found);
        Note::HostWarning {
            check: self.name.to_owned(),
            found: self.found.clone(),
            shareable: shareable.clone(),
            remedy: self.remedy.clone().unwrap_or_default(),
        }
    }

    pub(super) fn remove_private_names(&mut self) {
        if let Some(words) = self.shareable.take() {
            self.found = words.found;
            self.remedy = words.remedy;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_note_has_the_private_words_and_keeps_the_shareable_ones_beside_them() {
        let note = Check::new(
            "free space",
            Health::Warning,
            "/orders is full",
            "Free some.",
        )
        .shared_as("a folder is full")
        .as_note();
        assert_eq!(note.to_string(), "Free space: /orders is full. Free some.");
        let Note::HostWarning { shareable, .. } = note else {
            panic!("{note:?}")
        };
        assert_eq!(shareable, "a folder is full");
    }

    #[test]
    fn an_error_gives_its_own_remedy_or_a_general_one() {
        let refused = Check::failed("matrix", &error::refuse("no kit", "Fetch it."), "");
        assert_eq!(refused.status, Health::Problem);
        assert_eq!(refused.found, "no kit");
        assert_eq!(refused.remedy.unwrap(), "Fetch it.");

        let unexpected = Check::failed("matrix", &anyhow::anyhow!("no disk"), "");
        assert_eq!(
            unexpected.remedy.unwrap(),
            "Mend that, and run the doctor again."
        );
    }
}
