//! Shapes, twins, and bundles that carry them.

use std::fs;
use std::io::Read;

use serde_json::Value;

use crate::support::{Finish, Site, UNDER_WINE, assert_holds, number};

const SCHEMAS: [(&str, &str, &str); 3] = [
    (
        "ledger",
        include_str!("twins/ledger.sql"),
        "select e.line from entry e join account a on a.id = e.account where e.state = ? and a.id = ?;",
    ),
    (
        "people",
        include_str!("twins/people.sql"),
        "select code from person where town = ? and postcode = ? order by score desc;",
    ),
    (
        "archive",
        include_str!("twins/archive.sql"),
        "select d.id from document d join folder f on f.id = d.folder where f.parent = ?;",
    ),
];

#[track_caller]
fn assert_close(twin: &Value, original: &Value, field: &str) {
    let ratio = number(twin, field).max(1.0) / number(original, field).max(1.0);
    let name = &original["name"];
    assert!(
        (0.9..=1.1).contains(&ratio),
        "{field} of {name}: {} and {}",
        twin[field],
        original[field]
    );
}

fn shape_of(site: &Site, source: &str) -> Value {
    site.fblab(&["shape", source, "--keep-names"])
        .exits(0)
        .json()
}

fn each<'a>(value: &'a Value, list: &str) -> impl Iterator<Item = &'a Value> {
    value[list].as_array().unwrap().iter()
}

#[test]
fn a_twin_has_the_pages_the_keys_and_the_plans_of_three_unlike_schemas() {
    let site = Site::without_counters();
    let firebird = site.firebird("3.0.14");
    for (name, script, query) in SCHEMAS {
        firebird.create(&format!("{name}.fdb"), script);
        firebird.back_up(&format!("{name}.fdb"), &format!("{name}.fbk"));
        let shape = shape_of(&site, &format!("{name}.fbk"));
        site.write("shape.json", shape.to_string());
        site.write("q.sql", query);
        let matrix = format!(
            "engines: 3.0.14\ncache: warm\noperations: [validate, backup, {{ sql: q.sql }}]\n\
             databases: [{name}.fbk, {{ generate: {{ like: shape.json }} }}]"
        );
        site.lab(&matrix, name).exits(0).says(&["twin is a twin"]);

        let results = site.results(name);
        let runs = results.runs();
        let (originals, twins) = runs.split_at(runs.len() / 2);
        for (twin, original) in twins.iter().zip(originals) {
            assert_eq!(
                twin["statements"][0]["plan"],
                original["statements"][0]["plan"]
            );
            if !UNDER_WINE && original["operation"] != "q" {
                assert_close(twin, original, "engine_reads");
            }
        }
        assert!(originals[2]["statements"][0]["plan"].is_string());

        let key = results.list("copies")[1]["cache_key"].as_str().unwrap();
        let copy = crate::engines::copies(&site)
            .into_iter()
            .find(|file| file.to_string_lossy().contains(&key[..16]));
        fs::copy(copy.unwrap(), site.path("twin.fdb")).unwrap();
        let built = shape_of(&site, "twin.fdb");
        for (twin, original) in each(&built, "tables").zip(each(&shape, "tables")) {
            assert_eq!(twin["rows"], original["rows"]);
            assert_close(twin, original, "data_pages");
            assert_close(twin, original, "blob_pages");
            for original in each(original, "indices") {
                let twin = each(twin, "indices")
                    .find(|one| one["name"] == original["name"])
                    .unwrap();
                assert_eq!(
                    [&twin["role"], &twin["depth"]],
                    [&original["role"], &original["depth"]]
                );
                assert_close(twin, original, "distinct");
            }
        }
    }
}

fn whole_text(zip: &std::path::Path) -> String {
    let mut zip = zip::ZipArchive::new(fs::File::open(zip).unwrap()).unwrap();
    let mut text = String::new();
    for index in 0..zip.len() {
        zip.by_index(index)
            .unwrap()
            .read_to_string(&mut text)
            .unwrap();
    }
    text.to_uppercase()
}

