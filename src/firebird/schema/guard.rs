//! The first statement of a script, which refuses a database whose objects are not the expected ones,
//! and what else a script must know of the database that it is made for.
//!
//! An object's fingerprint is `SIGNATURE/SOURCE`. The engine works both checksums out with the same SQL
//! here and in the script. A script changes only the second, which fblab can work out itself.

use std::path::Path;

use anyhow::{Result, ensure};
use itertools::Itertools;

use super::names::{Name, ObjectId};
use super::objects::{Index, Key, Schema};
use super::sources::SourceColumn;
use crate::firebird::charset::Charset;
use crate::firebird::connection::Opening;
use crate::firebird::root::Root;
use crate::firebird::sql::{hexadecimal, string_literal};
use crate::firebird::statement::{Statement, Wanted};
use crate::firebird::versions::Feature;
use crate::support::text::on_one_line;

/// The fingerprint of an object that does not exist.
pub const MISSING: &str = "/";

const NAMES: &str = "name varchar(63) character set utf8, member varchar(63) character set utf8";
const PROCEDURE: &str =
    "rdb$procedures where rdb$procedure_name = :name and rdb$package_name is null";
const FUNCTION: &str = "rdb$functions where rdb$function_name = :name and rdb$package_name is null";
const PACKAGE: &str = "rdb$packages where rdb$package_name = :name";
const TRIGGER: &str = "rdb$triggers where rdb$trigger_name = :name";
const VIEW: &str = "rdb$relations where rdb$relation_name = :name";
const INDEX: &str = "rdb$indices where rdb$index_name = :name";
const DOMAIN: &str = "rdb$fields where rdb$field_name = :name";
const COLUMN: &str =
    "rdb$relation_fields c join rdb$fields f on f.rdb$field_name = c.rdb$field_source
        where c.rdb$relation_name = :name and c.rdb$field_name = :member";
const CHECK: &str =
    "rdb$check_constraints natural join rdb$triggers where rdb$constraint_name = :name";
/// Old databases have no precision, and get the one that `Field::in_sql` writes.
const TYPE: &str =
    "f.rdb$field_type || ' ' || f.rdb$field_length || ' ' || coalesce(f.rdb$field_scale, 0)
              || ' ' || coalesce(f.rdb$character_set_id, 0) || ' ' || trim(case
                when f.rdb$field_type = 261 then coalesce(f.rdb$field_sub_type, 0) || ''
                when f.rdb$field_type in (7, 8, 16, 26) and (f.rdb$field_sub_type > 0 or f.rdb$field_scale < 0)
                then iif(f.rdb$field_sub_type = 2, 'D', 'N') || coalesce(nullif(f.rdb$field_precision, 0),
                  decode(f.rdb$field_type, 7, 4, 8, 9, 16, 18, 38)) else '' end)";
/// The descriptions that a package loses when it gets a body: kind, routine, parameter and text.
const PRIVATE_DESCRIPTIONS: &str = "(
    select 'procedure', rdb$procedure_name, null, rdb$description from rdb$procedures
      where rdb$package_name = :name and rdb$private_flag = 1
    union all select 'function', rdb$function_name, null, rdb$description from rdb$functions
      where rdb$package_name = :name and rdb$private_flag = 1
    union all select 'procedure parameter', rdb$procedure_name, p.rdb$parameter_name, p.rdb$description
      from rdb$procedure_parameters p join rdb$procedures r using (rdb$package_name, rdb$procedure_name)
      where rdb$package_name = :name and r.rdb$private_flag = 1
    union all select 'function parameter', rdb$function_name, p.rdb$argument_name, p.rdb$description
      from rdb$function_arguments p join rdb$functions r using (rdb$package_name, rdb$function_name)
      where rdb$package_name = :name and r.rdb$private_flag = 1
    ) d (kind, routine, argument, note) where note is not null";
