use std::collections::HashSet;

use proptest::prelude::*;
use serde_json::{Value, json};

use super::Blueprint;
use super::shape::{Role, Shape};

type Key = Vec<Option<String>>;

fn column(name: &str, kind: &str, distinct: u64, more: Value) -> Value {
    let mut column = json!({
        "name": name, "type": kind, "distinct": distinct, "lengths": [{ "share": 1, "average": 3 }],
    });
    column
        .as_object_mut()
        .unwrap()
        .extend(more.as_object().unwrap().clone());
    column
}

fn key(name: &str, role: &str, columns: &[&str]) -> Value {
    json!({ "name": name, "role": role, "columns": columns })
}

fn foreign(name: &str, columns: &[&str], table: &str, key: &[&str], distinct: u64) -> Value {
    json!({ "name": name, "role": "foreign-key", "columns": columns, "distinct": distinct,
            "references": { "table": table, "columns": key } })
}

/// Orders, their lines with a compound key, and a child of that key.
fn shop(distinct: [u64; 4]) -> Shape {
    let planted =
        json!({ "literals": [{ "value": "7", "share": 0.1 }, { "value": "2", "share": 0 }] });
    let in_orders = json!({ "literals": [
        { "value": "3", "share": 0.1 }, { "value": "7", "share": 0.1 }, { "value": "2", "share": 0 },
    ] });
    let state =
        json!({ "length": 4, "null_share": 0.5, "literals": [{ "value": "done", "share": 0.8 }] });
    let shape = json!({ "format": 1, "page_size": 8192, "tables": [
        { "name": "O", "rows": 200, "columns": [
            column("ID", "smallint", 200, in_orders),
            column("STATE", "varchar", 3, state),
            column("CODE", "char", distinct[0], json!({ "length": 2, "null_share": 0.2 })),
            column("FIRST", "smallint", distinct[1], json!({ "null_share": 0.1 })),
          ], "indices": [
            key("O1", "primary-key", &["ID"]),
            key("O2", "unique-index", &["CODE"]),
            foreign("O3", &["FIRST"], "O", &["ID"], distinct[1]),
        ] },
        { "name": "L", "rows": 900, "columns": [
            column("O", "smallint", distinct[2], planted),
            column("N", "integer", distinct[3], json!({})),
            column("DAY", "date", distinct[0], json!({})),
          ], "indices": [
            key("L1", "primary-key", &["O", "N"]),
            foreign("L2", &["O"], "O", &["ID"], distinct[2]),
            key("L3", "unique-key", &["DAY", "N"]),
        ] },
        { "name": "P", "rows": 1000, "columns": [
            column("O", "smallint", 1, json!({})),
            column("N", "integer", 1, json!({})),
            column("FLAG", "boolean", 2, json!({})),
          ], "indices": [
            foreign("P1", &["O", "N"], "L", &["O", "N"], distinct[2]),
            key("P2", "primary-key", &["FLAG", "O", "N"]),
        ] },
    ] });
    let shape: Shape = serde_json::from_value(shape).unwrap();
    shape.check().unwrap();
    shape
}

fn keys(blueprint: &Blueprint, table: &str, columns: &[String]) -> Vec<Key> {
    let mut tables = blueprint.shape.tables.iter();
    let table = tables.position(|one| one.name == table).unwrap();
    let columns = blueprint.shape.tables[table]
        .column_positions(columns)
        .unwrap();
    let key = |row| {
        columns
            .iter()
            .map(|&column| blueprint.value(table, column, row))
            .collect()
    };
    let all = (0..blueprint.tables[table].rows).map(key);
    all.filter(|key: &Key| key.iter().any(Option::is_some))
        .collect()
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(40))]

    #[test]
    fn keys_are_valid_at_any_scale_and_with_any_statistics(
        distinct in prop::array::uniform4(0..1200_u64),
        scale in 0.001..3.0_f64,
        seed: u64,
    ) {
        let shape = shop(distinct);
        let blueprint = Blueprint::new(&shape, scale, seed);
        for (table, roles) in shape.tables.iter().zip(&blueprint.roles) {
            for (index, role) in table.indices.iter().zip(roles) {
                let own = keys(&blueprint, &table.name, &index.columns);
                let different: HashSet<&Key> = own.iter().collect();
                prop_assert!(!role.is_unique() || different.len() == own.len(), "{}", index.name);
                if let Some(parent) = &index.references {
                    prop_assert_eq!(*role, Role::ForeignKey);
                    let parents: HashSet<Key> = keys(&blueprint, &parent.table, &parent.columns).into_iter().collect();
                    prop_assert!(own.iter().all(|key| parents.contains(key)), "{}", index.name);
                }
            }
        }
    }
}

#[test]
fn a_literal_gets_its_share_and_a_seed_gives_the_same_rows_everywhere() {
    let shape = shop([160, 50, 150, 6]);
    let blueprint = Blueprint::new(&shape, 1.0, 1);
    let rows_with = |column: &str, value: &str| {
        let all = keys(&blueprint, "O", &[column.to_owned()]);
        all.iter()
            .filter(|key| key[0].as_deref() == Some(value))
            .count()
    };
    assert_eq!(
        [
            rows_with("STATE", "done"),
            rows_with("ID", "7"),
            rows_with("ID", "2")
        ],
        [80, 1, 0]
    );
    // An order has room for only six lines, and the literal would need 90.
    let gap = "L.O is part of a key, so a literal of the SQL matches another share of its rows.";
    assert_eq!(blueprint.gaps(), [gap]);
    let row = |row| {
        format!(
            "{:?}\n",
            (0..4)
                .map(|column| blueprint.value(0, column, row))
                .collect::<Vec<_>>()
        )
    };
    insta::assert_snapshot!((0..6).map(row).collect::<String>());
}

