//! The objects of a schema. A source is `None` where it has been removed from the database.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::dependencies::Dependencies;
use super::names::{Name, ObjectId, ObjectKind};
use crate::firebird::sql::{name_in_dialect, quoted_name, with_single_quotes};

/// The names of the tables of Firebird's own plugins start with this, and so do their schemas.
pub const PLUGIN_PREFIX: &str = "PLG$";

/// Everything of the user's in one database.
#[derive(Default)]
pub struct Schema {
    pub dialect: u16,
    /// The tables and the views.
    pub tables: BTreeMap<Name, Table>,
    pub indices: BTreeMap<Name, Index>,
    pub routines: Vec<Routine>,
    pub packages: Vec<Package>,
    pub triggers: Vec<Trigger>,
    pub domains: Vec<Domain>,
    pub checks: Vec<CheckConstraint>,
    pub sequences: Vec<Sequence>,
    pub collations: Vec<Name>,
    /// Each exception with a hash of its text, which may be in any character set.
    pub exceptions: BTreeMap<Name, String>,
    pub keys: Vec<Key>,
    /// The privileges that were granted, without those that an owner has anyway.
    pub privileges: BTreeSet<Privilege>,
    pub dependencies: Dependencies,
}

/// A table or a view.
pub struct Table {
    pub name: Name,
    /// `RDB$RELATION_ID`.
    pub number: u32,
    pub kind: TableKind,
    pub view_source: Option<String>,
    pub owner: String,
    pub columns: Vec<Column>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TableKind {
    /// A table that keeps its rows in the database's file.
    Stored,
    Temporary,
    External,
    View,
}

/// A column of a table or a view.
pub struct Column {
    pub name: String,
    /// Every column has a domain, if only one that Firebird made for it.
    pub domain: Name,
    pub field: Field,
    pub is_computed: bool,
    pub computed_source: Option<String>,
    pub default_source: Option<String>,
    /// Whether the column or its domain has a default.
    pub has_default: bool,
    pub is_required: bool,
    /// The sequence of an identity column.
    pub identity: Option<Name>,
    /// Whether the column is in a unique index, alone or with others.
    pub is_unique: bool,
    /// The table and the column that its foreign key refers to.
    pub references: Option<(Name, String)>,
}

/// The type of a column.
pub struct Field {
    /// `RDB$FIELD_TYPE`, which is one of the `blr_` constants.
    pub code: u32,
    pub sub_type: u32,
    pub is_text_blob: bool,
    /// The digits of a NUMERIC or a DECIMAL.
    pub precision: u32,
    /// The length of a text, in characters.
    pub length: u32,
    pub bytes_per_character: u32,
    /// The digits after the point.
    pub scale: u32,
    pub charset: Option<String>,
    /// A collation of Firebird's own. The default one and those of the site are `None`.
    pub collation: Option<String>,
    pub is_array: bool,
}

/// The types that take the same made-up value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueClass {
    Number,
    Text,
    Date,
    Time,
    Timestamp,
    Boolean,
    Blob,
    Other,
}

pub struct Index {
    pub name: Name,
    pub table: Name,
    /// `RDB$INDEX_ID`.
    pub number: u32,
    pub columns: Vec<String>,
    pub is_unique: bool,
    pub is_descending: bool,
    pub constraint: Option<Constraint>,
    /// The index that a foreign key refers to.
    pub referenced_index: Option<Name>,
    pub state: IndexState,
    pub has_expression: bool,
    pub expression_source: Option<String>,
    /// Whether the index has a WHERE clause.
    pub is_partial: bool,
}

/// The constraint that an index belongs to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Constraint {
    PrimaryKey,
    Unique,
    ForeignKey,
}

impl Index {
    /// The words of SQL for the constraint that it serves.
    pub fn kind_of_key(&self) -> &'static str {
        match self.constraint {
            Some(Constraint::PrimaryKey) => "PRIMARY KEY",
            Some(Constraint::ForeignKey) => "FOREIGN KEY",
            Some(Constraint::Unique) | None => "UNIQUE",
        }
    }
}

/// A primary, unique or foreign key.
pub struct Key {
    pub name: Name,
    pub index: Name,
    /// What a foreign key does on an update and on a delete, such as `CASCADE`.
    pub rules: Option<(String, String)>,
}

