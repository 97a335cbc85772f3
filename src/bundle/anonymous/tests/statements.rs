//! Listings and inspections keep what the analysis needs, and nothing of the user's.

use serde_json::{Value, json};

use crate::analysis::fixtures::two;
use crate::analysis::is_same_plan;
use crate::bundle::anonymous::aliases::{Aliases, HIDDEN};
use crate::bundle::anonymous::lab::anonymise_lab;
use crate::bundle::anonymous::statements::{SqlText, anonymise_inspection, anonymise_listing};
use crate::bundle::anonymous::text::anonymise_plan;
use crate::firebird::statement::WireType;
use crate::results::{
    CaseKey, DatabaseRecord, InspectedStatement, Inspection, LabRecord, ListedStatement, Listing,
    RemedyTry, StatementResult, TypeChange,
};

/// Every text starts with `Zq`, and goes on with what it is: a name, SQL, or data.
fn planted_lab() -> LabRecord {
    let side = json!({
        "rows": 2,
        "fetches": 9,
        "plan": "PLAN (ZqName_table INDEX (ZqName_index))",
        "error": "ZqData",
        "tables": [{ "table": "ZqName_table", "natural": 3, "indexed": 4 }],
    });
    let inspection = json!({
        "database": "ZqName_database",
        "operation": "ZqName_script",
        "engine": "ZqName_new",
        "baseline": "ZqName_old",
        "fault": "ZqData",
        "statements": [{
            "line": 7,
            "baseline": side,
            "engine": side,
            "result": "other-values",
            "change": { "name": "ZqData", "cause": "ZqData", "remedy": "ZqData" },
            "difference": { "columns": ["ZqData"], "baseline": ["ZqData"], "engine": ["ZqData"] },
            "type_changes": [
                { "column": "ZqName_column", "baseline": "ZqData", "engine": "BIGINT ZqData" },
            ],
            "follows": [5],
            "remedies": [
                { "setting": "ZqData", "helped": true, "brought_back": ["plan"] },
                { "setting": "ZqData = 1", "fetches": 8, "side_effects": 6 },
                { "setting": "OuterJoinConversion = ZqData" },
                { "setting": "TempCacheLimit = 1 ZqData" },
            ],
        }],
    });
    let listing = json!({
        "operation": "ZqName_script",
        "engines": ["ZqName_old", "ZqName_new"],
        "statements": [{ "line": 7, "digest": "ZqData_digest", "sql": "ZqSql" }],
    });
    let mut lab = two(&[1.0]);
    lab.inspections = vec![serde_json::from_value(inspection).unwrap()];
    lab.listings = vec![serde_json::from_value(listing).unwrap()];
    lab.databases.push(DatabaseRecord {
        prepared: Some("ZqSql_digest".into()),
        ..DatabaseRecord::default()
    });
    let run = &mut lab.runs[0];
    run.engine = "ZqName_new".into();
    run.case.database = "ZqName_database".into();
    run.case = CaseKey::new(&run.case.database, "ZqName_script", run.case.cache);
    run.statements = vec![StatementResult {
        digest: "ZqData_digest".into(),
        plan: side["plan"].as_str().map(String::from),
        error: Some("ZqData".into()),
        ..StatementResult::default()
    }];
    lab
}

#[test]
fn data_never_stays_and_names_and_sql_only_on_request() {
    for keeps_names in [false, true] {
        for (sql_text, has_sql) in [(SqlText::LeftOut, false), (SqlText::Included, true)] {
            let lab = anonymise_lab(&planted_lab(), sql_text, &mut Aliases::new(keeps_names));
            let json = serde_json::to_string(&lab).unwrap();
            assert!(!json.contains("ZqData"), "{json}");
            assert_eq!(json.contains("ZqName"), keeps_names, "{json}");
            assert_eq!(json.contains("ZqSql"), has_sql, "{json}");
        }
    }
}

#[test]
fn a_known_change_keeps_its_name_and_loses_the_word_that_it_quotes() {
    let mut lab = planted_lab();
    let change = lab.inspections[0].statements[0].change.as_mut().unwrap();
    change.name = Some("reserved-word".to_owned());
    let lab = anonymise_lab(&lab, SqlText::LeftOut, &mut Aliases::new(false));
    let change = lab.inspections[0].statements[0].change.as_ref().unwrap();
    assert_eq!(
        change.sentence(),
        "(hidden) is now a reserved word (`reserved-word`)."
    );
}

