//! The docs against the command line and the matrix parser.

use std::path::{Path, PathBuf};

use clap::{CommandFactory, Parser};
use regex::Regex;

use super::Cli;
use crate::{files, matrix};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn pages() -> Vec<(PathBuf, String)> {
    let all = ["docs", "examples", "matrices"]
        .into_iter()
        .flat_map(|folder| files::below(&Path::new(ROOT).join(folder)).unwrap());
    let all =
        all.chain(["README.md", "kits/README.md", "src/commands/init.yaml"].map(|name| Path::new(ROOT).join(name)));
    all.filter_map(|page| Some((page.clone(), std::fs::read_to_string(page).ok()?))).collect()
}

fn reference(command: &clap::Command, path: &str) -> String {
    let help = command.clone().term_width(100).render_help().to_string();
    let help: String = help.lines().map(|line| format!("{}\n", line.trim_end())).collect();
    let below = command.get_subcommands().filter(|below| !below.is_hide_set() && below.get_name() != "help");
    let below: String = below.map(|below| reference(below, &format!("{path} {}", below.get_name()))).collect();
    format!("\n## {path}\n\n```text\n{help}```\n{below}")
}

#[test]
fn the_command_reference_is_current() {
    const UPDATE: &str = "FBLAB_UPDATE_DOCS=1 cargo test --lib reference";
    let mut command = Cli::command();
    command.build();
    let text =
        format!("# Command reference\n\nGenerated from `--help` by `{UPDATE}`.\n{}", reference(&command, "fblab"));
    let page = Path::new(ROOT).join("docs/reference.md");
    if std::env::var_os("FBLAB_UPDATE_DOCS").is_some() {
        std::fs::write(&page, &text).unwrap();
    }
    assert!(std::fs::read_to_string(page).unwrap() == text, "docs/reference.md is out of date. Run: {UPDATE}");
}

#[test]
fn every_command_line_in_the_docs_and_examples_parses() {
    // At the start of a line, after `&&`, or in backticks. It ends where the shell would take over.
    let line = Regex::new(
        r"(?m)(?:^ *(?:# +)?|&& |`|run: |cargo run --release -- )(?:fblab |(run matrices))([a-z/][^`\n#|>&]*)",
    )
    .unwrap();
    let placeholder = Regex::new(r"\b[A-Z]{3,}\b|\.\.\.").unwrap();
    let command = Cli::command();
    let mut checked = 0;
    for (page, text) in pages() {
        for found in line.captures_iter(&text) {
            let typed = format!("fblab {}{}", found.get(1).map_or("", |start| start.as_str()), &found[2]);
            let is_quoted = found[0].starts_with('`');
            let Some(words) =
                shlex::split(&typed).filter(|words| is_quoted || command.find_subcommand(&words[1]).is_some())
            else {
                // A sentence that begins with the program's name.
                continue;
            };
            // Prose names a command without its arguments, or with placeholders for them.
            let is_partial = |error: &clap::Error| {
                use clap::error::ErrorKind::*;
                is_quoted && matches!(error.kind(), MissingRequiredArgument | DisplayHelpOnMissingArgumentOrSubcommand)
                    || placeholder.is_match(&typed) && !matches!(error.kind(), InvalidSubcommand | UnknownArgument)
            };
            if let Some(error) = Cli::try_parse_from(&words).err().filter(|error| !is_partial(error)) {
                panic!("{}: {typed}\n{error}", page.display());
            }
            checked += 1;
        }
    }
    assert!(checked > 80, "{checked}");
}

#[test]
fn every_matrix_in_the_docs_resolves_and_every_link_leads_somewhere() {
    let (block, link) =
        (Regex::new(r"(?s)```yaml\n(.*?)```").unwrap(), Regex::new(r"\]\(([^)#:]*)(?:#([^)]+))?\)").unwrap());
    let anchor = |heading: &str| {
        heading.trim().to_lowercase().replace(|c: char| !c.is_alphanumeric() && !" -".contains(c), "").replace(' ', "-")
    };
    let mut matrices = 0;
    for (page, text) in pages().into_iter().filter(|(page, _)| page.extension().is_some_and(|ending| ending == "md")) {
        for found in block.captures_iter(&text) {
            matrix::parse(&found[1], &page).unwrap();
            matrices += 1;
        }
        for found in link.captures_iter(&text) {
            let target = if found[1].is_empty() { page.clone() } else { page.with_file_name(&found[1]) };
            assert!(target.exists(), "{}: {}", page.display(), &found[0]);
            if let Some(wanted) = found.get(2) {
                let text = std::fs::read_to_string(target).unwrap();
                let mut headings =
                    text.lines().filter(|line| line.starts_with('#')).map(|line| anchor(line.trim_start_matches('#')));
                assert!(headings.any(|heading| heading == wanted.as_str()), "{}: {}", page.display(), &found[0]);
            }
        }
    }
    assert!(matrices >= 2, "{matrices}");
}

/// The order is that of the table in `docs/architecture.md`.
#[test]
fn imports_run_one_way() {
    let page = std::fs::read_to_string(Path::new(ROOT).join("docs/architecture.md")).unwrap();
    let name = Regex::new(r"`(\w+)(?:/|\.rs)`").unwrap();
    let cells = page.lines().filter_map(|line| line.strip_prefix("| ")?.split(" | ").next());
    let order: Vec<&str> =
        cells.flat_map(|cell| name.captures_iter(cell).map(|found| found.get(1).unwrap().as_str())).collect();
    let import = Regex::new(r"crate::(?:\{([^}]*)\}|(\w+))").unwrap();
    let source = Path::new(ROOT).join("src");
    for file in files::below(&source).unwrap() {
        let module =
            file.strip_prefix(&source).unwrap().iter().next().unwrap().to_str().unwrap().trim_end_matches(".rs");
        if file.ends_with("tests.rs") || module == "properties" {
            continue;
        }
        let place =
            order.iter().position(|listed| *listed == module).unwrap_or_else(|| panic!("{module} is not in the table"));
        let text = std::fs::read_to_string(&file).unwrap();
        for found in import.captures_iter(text.split("#[cfg(test)]\nmod tests {").next().unwrap()) {
            for used in found.get(1).or(found.get(2)).unwrap().as_str().split(',').map(str::trim) {
                let is_pure = ["analysis", "report"].contains(&module);
                let is_outside = ["host", "files", "process", "ui", "firebird", "kit", "dataset"].contains(&used);
                assert!(
                    order[place..].contains(&used) && !(is_pure && is_outside),
                    "{} imports {used}",
                    file.display()
                );
            }
        }
    }
}
