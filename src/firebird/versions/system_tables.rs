//! What an engine's system tables have. Snapshots of one version differ in that, so they are asked.

use std::sync::LazyLock;

use regex::Regex;

const SCHEMA_COLUMN: &str = r"(?:\w+\.)?rdb\$\w*schema_name\w*";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SystemTables {
    pub has_schemas: bool,
    /// Whether a package can have temporary tables of its own.
    has_packaged_tables: bool,
}

impl SystemTables {
    /// Its rows are for `of_rows`.
    pub const QUERY: &str = "select trim(rdb$field_name) from rdb$relation_fields \
        where rdb$relation_name = 'RDB$RELATIONS'";

    pub fn of_rows(rows: &[String]) -> Self {
        let has = |column: &str| rows.iter().any(|row| row == column);
        Self {
            has_schemas: has("RDB$SCHEMA_NAME"),
            has_packaged_tables: has("RDB$PACKAGE_NAME"),
        }
    }

    /// Adapts a query that is written for the newest engine. Without schemas, each
    /// `and SCHEMA_COLUMN = VALUE` is left out, and any other such column is NULL. `{package}` stands
    /// for the package of a table or an index.
    pub fn adapt(self, query: &str) -> String {
        static PATTERNS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
            let condition = format!(r"\s+and {SCHEMA_COLUMN} = [\w.$']+");
            [r"(\w+\.)?\{package\}", &condition, SCHEMA_COLUMN]
                .map(|pattern| Regex::new(pattern).expect("constant"))
        });
        let [package, condition, column] = &*PATTERNS;
        let query = match self.has_packaged_tables {
            true => package.replace_all(query, "${1}rdb$$package_name"),
            false => package.replace_all(query, "cast(null as integer)"),
        };
        if self.has_schemas {
            return query.into_owned();
        }
        let query = condition.replace_all(&query, "");
        column.replace_all(&query, "null").into_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_query_loses_what_the_engine_lacks() {
        let query = "select c.rdb$schema_name from c join f on a = b \
            and f.rdb$schema_name = c.rdb$field_source_schema_name where c.{package} is null";
        assert_eq!(
            SystemTables::default().adapt(query),
            "select null from c join f on a = b where cast(null as integer) is null"
        );
        let newest = ["RDB$SCHEMA_NAME", "RDB$PACKAGE_NAME"].map(str::to_owned);
        assert_eq!(
            SystemTables::of_rows(&newest).adapt(query),
            query.replace("{package}", "rdb$package_name")
        );
    }
}
