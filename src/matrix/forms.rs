//! The forms that a value may take in a matrix: a piece of text, one or many, short or long.

use std::any::type_name;
use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, Deserialize, Deserializer, IntoDeserializer, MapAccess, SeqAccess, Visitor};

use super::scalars::Scalar;
use crate::support::text;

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
