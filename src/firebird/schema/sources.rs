//! Every stored source of a schema, with the DDL that compiles it again.

use std::collections::HashMap;

use itertools::Itertools;

use super::names::{Name, ObjectId, ObjectKind};
use super::objects::{Parameter, Routine, RoutineKind, Schema, Table};
use crate::firebird::sql::{
    DEFAULT_SCHEMA, SYSTEM_PREFIXES, Token, closed, string_literal, tokens,
};
use crate::firebird::status::StatusVector;
use crate::firebird::versions::SystemTables;
use crate::support::text::on_one_line;

/// The name of what is made only to be rolled back.
const NEW_NAME: &str = "FBLAB_RECOMPILED";

/// The column of the system tables that has a source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum SourceColumn {
    Procedure,
    Function,
    PackageHeader,
    PackageBody,
    Trigger,
    View,
    ComputedColumn,
    ColumnDefault,
    DomainDefault,
    DomainCheck,
    Check,
    Index,
}

/// One piece of stored source. An object may have several.
pub struct StoredSource<'a> {
    pub object: ObjectId,
    pub column: SourceColumn,
    /// `None` if the source has been removed from the database.
    pub text: Option<&'a str>,
    /// What stands before the text in DDL. This head is one line, so the engine counts the text's lines.
    head: String,
    /// The head that replaces the object's own code, if there is one.
    head_of_alter: Option<String>,
}

impl StoredSource<'_> {
    pub fn ddl(&self) -> Option<String> {
        Some(format!("{} {}", self.head, self.text?))
    }

    /// The DDL that gives the object itself this source.
    pub fn alter_to(&self, text: &str) -> Option<String> {
        Some(format!("{} {text}", self.head_of_alter.as_ref()?))
    }

    /// The head of DDL that changes nothing of the object but this source. An index has none.
    pub fn head_to_replace(&self, schema: &Schema) -> Option<String> {
        let ObjectId { name, member, .. } = &self.object;
        let own = schema.name_in_ddl(name);
        match self.column {
            SourceColumn::PackageHeader => Some(self.head.clone()),
            SourceColumn::ComputedColumn => {
                let mut columns = schema.tables.get(name)?.columns.iter();
                let column = columns.find(|one| Some(&one.name) == member.as_ref())?;
                let (member, kind) = (schema.member_in_ddl(&column.name), column.field.in_sql()?);
                Some(format!(
                    "alter table {own} alter {member} type {kind} computed by"
                ))
            }
            SourceColumn::Check => {
                let check = schema.checks.iter().find(|one| one.name == *name)?;
                let table = schema.name_in_ddl(&check.table);
                Some(format!(
                    "alter table {table} drop constraint {own}, add constraint {own}"
                ))
            }
            _ => self.head_of_alter.clone(),
        }
    }
}

/// All stored sources of a schema.
pub struct Sources<'a> {
    pub all: Vec<StoredSource<'a>>,
    /// Each object's last source, which for a package is that of its body.
    by_object: HashMap<ObjectId, &'a str>,
    first_indices: HashMap<ObjectId, usize>,
}

impl<'a> Sources<'a> {
    pub fn of(schema: &'a Schema) -> Self {
        let mut list = SourceList {
            schema,
            sources: Vec::new(),
        };
        list.add_routines();
        list.add_packages_and_triggers();
        for table in schema.tables.values() {
            list.add_table(table);
        }
        list.add_expressions();
        let texts = list
            .sources
            .iter()
            .map(|one| (one.object.clone(), one.text.unwrap_or_default()));
        let indices = list.sources.iter().enumerate().rev();
        Self {
            by_object: texts.collect(),
            first_indices: indices.map(|(at, one)| (one.object.clone(), at)).collect(),
            all: list.sources,
        }
    }

