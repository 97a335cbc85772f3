//! The words for why a restore stops or warns, and for what to do about it.

use std::sync::LazyLock;

use regex::Regex;

use crate::firebird::conditions::{Condition, Conditions};

const TRUNCATION: &str = "string right truncation";

/// One cause, in the same words for all its objects.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Cause {
    pub words: &'static str,
    pub remedy: &'static str,
}

pub const OVERLONG_FSS: Cause = Cause {
    words: "UNICODE_FSS values are longer than their column",
    remedy: "Firebird 4.0 and later enforce this length. Before the backup, widen the column with \
             ALTER TABLE ... ALTER COLUMN ... TYPE, or shorten the values.",
};
const OVERLONG_TEXT: Cause = Cause {
    words: "values are longer than their column",
    remedy: "Before the backup, widen the column or shorten the values.",
};
pub const INDEX_ON_UDF: Cause = Cause {
    words: "an index needs a UDF that the engine cannot load",
    remedy: "Before the backup, drop the index, or define it with a built-in or PSQL function. To \
             keep the UDF, install its library and set UdfAccess; `add_files:` does so in the lab.",
};
const MISSING_UDF: Cause = Cause {
    words: "a UDF cannot be loaded in the restore",
    remedy: "Replace the UDF with a built-in or PSQL function. To keep it, install its library \
             and set UdfAccess; `add_files:` does so in the lab.",
};
const MALFORMED_TEXT: Cause = Cause {
    words: "text is not valid in its character set",
    remedy: "Mend the text before the backup. For UNICODE_FSS, name its real character set, for \
             example `restore_switches: -fix_fss_data WIN1252 -fix_fss_metadata WIN1252`.",
};
const MISSING_COLLATION: Cause = Cause {
    words: "a character set or a collation is not installed",
    remedy: "Install it for the new engine (`add_files:` does so in the lab), or change the \
             columns to one that the engine has.",
};
const BROKEN_CONSTRAINT: Cause = Cause {
    words: "rows break a constraint or a unique index",
    remedy: "Mend or delete those rows before the backup.",
};
const REJECTED_CODE: Cause = Cause {
    words: "the engine rejects stored code",
    remedy: "Before the backup, rewrite or drop the code that uses what this engine lacks. Then \
             check again, as gbak stops at the first such routine.",
};
const OTHER_FAILURE: Cause = Cause {
    words: "gbak cannot restore it",
    remedy: "Mend what the message names before the backup. `gbak -c -v -one_at_a_time` shows \
             each step.",
};
pub const NEWLY_INACTIVE: Cause = Cause {
    words: "an index is not active after the restore",
    remedy: "Run ALTER INDEX ... ACTIVE, or create it again, and mend what the engine refuses.",
};
pub const ALWAYS_INACTIVE: Cause = Cause {
    words: "an index is inactive on both engines",
    remedy: "Activate it with ALTER INDEX ... ACTIVE if it is needed, or drop it.",
};
const UNUSABLE_PLAN: Cause = Cause {
    words: "gbak warns of an explicit plan",
    remedy: "Nothing, unless the code is also listed as breaking. Then remove its PLAN clause, or \
             name an index that fits.",
};
const OTHER_WARNING: Cause = Cause {
    words: "gbak warns in the restore",
    remedy: "gbak exits with 0 all the same. Look at what it names in the restored database.",
};

const BY_CONDITION: [(Condition, Cause); 5] = [
    (Condition::MissingLibrary, MISSING_UDF),
    (Condition::MalformedText, MALFORMED_TEXT),
    (Condition::MissingCollation, MISSING_COLLATION),
    (Condition::BrokenConstraint, BROKEN_CONSTRAINT),
    (Condition::NewerFeature, REJECTED_CODE),
];

pub fn is_truncation(messages: &[String]) -> bool {
    messages.iter().any(|message| message == TRUNCATION)
}

pub fn cause_of_failure(messages: &[String], is_index: bool) -> Cause {
    let conditions = Conditions::of_lines(messages.iter().map(String::as_str));
    if is_index && conditions.has(Condition::MissingLibrary) {
        return INDEX_ON_UDF;
    }
    for (condition, cause) in BY_CONDITION {
        if conditions.has(condition) {
            return cause;
        }
    }
    if is_truncation(messages) {
        return OVERLONG_TEXT;
    }
    let is_about_code = messages
        .iter()
        .any(|message| message.starts_with("invalid request BLR"));
    if is_about_code {
        REJECTED_CODE
    } else {
        OTHER_FAILURE
    }
}

pub fn cause_of_warning(warning: &str) -> Cause {
    let conditions = Conditions::of_lines(warning.split("; "));
    if conditions.has(Condition::MissingLibrary) {
        return MISSING_UDF;
    }
    if warning.contains("cannot be used in the specified plan") {
        return UNUSABLE_PLAN;
    }
    if conditions.has(Condition::NewerFeature) {
        return REJECTED_CODE;
    }
    OTHER_WARNING
}

pub fn object_of_warning(warning: &str) -> Option<&str> {
    static NAMED: LazyLock<Regex> = LazyLock::new(|| {
        let endings = "is not defined|is invalid|cannot be used|omitted because";
        let pattern = format!("(?:function|trigger|index) ([^;]+?) (?:{endings})");
        Regex::new(&pattern).expect("the pattern is constant")
    });
    Some(NAMED.captures(warning)?.get(1)?.as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_warning_has_its_object_and_its_cause() {
        let udf = "function HALF is not defined; module name or entrypoint could not be found";
        let plan = "index BY NAME cannot be used in the specified plan";
        let other = "do not recognize index attribute 14 -- continuing";
        let warnings = [udf, plan, other];
        assert_eq!(
            warnings.map(object_of_warning),
            [Some("HALF"), Some("BY NAME"), None]
        );
        assert!(warnings.map(cause_of_warning) == [MISSING_UDF, UNUSABLE_PLAN, OTHER_WARNING]);
    }
}
