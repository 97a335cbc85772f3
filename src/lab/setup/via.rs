//! The way to the engines. Both sides of a comparison must reach theirs in the same way.

use anyhow::Result;

use crate::dataset::ResolvedEngine;
use crate::matrix::Plan;
use crate::results::Via;
use crate::support::error::refuse;

/// What the matrix asks for, or else the tools if every kit has them.
pub fn choose_via(plan: &Plan, engines: &[ResolvedEngine]) -> Via {
    let all_have_tools = engines
        .iter()
        .all(|engine| engine.kit.installation.has_tools);
    let usual = if all_have_tools {
        Via::Tools
    } else {
        Via::Services
    };
    plan.via.unwrap_or(usual)
}

pub fn check_via(via: Via, engine: &ResolvedEngine) -> Result<()> {
    let name = &engine.spec.name;
    let kit = &engine.kit.installation;
    match via {
        Via::Tools if !kit.has_tools => Err(refuse(
            format!(
                "`via: tools` needs gfix, gbak and fbsvcmgr, and the kit of `{name}` lacks them"
            ),
            "Use an official kit, or `via: services`. Wheels have no tools.",
        )),
        Via::Services if !kit.is_loadable() => Err(refuse(
            format!(
                "the {} kit of `{name}` works only through its tools",
                kit.platform
            ),
            "Use `via: tools`, with an official kit for every engine.",
        )),
        Via::Tools | Via::Services => Ok(()),
    }
}
