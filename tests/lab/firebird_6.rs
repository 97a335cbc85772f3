//! A build of Firebird 6, which no package has. `FBLAB_TEST_KIT_6` names its top folder.

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Stdio};
use std::thread::sleep;
use std::time::Duration;

use fblab::changes::{CHANGES, Change, LookAlike, Mend};
use fblab::firebird::schema::ageing_script;
use itertools::Itertools;
use serde_json::{Value, json};

use crate::fixtures::Firebird;
use crate::support::files::files_below;
use crate::support::{Finish, Site, assert_holds};

const TWO_SCHEMAS: &str = include_str!("firebird_6/two_schemas.sql");
const COUNT_SCRIPT: &str = include_str!("../../src/signoff/count.sql");
/// Makes the two kits of a site differ, as two snapshots of one version do.
const FILE_OF_A_KIT: &str = "plugins.conf";

/// Has two kits of the build, `six` and `next`, and `shop.fdb` with two schemas.
fn site_with_schemas() -> (Site, Firebird) {
    let (site, six) = site_with_the_kit();
    six.create("shop.fdb", TWO_SCHEMAS);
    (site, six)
}

fn site_with_the_kit() -> (Site, Firebird) {
    let kit = std::env::var_os("FBLAB_TEST_KIT_6").expect("FBLAB_TEST_KIT_6 names no kit");
    let site = Site::without_counters();
    let six = site.install_from(kit.as_ref(), "six", "Engine14");
    site.install_from(kit.as_ref(), "next", "Engine14");
    let file = format!("next/{FILE_OF_A_KIT}");
    site.write(&file, site.read(&file) + "\n");
    (site, six)
}

fn list(value: &Value) -> impl Iterator<Item = &Value> + Clone {
    value.as_array().unwrap().iter()
}

/// Gives "GRADE KIND OBJECT CHANGE" for each problem that is no note.
fn serious(check: &Value) -> Vec<String> {
    let problems = list(&check["problems"]).filter(|one| one["grade"] != "note");
    let lines = problems.map(|one| {
        let words = ["grade", "kind", "object", "change"].map(|field| one[field].as_str());
        words.into_iter().flatten().join(" ")
    });
    lines.sorted().collect()
}

fn check(site: &Site, arguments: &str, exit_code: i32) -> Value {
    let mut command = site.fblab(&["check", "--format", "json"]);
    command.args(arguments.split(' ')).exits(exit_code).json()
}

fn changes_of_6() -> impl Iterator<Item = &'static Change> {
    let all = CHANGES.iter().copied();
    all.filter(|change| change.since == Some(6))
}

fn joined(part: impl Fn(&Change) -> String) -> String {
    let parts = changes_of_6().map(part).filter(|sql| !sql.is_empty());
    parts.map(|sql| sql + "\ncommit;\n").collect()
}

fn write_the_examples(site: &Site) {
    let objects = joined(|change| match change.example.look_alike {
        LookAlike::Stored(more) => format!("{}\ncommit;\n{more}", change.example.objects),
        LookAlike::Script(_) => change.example.objects.to_owned(),
    });
    site.firebird("5.0.4").create("examples.fdb", &objects);
    site.write("app.sql", joined(|one| one.example.script.to_owned()));
    let look_alikes = joined(|change| match change.example.look_alike {
        LookAlike::Stored(_) => String::new(),
        LookAlike::Script(script) => script.to_owned(),
    });
    site.write("app_alike.sql", look_alikes);
}

#[test]
fn a_check_and_a_lab_name_each_change_of_6_0() {
    let (site, _) = site_with_the_kit();
    write_the_examples(&site);
    let names = changes_of_6().map(|change| change.name).collect_vec();
    let arguments = "examples.fdb 5.0.4 six --sql app.sql --sql app_alike.sql";
    let found = check(&site, arguments, 1);
    let problems = serious(&found);
    let named = problems.iter().filter_map(|line| line.rsplit(' ').next());
    assert_eq!(named.sorted().dedup().collect_vec(), names, "{problems:#?}");
    assert!(!problems.concat().to_lowercase().contains("_alike"));
    assert!(problems.iter().all_unique(), "{problems:#?}");

    let matrix = "engines: [5.0.4, { name: six, kit: six }]\ndatabases: examples.fdb\n\
        cache: warm\noperations: { sql: single.sql }";
    // The baseline cannot add a file outside its lab.
    let scripts = joined(|change| match change.name {
        "secondary-files" => String::new(),
        _ => change.example.script.to_owned(),
    });
    site.write("single.sql", scripts);
    site.lab(matrix, "lab").exits(3);
    let results = site.results("lab");
    let statements = list(&results.list("comparisons")[0]["statements"]);
    let named = statements.filter_map(|one| one["change"]["name"].as_str());
    let expected = names.iter().filter(|name| **name != "secondary-files");
    assert_eq!(named.collect_vec(), expected.copied().collect_vec());
}

