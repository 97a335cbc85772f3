//! `fblab rehearse`: the page, and the runbook with the real tools.

use serde_json::Value;

use crate::support::files::sha256;
use crate::support::{Finish, Site, assert_holds};

const SCHEMA: &str = r#"
    create table orders (id integer primary key, note varchar(200));
    create table "odd ""name""" (id integer);
    create sequence order_number;
    set term ^;
    execute block as begin
      while (gen_id(order_number, 1) <= 3000) do
        insert into orders values (gen_id(order_number, 0), lpad('', 150, 'x'));
    end^
    create procedure stamp_length returns (n integer) as begin
      n = char_length(cast(current_timestamp as varchar(60)));
      suspend;
    end^
    set term ;^
    grant select on orders to clerk;
    commit;"#;
const FIX: &str = "
    set term ^;
    alter procedure stamp_length returns (n integer) as begin
      n = char_length(cast(localtimestamp as varchar(60)));
      suspend;
    end^";
const SOURCE: [&str; 4] = ["rehearse", "my orders.fbk", "3.0.14", "5.0.4"];
const IN_TIME: [&str; 4] = ["--window", "45m", "--downtime", "2h"];

/// Has production's `live/my orders.fdb`, its backup, and a finished rehearsal in `fixed`.
pub fn server() -> Site {
    Site::shared("rehearsal", |site| {
        let old = site.firebird("3.0.14");
        site.write("live/README", "");
        old.create("live/my orders.fdb", SCHEMA);
        old.back_up("live/my orders.fdb", "my orders.fbk");
        site.write("fix.sql", FIX);
        let options = ["--fix", "fix.sql", "--out", "fixed"];
        rehearse_with_an_interruption(site, &[&SOURCE[..], &IN_TIME, &options].concat());
    })
}

fn rehearse_with_an_interruption(site: &Site, arguments: &[&str]) {
    use std::process::Stdio;

    let mut command = site.fblab(arguments);
    let piped = command.stdout(Stdio::null()).stderr(Stdio::piped());
    let mut child = piped.spawn().unwrap();
    let mut lines = crate::support::stderr_lines(&mut child);
    assert!(lines.any(|line| line.contains("the night")));
    assert!(lines.any(|line| line.contains("cold night on")));
    crate::processes::signal(child.id(), rustix::process::Signal::INT);
    assert!(lines.any(|line| line.contains("fblab rehearse --resume")));
    assert_eq!(child.wait().unwrap().code(), Some(130));
    let first = signoff(site, "fixed");
    assert_eq!(first["answers"][0]["answer"], "not-decided");
    assert_eq!(state(&first, "stored-code"), "nothing-found");
    assert_eq!(state(&first, "downtime"), "not-decided");

    site.write("fix.sql", FIX.replace("60", "61"));
    let resume = ["rehearse", "--resume", "fixed"];
    site.fblab(&resume).exits(2).says(&["has changed"]);
    site.write("fix.sql", FIX);
    site.fblab(&resume).exits(0).never_says("the check");
}

fn signoff(site: &Site, folder: &str) -> Value {
    serde_json::from_str(&site.read(&format!("{folder}/signoff.json"))).unwrap()
}

fn state<'a>(signoff: &'a Value, name: &str) -> &'a str {
    let mut areas = signoff["areas"].as_array().unwrap().iter();
    let area = areas.find(|area| area["area"] == name).unwrap();
    area["state"].as_str().unwrap()
}

