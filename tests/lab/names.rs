//! Names from users stay text in every format.

use serde_json::json;

use crate::support::{Finish, Site};

pub const HOSTILE: &str = "=1+1 <img src=x onerror=alert(1)> | [a](http://b) @c </svg>";

pub fn hostile_lab() -> Site {
    let site = Site::without_counters();
    let engines = json!(["4.0.7", { "name": HOSTILE, "version": "5.0.4" }]);
    let matrix = json!({
        "name": HOSTILE,
        "engines": engines,
        "databases": { "name": HOSTILE, "generate": "16MB" },
        "operations": "validate",
        "rounds": 3,
    });
    site.write("m.yaml", matrix.to_string());
    site.fblab(&["run", "m.yaml", "--out", "lab"]).exits(0);
    site
}

#[test]
fn names_stay_text_in_markdown_csv_and_html() {
    let site = hostile_lab();
    let markdown = site.read("lab/report.md");
    assert!(
        !["<img", "[a](", "http://", " @c"]
            .iter()
            .any(|markup| markdown.contains(markup)),
        "{markdown}"
    );
    let mut rows = markdown
        .lines()
        .filter(|line| line.starts_with("| R"))
        .take(2);
    assert!(
        rows.all(|row| row.replace("\\|", "").matches('|').count() == 8),
        "{markdown}"
    );
    let csv = site.bare(&["report", "lab", "--format", "csv"]).exits(0);
    csv.prints(&[&format!(",'{HOSTILE},")]);
    assert!(!site.read("lab/report.html").contains("<img"));
}
