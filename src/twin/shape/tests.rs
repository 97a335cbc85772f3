use serde_json::{Value, json};

use super::Shape;

fn sound() -> Value {
    json!({ "format": 1, "page_size": 8192, "tables": [{
        "name": "PAY",
        "rows": 10,
        "columns": [
            { "name": "ID", "type": "integer" },
            { "name": "BOSS", "type": "integer" },
            { "name": "NOTE", "type": "varchar", "length": 9, "charset": "UTF8", "null_share": 0 },
        ],
        "indices": [
            { "name": "PAY_KEY", "role": "primary-key", "columns": ["ID"] },
            { "name": "PAY_BOSS", "role": "foreign-key", "columns": ["BOSS"],
              "references": { "table": "PAY", "columns": ["ID"] } },
        ],
    }], "left_out": [{ "kind": "view", "count": 1, "names": ["PAY_VIEW"] }] })
}

#[test]
fn a_strangers_shape_is_held_to_its_limits() {
    let faults = [
        ("/format", json!(3)),
        ("/page_size", json!(7)),
        ("/tables/0/name", json!("a\u{1b}[31m")),
        ("/tables/0/rows", json!(u64::MAX)),
        ("/tables/0/columns/1/name", json!("ID ")),
        (
            "/tables/0/columns/2/type",
            json!("integer); drop table t; --"),
        ),
        ("/tables/0/columns/2/charset", json!("utf8 default 'x'")),
        ("/tables/0/columns/2/length", json!(0)),
        ("/tables/0/columns/2/null_share", json!(1.5)),
        ("/tables/0/indices/0/columns/0", json!("GONE")),
        ("/tables/0/indices/1/references/table", json!("GONE")),
    ];
    Shape::parse(&sound().to_string()).unwrap();
    for (place, value) in faults {
        let mut shape = sound();
        *shape.pointer_mut(place).unwrap() = value;
        assert!(Shape::parse(&shape.to_string()).is_err(), "{place}");
    }
}

#[test]
fn only_the_names_that_are_asked_for_stay() {
    let mut shape = Shape::parse(&sound().to_string()).unwrap();
    shape.replace_names(&["NOTE", "COLUMN_1"].map(str::to_owned).into());
    shape.check().unwrap();
    let json = shape.to_json().unwrap();
    assert!(
        !json.contains("PAY") && !json.contains("BOSS") && !json.contains("COLUMN_1"),
        "{json}"
    );
    assert!(json.contains("NOTE"));
}