#[test]
fn the_page_of_a_mended_server_says_nothing_found_and_what_was_tested() {
    let site = server();
    let record = signoff(&site, "fixed");
    assert_eq!(record["answers"][0]["answer"], "nothing-found");
    assert_eq!(state(&record, "application"), "not-checked");
    let page = site.read("fixed/signoff.md");
    assert!(page.lines().count() <= 70, "{page}");
    assert_holds(
        &page,
        &[
            "**Nothing found:** 5.0.4 with the fix against 3.0.14, for my orders. fblab did not check the application.",
            "| Data | nothing found | 2 of 2 tables compared |",
            "; no --config given |",
            " of 45 min | [night/report.md](night/report.md) |",
            " of 2 h | [downtime/report.md](downtime/report.md) |",
            &sha256(&site.path("my orders.fbk")),
            &sha256(&site.path("fix.sql")),
            "| Approved by |",
        ],
    );
    for area in record["areas"].as_array().unwrap() {
        let detail = area["detail"].as_str();
        assert!(detail.is_none_or(|file| site.path("fixed").join(file).is_file()));
    }
    let again = [&SOURCE[..], &["--out", "fixed"]].concat();
    site.fblab(&again)
        .exits(2)
        .says(&["already holds a rehearsal"]);
    site.fblab(&["rehearse", "my orders.fbk", "5.0.4", "3.0.14"])
        .exits(2)
        .says(&["is no upgrade", "first: 3.0.14 5.0.4"]);
}

#[test]
fn a_problem_stops_the_upgrade_until_it_is_accepted_and_the_other_parts_still_run() {
    let site = server();
    let options = ["--out", "unfixed", "--rounds", "1", "--format", "json"];
    let record = site
        .fblab(&[SOURCE, IN_TIME].concat())
        .args(options)
        .exits(1)
        .json();
    assert_eq!(state(&record, "stored-code"), "do-not-upgrade-yet");
    // One round gives no bound.
    assert_eq!(state(&record, "night"), "not-decided");
    assert!(!site.results("unfixed/downtime").runs().is_empty());
    let mut problems = record["problems"].as_array().unwrap().iter();
    let problem = problems.find(|one| one["stops"] == true).unwrap();
    assert_eq!(problem["change"], "time-zone-text");

    let id = problem["id"].as_str().unwrap();
    let list =
        format!("- {{ id: '{id}', reason: no one calls it }}\n- {{ id: gone, reason: old }}");
    site.write("accept.yaml", list);
    let resume = ["rehearse", "--resume", "unfixed", "--accept", "accept.yaml"];
    site.fblab(&resume).exits(4);
    assert_eq!(
        state(&signoff(&site, "unfixed"), "stored-code"),
        "nothing-found"
    );
    assert_holds(
        &site.read("unfixed/signoff.md"),
        &[
            "| STAMP_LENGTH | no one calls it |",
            "`gone` matches nothing",
        ],
    );
}

#[test]
fn a_budget_that_the_check_uses_up_leaves_the_labs_undecided() {
    let site = server();
    let options = ["--fix", "fix.sql", "--budget", "1s", "--out", "short"];
    let arguments = [SOURCE, IN_TIME].concat();
    let dry = site
        .fblab(&arguments)
        .args(options)
        .arg("--dry-run")
        .exits(0);
    dry.prints(&["The budget is 1 s", "Disk space needed"]);
    assert!(!site.path("short").exists());
    let outcome = site.fblab(&arguments).args(options).exits(4);
    outcome.prints(&["Night, downtime: The budget was used up."]);
}

