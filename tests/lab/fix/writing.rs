//! The scripts of `fblab fix`, applied with the real isql and gbak.

use std::fs;

use serde_json::Value;

use super::by_hand::{answers, apply, upgrade};
use super::{lines, record_of, serious};
use crate::fixtures::fault;
use crate::support::{Finish, Site, assert_holds};

const QUERIES: &str = "
    select id, cast(code as varchar(20)) code, cast(mark as varchar(20)) mark, opened, label from article order by id;
    select * from places order by id;
    select * from month_end;
    select * from stamp_length;
    select * from first_place;
    select * from billing.due(1);
    select billing.stamp() from rdb$database;
    select * from is_today;
    select * from open_year;
    select * from open_branch;
    insert into visit (id) values (1) returning char_length(clock) as clock;
    insert into article (id, code, \"LOCAL\") values (3, 'c', 'here') returning opened;
    update article set code = 'd' where id = 3;
    select char_length(stamp) from journal;
    rollback;";

const SOURCES: &str = "
    select rdb$procedure_source from rdb$procedures order by rdb$procedure_name;
    select rdb$trigger_source from rdb$triggers where rdb$trigger_source is not null order by 1;
    select rdb$view_source from rdb$relations where rdb$view_source is not null;
    select rdb$package_header_source, rdb$package_body_source from rdb$packages;
    select rdb$default_source, rdb$computed_source from rdb$fields
      where rdb$default_source is not null or rdb$computed_source is not null order by rdb$field_type;";

/// All that an ALTER could lose.
const ATTRIBUTES: &str = "
    show comments; show grants;
    select rdb$procedure_name, rdb$owner_name from rdb$procedures order by 1;
    select rdb$trigger_name, rdb$trigger_sequence, rdb$trigger_inactive from rdb$triggers
      where rdb$system_flag = 0 order by 1;
    select rdb$parameter_name, rdb$null_flag, rdb$collation_id, rdb$default_source, rdb$description
      from rdb$procedure_parameters order by rdb$procedure_name, rdb$parameter_type, rdb$parameter_number;
    select rdb$argument_name, rdb$collation_id, rdb$description from rdb$function_arguments
      order by rdb$function_name, rdb$argument_position;
    select octet_length(rdb$description) from rdb$functions order by rdb$function_name;
    select rdb$description from rdb$procedures order by rdb$procedure_name;";

fn in_win1251(text: &str) -> Vec<u8> {
    encoding_rs::WINDOWS_1251.encode(text).0.into_owned()
}

fn script_of(site: &Site, name: &str) -> String {
    let bytes = fs::read(site.path("out").join(name)).unwrap();
    encoding_rs::WINDOWS_1251.decode(&bytes).0.into_owned()
}

/// Has `shop.fdb`, and its scripts in `out`.
fn shop() -> Site {
    Site::shared("fix", |site| {
        let creation =
            "set names win1251; create database 'shop.fdb' default character set win1251;";
        site.write(
            "shop.sql",
            in_win1251(&[creation, include_str!("shop.sql")].join("\n")),
        );
        site.firebird("3.0.14")
            .succeeds("isql", &["-q", "-bail", "-i", "shop.sql"]);
        site.write("application.sql", include_str!("application.sql"));
        let options = ["--sql", "application.sql", "--user", "CLERK"];
        record_of(site, "fix", "shop.fdb", &options, 1);
    })
}

fn copy_of_the_shop(site: &Site, name: &str) {
    fs::copy(site.path("shop.fdb"), site.path(name)).unwrap();
}

fn steps_in(record: &Value, script: &str) -> Vec<String> {
    let steps = lines(
        &record["fixes"][0]["steps"],
        &["script", "object", "change"],
    );
    let own = steps.iter().filter_map(|step| step.strip_prefix(script));
    own.map(|step| step.trim().to_owned()).collect()
}

#[test]
fn the_mended_database_gives_the_answers_of_production() {
    let site = shop();
    let three = site.firebird("3.0.14");
    copy_of_the_shop(&site, "production.fdb");
    copy_of_the_shop(&site, "mended.fdb");
    let five = upgrade(&site, "mended.fdb");
    let expected = answers(&three, "production.fdb", QUERIES);
    assert!(expected.contains(&"Счёт".to_owned()), "{expected:?}");
    assert_eq!(answers(&five, "new.fdb", QUERIES), expected);
    assert_eq!(answers(&three, "mended.fdb", QUERIES), expected);

    // An ordinary user may not connect with -nodbtriggers.
    let as_the_clerk = |sql: &str| {
        site.write("clerk.sql", format!("connect 'new.fdb' user clerk; {sql}"));
        five.succeeds("isql", &["-q", "-bail", "-i", "clerk.sql"]);
    };
    as_the_clerk("execute procedure add_note('a');");
    apply(&five, "review.sql", "new.fdb", 0);
    apply(&five, "review.sql", "new.fdb", 0);
    as_the_clerk(
        "execute procedure add_note('a'); insert into journal (note) values ('b') returning id;",
    );
}

#[test]
fn only_what_is_proven_runs_on_production() {
    let site = shop();
    let record: Value = serde_json::from_str(&site.read("out/check.json")).unwrap();
    let review = ["JOURNAL returning-rights", "STAMP_LENGTH time-zone-text"];
    assert_eq!(steps_in(&record, "review.sql"), review);
    let left = [
        "5.0.4 STAMP_LENGTH breaks remains",
        "5.0.4 application.sql:2 breaks remains",
        "5.0.4 application.sql:3 breaks remains",
    ];
    assert_eq!(serious(&record), left);
    let fix = script_of(&site, "fix.sql");
    let kept = [
        "set names WIN1251;",
        "-- Метка времени, with a ^ and a '",
        "  stamp   = LOCALTIMESTAMP;   /* stays 24 long */",
        "    stamp = current_timestamp;",
        "  select count(*) from no_rows where ends > '2020-01-01 10:30' and note <> '2020-01-01 10.45' into n;",
    ];
    for line in kept {
        assert!(fix.lines().any(|own| own == line), "{line} is not in {fix}");
    }
    assert_holds(
        &site.read("out/firebird.conf"),
        &["DataTypeCompatibility = 3.0"],
    );
    assert_holds(
        &site.read("out/check.md"),
        &["select \"LOCAL\" from article order by id"],
    );
}

#[test]
fn objects_keep_their_attributes_and_get_their_sources_back() {
    let site = shop();
    let three = site.firebird("3.0.14");
    copy_of_the_shop(&site, "undone.fdb");
    let state = |queries| answers(&three, "undone.fdb", queries);
    let (attributes, sources) = (state(ATTRIBUTES), state(SOURCES));
    apply(&three, "fix.sql", "undone.fdb", 0);
    assert_ne!(state(SOURCES), sources);
    apply(&three, "undo.sql", "undone.fdb", 0);
    apply(&three, "undo.sql", "undone.fdb", 0);
    assert_eq!(state(ATTRIBUTES).join(" "), attributes.join(" "));
    assert_eq!(state(SOURCES), sources);
    assert_holds(
        &script_of(&site, "undo.sql"),
        &["ARTICLE.MARK stays wider. SQL cannot undo that"],
    );
    apply(&three, "fix.sql", "undone.fdb", 0);
}

#[test]
fn a_database_that_has_drifted_is_refused_before_any_change() {
    let site = shop();
    let three = site.firebird("3.0.14");
    let month_end = "as\nbegin\n  d = last_day(date '2024-02-03');\n  suspend;\nend";
    let first_of =
        "alter function first_of(a surname, b surname collate win1251, c type of surname, n int)
        returns varchar(20) deterministic as declare window int; begin return 'BA'; end";
    let of_the_function = [
        (" deterministic", ""),
        ("n int", "n numeric(9, 0)"),
        (" collate win1251", ""),
        ("type of ", ""),
        ("(20)", "(20) collate pxw_cyrl"),
        ("'BA'", "'AQ'"),
    ]
    .map(|(old, new)| (first_of.replace(old, new), "FIRST_OF is not"));
    let drifts = [
        (
            "alter table article alter mark type varchar(2) character set unicode_fss".to_owned(),
            "ARTICLE.MARK is not",
        ),
        (
            "alter table article drop constraint has_a_place^
             alter table no_rows add constraint has_a_place check (local <> '')"
                .to_owned(),
            "HAS_A_PLACE is not",
        ),
        (
            "comment on function billing.secret is 'New'".to_owned(),
            "has a new description",
        ),
        (
            format!(
                "alter procedure month_end returns (d date) {}",
                month_end.replace("03", "04")
            ),
            "MONTH_END is not",
        ),
        (
            format!("alter procedure month_end returns (d timestamp) {month_end}"),
            "MONTH_END is not",
        ),
        (
            "drop trigger article_stamp".to_owned(),
            "ARTICLE_STAMP is not",
        ),
        (
            "update article set mark = 'abcdef'".to_owned(),
            "ARTICLE.MARK now has longer values",
        ),
    ];
    for (drift, message) in drifts.into_iter().chain(of_the_function) {
        copy_of_the_shop(&site, "drifted.fdb");
        three.change("drifted.fdb", &format!("set term ^; {drift}^ commit^"));
        let sources = answers(&three, "drifted.fdb", SOURCES);
        apply(&three, "fix.sql", "drifted.fdb", 1).says(&[message, "Nothing was changed."]);
        assert_eq!(answers(&three, "drifted.fdb", SOURCES), sources);
    }
}

#[test]
fn a_connection_that_would_lose_letters_is_refused() {
    let site = shop();
    copy_of_the_shop(&site, "plain.fdb");
    let mut isql = site
        .firebird("3.0.14")
        .tool("isql", &["-i", "out/fix.sql", "plain.fdb"]);
    isql.exits(1).says(&["Start isql with -ch WIN1251."]);
}

#[test]
fn returning_gets_its_grants() {
    let site = Site::without_counters();
    site.firebird("3.0.14")
        .create("shop.fdb", &fault("returning-right/build.sql"));
    site.write("q.sql", fault("returning-right/q.sql"));
    record_of(
        &site,
        "fix",
        "shop.fdb",
        &["--user", "CLERK", "--sql", "q.sql"],
        1,
    );
    let [fix, review] = ["fix.sql", "review.sql"].map(|name| script_of(&site, name));
    assert_holds(
        &fix,
        &["grant select on \"LOGBOOK\" to procedure \"ADD_LOG\""],
    );
    assert_holds(&review, &["grant select on \"LOGBOOK\" to user \"CLERK\""]);
    assert!(!fix.contains("CLERK"), "{fix}");
}

#[test]
fn names_and_texts_stay_as_they_are() {
    let site = Site::without_counters();
    let three = site.firebird("3.0.14");
    let name = "\"a^ */ \"\"'\ndrop table t;\"";
    let body = "returns (n int, t varchar(9)) as declare s varchar(24); begin s = current_timestamp; n = char_length(s);";
    // In NONE, the source gets `?` for each byte that is not ASCII.
    three.create(
        "shop.fdb",
        &format!(
            "create table t (id int); set term #;
             create procedure {name} {body} t = '^^ --'; suspend; end#
             create procedure lost_letters {body} t = 'é'; suspend; end#
             execute block as begin
               execute statement 'create procedure line_end {body} t = ''a' || ascii_char(13)
                 || ascii_char(10) || 'b''; suspend; end';
               execute statement 'create procedure declared returns (n int) as declare window int;
                 declare t varchar(9) = ''a' || ascii_char(13) || ascii_char(10) || 'b'';
                 begin n = char_length(t || iif(1 = 0, ''a' || ascii_char(13) || ''', '''')); suspend; end';
             end#
             commit#"
        ),
    );
    let queries = format!(
        "select * from {name}; select n, octet_length(t) from line_end; select * from declared; select * from t;"
    );
    let expected = answers(&three, "shop.fdb", &queries);
    let record = record_of(&site, "fix", "shop.fdb", &[], 1);
    assert_eq!(serious(&record), ["5.0.4 LOST_LETTERS breaks remains"]);
    assert_holds(
        &script_of(&site, "review.sql"),
        &["does not have the texts of its compiled code"],
    );
    let five = upgrade(&site, "shop.fdb");
    assert_eq!(answers(&five, "new.fdb", &queries), expected);
}

#[test]
fn dialect_1_gets_new_names_for_its_variables() {
    let site = Site::without_counters();
    let three = site.firebird("3.0.14");
    three.isql(
        "set sql dialect 1; create database 'shop.fdb'; create table place (local int); set term ^;
         create procedure ratio (part numeric(15, 2) = 1) returns (n double precision, since date) as
           declare window int = 4;
         begin n = part / window; since = '2024-03-05'; suspend; end^
         create procedure quoted returns (n int, since date) as begin
           execute statement (\"select 1 from rdb$database window where 'a' = :local\") (local := 'a') into n;
           since = \"2020-01-01 10.30\"; suspend;
         end^
         create procedure places returns (n int) as begin select max(local) from place into n; suspend; end^
         commit^",
    );
    let queries = "select * from ratio; select * from ratio(2.5); select * from quoted;";
    let expected = answers(&three, "shop.fdb", queries);
    let record = record_of(&site, "fix", "shop.fdb", &[], 1);
    let steps = [
        "QUOTED reserved-word",
        "QUOTED time-text-separators",
        "RATIO reserved-word",
    ];
    assert_eq!(steps_in(&record, "fix.sql"), steps);
    let left = [
        "5.0.4 PLACE.LOCAL breaks remains",
        "5.0.4 PLACES breaks-on-alter remains",
    ];
    assert_eq!(serious(&record), left);
    let five = upgrade(&site, "shop.fdb");
    assert_eq!(answers(&five, "new.fdb", queries), expected);
}

#[test]
fn an_edit_that_changes_a_result_is_taken_back() {
    let site = Site::without_counters();
    // The source no longer says what the compiled code does: `*` now has one more column.
    site.firebird("3.0.14").create(
        "shop.fdb",
        "create table t (a int); set term ^;
         create procedure stamps returns (n int) as declare s varchar(24); begin
           s = current_timestamp;
           select count(*) from (select distinct * from t) into n; suspend;
         end^
         set term ;^ commit; alter table t add b int; commit;
         insert into t values (1, 1); insert into t values (1, 2); commit;",
    );
    let record = record_of(&site, "fix", "shop.fdb", &[], 1);
    assert_eq!(serious(&record), ["5.0.4 STAMPS breaks remains"]);
    assert_holds(&script_of(&site, "fix.sql"), &["It has nothing to do."]);
    let review = script_of(&site, "review.sql");
    assert_holds(&review, &["brought a new problem in STAMPS"]);
    assert!(!review.contains("alter procedure"), "{review}");
}

const KEYS: &str = "
    create domain code varchar(3) character set unicode_fss;
    create table parent (kind int not null, code code not null, primary key (kind, code));
    create table child (kind int, code varchar(4) character set unicode_fss,
      constraint of_a_parent foreign key (kind, code) references parent on update cascade);
    create table other (code code constraint one_code unique using descending index by_code);
    comment on index by_code is 'It''s sorted';
    commit;
    insert into parent values (1, 'abcdef');
    insert into child values (1, 'abcdef');
    commit;
    create view codes as select code from parent;
    create view clock as select current_timestamp moment from parent;
    create view clock_length as select char_length(moment) n from clock;
    set term ^;
    create procedure first_code returns (code varchar(3) character set unicode_fss) as
      begin select code from parent into code; suspend; end^
    create procedure stamp (text varchar(24) = current_timestamp) returns (n int) as
      begin n = char_length(text); suspend; end^
    set term ;^
    commit;";

#[test]
fn a_key_is_widened_with_its_foreign_keys_and_code_that_reads_long_values_is_checked() {
    let site = Site::without_counters();
    let three = site.firebird("3.0.14");
    three.create("shop.fdb", KEYS);
    let record = record_of(&site, "fix", "shop.fdb", &[], 1);
    let mut problems = lines(&record["problems"], &["object", "change", "with_the_fix"]);
    problems.retain(|line| !line.contains(" - "));
    let remaining = [
        "FIRST_CODE unicode-fss-length uncovered",
        "STAMP time-zone-text remains",
    ];
    assert_eq!(problems, remaining);
    let steps = [
        "CHILD.CODE unicode-fss-length",
        "CLOCK time-zone-text",
        "PARENT.CODE unicode-fss-length",
    ];
    assert_eq!(steps_in(&record, "fix.sql"), steps);

    for drift in [
        "alter table child drop constraint of_a_parent",
        "create table late (code code references other (code))",
        "alter table child drop constraint of_a_parent; alter table child
           add constraint of_a_parent foreign key (kind, code) references parent on delete cascade",
    ] {
        copy_of_the_shop(&site, "drifted.fdb");
        three.isql(&format!("connect 'drifted.fdb'; {drift}; commit;"));
        let refusal = apply(&three, "fix.sql", "drifted.fdb", 1);
        assert_holds(&refusal.stderr, &["is not the one that this script"]);
    }

    let rules = "show comments; show index;
        select rdb$constraint_name, rdb$index_name from rdb$relation_constraints
          where rdb$relation_name not starting with 'RDB$' order by 1;
        update parent set code = 'xyz'; select cast(code as varchar(9)) from child; rollback;";
    let before = answers(&three, "shop.fdb", rules);
    let five = upgrade(&site, "shop.fdb");
    assert_eq!(answers(&three, "shop.fdb", rules), before);
    let long = answers(
        &five,
        "new.fdb",
        "select * from codes; select code from child;",
    );
    assert_eq!(long, ["CODE", "abcdef", "CODE", "abcdef"]);
}

/// A database of 3.0 with 4.0 as the baseline stands in for one of 2.5.
#[test]
fn with_no_old_engine_all_fixes_are_for_after_the_restore() {
    let site = Site::without_counters();
    let three = site.firebird("3.0.14");
    three.create(
        "shop.fdb",
        "set term ^; create procedure p returns (n int) as declare local int = 1; begin n = local; suspend; end^ commit^",
    );
    three.back_up("shop.fdb", "shop.fbk");
    let arguments = [
        "fix", "shop.fbk", "4.0.7", "5.0.4", "--out", "out", "--format", "json",
    ];
    let record = site.fblab(&arguments).exits(0).json();
    assert_eq!(steps_in(&record, "fix-after.sql"), ["P reserved-word"]);
    assert_holds(
        &script_of(&site, "fix.sql"),
        &["has no old engine to prove a fix on"],
    );
    assert_holds(
        &script_of(&site, "fix-after.sql"),
        &["after the restore. fblab cannot run"],
    );
}