/// One privilege of one grantee. A grant option is a privilege of its own.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Privilege {
    /// The keyword of GRANT, such as `INSERT`.
    pub action: &'static str,
    /// The name of the object, of the role, or of a class of objects such as `SQL$TABLES`.
    pub target: Name,
    pub column: Option<String>,
    pub grantee: Name,
    pub has_grant_option: bool,
    /// The target and the grantee, where they are objects of the schema.
    pub objects: Vec<ObjectId>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum IndexState {
    Active,
    Inactive,
    /// A restore wanted to build the index, and could not.
    Unbuilt,
}

/// A procedure or a function, which may be in a package.
pub struct Routine {
    pub kind: RoutineKind,
    pub package: Option<Name>,
    pub name: Name,
    pub source: Option<String>,
    pub is_private: bool,
    pub is_deterministic: bool,
    pub external: Option<External>,
    /// The arguments that a call gives.
    pub inputs: Vec<Parameter>,
    /// A function has one output, with no name.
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
#[derive(Clone, Serialize, Deserialize)]
pub struct External {
    pub is_udf: bool,
    /// The library.
    pub module: String,
    pub entry_point: String,
}

/// A parameter of a routine.
pub struct Parameter {
    /// A UDF's inputs have no names of their own, and are named P1, P2 and so on.
    pub name: String,
    /// The place in the declaration. For a function's result it is 0, or the n of
    /// `RETURNS PARAMETER n`.
    pub position: u32,
    /// Only a UDF's parameters have one.
    pub mechanism: Option<Mechanism>,
    pub domain: Name,
    pub default_source: Option<String>,
    /// Whether it has only the type of its domain or its column, and not their constraints.
    pub is_type_of: bool,
    pub is_required: bool,
    /// The table and the column of a TYPE OF COLUMN.
    pub column: Option<(Name, String)>,
    /// The COLLATE of its declaration. One that it takes from a domain or a column is `None`.
    pub own_collation: Option<String>,
    pub field: Field,
}

/// How a value is passed to a UDF, or back from it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mechanism {
    Value,
    /// The UDF gets zeros for NULL.
    Reference,
    /// The keyword NULL: the UDF gets a null pointer for NULL.
    ReferenceOrNull,
    /// The UDF gets the value in the caller's type, and not in the declared one.
    Descriptor,
    Blob,
    Array,
}

/// A package, whose routines are among the schema's.
pub struct Package {
    pub name: Name,
    pub header: Option<String>,
    pub body: Option<String>,
    /// Whether there is a body, also one whose source has been removed.
    pub has_body: bool,
}

/// A trigger of the user's own, and not one that enforces a constraint.
pub struct Trigger {
    pub name: Name,
    pub event: TriggerEvent,
    pub is_active: bool,
    pub source: Option<String>,
    pub external: Option<External>,
}

/// When a trigger fires.
#[derive(PartialEq, Eq)]
pub enum TriggerEvent {
    Row {
        table: Name,
        events: Vec<RowEvent>,
    },
    Connect,
    /// The start or the commit of a transaction.
    Transaction,
    /// A disconnection or a rollback, where the engine ignores a trigger's errors.
    Disconnect,
    Ddl,
}

/// What happens to a row.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum RowEvent {
    Insert,
    Update,
    Delete,
}

/// A domain that the user made.
pub struct Domain {
    pub name: Name,
    pub default_source: Option<String>,
    pub has_check: bool,
    pub check_source: Option<String>,
    pub class: ValueClass,
}

pub struct CheckConstraint {
    pub name: Name,
    pub table: Name,
    pub source: Option<String>,
}

pub struct Sequence {
    pub name: Name,
    /// Whether Firebird made the sequence for an identity column.
    pub is_of_an_identity: bool,
    pub start_value: i64,
    pub increment: i64,
}

impl Schema {
    /// Dialect 1 has no quoted names.
    pub fn has_quoted_names(&self) -> bool {
        self.dialect != 1
    }

    /// The own names of the tables and sequences that are in the schemas of plugins.
    pub fn names_of_plugins(&self) -> BTreeSet<String> {
        let sequences = self.sequences.iter().map(|sequence| &sequence.name);
        let names = self.tables.keys().chain(sequences);
        let own = names.filter(|name| name.schema.iter().any(|it| it.starts_with(PLUGIN_PREFIX)));
        own.map(|name| name.own.clone()).collect()
    }

