//! YAML as a tree whose scalars are the text that was typed, so that `5.10` stays `5.10`.

use std::cell::Cell;
use std::fmt;

use serde::de::{self, DeserializeSeed, Deserializer, EnumAccess, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

const MOST_VALUES: usize = 20_000;
const DEEPEST: usize = 16;

pub struct Fault {
    pub line: Option<usize>,
    pub cause: String,
}

impl From<serde_yaml::Error> for Fault {
    fn from(error: serde_yaml::Error) -> Self {
        Self { line: error.location().map(|at| at.line()), cause: error.to_string() }
    }
}

/// Gives maps, lists and strings. Keys are in lower case, and those with no value are dropped.
pub fn parse(text: &str) -> Result<Value, Fault> {
    refuse_deep_brackets(text)?;
    // The parser gives a scalar's own text only when asked for a string, and that needs the shape first.
    let shape =
        Shaper { budget: &Cell::new(MOST_VALUES), depth: 0 }.deserialize(serde_yaml::Deserializer::from_str(text))?;
    Ok((&shape).deserialize(serde_yaml::Deserializer::from_str(text))?)
}

/// The parser takes quadratic time over these, before any other limit applies.
fn refuse_deep_brackets(text: &str) -> Result<(), Fault> {
    let mut depth = 0_usize;
    for (index, line) in text.lines().enumerate() {
        for c in line.chars() {
            depth = (depth + usize::from("[{".contains(c))).saturating_sub(usize::from("]}".contains(c)));
            if depth > DEEPEST * 8 {
                return Err(Fault {
                    line: Some(index + 1),
                    cause: format!("it nests more than {DEEPEST} levels deep, the limit for a matrix"),
                });
            }
        }
    }
    Ok(())
}

/// Keys of a matrix ignore case, and `-` or a space may stand for `_`.
pub fn normal_key(key: &str) -> String {
    key.trim().to_lowercase().replace(['-', ' '], "_")
}

enum Shape {
    Null,
    Scalar,
    List(Vec<Shape>),
    Map(Vec<Shape>),
}

#[derive(Clone, Copy)]
struct Shaper<'a> {
    budget: &'a Cell<usize>,
    depth: usize,
}

impl<'de> DeserializeSeed<'de> for Shaper<'_> {
    type Value = Shape;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Shape, D::Error> {
        let left = self.budget.get().checked_sub(1);
        self.budget.set(left.ok_or_else(|| {
            de::Error::custom(format!(
                "with its aliases expanded it has more than {MOST_VALUES} values, the limit for a matrix"
            ))
        })?);
        if self.depth > DEEPEST {
            return Err(de::Error::custom(format!("it nests more than {DEEPEST} levels deep, the limit for a matrix")));
        }
        deserializer.deserialize_any(Self { depth: self.depth + 1, ..self })
    }
}

macro_rules! scalars {
    ($($method:ident($kind:ty)),*) => {
        $(fn $method<E>(self, _: $kind) -> Result<Shape, E> {
            Ok(Shape::Scalar)
        })*
    };
}

impl<'de> Visitor<'de> for Shaper<'_> {
    type Value = Shape;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a value")
    }

    scalars!(visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_i128(i128), visit_u128(u128), visit_f64(f64));

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Shape, E> {
        // A long text counts as many values, or its aliases could fill the memory.
        self.budget.set(self.budget.get().saturating_sub(text.len() / 256));
        Ok(Shape::Scalar)
    }

    fn visit_unit<E>(self) -> Result<Shape, E> {
        Ok(Shape::Null)
    }

    fn visit_none<E>(self) -> Result<Shape, E> {
        Ok(Shape::Null)
    }

    fn visit_enum<A: EnumAccess<'de>>(self, _: A) -> Result<Shape, A::Error> {
        Err(de::Error::custom("a matrix has no `!` tags; put the value in single quotes"))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Shape, A::Error> {
        std::iter::from_fn(|| list.next_element_seed(self).transpose()).collect::<Result<_, _>>().map(Shape::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Shape, A::Error> {
        let values = std::iter::from_fn(|| map.next_entry_seed(self, self).transpose());
        values.map(|entry| entry.map(|(_, value)| value)).collect::<Result<_, _>>().map(Shape::Map)
    }
}

impl<'de> DeserializeSeed<'de> for &Shape {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        match self {
            Shape::Null => deserializer.deserialize_ignored_any(IgnoredAny).map(|_| Value::Null),
            Shape::Scalar => de::Deserialize::deserialize(deserializer).map(Value::String),
            Shape::List(_) => deserializer.deserialize_seq(self),
            Shape::Map(_) => deserializer.deserialize_map(self),
        }
    }
}

impl<'de> Visitor<'de> for &Shape {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list or a map")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Value, A::Error> {
        let Shape::List(shapes) = self else { return Ok(Value::Null) };
        let items = shapes.iter().filter_map(|shape| list.next_element_seed(shape).transpose());
        items.collect::<Result<_, _>>().map(Value::Array)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        let Shape::Map(shapes) = self else { return Ok(Value::Null) };
        let mut entries = Map::new();
        for shape in shapes {
            let Some(key) = map.next_key_seed(NewKey(&entries))? else { break };
            entries.insert(key, map.next_value_seed(shape)?);
        }
        let merged = match entries.shift_remove("<<") {
            Some(Value::Array(bases)) => bases,
            base => base.into_iter().collect(),
        };
        for (key, value) in merged.iter().filter_map(Value::as_object).flatten() {
            entries.entry(key).or_insert_with(|| value.clone());
        }
        entries.retain(|_, value| !value.is_null());
        Ok(Value::Object(entries))
    }
}

/// Reads a key that the map does not have yet. An error raised here carries the key's own line.
struct NewKey<'a>(&'a Map<String, Value>);

impl<'de> DeserializeSeed<'de> for NewKey<'_> {
    type Value = String;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<String, D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl Visitor<'_> for NewKey<'_> {
    type Value = String;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a key")
    }

    fn visit_str<E: de::Error>(self, key: &str) -> Result<String, E> {
        let normal = normal_key(key);
        if self.0.contains_key(&normal) {
            Err(E::custom(format!("the key `{key}` is given twice")))
        } else {
            Ok(normal)
        }
    }
}
