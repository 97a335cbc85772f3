//! Brings a release into the kits folder, from the Firebird project or as a wheel.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use serde::{Deserialize, Serialize};

use super::catalogue::{self, Asset};
use super::route::Route;
use crate::firebird::installation::Platform;
use crate::firebird::version::Release;
use crate::ui::{self, Step};
use crate::units::{GB, MB};
use crate::{files, host, interrupt, process};

const ATTEMPTS: u32 = 4;

/// Downloads into the empty folder `draft`. `pinned` takes the place of the published hash.
pub fn official(release: &Release, platform: &Platform, pinned: Option<&str>, draft: &Path) -> Result<PathBuf> {
    let version = catalogue::newest(release)
        .context("it is not in fblab's catalogue; for a newer release, give all four numbers")?;
    let asset = Asset::of(version, platform)
        .with_context(|| format!("fblab knows no official archive of it for {platform}"))?;
    let file = draft.join(&asset.name);
    unless_unchanged(&asset.url(), None, &file)?;
    let actual = files::sha256(&file)?;
    match pinned.or(asset.sha256) {
        Some(expected) if expected != actual => {
            bail!("the SHA-256 of {} is {actual}, not {expected}; the download was discarded", asset.name)
        }
        _ => Ok(file),
    }
}

/// What a server needs in order to say that a file has not changed.
#[derive(Serialize, Deserialize)]
pub struct Validators {
    etag: Option<String>,
    modified: Option<String>,
}

/// `None` if the server still has what `known` describes. Then nothing is written.
pub fn unless_unchanged(url: &str, known: Option<&Validators>, file: &Path) -> Result<Option<Validators>> {
    let route = Route::to(url);
    let mut attempt = 1;
    loop {
        let error = match get(url, &route, known, file) {
            Ok(validators) => return Ok(validators),
            Err(error) => error,
        };
        interrupt::check()?;
        let is_final =
            matches!(error.downcast_ref(), Some(ureq::Error::StatusCode(400..=407 | 410) | ureq::Error::BadUri(_)));
        if is_final || attempt == ATTEMPTS {
            // A query may hold a token.
            return Err(route.explain(error).context(without_logins(url.split('?').next().unwrap_or_default())));
        }
        ui::warn(format!("the download failed ({error:#}); trying again"));
        std::thread::sleep(Duration::from_millis(250 << attempt));
        attempt += 1;
    }
}

fn get(url: &str, route: &Route, known: Option<&Validators>, file: &Path) -> Result<Option<Validators>> {
    let patience = Some(Duration::from_secs(30));
    let agent = ureq::Agent::config_builder()
        .proxy(route.proxy.clone())
        .tls_config(host::tls())
        .timeout_connect(patience)
        .timeout_per_read(patience)
        .build()
        .new_agent();
    let mut response = match known {
        Some(Validators { etag: Some(etag), .. }) => agent.get(url).header("If-None-Match", etag),
        Some(Validators { modified: Some(time), .. }) => agent.get(url).header("If-Modified-Since", time),
        _ => agent.get(url),
    }
    .call()?;
    if response.status() == 304 && known.is_some() {
        return Ok(None);
    }
    let header = |name: &str| Some(response.headers().get(name)?.to_str().ok()?.to_owned());
    let validators = Validators { etag: header("ETag"), modified: header("Last-Modified") };
    let mut step = Step::begin(format!("Downloading {}", files::name_of(file)), response.body().content_length());
    let body = response.body_mut().with_config().limit(GB + MB).reader();
    files::pump(body, fs_err::File::create(file)?, |bytes| step.reached(bytes))?;
    Ok(Some(validators))
}

/// The text without the user and password of any URL in it.
pub fn without_logins(text: &str) -> String {
    regex::Regex::new(r"(?i)(https?://)[^/\s]*@").expect("constant").replace_all(text, "$1").into_owned()
}

/// Downloads into the empty folder `draft`. A wheel's first three numbers are Firebird's.
pub fn wheel(release: &Release, platform: &Platform, draft: &Path) -> Result<PathBuf> {
    let tag = match platform.to_string().as_str() {
        "linux-x64" => "manylinux_2_17_x86_64",
        "linux-arm64" => "manylinux_2_17_aarch64",
        "windows-x64" => "win_amd64",
        _ => bail!("there are no wheels for {platform}"),
    };
    let release = catalogue::newest(release).map_or_else(|| release.clone(), |version| version.release());
    let requirement = format!("firebird-embedded=={release}.*");
    let pips: [&[&str]; 5] =
        [&["python3", "-m", "pip"], &["pip"], &["pip3"], &["py", "-m", "pip"], &["python", "-m", "pip"]];
    let works = |pip: &&[&str]| process::system(pip[0], &[&pip[1..], &["--version"]].concat(), draft).is_ok();
    let pip = pips.into_iter().find(works).ok_or_else(|| anyhow!("pip is not installed"))?;

    let _step = Step::begin(format!("Downloading the firebird-embedded wheel of {release}"), None);
    let options = [
        "download",
        "--no-deps",
        "--no-input",
        "--disable-pip-version-check",
        "--only-binary=:all:",
        "--platform",
        tag,
        &requirement,
    ];
    process::system(pip[0], &[&pip[1..], &options].concat(), draft)?;
    files::within(draft)?.pop().context("pip left no wheel")
}
