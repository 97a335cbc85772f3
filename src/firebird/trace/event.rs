//! What a record of a trace says: who did what, in which transaction.

use super::records::{Record, RecordEnd};
use super::statement::{TracedStatement, leading_number};
use crate::firebird::charset::Charset;
use crate::firebird::connection::{Connection, IsolationLevel, TransactionMode};
use crate::firebird::sql::quoted_name;

/// No name of a user or a role is longer.
const MAX_NAME_BYTES: usize = 252;

/// An event that a replay needs.
#[derive(Debug, PartialEq)]
pub struct Event<'a> {
    pub connection: TracedConnection<'a>,
    /// The client's program, without the number of its process.
    pub program: Option<&'a [u8]>,
    pub transaction: Option<TracedTransaction>,
    /// Whether it failed in production.
    pub has_failed: bool,
    pub action: Action<'a>,
}

/// What happened.
#[derive(Debug, PartialEq)]
pub enum Action<'a> {
    Attach,
    Detach,
    BeginTransaction,
    EndTransaction {
        commits: bool,
        retains: bool,
    },
    Start(TracedStatement<'a>),
    Finish(TracedStatement<'a>),
    /// The start or the finish of a statement, whose record is not whole.
    Torn,
}

/// The line `/db/x.fdb (ATT_4, USER:ROLE, WIN1252, TCPv4:127.0.0.1/53122)`.
#[derive(Debug, PartialEq)]
pub struct TracedConnection<'a> {
    pub database: &'a [u8],
    pub id: u64,
    /// Such as `USER:ROLE, WIN1252`.
    pub login: &'a [u8],
    /// Whether it is embedded, or the engine's own.
    pub is_internal: bool,
}

/// The line `(TRA_7, INIT_5, CONCURRENCY | WAIT | READ_WRITE)`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TracedTransaction {
    /// The number that it began with. A retaining commit does not change that.
    pub id: u64,
    pub mode: TransactionMode,
}

impl<'a> Event<'a> {
    /// Gives `None` for a record that a replay does not need, or that names no connection.
    pub fn of(record: &'a Record) -> Option<Self> {
        let name = record.event_name();
        let failed = name.strip_prefix(b"FAILED ");
        let failed = failed.or(name.strip_prefix(b"UNAUTHORIZED "));
        let (first_line, mut rest) = split_line(&record.body)?;
        let connection = TracedConnection::of(first_line)?;
        let program = split_line(rest).and_then(|(line, _)| program_in(line));
        let mut transaction = None;
        while let Some((line, after)) = split_line(rest)
            && matches!(line.first(), Some(b'\t' | b' '))
        {
            transaction = transaction.or(TracedTransaction::of(line));
            rest = after;
        }
        let end = |commits, retains| Action::EndTransaction { commits, retains };
        let action = match failed.unwrap_or(name) {
            b"ATTACH_DATABASE" if failed.is_none() => Action::Attach,
            b"DETACH_DATABASE" | b"DROP_DATABASE" => Action::Detach,
            b"START_TRANSACTION" => Action::BeginTransaction,
            b"COMMIT_TRANSACTION" => end(true, false),
            b"COMMIT_RETAINING" => end(true, true),
            b"ROLLBACK_TRANSACTION" => end(false, false),
            b"ROLLBACK_RETAINING" => end(false, true),
            b"EXECUTE_STATEMENT_START" => {
                // Nothing shows where its text ends, so the end of the file may have cut it.
                let statement = TracedStatement::of(rest, false);
                let whole = statement.filter(|_| record.end != RecordEnd::EndOfFile);
                whole.map_or(Action::Torn, Action::Start)
            }
            b"EXECUTE_STATEMENT_FINISH" => {
                let statement = TracedStatement::of(rest, true);
                let is_last = record.end == RecordEnd::EndOfFile;
                let whole = statement.filter(|one| one.cost.is_some() || !is_last);
                whole.map_or(Action::Torn, Action::Finish)
            }
            _ => return None,
        };
        Some(Self {
            connection,
            program,
            transaction,
            has_failed: failed.is_some(),
            action,
        })
    }
}

/// The line after a remote client's connection is a tab and `C:\app\orders.exe:4711`.
fn program_in(line: &[u8]) -> Option<&[u8]> {
    let line = line.strip_prefix(b"\t")?.trim_ascii_end();
    let (program, process) = line.split_at(memchr::memrchr(b':', line)?);
    let is_a_number = process.len() > 1 && process[1..].iter().all(u8::is_ascii_digit);
    (is_a_number && !program.is_empty()).then_some(program)
}

impl<'a> TracedConnection<'a> {
    fn of(line: &'a [u8]) -> Option<Self> {
        let line = line.trim_ascii().strip_suffix(b")")?;
        let bracket = line.windows(6).rposition(|bytes| bytes == b" (ATT_")?;
        let (id, rest) = leading_number(&line[bracket + " (ATT_".len()..])?;
        let rest = rest.strip_prefix(b", ")?;
        let (login, address) = rest.split_at(memchr::memrchr(b',', rest)?);
        (login.len() <= MAX_NAME_BYTES).then_some(Self {
            database: &line[..bracket],
            id,
            login,
            is_internal: address == b", <internal>",
        })
    }
}

impl TracedTransaction {
    fn of(line: &[u8]) -> Option<Self> {
        let (current, rest) = leading_number(line.trim_ascii().strip_prefix(b"(TRA_")?)?;
        let initial = rest.strip_prefix(b", INIT_").and_then(leading_number);
        let (id, rest) = initial.unwrap_or((current, rest));
        let options = rest.strip_prefix(b", ")?;
        let isolation = if options.starts_with(b"CONSISTENCY") {
            IsolationLevel::TableStability
        } else if options.starts_with(b"READ_COMMITTED | NO_REC_VERSION") {
            IsolationLevel::ReadCommittedNoRecordVersion
        } else if options.starts_with(b"READ_COMMITTED") {
            IsolationLevel::ReadCommitted
        } else {
            IsolationLevel::Snapshot
        };
        let mode = TransactionMode {
            isolation,
            is_read_only: options.ends_with(b"READ_ONLY)"),
        };
        Some(Self { id, mode })
    }
}

fn split_line(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let end = memchr::memchr(b'\n', text)?;
    Some((&text[..end], &text[end + 1..]))
}

/// `login` is like `USER:ROLE, WIN1252`.
pub fn connection_of(login: &str) -> Connection {
    let (names, charset) = login.rsplit_once(", ").unwrap_or((login, "NONE"));
    let (user, role) = names.split_once(':').unwrap_or((names, "NONE"));
    Connection {
        charset: Charset::named(charset),
        user: Some(in_exact_case(user)),
        role: (role != "NONE").then(|| in_exact_case(role)),
        fires_triggers: false,
    }
}

/// An engine puts a name without quotes into upper case.
fn in_exact_case(name: &str) -> String {
    if name == name.to_uppercase() {
        return name.to_owned();
    }
    quoted_name(name)
}
