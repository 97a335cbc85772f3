//! A private Firebird root: one kit's binaries, one configuration, and its own locks, temporary
//! files and log. Every process that loads an engine starts from a root.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Context, Result};

use super::call::{CallInput, CallResult, EngineCall};
use super::charset::Charset;
use super::config::{self, Config, ValueKind};
use super::connection::{Connection, NewDatabase, Opening};
use super::gstat_output::Garbage;
use super::installation::{AddedFile, Installation, MAX_BINARY};
use super::isolation;
use super::isql::IsqlScript;
use super::job::{Job, Tool, USER, text_of};
use super::loading;
use super::lock_folder::LockFolder;
use super::outcome::{JobOutcome, REPEATS_AFTER_A_CRASH, failure_of_sql};
use super::script::Script;
use super::session::{Reply, Request, Session};
use super::statement::{Statement, Wanted};
use super::versions::{Build, Feature, SystemTables, Version};
use crate::host;
use crate::results::Via;
use crate::support::error::refuse;
use crate::support::files::OwnFolder;
use crate::support::process::{ChildCommand, Ending};
use crate::support::{files, process, ui};

const FIREBIRD_CONF: &str = "firebird.conf";
const DATABASES_CONF: &str = "databases.conf";
const TEMPORARY_FOLDER: &str = "tmp";
/// `firebird.conf` gives each of these a meaning of its own.
const NOT_IN_A_PATH: [&str; 6] = [";", "\"", "$(", "{{", "}}", "\n"];

/// One engine, set up so that it meets no other Firebird and no database but the one it works on.
pub struct Root {
    /// The folder that the kit was taken from.
    origin: PathBuf,
    /// The kit as it lies in this root.
    installation: Installation,
    binaries: Vec<PathBuf>,
    /// The folder that holds this root and its engine's databases.
    own: OwnFolder,
    locks: LockFolder,
    config: Config,
    /// What `databases.conf` says of the database that a call works on.
    block: Mutex<Config>,
}

// Each `progress` is told the bytes that the engine has read.
impl Root {
    pub fn create(
        kit: &Installation,
        added_files: &[AddedFile],
        own: &OwnFolder,
        folder: &Path,
        config: &Config,
    ) -> Result<Self> {
        own.recreate(folder)?;
        let mut binaries = install_kit(kit, folder)?;
        for AddedFile { path_in_kit, file } in added_files {
            let target = folder.join(path_in_kit);
            fs_err::create_dir_all(target.parent().unwrap_or(folder))?;
            // Writing through a hard link would change the kit.
            own.remove(&target)?;
            files::copy(file, &target, |_| ())?;
            binaries.push(target);
        }
        fs_err::create_dir(folder.join(TEMPORARY_FOLDER))?;
        let locks = LockFolder::create(own, folder)?;
        Ok(Self {
            origin: kit.folder.clone(),
            installation: kit.at(folder),
            binaries,
            own: own.clone(),
            locks,
            config: config.clone(),
            block: Mutex::default(),
        })
    }

    /// The block of `databases.conf` for the database of each later call.
    pub fn set_block(&self, block: &Config) {
        *self.block.lock().expect("no holder panics") = block.clone();
    }

    /// The text of `firebird.conf` for the last call.
    pub fn last_conf(&self) -> Result<String> {
        Ok(host::engine_text(&fs_err::read(
            self.folder().join(FIREBIRD_CONF),
        )?))
    }

    /// Lets the engine open these databases and no other. An alias would get past that, so only the
    /// first of them may have one.
    fn confine_to(&self, databases: &[&Path]) -> Result<()> {
        let paths: Vec<String> = databases.iter().map(|path| text_of(path)).collect();
        let allowed: Vec<String> = paths
            .iter()
            .map(|path| host::restricted_path(path))
            .collect();
        let conf = self.config.file(&self.installation.provider, &allowed);
        self.write_conf(FIREBIRD_CONF, &conf)?;
        let block = self.block.lock().expect("no holder panics").lines();
        let entry = match paths.first() {
            Some(path) if !block.is_empty() => format!("copy1 = \"{path}\"\n{{\n{block}}}\n"),
            _ => String::new(),
        };
        self.write_conf(DATABASES_CONF, &entry)
    }

    /// An unchanged file is not written, which keeps it out of a run's disk counters.
    fn write_conf(&self, name: &str, text: &str) -> Result<()> {
        let path = self.folder().join(name);
        let bytes = host::engine_bytes(text);
        if std::fs::read(&path).is_ok_and(|old| old == bytes) {
            return Ok(());
        }
        Ok(fs_err::write(path, bytes)?)
    }

