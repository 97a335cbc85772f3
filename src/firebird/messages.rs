//! The lines of an engine's log and output that hold no data of the user's.

/// Patterns of whole lines. A named group is a name of that kind; all else is numbers and Firebird's own words.
pub const HARMLESS: &[&str] = &[
    "",
    r"(?<host>\S+)\t[A-Z][a-z]{2} [A-Z][a-z]{2} [ \d]\d \d\d:\d\d:\d\d \d{4}",
    r"\tDatabase:? (?<path>.*)",
    r"(\t|[\d:.]{11} )?Validation (started|aborted|finished(: \d+ errors, \d+ warnings, \d+ fixed)?)",
    r"\tSweep is (finished|started by (?<user>.*))",
    r"\tOIT \d+, OAT \d+, OST \d+, Next \d+",
    r"\t\d+ workers, time [\d.]+ sec",
    r"(\t|[\d:.]{11} )(Error|Warning): (Page \d+ (is an orphan|doubly allocated|wrong type \(expected [a-z\d ]+ encountered [a-z\d ]+\))|Data page \d+ \{sequence \d+\} is confused)( in table (?<table>.*) \(\d+\))?",
    r"[\d:.]{11} +process pointer page +\d+ of +\d+",
    r"[\d:.]{11} Relation \d+ \((?<table>.*)\)( is ok| : \d+ ERRORS found)?",
    r"[\d:.]{11} Index \d+ \((?<index>.*)\)",
    r"gbak:[\d. ]*(activating and creating deferred|restoring) index (?<index>.*)",
    r"gbak:[\d. ]*restoring (data for )?table (?<table>.*)",
    r"gbak:[\d. ]*(records restored|creating indexes|committing metadata|finishing, closing, and going home|total statistics|time +delta)",
];
