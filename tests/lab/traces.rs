//! Traces that Firebird 3.0 wrote are replayed on 3.0 and 5.0.

use std::path::Path;
use std::time::Duration;

use fblab::firebird::charset::Charset;
use fblab::firebird::connection::{Connection, IsolationLevel, Opening, TransactionMode};
use fblab::firebird::session::{Depth, Request, Session, TransactionHandle, Trial};
use fblab::firebird::statement::Statement;
use serde_json::Value;

use crate::support::{Finish, Site, assert_holds};

const OWNER: u64 = 0;
const CLERK: u64 = 1;
const RIVAL: u64 = 2;
const OLD_CLIENT: u64 = 3;
const SLOW_JOIN: &str = "select l.id from line l left join note n on n.id = l.note_id \
                         where l.amends = ? and n.state = 'done'";

/// What an application asks of its engine.
#[derive(Default)]
struct Application(Vec<Request>);

impl Application {
    fn as_client(&mut self, connection: u64) -> &mut Self {
        let handle = TransactionHandle {
            connection,
            transaction: 0,
        };
        self.0.push(Request::Switch(handle));
        self
    }

    fn log_in(&mut self, database: &Path, connection: Connection) {
        self.0.push(Request::Attach {
            database: database.to_owned(),
            opening: Opening::Existing,
            connection,
        });
    }

    fn run(&mut self, sql: &str, values: &[&str]) -> &mut Self {
        let mut statement = Statement::new(sql);
        statement.set_bytes(Charset::named("WIN1252").encode(sql));
        let encoded = |value: &&str| Some(Charset::named("WIN1252").encode(value));
        statement.parameters = values.iter().map(encoded).collect();
        self.0.push(Request::Begin(TransactionMode {
            isolation: IsolationLevel::ReadCommitted,
            is_read_only: false,
        }));
        let trial = Trial::new(0, statement, Depth::Time, Duration::from_secs(60));
        self.0.push(Request::Try(trial));
        self
    }

    /// Makes the last query a grid's, which fetches only its first rows.
    fn stop_after(&mut self, rows: u64) {
        if let Some(Request::Try(trial)) = self.0.last_mut() {
            trial.statement.max_rows = Some(rows);
        }
    }

    fn of_the_till(database: &Path) -> Self {
        let mut app = Self::default();
        let with_triggers = Connection {
            fires_triggers: true,
            ..Connection::default()
        };
        app.log_in(database, with_triggers);
        for id in 1..=100 {
            let id = id.to_string();
            app.run("select * from sell", &[]);
            app.run("select * from counted", &[]);
            app.run("select * from price(?)", &[&id]);
            app.run("execute procedure stamp(?)", &[&id]);
        }
        app.run(
            "execute block returns (n int) as begin insert into query values (1); \
             insert into query values (2); suspend; delete from query where text < 'a'; end",
            &[],
        );
        app.run("select * from counted", &[]);
        app.run("insert into memo values (2, '{late} pay')", &[]);
        app.run("commit", &[]);
        app
    }

    fn of_the_shop(database: &Path) -> Self {
        let mut app = Self::default();
        app.log_in(database, Connection::default());
        app.as_client(RIVAL).log_in(database, Connection::default());
        let clerk = Connection {
            charset: Charset::named("WIN1252"),
            user: Some("ANNA".to_owned()),
            role: Some("CLERKS".to_owned()),
            fires_triggers: false,
        };
        app.as_client(CLERK).log_in(database, clerk);
        for n in 0..300 {
            app.run(
                &format!("select state as s{n} from note where id = {n}"),
                &[],
            );
        }
        for n in 0..30 {
            app.one_visit(&n.to_string());
        }
        app.run("insert into visit (id) values (0)", &[]);
        app.run("update visit set memo = ? where id = 1", &["a blob"]);
        app.run("update visit set token = ? where id = 1", &["a\0bc"]);
        app.run("update visit set who = 'Anna' where id = 2", &[]);
        app.as_client(RIVAL)
            .run("update visit set who = 'Bo' where id = 2", &[]);
        app.run("rollback", &[]);
        app.as_client(CLERK).run("commit", &[]);
        app.without_a_character_set(database);
        app.as_client(OWNER)
            .run("select sum(amount) from line where note_id = 7", &[]);
        app.run("select id as local from note where id = 1", &[]);
        app.run("select count(*) from journal", &[]);
        app.run("select id from note", &[]).stop_after(20);
        app.run("create user bo password 'hunter2'", &[])
            .run("rollback", &[]);
        app
    }

