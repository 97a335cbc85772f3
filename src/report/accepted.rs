//! The sections on accepting: what was accepted and why, the unused entries, and the ids to copy.

use itertools::Itertools;

use super::formats::blocks::ColumnKind::{Text, Word};
use super::formats::blocks::{Block, ColumnKind, Point, Table};
use super::problems::in_order_by;
use crate::analysis::{IdList, Identified};
use crate::results::Acceptance;
use crate::support::units::{counted, grouped};

const ACCEPTED: &str = "Accepted";
const IDS: &str = "Ids for --accept";
/// A table has at most this many rows. The JSON has all.
const MAX_ROWS: usize = 1000;
/// A terminal shows at most this many ids in each section.
pub const MAX_IDS_IN_A_TERMINAL: usize = 8;

/// What was accepted and why, and the entries that accept nothing.
pub fn accepted_blocks(ids: &IdList, list: &Acceptance) -> Vec<Block> {
    let rows = ids.items().filter_map(|one| {
        let reason = one.accepted.clone()?;
        Some(vec![one.id.clone(), one.sentence.clone(), reason])
    });
    let columns = [("id", Word), ("problem", Text), ("reason", Text)];
    let mut blocks = table(&columns, rows.collect());
    let unused = ids.unused_entries(list);
    if !unused.is_empty() {
        blocks.push(Block::List(unused));
    }
    headed(ACCEPTED, blocks)
}

/// The ids of all that is not accepted. An id that several databases have gets one row.
pub fn id_blocks(ids: &IdList) -> Vec<Block> {
    let open = ids.items().filter(|one| one.accepted.is_none());
    let rows = in_order_by(open, |one| &one.id).into_iter().map(|group| {
        let mut sentence = group[0].sentence.clone();
        if group.len() > 1 {
            let others = counted(group.len() - 1, "more database");
            sentence += &format!(" The id also covers {others}.");
        }
        vec![group[0].id.clone(), sentence]
    });
    headed(
        IDS,
        table(&[("id", Word), ("problem", Text)], rows.collect()),
    )
}

/// Both sections.
pub fn accept_blocks(ids: &IdList, list: &Acceptance) -> Vec<Block> {
    [accepted_blocks(ids, list), id_blocks(ids)].concat()
}

/// Both sections for a terminal, each with up to `most` items. The ids are only those that keep the
/// answer from "nothing found".
pub fn short_accept_blocks(ids: &IdList, list: &Acceptance, most: usize) -> Vec<Block> {
    let reasons = ids.items().filter_map(|one| {
        let Identified { id, accepted, .. } = one;
        Some(format!("{id}: {}", accepted.as_ref()?))
    });
    let mut lines = first(reasons.unique().collect(), most);
    lines.extend(first(ids.unused_entries(list), most));
    let mut blocks = Block::section(ACCEPTED, lines.into_iter().map(Point::plain).collect());
    let in_the_way = ids.items().filter(|one| one.is_in_the_way);
    let lines = first(
        in_the_way.map(|one| one.id.clone()).unique().collect(),
        most,
    );
    let quote = (!lines.is_empty()).then(|| Block::Quote(lines.join("\n")));
    blocks.extend(headed(IDS, Vec::from_iter(quote)));
    blocks
}

fn first(mut lines: Vec<String>, most: usize) -> Vec<String> {
    if lines.len() > most + 1 {
        let more = grouped(lines.split_off(most).len() as u64);
        lines.push(format!("The whole report has {more} more."));
    }
    lines
}

fn table(columns: &[(&'static str, ColumnKind)], mut rows: Vec<Vec<String>>) -> Vec<Block> {
    let more = rows.split_off(rows.len().min(MAX_ROWS)).len();
    let mut blocks = Vec::from_iter((!rows.is_empty()).then(|| Table::block(columns, rows)));
    if more > 0 {
        let more = grouped(more as u64);
        blocks.push(Block::Paragraph(format!("The JSON has {more} more.")));
    }
    blocks
}

fn headed(heading: &str, mut blocks: Vec<Block>) -> Vec<Block> {
    if !blocks.is_empty() {
        blocks.insert(0, Block::Heading(heading.to_owned()));
    }
    blocks
}
