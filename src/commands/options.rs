//! The options that several subcommands share: folders, `--fail-on`, `--format` and the site's files.

use std::path::PathBuf;

use anyhow::Result;
use clap::ValueEnum;
use itertools::{Either, Itertools};
use serde::Serialize;

use crate::analysis::{Criterion, GateAnswer, IdList, compare, decide_gate};
use crate::dataset::Folders;
use crate::firebird::charset::Charset;
use crate::firebird::versions::ClientVersion;
use crate::matrix::{SiteInputs, read_acceptance};
use crate::report;
use crate::report::Format;
use crate::report::formats::blocks::Block;
use crate::report::formats::{OutputFormat, html, markdown, terminal};
use crate::results::{Acceptance, Grade, LabFolder, LabRecord};
use crate::support::error::{Exit, refuse};
use crate::support::ui;

#[derive(clap::Args)]
#[command(next_help_heading = "Folders")]
pub struct FolderArgs {
    /// Where kits are kept [default: kits]
    #[arg(long, global = true, value_name = "DIR")]
    kits: Option<PathBuf>,
    /// Where the copies are made: a folder on the disk under test [default: work]
    #[arg(long, global = true, value_name = "DIR")]
    work: Option<PathBuf>,
}

impl FolderArgs {
    /// The folders that a stored lab used, where the command line names none.
    pub fn or_those_of(&self, lab: &LabRecord) -> Folders {
        self.or(Folders {
            kits: lab.method.kits.clone(),
            work: lab.method.work.clone(),
        })
    }

    pub fn or(&self, defaults: Folders) -> Folders {
        Folders {
            kits: self.kits.clone().unwrap_or(defaults.kits),
            work: self.work.clone().unwrap_or(defaults.work),
        }
    }

    pub fn folders(&self) -> Folders {
        self.or(Folders {
            kits: "kits".into(),
            work: "work".into(),
        })
    }
}

#[derive(clap::Args)]
#[group(skip)]
pub struct AcceptArgs {
    /// A YAML list of `{ id, reason }`: the problems that you have decided to live with
    #[arg(long, value_name = "FILE")]
    accept: Option<PathBuf>,
}

impl AcceptArgs {
    /// `None` if the option is not given.
    pub fn given(&self) -> Result<Option<Acceptance>> {
        self.accept.as_deref().map(read_acceptance).transpose()
    }

    pub fn read(&self) -> Result<Acceptance> {
        Ok(self.given()?.unwrap_or_default())
    }

    /// Loads a lab, and adds the list to what that accepts.
    pub fn load(&self, folder: &LabFolder) -> Result<LabRecord> {
        let mut lab = folder.load()?;
        lab.accept(&self.read()?);
        Ok(lab)
    }
}

pub fn warn_of_unused(ids: &IdList, list: &Acceptance) {
    ids.unused_entries(list).into_iter().for_each(ui::warn);
}

pub fn warn_of_unused_in(lab: &LabRecord) {
    if !lab.accept.is_empty() {
        warn_of_unused(&IdList::of_lab(lab, &compare(lab)), &lab.accept);
    }
}

#[derive(clap::Args)]
pub struct GateArgs {
    /// Exit with 1 on these verdicts or findings, such as `slower,read-ahead-lost`, and with 4 if
    /// that stays undecided
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    pub fail_on: Vec<Criterion>,
    /// Exit with 0 instead of 4
    #[arg(long, requires = "fail_on")]
    allow_undecided: bool,
}

/// `--fail-on` of a command that reads labs, checks or rehearsals.
#[derive(clap::Args)]
pub struct StoredGateArgs {
    /// Exit with 1 on these verdicts or findings of a lab, such as `slower,read-ahead-lost`, or on
    /// this grade of a check or a rehearsal. Exit with 4 if that stays undecided
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = parse_fail_on)]
    fail_on: Vec<Either<Criterion, Grade>>,
    /// Exit with 0 instead of 4
    #[arg(long, requires = "fail_on")]
    allow_undecided: bool,
}

fn parse_fail_on(text: &str) -> Result<Either<Criterion, Grade>, String> {
    let grade = text.parse().map(Either::Right);
    grade.or_else(|_| text.parse().map(Either::Left))
}

impl StoredGateArgs {
    fn words(&self) -> (Vec<Criterion>, Vec<Grade>) {
        self.fail_on.iter().partition_map(|word| *word)
    }

