//! Reads a database's tables, columns and keys from its catalogue.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use anyhow::{Result, anyhow};

use super::column_type::{ColumnType, Kind};
use super::model::{Column, Index, LeftOut, Reference, Role, SHAPE_FORMAT, Shape, Table};
use crate::firebird::header::DatabaseHeader;
use crate::firebird::root::Root;
use crate::support::files;

const TABLES: &str = "select rdb$relation_name, rdb$relation_id from rdb$relations \
    where coalesce(rdb$system_flag, 0) = 0 and coalesce(rdb$relation_type, 0) = 0 \
    and rdb$view_blr is null and rdb$external_file is null order by 2";

/// A collation of the site's own has a name of the site's own.
const COLUMNS: &str = "select c.rdb$relation_name, c.rdb$field_name, f.rdb$field_type, \
    f.rdb$field_sub_type, coalesce(f.rdb$character_length, f.rdb$field_length), -f.rdb$field_scale, \
    s.rdb$character_set_name, l.rdb$collation_name, coalesce(c.rdb$null_flag, f.rdb$null_flag, 0), \
    iif(f.rdb$computed_blr is not null, 'computed column', iif(f.rdb$dimensions > 0, 'array', null)), \
    iif(c.rdb$identity_type is null and c.rdb$default_value is null \
    and f.rdb$default_value is null, 0, 1) \
    from rdb$relation_fields c join rdb$fields f on f.rdb$field_name = c.rdb$field_source \
    left join rdb$character_sets s on s.rdb$character_set_id = f.rdb$character_set_id \
    left join rdb$collations l on l.rdb$character_set_id = f.rdb$character_set_id \
    and l.rdb$collation_id = coalesce(c.rdb$collation_id, f.rdb$collation_id) \
    and l.rdb$collation_id <> 0 and l.rdb$system_flag = 1 \
    where coalesce(c.rdb$system_flag, 0) = 0 order by c.rdb$field_position";

const SEGMENTS: &str =
    "select rdb$index_name, rdb$field_name from rdb$index_segments order by rdb$field_position";

const OTHER_OBJECTS: &str = "select trim(kind), name from (\
    select 'procedure' kind, rdb$procedure_name name, rdb$system_flag flag from rdb$procedures \
    union all select 'function', rdb$function_name, rdb$system_flag from rdb$functions \
    union all select 'trigger', rdb$trigger_name, rdb$system_flag from rdb$triggers \
    union all select 'collation', rdb$collation_name, rdb$system_flag from rdb$collations \
    union all select 'exception', rdb$exception_name, rdb$system_flag from rdb$exceptions \
    union all select 'domain', rdb$field_name, rdb$system_flag from rdb$fields \
    where rdb$field_name not starting with 'RDB$' \
    union all select 'sequence', rdb$generator_name, rdb$system_flag from rdb$generators \
    union all select iif(rdb$view_blr is null, 'temporary or external table', 'view'), \
    rdb$relation_name, rdb$system_flag from rdb$relations \
    where coalesce(rdb$relation_type, 0) <> 0 or rdb$view_blr is not null \
    or rdb$external_file is not null) where coalesce(flag, 0) = 0 order by 2";

/// Partial indices came with Firebird 5.
fn indices_query(major_version: u32) -> String {
    let is_partial = if major_version >= 5 {
        "i.rdb$condition_blr is not null"
    } else {
        "false"
    };
    format!(
        "select i.rdb$relation_name, i.rdb$index_name, i.rdb$index_id, i.rdb$unique_flag, \
         i.rdb$index_type, c.rdb$constraint_type, i.rdb$foreign_key, p.rdb$relation_name, \
         iif(i.rdb$expression_blr is not null or {is_partial}, 1, 0) from rdb$indices i \
         left join rdb$relation_constraints c on c.rdb$index_name = i.rdb$index_name \
         left join rdb$indices p on p.rdb$index_name = i.rdb$foreign_key \
         where coalesce(i.rdb$system_flag, 0) = 0 and coalesce(i.rdb$index_inactive, 0) = 0 \
         order by i.rdb$index_id"
    )
}

/// One row of a query, by the positions of its columns.
struct Row(Vec<Option<String>>);

impl Row {
    fn optional(&self, column: usize) -> Option<String> {
        Some(self.0[column].as_ref()?.trim_end().to_owned())
    }

    fn text(&self, column: usize) -> String {
        self.optional(column).unwrap_or_default()
    }

    fn number(&self, column: usize) -> u32 {
        self.text(column).parse().unwrap_or(0)
    }
}