    pub fn folder(&self) -> &Path {
        &self.installation.folder
    }

    pub fn version(&self) -> Version {
        self.installation.build.version
    }

    /// An engine that may have schemas is asked once for each kit, in an empty database.
    pub fn system_tables(&self) -> Result<SystemTables> {
        static KNOWN: Mutex<BTreeMap<PathBuf, SystemTables>> = Mutex::new(BTreeMap::new());
        if !self.version().has(Feature::Schemas) {
            return Ok(SystemTables::default());
        }
        let mut known = KNOWN.lock().expect("no holder panics");
        if let Some(&tables) = known.get(&self.origin) {
            return Ok(tables);
        }
        let database = self.folder().join(TEMPORARY_FOLDER).join("empty.fdb");
        let query = Statement {
            wanted: Wanted::Text,
            ..Statement::new(SystemTables::QUERY)
        };
        let page_size = self.version().page_sizes()[0];
        let rows = self.create_database(&database, page_size, [query], &mut drop);
        self.remove(&database)?;
        let tables = SystemTables::of_rows(&rows?);
        known.insert(self.origin.clone(), tables);
        Ok(tables)
    }

    /// Keeps the engine's own files out of a run's disk counters.
    pub fn warm(&self) -> Result<()> {
        for file in &self.binaries {
            files::warm(file)?;
        }
        Ok(())
    }

    pub fn log_file(&self) -> PathBuf {
        self.installation.folder.join("firebird.log")
    }

    /// The log entries since the last call.
    pub fn take_log(&self) -> Result<String> {
        let path = self.log_file();
        let log = std::fs::File::open(&path)
            .map(process::read_output)
            .unwrap_or_default();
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
        self.own
            .recreate(&self.installation.folder.join(TEMPORARY_FOLDER))
    }

    /// A command whose engine reaches only `databases`, if it runs before the next one is made.
    /// Nothing is inherited, so no `FIREBIRD*` or `ISC_*` variable of the user's reaches it.
    fn confined(
        &self,
        program: PathBuf,
        arguments: Vec<String>,
        databases: &[&Path],
        more_libraries: Option<PathBuf>,
    ) -> Result<ChildCommand> {
        self.confine_to(databases)?;
        let folder = &self.installation.folder;
        let temporary = folder.join(TEMPORARY_FOLDER);
        let mut libraries = vec![self.installation.libraries()];
        libraries.extend(more_libraries);
        let mut environment = host::engine_environment(&libraries, &temporary)?;
        let variables = [
            ("FIREBIRD", folder),
            ("FIREBIRD_LOCK", &self.locks.path),
            ("FIREBIRD_TMP", &temporary),
        ];
        for (name, path) in variables {
            environment.push((OsString::from(name), OsString::from(path)));
        }
        Ok(ChildCommand {
            program,
            arguments,
            environment,
            folder: folder.clone(),
        })
    }