    pub fn for_labs(&self) -> Result<GateArgs> {
        let (fail_on, grades) = self.words();
        if let Some(grade) = grades.first() {
            return Err(refuse(
                format!("--fail-on {grade} is for a check or a rehearsal, and this is a lab"),
                "Give a verdict or a finding, such as `slower`.",
            ));
        }
        Ok(GateArgs {
            fail_on,
            allow_undecided: self.allow_undecided,
        })
    }

    /// The mildest grade that is given.
    pub fn grade(&self) -> Result<Option<Grade>> {
        let (criteria, grades) = self.words();
        if let Some(criterion) = criteria.first() {
            return Err(refuse(
                format!("--fail-on {criterion} is for a lab, and this is a check or a rehearsal"),
                "Give a grade, such as `changes`, or name the folder of a rehearsal's lab.",
            ));
        }
        Ok(grades.into_iter().max())
    }

    pub fn announce(&self, answer: GateAnswer) -> Exit {
        let gate = GateArgs {
            fail_on: Vec::new(),
            allow_undecided: self.allow_undecided,
        };
        gate.announce(answer)
    }
}

impl GateArgs {
    pub fn is_asked(&self) -> bool {
        !self.fail_on.is_empty()
    }

    pub fn needs_a_comparison(&self) -> bool {
        self.fail_on.iter().any(|one| one.needs_a_baseline())
    }

    /// The options for another command line, each with a space before it.
    pub fn as_typed(&self) -> String {
        let words: Vec<&str> = self
            .fail_on
            .iter()
            .map(|criterion| criterion.word())
            .collect();
        let mut typed = String::new();
        if self.is_asked() {
            typed += &format!(" --fail-on {}", words.join(","));
        }
        if self.allow_undecided {
            typed += " --allow-undecided";
        }
        typed
    }

    /// Announces what `--fail-on` makes of one lab. `uncompared` says what the lab leaves out.
    pub fn exit(&self, lab: &LabRecord, uncompared: Option<String>) -> Exit {
        self.announce(decide_gate(
            &self.fail_on,
            &[lab],
            &compare(lab),
            uncompared,
        ))
    }

    /// Prints the answer's line, if it has one, and gives its exit status.
    pub fn announce(&self, answer: GateAnswer) -> Exit {
        match answer {
            GateAnswer::Passed => Exit::Finished,
            GateAnswer::RunFailed => Exit::RunFailed,
            GateAnswer::Matched(line) => {
                ui::say(line);
                Exit::Matched
            }
            GateAnswer::Undecided(line) => {
                ui::say(line);
                if self.allow_undecided {
                    Exit::Finished
                } else {
                    Exit::Undecided
                }
            }
        }
    }
}

/// How a lab's report is printed.
#[derive(Clone, Copy, clap::Args)]
pub struct LabPrinting {
    /// What to print
    #[arg(long, value_name = "F", default_value = "table", ignore_case = true)]
    format: Format,
    /// Print the whole report as a table, and not only what fits in 70 lines. The other formats
    /// are always whole
    #[arg(long)]
    full: bool,
}

impl LabPrinting {
    /// The format of the same name for `what`, which has fewer formats than a lab.
    pub fn format_of<F: ValueEnum>(self, what: &str) -> Result<F> {
        let names = |format: &F| Some(format.to_possible_value()?.get_name().to_owned());
        let own = self.format.to_possible_value();
        let name = own.as_ref().map_or("", |value| value.get_name());
        F::from_str(name, true).map_err(|_| {
            let known = F::value_variants().iter().filter_map(names).join(" | ");
            refuse(
                format!("{what} has no format `{name}`"),
                format!("Choose from: {known}."),
            )
        })
    }

    pub fn print(self, lab: &LabRecord, folder: &LabFolder) -> Result<()> {
        match self.format {
            Format::Table if !self.full => ui::output_table(&report::short(lab)),
            Format::Table => ui::output_table(&report::render(lab, folder, self.format)?),
            _ => ui::output_stream(|stdout| report::write(lab, folder, self.format, stdout)),
        }
    }
}

#[derive(clap::Args)]
pub struct OutputArgs {
    /// What to print
    #[arg(long, value_name = "F", default_value = "table", ignore_case = true)]
    format: OutputFormat,
}

