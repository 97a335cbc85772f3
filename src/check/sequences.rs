//! A rollback does not take back the numbers that a call drew from a sequence.
//!
//! So once a call has failed on one side only, later ones draw other numbers there. Before a
//! difference counts, the call is repeated with each sequence where it began.

use anyhow::Result;

use super::prober::{Prober, Probers};
use crate::firebird::schema::Schema;
use crate::firebird::sql::quoted_name;
use crate::firebird::statement::Statement;

/// It keeps a block well within the limit for a statement's length.
const SEQUENCES_PER_BLOCK: usize = 200;

/// The value of each of a schema's sequences on the baseline, before any stored code ran.
pub struct SequenceValues(Vec<String>);

impl SequenceValues {
    pub fn read(prober: &Prober, schema: &Schema) -> Result<Self> {
        let queries = schema.sequences.iter().map(|name| query_of_value(name));
        prober.run_own(queries.collect()).map(Self)
    }

    /// The statements that take back those which have moved on either side.
    pub fn resets(&self, probers: &Probers, schema: &Schema) -> Result<Vec<String>> {
        let baseline = Self::read(&probers.baseline, schema)?;
        let engine = Self::read(&probers.engine, schema)?;
        let mut lines = Vec::new();
        for (index, (name, first)) in schema.sequences.iter().zip(&self.0).enumerate() {
            if baseline.0.get(index) != Some(first) || engine.0.get(index) != Some(first) {
                let name = quoted_name(name);
                lines.push(format!("n = gen_id({name}, {first} - gen_id({name}, 0));"));
            }
        }
        let blocks = lines.chunks(SEQUENCES_PER_BLOCK).map(|lines| {
            let body = lines.join(" ");
            format!("execute block as declare n double precision; begin {body} end")
        });
        Ok(blocks.collect())
    }
}

/// Asks for a sequence's value, and leaves it as it is.
pub fn query_of_value(sequence: &str) -> Statement {
    let value = format!("gen_id({}, 0)", quoted_name(sequence));
    Statement::select(&value, "rdb$database").in_dialect_3()
}
