//! The PSQL replacements against the real ib_udf and fbudf.

use std::fs;

use fblab::changes::udf_replacements::{edge_calls, is_of_firebird, replacement};
use fblab::firebird::connection::{Connection, Opening};
use fblab::firebird::schema::{Routine, Schema, ValueClass};
use fblab::firebird::session::{Reply, Session};
use fblab::firebird::statement::{Statement, Wanted};
use fblab::firebird::versions::Version;
use itertools::Itertools;

use crate::engines::udf_libraries;
use crate::fixtures::Firebird;
use crate::support::files::file_name;
use crate::support::{Finish, Site, VERSIONS};

const FUNCTIONS_OF_BOTH_LIBRARIES: usize = 62;
const DECLARE: &str = "declare external function ";

/// Declarations as a site may write them: the name and the signature, and the entry point.
#[rustfmt::skip]
const OWN_DECLARATIONS: [(&str, &str); 12] = [
    ("srand returns double precision by value", "IB_UDF_srand"),
    ("n_ltrim cstring(9) null returns cstring(5) free_it", "IB_UDF_ltrim"),
    ("n_lpad cstring(80) null, int, cstring(2) null returns cstring(80) free_it", "IB_UDF_lpad"),
    ("n_rpad cstring(80) null, int null, cstring(9) returns cstring(80) free_it", "IB_UDF_rpad"),
    ("n_substr cstring(80) null, smallint, smallint returns cstring(80) free_it", "IB_UDF_substr"),
    ("n_char int null returns cstring(1) free_it", "IB_UDF_ascii_char"),
    ("old_char int returns char(1) character set none free_it", "IB_UDF_ascii_char"),
    ("c_val cstring(9) returns int by value", "IB_UDF_ascii_val"),
    ("u_len cstring(9) character set utf8 returns int by value", "IB_UDF_strlen"),
    ("s_round smallint by descriptor, smallint by descriptor returns parameter 2", "fbround"),
    ("t_nvl timestamp by descriptor, timestamp by descriptor returns timestamp by descriptor", "idNvl"),
    ("power double precision by descriptor, double precision by descriptor, \
      double precision by descriptor returns parameter 3", "power"),
];

/// Arguments beyond the edge calls, by entry point. Semicolons part the calls.
#[rustfmt::skip]
const FURTHER_CALLS: &[(&str, &str)] = &[
    ("IB_UDF_abs", "-7; '-1.5'; -0e0"),
    ("IB_UDF_ascii_char", "65; 127; 128; 255; 256; 321; -191; 32"),
    ("IB_UDF_atan2", "-0e0, 0e0; 0, -1; 1e200, 1e-200"),
    ("IB_UDF_ceiling", "1e300; -4503599627370495.5; 0.999999999999999e0; -0e0"),
    ("IB_UDF_cos", "1.570796326794897e0; 1e14; 355"),
    ("IB_UDF_cosh", "710; -710; 711; 30"),
    ("IB_UDF_div", "-2147483648, 1; -2147483648, 2147483647; 7, 2; -7, 2; -1, 2"),
    ("IB_UDF_bin_xor", "-2147483648, 2147483647; -2147483648, -1"),
    ("IB_UDF_floor", "1e300; -4503599627370495.5; 0.999999999999999e0; -0e0"),
    ("IB_UDF_frac", "-0e0; 1e300; -1e-300"),
    ("IB_UDF_ln", "1e300; 1e-300; 1.000000001e0"),
    ("IB_UDF_log", "10, 1000; 2, 8; 0, 0.5"),
    ("IB_UDF_log10", "1e15; 0.001; 999; 1e-300"),
    ("IB_UDF_lower", "123; 'AZ[@az'; 'A' || x'00' || 'B'"),
    ("IB_UDF_lpad", "12, 5, 0; 'a', 80, '-'; 'a', 4, 'xy'; 'a', 300, ' '"),
    ("IB_UDF_rpad", "12, 5, 0; 'a', 80, '-'; 'a', 4, 'xy'; 'a', 300, ' '"),
    ("IB_UDF_sin", "3.141592653589793e0; -1e14; 355; -0e0"),
    ("IB_UDF_sinh", "710; -710; 711; 1.5"),
    ("IB_UDF_sqrt", "16; 1e300; 1e-300"),
    ("IB_UDF_substr", "'abcdef', 2, 4; 'abcdef', 1, 32767; 'abcdef', 7, 9"),
    ("IB_UDF_substrlen", "'abcdef', 2, 4; 'abcdef', 32767, 32767"),
    ("addHour", "date '2024-01-01', 5; '2024-01-01 23:00', 1000000"),
    ("addMilliSecond", "'2024-01-01', 2147483647; '2024-01-01', -2147483648"),
    ("addMonth", "'2023-01-31', 1; '2023-02-28', 1; '2023-04-30', -13; '0050-01-31 1:2:3.4', 1"),
    ("addSecond", "'2024-01-01', 2147483647; '2024-01-01', -2147483648"),
    ("addYear", "'2024-02-29', 4; '2023-02-28', 1; '2096-02-29', 4"),
    ("fbround", "2.5; -2.5; -2.500001; 0.49999999999999999; 32767.5; 2147483647.5; 5000000000; 1e-9"),
    ("fbtruncate", "2.999; -2.000; -0.00000000000000001; -2147483648.1"),
    ("iNullIf", "1, 1.0; 1.50, 1.50; 1.4, 1.2; 5, 5.0000"),
    ("power", "2, 10; 9, 0.5; -2, 3; -2, -2; 10, 308; 10, 309; 0.5, 2000; 1.5, 100.5"),
    ("right", "cast('ab' as char(5)), 4; cast('ab' as char(500)) || 'z', 2"),
    ("sNullIf", "'a', cast('a' as char(500))"),
];

