//! A private Firebird root: one kit's binaries, one configuration, and its own locks, temporary files and log.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::conditions::Failure;
use super::config::{self, Config, Kind};
use super::embedded::Task;
use super::installation::{Installation, MAX_BINARY};
use super::job::{Job, USER, text_of};
use super::lock_folder::LockFolder;
use super::outcome::{self, Garbage, Outcome, complaint};
use super::sql::{Database, MARK, Statement};
use super::version::{Build, Version};
use super::{isolation, loading};
use crate::error::refuse;
use crate::files::OwnFolder;
use crate::process::{self, Command, Ending, Feed, Finished};
use crate::results::Via;
use crate::{files, host, ui};

pub type Statements<'a> = Box<dyn Iterator<Item = Statement> + Send + 'a>;

pub struct Root {
    installation: Installation,
    binaries: Vec<PathBuf>,
    /// The folder that holds this root and every database that its engine may open.
    own: OwnFolder,
    locks: LockFolder,
    /// The text of `firebird.conf`.
    pub conf: String,
}

impl Root {
    /// The engine can open no database outside `own`. `extra` holds files to add, by their place in the root.
    pub fn create(
        kit: &Installation,
        extra: &[(PathBuf, PathBuf)],
        own: &OwnFolder,
        folder: &Path,
        config: &Config,
    ) -> Result<Self> {
        own.recreate(folder)?;
        let mut binaries = Vec::new();
        for file in files::below(&kit.folder)? {
            let place = folder.join(file.strip_prefix(&kit.folder)?);
            fs_err::create_dir_all(place.parent().unwrap_or(folder))?;
            let is_engine = files::name_of(&file).eq_ignore_ascii_case(&format!("{}.dll", kit.provider));
            if is_engine {
                let renamed =
                    isolation::with_private_names(files::read(&file, MAX_BINARY)?, folder).ok_or_else(|| {
                        let cause = format!(
                            "fblab cannot keep {} apart from a Firebird service on this machine",
                            kit.build.name
                        );
                        refuse(cause, "This build names its shared memory in an unknown way. Use a newer fblab.")
                    })?;
                files::write_atomically(&place, renamed)?;
            } else if !file.exists() {
                // A link to a library of the machine that the kits came from.
                continue;
            } else if file.is_symlink() || !host::CAN_REMOVE_LOADED_FILES || std::fs::hard_link(&file, &place).is_err()
            {
                fs_err::copy(&file, &place)?;
                // Or it would be written out during a run.
                files::sync(&place)?;
            }
            binaries.push(place);
        }
        for (place, file) in extra {
            let place = folder.join(place);
            fs_err::create_dir_all(place.parent().unwrap_or(folder))?;
            // Writing through the hard link would change the kit.
            own.remove(&place)?;
            files::copy(file, &place, |_| ())?;
            binaries.push(place);
        }
        fs_err::create_dir(folder.join("tmp"))?;
        let locks = LockFolder::create(own, folder)?;
        let conf = config.file(&kit.provider, &host::restricted_path(&text_of(&own.top)));
        fs_err::write(folder.join("firebird.conf"), host::engine_bytes(&conf))?;
        fs_err::write(folder.join("databases.conf"), "")?;
        Ok(Self { installation: kit.at(folder), binaries, own: own.clone(), locks, conf })
    }

    pub fn version(&self) -> Version {
        self.installation.build.version
    }

    /// Keeps the engine's own files out of a run's disk counters.
    pub fn warm(&self) -> Result<()> {
        self.binaries.iter().try_for_each(|file| files::warm(file))
    }

    /// The log entries since the last call.
    pub fn take_log(&self) -> Result<String> {
        let path = self.installation.folder.join("firebird.log");
        let log = std::fs::File::open(&path).map(process::drain).unwrap_or_default();
        self.remove(&path)?;
        Ok(log)
    }

    /// Removes a file that this engine made.
    pub fn remove(&self, file: &Path) -> Result<()> {
        self.own.remove(file)
    }

    /// Clears what a killed engine leaves behind.
    pub fn reset(&self) -> Result<()> {
        self.locks.empty()?;
        self.own.recreate(&self.installation.folder.join("tmp"))
    }

    pub fn command(&self, job: &Job, via: Via) -> Result<Command> {
        let mut job = job.clone();
        if let Job::OnlineValidate { database } | Job::Statistics { database } = &mut job {
            *database = self.plain_path(database);
        }
        match via {
            Via::Services => self.embedded(&Task::Service(job)),
            Via::Tools => {
                let (tool, arguments) = job.as_tool();
                self.confined(self.installation.tool(tool), arguments, None)
            }
        }
    }

