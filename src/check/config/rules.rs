//! What an upgrade does to each key that a site sets or leaves at its default. Evidence names the
//! line, and never its value.

use crate::check::problem::KeyProblem;
use crate::firebird::config::databases::{DatabaseEntry, Databases, file_name};
use crate::firebird::config::{Scope, Setting, THRESHOLD, in_effect, same_value};
use crate::firebird::versions::defaults::{NEW_DEFAULTS, NewDefault, removal_advice};
use crate::firebird::versions::keys::{PLUGIN_KEYS, USE_FILE_CACHE, has_key, ships_plugin};
use crate::firebird::versions::{Feature, Series};
use crate::results::Grade;

/// The major versions of the baseline and of the engine that is compared with it.
#[derive(Clone, Copy, Debug)]
pub struct Majors {
    pub baseline: u32,
    pub engine: u32,
}

impl Majors {
    pub fn are_equal(self) -> bool {
        self.baseline == self.engine
    }

    /// Whether the engine has a change that came with `major`, and the baseline does not.
    pub fn reaches(self, major: u32) -> bool {
        self.baseline < major && major <= self.engine
    }

    pub fn gains(self, feature: Feature) -> bool {
        self.reaches(feature.since())
    }

    /// Whether only the engine has a key.
    pub fn gains_key(self, key: &str) -> bool {
        has_key(self.engine, key) && !has_key(self.baseline, key)
    }

    pub fn changes_provider(self) -> bool {
        Series::of(self.baseline).provider != Series::of(self.engine).provider
    }

    /// Whether a path ends in the file that only the baseline's installation has.
    pub fn is_old_security_file(self, path: &str) -> bool {
        !self.are_equal()
            && file_name(path).eq_ignore_ascii_case(&Series::security_file(self.baseline))
    }
}

fn note(key: &str, cause: &str, evidence: String, remedy: String) -> KeyProblem {
    KeyProblem {
        key: key.to_owned(),
        grade: Grade::Note,
        concern: None,
        cause: cause.to_owned(),
        evidence,
        remedy,
    }
}

const SECURITY_DATABASE: &str = "SecurityDatabase";
const PROVIDERS: &str = "Providers";
const UDF_ACCESS: &str = "UdfAccess";
const TEMP_CACHE_LIMIT: &str = "TempCacheLimit";

/// The file that has a setting.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ConfigFile {
    Firebird,
    Databases,
}

/// A value that fblab can put right by itself.
pub struct Correction {
    pub value: String,
    pub why: String,
}

/// The setting that is in effect for a key.
pub fn setting_for<'a>(settings: &'a [Setting], key: &str) -> Option<&'a Setting> {
    in_effect(settings)
        .into_iter()
        .find(|setting| setting.has_key(key))
}

fn users_remedy(majors: Majors) -> String {
    format!(
        "Create the users again in {}, or move them there with a backup and a restore.",
        Series::security_file(majors.engine)
    )
}

pub fn correction(setting: &Setting, majors: Majors) -> Option<Correction> {
    let engine = majors.engine;
    if setting.has_key(PROVIDERS) && names_old_provider(setting, majors) {
        return Some(Correction {
            value: new_providers(setting, majors),
            why: format!(
                "Firebird {engine} opens databases with {}.",
                Series::of(engine).provider
            ),
        });
    }
    if setting.has_key(SECURITY_DATABASE) && majors.is_old_security_file(&setting.value) {
        let folder = setting.value.strip_suffix(file_name(&setting.value))?;
        let file = Series::security_file(engine);
        return Some(Correction {
            value: format!("{folder}{file}"),
            why: format!("Firebird {engine} calls this file {file}. Move the users there."),
        });
    }
    None
}

/// Judges settings between two different major versions.
pub struct SettingRules<'a> {
    pub majors: Majors,
    /// `SecurityDatabase` may name one of its aliases.
    pub databases: Option<&'a Databases>,
}

