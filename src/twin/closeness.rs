//! How close a twin that has been built is to its shape.

use super::blueprint::Blueprint;
use super::shape::{Index, Shape};
use crate::results::TwinCloseness;

const TOLERANCE: f64 = 0.1;
/// Firebird takes pages in groups of this many.
const PAGES_PER_EXTENT: f64 = 8.0;
/// A few names say where to look.
const MAX_NAMES: usize = 5;

/// `built` is gstat's account of the twin.
pub fn closeness(blueprint: &Blueprint, built: &Shape) -> TwinCloseness {
    let wanted = blueprint.shape;
    let scale = blueprint.scale;
    let mut far = Vec::new();
    let mut closeness = TwinCloseness {
        pages_wanted: (wanted.pages() as f64 * scale).round() as u64,
        pages: built.pages(),
        wanted_on: wanted.engine.clone(),
        built_on: built.engine.clone(),
        ..TwinCloseness::default()
    };
    for (table, twin) in wanted.tables.iter().zip(&built.tables) {
        closeness.tables += 1;
        if is_close(
            twin.pages() as f64,
            table.pages() as f64 * scale,
            PAGES_PER_EXTENT,
        ) {
            closeness.close_tables += 1;
        } else {
            far.push(table.full_name().to_string());
        }
        for index in &table.indices {
            closeness.indices += 1;
            let same = twin.indices.iter().find(|other| other.name == index.name);
            if same.is_some_and(|same| is_alike(index, same, scale)) {
                closeness.close_indices += 1;
            } else {
                far.push(table.full_name().sibling(&index.name).to_string());
            }
        }
    }
    far.truncate(MAX_NAMES);
    closeness.far = far;
    closeness.gaps = blueprint.gaps();
    closeness
}

fn is_close(found: f64, wanted: f64, slack: f64) -> bool {
    (found - wanted).abs() <= (TOLERANCE * wanted).max(slack)
}

/// At another scale, an index has another depth, and as many keys as before or as the scale gives.
fn is_alike(wanted: &Index, found: &Index, scale: f64) -> bool {
    let has_keys =
        |factor: f64| is_close(found.distinct as f64, wanted.distinct as f64 * factor, 1.0);
    (has_keys(1.0) || has_keys(scale)) && (found.depth == wanted.depth || scale != 1.0)
}
