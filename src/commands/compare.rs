use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};

use super::{Places, run};
use crate::error::{Exit, refuse};
use crate::firebird::version::Release;
use crate::kit::Request;
use crate::matrix;

#[derive(clap::Args)]
pub struct Arguments {
    /// A gbak backup or a closed database file. It is only read
    source: PathBuf,
    /// Versions, such as 3.0.12 and 5.0, or paths or URLs of kits. The first is the baseline
    #[arg(value_name = "ENGINE", required = true, num_args = 2..)]
    engines: Vec<String>,
    /// The site's firebird.conf
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    options: run::Options,
    #[command(flatten)]
    ending: run::Ending,
}

pub fn execute(arguments: &Arguments, places: &Places) -> Result<Exit> {
    if !arguments.source.exists() && arguments.source.to_string_lossy().parse::<Release>().is_ok() {
        return Err(refuse(
            format!("{} is a version, and the source comes first", arguments.source.display()),
            "Write it like `fblab compare orders.fbk 3.0.14 5.0.4`.",
        ));
    }
    let absolute = |path: &Path| Ok::<_, anyhow::Error>(json!(std::path::absolute(path)?));
    let (mut engines, mut names) = (Vec::<Value>::new(), Vec::new());
    for typed in &arguments.engines {
        let request = Request::from_argument(typed)?;
        let name = request.name().unwrap_or_default();
        let (key, value) = request.place()?.map_or(("version", name.clone()), |place| ("kit", place));
        // An engine against itself shows the noise of the host.
        let repeats = names.iter().filter(|earlier| **earlier == name).count();
        engines.push(json!({ "name": if repeats == 0 { name.clone() } else { format!("{name} ({})", repeats + 1) }, key: value }));
        names.push(name);
    }
    let mut matrix =
        json!({ "name": "compare", "engines": engines, "databases": [{ "source": absolute(&arguments.source)? }] });
    if let Some(config) = &arguments.config {
        matrix["config_file"] = absolute(config)?;
    }
    if let Some(rounds) = arguments.options.rounds {
        matrix["rounds"] = json!(rounds);
    }
    let plan = matrix::parse(&serde_yaml::to_string(&matrix)?, Path::new("compare"))?;
    run::start(plan, None, None, &arguments.options, Some(arguments.ending.format), places)
}
