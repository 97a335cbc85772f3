//! A kit's URL, which does not show its login or its query.

use std::fmt;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::support::files;

/// The record that lies beside a downloaded kit. No kit may take its name.
pub const RECORD_FILE: &str = "download.json";
/// The word that, with a hash, takes the place of a query, which may contain a token.
const HIDDEN_QUERY: &str = "hidden-";
const HASH_DIGITS: usize = 12;

/// A URL that prints without its login, and with a hash for its query. That form is the one to
/// store.
#[derive(Clone, PartialEq, Eq)]
pub struct KitUrl(String);

impl KitUrl {
    /// Reads an HTTP or HTTPS URL, and gives `None` for any other text.
    pub fn parse(typed: &str) -> Option<Self> {
        let (scheme, _) = typed.split_once("://")?;
        matches!(scheme.to_lowercase().as_str(), "http" | "https").then(|| Self(typed.to_owned()))
    }

    /// Only for a request to its server, and for a matrix that stays in memory.
    pub fn with_secrets(&self) -> &str {
        &self.0
    }

    /// Whether the URL was read from a stored form, so that it cannot be fetched.
    pub fn has_lost_its_query(&self) -> bool {
        let query = self.0.split_once('?');
        query.is_some_and(|(_, query)| is_hidden(query))
    }

    /// Puts the printed form wherever `text` has this URL.
    pub fn hidden_in(&self, text: &str) -> String {
        text.replace(&self.0, &self.to_string())
    }

    /// The last part of its path, made safe as the name of a file.
    pub fn file_name(&self) -> String {
        let shown = self.to_string();
        let path = shown.split(['?', '#']).next().unwrap_or_default();
        let last = path.trim_end_matches('/').rsplit('/').next();
        let name = last.unwrap_or_default().replace(
            |c: char| !c.is_ascii_alphanumeric() && !"._-+".contains(c),
            "_",
        );
        if name.trim_matches('.').is_empty() || name == RECORD_FILE {
            "kit".to_owned()
        } else {
            name
        }
    }
}

impl fmt::Display for KitUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // A password may have been typed with a slash.
        static LOGIN: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"^(\w+://)(?:[^/]*@|[^/:\[]*:\d*[^\d/?][^@]*@)").expect("constant")
        });
        let url = LOGIN.replace(&self.0, "$1");
        match url.split_once('?') {
            Some((path, query)) if !is_hidden(query) => {
                let hash = &files::digest(&query)[..HASH_DIGITS];
                write!(f, "{path}?{HIDDEN_QUERY}{hash}")
            }
            _ => f.write_str(&url),
        }
    }
}

impl fmt::Debug for KitUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

fn is_hidden(query: &str) -> bool {
    let hash = query.strip_prefix(HIDDEN_QUERY);
    hash.is_some_and(|hash| hash.len() == HASH_DIGITS)
}

/// The text with each URL in its printed form.
pub fn without_url_secrets(text: &str) -> String {
    static URL: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(?i)https?://\S*[^\s"',\]}]"#).expect("constant"));
    let shown = |found: &Captures| KitUrl(found[0].to_owned()).to_string();
    URL.replace_all(text, shown).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn url(typed: &str) -> KitUrl {
        KitUrl::parse(typed).unwrap()
    }

    #[test]
    fn a_url_never_names_a_file_outside_its_folder() {
        for (typed, name) in [
            (
                "https://a:b@ci/x/Firebird-6.0.zip?token=s/t",
                "Firebird-6.0.zip",
            ),
            ("https://user:secret@ci", "ci"),
            ("https://ci/..", "kit"),
            (r"https://ci/..\c:x", ".._c_x"),
        ] {
            assert_eq!(url(typed).file_name(), name);
        }
    }

    #[test]
    fn a_printed_url_has_no_secret_and_still_tells_kits_apart() {
        let typed = "https://me:se/cret@ci:8080/x.zip?token=secret";
        let shown = url(typed).to_string();
        assert!(
            shown.starts_with("https://ci:8080/x.zip?hidden-"),
            "{shown}"
        );
        assert_eq!(format!("{:?}", url(typed)), shown);
        assert_eq!(url(&shown).to_string(), shown);
        assert!(url(&shown).has_lost_its_query());
        assert_ne!(url("https://ci:8080/x.zip?token=other").to_string(), shown);
        let text = |url| format!("{{ kit: '{url}', name: a }} # {url}");
        assert_eq!(without_url_secrets(&text(typed)), text(&shown));
    }
}
