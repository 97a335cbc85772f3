//! The finding `blocks-other-databases`, and its advice.

use super::blocking::{Block, Blocking, is_online_validation_harmless};
use crate::analysis::finding::{Detection, FindingName};
use crate::analysis::sides::Sides;
use crate::results::LabRecord;

const USE_ONLINE_VALIDATION: &str = "Use online validation instead: `fbsvcmgr service_mgr \
    action_validate dbname …`. It needs no exclusive access, and in this lab it blocked no other \
    database. Writers do wait for the table that it is reading. It checks less than `gfix -v -full`, \
    so run that on a restored copy now and then.";

/// It holds if either side blocks, and names each that does.
pub fn blocks_other_databases(sides: &Sides) -> Detection {
    let mut sentences = Vec::new();
    let mut is_open = false;
    for side in [&sides.engine, &sides.baseline] {
        match Blocking::of(&side.all) {
            Some(Blocking::Present(block)) => {
                sentences.push(format!("On {}, {}.", side.name, block.evidence()));
            }
            Some(Blocking::Undecided) => is_open = true,
            Some(Blocking::Absent) | None => {}
        }
    }
    if !sentences.is_empty() {
        Detection::Present(sentences.join(" "))
    } else if is_open {
        Detection::Undecided
    } else {
        Detection::Absent
    }
}

/// Online validation is advised only where the lab has shown that it helps.
pub fn blocking_advice(lab: &LabRecord, engine: &str, block: &Block) -> &'static str {
    if block.is_of_a_validation() && is_online_validation_harmless(lab, engine) {
        return USE_ONLINE_VALIDATION;
    }
    FindingName::BlocksOtherDatabases.advice()
}
