//! What a copy's catalogue says about its indices.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;

use crate::check::scan::{read_rows, scan};
use crate::firebird::conditions::{Condition, Conditions};
use crate::firebird::gbak_output::{Rejected, Rejection};
use crate::firebird::root::Root;
use crate::firebird::session::Depth;
use crate::firebird::sql::quoted_name;

const INDICES: &str = "select rdb$index_name, rdb$relation_name, rdb$foreign_key, \
    coalesce(rdb$index_inactive, 0) from rdb$indices where coalesce(rdb$system_flag, 0) = 0";
/// Each active index on an expression (6) that needs a function (15) from a library, with the
/// number of that function's arguments. One row of the arguments is its result.
const UDF_CALLS: &str = "select i.rdb$index_name, f.rdb$function_name, \
    (select count(*) - 1 from rdb$function_arguments a \
    where a.rdb$function_name = f.rdb$function_name and a.rdb$package_name is null) \
    from rdb$dependencies d \
    join rdb$indices i on i.rdb$index_name = d.rdb$dependent_name \
    join rdb$functions f on f.rdb$function_name = d.rdb$depended_on_name \
    where d.rdb$dependent_type = 6 and d.rdb$depended_on_type = 15 \
    and f.rdb$module_name is not null and coalesce(i.rdb$index_inactive, 0) = 0";

/// Whether an index can be used.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum IndexState {
    Active,
    Inactive,
    /// A restore wanted to build it, and could not.
    Unbuilt,
}

/// One index of the user's.
pub struct StoredIndex {
    pub table: String,
    /// It is empty unless this is the index of a foreign key.
    pub referenced_index: String,
    pub state: IndexState,
}

pub fn read_all(root: &Root, database: &Path) -> Result<BTreeMap<String, StoredIndex>> {
    let mut indices = BTreeMap::new();
    for [name, table, referenced_index, inactive] in read_rows(root, database, INDICES)? {
        let state = match inactive.as_str() {
            "0" => IndexState::Active,
            "3" => IndexState::Unbuilt,
            _ => IndexState::Inactive,
        };
        let index = StoredIndex {
            table,
            referenced_index,
            state,
        };
        indices.insert(name, index);
    }
    Ok(indices)
}

/// gbak builds an index on a missing UDF without a word if the table has no rows, as in a restore
/// of the metadata. Preparing a call shows what the first row would meet, and runs nothing.
pub fn on_missing_udfs(root: &Root, database: &Path) -> Result<Vec<Rejection>> {
    let calls = read_rows(root, database, UDF_CALLS)?;
    let mut queries = Vec::new();
    for [_, function, argument_count] in &calls {
        let arguments = vec!["null"; argument_count.parse().unwrap_or(0)].join(", ");
        queries.push(format!(
            "select {}({arguments}) from rdb$database",
            quoted_name(function)
        ));
    }
    let answers = scan(root, database, &queries, Depth::Prepare, &mut |_| ())?;
    let mut rejections = Vec::new();
    for ([index, ..], answer) in calls.iter().zip(answers) {
        if let Err(message) = answer
            && Conditions::of_lines(message.split("; ")).has(Condition::MissingLibrary)
        {
            let mut rejection = Rejection::new(Rejected::Index, index, &message);
            rejection
                .messages
                .retain(|message| !message.starts_with("invalid request BLR"));
            rejections.push(rejection);
        }
    }
    Ok(rejections)
}