    fn without_a_character_set(&mut self, database: &Path) {
        let connection = Connection {
            charset: Charset::named("NONE"),
            ..Connection::default()
        };
        self.as_client(OLD_CLIENT).log_in(database, connection);
        self.run("select who from visit where who starting with ?", &["Zoë"]);
        self.run("select at_time from visit where who = 'Jääskä'", &[]);
        self.run("commit", &[]);
    }

    fn one_visit(&mut self, id: &str) {
        self.as_client(OWNER)
            .run("execute procedure book(?)", &[id]);
        self.run(&format!("select * from book_and_show(100 + {id})"), &[]);
        self.run("commit", &[]).as_client(CLERK);
        self.run(
            "insert into visit (id, who, at_time, is_new) values (?, ?, ?, ?)",
            &[id, "Zoë \"Z\"\nZ", "2020-01-02 03:04:05", "true"],
        );
        self.run("select id from visit where who starting with ?", &["Zoë"]);
        self.run(SLOW_JOIN, &["4711"]).run("commit retain", &[]);
    }
}

fn record_the_shop(site: &Site) {
    let three = site.firebird("3.0.14");
    let database = three.create("shop.fdb", include_str!("traces/shop.sql"));
    three.back_up("shop.fdb", "shop.fbk");
    let config = site.bare(&["trace-config", "shop"]).exits(0).stdout;
    let requests = Application::of_the_shop(&database).0.into_iter();
    three.trace(&config, "monday.log", Session::of_trials(requests, drop));
}

fn group<'a>(comparison: &'a Value, start: &str) -> &'a Value {
    let mut all = comparison["statements"].as_array().unwrap().iter();
    all.find(|one| one["sql"].as_str().unwrap().starts_with(start))
        .unwrap_or_else(|| panic!("no statement starts with {start}"))
}

/// Whether a time clears the margin depends on the machine, so `statement-slower` is left out.
fn findings(comparison: &Value) -> Vec<String> {
    let mut found = Vec::new();
    for statement in comparison["statements"].as_array().unwrap() {
        for finding in statement["findings"].as_array().unwrap() {
            let name = finding["name"].as_str().unwrap();
            if name != "statement-slower" {
                found.push(format!(
                    "{name}: {:.13}",
                    statement["sql"].as_str().unwrap()
                ));
            }
        }
    }
    found
}

/// Has the shop's backup, its trace `monday.log`, and their lab in `lab`.
fn site_with_a_replay() -> Site {
    Site::shared("trace", |site| {
        record_the_shop(site);
        let mut compare = site.fblab(&["compare", "shop.fbk", "3.0.14", "5.0.4", "--out", "lab"]);
        let outcome = compare
            .args(["--trace", "monday.log", "--rounds=1"])
            .exits(3);
        outcome.prints(&[
            "select id as local",
            "INT128",
            "OuterJoinConversion = false",
        ]);
    })
}

#[test]
fn a_trace_gives_its_three_regressions_and_nothing_false() {
    let site = site_with_a_replay();
    let results = site.results("lab");
    let comparison = &results.list("comparisons")[0];
    let expected = [
        "plan-changed: select l.id f",
        "type-changed: select sum(am",
        "statement-fails: select id as ",
    ];
    assert_eq!(findings(comparison), expected);
    let join = group(comparison, SLOW_JOIN);
    assert_eq!([&join["executions"], &join["replayed"]], [30, 30]);
    let line = usize::try_from(join["line"].as_u64().unwrap()).unwrap();
    let trace = site.read("monday.log");
    assert!(
        trace
            .lines()
            .nth(line - 1)
            .unwrap()
            .ends_with("EXECUTE_STATEMENT_START")
    );
    assert_eq!(
        group(comparison, "select id from visit")["rows"],
        (1..=30).sum::<u64>()
    );
    assert_eq!(group(comparison, "select who from visit")["rows"], 29);
    assert_eq!(group(comparison, "select id from note")["rows"], 20);
}

