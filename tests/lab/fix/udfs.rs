//! Fixes of UDFs, against the real libraries.

use std::fs;
use std::process::Command;

use super::by_hand::{answers, apply, upgrade};
use super::{lines, record_of, serious};
use crate::engines::udf_libraries;
use crate::fixtures::fault;
use crate::support::{Finish, Site, assert_holds};

const IB_UDF: [&str; 4] = ["--add-file", "ib_udf.so", "--allow", "ib_udf"];

/// Has the libraries in its folder and on its 3.0.14, and `shop.fdb` from the script.
fn site_with(script: &str) -> Site {
    let site = Site::without_counters();
    let three = site.firebird("3.0.14");
    let source = site.write("site.c", "int half(int *n) { return *n / 2; }");
    let mut compiler = Command::new("cc");
    compiler
        .args(["-shared", "-fPIC", "-o"])
        .arg(site.path("site.so"))
        .arg(source)
        .exits(0);
    for library in udf_libraries() {
        fs::copy(&library, site.path("").join(library.file_name().unwrap())).unwrap();
    }
    fs::create_dir(three.root.join("UDF")).unwrap();
    for name in ["ib_udf.so", "fbudf.so", "site.so"] {
        fs::copy(site.path(name), three.root.join("UDF").join(name)).unwrap();
    }
    three.create("shop.fdb", script);
    site
}

#[test]
fn a_wrong_rewrite_is_caught_and_a_right_one_passes() {
    let site = site_with(&fault("strlen/build.sql"));
    site.write("wrong.sql", fault("strlen/wrong.sql"));
    site.write("right.sql", fault("strlen/right.sql"));
    let check = |options: &[&str]| record_of(&site, "check", "shop.fdb", options, 0);

    let record = check(&[&IB_UDF[..], &["--fix", "wrong.sql"]].concat());
    assert!(serious(&record).contains(&"5.0.4 V changes new".to_owned()));
    assert_holds(
        &site.read("out/check.md"),
        &["Do not upgrade yet", "N = 42 instead of 3"],
    );

    let record = check(&[&IB_UDF[..], &["--fix", "right.sql"]].concat());
    assert_eq!(serious(&record), [""; 0]);
    assert_holds(
        &site.read("out/check.md"),
        &["Nothing found", "another result for NULL"],
    );

    let record = record_of(&site, "check", "shop.fdb", &["--fix", "wrong.sql"], 0);
    assert_eq!(
        lines(&record["fixes"][0]["not_proven"], &["object"]),
        ["STRLEN", "V"]
    );
    assert_holds(&site.read("out/check.md"), &["Not decided"]);

    for key in ["fix", "fix_after"] {
        let matrix = format!(
            "engines: [{{ version: 3.0.14, add_files: {{ file: ib_udf.so, to: UDF }} }}, 5.0.4]\n\
             databases: {{ source: shop.fdb, {key}: right.sql }}\n\
             operations: validate\ncache: warm"
        );
        let outcome = site.lab(&matrix, key).exits(0);
        outcome.never_says("warning: the restore");
        assert!(
            !outcome.stdout.contains("Do not upgrade yet"),
            "{}",
            outcome.stdout
        );
    }
}

#[test]
fn each_kind_of_udf_gets_its_fix_and_the_answers_stay() {
    let site = site_with(include_str!("udfs.sql"));
    let queries = "select * from figures order by id;
                   select pi(), abs(null), unused_floor(-1.5), text_length(null) from rdb$database;
                   select id from person where small_letters(name) = 'anna';";
    let expected = answers(&site.firebird("3.0.14"), "shop.fdb", queries);
    let others = [
        "--add-file",
        "fbudf.so",
        "--add-file",
        "site.so",
        "--allow",
        "fbudf,site",
    ];
    let record = record_of(
        &site,
        "fix",
        "shop.fdb",
        &[&IB_UDF[..], &others].concat(),
        0,
    );
    assert_eq!(serious(&record), [""; 0]);
    let steps = [
        "fix-after.sql ABS",
        "fix-after.sql ADD_HOURS",
        "fix-after.sql PI",
        "fix-after.sql TEXT_LENGTH",
        "fix-after.sql UNUSED_FLOOR",
        "fix.sql SMALL_LETTERS",
        "review.sql DNULLIF",
        "review.sql SEND_MAIL",
        "review.sql UNUSED_FLOOR",
    ];
    assert_eq!(
        lines(&record["fixes"][0]["steps"], &["script", "object"]),
        steps
    );
    assert_holds(
        &site.read("out/fix-after.sql"),
        &["drop external function \"PI\""],
    );
    assert_holds(
        &site.read("out/review.sql"),
        &[
            "-- alter function \"SEND_MAIL\" (P1 varchar(80)",
            "create or alter function \"DNULLIF\"",
            "brought a new problem in DNULLIF",
        ],
    );

    let five = site.firebird("5.0.4");
    fs::create_dir(five.root.join("UDF")).unwrap();
    fs::copy(site.path("site.so"), five.root.join("UDF/site.so")).unwrap();
    let config = site.read("firebird-5.0.4/firebird.conf") + &site.read("out/firebird.conf");
    site.write("firebird-5.0.4/firebird.conf", config);
    upgrade(&site, "shop.fdb");
    assert_eq!(answers(&five, "new.fdb", queries), expected);
    apply(&five, "review.sql", "new.fdb", 0);
    apply(&five, "review.sql", "new.fdb", 0);
    assert_eq!(
        answers(
            &five,
            "new.fdb",
            "select count(*) n from rdb$functions where rdb$system_flag = 0;"
        ),
        ["N", "5"]
    );
}

#[test]
fn without_the_old_library_no_replacement_is_proven() {
    let site = site_with(&fault("strlen/build.sql"));
    let record = record_of(&site, "fix", "shop.fdb", &[], 1);
    assert_eq!(
        lines(&record["fixes"][0]["steps"], &["script", "object"]),
        ["review.sql STRLEN"]
    );
    assert!(!site.path("out/fix-after.sql").exists());
    assert_holds(
        &site.read("out/review.sql"),
        &["create or alter function \"STRLEN\"", "--add-file"],
    );
}

#[test]
fn a_trigger_on_connect_that_reads_a_table_with_a_udf_is_mended() {
    let declaration = include_str!("udfs.sql")
        .split_inclusive(';')
        .next()
        .unwrap();
    let site = site_with(&format!(
        "{declaration}
         create table person (name varchar(40), letters computed by (text_length(name)));
         set term ^;
         create trigger greeting on connect as declare n int;
         begin select count(*) from person into n; end^
         set term ;^
         insert into person (name) values ('Anna');
         commit;"
    ));
    let record = record_of(&site, "fix", "shop.fdb", &IB_UDF, 0);
    assert_eq!(serious(&record), [""; 0]);
}
