//! Finds what a statement changed in tables and sequences, and puts back what no rollback does.
//!
//! The connection's counters say which tables were changed. A second transaction sees what the
//! statement deleted, and what it committed by itself. `firebird/observing.rs` has the SQL.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use anyhow::{Context, Result};
use itertools::Itertools;

use super::connected::Connected;
use super::hashing::{ContentReader, FetchedRow};
use crate::firebird::charset::Charset;
use crate::firebird::client::{Isolation, Prepared, Transaction, Value, WriteCounters};
use crate::firebird::constants::SQL_DIALECT_V6;
use crate::firebird::observing::{
    FIRST_USER_TABLE, ROLE_OF_THE_OBSERVER, SEQUENCE_NAMES, WRITE_LOG, query_of_columns,
    query_of_the_write_log,
};
use crate::firebird::session::content::PartName;
use crate::firebird::session::trial::{Effects, Trial};
use crate::firebird::sql::{Name, ResultOrder};
use crate::firebird::statement::StatementKind;

/// A larger table is not scanned.
const MAX_SCANNED_ROWS: u64 = 20_000;
/// One connection scans this many rows in all. A script may write to one table a million times.
const MAX_SCANNED_ROWS_IN_ALL: u64 = 2_000_000;
const SEQUENCES_PER_QUERY: usize = 1000;
const VARIABLES: &[u8] = b"select mon$variable_name, mon$variable_value \
    from mon$context_variables where mon$attachment_id = current_connection";
const SET_VARIABLE: &[u8] = b"select rdb$set_context('USER_SESSION', ?, ?) from rdb$database";

/// A value as the connection's character set has it. NULL is empty.
type Bytes = Vec<u8>;
/// `RDB$DB_KEY`.
type Address = Bytes;

/// What one connection needs to see the changes of its statements.
pub struct Observer<'a> {
    query: Prepared<'a>,
    /// The second transaction, which is open only while a trial is observed.
    committed: Transaction<'a>,
    /// The role to go back to, while the observer has its own.
    own_role: Option<Bytes>,
    tables: HashMap<u16, Option<ObservedTable>>,
    /// `None` is for all.
    wanted_sequences: Option<Vec<Name>>,
    sequences: Option<Sequences<'a>>,
    /// The statements that `sequences` has had, which can only be used again.
    spare_queries: Vec<Prepared<'a>>,
    variables_of_the_login: Option<BTreeMap<Bytes, Bytes>>,
    start: Option<TrialStart>,
    told: ToldRows,
    scanned_rows: u64,
}

/// A name in the connection's character set. Its schema may be empty.
#[derive(Clone, PartialEq, Eq)]
struct RawName {
    schema: Bytes,
    own: Bytes,
}

#[derive(Clone)]
struct ObservedTable {
    name: String,
    quoted_name: Bytes,
    columns: Vec<Bytes>,
    /// The last entry of the write log that was read, if the table has its trigger.
    last_entry: Option<i64>,
}

struct Sequences<'a> {
    names: Rc<[RawName]>,
    queries: Vec<Prepared<'a>>,
}

/// One value for each name.
struct SequenceValues {
    names: Rc<[RawName]>,
    values: Vec<i64>,
}

struct TrialStart {
    counters: WriteCounters,
    sequences: SequenceValues,
    /// Whether the statement started a transaction of its own, once that is known.
    has_committed: Option<bool>,
}

/// The changes that an earlier statement of one transaction has shown. A deleted row has no hash.
#[derive(Default)]
struct ToldRows {
    transaction: i64,
    hashes: HashMap<(u16, Address), Option<u64>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum View {
    /// The transaction of the user's statement.
    Work,
    Committed,
}

impl<'a> Observer<'a> {
    pub fn new(connected: &mut Connected<'a>) -> Result<Self> {
        Ok(Self {
            query: Prepared::allocate(&mut connected.attachment)?,
            committed: Transaction::not_started(&connected.attachment),
            own_role: None,
            tables: HashMap::new(),
            wanted_sequences: None,
            sequences: None,
            spare_queries: Vec::new(),
            variables_of_the_login: None,
            start: None,
            told: ToldRows::default(),
            scanned_rows: 0,
        })
    }

