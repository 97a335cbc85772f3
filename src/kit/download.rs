//! Downloads a release or a URL, directly or through a proxy, and tries again after a passing
//! failure.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use serde::{Deserialize, Serialize};
use ureq::http::{Response, StatusCode, Uri};
use ureq::{Body, Proxy};

use super::catalogue::{self, Asset};
use super::url::KitUrl;
use crate::firebird::installation::Platform;
use crate::firebird::versions::Release;
use crate::host::{self, SystemProxy};
use crate::support::progress::Progress;
use crate::support::units::{GB, MB};
use crate::support::{files, interrupt, process, ui};

/// Downloads into the empty folder `draft`. A `pinned` hash overrides the published one.
pub fn download_official(
    release: &Release,
    platform: &Platform,
    pinned: Option<&str>,
    draft: &Path,
) -> Result<PathBuf> {
    let version = catalogue::newest(release)
        .context("it is not in fblab's catalogue; for a newer release, give all four numbers")?;
    let asset = Asset::of(version, platform)
        .with_context(|| format!("fblab knows no official archive of it for {platform}"))?;
    let file = draft.join(&asset.name);
    let url = KitUrl::parse(&asset.url()).context("FBLAB_MIRROR is not an http or https URL")?;
    download_if_changed(&url, None, &file)?;
    let actual = files::sha256(&file)?;
    if let Some(expected) = pinned.or(asset.sha256)
        && expected != actual
    {
        let name = &asset.name;
        bail!("the SHA-256 of {name} is {actual}, not {expected}; the download was discarded");
    }
    Ok(file)
}

/// Downloads into the empty folder `draft`. A wheel's first three numbers are Firebird's.
pub fn download_wheel(release: &Release, platform: &Platform, draft: &Path) -> Result<PathBuf> {
    let tag = wheel_tag(platform).with_context(|| format!("there are no wheels for {platform}"))?;
    let release = match catalogue::newest(release) {
        Some(version) => version.release(),
        None => release.clone(),
    };
    let pip = Pip::find(draft).context("pip is not installed")?;
    let label = format!("Downloading the firebird-embedded wheel of {release}");
    let _progress = Progress::begin(label, None);
    let arguments = [
        "download",
        "--no-deps",
        "--no-input",
        "--disable-pip-version-check",
        "--only-binary=:all:",
        "--platform",
        tag,
        &format!("firebird-embedded=={release}.*"),
    ];
    pip.run(&arguments, draft)?;
    files::within(draft)?.pop().context("pip left no wheel")
}

fn wheel_tag(platform: &Platform) -> Option<&'static str> {
    match (platform.os.as_str(), platform.cpu.as_str()) {
        ("linux", "x64") => Some("manylinux_2_17_x86_64"),
        ("linux", "arm64") => Some("manylinux_2_17_aarch64"),
        ("windows", "x64") => Some("win_amd64"),
        _ => None,
    }
}

/// One of the ways in which systems start pip.
struct Pip {
    program: &'static str,
    first_arguments: &'static [&'static str],
}

impl Pip {
    fn find(folder: &Path) -> Option<Self> {
        let ways = [
            Self::module_of("python3"),
            Self::program("pip"),
            Self::program("pip3"),
            Self::module_of("py"),
            Self::module_of("python"),
        ];
        ways.into_iter()
            .find(|pip| pip.run(&["--version"], folder).is_ok())
    }

    fn program(program: &'static str) -> Self {
        Self {
            program,
            first_arguments: &[],
        }
    }

    fn module_of(python: &'static str) -> Self {
        Self {
            program: python,
            first_arguments: &["-m", "pip"],
        }
    }

    fn run(&self, arguments: &[&str], folder: &Path) -> Result<String> {
        process::system(
            self.program,
            &[self.first_arguments, arguments].concat(),
            folder,
        )
    }
}

const MAX_ATTEMPTS: u32 = 4;
/// The pause doubles after each attempt.
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const MAX_SILENCE: Duration = Duration::from_secs(30);
const MAX_DOWNLOAD_BYTES: u64 = GB + MB;

/// A server needs these headers in order to say that a file has not changed.
#[derive(Serialize, Deserialize)]
pub struct Validators {
    etag: Option<String>,
    modified: Option<String>,
}

/// Writes `file`. If the server still has what `known` describes, it writes nothing and
/// returns `None`.
pub fn download_if_changed(
    url: &KitUrl,
    known: Option<&Validators>,
    file: &Path,
) -> Result<Option<Validators>> {
    let route = Route::to(url.with_secrets());
    let mut attempt = 1;
    let mut pause = FIRST_PAUSE;
    loop {
        let error = match download_once(url.with_secrets(), &route, known, file) {
            Ok(validators) => return Ok(validators),
            Err(error) => error,
        };
        interrupt::check()?;
        if is_permanent(&error) || attempt == MAX_ATTEMPTS {
            return Err(route.explain(error).context(url.to_string()));
        }
        ui::warn(format!("the download failed ({error:#}); trying again"));
        std::thread::sleep(pause);
        attempt += 1;
        pause *= 2;
    }
}

