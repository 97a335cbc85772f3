//! This module downloads one file over HTTP, and tries again after a passing failure.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use ureq::Body;
use ureq::http::{Response, StatusCode};

use super::route::{PROXY_LOGIN_REQUIRED, Route};
use super::url::KitUrl;
use crate::host;
use crate::support::progress::Progress;
use crate::support::units::{GB, MB};
use crate::support::{files, interrupt, ui};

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
pub fn unless_unchanged(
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
