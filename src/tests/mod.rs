//! Tests that span many folders, or the source and the docs as a whole.

mod docs;
mod firebird_6;
mod properties;
mod stored;
mod structure;
