//! A trace that Firebird 3.0 wrote is replayed on 3.0 and 5.0.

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
        app.run("select id from note", &[]);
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
    // A session always fetches every row, so this stands in for a grid that stops early.
    let trace = site.read("monday.log");
    site.write(
        "monday.log",
        trace.replace("5000 records fetched", "20 records fetched"),
    );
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
}

#[test]
fn a_replay_counts_what_it_leaves_out() {
    let results = site_with_a_replay().results("lab");
    let coverage = &results.list("comparisons")[0]["coverage"];
    assert_eq!(coverage["nested"], 60);
    assert_holds(&coverage["limits"].to_string(), &["unfetched-rows"]);
    let causes = coverage["not_replayed"].as_array().unwrap().iter();
    let causes: Vec<String> = causes
        .map(|one| format!("{} {}", one["executions"], one["cause"]))
        .collect();
    let expected = [
        r#"1 "blob-parameter""#,
        r#"1 "binary-parameter""#,
        r#"1 "character-set""#,
        r#"2 "errors-on-both-sides""#,
    ];
    assert_eq!(causes, expected);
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
