//! Enums that users write and read as words.

use super::error::choices;

/// Defines an enum whose variants each have one word. It gets `ALL`, `word`, `Display`, and a
/// `FromStr` that ignores case and suggests the nearest word.
macro_rules! word_enum {
    (
        $(#[$about:meta])*
        pub enum $name:ident {
            $($(#[$variant_about:meta])* $variant:ident = $word:literal,)*
        }
    ) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        $(#[$about])*
        pub enum $name {
            $($(#[$variant_about])* #[serde(rename = $word)] $variant,)*
        }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn word(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)*
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(self.word())
            }
        }

        impl std::str::FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> std::result::Result<Self, String> {
                let index = $crate::support::words::find_word(text, &[$($word),*])?;
                Ok(Self::ALL[index])
            }
        }
    };
}

pub(crate) use word_enum as words;

/// The index of the word that `text` spells. The error suggests the nearest one.
pub fn find_word(text: &str, known: &[&str]) -> Result<usize, String> {
    let index = known.iter().position(|word| is_same_word(word, text));
    index.ok_or_else(|| format!("`{text}` is not known here. {}", choices(text, known)))
}

/// Ignores case, and takes `_` or a space for `-`.
pub fn is_same_word(word: &str, typed: &str) -> bool {
    normal_word(word) == normal_word(typed)
}

fn normal_word(word: &str) -> String {
    word.trim().to_lowercase().replace(['_', ' '], "-")
}
