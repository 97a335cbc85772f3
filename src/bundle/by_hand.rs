//! The lab as plain gfix, gbak and isql commands, for someone without fblab.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::archive::BundleFile;
use super::own_sql::{OwnSql, names_a_database};
use super::pinned::{
    PinnedDatabase, PinnedEngine, PinnedMatrix, config_of, is_known_release, official_archive,
    version_of,
};
use crate::dataset::{generator, is_made_up};
use crate::firebird::config::{Config, Setting};
use crate::firebird::connection::Connection;
use crate::firebird::job::{BackupOptions, Job, Property, RestoreOptions, USER};
use crate::firebird::schema::ageing_script;
use crate::firebird::versions::Version;
use crate::matrix::{OperationSpec, TimedScript};
use crate::results::{EngineRecord, LabRecord};
use crate::workload::{self, PlainBench};

const OPENING: &str = "\
    # The same lab without fblab. Work in this bundle's folder, with each kit unpacked for this \
    purpose alone.\n\
    # For each part: put the file that its heading names into the kit as firebird.conf, point \
    FIREBIRD at the kit, and use\n\
    # the kit's own tools. They run embedded, so no server or password is needed.\n\
    # For a cold run, evict the file that the job reads right before the job:\n\
    #   Linux:    sync FILE && dd if=FILE iflag=nocache count=0\n\
    #   Windows:  restart the machine, or empty the standby list with RAMMap\n";
const REMOVE_LOGINS: &str = "\
    # First remove CONNECT and CREATE DATABASE from sql/own-*.sql. fblab passes them over, and \
    isql does not.\n";
const GENERIC_DATA: &str = "\
    # These commands make generic data. Only `fblab replay` builds the tables of a private \
    database, which sql/own-*.sql may need.\n";
const AGEING_SCRIPT: &str = "sql/age.sql";
/// The ending of an engine's prepared copy, from which every measured job starts.
const COPY_ENDING: &str = ".fdb";

/// `commands.txt`, and the scripts and configurations that it names.
pub fn by_hand_files(matrix: &PinnedMatrix, lab: &LabRecord, own_sql: &OwnSql) -> Vec<BundleFile> {
    let engines = numbered_engines(matrix, lab);
    let mut files = vec![BundleFile::new(AGEING_SCRIPT, ageing_script())];
    let mut commands = OPENING.to_owned();
    if own_sql.scripts.iter().any(names_a_database) {
        commands += REMOVE_LOGINS;
    }
    if !own_sql.scripts.is_empty() && !lab.databases.iter().all(is_made_up) {
        commands += GENERIC_DATA;
    }
    for engine in &engines {
        commands += &format!("# {}: {}\n", engine.pinned.name, engine.where_to_get());
        files.extend(engine.config_files());
    }
    let Some(oldest) = engines.iter().min_by_key(|engine| engine.version) else {
        return files;
    };
    for (number, pinned) in (1..).zip(&matrix.databases) {
        let database = NumberedDatabase { number, pinned };
        files.push(database.script());
        commands += &data_part(&database, oldest);
        for engine in &engines {
            let bench = plain_bench(&database, engine);
            commands += &copy_part(&database, engine, &bench);
            commands += &measured_part(matrix, &own_sql.operations, engine, bench);
        }
    }
    files.push(BundleFile::new("commands.txt", commands));
    files
}

/// An engine with the number that its files have in the bundle.
struct NumberedEngine<'a> {
    number: usize,
    pinned: &'a PinnedEngine,
    measured: &'a EngineRecord,
    version: Version,
}

/// No commands can be given for an engine whose version is not known.
fn numbered_engines<'a>(matrix: &'a PinnedMatrix, lab: &'a LabRecord) -> Vec<NumberedEngine<'a>> {
    let mut engines = Vec::new();
    for (number, (pinned, measured)) in (1..).zip(matrix.engines.iter().zip(&lab.engines)) {
        if let Some(version) = version_of(measured) {
            engines.push(NumberedEngine {
                number,
                pinned,
                measured,
                version,
            });
        }
    }
    engines
}

impl NumberedEngine<'_> {
    fn where_to_get(&self) -> String {
        match official_archive(self.measured) {
            Some(archive) if is_known_release(self.measured) => archive.official_url(),
            _ => format!("a build of {}", self.version),
        }
    }

    fn measuring_config(&self) -> String {
        format!("configs/engine-{}.conf", self.number)
    }

    fn preparing_config(&self) -> String {
        format!("configs/engine-{}-preparing.conf", self.number)
    }

    fn config_files(&self) -> [BundleFile; 2] {
        let mut measuring = config_of(&self.pinned.config);
        if let Some(workers) = self.pinned.workers {
            measuring.settings.extend(Setting::for_workers(workers, ""));
        }
        let provider = format!("Providers = {}\n", self.version.series().provider);
        [
            BundleFile::new(self.measuring_config(), measuring.lines() + &provider),
            BundleFile::new(
                self.preparing_config(),
                Config::for_preparing().lines() + &provider,
            ),
        ]
    }
}

/// A database with the number that its files have in the bundle.
struct NumberedDatabase<'a> {
    number: usize,
    pinned: &'a PinnedDatabase,
}

