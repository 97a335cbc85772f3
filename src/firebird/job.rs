//! The jobs that an engine can do, each as a tool's command line and as a Services API request.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub const USER: &str = "SYSDBA";
/// A trigger could reach another database.
pub const BACKUP_GUARDS: &str = "-nodbtriggers";
/// Shadows would be made at their original paths, and a read-only copy could not be prepared.
pub const RESTORE_GUARDS: &str = "-k -mode read_write";
/// For the time of each index.
pub const RESTORE_TIMING: &str = "-v -statistics TD";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Job {
    Validate {
        database: PathBuf,
    },
    Mend {
        database: PathBuf,
    },
    OnlineValidate {
        database: PathBuf,
    },
    Sweep {
        database: PathBuf,
        workers: Option<u32>,
    },
    Backup {
        database: PathBuf,
        backup: PathBuf,
        workers: Option<u32>,
        /// Without `-g`.
        #[serde(default)]
        collects_garbage: bool,
    },
    Restore {
        backup: PathBuf,
        database: PathBuf,
        options: RestoreOptions,
    },
    Set {
        database: PathBuf,
        property: Property,
    },
    /// gstat's account of data pages and record versions. It collects no garbage.
    Statistics {
        database: PathBuf,
    },
    Version,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RestoreOptions {
    pub page_size: Option<u32>,
    pub page_buffers: Option<u32>,
    pub workers: Option<u32>,
    /// Prints each step with its time.
    pub timed: bool,
    pub switches: Vec<RestoreSwitch>,
}

/// The gbak switches that a matrix may add. None of them names a file or leaves the database incomplete unseen.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RestoreSwitch {
    FixFssData(String),
    FixFssMetadata(String),
    SkipData(String),
    NoValidity,
    OneAtATime,
    UseAllSpace,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Property {
    Online,
    ReadWrite,
    NotReplica,
    NoAutomaticSweep,
    ForcedWrites(bool),
    PageBuffers(u32),
}

impl RestoreSwitch {
    pub fn converts_text(&self) -> bool {
        matches!(self, Self::FixFssData(_) | Self::FixFssMetadata(_))
    }

    /// Parses switches as they would follow `gbak -c`.
    pub fn parse_all(text: &str) -> Result<Vec<Self>, String> {
        const NAMES: [&str; 6] =
            ["-fix_fss_data", "-fix_fss_metadata", "-skip_data", "-no_validity", "-one_at_a_time", "-use_all_space"];
        let mut words = text.split_whitespace();
        let mut switches = Vec::new();
        while let Some(word) = words.next() {
            let mut value = || match words.next().filter(|value| !value.starts_with('-')) {
                Some(value) => Ok(value.trim_matches(['"', '\'']).to_owned()),
                None => Err(format!("{word} needs a value, such as a character set or a pattern of table names")),
            };
            // gbak accepts any abbreviation down to these.
            let lower = word.to_lowercase();
            let is = |index: usize, shortest: &str| lower.starts_with(shortest) && NAMES[index].starts_with(&lower);
            switches.push(match () {
                () if is(0, "-fix_fss_d") => Self::FixFssData(value()?),
                () if is(1, "-fix_fss_m") => Self::FixFssMetadata(value()?),
                () if is(2, "-skip_d") => Self::SkipData(value()?),
                () if is(3, "-n") => Self::NoValidity,
                () if is(4, "-o") => Self::OneAtATime,
                () if is(5, "-use_") => Self::UseAllSpace,
                () => {
                    return Err(format!(
                        "`{word}` is not a restore switch that fblab passes on. {}",
                        crate::error::choices(word, &NAMES)
                    ));
                }
            });
        }
        Ok(switches)
    }
}

impl Job {
    /// The tool that does this job, and its arguments.
    pub fn as_tool(&self) -> (&'static str, Vec<String>) {
        let words = |text: &str| text.split_whitespace().map(str::to_owned).collect::<Vec<_>>();
        let option =
            |name: &str, value: Option<u32>| value.map_or(Vec::new(), |value| words(&format!("{name} {value}")));
        let login = words(&format!("-user {USER}"));
        // gfix wants its action first.
        let gfix =
            |action: Vec<String>, database: &Path| ("gfix", [action, login.clone(), vec![text_of(database)]].concat());
        let service = |before: &str, database: Option<&Path>, after: &str| {
            let start = words(&format!("service_mgr user {USER} {before}"));
            ("fbsvcmgr", [start, database.map(text_of).into_iter().collect(), words(after)].concat())
        };
        match self {
            Self::Validate { database } => gfix(words("-v -full"), database),
            Self::Mend { database } => gfix(words("-mend"), database),
            Self::Sweep { database, workers } => {
                gfix([words("-sweep"), option("-parallel", *workers)].concat(), database)
            }
            Self::Set { database, property } => gfix(words(&property.switch()), database),
            Self::OnlineValidate { database } => service("action_validate dbname", Some(database), ""),
            Self::Statistics { database } => {
                service("action_db_stats dbname", Some(database), "sts_data_pages sts_record_versions")
            }
            Self::Version => service("info_server_version", None, ""),
            Self::Backup { database, backup, workers, collects_garbage } => {
                let action = if *collects_garbage { "-b" } else { "-b -g" };
                let files = vec![text_of(database), text_of(backup)];
                ("gbak", [words(action), words(BACKUP_GUARDS), option("-parallel", *workers), login, files].concat())
            }
            Self::Restore { backup, database, options } => {
                let switches = options.switches.iter().flat_map(|switch| match switch {
                    RestoreSwitch::FixFssData(charset) => vec!["-fix_fss_data".into(), charset.clone()],
                    RestoreSwitch::FixFssMetadata(charset) => vec!["-fix_fss_metadata".into(), charset.clone()],
                    RestoreSwitch::SkipData(pattern) => vec!["-skip_data".into(), pattern.clone()],
                    RestoreSwitch::NoValidity => words("-no_validity"),
                    RestoreSwitch::OneAtATime => words("-one_at_a_time"),
                    RestoreSwitch::UseAllSpace => words("-use_all_space"),
                });
                let parts = [
                    words("-c"),
                    words(RESTORE_GUARDS),
                    words(if options.timed { RESTORE_TIMING } else { "" }),
                    option("-page_size", options.page_size),
                    option("-buffers", options.page_buffers),
                    option("-parallel", options.workers),
                    switches.collect(),
                    login,
                    vec![text_of(backup), text_of(database)],
                ];
                ("gbak", parts.concat())
            }
        }
    }

    /// The block for `isc_service_start`. Asking for the version starts nothing.
    pub fn as_request(&self) -> Option<Vec<u8>> {
        const BACKUP_FILE: u8 = 5;
        const GBAK_WORKERS: u8 = 21;
        const OPTIONS: u8 = 108;
        let on = |action: u8, database: &Path| Request(vec![action]).text(106, &text_of(database));
        let request = match self {
            Self::Validate { database } => on(3, database).number(OPTIONS, 0x81),
            Self::Mend { database } => on(3, database).number(OPTIONS, 0x04),
            Self::Sweep { database, workers } => on(3, database).number(OPTIONS, 0x02).optional(52, *workers),
            Self::OnlineValidate { database } => on(30, database),
            Self::Statistics { database } => on(11, database).number(OPTIONS, 0x21),
            Self::Version => return None,
            Self::Set { database, property } => match *property {
                Property::Online => on(8, database).number(OPTIONS, 0x200),
                Property::ReadWrite => on(8, database).bytes(&[13, 40]),
                Property::NotReplica => on(8, database).bytes(&[46, 0]),
                Property::NoAutomaticSweep => on(8, database).number(6, 0),
                Property::ForcedWrites(on_) => on(8, database).bytes(&[12, if on_ { 38 } else { 37 }]),
                Property::PageBuffers(pages) => on(8, database).number(5, pages),
            },
            Self::Backup { database, backup, workers, collects_garbage } => {
                const ISC_SPB_BKP_NO_GARBAGE_COLLECT: u32 = 0x08;
                const ISC_SPB_BKP_NO_TRIGGERS: u32 = 0x8000;
                let collection = if *collects_garbage { 0 } else { ISC_SPB_BKP_NO_GARBAGE_COLLECT };
                on(1, database)
                    .text(BACKUP_FILE, &text_of(backup))
                    .number(OPTIONS, ISC_SPB_BKP_NO_TRIGGERS | collection)
                    .optional(GBAK_WORKERS, *workers)
            }
            Self::Restore { backup, database, options } => {
                // Read-write, create, and no shadows: a restore would recreate those at their original paths.
                let mut request = on(2, database).text(BACKUP_FILE, &text_of(backup)).bytes(&[12, 40]);
                let mut bits = 0x2200;
                for switch in &options.switches {
                    match switch {
                        RestoreSwitch::FixFssData(charset) => request = request.text(13, charset),
                        RestoreSwitch::FixFssMetadata(charset) => request = request.text(14, charset),
                        RestoreSwitch::SkipData(pattern) => request = request.text(8, pattern),
                        RestoreSwitch::NoValidity => bits |= 0x400,
                        RestoreSwitch::OneAtATime => bits |= 0x800,
                        RestoreSwitch::UseAllSpace => bits |= 0x4000,
                    }
                }
                if options.timed {
                    request = request.bytes(&[107]).text(15, "TD");
                }
                let sized = request.optional(10, options.page_size).optional(9, options.page_buffers);
                sized.number(OPTIONS, bits).optional(GBAK_WORKERS, options.workers)
            }
        };
        Some(request.0)
    }
}

impl Property {
    fn switch(self) -> String {
        match self {
            Self::Online => "-online".into(),
            Self::ReadWrite => "-mode read_write".into(),
            Self::NotReplica => "-replica none".into(),
            Self::NoAutomaticSweep => "-housekeeping 0".into(),
            Self::ForcedWrites(on) => format!("-write {}", if on { "sync" } else { "async" }),
            Self::PageBuffers(pages) => format!("-buffers {pages}"),
        }
    }
}

pub fn text_of(path: &Path) -> String {
    path.display().to_string()
}

struct Request(Vec<u8>);

impl Request {
    fn bytes(mut self, bytes: &[u8]) -> Self {
        self.0.extend(bytes);
        self
    }

    fn text(self, tag: u8, text: &str) -> Self {
        self.bytes(&[tag]).bytes(&(text.len() as u16).to_le_bytes()).bytes(text.as_bytes())
    }

    fn number(self, tag: u8, number: u32) -> Self {
        self.bytes(&[tag]).bytes(&number.to_le_bytes())
    }

    fn optional(self, tag: u8, number: Option<u32>) -> Self {
        match number {
            Some(number) => self.number(tag, number),
            None => self,
        }
    }
}