const SECURITY: &str = "trim(decode(rdb$sql_security, true, 'definer', false, 'invoker', ''))";
/// A checksum is a polynomial of the bytes. Its products are exact in a DOUBLE PRECISION, as
/// dialect 1 has no BIGINT.
const FACTOR: u64 = 48_271;
const MODULUS: u64 = (1 << 31) - 1;
const LENGTH_IN_UNICODE_FSS: &str = "cast(f.rdb$field_length / 3 as integer)";
const CODE_OF_A_PACKAGE: &[&str] = &[
    "rdb$procedure_blr from rdb$procedures where rdb$package_name = :name",
    "rdb$function_blr from rdb$functions where rdb$package_name = :name",
];
const CODE_OF_A_VIEW: &[&str] = &[
    "rdb$view_blr",
    "rdb$computed_blr from rdb$fields where rdb$field_name in \
     (select rdb$field_source from rdb$relation_fields where rdb$relation_name = :name)",
];

/// One thing that a guard looks at.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Guarded {
    pub part: GuardedPart,
    pub object: ObjectId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum GuardedPart {
    /// Its source is the length.
    ColumnLength,
    /// Its signature is empty once it is PSQL, and so is its source until then.
    Udf,
    Source(SourceColumn),
}

/// A query that must find no row, and the reason for refusing the database if it does.
pub struct ForbiddenRows {
    pub query: String,
    pub reason: String,
}

impl ForbiddenRows {
    /// With the database on its command line, isql has connected before it reads SET NAMES.
    pub fn of_another_charset(charset: &Charset) -> Self {
        Self {
            query: format!(
                "select 1 from mon$attachments join rdb$character_sets on rdb$character_set_id = mon$character_set_id
    where mon$attachment_id = current_connection and rdb$character_set_name <> {}",
                string_literal(charset.name())
            ),
            reason: format!("This connection would spoil the letters of the script. Start isql with -ch {charset}."),
        }
    }

    /// `word` is from `Surveyor::security_of`.
    pub fn of_another_security(guarded: &Guarded, word: &str) -> Self {
        let from = guarded.filled_in(guarded.part.lookup().from);
        Self {
            query: format!("select 1 from {from} and {SECURITY} <> '{word}'"),
            reason: "A routine now has another SQL SECURITY.".to_owned(),
        }
    }

    /// Finds a row unless the key is as in `schema`, with no further foreign key that refers to it.
    pub fn of_another_key(schema: &Schema, key: &Key) -> Self {
        let index = &schema.indices[&key.index];
        let [name, table, own] =
            [&key.name, &index.table, &index.name].map(|name| string_literal(&name.own));
        let parent = index.referenced_index.as_ref();
        let parent = string_literal(parent.map_or("", |parent| &parent.own));
        let rules = key.rules.as_ref();
        let rules = rules.map_or(String::new(), |(update, delete)| {
            format!("{update} {delete}")
        });
        let columns = index.columns.iter().enumerate().map(|(place, column)| {
            let column = string_literal(column);
            format!("s.rdb$field_position = {place} and s.rdb$field_name = {column}")
        });
        let indices = schema.indices.values();
        let children = indices.filter(|one| one.referenced_index.as_ref() == Some(&index.name));
        let count = index.columns.len();
        Self {
            query: format!(
                "select 1 from rdb$database where not exists(select 1 from rdb$relation_constraints c
    join rdb$indices i on i.rdb$index_name = c.rdb$index_name
    left join rdb$ref_constraints r on r.rdb$constraint_name = c.rdb$constraint_name
    where c.rdb$constraint_name = {name} and c.rdb$relation_name = {table} and i.rdb$index_name = {own}
      and c.rdb$constraint_type = '{}' and coalesce(i.rdb$index_type, 0) = {}
      and coalesce(i.rdb$foreign_key, '') = {parent} and i.rdb$segment_count = {count}
      and replace(coalesce(trim(r.rdb$update_rule) || ' ' || r.rdb$delete_rule, ''), 'RESTRICT', 'NO ACTION') = '{rules}'
      and {count} = (select count(*) from rdb$index_segments s where s.rdb$index_name = {own}
        and ({}))
      and {} = (select count(*) from rdb$indices f where f.rdb$foreign_key = {own}))",
                index.kind_of_key(),
                u8::from(index.is_descending),
                columns.format(" or "),
                children.count()
            ),
            reason: format!(
                "The key {} is not the one that this script was made for.",
                on_one_line(&key.name.own)
            ),
        }
    }

    /// A script that has stopped may have left some of the `known` ones out.
    pub fn of_other_descriptions(body: &Guarded, known: &[Description]) -> Self {
        let others = known.iter().map(|one| {
            let digits = hexadecimal(one.text.as_bytes());
            format!("\n    and cast(note as blob sub_type 0) <> x'{digits}'")
        });
        let from = body.filled_in(PRIVATE_DESCRIPTIONS);
        Self {
            query: format!("select 1 from {from}{}", others.format("")),
            reason: "A private routine of a package has a new description.".to_owned(),
        }
    }
}