impl NumberedDatabase<'_> {
    fn source(&self) -> PathBuf {
        format!("data-{}.fdb", self.number).into()
    }

    fn backup(&self) -> PathBuf {
        format!("data-{}.fbk", self.number).into()
    }

    fn script_name(&self) -> String {
        format!("sql/data-{}.sql", self.number)
    }

    /// The script that creates the source and fills it.
    fn script(&self) -> BundleFile {
        let creation = format!(
            "create database '{}' page_size 8192;\n",
            self.source().display()
        );
        let size = self
            .pinned
            .generated_size()
            .and_then(|size| size.parse().ok());
        let filling = match size {
            Some(size) => generator::plain_script(size),
            None => {
                let generate = self.pinned.generate.as_ref();
                let own_script = generate.and_then(|generate| generate.sql.as_deref());
                format!("input {};\ncommit;\n", own_script.unwrap_or_default())
            }
        };
        BundleFile::new(self.script_name(), creation + &filling)
    }
}

fn plain_bench(database: &NumberedDatabase, engine: &NumberedEngine) -> PlainBench {
    let page_buffers = engine.pinned.page_buffers.or(database.pinned.page_buffers);
    PlainBench {
        copy_stem: format!("data-{}-engine-{}", database.number, engine.number),
        backup: database.backup(),
        restore_options: RestoreOptions {
            page_size: engine.pinned.page_size.or(database.pinned.page_size),
            page_buffers: page_buffers.filter(|&pages| pages > 0),
            ..RestoreOptions::default()
        },
        workers: engine.pinned.workers,
        script_file: None,
    }
}

/// The oldest engine makes the data, because every other can restore its backup.
fn data_part(database: &NumberedDatabase, oldest: &NumberedEngine) -> String {
    let title = format!("The data of {}", database.pinned.name);
    let backup = Job::backup(
        &database.source(),
        &database.backup(),
        BackupOptions::default(),
    );
    let mut part = heading(&title, oldest, &oldest.preparing_config());
    part += &format!("isql -q -bail -user {USER} -i {}\n", database.script_name());
    part += &line(&backup);
    part
}

fn copy_part(database: &NumberedDatabase, engine: &NumberedEngine, bench: &PlainBench) -> String {
    let copy = bench.file(COPY_ENDING);
    let mut part = heading("Its copy", engine, &engine.preparing_config());
    part += &line(&Job::restore(&bench.backup, &copy, &bench.restore_options));
    part += &line(&Job::set(&copy, Property::NoAutomaticSweep));
    if let Some(script) = &database.pinned.prepare {
        part += &bench.isql_line(script, COPY_ENDING);
    }
    if database.pinned.age {
        part += &line(&Job::sweep(&copy, None));
        part += &bench.isql_line(AGEING_SCRIPT, COPY_ENDING);
    }
    let forced_writes = engine
        .pinned
        .forced_writes
        .or(database.pinned.forced_writes);
    part += &line(&Job::set(
        &copy,
        Property::ForcedWrites(forced_writes.unwrap_or(true)),
    ));
    part
}

fn measured_part(
    matrix: &PinnedMatrix,
    scripts: &BTreeMap<String, OperationSpec>,
    engine: &NumberedEngine,
    mut bench: PlainBench,
) -> String {
    let mut part = heading("The measured jobs", engine, &engine.measuring_config());
    for operation in &matrix.operations {
        let name = operation.name();
        let spec = scripts
            .get(name)
            .cloned()
            .or_else(|| workload::public_job(name));
        let spec = spec.expect("a pinned operation is a script of the plan or is built in");
        bench.script_file = operation.script_file(engine.version);
        let commands = workload::of(&spec).plain_commands(&bench);
        part += &match &spec {
            OperationSpec::Script(timed) => with_own_switches(&commands, timed, engine.version),
            _ => commands,
        };
    }
    part
}

/// Makes isql connect as fblab does for this script, and go on after an error.
fn with_own_switches(commands: &str, timed: &TimedScript, version: Version) -> String {
    let Some(script) = timed.for_major(version.major()) else {
        return commands.to_owned();
    };
    let connection = Connection {
        user: timed.options.user.clone(),
        role: timed.options.role.clone(),
        fires_triggers: timed.options.fires_triggers,
        ..script.connection()
    };
    let usual_switches = format!("-bail -nodbtriggers -user {USER}");
    commands.replace(&usual_switches, &isql_switches(&connection))
}

fn isql_switches(connection: &Connection) -> String {
    let mut switches = format!("-ch {}", shell_word(connection.charset.name()));
    if connection.asks_for_no_triggers() {
        switches += " -nodbtriggers";
    }
    switches += &format!(" -user {}", shell_word(connection.user()));
    if let Some(role) = &connection.role {
        switches += &format!(" -role {}", shell_word(role));
    }
    switches
}

/// Quotes a name such as `RDB$ADMIN` for a shell.
fn shell_word(name: &str) -> String {
    if name
        .chars()
        .all(|letter| letter.is_alphanumeric() || letter == '_')
    {
        return name.to_owned();
    }
    format!("'{}'", name.replace('\'', r#"'"'"'"#))
}

fn heading(title: &str, engine: &NumberedEngine, config: &str) -> String {
    format!("\n## {title}: {} with {config}\n", engine.pinned.name)
}

fn line(job: &Job) -> String {
    job.tool_line() + "\n"
}
