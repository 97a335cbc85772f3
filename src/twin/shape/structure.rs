//! The tables, columns and keys of a shape, from a database's schema.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use itertools::Itertools;

use super::model::{
    Column, ColumnType, Index, Kind, LeftOut, Reference, Role, SHAPE_FORMAT, Shape, Table,
};
use crate::firebird::header::DatabaseHeader;
use crate::firebird::root::Root;
use crate::firebird::schema::{self, Constraint, IndexState, Name, RoutineKind, Schema, TableKind};
use crate::support::files;

/// The names of all that a shape does not have, by their kind.
#[derive(Default)]
struct Omissions(BTreeMap<&'static str, Vec<String>>);

/// A shape with no statistics yet.
pub fn read_structure(root: &Root, database: &Path) -> Result<Shape> {
    let schema = Schema::read(root, database)?;
    let mut omissions = Omissions::of_other_objects(&schema);
    let mut tables = BTreeMap::new();
    for table in schema.tables_of_kind(TableKind::Stored) {
        let columns = table.columns.iter();
        let columns = columns.filter_map(|column| column_of(&table.name, column, &mut omissions));
        let shaped = Table {
            schema: table.name.schema.clone(),
            name: table.name.own.clone(),
            id: table.number,
            columns: columns.collect(),
            ..Table::default()
        };
        tables.insert(&table.name, shaped);
    }
    for index in schema.indices.values().sorted_by_key(|index| index.number) {
        let table = tables.get_mut(&index.table);
        let Some(table) = table.filter(|_| index.state == IndexState::Active) else {
            continue;
        };
        let has_its_columns = table.column_positions(&index.columns).is_some();
        if has_its_columns && !index.has_expression && !index.is_partial {
            table.indices.push(index_of(index, &schema));
        } else {
            omissions.add("index with an expression or a condition", &index.name.own);
        }
    }
    let tables = tables.into_values();
    let tables = tables.filter(|table| !table.columns.is_empty());
    let left_out = omissions.0.into_iter().map(|(kind, names)| LeftOut {
        kind: kind.to_owned(),
        count: names.len(),
        names: names.into_iter().sorted().collect(),
    });
    let tables = tables.sorted_by_key(|table| table.id).collect_vec();
    let has_schemas = tables.iter().any(|table| table.schema.is_some());
    Ok(Shape {
        format: if has_schemas { SHAPE_FORMAT } else { 1 },
        engine: root.version().release().to_string(),
        page_size: DatabaseHeader::read(database)?.page_size,
        bytes: files::size(database)?,
        tables,
        left_out: left_out.collect(),
    })
}

fn column_of(table: &Name, column: &schema::Column, omissions: &mut Omissions) -> Option<Column> {
    let field = &column.field;
    let kind = match Kind::of_field(field.code, field.is_text_blob) {
        _ if column.is_computed => Err("computed column"),
        _ if field.is_array => Err("array"),
        kind => kind.ok_or("column of an unknown type"),
    };
    let kind = kind
        .map_err(|what| omissions.add(what, &column.name))
        .ok()?;
    if column.has_default || column.identity.is_some() {
        omissions.add(LeftOut::DEFAULT, format!("{table}.{}", column.name));
    }
    let has_charset = kind.is_string() || kind == Kind::TextBlob;
    Some(Column {
        name: column.name.clone(),
        column_type: ColumnType {
            kind,
            length: kind.is_string().then_some(field.length),
            scale: (kind.precision().is_some() && field.scale > 0).then_some(field.scale),
            charset: field.charset.clone().filter(|_| has_charset),
            collation: field.collation.clone().filter(|_| has_charset),
        },
        not_null: column.is_required,
        ..Column::default()
    })
}

fn index_of(index: &schema::Index, schema: &Schema) -> Index {
    Index {
        name: index.name.own.clone(),
        id: index.number,
        role: match index.constraint {
            Some(Constraint::PrimaryKey) => Role::PrimaryKey,
            Some(Constraint::Unique) => Role::UniqueKey,
            Some(Constraint::ForeignKey) => Role::ForeignKey,
            None if index.is_unique => Role::UniqueIndex,
            None => Role::Plain,
        },
        columns: index.columns.clone(),
        descending: index.is_descending,
        references: schema.referenced_by(index).map(|parent| Reference {
            schema: parent.table.schema.clone(),
            table: parent.table.own.clone(),
            columns: parent.columns.clone(),
            fan_out: 0.0,
        }),
        ..Index::default()
    }
}

impl Omissions {
    fn of_other_objects(schema: &Schema) -> Self {
        let mut omissions = Self::default();
        for routine in &schema.routines {
            match routine.kind {
                RoutineKind::Function => omissions.add("function", &routine.name.own),
                _ => omissions.add("procedure", &routine.name.own),
            }
        }
        for table in schema.tables.values() {
            match table.kind {
                TableKind::Stored => {}
                TableKind::View => omissions.add("view", &table.name.own),
                _ => omissions.add("temporary or external table", &table.name.own),
            }
        }
        let sequences = schema.sequences.iter().filter(|one| !one.is_of_an_identity);
        omissions.add_all("sequence", sequences.map(|one| &one.name));
        omissions.add_all("trigger", schema.triggers.iter().map(|one| &one.name));
        omissions.add_all("domain", schema.domains.iter().map(|one| &one.name));
        omissions.add_all("collation", &schema.collations);
        omissions.add_all("exception", schema.exceptions.keys());
        omissions
    }

    fn add(&mut self, kind: &'static str, name: impl ToString) {
        self.0.entry(kind).or_default().push(name.to_string());
    }

    fn add_all<'a>(&mut self, kind: &'static str, names: impl IntoIterator<Item = &'a Name>) {
        for name in names {
            self.add(kind, &name.own);
        }
    }
}
