//! The objects of a schema. A source is `None` where it has been removed from the database.

use std::collections::BTreeMap;

use super::dependencies::{Dependencies, ObjectId, ObjectKind};
use crate::firebird::sql::{name_in_dialect, quoted_name};

/// Everything of the user's in one database.
#[derive(Default)]
pub struct Schema {
    pub dialect: u16,
    /// Views are among them.
    pub tables: BTreeMap<String, Table>,
    pub routines: Vec<Routine>,
    pub packages: Vec<Package>,
    pub triggers: Vec<Trigger>,
    pub domains: Vec<Domain>,
    pub checks: Vec<TableExpression>,
    pub expression_indices: Vec<TableExpression>,
    pub sequences: Vec<String>,
    pub dependencies: Dependencies,
}

/// A table or a view.
#[derive(Default)]
pub struct Table {
    pub name: String,
    pub is_view: bool,
    pub view_source: Option<String>,
    pub is_external: bool,
    pub columns: Vec<Column>,
}

/// A column of a table or a view.
#[derive(Default)]
pub struct Column {
    pub name: String,
    /// Every column has one, if only one that Firebird made for it.
    pub domain: String,
    pub class: ValueClass,
    pub is_computed: bool,
    pub computed_source: Option<String>,
    pub default_source: Option<String>,
    /// Its domain may give it one.
    pub has_default: bool,
    pub is_required: bool,
    pub is_identity: bool,
    pub is_unique: bool,
    /// The table and the column of its foreign key.
    pub references: Option<(String, String)>,
}

/// The types that take the same made-up value.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum ValueClass {
    Number,
    Text,
    Date,
    Time,
    Timestamp,
    Boolean,
    Blob,
    #[default]
    Other,
}

/// A procedure or a function, which may be in a package.
pub struct Routine {
    pub kind: RoutineKind,
    pub package: Option<String>,
    pub name: String,
    pub source: Option<String>,
    pub is_private: bool,
    pub external: Option<External>,
    pub inputs: Vec<Parameter>,
    /// A function has one, with no name.
    pub outputs: Vec<Parameter>,
}

/// How a routine is called.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RoutineKind {
    ExecutableProcedure,
    SelectableProcedure,
    Function,
}

/// Native code: a UDF, or a routine of an external engine such as UDR.
#[derive(Clone)]
pub struct External {
    pub is_udf: bool,
    /// Its library.
    pub module: String,
    pub entry_point: String,
}

/// A parameter of a routine.
pub struct Parameter {
    pub name: String,
    pub domain: String,
    pub class: ValueClass,
    pub default_source: Option<String>,
}

/// A package, whose routines are among the schema's.
pub struct Package {
    pub name: String,
    pub header: Option<String>,
    pub body: Option<String>,
    /// It is true too where the body's source has been removed.
    pub has_body: bool,
}

/// A trigger of the user's own. Those behind constraints are not among them.
pub struct Trigger {
    pub name: String,
    pub firing: Firing,
    pub is_active: bool,
    pub source: Option<String>,
    pub external: Option<External>,
}

/// When a trigger fires.
#[derive(PartialEq, Eq)]
pub enum Firing {
    OnRow {
        table: String,
        events: Vec<RowEvent>,
    },
    /// At a connection, or at the start or the commit of a transaction.
    OnLogin,
    /// At a rollback or a disconnection, where the engine ignores its errors.
    Unheard,
    OnDdl,
}

/// What happens to a row.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum RowEvent {
    Insert,
    Update,
    Delete,
}

/// A domain that the user made.
pub struct Domain {
    pub name: String,
    pub default_source: Option<String>,
    pub has_check: bool,
    pub check_source: Option<String>,
}

/// A check constraint, or an index on an expression.
pub struct TableExpression {
    pub name: String,
    pub table: String,
    pub source: Option<String>,
}

impl Schema {
    /// Dialect 1 has none.
    pub fn has_quoted_names(&self) -> bool {
        self.dialect != 1
    }

    /// DDL must be in the database's own dialect.
    pub fn name_in_ddl(&self, name: &str) -> String {
        name_in_dialect(name, self.dialect)
    }
}

impl Table {
    pub fn stored_columns(&self) -> impl Iterator<Item = &Column> + Clone {
        self.columns.iter().filter(|column| !column.is_computed)
    }

    pub fn computed_columns(&self) -> impl Iterator<Item = &Column> {
        let columns = self.columns.iter();
        columns.filter(|column| column.is_computed && !self.is_view)
    }
}

impl Routine {
    /// Gives "PACKAGE.NAME", or only the name.
    pub fn full_name(&self) -> String {
        match &self.package {
            Some(package) => format!("{package}.{}", self.name),
            None => self.name.clone(),
        }
    }

    /// Its name in a statement.
    pub fn quoted_name(&self) -> String {
        match &self.package {
            Some(package) => format!("{}.{}", quoted_name(package), quoted_name(&self.name)),
            None => quoted_name(&self.name),
        }
    }

    /// The catalogue records dependencies for a package as a whole.
    pub fn id(&self) -> ObjectId {
        match (&self.package, self.kind) {
            (Some(package), _) => ObjectKind::Package.named(package),
            (None, RoutineKind::Function) => ObjectKind::Function.named(&self.name),
            (None, _) => ObjectKind::Procedure.named(&self.name),
        }
    }
}