/// These agree to 15 digits where the schema hides their built-ins.
#[rustfmt::skip]
const APPROXIMATE: [&str; 15] = [
    "IB_UDF_acos", "IB_UDF_asin", "IB_UDF_atan", "IB_UDF_atan2", "IB_UDF_cos", "IB_UDF_cosh",
    "IB_UDF_cot", "IB_UDF_ln", "IB_UDF_log", "IB_UDF_log10", "IB_UDF_sin", "IB_UDF_sinh",
    "IB_UDF_tan", "IB_UDF_tanh", "power",
];
/// Two units of the 16th digit, which isql rounds.
const TOLERANCE: f64 = 2e-15;

struct Database {
    dialect: u16,
    charset: &'static str,
    /// With none, the functions have their stock names, and hide the built-ins.
    prefix: &'static str,
}

/// Statements for isql that show one result, or its type.
struct Query<'a> {
    routine: &'a Routine,
    sql: String,
}

fn entry_point(routine: &Routine) -> &str {
    &routine.external.as_ref().unwrap().entry_point
}

fn declaration(signature: &str, entry_point: &str) -> String {
    let is_of_ib_udf = entry_point.starts_with("IB_UDF");
    let module = if is_of_ib_udf { "ib_udf" } else { "fbudf" };
    format!("{signature} entry_point '{entry_point}' module_name '{module}'")
}

/// Each starts with the function's name. The scripts have some of them only in comments.
fn stock_declarations() -> Vec<String> {
    let mut declarations = Vec::new();
    for library in udf_libraries() {
        let script = fs::read_to_string(library.with_extension("sql")).unwrap();
        let lines = script.lines().filter(|line| !line.starts_with("--"));
        let script = lines.flat_map(str::split_whitespace).join(" ");
        for (start, _) in script.to_ascii_lowercase().match_indices(DECLARE) {
            let (declaration, _) = script[start + DECLARE.len()..].split_once(';').unwrap();
            declarations.push(declaration.to_owned());
        }
    }
    declarations
}

impl Database {
    fn script(&self) -> String {
        let Self {
            dialect,
            charset,
            prefix,
        } = self;
        let mut script = format!(
            "set sql dialect {dialect};
             create database 'old.fdb' default character set {charset};\n"
        );
        let own = OWN_DECLARATIONS.map(|(signature, entry)| declaration(signature, entry));
        for text in stock_declarations().into_iter().chain(own) {
            // LOWER is a reserved word, and 32767 characters of UTF8 are too long.
            let text = text.replace("lower CSTRING", "to_lower CSTRING");
            let text = text.replace("(32767)", "(32767) character set none");
            // Dialect 1 makes doubles of their types, which the C functions do not expect.
            let is_unusable = text.starts_with("i64") && !text.starts_with("i64nvl");
            if !(is_unusable && *dialect == 1) {
                script += &format!("{DECLARE}{prefix}{text};\n");
            }
        }
        script
    }

