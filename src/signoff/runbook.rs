//! The steps of this server's migration, with its names and the times that the rehearsal measured.

use std::path::Path;
use std::sync::LazyLock;

use anyhow::Result;
use itertools::Itertools;
use regex::Regex;

use super::areas::CHECK_FOLDER;
use super::record::{AreaState, Signoff};
use super::shell::{Shell, TO_FILL_IN};
use crate::analysis::CaseRuns;
use crate::check::report::config_file_name;
use crate::firebird::config::Scope;
use crate::firebird::config::databases::{DatabaseEntry, Databases};
use crate::firebird::job::{RestoreOptions, RestoreSwitch, USER};
use crate::firebird::script::Script;
use crate::firebird::sql::quoted_name;
use crate::matrix::{Block as ConfBlock, DatabaseSpec, EngineSpec, Plan};
use crate::report::formats::blocks::ColumnKind::{Number, Text};
use crate::report::formats::blocks::{Block, Table};
use crate::report::formats::markdown;
use crate::results::{CheckPart, CheckRecord, LabRecord, Migration, safe_in_a_path};
use crate::support::files;
use crate::support::text::listed;
use crate::support::units::time_span;

pub const COUNT_FILE: &str = "count.sql";
pub const COUNT_SCRIPT: &str = include_str!("count.sql");

/// The protocol, the server and the port before a database's name. One letter is a drive.
static SERVER: LazyLock<Regex> = LazyLock::new(|| {
    let forms = r"^(?i:xnet://|(inet[46]?|wnet)://([^/]*/)?|\\\\[^\\]+\\|(\[.*\]|[^:/\\]{2,})(/\w+)?:|/\d*:)";
    Regex::new(forms).expect("constant")
});

/// What a runbook is written from.
pub struct Runbook<'a> {
    pub plan: &'a Plan,
    pub engines: [&'a EngineSpec; 2],
    pub signoff: &'a Signoff,
    pub check: &'a CheckRecord,
    pub downtime: Option<&'a LabRecord>,
    /// The rehearsal's folder, as an absolute path.
    pub folder: &'a Path,
}

/// One database's names, as the shell must have them.
struct Move<'a> {
    spec: &'a DatabaseSpec,
    facts: Migration,
    entry: Option<DatabaseEntry>,
    /// The variable with production's file, and its value.
    variable: String,
    location: String,
    /// The start of the names of its new files.
    stem: String,
    /// The seconds of the backup and of the restore.
    timed: [Option<f64>; 2],
}

struct Writer<'a> {
    book: &'a Runbook<'a>,
    shell: Shell,
    moves: Vec<Move<'a>>,
}

/// A step during which the clients are stopped.
struct Step {
    title: &'static str,
    text: String,
    commands: Vec<String>,
    /// `None` if it was not measured for every database.
    seconds: Option<f64>,
}

