//! The system's settings for downloads.

use ureq::tls::{RootCerts, TlsConfig};

use crate::host::proxy::ProxySettings;

/// The settings are empty, because only the environment names a proxy.
pub fn system_proxy() -> ProxySettings {
    ProxySettings::default()
}

/// TLS that trusts the system's certificates.
pub fn tls() -> TlsConfig {
    TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .build()
}