    fn is_equal(&self, query: &Query, real: &str, replaced: &str) -> bool {
        let may_be_close = self.prefix.is_empty();
        let may_be_close = may_be_close && APPROXIMATE.contains(&entry_point(query.routine));
        let is_whole = |number: f64| number.fract() == 0.0 && number.abs() < 1e9;
        match (real.trim().parse::<f64>(), replaced.trim().parse::<f64>()) {
            (Ok(real), Ok(replaced)) if may_be_close && !is_whole(real) => {
                (real - replaced).abs() <= real.abs() * TOLERANCE
            }
            _ => real == replaced,
        }
    }
}

fn firebird_with_the_libraries(site: &Site) -> Firebird {
    let firebird = site.firebird(VERSIONS[0]);
    let folder = firebird.root.join("UDF");
    fs::create_dir_all(&folder).unwrap();
    for library in udf_libraries() {
        fs::copy(&library, folder.join(file_name(&library))).unwrap();
    }
    firebird
}

fn schema_of(site: &Site, firebird: &Firebird) -> Schema {
    let database = site.path("old.fdb");
    let read_tables = |queries: &[String]| {
        let statements = queries.iter().map(|sql| Statement {
            wanted: Wanted::Table,
            ..Statement::new(sql)
        });
        let connection = Connection::default();
        let session = Session::of_statements(&database, Opening::Existing, connection, statements);
        let mut tables = Vec::new();
        for line in firebird.host(session).stdout.lines() {
            if let Reply::Table(rows) = serde_json::from_str(line)? {
                tables.push(rows);
            }
        }
        Ok(tables)
    };
    let version = Version([3, 0, 14, 0]);
    Schema::read_with(version, Default::default(), &database, read_tables).unwrap()
}

fn restore(site: &Site, firebird: &Firebird, backup: &str, database: &str) {
    let [backup, database] = [backup, database].map(|name| site.path(name).display().to_string());
    let action = ["service_mgr", "action_restore", "bkp_file", &backup];
    firebird.succeeds("fbsvcmgr", &[&action[..], &["dbname", &database]].concat());
}

/// Applies each replacement that the major version compiles.
fn replace(firebird: &Firebird, major: u32, database: &str, schema: &Schema) {
    let dialect = schema.dialect;
    let mut script = format!("set sql dialect {dialect};\nconnect '{database}';\nset term ^;\n");
    for routine in schema.routines.iter().filter(|one| one.external.is_some()) {
        let replacement = replacement(schema, routine);
        let replacement = replacement.unwrap_or_else(|| panic!("{} is left", routine.name));
        assert!(replacement.source.is_ascii());
        if replacement.since <= major {
            script += &format!("{}\n{}^\n", replacement.head, replacement.source);
        }
    }
    firebird.isql(&script);
}

fn queries_of(routine: &Routine, dialect: u16) -> Vec<Query<'_>> {
    let further = FURTHER_CALLS.iter();
    let further = further.filter(|(name, _)| *name == entry_point(routine));
    let further = further.flat_map(|(_, calls)| calls.split("; ").map(str::to_owned));
    let edges = edge_calls(routine, dialect).into_iter();
    let arguments = edges.map(|call| call.join(", ")).chain(further);
    let values = arguments.map(|arguments| {
        let call = format!("{}({arguments})", routine.quoted_name());
        match routine.outputs[0].field.class() {
            ValueClass::Timestamp if arguments.is_empty() => {
                format!(
                    "cast(datediff(second from {call} to cast('NOW' as timestamp)) / 60e0 as int)"
                )
            }
            ValueClass::Blob => format!("cast({call} as varchar(99) character set octets)"),
            _ if entry_point(routine).ends_with("rand") => {
                format!("{call} between 0 and 1 and {call} <> {call} + {call}")
            }
            _ => call,
        }
    });
    let described = format!(
        "set sqlda_display on; {} where 1 = 0; set sqlda_display off;",
        routine.call_with_nulls()
    );
    let statements = values.map(|value| format!("select {value} as v from rdb$database;"));
    let statements = statements.chain([described]);
    statements.map(|sql| Query { routine, sql }).collect()
}

