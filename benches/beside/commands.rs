//! Each command on a small input and on a large one.

use anyhow::Result;
use fs_err as fs;

use crate::site::{Site, seconds_of};
use crate::{Row, median};

const ENGINES: &str = "3.0.14 5.0.4";
/// The large input has so many times the units of the small one.
const FACTOR: usize = 10;
const TURNS_OF_A_QUICK_COMMAND: usize = 15;

/// Makes the input with this number of units, and gives the command line.
type Input = fn(&Site, usize) -> Result<String>;

/// The command, its unit, and the units of the small input. Later ones read what earlier ones wrote.
const GROWING: [(&str, &str, usize, Input); 13] = [
    ("check", "databases", 1, |site, count| {
        Ok(format!(
            "check {} {ENGINES} --out out",
            small_databases(site, count)?
        ))
    }),
    ("rehearse", "databases", 1, |site, count| {
        let sources = small_databases(site, count)?;
        Ok(format!("rehearse {sources} {ENGINES} --rounds 1 --out out"))
    }),
    ("fix", "broken procedures", 20, |site, count| {
        Ok(format!(
            "fix {} {ENGINES} --out out",
            with_procedures(site, count)?
        ))
    }),
    ("shape", "procedures", 20, |_, count| {
        Ok(format!("shape p{count}.fbk --out out{count}.json"))
    }),
    ("compare", "traced connections", 300, |site, count| {
        fs::write(site.path("trace.log"), trace_of(count))?;
        Ok(format!(
            "compare p1.fbk {ENGINES} --trace trace.log --rounds 1 --out out"
        ))
    }),
    ("run", "statements", 500, |site, count| {
        matrix_of_statements(site, count)?;
        Ok(format!("run q{count}.yaml --out lab{count}"))
    }),
    ("report", "statements", 500, |_, count| {
        Ok(format!("report lab{count} --format html"))
    }),
    ("diff", "statements", 500, |_, count| {
        Ok(format!("diff lab{count} lab{count}"))
    }),
    ("bundle", "statements", 500, |_, count| {
        Ok(format!("bundle lab{count} --with-sql --out lab{count}.zip"))
    }),
    ("replay", "statements", 500, |_, count| {
        Ok(format!(
            "replay lab{count}.zip --allow-sql --rounds 3 --out out"
        ))
    }),
    ("bisect", "statements", 500, |_, count| {
        let kits = "3.0.14 4.0.7 5.0.4";
        Ok(format!(
            "bisect q{count}.yaml {kits} --fail-on result-changed --out out"
        ))
    }),
    ("merge", "servers", 20, |site, count| {
        for server in 0..count {
            let folder = site.path(&format!("fleet{count}/{server}"));
            fs::create_dir_all(&folder)?;
            let check = include_str!("../../tests/stored/check-1/check.json");
            fs::write(folder.join("check.json"), check)?;
        }
        Ok(format!("merge fleet{count}"))
    }),
    ("logs", "validations", 20_000, |site, count| {
        fs::write(site.path("firebird.log"), log_of(count)?)?;
        Ok("logs firebird.log".to_owned())
    }),
];

const QUICK: [&str; 8] = [
    "explain",
    "trace-config orders",
    "init",
    "kits list",
    "doctor",
    "clean --dry-run",
    "schema",
    "completions bash",
];

/// Each procedure has a variable whose name 4.0 reserves.
fn with_procedures(site: &Site, count: usize) -> Result<String> {
    let mut script = "create table t (id int primary key, name varchar(20)); commit;\n\
        insert into t values (1, 'one'); set term ^;\n"
        .to_owned();
    for number in 0..count {
        script += &format!(
            "create procedure p{number} (id int) returns (name varchar(20)) as\n\
             declare local int = {number}; begin\n\
             for select name from t where id = :id + :local into name do suspend; end^\n"
        );
    }
    fs::write(site.path("build.sql"), script)?;
    let name = format!("p{count}.fbk");
    let database = "{ generate: { sql: build.sql }, age: false }";
    site.generate_backup(database, &site.path(&name))?;
    Ok(name)
}

