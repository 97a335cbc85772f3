//! The docs against the command line and the matrix parser.

use std::path::{Path, PathBuf};

use clap::error::ErrorKind;
use clap::{CommandFactory, Parser};
use regex::Regex;

use crate::commands::Cli;
use crate::support::files;
use crate::{matrix, workload};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

struct Page {
    path: PathBuf,
    text: String,
}

fn pages() -> Vec<Page> {
    let root = Path::new(ROOT);
    let single_files = ["README.md", "kits/README.md", "src/commands/init.yaml"];
    let mut paths = single_files.map(|name| root.join(name)).to_vec();
    for folder in ["docs", "examples", "matrices"] {
        paths.extend(files::below(&root.join(folder)).unwrap());
    }
    let mut pages = Vec::new();
    for path in paths {
        // A picture is no text.
        if let Ok(text) = std::fs::read_to_string(&path) {
            pages.push(Page { path, text });
        }
    }
    pages
}

fn markdown_pages() -> Vec<Page> {
    let mut pages = pages();
    pages.retain(|page| page.path.extension().is_some_and(|ending| ending == "md"));
    pages
}

fn reference(command: &clap::Command, path: &str) -> String {
    let help = command.clone().term_width(100).render_help().to_string();
    let help: String = help
        .lines()
        .map(|line| format!("{}\n", line.trim_end()))
        .collect();
    let mut text = format!("\n## {path}\n\n```text\n{help}```\n");
    for below in command.get_subcommands() {
        if !below.is_hide_set() && below.get_name() != "help" {
            text += &reference(below, &format!("{path} {}", below.get_name()));
        }
    }
    text
}

#[test]
fn the_command_reference_is_current() {
    const UPDATE: &str = "FBLAB_UPDATE_DOCS=1 cargo test --lib reference";
    let mut command = Cli::described();
    command.build();
    let text = format!(
        "# Command reference\n\nGenerated from `--help` by `{UPDATE}`.\n{}",
        reference(&command, "fblab")
    );
    let page = Path::new(ROOT).join("docs/reference/commands.md");
    if std::env::var_os("FBLAB_UPDATE_DOCS").is_some() {
        std::fs::write(&page, &text).unwrap();
    }
    assert!(
        std::fs::read_to_string(page).unwrap() == text,
        "docs/reference/commands.md is out of date. Run: {UPDATE}"
    );
}

#[test]
fn every_command_line_in_the_docs_and_examples_parses() {
    // At the start of a line, after `&&`, or in backticks. It ends where the shell would take over.
    let before = r"(?:^ *(?:# +)?|&& |`|run: |cargo run --release -- )";
    let line = format!(r"(?m){before}(?:fblab |(run matrices))([a-z/][^`\n#|>&]*)");
    let line = Regex::new(&line).unwrap();
    let command = Cli::command();
    let mut checked = 0;
    for page in pages() {
        for found in line.captures_iter(&page.text) {
            let start = found.get(1).map_or("", |start| start.as_str());
            let typed = format!("fblab {start}{}", &found[2]);
            let is_quoted = found[0].starts_with('`');
            let Some(words) = shlex::split(&typed) else {
                continue;
            };
            if !is_quoted && command.find_subcommand(&words[1]).is_none() {
                // It is a sentence that begins with the program's name.
                continue;
            }
            if let Err(error) = Cli::try_parse_from(&words) {
                let is_meant = is_only_partial(&error, &typed, is_quoted);
                assert!(is_meant, "{}: {typed}\n{error}", page.path.display());
            }
            checked += 1;
        }
    }
    assert!(checked > 80, "{checked}");
}

/// Prose names a command without its arguments, or with placeholders for them.
fn is_only_partial(error: &clap::Error, typed: &str, is_quoted: bool) -> bool {
    let has_placeholder = Regex::new(r"\b[A-Z]{3,}\b|\.\.\.").unwrap().is_match(typed);
    match error.kind() {
        ErrorKind::InvalidSubcommand | ErrorKind::UnknownArgument => false,
        ErrorKind::MissingRequiredArgument
        | ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand => is_quoted || has_placeholder,
        _ => has_placeholder,
    }
}

#[test]
fn every_matrix_in_the_docs_resolves() {
    let block = Regex::new(r"(?s)```yaml\n(.*?)```").unwrap();
    let mut matrices = 0;
    for page in markdown_pages() {
        for found in block.captures_iter(&page.text) {
            matrix::parse(&found[1], &page.path, &workload::built_ins()).unwrap();
            matrices += 1;
        }
    }
    assert!(matrices >= 2, "{matrices}");
}

#[test]
fn every_link_leads_somewhere() {
    let link = Regex::new(r"\]\(([^)#:]*)(?:#([^)]+))?\)").unwrap();
    for page in markdown_pages() {
        for found in link.captures_iter(&page.text) {
            let target = match &found[1] {
                "" => page.path.clone(),
                file => page.path.with_file_name(file),
            };
            let has_anchor = found
                .get(2)
                .is_none_or(|wanted| has_heading(&target, wanted.as_str()));
            assert!(
                target.exists() && has_anchor,
                "{}: {}",
                page.path.display(),
                &found[0]
            );
        }
    }
}

fn has_heading(page: &Path, anchor: &str) -> bool {
    let text = std::fs::read_to_string(page).unwrap_or_default();
    let mut headings = text.lines().filter(|line| line.starts_with('#'));
    headings.any(|heading| anchor_of(heading) == anchor)
}

fn anchor_of(heading: &str) -> String {
    let mut words = heading.trim_start_matches('#').trim().to_lowercase();
    words.retain(|c| c.is_alphanumeric() || " -".contains(c));
    words.replace(' ', "-")
}