/// Each query's value or type, or the word `error`.
fn answers(site: &Site, firebird: &Firebird, database: &str, queries: &[Query]) -> Vec<String> {
    let statements = queries.iter().map(|query| &query.sql);
    let script = statements.map(|sql| format!("select 1 as next_query from rdb$database; {sql}\n"));
    site.write(
        "queries.sql",
        format!("set list on;\n{}", script.format("")),
    );
    let mut isql = firebird.tool("isql", &["-s", "3", "-m", "-i", "queries.sql", database]);
    let output = isql.env("TZ", "America/St_Johns").output().unwrap();
    let output: String = output.stdout.into_iter().map(char::from).collect();
    let answers = output.split("NEXT_QUERY").skip(1).map(|answer| {
        if answer.contains("Statement failed") {
            return "error".to_owned();
        }
        let mut lines = answer.lines();
        let value = lines.find_map(|line| line.strip_prefix("V ").or(line.strip_prefix("01: ")));
        value.unwrap_or_else(|| panic!("{answer}")).to_owned()
    });
    let answers = answers.collect_vec();
    assert_eq!(answers.len(), queries.len(), "isql ended early");
    answers
}

fn assert_the_same_results(database: &Database) {
    let site = Site::without_counters();
    let old = firebird_with_the_libraries(&site);
    old.isql(&database.script());
    old.back_up("old.fdb", "old.fbk");
    let mut schema = schema_of(&site, &old);
    let entry_points = schema.routines.iter().map(entry_point).unique();
    assert_eq!(entry_points.count(), FUNCTIONS_OF_BOTH_LIBRARIES);
    schema.routines.reverse();

    let routines = schema.routines.iter();
    let queries = routines.flat_map(|routine| queries_of(routine, database.dialect));
    let queries = queries.collect_vec();
    let real = answers(&site, &old, "old.fdb", &queries);
    let errors = real.iter().filter(|answer| *answer == "error");
    assert!(errors.count() < real.len() / 8);
    let compare = |firebird: &Firebird, file: &str| {
        let replaced = answers(&site, firebird, file, &queries);
        let all = itertools::izip!(&queries, &real, &replaced);
        let wrong = all.filter(|(query, real, replaced)| !database.is_equal(query, real, replaced));
        let mut wrong = wrong.map(|(query, real, replaced)| {
            let [real, replaced] = [real, replaced].map(|answer| answer.trim_start());
            format!("{} gives {replaced:?}, not {real:?}", query.sql)
        });
        let wrong = wrong.join("\n");
        assert!(wrong.is_empty(), "in {file}:\n{wrong}");
    };

    replace(&old, 3, "old.fdb", &schema);
    compare(&old, "old.fdb");
    old.back_up("old.fdb", "replaced.fbk");

    let middle = site.firebird(VERSIONS[1]);
    restore(&site, &middle, "replaced.fbk", "4.fdb");
    replace(&middle, 4, "4.fdb", &schema);
    compare(&middle, "4.fdb");

    let new = site.firebird(VERSIONS[2]);
    restore(&site, &new, "old.fbk", "5.fdb");
    replace(&new, 5, "5.fdb", &schema);
    replace(&new, 5, "5.fdb", &schema);
    new.back_up("5.fdb", "5.fbk");
    restore(&site, &new, "5.fbk", "restored.fdb");
    compare(&new, "restored.fdb");
}

#[test]
fn stock_names_in_dialect_3() {
    assert_the_same_results(&Database {
        dialect: 3,
        charset: "none",
        prefix: "",
    });
}

#[test]
fn stock_names_in_dialect_1_and_utf8() {
    assert_the_same_results(&Database {
        dialect: 1,
        charset: "utf8",
        prefix: "",
    });
}

#[test]
fn other_names_in_dialect_3_and_utf8() {
    assert_the_same_results(&Database {
        dialect: 3,
        charset: "utf8",
        prefix: "f_",
    });
}

#[test]
fn other_names_in_dialect_1_and_win1251() {
    assert_the_same_results(&Database {
        dialect: 1,
        charset: "win1251 collation pxw_cyrl",
        prefix: "f_",
    });
}

#[test]
fn a_declaration_that_does_not_fit_has_no_replacement() {
    #[rustfmt::skip]
    let declarations = [
        ("a int returns double precision by value", "IB_UDF_abs"),
        ("b double precision returns double precision", "IB_UDF_abs"),
        ("c double precision by descriptor returns double precision by value", "IB_UDF_abs"),
        ("d int returns double precision by value", "IB_UDF_mod"),
        ("e numeric(9, 2), int returns int by value", "IB_UDF_bin_or"),
        ("f varchar(9) returns cstring(9) free_it", "IB_UDF_ltrim"),
        ("g timestamp, varchar(5) returns parameter 2", "DOW"),
        ("h timestamp, int, timestamp returns parameter 1", "addDay2"),
        ("i returns int by value", "unknown"),
    ];
    let declarations = declarations.map(|(signature, entry)| declaration(signature, entry));
    let site = Site::without_counters();
    let old = site.firebird(VERSIONS[0]);
    let script = declarations.iter().map(|one| format!("{DECLARE}{one};\n"));
    old.create("old.fdb", &script.collect::<String>());
    let schema = schema_of(&site, &old);
    assert_eq!(schema.routines.len(), declarations.len());
    for routine in &schema.routines {
        assert!(is_of_firebird(&routine.external.as_ref().unwrap().module));
        assert!(replacement(&schema, routine).is_none(), "{}", routine.name);
    }
}

