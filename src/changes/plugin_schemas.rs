//! A restore moves the tables of the profiler and of the user managers into schemas of their own.

use super::change::{Change, Example, LookAlike, Mend, Precondition, Sign};
use crate::firebird::constants::isc_dsql_relation_err;
use crate::firebird::schema::PLUGIN_PREFIX;
use crate::firebird::sql::{Token, tokens};
use crate::firebird::versions::Feature;

pub static CHANGE: Change = Change {
    name: "plugin-schemas",
    since: Some(Feature::Schemas.since()),
    cause: "{word} is now in the schema of its plugin",
    remedy: "After the upgrade, write that schema before the name: PLG$PROFILER, PLG$SRP or \
             PLG$LEGACY_SEC. Drop stored code that uses such a table before the backup, and create \
             it again after the restore.",
    signs: &[Sign::Error {
        codes: &[isc_dsql_relation_err],
        find: plugins_table,
    }],
    preconditions: &[Precondition::Schemas],
    workarounds: &[],
    fix: None,
    example: Example {
        objects: "select rdb$profiler.start_session('first') from rdb$database;
                  execute procedure rdb$profiler.finish_session(true);",
        script: "select count(*) from plg$prof_sessions;",
        is_of_a_user: false,
        look_alike: LookAlike::Script("select count(*) as plg$sessions from rdb$database;"),
        mend: Mend::AfterTheUpgrade("select count(*) from plg$profiler.plg$prof_sessions;"),
    },
};

fn plugins_table(sql: &str) -> Option<Token<'_>> {
    let all: Vec<Token> = tokens(sql).collect();
    let is_a_plugins = |token: &Token| token.name().is_some_and(|it| it.starts_with(PLUGIN_PREFIX));
    let at = all.iter().position(is_a_plugins)?;
    let is_a_schema = all.get(at + 1).is_some_and(|next| next.is("."));
    (!is_a_schema).then_some(all[at])
}