impl Runbook<'_> {
    pub fn render(&self) -> Result<String> {
        let os = self.check.tested.as_ref().map(|one| one.host.os.as_str());
        let writer = Writer {
            book: self,
            shell: Shell::of_os(os.unwrap_or_default()),
            moves: self.moves()?,
        };
        Ok(markdown::render(&writer.blocks()))
    }

    fn is_production_older(&self) -> bool {
        let mut gaps = self.check.unchecked.iter();
        gaps.any(|one| one.part == CheckPart::Baseline)
    }

    fn moves(&self) -> Result<Vec<Move<'_>>> {
        let listed = self.plan.databases_conf.as_deref().map(Databases::read);
        let listed = listed.transpose()?.unwrap_or_default();
        let databases = &self.plan.databases;
        let stems = databases.iter().map(|one| safe_in_a_path(&one.name));
        let has_distinct_stems = stems.map(|stem| stem.to_lowercase()).all_unique();
        let moves = (1..).zip(databases).map(|(number, spec)| {
            let mut migrations = self.check.migrations.iter();
            let facts = migrations.find(|one| one.database == spec.name);
            let facts = facts.cloned().unwrap_or_default();
            let entry = match &spec.block {
                ConfBlock::Listed { found_by, .. } => listed.find(found_by).pop().cloned(),
                ConfBlock::NoFile | ConfBlock::NotListed => None,
            };
            let stem = safe_in_a_path(&spec.name);
            Move {
                spec,
                variable: format!("DB{number}"),
                location: location_of(entry.as_ref(), facts.location.as_deref()),
                stem: match has_distinct_stems {
                    true => stem,
                    false => format!("{number}-{stem}"),
                },
                timed: [0, 1].map(|step| self.seconds_of(&spec.name, step)),
                facts,
                entry,
            }
        });
        Ok(moves.collect())
    }

    fn seconds_of(&self, database: &str, step: usize) -> Option<f64> {
        let all = CaseRuns::all(self.downtime?);
        let own = all.iter().find(|runs| {
            let first = runs.first();
            first.case.database == database && first.engine == self.engines[1].name
        });
        let run = Some(own?.median_run()).filter(|run| run.is_ok())?;
        Some(run.steps.get(step)?.seconds)
    }
}

/// Production's file or alias, as the old tools on its server take it.
fn location_of(entry: Option<&DatabaseEntry>, recorded: Option<&str>) -> String {
    match (entry, recorded) {
        (Some(entry), _) if entry.path.contains("$(") => entry.aliases[0].clone(),
        (Some(entry), _) => entry.path.clone(),
        (None, Some(name)) => SERVER.replace(name, "").into_owned(),
        (None, None) => TO_FILL_IN.to_owned(),
    }
}

