//! A lab without what could identify its site. Every field is named here, so that a new one needs a decision.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::aliases::{Aliases, Templates};
use crate::firebird::config;
use crate::results::{
    ConfigChange, Copy, Database, Disk, Engine, Flag, Host, Lab, Maintenance, Method, Run, StatementResult, Status,
    Storage,
};
use crate::units::{Bytes, counted};

const POWER: &str = r#"(custom "(?<plan>.*)")?[\w ,-]*"#;

/// fblab's own notes, and the warnings of the doctor's quick checks.
static NOTES: LazyLock<Templates> = LazyLock::new(|| {
    Templates::new(&[
        r"In the copies of (?<database>.*), \d+ database triggers? (was|were) made inactive\.",
        r"The files of (?<database>.*) were copied as found\. fblab did not check [a-z ,]*\.",
        r"The kit (?<file>.*) is not the official archive of [\d.]+: its SHA-256 differs from the published one\.",
        r"The config of (?<engine>.*) was checked, but a Firebird 3 [a-z ]*\.",
        r"On (?<database>.*), the settings make every engine bypass the OS file cache[a-z ,.-]*",
        r"The source of (?<database>.*) has pages of \d+ bytes\. They were rounded up to \d+, as gbak does\.",
        r"The source of (?<database>.*) is (shut down|read-only|a replica), and its copies are not\.",
        r"No engine of this lab opens the source of (?<database>.*), so Firebird [\d.]+ backs it up\.",
        r"`workers: \d+` overrides (Max)?ParallelWorkers = \d+\.",
        r"R\d+ was made again, because the engine crashed [a-z ]*\.",
        r"Size against RAM: (?<database>.*) takes [\d.,]+ [KMGT]?B to .*",
        r"[A-Za-z]+ is left out(: it has no effect on an embedded engine| for [\d.]+, which has no such key)\.",
        &format!(r"The power setting changed to {POWER} during the lab, [a-z ]*\."),
        r"(32-bit and 64-bit kits are mixed|This volume gives no disk counters)[^\\]*",
        r#"(Power|Battery|Virtual machine|Disk load|CPU load|Other Firebird|Virus scanner|File system|Read-ahead): [^"\\]*"#,
    ])
});

/// Of failures. The reasons for flags hold only fblab's words and counters.
static FAILURES: LazyLock<Templates> = LazyLock::new(|| {
    Templates::new(&[
        r"it exceeded the timeout|the engine ended with exit code \d+|the sweep had \d+ workers instead of \d+",
        r"firebird\.log does not say that the (validation|sweep) finished",
        r"Validation finished: \d+ errors, \d+ warnings, \d+ fixed",
        r"the engine crashed \((signal: \d+ \(\w+\)( \(core dumped\))?|exit code: 0x[\da-f]+)\)\.( (?<hidden>.*))?",
    ])
});

pub fn lab(lab: &Lab, aliases: &mut Aliases) -> Lab {
    let Lab { format, name, started, finished, fblab, host, method, engines, databases, copies, notes, runs } =
        lab.clone();
    // First, because an engine may name a later one as its baseline.
    let names: Vec<String> = engines.iter().map(|engine| engine_name(engine, aliases)).collect();
    let databases = databases.into_iter().map(|one| database(one, lab, aliases)).collect();
    let copy = |copy: Copy| {
        let Copy {
            database,
            engine,
            ods: _,
            bytes: _,
            page_size: _,
            page_buffers: _,
            forced_writes: _,
            file_cache: _,
            records: _,
            old_versions: _,
            restore_warnings,
        } = &copy;
        Copy {
            database: aliases.of("database", database),
            engine: aliases.of("engine", engine),
            restore_warnings: restore_warnings.as_ref().map(|warnings| self::restore_warnings(warnings, aliases)),
            ..copy
        }
    };
    let copies = copies.into_iter().map(copy).collect();
    let mut kept: Vec<String> = notes.iter().filter_map(|note| aliases.line(note, &NOTES)).collect();
    if kept.len() < notes.len() {
        kept.push(format!("Left out, because of the names in them: {}.", counted(notes.len() - kept.len(), "note")));
    }
    Lab {
        format,
        name: aliases.chosen("lab", &name, |_| format!("Maintenance times of Firebird {}", names.join(", "))),
        started,
        finished,
        fblab,
        host: self::host(host, aliases),
        method: self::method(method, aliases),
        engines: engines.into_iter().map(|one| engine(one, aliases)).collect(),
        databases,
        copies,
        notes: kept,
        runs: runs.into_iter().map(|one| run(one, aliases)).collect(),
    }
}