#[test]
fn the_runbook_migrates_the_server_and_rolls_back() {
    let site = server();
    let runbook = site.read("fixed/runbook.md");
    assert_holds(&runbook, &[r#"CREATE OR ALTER USER "CLERK""#]);
    assert_eq!(runbook.matches("not measured").count(), 1, "{runbook}");
    let blocks = runbook.split("```sh\n").skip(1);
    let blocks: Vec<&str> = blocks
        .map(|rest| rest.split("```").next().unwrap())
        .collect();
    let [names, migration @ .., rollback] = &blocks[..] else {
        panic!("{runbook}");
    };
    let [old, new] = ["3.0.14", "5.0.4"].map(|version| site.firebird(version));
    // An installed tool finds its own libraries, and these need the environment for that.
    for (bin, firebird) in [("old", &old), ("new", &new)] {
        for tool in ["gbak", "gfix", "isql"] {
            let root = firebird.root.display();
            let script = format!(
                "#!/bin/sh\nFIREBIRD='{root}' FIREBIRD_LOCK='{root}/lock' \
                 LD_LIBRARY_PATH='{root}/lib' exec '{root}/bin/{tool}' \"$@\"\n"
            );
            let path = site.write(&format!("{bin}/{tool}"), script);
            rustix::fs::chmod(path, 0o755.into()).unwrap();
        }
    }
    let corrected = format!(
        "OLD_BIN=old\nNEW_BIN=new\nNEW_ROOT='{}'\n",
        new.root.display()
    );
    let run = |commands: &str, code| {
        let mut shell = std::process::Command::new("sh");
        let script = [names, &corrected[..], commands].concat();
        shell
            .args(["-ec", &script])
            .current_dir(site.path(""))
            .exits(code)
    };

    run(&migration.concat(), 0).prints(&["my-orders arrived"]);
    let queries = "set list; select n from stamp_length; select count(*) from orders;";
    new.isql(&format!("connect 'live/my-orders-5.0.4.fdb'; {queries}"))
        .prints(&["N 24", "COUNT 3000"]);
    site.write("query.sql", queries);
    let production = ["-b", "-i", "query.sql", "live/my orders.fdb"];
    old.tool("isql", &production).exits(1).says(&["shutdown"]);

    new.change(
        "live/my-orders-5.0.4.fdb",
        "delete from orders where id = 7; commit;",
    );
    let comparison = migration
        .iter()
        .find(|block| block.contains("arrived"))
        .unwrap();
    run(comparison, 1).prints(&["table ORDERS 2999"]);
    let restore = migration
        .iter()
        .find(|block| block.contains(" -c "))
        .unwrap();
    run(restore, 1).says(&["already exists"]);

    run(rollback, 0);
    old.tool("isql", &production)
        .exits(0)
        .prints(&["COUNT 3000"]);
}

#[test]
fn checks_and_rehearsals_are_reported_compared_and_merged() {
    let site = server();
    let check = [
        "check",
        "my orders.fbk",
        "3.0.14",
        "5.0.4",
        "--out",
        "fleet/before",
    ];
    site.fblab(&check).exits(0);
    let stored = include_str!("../stored/check-1/check.json");
    site.write("fleet/shop/check.json", stored);

    let page = site.fblab(&["report", "fixed", "--format", "md"]).exits(0);
    assert_eq!(page.stdout, site.read("fixed/signoff.md"));
    let report = ["report", "fleet/shop", "--fail-on", "breaks"];
    site.fblab(&report)
        .exits(1)
        .prints(&["LOCAL is now a reserved word"]);

    let diff = |first, second, code| {
        let arguments = [
            "diff",
            first,
            second,
            "--format",
            "json",
            "--fail-on",
            "changes",
        ];
        site.fblab(&arguments).exits(code).json()
    };
    assert_eq!(
        diff("fleet/before", "fixed", 0)["cured"][0]["object"],
        "STAMP_LENGTH"
    );
    assert_eq!(
        diff("fixed", "fleet/before", 1)["new"][0]["object"],
        "STAMP_LENGTH"
    );
    // The second has no script.
    assert_eq!(
        diff("fleet/shop", "fixed", 0)["not_checked"][0]["object"],
        "q.sql:3"
    );

    site.write("all.yaml", "- { id: '*', reason: we know }");
    let merge = ["merge", "fleet", "fixed", "--format", "md"];
    let shop = site.path("fleet/shop");
    let shop = shop
        .strip_prefix(site.path(""))
        .unwrap()
        .display()
        .to_string();
    site.fblab(&merge).exits(0).prints(&[
        &format!(
            "| {} | ok | ok | stop | stop | ok | - | - |",
            shop.replace('\\', "\\\\")
        ),
        "(fixed) | ok | ok | ok | - | ok | ok | ok |",
    ]);
    let accepted = site.fblab(&merge).args(["--accept", "all.yaml"]).exits(0);
    assert!(!accepted.stdout.contains("Do not upgrade yet"));
    site.write("fleet-gone/README", "");
    site.fblab(&["merge", "fixed", "fleet-gone"])
        .exits(3)
        .prints(&["no check or rehearsal in fleet-gone"]);
}
