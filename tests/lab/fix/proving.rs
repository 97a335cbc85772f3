//! Proving a fix that the user wrote.

use super::{lines, record_of, serious};
use crate::fixtures::fault;
use crate::support::{Finish, Site, assert_holds};

const SHOP: &str = "
    create table bill (id int, amount int);
    create table audit (id int, amount int);
    create table unused (id int);
    create index bill_by_amount on bill (amount);
    set term ^;
    create trigger bill_audit for bill after insert as begin
      insert into audit values (new.id, new.amount);
    end^
    create procedure stamp returns (n int) as declare t varchar(24); begin
      t = current_timestamp; n = char_length(t); suspend;
    end^
    create procedure other_stamp returns (n int) as declare t varchar(24); begin
      t = current_timestamp; n = char_length(t); suspend;
    end^
    create procedure total returns (n int) as begin select sum(amount) from bill into n; suspend; end^
    create procedure version returns (n int) as begin n = 1; suspend; end^
    create procedure obsolete as begin end^
    set term ;^
    commit;
    insert into bill values (1, 10);
    commit;";

const CURE: &str = "
    set term ^;
    alter procedure stamp returns (n int) as declare t varchar(24); begin
      t = localtimestamp; n = char_length(t); suspend;
    end^
    set term ;^";

fn site_with(script: &str) -> Site {
    let site = Site::without_counters();
    let three = site.firebird("3.0.14");
    three.create("shop.fdb", script);
    site
}

#[test]
fn a_changed_definition_is_no_fault_and_a_changed_result_is() {
    let site = site_with(SHOP);
    let others = "
        alter table bill add remark varchar(10);
        create table added (id int);
        drop table unused;
        drop procedure obsolete;
        drop index bill_by_amount;
        set term ^;
        create trigger on_login on connect as begin rdb$set_context('USER_SESSION', 'ONE', 1); end^
        alter procedure total returns (n int) as begin
          select sum(amount) * cast(rdb$get_context('USER_SESSION', 'ONE') as int) from bill into n;
          suspend;
        end^
        alter procedure version returns (n int) as begin
          n = iif(rdb$get_context('SYSTEM', 'ENGINE_VERSION') starting with '3', 2, 1); suspend;
        end^";
    site.write("fix.sql", [CURE, others].concat());
    let record = record_of(&site, "check", "shop.fdb", &["--fix", "fix.sql"], 1);
    let expected = [
        "3.0.14 VERSION changes new",
        "5.0.4 OTHER_STAMP breaks remains",
    ];
    assert_eq!(serious(&record), expected);
    let fix = &record["fixes"][0];
    assert_eq!(
        lines(&fix["cured"], &["object", "change"]),
        ["STAMP time-zone-text"]
    );
    let objects = [
        "added column BILL.REMARK",
        "added table ADDED",
        "added trigger ON_LOGIN",
        "dropped index BILL_BY_AMOUNT",
        "dropped procedure OBSOLETE",
        "dropped table UNUSED",
        "redefined procedure STAMP",
        "redefined procedure TOTAL",
        "redefined procedure VERSION",
    ];
    assert_eq!(lines(&fix["objects"], &["edit", "kind", "object"]), objects);
    assert_holds(
        &site.read("out/check.md"),
        &["before the upgrade:** The fix causes 1 problem in VERSION"],
    );
}

#[test]
fn a_fix_that_harms_results_data_constraints_or_privileges_does_not_pass() {
    let site = site_with(include_str!("bank.sql"));
    site.write("fix.sql", include_str!("wrong_fix.sql"));
    let arguments = "check shop.fdb 3.0.14 5.0.4 --fix fix.sql --out out --format junit";
    site.fblab(&arguments.split(' ').collect::<Vec<_>>())
        .args(["--fail-on", "breaks"])
        .exits(4)
        .prints(&["<skipped message=\"not proven: UNICODE_FSS"]);
    let record = serde_json::from_str(&site.read("out/check.json")).unwrap();
    let harmed = [
        "ACCOUNT_HISTORY",
        "CODES",
        "DIFFERENCE",
        "GROSS",
        "INSERT on CLIENT to CLERK",
        "NOTES.REMARK",
        "OF_A_CLIENT",
        "OLD_CODES",
        "ONE_CODE",
        "REFUSE",
        "TRIMMED",
    ];
    let on = |engine| harmed.map(|object| format!("{engine} {object} changes new"));
    assert_eq!(serious(&record), ["3.0.14", "5.0.4"].map(on).concat());
    let fix = &record["fixes"][0];
    assert_eq!(lines(&fix["cured"], &["object"]), ["STAMP"]);
    assert_eq!(lines(&fix["not_proven"], &["object"]), ["OLD_CODES"]);
    let mut objects = lines(&fix["objects"], &["edit", "kind", "object"]);
    objects.retain(|line| {
        !["procedure", "trigger", "column"]
            .iter()
            .any(|kind| line.contains(kind))
    });
    let others = [
        "added privilege SELECT on ACCOUNT to CLERK",
        "dropped constraint ONE_CODE",
        "dropped privilege INSERT on CLIENT to CLERK",
        "dropped table OLD_CODES",
        "redefined constraint OF_A_CLIENT",
        "redefined exception NEGATIVE",
    ];
    assert_eq!(objects, others);
    let page = site.read("out/check.md");
    assert_holds(
        &page,
        &[
            "The fix changes stored values",
            "On 3.0.14 with the fix it works",
        ],
    );
    assert!(!page.contains("restore cuts"), "{page}");
}

