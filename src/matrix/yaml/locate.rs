//! Finds the line of a value in YAML. The parser tells positions only in errors, so this raises one
//! at the value.

use std::fmt;

use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};

use super::tree::normal_key;

/// `at` is like `engines.2.config.gcpolicy`. Where it leads nowhere, the line is that of the last
/// step found.
pub fn line_of(text: &str, at: &str) -> Option<usize> {
    let steps: Vec<&str> = at.split('.').filter(|step| !step.is_empty()).collect();
    let seeker = ValueSeeker { steps: &steps };
    let error = seeker
        .deserialize(serde_yaml::Deserializer::from_str(text))
        .err()?;
    Some(error.location()?.line())
}

fn stop_here<T, E: de::Error>() -> Result<T, E> {
    Err(E::custom("here"))
}

/// Follows the steps that are left, and fails where they end.
struct ValueSeeker<'a> {
    steps: &'a [&'a str],
}

impl<'de> DeserializeSeed<'de> for ValueSeeker<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

// A scalar is an error by default, which is the purpose.
impl<'de> Visitor<'de> for ValueSeeker<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("nothing")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        let [step, rest @ ..] = self.steps else {
            return stop_here();
        };
        let index: usize = step.parse().unwrap_or(0);
        for _ in 0..index {
            list.next_element::<IgnoredAny>()?;
        }
        list.next_element_seed(ValueSeeker { steps: rest })?;
        stop_here()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        // One entry may stand where a list of them is expected.
        let steps = self.steps.strip_prefix(&["0"]).unwrap_or(self.steps);
        let [step, rest @ ..] = steps else {
            return stop_here();
        };
        let key_seeker = KeySeeker {
            step,
            is_last: rest.is_empty(),
        };
        while let Some(is_step) = map.next_key_seed(key_seeker)? {
            if is_step {
                map.next_value_seed(ValueSeeker { steps: rest })?;
            } else {
                map.next_value::<IgnoredAny>()?;
            }
        }
        stop_here()
    }
}

/// Tells whether a key is the next step. At the last step it fails, which gives the key's line.
#[derive(Clone, Copy)]
struct KeySeeker<'a> {
    step: &'a str,
    is_last: bool,
}

impl<'de> DeserializeSeed<'de> for KeySeeker<'_> {
    type Value = bool;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<bool, D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl Visitor<'_> for KeySeeker<'_> {
    type Value = bool;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a key")
    }

    fn visit_str<E: de::Error>(self, key: &str) -> Result<bool, E> {
        let is_step = normal_key(key) == self.step;
        if is_step && self.is_last {
            return stop_here();
        }
        Ok(is_step)
    }
}
