//! From a real trace, and from edits of it, to the requests of a replay.

use std::collections::HashSet;
use std::time::Duration;

use super::coverage;
use super::ordering::Recording;
use super::reading::read_trace;
use super::replay::Replay;
use super::requests::ReplayRequests;
use super::step::Step;
use super::stored_code::StoredCode;
use crate::firebird::schema::{
    Name, Routine, RoutineKind, Schema, Table, TableKind, Trigger, TriggerEvent,
};
use crate::firebird::session::{Request, Trial};
use crate::matrix::TraceSpec;
use crate::results::{Obstacle, TraceCoverage, TraceLimit};
use crate::support::error::describe;
use crate::workload::contract::Purpose;

const SAMPLE: &str = include_str!("../../firebird/trace/samples/3.0.log");
const SOURCE_OF_P: &str = "begin execute statement 'select 1 from rdb$database' into x; \
    execute statement 'insert into t (id) values (' || x || ')'; end";

fn read(files: &[&str], database: Option<&str>) -> anyhow::Result<Recording> {
    let folder = tempfile::tempdir().unwrap();
    let mut paths = Vec::new();
    for (number, text) in files.iter().enumerate() {
        let path = folder.path().join(format!("{number}.log"));
        std::fs::write(&path, text).unwrap();
        paths.push(path);
    }
    read_trace(&TraceSpec {
        name: "t".to_owned(),
        files: paths,
        database: database.map(str::to_owned),
        fires_triggers: false,
        statement_timeout: None,
    })
}

fn plan(recording: &Recording, seconds_per_run: Option<f64>) -> Replay {
    let purpose = Purpose::Timing {
        seconds_per_run,
        statement_timeout: Duration::MAX,
    };
    finished(recording, &procedure_p(Some(SOURCE_OF_P)), purpose)
}

fn finished(recording: &Recording, code: &StoredCode, purpose: Purpose) -> Replay {
    let mut replay = Replay::plan(recording, code, purpose, &HashSet::new());
    replay.finish(recording);
    replay
}

fn coverage_of(recording: &Recording, replay: &Replay) -> TraceCoverage {
    coverage::describe(recording, replay).1
}

fn trials(recording: &Recording, replay: &Replay) -> Vec<Trial> {
    let requests = ReplayRequests {
        recording,
        replay,
        database: "a".into(),
        timeout: Duration::MAX,
    };
    let trials = requests.all(|_, _| 0).filter_map(|request| match request {
        Request::Try(trial) => Some(trial),
        _ => None,
    });
    trials.collect()
}

fn procedure_p(source: Option<&str>) -> StoredCode {
    let table = Table {
        name: Name::plain("T"),
        number: 128,
        kind: TableKind::Stored,
        view_source: None,
        owner: String::new(),
        columns: Vec::new(),
    };
    let procedure = Routine {
        kind: RoutineKind::SelectableProcedure,
        package: None,
        name: Name::plain("P"),
        source: source.map(str::to_owned),
        is_private: false,
        is_deterministic: false,
        external: None,
        inputs: Vec::new(),
        outputs: Vec::new(),
    };
    StoredCode::of(
        &Schema {
            tables: [(table.name.clone(), table)].into(),
            routines: vec![procedure],
            ..Schema::default()
        },
        &[],
    )
}

/// The SQL that a replay sends after the sample's DDL, and its coverage.
fn replayed(files: &[&str]) -> (Vec<String>, TraceCoverage) {
    let recording = read(files, None).unwrap();
    let replay = plan(&recording, None);
    let texts = trials(&recording, &replay)
        .into_iter()
        .map(|trial| trial.statement.sql);
    let texts = texts.skip_while(|sql| !sql.starts_with("insert"));
    (texts.collect(), coverage_of(&recording, &replay))
}

fn records(trace: &str) -> Vec<String> {
    let parts = trace.split("2026-").skip(1);
    parts.map(|part| format!("2026-{part}")).collect()
}

fn without(event: &str) -> String {
    let mut kept = records(SAMPLE);
    kept.retain(|record| !record.lines().next().unwrap().contains(event));
    kept.concat()
}

#[test]
fn the_clients_statements_stay_inside_a_cursor_and_those_of_stored_code_go() {
    let (sql, coverage) = replayed(&[SAMPLE]);
    let expected = [
        "insert into t values (?,?,?,?,?,?,?)",
        "select * from t where id=?",
        "update t set s='a' where id=1",
        "select * from p",
        "execute procedure e",
        "insert into t (id) values (1)",
        "select 1/(id-1) from t",
        "commit retain",
        "savepoint a",
        "commit",
    ];
    assert_eq!(sql, expected);
    assert_eq!(coverage.nested, 3);
    assert_eq!((coverage.made_up_blobs, coverage.executions), (1, 1.0));
    assert_eq!(coverage.limits, [TraceLimit::NestingUncertain]);
}