#[test]
fn a_fix_after_the_restore_leaves_a_failed_restore_as_it_is() {
    let site = site_with(
        "create table codes (code varchar(3) character set unicode_fss); commit;
         insert into codes values ('abcdefg'); commit;",
    );
    site.write(
        "after.sql",
        "alter table codes alter code type varchar(9) character set unicode_fss;",
    );
    let record = record_of(&site, "check", "shop.fdb", &["--fix-after", "after.sql"], 1);
    assert_eq!(serious(&record), ["5.0.4 CODES stops-restore remains"]);
}

#[test]
fn a_fix_that_loses_a_write_is_caught_after_the_restore_too() {
    let site = site_with(SHOP);
    site.write("after.sql", [CURE, "drop trigger bill_audit;"].concat());
    let record = record_of(&site, "check", "shop.fdb", &["--fix-after", "after.sql"], 1);
    let expected = [
        "5.0.4 BILL_AUDIT changes new",
        "5.0.4 OTHER_STAMP breaks remains",
    ];
    assert_eq!(serious(&record), expected);
    assert!(record["fixes"][0]["old_engine"].is_null());
}

#[test]
fn a_fix_that_fails_names_its_line_and_nothing_is_checked() {
    let site = site_with(SHOP);
    site.write(
        "fix.sql",
        "create table fine (id int);\n\nalter table missing add n int;",
    );
    for (command, option, engine) in [
        ("check", "--fix", "3.0.14"),
        ("compare", "--fix-after", "5.0.4"),
    ] {
        let arguments = [
            command, "shop.fdb", "3.0.14", "5.0.4", option, "fix.sql", "--out", command,
        ];
        let failed = format!("fix.sql failed on `{engine}`: the statement at line 3 failed");
        site.fblab(&arguments)
            .exits(2)
            .says(&[&failed, "Correct the script."])
            .never_says(&format!("on `{engine}`: fix.sql"));
    }
    site.write("fix.sql", b"comment on table bill is '\xd1\xf7\xb8\xf2';");
    site.fblab(&["check", "shop.fdb", "3.0.14", "5.0.4", "--fix", "fix.sql"])
        .exits(2)
        .says(&["error: fix.sql is not UTF-8", "SET NAMES"]);
    assert!(!site.path("check").exists());
}

#[test]
fn a_fix_cures_a_database_file_that_no_engine_restores() {
    let site = site_with(&fault("unrestorable/build.sql"));
    site.write("fix.sql", "drop index seat_row;");
    let record = record_of(&site, "check", "shop.fdb", &["--fix", "fix.sql"], 0);
    assert_eq!(serious(&record), [""; 0]);
    let cured = lines(&record["fixes"][0]["cured"], &["object", "grade"]);
    assert_eq!(cured, ["SEAT_ROW stops-restore"]);
}

#[test]
fn a_lab_measures_the_fixed_database_and_keeps_only_the_newest_fix() {
    let site = site_with(SHOP);
    site.write("q.sql", "select n from stamp;");
    let matrix = "engines: [3.0.14, 5.0.4]\n\
                  databases: { source: shop.fdb, fix: fix.sql }\n\
                  operations: [{ sql: q.sql }, upgrade]\n\
                  cache: warm";
    for lab in ["first", "second"] {
        site.write(
            "fix.sql",
            format!("create table {lab}_table (id int); {CURE}"),
        );
        site.lab(matrix, lab).exits(0).prints(&[
            "5.0.4 with the fix against 3.0.14",
            "The new engines have shop with its fix",
        ]);
    }
    let backups = std::fs::read_dir(site.path("work/fblab-data/backups")).unwrap();
    assert_eq!(backups.count(), 2);
}

#[test]
fn the_written_scripts_pass_a_check_of_their_own() {
    let site = site_with(SHOP);
    site.write(
        "q.sql",
        "select sum(cast(id as bigint)) from bill;\nselect 1 as local from bill;",
    );
    let record = record_of(&site, "fix", "shop.fdb", &["--sql", "q.sql"], 1);
    assert_eq!(serious(&record), ["5.0.4 q.sql:2 breaks remains"]);
    assert_eq!(
        record["problems"][0]["rewritten"],
        "select 1 as \"LOCAL\" from bill"
    );
    std::fs::rename(site.path("out"), site.path("mended")).unwrap();
    site.write("q.sql", "select sum(cast(id as bigint)) from bill;");
    let options = [
        "--sql",
        "q.sql",
        "--fix",
        "mended/fix.sql",
        "--new-config",
        "mended/firebird.conf",
    ];
    let record = record_of(&site, "check", "shop.fdb", &options, 0);
    assert_eq!(
        lines(&record["fixes"][0]["cured"], &["object"]),
        ["OTHER_STAMP", "STAMP"]
    );
}
