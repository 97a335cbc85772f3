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
        let check = match free.0 {
            free if free >= needed.most => Check::ok("free space", found),
            free => Check::new(
                "free space",
                if free < needed.least { Problem } else { Warning },
                found,
                "Free some space, or move --work.",
            ),
        };
        checks.push(check.shared_as(format!("the lab needs {needed} in a folder where {free} is free")));
    }
    let ram = host::describe(&setup.volume).ram_bytes;
    let has_warm_runs = setup.plan.caches.contains(&Cache::Warm);
    for recipe in &setup.recipes {
        let size = Space::of_one_copy(&recipe.source);
        let shared = size_against_ram("a database", size, ram, has_warm_runs).found;
        checks.push(size_against_ram(&recipe.database.name, size, ram, has_warm_runs).shared_as(shared));
    }
    Ok(checks)
}

fn size_against_ram(database: &str, size: Space, ram: Option<u64>, has_warm_runs: bool) -> Check {
    const NAME: &str = "size against RAM";
    let Some(ram) = ram.filter(|_| size.most > 0) else {
        let found = format!("the size of {database} or of the RAM is not known beforehand");
        return Check::new(NAME, Unknown, found, "Warm runs that do not fit are flagged.");
    };
    let found = format!("{database} takes {size}, and the RAM is {}", Bytes(ram));
    if has_warm_runs && size.most > ram / 5 * 4 {
        let found = format!("{found}, so warm runs may not be warm");
        return Check::new(NAME, Warning, found, "Measure only `cache: cold`, or use a smaller database.");
    }
    Check::ok(NAME, found)
}
