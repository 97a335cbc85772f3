//! The keys `config_file` and `config`, which the matrix and each engine have.

use anyhow::{Context, Result};

use crate::firebird::config::{Scope, Setting, site};
use crate::matrix::file::MatrixFile;
use crate::matrix::schema::{RawConfig, RawPath};

/// The settings that the top of the matrix gives to every engine.
pub struct SharedSettings {
    /// `None` if the matrix has no `config_file`.
    pub site: Option<Vec<Setting>>,
    pub config: Vec<Setting>,
}

/// Reads the site's file that `config_file` names, if it names one.
pub fn of_site(
    file: &MatrixFile,
    at: &str,
    config_file: Option<RawPath>,
) -> Result<Option<Vec<Setting>>> {
    let Some(typed) = config_file else {
        return Ok(None);
    };
    let settings = site::read(&file.absolute(&typed.value)).with_context(|| file.location(at))?;
    Ok(Some(settings))
}

/// Checks the entries of a `config`.
pub fn of_config(
    file: &MatrixFile,
    at: &str,
    config: Option<RawConfig>,
    scope: Scope,
) -> Result<Vec<Setting>> {
    let mut settings = Vec::new();
    for (key, typed) in config.unwrap_or_default() {
        let setting = Setting {
            key: file.as_typed(&key),
            value: typed.value.text,
            scope,
            location: file.location(&format!("{at}.{key}")),
        };
        setting.check()?;
        settings.push(setting);
    }
    Ok(settings)
}