/// The description of a private routine of a package, or of its parameter.
pub struct Description {
    /// The words after COMMENT ON.
    pub kind: String,
    /// The routine, and perhaps the parameter.
    pub names: Vec<String>,
    pub text: String,
}

/// How the system tables give one part. The SQL has `:name` and `:member`.
struct Lookup {
    word: &'static str,
    source: &'static str,
    from: &'static str,
    /// The columns with the compiled code. Each may have its own FROM.
    code: &'static [&'static str],
}

impl GuardedPart {
    #[rustfmt::skip]
    fn lookup(self) -> Lookup {
        use SourceColumn::*;
        let (word, source, from, code): (_, _, _, &[&str]) = match self {
            Self::ColumnLength => ("column", LENGTH_IN_UNICODE_FSS, COLUMN, &[]),
            Self::Udf => ("UDF", "rdb$function_source", FUNCTION, &[]),
            Self::Source(column) => match column {
                Procedure => ("procedure", "rdb$procedure_source", PROCEDURE, &["rdb$procedure_blr"]),
                Function => ("function", "rdb$function_source", FUNCTION, &["rdb$function_blr"]),
                PackageHeader => ("package", "rdb$package_header_source", PACKAGE, &[]),
                PackageBody => ("package body", "rdb$package_body_source", PACKAGE, CODE_OF_A_PACKAGE),
                Trigger => ("trigger", "rdb$trigger_source", TRIGGER, &["rdb$trigger_blr"]),
                View => ("view", "rdb$view_source", VIEW, CODE_OF_A_VIEW),
                ComputedColumn => ("computed column", "f.rdb$computed_source", COLUMN, &["f.rdb$computed_blr"]),
                ColumnDefault => ("default of", "c.rdb$default_source", COLUMN, &["c.rdb$default_value"]),
                DomainDefault => ("default of the domain", "rdb$default_source", DOMAIN, &["rdb$default_value"]),
                DomainCheck => ("check of the domain", "rdb$validation_source", DOMAIN, &["rdb$validation_blr"]),
                Check => ("check constraint", "rdb$trigger_source", CHECK, &["rdb$trigger_blr"]),
                Index => ("index", "rdb$expression_source", INDEX, &["rdb$expression_blr"]),
            },
        };
        Lookup { word, source, from, code }
    }

