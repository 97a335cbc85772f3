//! How each kind of value is read from its text, and the forms that it may take: one or many, short
//! or long.

use std::any::type_name;
use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::ops::RangeInclusive;
use std::str::FromStr;
use std::time::Duration;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, Deserializer, IntoDeserializer, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Serialize};

use crate::firebird::charset::Charset;
use crate::firebird::versions::{ClientVersion, Release};
use crate::kit::Channel;
use crate::results::{Cache, Via};
use crate::support::text;
use crate::support::units::{self, Bytes};

/// A value that is read from the text that was typed for it.
pub struct Typed<T> {
    pub value: T,
}

/// A list, or its only item.
pub struct OneOrMany<T> {
    pub items: Vec<T>,
}

/// A word, or a map that says more.
pub enum ShortOrLong<S, L> {
    Short(S),
    Long(L),
}

/// The value of a key that may be left out.
pub fn value<T>(typed: Option<Typed<T>>) -> Option<T> {
    typed.map(|typed| typed.value)
}

/// The values of a list that may be left out.
pub fn values<T>(list: Option<OneOrMany<Typed<T>>>) -> Option<Vec<T>> {
    Some(list?.items.into_iter().map(|typed| typed.value).collect())
}

/// The entries of a list. One that is left out has none.
pub fn entries<T>(list: Option<OneOrMany<T>>) -> Vec<T> {
    list.map(|list| list.items).unwrap_or_default()
}

/// The serde visitor of the form `T`.
struct FormVisitor<T>(PhantomData<T>);

impl<'de, T: Scalar> Deserialize<'de> for Typed<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(FormVisitor::<Self>(PhantomData))
    }
}

impl<T: Scalar> Visitor<'_> for FormVisitor<Typed<T>> {
    type Value = Typed<T>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("one plain value")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
        if text::is_undecoded(text) {
            return Err(E::custom(format!(
                "{}. {}",
                text::NOT_UTF8,
                text::SAVE_AS_UTF8
            )));
        }
        let value = T::parse(text.trim()).map_err(E::custom)?;
        Ok(Typed { value })
    }
}

impl<T: Scalar> JsonSchema for Typed<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        type_name::<Self>().into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        T::schema(generator)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for OneOrMany<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(FormVisitor::<Self>(PhantomData))
    }
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for FormVisitor<OneOrMany<T>> {
    type Value = OneOrMany<T>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
        let item = T::deserialize(text.into_deserializer())?;
        Ok(OneOrMany { items: vec![item] })
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
        let item = T::deserialize(MapAccessDeserializer::new(map))?;
        Ok(OneOrMany { items: vec![item] })
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Self::Value, A::Error> {
        let items = Vec::deserialize(SeqAccessDeserializer::new(list))?;
        Ok(OneOrMany { items })
    }
}

impl<T: JsonSchema> JsonSchema for OneOrMany<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        type_name::<Self>().into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let many = generator.subschema_for::<Vec<T>>();
        let one = generator.subschema_for::<T>();
        json_schema!({ "anyOf": [many, one] })
    }
}

impl<'de, S: Deserialize<'de>, L: Deserialize<'de>> Deserialize<'de> for ShortOrLong<S, L> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(FormVisitor::<Self>(PhantomData))
    }
}

impl<'de, S: Deserialize<'de>, L: Deserialize<'de>> Visitor<'de>
    for FormVisitor<ShortOrLong<S, L>>
{
    type Value = ShortOrLong<S, L>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a plain value or a map")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
        S::deserialize(text.into_deserializer()).map(ShortOrLong::Short)
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
        L::deserialize(MapAccessDeserializer::new(map)).map(ShortOrLong::Long)
    }
}

impl<S: JsonSchema, L: JsonSchema> JsonSchema for ShortOrLong<S, L> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        type_name::<Self>().into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let short = generator.subschema_for::<S>();
        let long = generator.subschema_for::<L>();
        json_schema!({ "anyOf": [short, long] })
    }
}

const MAX_PERCENT: f64 = 1000.0;
const SHA256_BYTES: usize = 32;
/// A small `b` usually means bits.
const AMBIGUOUS_RATE_UNITS: [&str; 3] = ["Kb/s", "Mb/s", "Gb/s"];