#[test]
fn what_a_cursor_with_no_source_may_have_run_counts_against_the_coverage() {
    let recording = read(&[SAMPLE], None).unwrap();
    let code = procedure_p(None);
    let replay = finished(&recording, &code, Purpose::Checking);
    let coverage = coverage_of(&recording, &replay);
    let mut causes = coverage.not_replayed.iter();
    assert!(causes.any(|one| one.cause == Obstacle::MaybeNested));
    assert!(coverage.executions < replayed(&[SAMPLE]).1.executions);
}

#[test]
fn rotated_files_in_any_order_are_one_trace() {
    let all = records(SAMPLE);
    let later = all[20..].concat().replace("2026-", "2027-");
    let earlier = all[..20].concat();
    assert_eq!(replayed(&[&later, "", &earlier]), replayed(&[SAMPLE]));
}

#[test]
fn a_trace_that_lacks_some_events_is_replayed_and_says_what_it_cannot_show() {
    for (event, limit) in [
        ("STATEMENT_START", TraceLimit::NestingUnknown),
        ("STATEMENT_FINISH", TraceLimit::NestingUnknown),
        ("COMMIT", TraceLimit::NoTransactions),
    ] {
        let (sql, coverage) = replayed(&[&without(event)]);
        assert!(coverage.has(limit), "{event}");
        assert_eq!(
            sql.iter().filter(|one| one.starts_with("update")).count(),
            1
        );
        assert_eq!(sql.last().unwrap(), "commit");
    }
}

#[test]
fn default_limits_and_lost_events_keep_a_trace_from_clearing_an_engine() {
    let no_blob = SAMPLE.replace("blob, \"0000000000000001\"", "blob, \"<NULL>\"");
    assert!(replayed(&[&no_blob]).1.is_enough());
    let long_value = format!("\"{}...\"", "x".repeat(77));
    let mut suspended = records(&no_blob);
    suspended[5] += "--- Session 1 is suspended as its log is full ---\n";
    let slow = regex::Regex::new(r"\d+ ms").unwrap();
    for trace in [
        no_blob
            .replace("savepoint a", "save...")
            .replace("procedure e\n", "pro...\n"),
        no_blob.replace("integer, \"1\"", &format!("char(99), {long_value}")),
        suspended.concat(),
        slow.replace_all(&without("STATEMENT_START"), "100 ms")
            .into_owned(),
    ] {
        assert!(!replayed(&[&trace]).1.is_enough());
    }
}

#[test]
fn a_sample_keeps_the_frequencies_and_every_write() {
    let once = without("STATEMENT_START");
    let recording = read(&[&once.repeat(50)], None).unwrap();
    let replay = plan(&recording, Some(0.0));
    let counts = |start: &str| {
        let (listing, _) = coverage::describe(&recording, &replay);
        let listed = listing
            .into_iter()
            .find(|one| one.sql.as_ref().unwrap().starts_with(start));
        let group = listed.unwrap().group.unwrap();
        (group.executions, group.replayed)
    };
    assert_eq!(counts("select * from t"), (50, 3));
    assert_eq!(counts("update"), (50, 50));
    assert_eq!(counts("select * from p"), (50, 50));
    assert_eq!(replay.plans, plan(&recording, Some(0.0)).plans);
}

#[test]
fn one_database_is_chosen_and_the_security_database_never_is() {
    let in_database = |path: &str| SAMPLE.replace("/db/shop.fdb", path);
    let with_logins = in_database(r"C:\FB\SECURITY3.FDB") + SAMPLE;
    assert_eq!(replayed(&[&with_logins]), replayed(&[SAMPLE]));

    let two = in_database("/db/stock.fdb") + SAMPLE;
    let refusal = |database| describe(&read(&[&two], database).err().unwrap());
    assert!(refusal(None).contains("/db/shop.fdb and /db/stock.fdb"));
    assert!(refusal(Some("shops")).contains("no database `shops`"));
    let executions = |recording: Recording| recording.seen.executions;
    assert_eq!(
        executions(read(&[&two], Some("SHOP")).unwrap()),
        executions(read(&[SAMPLE], None).unwrap())
    );
}

