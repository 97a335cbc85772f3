//! A check names all that stops a restore, and compares what arrived.

use serde_json::Value;

use super::lines;
use crate::support::{Finish, Site, assert_holds};

const KINDS: [&str; 5] = [
    "restore-fails",
    "restore-warning",
    "inactive-index",
    "data-differs",
    "sequence-differs",
];

const DATABASE: &str = r#"
    set names utf8;
    create table parent (id int primary key, word varchar(3) character set unicode_fss);
    create table "b ü" (word varchar(2) character set unicode_fss);
    create table child (id int references parent);
    create table sound (local int, "é" char(5) character set utf8,
        raw varchar(4) character set none,
        bytes char(2) character set octets, memo blob, d double precision, list int[2],
        noise computed by (rand()));
    create table doubles (d double precision);
    create table blobs (memo blob);
    create table shrinks (n int);
    create index idle on shrinks (n);
    alter index idle inactive;
    create sequence same;
    create sequence moves;
    create table cut (word char(3) character set unicode_fss);
    commit;
    insert into parent values (1, 'abcde');
    insert into parent values (2, 'abc');
    insert into child values (1);
    insert into "b ü" values ('abc');
    insert into sound (local, "é", raw, bytes, memo, d)
        values (1, 'ü', x'FF00', x'0020', 'm', 1e305);
    insert into cut values ('abcde');
    insert into doubles values (1);
    insert into blobs values ('a');
    insert into shrinks values (1);
    set generator same to 5000000000;
    commit;"#;

const INDICES_ON_A_UDF: &str = "
    declare external function half int returns int by value entry_point 'half' module_name 'half';
    commit;
    create index udf_1 on child computed by (half(id));
    create index udf_2 on parent computed by (half(id));
    set term ^;
    create procedure halves returns (n int) as begin n = half(4); suspend; end^
    commit^";

const CHANGES_ON_5: &str = "
    set term ^;
    execute block as declare n bigint; begin
        if (rdb$get_context('SYSTEM', 'ENGINE_VERSION') starting with '3') then exit;
        update doubles set d = d + power(2e0, -52);
        update blobs set memo = 'b';
        delete from shrinks;
        n = gen_id(moves, 1);
    end^";

fn problems(record: &Value) -> Vec<&Value> {
    let all = record["problems"].as_array().unwrap().iter();
    all.filter(|problem| KINDS.iter().any(|kind| problem["kind"] == *kind))
        .collect()
}

#[test]
fn every_object_that_stops_the_restore_is_named_and_the_rest_is_compared() {
    let site = Site::without_counters();
    let has_udf = cfg!(target_os = "linux");
    #[cfg(target_os = "linux")]
    super::compile_udf(&site, "int half(int *n) { return *n / 2; }");
    let mut baseline = "3.0.14";
    site.write("build.sql", DATABASE);
    if has_udf {
        baseline = "{ version: 3.0.14, add_files: { file: half.so, to: UDF } }";
        site.write("build.sql", [DATABASE, INDICES_ON_A_UDF].concat());
    }
    let database = "{ name: shop, generate: { sql: build.sql }, prepare: change.sql, age: false }";
    site.write("change.sql", CHANGES_ON_5);
    site.write(
        "m.yaml",
        format!("engines: [{baseline}, 5.0.4]\ndatabases: {database}"),
    );
    let mut check = site.fblab(&["check", "m.yaml", "--format", "json"]);
    let record = check.exits(1).json();

    let problems = problems(&record);
    let mut expected = vec![
        "BLOBS: changes",
        "CUT: changes",
        "DOUBLES: changes",
        "IDLE: note",
        "MOVES: changes",
        "PARENT: stops-restore",
        "SHRINKS: breaks",
        "b ü: stops-restore",
    ];
    if has_udf {
        expected.extend(["UDF_1: stops-restore", "UDF_2: stops-restore"]);
        expected.sort();
    }
    assert_eq!(lines(problems.clone(), ["object", "grade"]), expected);
    let parent = problems.iter().find(|one| one["object"] == "PARENT");
    assert_holds(
        &parent.unwrap().to_string(),
        &["UNICODE_FSS", "string right truncation", "The column WORD"],
    );
    let cut = problems.iter().find(|one| one["object"] == "CUT");
    assert_holds(&cut.unwrap().to_string(), &["cuts", "The column WORD"]);

    let unchecked = record["unchecked"].as_array().unwrap().iter();
    let tables = unchecked.filter(|one| one["part"] == "tables");
    let expected = [
        "PARENT: its restore failed",
        "SOUND: the values of arrays are not compared",
        "b ü: its restore failed",
    ];
    assert_eq!(lines(tables, ["object", "reason"]), expected);
    assert_eq!(record["checked"]["tables"]["checked"], 6);
    assert_eq!(record["checked"]["sequences"]["checked"], 2);
    assert_eq!(crate::engines::copies(&site).len(), 1);
}
