//! `fblab check`

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::options::SiteArgs;
use crate::analysis::fails_check;
use crate::check::plan_of_arguments;
use crate::check::report::{self, CheckFormat};
use crate::check::{CheckFolder, CheckOptions, DatabasesConf, check_plan};
use crate::dataset::Folders;
use crate::firebird::connection::Connection;
use crate::matrix::Plan;
use crate::results::Grade;
use crate::support::error::Exit;
use crate::support::ui;
use crate::support::units::parse_duration;

#[derive(clap::Args)]
pub struct CheckArgs {
    /// Backups or closed database files, and then the engines, with the baseline first. Or one
    /// matrix
    #[arg(value_name = "SOURCE... ENGINE ENGINE... | MATRIX", required = true)]
    arguments: Vec<String>,

    /// The site's databases.conf
    #[arg(long, value_name = "FILE")]
    databases_conf: Option<PathBuf>,
    /// A script with the application's SQL. Its statements are prepared, and not executed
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
    /// What to print
    #[arg(long, value_name = "F", default_value = "table", ignore_case = true)]
    format: CheckFormat,
    /// Exit with 1 on a problem of this grade, or of a worse one
    #[arg(long, value_name = "GRADE", value_delimiter = ',', default_value = "breaks", value_parser = grades())]
    fail_on: Vec<Grade>,
    /// The folder for the report and the suggested firebird.conf [default: checks/<time>-<name>]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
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

pub fn execute(args: &CheckArgs, folders: &Folders) -> Result<Exit> {
    let mut plan = plan_of_arguments(&args.arguments, args.site.with_scripts(&args.sql))?;
    if let Some(path) = &args.databases_conf {
        plan = plan.with_databases_conf(path)?;
    }
    let options = args.options(&plan)?;
    let checked = plan
        .engines
        .iter()
        .filter(|engine| engine.baseline.is_some());
    let engines: Vec<&str> = checked.map(|engine| engine.name.as_str()).collect();
    let folder = CheckFolder::choose(args.out.as_deref(), &plan.databases[0].name, &engines)?;
    let record = check_plan(plan, folders, &options)?;

    let fails_on = args.fail_on.iter().copied().max().unwrap_or(Grade::FAILS);
    let stored = folder.store(&record);
    let text = report::render(&record, args.format, fails_on)?;
    match args.format {
        CheckFormat::Table => ui::output_table(&text)?,
        _ => ui::output(&text)?,
    }
    stored?;
    ui::say(format!(
        "\nThe whole report and the suggested configuration are in {}",
        folder.path.display()
    ));
    let fails = fails_check(&record, fails_on);
    Ok(if fails { Exit::Matched } else { Exit::Finished })
}

impl CheckArgs {
    fn options(&self, plan: &Plan) -> Result<CheckOptions> {
        let mut options = CheckOptions {
            allowed: plan.allowed.clone(),
            ..CheckOptions::default()
        };
        if let Some(path) = &plan.databases_conf {
            options.databases_conf = DatabasesConf::read(path)?;
        }
        if let Some(timeout) = self.timeout {
            options.timeout = timeout;
        }
        options.login = self.user.as_ref().map(|user| Connection {
            user: Some(user.clone()),
            role: self.role.clone(),
            ..Connection::default()
        });
        Ok(options)
    }
}
