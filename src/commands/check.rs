//! `fblab check`

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::options::{AcceptArgs, FixScriptArgs, SiteArgs, warn_of_unused};
use crate::analysis::{IdList, fails_check, is_incomplete};
use crate::check::plan_of_arguments;
use crate::check::report::{self, CheckFormat};
use crate::check::{CheckFolder, CheckRequest, check_plan};
use crate::dataset::Folders;
use crate::matrix::{Plan, SiteInputs};
use crate::results::{CheckRecord, Grade};
use crate::support::error::Exit;
use crate::support::ui;
use crate::support::units::parse_duration;

#[derive(clap::Args)]
pub struct CheckArgs {
    /// Backups or closed database files, and then the engines, with the baseline first. Or one
    /// matrix
    #[arg(value_name = "SOURCE... ENGINE ENGINE... | MATRIX", required = true)]
    arguments: Vec<String>,

    #[command(flatten)]
    pub input: CheckInputArgs,
    /// What to print
    #[arg(long, value_name = "F", default_value = "table", ignore_case = true)]
    format: CheckFormat,
    /// Exit with 1 on a problem of this grade, or of a worse one [default: breaks]. If you give it, a
    /// fix that is not proven exits with 4
    #[arg(long, value_name = "GRADE", value_delimiter = ',', value_parser = grades())]
    fail_on: Vec<Grade>,
    /// The folder for the report and the other files [default: checks/<time>-<name>]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
}

/// What `check`, `fix` and `rehearse` are told of production.
#[derive(clap::Args)]
#[group(skip)]
pub struct CheckInputArgs {
    /// The site's databases.conf
    #[arg(long, value_name = "FILE")]
    pub databases_conf: Option<PathBuf>,
    /// A script with the application's SQL. A check only prepares its statements
    #[arg(long, value_name = "FILE")]
    sql: Vec<PathBuf>,
    #[command(flatten)]
    site: SiteArgs,
    /// The user that the application logs in as [default: SYSDBA, and an ordinary user]
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
    /// That user's role
    #[arg(long, value_name = "NAME", requires = "user")]
    role: Option<String>,
    /// The time for each call of stored code [default: 5s]
    #[arg(long, value_name = "TIME", value_parser = parse_timeout)]
    timeout: Option<Duration>,
    #[command(flatten)]
    pub accept: AcceptArgs,
}

/// `fblab fix` has the first of these too.
#[derive(clap::Args)]
pub struct CheckWithFixArgs {
    #[command(flatten)]
    check: CheckArgs,
    #[command(flatten)]
    fix: FixScriptArgs,
}

fn grades() -> impl TypedValueParser<Value = Grade> {
    let words = Grade::ALL.iter().map(|grade| grade.word());
    PossibleValuesParser::new(words).try_map(|word| word.parse::<Grade>())
}

fn parse_timeout(text: &str) -> Result<Duration, String> {
    match parse_duration(text)? {
        Duration::ZERO => Err("a timeout of 0 leaves no time for a call".to_owned()),
        timeout => Ok(timeout),
    }
}

pub fn execute(args: &CheckWithFixArgs, folders: &Folders) -> Result<Exit> {
    let CheckWithFixArgs { check, fix } = args;
    let plan = check.plan(fix.added_to(check.input.site_inputs()))?;
    let options = check.input.request().options(&plan)?;
    let checked = plan
        .engines
        .iter()
        .filter(|engine| engine.baseline.is_some());
    let configs = checked.map(|engine| report::config_file_name(&engine.name).into());
    let folder = CheckFolder::choose(
        check.out.as_deref(),
        &plan.databases[0].name,
        configs.collect(),
    )?;
    let record = check_plan(plan, folders, &options)?;
    let stored = folder.store(&record, &[]);
    let exit = check.print(&record)?;
    stored?;
    folder.announce("The whole report and the suggested configuration");
    Ok(exit)
}

impl CheckInputArgs {
    pub fn site_inputs(&self) -> SiteInputs {
        self.site.with_scripts(&self.sql)
    }

    pub fn request(&self) -> CheckRequest {
        CheckRequest {
            user: self.user.clone(),
            role: self.role.clone(),
            timeout: self.timeout,
            host_name: None,
        }
    }
}

impl CheckArgs {
    pub fn plan(&self, site: SiteInputs) -> Result<Plan> {
        let mut plan = plan_of_arguments("check", &self.arguments, site)?;
        plan.accepted.extend(&self.input.accept.read()?);
        match &self.input.databases_conf {
            Some(path) => plan.with_databases_conf(path),
            None => Ok(plan),
        }
    }

    /// Prints the report, and gives the exit code that it calls for.
    pub fn print(&self, record: &CheckRecord) -> Result<Exit> {
        let fails_on = self.fail_on.iter().copied().max().unwrap_or(Grade::FAILS);
        let text = report::render(record, self.format, fails_on)?;
        match self.format {
            CheckFormat::Table => ui::output_table(&text)?,
            _ => ui::output(&text)?,
        }
        warn_of_unused(&IdList::of_check(record), &record.accept);
        Ok(if fails_check(record, fails_on) {
            Exit::Matched
        } else if is_incomplete(record) && !self.fail_on.is_empty() {
            Exit::Undecided
        } else {
            Exit::Finished
        })
    }
}
