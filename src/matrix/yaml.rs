//! YAML as a tree whose scalars are the text that was typed, so that `5.10` stays `5.10`.
//!
//! The parser gives a scalar's own text only when it is asked for a string. So the text is read
//! twice: `outline` learns where the scalars are, and `parse` asks for them. The parser tells
//! positions only in errors, so `line_of` raises one at the value that it looks for.

use std::cell::Cell;
use std::fmt;

use serde::de::{
    self, Deserialize, DeserializeSeed, Deserializer, EnumAccess, IgnoredAny, MapAccess, SeqAccess,
    Visitor,
};
use serde_json::{Map, Value};

/// YAML's key for "and the entries of these other maps".
const MERGE_KEY: &str = "<<";

/// Gives maps, lists and strings. Keys are in their normal form, and those with no value are
/// dropped.
pub fn parse(text: &str) -> Result<Value, YamlFault> {
    let outline = outline(text)?;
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
fn normal_key(key: &str) -> String {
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

const MAX_VALUES: usize = 20_000;
const MAX_DEPTH: usize = 16;
/// A generous limit, because brackets in strings and comments are counted too.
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

fn outline(text: &str) -> Result<YamlOutline, YamlFault> {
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

/// What is wrong with a YAML text, and on which line.
pub struct YamlFault {
    pub line: Option<usize>,
    pub cause: String,
    pub kind: YamlFaultKind,
}

/// The kinds of fault that have different remedies.
#[derive(Clone, Copy, Default)]
pub enum YamlFaultKind {
    #[default]
    Syntax,
    /// The text is too deep or too large.
    OverLimit,
    RepeatedKey,
}

/// Carries a fault's kind past the parser, which keeps only the message of a visitor's error.
#[derive(Default)]
struct FaultRecorder {
    kind: Cell<YamlFaultKind>,
}

impl FaultRecorder {
    /// The error for a visitor to return.
    pub fn raise<E: de::Error>(&self, kind: YamlFaultKind, cause: String) -> E {
        self.kind.set(kind);
        E::custom(cause)
    }

    /// The fault behind the error that the parser ended with.
    pub fn fault(&self, error: &serde_yaml::Error) -> YamlFault {
        let cause = error.to_string();
        // The parser has limits of its own, and tells of them only in words.
        let kind = if cause.contains("limit") {
            YamlFaultKind::OverLimit
        } else {
            self.kind.get()
        };
        YamlFault {
            line: error.location().map(|location| location.line()),
            cause,
            kind,
        }
    }
}