/// A value that is written as one piece of text.
pub trait Scalar: Sized {
    /// `text` comes trimmed. The first sentence of the error is the cause, and the rest, if there
    /// is any, is the remedy.
    fn parse(text: &str) -> Result<Self, String>;

    fn schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": ["string", "number"] })
    }
}

impl Scalar for String {
    fn parse(text: &str) -> Result<Self, String> {
        if let Some(control) = text.chars().find(|c| c.is_control()) {
            let control = control.escape_debug();
            return Err(format!(
                "it holds `{control}`, a control character. \
                 Put a Windows path in single quotes or none"
            ));
        }
        if text.is_empty() {
            return Err("it is empty".to_owned());
        }
        Ok(text.to_owned())
    }
}

impl Scalar for bool {
    fn parse(text: &str) -> Result<Self, String> {
        match text.to_lowercase().as_str() {
            "true" | "yes" | "on" | "1" => Ok(true),
            "false" | "no" | "off" | "0" => Ok(false),
            _ => Err(format!("`{text}` is neither true nor false")),
        }
    }

    fn schema(generator: &mut SchemaGenerator) -> Schema {
        generator.subschema_for::<Self>()
    }
}

impl Scalar for u64 {
    fn parse(text: &str) -> Result<Self, String> {
        let number = match text.strip_suffix(['k', 'K']) {
            Some(digits) => whole_number(digits).and_then(|number| number.checked_mul(1024)),
            None => whole_number(text),
        };
        number.ok_or_else(|| {
            format!("`{text}` is not a whole number. Write plain digits, such as 131072, or 128K")
        })
    }
}

fn whole_number(digits: &str) -> Option<u64> {
    digits.trim().replace('_', "").parse().ok()
}

/// How often something happens, as in `20/s`.
pub struct Rate {
    pub per_second: f64,
}

impl Scalar for Rate {
    fn parse(text: &str) -> Result<Self, String> {
        const ALLOWED: RangeInclusive<f64> = 1.0..=1000.0;
        let number = text.strip_suffix("/s").unwrap_or(text);
        match number.trim().parse() {
            Ok(per_second) if ALLOWED.contains(&per_second) => Ok(Self { per_second }),
            _ => Err(format!(
                "`{text}` is not a rate that fblab takes. Give one from {}/s to {}/s",
                ALLOWED.start(),
                ALLOWED.end()
            )),
        }
    }
}

impl Scalar for Release {
    fn parse(text: &str) -> Result<Self, String> {
        text.parse()
    }
}

impl Scalar for ClientVersion {
    fn parse(text: &str) -> Result<Self, String> {
        text.parse()
    }
}

impl Scalar for Charset {
    fn parse(text: &str) -> Result<Self, String> {
        text.parse()
    }
}

/// The name of a user or of a role.
pub struct LoginName {
    pub text: String,
}

impl Scalar for LoginName {
    fn parse(text: &str) -> Result<Self, String> {
        const MAX_CHARACTERS: usize = 63;
        if text.chars().count() > MAX_CHARACTERS {
            return Err(format!(
                "it is too long for a name. Give at most {MAX_CHARACTERS} characters"
            ));
        }
        String::parse(text).map(|text| Self { text })
    }
}

impl Scalar for Bytes {
    fn parse(text: &str) -> Result<Self, String> {
        text.parse()
    }
}

impl Scalar for Duration {
    fn parse(text: &str) -> Result<Self, String> {
        units::parse_duration(text)
    }
}

/// Makes scalars of enums of words, whose schemas list those words.
macro_rules! word_scalars {
    ($($name:ty),*) => {
        $(impl Scalar for $name {
            fn parse(text: &str) -> Result<Self, String> {
                text.parse()
            }

            fn schema(generator: &mut SchemaGenerator) -> Schema {
                generator.subschema_for::<Self>()
            }
        })*
    };
}

word_scalars!(Cache, Channel, Via);

/// A fraction, written as a percentage.
pub struct Percent {
    pub fraction: f64,
}

