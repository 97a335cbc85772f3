//! Enums that users write and read as words.

/// Defines an enum whose variants each have one word, with `ALL`, `word`, `Display` and a `FromStr` that ignores
/// case and suggests the nearest word.
#[macro_export]
macro_rules! words {
    ($(#[$about:meta])* pub enum $name:ident { $($(#[$variant_about:meta])* $variant:ident = $word:literal,)* }) => {
        $(#[$about])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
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

            fn from_str(text: &str) -> Result<Self, String> {
                let plain = |word: &str| word.trim().to_lowercase().replace(['_', ' '], "-");
                let found = Self::ALL.iter().copied().find(|variant| plain(variant.word()) == plain(text));
                found.ok_or_else(|| format!("`{text}` is not known here. {}", $crate::error::choices(text, &[$($word),*])))
            }
        }
    };
}
