//! An engine's `firebird.conf`. Firebird ignores what it does not understand, so everything is
//! checked here.

pub mod databases;
mod effective;

mod setting;
pub mod site;

pub use super::versions::keys::{
    DEFAULT_THRESHOLD, THRESHOLD, ValueKind, is_firebirds_key, is_impersonal, is_per_database, key,
    same_value,
};
pub use effective::Config;
pub use setting::{Scope, Setting, in_effect};

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::firebird::versions::Version;
    use crate::results::Note;

    const THREE: Version = Version([3, 0, 14, 0]);
    const FIVE: Version = Version([5, 0, 4, 0]);

    fn setting(key: &str, value: &str, scope: Scope) -> Setting {
        Setting {
            key: key.into(),
            value: value.into(),
            scope,
            location: "m.yaml:3".into(),
        }
    }

    fn site_file(keys: &[&str]) -> Vec<Setting> {
        keys.iter()
            .map(|key| setting(key, "1", Scope::Site))
            .collect()
    }

    fn resolved(settings: &[Setting], version: Version) -> Config {
        Config::resolve(settings, version, true, &mut Vec::new()).unwrap()
    }

    fn sentences(notes: &[Note]) -> Vec<String> {
        notes.iter().map(Note::to_string).collect()
    }

    #[test]
    fn values_that_firebird_misreads_are_refused() {
        for (key, value) in [
            ("DefaultDbCachePages", "128KB"),
            ("TempCacheLimit", "1.5G"),
            ("UseFileSystemCache", "on"),
            ("ServerMode", "Supper"),
        ] {
            let refusal = setting(key, value, Scope::Own).check().unwrap_err();
            assert!(refusal.to_string().contains("Firebird reads"), "{key}");
        }
        let two_lines = setting("DefaultTimeZone", "UTC\nDatabaseAccess = Full", Scope::Own);
        assert!(two_lines.check().is_err());
    }

    #[test]
    fn the_sites_paths_and_network_keys_are_left_out_and_the_matrix_wins() {
        let mut settings = site_file(&[
            "DatabaseAccess",
            "RemoteServicePort",
            "TempDirectories",
            "TempCacheLimit",
        ]);
        settings.push(setting("tempcachelimit", "1G", Scope::Shared));
        assert_eq!(
            resolved(&settings, FIVE).settings,
            [setting("TempCacheLimit", "1G", Scope::Shared)]
        );
    }

    #[test]
    fn every_key_that_is_added_changed_or_dropped_is_on_record() {
        let mut settings = site_file(&[
            "UdfAccess",
            "RemoteServicePort",
            "CpuAffinityMask",
            "MaxParallelWorkers",
            "Typo",
            "TempCacheLimit",
        ]);
        settings.extend(Setting::for_workers(4, ""));
        let mut notes = Vec::new();
        let config = Config::resolve(&settings, FIVE, true, &mut notes).unwrap();

        let changes: Vec<String> = config
            .changes("Engine13")
            .iter()
            .map(|one| format!("{} {}", one.change, one.key))
            .collect();
        let expected = [
            "dropped RemoteServicePort",
            "dropped CpuAffinityMask",
            "dropped Typo",
            "changed MaxParallelWorkers",
            "added ParallelWorkers",
            "added Providers",
            "added DatabaseAccess",
            "added ExternalFileAccess",
            "changed UdfAccess",
        ];
        assert_eq!(changes, expected);
        let expected = [
            "CpuAffinityMask is left out: it has no effect on an embedded engine.",
            "`Typo` in the site's firebird.conf is left out: Firebird has no such key.",
            "`workers: 4` overrides MaxParallelWorkers = 1.",
        ];
        assert_eq!(sentences(&notes), expected);
        assert!(!config.lines().contains("CpuAffinityMask"));
    }

    #[test]
    fn use_file_system_cache_does_not_reach_firebird_3() {
        let shared = [setting("UseFileSystemCache", "true", Scope::Shared)];
        assert!(resolved(&shared, FIVE).uses_file_cache(FIVE, 131_072));
        assert!(!resolved(&shared, THREE).uses_file_cache(THREE, 65_536));
        assert!(resolved(&shared, THREE).uses_file_cache(THREE, 65_535));
    }

    #[test]
    fn a_setting_that_is_not_in_effect_is_refused_unless_it_is_the_sites() {
        let reported = BTreeMap::from([("tempcachelimit".to_owned(), "1024".to_owned())]);
        let mut notes = Vec::new();
        let same = resolved(&[setting("TempCacheLimit", "1K", Scope::Own)], FIVE);
        assert!(same.confirm(&reported, &mut notes).is_ok());
        let own = resolved(&[setting("TempCacheLimit", "2K", Scope::Own)], FIVE);
        assert!(own.confirm(&reported, &mut notes).is_err());
        let sites = resolved(&[setting("TempCacheLimit", "2K", Scope::Site)], FIVE);
        assert!(sites.confirm(&reported, &mut notes).is_ok());
        assert_eq!(
            sentences(&notes),
            ["The site's `TempCacheLimit = 2K` is not in effect: the engine uses 1024."]
        );
    }

    /// The lines that an engine gets from a site's file, and the notes.
    fn from_site(
        files: &[(&str, &[u8])],
        version: Version,
    ) -> anyhow::Result<(String, Vec<String>)> {
        let folder = tempfile::tempdir().unwrap();
        for (name, content) in files {
            std::fs::write(folder.path().join(name), content).unwrap();
        }
        let settings = site::read(&folder.path().join(files[0].0))?;
        let mut notes = Vec::new();
        let config = Config::resolve(&settings, version, true, &mut notes)?;
        Ok((config.lines(), sentences(&notes)))
    }

    #[test]
    fn the_first_line_of_a_key_counts_across_includes() {
        let main = b"include *.inc\nTempCacheLimit = 2M\nLockHashSlots = 11\nlockhashslots = 13";
        let files = [
            ("firebird.conf", &main[..]),
            ("a.inc", b"TempCacheLimit = 1M"),
        ];
        let (lines, notes) = from_site(&files, FIVE).unwrap();
        assert_eq!(lines, "TempCacheLimit = 1M\nLockHashSlots = 11\n");
        assert!(notes[0].contains("`TempCacheLimit` more than once"));
    }

    #[test]
    fn a_sites_faults_reach_each_engine_as_they_do_in_production() {
        let text = b"# caf\xe9\nGCPolicy = Cooperative\nDefaultDbCachePages =\nLockHashSlots 11";
        let files = [("firebird.conf", &text[..])];
        let (lines, notes) = from_site(&files, THREE).unwrap();
        assert_eq!(lines, "DefaultDbCachePages = \n");
        assert!(notes[0].contains("`GCPolicy = Cooperative` as its default"));
        assert!(notes[1].contains("as 0"));
        let (lines, _) = from_site(&files, FIVE).unwrap();
        assert_eq!(lines, "GCPolicy = Cooperative\nDefaultDbCachePages = \n");
    }

    #[test]
    fn a_used_value_that_is_not_utf8_is_refused_with_its_line() {
        let files = [("firebird.conf", &b"\nDefaultTimeZone = Z\xfcrich"[..])];
        let error = from_site(&files, FIVE).unwrap_err().to_string();
        assert!(error.contains("firebird.conf:2: this value has bytes that are not UTF-8"));
    }
}