#[test]
fn a_database_is_replayed_under_each_of_its_names() {
    let executions = |trace: &str, asked| read(&[trace], asked).unwrap().seen.executions;
    let once = executions(SAMPLE, None);
    let also_as = |name: &str| SAMPLE.replace("/db/shop.fdb", name) + SAMPLE;
    assert_eq!(executions(&also_as("shop"), Some("/db/shop.fdb")), 2 * once);
    assert_eq!(executions(&also_as("erp"), Some("erp, shop.fdb")), 2 * once);
    assert_eq!(
        executions(&also_as("/old/shop.fdb"), Some("/db/shop.fdb")),
        once
    );
}

#[test]
fn a_name_that_the_trace_lacks_is_refused_and_a_like_name_is_another_database() {
    let two = SAMPLE.replace("/db/shop.fdb", "shop") + &SAMPLE.replace("/db/shop.fdb", "shop.test");
    for asked in ["shop.test, shop.fbd", "/wrong/shop.fdb"] {
        let refusal = describe(&read(&[&two], Some(asked)).err().unwrap());
        assert!(refusal.contains("it has no database"), "{asked}");
    }
    let executions = |trace: &str, asked| read(&[trace], asked).unwrap().seen.executions;
    assert_eq!(
        executions(&two, Some("shop.test")),
        executions(SAMPLE, None)
    );
}

#[test]
fn what_a_database_trigger_runs_is_left_out_and_a_clients_like_statement_is_not() {
    assert_eq!(
        nested_by_a_trigger("execute statement 'update t set s=''b'' where id=2';"),
        1
    );
    assert_eq!(
        nested_by_a_trigger("execute statement 'insert into ' || name;"),
        0
    );
}

fn nested_by_a_trigger(source: &str) -> u64 {
    let trigger = Trigger {
        name: Name::plain("GREETS"),
        event: TriggerEvent::Transaction,
        is_active: true,
        source: Some(source.to_owned()),
        external: None,
    };
    let schema = Schema {
        triggers: vec![trigger],
        ..Schema::default()
    };
    let recording = read(&[SAMPLE], None).unwrap();
    let nested = |active: &[String]| {
        let replay = finished(
            &recording,
            &StoredCode::of(&schema, active),
            Purpose::Checking,
        );
        coverage_of(&recording, &replay).nested
    };
    nested(&[schema.name_in_ddl(&schema.triggers[0].name)]) - nested(&[])
}

/// Each statement has its number, its text and the lines of its parameters.
fn trials_of(statements: &[(u32, &str, &str)]) -> (Vec<Trial>, TraceCoverage) {
    let records = statements.iter().map(|(number, sql, parameters)| {
        format!(
            "2026-01-02T03:04:05.0000 (1:0x1) EXECUTE_STATEMENT_FINISH\n\
             \tshop (ATT_3, SYSDBA:NONE, UTF8, <internal>)\n\t\t(TRA_6, CONCURRENCY | WAIT | READ_WRITE)\n\n\
             Statement {number}:\n{}\n{sql}\n\n{parameters}\n0 records fetched\n      0 ms\n\n",
            "-".repeat(79)
        )
    });
    let recording = read(&[&records.collect::<String>()], None).unwrap();
    let replay = plan(&recording, None);
    (
        trials(&recording, &replay),
        coverage_of(&recording, &replay),
    )
}

#[test]
fn a_statement_stays_prepared_until_its_last_execution() {
    let sql = "delete from t";
    let (trials, _) = trials_of(&[7, 8, 7, 9, 7].map(|number| (number, sql, "")));
    let is_last = trials
        .iter()
        .map(|trial| trial.reuse.map(|reuse| reuse.is_last));
    let expected = [Some(false), None, Some(false), None, Some(true)];
    assert_eq!(is_last.collect::<Vec<_>>(), expected);
}

#[test]
fn a_write_gets_a_made_up_blob_and_a_query_does_not() {
    let blob = "param0 = blob, \"0000000000000001\"\n";
    let (trials, coverage) = trials_of(&[
        (1, "update t set memo = ?", blob),
        (2, "select id from t where memo containing ?", blob),
    ]);
    assert_eq!(trials[0].statement.parameters, [Some(b"1".to_vec())]);
    assert_eq!((coverage.made_up_blobs, coverage.executions), (1, 0.5));
    assert_eq!(coverage.not_replayed[0].cause, Obstacle::BlobParameter);
}

