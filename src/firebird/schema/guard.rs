//! The first statement of a script, which refuses a database whose objects are not the expected ones,
//! and what else a script must know of the database that it is made for.
//!
//! An object's fingerprint is `SIGNATURE/SOURCE`. The engine works both hashes out with the same SQL
//! here and in the script. A script changes only the second, which fblab can work out itself.

use std::path::Path;

use anyhow::{Result, ensure};
use itertools::Itertools;

use super::names::{Name, ObjectId};
use super::sources::SourceColumn;
use crate::firebird::charset::Charset;
use crate::firebird::connection::Opening;
use crate::firebird::root::Root;
use crate::firebird::sql::string_literal;
use crate::firebird::statement::{Statement, Wanted};
use crate::firebird::versions::Feature;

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
const TYPE: &str =
    "f.rdb$field_type || ' ' || f.rdb$field_length || ' ' || coalesce(f.rdb$field_scale, 0)
              || ' ' || coalesce(f.rdb$character_set_id, 0)";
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
    /// Its `SOURCE` is the length itself.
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

    /// The rest of a query for a hash of each thing that the DDL declares anew, besides the source.
    fn signature(self) -> Option<String> {
        Some(match self {
            Self::Source(SourceColumn::Procedure) => parameters(
                "p.rdb$parameter_type || trim(p.rdb$parameter_name)",
                "rdb$procedure_parameters",
                "p.rdb$procedure_name",
                "p.rdb$parameter_type, p.rdb$parameter_number",
            ),
            Self::Source(SourceColumn::Function) => parameters(
                "trim(coalesce(p.rdb$argument_name, ''))",
                "rdb$function_arguments",
                "p.rdb$function_name",
                "p.rdb$argument_position",
            ),
            Self::Source(SourceColumn::View) => "hash(trim(rdb$field_name)) from rdb$relation_fields
        where rdb$relation_name = :name order by rdb$field_position"
                .to_owned(),
            Self::Source(SourceColumn::ComputedColumn) => format!("hash({TYPE})\n        from {COLUMN}"),
            Self::Udf => format!(
                "hash(trim(u.rdb$module_name) || ' ' || trim(u.rdb$entrypoint) || ' ' ||
          f.rdb$mechanism || ' ' || {TYPE})
        from rdb$functions u join rdb$function_arguments f on f.rdb$function_name = u.rdb$function_name
        where u.rdb$function_name = :name and u.rdb$module_name is not null and f.rdb$package_name is null
        order by f.rdb$argument_position"
            ),
            _ => return None,
        })
    }

    /// The branch of the guard's procedure that works the fingerprint out.
    fn branch(self) -> String {
        let Lookup {
            word, source, from, ..
        } = self.lookup();
        // isql drops the CR of a line end.
        let value = match self {
            Self::ColumnLength => source.to_owned(),
            _ => format!("hash(replace({source}, _ascii x'0D', ''))"),
        };
        let signature = self.signature().map_or(String::new(), |query| {
            format!(
                "
      for select {query}
        into piece do signature = hash(signature || ' ' || piece);"
            )
        });
        format!(
            "
    if (kind = '{word}') then
    begin
      select first 1 coalesce({value} || '', '')
        from {from} into source;{signature}
    end"
        )
    }
}

fn parameters(name: &str, table: &str, routine: &str, order: &str) -> String {
    format!(
        "hash({name} || ' ' || coalesce(p.rdb$null_flag, 0) || ' ' ||
          case when p.rdb$field_name is not null then trim(p.rdb$relation_name) || '.' || trim(p.rdb$field_name)
            when p.rdb$field_source not starting with 'RDB$' then trim(p.rdb$field_source)
            else {TYPE} end
          || ' ' || coalesce(hash(trim(replace(replace(p.rdb$default_source, _ascii x'0D', ''), _ascii x'0A', ''))), 0))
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

/// The variables and the branches that set `signature` and `source`.
fn fingerprinting<'a>(all: impl Iterator<Item = &'a Guarded>) -> String {
    let parts = all.map(|one| one.part).sorted().dedup();
    format!(
        "declare signature varchar(20) = '';
    declare source varchar(20) = '';
    declare piece varchar(20);
  begin{}",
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
    if (position(' ' || signature || '/' || source || ' ' in ' ' || known || ' ') = 0) then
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

/// The fingerprint once the object has this source, which has no CR.
pub fn with_source(fingerprint: &str, source: &str) -> String {
    let signature = fingerprint.split('/').next().unwrap_or_default();
    format!("{signature}/{}", hash(source.trim_ascii()))
}

/// Firebird's HASH.
fn hash(text: &str) -> i64 {
    text.bytes().fold(0, |hash: i64, byte| {
        let hash = (hash << 4).wrapping_add(byte.into());
        let top = hash & (0xF << 60);
        (hash ^ (top >> 56)) & !top
    })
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
             returns (found varchar(50)) as {} found = signature || '/' || source; end begin {} end",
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
            let digits = text.iter().map(|byte| format!("{byte:02X}")).join("");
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

    /// Gives `sql security definer` or the like, if it is a routine with that clause.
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
        let word = self.value(
            "decode(rdb$sql_security, true, 'definer', false, 'invoker', '')",
            &from,
        )?;
        Ok((!word.is_empty()).then(|| format!("sql security {word}")))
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
    fn the_hash_is_that_of_the_engine() {
        let source = "/* lead */ \n begin exit; end -- tr";
        assert_eq!(with_source("7/1", source), "7/329417428129905298");
    }
}
