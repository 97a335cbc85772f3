//! Official downloads, against a server on the loopback address.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Mutex};

use crate::engines::WAYS;
use crate::support::files::{files_below, kit_in, sha256};
use crate::support::{Finish, Site};

#[derive(Clone, Copy)]
enum Answer {
    Whole,
    CutShort,
    Status(u16),
    /// As a server does that knows the tag which it gave.
    Unchanged,
}

/// Gives the answers in turn, then stops. It also plays a proxy that tunnels to itself.
struct Mirror {
    address: String,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Mirror {
    fn serve(body: Vec<u8>, answers: &'static [Answer]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mirror = Self {
            address: format!("http://{}", listener.local_addr().unwrap()),
            requests: Arc::default(),
        };
        let requests = mirror.requests.clone();
        std::thread::spawn(move || {
            for answer in answers {
                let (stream, _) = listener.accept().unwrap();
                respond(stream, *answer, &body, &requests);
            }
        });
        mirror
    }

    fn fblab(&self, site: &Site, arguments: &[&str]) -> Command {
        let mut command = site.bare(arguments);
        for name in ["ALL_PROXY", "HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY"] {
            command.env_remove(name).env_remove(name.to_lowercase());
        }
        command
            .env("FBLAB_FETCH", "official")
            .env("FBLAB_MIRROR", format!("{}/base/", self.address));
        command
    }

    fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }
}

fn respond(mut stream: TcpStream, answer: Answer, body: &[u8], requests: &Mutex<Vec<String>>) {
    let mut request = read_request(&stream, requests);
    while request.starts_with("CONNECT") {
        stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
        request = read_request(&stream, requests);
    }
    let has_tag = request.to_lowercase().contains("if-none-match: \"tag\"");
    let status = match answer {
        Answer::Status(status) => status,
        Answer::Unchanged if has_tag => 304,
        _ => 200,
    };
    let length = if status == 200 { body.len() } else { 0 };
    let sent = match answer {
        Answer::CutShort => length / 2,
        _ => length,
    };
    write!(
        stream,
        "HTTP/1.1 {status} X\r\n\
         ETag: \"tag\"\r\n\
         Content-Length: {length}\r\n\
         Connection: close\r\n\r\n"
    )
    .unwrap();
    stream.write_all(&body[..sent]).unwrap();
}

fn read_request(stream: &TcpStream, requests: &Mutex<Vec<String>>) -> String {
    let lines: Vec<String> = BufReader::new(stream)
        .lines()
        .map(Result::unwrap)
        .take_while(|line| !line.is_empty())
        .collect();
    requests.lock().unwrap().push(lines[0].clone());
    lines.join("\n")
}

/// Writes a matrix that pins the hash of the archive of 5.0.4, and returns that archive.
fn pin_archive(site: &Site) -> PathBuf {
    let kit = kit_in(&site.tool_kits(), "5.0.4");
    site.write(
        "m.yaml",
        format!(
            "engines: {{ version: 5.0, sha256: {} }}\n\
             databases: {{ generate: 16MB }}\n\
             operations: validate\n\
             rounds: 1",
            sha256(&kit)
        ),
    );
    kit
}

#[test]
fn a_download_is_retried_recorded_and_not_repeated() {
    let site = Site::without_counters();
    let archive = pin_archive(&site);
    let hash = sha256(&archive);
    let mirror = Mirror::serve(
        fs::read(archive).unwrap(),
        &[Answer::Status(503), Answer::CutShort, Answer::Whole],
    );
    mirror
        .fblab(&site, &["run", "m.yaml", "--out", "lab"])
        .exits(0)
        .says(&["Downloading Firebird-5.0.4.1812", "trying again"]);
    assert_eq!(mirror.requests().len(), 3);
    assert!(
        mirror.requests()[0].starts_with("GET /base/v5.0.4/Firebird-5.0.4.1812-0-"),
        "{:?}",
        mirror.requests()
    );
    assert_eq!(
        site.results("lab").column("engines", "kit_sha256"),
        [hash.as_str()]
    );
    assert_eq!(site.results("lab").column("engines", "via"), [WAYS[0]]);
    mirror
        .fblab(&site, &["kits", "fetch", "m.yaml"])
        .exits(0)
        .prints(&[&hash])
        .never_says("Downloading");
}

