//! The first reading of a YAML text, which learns its structure and holds it to the limits.

use std::cell::Cell;
use std::fmt;

use serde::de::{self, DeserializeSeed, Deserializer, EnumAccess, MapAccess, SeqAccess, Visitor};

use super::fault::{FaultRecorder, YamlFault, YamlFaultKind};

const MAX_VALUES: usize = 20_000;
const MAX_DEPTH: usize = 16;
/// This is generous, because brackets in strings and comments are counted too.
const MAX_OPEN_BRACKETS: usize = 8 * MAX_DEPTH;
/// A long text counts as many values, or its aliases could fill the memory.
const TEXT_BYTES_PER_VALUE: usize = 256;

/// The structure of a YAML value, without its content.
pub enum YamlOutline {
    Null,
    Scalar,
    List(Vec<YamlOutline>),
    /// The outlines of the map's values, in the order written.
    Map(Vec<YamlOutline>),
}

pub fn read(text: &str) -> Result<YamlOutline, YamlFault> {
    refuse_deep_brackets(text)?;
    let faults = FaultRecorder::default();
    let reader = OutlineReader {
        values_left: &Cell::new(MAX_VALUES),
        depth: 0,
        faults: &faults,
    };
    reader
        .deserialize(serde_yaml::Deserializer::from_str(text))
        .map_err(|error| faults.fault(&error))
}

/// The parser takes quadratic time over these, before any other limit applies.
fn refuse_deep_brackets(text: &str) -> Result<(), YamlFault> {
    let mut open = 0_usize;
    for (index, line) in text.lines().enumerate() {
        for character in line.chars() {
            match character {
                '[' | '{' => open += 1,
                ']' | '}' => open = open.saturating_sub(1),
                _ => {}
            }
            if open > MAX_OPEN_BRACKETS {
                return Err(YamlFault {
                    line: Some(index + 1),
                    cause: too_deep(),
                    kind: YamlFaultKind::OverLimit,
                });
            }
        }
    }
    Ok(())
}

fn too_deep() -> String {
    format!("it nests more than {MAX_DEPTH} levels deep, the limit for a matrix")
}

fn too_many_values() -> String {
    format!(
        "with its aliases expanded it has more than {MAX_VALUES} values, the limit for a matrix"
    )
}

#[derive(Clone, Copy)]
struct OutlineReader<'a> {
    values_left: &'a Cell<usize>,
    depth: usize,
    faults: &'a FaultRecorder,
}

impl OutlineReader<'_> {
    fn count_values(&self, count: usize) {
        self.values_left.update(|left| left.saturating_sub(count));
    }
}

impl<'de> DeserializeSeed<'de> for OutlineReader<'_> {
    type Value = YamlOutline;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<YamlOutline, D::Error> {
        if self.values_left.get() == 0 {
            return Err(self
                .faults
                .raise(YamlFaultKind::OverLimit, too_many_values()));
        }
        if self.depth > MAX_DEPTH {
            return Err(self.faults.raise(YamlFaultKind::OverLimit, too_deep()));
        }
        self.count_values(1);
        deserializer.deserialize_any(Self {
            depth: self.depth + 1,
            ..self
        })
    }
}

/// Writes the visitor's methods for scalars that the parser does not take for text.
macro_rules! visit_scalars {
    ($($method:ident($kind:ty),)*) => {
        $(fn $method<E>(self, _: $kind) -> Result<YamlOutline, E> {
            Ok(YamlOutline::Scalar)
        })*
    };
}

impl<'de> Visitor<'de> for OutlineReader<'_> {
    type Value = YamlOutline;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a value")
    }

    visit_scalars! {
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_i128(i128),
        visit_u128(u128),
        visit_f64(f64),
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<YamlOutline, E> {
        self.count_values(text.len() / TEXT_BYTES_PER_VALUE);
        Ok(YamlOutline::Scalar)
    }

    fn visit_unit<E>(self) -> Result<YamlOutline, E> {
        Ok(YamlOutline::Null)
    }

    fn visit_none<E>(self) -> Result<YamlOutline, E> {
        Ok(YamlOutline::Null)
    }

    fn visit_enum<A: EnumAccess<'de>>(self, _: A) -> Result<YamlOutline, A::Error> {
        Err(de::Error::custom(
            "a matrix has no `!` tags; put the value in single quotes",
        ))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<YamlOutline, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = list.next_element_seed(self)? {
            items.push(item);
        }
        Ok(YamlOutline::List(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<YamlOutline, A::Error> {
        let mut values = Vec::new();
        while let Some((_key, value)) = map.next_entry_seed(self, self)? {
            values.push(value);
        }
        Ok(YamlOutline::Map(values))
    }
}
