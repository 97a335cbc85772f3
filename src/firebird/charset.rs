//! Firebird's character sets, and how text in them is shown.

use std::fmt;
use std::str::FromStr;

use encoding_rs::{Encoding, UTF_8};
use serde::{Deserialize, Serialize};

use crate::support::error::nearest;

/// Each set's names, of which the first is its own, and the label of the same encoding on the web.
const KNOWN: [(&str, Option<&str>); 50] = [
    ("UTF8", Some("utf-8")),
    ("UNICODE_FSS UTF_FSS SQL_TEXT", Some("utf-8")),
    ("NONE", None),
    ("ASCII USASCII ASCII7", Some("ascii")),
    ("WIN1250", Some("windows-1250")),
    ("WIN1251", Some("windows-1251")),
    ("WIN1252", Some("windows-1252")),
    ("WIN1253", Some("windows-1253")),
    ("WIN1254", Some("windows-1254")),
    ("WIN1255", Some("windows-1255")),
    ("WIN1256", Some("windows-1256")),
    ("WIN1257", Some("windows-1257")),
    ("WIN1258", Some("windows-1258")),
    ("ISO8859_1 LATIN1 ANSI", Some("iso-8859-1")),
    ("ISO8859_2 LATIN2", Some("iso-8859-2")),
    ("ISO8859_3 LATIN3", Some("iso-8859-3")),
    ("ISO8859_4 LATIN4", Some("iso-8859-4")),
    ("ISO8859_5 CYRILLIC", Some("iso-8859-5")),
    ("ISO8859_6 ARABIC", Some("iso-8859-6")),
    ("ISO8859_7 GREEK", Some("iso-8859-7")),
    ("ISO8859_8 HEBREW", Some("iso-8859-8")),
    ("ISO8859_9 LATIN5", Some("iso-8859-9")),
    ("ISO8859_13 LATIN7", Some("iso-8859-13")),
    ("KOI8R", Some("koi8-r")),
    ("KOI8U", Some("koi8-u")),
    ("CYRL", Some("windows-1251")),
    ("TIS620", Some("tis-620")),
    ("SJIS_0208 SJIS", Some("shift_jis")),
    ("CP943C", Some("shift_jis")),
    ("EUCJ_0208 EUCJ", Some("euc-jp")),
    ("KSC_5601 DOS_949 WIN_949", Some("euc-kr")),
    ("BIG_5 DOS_950 WIN_950", Some("big5")),
    ("GB_2312 DOS_936 WIN_936", Some("gbk")),
    ("GBK", Some("gbk")),
    ("GB18030", Some("gb18030")),
    ("DOS866", Some("ibm866")),
    ("DOS437", None),
    ("DOS737", None),
    ("DOS775", None),
    ("DOS850", None),
    ("DOS852", None),
    ("DOS857", None),
    ("DOS858", None),
    ("DOS860", None),
    ("DOS861", None),
    ("DOS862", None),
    ("DOS863", None),
    ("DOS864", None),
    ("DOS865", None),
    ("DOS869", None),
];

/// A character set that a connection can have, by its name in upper case.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Charset(String);

impl Charset {
    /// A name that fblab does not know is kept, because a kit may bring further sets.
    pub fn named(name: &str) -> Self {
        name.parse().unwrap_or_else(|_| Self(name.to_uppercase()))
    }

    pub fn name(&self) -> &str {
        &self.0
    }

    /// The decoder of the character set. NONE and most of the DOS sets have none.
    pub fn encoding(&self) -> Option<&'static Encoding> {
        let (_, label) = KNOWN.iter().find(|(names, _)| own_name(names) == self.0)?;
        Encoding::for_label((*label)?.as_bytes())
    }

    /// Whether the character set is NONE, which takes any bytes as they are.
    pub fn is_none(&self) -> bool {
        self.0 == "NONE"
    }

    pub fn is_unicode(&self) -> bool {
        self.encoding() == Some(UTF_8)
    }

    /// Text in this set, for a reader.
    pub fn decode(&self, bytes: &[u8]) -> String {
        let encoding = self.encoding().unwrap_or(UTF_8);
        encoding.decode_without_bom_handling(bytes).0.into_owned()
    }

    /// Of a set with no known encoding, only ASCII is certain.
    pub fn can_encode(&self, text: &str) -> bool {
        let Some(encoding) = self.encoding() else {
            return text.is_ascii();
        };
        let (_, _, has_lost_letters) = encoding.encode(text);
        !has_lost_letters
    }

    pub fn encode(&self, text: &str) -> Vec<u8> {
        self.encoding().unwrap_or(UTF_8).encode(text).0.into_owned()
    }
}

impl Default for Charset {
    fn default() -> Self {
        Self("UTF8".to_owned())
    }
}

impl FromStr for Charset {
    type Err = String;

    fn from_str(typed: &str) -> Result<Self, String> {
        for (names, _) in KNOWN {
            if names.split(' ').any(|name| bare(name) == bare(typed)) {
                return Ok(Self(own_name(names).to_owned()));
            }
        }
        let remedy = match nearest(typed, KNOWN.iter().map(|(names, _)| own_name(names))) {
            Some(guess) => format!("Did you mean `{guess}`?"),
            None => "Write it like UTF8 or WIN1252".to_owned(),
        };
        Err(format!(
            "`{typed}` is not one of Firebird's character sets. {remedy}"
        ))
    }
}

impl fmt::Display for Charset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

fn own_name(names: &str) -> &str {
    names.split(' ').next().unwrap_or(names)
}

fn bare(name: &str) -> String {
    name.to_uppercase().replace(['_', '-'], "")
}

/// The most bytes that one character takes, by the set's number in `RDB$CHARACTER_SETS`.
pub fn bytes_per_character(id: u8) -> u16 {
    const UNICODE_FSS: u8 = 3;
    const UTF8_AND_GB18030: [u8; 2] = [4, 69];
    const EAST_ASIAN: [u8; 7] = [5, 6, 44, 56, 57, 67, 68];
    match id {
        UNICODE_FSS => 3,
        _ if UTF8_AND_GB18030.contains(&id) => 4,
        _ if EAST_ASIAN.contains(&id) => 2,
        _ => 1,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_found_as_people_write_them() {
        assert_eq!(Charset::named("utf-8"), Charset::default());
        assert_eq!(Charset::named("latin1").name(), "ISO8859_1");
        assert_eq!(Charset::named("win_1251").decode(b"\xd2\xe2"), "Тв");
        assert!("WIN1215".parse::<Charset>().unwrap_err().contains("mean"));
    }

    #[test]
    fn every_label_names_an_encoding() {
        for (names, label) in KNOWN {
            let encoding = Charset::named(own_name(names)).encoding();
            assert_eq!(encoding.is_some(), label.is_some(), "{names}");
        }
    }
}