    /// Each is the rest of a query for the texts of what the DDL declares anew, besides the source.
    fn signature(self) -> Vec<String> {
        match self {
            Self::Source(SourceColumn::Procedure) => vec![parameters(
                "p.rdb$parameter_type || trim(p.rdb$parameter_name)",
                "p.rdb$parameter_mechanism",
                "rdb$procedure_parameters",
                "p.rdb$procedure_name",
                "p.rdb$parameter_type, p.rdb$parameter_number",
            )],
            Self::Source(SourceColumn::Function) => vec![
                format!("coalesce(rdb$deterministic_flag, 0) || '' from {FUNCTION}"),
                parameters(
                    "trim(coalesce(p.rdb$argument_name, ''))",
                    "p.rdb$argument_mechanism",
                    "rdb$function_arguments",
                    "p.rdb$function_name",
                    "p.rdb$argument_position",
                ),
            ],
            Self::Source(SourceColumn::View) => vec![
                "trim(rdb$field_name) from rdb$relation_fields
        where rdb$relation_name = :name order by rdb$field_position"
                    .to_owned(),
            ],
            Self::Source(SourceColumn::ComputedColumn) => vec![format!("{TYPE}\n        from {COLUMN}")],
            Self::Source(SourceColumn::Check) => vec![
                "trim(rdb$relation_name) from rdb$relation_constraints where rdb$constraint_name = :name".to_owned(),
            ],
            Self::ColumnLength => vec![format!(
                "f.rdb$field_type || trim(iif(f.rdb$field_name starting with 'RDB$', '', f.rdb$field_name))
          || ' ' || f.rdb$character_set_id
        from {COLUMN}"
            )],
            Self::Udf => vec![format!(
                "trim(u.rdb$module_name) || ' ' || trim(u.rdb$entrypoint) || ' ' ||
          u.rdb$return_argument || ' ' || f.rdb$mechanism || ' ' || {TYPE}
        from rdb$functions u join rdb$function_arguments f on f.rdb$function_name = u.rdb$function_name
        where u.rdb$function_name = :name and u.rdb$module_name is not null and f.rdb$package_name is null
        order by f.rdb$argument_position"
            )],
            Self::Source(_) => Vec::new(),
        }
    }

    /// The branch of the guard's procedure that reads the signature and the source.
    fn branch(self) -> String {
        let Lookup {
            word, source, from, ..
        } = self.lookup();
        // isql drops the CR of a line end.
        let value = match self {
            Self::ColumnLength => format!("{source} || ''"),
            _ => format!("replace({source}, _ascii x'0D', '')"),
        };
        let signature = self.signature().into_iter().map(|query| {
            format!(
                "
      for select {query}
        into piece do signature = coalesce(signature || x'00' || piece, piece);"
            )
        });
        format!(
            "
    if (kind = '{word}') then
    begin
      select first 1 {value}
        from {from} into source;{}
    end",
            signature.format("")
        )
    }
}

fn parameters(name: &str, mechanism: &str, table: &str, routine: &str, order: &str) -> String {
    format!(
        "{name} || ' ' || coalesce(p.rdb$null_flag, 0) || ' ' ||
          case when p.rdb$field_name is not null then trim(p.rdb$relation_name) || '.' || trim(p.rdb$field_name)
            when p.rdb$field_source not starting with 'RDB$' then trim(p.rdb$field_source) || ' ' || coalesce({mechanism}, 0)
            else {TYPE} end
          || ' ' || iif(p.rdb$field_name is null and p.rdb$field_source starting with 'RDB$',
            coalesce(p.rdb$collation_id, f.rdb$collation_id, 0),
            iif(f.rdb$character_set_id is null, -1, coalesce(p.rdb$collation_id, -1)))
          || ' ' || coalesce(trim(replace(replace(p.rdb$default_source, _ascii x'0D', ''), _ascii x'0A', '')), '')
        from {table} p join rdb$fields f on f.rdb$field_name = p.rdb$field_source
        where {routine} = :name and p.rdb$package_name is null
        order by {order}"
    )
}

impl Guarded {
    /// A new header of a package needs the body again.
    pub fn with_its_body(self) -> Vec<Self> {
        let is_a_header = self.part == GuardedPart::Source(SourceColumn::PackageHeader);
        let body = is_a_header.then(|| Self {
            part: GuardedPart::Source(SourceColumn::PackageBody),
            ..self.clone()
        });
        [self].into_iter().chain(body).collect()
    }