    /// The source that stands for one of another schema's.
    pub fn counterpart(&self, other: &StoredSource) -> Option<&StoredSource<'a>> {
        self.find(&other.object, other.column)
    }

    pub fn find(&self, object: &ObjectId, column: SourceColumn) -> Option<&StoredSource<'a>> {
        let &first = self.first_indices.get(object)?;
        let mut own = self.all[first..]
            .iter()
            .take_while(|one| one.object == *object);
        own.find(|one| one.column == column)
    }

    pub fn text_of(&self, object: &ObjectId) -> &'a str {
        self.by_object.get(object).copied().unwrap_or_default()
    }

    /// The objects whose source is missing or has one of these words in capitals, also in a string.
    pub fn objects_that_may_have(&self, words: &[&str]) -> Vec<ObjectId> {
        let found = self.by_object.iter().filter(|(_, text)| {
            let text = text.to_ascii_uppercase();
            text.is_empty() || words.iter().any(|word| text.contains(word))
        });
        found.map(|(object, _)| object.clone()).collect()
    }

    /// The objects whose source has such a token.
    pub fn objects_with(&self, is_wanted: impl Fn(&Token) -> bool) -> Vec<ObjectId> {
        let sources = self.by_object.iter();
        let found = sources.filter(|(_, text)| tokens(text).any(|token| is_wanted(&token)));
        found.map(|(object, _)| object.clone()).collect()
    }

    /// The objects that a statement names, the triggers of the tables that it changes, and all that
    /// those use.
    pub fn reached_by(&self, sql: &str, schema: &Schema) -> Vec<ObjectId> {
        let names: Vec<String> = tokens(sql).filter_map(|token| token.name()).collect();
        let objects = self.all.iter().map(|one| one.object.clone());
        let named = objects.filter(|object| names.contains(&object.name.own));
        let is_a_query = names.first().is_some_and(|first| first == "SELECT");
        let fired = schema
            .row_triggers()
            .filter(|(_, table, _)| !is_a_query && names.contains(&table.own));
        let direct = named.chain(fired.map(|(trigger, ..)| trigger.id()));
        direct
            .flat_map(|object| schema.dependencies.all_used_by(&object))
            .unique()
            .collect()
    }

    /// The objects that were running when the error came. The innermost is the first.
    pub fn callers(&self, error: &StatusVector) -> Vec<ObjectId> {
        let mut objects = Vec::new();
        for (kind, name) in error.call_stack() {
            let alone = kind.parse().ok().map(|kind: ObjectKind| kind.named(&name));
            let package = name.own.split_once('.');
            let package = package.map(|(own, _)| ObjectKind::Package.named(&name.sibling(own)));
            let mut candidates = alone.into_iter().chain(package);
            objects.extend(candidates.find(|object| self.by_object.contains_key(object)));
        }
        objects
    }
}

struct SourceList<'a> {
    schema: &'a Schema,
    sources: Vec<StoredSource<'a>>,
}

impl<'a> SourceList<'a> {
    /// For a head that changes the object itself.
    fn add(
        &mut self,
        (object, column): (ObjectId, SourceColumn),
        head: String,
        text: &'a Option<String>,
    ) {
        self.add_with_heads((object, column), head.clone(), Some(head), text);
    }

    fn add_with_heads(
        &mut self,
        (object, column): (ObjectId, SourceColumn),
        head: String,
        head_of_alter: Option<String>,
        text: &'a Option<String>,
    ) {
        self.sources.push(StoredSource {
            object,
            column,
            text: text.as_deref(),
            head,
            head_of_alter,
        });
    }

    fn name(&self, name: &Name) -> String {
        self.schema.name_in_ddl(name)
    }

    /// The name of an object that the DDL of `user` refers to.
    fn name_for(&self, user: &Name, name: &Name) -> String {
        name.as_used_by(user, self.schema.dialect)
    }

    /// The name of a second object beside `name`.
    fn new_name(&self, name: &Name) -> String {
        self.name(&name.sibling(NEW_NAME))
    }

    fn add_routines(&mut self) {
        for routine in &self.schema.routines {
            if routine.package.is_none() && routine.external.is_none() {
                let (head, alter) = (self.routine_head(routine), self.head_of_alter(routine));
                let column = match routine.kind {
                    RoutineKind::Function => SourceColumn::Function,
                    _ => SourceColumn::Procedure,
                };
                self.add_with_heads((routine.id(), column), head, alter, &routine.source);
            }
        }
    }

