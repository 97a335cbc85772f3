//! PSQL functions that give the same results as those of the libraries ib_udf and fbudf.
//!
//! A function of the database hides the built-in of its name, also in its own body. So a function
//! may have further bodies, which use the sub-functions in `udf_replacements.sql`. Those of
//! logarithms, powers and angles agree with the C library to 15 digits. All else is exact.

use itertools::Itertools;

use super::udf_hides_built_in::is_a_built_in;
use crate::firebird::schema::{
    Field, Mechanism, Parameter, Routine, RoutineKind, Schema, ValueClass, library_name,
};
use crate::firebird::sql::tokens;
use crate::firebird::versions::{Feature, OLDEST_MAJOR};

/// Blank lines part them. On 3.0 no sub-function can call another.
const SUB_FUNCTIONS: &str = include_str!("udf_replacements.sql");
const MAX_VARCHAR_BYTES: u32 = 32765;
const MAX_EDGE_CALLS: usize = 60;

// The values of `Field::code`.
const SMALLINT: u32 = 7;
const INTEGER: u32 = 8;
const FLOAT: u32 = 10;
const DATE: u32 = 12;
const TIME: u32 = 13;
const CHAR: u32 = 14;
const BIGINT: u32 = 16;
const DOUBLE: u32 = 27;
const TIMESTAMP: u32 = 35;
const VARCHAR: u32 = 37;
const CSTRING: u32 = 40;

/// The statement that turns a UDF into a PSQL function, in two parts.
#[derive(Clone)]
pub struct Replacement {
    /// From `alter function` to `as`.
    pub head: String,
    pub source: String,
    /// The oldest major version that compiles it.
    pub since: u32,
}

/// A function of one of the libraries.
struct Function {
    entry_point: &'static str,
    arguments: &'static [Takes],
    result: Gives,
    /// The first body that calls no hidden built-in is used. It has the arguments as P1, P2 and P3,
    /// and the bytes of those that are texts as S1, S2 and S3. Its declarations come first.
    bodies: &'static [&'static str],
    needs: Option<Feature>,
}

/// What the C function expects as an argument.
#[derive(Clone, Copy)]
enum Takes {
    Double,
    Integer,
    Smallint,
    Timestamp,
    CString,
    /// A CHAR or a CSTRING, of which it reads one byte.
    Character,
    /// A descriptor, which it may return as it is.
    AnyValue,
    /// A descriptor of an exact number with any scale. Only a text can take its place.
    AnyExact,
    AnyDouble,
    /// A descriptor of a text with any length.
    AnyText,
}

/// How the C function gives its result.
#[derive(Clone, Copy)]
enum Gives {
    Double,
    Integer,
    Timestamp,
    CString,
    /// A CSTRING of at most one byte, which old scripts declare as CHAR(1).
    Character,
    Descriptor,
    // The others are written to its last parameter.
    IntoTimestamp,
    /// A VARCHAR with room for this many bytes.
    IntoVarchar(u32),
    IntoExact,
    IntoDouble,
    IntoText,
    IntoBlob,
}

const fn function(
    entry_point: &'static str,
    arguments: &'static [Takes],
    result: Gives,
    bodies: &'static [&'static str],
) -> Function {
    Function {
        entry_point,
        arguments,
        result,
        bodies,
        needs: None,
    }
}