    pub fn job_call(&self, job: &Job, via: Via) -> Result<EngineCall<'static>> {
        let databases = [job.database.as_path()];
        let job = self.with_usable_path(job);
        match via {
            Via::Tools => self.tool_call(job.tool.program, job.tool_arguments(), &databases),
            Via::Services => self.host_call(Session::of_job(&job), &databases),
        }
    }

    /// The job, with its database named in a way that the service can take.
    pub fn with_usable_path(&self, job: &Job) -> Job {
        let mut job = job.clone();
        if job.needs_ascii_path() {
            job.database = self.ascii_path(&job.database);
        }
        job
    }

    /// Connects, runs the statements and commits.
    fn sql_call<'a>(
        &self,
        database: &Path,
        opening: Opening,
        connection: Connection,
        statements: impl Iterator<Item = Statement> + Send + 'a,
    ) -> Result<EngineCall<'a>> {
        if self.installation.is_loadable() {
            let session = Session::of_statements(database, opening, connection, statements);
            return self.session_call(session);
        }
        // On Windows, isql's `CREATE DATABASE` garbles anything but ASCII in a path.
        let path = match opening {
            Opening::Existing => database.to_owned(),
            Opening::Create(_) => self.ascii_path(database),
        };
        let script = IsqlScript::new(&path, &opening, &connection, statements);
        let isql = self.installation.tool("isql");
        Ok(EngineCall {
            command: self.confined(isql, script.arguments.clone(), &[database], None)?,
            input: CallInput::Isql(script),
        })
    }

    fn tool_call(
        &self,
        tool: Tool,
        arguments: Vec<String>,
        databases: &[&Path],
    ) -> Result<EngineCall<'static>> {
        Ok(EngineCall {
            command: self.confined(
                self.installation.tool(tool.name()),
                arguments,
                databases,
                None,
            )?,
            input: CallInput::Nothing,
        })
    }

    pub fn session_call<'a>(&self, session: Session<'a>) -> Result<EngineCall<'a>> {
        let databases = session.databases.clone();
        let databases: Vec<&Path> = databases.iter().map(PathBuf::as_path).collect();
        self.host_call(session, &databases)
    }

    fn host_call<'a>(&self, session: Session<'a>, databases: &[&Path]) -> Result<EngineCall<'a>> {
        let arguments = session.host_arguments(&self.installation.client())?;
        Ok(EngineCall {
            command: self.confined(host::own_program()?, arguments, databases, None)?,
            input: CallInput::Session(session),
        })
    }

    /// An engine runs in its root, and the way from there to a database has only fblab's own names
    /// in it.
    fn ascii_path(&self, database: &Path) -> PathBuf {
        if text_of(database).is_ascii() {
            return database.to_owned();
        }
        let mut way_up = PathBuf::new();
        for ancestor in self.installation.folder.ancestors() {
            if let Ok(way_down) = database.strip_prefix(ancestor) {
                return way_up.join(way_down);
            }
            way_up.push("..");
        }
        database.to_owned()
    }

    pub fn untimed_via(&self) -> Via {
        if self.installation.is_loadable() {
            Via::Services
        } else {
            Via::Tools
        }
    }

    /// Does a job and returns its output. A job that fails is an error.
    pub fn perform(&self, job: &Job, progress: &mut dyn FnMut(u64)) -> Result<String> {
        self.attempt(job, self.untimed_via(), progress)?
            .output_if_done()
    }

    /// Does a job. Whether it failed is in the outcome.
    pub fn attempt(&self, job: &Job, via: Via, progress: &mut dyn FnMut(u64)) -> Result<Attempt> {
        self.attempt_by(job, || self.job_call(job, via), progress)
    }

    /// The garbage that a sweep would meet.
    pub fn survey(&self, database: &Path, progress: &mut dyn FnMut(u64)) -> Result<Garbage> {
        let statistics = self.perform(&Job::statistics(database), progress)?;
        Ok(Garbage::parse(&statistics))
    }

    /// Makes a backup that `older` can read, by running its gbak against this engine.
    pub fn back_up_for(
        &self,
        older: &Installation,
        job: &Job,
        progress: &mut dyn FnMut(u64),
    ) -> Result<String> {
        // Beside this root's own tools, it finds this root's client library instead of its own.
        let gbak = self.installation.tool("gbak-older");
        fs_err::create_dir_all(gbak.parent().context("a tool has a folder")?)?;
        fs_err::copy(older.tool("gbak"), &gbak)?;
        let attempt = self.attempt_by(
            job,
            || {
                let command = self.confined(
                    gbak.clone(),
                    job.tool_arguments(),
                    &[&job.database],
                    Some(older.libraries()),
                )?;
                Ok(EngineCall {
                    command,
                    input: CallInput::Nothing,
                })
            },
            progress,
        );
        attempt?.output_if_done()
    }

    fn attempt_by(
        &self,
        job: &Job,
        new_call: impl Fn() -> Result<EngineCall<'static>>,
        progress: &mut dyn FnMut(u64),
    ) -> Result<Attempt> {
        let result = self.run_past_crashes(new_call, job.written_file(), progress)?;
        let log = self.take_log()?;
        let outcome = JobOutcome::of_job(job, &result, &log);
        Ok(Attempt {
            output: result.finished.output,
            outcome,
        })
    }

    fn run_past_crashes(
        &self,
        new_call: impl Fn() -> Result<EngineCall<'static>>,
        written_file: Option<&Path>,
        progress: &mut dyn FnMut(u64),
    ) -> Result<CallResult> {
        let mut result = new_call()?.run_untimed(progress)?;
        for _ in 0..REPEATS_AFTER_A_CRASH {
            let Ending::Crash(how) = &result.finished.ending else {
                break;
            };
            ui::warn(format!(
                "the engine crashed during untimed work ({how}); doing it again"
            ));
            if let Some(file) = written_file {
                self.remove(file)?;
            }
            self.reset()?;
            self.take_log()?;
            result = new_call()?.run_untimed(progress)?;
        }
        Ok(result)
    }

    /// Runs statements and commits. Returns the rows that they want.
    pub fn run_sql(
        &self,
        database: &Path,
        opening: Opening,
        statements: impl Iterator<Item = Statement> + Send,
        progress: &mut dyn FnMut(u64),
    ) -> Result<Vec<String>> {
        let call = self.sql_call(database, opening, Connection::default(), statements)?;
        self.rows_of(call, progress)
    }

    /// The rows of each query, with every value as text. Text comes as it is stored, so even a
    /// malformed value can be read.
    pub fn read_tables(&self, database: &Path, queries: &[String]) -> Result<Vec<TextTable>> {
        let statements = queries.iter().map(|sql| Statement {
            wanted: Wanted::Table,
            ..Statement::new(sql)
        });
        let connection = Connection {
            charset: Charset::named("NONE"),
            ..Connection::default()
        };
        let session = Session::of_statements(database, Opening::Existing, connection, statements);
        let tables = self
            .ask(session)?
            .into_iter()
            .filter_map(|reply| match reply {
                Reply::Table(rows) => Some(rows),
                _ => None,
            });
        Ok(tables.collect())
    }

    /// Runs a user's script up to its first error, and commits.
    pub fn run_script(
        &self,
        database: &Path,
        opening: Opening,
        script: &Script,
        progress: &mut dyn FnMut(u64),
    ) -> Result<()> {
        let creation = match opening {
            Opening::Create(_) => script.creation_statement(),
            Opening::Existing => None,
        };
        let statements = creation.into_iter().chain(script.statements());
        let call = self.sql_call(database, opening, script.connection(), statements)?;
        self.rows_of(call, progress)
            .with_context(|| script.name.clone())?;
        Ok(())
    }

    fn rows_of(&self, call: EngineCall, progress: &mut dyn FnMut(u64)) -> Result<Vec<String>> {
        let result = call.run_untimed(progress)?;
        self.take_log()?;
        check_answered(&result)?;
        Ok(result.transcript.rows())
    }

    /// Makes a database, and then does as `run_sql`.
    pub fn create_database(
        &self,
        database: &Path,
        page_size: u32,
        statements: impl IntoIterator<Item = Statement, IntoIter: Send>,
        progress: &mut dyn FnMut(u64),
    ) -> Result<Vec<String>> {
        let opening = Opening::Create(NewDatabase::with_pages_of(page_size));
        self.run_sql(database, opening, statements.into_iter(), progress)
    }

    /// Asks the engine for its build. A tool's `-z` would give only the tool's.
    pub fn answering_build(&self, via: Via) -> Result<Build> {
        let answer = self
            .ask_version(via)
            .map_err(|error| self.explain_failed_start(error))?;
        Build::find(answer.as_bytes())
            .with_context(|| format!("the engine did not name its build: {}", answer.trim()))
    }

    fn ask_version(&self, via: Via) -> Result<String> {
        let result = self.run_past_crashes(|| self.version_call(via), None, &mut |_| ())?;
        self.take_log()?;
        check_answered(&result)?;
        match result.transcript.replies.first() {
            Some(Reply::Version(version)) => Ok(version.clone()),
            _ => Ok(result.finished.output),
        }
    }

    fn version_call(&self, via: Via) -> Result<EngineCall<'static>> {
        match via {
            Via::Services => self.session_call(Session::new(Request::Version, [])),
            Via::Tools => {
                let arguments = ["service_mgr", "user", USER, "info_server_version"];
                self.tool_call(Tool::Fbsvcmgr, arguments.map(str::to_owned).into(), &[])
            }
        }
    }

    /// Firebird hides the loader's code behind its own message, so a child asks the loader itself.
    fn explain_failed_start(&self, error: anyhow::Error) -> anyhow::Error {
        let kit = &self.installation;
        if let Some(fault) = loading::fault_in(&error) {
            return loading::refusal(fault, &error, kit);
        }
        if kit.platform.is_windows()
            && kit.is_loadable()
            && let Err(cause) = self.ask(Session::new(Request::Load(kit.engine()), []))
            && let Some(fault) = loading::fault_in(&cause)
        {
            return loading::refusal(fault, &cause, kit);
        }
        error
    }

    /// The engine's own values for `keys`, by lower-case name. `None` if this engine cannot be
    /// asked.
    pub fn settings(
        &self,
        database: &Path,
        keys: &[&str],
    ) -> Result<Option<BTreeMap<String, String>>> {
        if self.version().has(Feature::ConfigTable) {
            return self.settings_in_sql(database).map(Some);
        }
        if self.installation.is_loadable() {
            return self.settings_of_the_client(keys).map(Some);
        }
        Ok(None)
    }

    fn settings_in_sql(&self, database: &Path) -> Result<BTreeMap<String, String>> {
        let query = Statement::select(
            "rdb$config_name || '=' || coalesce(rdb$config_value, '')",
            "rdb$config",
        );
        let rows = self.run_sql(
            database,
            Opening::Existing,
            std::iter::once(query),
            &mut |_| (),
        )?;
        let pairs = rows.iter().filter_map(|row| row.split_once('='));
        Ok(pairs
            .map(|(key, value)| (key.to_lowercase(), value.to_owned()))
            .collect())
    }

    fn settings_of_the_client(&self, keys: &[&str]) -> Result<BTreeMap<String, String>> {
        let requests = keys.iter().map(|&key| Request::Setting {
            key: key.to_owned(),
            kind: config::key(key).map_or(ValueKind::Text, |key| key.kind),
        });
        let mut settings = BTreeMap::new();
        for reply in self.ask(Session::new(Request::Version, requests))? {
            if let Reply::Setting {
                key,
                value: Some(value),
            } = reply
            {
                settings.insert(key.to_lowercase(), value);
            }
        }
        Ok(settings)
    }

    fn ask(&self, session: Session) -> Result<Vec<Reply>> {
        self.converse(session, &mut |_| ())
    }

    /// Carries out a whole session, and gives the replies that say something.
    pub fn converse(&self, session: Session, progress: &mut dyn FnMut(u64)) -> Result<Vec<Reply>> {
        let call = self.session_call(session)?;
        let result = call.run_untimed(progress)?;
        check_answered(&result)?;
        Ok(result.transcript.replies)
    }
}