#[test]
fn the_mended_examples_of_6_0_have_only_notes() {
    let (site, six) = site_with_the_kit();
    let objects = joined(|one| one.example.mended(one.example.objects));
    site.firebird("5.0.4").create("mended.fdb", &objects);
    let works_on_both = |one: &Change| !matches!(one.example.mend, Mend::AfterTheUpgrade(_));
    let script = |one: &Change| one.example.mended(one.example.script);
    let on_both = changes_of_6().filter(|one| works_on_both(one));
    site.write("app.sql", on_both.map(script).join("\n"));
    let found = check(&site, "mended.fdb 5.0.4 six --sql app.sql", 0);
    assert_eq!(serious(&found), [""; 0]);

    site.firebird("5.0.4").back_up("mended.fdb", "mended.fbk");
    six.succeeds("gbak", &["-c", "mended.fbk", "upgraded.fdb"]);
    six.change("upgraded.fdb", &joined(script));
    let count = |firebird: &Firebird, file| {
        let output = firebird.isql(&format!("connect '{file}';\n{COUNT_SCRIPT}"));
        output.stdout.split_whitespace().join(" ")
    };
    let before = count(&site.firebird("5.0.4"), "mended.fdb");
    assert!(before.contains("table Visit 0"), "{before}");
    assert_eq!(count(&six, "upgraded.fdb"), before);
}

#[test]
fn a_fix_mends_the_stored_code_for_6_0() {
    let (site, _) = site_with_the_kit();
    write_the_examples(&site);
    let mut fix = site.fblab(&["fix", "examples.fdb", "5.0.4", "six", "--out", "fixed"]);
    let found = fix.args(["--format", "json"]).exits(1).json();
    let with_no_fix = [
        "breaks run-fails LIST_GRANTS long-system-names",
        "breaks run-fails VISITS dbkey-table-name",
    ];
    assert_eq!(serious(&found), with_no_fix);
    let script = site.read("fixed/fix.sql");
    assert_holds(
        &script,
        &["price = \"LEAST\"(7, null)", "replace(rdb$error"],
    );
}

#[test]
fn what_only_the_names_of_6_0_change_is_no_problem() {
    let (site, _) = site_with_the_kit();
    let objects = "create exception closed 'Closed'; create table t (id int primary key);
        set term ^;
        create procedure refuse as begin exception closed; end^
        create trigger greeting on connect as declare name varchar(9); begin
          begin exception closed; when any do name = rdb$error(exception); end
        end^
        commit^";
    site.firebird("5.0.4").create("shop.fdb", objects);
    let statements = "select 1 from rdb$fields where rdb$field_name = 'A';
        select 1 from t a join t on a.id = t.id;";
    site.write("app.sql", statements);
    site.write(
        "firebird.conf",
        "OuterJoinConversion = false\nRedirection = 0",
    );
    let arguments = "shop.fdb 5.0.4 six --sql app.sql --config firebird.conf --out out";
    let found = check(&site, arguments, 1);
    assert_eq!(serious(&found), ["breaks login-fails GREETING"]);
    let of_kind =
        |kind: &'static str| list(&found["problems"]).filter(move |one| one["kind"] == kind);
    assert_eq!(of_kind("plan-changed").count(), 0);
    let gone = of_kind("configuration").filter(|one| one["cause"] == "A setting is gone");
    let gone = gone.map(|one| &one["object"]).collect_vec();
    assert_eq!(gone, ["OuterJoinConversion", "Redirection"]);
    assert_holds(
        &site.read("out/firebird-six.conf"),
        &["#OuterJoinConversion"],
    );
}