#[test]
fn a_replay_counts_what_it_leaves_out() {
    let results = site_with_a_replay().results("lab");
    let coverage = &results.list("comparisons")[0]["coverage"];
    assert_eq!(coverage["nested"], 60);
    assert_eq!(coverage["made_up_blobs"], 1);
    let causes = coverage["not_replayed"].as_array().unwrap().iter();
    let causes: Vec<String> = causes
        .map(|one| format!("{} {}", one["executions"], one["cause"]))
        .collect();
    assert_eq!(causes, [r#"1 "binary-parameter""#, r#"1 "character-set""#]);
}

#[test]
fn a_traces_values_stay_out_of_reports_and_bundles() {
    let site = site_with_a_replay();
    assert!(!site.read("lab/report.html").contains("hunter2"));
    assert!(!site.read("lab/journal.jsonl").contains("hunter2"));

    site.bare(&["bundle", "lab", "--with-sql", "--out", "b.zip"])
        .exits(0);
    let mut shared = site
        .bare(&["report", "lab", "--format=prometheus"])
        .exits(0)
        .stdout;
    let mut bundle =
        zip::ZipArchive::new(std::fs::File::open(site.path("b.zip")).unwrap()).unwrap();
    for index in 0..bundle.len() {
        shared += &std::io::read_to_string(bundle.by_index(index).unwrap()).unwrap();
    }
    for private in ["Zoë", "hunter2", "'Anna'", "'done'", "monday.log"] {
        assert!(!shared.contains(private), "{private}");
    }
}

#[test]
fn a_check_executes_a_trace_and_names_its_gaps() {
    let site = site_with_a_replay();
    let suspension = "--- Session 1 is suspended as its log is full ---\n";
    let trace = std::fs::read(site.path("monday.log")).unwrap();
    site.write("cut/monday.log", [&trace, suspension.as_bytes()].concat());
    let mut check = site.fblab(&["check", "shop.fbk", "3.0.14", "5.0.4", "--format=md"]);
    let report = check.args(["--trace", "cut/monday.log"]).exits(1).stdout;
    assert_holds(
        &report,
        &[
            "LOCAL is now a reserved word",
            "INT128",
            "monday.log:",
            "suspended the trace",
            "statements of the trace executed on both engines",
            "were executed",
        ],
    );
    site.fblab(&["check", "shop.fbk", "4.0.7", "5.0.4", "--trace=monday.log"])
        .exits(1)
        .prints(&["batch API"]);
}

/// Has the lab of a trace with errors and database triggers in `lab`.
fn site_of_the_till() -> Site {
    Site::shared("till", |site| {
        let three = site.firebird("3.0.14");
        let database = three.create("till.fdb", include_str!("traces/till.sql"));
        three.back_up("till.fdb", "till.fbk");
        let config = site.bare(&["trace-config", "till"]).exits(0).stdout;
        let requests = Application::of_the_till(&database).0.into_iter();
        three.trace(&config, "till.log", Session::of_trials(requests, drop));
        // This stands in for a client that sends five statements of its own inside a cursor.
        let trace = site.read("till.log");
        site.write(
            "till.log",
            trace.replacen("from memo_tag where", "from visit where", 10),
        );
        let mut compare = site.fblab(&["compare", "till.fbk", "3.0.14", "5.0.4", "--out", "lab"]);
        compare.args(["--trace", "till.log", "--rounds=1"]).exits(3);
    })
}

#[test]
fn errors_that_come_by_chance_vary_and_fail_no_run() {
    let results = site_of_the_till().results("lab");
    assert_eq!(results.statuses(), ["ok", "ok"]);
    let comparison = &results.list("comparisons")[0];
    let expected = [
        "result-changed: select * from",
        "statement-fails: execute proce",
        "result-changed: insert into m",
        "result-changed: database trig",
    ];
    assert_eq!(findings(comparison), expected);
    let failures = &group(comparison, "select * from sell")["failures"];
    assert_eq!(failures["verdict"], "varies");
    assert_eq!(
        failures["message"],
        "exception 1; NO_STOCK; Only 0 of tea left."
    );
    let price = &group(comparison, "select * from price")["difference"];
    assert_eq!([&price["baseline"][0], &price["engine"][0]], ["7", "0"]);
    assert!(comparison["ratio"].is_number());
    // It fails on several rows if the block before it is not fetched to its end.
    assert!(group(comparison, "select * from counted")["failures"].is_null());
}

#[test]
fn a_replay_fires_the_triggers_and_covers_what_stored_code_runs() {
    let site = site_of_the_till();
    let results = site.results("lab");
    let coverage = &results.list("comparisons")[0]["coverage"];
    assert_eq!(
        [&coverage["recorded_executions"], &coverage["nested"]],
        [408, 97]
    );
    assert!(coverage["executions"].as_f64().unwrap() > 0.9);
    assert_holds(
        &site.read("lab/report.md"),
        &[
            "works on 3.0.14 and fails on 5.0.4 in 10 of its executions",
            "time-zone-text",
            "MEMO_TAG, TAG = '{late' instead of '{late}'",
            "in the rows that it writes to LOGIN_LOG, AT_TEXT",
            "The whole time leaves out",
        ],
    );
}

#[test]
fn a_small_part_of_a_trace_gets_its_cause_and_no_verdict() {
    let site = site_of_the_till();
    let trace = site.read("till.log").replace("from counted", "from sell");
    site.write(
        "off/till.log",
        trace.replace("from price(?)", "from sell where ? > 0"),
    );
    site.write(
        "off/m.yaml",
        "engines: [3.0.14, { name: again, version: 3.0.14 }]\ndatabases: ../till.fbk\n\
         operations: { trace: till.log, triggers: false }\nrounds: 3",
    );
    site.fblab(&["run", "off/m.yaml", "--out", "off/lab"])
        .exits(0);
    let results = site.results("off/lab");
    let comparison = &results.list("comparisons")[0];
    assert_eq!(comparison["verdict"], "inconclusive");
    assert!(comparison["ratio"].is_null() && comparison["high"].is_null());
    let reason = results.list("answers")[0]["reason"].as_str().unwrap();
    assert!(
        reason.starts_with("The replay of till covers only"),
        "{reason}"
    );
    assert_holds(
        reason,
        &["errors on both sides", "Remove `triggers: false`"],
    );
}

#[test]
fn a_budget_with_no_time_to_repeat_a_difference_leaves_it_open() {
    let site = site_of_the_till();
    let mut compare = site.fblab(&["compare", "till.fbk", "3.0.14", "5.0.4", "--out", "short"]);
    compare
        .args(["--trace", "till.log", "--budget=1ms"])
        .exits(0);
    let results = site.results("short");
    assert_eq!(results.list("answers")[0]["answer"], "not-decided");
    let comparison = &results.list("comparisons")[0];
    for start in ["insert into memo", "execute procedure stamp"] {
        assert_eq!(group(comparison, start)["result"], "unconfirmed");
    }
}

/// `driver/shop.log` is what fbtracemgr wrote while `driver/client.py` worked with a server.
#[test]
fn the_trace_of_a_real_server_and_driver_is_covered_whole() {
    let site = Site::new();
    let schema = include_str!("traces/driver/build.sql");
    site.write(
        "shop.sql",
        format!("create database 'shop' default character set utf8;\n{schema}"),
    );
    site.write("shop.log", include_str!("traces/driver/shop.log"));
    site.write(
        "m.yaml",
        "engines: [3.0.14, 5.0.4]\ndatabases: { generate: { sql: shop.sql }, age: false }\n\
         operations: { trace: shop.log }\nrounds: 1",
    );
    site.fblab(&["run", "m.yaml", "--out", "lab"]).exits(0);
    let results = site.results("lab");
    let comparison = &results.list("comparisons")[0];
    assert_eq!(findings(comparison), [""; 0]);
    let coverage = &comparison["coverage"];
    assert_eq!(coverage["executions"], 1.0);
    let counts = ["recorded_executions", "nested", "made_up_blobs"].map(|name| &coverage[name]);
    assert_eq!(counts, [74, 2, 3]);
    // The server reads 2,000 of the 5,000 rows ahead for a client that takes 50.
    assert_eq!(
        group(comparison, "select id, customer_id, visited_on")["rows"],
        2000
    );
    let conflict = &group(comparison, "update products set stock = stock - 1")["failures"];
    assert_eq!(conflict["verdict"], "same");
    assert_eq!(conflict["engine"][0], 1);
}
