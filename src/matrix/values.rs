//! The forms that a value may take in a matrix: a piece of text, one or many, short or long.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::time::Duration;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, Deserialize, Deserializer, IntoDeserializer, MapAccess, SeqAccess, Visitor};

use crate::firebird::version::Release;
use crate::kit::Channel;
use crate::results::{Cache, Via};
use crate::units::{self, Bytes};

/// Something that is written as one piece of text.
pub trait Scalar: Sized {
    fn parse(text: &str) -> Result<Self, String>;

    fn schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": ["string", "number"] })
    }
}

#[derive(Clone, Debug)]
pub struct Text<T>(pub T);

/// A list, or its only item.
#[derive(Clone, Debug)]
pub struct Many<T>(pub Vec<T>);

/// A word, or a map that says more.
#[derive(Clone, Debug)]
pub enum Entry<S, L> {
    Short(S),
    Long(L),
}

macro_rules! scalars {
    ($($kind:ty $(: $schema:ty)? => $parse:expr;)*) => {
        $(impl Scalar for $kind {
            fn parse(text: &str) -> Result<Self, String> {
                let parse: fn(&str) -> Result<Self, String> = $parse;
                parse(text.trim())
            }

            $(fn schema(generator: &mut SchemaGenerator) -> Schema {
                generator.subschema_for::<$schema>()
            })?
        })*
    };
}

/// A fraction, written as a percentage.
#[derive(Clone, Copy, Debug)]
pub struct Percent(pub f64);

/// Bytes per second.
#[derive(Clone, Copy, Debug)]
pub struct Rate(pub u64);

#[derive(Clone, Debug)]
pub struct Sha256(pub String);

scalars! {
    Release => str::parse;
    Bytes => str::parse;
    Duration => units::parse_duration;
    Cache: Cache => str::parse;
    Via: Via => str::parse;
    Channel: Channel => str::parse;
    String => |text| match text.chars().find(|c| c.is_control()) {
        Some(c) => Err(format!("it holds `{}`, a control character. Put a Windows path in single quotes or none", c.escape_debug())),
        None if text.is_empty() => Err("it is empty".to_owned()),
        None => Ok(text.to_owned()),
    };
    bool: bool => |text| match text.to_lowercase().as_str() {
        "true" | "yes" | "on" | "1" => Ok(true),
        "false" | "no" | "off" | "0" => Ok(false),
        _ => Err(format!("`{text}` is neither true nor false")),
    };
    u64 => |text| {
        let (digits, factor) = text.strip_suffix(['k', 'K']).map_or((text, 1), |digits| (digits, 1024));
        let number = digits.trim().replace('_', "").parse::<u64>().ok().and_then(|number| number.checked_mul(factor));
        number.ok_or_else(|| format!("`{text}` is not a whole number. Write plain digits, such as 131072, or 128K"))
    };
    Percent => |text| match units::quantity(text)? {
        (number, unit) if unit == "%" && number <= 1000.0 => Ok(Percent(number / 100.0)),
        (0.0, unit) if unit.is_empty() => Ok(Percent(0.0)),
        _ => Err(format!("`{text}` is not a percentage up to 1000%. Write it with its sign, like 10%")),
    };
    Rate => |text| match text.to_lowercase().strip_suffix("/s").map(str::parse::<Bytes>) {
        _ if ["Kb/s", "Mb/s", "Gb/s"].iter().any(|bits| text.ends_with(bits)) => {
            Err(format!("`{text}` could be bits or bytes. Write bytes, like 386MB/s"))
        }
        Some(Ok(Bytes(bytes @ 1..))) => Ok(Rate(bytes)),
        Some(Err(cause)) => Err(cause),
        _ => Err(format!("`{text}` is not a bandwidth. Write it like 386MB/s")),
    };
    Sha256 => |text| match hex::decode(text) {
        Ok(bytes) if bytes.len() == 32 => Ok(Sha256(text.to_lowercase())),
        _ => Err(format!("`{text}` is not a SHA-256, which has 64 hexadecimal digits")),
    };
}

/// Visits for any of the three forms.
struct Form<T>(PhantomData<T>);

macro_rules! deserialize_by_form {
    ($(impl<$($name:ident: $bound:path),*> $kind:ty;)*) => {
        $(impl<'de, $($name: $bound),*> Deserialize<'de> for $kind {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_any(Form::<Self>(PhantomData))
            }
        })*
    };
}

deserialize_by_form! {
    impl<T: Scalar> Text<T>;
    impl<T: Deserialize<'de>> Many<T>;
    impl<S: Scalar, L: Deserialize<'de>> Entry<S, L>;
}

impl<T: Scalar> Visitor<'_> for Form<Text<T>> {
    type Value = Text<T>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("one plain value")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
        T::parse(text).map(Text).map_err(E::custom)
    }
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for Form<Many<T>> {
    type Value = Many<T>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
        T::deserialize(text.into_deserializer()).map(|item| Many(vec![item]))
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
        T::deserialize(MapAccessDeserializer::new(map)).map(|item| Many(vec![item]))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Self::Value, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(list)).map(Many)
    }
}

impl<'de, S: Scalar, L: Deserialize<'de>> Visitor<'de> for Form<Entry<S, L>> {
    type Value = Entry<S, L>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a plain value or a map")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
        S::parse(text).map(Entry::Short).map_err(E::custom)
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
        L::deserialize(MapAccessDeserializer::new(map)).map(Entry::Long)
    }
}

macro_rules! inline_schema {
    ($(impl<$($name:ident: $bound:path),*> $kind:ty => $schema:expr;)*) => {
        $(impl<$($name: $bound),*> JsonSchema for $kind {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> Cow<'static, str> {
                std::any::type_name::<Self>().into()
            }

            fn json_schema(generator: &mut SchemaGenerator) -> Schema {
                let schema: fn(&mut SchemaGenerator) -> Schema = $schema;
                schema(generator)
            }
        })*
    };
}

inline_schema! {
    impl<T: Scalar> Text<T> => T::schema;
    impl<T: JsonSchema> Many<T> => |g| json_schema!({ "anyOf": [g.subschema_for::<Vec<T>>(), g.subschema_for::<T>()] });
    impl<S: Scalar, L: JsonSchema> Entry<S, L> => |g| json_schema!({ "anyOf": [S::schema(g), g.subschema_for::<L>()] });
}
