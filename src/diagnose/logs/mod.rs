//! `fblab logs` finds how long validations and sweeps took in production's `firebird.log` files.
//!
//! A pass is one validation or sweep of one database. The lines of a file become events, each start
//! is paired with its end, and the report shows the times of those passes.

mod entry;
mod pairing;
mod passes;

#[cfg(test)]
pub use entry::read_events;
pub use pairing::{Pairing, read_logs};
pub use passes::report_parts;

#[cfg(test)]
mod tests {
    use encoding_rs::WINDOWS_1252;
    use jiff::civil::{DateTime, date};
    use jiff::tz::TimeZone;

    use super::passes::SkippedPasses;
    use super::*;
    use crate::report::formats::blocks::Block;
    use crate::report::formats::terminal;

    /// `at` is a day in September 2026 and a time, such as `10 01:45:07`.
    fn validation(at: &str, what: &str) -> String {
        format!("app41\tThu Sep {at} 2026\n\tDatabase: D:\\orders.fdb\n\tValidation {what}\n\n")
    }

    fn sweep(at: &str, what: &str) -> String {
        format!(
            "APP41 (Server)\tThu Sep {at} 2026\n\tSweep is {what}\n\tDatabase \"/db/stock\"\n\n"
        )
    }

    fn log_of_an_upgrade() -> String {
        [
            validation("8 23:50:00", "started"),
            validation("8 23:52:00", "finished"),
            validation("9 01:00:00", "started"),
            validation("9 01:02:10", "finished"),
            sweep("9 02:00:00", "started by SYSDBA"),
            sweep("9 02:00:04", "finished"),
            sweep("9 03:00:00", "started by SYSDBA"),
            sweep("9 03:00:05", "finished"),
            "a stray line\n".to_owned(),
            validation("11 01:00:00", "started"),
            validation("11 01:20:00", "finished"),
            validation("12 01:00:00", "started"),
            validation("12 01:00:30", "aborted"),
            sweep("12 02:00:00", "started by SYSDBA"),
        ]
        .concat()
    }

    fn pair(log: &str, split: Option<DateTime>) -> Pairing {
        let mut pairing = Pairing::new(split, TimeZone::UTC);
        let counts = read_events(
            log.as_bytes(),
            WINDOWS_1252,
            |event| pairing.add(event),
            |_| (),
        );
        pairing.end_file(counts.unwrap());
        pairing
    }

    fn table(pairing: &Pairing) -> String {
        let blocks: Vec<Block> = report_parts(&pairing.passes()).flatten().collect();
        terminal::render(&blocks)
    }

    #[test]
    fn table_by_night() {
        insta::assert_snapshot!(table(&pair(&log_of_an_upgrade(), None)));
    }

    #[test]
    fn table_with_a_split() {
        let split = date(2026, 9, 10).at(14, 0, 0, 0);
        insta::assert_snapshot!(table(&pair(&log_of_an_upgrade(), Some(split))));
    }

    #[test]
    fn a_night_keeps_its_names_in_json() {
        let pairing = pair(&log_of_an_upgrade(), None);
        assert_eq!(
            serde_json::to_string(&pairing.passes().nights[0]).unwrap(),
            concat!(
                r#"{"server":"app41","database":"/db/stock","job":"sweep","night":"2026-09-08","#,
                r#""passes":2,"mean_seconds":4.5,"least_seconds":4,"most_seconds":5}"#
            )
        );
    }

    #[test]
    fn passes_that_overlap_give_no_time() {
        let log = [
            validation("9 01:00:00", "started"),
            validation("9 01:01:00", "started"),
            validation("9 01:02:00", "finished"),
            validation("9 01:03:00", "finished"),
            validation("9 01:04:00", "finished"),
        ];
        let pairing = pair(&log.concat(), None);
        let passes = pairing.passes();
        assert!(passes.nights.is_empty());
        let expected = SkippedPasses {
            overlapping: 2,
            ends_without_start: 1,
            ..SkippedPasses::default()
        };
        assert_eq!(passes.skipped, &expected);
    }

    #[test]
    fn a_file_that_is_named_twice_counts_once() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("firebird.log");
        std::fs::write(&path, log_of_an_upgrade()).unwrap();
        let mut pairing = Pairing::new(None, TimeZone::UTC);
        read_logs(&[path.clone(), path], WINDOWS_1252, &mut pairing).unwrap();
        assert_eq!(table(&pairing), table(&pair(&log_of_an_upgrade(), None)));
    }

    #[test]
    fn a_file_that_starts_like_a_database_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("orders.fdb");
        std::fs::write(&path, format!("\x01\0\n{}", log_of_an_upgrade())).unwrap();
        let mut pairing = Pairing::new(None, TimeZone::UTC);
        let error = read_logs(&[path], WINDOWS_1252, &mut pairing).unwrap_err();
        assert!(
            error.to_string().contains("is not a firebird.log"),
            "{error}"
        );
    }
}