fn host(host: Host, aliases: &mut Aliases) -> Host {
    let Host { name, os, os_version, kernel, arch, cpu, cores, ram_bytes, power, disk } = host;
    // A device may be a mount point, or named after its purpose.
    let Disk { device: _, model, file_system, read_ahead_kb, counters } = disk;
    Host {
        name: name.map(|name| aliases.of("host", &name)),
        power: power.and_then(|power| aliases.line(&power, &Templates::new(&[POWER]))),
        disk: Disk { device: None, model, file_system, read_ahead_kb, counters },
        os,
        os_version,
        kernel,
        arch,
        cpu,
        cores,
        ram_bytes,
    }
}

fn method(method: Method, aliases: &mut Aliases) -> Method {
    let storage = |disk: Storage| Storage { name: aliases.of("storage", &disk.name), ..disk };
    Method {
        storage: method.storage.into_iter().map(storage).collect(),
        operations: method.operations.iter().map(|name| operation(name, aliases)).collect(),
        backup_to: method.backup_to.map(|_| PathBuf::from("(another folder)")),
        caches: method.caches,
        rounds: method.rounds,
        margin: method.margin,
        timeout_seconds: method.timeout_seconds,
        added_switches: method.added_switches,
        ..Method::default()
    }
}

pub fn operation(name: &str, aliases: &mut Aliases) -> String {
    if name.parse::<Maintenance>().is_ok() { name.to_owned() } else { aliases.of("script", name) }
}

fn engine_name(engine: &Engine, aliases: &mut Aliases) -> String {
    let release = super::pinned::version(engine).map_or("engine".to_owned(), |version| version.release().to_string());
    aliases.chosen("engine", &engine.name, |taken| {
        let numbered = (2..).map(|number| format!("{release} ({number})"));
        std::iter::once(release.clone()).chain(numbered).find(|name| !taken.contains(&name)).unwrap_or_default()
    })
}

fn engine(engine: Engine, aliases: &mut Aliases) -> Engine {
    static PUBLIC: LazyLock<Templates> = LazyLock::new(|| {
        Templates::new(&[
            r"Firebird-[\d.-]+(-[\da-f]{7,8})?([-_.](windows|linux|x64|x86|arm64|amd64|Win32))+\.(zip|tar\.gz)",
            r"firebird_embedded-[\d.]+-py3-none-(win_amd64|(manylinux[\d_]+(x86_64|aarch64)\.?)+)\.whl",
            r"(?<file>.*)",
        ])
    });
    let Engine {
        name,
        build,
        via,
        kit_sha256,
        kit,
        platform,
        tools_build,
        added_files,
        baseline,
        workers,
        config,
        config_changes,
    } = engine;
    let setting = |(key, value): (String, String)| {
        let value = if config::is_impersonal(&key, &value) { value } else { aliases.of("hidden", &value) };
        (key, value)
    };
    Engine {
        config: config.into_iter().map(setting).collect(),
        config_changes: config_changes.into_iter().map(|change| config_change(change, aliases)).collect(),
        name: aliases.of("engine", &name),
        kit: aliases.line(&kit, &PUBLIC).unwrap_or_default(),
        added_files: added_files.into_iter().map(|(file, hash)| (aliases.of("file", &file), hash)).collect(),
        baseline: baseline.map(|baseline| aliases.of("engine", &baseline)),
        build,
        via,
        kit_sha256,
        platform,
        tools_build,
        workers,
    }
}

/// The values and the reasons are fblab's own. A key that Firebird does not have may be anything.
fn config_change(change: ConfigChange, aliases: &mut Aliases) -> ConfigChange {
    let ConfigChange { key, change, value, reason } = change;
    let key = if config::is_firebirds_key(&key) { key } else { aliases.of("hidden", &key) };
    ConfigChange { key, change, value, reason }
}

