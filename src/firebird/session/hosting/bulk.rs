//! Requests that go through many rows, none of which needs a message of its own.

use anyhow::Result;

use super::connected::Connected;
use crate::firebird::client::Value;
use crate::firebird::session::profile::{ColumnProfile, Profiler};
use crate::firebird::statement::Statement;

/// `lengths_only` says of each column whether its values are the lengths of blobs.
pub fn profile(
    connected: &mut Connected,
    query: &Statement,
    lengths_only: &[bool],
) -> Result<Vec<ColumnProfile>> {
    let mut profilers: Vec<Profiler> = lengths_only.iter().map(|_| Profiler::default()).collect();
    connected.prepare(query)?;
    connected.prepared.output.make_readable();
    connected.execute(query, &mut |this| {
        for (column, profiler) in profilers.iter_mut().enumerate() {
            match this.prepared.output.value(column) {
                Value::Plain(length) if lengths_only[column] => {
                    profiler.add_length(length.parse()?)
                }
                Value::Plain(text) => profiler.add_plain(&text),
                Value::Text(bytes) | Value::Binary(bytes) => profiler.add_text(bytes),
                Value::Null | Value::Unread | Value::Blob { .. } => profiler.add_null(),
            }
        }
        Ok(())
    })?;
    Ok(profilers.into_iter().map(Profiler::finish).collect())
}

pub fn insert(
    connected: &mut Connected,
    insert: &Statement,
    rows: &[Vec<Option<String>>],
) -> Result<()> {
    connected.prepare(insert)?;
    for row in rows {
        for (index, value) in row.iter().enumerate() {
            let text = value.as_deref().map(str::as_bytes);
            connected.prepared.parameters.set(index, text)?;
        }
        connected.prepared.execute(&mut connected.work)?;
    }
    Ok(())
}
