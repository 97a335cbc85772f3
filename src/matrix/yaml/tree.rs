//! The second reading of a YAML text, which follows its outline and takes each scalar as text.

use std::fmt;

use serde::de::{
    self, Deserialize, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor,
};
use serde_json::{Map, Value};

use super::fault::{FaultRecorder, YamlFault, YamlFaultKind};
use super::outline::{self, YamlOutline};

/// YAML's key for "and the entries of these other maps".
const MERGE_KEY: &str = "<<";

/// Gives maps, lists and strings. Keys are in their normal form, and those with no value are
/// dropped.
pub fn parse(text: &str) -> Result<Value, YamlFault> {
    let outline = outline::read(text)?;
    let faults = FaultRecorder::default();
    let reader = TreeReader {
        outline: &outline,
        faults: &faults,
    };
    reader
        .deserialize(serde_yaml::Deserializer::from_str(text))
        .map_err(|error| faults.fault(&error))
}

/// Keys of a matrix ignore case, and `-` or a space may stand for `_`.
pub fn normal_key(key: &str) -> String {
    key.trim().to_lowercase().replace(['-', ' '], "_")
}

#[derive(Clone, Copy)]
struct TreeReader<'a> {
    outline: &'a YamlOutline,
    faults: &'a FaultRecorder,
}

impl<'de> DeserializeSeed<'de> for TreeReader<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        match self.outline {
            YamlOutline::Null => IgnoredAny::deserialize(deserializer).map(|_| Value::Null),
            YamlOutline::Scalar => String::deserialize(deserializer).map(Value::String),
            YamlOutline::List(_) => deserializer.deserialize_seq(self),
            YamlOutline::Map(_) => deserializer.deserialize_map(self),
        }
    }
}

impl<'de> Visitor<'de> for TreeReader<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list or a map")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Value, A::Error> {
        let YamlOutline::List(outlines) = self.outline else {
            return Ok(Value::Null);
        };
        let mut items = Vec::new();
        for outline in outlines {
            let item = list.next_element_seed(Self { outline, ..self })?;
            items.extend(item);
        }
        Ok(Value::Array(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        let YamlOutline::Map(outlines) = self.outline else {
            return Ok(Value::Null);
        };
        let mut entries = Map::new();
        for outline in outlines {
            let key_reader = KeyReader {
                earlier: &entries,
                faults: self.faults,
            };
            let Some(key) = map.next_key_seed(key_reader)? else {
                break;
            };
            let value = map.next_value_seed(Self { outline, ..self })?;
            entries.insert(key, value);
        }
        apply_merge_key(&mut entries);
        entries.retain(|_, value| !value.is_null());
        Ok(Value::Object(entries))
    }
}

/// The map's own entries win over merged ones.
fn apply_merge_key(entries: &mut Map<String, Value>) {
    let bases = match entries.shift_remove(MERGE_KEY) {
        Some(Value::Array(bases)) => bases,
        Some(base) => vec![base],
        None => return,
    };
    for (key, value) in bases.iter().filter_map(Value::as_object).flatten() {
        entries.entry(key).or_insert_with(|| value.clone());
    }
}

/// Reads a key that the map does not have yet. An error raised here carries the key's own line.
struct KeyReader<'a> {
    earlier: &'a Map<String, Value>,
    faults: &'a FaultRecorder,
}

impl<'de> DeserializeSeed<'de> for KeyReader<'_> {
    type Value = String;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<String, D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl Visitor<'_> for KeyReader<'_> {
    type Value = String;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a key")
    }

    fn visit_str<E: de::Error>(self, key: &str) -> Result<String, E> {
        let normal = normal_key(key);
        if self.earlier.contains_key(&normal) {
            let cause = format!("the key `{key}` is given twice");
            return Err(self.faults.raise(YamlFaultKind::RepeatedKey, cause));
        }
        Ok(normal)
    }
}