const fn math(entry_point: &'static str, bodies: &'static [&'static str]) -> Function {
    function(entry_point, &[Takes::Double], Gives::Double, bodies)
}

const fn bits(entry_point: &'static str, bodies: &'static [&'static str]) -> Function {
    function(entry_point, TWO_INTEGERS, Gives::Integer, bodies)
}

const fn adding(entry_point: &'static str, bodies: &'static [&'static str]) -> Function {
    function(entry_point, TIME_AND_COUNT, Gives::Timestamp, bodies)
}

const TWO_DOUBLES: &[Takes] = &[Takes::Double, Takes::Double];
const TWO_INTEGERS: &[Takes] = &[Takes::Integer, Takes::Integer];
const TIME_AND_COUNT: &[Takes] = &[Takes::Timestamp, Takes::Integer];
const TEXT_AND_RANGE: &[Takes] = &[Takes::CString, Takes::Smallint, Takes::Smallint];
const TEXT_AND_PADDING: &[Takes] = &[Takes::CString, Takes::Integer, Takes::CString];

const RANDOM: &[&str] = &[
    "return rand();",
    "declare fraction double precision = 0;
     declare i integer = 0;
     while (i < 3) do
     begin
       fraction = (fraction + position(substring(gen_uuid() from 1 for 1) in {bytes}) - 1) / 256;
       i = i + 1;
     end
     return fraction;",
];

/// Parts that bodies share, each with the word that stands for it.
const SHARED_PARTS: [(&str, &str); 5] = [
    (
        "{quotient}",
        "declare divisor double precision;
     declare quotient integer;
     divisor = P2;
     quotient = P1 / divisor;
     if ((P1 - quotient * divisor) * P1 < 0) then quotient = quotient - iif(quotient > 0, 1, -1);",
    ),
    (
        "{padding}",
        "declare padding varchar(32765) character set octets;
     declare missing integer;
     if (P2 < 0) then return null;
     missing = P2 - octet_length(S1);
     if (missing <= 0 or octet_length(S3) = 0) then return substring(S1 from 1 for P2);
     padding = substring(S3 from 1 for missing);
     while (octet_length(padding) < missing) do
       padding = substring(padding || padding from 1 for missing);",
    ),
    (
        "{code}",
        "P1 = P1 - 256e0 * cast(P1 / 256 as integer);
     if (P1 < 0) then P1 = P1 + 256;
     if (P1 = 0) then return {no_character};",
    ),
    (
        "{whole_seconds}",
        "declare moment timestamp = '2000-01-01';
     moment = dateadd(datediff(day from moment to P1) day to moment);
     moment = dateadd(extract(hour from P1) * 60 + extract(minute from P1) minute to moment);
     moment = dateadd(cast(extract(second from P1) - 0.49995e0 as integer) second to moment);",
    ),
    (
        "{whole_and_fraction}",
        "declare whole numeric(18, 0);
     declare fraction varchar(40) character set none;
     if (P1 is null or P1 containing 'e') then return null;
     whole = substring(P1 from 1 for position('.' in P1 || '.') - 1);
     fraction = trim(trailing '0' from substring(P1 from position('.' in P1 || '.') + 1));",
    ),
];

/// The UDF cuts off the upper bits of a number that is too large for its result.
const WRAP_AROUND: &str = "declare span numeric(18, 0) = '{span}';
     whole = whole - span * cast(whole / span as integer);
     if (2 * whole >= span) then whole = whole - span;
     if (2 * whole < -span) then whole = whole + span;";

/// The indentation of a body's further lines in this file.
const MARGIN: &str = "     ";

#[rustfmt::skip]
const IB_UDF: &[Function] = &[
    math("IB_UDF_abs", &["return iif(P1 < 0, -P1, P1);"]),
    math("IB_UDF_acos", &["return acos(P1);", "return own_atan2(own_sqrt((1 - P1) * (1 + P1)), P1);"]),
    math("IB_UDF_asin", &["return asin(P1);", "return own_atan2(P1, own_sqrt((1 - P1) * (1 + P1)));"]),
    math("IB_UDF_atan", &["return atan(P1);", "return own_atan2(P1, 1);"]),
    math("IB_UDF_ceiling", &["return ceiling(P1);", "return -own_floor(-P1);"]),
    math("IB_UDF_cos", &["return cos(P1);", "return own_sin(P1, 1);"]),
    math("IB_UDF_cosh", &["return cosh(P1);",
    "if (P1 < 0) then P1 = -P1;
     if (P1 > 700) then return exp(P1 / 2) / 2 * exp(P1 / 2);
     return exp(P1) / 2 + 0.5e0 / exp(P1);"]),
    math("IB_UDF_cot", &["return 1 / tan(P1);", "return own_sin(P1, 1) / own_sin(P1, 0);"]),
    math("IB_UDF_floor", &["return floor(P1);", "return own_floor(P1);"]),
    math("IB_UDF_frac", &[
    "return iif(P1 < 0, P1 + floor(-P1), P1 - floor(P1));",
    "return iif(P1 < 0, P1 + own_floor(-P1), P1 - own_floor(P1));"]),
    math("IB_UDF_ln", &["return ln(P1);", "return own_ln(P1);"]),
    math("IB_UDF_log10", &["return log10(P1);",
    "declare logarithm double precision;
     declare whole integer;
     logarithm = own_ln(P1) * 4.342944819032518e-1;
     whole = logarithm;
     if (whole < -290) then return logarithm;
     return iif(P1 = cast('1e' || whole as double precision), whole, logarithm);"]),
    math("IB_UDF_sin", &["return sin(P1);", "return own_sin(P1, 0);"]),
    math("IB_UDF_sinh", &["return sinh(P1);", "return own_sinh(P1);"]),
    math("IB_UDF_sqrt", &["return sqrt(P1);", "return own_sqrt(P1);"]),
    math("IB_UDF_tan", &["return tan(P1);", "return own_sin(P1, 0) / own_sin(P1, 1);"]),
    math("IB_UDF_tanh", &["return tanh(P1);", "return own_tanh(P1);"]),
    function("IB_UDF_atan2", TWO_DOUBLES, Gives::Double, &[
    "-- The built-in refuses two zeros, whose signs decide the angle.
     if (P1 = 0 and P2 = 0) then P2 = atan2(P2, -1);
     return atan2(P1, P2);",
    "return own_atan2(P1, P2);"]),
    function("IB_UDF_log", TWO_DOUBLES, Gives::Double, &[
    "return iif(P1 = 0, -(ln(P2) * 0), ln(P2) / ln(P1));",
    "return iif(P1 = 0, -(own_ln(P2) * 0), own_ln(P2) / own_ln(P1));"]),
    function("IB_UDF_sign", &[Takes::Double], Gives::Integer, &[
    "return case when P1 > 0 then 1 when P1 < 0 then -1 else 0 end;"]),
    function("IB_UDF_pi", &[], Gives::Double, &["return pi();", "return 884279719003555e0 / 281474976710656e0;"]),
    function("IB_UDF_rand", &[], Gives::Double, RANDOM),
    function("IB_UDF_srand", &[], Gives::Double, RANDOM),
    bits("IB_UDF_bin_and", &["return bin_and(P1, P2);", "return own_bin_and(P1, P2);"]),
    bits("IB_UDF_bin_or", &["return bin_or(P1, P2);", "return P1 - own_bin_and(P1, P2) + P2;"]),
    bits("IB_UDF_bin_xor", &["return bin_xor(P1, P2);",
    "declare common integer;
     common = own_bin_and(P1, P2);
     return (P1 - common) + (P2 - common);"]),
    function("IB_UDF_div", TWO_INTEGERS, Gives::Double, &[
    "{quotient}
     return quotient;"]),
    function("IB_UDF_mod", TWO_INTEGERS, Gives::Double, &[
    "{quotient}
     return P1 - quotient * divisor;"]),
    function("IB_UDF_ascii_char", &[Takes::Integer], Gives::Character, &[
    "{code}
     return ascii_char(P1);",
    "{code}
     return substring({bytes} from P1 + 1 for 1);"]),
    function("IB_UDF_ascii_val", &[Takes::Character], Gives::Integer, &[
    "return ascii_val(S1) - iif(ascii_val(S1) > 127, 256, 0);",
    "declare code integer;
     code = position(substring(S1 from 1 for 1) in {bytes}) - 1;
     return code - iif(code > 127, 256, 0);"]),
    function("IB_UDF_strlen", &[Takes::CString], Gives::Integer, &["return octet_length(S1);"]),
    function("IB_UDF_lower", &[Takes::CString], Gives::CString, &[
    "return lower(cast(S1 as varchar(32765) character set none));"]),
    function("IB_UDF_ltrim", &[Takes::CString], Gives::CString, &["return trim(leading x'20' from S1);"]),
    function("IB_UDF_rtrim", &[Takes::CString], Gives::CString, &["return trim(trailing x'20' from S1);"]),
    function("IB_UDF_lpad", TEXT_AND_PADDING, Gives::CString, &[
    "{padding}
     return padding || S1;"]),
    function("IB_UDF_rpad", TEXT_AND_PADDING, Gives::CString, &[
    "{padding}
     return S1 || padding;"]),
    function("IB_UDF_substr", TEXT_AND_RANGE, Gives::CString, &[
    "if (P2 < 1 or P3 < P2) then return '';
     return substring(S1 from P2 for P3 - P2 + 1);"]),
    function("IB_UDF_substrlen", TEXT_AND_RANGE, Gives::CString, &[
    "if (P2 < 1 or P3 < 1) then return '';
     return substring(S1 from P2 for P3);"]),
];

#[rustfmt::skip]
const FBUDF: &[Function] = &[
    function("idNvl", &[Takes::AnyValue, Takes::AnyValue], Gives::Descriptor, &["return coalesce(P1, P2);"]),
    function("sNvl", &[Takes::AnyText, Takes::AnyText], Gives::IntoText, &["return coalesce(S1, S2);"]),
    function("iNullIf", &[Takes::AnyExact, Takes::AnyExact], Gives::Descriptor, &[
    "-- Two numbers count as equal only if they have the same scale, and so the same text.
     return iif(P1 <> P2, P1, null);"]),
    function("dNullIf", &[Takes::AnyDouble, Takes::AnyDouble], Gives::Descriptor, &[
    "return iif(P1 <> P2, P1, null);"]),
    function("sNullIf", &[Takes::AnyText, Takes::AnyText], Gives::IntoText, &[
    "return iif(S1 <> S2 or octet_length(S1) <> octet_length(S2), S1, null);"]),
    function("right", &[Takes::AnyText, Takes::Smallint], Gives::IntoText, &[
    "if (S1 is null or P2 < 0) then return null;
     if (P2 >= octet_length(S1)) then return S1;
     return substring(S1 from octet_length(S1) - P2 + 1);"]),
    function("string2blob", &[Takes::AnyText], Gives::IntoBlob, &["return S1;"]),
    function("DOW", &[Takes::Timestamp], Gives::IntoVarchar(9), &[
    "return trim(decode(extract(weekday from P1), 0, 'Sunday', 1, 'Monday', 2, 'Tuesday',
       3, 'Wednesday', 4, 'Thursday', 5, 'Friday', 'Saturday'));"]),
    function("SDOW", &[Takes::Timestamp], Gives::IntoVarchar(3), &[
    "return substring('SunMonTueWedThuFriSat' from 3 * extract(weekday from P1) + 1 for 3);"]),
    adding("addDay", &["return dateadd(P2 day to P1);"]),
    function("addDay2", TIME_AND_COUNT, Gives::IntoTimestamp, &["return dateadd(P2 day to P1);"]),
    adding("addWeek", &["return dateadd(P2 week to P1);"]),
    adding("addMonth", &[
    "{whole_seconds}
     return dateadd(P2 month to moment);"]),
    adding("addYear", &[
    "{whole_seconds}
     moment = dateadd(P2 year to moment);
     -- 29 February becomes 1 March.
     return dateadd(extract(day from P1) - extract(day from moment) day to moment);"]),
    adding("addMilliSecond", &["return dateadd(P2 millisecond to P1);"]),
    adding("addSecond", &["return dateadd(P2 second to P1);"]),
    adding("addMinute", &["return dateadd(P2 minute to P1);"]),
    adding("addHour", &["return dateadd(P2 hour to P1);"]),
    function("getExactTimestamp", &[], Gives::IntoTimestamp, &["return cast('NOW' as timestamp);"]),
    Function {
        needs: Some(Feature::ExtendedTypes),
        ..function("getExactTimestampUTC", &[], Gives::IntoTimestamp, &[
    "declare minutes integer;
     minutes = extract(timezone_hour from current_timestamp) * 60
       + extract(timezone_minute from current_timestamp);
     return dateadd(-minutes minute to cast('NOW' as timestamp));"])
    },
    function("isLeapYear", &[Takes::Timestamp], Gives::Integer, &[
    "declare y integer;
     y = extract(year from P1);
     if (y = cast(y / 100 as integer) * 100) then y = y / 100;
     return iif(y = cast(y / 4 as integer) * 4, 1, 0);"]),
    function("fbtruncate", &[Takes::AnyExact], Gives::IntoExact, &[
    "{whole_and_fraction}
     if (P1 starting with '-' and fraction <> '') then whole = whole - 1;
     {wrap_around}
     return whole;"]),
    function("fbround", &[Takes::AnyExact], Gives::IntoExact, &[
    "{whole_and_fraction}
     if (P1 starting with '-' and fraction > '5') then whole = whole - 1;
     if (P1 not starting with '-' and fraction >= '5') then whole = whole + 1;
     {wrap_around}
     return whole;"]),
    function("power", &[Takes::AnyDouble, Takes::AnyDouble], Gives::IntoDouble, &[
    "if (P1 is null or P2 is null or (P1 = 0 and P2 < 0)) then return null;
     if (P1 >= 0) then return power(P1, P2);
     if (P2 <> own_floor(P2)) then return P1 / 0;
     return power(-P1, P2) * iif(P2 / 2 = own_floor(P2 / 2), 1, -1);",
    "if (P1 is null or P2 is null or (P1 = 0 and P2 < 0)) then return null;
     if (P1 >= 0) then return own_power(P1, P2);
     if (P2 <> own_floor(P2)) then return P1 / 0;
     return own_power(-P1, P2) * iif(P2 / 2 = own_floor(P2 / 2), 1, -1);"]),
];

/// Whether the module is ib_udf or fbudf.
pub fn is_of_firebird(module: &str) -> bool {
    !functions_of(module).is_empty()
}

fn functions_of(module: &str) -> &'static [Function] {
    match library_name(module).as_str() {
        "ib_udf" => IB_UDF,
        "fbudf" => FBUDF,
        _ => &[],
    }
}

fn find(module: &str, entry_point: &str) -> Option<&'static Function> {
    let mut functions = functions_of(module).iter();
    functions.find(|one| one.entry_point.eq_ignore_ascii_case(entry_point.trim()))
}

/// `None` for a function of another library, for a declaration that does not fit the C function,
/// and if the schema hides a built-in that each body needs.
pub fn replacement(schema: &Schema, routine: &Routine) -> Option<Replacement> {
    let external = routine.external.as_ref().filter(|one| one.is_udf)?;
    let function = find(&external.module, &external.entry_point)?;
    let result = routine.outputs.first()?;
    if !function.fits(&routine.inputs, result) {
        return None;
    }
    let mut parameters = Vec::new();
    let mut preparation = Vec::new();
    for (takes, input) in function.arguments.iter().zip(&routine.inputs) {
        let data_type = takes.psql_type(&input.field, &result.field, schema.dialect)?;
        parameters.push(format!("{} {data_type}", input.name));
        preparation.extend(takes.preparation(input));
    }
    let bodies = function.bodies.iter();
    let mut sources = bodies.map(|body| source(&preparation, &expanded(body, &result.field)));
    Some(Replacement {
        head: head(schema, routine, &parameters, &result.field)?,
        source: sources.find(|source| !calls_a_hidden_built_in(schema, source))?,
        since: function.needs.map_or(OLDEST_MAJOR, Feature::since),
    })
}

fn head(schema: &Schema, routine: &Routine, inputs: &[String], result: &Field) -> Option<String> {
    let mut head = format!("alter function {}", schema.name_in_ddl(&routine.name));
    if !inputs.is_empty() {
        head += &format!(" ({})", inputs.join(", "));
    }
    head += &format!(" returns {}", psql_type(result, schema.dialect)?);
    if let Some(collation) = &result.collation {
        head += &format!(" collate {}", schema.member_in_ddl(collation));
    }
    Some(head + " as")
}

/// `None` if the dialect cannot write the type, which happens after a change of dialect.
fn psql_type(field: &Field, dialect: u16) -> Option<String> {
    match field.code {
        CSTRING => Some(varchar(field, field.length)),
        BIGINT | DATE | TIME if dialect == 1 => None,
        DOUBLE if dialect != 1 && (field.scale, field.sub_type) != (0, 0) => None,
        _ => field.in_sql(),
    }
}

fn varchar(field: &Field, length: u32) -> String {
    let length = length.min(MAX_VARCHAR_BYTES / field.bytes_per_character);
    format!("varchar({length}) character set {}", charset(field))
}

fn charset(field: &Field) -> &str {
    field.charset.as_deref().unwrap_or("NONE")
}

fn bytes(field: &Field) -> u32 {
    field.length * field.bytes_per_character
}

fn is_exact(field: &Field) -> bool {
    matches!(field.code, SMALLINT | INTEGER | BIGINT)
}

fn is_unscaled(field: &Field, code: u32) -> bool {
    field.code == code && field.scale == 0
}

impl Function {
    fn fits(&self, inputs: &[Parameter], result: &Parameter) -> bool {
        let mut arguments = self.arguments.iter().zip(inputs);
        inputs.len() == self.arguments.len()
            && arguments.all(|(takes, input)| takes.fits(input))
            && self.result.fits(result, inputs.len())
    }
}

impl Takes {
    fn fits(self, input: &Parameter) -> bool {
        use Mechanism::{Descriptor, Reference, ReferenceOrNull};
        let field = &input.field;
        let is_pointer = matches!(input.mechanism, Some(Reference | ReferenceOrNull));
        let is_descriptor = input.mechanism == Some(Descriptor);
        match self {
            Self::Double => is_pointer && field.code == DOUBLE,
            Self::Integer => is_pointer && is_unscaled(field, INTEGER),
            Self::Smallint => is_pointer && is_unscaled(field, SMALLINT),
            Self::Timestamp => is_pointer && field.code == TIMESTAMP,
            Self::CString => is_pointer && field.code == CSTRING,
            Self::Character => is_pointer && matches!(field.code, CHAR | CSTRING),
            Self::AnyValue => is_descriptor,
            Self::AnyExact => is_descriptor && is_exact(field),
            Self::AnyDouble => is_descriptor && field.class() == ValueClass::Number,
            Self::AnyText => is_descriptor && field.class() == ValueClass::Text,
        }
    }

    fn psql_type(self, declared: &Field, result: &Field, dialect: u16) -> Option<String> {
        match self {
            Self::AnyValue => psql_type(result, dialect),
            Self::AnyExact => Some("varchar(40) character set none".to_owned()),
            Self::AnyDouble => Some("double precision".to_owned()),
            Self::AnyText => Some(varchar(declared, MAX_VARCHAR_BYTES)),
            _ => psql_type(declared, dialect),
        }
    }

    /// The lines that make of an argument what the C function got.
    fn preparation(self, input: &Parameter) -> Vec<String> {
        let name = &input.name;
        let text = format!("S{}", input.position);
        let copy_of_the_bytes = |count: u32| {
            vec![
                format!("declare {text} varchar({count}) character set octets;"),
                format!("{text} = {name};"),
            ]
        };
        let when_null = |variable: &str, zero: &str| match input.mechanism {
            Some(Mechanism::ReferenceOrNull) => format!("if ({name} is null) then return null;"),
            _ => format!("if ({name} is null) then {variable} = {zero};"),
        };
        match self {
            Self::Double | Self::Integer | Self::Smallint => vec![when_null(name, "0")],
            Self::Timestamp => vec![when_null(name, "'1858-11-17'")],
            Self::CString | Self::Character => {
                let mut lines = copy_of_the_bytes(bytes(&input.field).min(MAX_VARCHAR_BYTES));
                let end = format!("position(x'00' in {text} || x'00')");
                lines.push(when_null(&text, "''"));
                lines.push(format!("{text} = substring({text} from 1 for {end} - 1);"));
                lines
            }
            Self::AnyText => copy_of_the_bytes(MAX_VARCHAR_BYTES),
            Self::AnyValue | Self::AnyExact | Self::AnyDouble => Vec::new(),
        }
    }
}

impl Gives {
    fn fits(self, result: &Parameter, inputs: usize) -> bool {
        use Mechanism::{Blob, Descriptor, Reference, ReferenceOrNull, Value};
        let field = &result.field;
        let mechanism = match result.mechanism {
            Some(ReferenceOrNull) => Some(Reference),
            other => other,
        };
        let is_returned = |by| result.position == 0 && mechanism == Some(by);
        let is_written = |by| result.position as usize == inputs + 1 && mechanism == Some(by);
        let is_one_byte = field.code == CHAR && bytes(field) == 1;
        match self {
            Self::Double => is_returned(Value) && field.code == DOUBLE,
            Self::Integer => is_returned(Value) && is_unscaled(field, INTEGER),
            Self::Timestamp => is_returned(Reference) && field.code == TIMESTAMP,
            Self::CString => is_returned(Reference) && field.code == CSTRING,
            Self::Character => is_returned(Reference) && (field.code == CSTRING || is_one_byte),
            Self::Descriptor => is_returned(Descriptor),
            Self::IntoTimestamp => is_written(Reference) && field.code == TIMESTAMP,
            Self::IntoVarchar(least) => {
                is_written(Reference) && field.code == VARCHAR && bytes(field) >= least
            }
            Self::IntoExact => is_written(Descriptor) && is_exact(field),
            Self::IntoDouble => is_written(Descriptor) && matches!(field.code, FLOAT | DOUBLE),
            Self::IntoText => is_written(Descriptor) && field.code == VARCHAR,
            Self::IntoBlob => is_written(Blob),
        }
    }
}

/// The body with the text for each word in braces.
fn expanded(body: &str, result: &Field) -> String {
    let mut body = body.to_owned();
    for (word, part) in SHARED_PARTS {
        body = body.replace(word, part);
    }
    let wrap_around = match result.code {
        SMALLINT => WRAP_AROUND.replace("{span}", "65536"),
        INTEGER => WRAP_AROUND.replace("{span}", "4294967296"),
        _ => String::new(),
    };
    let no_character = if result.code == CHAR { "x'00'" } else { "''" };
    body.replace("{wrap_around}", &wrap_around)
        .replace("{no_character}", no_character)
        .replace("{bytes}", &all_bytes())
}

/// An expression for the bytes from 0 to 255.
fn all_bytes() -> String {
    let rows = (0..=u8::MAX).chunks(32);
    let rows = rows.into_iter().map(hex);
    let rows = rows.map(|row| format!("\n{MARGIN}  x'{row}'"));
    rows.format(" ||").to_string()
}

fn hex(bytes: impl Iterator<Item = u8>) -> String {
    bytes.map(|byte| format!("{byte:02X}")).collect()
}

fn source(preparation: &[String], body: &str) -> String {
    let lines = body.lines().map(str::trim_end);
    let lines = lines.map(|line| line.strip_prefix(MARGIN).unwrap_or(line));
    let lines = preparation.iter().map(String::as_str).chain(lines);
    let lines = lines.filter(|line| !line.is_empty());
    let (variables, statements): (Vec<&str>, Vec<&str>) =
        lines.partition(|line| line.starts_with("declare "));
    let mut source = String::new();
    for declaration in variables.into_iter().chain(sub_functions_of(body)) {
        source += &format!("{declaration}\n");
    }
    source += "begin\n";
    for statement in statements {
        source += &format!("  {statement}\n");
    }
    source + "end"
}

fn sub_functions_of(body: &str) -> impl Iterator<Item = &str> {
    let definitions = SUB_FUNCTIONS.split("\n\n").map(str::trim_end);
    definitions.filter(|definition| {
        let name = tokens(definition).nth(2);
        name.is_some_and(|name| tokens(body).any(|token| token.text == name.text))
    })
}

fn calls_a_hidden_built_in(schema: &Schema, source: &str) -> bool {
    let routines = schema.routines.iter();
    let functions = routines.filter(|one| one.kind == RoutineKind::Function);
    let functions = functions.filter(|one| one.package.is_none());
    let mut hidden = functions.filter(|one| is_a_built_in(&one.name.own));
    hidden.any(|function| tokens(source).any(|token| token.is(&function.name.own)))
}

// The first value of each list is an ordinary one.
const EXACT_NUMBERS: &[&str] = &[
    "3", "1", "0", "-1", "2", "-7", "7.5", "-0.5", "-2.51", "12", "200", "-300",
];
const LARGE_NUMBERS: &[&str] = &["2147483647", "-2147483647"];
const DOUBLES: &[&str] = &[
    "2e0",
    "0e0",
    "1e0",
    "-1e0",
    "0.5e0",
    "-0.5e0",
    "-2.75e0",
    "-7e0",
    "10e0",
    "1000e0",
    "1e-7",
    "123456789.5e0",
];
const TEXTS: &[&str] = &[
    "Abc dEf",
    "x",
    "",
    "a ",
    "a",
    " ",
    "  a  b  ",
    "\u{c4}",
    "\u{42f}",
    "a\u{b0}Z\u{b0}",
];
const TIMESTAMPS: &[&str] = &[
    "timestamp '2024-02-29 13:14:15.6789'",
    "timestamp '2023-01-31 00:00:00'",
    "timestamp '2023-02-28 12:00:00'",
    "timestamp '1999-12-31 23:59:59.9999'",
    "timestamp '1900-03-31 00:00:00.0001'",
    "timestamp '2000-04-30 06:30:00'",
    "timestamp '1700-07-04 18:00:59.5'",
];
const DATES: &[&str] = &[
    "date '2024-02-29'",
    "date '2023-01-31'",
    "date '1900-12-31'",
];
const TIMES: &[&str] = &[
    "time '13:14:15.6789'",
    "time '00:00:00'",
    "time '23:59:59.9999'",
];

/// Arguments with which to compare any UDF with its replacement, as literals for a client of
/// dialect 3.
pub fn edge_calls(routine: &Routine, dialect: u16) -> Vec<Vec<String>> {
    let inputs = routine.inputs.iter();
    let values = inputs.map(|input| edge_values(routine, input, dialect));
    let values = values.collect_vec();
    let call = |index_for: &dyn Fn(usize) -> usize| {
        let values = values.iter().enumerate();
        let arguments = values.map(|(at, list)| list[index_for(at) % list.len()].clone());
        arguments.collect_vec()
    };
    let mut calls = vec![call(&|_| 0)];
    for index in 1..values.iter().map(Vec::len).max().unwrap_or(0) {
        for varied in 0..values.len() {
            calls.push(call(&|at| if at == varied { index } else { 0 }));
        }
        calls.push(call(&|_| index));
        calls.push(call(&|at| index + at));
    }
    calls.into_iter().unique().take(MAX_EDGE_CALLS).collect()
}

fn edge_values(routine: &Routine, input: &Parameter, dialect: u16) -> Vec<String> {
    let mut values = match input.field.class() {
        ValueClass::Text => texts(&input.field, room_for_a_text(routine, input)),
        _ => edge_values_of_type(&input.field, dialect),
    };
    if takes_large_numbers(routine, &input.field) {
        values.extend(LARGE_NUMBERS.iter().map(ToString::to_string));
    }
    if values.is_empty() || !crashes_on_null(routine, input) {
        values.insert(values.len().min(1), "null".to_owned());
    }
    values
}

/// The edge values that any code can take, without NULL.
pub fn edge_values_of_type(field: &Field, dialect: u16) -> Vec<String> {
    let literals = |list: &[&str]| list.iter().map(ToString::to_string).collect_vec();
    match field.class() {
        ValueClass::Number if matches!(field.code, FLOAT | DOUBLE) => literals(DOUBLES),
        ValueClass::Number => literals(EXACT_NUMBERS),
        ValueClass::Text => texts(field, bytes(field)),
        ValueClass::Timestamp if dialect == 1 => literals(TIMESTAMPS),
        ValueClass::Timestamp => literals(&[TIMESTAMPS, &DATES[..1]].concat()),
        ValueClass::Date => literals(DATES),
        ValueClass::Time => literals(TIMES),
        ValueClass::Boolean => literals(&["true", "false"]),
        ValueClass::Blob => {
            let texts = TEXTS.iter().filter(|text| text.is_ascii());
            let blobs = texts.map(|text| format!("cast('{text}' as blob sub_type text)"));
            blobs.collect()
        }
        ValueClass::Other => Vec::new(),
    }
}

/// A large number goes only to arithmetic. Elsewhere it may be a length to allocate.
fn takes_large_numbers(routine: &Routine, field: &Field) -> bool {
    let mut parameters = routine.inputs.iter().chain(&routine.outputs);
    let is_arithmetic = parameters.all(|one| one.field.class() == ValueClass::Number);
    is_arithmetic && !matches!(field.code, SMALLINT | FLOAT | DOUBLE) && field.scale == 0
}

/// The libraries write past a buffer if a descriptor's text is longer than the result, and if
/// lpad's third argument has more than two bytes.
fn room_for_a_text(routine: &Routine, input: &Parameter) -> u32 {
    let mut room = bytes(&input.field);
    let mut results = routine.outputs.iter().map(|result| &result.field);
    if let Some(result) = results.find(|result| result.class() == ValueClass::Text) {
        room = room.min(bytes(result));
    }
    if input.position >= 3 {
        room = room.min(2);
    }
    room
}

/// The texts that fit the type, and have at most `room` bytes.
fn texts(field: &Field, room: u32) -> Vec<String> {
    let texts = TEXTS.iter().filter(|text| text.len() <= room as usize);
    let texts = texts.filter(|text| text.chars().count() <= field.length as usize);
    let literal = |text: &&str| {
        if text.is_ascii() {
            return format!("'{text}'");
        }
        let data_type = varchar(field, field.length);
        format!("cast(_utf8 x'{}' as {data_type})", hex(text.bytes()))
    };
    texts.map(literal).collect()
}

/// Of Firebird's functions, only those of ib_udf that return a text look for a null pointer, and
/// not in a length or a position.
fn crashes_on_null(routine: &Routine, input: &Parameter) -> bool {
    let external = routine.external.as_ref();
    let function = external.and_then(|one| find(&one.module, &one.entry_point));
    let is_unchecked = function.is_some_and(|function| match function.result {
        Gives::Character => false,
        Gives::CString => input.field.class() != ValueClass::Text,
        _ => true,
    });
    is_unchecked && input.mechanism == Some(Mechanism::ReferenceOrNull)
}