#[test]
fn a_download_goes_through_the_proxy() {
    let site = Site::without_counters();
    let archive = pin_archive(&site);
    let proxy = Mirror::serve(fs::read(archive).unwrap(), &[Answer::Whole]);
    let silent = Mirror::serve(Vec::new(), &[Answer::Status(404)]);
    silent
        .fblab(&site, &["kits", "fetch", "m.yaml"])
        .env("HTTPS_PROXY", &proxy.address)
        .exits(0);
    assert!(silent.requests().is_empty());
    assert!(
        proxy.requests()[0].contains(silent.address.trim_start_matches("http://")),
        "{:?}",
        proxy.requests()
    );
}

#[test]
fn a_wrong_hash_a_wrong_build_or_a_missing_file_leaves_no_kit() {
    let site = Site::without_counters();
    let other = fs::read(kit_in(&site.tool_kits(), "4.0.7")).unwrap();
    let mirror = Mirror::serve(other, &[Answer::Whole, Answer::Whole, Answer::Status(404)]);
    let fetch = |release| {
        mirror
            .fblab(
                &site,
                &["kits", "fetch", release, "--platform", "linux-x64"],
            )
            .exits(2)
    };
    fetch("5.0.4").says(&["not ab6a15a0258f", "discarded"]);
    // 3.0.8 has no published hash, so only its content gives it away.
    fetch("3.0.8").says(&["3.0.8"]).never_says("discarded");
    fetch("3.0.9").says(&["404"]).never_says("trying again");
    assert!(
        !files_below(&site.path("kits"))
            .iter()
            .any(|file| file.to_string_lossy().contains("Firebird-"))
    );
}

#[test]
fn the_next_channel_is_tried_when_one_fails() {
    let site = Site::without_counters();
    let mirror = Mirror::serve(Vec::new(), &[Answer::Status(404)]);
    let mut fetch = mirror.fblab(&site, &["kits", "fetch", "3.0"]);
    site.offer_wheel(&mut fetch, "windows-x64");
    fetch
        .env("FBLAB_FETCH", "official,wheel")
        .exits(0)
        .prints(&["firebird_embedded-3.0.14"]);
    assert_eq!(mirror.requests().len(), 1);
}

#[test]
fn a_url_is_fetched_again_only_if_it_has_changed_and_a_stale_kit_is_named_in_the_report() {
    let site = Site::without_counters();
    let archive = fs::read(kit_in(&site.wheels(), "5.0.4")).unwrap();
    let mirror = Mirror::serve(
        archive,
        &[
            Answer::Whole,
            Answer::Unchanged,
            Answer::Whole,
            Answer::Status(404),
        ],
    );
    let url = mirror.address.replace("://", "://me:secret@") + "/latest.zip";
    site.write(
        "m.yaml",
        format!(
            "engines: {{ kit: '{url}' }}\n\
             databases: {{ generate: 16MB }}\n\
             operations: validate\n\
             rounds: 1"
        ),
    );
    mirror
        .fblab(&site, &["run", "m.yaml", "--dry-run"])
        .exits(2)
        .says(&["not downloaded yet"]);
    let fetch = || mirror.fblab(&site, &["kits", "fetch", "m.yaml"]).exits(0);
    fetch().says(&["Downloading latest.zip"]);
    fetch().never_says("Downloading");
    fetch().says(&["Downloading latest.zip"]);
    mirror
        .fblab(&site, &["run", "m.yaml", "--out", "lab", "--full"])
        .exits(0)
        .prints(&["latest.zip may be out of date", "404"]);
    assert_eq!(
        site.results("lab").column("engines", "name"),
        ["latest.zip"]
    );
    assert!(
        files_below(&site.path("lab"))
            .iter()
            .all(|file| !fs::read_to_string(file).unwrap().contains("secret"))
    );
}
