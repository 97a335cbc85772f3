//! Every stored source of a schema, with the DDL that compiles it again.

use crate::firebird::schema::{
    ObjectId, ObjectKind, Parameter, Routine, RoutineKind, Schema, Table,
};
use crate::firebird::sql::tokens;
use crate::support::text::on_one_line;

/// The name of what is made only to be rolled back.
const NEW_NAME: &str = "FBLAB_RECOMPILED";

/// One piece of stored source. An object may have several.
pub struct StoredSource<'a> {
    pub object: ObjectId,
    /// It is `None` if the source has been removed from the database.
    pub text: Option<&'a str>,
    /// What stands before the text in DDL. It is one line, so the engine counts the text's lines.
    head: String,
}

impl StoredSource<'_> {
    pub fn ddl(&self) -> Option<String> {
        Some(format!("{} {}", self.head, self.text?))
    }
}

pub fn stored_sources(schema: &Schema) -> Vec<StoredSource<'_>> {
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
    list.sources
}

struct SourceList<'a> {
    schema: &'a Schema,
    sources: Vec<StoredSource<'a>>,
}

impl<'a> SourceList<'a> {
    fn add(&mut self, object: ObjectId, head: String, text: &'a Option<String>) {
        self.sources.push(StoredSource {
            object,
            text: text.as_deref(),
            head,
        });
    }

    fn name(&self, name: &str) -> String {
        self.schema.name_in_ddl(name)
    }

    fn add_routines(&mut self) {
        for routine in &self.schema.routines {
            if routine.package.is_none() && routine.external.is_none() {
                self.add(routine.id(), self.routine_head(routine), &routine.source);
            }
        }
    }

    /// It makes a second routine. `ALTER` would first drop the domains that the parameters name.
    fn routine_head(&self, routine: &Routine) -> String {
        let inputs = self.parameter_list(&routine.inputs);
        match (routine.kind, routine.outputs.first()) {
            (RoutineKind::Function, Some(result)) => {
                let result = self.name(&result.domain);
                format!("create function {NEW_NAME} {inputs} returns type of {result} as")
            }
            (_, None) => format!("create procedure {NEW_NAME} {inputs} as"),
            (_, Some(_)) => {
                let outputs = self.parameter_list(&routine.outputs);
                format!("create procedure {NEW_NAME} {inputs} returns {outputs} as")
            }
        }
    }

    /// A parameter's domain gives its type, so no type has to be spelt out.
    fn parameter_list(&self, parameters: &[Parameter]) -> String {
        let mut declarations = Vec::new();
        for parameter in parameters {
            let name = self.name(&parameter.name);
            let domain = self.name(&parameter.domain);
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
            self.add(
                id.clone(),
                format!("alter package {name} as"),
                &package.header,
            );
            if package.has_body {
                self.add(
                    id,
                    format!("recreate package body {name} as"),
                    &package.body,
                );
            }
        }
        for trigger in schema.triggers.iter().filter(|one| one.external.is_none()) {
            let head = format!("alter trigger {}", self.name(&trigger.name));
            self.add(
                ObjectKind::Trigger.named(&trigger.name),
                head,
                &trigger.source,
            );
        }
    }

    fn add_table(&mut self, table: &'a Table) {
        if table.is_view {
            let names = table.columns.iter().map(|column| self.name(&column.name));
            let columns = names.collect::<Vec<_>>().join(", ");
            let head = format!("create view {NEW_NAME} ({columns}) as");
            self.add(
                ObjectKind::View.named(&table.name),
                head,
                &table.view_source,
            );
            return;
        }
        let name = self.name(&table.name);
        for column in &table.columns {
            let id = ObjectId::of_column(&table.name, &column.name);
            if column.is_computed {
                let head = format!("alter table {name} add {NEW_NAME} computed by");
                self.add(id, head, &column.computed_source);
            } else if column.default_source.is_some() {
                let head = format!("alter table {name} alter {} set", self.name(&column.name));
                self.add(id, head, &column.default_source);
            }
        }
    }

    fn add_expressions(&mut self) {
        let schema = self.schema;
        for domain in &schema.domains {
            let id = ObjectKind::Domain.named(&domain.name);
            let head = format!("alter domain {}", self.name(&domain.name));
            if domain.default_source.is_some() {
                self.add(id.clone(), format!("{head} set"), &domain.default_source);
            }
            if domain.has_check {
                self.add(
                    id,
                    format!("{head} drop constraint add"),
                    &domain.check_source,
                );
            }
        }
        for check in &schema.checks {
            let head = format!("alter table {} add", self.name(&check.table));
            self.add(
                ObjectKind::Constraint.named(&check.name),
                head,
                &check.source,
            );
        }
        for index in &schema.expression_indices {
            let table = self.name(&index.table);
            let head = format!("create index {NEW_NAME} on {table} computed by");
            self.add(ObjectKind::Index.named(&index.name), head, &index.source);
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