#[test]
fn a_regression_of_private_data_travels_in_a_bundle_with_none_of_its_values() {
    const PRIVATE: &str =
        "create table xyzzy_pay (xyzzy_id int default 987654321 check (xyzzy_id <> 987654321), \
        xyzzy_who varchar(20), state varchar(12));
        create index xyzzy_index on xyzzy_pay (xyzzy_who);
        create view xyzzy_view as select * from xyzzy_pay;
        comment on table xyzzy_pay is 'xyzzy';
        create role clerks;
        grant select on note to clerks;
        grant select on line to clerks;
        grant clerks to anna;
        commit;
        insert into xyzzy_pay values (987654320, 'xyzzy', 'xyzzy');
        update note set state = 'xyzzy' where id = 7;";
    let site = Site::without_counters();
    let firebird = site.firebird("3.0.14");
    firebird.create(
        "shop.fdb",
        &format!("{}\n{PRIVATE}", include_str!("twins/outer-join.sql")),
    );
    firebird.back_up("shop.fdb", "shop.fbk");
    site.write(
        "q.sql",
        "select l.id from line l left join note n on n.id = l.note_id where l.amends = 4711 and n.state = 'done';\nselect count(*) from note where state = 'Новый';",
    );
    let matrix = "engines: [3.0.14, 5.0.4]\ndatabases: '*.fbk'\ncache: warm\n\
        operations: { sql: q.sql, user: anna, role: clerks }";
    site.lab(matrix, "lab")
        .arg("--fail-on=plan-changed")
        .exits(1);

    site.bare(&["bundle", "lab", "--with-sql"]).exits(0).says(&[
        "has its twin",
        "as SYSDBA",
        "default or identity",
        "beyond ASCII",
    ]);
    let text = whole_text(&site.path("bundle.zip"));
    assert!(!text.contains("XYZZY") && !text.contains("98765432"));
    assert_holds(&text, &["\"VALUE\": \"DONE\"", "\"FORMAT\": 3"]);

    site.write(
        "elsewhere/bundle.zip",
        fs::read(site.path("bundle.zip")).unwrap(),
    );
    let replay = || {
        let mut replay = site.fblab(&["replay", "bundle.zip", "--allow-sql"]);
        replay.current_dir(site.path("elsewhere"));
        replay
    };
    let replayed = replay().args(["--format", "json"]).exits(0).json();
    assert_holds(
        &replayed["comparisons"][0]["confirmed"].to_string(),
        &["plan-changed"],
    );
    replay()
        .args(["--size", "1GB", "--dry-run"])
        .exits(0)
        .prints(&["generated like"]);

    // The lab's copy is enough.
    fs::remove_file(site.path("shop.fbk")).unwrap();
    site.bare(&["bundle", "lab", "--out", "later.zip"])
        .exits(0)
        .says(&["has its twin"]);

    fs::remove_dir_all(site.path("work")).unwrap();
    site.bare(&["bundle", "lab", "--out", "generic.zip"])
        .exits(0)
        .says(&["has no twin"]);
}

#[test]
fn the_types_of_firebird_4_have_a_shape_without_their_values_and_a_twin() {
    let site = Site::without_counters();
    let firebird = site.firebird("5.0.4");
    firebird.create(
        "new.fdb",
        "create table t (a decfloat(16), b decfloat(34), c timestamp with time zone, \
         d time with time zone, e numeric(30, 4), f time, g float);
         create index partial on t (a) where b = 1;
         commit;
         insert into t values (7, 1.5, '2020-01-01 00:00 +01:00', '10:00 +02:00', -3.5, '10:00', 0.5);",
    );
    let shape = shape_of(
        &site,
        firebird.back_up("new.fdb", "new.fbk").to_str().unwrap(),
    );
    assert_eq!(
        shape["tables"][0]["columns"][0]["lengths"][0]["average"],
        1.0
    );
    assert_eq!(shape["left_out"][0]["names"][0], "PARTIAL");
    let matrix = "databases: { generate: { like: new.fbk, scale: 5000% } }\noperations: validate\n";
    site.lab(&format!("{matrix}engines: 5.0.4"), "lab").exits(0);
    assert_eq!(site.results("lab").column("copies", "records"), [50]);
}