fn restore_warnings(warnings: &[String], aliases: &mut Aliases) -> Vec<String> {
    static KNOWN: LazyLock<Templates> = LazyLock::new(|| {
        Templates::new(&[
            "function (?<function>.*) is not defined; module name or entrypoint could not be found",
            r"do not recognize [a-z ]+ attribute \d+ -- continuing",
        ])
    });
    let hidden = || "a message that is left out here, as it may quote data".to_owned();
    warnings.iter().map(|warning| aliases.line(warning, &KNOWN).unwrap_or_else(hidden)).collect()
}

fn database(database: Database, lab: &Lab, aliases: &mut Aliases) -> Database {
    let generated = crate::dataset::generated(&database);
    let Database { name, origin, fingerprint, change_stamp: _, aged, generated: _, prepared, restore_switches } =
        database;
    let size = lab.copies.iter().find(|copy| copy.database == name).map(|copy| format!(" of {}", Bytes(copy.bytes)));
    let how = if origin.starts_with("copied") { "copied as found" } else { "restored from a backup" };
    Database {
        name: aliases.of("database", &name),
        origin: if generated.is_some() {
            origin
        } else {
            format!("a private database{}, {how}", size.unwrap_or_default())
        },
        fingerprint: if generated.is_some() { fingerprint } else { "private".to_owned() },
        change_stamp: None,
        aged,
        generated,
        prepared,
        // A table's name could be guessed from the hash.
        restore_switches: restore_switches.map(|_| "private".to_owned()),
    }
}

fn run(run: Run, aliases: &mut Aliases) -> Run {
    let Run {
        engine,
        database,
        operation,
        reasons,
        indices,
        restore_warnings,
        statements,
        id: _,
        round: _,
        repeat: _,
        cache: _,
        status: _,
        flags: _,
        started: _,
        ods: _,
        database_bytes: _,
        seconds: _,
        cpu_seconds: _,
        peak_memory_bytes: _,
        disk_reads: _,
        disk_read_bytes: _,
        disk_writes: _,
        disk_write_bytes: _,
        engine_reads: _,
        engine_read_bytes: _,
        engine_writes: _,
        engine_write_bytes: _,
        machine: _,
        others: _,
        paused_seconds: _,
        output_bytes: _,
        timeline: _,
    } = run.clone();
    let reason = |(mark, reason): (String, String)| {
        let is_ours = mark.parse().is_ok_and(|flag: Flag| flag != Flag::Corruption) || mark == Status::Skipped.word();
        let kept = if is_ours { Some(reason) } else { aliases.line(&reason, &FAILURES) };
        (mark, kept.unwrap_or_else(|| "of a message that is left out here, as it may quote data".to_owned()))
    };
    let reasons: BTreeMap<_, _> = reasons.into_iter().map(reason).collect();
    let statement = |StatementResult { line, digest, seconds, rows, plan }| StatementResult {
        digest: aliases.of("statement", &digest),
        plan: plan.map(|plan| self::plan(&plan, aliases)),
        line,
        seconds,
        rows,
    };
    Run {
        statements: statements.into_iter().map(statement).collect(),
        engine: aliases.of("engine", &engine),
        database: aliases.of("database", &database),
        operation: self::operation(&operation, aliases),
        indices: indices.into_iter().map(|(name, seconds)| (aliases.of("index", &name), seconds)).collect(),
        restore_warnings: self::restore_warnings(&restore_warnings, aliases),
        reasons,
        ..run
    }
}

/// Equal plans stay equal, and different ones different.
fn plan(plan: &str, aliases: &mut Aliases) -> String {
    const KEYWORDS: [&str; 8] = ["PLAN", "JOIN", "NATURAL", "INDEX", "ORDER", "SORT", "HASH", "MERGE"];
    static PART: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(-- line \d+, column \d+|"?PUBLIC"?\.)|"((?:[^"]|"")*)"|([^\s(),."]+)"#).expect("constant")
    });
    let part = |found: &Captures| match found.get(2).or(found.get(3)).map(|name| name.as_str()) {
        Some(name) if !KEYWORDS.contains(&name) => aliases.of("name", name),
        _ => found[0].to_owned(),
    };
    PART.replace_all(plan, part).into_owned()
}