    /// Call it after DDL.
    pub fn forget_the_schema(&mut self) {
        self.tables.clear();
        self.forget_the_sequences();
    }

    fn forget_the_sequences(&mut self) {
        let queries = self
            .sequences
            .take()
            .into_iter()
            .flat_map(|all| all.queries);
        self.spare_queries.extend(queries);
    }

    /// Call it when the statement is prepared.
    pub fn begin_trial(&mut self, connected: &mut Connected<'a>, trial: &Trial) {
        if self.wanted_sequences != trial.sequences {
            self.wanted_sequences.clone_from(&trial.sequences);
            self.forget_the_sequences();
        }
        if !connected.prepared.kind.controls_a_transaction() {
            self.start = self.read_the_start(connected, trial.effects).ok();
            self.step_back(connected);
        }
    }

    fn read_the_start(
        &mut self,
        connected: &mut Connected<'a>,
        effects: Effects,
    ) -> Result<TrialStart> {
        if has_context(effects) && self.variables_of_the_login.is_none() {
            self.variables_of_the_login = Some(self.variables(connected)?);
        }
        let sequences = self.read_sequences(connected)?;
        self.committed.roll_back()?;
        Ok(TrialStart {
            counters: connected.attachment.write_counters()?,
            sequences,
            has_committed: None,
        })
    }

    /// Call it when the statement has run to its end. A failure here is not the statement's.
    pub fn read_changes(&mut self, connected: &mut Connected<'a>, reader: &mut ContentReader) {
        if !connected.prepared.kind.controls_a_transaction() {
            let read = self.try_to_read_changes(connected, reader);
            reader.content.has_unread_changes = read.is_err();
        }
    }

    fn try_to_read_changes(
        &mut self,
        connected: &mut Connected<'a>,
        reader: &mut ContentReader,
    ) -> Result<()> {
        let start = self.start.as_mut().context("the start was not read")?;
        let (before, after) = (&start.counters, connected.attachment.write_counters()?);
        let written = grown(&before.written, &after.written);
        let deleted = grown(&before.deleted, &after.deleted);
        let has_committed = after.last_transaction > before.last_transaction;
        let committed_after = has_committed.then_some(before.last_transaction);
        start.has_committed = Some(has_committed);
        if connected.prepared.kind == StatementKind::Ddl {
            self.forget_the_schema();
        }
        for (name, step) in self.moved_sequences(connected)? {
            let name = name.decoded(&connected.connection.charset);
            reader.add_number(PartName::Sequence(name), "its step", step);
        }
        for &number in written.union(&deleted) {
            let Some(table) = self.table(connected, number)? else {
                continue;
            };
            let search = RowSearch {
                number,
                table,
                committed_after,
                has_deleted: deleted.contains(&number),
            };
            self.take_the_role(connected)?;
            match self.changed_addresses(connected, &search)? {
                Some(addresses) => self.read_rows(connected, &search, addresses, reader)?,
                None => reader.content.unread_tables.push(search.table.name),
            }
        }
        Ok(())
    }

    /// Call it however the statement ended. What cannot be put back stays as it is.
    pub fn end_trial(&mut self, connected: &mut Connected<'a>, effects: Effects) {
        if effects != Effects::Observed && connected.work.is_open() {
            let _ = self.put_back_sequences(connected);
        }
        if has_context(effects) && self.start.is_some() {
            let _ = self.put_back_variables(connected);
        }
        self.start = None;
        self.step_back(connected);
    }

    /// Leaves the connection as the user's statements had it. Each step fails only if it has nothing
    /// to do, or if the connection is lost.
    fn step_back(&mut self, connected: &mut Connected<'a>) {
        if let Some(role) = self.own_role.take() {
            let role = if role == b"NONE" { role } else { quoted(&role) };
            let _ = self.select(connected, View::Work, &[b"set role ", &role[..]].concat());
        }
        // Its tables would stay in use, and keep the user from DDL.
        let _ = self.query.release();
        let _ = self.committed.roll_back();
    }