impl Writer<'_> {
    fn blocks(&self) -> Vec<Block> {
        let [old, new] = self.book.engines.map(|engine| &engine.name);
        let steps = self.steps();
        let state = AreaState::from(self.book.signoff.answer()).phrase();
        let mut blocks = vec![
            Block::Title(format!("Runbook: from {old} to {new}")),
            Block::Paragraph(format!(
                "The rehearsal's answer is: {state}. Read `signoff.md` first. These steps restore to \
                 new files, and never replace the old ones. Run one command at a time, and stop at \
                 the first error."
            )),
            table_of_times(&steps),
        ];
        if self.book.is_production_older() {
            blocks.push(Block::Paragraph(format!(
                "A Firebird older than {old} wrote the source, and {old} took its place in the \
                 rehearsal. Use production's own tools as the old ones. fblab has not run these \
                 steps with them, and their times may differ."
            )));
        }
        blocks.extend(self.names());
        blocks.extend(self.preparation());
        blocks.push(Block::Heading("The migration".to_owned()));
        for (number, step) in (1..).zip(&steps) {
            blocks.push(Block::Subheading(format!("{number}. {}", step.title)));
            blocks.push(Block::Paragraph(step.text.clone()));
            blocks.push(self.commands(&step.commands));
        }
        blocks.push(Block::Subheading(format!(
            "{}. Start the clients",
            steps.len() + 1
        )));
        blocks.push(Block::Paragraph(
            "Stop the old server, start the new one, and then start the clients. A client that names \
             a database by its path needs the new path. Point your scheduled backups at the new files \
             and tools."
                .to_owned(),
        ));
        blocks.extend(self.rollback());
        blocks
    }

    fn commands(&self, lines: &[String]) -> Block {
        Block::Commands {
            language: self.shell.language(),
            text: lines.join("\n"),
        }
    }

    fn names(&self) -> Vec<Block> {
        let shell = self.shell;
        let [old_bin, new_bin, new_root] = match shell {
            Shell::Sh => [
                "/opt/firebird/bin",
                "/opt/firebird-new/bin",
                "/opt/firebird-new",
            ]
            .map(str::to_owned),
            Shell::Cmd => {
                let [mut old, new] = self.book.engines.map(usual_windows_folder);
                if self.book.is_production_older() {
                    TO_FILL_IN.clone_into(&mut old);
                }
                [old, new.clone(), new]
            }
        };
        let locations = self.moves.iter().map(|one| Path::new(&one.location));
        let data = locations
            .filter(|path| path.is_absolute())
            .find_map(Path::parent);
        let data = data.map_or(TO_FILL_IN.into(), Path::to_string_lossy);
        let mut lines = vec![
            shell.set("OLD_BIN", &old_bin),
            shell.set("NEW_BIN", &new_bin),
            shell.set("NEW_ROOT", &new_root),
            shell.set("DATA", &data),
        ];
        let databases = self.moves.iter();
        lines.extend(databases.map(|one| shell.set(&one.variable, &one.location)));
        let (prompt, password) = match shell {
            Shell::Sh => (
                "a shell of the account that runs Firebird, so that it owns the new files",
                "read -rs ISC_PASSWORD; export ISC_PASSWORD",
            ),
            Shell::Cmd => ("cmd, started as an administrator", "set /p ISC_PASSWORD="),
        };
        let names = self.moves.iter();
        let mut names = names.map(|one| format!("`{}` is {}", one.variable, one.spec.name));
        vec![
            Block::Heading("The names".to_owned()),
            Block::Paragraph(format!(
                "Use {prompt}. Correct these names first. `OLD_BIN` and `NEW_BIN` have each version's \
                 gbak, and `NEW_ROOT` has the new `firebird.conf`; fblab has guessed all three. `DATA` \
                 is the folder for the backups and the new files. Production's databases are named as \
                 `databases.conf` or the sources name them: {}. A source may have been a copy.",
                names.join(", ")
            )),
            self.commands(&lines),
            Block::Paragraph(format!(
                "While the old server runs, its tools may need SYSDBA's password. Type it after \
                 `{password}`."
            )),
        ]
    }

    fn preparation(&self) -> Vec<Block> {
        let new = self.book.engines[1];
        let mut blocks = vec![
            Block::Heading("Before the day".to_owned()),
            Block::Paragraph(format!(
                "Install {} in a folder of its own, and keep the old version. Do not start the new \
                 server yet.",
                new.name
            )),
        ];
        blocks.extend(self.firebird_conf());
        blocks.extend(self.databases_conf());
        blocks.extend(self.users());
        blocks.extend(self.client_programs());
        blocks
    }

    fn firebird_conf(&self) -> Vec<Block> {
        let (shell, [old, new]) = (self.shell, self.book.engines);
        let is_all_in_the_file = new.settings.iter().all(|one| one.scope == Scope::Site);
        let own = new.config_file.as_ref();
        let own = own.filter(|_| new.config_file != old.config_file && is_all_in_the_file);
        let suggested = self.book.folder.join(CHECK_FOLDER);
        let suggested = suggested.join(config_file_name(&new.name));
        let mut text = match own {
            Some(_) => "The rehearsal ran the new engine with this file.",
            None => "The check suggests this file. It has the settings that you gave, if any, and those that cure a problem.",
        }
        .to_owned();
        if let Some(workers) = new.workers {
            text += &format!(" The restore needs `MaxParallelWorkers = {workers}` or more in it.");
        }
        let libraries = new.added_files.iter();
        let libraries = libraries.map(|one| files::name_of(&one.file)).collect_vec();
        if !libraries.is_empty() {
            text += &format!(
                " If it has `UdfAccess`, or the databases use UDRs, also install those of these \
                 libraries that they still call: {}.",
                listed(&libraries)
            );
        }
        let target = shell.file("NEW_ROOT", "firebird.conf");
        let lines = [
            shell.keep(&target, &shell.file("NEW_ROOT", "firebird.conf.installed")),
            shell.copy(&self.path(own.unwrap_or(&suggested)), &target),
        ];
        vec![
            Block::Subheading("firebird.conf".to_owned()),
            Block::Paragraph(text),
            self.commands(&lines),
        ]
    }

    fn databases_conf(&self) -> Vec<Block> {
        let mut lines = Vec::new();
        for one in &self.moves {
            let file = format!("DATA{}{}", std::path::MAIN_SEPARATOR, self.new_name(one));
            let aliases = one.entry.as_ref().map(|entry| entry.aliases.clone());
            let aliases = aliases.unwrap_or_else(|| vec![one.stem.clone()]);
            lines.extend(aliases.iter().map(|alias| format!("{alias} = {file}")));
            let settings = one.spec.block.settings();
            if !settings.is_empty() {
                lines.push("{".to_owned());
                let keys = settings.iter();
                lines.extend(keys.map(|one| format!("    {} = {}", one.key, one.value)));
                lines.push("}".to_owned());
            }
        }
        vec![
            Block::Subheading("databases.conf".to_owned()),
            Block::Paragraph(
                "Add these lines to the new server's file, with the real folder in place of `DATA`. \
                 Keep the lines that it came with."
                    .to_owned(),
            ),
            Block::Quote(lines.join("\n")),
        ]
    }

    fn users(&self) -> Vec<Block> {
        let facts = self.moves.iter().map(|one| &one.facts);
        let users = facts.flat_map(|one| one.users.iter().chain(&one.owner));
        let users = users.map(String::as_str).filter(|user| *user != USER);
        let statements = [USER]
            .into_iter()
            .chain(users.sorted().dedup())
            .map(|user| format!("CREATE OR ALTER USER {} PASSWORD '...';", quoted_name(user)));
        vec![
            Block::Subheading("The security database".to_owned()),
            Block::Paragraph(
                "A backup has no users and no passwords. Start the new `isql -user SYSDBA security.db`, \
                 and type these statements with the passwords. They name the users that have grants. \
                 `SELECT * FROM SEC$USERS` on the old server lists those who have only the rights of \
                 PUBLIC too."
                    .to_owned(),
            ),
            Block::Quote(statements.chain(["COMMIT;".to_owned()]).join("\n")),
        ]
    }

    fn client_programs(&self) -> Vec<Block> {
        let programs = &self.book.check.client_programs;
        let advice = "Try each with the new server and its client library.";
        let mut blocks = vec![Block::Subheading("The client programs".to_owned())];
        blocks.extend(match programs.is_empty() {
            true => vec![Block::Paragraph(format!(
                "No trace named them. `MON$ATTACHMENTS.MON$REMOTE_PROCESS` on the old server does. \
                 {advice}"
            ))],
            false => vec![
                Block::Paragraph(format!(
                    "The trace has statements of these programs. {advice}"
                )),
                Block::Quote(programs.join("\n")),
            ],
        });
        blocks
    }

    fn steps(&self) -> Vec<Step> {
        let shell = self.shell;
        let old = |one: &Move| shell.variable(&one.variable);
        let new = |one: &Move| shell.file("DATA", &self.new_name(one));
        let backup = |one: &Move| shell.file("DATA", &format!("{}-for-upgrade.fbk", one.stem));
        let counts =
            |one: &Move, side: &str| shell.file("DATA", &format!("{}-{side}.txt", one.stem));
        let count = |bin: &str, database: String, output: String| {
            let script = self.path(&self.book.folder.join(COUNT_FILE));
            let isql = shell.file(bin, "isql");
            format!(
                "{isql} -b -nodbtriggers -user {USER} -ch UTF8 -i {script} {database} > {output}"
            )
        };
        let shut = |one: &Move, mode: &str| {
            let gfix = shell.file("OLD_BIN", "gfix");
            format!("{gfix} -shut {mode} -force 0 -user {USER} {}", old(one))
        };
        let steps = [
            self.step(
                "Stop the clients",
                "Stop the applications and the scheduled jobs. This ends the connections that are left, \
                 and lets only one administrator in at a time.",
                |one| Some((shut(one, "single"), None)),
            ),
            self.step("The fix", "It runs on the old engine.", |one| {
                let script = one.spec.fix.before.as_ref()?;
                let line = self.script("OLD_BIN", script, &script.path, &old(one));
                Some((line, one.facts.seconds.fix))
            }),
            self.step(
                "Count the old data",
                "This notes the rows of each table and the value of each sequence.",
                |one| {
                    let line = count("OLD_BIN", old(one), counts(one, "old"));
                    Some((line, one.facts.seconds.baseline_count))
                },
            ),
            self.step(
                "The backup",
                "After it, the old database is closed to everyone, so that no client writes to it.",
                |one| {
                    let gbak = shell.file("OLD_BIN", "gbak");
                    let files = format!("{} {}", old(one), backup(one));
                    let line = format!("{gbak} -b -g -nodbtriggers -user {USER} {files}");
                    Some((format!("{line}\n{}", shut(one, "full")), one.timed[0]))
                },
            ),
            self.step(
                "The restore",
                "The user who restores a database becomes its owner. `-c` refuses a file that exists. \
                 `-k` makes no shadow, as the old database still has those files.",
                |one| {
                    let gbak = shell.file("NEW_BIN", "gbak");
                    let switches = self.restore_switches(one);
                    let line = format!("{gbak} -c -k {switches} {} {}", backup(one), new(one));
                    Some((line, one.timed[1]))
                },
            ),
            self.step(
                "Check that the data arrived",
                "Each line must end with \"arrived\". If it shows a difference, roll back.",
                |one| {
                    let [before, after] = ["old", "new"].map(|side| counts(one, side));
                    let line = count("NEW_BIN", new(one), after.clone());
                    let comparison = shell.compare(&before, &after);
                    let line = format!("{line} && {comparison} && echo {} arrived", one.stem);
                    Some((line, one.facts.seconds.engine_count))
                },
            ),
            self.step("The fix after the restore", "It runs on the new engine.", |one| {
                let script = one.spec.fix.after.as_ref()?;
                let line = self.script("NEW_BIN", script, &script.path, &new(one));
                Some((line, one.facts.seconds.fix_after))
            }),
        ];
        steps.into_iter().flatten().collect()
    }

    /// `work` gives a database's command with its seconds. A step for no database is `None`.
    fn step(
        &self,
        title: &'static str,
        text: &str,
        work: impl Fn(&Move) -> Option<(String, Option<f64>)>,
    ) -> Option<Step> {
        let (commands, times): (Vec<_>, Vec<_>) = self.moves.iter().filter_map(work).unzip();
        (!commands.is_empty()).then(|| Step {
            title,
            text: text.to_owned(),
            commands,
            seconds: times.into_iter().sum(),
        })
    }

    /// A switch that leaves data or rules out may serve a lab, and never production.
    fn restore_switches(&self, one: &Move) -> String {
        let engine = self.book.engines[1];
        let header = engine.header_settings.over(one.spec.header_settings);
        let mut switches = one.spec.restore_switches.clone();
        switches.retain(|switch| switch.converts_text() || *switch == RestoreSwitch::UseAllSpace);
        let options = RestoreOptions {
            page_size: header.page_size,
            page_buffers: header.page_buffers,
            workers: engine.workers,
            switches,
            ..RestoreOptions::default()
        };
        let owner = one.facts.owner.as_deref().unwrap_or(USER);
        let is_plain = |letter: char| matches!(letter, 'A'..='Z' | '0'..='9' | '_' | '$');
        let owner = match owner.chars().all(is_plain) {
            true => owner.to_owned(),
            false => quoted_name(owner),
        };
        let mut words = options.gbak_switches();
        words.extend(["-user".to_owned(), self.shell.word(&owner)]);
        words.join(" ")
    }

    fn rollback(&self) -> Vec<Block> {
        let shell = self.shell;
        let gfix = shell.file("OLD_BIN", "gfix");
        let online = self.moves.iter().map(|one| {
            format!(
                "{gfix} -online -user {USER} {}",
                shell.variable(&one.variable)
            )
        });
        let mut blocks = vec![
            Block::Heading("Rollback".to_owned()),
            Block::Paragraph(
                "Stop the new server, open the old databases, and start the old server. What clients \
                 have written to the new databases is not in the old ones."
                    .to_owned(),
            ),
            self.commands(&online.collect_vec()),
        ];
        let undo = self.moves.iter().filter_map(|one| {
            let fix = one.spec.fix.before.as_ref()?;
            let path = Some(fix.path.with_file_name("undo.sql")).filter(|path| path.is_file())?;
            Some(self.script("OLD_BIN", fix, &path, &shell.variable(&one.variable)))
        });
        let undo = undo.collect_vec();
        if !undo.is_empty() {
            let text = "If the fix has run, and you want the old sources back:";
            blocks.extend([Block::Paragraph(text.to_owned()), self.commands(&undo)]);
        } else if self.moves.iter().any(|one| one.spec.fix.before.is_some()) {
            let text = "What the fix has changed stays in the old database.";
            blocks.push(Block::Paragraph(text.to_owned()));
        }
        blocks
    }

    /// Runs the file `path` in the character set of `script`.
    fn script(&self, bin: &str, script: &Script, path: &Path, database: &str) -> String {
        let (isql, path) = (self.shell.file(bin, "isql"), self.path(path));
        let charset = self.shell.word(&script.connection().charset.to_string());
        format!("{isql} -b -nodbtriggers -user {USER} -ch {charset} -i {path} {database}")
    }

    fn path(&self, path: &Path) -> String {
        self.shell.word(&path.to_string_lossy())
    }

    fn new_name(&self, one: &Move) -> String {
        let engine = safe_in_a_path(&self.book.engines[1].name);
        format!("{}-{engine}.fdb", one.stem)
    }
}