    /// A lookup's SQL with the names in place of `:name` and `:member`.
    fn filled_in(&self, sql: &str) -> String {
        let member = string_literal(self.object.member.as_deref().unwrap_or_default());
        let mut pieces = sql
            .split(":name")
            .map(|piece| piece.replace(":member", &member));
        pieces.join(&string_literal(&self.object.name.own))
    }

    /// Gives `'procedure', 'NAME', ''`.
    fn arguments(&self) -> String {
        self.filled_in(&format!("'{}', :name, :member", self.part.lookup().word))
    }
}

/// The start of a procedure that sets `fingerprint`.
///
/// Firebird's HASH is the same for 'AQ' and 'BA', so it only gives the value of a byte. UDFs often
/// hide ASCII_VAL and MOD.
fn fingerprinting<'a>(all: impl Iterator<Item = &'a Guarded>) -> String {
    let parts = all.map(|one| one.part).sorted().dedup();
    format!(
        "declare signature blob sub_type 0;
    declare source blob sub_type 0;
    declare piece blob sub_type 0;
    declare chunk varchar(1000) character set octets;
    declare done integer;
    declare i integer;
    declare total double precision;
    declare fingerprint varchar(30);
  begin{}
    while (fingerprint is null or fingerprint not containing '/') do
    begin
      piece = iif(fingerprint is null, signature, source);
      total = iif(piece is null, null, 0);
      done = 0;
      while (done < octet_length(piece)) do
      begin
        chunk = substring(piece from done + 1 for 1000);
        done = done + 1000;
        i = 0;
        while (i < octet_length(chunk)) do
        begin
          i = i + 1;
          total = total * {FACTOR} + hash(substring(chunk from i for 1));
          total = total - cast(total / {MODULUS} as integer) * {MODULUS}e0;
        end
      end
      if (total < 0) then total = total + {MODULUS};
      fingerprint = coalesce(fingerprint || '/', '') || coalesce(cast(total as integer) || '', '');
    end",
        parts.map(GuardedPart::branch).join("")
    )
}

/// The statement that fails unless each object has one of its fingerprints. No exception is known
/// to exist, so the message is the unknown token of a syntax error.
pub fn guard(expected: &[(Guarded, Vec<String>)], forbidden: &[ForbiddenRows]) -> String {
    let branches = fingerprinting(expected.iter().map(|(guarded, _)| guarded));
    let mut calls = String::new();
    for (guarded, known) in expected {
        let known = known.iter().unique().join(" ");
        calls += &format!(
            "  execute procedure expect({}, '{known}');\n",
            guarded.arguments()
        );
    }
    for ForbiddenRows { query, reason } in forbidden {
        let message = string_literal(&string_literal(&format!("{reason} Nothing was changed.")));
        calls += &format!("  if (exists({query})) then\n    execute statement {message};\n");
    }
    format!(
        "execute block as
  declare procedure expect(kind varchar(30), {NAMES},
    known varchar(400)) as
    {branches}
    if (position(' ' || fingerprint || ' ' in ' ' || known || ' ') = 0) then
      execute statement '''The ' || kind || ' ' || replace(name || iif(member = '', '', '.' || member), '''', '')
        || ' is not the one that this script was made for. Nothing was changed.''';
  end
begin
{calls}end"
    )
}

/// The statement that drops a function or a UDF if it is there.
pub fn dropping_a_function(name: &Name, name_in_ddl: &str) -> String {
    let from = FUNCTION.replace(":name", &string_literal(&name.own));
    let ddl = string_literal(&format!("drop external function {name_in_ddl}"));
    format!(
        "execute block as\nbegin\n  if (exists(select 1 from {from})) then\n    execute statement {ddl};\nend"
    )
}

