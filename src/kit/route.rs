//! A download goes directly, through the environment's proxy, or through the system's.

use anyhow::anyhow;
use ureq::Proxy;
use ureq::http::Uri;

use crate::host::{self, SystemProxy};

pub const PROXY_LOGIN_REQUIRED: u16 = 407;
const REMEDY: &str = "Set HTTPS_PROXY to `http://HOST:PORT`, with `USER:PASSWORD@` before the \
                      host if the proxy takes a plain login. Or run `fblab kits fetch` on another \
                      machine, and copy the kits folder";

/// A route is the way that one download takes.
#[derive(Default)]
pub struct Route {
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
