//! The kits and the data that a user puts in place of a bundle's own.

use anyhow::Result;

use super::pinned::{PinnedMatrix, exact_size};
use crate::kit::KitRequest;
use crate::matrix::same_name;
use crate::support::error::{choices, refuse};
use crate::support::units::Bytes;

/// What the user adds to a bundle.
pub struct Supplies<'a> {
    /// Each is `NAME=KIT`.
    pub kits: &'a [String],
    /// Each is `NAME=FILE`, or only the file.
    pub databases: &'a [String],
    pub size: Option<Bytes>,
    pub allows_sql: bool,
}

impl Supplies<'_> {
    pub(super) fn apply_to(&self, matrix: &mut PinnedMatrix) -> Result<()> {
        for typed in self.kits {
            supply_kit(matrix, typed)?;
        }
        for typed in self.databases {
            supply_database(matrix, typed)?;
        }
        if let Some(size) = self.size {
            resize_generated_data(matrix, size);
        }
        Ok(())
    }
}

fn supply_kit(matrix: &mut PinnedMatrix, typed: &str) -> Result<()> {
    let names: Vec<&str> = matrix
        .engines
        .iter()
        .map(|engine| engine.name.as_str())
        .collect();
    let supplied = NamedValue::parse(typed, &names, "--kit")?;
    let request = KitRequest::from_argument(supplied.value)?;
    for engine in &mut matrix.engines {
        if engine.name == supplied.name {
            engine.version = request.release.as_ref().map(ToString::to_string);
            engine.sha256 = None;
            engine.kit = request.location()?;
        }
    }
    Ok(())
}

fn supply_database(matrix: &mut PinnedMatrix, typed: &str) -> Result<()> {
    let names: Vec<&str> = matrix
        .databases
        .iter()
        .map(|database| database.name.as_str())
        .collect();
    let supplied = NamedValue::parse(typed, &names, "--database")?;
    let source = std::path::absolute(supplied.value)?;
    for database in &mut matrix.databases {
        if database.name == supplied.name {
            database.generate = None;
            database.source = Some(source.display().to_string());
        }
    }
    Ok(())
}

fn resize_generated_data(matrix: &mut PinnedMatrix, size: Bytes) {
    for database in &mut matrix.databases {
        if let Some(generate) = &mut database.generate
            && generate.size.is_some()
        {
            generate.size = Some(exact_size(size));
        }
    }
}

/// An argument of the form `NAME=VALUE`.
struct NamedValue<'a> {
    /// The name as the bundle spells it.
    name: String,
    value: &'a str,
}

impl<'a> NamedValue<'a> {
    /// A name may hold `=` too. Where the bundle has only one name, it may be left out.
    fn parse(typed: &'a str, names: &[&str], option: &str) -> Result<Self> {
        for (index, _) in typed.match_indices('=') {
            if let Some(&name) = names.iter().find(|name| same_name(name, &typed[..index])) {
                return Ok(Self {
                    name: name.to_owned(),
                    value: &typed[index + 1..],
                });
            }
        }
        match *names {
            [only] => Ok(Self {
                name: only.to_owned(),
                value: typed,
            }),
            _ => Err(unknown_name(typed, names, option)),
        }
    }
}

fn unknown_name(typed: &str, names: &[&str], option: &str) -> anyhow::Error {
    // A stranger's text must not steer the terminal.
    let printable: Vec<String> = names
        .iter()
        .map(|name| name.replace(char::is_control, " "))
        .collect();
    let printable: Vec<&str> = printable.iter().map(String::as_str).collect();
    let typed_name = typed.split('=').next().unwrap_or_default();
    refuse(
        format!("{option} `{typed}` does not start with one of the bundle's names and `=`"),
        choices(typed_name, &printable),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_may_hold_an_equals_sign_and_a_lone_name_may_be_left_out() {
        let both = NamedValue::parse("cache=0=a=b.zip", &["old", "cache=0"], "--kit").unwrap();
        assert_eq!([both.name.as_str(), both.value], ["cache=0", "a=b.zip"]);
        let lone = NamedValue::parse("a=b.fbk", &["orders"], "--database").unwrap();
        assert_eq!([lone.name.as_str(), lone.value], ["orders", "a=b.fbk"]);
        assert!(NamedValue::parse("b.zip", &["old", "new"], "--kit").is_err());
    }
}