    /// The head makes a second routine. `ALTER` would first drop the domains that the parameters name.
    fn routine_head(&self, routine: &Routine) -> String {
        let (own, new) = (&routine.name, self.new_name(&routine.name));
        let inputs = self.parameter_list(own, &routine.inputs);
        match (routine.kind, routine.outputs.first()) {
            (RoutineKind::Function, Some(result)) => {
                let result = self.name_for(own, &result.domain);
                format!("create function {new} {inputs} returns type of {result} as")
            }
            (_, None) => format!("create procedure {new} {inputs} as"),
            (_, Some(_)) => {
                let outputs = self.parameter_list(own, &routine.outputs);
                format!("create procedure {new} {inputs} returns {outputs} as")
            }
        }
    }

    fn head_of_alter(&self, routine: &Routine) -> Option<String> {
        let own = &routine.name;
        let (name, inputs) = (self.name(own), self.declarations(own, &routine.inputs)?);
        Some(match (routine.kind, routine.outputs.first()) {
            (RoutineKind::Function, result) => {
                let result = self.declared_type(own, result?)?;
                let kind = if routine.is_deterministic {
                    " deterministic"
                } else {
                    ""
                };
                format!("alter function {name}{inputs}\nreturns {result}{kind}\nas")
            }
            (_, None) => format!("alter procedure {name}{inputs}\nas"),
            (_, Some(_)) => {
                let outputs = self.declarations(own, &routine.outputs)?;
                format!("alter procedure {name}{inputs}\nreturns{outputs}\nas")
            }
        })
    }

    /// One parameter on each line. A default's source may end in a comment.
    fn declarations(&self, routine: &Name, parameters: &[Parameter]) -> Option<String> {
        if parameters.is_empty() {
            return Some(String::new());
        }
        let mut lines = Vec::new();
        for parameter in parameters {
            let name = self.schema.member_in_ddl(&parameter.name);
            let mut line = format!("  {name} {}", self.declared_type(routine, parameter)?);
            if let Some(default) = &parameter.default_source {
                line += &format!(" {}", closed(default));
            }
            lines.push(line);
        }
        Some(format!(" (\n{})", lines.join(",\n")))
    }

    fn declared_type(&self, routine: &Name, parameter: &Parameter) -> Option<String> {
        let domain = self.name_for(routine, &parameter.domain);
        let mut words = match &parameter.column {
            Some((table, column)) => {
                let column = self.schema.member_in_ddl(column);
                format!("type of column {}.{column}", self.name_for(routine, table))
            }
            None if parameter.domain.own.starts_with("RDB$") => parameter.field.in_sql()?,
            None if parameter.is_type_of => format!("type of {domain}"),
            None => domain,
        };
        if parameter.is_required {
            words += " not null";
        }
        if let Some(collation) = &parameter.own_collation {
            words += &format!(" collate {}", self.schema.member_in_ddl(collation));
        }
        Some(words)
    }

    /// A parameter's domain gives its type, so no type has to be spelt out.
    fn parameter_list(&self, routine: &Name, parameters: &[Parameter]) -> String {
        let mut declarations = Vec::new();
        for parameter in parameters {
            let name = self.schema.member_in_ddl(&parameter.name);
            let domain = self.name_for(routine, &parameter.domain);
            let default = without_comments(parameter.default_source.as_deref().unwrap_or_default());
            declarations.push(format!("{name} type of {domain} {default}"));
        }
        if declarations.is_empty() {
            return String::new();
        }
        format!("({})", declarations.join(", "))
    }

    fn add_packages_and_triggers(&mut self) {
        let schema = self.schema;
        for package in &schema.packages {
            let id = ObjectKind::Package.named(&package.name);
            let name = self.name(&package.name);
            // A new header would leave the package without its body.
            self.add_with_heads(
                (id.clone(), SourceColumn::PackageHeader),
                format!("alter package {name} as"),
                None,
                &package.header,
            );
            if package.has_body {
                self.add(
                    (id, SourceColumn::PackageBody),
                    format!("recreate package body {name} as"),
                    &package.body,
                );
            }
        }
        for trigger in schema.triggers.iter().filter(|one| one.external.is_none()) {
            let head = format!("alter trigger {}", self.name(&trigger.name));
            self.add((trigger.id(), SourceColumn::Trigger), head, &trigger.source);
        }
    }