#[test]
fn the_edge_calls_catch_a_bare_built_in() {
    let rewrites = [
        ("F_ABS", "abs(P1)"),
        (
            "F_ADDMONTH",
            "dateadd(coalesce(P2, 0) month to coalesce(P1, '1858-11-17'))",
        ),
        (
            "F_DIV",
            "cast(coalesce(P1, 0) as double precision) / coalesce(P2, 0)",
        ),
        ("F_INULLIF", "nullif(P1, P2)"),
        (
            "F_LPAD",
            "lpad(coalesce(P1, ''), coalesce(P2, 0), coalesce(P3, ''))",
        ),
        ("F_ROUND", "round(cast(P1 as numeric(18, 4)))"),
        ("F_SNULLIF", "iif(P1 <> P2, P1, null)"),
        (
            "F_SUBSTRLEN",
            "substring(coalesce(P1, '') from coalesce(P2, 0) for coalesce(P3, 0))",
        ),
        ("F_TO_LOWER", "lower(coalesce(P1, ''))"),
        ("F_TRUNCATE", "trunc(cast(P1 as numeric(18, 4)))"),
    ];
    let database = Database {
        dialect: 3,
        charset: "utf8",
        prefix: "f_",
    };
    let site = Site::without_counters();
    let old = firebird_with_the_libraries(&site);
    old.isql(&database.script());
    let schema = schema_of(&site, &old);
    for (name, expression) in rewrites {
        let mut routines = schema.routines.iter();
        let routine = routines.find(|one| one.name.own == name).unwrap();
        let calls = edge_calls(routine, database.dialect).into_iter();
        let calls = calls.map(|call| call.join(", "));
        let calls = calls.map(|call| format!("select {name}({call}) as v from rdb$database;"));
        let queries = calls.map(|sql| Query { routine, sql }).collect_vec();
        let real = answers(&site, &old, "old.fdb", &queries);
        let head = replacement(&schema, routine).unwrap().head;
        let script = format!("set term ^;\n{head} begin return {expression}; end^");
        old.change("old.fdb", &script);
        assert_ne!(answers(&site, &old, "old.fdb", &queries), real, "{name}");
    }
}

#[test]
fn dependants_grants_and_comments_outlive_the_replacement() {
    let objects = "
        declare external function abs double precision returns double precision by value
          entry_point 'IB_UDF_abs' module_name 'ib_udf';
        declare external function round int by descriptor, int by descriptor returns parameter 2
          entry_point 'fbround' module_name 'fbudf';
        comment on function abs is 'kept';
        grant execute on function abs to anna;
        create table t (n int check (abs(n) < 9), copied int, size computed by (abs(round(n + 0.4))));
        create view v (size) as select abs(n) from t;
        set term ^;
        create trigger t_bi for t before insert as begin new.copied = abs(new.n); end^
        create procedure p (n int) returns (size int) as begin size = abs(n); suspend; end^";
    let usage = "
        insert into t (n) values (-7);
        select 'sum ' || cast(t.size + t.copied + v.size + p.size as int) from t, v, p(-7) p;
        select rdb$description from rdb$functions where rdb$function_name = 'ABS';
        show grant abs;";
    let site = Site::without_counters();
    let old = firebird_with_the_libraries(&site);
    old.create("old.fdb", objects);
    old.back_up("old.fdb", "old.fbk");
    let schema = schema_of(&site, &old);
    let new = site.firebird(VERSIONS[2]);
    restore(&site, &new, "old.fbk", "5.fdb");
    for (firebird, major, database) in [(old, 3, "old.fdb"), (new, 5, "5.fdb")] {
        replace(&firebird, major, database, &schema);
        site.write("usage.sql", usage);
        let mut isql = firebird.tool("isql", &["-q", "-bail", "-i", "usage.sql", database]);
        let outcome = isql.exits(0);
        outcome.prints(&["sum 28", "kept", "ANNA"]);
    }
}
