//! The lines such as `param0 = integer, "12"`. A value may hold quotes and line breaks.

use std::borrow::Cow;

use bigdecimal::BigDecimal;

/// One parameter as it is written.
#[derive(Debug, PartialEq)]
pub struct Parameter<'a> {
    /// Such as `varchar(20)`.
    pub kind: &'a [u8],
    pub text: &'a [u8],
}

/// What a trace shows of a parameter.
#[derive(Debug, PartialEq)]
pub enum ParameterValue<'a> {
    Null,
    /// It is in UTF-8, or as the client sent it.
    Text(&'a [u8]),
    Binary(Vec<u8>),
    /// A number, a moment or a truth value, in a form that an engine reads.
    Plain(Cow<'a, [u8]>),
    /// The trace has only the id of a blob or an array.
    Blob,
    TimeZone,
    Unknown,
}

/// Firebird prints the types with a time zone by their numbers.
const WITH_TIME_ZONE: [&[u8]; 4] = [b"<type25>", b"<type26>", b"<type27>", b"<type28>"];

impl<'a> Parameter<'a> {
    pub fn value(&self) -> ParameterValue<'a> {
        let name = self.kind.split(|&byte| byte == b'(').next();
        match (name.unwrap_or_default(), self.text) {
            (_, b"<NULL>") => ParameterValue::Null,
            (b"char" | b"varchar" | b"cstring", text) => ParameterValue::Text(text),
            (b"binary" | b"varbinary", digits) => {
                hex::decode(digits).map_or(ParameterValue::Unknown, ParameterValue::Binary)
            }
            (b"blob" | b"array" | b"quad", _) => ParameterValue::Blob,
            (name, _) if WITH_TIME_ZONE.contains(&name) => ParameterValue::TimeZone,
            (b"db_key", _) | (_, b"<unknown>") => ParameterValue::Unknown,
            (_, b"<true>") => ParameterValue::Plain(b"true".into()),
            (_, b"<false>") => ParameterValue::Plain(b"false".into()),
            (b"timestamp", text) => {
                let spaced = text
                    .iter()
                    .map(|&byte| if byte == b'T' { b' ' } else { byte });
                ParameterValue::Plain(spaced.collect())
            }
            (b"double precision", text) => {
                ParameterValue::Plain(self.with_its_point().map_or(text.into(), Cow::Owned))
            }
            (_, text) => ParameterValue::Plain(text.into()),
        }
    }

    /// A NUMERIC(15,2) of dialect 1 is written as `double precision(*, -2), "1234"` for 12.34.
    fn with_its_point(&self) -> Option<Vec<u8>> {
        let (scale, _) = leading_number(self.kind.strip_prefix(b"double precision(*, -")?)?;
        let number: BigDecimal = str::from_utf8(self.text).ok()?.parse().ok()?;
        let (digits, own_scale) = number.into_bigint_and_exponent();
        let number = BigDecimal::new(digits, own_scale.checked_add(scale.try_into().ok()?)?);
        Some(number.to_string().into_bytes())
    }
}

/// `list` goes from `param0` to the last quote.
pub fn parameters_in(list: &[u8]) -> Option<Vec<Parameter<'_>>> {
    let mut rest = after_the_name(list.strip_suffix(b"\"")?, 0)?;
    let mut parameters = Vec::new();
    loop {
        let quote = memchr::memchr(b'"', rest)?;
        let kind = rest[..quote].strip_suffix(b", ")?;
        let value = &rest[quote + 1..];
        let next_number = parameters.len() as u64 + 1;
        let next = memchr::memchr_iter(b'"', value).find_map(|end| {
            let line = value[end..].strip_prefix(b"\"\n")?;
            Some((end, after_the_name(line, next_number)?))
        });
        let Some((end, after)) = next else {
            parameters.push(Parameter { kind, text: value });
            return Some(parameters);
        };
        let text = &value[..end];
        parameters.push(Parameter { kind, text });
        rest = after;
    }
}

fn after_the_name(line: &[u8], wanted_number: u64) -> Option<&[u8]> {
    let (number, rest) = leading_number(line.strip_prefix(b"param")?)?;
    rest.strip_prefix(b" = ")
        .filter(|_| number == wanted_number)
}

/// The number that a text starts with, and the rest.
pub fn leading_number(text: &[u8]) -> Option<(u64, &[u8])> {
    let length = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let (digits, rest) = text.split_at(length);
    Some((str::from_utf8(digits).ok()?.parse().ok()?, rest))
}