    /// Takes out the tables and sequences of these names, with all that belongs to them.
    pub fn leave_out(&mut self, own_names: &BTreeSet<String>) {
        let is_kept = |name: &Name| !own_names.contains(&name.own);
        self.tables.retain(|name, _| is_kept(name));
        self.indices.retain(|_, index| is_kept(&index.table));
        self.keys
            .retain(|key| self.indices.contains_key(&key.index));
        self.checks.retain(|check| is_kept(&check.table));
        self.sequences.retain(|sequence| is_kept(&sequence.name));
        self.privileges.retain(|one| is_kept(&one.target));
    }

    /// Whether a table or a routine is in another schema than PUBLIC.
    pub fn has_named_schemas(&self) -> bool {
        let routines = self.routines.iter().map(|routine| &routine.name);
        let mut names = self.tables.keys().chain(routines);
        names.any(|name| name.schema.is_some())
    }

    /// The SQL with no string in double quotes, and with the same offsets.
    pub fn with_plain_strings(&self, sql: &str) -> String {
        match self.has_quoted_names() {
            true => sql.to_owned(),
            false => with_single_quotes(sql),
        }
    }

    /// DDL must be in the database's own dialect.
    pub fn name_in_ddl(&self, name: &Name) -> String {
        name.in_dialect(self.dialect)
    }

    /// The same for the name of a column or a parameter.
    pub fn member_in_ddl(&self, name: &str) -> String {
        name_in_dialect(name, self.dialect)
    }

    pub fn tables_of_kind(&self, kind: TableKind) -> impl Iterator<Item = &Table> {
        self.tables.values().filter(move |table| table.kind == kind)
    }

    /// The index that a foreign key refers to.
    pub fn referenced_by(&self, index: &Index) -> Option<&Index> {
        self.indices.get(index.referenced_index.as_ref()?)
    }

    /// The user who owns all tables and views, if there is one.
    pub fn sole_owner(&self) -> Option<&str> {
        let owners = self.tables.values().map(|table| table.owner.as_str());
        owners.unique().exactly_one().ok()
    }

    /// The row triggers that are active, each with its table and its events.
    pub fn row_triggers(&self) -> impl Iterator<Item = (&Trigger, &Name, &[RowEvent])> {
        let active = self.triggers.iter().filter(|one| one.is_active);
        active.filter_map(|trigger| match &trigger.event {
            TriggerEvent::Row { table, events } => Some((trigger, table, &events[..])),
            _ => None,
        })
    }

    /// The `roots`, and all that may make one of them run: through calls, or by changing a table
    /// and so firing its triggers.
    pub fn that_may_run(&self, mut roots: Vec<ObjectId>) -> BTreeSet<ObjectId> {
        loop {
            let found = self.dependencies.reaching(&roots);
            let fired = self
                .row_triggers()
                .filter(|(one, ..)| found.contains_key(&one.id()));
            let tables = fired.filter_map(|(_, table, _)| Some(self.tables.get(table)?.id()));
            let count_before = roots.len();
            roots.extend(tables.filter(|table| !found.contains_key(table)));
            if roots.len() == count_before {
                return found.into_keys().collect();
            }
        }
    }

    /// The routines that a statement can call. A private one runs only through its package.
    pub fn public_routines(&self) -> impl Iterator<Item = &Routine> {
        self.routines.iter().filter(|routine| !routine.is_private)
    }
}

impl Table {
    pub fn is_view(&self) -> bool {
        self.kind == TableKind::View
    }

    pub fn id(&self) -> ObjectId {
        match self.kind {
            TableKind::View => ObjectKind::View.named(&self.name),
            _ => ObjectKind::Table.named(&self.name),
        }
    }

    pub fn id_of(&self, column: &Column) -> ObjectId {
        ObjectKind::Column.member_of(&self.name, &column.name)
    }

    pub fn stored_columns(&self) -> impl Iterator<Item = &Column> + Clone {
        self.columns.iter().filter(|column| !column.is_computed)
    }

    pub fn computed_columns(&self) -> impl Iterator<Item = &Column> {
        let columns = self.columns.iter();
        columns.filter(|column| column.is_computed && !self.is_view())
    }
}

impl Field {
    pub fn class(&self) -> ValueClass {
        if self.is_array {
            return ValueClass::Other;
        }
        ValueClass::of(self.code)
    }

