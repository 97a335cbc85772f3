//! The HTML report in Chromium, which must be on the PATH.

use std::process::Command;

use serde_json::{Value, json};

use crate::names::{HOSTILE, hostile_lab};
use crate::support::{Finish, Site};

/// Measures the page from a frame around it, because the page itself allows no script.
const PROBE: &str = r##"<iframe src="lab/report.html" width="1000" height="800"></iframe>
<pre id="out"></pre><script>
document.querySelector("iframe").onload = ({ target }) => {
  const page = target.contentDocument, all = selector => [...page.querySelectorAll(selector)];
  const details = page.querySelector("details");
  const hidden = !details.querySelector("pre").checkVisibility();
  details.querySelector("summary").click();
  const drawn = selector =>
    all(selector).filter(shape => shape.getBoundingClientRect().width > 0).length;
  out.textContent = JSON.stringify({
    title: page.querySelector("h1").textContent,
    foreign: all("img, script, link, iframe, a:not([href^='#R'])").length,
    fetched: target.contentWindow.performance.getEntriesByType("resource").length,
    ratios: drawn(".ratios circle"), dots: drawn(".dots circle"), lines: drawn(".timeline path"),
    onDemand: hidden && details.querySelector("pre").checkVisibility(),
    log: details.textContent.includes("Validation finished"),
    fits: page.documentElement.scrollWidth <= 1000,
    background: getComputedStyle(page.body).backgroundColor,
  });
};</script>"##;

fn chromium(site: &Site, arguments: &[&str]) -> String {
    let mut browser = Command::new("chromium");
    browser.args([
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
    ]);
    browser.args([
        "--disable-component-update",
        "--disable-sync",
        "--allow-file-access-from-files",
    ]);
    browser
        .arg(format!(
            "--user-data-dir={}",
            site.path("profile").display()
        ))
        .current_dir(site.path(""));
    if rustix::process::geteuid().is_root() {
        browser.arg("--no-sandbox");
    }
    browser.args(arguments).exits(0).stdout
}

/// What `PROBE` finds in the colour scheme that the switch `scheme` chooses.
fn probe(site: &Site, scheme: &str) -> Value {
    let arguments = [
        scheme,
        "--virtual-time-budget=5000",
        "--dump-dom",
        "probe.html",
    ];
    let dom = chromium(site, &arguments);
    let (_, rest) = dom.split_once("<pre id=\"out\">").unwrap();
    let (found, _) = rest.split_once("</pre>").unwrap();
    serde_json::from_str(&found.replace("&lt;", "<").replace("&gt;", ">")).unwrap()
}

#[test]
fn the_page_draws_its_charts_offline_in_light_and_dark_and_prints() {
    let site = hostile_lab();
    site.write("probe.html", PROBE);
    let runs = site.results("lab").list("runs").len();
    for (scheme, background) in [
        (
            "--blink-settings=preferredColorScheme=1",
            "rgb(255, 255, 255)",
        ),
        ("--blink-settings=preferredColorScheme=0", "rgb(17, 21, 26)"),
    ] {
        let expected = json!({
            "title": HOSTILE,
            "foreign": 0,
            "fetched": 0,
            "ratios": 1,
            "dots": runs,
            "lines": 4,
            "onDemand": true,
            "log": true,
            "fits": true,
            "background": background,
        });
        assert_eq!(probe(&site, scheme), expected);
    }
    chromium(&site, &["--print-to-pdf=report.pdf", "lab/report.html"]);
    assert!(site.read("report.pdf").matches("/Type /Page\n").count() >= 2);
}

#[test]
fn the_page_to_sign_prints_on_one_sheet() {
    let site = crate::rehearsals::server();
    chromium(&site, &["--print-to-pdf=signoff.pdf", "fixed/signoff.html"]);
    assert!(site.read("signoff.pdf").contains("/Count 1\n"));
}