/// The statement that runs `alters` while the `keys` are dropped, unless the column has the length.
/// Foreign keys must come last. Each index keeps its name and its description.
pub fn widening_with_keys(
    schema: &Schema,
    column: &ObjectId,
    length: u32,
    keys: &[&Key],
    alters: Vec<String>,
) -> String {
    let execute = |ddl: String| format!("execute statement {};", string_literal(&ddl));
    let (mut variables, mut before, mut after) = (String::new(), Vec::new(), Vec::new());
    for (key, number) in keys.iter().zip(1..) {
        let index = &schema.indices[&key.index];
        let [name, table, own] =
            [&key.name, &index.table, &index.name].map(|name| schema.name_in_ddl(name));
        let from = INDEX.replace(":name", &string_literal(&index.name.own));
        let comment = string_literal(&format!("comment on index {own} is '"));
        variables += &format!("  declare note_{number} blob sub_type text character set utf8;\n");
        before.push(execute(format!(
            "alter table {table} drop constraint {name}"
        )));
        before.push(format!(
            "select rdb$description from {from} into note_{number};"
        ));
        after.push(execute(format!(
            "alter table {table} add constraint {name} {}",
            ddl_of_key(schema, key)
        )));
        after.push(format!(
            "if (note_{number} is not null) then
    execute statement {comment} || replace(note_{number}, '''', '''''') || '''';"
        ));
    }
    let part = GuardedPart::ColumnLength;
    let object = column.clone();
    let from = Guarded { part, object }.filled_in(COLUMN);
    let statements = before.into_iter().rev();
    let mut statements = statements
        .chain(alters.into_iter().map(execute))
        .chain(after);
    format!(
        "execute block as\n{variables}begin
  if (exists(select 1 from {from} and {LENGTH_IN_UNICODE_FSS} = {length})) then
    exit;\n  {}\nend",
        statements.join("\n  ")
    )
}

/// What follows ADD CONSTRAINT and the name.
fn ddl_of_key(schema: &Schema, key: &Key) -> String {
    let index = &schema.indices[&key.index];
    let columns = |index: &Index| {
        let names = index.columns.iter().map(|one| schema.member_in_ddl(one));
        format!("({})", names.format(", "))
    };
    let mut ddl = format!("{} {}", index.kind_of_key().to_lowercase(), columns(index));
    if let Some(parent) = schema.referenced_by(index) {
        let table = schema.name_in_ddl(&parent.table);
        ddl += &format!(" references {table} {}", columns(parent));
    }
    if let Some((on_update, on_delete)) = &key.rules {
        ddl += &format!(" on update {on_update} on delete {on_delete}").to_lowercase();
    }
    let order = if index.is_descending {
        " descending"
    } else {
        ""
    };
    ddl + &format!(" using{order} index {}", schema.name_in_ddl(&index.name))
}

/// The fingerprint once the object has this source, which has no CR.
pub fn with_source(fingerprint: &str, source: &str) -> String {
    let signature = fingerprint.split('/').next().unwrap_or_default();
    format!("{signature}/{}", checksum(source.trim_ascii()))
}

fn checksum(text: &str) -> u64 {
    let bytes = text.bytes().map(u64::from);
    bytes.fold(0, |total, byte| (total * FACTOR + byte) % MODULUS)
}

/// Asks one database what a script must know of it.
pub struct Surveyor<'a> {
    pub root: &'a Root,
    pub database: &'a Path,
}

