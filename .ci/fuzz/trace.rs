//! No input makes the trace parser panic, or gives a statement that the input does not hold.

#![no_main]

use fblab::firebird::sql::fingerprint;
use fblab::firebird::trace::{Action, Event, Record, RecordReader};

libfuzzer_sys::fuzz_target!(|trace: &[u8]| {
    // The reader changes line ends, and decodes UTF-16.
    let is_read_as_it_is = !trace.contains(&b'\r') && trace.first().is_some_and(u8::is_ascii);
    let mut reader = RecordReader::new(trace);
    let mut record = Record::default();
    while reader.read(&mut record).expect("it reads from memory") {
        let Some(event) = Event::of(&record) else {
            continue;
        };
        let (Action::Start(statement) | Action::Finish(statement)) = event.action else {
            continue;
        };
        let mut parts = trace.windows(statement.sql.len());
        assert!(!is_read_as_it_is || parts.any(|part| part == statement.sql));
        fingerprint(&String::from_utf8_lossy(statement.sql));
        for parameter in &statement.parameters {
            parameter.value();
        }
    }
});