/// Whether the request itself is at fault, so that another attempt would fail in the same way.
fn is_permanent(error: &anyhow::Error) -> bool {
    const BAD_REQUEST: u16 = 400;
    const GONE: u16 = 410;
    matches!(
        error.downcast_ref(),
        Some(
            ureq::Error::StatusCode(BAD_REQUEST..=PROXY_LOGIN_REQUIRED | GONE)
                | ureq::Error::BadUri(_)
        )
    )
}

fn download_once(
    url: &str,
    route: &Route,
    known: Option<&Validators>,
    file: &Path,
) -> Result<Option<Validators>> {
    let mut response = send_request(url, route, known)?;
    if response.status() == StatusCode::NOT_MODIFIED && known.is_some() {
        return Ok(None);
    }
    let validators = Validators {
        etag: header(&response, "ETag"),
        modified: header(&response, "Last-Modified"),
    };
    let label = format!("Downloading {}", files::name_of(file));
    let mut progress = Progress::begin(label, response.body().content_length());
    let body = response
        .body_mut()
        .with_config()
        .limit(MAX_DOWNLOAD_BYTES)
        .reader();
    let target = fs_err::File::create(file)?;
    files::pump(body, target, |bytes| progress.reached(bytes))?;
    Ok(Some(validators))
}

fn send_request(url: &str, route: &Route, known: Option<&Validators>) -> Result<Response<Body>> {
    let agent = ureq::Agent::config_builder()
        .proxy(route.proxy.clone())
        .tls_config(host::tls())
        .timeout_connect(Some(MAX_SILENCE))
        .timeout_per_read(Some(MAX_SILENCE))
        .build()
        .new_agent();
    let mut request = agent.get(url);
    if let Some(known) = known {
        if let Some(etag) = &known.etag {
            request = request.header("If-None-Match", etag);
        } else if let Some(time) = &known.modified {
            request = request.header("If-Modified-Since", time);
        }
    }
    // This error would quote the URL.
    request.call().map_err(|error| match error {
        ureq::Error::BadUri(_) => ureq::Error::BadUri("it is not a valid URL".to_owned()).into(),
        other => other.into(),
    })
}

fn header(response: &Response<Body>, name: &str) -> Option<String> {
    let value = response.headers().get(name)?;
    Some(value.to_str().ok()?.to_owned())
}

const PROXY_LOGIN_REQUIRED: u16 = 407;
const REMEDY: &str = "Set HTTPS_PROXY to `http://HOST:PORT`, with `USER:PASSWORD@` before the \
                      host if the proxy takes a plain login. Or run `fblab kits fetch` on another \
                      machine, and copy the kits folder";

/// A route is the way that one download takes.
#[derive(Default)]
struct Route {
    pub proxy: Option<Proxy>,
    /// What to tell the user if the download fails before the server has answered.
    likely_cause: Option<String>,
}

impl Route {
    /// `HTTPS_PROXY`, `ALL_PROXY` and `NO_PROXY` win over the system's settings.
    pub fn to(url: &str) -> Self {
        if let Some(proxy) = Proxy::try_from_env() {
            return Self {
                proxy: Some(proxy),
                likely_cause: None,
            };
        }
        let Ok(url) = url.parse::<Uri>() else {
            return Self::default();
        };
        let scheme = url.scheme_str().unwrap_or_default();
        let server = url.host().unwrap_or_default();
        match host::system_proxy().for_address(scheme, server) {
            SystemProxy::None => Self::default(),
            SystemProxy::Unusable(setting) => Self::direct_despite(setting),
            SystemProxy::At(address) => match Proxy::new(&address) {
                Ok(proxy) => Self::through_system_proxy(proxy),
                Err(_) => Self::direct_despite("names its proxy in a form"),
            },
        }
    }

    fn direct_despite(setting: &str) -> Self {
        let cause =
            format!("This system {setting}, which fblab cannot use, so it went without one");
        Self {
            proxy: None,
            likely_cause: Some(cause),
        }
    }

    fn through_system_proxy(proxy: Proxy) -> Self {
        let cause = format!(
            "It went through the system's proxy {}:{}, to which fblab cannot log in with a \
             Windows account",
            proxy.host(),
            proxy.port()
        );
        Self {
            proxy: Some(proxy),
            likely_cause: Some(cause),
        }
    }

    /// Adds the likely cause and its remedy, unless the server itself has answered.
    pub fn explain(&self, error: anyhow::Error) -> anyhow::Error {
        let has_answered = match error.downcast_ref() {
            Some(ureq::Error::StatusCode(code)) => *code != PROXY_LOGIN_REQUIRED,
            _ => false,
        };
        match &self.likely_cause {
            Some(cause) if !has_answered => anyhow!("{error:#}. {cause}. {REMEDY}"),
            _ => error,
        }
    }
}