impl Surveyor<'_> {
    fn rows(&self, statements: Vec<Statement>) -> Result<Vec<String>> {
        let statements = statements.into_iter();
        self.root
            .run_sql(self.database, Opening::Existing, statements, &mut drop)
    }

    fn value(&self, value: &str, from: &str) -> Result<String> {
        let rows = self.rows(vec![Statement::select(value, from)])?;
        Ok(rows.concat().trim().to_owned())
    }

    pub fn default_charset(&self) -> Result<Charset> {
        let name = self.value("coalesce(rdb$character_set_name, 'NONE')", "rdb$database")?;
        Ok(Charset::named(&name))
    }

    /// Gives one for each.
    pub fn fingerprints(&self, all: &[Guarded]) -> Result<Vec<String>> {
        let mut calls = all.iter().map(|one| {
            format!(
                "execute procedure look({}) returning_values found; suspend;",
                one.arguments()
            )
        });
        let block = format!(
            "execute block returns (found varchar(50)) as declare procedure look(kind varchar(30), {NAMES}) \
             returns (found varchar(50)) as {} found = fingerprint; end begin {} end",
            fingerprinting(all.iter()),
            calls.join("\n")
        );
        let rows = self.rows(vec![Statement {
            wanted: Wanted::Text,
            ..Statement::new(block)
        }])?;
        ensure!(
            rows.len() == all.len(),
            "the engine left out some fingerprints"
        );
        Ok(rows)
    }

    /// Whether the compiled code has each of these texts.
    pub fn has_texts(&self, guarded: &Guarded, texts: &[Vec<u8>]) -> Result<bool> {
        let Lookup { from, code, .. } = guarded.part.lookup();
        let mut queries = Vec::new();
        for text in texts.iter().filter(|_| !code.is_empty()) {
            let digits = hexadecimal(text);
            let mut places = code.iter().map(|code| {
                let (column, from) = code.split_once(" from ").unwrap_or((code, from));
                let bytes = format!("cast({column} as blob sub_type 0)");
                let from = guarded.filled_in(from);
                format!("exists(select 1 from {from} and position(x'{digits}' in {bytes}) > 0)")
            });
            let lacking = format!("rdb$database where not ({})", places.join(" or "));
            queries.push(Statement::select("1", &lacking));
        }
        Ok(queries.is_empty() || self.rows(queries)?.is_empty())
    }

    /// Gives `definer`, `invoker` or an empty word, if it is a routine that can have SQL SECURITY.
    pub fn security_of(&self, guarded: &Guarded) -> Result<Option<String>> {
        use SourceColumn::{Function, PackageHeader, Procedure};
        let may_have_it = matches!(
            guarded.part,
            GuardedPart::Source(Function | PackageHeader | Procedure)
        );
        if !may_have_it || !self.root.version().has(Feature::SqlSecurity) {
            return Ok(None);
        }
        let from = guarded.filled_in(guarded.part.lookup().from);
        self.value(SECURITY, &from).map(Some)
    }

    pub fn private_descriptions(&self, body: &Guarded) -> Result<Vec<Description>> {
        let from = body.filled_in(PRIVATE_DESCRIPTIONS);
        let query =
            format!("select trim(kind), routine, argument, note from {from} order by 2, 3, 1");
        let rows = self.root.read_tables(self.database, &[query])?.concat();
        let descriptions = rows.into_iter().filter_map(|row| {
            let mut values = row.into_iter().flatten();
            Some(Description {
                kind: values.next()?,
                text: values.next_back()?,
                names: values.collect(),
            })
        });
        Ok(descriptions.collect())
    }

    /// Whether a routine or a trigger has the right to read a table.
    pub fn may_read(&self, grantee: &ObjectId, table: &Name) -> Result<bool> {
        let from = format!(
            "rdb$user_privileges where rdb$user = {} and rdb$relation_name = {} and rdb$privilege = 'S' \
             and rdb$user_type not in (8, 13)",
            string_literal(&grantee.name.own),
            string_literal(&table.own)
        );
        Ok(self.value("count(*)", &from)? != "0")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_edits_give_another_fingerprint() {
        let sources = ["AQ", "BA", "QA", "Axxxxxxxxxxxxx B", "Bxxxxxxxxxxxxx A"];
        let all = sources.map(|source| with_source("7/1", source));
        assert!(all.iter().all_unique() && all[0].starts_with("7/"));
    }
}
