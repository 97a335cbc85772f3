//! The system's settings for downloads.

use ureq::tls::{RootCerts, TlsConfig, TlsProvider};
use winreg::RegKey;
use winreg::enums::HKEY_CURRENT_USER;

use crate::host::proxy::ProxySettings;

const INTERNET_OPTIONS: &str = r"Software\Microsoft\Windows\CurrentVersion\Internet Settings";

/// The settings in the user's Internet Options.
pub fn system_proxy() -> ProxySettings {
    let Ok(key) = RegKey::predef(HKEY_CURRENT_USER).open_subkey(INTERNET_OPTIONS) else {
        return ProxySettings::default();
    };
    let is_enabled = key
        .get_value::<u32, _>("ProxyEnable")
        .is_ok_and(|enabled| enabled != 0);
    ProxySettings {
        servers: if is_enabled {
            text_value(&key, "ProxyServer")
        } else {
            String::new()
        },
        exceptions: text_value(&key, "ProxyOverride"),
        has_script: !text_value(&key, "AutoConfigURL").is_empty(),
    }
}

fn text_value(key: &RegKey, name: &str) -> String {
    key.get_value(name).unwrap_or_default()
}

/// Windows' own TLS, with its certificate store.
pub fn tls() -> TlsConfig {
    TlsConfig::builder()
        .provider(TlsProvider::NativeTls)
        .root_certs(RootCerts::PlatformVerifier)
        .build()
}