    /// On Windows, online validation, gstat and isql's `CREATE DATABASE` garble anything but ASCII in a path. The way
    /// to a database from this root has only that.
    fn plain_path(&self, database: &Path) -> PathBuf {
        let mut ancestors = self.installation.folder.ancestors().enumerate();
        let relative = ancestors.find_map(|(ups, common)| {
            Some(std::iter::repeat_n("..", ups).collect::<PathBuf>().join(database.strip_prefix(common).ok()?))
        });
        relative.filter(|_| !text_of(database).is_ascii()).unwrap_or_else(|| database.to_owned())
    }

    fn embedded(&self, task: &Task) -> Result<Command> {
        let arguments = vec!["embedded".to_owned(), text_of(&self.installation.client()), serde_json::to_string(task)?];
        self.confined(host::own_program()?, arguments, None)
    }

    /// Nothing is inherited, so no `FIREBIRD*` or `ISC_*` variable of the user's reaches the engine.
    fn confined(&self, program: PathBuf, arguments: Vec<String>, more_libraries: Option<PathBuf>) -> Result<Command> {
        let folder = &self.installation.folder;
        let libraries: Vec<PathBuf> = std::iter::once(self.installation.libraries()).chain(more_libraries).collect();
        let mut environment = host::engine_environment(&libraries, &folder.join("tmp"))?;
        let own = [
            ("FIREBIRD", folder.clone()),
            ("FIREBIRD_LOCK", self.locks.path.clone()),
            ("FIREBIRD_TMP", folder.join("tmp")),
        ];
        environment.extend(own.map(|(name, path)| (OsString::from(name), path.into_os_string())));
        Ok(Command { program, arguments, environment, folder: folder.clone() })
    }

    /// Does an untimed job and returns its output. `progress` hears the bytes that the engine has read.
    pub fn perform(&self, job: &Job, progress: &mut dyn FnMut(u64)) -> Result<String> {
        self.complete(job, &self.untimed_command(job)?, progress)
    }

    pub fn untimed_command(&self, job: &Job) -> Result<Command> {
        self.command(job, self.untimed_via())
    }

    pub fn untimed_via(&self) -> Via {
        if self.installation.is_loadable() { Via::Services } else { Via::Tools }
    }

    /// The garbage that a sweep would meet.
    pub fn survey(&self, database: &Path, progress: &mut dyn FnMut(u64)) -> Result<Garbage> {
        Ok(Garbage::parse(&self.perform(&Job::Statistics { database: database.to_owned() }, progress)?))
    }

    /// Makes a backup that `older` can read, by running its gbak against this engine.
    pub fn back_up_for(&self, older: &Installation, job: &Job, progress: &mut dyn FnMut(u64)) -> Result<String> {
        // Beside this root's own tools, it finds this root's client library instead of its own.
        let gbak = self.installation.tool("gbak-older");
        fs_err::create_dir_all(gbak.parent().context("a tool has a folder")?)?;
        fs_err::copy(older.tool("gbak"), &gbak)?;
        self.complete(job, &self.confined(gbak, job.as_tool().1, Some(older.libraries()))?, progress)
    }

    fn complete(&self, job: &Job, command: &Command, progress: &mut dyn FnMut(u64)) -> Result<String> {
        let (output, outcome) = self.attempt(job, command, progress)?;
        outcome.failure.map_or(Ok(output), |failure| Err(failure.into_error()))
    }

    /// An untimed job's output, and what it really did.
    pub fn attempt(&self, job: &Job, command: &Command, progress: &mut dyn FnMut(u64)) -> Result<(String, Outcome)> {
        let mut finished = untimed(command, None, progress)?;
        for _ in 0..outcome::REPEATS_AFTER_A_CRASH {
            let Ending::Crash(how) = &finished.ending else { break };
            ui::warn(format!("the engine crashed during untimed work ({how}); doing it again"));
            if let Job::Restore { database: written, .. } | Job::Backup { backup: written, .. } = job {
                self.remove(written)?;
            }
            self.reset()?;
            self.take_log()?;
            finished = untimed(command, None, progress)?;
        }
        let outcome = outcome::judge(job, &finished, &self.take_log()?);
        Ok((finished.output, outcome))
    }

    /// Asks the engine for its build. A tool's `-z` would give only the tool's.
    pub fn answering_build(&self, via: Via) -> Result<Build> {
        let answer = self.complete(&Job::Version, &self.command(&Job::Version, via)?, &mut |_| ());
        let answer = answer.map_err(|error| self.explain_failed_start(error))?;
        Build::find(answer.as_bytes()).with_context(|| format!("the engine did not name its build: {}", answer.trim()))
    }

    /// Firebird hides the loader's code behind its own message, so a child asks the loader itself.
    fn explain_failed_start(&self, error: anyhow::Error) -> anyhow::Error {
        let root = &self.installation;
        if let Some(fault) = loading::fault_in(&error) {
            return loading::refusal(fault, &error, root);
        }
        if root.platform.is_windows()
            && root.is_loadable()
            && let Ok(command) = self.embedded(&Task::Load(root.engine()))
            && let Ok(finished) = untimed(&command, None, &mut |_| ())
            && let Some(cause) = complaint(&finished).map(Failure::into_error)
            && let Some(fault) = loading::fault_in(&cause)
        {
            return loading::refusal(fault, &cause, root);
        }
        error
    }

