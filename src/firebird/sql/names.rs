//! A name from the catalogue, as a statement must write it.

/// For dialect 3.
pub fn quoted_name(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// Dialect 1 has no quoted names.
pub fn name_in_dialect(name: &str, dialect: u16) -> String {
    if dialect == 1 {
        return name.to_owned();
    }
    quoted_name(name)
}