#[test]
fn the_parameter_of_a_null_test_follows_its_partner() {
    let values = |partner: &str| {
        format!("param0 = varchar(1), \"<NULL>\"\nparam1 = integer, \"{partner}\"\n")
    };
    let filter = "select 1 from t where (? is null or id = ?)";
    let (trials, coverage) = trials_of(&[
        (1, filter, &values("5")),
        (2, filter, &values("<NULL>")),
        (
            3,
            "select 1 from t where ? is null and id = ?",
            &values("5"),
        ),
    ]);
    assert!(trials[0].statement.parameters[0].is_some());
    assert!(trials[1].statement.parameters[0].is_none());
    assert_eq!(coverage.not_replayed[0].cause, Obstacle::NullTestParameter);
}

#[test]
fn a_record_that_is_a_little_out_of_order_is_not_part_of_a_string() {
    let mut all = records(SAMPLE);
    let quoted = all
        .iter()
        .rposition(|record| record.contains("savepoint a"))
        .unwrap();
    all[quoted] = all[quoted].replacen("savepoint a", "savepoint a -- it's", 1);
    all[quoted].replace_range(.."2026-01-02T03:04".len(), "2026-01-02T03:05");
    all[quoted + 1].replace_range(.."2026-01-02T03:04".len(), "2026-01-02T03:04");
    assert_eq!(replayed(&[&all.concat()]).0.last().unwrap(), "commit");
}

#[test]
fn a_commit_that_the_trace_lacks_ends_the_transaction_of_the_same_mode() {
    let finish = |transaction: &str, sql: &str| {
        format!(
            "2026-01-02T03:04:05.0000 (1:0x1) EXECUTE_STATEMENT_FINISH\n\
             \t/db/shop.fdb (ATT_3, SYSDBA:NONE, UTF8, <internal>)\n\t\t({transaction})\n\n\
             {}\n{sql}\n0 records fetched\n      0 ms\n\n",
            "-".repeat(79)
        )
    };
    let trace = [
        finish("TRA_6, CONCURRENCY | WAIT | READ_ONLY", "select 1 from t"),
        finish("TRA_7, CONCURRENCY | WAIT | READ_WRITE", "delete from t"),
        finish("TRA_6, CONCURRENCY | WAIT | READ_ONLY", "select 1 from t"),
        finish("TRA_8, CONCURRENCY | WAIT | READ_WRITE", "delete from t"),
    ];
    let recording = read(&[&trace.concat()], None).unwrap();
    let ends = recording
        .spool
        .steps(|_| true)
        .filter_map(|(_, step)| match step {
            Step::End { handle, .. } => Some(handle.transaction),
            _ => None,
        });
    assert_eq!(ends.collect::<Vec<_>>(), [7]);
}

#[test]
fn the_engines_own_queries_are_no_group() {
    assert!(SAMPLE.contains("from rdb$indices"));
    let groups = read(&[SAMPLE], None).unwrap().groups.all;
    assert!(
        !groups
            .iter()
            .any(|group| group.fingerprint.contains("RDB$INDICES"))
    );
}

#[test]
fn a_file_with_nothing_to_replay_is_refused_with_its_cause() {
    for (text, cause) in [
        ("", "not a Firebird trace"),
        ("select 1 from rdb$database;", "not a Firebird trace"),
        (&without("STATEMENT"), "log_statement_start"),
    ] {
        assert!(describe(&read(&[text], None).err().unwrap()).contains(cause));
    }
}

#[test]
fn a_transaction_that_2_5_renumbers_is_committed() {
    let record = |event: &str, transaction: u32, rest: &str| {
        format!(
            "2026-01-02T03:04:05.0000 (7:0x1f) {event}\n\t/db/a.fdb (ATT_1, A:NONE, NONE, XNET:B)\n\
             \t\t(TRA_{transaction}, CONCURRENCY | WAIT | READ_WRITE)\n\n{rest}"
        )
    };
    let insert = format!("{}\ninsert into t values (1)\n\n", "-".repeat(79));
    let trace = [
        record("EXECUTE_STATEMENT_START", 10, &insert),
        record("COMMIT_RETAINING", 10, ""),
        record("COMMIT_TRANSACTION", 11, ""),
    ];
    let recording = read(&[&trace.concat()], None).unwrap();
    let ends = recording
        .spool
        .steps(|_| true)
        .filter_map(|(_, step)| match step {
            Step::End {
                handle, retains, ..
            } => Some((handle.transaction, retains)),
            _ => None,
        });
    assert_eq!(ends.collect::<Vec<_>>(), [(10, true), (10, false)]);
}