/// Where Firebird's installer puts a version, such as `Firebird_5_0`.
fn usual_windows_folder(engine: &EngineSpec) -> String {
    let name = engine.kit.name().unwrap_or_default();
    let numbers: Option<Vec<u32>> = name
        .split('.')
        .take(2)
        .map(|one| one.parse().ok())
        .collect();
    match numbers.as_deref() {
        Some([major, minor]) => format!(r"C:\Program Files\Firebird\Firebird_{major}_{minor}"),
        _ => TO_FILL_IN.to_owned(),
    }
}

fn table_of_times(steps: &[Step]) -> Block {
    let rows = (1..).zip(steps).map(|(number, step)| {
        let time = step.seconds.map_or("not measured".to_owned(), time_span);
        vec![format!("{number}. {}", step.title), time]
    });
    let sum = steps.iter().filter_map(|step| step.seconds).sum();
    let total = vec!["The measured steps together".to_owned(), time_span(sum)];
    let columns = [("step", Text), ("time in the rehearsal", Number)];
    Table::block(&columns, rows.chain([total]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_server_is_taken_off_the_name_that_a_backup_records() {
        for (recorded, local) in [
            ("/data/orders.fdb", "/data/orders.fdb"),
            (r"D:\db\orders.fdb", r"D:\db\orders.fdb"),
            (r"app41/3051:D:\db\orders.fdb", r"D:\db\orders.fdb"),
            ("localhost:orders", "orders"),
            ("/:orders", "orders"),
            (r"/3050:C:\orders.fdb", r"C:\orders.fdb"),
            ("[::1]:/data/orders.fdb", "/data/orders.fdb"),
            ("inet://app41:3051//data/orders.fdb", "/data/orders.fdb"),
            ("xnet://orders", "orders"),
            (r"\\app41\D:\orders.fdb", r"D:\orders.fdb"),
        ] {
            assert_eq!(location_of(None, Some(recorded)), local);
        }
    }
}