/// The tables by their names, and the names of all else by their kind.
#[derive(Default)]
struct Structure {
    tables: HashMap<String, Table>,
    left_out: BTreeMap<String, Vec<String>>,
}

/// A shape with no statistics yet.
pub fn read_structure(root: &Root, database: &Path) -> Result<Shape> {
    let indices = indices_query(root.version().major());
    let queries = [TABLES, COLUMNS, SEGMENTS, &indices, OTHER_OBJECTS].map(str::to_owned);
    let answers = root.read_tables(database, &queries)?.into_iter();
    let answers: Vec<Vec<Row>> = answers
        .map(|rows| rows.into_iter().map(Row).collect())
        .collect();
    let [tables, columns, segments, indices, others]: [Vec<Row>; 5] = answers
        .try_into()
        .map_err(|_| anyhow!("the catalogue gave no whole answer"))?;

    let mut structure = Structure::default();
    for row in tables {
        let table = Table {
            name: row.text(0),
            id: row.number(1),
            ..Table::default()
        };
        structure.tables.insert(table.name.clone(), table);
    }
    for row in &columns {
        structure.add_column(row);
    }
    let mut columns_of: HashMap<String, Vec<String>> = HashMap::new();
    for row in segments {
        columns_of.entry(row.text(0)).or_default().push(row.text(1));
    }
    for row in &indices {
        structure.add_index(row, &columns_of);
    }
    for row in others {
        structure.leave_out(row.text(0), row.text(1));
    }

    let mut tables: Vec<Table> = structure.tables.into_values().collect();
    tables.retain(|table| !table.columns.is_empty());
    tables.sort_by_key(|table| table.id);
    let left_out = structure.left_out.into_iter().map(|(kind, names)| LeftOut {
        kind,
        count: names.len(),
        names,
    });
    Ok(Shape {
        format: SHAPE_FORMAT,
        engine: root.version().release().to_string(),
        page_size: DatabaseHeader::read(database)?.page_size,
        bytes: files::size(database)?,
        tables,
        left_out: left_out.collect(),
    })
}

impl Structure {
    fn leave_out(&mut self, kind: String, name: String) {
        self.left_out.entry(kind).or_default().push(name);
    }

    fn add_column(&mut self, row: &Row) {
        let Some(table) = self.tables.get_mut(&row.text(0)) else {
            return;
        };
        let kind = Kind::of_field(row.number(2), row.number(3) == 1);
        let (Some(kind), None) = (kind, row.optional(9)) else {
            let what = row
                .optional(9)
                .unwrap_or("column of an unknown type".to_owned());
            return self.leave_out(what, row.text(1));
        };
        let has_charset = kind.is_string() || kind == Kind::TextBlob;
        table.columns.push(Column {
            name: row.text(1),
            column_type: ColumnType {
                kind,
                length: kind.is_string().then(|| row.number(4)),
                scale: kind
                    .precision()
                    .map(|_| row.number(5))
                    .filter(|&scale| scale > 0),
                charset: row.optional(6).filter(|_| has_charset),
                collation: row.optional(7).filter(|_| has_charset),
            },
            not_null: row.number(8) == 1,
            ..Column::default()
        });
        if row.number(10) == 1 {
            let name = format!("{}.{}", row.text(0), row.text(1));
            self.leave_out(LeftOut::DEFAULT.to_owned(), name);
        }
    }

    fn add_index(&mut self, row: &Row, columns_of: &HashMap<String, Vec<String>>) {
        let Some(table) = self.tables.get_mut(&row.text(0)) else {
            return;
        };
        let columns_in = |column| {
            columns_of
                .get(&row.text(column))
                .cloned()
                .unwrap_or_default()
        };
        let columns = columns_in(1);
        if row.number(8) == 1 || table.column_positions(&columns).is_none() {
            return self.leave_out(
                "index with an expression or a condition".to_owned(),
                row.text(1),
            );
        }
        let role = match row.text(5).as_str() {
            "PRIMARY KEY" => Role::PrimaryKey,
            "UNIQUE" => Role::UniqueKey,
            "FOREIGN KEY" => Role::ForeignKey,
            _ if row.number(3) == 1 => Role::UniqueIndex,
            _ => Role::Plain,
        };
        table.indices.push(Index {
            name: row.text(1),
            id: row.number(2),
            role,
            columns,
            descending: row.number(4) == 1,
            references: (role == Role::ForeignKey).then(|| Reference {
                table: row.text(7),
                columns: columns_in(6),
                fan_out: 0.0,
            }),
            ..Index::default()
        });
    }
}
