use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};

use super::{Places, run};
use crate::error::Exit;
use crate::kit::Request;
use crate::matrix;

#[derive(clap::Args)]
pub struct Arguments {
    /// A gbak backup or a closed database file. It is only read
    source: PathBuf,
    /// Versions, such as 3.0.12 and 5.0, or paths of kits. The first is the baseline
    #[arg(value_name = "ENGINE", required = true, num_args = 2..)]
    engines: Vec<String>,
    /// The site's firebird.conf
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    options: run::Options,
}

pub fn execute(arguments: &Arguments, places: &Places) -> Result<Exit> {
    let absolute = |path: &Path| Ok::<_, anyhow::Error>(json!(std::path::absolute(path)?));
    let (mut engines, mut names) = (Vec::<Value>::new(), Vec::new());
    for typed in &arguments.engines {
        let Request { release, path, .. } = Request::from_argument(typed)?;
        let (key, value, name) = match (release, path.unwrap_or_default()) {
            (Some(release), _) => ("version", json!(release.to_string()), release.to_string()),
            (None, path) => ("kit", absolute(&path)?, crate::files::name_of(&path)),
        };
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
    run::start(plan, None, None, &arguments.options, places)
}