impl OutputArgs {
    pub fn is_table(&self) -> bool {
        self.format == OutputFormat::Table
    }

    /// Prints `result` itself as JSON, and its `blocks` in any other format.
    pub fn print<T: Serialize>(
        &self,
        result: &T,
        blocks: impl FnOnce(&T) -> Vec<Block>,
    ) -> Result<()> {
        self.print_in_parts(result, std::iter::once_with(|| blocks(result)))
    }

    /// Prints a result that has an HTML page of its own, with charts.
    pub fn print_with_page<T: Serialize>(
        &self,
        result: &T,
        blocks: fn(&T) -> Vec<Block>,
        page: fn(&T) -> String,
    ) -> Result<()> {
        if self.format == OutputFormat::Html {
            ui::output(&page(result))
        } else {
            self.print(result, blocks)
        }
    }

    /// Keeps only one part in memory at a time, except as HTML.
    pub fn print_in_parts(
        &self,
        result: &impl Serialize,
        parts: impl Iterator<Item = Vec<Block>>,
    ) -> Result<()> {
        match self.format {
            OutputFormat::Table => print_each(parts, terminal::render, ui::output_table),
            OutputFormat::Md => print_each(parts, markdown::render, ui::output),
            OutputFormat::Html => {
                let blocks: Vec<Block> = parts.flatten().collect();
                ui::output(&html::plain(&blocks))
            }
            OutputFormat::Json => ui::output_json(result),
        }
    }
}

fn print_each(
    parts: impl Iterator<Item = Vec<Block>>,
    render: fn(&[Block]) -> String,
    print: fn(&str) -> Result<()>,
) -> Result<()> {
    for (index, blocks) in parts.enumerate() {
        if index > 0 {
            print("\n")?;
        }
        print(&render(&blocks))?;
    }
    Ok(())
}

#[derive(clap::Args)]
#[group(skip)]
pub struct SiteArgs {
    /// The character set of --sql [default: its SET NAMES, else UTF8 if it is valid UTF-8, else NONE]
    #[arg(long, value_name = "NAME", requires = "sql")]
    charset: Option<Charset>,
    /// A Firebird trace of production. For rotated files, repeat this or give a pattern
    #[arg(long, value_name = "FILE")]
    trace: Vec<PathBuf>,
    /// The one of the trace's databases to use, by its path, its file's name or its alias
    #[arg(long, value_name = "NAME", requires = "trace")]
    trace_database: Option<String>,
    /// The site's firebird.conf
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The new engines' firebird.conf. --config is then the baseline's
    #[arg(long, value_name = "FILE")]
    new_config: Option<PathBuf>,
    /// A UDF or UDR library, for every engine. Repeat this for several
    #[arg(long, value_name = "FILE")]
    add_file: Vec<PathBuf>,
    /// Let a replay's database triggers, and a check's stored code, call these UDFs, external
    /// routines or libraries
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    allow: Vec<String>,
    /// The oldest client library in use, by which a check grades new types [default: production's]
    #[arg(long, value_name = "VERSION")]
    client_version: Option<ClientVersion>,
}

impl SiteArgs {
    pub fn with_scripts(&self, scripts: &[PathBuf]) -> SiteInputs {
        SiteInputs {
            config_file: self.config.clone(),
            new_config_file: self.new_config.clone(),
            scripts: scripts.to_vec(),
            charset: self.charset.clone(),
            trace: self.trace.clone(),
            trace_database: self.trace_database.clone(),
            client_version: self.client_version,
            libraries: self.add_file.clone(),
            allowed: self.allow.clone(),
            ..SiteInputs::default()
        }
    }
}

#[derive(clap::Args)]
#[group(skip)]
pub struct FixScriptArgs {
    /// A script to run on the old engine, before the backup that the new engines restore. The
    /// baseline stays as production is
    #[arg(long, value_name = "FILE")]
    fix: Option<PathBuf>,
    /// A script to run on the new engines, after the restore
    #[arg(long, value_name = "FILE")]
    fix_after: Option<PathBuf>,
}

impl FixScriptArgs {
    pub fn added_to(&self, site: SiteInputs) -> SiteInputs {
        SiteInputs {
            fix: self.fix.clone(),
            fix_after: self.fix_after.clone(),
            ..site
        }
    }
}
