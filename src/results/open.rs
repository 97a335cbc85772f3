//! Values that a later release may have written.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A stored word: one that this release knows, or any other.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Open<T> {
    Known(T),
    Other(String),
}

impl<T> From<T> for Open<T> {
    fn from(value: T) -> Self {
        Self::Known(value)
    }
}

impl<T: PartialEq> PartialEq<T> for Open<T> {
    fn eq(&self, value: &T) -> bool {
        matches!(self, Self::Known(known) if known == value)
    }
}

impl<T: fmt::Display> fmt::Display for Open<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Known(value) => value.fmt(f),
            Self::Other(word) => f.write_str(word),
        }
    }
}

/// Makes a tagged enum that has `#[serde(remote = "Self")]` read as its variant `Unknown` whatever
/// it cannot understand. `#[serde(other)]` covers only a new tag, and a new word in a field would
/// make the whole lab unreadable.
macro_rules! open_enum {
    ($name:ident) => {
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                $name::serialize(self, serializer)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
                let stored: serde_json::Value = serde::Deserialize::deserialize(input)?;
                Ok($name::deserialize(stored).unwrap_or($name::Unknown))
            }
        }
    };
}

pub(super) use open_enum;