impl SettingRules<'_> {
    pub fn problems(&self, setting: &Setting, file: ConfigFile) -> Vec<KeyProblem> {
        if !has_key(self.majors.engine, &setting.key) {
            return self.removed_key(setting).into_iter().collect();
        }
        let problems = [
            self.old_provider(setting),
            self.plugin_not_shipped(setting),
            self.security_database(setting),
            self.udf_access(setting),
            self.temp_cache_limit(setting, file),
            self.file_cache_threshold(setting),
            self.newly_obeyed(setting),
        ];
        problems.into_iter().flatten().collect()
    }

    pub fn removed_key(&self, setting: &Setting) -> Option<KeyProblem> {
        let Setting { key, location, .. } = setting;
        let Majors { baseline, engine } = self.majors;
        if !has_key(baseline, key) || has_key(engine, key) {
            return None;
        }
        let evidence = format!("{location} sets {key}, which Firebird {engine} ignores.");
        let remedy = match removal_advice(key) {
            Some(advice) => format!("Remove the line. {advice}"),
            None => "Remove the line.".to_owned(),
        };
        Some(note(key, "A setting is gone", evidence, remedy))
    }

    pub fn old_security_alias(&self, entry: &DatabaseEntry) -> Option<KeyProblem> {
        if !self.majors.is_old_security_file(&entry.path) {
            return None;
        }
        let alias = &entry.aliases[0];
        let old_file = Series::security_file(self.majors.baseline);
        let new_file = Series::security_file(self.majors.engine);
        Some(note(
            alias,
            "An alias names the old security database",
            format!("{} points {alias} at {old_file}.", entry.location),
            format!("Point it at {new_file}."),
        ))
    }

    fn old_provider(&self, setting: &Setting) -> Option<KeyProblem> {
        if !setting.has_key(PROVIDERS) || !names_old_provider(setting, self.majors) {
            return None;
        }
        let Setting { key, location, .. } = setting;
        let engine = self.majors.engine;
        let old = Series::of(self.majors.baseline).provider;
        let new = Series::of(engine).provider;
        let mut problem = note(
            key,
            "A provider is gone",
            format!("{location} names {old}, which Firebird {engine} does not ship."),
            format!("Remove {old} from the list."),
        );
        if !lists(setting, new) {
            problem.grade = Grade::Breaks;
            problem.evidence += &format!(" Without {new}, it cannot open its databases.");
            problem.remedy = format!("Write {new} in place of {old}, or remove the line.");
        }
        Some(problem)
    }

    fn plugin_not_shipped(&self, setting: &Setting) -> Option<KeyProblem> {
        let Setting { key, location, .. } = setting;
        let engine = self.majors.engine;
        if !PLUGIN_KEYS.contains(key) || plugins(setting).all(|name| ships_plugin(engine, name)) {
            return None;
        }
        Some(note(
            key,
            "A plugin does not come with the engine",
            format!("{location} names a plugin that Firebird {engine} does not ship."),
            format!("Install a build of it for Firebird {engine}, or take it off the list."),
        ))
    }

    fn security_database(&self, setting: &Setting) -> Option<KeyProblem> {
        if !setting.has_key(SECURITY_DATABASE) || setting.value.is_empty() {
            return None;
        }
        let Setting { key, location, .. } = setting;
        let Majors { baseline, engine } = self.majors;
        let path = self.path_of(&setting.value);
        if self.majors.is_old_security_file(path) {
            return Some(self.old_security_file(setting, path));
        }
        let is_new_file = file_name(path).eq_ignore_ascii_case(&Series::security_file(engine));
        if is_new_file || !self.majors.changes_provider() {
            return None;
        }
        Some(note(
            key,
            "A security database must be moved too",
            format!(
                "{location} names a security database. Firebird {engine} cannot open it as \
                 Firebird {baseline} wrote it."
            ),
            format!("Back it up, and restore it with Firebird {engine}."),
        ))
    }

    fn old_security_file(&self, setting: &Setting, path: &str) -> KeyProblem {
        let old_file = Series::security_file(self.majors.baseline);
        let mut problem = note(
            &setting.key,
            "A setting names the old security database",
            format!("{} names {old_file}.", setting.location),
            format!("Name the new file. {}", users_remedy(self.majors)),
        );
        let is_in_installation = path.starts_with("$(");
        if is_in_installation || self.majors.changes_provider() {
            problem.grade = Grade::Breaks;
            problem.evidence += " The new engine cannot find or open that file, so logins fail.";
        }
        problem
    }

    fn path_of<'a>(&'a self, path_or_alias: &'a str) -> &'a str {
        let mut entries = self.databases.iter().flat_map(|all| &all.entries);
        let entry = entries.find(|entry| entry.has_alias(path_or_alias));
        entry.map_or(path_or_alias, |entry| &entry.path)
    }

    fn udf_access(&self, setting: &Setting) -> Option<KeyProblem> {
        let allows_udfs =
            setting.has_key(UDF_ACCESS) && !setting.value.eq_ignore_ascii_case("None");
        if !allows_udfs || !self.majors.gains(Feature::NoUdfs) {
            return None;
        }
        Some(note(
            &setting.key,
            "The UDF libraries are no longer shipped",
            format!(
                "{} allows UDFs, but Firebird {} comes without ib_udf and fbudf.",
                setting.location, self.majors.engine
            ),
            "Replace their functions with built-in ones. Copy libraries of your own to the new \
             server."
                .to_owned(),
        ))
    }

    fn temp_cache_limit(&self, setting: &Setting, file: ConfigFile) -> Option<KeyProblem> {
        if !setting.has_key(TEMP_CACHE_LIMIT) || !self.majors.gains(Feature::TempCachePerDatabase) {
            return None;
        }
        let change = match file {
            ConfigFile::Firebird => "It was shared by a whole process. Now each database gets it.",
            ConfigFile::Databases => "The baseline ignores it in a block. Now it takes effect.",
        };
        Some(note(
            &setting.key,
            "A limit now holds for each database",
            format!("{} sets {TEMP_CACHE_LIMIT}. {change}", setting.location),
            "Check that the server has memory for the limits of all its databases together."
                .to_owned(),
        ))
    }

    fn newly_obeyed(&self, setting: &Setting) -> Option<KeyProblem> {
        let Majors { baseline, engine } = self.majors;
        let Setting { key, location, .. } = setting;
        if setting.scope != Scope::Site
            || !setting.is_ignored_for_its_case(baseline)
            || setting.is_ignored_for_its_case(engine)
        {
            return None;
        }
        Some(note(
            key,
            "A setting that was ignored takes effect",
            format!(
                "{location} gives {key} a value with capitals. Firebird {baseline} ignores that, and Firebird {engine} obeys it."
            ),
            "To keep what production does today, remove the line.".to_owned(),
        ))
    }

    fn file_cache_threshold(&self, setting: &Setting) -> Option<KeyProblem> {
        if !setting.has_key(THRESHOLD) || !self.majors.gains_key(USE_FILE_CACHE) {
            return None;
        }
        Some(note(
            &setting.key,
            "A setting has a successor",
            format!(
                "{} sets {THRESHOLD}. It now counts only while UseFileSystemCache is not set.",
                setting.location
            ),
            removal_advice(THRESHOLD)?.to_owned(),
        ))
    }
}