/// Returns the files that it put into `folder`.
fn install_kit(kit: &Installation, folder: &Path) -> Result<Vec<PathBuf>> {
    let windows_engine = format!("{}.dll", kit.provider);
    let mut installed = Vec::new();
    for file in files::below(&kit.folder)? {
        let target = folder.join(file.strip_prefix(&kit.folder)?);
        fs_err::create_dir_all(target.parent().unwrap_or(folder))?;
        if files::name_of(&file).eq_ignore_ascii_case(&windows_engine) {
            files::write_atomically(&target, private_engine(kit, &file, folder)?)?;
        } else if file.exists() {
            link_or_copy(&file, &target)?;
        } else {
            // It is a link to a library of the machine that the kits came from.
            continue;
        }
        installed.push(target);
    }
    Ok(installed)
}

fn private_engine(kit: &Installation, engine: &Path, folder: &Path) -> Result<Vec<u8>> {
    let original = files::read(engine, MAX_BINARY)?;
    isolation::with_private_names(original, folder).ok_or_else(|| {
        refuse(
            format!(
                "fblab cannot keep {} apart from a Firebird service on this machine",
                kit.build.name
            ),
            "This build names its shared memory in an unknown way. Use a newer fblab.",
        )
    })
}

fn link_or_copy(file: &Path, target: &Path) -> Result<()> {
    let may_link = !file.is_symlink() && host::CAN_REMOVE_LOADED_FILES;
    if may_link && std::fs::hard_link(file, target).is_ok() {
        return Ok(());
    }
    fs_err::copy(file, target)?;
    // Or it would be written out during a run.
    files::sync(target)
}