#[test]
fn a_check_tells_like_names_in_two_schemas_apart() {
    let (site, _) = site_with_schemas();
    site.write(
        "app.sql",
        "set search_path to payroll; select hours from item;",
    );
    let found = check(&site, "shop.fdb six next --sql app.sql", 0);
    assert_eq!(serious(&found), [""; 0]);
    for (part, count) in [
        ("tables", 5),
        ("routines", 5),
        ("triggers", 2),
        ("statements", 2),
    ] {
        assert_eq!(
            found["checked"][part],
            json!({ "checked": count, "of": count }),
            "{part}"
        );
    }
    for part in ["sources", "stored_statements", "views", "computed_columns"] {
        let coverage = &found["checked"][part];
        assert_eq!(coverage["checked"], coverage["of"], "{part}");
    }

    let harm = "insert into \"Web \"\"shop\"\"\".item values ('new', null);
        alter sequence payroll.ticket restart with 9;
        set term ^;
        alter trigger payroll.noting as begin insert into log values ('days ' || new.hours); end^
        alter package body payroll.tools as begin
          procedure clear as begin
            delete from log;
            exception refused;
          end
        end^
        commit^";
    site.write("harm.sql", harm);
    let harmed = check(&site, "shop.fdb six next --fix-after harm.sql", 1);
    let expected = [
        "breaks run-fails PAYROLL.TOOLS",
        "changes data-differs Web \"shop\".ITEM",
        "changes result-changed PAYROLL.BOOK",
        "changes result-changed PAYROLL.ITEM",
        "changes result-changed PAYROLL.NOTING",
        "changes sequence-differs PAYROLL.TICKET",
    ];
    assert_eq!(serious(&harmed), expected);
    let failure = list(&harmed["problems"]).find(|one| one["kind"] == "run-fails");
    assert_eq!(failure.unwrap()["source"]["text"], "exception refused");
}

#[test]
fn two_schemas_go_through_fix_rehearse_bundle_and_replay() {
    let (site, six) = site_with_schemas();
    site.fblab(&["fix", "shop.fdb", "six", "next", "--out", "fixed"])
        .exits(0);
    let statements = "update payroll.item set hours = hours + 1 where id < 50;
        select count(*) from payroll.item i join item on item.id = i.article where i.hours = 7;";
    site.write("app.sql", statements);
    let upgrade = [
        "shop.fdb", "six", "next", "--sql", "app.sql", "--rounds", "1",
    ];
    let mut rehearsal = site.fblab(&["rehearse", "--out", "rehearsal"]);
    let ending = rehearsal.args(upgrade).output().unwrap().status.code();
    // One round decides no time.
    assert!(matches!(ending, Some(0 | 4)), "{ending:?}");
    let signoff: Value = serde_json::from_str(&site.read("rehearsal/signoff.json")).unwrap();
    assert_eq!(serious(&signoff), [""; 0]);
    let counted = six.isql(&format!("connect 'shop.fdb';\n{COUNT_SCRIPT}"));
    counted.prints(&["table ITEM 40", "table PAYROLL.ITEM 1500"]);
    fs::copy(site.path("shop.fdb"), site.path("aged.fdb")).unwrap();
    six.change("aged.fdb", &ageing_script());

    site.fblab(&["compare", "--out", "lab"])
        .args(upgrade)
        .exits(0);
    assert_holds(&site.read("lab/results.json"), &["PAYROLL"]);
    site.fblab(&["bundle", "lab", "--out", "plain.zip"])
        .exits(0);
    let mut archive =
        zip::ZipArchive::new(fs::File::open(site.path("plain.zip")).unwrap()).unwrap();
    archive.extract(site.path("plain")).unwrap();
    for file in files_below(&site.path("plain")) {
        let text = fs::read_to_string(&file).unwrap().to_uppercase();
        assert!(
            !text.contains("PAYROLL") && !text.contains("SHOP"),
            "{file:?}"
        );
    }
    site.fblab(&["bundle", "lab", "--with-sql", "--out", "whole.zip"])
        .exits(0);
    let mut replay = site.fblab(&[
        "replay",
        "whole.zip",
        "--allow-sql",
        "--rounds",
        "1",
        "--out",
        "again",
    ]);
    replay
        .args(["--kit", "6.0.0=six", "--kit", "6.0.0 (2)=next"])
        .exits(0);
    assert!(
        site.results("again")
            .column("runs", "status")
            .iter()
            .all(|one| one == "ok")
    );
}

#[test]
fn a_shape_has_its_schemas_and_its_twin_needs_them() {
    let (site, _) = site_with_schemas();
    let mut shape = site.fblab(&["shape", "shop.fdb", "--engine", "six", "--keep-names"]);
    shape.args(["--out", "shape.json"]).exits(0);
    let shape: Value = serde_json::from_str(&site.read("shape.json")).unwrap();
    assert_eq!(shape["format"], 2);
    let items = list(&shape["tables"]).filter(|table| table["name"] == "ITEM");
    let rows = items.map(|table| json!([table["schema"], table["rows"]]));
    let expected = json!([[null, 40], ["PAYROLL", 1500], ["Web \"shop\"", 300]]);
    assert_eq!(Value::from_iter(rows), expected);
    let indices = list(&shape["tables"][1]["indices"]).map(|index| &index["distinct"]);
    assert_eq!(indices.collect_vec(), [1500, 40]);

    let matrix = |engine: &str| {
        format!(
            "engines: [{engine}]\ndatabases: {{ generate: {{ like: shape.json }} }}\noperations: validate"
        )
    };
    site.lab(&matrix("{ kit: six }"), "twin").exits(0);
    site.lab(&matrix("5.0.4"), "old")
        .exits(2)
        .says(&["the shape has schemas"]);
}