#[test]
fn a_literal_keeps_its_share_at_the_start_of_a_compound_key_and_is_a_gap_later_in_it() {
    let in_most_rows = json!({ "literals": [{ "value": "1", "share": 0.9 }] });
    let in_some_rows = json!({ "literals": [{ "value": "5", "share": 0.01 }] });
    let shape = shape_of(json!([
        { "name": "T", "rows": 1000, "columns": [
            column("COMPANY", "integer", 11, in_most_rows),
            column("DOC", "integer", 900, in_some_rows),
          ], "indices": [key("T1", "primary-key", &["COMPANY", "DOC"])] },
    ]));
    let blueprint = Blueprint::new(&shape, 1.0, 1);
    let all = keys(&blueprint, "T", &shape.tables[0].indices[0].columns);
    let of_the_first = all.iter().filter(|key| key[0].as_deref() == Some("1"));
    assert_eq!(of_the_first.count(), 900);
    assert_eq!(all.iter().collect::<HashSet<_>>().len(), 1000);
    let gaps = blueprint.gaps();
    assert_eq!(gaps.len(), 1);
    assert!(gaps[0].starts_with("T.DOC is part of a key"));
}

fn shape_of(tables: Value) -> Shape {
    serde_json::from_value(json!({ "format": 1, "page_size": 8192, "tables": tables })).unwrap()
}

fn different_keys(blueprint: &Blueprint, table: &str, columns: &[&str]) -> usize {
    let columns: Vec<String> = columns.iter().map(|&name| name.to_owned()).collect();
    HashSet::<Key>::from_iter(keys(blueprint, table, &columns)).len()
}

#[test]
fn two_unique_keys_that_overlap_keep_the_rows_and_the_distinct_values() {
    let shape = shape_of(json!([
        { "name": "P", "rows": 50, "columns": [column("ID", "integer", 50, json!({}))],
          "indices": [key("P1", "primary-key", &["ID"])] },
        { "name": "L", "rows": 1000, "columns": [
            column("O", "integer", 200, json!({})),
            column("N", "integer", 5, json!({})),
            column("P", "integer", 50, json!({})),
          ], "indices": [
            key("L1", "primary-key", &["O", "N"]),
            key("L2", "unique-key", &["O", "P"]),
            foreign("L3", &["P"], "P", &["ID"], 50),
        ] },
    ]));
    let blueprint = Blueprint::new(&shape, 1.0, 1);
    assert_eq!(different_keys(&blueprint, "L", &["O", "P"]), 1000);
    assert_eq!(different_keys(&blueprint, "L", &["P"]), 50);
    assert_eq!(blueprint.gaps(), [""; 0]);
}

#[test]
fn a_plain_compound_index_keeps_a_frequent_value() {
    let mut index = key("T1", "plain", &["STATE", "WHO"]);
    index["distinct"] = json!(140);
    let shape = shape_of(
        json!([{ "name": "T", "rows": 1000, "indices": [index], "columns": [
        column("STATE", "integer", 5, json!({ "top_share": 0.95 })),
        column("WHO", "integer", 100, json!({})),
    ] }]),
    );
    let states = keys(&Blueprint::new(&shape, 1.0, 1), "T", &["STATE".to_owned()]);
    let rows_with = |state: &Key| states.iter().filter(|own| *own == state).count();
    assert_eq!(states.iter().map(rows_with).max(), Some(950));
}

#[test]
fn a_literal_is_not_made_up_again_in_another_spelling() {
    let price = json!({ "scale": 2, "lengths": [{ "share": 1, "average": 1 }],
        "literals": [{ "value": "5", "share": 0.001 }] });
    let shape = shape_of(json!([{ "name": "T", "rows": 1000,
        "columns": [column("P", "integer", 1000, price)],
        "indices": [key("T1", "primary-key", &["P"])] }]));
    let prices = keys(&Blueprint::new(&shape, 1.0, 1), "T", &["P".to_owned()]);
    let mut prices = prices.into_iter().flatten().flatten();
    assert!(prices.clone().any(|price| price == "5") && !prices.any(|price| price == "5.00"));
}

#[test]
fn a_narrow_foreign_key_and_lost_nulls_are_gaps() {
    let long = json!({ "length": 20, "lengths": [{ "share": 1, "average": 7 }] });
    let shape = shape_of(json!([
        { "name": "P", "rows": 3, "columns": [column("CODE", "varchar", 3, long)],
          "indices": [key("P1", "primary-key", &["CODE"])] },
        { "name": "C", "rows": 12, "columns": [
            column("CODE", "varchar", 3, json!({ "length": 3 })),
            column("N", "integer", 4, json!({ "null_share": 0.5 })),
          ], "indices": [
            foreign("C1", &["CODE"], "P", &["CODE"], 3),
            key("C2", "unique-key", &["CODE", "N"]),
        ] },
    ]));
    let expected = [
        "C1 is a plain index, and no key.",
        "C.N is part of a key, so it has no NULLs.",
    ];
    assert_eq!(Blueprint::new(&shape, 1.0, 1).gaps(), expected);
}
