//! `fblab explain` shows the known changes. `docs/reference/changes.md` is made of the same blocks.

use anyhow::Result;
use itertools::Itertools;

use crate::changes::{CHANGES, Change, Diagnosis, Example, LookAlike, Mend};
use crate::report::formats::blocks::{Block, ColumnKind, Table};
use crate::report::formats::terminal;
use crate::support::error::{Exit, nearest, refuse};
use crate::support::ui;

/// Stands for the word that a report takes from the user's SQL.
const ANY_WORD: &str = "NAME";
const NOT_TRIED: &str = "fblab cannot run Firebird 2.5, so a change of 3.0 is not tried on an old \
    engine. A check of a backup of 2.5 finds it by what fails and in the source.";

#[derive(clap::Args)]
pub struct ExplainArgs {
    /// The name of a change, as in a report. Without it, all are listed
    change: Option<String>,
}

pub fn execute(args: &ExplainArgs) -> Result<Exit> {
    let blocks = match &args.change {
        Some(name) => explanation(change_named(name)?),
        None => list(),
    };
    ui::output(&terminal::render(&blocks))?;
    Ok(Exit::Finished)
}

fn change_named(name: &str) -> Result<&'static Change> {
    let mut all = CHANGES.iter().copied();
    all.find(|change| change.name.eq_ignore_ascii_case(name))
        .ok_or_else(|| {
            let guess = nearest(name, CHANGES.iter().map(|change| change.name));
            let guess = guess.map(|guess| format!("Did you mean `{guess}`? "));
            refuse(
                format!("no known change has the name `{name}`"),
                guess.unwrap_or_default() + "`fblab explain` lists them all.",
            )
        })
}

fn by_name() -> impl Iterator<Item = &'static Change> {
    CHANGES.iter().copied().sorted_by_key(|change| change.name)
}

fn list() -> Vec<Block> {
    let columns = [
        ("Change", ColumnKind::Word),
        ("Since", ColumnKind::Word),
        ("What has changed", ColumnKind::Text),
    ];
    let rows = by_name().map(|change| {
        let since = match change.since {
            Some(major) if change.has_no_old_engine() => format!("{major}.0 (1)"),
            Some(major) => format!("{major}.0"),
            None => "each".to_owned(),
        };
        vec![change.name.to_owned(), since, diagnosis(change).cause()]
    });
    vec![
        Table::block(&columns, rows),
        Block::Paragraph(format!("(1) {NOT_TRIED}")),
        Block::Paragraph("`fblab explain CHANGE` shows the example and the remedy of one.".into()),
    ]
}

fn diagnosis(change: &'static Change) -> Diagnosis {
    Diagnosis::of(change).about(ANY_WORD)
}

fn explanation(change: &'static Change) -> Vec<Block> {
    let (example, diagnosis) = (&change.example, diagnosis(change));
    let since = match change.since {
        Some(major) if change.has_no_old_engine() => {
            format!("Since Firebird {major}.0. {NOT_TRIED}")
        }
        Some(major) => format!("Since Firebird {major}.0."),
        None => "Each major version has more of these.".to_owned(),
    };
    let mut blocks = vec![
        Block::Heading(change.name.to_owned()),
        Block::Paragraph(format!("{}. {since}", diagnosis.cause())),
        Block::Paragraph(format!("Remedy: {}", diagnosis.remedy())),
    ];
    if let Some(fix) = &change.fix {
        let sentence = format!("`fblab fix` mends this: {}", fix.summary);
        blocks.push(Block::Paragraph(sentence));
    }
    let mut add_sql = |title: &str, sql: String| {
        if !sql.is_empty() {
            blocks.extend([Block::Paragraph(title.to_owned()), Block::Quote(sql)]);
        }
    };
    let runs = if example.is_of_a_user {
        "An ordinary user runs:"
    } else {
        "The application runs:"
    };
    add_sql("The database has:", Example::unindented(example.objects));
    add_sql(runs, Example::unindented(example.script));
    if !matches!(example.mend, Mend::Setting) {
        let parts = [example.objects, example.script].into_iter();
        let edited = parts.filter(|sql| example.mended(sql) != Example::unindented(sql));
        let edited = edited.map(|sql| example.mended(sql)).join("\n");
        add_sql("With the remedy:", edited.trim().to_owned());
    }
    if let Some(setting) = change.mending_setting() {
        add_sql("With the remedy, firebird.conf has:", setting.line());
    }
    let (LookAlike::Stored(look_alike) | LookAlike::Script(look_alike)) = example.look_alike;
    add_sql("This is not affected:", Example::unindented(look_alike));
    blocks
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::report::formats::markdown;
    use crate::support::error::describe;

    #[test]
    fn the_reference_of_known_changes_is_current() {
        const UPDATE: &str = "FBLAB_UPDATE_DOCS=1 cargo test --lib reference";
        let introduction = format!(
            "Generated from `fblab explain` by `{UPDATE}`. Reports name these changes as causes. \
             {ANY_WORD} stands for a word of your own SQL."
        );
        let mut blocks = vec![
            Block::Title("Known changes".to_owned()),
            Block::Paragraph(introduction),
        ];
        blocks.extend(list().into_iter().chain(by_name().flat_map(explanation)));
        let text = markdown::render(&blocks);
        let page = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/reference/changes.md");
        if std::env::var_os("FBLAB_UPDATE_DOCS").is_some() {
            std::fs::write(&page, &text).unwrap();
        }
        assert!(
            std::fs::read_to_string(page).unwrap() == text,
            "docs/reference/changes.md is out of date. Run: {UPDATE}"
        );
    }

    #[test]
    fn an_unknown_name_gets_the_nearest_one() {
        let error = describe(&change_named("timezone-text").unwrap_err());
        assert!(error.contains("Did you mean `time-zone-text`?"), "{error}");
    }

    #[test]
    fn only_a_change_of_firebird_3_is_marked_as_not_tried() {
        let is_marked = |name| {
            let blocks = explanation(change_named(name).unwrap());
            markdown::render(&blocks).contains("not tried on an old engine")
        };
        assert_eq!(["mixed-joins", "list-order"].map(is_marked), [true, false]);
    }
}
