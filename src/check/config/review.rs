//! Takes a site's files through the rules, and tells what was covered.

use std::collections::BTreeSet;

use super::rules::{ConfigFile, Majors, SettingRules, review_defaults, setting_for};
use crate::check::problem::{Findings, Object};
use crate::firebird::config::databases::{DatabaseEntry, Databases};
use crate::firebird::config::{Scope, Setting, in_effect, is_firebirds_key};
use crate::firebird::versions::NEWEST_LISTED_MAJOR;
use crate::results::CheckPart;

pub const NO_SETTINGS: &str = "no settings were given, so only the defaults were compared";

const FIREBIRD_CONF: &str = "firebird.conf";
const DATABASES_CONF: &str = "databases.conf";

/// All that the check of one database's configuration depends on.
pub struct ConfigReview<'a> {
    pub majors: Majors,
    pub baseline_settings: &'a [Setting],
    pub engine_settings: &'a [Setting],
    pub databases: Option<&'a Databases>,
    pub database_name: &'a str,
}

impl ConfigReview<'_> {
    pub fn report(&self) -> Findings {
        let mut findings = Findings::default();
        if self.majors.are_equal() {
            return findings;
        }
        let mut keys = CheckedKeys::default();
        self.report_firebird_conf(&mut keys, &mut findings);
        self.report_databases_conf(&mut keys, &mut findings);
        self.report_defaults(&mut keys, &mut findings);
        findings.checked(CheckPart::ConfigKeys, keys.0.len());
        self.report_limits(&mut findings);
        findings
    }

    fn rules(&self) -> SettingRules<'_> {
        SettingRules {
            majors: self.majors,
            databases: self.databases,
        }
    }

    fn report_firebird_conf(&self, keys: &mut CheckedKeys, findings: &mut Findings) {
        self.report_settings(self.engine_settings, ConfigFile::Firebird, keys, findings);
        // The values of the baseline's own file are right for it, but a key may have no future.
        for setting in in_effect(self.baseline_settings) {
            if setting_for(self.engine_settings, &setting.key).is_none()
                && let Some(problem) = self.rules().removed_key(setting)
            {
                keys.add(&setting.key);
                findings.add_key_problem(problem);
            }
        }
    }

    fn report_databases_conf(&self, keys: &mut CheckedKeys, findings: &mut Findings) {
        let Some(databases) = self.databases else {
            return;
        };
        let mut entries = self.own_entries();
        if entries.is_empty() {
            entries = databases.entries.iter().collect();
            let reason = "no alias or file in it has the database's name, so all blocks were \
                reviewed, and none was in effect";
            partly_checked(findings, DATABASES_CONF, reason);
        } else if entries.len() > 1 {
            let reason = "several files in it have the database's name, so no block was in effect";
            partly_checked(findings, DATABASES_CONF, reason);
        }
        for entry in entries {
            self.report_settings(entry.settings(), ConfigFile::Databases, keys, findings);
        }
        for entry in &databases.entries {
            if let Some(problem) = self.rules().old_security_alias(entry) {
                findings.add_key_problem(problem);
            }
        }
    }

    fn report_settings(
        &self,
        settings: &[Setting],
        file: ConfigFile,
        keys: &mut CheckedKeys,
        findings: &mut Findings,
    ) {
        for setting in in_effect(settings) {
            if !is_firebirds_key(&setting.key) {
                let reason = "fblab does not know this key";
                let location = Some(setting.location.as_str());
                findings.unchecked(
                    CheckPart::ConfigKeys,
                    Object::Key(setting.key.clone()),
                    reason,
                    location.map(str::to_owned),
                );
                continue;
            }
            keys.add(&setting.key);
            for problem in self.rules().problems(setting, file) {
                findings.add_key_problem(problem);
            }
        }
    }

    fn report_defaults(&self, keys: &mut CheckedKeys, findings: &mut Findings) {
        let baseline = self.with_own_block(self.baseline_settings);
        let engine = self.with_own_block(self.engine_settings);
        let review = review_defaults(self.majors, &baseline, &engine);
        for key in review.keys {
            keys.add(key);
        }
        for problem in review.problems {
            findings.add_key_problem(problem);
        }
    }

    fn report_limits(&self, findings: &mut Findings) {
        let mut settings = self.baseline_settings.iter().chain(self.engine_settings);
        if settings.all(|setting| setting.scope == Scope::Workers) {
            partly_checked(findings, FIREBIRD_CONF, NO_SETTINGS);
        }
        let Majors { baseline, engine } = self.majors;
        if engine < baseline {
            let reason = "defaults are compared only from an older version to a newer one";
            partly_checked(findings, FIREBIRD_CONF, reason);
        } else if engine > NEWEST_LISTED_MAJOR {
            let reason = format!("fblab lists changes only up to Firebird {NEWEST_LISTED_MAJOR}");
            partly_checked(findings, FIREBIRD_CONF, &reason);
        }
    }

    fn own_entries(&self) -> Vec<&DatabaseEntry> {
        match self.databases {
            Some(databases) => databases.find(self.database_name),
            None => Vec::new(),
        }
    }

    /// A block that may be another database's must not hide a new default.
    fn with_own_block(&self, settings: &[Setting]) -> Vec<Setting> {
        match self.own_entries()[..] {
            [entry] => [settings, entry.settings()].concat(),
            _ => settings.to_vec(),
        }
    }
}

/// A key counts once, wherever and however it is written.
#[derive(Default)]
struct CheckedKeys(BTreeSet<String>);

impl CheckedKeys {
    fn add(&mut self, key: &str) {
        self.0.insert(key.to_lowercase());
    }
}

fn partly_checked(findings: &mut Findings, file: &str, reason: &str) {
    findings.partly_checked(
        CheckPart::ConfigKeys,
        Object::File(file.to_owned()),
        reason,
        None,
    );
}
