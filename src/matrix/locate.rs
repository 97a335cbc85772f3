//! Finds the line of a value in YAML. The parser tells positions only in errors, so this raises one at the value.

use std::fmt;

use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};

use super::yaml::normal_key;

/// `path` is like `engines.2.config.gcpolicy`. Where it leads nowhere, the line is that of the last step found.
pub fn line_of(text: &str, path: &str) -> Option<usize> {
    let steps: Vec<&str> = path.split('.').filter(|step| !step.is_empty()).collect();
    Some(Seek(&steps).deserialize(serde_yaml::Deserializer::from_str(text)).err()?.location()?.line())
}

#[derive(Clone, Copy)]
struct Seek<'a>(&'a [&'a str]);

impl<'de> DeserializeSeed<'de> for Seek<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

// A scalar is an error by default, which is the purpose.
impl<'de> Visitor<'de> for Seek<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("nothing")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        if let [step, rest @ ..] = self.0 {
            for _ in 0..step.parse().unwrap_or(0) {
                list.next_element::<IgnoredAny>()?;
            }
            list.next_element_seed(Seek(rest))?;
        }
        Err(de::Error::custom("here"))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        // One entry may stand where a list of them is expected.
        if let [step, rest @ ..] = self.0.strip_prefix(&["0"]).unwrap_or(self.0) {
            while let Some(is_step) = map.next_key_seed(Key { step, is_last: rest.is_empty() })? {
                if is_step {
                    map.next_value_seed(Seek(rest))?;
                } else {
                    map.next_value::<IgnoredAny>()?;
                }
            }
        }
        Err(de::Error::custom("here"))
    }
}

struct Key<'a> {
    step: &'a str,
    is_last: bool,
}

impl<'de> DeserializeSeed<'de> for Key<'_> {
    type Value = bool;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<bool, D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl Visitor<'_> for Key<'_> {
    type Value = bool;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a key")
    }

    fn visit_str<E: de::Error>(self, key: &str) -> Result<bool, E> {
        let is_step = normal_key(key) == self.step;
        if is_step && self.is_last { Err(E::custom("here")) } else { Ok(is_step) }
    }
}
