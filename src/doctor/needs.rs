//! Whether the machine has the space and the memory that a lab needs.

use anyhow::Result;

use crate::dataset::Space;
use crate::host;
use crate::lab::Setup;
use crate::results::Cache;
use crate::results::probes::Check;
use crate::results::probes::Health::{Problem, Unknown, Warning};
use crate::units::Bytes;

pub fn needs(setup: &Setup) -> Result<Vec<Check>> {
    let mut checks = Vec::new();
    for (folder, needed, free) in setup.space()? {
        let found = format!("the lab needs {needed} in {}, and {free} is free", folder.display());
        checks.push(match free.0 {
            free if free >= needed.most => Check::ok("free space", found),
            free => Check::new(
                "free space",
                if free < needed.least { Problem } else { Warning },
                found,
                "Free some space, or move --work.",
            ),
        });
    }
    const NAME: &str = "size against RAM";
    let ram = host::describe(&setup.volume).ram_bytes;
    for recipe in &setup.recipes {
        let (name, size) = (&recipe.database.name, Space::of_one_copy(&recipe.source));
        let Some(ram) = ram.filter(|_| size.most > 0) else {
            checks.push(Check::new(
                NAME,
                Unknown,
                format!("the size of {name} or of the RAM is not known beforehand"),
                "Warm runs that do not fit are flagged.",
            ));
            continue;
        };
        let found = format!("{name} takes {size}, and the RAM is {}", Bytes(ram));
        checks.push(if size.most > ram / 5 * 4 && setup.plan.caches.contains(&Cache::Warm) {
            Check::new(
                NAME,
                Warning,
                format!("{found}, so warm runs may not be warm"),
                "Measure only `cache: cold`, or use a smaller database.",
            )
        } else {
            Check::ok(NAME, found)
        });
    }
    Ok(checks)
}
