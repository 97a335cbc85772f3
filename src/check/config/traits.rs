//! Whether a database and its application have what a new default acts on.

use crate::firebird::schema::{Schema, Sources, TableKind, TriggerEvent};
use crate::firebird::sql::tokens;
use crate::firebird::versions::defaults::Concern;

/// `InlineSortThreshold`, in bytes.
const WIDE_ROW: u32 = 1000;
/// A character of UTF8 takes this many bytes in a sort.
const MAX_BYTES_PER_CHARACTER: u32 = 4;

/// All that is known of one application.
pub struct Traits<'a> {
    pub schema: &'a Schema,
    pub sources: &'a Sources<'a>,
    /// The statements of its scripts and traces.
    pub statements: &'a [String],
    pub has_a_trace: bool,
}

impl Traits<'_> {
    pub fn has(&self, concern: Concern) -> bool {
        let schema = self.schema;
        let mut tables = schema.tables.values();
        match concern {
            Concern::Logins => true,
            Concern::OtherServers => self.has_a_word(&["EXTERNAL"]),
            Concern::TemporaryTables => tables.any(|table| table.kind == TableKind::Temporary),
            Concern::WideNumbers => {
                let mut columns = tables.flat_map(|table| &table.columns);
                columns.any(|column| column.field.is_bigint())
                    || self.has_a_word(&["CURRENT_TIMESTAMP", "CURRENT_TIME"])
            }
            Concern::WideRows => tables.any(|table| {
                let bytes =
                    table
                        .columns
                        .iter()
                        .map(|column| match column.field.charset.as_deref() {
                            Some("UTF8" | "UNICODE_FSS") => {
                                column.field.length * MAX_BYTES_PER_CHARACTER
                            }
                            _ => column.field.length,
                        });
                bytes.sum::<u32>() > WIDE_ROW
            }),
            Concern::DisconnectTriggers => {
                let mut triggers = schema.triggers.iter();
                triggers.any(|trigger| trigger.event == TriggerEvent::Disconnect)
            }
            Concern::ReadCommitted => {
                self.has_a_trace || self.has_a_word(&["AUTONOMOUS", "COMMITTED"])
            }
            Concern::Udfs => {
                let mut externals = schema
                    .routines
                    .iter()
                    .filter_map(|one| one.external.as_ref());
                externals.any(|external| external.is_udf)
            }
            Concern::Connections => self.has_a_trace,
            Concern::OuterJoins => {
                self.has_a_word(&["LEFT", "RIGHT", "FULL"]) && self.has_a_word(&["JOIN"])
            }
        }
    }

    fn has_a_word(&self, words: &[&str]) -> bool {
        let stored = self.sources.all.iter().filter_map(|source| source.text);
        let texts = stored.chain(self.statements.iter().map(String::as_str));
        texts
            .flat_map(tokens)
            .any(|token| words.iter().any(|word| token.is(word)))
    }
}