    /// The type as DDL writes it, without its collation.
    pub fn in_sql(&self) -> Option<String> {
        let Self { length, scale, .. } = *self;
        let charset = self.charset.as_deref().unwrap_or("NONE");
        let exact = |integer: &str, digits: u32| match (self.sub_type, scale) {
            (0, 0) => integer.to_owned(),
            (sub_type, _) => {
                let name = if sub_type == 2 { "decimal" } else { "numeric" };
                let precision = match self.precision {
                    0 => digits,
                    given => given,
                };
                format!("{name}({precision}, {scale})")
            }
        };
        Some(match self.code {
            7 => exact("smallint", 4),
            8 => exact("integer", 9),
            16 => exact("bigint", 18),
            26 => exact("int128", 38),
            27 => exact("double precision", 15),
            14 => format!("char({length}) character set {charset}"),
            37 | 40 => format!("varchar({length}) character set {charset}"),
            261 if self.is_text_blob => format!("blob sub_type 1 character set {charset}"),
            261 => format!("blob sub_type {}", self.sub_type),
            code => match code {
                10 => "float",
                12 => "date",
                13 => "time",
                23 => "boolean",
                24 => "decfloat(16)",
                25 => "decfloat(34)",
                28 => "time with time zone",
                29 => "timestamp with time zone",
                35 => "timestamp",
                _ => return None,
            }
            .to_owned(),
        })
    }

    /// Also a NUMERIC with more than nine digits.
    pub fn is_bigint(&self) -> bool {
        self.code == 16
    }

    pub fn is_padded(&self) -> bool {
        self.code == 14
    }

    pub fn is_double(&self) -> bool {
        self.code == 27
    }
}

impl ValueClass {
    /// `code` is `RDB$FIELD_TYPE`.
    pub(super) fn of(code: u32) -> Self {
        match code {
            7 | 8 | 10 | 16 | 24..=27 => Self::Number,
            14 | 37 | 40 => Self::Text,
            12 => Self::Date,
            13 | 28 => Self::Time,
            29 | 35 => Self::Timestamp,
            23 => Self::Boolean,
            261 => Self::Blob,
            _ => Self::Other,
        }
    }
}

impl Routine {
    /// The routine's name in a statement.
    pub fn quoted_name(&self) -> String {
        match &self.package {
            Some(package) => format!("{}.{}", package.quoted(), quoted_name(&self.name.own)),
            None => self.name.quoted(),
        }
    }

    /// The routine itself, also if it is in a package.
    pub fn own_id(&self) -> ObjectId {
        let kind = match self.kind {
            RoutineKind::Function => ObjectKind::Function,
            _ => ObjectKind::Procedure,
        };
        match &self.package {
            Some(package) => kind.member_of(package, &self.name.own),
            None => kind.named(&self.name),
        }
    }

    /// The routine or its package. Sources and dependencies are those of a package as a whole.
    pub fn id(&self) -> ObjectId {
        match &self.package {
            Some(package) => ObjectKind::Package.named(package),
            None => self.own_id(),
        }
    }

    /// A statement whose preparing loads the routine.
    pub fn call_with_nulls(&self) -> String {
        let name = self.quoted_name();
        let count = self.inputs.len();
        let nulls = vec!["null"; count].join(", ");
        match self.kind {
            RoutineKind::Function => format!("select {name}({nulls}) from rdb$database"),
            _ if count == 0 => format!("execute procedure {name}"),
            _ => format!("execute procedure {name}({nulls})"),
        }
    }
}

impl Key {
    pub fn id(&self) -> ObjectId {
        ObjectKind::Key.named(&self.name)
    }
}

impl Privilege {
    /// Its name reads "UPDATE (NAME) on CUSTOMER to CLERK".
    pub fn id(&self) -> ObjectId {
        let mut name = self.action.to_owned();
        if let Some(column) = &self.column {
            name += &format!(" ({column})");
        }
        name += &format!(" on {} to {}", self.target, self.grantee);
        if self.has_grant_option {
            name += " with grant option";
        }
        ObjectKind::Privilege.named(&Name::plain(name))
    }
}

impl Trigger {
    pub fn id(&self) -> ObjectId {
        ObjectKind::Trigger.named(&self.name)
    }
}
