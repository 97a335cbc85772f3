//! These functions recognise a kit's URL, and keep its secrets out of names and messages.

use std::sync::LazyLock;

use regex::Regex;

/// The record that lies beside a downloaded kit. No kit may take its name.
pub const RECORD_FILE: &str = "download.json";

pub fn is_url(typed: &str) -> bool {
    typed
        .split_once("://")
        .is_some_and(|(scheme, _)| matches!(scheme.to_lowercase().as_str(), "http" | "https"))
}

/// The last part of the URL's path, made safe as the name of a file.
pub fn file_name(url: &str) -> String {
    let path = url.split(['?', '#']).next().unwrap_or_default();
    let last = path
        .trim_end_matches('/')
        .rsplit(['/', '@'])
        .next()
        .unwrap_or_default();
    let name = last.replace(
        |c: char| !c.is_ascii_alphanumeric() && !"._-+".contains(c),
        "_",
    );
    if name.trim_matches('.').is_empty() || name == RECORD_FILE {
        "kit".to_owned()
    } else {
        name
    }
}

/// The text without the user and password of any URL in it.
pub fn without_logins(text: &str) -> String {
    static LOGIN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?i)(https?://)[^/\s]*@").expect("constant"));
    LOGIN.replace_all(text, "$1").into_owned()
}

/// The URL without its login, and without its query, which may hold a token.
pub fn without_secrets(url: &str) -> String {
    without_logins(url.split('?').next().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_never_names_a_file_outside_its_folder_or_shows_a_secret() {
        assert_eq!(
            file_name("https://a:b@ci/x/Firebird-6.0.zip?token=s/t"),
            "Firebird-6.0.zip"
        );
        assert_eq!(file_name("https://user:secret@ci"), "ci");
        assert_eq!(file_name("https://ci/.."), "kit");
        assert_eq!(file_name(r"https://ci/..\c:x"), ".._c_x");
        assert_eq!(
            without_secrets("https://a:b@ci/x.zip?token=s"),
            "https://ci/x.zip"
        );
    }
}