fn small_databases(site: &Site, count: usize) -> Result<String> {
    let names = (1..=count).map(|procedures| with_procedures(site, procedures));
    Ok(names.collect::<Result<Vec<_>>>()?.join(" "))
}

fn matrix_of_statements(site: &Site, count: usize) -> Result<()> {
    let statements = (0..count).map(|id| format!("select name from t where id = {id};\n"));
    let script = format!("q{count}.sql");
    fs::write(site.path(&script), statements.collect::<String>())?;
    let matrix = format!(
        "engines: [3.0.14, 5.0.4]\ndatabases: p1.fbk\noperations: {{ sql: {script} }}\n\
         cache: warm\nrounds: 3"
    );
    Ok(fs::write(site.path(&format!("q{count}.yaml")), matrix)?)
}

/// All connections are open at the same time, and each runs a query in two transactions.
fn trace_of(connections: usize) -> String {
    let mut text = String::new();
    for number in 0..2 * connections {
        let connection = 1 + number % connections;
        let transaction = format!(
            "\t\t(TRA_{}, CONCURRENCY | WAIT | READ_WRITE)\n",
            1 + number
        );
        let query = format!(
            "\nStatement {connection}:\n{}\nselect name from t where id = ?\n\n\
             param0 = integer, \"1\"\n",
            "-".repeat(79)
        );
        let finish = format!("{query}\n1 records fetched\n      0 ms\n");
        for (event, rest) in [
            ("START_TRANSACTION", ""),
            ("EXECUTE_STATEMENT_START", &query),
            ("EXECUTE_STATEMENT_FINISH", &finish),
            ("COMMIT_TRANSACTION", "      0 ms\n"),
        ] {
            text += &format!(
                "2026-12-29T05:00:03.6110 (1:0x7f) {event}\n\
                 \t/db/p1.fdb (ATT_{connection}, SYSDBA:NONE, UTF8, <internal>)\n{transaction}{rest}\n"
            );
        }
    }
    text
}

fn log_of(validations: usize) -> Result<String> {
    let mut text = String::new();
    for entry in 0..2 * validations {
        let time = jiff::Timestamp::from_second(1_700_000_000 + 60 * entry as i64)?;
        let message = match entry % 2 {
            0 => "Validation started",
            _ => "Validation finished: 0 errors, 0 warnings, 0 fixed",
        };
        text += &format!(
            "\nAPP41\t{}\n\tDatabase: /db/{}.fdb\n\t{message}\n",
            time.strftime("%a %b %e %T %Y"),
            entry / 2 % 35
        );
    }
    Ok(text)
}

fn seconds_for(site: &Site, line: &str) -> Result<f64> {
    site.remove("out")?;
    if line == "init" && site.path("matrix.yaml").exists() {
        fs::remove_file(site.path("matrix.yaml"))?;
    }
    seconds_of(&mut site.fblab(&line.split(' ').collect::<Vec<_>>()))
}

pub fn each_command(site: &Site) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for (command, unit, small, input) in GROWING {
        let large = FACTOR * small;
        let [of_small, of_large] = [small, large].map(|count| {
            let line = input(site, count)?;
            site.remove("work")?;
            seconds_for(site, &line)
        });
        let what = format!("`{command}`, {large} {unit} ÷ {small}");
        rows.push(Row::ratio(what, (of_large?, of_small?), FACTOR as f64));
    }
    let quick = |line| {
        let turns = (0..TURNS_OF_A_QUICK_COMMAND).map(|_| seconds_for(site, line));
        turns.collect::<Result<_>>().map(median)
    };
    let start = quick("--version")?;
    for line in QUICK {
        let seconds = quick(line)?;
        rows.push(Row::new(
            format!("`{line}` ÷ `--version`"),
            format!("{:.1}×: {:.0} ms", seconds / start, seconds * 1000.0),
            "under a second",
            seconds < 1.0,
        ));
    }
    Ok(rows)
}
