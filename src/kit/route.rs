//! The way to a download: direct, through the environment's proxy, or through the system's.

use anyhow::anyhow;
use ureq::Proxy;
use ureq::http::Uri;

use crate::host::{self, SystemProxy};

const REMEDY: &str = "Set HTTPS_PROXY to `http://HOST:PORT`, with `USER:PASSWORD@` before the host if the proxy takes a \
                      plain login. Or run `fblab kits fetch` on another machine, and copy the kits folder";

#[derive(Default)]
pub struct Route {
    pub proxy: Option<Proxy>,
    /// What a failure may be due to.
    doubt: Option<String>,
}

impl Route {
    /// `HTTPS_PROXY`, `ALL_PROXY` and `NO_PROXY` win over the system's settings.
    pub fn to(url: &str) -> Self {
        if let Some(proxy) = Proxy::try_from_env() {
            return Self { proxy: Some(proxy), doubt: None };
        }
        let Ok(url) = url.parse::<Uri>() else { return Self::default() };
        let unusable = |setting: &str| Self {
            proxy: None,
            doubt: Some(format!("This system {setting}, which fblab cannot use, so it went without one")),
        };
        match host::system_proxy().for_address(url.scheme_str().unwrap_or_default(), url.host().unwrap_or_default()) {
            SystemProxy::None => Self::default(),
            SystemProxy::Unusable(setting) => unusable(setting),
            SystemProxy::At(address) => match Proxy::new(&address) {
                Ok(proxy) => {
                    let doubt = format!(
                        "It went through the system's proxy {}:{}, to which fblab cannot log in with a Windows account",
                        proxy.host(),
                        proxy.port()
                    );
                    Self { proxy: Some(proxy), doubt: Some(doubt) }
                }
                Err(_) => unusable("names its proxy in a form"),
            },
        }
    }

    /// Adds the likely cause and its remedy, unless the server itself has answered.
    pub fn explain(&self, error: anyhow::Error) -> anyhow::Error {
        const PROXY_LOGIN_REQUIRED: u16 = 407;
        let has_answered =
            matches!(error.downcast_ref(), Some(ureq::Error::StatusCode(code)) if *code != PROXY_LOGIN_REQUIRED);
        match &self.doubt {
            Some(doubt) if !has_answered => anyhow!("{error:#}. {doubt}. {REMEDY}"),
            _ => error,
        }
    }
}