#[test]
fn the_tools_of_6_0_do_every_job_and_take_its_switches() {
    let (site, _) = site_with_schemas();
    let jobs = "[validate, backup, online-validate, sweep, mend, restore, upgrade,
        'gbak -b -zip -parallel 2', 'gbak -b -skip_schema_data PAYROLL',
        'gbak -b -include_schema_data PUBLIC', 'gfix -sweep -parallel 2', 'gstat -a -r', 'nbackup -b 0']";
    for via in ["tools", "services"] {
        let matrix = format!(
            "engines: [{{ kit: six, config: {{ MaxParallelWorkers: 2 }} }}, {{ kit: next, config: {{ MaxParallelWorkers: 2 }} }}]\n\
             databases: shop.fdb\ncache: warm\nvia: {via}\noperations: {jobs}"
        );
        site.lab(&matrix, via).exits(0);
        let results = site.results(via);
        let last = results
            .runs()
            .into_iter()
            .filter(|run| run["engine"] == "next");
        assert_eq!(last.filter(|run| run["status"] == "ok").count(), 13);
        let indices = &results.run("next", "restore", "warm")["indices"];
        assert!(indices["BY_VALUE"].is_number() && indices["PAYROLL.BY_VALUE"].is_number());
    }
    let copies = files_below(&site.path("work")).into_iter();
    assert_eq!(copies.filter(|file| file.ends_with("copy.fdb")).count(), 2);
}

#[test]
fn a_bisection_crosses_the_arrival_of_schemas() {
    let (site, _) = site_with_the_kit();
    write_the_examples(&site);
    site.write("q.sql", "select is_sold_out from reserve;");
    site.write(
        "m.yaml",
        "databases: examples.fdb\noperations: { sql: q.sql }\ncache: warm",
    );
    let mut search = site.fblab(&["bisect", "m.yaml", "--fail-on", "result-changed"]);
    search.args(["--format", "json", "5.0.4", "5.0", "six", "next"]);
    let found = search.exits(1).json();
    assert_eq!([&found["last_good"], &found["first_bad"]], ["5.0", "six"]);
}

struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

#[test]
fn the_trace_of_a_real_server_is_replayed_in_its_schemas() {
    let (site, six) = site_with_schemas();
    six.succeeds("gbak", &["-b", "shop.fdb", "shop.fbk"]);
    let config = site.bare(&["trace-config", "shop.fdb"]).exits(0).stdout;
    let log = format!("{{\n  log_filename = {}", site.path("shop.log").display());
    site.write("audit.conf", config.replace('{', &log));
    let port = TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port();
    let settings = format!(
        "RemoteBindAddress = 127.0.0.1\nRemoteServicePort = {port}\nAuditTraceConfigFile = {}\nSecurityDatabase = {}",
        site.path("audit.conf").display(),
        site.path("six/users.fdb").display()
    );
    site.write("six/firebird.conf", settings);
    six.create("six/users.fdb", "");
    six.change(
        "six/users.fdb",
        "create user sysdba password 'only-here'; commit;",
    );
    let mut server = six.tool("firebird", &[]);
    let server = Server(
        server
            .env_remove("ISC_USER")
            .stdout(Stdio::null())
            .spawn()
            .unwrap(),
    );
    let is_up = |_| {
        sleep(Duration::from_millis(100));
        TcpStream::connect(("127.0.0.1", port)).is_ok()
    };
    assert!((0..100).any(is_up));
    six.isql(&format!(
        "connect '127.0.0.1/{port}:{}' user sysdba password 'only-here';
         select * from book(1);
         select * from payroll.book(2, 3);
         set search_path to payroll;
         update item set hours = 5 where id = 7;
         select sum(pay) from overview;
         commit;",
        site.path("shop.fdb").display()
    ));
    drop(server);

    let found = check(&site, "shop.fbk six next --trace shop.log", 0);
    assert_eq!(serious(&found), [""; 0]);
    let replayed = &found["checked"]["traced_statements"];
    assert!(
        replayed["checked"] == replayed["of"] && replayed["of"].as_u64() >= Some(5),
        "{found:#}"
    );
    let mut compare = site.fblab(&["compare", "shop.fbk", "six", "next", "--trace", "shop.log"]);
    compare.args(["--rounds", "1", "--out", "lab"]).exits(0);
    let results = site.results("lab");
    let mut statements = list(&results.list("comparisons")[0]["statements"]);
    assert!(statements.all(|one| list(&one["findings"]).count() == 0));
}