    fn add_table(&mut self, table: &'a Table) {
        if table.is_view() {
            let names = table
                .columns
                .iter()
                .map(|column| self.schema.member_in_ddl(&column.name));
            let columns = names.collect::<Vec<_>>().join(", ");
            let head = format!("create view {} ({columns}) as", self.new_name(&table.name));
            let alter = format!("alter view {} ({columns}) as", self.name(&table.name));
            self.add_with_heads(
                (table.id(), SourceColumn::View),
                head,
                Some(alter),
                &table.view_source,
            );
            return;
        }
        let name = self.name(&table.name);
        for column in &table.columns {
            let id = table.id_of(column);
            if column.is_computed {
                let head = format!("alter table {name} add {NEW_NAME} computed by");
                let own = self.schema.member_in_ddl(&column.name);
                let alter = format!("alter table {name} alter {own} computed by");
                self.add_with_heads(
                    (id, SourceColumn::ComputedColumn),
                    head,
                    Some(alter),
                    &column.computed_source,
                );
            } else if column.default_source.is_some() {
                let head = format!(
                    "alter table {name} alter {} set",
                    self.schema.member_in_ddl(&column.name)
                );
                self.add(
                    (id, SourceColumn::ColumnDefault),
                    head,
                    &column.default_source,
                );
            }
        }
    }

    fn add_expressions(&mut self) {
        let schema = self.schema;
        for domain in &schema.domains {
            let id = ObjectKind::Domain.named(&domain.name);
            let head = format!("alter domain {}", self.name(&domain.name));
            if domain.default_source.is_some() {
                self.add(
                    (id.clone(), SourceColumn::DomainDefault),
                    format!("{head} set"),
                    &domain.default_source,
                );
            }
            if domain.has_check {
                self.add(
                    (id, SourceColumn::DomainCheck),
                    format!("{head} drop constraint add"),
                    &domain.check_source,
                );
            }
        }
        for check in &schema.checks {
            let head = format!("alter table {} add", self.name(&check.table));
            self.add(
                (
                    ObjectKind::Constraint.named(&check.name),
                    SourceColumn::Check,
                ),
                head,
                &check.source,
            );
        }
        for index in schema.indices.values().filter(|index| index.has_expression) {
            let table = self.name(&index.table);
            let new = self.new_name(&index.name);
            let head = format!("create index {new} on {table} computed by");
            self.add_with_heads(
                (ObjectKind::Index.named(&index.name), SourceColumn::Index),
                head,
                None,
                &index.expression_source,
            );
        }
    }
}

/// A default's source may end in a comment, which would take the rest of the line.
fn without_comments(source: &str) -> String {
    let mut text = String::new();
    let mut end = 0;
    for token in tokens(source) {
        if token.start > end {
            text.push(' ');
        }
        text += &on_one_line(token.text);
        end = token.end();
    }
    text
}

/// Gives the start of a routine's or a trigger's debug information as text. Its first three numbers
/// are an offset, and the line and the column at which the code starts in the DDL that made it.
pub fn query_of_the_first_position(id: &ObjectId, tables: SystemTables) -> String {
    let kind = id.kind.word();
    let mut condition = match (&id.member, id.kind) {
        (Some(member), _) => format!(
            "{} and rdb$package_name = {}",
            string_literal(member),
            string_literal(&id.name.own)
        ),
        (None, ObjectKind::Trigger) => string_literal(&id.name.own),
        (None, _) => format!(
            "{} and rdb$package_name is null",
            string_literal(&id.name.own)
        ),
    };
    if tables.has_schemas {
        let schema = id.name.schema.as_deref().unwrap_or(DEFAULT_SCHEMA);
        condition += &format!(" and rdb$schema_name = {}", string_literal(schema));
    }
    format!(
        "select cast(substring(t from position('BLR offset' in t) for 120) as varchar(120)) \
         from (select cast(rdb$debug_info as blob sub_type text character set none) t \
         from rdb${kind}s where rdb${kind}_name = {condition})"
    )
}

/// Whether a word of SQL is the name of a system table that has the metadata or the server's state.
pub fn names_a_system_table(token: &Token) -> bool {
    token.name().is_some_and(|name| {
        let is_of_the_system = SYSTEM_PREFIXES.iter().any(|start| name.starts_with(start));
        is_of_the_system && (name.ends_with('S') || name == "MON$DATABASE" || name == "RDB$CONFIG")
    })
}