impl Scalar for Percent {
    fn parse(text: &str) -> Result<Self, String> {
        let (number, unit) = units::quantity(text)?;
        if unit == "%" && number <= MAX_PERCENT {
            Ok(Self {
                fraction: number / 100.0,
            })
        } else if unit.is_empty() && number == 0.0 {
            Ok(Self { fraction: 0.0 })
        } else {
            Err(format!(
                "`{text}` is not a percentage up to {MAX_PERCENT}%. \
                 Write it with its sign, like 10%"
            ))
        }
    }
}

/// A twin's size against the original's, written as in `10%`.
pub struct Scale {
    pub factor: f64,
}

impl Scalar for Scale {
    fn parse(text: &str) -> Result<Self, String> {
        const MAX_SCALE: f64 = 10_000_000.0;
        match units::quantity(text)? {
            (number, unit) if unit == "%" && number > 0.0 && number <= MAX_SCALE => Ok(Self {
                factor: number / 100.0,
            }),
            _ => Err(format!(
                "`{text}` is not a percentage above 0 and up to {MAX_SCALE}%. Write it with its \
                 sign, like 10%"
            )),
        }
    }
}

/// A disk's speed, written as in `386MB/s`.
pub struct Bandwidth {
    pub bytes_per_second: u64,
}

impl Scalar for Bandwidth {
    fn parse(text: &str) -> Result<Self, String> {
        if AMBIGUOUS_RATE_UNITS.iter().any(|unit| text.ends_with(unit)) {
            return Err(format!(
                "`{text}` could be bits or bytes. Write bytes, like 386MB/s"
            ));
        }
        if let Some(size) = text.to_lowercase().strip_suffix("/s") {
            let Bytes(bytes_per_second) = size.parse()?;
            if bytes_per_second > 0 {
                return Ok(Self { bytes_per_second });
            }
        }
        Err(format!(
            "`{text}` is not a bandwidth. Write it like 386MB/s"
        ))
    }
}

/// The SHA-256 that a kit must have.
pub struct KitHash {
    /// The digits are in lower case.
    pub hex: String,
}

impl Scalar for KitHash {
    fn parse(text: &str) -> Result<Self, String> {
        match hex::decode(text) {
            Ok(bytes) if bytes.len() == SHA256_BYTES => Ok(Self {
                hex: text.to_lowercase(),
            }),
            _ => Err(format!(
                "`{text}` is not a SHA-256, which has 64 hexadecimal digits"
            )),
        }
    }
}

/// The value of a key of `firebird.conf`. It stays text, also where YAML would see a number.
pub struct ConfigValue {
    pub text: String,
}

impl Scalar for ConfigValue {
    fn parse(text: &str) -> Result<Self, String> {
        Ok(Self {
            text: String::parse(text)?,
        })
    }

    fn schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": ["string", "number", "boolean"] })
    }
}

pub const MAX_ROUNDS: u64 = 1000;
pub(super) const DEFAULT_ROUNDS: RoundsSpec = RoundsSpec::Fixed(6);
pub(super) const BUDGET_NEEDS_AUTO: &str = "a budget needs `rounds: auto`";
const AUTO: &str = "auto";

/// The value of `rounds` and of `--rounds`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RoundsSpec {
    Auto,
    #[serde(untagged)]
    Fixed(u32),
}

/// `rounds` as it is typed, before its range is checked.
pub enum RawRounds {
    Auto,
    Number(u64),
}

impl Scalar for RawRounds {
    fn parse(text: &str) -> Result<Self, String> {
        if text.trim().eq_ignore_ascii_case(AUTO) {
            return Ok(Self::Auto);
        }
        match u64::parse(text) {
            Ok(number) => Ok(Self::Number(number)),
            Err(_) => Err(format!(
                "`{text}` is not a whole number. Write one such as 6, or {AUTO}"
            )),
        }
    }
}

impl FromStr for RoundsSpec {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match RawRounds::parse(text) {
            Ok(RawRounds::Auto) => Ok(Self::Auto),
            Ok(RawRounds::Number(number @ 1..=MAX_ROUNDS)) => Ok(Self::Fixed(number as u32)),
            _ => Err(format!("give a number from 1 to {MAX_ROUNDS}, or {AUTO}")),
        }
    }
}
