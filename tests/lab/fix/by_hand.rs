//! What a DBA does with the scripts: isql and gbak.

use std::fs;

use crate::fixtures::Firebird;
use crate::support::{Finish, Outcome, Site};

/// Runs a script of the folder `out` with the command that its first comment gives.
#[track_caller]
pub fn apply(firebird: &Firebird, script: &str, database: &str, code: i32) -> Outcome {
    let script = format!("out/{script}");
    let bytes = fs::read(firebird.root.parent().unwrap().join(&script)).unwrap();
    let text = String::from_utf8_lossy(&bytes);
    let command = text
        .lines()
        .find_map(|line| line.strip_prefix("--   isql "));
    let options = command
        .unwrap_or_default()
        .split(' ')
        .take_while(|word| !["-i", ""].contains(word));
    let arguments: Vec<&str> = options.chain(["-i", &script, database]).collect();
    firebird.tool("isql", &arguments).exits(code)
}

/// Runs each script twice, and gives the new engine with `new.fdb`.
pub fn upgrade(site: &Site, database: &str) -> Firebird {
    let [old, new] = ["3.0.14", "5.0.4"].map(|version| site.firebird(version));
    apply(&old, "fix.sql", database, 0);
    apply(&old, "fix.sql", database, 0);
    old.succeeds("gbak", &["-b", "-nodbtriggers", database, "mended.fbk"]);
    new.succeeds("gbak", &["-c", "mended.fbk", "new.fdb"]);
    if site.path("out/fix-after.sql").exists() {
        apply(&new, "fix-after.sql", "new.fdb", 0);
        apply(&new, "fix-after.sql", "new.fdb", 0);
    }
    new
}

/// What isql prints, without the padding and the numbers of blobs.
#[track_caller]
pub fn answers(firebird: &Firebird, database: &str, queries: &str) -> Vec<String> {
    let printed = firebird.isql(&format!(
        "set names utf8; connect '{database}'; set list; {queries}"
    ));
    let is_a_blob = |word: &&str| {
        word.split_once(':').is_some_and(|(a, b)| {
            [a, b]
                .iter()
                .all(|one| u32::from_str_radix(one, 16).is_ok())
        })
    };
    let words = printed
        .stdout
        .split_whitespace()
        .filter(|word| !is_a_blob(word));
    words.map(str::to_owned).collect()
}