fn plugins(setting: &Setting) -> impl Iterator<Item = &str> {
    let names = setting.value.split([' ', '\t', ',', ';']);
    names.filter(|name| !name.is_empty())
}

fn lists(setting: &Setting, plugin: &str) -> bool {
    plugins(setting).any(|name| name.eq_ignore_ascii_case(plugin))
}

fn names_old_provider(setting: &Setting, majors: Majors) -> bool {
    majors.changes_provider() && lists(setting, Series::of(majors.baseline).provider)
}

fn new_providers(setting: &Setting, majors: Majors) -> String {
    let new = Series::of(majors.engine).provider;
    let mut names = Vec::new();
    for name in plugins(setting) {
        if !name.eq_ignore_ascii_case(Series::of(majors.baseline).provider) {
            names.push(name);
        } else if !lists(setting, new) {
            names.push(new);
        }
    }
    names.join(", ")
}

const NEW_DEFAULT: &str = "A setting has a new default";

/// The keys that were looked at, and the problems with those that the site leaves unset.
#[derive(Default)]
pub struct DefaultsReview {
    pub keys: Vec<&'static str>,
    pub problems: Vec<KeyProblem>,
}

pub fn review_defaults(majors: Majors, baseline: &[Setting], engine: &[Setting]) -> DefaultsReview {
    let mut review = DefaultsReview::default();
    for default in NEW_DEFAULTS.iter().filter(|one| majors.reaches(one.since)) {
        review.keys.push(default.key);
        if setting_for(engine, default.key).is_none() {
            review
                .problems
                .extend(new_default(default, majors, baseline));
        }
    }
    review.keys.push(SECURITY_DATABASE);
    if setting_for(engine, SECURITY_DATABASE).is_none() {
        review.problems.push(new_security_file(majors));
    }
    review
}

fn new_default(default: &NewDefault, majors: Majors, baseline: &[Setting]) -> Option<KeyProblem> {
    let NewDefault {
        key,
        since,
        value,
        effect,
        remedy,
        concern,
    } = *default;
    let mut concern = Some(concern);
    let mut evidence = format!("Since Firebird {since}, {key} defaults to `{value}`. {effect}");
    if has_key(majors.baseline, key)
        && let Some(old) = setting_for(baseline, key)
    {
        // A key that is gone is reported as that.
        if same_value(&old.value, value) || !has_key(majors.engine, key) {
            return None;
        }
        evidence += &format!(" Only the baseline sets it, at {}.", old.location);
        concern = None;
    }
    let remedy = removal_advice(key)
        .filter(|_| !has_key(majors.engine, key))
        .unwrap_or(remedy);
    Some(KeyProblem {
        concern,
        ..note(key, NEW_DEFAULT, evidence, remedy.to_owned())
    })
}

fn new_security_file(majors: Majors) -> KeyProblem {
    let evidence = format!(
        "By default, Firebird {} keeps its users in {}, not in {}.",
        majors.engine,
        Series::security_file(majors.engine),
        Series::security_file(majors.baseline),
    );
    note(
        SECURITY_DATABASE,
        NEW_DEFAULT,
        evidence,
        users_remedy(majors),
    )
}