#[test]
fn names_have_the_aliases_of_the_runs_and_the_figures_stay() {
    let lab = anonymise_lab(&planted_lab(), SqlText::LeftOut, &mut Aliases::new(false));
    let run = &lab.runs[0];
    let listing = &lab.listings[0];
    let inspection = &lab.inspections[0];
    assert_eq!(listing.operation, run.case.operation);
    assert_eq!(listing.engines, [inspection.baseline.as_str(), &run.engine]);
    assert_eq!(listing.statements[0].digest, run.statements[0].digest);
    assert_eq!(inspection.database, run.case.database);
    assert_eq!(inspection.operation, run.case.operation);
    assert_eq!(inspection.engine, run.engine);

    let statement: Value = serde_json::to_value(&inspection.statements[0]).unwrap();
    let side = json!({
        "rows": 2,
        "fetches": 9,
        "plan": "PLAN (name-1 INDEX (name-2))",
        "error": HIDDEN,
        "tables": [{ "table": "name-1", "natural": 3, "indexed": 4 }],
    });
    assert_eq!(statement["engine"], side);
    assert_eq!(statement["engine"]["plan"], json!(run.statements[0].plan));
    assert_eq!(statement["follows"], json!([5]));
    assert_eq!(statement["type_changes"][0]["column"], "column-1");
    assert_eq!(statement["remedies"][0]["brought_back"], json!(["plan"]));
}

#[test]
fn the_types_and_remedies_that_fblab_writes_stay() {
    let mut types = vec!["absent".to_owned(), "EXECUTE PROCEDURE".to_owned()];
    for code in (440..600).chain(32_740..=i16::MAX) {
        for scale in [0, -2] {
            let wire_type = WireType {
                code,
                scale,
                subtype: -1,
                bytes: 32_765,
            };
            types.push(wire_type.in_sql());
        }
    }
    let type_changes = types.into_iter().map(|name| TypeChange {
        column: None,
        baseline: name.clone(),
        engine: name,
    });
    let settings = [
        "OuterJoinConversion = false",
        "DataTypeCompatibility = 3.0",
        RemedyTry::FRESH_STATISTICS,
    ];
    let remedies = settings.map(|setting| RemedyTry {
        setting: setting.into(),
        ..RemedyTry::default()
    });
    let private = Inspection {
        statements: vec![InspectedStatement {
            type_changes: type_changes.collect(),
            remedies: remedies.into(),
            ..InspectedStatement::default()
        }],
        ..Inspection::default()
    };
    let public = anonymise_inspection(&private, &mut Aliases::new(false));
    assert_eq!(public.statements, private.statements);
}

#[test]
fn plans_are_equal_after_anonymising_only_if_they_were_before() {
    let plans = [
        "PLAN (Zq lines NATURAL)\nPLAN (Zq INDEX (Zq1))",
        "-- line 2, column 9\nPLAN (Zq lines NATURAL)\n-- line 3, column 5\nPLAN (Zq INDEX (Zq1))",
        "-- line 4, column 1\nPLAN (Zq lines NATURAL)\n-- line 5, column 5\nPLAN (Zq INDEX (Zq1))",
        "PLAN (\"PUBLIC\".\"Zq lines\" NATURAL)\nPLAN (\"Zq\" INDEX (\"PUBLIC\".\"Zq1\"))",
        "PLAN (Zq lines NATURAL)\nPLAN (Zq INDEX (Zq2))",
    ];
    let mut aliases = Aliases::new(false);
    for first in plans {
        for second in plans {
            let public = [first, second].map(|plan| anonymise_plan(plan, &mut aliases));
            assert!(!public[0].contains("Zq"), "{public:?}");
            assert_eq!(
                is_same_plan(&public[0], &public[1]),
                is_same_plan(first, second),
                "{public:?}"
            );
        }
    }
}

/// A search through all earlier aliases would take minutes here.
#[test]
fn a_long_listing_keeps_every_statement_in_its_order() {
    const STATEMENTS: usize = 200_000;
    let statements = (1..=STATEMENTS).map(|line| ListedStatement {
        line,
        digest: format!("{line:016x}"),
        sql: None,
        group: None,
    });
    let private = Listing {
        statements: statements.collect(),
        ..Listing::default()
    };
    let public = anonymise_listing(&private, SqlText::LeftOut, &mut Aliases::new(true));
    assert_eq!(public.statements.len(), STATEMENTS);
    for statement in &public.statements {
        assert_eq!(statement.digest, format!("statement-{}", statement.line));
    }
}
