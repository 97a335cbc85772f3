//! Which proxy the system's settings name for an address. They are Windows' Internet Options, and
//! empty elsewhere.

/// The scheme of a server that is listed without one.
const EVERY_SCHEME: &str = "";

/// The proxy settings as the system keeps them.
#[derive(Clone, Debug, Default)]
pub struct ProxySettings {
    /// `proxy:8080` for every scheme, or a list such as `http=a:80;https=b:443`.
    pub servers: String,
    /// Hosts that are reached directly, such as `*.example.com;<local>`.
    pub exceptions: String,
    /// Whether a script (PAC) chooses the proxy.
    pub has_script: bool,
}

/// The proxy that the settings name for one address.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SystemProxy {
    None,
    /// The proxy's address, with a scheme.
    At(String),
    /// A setting that fblab cannot use, in words.
    Unusable(&'static str),
}

impl ProxySettings {
    pub fn for_address(&self, scheme: &str, host: &str) -> SystemProxy {
        if self.is_exception(host) {
            return SystemProxy::None;
        }
        match self.server_for(scheme).or(self.server_for(EVERY_SCHEME)) {
            Some(server) if server.contains("://") => SystemProxy::At(server.to_owned()),
            Some(server) => SystemProxy::At(format!("http://{server}")),
            None if self.has_script => {
                SystemProxy::Unusable("chooses its proxy with a script (PAC)")
            }
            None if self.server_for("socks").is_some() => {
                SystemProxy::Unusable("names a SOCKS proxy")
            }
            None => SystemProxy::None,
        }
    }

    fn server_for(&self, scheme: &str) -> Option<&str> {
        list(&self.servers).find_map(|entry| {
            let (name, server) = entry.split_once('=').unwrap_or((EVERY_SCHEME, entry));
            name.eq_ignore_ascii_case(scheme).then_some(server)
        })
    }

    fn is_exception(&self, host: &str) -> bool {
        list(&self.exceptions.to_lowercase()).any(|pattern| match pattern {
            "<local>" => !host.contains('.'),
            _ => glob::Pattern::new(pattern)
                .is_ok_and(|pattern| pattern.matches(&host.to_lowercase())),
        })
    }
}

fn list(text: &str) -> impl Iterator<Item = &str> {
    text.split([';', ' ']).filter(|entry| !entry.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(address: &str) -> SystemProxy {
        SystemProxy::At(address.into())
    }

    fn for_github(servers: &str, exceptions: &str, has_script: bool) -> SystemProxy {
        ProxySettings {
            servers: servers.into(),
            exceptions: exceptions.into(),
            has_script,
        }
        .for_address("https", "github.com")
    }

    #[test]
    fn a_plain_server_a_list_by_scheme_and_exceptions_are_read() {
        assert_eq!(
            for_github("proxy:8080", "<local>;*.example.com", false),
            at("http://proxy:8080")
        );
        assert_eq!(
            for_github("http=a:80;HTTPS=b:443;socks=c:1080", "", false),
            at("http://b:443")
        );
        assert_eq!(
            for_github("https=http://b:3128", "", true),
            at("http://b:3128")
        );
        assert_eq!(for_github("http=a:80", "", false), SystemProxy::None);
        assert_eq!(
            for_github("proxy:8080", "10.*; GitHub.*", false),
            SystemProxy::None
        );
    }

    #[test]
    fn a_script_or_socks_alone_cannot_be_used() {
        for proxy in [
            for_github("", "", true),
            for_github("socks=c:1080", "", false),
        ] {
            assert!(matches!(proxy, SystemProxy::Unusable(_)));
        }
    }
}