    fn take_the_role(&mut self, connected: &mut Connected<'a>) -> Result<()> {
        if self.own_role.is_none() && !connected.connection.is_of_sysdba() {
            let own = self.select_one(connected, b"select current_role from rdb$database")?;
            let change = format!("set role {ROLE_OF_THE_OBSERVER}");
            self.select(connected, View::Work, change.as_bytes())?;
            self.own_role = Some(own);
        }
        Ok(())
    }

    fn transaction<'t>(
        committed: &'t mut Transaction<'a>,
        connected: &'t mut Connected<'a>,
        view: View,
    ) -> Result<&'t mut Transaction<'a>> {
        if view == View::Work {
            return Ok(&mut connected.work);
        }
        committed.start(&mut connected.attachment, Isolation::ReadCommittedNoWait)?;
        Ok(committed)
    }

    fn prepare(&mut self, connected: &mut Connected<'a>, view: View, sql: &[u8]) -> Result<()> {
        let transaction = Self::transaction(&mut self.committed, connected, view)?;
        self.query.prepare(transaction, sql, SQL_DIALECT_V6)?;
        self.query.output.make_readable();
        Ok(())
    }

    fn select(
        &mut self,
        connected: &mut Connected<'a>,
        view: View,
        sql: &[u8],
    ) -> Result<Vec<Vec<Bytes>>> {
        self.prepare(connected, view, sql)?;
        let transaction = Self::transaction(&mut self.committed, connected, view)?;
        fetch_all(&mut self.query, transaction)
    }

    fn select_one(&mut self, connected: &mut Connected<'a>, sql: &[u8]) -> Result<Bytes> {
        let rows = self.select(connected, View::Work, sql)?;
        let value = rows.into_iter().flatten().next();
        value.context("a query for one value gave none")
    }

    /// The session's variables. A transaction reads the monitoring tables only once.
    fn variables(&mut self, connected: &mut Connected<'a>) -> Result<BTreeMap<Bytes, Bytes>> {
        self.committed.roll_back()?;
        let rows = self.select(connected, View::Committed, VARIABLES)?;
        Ok(rows.into_iter().flatten().tuples().collect())
    }

    fn put_back_variables(&mut self, connected: &mut Connected<'a>) -> Result<()> {
        let now = self.variables(connected)?;
        let first = self.variables_of_the_login.clone().unwrap_or_default();
        let names = now.keys().chain(first.keys()).unique();
        for name in names.filter(|&name| now.get(name) != first.get(name)) {
            self.prepare(connected, View::Committed, SET_VARIABLE)?;
            self.query.parameters.set(0, Some(name))?;
            let value = first.get(name).map(Vec::as_slice);
            self.query.parameters.set(1, value)?;
            fetch_all(&mut self.query, &mut self.committed)?;
        }
        Ok(())
    }

