//! What a search found, as JSON and in words.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::LazyLock;

use regex::Regex;
use serde::Serialize;

use super::request::BisectRequest;

use crate::report::formats::blocks::{Block, one_line};
use crate::results::EngineRecord;
use crate::support::error::Exit;
use crate::support::text::listed;
use crate::support::units::counted;

/// The end of a search. Each kit is named as it was given.
#[derive(Default, Serialize)]
pub struct BisectOutcome {
    pub fail_on: Vec<String>,
    pub last_good: Option<String>,
    pub first_bad: Option<String>,
    pub last_good_build: Option<BuildFacts>,
    pub first_bad_build: Option<BuildFacts>,
    /// Whether those two also differ side by side.
    pub confirmed: Option<bool>,
    pub skipped: Vec<String>,
    /// Why each of them gave no answer.
    pub reasons: Vec<String>,
    /// The skipped kits that may be the first to show it.
    pub suspects: Vec<String>,
    /// The lab that shows it, which is the one to bundle.
    pub lab: Option<PathBuf>,
    pub labs: Vec<PathBuf>,
}

/// What a kit says of itself.
#[derive(Clone, Serialize)]
pub struct BuildFacts {
    pub build: String,
    pub commit: Option<String>,
}

/// A kit that gave no answer.
pub struct Skipped {
    pub position: usize,
    pub reason: String,
}

impl BuildFacts {
    /// A snapshot's name has its commit, as in `Firebird-6.0.0.1234-0-abc1234-windows-x64.zip`.
    pub fn of(engine: &EngineRecord) -> Self {
        static COMMIT: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"\d\.\d+\.\d+\.\d+(?:-\d{1,3})?-([0-9a-f]{7,40})\b").expect("constant")
        });
        Self {
            build: engine.build.clone(),
            commit: COMMIT
                .captures(&engine.kit)
                .map(|found| found[1].to_owned()),
        }
    }
}

impl BisectOutcome {
    /// `pair` has the positions of the last good kit and of the first bad one.
    pub(super) fn new(
        request: &BisectRequest,
        pair: [Option<usize>; 2],
        builds: &BTreeMap<usize, BuildFacts>,
        mut skipped: Vec<Skipped>,
    ) -> Self {
        let name = |kit: usize| request.kits[kit].typed.clone();
        let [last_good, first_bad] = pair;
        skipped.sort_by_key(|one| one.position);
        let positions = skipped.iter().map(|one| one.position);
        let is_between =
            |&kit: &usize| Some(kit) > last_good && first_bad.is_none_or(|bad| kit < bad);
        Self {
            fail_on: request.fail_on.clone(),
            last_good: last_good.map(name),
            first_bad: first_bad.map(name),
            last_good_build: last_good.and_then(|kit| builds.get(&kit).cloned()),
            first_bad_build: first_bad.and_then(|kit| builds.get(&kit).cloned()),
            suspects: positions.clone().filter(is_between).map(name).collect(),
            skipped: positions.map(name).collect(),
            reasons: skipped.into_iter().map(|one| one.reason).collect(),
            ..Self::default()
        }
    }

    pub fn exit(&self) -> Exit {
        if self.first_bad.is_some() {
            Exit::Matched
        } else if self.suspects.is_empty() {
            Exit::Finished
        } else {
            Exit::Undecided
        }
    }

    pub fn blocks(&self) -> Vec<Block> {
        let mut sentences = Vec::new();
        sentences.extend(kit_sentence(
            "last kit without it",
            &self.last_good,
            &self.last_good_build,
        ));
        sentences.extend(kit_sentence(
            "first kit seen with it",
            &self.first_bad,
            &self.first_bad_build,
        ));
        if !self.suspects.is_empty() {
            let suspects = listed(&self.suspects);
            sentences.push(format!(
                "It may have come with a kit that gave no answer: {suspects}."
            ));
        }
        sentences.push(match self.confirmed {
            None => "No kit was seen to show it.".to_owned(),
            Some(true) => "The two also differ side by side.".to_owned(),
            Some(false) => {
                "Side by side, the two did not show it. It may have come in several steps."
                    .to_owned()
            }
        });
        for (kit, reason) in self.skipped.iter().zip(&self.reasons) {
            sentences.push(format!("{kit} was skipped: {}", one_line(reason)));
        }
        let mut ending = format!("It took {}.", counted(self.labs.len(), "lab"));
        if let Some(lab) = &self.lab {
            ending += &format!(" To report it: fblab bundle \"{}\"", lab.display());
        }
        vec![
            Block::Title(format!("The search for {}", self.fail_on.join(" or "))),
            Block::List(sentences),
            Block::Paragraph(ending),
        ]
    }
}

fn kit_sentence(role: &str, kit: &Option<String>, facts: &Option<BuildFacts>) -> Option<String> {
    let BuildFacts { build, commit } = facts.as_ref()?;
    let commit = commit.as_ref().map(|commit| format!(", commit {commit}"));
    Some(format!(
        "The {role} is {} ({build}{}).",
        kit.as_ref()?,
        commit.unwrap_or_default()
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::fixtures::two;

    #[test]
    fn a_commit_is_taken_only_from_where_a_snapshot_has_it() {
        let commit = |kit: &str| {
            let mut engine = two(&[1.0]).engines.remove(0);
            engine.kit = kit.to_owned();
            BuildFacts::of(&engine).commit
        };
        assert_eq!(
            commit("Firebird-6.0.0.1234-0-abc1234-windows-x64.zip").unwrap(),
            "abc1234"
        );
        assert_eq!(
            commit("Firebird-5.0.5.1820-1234567-linux-x64.tar.gz").unwrap(),
            "1234567"
        );
        assert_eq!(commit("Firebird-5.0.4.1812-0-windows-x64.zip"), None);
        assert_eq!(commit("build-20261225.zip"), None);
    }
}