/// Refuses a folder that an engine could not name. `option` is where the user chose it.
pub fn check_engine_folder(folder: &Path, option: &str) -> Result<()> {
    check_path(folder).map_err(|cause| {
        refuse(
            format!("an engine cannot work in {}: {cause}", folder.display()),
            format!(
                "Give {option} a folder with a plainer, shorter path. Sources, kits and reports \
                 may stay where they are."
            ),
        )
    })
}

fn check_path(folder: &Path) -> Result<(), String> {
    let text = folder.to_str().ok_or("its name is not valid Unicode")?;
    if let Some(part) = NOT_IN_A_PATH.iter().find(|part| text.contains(*part)) {
        let part = part.escape_debug();
        return Err(format!(
            "firebird.conf cannot hold a path with `{part}` in it"
        ));
    }
    host::check_engine_path(text)
}

/// Rows of values as text. `None` is NULL.
pub type TextTable = Vec<Vec<Option<String>>>;

/// An untimed job's output, and what it really did.
pub struct Attempt {
    pub output: String,
    pub outcome: JobOutcome,
}

impl Attempt {
    fn output_if_done(self) -> Result<String> {
        match self.outcome.failure {
            Some(failure) => Err(failure.into_error()),
            None => Ok(self.output),
        }
    }
}

fn check_answered(result: &CallResult) -> Result<()> {
    match failure_of_sql(result) {
        Some(failure) => Err(failure.into_error()),
        None => Ok(()),
    }
}