    fn prepare_sequences(&mut self, connected: &mut Connected<'a>) -> Result<Sequences<'a>> {
        let (names, view): (Vec<RawName>, View) = match &self.wanted_sequences {
            Some(names) => (names.iter().map(RawName::of).collect(), View::Work),
            // A script's snapshot does not see the sequences that it has made.
            None => {
                let query = connected.system_tables()?.adapt(SEQUENCE_NAMES);
                let rows = self.select(connected, View::Committed, query.as_bytes())?;
                let names = rows.iter().map(|row| RawName::in_row(row));
                (names.collect(), View::Committed)
            }
        };
        let mut queries = Vec::new();
        for chunk in names.chunks(SEQUENCES_PER_QUERY) {
            let values = chunk.iter().map(|name| step_of(name, 0)).collect_vec();
            let values = values.join(&b',');
            let sql = [b"select ", &values[..], b" from rdb$database"].concat();
            let mut query = match self.spare_queries.pop() {
                Some(spare) => spare,
                None => Prepared::allocate(&mut connected.attachment)?,
            };
            self.take_the_role(connected)?;
            let transaction = Self::transaction(&mut self.committed, connected, view)?;
            query.prepare(transaction, &sql, SQL_DIALECT_V6)?;
            queries.push(query);
        }
        Ok(Sequences {
            names: names.into(),
            queries,
        })
    }

    fn read_sequences(&mut self, connected: &mut Connected<'a>) -> Result<SequenceValues> {
        let mut sequences = match self.sequences.take() {
            Some(known) => known,
            None => self.prepare_sequences(connected)?,
        };
        let mut values = Vec::new();
        for query in &mut sequences.queries {
            let rows = fetch_all(query, &mut connected.work)?;
            values.extend(rows.iter().flatten().map(|value| number_of(value)));
        }
        let names = Rc::clone(&sequences.names);
        self.sequences = Some(sequences);
        Ok(SequenceValues { names, values })
    }

    /// Each has the distance that it has moved since the trial began. A new one began at 0.
    fn moved_sequences(&mut self, connected: &mut Connected<'a>) -> Result<Vec<(RawName, i64)>> {
        let now = self.read_sequences(connected)?;
        let before = &self
            .start
            .as_ref()
            .context("the start was not read")?
            .sequences;
        let value_before = |index: usize| match Rc::ptr_eq(&before.names, &now.names) {
            true => Some(before.values[index]),
            false => Some(
                before.values[before
                    .names
                    .iter()
                    .position(|name| *name == now.names[index])?],
            ),
        };
        let steps = now.values.iter().enumerate();
        let steps = steps
            .map(|(index, value)| (index, value.wrapping_sub(value_before(index).unwrap_or(0))));
        let moved = steps.filter(|(_, step)| *step != 0);
        Ok(moved
            .map(|(index, step)| (now.names[index].clone(), step))
            .collect())
    }

    fn put_back_sequences(&mut self, connected: &mut Connected<'a>) -> Result<()> {
        let Some(start) = &self.start else {
            return Ok(());
        };
        let has_committed = match start.has_committed {
            Some(known) => known,
            None => connected.attachment.last_transaction()? > start.counters.last_transaction,
        };
        if has_committed || connected.prepared.kind == StatementKind::Ddl {
            return Ok(());
        }
        for (name, step) in self.moved_sequences(connected)? {
            self.take_the_role(connected)?;
            let value = step_of(&name, step.wrapping_neg());
            let sql = [b"select ", &value[..], b" from rdb$database"].concat();
            self.select(connected, View::Work, &sql)?;
        }
        Ok(())
    }

    /// Gives `None` for a table that is not the user's own.
    fn table(
        &mut self,
        connected: &mut Connected<'a>,
        number: u16,
    ) -> Result<Option<ObservedTable>> {
        if let Some(known) = self.tables.get(&number) {
            return Ok(known.clone());
        }
        let query = connected.system_tables()?.adapt(&query_of_columns(number));
        let rows = self.select(connected, View::Committed, query.as_bytes())?;
        let first = rows.first().filter(|row| row[1] != WRITE_LOG.as_bytes());
        let table = first.map(|first| ObservedTable {
            name: RawName::in_row(first).decoded(&connected.connection.charset),
            quoted_name: RawName::in_row(first).quoted(),
            columns: rows.iter().map(|row| row[3].clone()).collect(),
            last_entry: (number_of(&first[2]) > 0).then_some(0),
        });
        self.tables.insert(number, table.clone());
        Ok(table)
    }

    /// The rows that may have been changed. Gives `None` if the table is too large to find them.
    fn changed_addresses(
        &mut self,
        connected: &mut Connected<'a>,
        search: &RowSearch,
    ) -> Result<Option<BTreeSet<Address>>> {
        let table = &search.table;
        if let Some(last_entry) = table.last_entry {
            return self.logged(connected, search, last_entry).map(Some);
        }
        if self.scanned_rows > MAX_SCANNED_ROWS_IN_ALL {
            return Ok(None);
        }
        let limit = MAX_SCANNED_ROWS + 1;
        let count = table.query(&format!("count(*) from (select first {limit} 1 n"), ")");
        let count = number_of(&self.select_one(connected, &count)?) as u64;
        self.scanned_rows += count;
        if count > MAX_SCANNED_ROWS {
            return Ok(None);
        }
        let mut addresses = |view, condition: &str| -> Result<BTreeSet<Address>> {
            let rows = self.select(connected, view, &table.query("rdb$db_key", condition))?;
            Ok(rows.into_iter().flatten().collect())
        };
        let own = "where rdb$record_version = current_transaction";
        let mut changed = addresses(View::Work, own)?;
        if let Some(last) = search.committed_after {
            let committed = format!("where rdb$record_version > {last}");
            changed.extend(addresses(View::Committed, &committed)?);
        }
        if search.has_deleted {
            changed.extend(&addresses(View::Committed, "")? - &addresses(View::Work, "")?);
        }
        Ok(Some(changed))
    }

    fn logged(
        &mut self,
        connected: &mut Connected<'a>,
        search: &RowSearch,
        last_entry: i64,
    ) -> Result<BTreeSet<Address>> {
        let query = query_of_the_write_log(search.number, last_entry, connected.system_tables()?);
        let mut entries = self.select(connected, View::Work, query.as_bytes())?;
        if search.committed_after.is_some() {
            entries.extend(self.select(connected, View::Committed, query.as_bytes())?);
        }
        let newest = entries.iter().map(|entry| number_of(&entry[1])).max();
        if let Some(Some(table)) = self.tables.get_mut(&search.number) {
            table.last_entry = newest.or(table.last_entry);
        }
        Ok(entries.iter().map(|entry| entry[0].clone()).collect())
    }

    fn read_rows(
        &mut self,
        connected: &mut Connected<'a>,
        search: &RowSearch,
        addresses: BTreeSet<Address>,
        reader: &mut ContentReader,
    ) -> Result<()> {
        let own = self.select_one(connected, b"select current_transaction from rdb$database")?;
        let transaction = number_of(&own);
        if self.told.transaction != transaction {
            self.told = ToldRows {
                transaction,
                ..ToldRows::default()
            };
        }
        let table = &search.table;
        let charset = connected.connection.charset.clone();
        let names = table.columns.iter().map(|name| charset.decode(name));
        let names: Vec<String> = names.collect();
        let names: Vec<&str> = names.iter().map(String::as_str).collect();
        let [mut written, mut deleted] = [PartName::Written, PartName::Deleted]
            .map(|name| reader.begin_part(name(table.name.clone()), &names, ResultOrder::Any));

        let mut left: HashSet<&Address> = addresses.iter().collect();
        for (view, condition, kind) in search.steps() {
            if left.is_empty() {
                break;
            }
            self.prepare(connected, view, &table.query_by_address(&condition))?;
            for address in &addresses {
                if !left.contains(address) {
                    continue;
                }
                let transaction = match view {
                    View::Work => &mut connected.work,
                    View::Committed => &mut self.committed,
                };
                self.query.close_cursor()?;
                self.query.parameters.set(0, Some(address))?;
                self.query.execute(transaction)?;
                if !self.query.fetch()? {
                    continue;
                }
                left.remove(address);
                let mut row = FetchedRow {
                    row: &self.query.output,
                    attachment: &mut connected.attachment,
                    transaction,
                    charset: &charset,
                };
                let hashed = reader.hash_row(&mut row)?;
                let (part, state) = match kind {
                    RowKind::Written => (&mut written, Some(hashed.hash)),
                    RowKind::Deleted => (&mut deleted, None),
                    RowKind::Unchanged => continue,
                };
                let key = (search.number, address.clone());
                if self.told.hashes.insert(key, state) != Some(state) {
                    reader.add_row(part, &hashed, &mut row)?;
                }
            }
            self.query.close_cursor()?;
        }
        reader.end_part(written);
        reader.end_part(deleted);
        Ok(())
    }
}

/// One table whose changed rows are looked for.
struct RowSearch {
    number: u16,
    table: ObservedTable,
    /// The last transaction before those that the statement started, if it started any.
    committed_after: Option<u64>,
    has_deleted: bool,
}

#[derive(Clone, Copy)]
enum RowKind {
    Written,
    Unchanged,
    Deleted,
}

impl RowSearch {
    /// A row is of the kind of the first step that finds it.
    fn steps(&self) -> Vec<(View, String, RowKind)> {
        let own = "and rdb$record_version = current_transaction".to_owned();
        let mut steps = vec![(View::Work, own, RowKind::Written)];
        if let Some(last) = self.committed_after {
            let committed = format!("and rdb$record_version > {last}");
            steps.push((View::Committed, committed, RowKind::Written));
        }
        if self.has_deleted {
            steps.push((View::Work, String::new(), RowKind::Unchanged));
            steps.push((View::Committed, String::new(), RowKind::Deleted));
        }
        steps
    }
}

impl RawName {
    fn of(name: &Name) -> Self {
        Self {
            schema: name.schema.clone().unwrap_or_default().into_bytes(),
            own: name.own.clone().into_bytes(),
        }
    }