    /// Runs statements and commits. With `create`, a page size, the database is made first. Returns the rows wanted.
    pub fn sql(
        &self,
        database: &Path,
        create: Option<u32>,
        statements: Statements,
        progress: &mut dyn FnMut(u64),
    ) -> Result<Vec<String>> {
        let (command, feed) = self.sql_command(database, create, statements)?;
        let finished = untimed(&command, Some(feed), progress)?;
        self.take_log()?;
        answers(&finished)
    }

    pub fn sql_command<'a>(
        &self,
        database: &Path,
        create: Option<u32>,
        statements: Statements<'a>,
    ) -> Result<(Command, Feed<'a>)> {
        if self.installation.is_loadable() {
            let feed = move |input: &mut dyn Write| {
                statements
                    .into_iter()
                    .try_for_each(|statement| writeln!(input, "{}", serde_json::to_string(&statement)?))
            };
            return Ok((self.embedded(&Task::Sql { database: database.to_owned(), create })?, Box::new(feed)));
        }
        const END: &str = "^fblab^";
        let mut arguments = ["-q", "-bail", "-nodbtriggers", "-charset", "UTF8", "-user", USER, "-terminator", END]
            .map(str::to_owned)
            .to_vec();
        let mut opening = format!("set list on{END}\n");
        match create {
            Some(page_size) => {
                opening += &format!(
                    "create database '{}' page_size {page_size}{END}\n",
                    text_of(&self.plain_path(database)).replace('\'', "''")
                )
            }
            None => arguments.push(text_of(database)),
        }
        let feed = move |input: &mut dyn Write| {
            input.write_all(opening.as_bytes())?;
            let closing = [Statement::new("commit"), Statement::select(&format!("'{DONE}'"), "rdb$database")];
            statements.chain(closing).try_for_each(|statement| writeln!(input, "{}\n{END}", statement.sql))
        };
        Ok((self.confined(self.installation.tool("isql"), arguments, None)?, Box::new(feed)))
    }

    /// The engine's own values for `keys`, by lower-case name. `None` if this engine cannot be asked.
    pub fn settings(&self, database: &Path, keys: &[&str]) -> Result<Option<BTreeMap<String, String>>> {
        let lines = if self.version().major() >= 4 {
            Database::open(self, database)?
                .select("rdb$config_name || '=' || coalesce(rdb$config_value, '')", "rdb$config")?
        } else if self.installation.is_loadable() {
            let typed = keys.iter().map(|&key| (key.to_owned(), config::key(key).map_or(Kind::Text, |key| key.kind)));
            answers(&untimed(&self.embedded(&Task::Settings(typed.collect()))?, None, &mut |_| ())?)?
        } else {
            return Ok(None);
        };
        Ok(Some(
            lines
                .iter()
                .filter_map(|line| line.split_once('='))
                .map(|(key, value)| (key.to_lowercase(), value.to_owned()))
                .collect(),
        ))
    }
}

/// Refuses a folder that an engine could not name. `option` is where the user chose it.
pub fn check_engine_folder(folder: &Path, option: &str) -> Result<()> {
    let text = folder.to_str().ok_or_else(|| "its name is not valid Unicode".to_owned());
    let usable =
        text.and_then(|text| match [";", "\"", "$(", "{{", "}}", "\n"].iter().find(|part| text.contains(*part)) {
            Some(part) => Err(format!("firebird.conf cannot hold a path with `{}` in it", part.escape_debug())),
            None => host::check_engine_path(text),
        });
    let remedy = format!(
        "Give {option} a folder with a plainer, shorter path. Sources, kits and reports may stay where they are."
    );
    usable.map_err(|cause| refuse(format!("an engine cannot work in {}: {cause}", folder.display()), remedy))
}

/// The last answer of a child that got to its end.
pub const DONE: &str = "done.";

pub fn answers(finished: &Finished) -> Result<Vec<String>> {
    if let Some(failure) = complaint(finished) {
        return Err(failure.into_error());
    }
    let marked = finished.output.lines().filter_map(|line| line.strip_prefix(MARK)?.strip_prefix(' '));
    let mut answers: Vec<String> = marked.map(|answer| answer.trim().to_owned()).collect();
    anyhow::ensure!(
        answers.pop().as_deref() == Some(DONE),
        "the engine stopped early: {}",
        crate::process::last_lines(&finished.output, 4)
    );
    Ok(answers)
}

fn untimed(command: &Command, feed: Option<Feed>, progress: &mut dyn FnMut(u64)) -> Result<Finished> {
    command.run(feed, None, &mut |child| progress(child.calls().map_or(0, |calls| calls.read_bytes)))
}
