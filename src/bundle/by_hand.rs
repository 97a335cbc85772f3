//! The lab as plain gfix, gbak and isql commands, for someone without fblab.

use std::path::PathBuf;

use super::pinned::{self, Database, Engine, Operation, Pinned};
use crate::dataset::generator;
use crate::firebird::config::Config;
use crate::firebird::job::{Job, Property, RestoreOptions, USER};
use crate::firebird::sql;
use crate::firebird::version::Version;
use crate::kit::catalogue::Asset;
use crate::results::{Lab, Maintenance};

const OPENING: &str = "\
# The same lab without fblab. Work in this bundle's folder, with each kit unpacked for this purpose alone.
# For each part: put the file that its heading names into the kit as firebird.conf, point FIREBIRD at the kit, and use
# the kit's own tools. They run embedded, so no server or password is needed.
# For a cold run, evict the file that the job reads right before the job:
#   Linux:    sync FILE && dd if=FILE iflag=nocache count=0
#   Windows:  restart the machine, or empty the standby list with RAMMap
";

/// Names and contents.
pub fn files(matrix: &Pinned, lab: &Lab) -> Vec<(String, String)> {
    let engines: Vec<(usize, &Engine, Version)> = (1..)
        .zip(matrix.engines.iter().zip(&lab.engines))
        .filter_map(|(number, (engine, measured))| Some((number, engine, pinned::version(measured)?)))
        .collect();
    let (mut text, mut files) = (OPENING.to_owned(), vec![("sql/age.sql".to_owned(), sql::ageing_script())]);
    for &(number, engine, version) in &engines {
        let asset = lab.engine(&engine.name).and_then(|engine| Asset::of(version, &engine.platform.parse().ok()?));
        let asset = asset.filter(|_| crate::kit::catalogue::contains(version));
        text += &format!(
            "# {}: {}\n",
            engine.name,
            asset.map_or(format!("a build of {version}"), |asset| asset.official_url())
        );
        let mut measuring = pinned::config_of(&engine.config);
        measuring.settings.extend(
            engine.workers.into_iter().flat_map(|workers| crate::firebird::config::Setting::for_workers(workers, "")),
        );
        let provider = format!("Providers = Engine{}\n", version.newest_ods().major);
        files.push((format!("configs/engine-{number}.conf"), measuring.lines() + &provider));
        files.push((format!("configs/engine-{number}-preparing.conf"), Config::for_preparing().lines() + &provider));
    }
    let Some(&(oldest, maker, _)) = engines.iter().min_by_key(|(.., version)| *version) else { return files };
    for (place, database) in (1..).zip(&matrix.databases) {
        let (source, backup) = (format!("data-{place}.fdb"), format!("data-{place}.fbk"));
        let generate = database.generate.as_ref();
        let mut script = format!("create database '{source}' page_size 8192;\n");
        match (
            generate.and_then(|generate| generate.size.as_ref()?.parse().ok()),
            generate.and_then(|generate| generate.sql.as_ref()),
        ) {
            (Some(size), _) => script += &generator::plain_script(size),
            (None, own) => script += &format!("input {};\ncommit;\n", own.map_or("", String::as_str)),
        }
        files.push((format!("sql/data-{place}.sql"), script));
        text += &format!(
            "\n## The data of {}: {} with configs/engine-{oldest}-preparing.conf\n",
            database.name, maker.name
        );
        text += &format!("isql -q -bail -user {USER} -i sql/data-{place}.sql\n");
        text += &line(&Job::Backup {
            database: source.into(),
            backup: backup.clone().into(),
            workers: None,
            collects_garbage: false,
        });
        for &(number, engine, version) in &engines {
            let copy = format!("data-{place}-engine-{number}");
            let steps = Steps { database, engine, version, backup: backup.clone().into(), copy };
            text += &format!(
                "\n## Its copy: {} with configs/engine-{number}-preparing.conf\n{}",
                engine.name,
                steps.preparing()
            );
            text += &format!("\n## The measured jobs: {} with configs/engine-{number}.conf\n", engine.name);
            text.extend(matrix.operations.iter().map(|operation| steps.measuring(operation)));
        }
    }
    files.push(("commands.txt".to_owned(), text));
    files
}

fn line(job: &Job) -> String {
    let (tool, arguments) = job.as_tool();
    format!("{tool} {}\n", arguments.join(" "))
}

struct Steps<'a> {
    database: &'a Database,
    engine: &'a Engine,
    version: Version,
    backup: PathBuf,
    /// Without its ending.
    copy: String,
}

impl Steps<'_> {
    fn file(&self, ending: &str) -> PathBuf {
        format!("{}{ending}", self.copy).into()
    }

    fn restore(&self, ending: &str, workers: Option<u32>) -> String {
        let options = RestoreOptions {
            page_size: self.engine.page_size.or(self.database.page_size),
            page_buffers: self.engine.page_buffers.or(self.database.page_buffers).filter(|&pages| pages > 0),
            workers,
            ..RestoreOptions::default()
        };
        line(&Job::Restore { backup: self.backup.clone(), database: self.file(ending), options })
    }

    fn isql(&self, script: &str, ending: &str) -> String {
        format!("isql -q -bail -nodbtriggers -user {USER} -i {script} {}\n", self.file(ending).display())
    }

    fn preparing(&self) -> String {
        let set = |property| line(&Job::Set { database: self.file(".fdb"), property });
        let mut text = self.restore(".fdb", None) + &set(Property::NoAutomaticSweep);
        text.extend(self.database.prepare.iter().map(|script| self.isql(script, ".fdb")));
        if self.database.age {
            text +=
                &(line(&Job::Sweep { database: self.file(".fdb"), workers: None }) + &self.isql("sql/age.sql", ".fdb"));
        }
        text + &set(Property::ForcedWrites(self.engine.forced_writes.or(self.database.forced_writes).unwrap_or(true)))
    }

    fn measuring(&self, operation: &Operation) -> String {
        let (workers, database, fresh) = (self.engine.workers, self.file(".fdb"), self.file("-fresh.fdb"));
        let copying = format!("cp {} {}\n", database.display(), fresh.display());
        match operation {
            Operation::Script { sql, variants, .. } => {
                let script = variants.get(&self.version.major().to_string()).or(sql.as_ref());
                script.map_or(String::new(), |script| copying + &self.isql(script, "-fresh.fdb"))
            }
            Operation::Maintenance(Maintenance::Validate) => line(&Job::Validate { database }),
            Operation::Maintenance(Maintenance::OnlineValidate) => line(&Job::OnlineValidate { database }),
            Operation::Maintenance(Maintenance::Backup) => {
                line(&Job::Backup { database, backup: self.file(".fbk"), workers, collects_garbage: false })
            }
            Operation::Maintenance(Maintenance::CollectingBackup) => {
                copying
                    + &line(&Job::Backup {
                        database: fresh,
                        backup: self.file(".fbk"),
                        workers,
                        collects_garbage: true,
                    })
            }
            Operation::Maintenance(Maintenance::Restore) => self.restore("-restored.fdb", workers),
            Operation::Maintenance(Maintenance::Sweep) => copying + &line(&Job::Sweep { database: fresh, workers }),
            Operation::Maintenance(Maintenance::Mend) => copying + &line(&Job::Mend { database: fresh }),
        }
    }
}