    /// The row starts with the schema and the name.
    fn in_row(row: &[Bytes]) -> Self {
        Self {
            schema: row[0].clone(),
            own: row[1].clone(),
        }
    }

    fn quoted(&self) -> Bytes {
        let parts = [&self.schema, &self.own].into_iter();
        let parts = parts.filter(|part| !part.is_empty());
        parts.map(|part| quoted(part)).collect_vec().join(&b'.')
    }

    fn decoded(&self, charset: &Charset) -> String {
        let schema = (!self.schema.is_empty()).then(|| charset.decode(&self.schema));
        Name::new(schema, charset.decode(&self.own)).to_string()
    }
}

impl ObservedTable {
    fn query(&self, values: &str, rest: &str) -> Bytes {
        let start = format!("select {values} from ");
        [start.as_bytes(), &self.quoted_name, b" ", rest.as_bytes()].concat()
    }

    fn query_by_address(&self, condition: &str) -> Bytes {
        let columns = self.columns.iter().map(|name| quoted(name)).collect_vec();
        let rest = format!(" where rdb$db_key = ? {condition}");
        let parts: [&[u8]; 5] = [
            b"select ",
            &columns.join(&b','),
            b" from ",
            &self.quoted_name,
            rest.as_bytes(),
        ];
        parts.concat()
    }
}

fn has_context(effects: Effects) -> bool {
    effects == Effects::Isolated { with_context: true }
}

/// The user's tables whose count has grown.
fn grown(before: &BTreeMap<u16, u64>, after: &BTreeMap<u16, u64>) -> BTreeSet<u16> {
    let own = after.range(FIRST_USER_TABLE..);
    let grown = own.filter(|(table, count)| before.get(table) != Some(count));
    grown.map(|(&table, _)| table).collect()
}

fn fetch_all(query: &mut Prepared, transaction: &mut Transaction) -> Result<Vec<Vec<Bytes>>> {
    query.close_cursor()?;
    query.execute(transaction)?;
    let mut rows = Vec::new();
    while query.kind == StatementKind::Select && query.fetch()? {
        let columns = 0..query.output.column_count();
        let values = columns.map(|column| match query.output.value(column) {
            Value::Plain(text) => text.into_bytes(),
            Value::Text(bytes) | Value::Binary(bytes) => bytes.to_vec(),
            Value::Null | Value::Blob { .. } | Value::Unread => Vec::new(),
        });
        rows.push(values.collect());
    }
    query.close_cursor()?;
    Ok(rows)
}

fn number_of(value: &[u8]) -> i64 {
    String::from_utf8_lossy(value).parse().unwrap_or(0)
}

fn quoted(name: &[u8]) -> Bytes {
    let pieces = name.split(|&byte| byte == b'"').collect_vec();
    [b"\"", &pieces.join(&b"\"\""[..])[..], b"\""].concat()
}

/// The expression that moves a sequence, and gives its value.
fn step_of(name: &RawName, step: i64) -> Bytes {
    let end = format!(", {step})");
    [b"gen_id(", &name.quoted()[..], end.as_bytes()].concat()
}
